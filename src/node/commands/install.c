/* The agent's ways into the installer: install, update, rollback, and the calls of packages. */
#include "installer/plan.h"
#include "installer/settle.h"
#include "node/commands/commands.h"
#include "node/report/report.h"

/*
 * Beside the store, which then takes the files as hard links. It has one name, so that the next
 * update removes what an interrupted one left.
 */
#define UNPACKED_DIRECTORY "usr/lib/.nvbuild-unpacked"

static struct strings depends_of(const void *context, const char *path)
{
    const struct sysroot *root = context;

    return host_module_depends(
        &(struct host){root->arena, root->is_live ? "" : root->path, NULL, root->fd}, path);
}

static int open_root(const struct host *host, struct sysroot *root)
{
    return sysroot_open(host->arena, *host->root ? host->root : "/", root);
}

static int install_tree(struct sysroot *root, struct plan *plan, int tree_fd, int image_fd,
                        const struct plan_options *options)
{
    plan->delivery.source = source_of_directory(&tree_fd);
    plan->image_fd = image_fd;
    plan->depends = depends_of;
    /* tar leaves its files to the kernel's writeback. */
    if (!plan->is_extension && syncfs(tree_fd) < 0)
        return fail(STATUS_OTHER, "cannot write the unpacked artifact: %m");
    TRY(installer_install(root, plan, options));
    report_drivers(root->arena, &root->report);
    log_line("root", "%s: %zu files %swritten, %zu removed", root->path, root->report.written.count,
             root->is_dry_run ? "would be " : "", root->report.removed.count);
    return 0;
}

int node_install(const struct host *host, const char *tree, const char *file)
{
    autoclose int tree_fd = TRY(tree_open_root(tree));
    autosysroot struct sysroot root = {.fd = -1};
    autobuffer struct buffer text = {0};
    struct plan plan;

    autoclose int image_fd = TRY(file_open(file));
    TRY(fd_read_all(STDIN_FILENO, "the plan", SMALL_FILE_LIMIT, &text));
    TRY(plan_parse(host->arena, buffer_text(&text), &plan));
    TRY(open_root(host, &root));
    return install_tree(&root, &plan, tree_fd, image_fd, &(struct plan_options){0});
}

/* The plan that `nvbuild bootstrap` would write for this unpacked tarball. */
static int plan_of_tree(struct arena *arena, int tree_fd, const char *file, struct plan *ret)
{
    const struct source source = source_of_directory(&tree_fd);
    struct inventory inventory = {0};
    struct tree_entries entries;
    const int found = TRY(inventory_read(arena, &source, METADATA_DIRECTORY, file, &inventory));

    if (!found || !arch_find(inventory.arch) || inventory.kernels.count == 0)
        return fail(STATUS_INPUT, "%s is no tarball of nvbuild\nBuild with --format tar.", file);
    TRY(tree_scan(arena, tree_fd, &entries));
    list_each (entry, &entries)
        if (!S_ISDIR(entry->info.st_mode) && !manifest_find_file(&inventory.files, entry->path))
            return fail(
                STATUS_INPUT,
                "the artifact: %s is not in the manifest\nGet the file again from its build.",
                entry->path);
    *ret = (struct plan){.os_id = inventory.os_id,
                         .os_version = inventory.os_version,
                         .arch = arch_find(inventory.arch),
                         .kernels = inventory.kernels};
    list_add(arena, &ret->files,
             (struct planned_file){.file = {.path = ENABLING_LINK, .target = ENABLING_TARGET}});
    return 0;
}

static int unpack_and_install(struct sysroot *root, int fd, const char *file,
                              struct update_options options)
{
    struct arena *arena = root->arena;
    autoclose int tree_fd = TRY(tree_make_directories(root->fd, UNPACKED_DIRECTORY));
    const char *tar, *zstd;
    struct plan plan;

