/* An existing image, with the driver added. Nothing from it is executed. */
#include "image/image.h"
#include "pack/plan.h"

static int open_content(const struct defined_file *file)
{
    return file->from ? file_open(file->from) : file_in_memory(file->text, strlen(file->text));
}

int image_install_drivers(const struct image_job *job, const char *root, struct install_report *ret)
{
    list_each (driver, job->drivers)
        TRY(install_artifact(job->arena, driver, root,
                             (struct install_options){.force = job->force}, ret));
    return 0;
}

int image_write_files(const struct image_job *job, int root_fd)
{
    list_each (file, &job->definition->files) {
        autoclose int fd = TRY(open_content(file));
        TRY(tree_write_file(root_fd, file->path, fd, file->mode));
    }
    return tree_write_text(root_fd, IMAGE_LOCK_PATH, lock_text(job->arena, job->lock));
}

int image_hash_definition(struct arena *arena, const struct definition *definition,
                          struct hash *ret)
{
    autojson json_t *all = must_allocate(json_pack("[Ioo]", (json_int_t)definition->size,
                                                   json_texts(&definition->enabled_units),
                                                   json_texts(&definition->kernel_arguments)));

    list_each (file, &definition->files) {
        autoclose int fd = TRY(open_content(file));
        struct hash content;
        TRY(sha256_of_file(fd, file->path, &content));
        json_array_append_new(
            all, json_pack("[ois]", json_text(file->path), (int)file->mode, content.hex));
    }
    *ret = text_hash(json_render(arena, all));
    return 0;
}

#define UNITS "etc/systemd/system"

int image_check_base(const struct disk *base)
{
    autoclose int root_fd = TRY(tree_open_root(base->tree));

    if (text_matches(tree_text(base->arena, root_fd, "etc/fstab"),
                     "^[^#[:space:]]+[ \t]+/(usr|etc|var|var/lib)/?[ \t]"))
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
    autoclose int units_fd =
        TRY(tree_open_for_program(root_fd, UNITS, "\\.(wants|requires|upholds)$"));
    if (!file_is_at(units_fd, path_join(job->arena, root, UNITS)))
        return fail(STATUS_INPUT, "in the base, /" UNITS " lies behind an absolute link\n"
                                  "Enable the units in the base itself.");
    strings_add(job->arena, &argv, systemctl, "--root", root, "enable", "--");
    strings_add_all(job->arena, &argv, job->definition->enabled_units.items);
    return process_expect(job->arena, argv.items, NULL);
}

int image_extend(const struct image_job *job, struct disk *base)
{
    autoclose int root_fd = TRY(tree_open_root(base->tree));
    struct install_report report = {0};

    TRY(image_install_drivers(job, base->tree, &report));
    list_each (command, &report.commands)
        log_note("the base's own programs are not run; on a node, finish with: %s",
                 text_replace(job->arena, *command,
                              arena_printf(job->arena, "chroot %s ", base->tree), ""));
    TRY(image_write_files(job, root_fd));
    TRY(enable_units(job, base->tree, root_fd));
    return disk_save(base, job->definition->size);
}
