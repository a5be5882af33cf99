#include "archive/squashfs.h"

#include <sys/param.h>

#include "archive/writer.h"
#include "base/pattern.h"
#include "base/process.h"

enum {
    LISTING_LIMIT = 4 << 20
};

/* SOURCE_DATE_EPOCH, above all, must not reach the tools. */
static const char *const environment[] = {"LC_ALL=C", NULL};

int squashfs_require(struct arena *arena)
{
    const char *path;

    TRY(program_require(arena, "mksquashfs", "squashfs-tools", &path));
    return program_require(arena, "unsquashfs", "squashfs-tools", &path);
}

bool squashfs_detect(int fd)
{
    char magic[4];

    return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) && memcmp(magic, "hsqs", 4) == 0;
}

/* A program opens /proc/self/fd/N anew, which the file's mode must allow whatever the umask. */
static void allow_reopening(int fd)
{
    struct stat info;

    if (fstat(fd, &info) == 0 && info.st_nlink == 0)
        fchmod(fd, (info.st_mode & 07777) | S_IRUSR | S_IWUSR);
}

int squashfs_from_tar(struct arena *arena, int tar_fd, const char *compression, int threads,
                      int to_fd)
{
    const char *time = arena_printf(arena, "%d", FIXED_TIME), *program;
    struct strings argv = {0};

    TRY(program_require(arena, "mksquashfs", "squashfs-tools", &program));
    strings_add(arena, &argv, program, "-", "/proc/self/fd/3", "-tar", "-noappend", "-quiet",
                "-no-progress", "-exit-on-error", "-mem", "128M");
    strings_add(arena, &argv, "-all-root", "-root-mode", "755", "-all-time", time, "-root-time",
                time, "-mkfs-time", time, "-processors", arena_printf(arena, "%d", threads));
    strings_add(arena, &argv, "-comp", compression, "-Xcompression-level", "3");
    lseek(tar_fd, 0, SEEK_SET);
    allow_reopening(to_fd);
    return process_expect_of(
        arena,
        (struct process){
            .argv = argv.items, .environment = environment, .input_fd = tar_fd, .extra_fd = to_fd},
        NULL);
}

/* Takes a word off a line of a pseudo file, in which a backslash protects the next character. */
static char *next_word(char **line)
{
    char *word = *line, *from = word, *to = word;

    while (*from && *from != ' ') {
        from += *from == '\\' && from[1];
        *to++ = *from++;
    }
    *line = from + (*from == ' ');
    *to = '\0';
    return word;
}

/* "NAME TYPE TIME MODE UID GID", then a link's target, or a file's size and offset. */
static bool parse_line(char *line, struct extent *data, struct squashfs_entry *ret)
{
    const char *path = next_word(&line), *type = next_word(&line);
    int64_t mode, size;

    *ret = (struct squashfs_entry){.path = text_equal(path, "/") ? "" : path};
    if (*ret->path && !path_is_plain(ret->path))
        return false;
    if (!word_in(type, "D R S"))
        return true;
    next_word(&line);
    if (!text_to_number(next_word(&line), 8, &mode))
        return false;
    ret->mode = (mode_t)mode & 07777;
    ret->owned_by_root = text_equal(next_word(&line), "0");
    ret->owned_by_root &= text_equal(next_word(&line), "0");
    ret->mode |= *type == 'D' ? S_IFDIR : *type == 'S' ? S_IFLNK : S_IFREG;
    ret->target = *type == 'S' ? line : NULL;
    if (*type != 'R')
        return true;
    if (!text_to_number(next_word(&line), 10, &size) || size > data->size)
        return false;
    ret->content = (struct extent){data->fd, data->offset, size};
    data->offset += size;
    data->size -= size;
    return true;
}

/* Newer tools list extended attributes. Any but systemd's could change what a merge shows. */
static bool is_harmless_attribute(const char *line)
{
    return text_matches(line, "^[^ ]+ x user\\.extension-release\\.strict=");
}

int squashfs_read_listing(struct arena *arena, int fd, const char *name, squashfs_visitor *visit,
                          void *context)
{
    static const char marker[] = "#\n# START OF DATA - DO NOT MODIFY\n#\n";
    struct extent data = extent_of_file(fd);
    size_t size = (size_t)MIN(data.size, LISTING_LIMIT);
    char *listing = arena_alloc(arena, size + 1);

    TRY(extent_read(data, name, 0, listing, size));
    char *end = strstr(listing, marker);
    bool intact = end != NULL;
    if (end) {
        *end = '\0';
        data.offset = end - listing + (off_t)strlen(marker);
        data.size -= data.offset;
    }
    for (char *line; intact && (line = strsep(&listing, "\n"));) {
        struct squashfs_entry entry;
        if (!*line || is_harmless_attribute(line))
            continue;
        intact = parse_line(line, &data, &entry);
        if (intact)
            TRY(visit(context, &entry));
    }
    /* Every byte must belong to a file: a link's target could forge the marker, to hide entries. */
    if (!intact || data.size != 0)
        return fail(STATUS_INPUT, "%s is damaged: its list of files makes no sense", name);
    return 0;
}

int squashfs_walk(int fd, const char *name, squashfs_visitor *visit, void *context)
{
    autoarena struct arena arena = {0};
    autoclose int pseudo_fd = file_temporary();
    const char *argv[] = {
        NULL, "-no-progress", "-da", "32", "-fr", "32", "-pf", "/proc/self/fd/3", "/proc/self/fd/0",
        NULL};

    TRY(pseudo_fd);
    TRY(program_require(&arena, "unsquashfs", "squashfs-tools", &argv[0]));
    allow_reopening(fd);
    allow_reopening(pseudo_fd);
    int result = process_expect_of(
        &arena,
        (struct process){
            .argv = argv, .environment = environment, .input_fd = fd, .extra_fd = pseudo_fd},
        NULL);
    if (result < 0 && !interrupt_signal() && !strstr(error_text(), "No space"))
        return fail(STATUS_INPUT, "%s is damaged: %s", name, error_text());
    TRY(result);
    return squashfs_read_listing(&arena, pseudo_fd, name, visit, context);
}
