#include "artifact/artifact.h"

#include "archive/squashfs.h"

enum {
    ENTRY_LIMIT = 20000,
    MODULE_SIZE_LIMIT = 1 << 30
};

struct scan {
    struct arena *arena;
    struct artifact *artifact;
    enum artifact_depth depth;
    const struct cache *cache; /* of known layers; may be NULL */
};

const struct artifact_entry *artifact_find(const struct artifact *artifact, const char *path)
{
    return list_find(entry, &artifact->entries, text_equal(entry->path, path));
}

int artifact_map(const struct artifact *artifact, const char *path, struct mapping *ret)
{
    const struct artifact_entry *entry = artifact_find(artifact, path);

    if (!entry || !S_ISREG(entry->mode))
        return 0;
    if (entry->offset < 0)
        return entry->facts->is_elf ? fail(STATUS_INPUT, "%s is a shared library", path) : 0;
    TRY(mapping_open(ret, artifact->fd, path, entry->offset, (size_t)entry->size));
    return 1;
}

int artifact_map_metadata(const struct artifact *artifact, const char *name, struct mapping *ret)
{
    autoarena struct arena arena = {0};

    return artifact_map(artifact, path_join(&arena, artifact->metadata_directory, name), ret);
}

static void examine(struct arena *arena, const struct mapping *content,
                    const struct artifact_entry *entry)
{
    const char *version = after_prefix(strstr(path_name(entry->path), ".so.") ?: "", ".so.");
    struct file_facts *facts = entry->facts;

    facts->sha256 = sha256_of(content->data, content->size);
    facts->size = (int64_t)content->size;
    facts->is_elf = elf_read(arena, content->data, content->size, &facts->elf);
    facts->is_script = content->size >= 2 && memcmp(content->data, "#!", 2) == 0;
    facts->holds_version = version && facts->is_elf && facts->elf.soname &&
                           word_in(facts->elf.soname, VERSIONED_LIBRARIES) &&
                           memmem(content->data, content->size, version, strlen(version));
}

int artifact_examine(struct arena *arena, const struct artifact *artifact, const char *path,
                     const struct file_facts **ret)
{
    const struct artifact_entry *entry = artifact_find(artifact, path);
    automapping struct mapping content = {0};

    if (!entry)
        return 0;
    if (!*entry->facts->sha256.hex) {
        if (!TRY(artifact_map(artifact, path, &content)))
            return 0;
        examine(arena, &content, entry);
    }
    *ret = entry->facts;
    return 1;
}

int artifact_plain_module(const char *path, const struct mapping *stored)
{
    autoclose int fd = TRY(file_temporary());
    autoreader struct reader reader = {0};

    TRY(reader_open_memory(&reader, READER_STREAM, "it", stored->data, stored->size));
    reader.byte_limit = MODULE_SIZE_LIMIT;
    if (TRY(reader_next(&reader)))
        TRY(reader_copy(&reader, fd, path));
    return take_fd(&fd);
}

static int add_entry(struct arena *arena, struct artifact *artifact, struct artifact_entry entry)
{
    if (artifact->entries.count == ENTRY_LIMIT)
        return fail(STATUS_INPUT,
                    "%s has more than %d entries, so it is not an artifact of nvbuild",
                    artifact->name, ENTRY_LIMIT);
    entry.path = arena_strdup(arena, entry.path);
    entry.target = entry.target ? arena_strdup(arena, entry.target) : NULL;
    entry.facts = arena_alloc(arena, sizeof(*entry.facts));
    list_add(arena, &artifact->entries, entry);
    return 0;
}

static int fail_no_manifest(const struct artifact *artifact)
{
    return fail(
        STATUS_INPUT,
        "%s is not an artifact of nvbuild: it has no %s\nName a file that `nvbuild build` wrote.",
        artifact->name, METADATA_DIRECTORY "/" MANIFEST_NAME);
}

