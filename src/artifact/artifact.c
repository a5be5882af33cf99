#include "artifact/artifact.h"

#include "archive/reader.h"
#include "base/tree.h"

enum {
    ENTRY_LIMIT = 20000
};

struct folder_scan {
    struct arena *arena;
    struct artifact *artifact;
};

const struct artifact_entry *artifact_find(const struct artifact *artifact, const char *path)
{
    list_each (entry, &artifact->entries)
        if (text_equal(entry->path, path))
            return entry;
    return NULL;
}

int artifact_map(const struct artifact *artifact, const char *path, struct mapping *ret)
{
    const struct artifact_entry *entry = artifact_find(artifact, path);

    if (!entry || !S_ISREG(entry->mode) || entry->offset < 0)
        return 0;
    if (!artifact->is_folder) {
        TRY(mapping_open(ret, artifact->fd, path, entry->offset, (size_t)entry->size));
        return 1;
    }
    autoclose int fd = tree_open_file(artifact->fd, path, O_RDONLY);
    TRY(fd);
    TRY(mapping_open_whole(ret, fd, path));
    return 1;
}

static int add_entry(struct arena *arena, struct artifact *artifact, struct artifact_entry entry)
{
    if (artifact->entries.count == ENTRY_LIMIT)
        return fail(STATUS_INPUT,
                    "%s has more than %d entries, so it is not an artifact of nvbuild",
                    artifact->name, ENTRY_LIMIT);
    entry.path = arena_strdup(arena, entry.path);
    entry.target = entry.target ? arena_strdup(arena, entry.target) : NULL;
    list_add(arena, &artifact->entries, entry);
    return 0;
}

static int fail_no_manifest(const struct artifact *artifact)
{
    return fail(STATUS_INPUT, "%s is not an artifact of nvbuild: it has no %s", artifact->name,
                METADATA_FOLDER "/" MANIFEST_NAME);
}

static int read_manifest(struct arena *arena, struct artifact *artifact)
{
    automapping struct mapping text = {0};
    int found = artifact_map(artifact, METADATA_FOLDER "/" MANIFEST_NAME, &text);

    TRY(found);
    if (!found)
        return fail_no_manifest(artifact);
    if (text.size > DOCUMENT_SIZE_LIMIT)
        return fail(STATUS_INPUT, "the manifest of %s is larger than the limit of %s",
                    artifact->name, size_text(DOCUMENT_SIZE_LIMIT).text);
    return manifest_parse(arena, arena_printf(arena, "%s: " MANIFEST_NAME, artifact->name),
                          (const char *)text.data, text.size, &artifact->manifest);
}

static int spool_content(struct reader *reader, int spool_fd, struct artifact_entry *entry)
{
    off_t end = lseek(spool_fd, 0, SEEK_END);

    entry->offset = (end + MAPPING_ALIGNMENT - 1) / MAPPING_ALIGNMENT * MAPPING_ALIGNMENT;
    lseek(spool_fd, entry->offset, SEEK_SET);
    TRY(reader_copy(reader, spool_fd, "a temporary file"));
    entry->size = lseek(spool_fd, 0, SEEK_CUR) - entry->offset;
    return 0;
}

int artifact_open_archive(struct arena *arena, int fd, const char *name, int spool_fd,
                          enum artifact_depth depth, struct artifact *artifact)
{
    autoreader struct reader reader = {0};
    int result;

    *artifact = (struct artifact){.name = name, .fd = spool_fd};
    TRY(spool_fd);
    TRY(reader_open_fd(&reader, READER_TAR, name, fd, 0));
    while ((result = reader_next(&reader)) > 0) {
        struct archive_entry *header = reader.entry;
        struct artifact_entry entry = {
            .path = reader.path,
            .mode = archive_entry_hardlink(header) ? 0 : archive_entry_mode(header),
            .owned_by_root = archive_entry_uid(header) == 0 && archive_entry_gid(header) == 0,
            .target = archive_entry_symlink(header),
            .offset = -1,
        };
        if (S_ISREG(entry.mode) &&
            (depth == ARTIFACT_CONTENT || starts_with(entry.path, METADATA_FOLDER "/")))
            TRY(spool_content(&reader, spool_fd, &entry));
        if (*entry.path)
            TRY(add_entry(arena, artifact, entry));
    }
    TRY(result);
    return read_manifest(arena, artifact);
}

static int scan_entry(void *context, int parent_fd, const char *path, const struct stat *info)
{
    const struct folder_scan *scan = context;
    struct artifact_entry entry = {.path = path, .mode = info->st_mode, .size = info->st_size};
    char target[4096] = "";

    if (S_ISLNK(info->st_mode)) {
        if (readlinkat(parent_fd, path_name(path), target, sizeof(target) - 1) < 0)
            return fail(STATUS_OTHER, "cannot read the link %s: %m", path);
        entry.target = target;
    }
    return add_entry(scan->arena, scan->artifact, entry);
}

int artifact_open(struct arena *arena, const char *path, enum artifact_depth depth,
                  struct artifact *artifact)
{
    struct stat info;

    if (stat(path, &info) < 0 || !S_ISDIR(info.st_mode)) {
        autoclose int fd = file_open(path);
        TRY(fd);
        return artifact_open_archive(arena, fd, path, file_temporary(), depth, artifact);
    }
    *artifact = (struct artifact){.name = path, .is_folder = true, .fd = tree_open_root(path)};
    TRY(artifact->fd);
    /* Look before walking what may be someone's whole disk. */
    if (faccessat(artifact->fd, METADATA_FOLDER "/" MANIFEST_NAME, F_OK, 0) < 0)
        return fail_no_manifest(artifact);
    TRY(tree_walk(artifact->fd, scan_entry, &(struct folder_scan){arena, artifact}));
    return read_manifest(arena, artifact);
}

void artifact_close(struct artifact *artifact)
{
    close_fd(&artifact->fd);
}
