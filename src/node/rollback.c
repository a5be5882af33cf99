/* nvbuild-node rollback */
#include "base/log.h"
#include "installer/integrate.h"
#include "installer/settle.h"
#include "node/commands.h"

static int fail_no_store(const struct host *host)
{
    struct node node = {0};
    const int opened = node_open(host, &node);

    if (!node.version)
        return opened;
    return fail(STATUS_TARGET,
                "no driver is installed beside %s\nInstall the earlier artifact again.",
                node.version);
}

int node_rollback(const struct host *host, bool undoes, bool force)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct situation situation;

    if (!host_link(host, CURRENT_LINK))
        return undoes ? 0 : fail_no_store(host);
    TRY(sysroot_open(host->arena, host_path(host, "."), &root));
    root.spares_record = true;
    TRY(situation_read(&root, &situation));
    const struct stored_driver *before = situation.store.current;
    if (!before)
        return fail_no_store(host);
    if (undoes)
        situation.store.rejections.count = 0;
    else
        TRY(policy_roll_back(&situation, force));
    TRY(store_settle(&root, &situation, &(struct settling){0}));
    TRY(sysroot_reload_units(&root));
    TRY(sysroot_update_indexes(&root));
    TRY(guard_install(&root, &situation, AGENT_PATH));
    TRY(sysroot_save_record(&root));

    const struct stored_driver *chosen =
        policy_choose(&situation, policy_kernel(&situation)).driver;
    if (!chosen)
        return 0;
    log_line("driver", "from %s to %s%s", before->version,
             chosen != before && text_equal(chosen->version, before->version) ? "another build of "
                                                                              : "",
             chosen->version);
    if (chosen != situation.store.current)
        log_note("to finish, reboot; or drain the node, and run: systemctl restart nvidia-start");
    else if (!situation.is_busy)
        log_note("to finish, run: systemctl restart nvidia-start");
    return 0;
}