static int read_manifest(struct arena *arena, struct artifact *artifact)
{
    automapping struct mapping text = {0};
    int found = 0;

    /* A package's lies in a directory of its own. */
    list_each (entry, &artifact->entries)
        if (*artifact->control_sha256.hex && ends_with(entry->path, "/" MANIFEST_NAME) &&
            strstr(entry->path, METADATA_DIRECTORY))
            artifact->metadata_directory = path_parent(arena, entry->path);
    if (artifact->metadata_directory)
        found = artifact_map_metadata(artifact, MANIFEST_NAME, &text);
    for (const struct format *const *format = all_formats; *format && found == 0; format++) {
        artifact->metadata_directory = (*format)->metadata_directory;
        found = artifact_map_metadata(artifact, MANIFEST_NAME, &text);
    }
    TRY(found);
    if (!found)
        return fail_no_manifest(artifact);
    if (text.size > DOCUMENT_SIZE_LIMIT)
        return fail(STATUS_INPUT, "the manifest of %s is larger than the limit of %s",
                    artifact->name, size_text(DOCUMENT_SIZE_LIMIT).text);
    return manifest_parse(arena, arena_printf(arena, "%s: " MANIFEST_NAME, artifact->name),
                          (const char *)text.data, text.size, &artifact->manifest);
}

/* Moves the spool's position to where the entry's content goes, if that is wanted. */
static bool begin_content(const struct scan *scan, struct artifact_entry *entry)
{
    off_t end = lseek(scan->artifact->fd, 0, SEEK_END);

    entry->offset = -1;
    if (!S_ISREG(entry->mode) ||
        (scan->depth == ARTIFACT_METADATA && !strstr(entry->path, "/share/nvbuild")))
        return false;
    entry->offset = roundup(end, (off_t)MAPPING_ALIGNMENT);
    lseek(scan->artifact->fd, entry->offset, SEEK_SET);
    return true;
}

/* Libraries are most of an artifact. Taken off the spool at once, they never reach the disk. */
static int end_content(const struct scan *scan, struct artifact_entry *entry)
{
    struct artifact *artifact = scan->artifact;
    automapping struct mapping content = {0};

    entry->size = lseek(artifact->fd, 0, SEEK_CUR) - entry->offset;
    if (scan->depth != ARTIFACT_FACTS)
        return 0;
    TRY(mapping_open(&content, artifact->fd, entry->path, entry->offset, (size_t)entry->size));
    examine(scan->arena, &content, entry);
    if (entry->facts->is_elf && entry->facts->elf.soname &&
        ftruncate(artifact->fd, entry->offset) == 0)
        entry->offset = -1;
    return 0;
}

static struct artifact_entry *last_entry(const struct scan *scan)
{
    return &scan->artifact->entries.items[scan->artifact->entries.count - 1];
}

static void add_flaw(const struct scan *scan, const char *path, const char *text)
{
    if (text)
        list_add(scan->arena, &scan->artifact->flaws,
                 (struct artifact_flaw){
                     *path ? arena_strdup(scan->arena, path) : scan->artifact->name, text});
}

static int scan_tar_entry(const struct scan *scan, struct reader *reader)
{
    struct archive_entry *header = reader->entry;
    const struct artifact_entry entry = {
        .path = reader->path,
        .mode = archive_entry_hardlink(header) ? 0 : archive_entry_mode(header),
        .target = archive_entry_symlink(header),
    };
    const struct artifact_entry *earlier =
        scan->artifact->layer_sha256s.count > 0 ? artifact_find(scan->artifact, entry.path) : NULL;

    /* Each layer lists the directories that it has files in. */
    if (earlier && S_ISDIR(entry.mode) && earlier->mode == entry.mode)
        return 0;
    TRY(add_entry(scan->arena, scan->artifact, entry));
    if (!begin_content(scan, last_entry(scan)))
        return 0;
    TRY(reader_copy(reader, scan->artifact->fd, "a temporary file"));
    return end_content(scan, last_entry(scan));
}

