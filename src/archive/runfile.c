#include "archive/runfile.h"

#include "archive/extract.h"
#include "protocol/gpus.h"

/* The header embeds a zstd program, so its lines end long after its script does. */
enum {
    SCRIPT_SIZE = 64 << 10,
    HEADER_LIMIT = 8 << 20,
    FIRST_CHECKED_LINE = 4
};

/* The value of NAME=value or NAME="value" at the start of a line, or "". */
static const char *variable(struct arena *arena, const char *header, const char *name)
{
    const char *value = text_line_after(arena, header, arena_printf(arena, "%s=", name));

    if (!value)
        return "";
    value += *value == '"';
    return text_before(arena, value, "\"");
}

/* Where a line begins, counting from 1; -1 if the header is shorter. */
static off_t line_offset(const struct mapping *file, int64_t line)
{
    size_t size = MIN(file->size, (size_t)HEADER_LIMIT), offset = 0;

    for (; line > 1; line--) {
        const unsigned char *newline = memchr(file->data + offset, '\n', size - offset);
        if (!newline)
            return -1;
        offset = (size_t)(newline - file->data) + 1;
    }
    return (off_t)offset;
}

/* The label reads "NVIDIA Accelerated Graphics Driver for Linux-x86_64 550.163.01". */
static void read_identity(struct arena *arena, const char *header, struct runfile *runfile)
{
    struct strings words = text_split(arena, variable(arena, header, "label"), " ");

    runfile->version = variable(arena, header, "version_string");
    if (!*runfile->version && words.count > 0)
        runfile->version = words.items[words.count - 1];
    /* A guest driver's label is the data-center driver's. Only the directory that it names differs.
     */
    runfile->edition = edition_in(arena, variable(arena, header, "targetdir")) ?: edition_in(arena, runfile->version) ?: edition_in(arena, path_name(runfile->name));
    if (runfile->edition)
        runfile->version = text_before(arena, runfile->version, "-");
    list_each (word, &words)
        if (starts_with(*word, "Linux-"))
            runfile->arch = arch_find(*word + strlen("Linux-"));
}

/* The script says from which line its MD5 counts: md5sum=`tail -n +4 $0 | ...`. */
static int64_t first_checked_line(struct arena *arena, const char *header)
{
    static const char command[] = "md5sum=`tail -n +";
    const char *found = strstr(header, command), *digits = found ? found + strlen(command) : "";
    int64_t line;

    return text_to_number(arena_strndup(arena, digits, strspn(digits, "0123456789")), 10, &line)
               ? line
               : FIRST_CHECKED_LINE;
}

static int check_sum(const struct runfile *runfile, const char *expected, off_t offset)
{
    struct hash found;

    /* makeself may write zeros, or no MD5; the compressed stream still has its own check. */
    if (!*expected || strspn(expected, "0") == 32)
        return 0;
    TRY(md5_of_file(runfile->fd, runfile->name, offset, &found));
    if (!text_equal(found.hex, expected))
        return fail(STATUS_INPUT,
                    "%s is damaged: its MD5 is %s, and its header says %.32s\n"
                    "Download it again.",
                    runfile->name, found.hex, expected);
    return 0;
}

int runfile_open(struct arena *arena, int fd, const char *name, struct runfile *ret)
{
    struct runfile runfile = {.fd = fd, .name = name};
    automapping struct mapping file = {0};
    int64_t skip = 0;

    TRY(mapping_open_whole(&file, fd, name));
    const char *header =
        arena_strndup(arena, (const char *)file.data, MIN(file.size, (size_t)SCRIPT_SIZE));
    read_identity(arena, header, &runfile);
    if (!starts_with(header, "#!") || !text_to_number(variable(arena, header, "skip"), 10, &skip) ||
        skip < FIRST_CHECKED_LINE || !version_is_numeric(runfile.version))
        return fail(STATUS_INPUT,
                    "%s is not an NVIDIA driver runfile\n"
                    "Expected a file such as NVIDIA-Linux-x86_64-550.163.01.run.",
                    name);
    if (!runfile.arch)
        return fail(STATUS_TARGET, "%s is for neither x86_64 nor aarch64", name);
    runfile.archive_offset = line_offset(&file, skip);
    const off_t checked_offset = line_offset(&file, first_checked_line(arena, header));
    if (runfile.archive_offset < 0 || checked_offset < 0)
        return fail(STATUS_INPUT, "%s is damaged: it ends inside its header\nDownload it again.",
                    name);
    TRY(check_sum(&runfile, variable(arena, header, "MD5"), checked_offset));
    *ret = runfile;
    return 0;
}

