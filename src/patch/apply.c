/* Makes, changes, moves and removes the files of a tree. No path and no link leads out of it. */
#include "patch/parts.h"

struct source_file {
    struct buffer content; /* of a link, its target */
    mode_t mode;
};

static void source_file_free(struct source_file *file)
{
    buffer_free(&file->content);
}
#define autosource scoped(source_file_free)

struct application {
    struct patch *patch;
    int tree_fd;
};

static int read_file(const struct application *application, const char *path,
                     struct source_file *ret)
{
    autoclose int entry = tree_open(application->tree_fd, path, O_PATH | O_NOFOLLOW);
    char target[PATH_MAX];

    if (entry < 0)
        return fail(STATUS_INPUT, "cannot open %s: %m", path);
    ret->mode = fd_mode(entry);
    const ssize_t length = S_ISLNK(ret->mode) ? readlinkat(entry, "", target, sizeof(target)) : -1;
    if (length >= 0) {
        buffer_append(&ret->content, target, (size_t)length);
        return 0;
    }
    autoclose int fd = TRY(tree_open_file(application->tree_fd, path, O_RDONLY));
    return fd_read_all(fd, path, LARGE_FILE_LIMIT, &ret->content);
}

static int write_file(const struct application *application, const char *path,
                      const struct source_file *file)
{
    const char *content = buffer_text(&file->content);
    autoclose int fd = TRY(S_ISLNK(file->mode) ? tree_make_room(application->tree_fd, path)
                                               : tree_create(application->tree_fd, path));

    if (S_ISLNK(file->mode) ? symlinkat(content, fd, path_name(path)) < 0
                            : fchmod(fd, file->mode & S_IXUSR ? 0755 : 0644) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", path);
    return S_ISLNK(file->mode) ? 0 : fd_write_all(fd, path, content, file->content.size);
}

/* The directories that this leaves empty go too, as with git and patch(1). */
static int remove_file(const struct application *application, const char *path)
{
    autoarena struct arena arena = {0};

    for (int flags = 0; !text_equal(path, "."); flags = AT_REMOVEDIR) {
        const char *parent = path_parent(&arena, path);
        autoclose int fd = tree_open(application->tree_fd, parent, O_PATH | O_DIRECTORY);
        if (fd < 0 || unlinkat(fd, path_name(path), flags) < 0)
            return flags ? 0 : fail(STATUS_OTHER, "cannot remove %s: %m", path);
        path = parent;
    }
    return 0;
}

/* Of x.c.orig and x.c, or of x.c and x.c.new, the one that the tree has is meant. */
static int choose_name(const struct application *application, struct change *change)
{
    const bool has_old = path_exists(application->tree_fd, change->old_name),
               has_new = path_exists(application->tree_fd, change->new_name);

    if (has_old && has_new && !text_equal(change->old_name, change->new_name))
        TRY(patch_doubt(application->patch, change->number,
                        "this diff compares %s with %s, and the source has both\n"
                        "Give both of its lines the name of the file that it is to change.",
                        change->old_name, change->new_name));
    if (has_old)
        change->new_name = change->old_name;
    else
        change->old_name = change->new_name;
    /* Not every program marks a new file. */
    if (!has_old && !has_new && change->kind == CHANGE_EDIT && change->hunks.count == 1 &&
        change->hunks.items[0].old_start == 0 && change->hunks.items[0].before.count == 0)
        change->kind = CHANGE_CREATE;
    return 0;
}

static int check_names(const struct application *application, const struct change *change)
{
    struct patch *patch = application->patch;
    autosource struct source_file present = {0};

    if (!path_is_plain(change->old_name) || !path_is_plain(change->new_name))
        return patch_fail(patch, change->number, "\"%s\" is not a path inside the driver's source",
                          path_is_plain(change->old_name) ? change->new_name : change->old_name);
    if (change->kind != CHANGE_CREATE && !path_exists(application->tree_fd, change->old_name))
        return patch_fail(patch, change->number,
                          "there is no file %s\n"
                          "The patch is for another version or flavor of the driver, or needs "
                          "another patch before it.",
                          change->old_name);
    if (change->kind == CHANGE_EDIT || change->kind == CHANGE_DELETE ||
        !path_exists(application->tree_fd, change->new_name))
        return 0;
    TRY(read_file(application, change->new_name, &present));
    if (present.content.size == 0)
        return 0;
    return patch_fail(patch, change->number,
                      "the patch adds %s, which is there already\n"
                      "Drop the patch if this driver has its change.",
                      change->new_name);
}

static int apply_change(const struct application *application, struct change change)
{
    autosource struct source_file old = {.mode = S_IFREG}, new = {0};

    if (change.kind != CHANGE_RENAME && change.kind != CHANGE_COPY)
        TRY(choose_name(application, &change));
    TRY(check_names(application, &change));
    if (change.kind != CHANGE_CREATE)
        TRY(read_file(application, change.old_name, &old));
    TRY(hunks_apply(application->patch, &change, &old.content, &new.content));
    new.mode = change.mode ?: old.mode;
    if (change.kind == CHANGE_DELETE && new.content.size > 0)
        return patch_fail(application->patch, change.number,
                          "the patch removes %s, which has lines that the patch does not know\n"
                          "Make the patch again for this version of the driver.",
                          change.old_name);
    if (change.kind == CHANGE_DELETE || change.kind == CHANGE_RENAME)
        TRY(remove_file(application, change.old_name));
    return change.kind == CHANGE_DELETE ? 0 : write_file(application, change.new_name, &new);
}

int patch_apply(struct patch *patch, enum flavors flavor, int tree_fd)
{
    const struct application application = {patch, tree_fd};
    struct changes changes;

    TRY(paths_resolve(patch, flavor, tree_fd, &changes));
    const struct change *all = changes.items;
    for (size_t start = 0, end = 0; start < changes.count; start = end) {
        while (end < changes.count && all[end].commit == all[start].commit)
            end++;
        /* Git's copy is of the file as it was before the commit, which may change it as well. */
        bool *is_done = arena_alloc(patch->arena, end - start);
        for (size_t i = start; i < end; i++) {
            is_done[i - start] = all[i].kind == CHANGE_COPY &&
                                 path_exists(tree_fd, all[i].old_name) &&
                                 !path_exists(tree_fd, all[i].new_name);
            if (is_done[i - start])
                TRY(apply_change(&application, all[i]));
        }
        for (size_t i = start; i < end; i++)
            if (!is_done[i - start])
                TRY(apply_change(&application, all[i]));
    }
    return 0;
}