/* Where only the manifest is wanted it stops there, unless the rest will show a file cut short. */
static int scan_entries(const struct scan *scan, struct reader *reader, struct extent packed)
{
    while (TRY(reader_next(reader))) {
        if (*reader->path)
            TRY(scan_tar_entry(scan, reader));
        if (scan->depth == ARTIFACT_METADATA &&
            ends_with(reader->path, "/share/nvbuild/" MANIFEST_NAME) && zstd_fills(packed))
            return 1;
    }
    return 0;
}

static int scan_tar(const struct scan *scan, int fd)
{
    struct artifact *artifact = scan->artifact;
    struct tar_check *check = arena_alloc(scan->arena, sizeof(*check));
    autodigest struct digest plain = {0};
    autoreader struct reader stream = {0};
    autoreader struct reader reader = {0};

    if (!TRY(reader_open_stream(&stream, artifact->name, fd)))
        return 0;
    digest_start(&plain);
    check->layer = artifact->container == CONTAINER_OCI ? &plain : NULL;
    TRY(reader_open_checked(&reader, &stream, check));
    if (TRY(scan_entries(scan, &reader, extent_of_file(fd))))
        return 0;
    TRY(reader_finish_check(&stream, fd));
    add_flaw(scan, check->path, check->flaw);
    list_add(scan->arena, &artifact->layer_sha256s,
             arena_strdup(scan->arena, digest_result(&plain).hex));
    return 0;
}

static int scan_first_layer(const struct scan *scan)
{
    struct artifact *artifact = scan->artifact;
    const struct oci_blob *layer = &artifact->image.layers[0];
    const char *sha256 = after_prefix(layer->digest, "sha256:");

    /* Of two images that share it and are verified at once, the second waits for the first. */
    autoclose int shared_fd = scan->cache ? cache_open_blob(scan->cache, sha256, sha256) : -1;
    if (shared_fd < 0)
        return scan_tar(scan, layer->fd);
    flock(shared_fd, LOCK_EX);
    if (TRY(layer_recall(scan->arena, scan->cache, artifact)))
        return 0;
    TRY(scan_tar(scan, layer->fd));
    return layer_remember(scan->cache, artifact);
}

static int scan_image(const struct scan *scan, int fd)
{
    struct oci_image *image = &scan->artifact->image;

    /* The manifest is in the last layer. */
    TRY(oci_layout_read(scan->arena, fd, scan->artifact->name,
                        scan->depth == ARTIFACT_METADATA ? 1 : OCI_LAYER_LIMIT, image));
    for (size_t i = 0; i < image->layer_count; i++)
        if (image->layers[i].fd >= 0)
            TRY(i == 0 ? scan_first_layer(scan) : scan_tar(scan, image->layers[i].fd));
    return 0;
}

static int scan_deb(const struct scan *scan, int fd)
{
    struct extent data;

    TRY(deb_read(fd, scan->artifact->name, &scan->artifact->control_sha256, &data));
    if (scan->depth == ARTIFACT_METADATA) {
        automapping struct mapping file = {0};
        autoreader struct reader reader = {0};
        TRY(mapping_open(&file, fd, scan->artifact->name, 0, (size_t)(data.offset + data.size)));
        TRY(reader_open_memory(&reader, READER_TAR, scan->artifact->name, file.data + data.offset,
                               (size_t)data.size));
        return scan_entries(scan, &reader, data);
    }
    autoclose int data_fd = TRY(file_temporary());
    TRY(extent_copy(data, scan->artifact->name, data_fd));
    return scan_tar(scan, data_fd);
}

static int scan_rpm(const struct scan *scan, int fd)
{
    struct artifact *artifact = scan->artifact;
    autoreader struct reader reader = {0};

    TRY(rpm_read(scan->arena, fd, artifact->name, &artifact->rpm));
    artifact->control_sha256 = rpm_control_hash(&artifact->rpm.header);
    TRY(reader_open_fd(&reader, READER_RPM, artifact->name, fd, artifact->rpm.payload.offset));
    return scan_entries(scan, &reader, artifact->rpm.payload);
}

