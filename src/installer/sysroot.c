#include "installer/sysroot.h"

#include "document/value.h"

/* The install record, as JSON. */

#define FORMAT "nvbuild-install"

enum {
    RECORD_VERSION = 2
};

static struct strings read_paths(const struct value *root, const char *key)
{
    struct strings paths = {0};

    value_each (path, value_list(root, key))
        list_add(root->document->arena, &paths, value_path(path, NULL));
    return paths;
}

int record_parse(struct arena *arena, const char *name, const char *text,
                 struct install_record *ret)
{
    const struct value *root;

    TRY(value_parse_json(arena, name, text, strlen(text), &root));
    value_check_format(root, FORMAT, RECORD_VERSION);
    const struct value *extension = value_map(root, "extension");
    const struct install_record record = {
        .exists = true,
        .files = read_paths(root, "files"),
        .directories = read_paths(root, "folders"),
        .kernels = read_paths(root, "kernels"),
        .held_packages = read_paths(root, "held_packages"),
        .hashes = value_strings(root, "hashes"),
        .extension_kernels = read_paths(extension, "kernels"),
        .extension_version = value_get(root, "extension") ? value_word(extension, "driver") : NULL};
    TRY(value_status(root));
    *ret = record;
    return 0;
}

const char *record_render(struct arena *arena, const struct install_record *record)
{
    json_t *extension = record->extension_version
                            ? json_pack("{ss so}", "driver", record->extension_version, "kernels",
                                        json_texts(&record->extension_kernels))
                            : NULL;
    autojson json_t *json = must_allocate(json_pack(
        "{ss si so so so so so* so*}", "format", FORMAT, "version", RECORD_VERSION, "files",
        json_texts(&record->files), "folders", json_texts(&record->directories), "kernels",
        json_texts(&record->kernels), "held_packages", json_texts(&record->held_packages), "hashes",
        record->hashes.count > 0 ? json_texts(&record->hashes) : NULL, "extension", extension));

    return json_render(arena, json);
}

#define RECORD_PATH RECORD_DIRECTORY "/installed.json"

/* One name for every temporary file, so that the next run in that directory replaces a leftover. */
static const char temporary_name[] = ".nvbuild-new";

static int read_record(struct sysroot *root)
{
    if (!root_has(root, RECORD_PATH) ||
        record_parse(root->arena, path_join(root->arena, root->path, RECORD_PATH),
                     root_text(root, RECORD_PATH), &root->record) == 0)
        return 0;
    if (sysroot_current_name(root)) {
        log_warning("the record is passed over, as the store says what is installed: %s",
                    error_text());
        return 0;
    }
    return fail(
        STATUS_INPUT,
        "%s\nIf that record is damaged, remove it, and install the same artifact as before: "
        "its files are then recorded again.",
        error_text());
}

int sysroot_open(struct arena *arena, const char *path, struct sysroot *root)
{
    autofree char *absolute = realpath(path, NULL);

    *root = (struct sysroot){.arena = arena, .fd = -1};
    if (!absolute)
        return fail(STATUS_INPUT, "--root %s: %m", path);
    root->path = arena_strdup(arena, absolute);
    root->is_live = text_equal(absolute, "/");
    root->fd = TRY(tree_open_root(absolute));
    TRY(file_lock(root->fd, LOCK_EX, root->path));
    root->machine = elf_machine_of_root(root->fd);
    return read_record(root);
}

void sysroot_close(struct sysroot *root)
{
    close_fd(&root->fd);
}

int sysroot_write_text(const struct sysroot *root, const char *path, const char *text)
{
    return sysroot_put(
        root, &(struct root_file){.path = path, .mode = 0644, .size = (int64_t)strlen(text)}, text);
}

int sysroot_save_record(const struct sysroot *root)
{
    const int result =
        sysroot_write_text(root, RECORD_PATH, record_render(root->arena, &root->record));

    return root->spares_record ? 0 : result;
}

int sysroot_remove_record(const struct sysroot *root)
{
    TRY(sysroot_remove(root, WRITTEN_LIST, false));
    TRY(sysroot_remove(root, INITRAMFS_BASIS, false));
    TRY(sysroot_remove(root, RECORD_PATH, false));
    return sysroot_remove(root, RECORD_DIRECTORY, true);
}

