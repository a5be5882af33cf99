#include "install/shell.h"

#include "archive/partitions.h"
#include "builtin/builtin.h"
#include "installer/plan_text.h"

const char *here_document(struct arena *arena, const char *command, const char *mark,
                          const char *text)
{
    return arena_printf(arena, "%s <<'%s'\n%s%s\n", command, mark, text, mark);
}

/*
 * The agent in an artifact of the first release has no installer, so for those the script writes
 * the files itself, with none of the installer's checks.
 */
static const char *released_steps(struct arena *arena, const struct plan *plan)
{
    struct strings before = {0}, after = {0}, paths = {0}, kernels = {0};

    list_each (kernel, &plan->kernels)
        list_add(arena, &kernels, arena_printf(arena, "\"%s\"", *kernel));
    list_each (planned, &plan->files) {
        const struct root_file *file = &planned->file;
        list_add(arena, &paths, file->path);
        if (planned->from)
            list_add(arena, &after,
                     arena_printf(arena, "install -Dm%o /%s /%s\n", file->mode, planned->from,
                                  file->path));
        else if (planned->is_image)
            list_add(arena, &before,
                     arena_printf(arena, "install -Dm644 \"$file\" /%s\n", file->path));
        else if (planned->text)
            list_add(arena, &before,
                     here_document(arena, arena_printf(arena, "put /%s", file->path), "FILE",
                                   planned->text));
        else
            list_add(arena, &before,
                     arena_printf(arena, "link %s /%s\n", file->target, file->path));
    }
    return arena_printf(arena, "%s%s%s\n%srecord '%s' %s\n",
                        strchr(builtin_find("builder/bootstrap/released.sh")->data, '\n') + 1,
                        strings_join(arena, &before, ""), plan->is_extension ? "merge" : "unpack",
                        strings_join(arena, &after, ""),
                        plan->is_extension ? "" : strings_join(arena, &kernels, ","),
                        strings_join(arena, &paths, " "));
}

int shell_install_steps(struct arena *arena, const struct artifact *artifact,
                        const struct plan *plan, const char **ret)
{
    automapping struct mapping index = {0};
    struct partitions partitions = {0};

    TRY(artifact_map(artifact, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME, &index));
    if (!index.data || !memmem(index.data, index.size, INSTALLER_LINE, strlen(INSTALLER_LINE))) {
        if (plan->holds_kernel)
            return fail(STATUS_USAGE,
                        "--hold-kernel: %s is from the first release, whose agent cannot do "
                        "that\nBuild it again.",
                        artifact->name);
        *ret = released_steps(arena, plan);
        return 0;
    }
    if (artifact->verity.root_hash)
        TRY(partitions_read(arena, artifact->file_fd, artifact->name, &partitions));
    const long long offset =
        partitions.list.count > 0 ? partitions.list.items[0].content.offset : 0;
    *ret = here_document(arena,
                         plan->is_extension ? arena_printf(arena, "install_extension %lld", offset)
                                            : "install_tarball",
                         "PLAN", plan_render(arena, plan));
    return 0;
}