static int scan_squashed_entry(void *context, const struct squashfs_entry *found)
{
    const struct scan *scan = context;

    add_flaw(scan, found->path, found->flaw);
    if (!found->flaw &&
        found->has_flag != starts_with(found->path, EXTENSION_RELEASE_DIRECTORY "/"))
        add_flaw(scan, found->path, "it has other extended attributes");
    if (found->selinux_label &&
        !text_equal(found->selinux_label, selinux_label(found->path, found->mode)))
        add_flaw(scan, found->path, "it has another SELinux label than its place calls for");
    if (!*found->path) {
        add_flaw(scan, "",
                 found->mode == (S_IFDIR | 0755) ? NULL : "its top directory is not 0755");
        return 0;
    }
    TRY(add_entry(scan->arena, scan->artifact,
                  (struct artifact_entry){
                      .path = found->path, .mode = found->mode, .target = found->target}));
    if (!begin_content(scan, last_entry(scan)))
        return 0;
    TRY(squashfs_copy(found, scan->artifact->fd));
    return end_content(scan, last_entry(scan));
}

static int scan_verity(struct scan *scan)
{
    struct artifact *artifact = scan->artifact;
    autoclose int data_fd = TRY(file_temporary());

    TRY(verity_unwrap(scan->arena, artifact->file_fd, artifact->name, data_fd, &artifact->verity));
    return squashfs_walk(data_fd, artifact->name, scan_squashed_entry, scan);
}

static int scan_file(struct scan scan, int fd, const char *name, int spool_fd)
{
    struct artifact *artifact = scan.artifact;

    *artifact = ARTIFACT_INIT;
    artifact->name = name;
    artifact->fd = TRY(spool_fd);
    artifact->file_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (squashfs_detect(fd) || gpt_detect(fd)) {
        artifact->container = CONTAINER_SQUASHFS;
        TRY(gpt_detect(fd) ? scan_verity(&scan)
                           : squashfs_walk(fd, name, scan_squashed_entry, &scan));
    } else if (oci_layout_detect(fd)) {
        artifact->container = CONTAINER_OCI;
        TRY(scan_image(&scan, fd));
    } else if (deb_detect(fd)) {
        artifact->container = CONTAINER_DEB;
        TRY(scan_deb(&scan, fd));
    } else if (rpm_detect(fd)) {
        artifact->container = CONTAINER_RPM;
        TRY(scan_rpm(&scan, artifact->file_fd));
    } else {
        artifact->container = CONTAINER_TAR;
        TRY(scan_tar(&scan, fd));
    }
    return read_manifest(scan.arena, artifact);
}

int artifact_open_file(struct arena *arena, int fd, const char *name, int spool_fd,
                       enum artifact_depth depth, struct artifact *artifact)
{
    return scan_file((struct scan){arena, artifact, depth, NULL}, fd, name, spool_fd);
}

int artifact_open_output(struct arena *arena, int fd, const char *name, int spool_fd,
                         const struct cache *cache, struct artifact *artifact)
{
    return scan_file((struct scan){arena, artifact, ARTIFACT_FACTS, cache}, fd, name, spool_fd);
}

static int add_file(const struct scan *scan, const char *path, const struct stat *info)
{
    struct artifact_entry entry = {.path = path, .mode = info->st_mode, .size = info->st_size};

    if (S_ISLNK(info->st_mode) &&
        !(entry.target = tree_link(scan->arena, scan->artifact->file_fd, path)))
        return fail(STATUS_OTHER, "cannot read the link %s: %m", path);
    return add_entry(scan->arena, scan->artifact, entry);
}

