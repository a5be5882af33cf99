#include "crypto/key.h"
#include "import/import.h"
#include "patch/patch.h"

#define SERIES_NAME "series"

enum {
    PATCH_SIZE_LIMIT = 2 << 20
};

struct given_patch {
    struct lock_patch locked;
    struct patch parsed;
};

/* One --patch argument. */
struct series {
    const char *path;
    enum flavors flavor;
    LIST(struct given_patch) patches;
};

static int read_text(struct arena *arena, const char *path, const char **ret)
{
    autobuffer struct buffer content = {0};

    TRY(file_read(path, PATCH_SIZE_LIMIT, &content));
    if (!text_is_utf8(content.data, content.size))
        return fail(
            STATUS_INPUT,
            "the patch %s is not UTF-8 text\nUnpack it if it is compressed, or save it as UTF-8.",
            path);
    if (holds_private_key((const unsigned char *)content.data, content.size))
        return fail(STATUS_INPUT,
                    "the patch %s holds a private key, and would go into the lock\n"
                    "Make the patch again without it.",
                    path);
    const char *text = after_byte_order_mark(content.data);
    *ret = arena_printf(arena, "%s%s", text, ends_with(text, "\n") ? "" : "\n");
    return 0;
}

/* quilt's: a name on each line, with options for patch(1), and comments. */
static int list_series(struct arena *arena, const char *path, struct strings *ret)
{
    const char *text;

    TRY(read_text(arena, path, &text));
    strings_each (line, text_split(arena, text, "\n")) {
        struct strings words = text_split(arena, line, " \t");
        for (size_t i = 0; i < words.count && *words.items[i] != '#'; i++) {
            if (i == 0)
                list_add(arena, ret, path_join(arena, path_parent(arena, path), words.items[0]));
            else if (!text_has_form(words.items[i], "-p[0-9]+"))
                return fail(STATUS_INPUT,
                            "%s gives %s the option %s, and nvbuild knows only -p\n"
                            "Make that patch again, so that it needs none.",
                            path, words.items[0], words.items[i]);
        }
    }
    return 0;
}

/* Returns 1 with the files of a directory or a series, or 0 with the one file at the path. */
static int list_files(struct arena *arena, const char *path, struct strings *ret)
{
    autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct strings names = {0};

    if (fd < 0 && !text_equal(path_name(path), SERIES_NAME)) {
        list_add(arena, ret, path);
        return 0;
    }
    if (fd >= 0)
        TRY(directory_list(arena, fd, path, &names));
    if (fd < 0 || strings_contain(&names, SERIES_NAME)) {
        TRY(list_series(arena, fd < 0 ? path : path_join(arena, path, SERIES_NAME), ret));
        return 1;
    }
    list_each (name, &names)
        if (text_has_form(*name, "[^.].*\\.(patch|diff)"))
            list_add(arena, ret, path_join(arena, path, *name));
    return 1;
}

static bool is_for(const struct given_patch *patch, enum flavors flavor)
{
    const enum flavors sole = patch_sole_flavor(&patch->parsed);

    return !sole || sole == flavor;
}

/*
 * A flavor before the path sends a patch for the other tree to that flavor. In a series that has
 * patches for the flavor's own tree, it picks those out instead.
 */
static void drop_other_tree(struct series *series)
{
    if (list_any(patch, &series->patches, patch_flavors(&patch->parsed) & series->flavor))
        list_keep(patch, &series->patches, is_for(patch, series->flavor));
}

static int read_series(struct arena *arena, const char *argument, bool strict, struct series *ret)
{
    const char *prefix = text_before(arena, argument, ":");
    const bool for_one_flavor = strchr(argument, ':') && word_in(prefix, FLAVOR_CHOICES);
    struct series series = {.path = for_one_flavor ? argument + strlen(prefix) + 1 : argument,
                            .flavor = for_one_flavor ? flavors_named(prefix) : FLAVORS_UNSET};
    struct strings paths = {0};
    size_t size = 0;
    const int is_series = TRY(list_files(arena, series.path, &paths));

    list_each (path, &paths) {
        struct given_patch patch = {{path_name(*path), series.flavor, NULL, strict}, {0}};
        TRY(read_text(arena, *path, &patch.locked.text));
        size += strlen(patch.locked.text);
        if (is_series && size > PATCH_SIZE_LIMIT)
            return fail(STATUS_INPUT, "the patches of %s together are larger than %s", series.path,
                        size_text(PATCH_SIZE_LIMIT).text);
        TRY(patch_parse(arena, *path, patch.locked.text, strict, &patch.parsed));
        if (patch.parsed.changes.count > 0)
            list_add(arena, &series.patches, patch);
        else if (!patch.parsed.has_cover_letter)
            return fail(STATUS_INPUT,
                        "%s is not a unified diff\nMake it with `diff -u` or `git diff`.", *path);
        else if (!is_series)
            return fail(STATUS_INPUT,
                        "%s is a cover letter, and changes nothing\n"
                        "Leave it out, or give --patch the directory of the series.",
                        *path);
    }
    if (series.patches.count == 0)
        return fail(
            STATUS_INPUT,
            "%s has no patch\nA directory's patches are its *.patch and *.diff files, or those "
            "that its file `" SERIES_NAME "` lists.",
            series.path);
    if (series.flavor)
        drop_other_tree(&series);
    *ret = series;
    return 0;
}

static int check_series(struct series *series, enum flavors flavors)
{
    bool is_used = false;

    flavors_each (flavor, flavors) {
        list_each (patch, &series->patches) {
            if (series->flavor ? series->flavor != flavor : !is_for(patch, flavor))
                continue;
            const enum flavors sole = patch_sole_flavor(&patch->parsed);
            TRY(patch_check(&patch->parsed, sole ?: flavor));
            is_used = true;
        }
    }
    if (is_used)
        return 0;
    if (series->flavor) {
        log_note("%s is for the %s modules, which are not built", series->path,
                 flavors_name(series->flavor));
        return 0;
    }
    const char *other = flavors_name(patch_sole_flavor(&series->patches.items[0].parsed));
    const char *built = flavors_name(flavors);
    return fail(STATUS_INPUT,
                "%s changes only the source of the %s modules, and the %s ones are built\n"
                "Add --modules %s; or apply it to %s/ with --patch %s:%s; or, with --patch %s:%s, "
                "keep it for the builds that it is meant for.",
                series->path, other, built, other, source_directory(flavors), built, series->path,
                other, series->path);
}

int patches_resolve(struct arena *arena, const struct strings *arguments, struct lock *lock)
{
    list_each (argument, arguments) {
        struct series series;
        TRY(read_series(arena, *argument, true, &series));
        TRY(check_series(&series, lock->modules));
        list_each (patch, &series.patches)
            list_add(arena, &lock->patches, patch->locked);
    }
    return 0;
}

int patches_compare(struct arena *arena, const struct strings *arguments, const struct lock *lock,
                    const char **ret)
{
    size_t count = 0;

    *ret = NULL;
    list_each (argument, arguments) {
        struct series series;
        TRY(read_series(arena, *argument, false, &series));
        *ret = *argument;
        list_each (patch, &series.patches) {
            if (count == lock->patches.count ||
                !text_equal(patch->locked.text, lock->patches.items[count].text) ||
                patch->locked.flavor != lock->patches.items[count].flavor)
                return 0;
            count++;
        }
    }
    if (count == lock->patches.count)
        *ret = NULL;
    return 0;
}