static bool is_needed(const char *path)
{
    return !starts_with(path, "32/") && !starts_with(path, "html/");
}

int runfile_extract(const struct runfile *runfile, int root_fd)
{
    autoreader struct reader reader = {0};

    TRY(reader_open_fd(&reader, READER_TAR, runfile->name, runfile->fd, runfile->archive_offset));
    return extract_all(&reader, root_fd, is_needed);
}

/*
 * The .manifest that tells nvidia-installer what a runfile holds: eight header lines, then
 *
 *     path mode TYPE [NATIVE|COMPAT32] [directory] [link target] [MODULE:name]
 *
 * nvidia-installer knows from a table which type has which field. Here the fields are told apart
 * by their shape, so that a type that is new to us still parses.
 */

enum {
    HEADER_LINES = 8,
    VERSION_LINE = 2,
    MODULES_LINE = 4,
    LINE_LIMIT = 20000 /* a real one has about 1,200 */
};

static const char *clean_directory(struct arena *arena, const char *directory)
{
    struct strings names = text_split(arena, directory, "/");

    return strings_join(arena, &names, "/");
}

/* INHERIT_PATH_DEPTH:n keeps the file's own directory, less its first n components. */
static const char *inherited_directory(struct arena *arena, const char *path, int64_t depth)
{
    struct strings names = text_split(arena, path, "/"), kept = {0};

    for (size_t i = (size_t)depth; i < names.count && i + 1 < names.count; i++)
        list_add(arena, &kept, names.items[i]);
    return strings_join(arena, &kept, "/");
}

static bool parse_item(struct arena *arena, const struct strings *words, struct runfile_item *item)
{
    struct strings plain = {0};
    int64_t mode = 0, depth;
    const bool has_mode =
        words->count >= 3 && text_to_number(words->items[1], 8, &mode) && mode <= 07777;

    *item = (struct runfile_item){
        .path = words->items[0] + (starts_with(words->items[0], "./") ? 2 : 0),
        .mode = (mode_t)mode,
        .type = words->count >= 3 ? words->items[2] : "",
        .component = "",
        .directory = "",
    };
    for (size_t i = 3; i < words->count; i++) {
        const char *word = words->items[i], *value;
        if ((value = after_prefix(word, "MODULE:")))
            item->component = value;
        else if ((value = after_prefix(word, "INHERIT_PATH_DEPTH:")) &&
                 text_to_number(value, 10, &depth))
            item->directory = inherited_directory(arena, item->path, depth);
        else if (text_equal(word, "COMPAT32"))
            item->compat32 = true;
        else if (!text_equal(word, "NATIVE"))
            list_add(arena, &plain, word);
    }
    if (ends_with(item->type, "SYMLINK") || ends_with(item->type, "NEWSYM")) {
        if (plain.count == 0)
            return false;
        item->target = plain.items[--plain.count];
    }
    if (plain.count > 0)
        item->directory = clean_directory(arena, plain.items[0]);
    return has_mode && path_is_plain(item->path) &&
           (!*item->directory || path_is_plain(item->directory));
}

int runfile_manifest_parse(struct arena *arena, const char *name, const char *text,
                           struct runfile_manifest *ret)
{
    struct runfile_manifest manifest = {0};
    char *rest = arena_strdup(arena, text);
    size_t number = 1;

    for (const char *line; (line = strsep(&rest, "\n")); number++) {
        struct strings words = text_split(arena, line, " \t");
        struct runfile_item item;
        if (number > LINE_LIMIT)
            return fail(STATUS_INPUT, "%s: its .manifest has more than %d lines", name, LINE_LIMIT);
        if (number == VERSION_LINE)
            manifest.version = text_trim(arena, line);
        if (number == MODULES_LINE)
            manifest.modules = words;
        if (number <= HEADER_LINES || words.count == 0)
            continue;
        if (!parse_item(arena, &words, &item))
            item.flaw =
                arena_printf(arena, ".manifest:%zu: cannot understand \"%.200s\"", number, line);
        list_add(arena, &manifest.items, item);
    }
    if (manifest.items.count == 0 || !strings_contain(&manifest.modules, "nvidia"))
        return fail(STATUS_INPUT, "%s: its .manifest lists no files or no nvidia module", name);
    list_each (module, &manifest.modules)
        if (!text_is_word(*module))
            return fail(STATUS_INPUT, "%s: .manifest:%d: \"%.200s\" is not a module name", name,
                        MODULES_LINE, *module);
    *ret = manifest;
    return 0;
}