    /* Nothing in it is checked yet, and it may have a setuid program. */
    if (fchmod(tree_fd, 0700) < 0)
        return fail(STATUS_OTHER, "cannot close " UNPACKED_DIRECTORY " to other users: %m");
    TRY(program_require(arena, "tar", "tar", &tar));
    TRY(program_require(arena, "zstd", "zstd", &zstd));
    const char *argv[] = {tar,  "--use-compress-program", zstd, "-xpf", "-",
                          "-C", "/proc/self/fd/3",        NULL};
    lseek(fd, 0, SEEK_SET);
    if (process_expect_of(
            arena, (struct process){.argv = argv, .input_fd = fd, .extra_fd = tree_fd}, NULL) < 0) {
        const struct strings lines = text_split(arena, error_text(), "\n");
        return fail(
            STATUS_OTHER,
            "cannot unpack %s in %s: %s\nNothing was changed. It needs room for one more driver.",
            file, path_join(arena, root->path, "usr/lib"), lines.items[lines.count > 1]);
    }
    TRY(plan_of_tree(arena, tree_fd, file, &plan));
    return install_tree(root, &plan, tree_fd, fd,
                        &(struct plan_options){.force = options.force,
                                               .replaces = options.replaces,
                                               .minds_next_kernel = true});
}

int node_update(const struct host *host, const char *file, const char *sha256,
                struct update_options options)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct hash found;

    if (!text_has_form(sha256, "[0-9a-fA-F]{64}"))
        return fail(STATUS_USAGE, "\"%s\" is no SHA-256\nTake the tarball's from SHA256SUMS.",
                    sha256);
    autoclose int fd = TRY(file_snapshot(file));
    TRY(sha256_of_file(fd, file, &found));
    if (!text_equal(found.hex, text_lower(host->arena, sha256)))
        return fail(STATUS_INPUT, "%s has the SHA-256 %s, and not %s\nDownload it again.", file,
                    found.hex, sha256);
    TRY(open_root(host, &root));
    root.is_dry_run = options.is_dry_run;
    autoclose int parent_fd =
        TRY(tree_make_directories(root.fd, path_parent(host->arena, UNPACKED_DIRECTORY)));
    tree_remove(parent_fd, path_name(UNPACKED_DIRECTORY));
    const int result = unpack_and_install(&root, fd, file, options);
    tree_remove(parent_fd, path_name(UNPACKED_DIRECTORY));
    TRY(result);
    list_each (command, &root.report.commands)
        log_note("to finish, run: %s", *command);
    if (options.json) {
        json_t *report = report_to_json(&root.report, root.path, root.is_dry_run);
        json_object_set_new(report, "signer_checked", json_boolean(root.report.signer_was_checked));
        puts(json_line(host->arena, report));
    } else if (root.is_dry_run) {
        report_paths(&root.report);
    }
    if (!root.is_dry_run)
        reboot_publish_change(host);
    return 0;
}

int node_uninstall(const struct host *host)
{
    autosysroot struct sysroot root = {.fd = -1};
    automapping struct mapping agent = {0};
    autoclose int fd = TRY(file_open("/proc/self/exe"));

    TRY(mapping_open_whole(&agent, fd, "the agent"));
    TRY(open_root(host, &root));
    TRY(installer_remove(&root, &agent));
    report_drivers(host->arena, &root.report);
    log_line("root", "%s: %zu files removed", root.path, root.report.removed.count);
    list_each (command, &root.report.commands)
        log_note("to finish, run: %s", *command);
    return 0;
}

int node_package(const struct host *host, const char *name, bool is_added)
{
    autosysroot struct sysroot root = {.fd = -1};

    if (!text_is_word(name))
        return fail(STATUS_USAGE, "\"%s\" cannot be a directory of /" STORE_DIRECTORY, name);
    TRY(open_root(host, &root));
    TRY(is_added ? packaged_add(&root, name) : packaged_remove(&root, name));
    if (root.report.waits || root.report.unused)
        report_drivers(host->arena, &root.report);
    reboot_publish_change(host);
    return 0;
}

int node_check_signer(const struct host *host, const char *signer)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct situation situation;

    TRY(open_root(host, &root));
    TRY(situation_read(&root, &situation));
    return policy_check_signer(&situation, text_equal(signer, UNSIGNED_NAME) ? NULL : signer,
                               signer, false);
}

int node_guard(const struct host *host, const char *hook)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct situation situation;

    TRY(open_root(host, &root));
    TRY(situation_read(&root, &situation));
    return guard_answer(&root, &situation, hook);
}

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

    if (!root_link(host, CURRENT_LINK))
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
    reboot_publish_change(host);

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
