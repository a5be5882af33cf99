#include "archive/writer.h"
#include "crypto/key.h"
#include "import/import.h"

enum {
    DEPTH_LIMIT = 40
};

struct import {
    const struct directory_copy *copy;
    struct writer writer;
    int64_t entries, bytes;
};

int directory_find(struct arena *arena, const char *option, const char *path, const char **ret)
{
    autofree char *absolute = realpath(path, NULL);
    struct stat info;

    if (!absolute || stat(absolute, &info) < 0)
        return fail(STATUS_INPUT, "--%s %s: %m", option, path);
    if (!S_ISDIR(info.st_mode))
        return fail(STATUS_INPUT, "--%s %s: it is not a directory", option, path);
    *ret = arena_strdup(arena, absolute);
    return 0;
}

static bool is_leftover(struct arena *arena, const struct directory_copy *copy,
                        const char *directory, const char *name)
{
    /* kbuild notes the command beside each object file that it makes. */
    if (ends_with(name, ".o") || ends_with(name, ".a"))
        return !copy->keep_prebuilt ||
               access(arena_printf(arena, "%s/.%s.cmd", directory, name), F_OK) == 0;
    return ends_with(name, ".cmd") || starts_with(name, ".tmp") ||
           word_in(name, ".git __pycache__");
}

static int add_file(struct import *import, const char *from, const char *to, mode_t mode)
{
    autoclose int fd = TRY(file_open(from));
    automapping struct mapping content = {0};

    TRY(mapping_open_whole(&content, fd, from));
    if (holds_private_key(content.data, content.size)) {
        log_note("%s holds a private key, and is left out", from);
        return 0;
    }
    const struct writer_entry entry = {.path = to,
                                       .mode = S_IFREG | (mode & S_IXUSR ? 0755 : 0644),
                                       .content = extent_of_file(fd)};
    import->bytes += entry.content.size;
    return writer_add(&import->writer, &entry);
}

static int add_text(struct import *import, const struct directory_part *part, mode_t mode)
{
    return writer_add(&import->writer,
                      &(struct writer_entry){.path = part->to,
                                             .mode = S_IFREG | (mode & S_IXUSR ? 0755 : 0644),
                                             .text = part->text});
}

/* The link's target if it can stay a link, else NULL. */
static const char *kept_link(struct arena *arena, const char *top, const char *path)
{
    char target[4096] = "";
    autofree char *end = realpath(path, NULL);
    autofree char *place = realpath(path_parent(arena, path), NULL);

    if (readlink(path, target, sizeof(target) - 1) <= 0)
        return NULL;
    /* Below a link that was followed, a relative link still leads where it did. */
    const char *home =
        top && place && !starts_with(path_join(arena, place, ""), path_join(arena, top, "")) ? place
                                                                                             : top;
    bool stays = !top || (*target != '/' && end &&
                          starts_with(path_join(arena, end, ""), path_join(arena, home, "")));
    return stays ? arena_strdup(arena, target) : NULL;
}

static int add_path(struct import *import, const char *from, const char *to, int depth)
{
    autoarena struct arena arena = {0};
    const char *target =
        depth > 0 || !import->copy->top ? kept_link(&arena, import->copy->top, from) : NULL;
    struct strings names;
    struct stat info;

    if (depth > DEPTH_LIMIT || ++import->entries >= ARCHIVE_ENTRY_LIMIT ||
        import->bytes > ARCHIVE_SIZE_LIMIT)
        return fail(STATUS_INPUT,
                    "at %.300s, the directory is too large or too deep, or a link loops", from);
    if (text_equal(to, import->copy->amended.to) && stat(from, &info) == 0)
        return add_text(import, &import->copy->amended, info.st_mode);
    if (target)
        return writer_add(
            &import->writer,
            &(struct writer_entry){.path = to, .mode = S_IFLNK | 0777, .target = target});
    if (stat(from, &info) < 0)
        return errno == ENOENT || errno == ELOOP || errno == ENOTDIR
                   ? 0
                   : fail(STATUS_INPUT, "cannot read %s: %m", from);
    if (!S_ISDIR(info.st_mode))
        return S_ISREG(info.st_mode) ? add_file(import, from, to, info.st_mode) : 0;
    autoclose int fd = TRY(tree_open_root(from));
    TRY(interrupt_check());
    log_progress("import", "%s", from);
    TRY(writer_add(&import->writer, &(struct writer_entry){.path = to, .mode = S_IFDIR | 0755}));
    TRY(directory_list(&arena, fd, from, &names));
    list_each (name, &names)
        if (!import->copy->skip_objects || !is_leftover(&arena, import->copy, from, *name))
            TRY(add_path(import, path_join(&arena, from, *name), path_join(&arena, to, *name),
                         depth + 1));
    return 0;
}

static void import_release(struct import *import)
{
    writer_close(&import->writer);
}

int directory_import(struct arena *arena, const struct cache *cache,
                     const struct directory_copy *copy, struct lock_input *input)
{
    autoclose int fd = TRY(file_temporary());
    scoped(import_release) struct import import = {.copy = copy};

    TRY(writer_open(&import.writer, "none", fd, "a temporary file", 1));
    list_each (part, &copy->parts)
        TRY(part->text ? add_text(&import, part, 0) : add_path(&import, part->from, part->to, 0));
    TRY(writer_finish(&import.writer));
    input->type = FILE_TAR;
    return blob_import(arena, cache, fd, input->blob.name, &input->blob);
}
