/* An existing image, with the driver added. Nothing from it is executed. */
#include "base/log.h"
#include "base/pattern.h"
#include "base/tree.h"
#include "image/image.h"
#include "install/install.h"

#define UNITS "etc/systemd/system"

int image_check_base(const struct disk *base)
{
    autoclose int root_fd = tree_open_root(base->tree);
    autobuffer struct buffer table = {0};

    TRY(root_fd);
    TRY(tree_read(root_fd, "etc/fstab", DOCUMENT_SIZE_LIMIT, &table));
    if (text_matches(buffer_text(&table), "^[^#[:space:]]+[ \t]+/(usr|etc|var|var/lib)/?[ \t]"))
        return fail(
            STATUS_TARGET,
            "%s keeps /usr, /etc or /var on a partition of its own\n"
            "Run `nvbuild --from-root /` in the image instead, as images/ shows for Packer.",
            base->name);
    return 0;
}

static int enable_units(const struct image_job *job, const char *root, int root_fd)
{
    struct strings argv = {0};
    const char *systemctl;

    if (job->definition->enabled_units.count == 0)
        return 0;
    TRY(program_require(job->arena, "systemctl", "systemd", &systemctl));
    autoclose int units_fd = tree_open_for_program(root_fd, UNITS, "\\.(wants|requires|upholds)$");
    TRY(units_fd);
    if (!file_is_at(units_fd, path_join(job->arena, root, UNITS)))
        return fail(STATUS_INPUT, "in the base, /" UNITS " lies behind an absolute link\n"
                                  "Enable the units in the base itself.");
    strings_add(job->arena, &argv, systemctl, "--root", root, "enable", "--");
    strings_add_all(job->arena, &argv, job->definition->enabled_units.items);
    return process_expect(job->arena, argv.items, NULL);
}

int image_extend(const struct image_job *job, struct disk *base)
{
    autoclose int root_fd = tree_open_root(base->tree);
    struct install_report report;

    TRY(root_fd);
    TRY(install_artifact(job->arena, job->driver, base->tree,
                         (struct install_options){.force = job->force}, &report));
    list_each (command, &report.commands)
        log_note("the base's own programs are not run; on a node, finish with: %s",
                 text_replace(job->arena, *command,
                              arena_printf(job->arena, "chroot %s ", base->tree), ""));
    TRY(image_write_files(job, root_fd));
    TRY(enable_units(job, base->tree, root_fd));
    return disk_save(base, job->definition->size);
}