static int spool_file(const struct scan *scan, struct artifact_entry *entry)
{
    if (!begin_content(scan, entry))
        return 0;
    autoclose int fd =
        tree_open(scan->artifact->file_fd, entry->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return fail(STATUS_INPUT, "cannot open %s: %m", entry->path);
    TRY(extent_copy(extent_of_file(fd), entry->path, scan->artifact->fd));
    return end_content(scan, entry);
}

static int open_directory(struct scan *scan)
{
    struct artifact *artifact = scan->artifact;
    struct tree_entries entries;
    bool has_manifest = false;

    /* Look before walking what may be someone's whole disk. */
    for (const struct format *const *format = all_formats; *format; format++)
        has_manifest |=
            tree_has(artifact->file_fd,
                     path_join(scan->arena, (*format)->metadata_directory, MANIFEST_NAME));
    if (!has_manifest)
        return fail_no_manifest(artifact);
    artifact->fd = TRY(file_temporary());
    TRY(tree_scan(scan->arena, artifact->file_fd, &entries));
    list_each (entry, &entries)
        TRY(add_file(scan, entry->path, &entry->info));
    list_each (entry, &artifact->entries)
        TRY(spool_file(scan, entry));
    return read_manifest(scan->arena, artifact);
}

int artifact_open(struct arena *arena, const char *path, enum artifact_depth depth,
                  struct artifact *artifact)
{
    struct stat info;
    const bool is_directory = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    autoclose int fd = TRY(is_directory                ? tree_open_root(path)
                           : depth == ARTIFACT_CONTENT ? file_snapshot(path)
                                                       : file_open(path));

    if (!is_directory || oci_layout_detect(fd))
        return artifact_open_file(arena, fd, path, file_temporary(), depth, artifact);
    *artifact = ARTIFACT_INIT;
    artifact->name = path;
    artifact->file_fd = take_fd(&fd);
    return open_directory(&(struct scan){arena, artifact, depth, NULL});
}

static int add_installed(struct scan *scan, const char *path)
{
    autoclose int parent_fd =
        tree_open(scan->artifact->file_fd, path_parent(scan->arena, path), O_PATH | O_DIRECTORY);
    struct stat info;

    if (fstatat(parent_fd, path_name(path), &info, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    TRY(add_file(scan, path, &info));
    return spool_file(scan, last_entry(scan));
}

/* A store has a whole artifact as a driver, and a set of modules for each kernel. */
static void narrow_manifest(struct arena *arena, struct artifact *artifact,
                            const struct manifest_files *held)
{
    struct manifest *manifest = &artifact->manifest;
    const size_t listed = manifest->files.count;
    const char *kernel = NULL;
    size_t count = 0;

    list_each (file, &manifest->files) {
        if (manifest->part.kind != PART_WHOLE && !(file->path = path_in_package(file->path)))
            continue;
        if (file->role == ROLE_METADATA)
            file->path = path_join(arena, artifact->metadata_directory, path_name(file->path));
        if (!manifest_find_file(held, file->path))
            continue;
        if (file->kernel)
            kernel = file->kernel;
        manifest->files.items[count++] = *file;
    }
    manifest->files.count = count;
    if (manifest->part.kind == PART_WHOLE && count < listed)
        manifest->part = manifest_find_file(held, AGENT_PATH) ? (struct part){PART_DRIVER, NULL}
                                                              : (struct part){PART_MODULES, kernel};
}

int artifact_open_installed(struct arena *arena, int top_fd, const char *metadata_directory,
                            const struct manifest_files *held, const char *name,
                            struct artifact *artifact)
{
    struct scan scan = {arena, artifact, ARTIFACT_FACTS, NULL};

    *artifact = ARTIFACT_INIT;
    artifact->name = name;
    artifact->metadata_directory = metadata_directory;
    artifact->file_fd = fcntl(top_fd, F_DUPFD_CLOEXEC, 0);
    artifact->fd = TRY(file_temporary());
    TRY(add_installed(&scan, path_join(arena, metadata_directory, MANIFEST_NAME)));
    TRY(add_installed(&scan, path_join(arena, metadata_directory, MANIFEST_SIGNATURE_NAME)));
    TRY(read_manifest(arena, artifact));
    if (held)
        narrow_manifest(arena, artifact, held);
    list_each (file, &artifact->manifest.files)
        TRY(add_installed(&scan, file->path));
    return 0;
}

bool artifact_is_file(const struct artifact *artifact)
{
    return S_ISREG(fd_mode(artifact->file_fd));
}

void artifact_close(struct artifact *artifact)
{
    close_fd(&artifact->file_fd);
    close_fd(&artifact->fd);
    oci_image_close(&artifact->image);
}