const char *sysroot_loaded_driver(const struct sysroot *root)
{
    const char *version = text_trim(root->arena, root_text(root, "sys/module/nvidia/version"));

    return *version ? version : NULL;
}

const char *sysroot_current_name(const struct sysroot *root)
{
    const char *target = root_link(root, CURRENT_LINK);

    return target ? path_name(target) : NULL;
}

bool link_is_into_store(const char *target)
{
    return strstr(target, CURRENT_LINK "/") || strstr(target, STORE_DIRECTORY "/");
}

bool sysroot_same_file(const struct sysroot *root, const char *a, const char *b)
{
    autoclose int first_fd = tree_open(root->fd, a, O_PATH),
                  second_fd = tree_open(root->fd, b, O_PATH);

    return file_is_same(first_fd, second_fd);
}

/* The zero byte keeps it apart from the hash of a file that holds the target's name. */
struct hash link_hash(const char *target)
{
    return sha256_of(target, strlen(target) + 1);
}

int sysroot_hash(const struct sysroot *root, const char *path, struct hash *ret)
{
    autoclose int found = tree_open(root->fd, path, O_PATH | O_NOFOLLOW);
    const char *target = root_link(root, path);
    struct stat info;

    *ret = (struct hash){0};
    if (target)
        *ret = link_hash(target);
    if (found < 0 || fstat(found, &info) < 0 || !S_ISREG(info.st_mode))
        return found >= 0;
    autoclose int fd = tree_open(root->fd, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m", path_join(root->arena, root->path, path));
    TRY(sha256_of_file(fd, path, ret));
    return 1;
}

static bool is_in_place(struct arena *arena, int directory_fd, const struct root_file *file,
                        const void *data)
{
    const char *name = path_name(file->path);
    automapping struct mapping present = {0};
    struct stat info;

    if (file->target)
        return text_equal(tree_link(arena, directory_fd, name), file->target);
    autoclose int fd = openat(directory_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && fstat(fd, &info) == 0 && info.st_mode == (S_IFREG | file->mode) &&
           info.st_size == file->size && mapping_open_whole(&present, fd, name) == 0 &&
           memcmp(present.data, data, present.size) == 0;
}

static int write_temporary(const struct sysroot *root, int directory_fd,
                           const struct root_file *file, const void *data)
{
    if (file->target)
        return symlinkat(file->target, directory_fd, temporary_name) < 0
                   ? fail(STATUS_OTHER, "cannot create %s: %m", file->path)
                   : 0;
    autoclose int fd =
        openat(directory_fd, temporary_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", file->path);
    TRY(fd_write_all(fd, file->path, data, (size_t)file->size));
    if (fchmod(fd, file->mode) < 0 || (!root->is_scratch && fsync(fd) < 0))
        return fail(STATUS_OTHER, "cannot write %s: %m", file->path);
    return 0;
}

/* By rename, so that a running program keeps the library that it has mapped. */
static int replace(const struct sysroot *root, int directory_fd, const char *path)
{
    const bool is_renamed =
        renameat(directory_fd, temporary_name, directory_fd, path_name(path)) == 0;
    const int result = is_renamed ? 1 : fail(STATUS_OTHER, "cannot replace %s: %m", path);

    unlinkat(directory_fd, temporary_name, 0);
    /* So that a power cut keeps the order of the steps: the record comes before its files. */
    if (is_renamed && !root->is_scratch && fsync(directory_fd) < 0 && errno != EINVAL)
        return fail(STATUS_OTHER, "cannot write %s: %m", path);
    return result;
}

int sysroot_put(const struct sysroot *root, const struct root_file *file, const void *data)
{
    const char *directory = path_parent(root->arena, file->path);
    autoclose int directory_fd = root->is_dry_run ? tree_open(root->fd, directory, O_PATH)
                                                  : tree_make_directories(root->fd, directory);

    if (root->is_dry_run)
        return directory_fd < 0 || !is_in_place(root->arena, directory_fd, file, data);
    TRY(directory_fd);
    unlinkat(directory_fd, temporary_name, 0);
    if (is_in_place(root->arena, directory_fd, file, data))
        return 0;
    const int result = write_temporary(root, directory_fd, file, data);
    if (result >= 0)
        return replace(root, directory_fd, file->path);
    unlinkat(directory_fd, temporary_name, 0);
    return result;
}

int sysroot_put_shared(const struct sysroot *root, const struct root_file *file, int from_fd,
                       const char *from)
{
    autoclose int parent_fd = tree_open(from_fd, path_parent(root->arena, from), O_PATH);
    autoclose int fd =
        openat(parent_fd, path_name(from), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    automapping struct mapping content = {0};
    struct root_file copy = *file;
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
        return fail(STATUS_OTHER, "cannot read %s: %m", from);
    autoclose int directory_fd =
        TRY(tree_make_directories(root->fd, path_parent(root->arena, file->path)));
    unlinkat(directory_fd, temporary_name, 0);
    /*
     * No manifest vouches for a file's owner, nor for a mode that it does not list. dpkg and rpm
     * take the mode from a setuid file that they remove, and so from each link to it.
     */
    if (info.st_mode == (S_IFREG | file->mode) && !(file->mode & (S_ISUID | S_ISGID)) &&
        info.st_uid == geteuid() &&
        linkat(parent_fd, path_name(from), directory_fd, temporary_name, 0) == 0)
        return replace(root, directory_fd, file->path);
    TRY(mapping_open_whole(&content, fd, from));
    copy.size = info.st_size;
    return sysroot_put(root, &copy, content.data);
}

int sysroot_remove_part(const struct sysroot *root, const char *directory)
{
    autoclose int parent_fd =
        tree_open(root->fd, path_parent(root->arena, directory), O_PATH | O_DIRECTORY);

    if (root->is_dry_run || !root_has(root, directory))
        return 0;
    TRY(sysroot_remove(root, path_join(root->arena, directory, MANIFEST_PATH), false));
    return tree_remove(parent_fd, path_name(directory))
               ? 0
               : fail(STATUS_OTHER, "cannot remove %s: %m", directory);
}

int sysroot_remove(const struct sysroot *root, const char *path, bool is_directory)
{
    autoclose int directory_fd =
        tree_open(root->fd, path_parent(root->arena, path), O_PATH | O_DIRECTORY);

    if (directory_fd < 0)
        return 0;
    if (root->is_dry_run)
        return faccessat(directory_fd, path_name(path), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    unlinkat(directory_fd, temporary_name, 0);
    if (unlinkat(directory_fd, path_name(path), is_directory ? AT_REMOVEDIR : 0) == 0)
        return 1;
    return errno == ENOENT || is_directory ? 0 : fail(STATUS_OTHER, "cannot remove %s: %m", path);
}

/* What an install or an uninstall did or, in a dry run, would do. */

void report_paths(const struct install_report *report)
{
    list_each (path, &report->written)
        printf("write /%s\n", *path);
    list_each (path, &report->removed)
        printf("remove /%s\n", *path);
    fflush(stdout);
}

json_t *report_to_json(const struct install_report *report, const char *root, bool is_dry_run)
{
    json_t *changes = is_dry_run ? json_pack("{so so}", "write", json_texts(&report->written),
                                             "remove", json_texts(&report->removed))
                                 : NULL;

    return must_allocate(json_pack(
        "{so sb sI sI so ss? ss? sb ss? so so so*}", "root", json_text(root), "changed",
        report->written.count + report->removed.count > 0, "written",
        (json_int_t)report->written.count, "removed", (json_int_t)report->removed.count, "commands",
        json_texts(&report->commands), "from", report->from, "to", report->to, "waits",
        report->waits, "unused", report->unused, "kept", json_texts(&report->kept), "pruned",
        json_texts(&report->pruned), "changes", changes));
}

void report_drivers(struct arena *arena, const struct install_report *report)
{
    if (report->to && !report->from)
        log_line("driver", "%s, where there was none", report->to);
    else if (report->unused)
        log_line("driver", "%s, beside %s", report->to, report->from);
    else if (report->to && text_equal(report->from, report->to))
        log_line("driver", "%s, as before", report->to);
    else if (report->to)
        log_line("driver", "from %s to %s", report->from, report->to);
    if (report->waits)
        log_line(
            "waits",
            "%s stays in use until a reboot, or until nvidia-start is restarted on a drained node",
            report->from);
    if (report->unused)
        log_note("%s is not used: %s", report->to, report->unused);
    if (report->kept.count > 0)
        log_line("keeps", "%s", strings_join(arena, &report->kept, ", "));
    if (report->pruned.count > 0)
        log_line("removes", "%s", strings_join(arena, &report->pruned, ", "));
}
