/* Which tree a patch's path is in, and where in that tree. */
#include "patch/parts.h"

#define REMAKE "Make the patch in the unpacked runfile, with `git diff` or `diff -ruN`."

struct tree_path {
    enum flavors flavor; /* unset if the path names no tree, and no part of the open source */
    const char *path;    /* in the tree; NULL if it names none */
    bool is_core;        /* in src/ of open-gpu-kernel-modules */
};

const char *source_directory(enum flavors flavor)
{
    return flavor == FLAVORS_OPEN ? "kernel-open" : "kernel";
}

static struct strings components(struct arena *arena, const char *name)
{
    struct strings parts = text_split(arena, name, "/");

    list_keep(part, &parts, !text_equal(*part, "."));
    return parts;
}

/* As patch -p; "" if nothing is left. */
static const char *strip(struct arena *arena, const char *name, size_t level)
{
    const struct strings parts = components(arena, name);

    return level < parts.count
               ? strings_join(arena, &(struct strings){parts.items + level, parts.count - level, 0},
                              "/")
               : "";
}

/* A copy of the directory, such as kernel.orig, names it too. */
static enum flavors flavor_of_directory(const char *name)
{
    if (!starts_with(name, "kernel"))
        return FLAVORS_UNSET;
    if (text_has_form(name, "kernel-open([^a-z].*)?"))
        return FLAVORS_OPEN;
    return text_has_form(name, "kernel([.~].*|[-_](orig|old|new))?") ? FLAVORS_PROPRIETARY
                                                                     : FLAVORS_UNSET;
}

static struct tree_path place_of_name(struct arena *arena, const char *name)
{
    const struct strings parts = components(arena, name);
    struct tree_path place = {0};
    bool is_inside = false;
    size_t level = 0;

    for (size_t i = 0; i + 1 < parts.count; i++) {
        const char *part = parts.items[i];
        const enum flavors flavor = flavor_of_directory(part);
        /* The core, too, has directories that are called kernel. */
        if (flavor && (!is_inside || text_equal(part, "kernel-open"))) {
            place = (struct tree_path){.flavor = flavor};
            level = i + 1;
        } else if (!level && text_equal(part, "kernel-module-source")) {
            place.flavor = FLAVORS_OPEN; /* Gentoo's name for open-gpu-kernel-modules */
        } else if (!level && text_equal(part, "src") &&
                   !(i && text_equal(parts.items[i - 1], "usr")) &&
                   word_in(parts.items[i + 1], "common nvidia nvidia-modeset")) {
            place = (struct tree_path){.flavor = FLAVORS_OPEN, .is_core = true};
            is_inside = true;
        }
        is_inside |=
            word_in(part,
                    "kernel-open common nvidia-drm nvidia-modeset nvidia-peermem nvidia-uvm") ||
            (level && text_equal(part, "nvidia"));
    }
    place.path = level ? strip(arena, name, level) : NULL;
    return place;
}

/* One name is enough to tell the tree, as in `diff -u /tmp/saved.c kernel/nvidia/nv.c`. */
static void places_of(struct arena *arena, const struct change *change, struct tree_path *old,
                      struct tree_path *new)
{
    *old = place_of_name(arena, change->old_name);
    *new = place_of_name(arena, change->new_name);
    if (change->kind == CHANGE_RENAME || change->kind == CHANGE_COPY)
        return;
    if (!new->path && (old->path || !new->flavor))
        *new = *old;
    else if (!old->path)
        *old = *new;
}

enum flavors patch_flavors(const struct patch *patch)
{
    enum flavors flavors = FLAVORS_UNSET;
    bool names_tree = false;

    list_each (change, &patch->changes) {
        autoarena struct arena arena = {0};
        struct tree_path places[2];
        places_of(&arena, change, &places[0], &places[1]);
        for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
            flavors |= places[i].flavor;
            names_tree |= places[i].path != NULL;
        }
    }
    /* The directory src may as well be the author's copy of a tree, which is what patch -p2 took it
     * for. */
    return patch->strict || names_tree ? flavors : FLAVORS_UNSET;
}

enum flavors patch_sole_flavor(const struct patch *patch)
{
    const enum flavors flavors = patch_flavors(patch);

    return flavors == FLAVORS_BOTH ? FLAVORS_UNSET : flavors;
}

static int check_outside_change(struct patch *patch, const struct change *change, bool is_core)
{
    const char *name = change->new_name;

    if (text_matches(name, "(^|/)(\\.github/.*|\\.gitignore|COPYING|README[^/]*|[^/]*\\.md)$")) {
        strings_printf(patch->arena, &patch->notes,
                       "%s:%zu: %s is no part of the modules, and is left out", patch->name,
                       change->number, name);
        return 0;
    }
    const int failure = patch_fail(
        patch, change->number,
        "%s is %s\nIf the rest is right without that file, take its diff out of the patch.", name,
        is_core ? "in the driver's core, which a runfile holds compiled, so no patch can change it"
                : "in neither kernel/ nor kernel-open/, and only those are built");
    return change->kind == CHANGE_CREATE ? patch_settle_doubt(patch, failure) : failure;
}

static int check_content(struct patch *patch, const struct change *change)
{
    if (change->mode && !S_ISREG(change->mode) && !S_ISLNK(change->mode))
        return patch_fail(patch, change->number, "%s is neither a file nor a link",
                          change->new_name);
    if (!change->is_binary)
        return 0;
    return patch_doubt(patch, change->number,
                       "%s is a binary file, and only changes to text are applied\n"
                       "Leave it out of the patch; `make clean` removes what a build left behind.",
                       change->new_name);
}

/* Returns 1 if the names are now relative to the tree, or 0 if the patch names no tree. */
static int select_half(struct patch *patch, enum flavors flavor, struct changes *ret)
{
    const bool is_rooted = patch_flavors(patch) != FLAVORS_UNSET;

    *ret = (struct changes){0};
    list_each (given, &patch->changes) {
        struct change change = *given;
        struct tree_path old, new;
        places_of(patch->arena, given, &old, &new);
        if (is_rooted && old.flavor && new.flavor &&old.flavor != flavor &&new.flavor != flavor)
            continue;
        if (is_rooted && !old.path && !new.path) {
            TRY(check_outside_change(patch, given, new.is_core));
            continue;
        }
        if (is_rooted && (!old.path || !new.path || old.flavor != new.flavor))
            return patch_fail(patch, change.number,
                              "%s and %s are not in the same tree\n"
                              "Compare a tree with a copy of itself; for git, add --no-renames.",
                              change.old_name, change.new_name);
        TRY(check_content(patch, given));
        if (is_rooted) {
            change.old_name = old.path;
            change.new_name = new.path;
        }
        if (!change.is_binary)
            list_add(patch->arena, ret, change);
    }
    return is_rooted;
}

int patch_check(struct patch *patch, enum flavors flavor)
{
    struct changes changes;

    TRY(select_half(patch, flavor, &changes));
    return 0;
}

bool path_exists(int tree_fd, const char *path)
{
    autoclose int fd = path_is_plain(path) ? tree_open(tree_fd, path, O_PATH | O_NOFOLLOW) : -1;

    return fd >= 0;
}

static bool is_directory(int tree_fd, const char *path)
{
    autoclose int fd = path_is_plain(path) ? tree_open(tree_fd, path, O_PATH | O_DIRECTORY) : -1;

    return fd >= 0;
}

/* The least level at which the tree has the file; -1 if there is none. */
static int level_of_existing(int tree_fd, const char *name)
{
    autoarena struct arena arena = {0};
    const struct strings parts = components(&arena, name);

    for (size_t level = 0; level < parts.count; level++) {
        /* That a/nvidia/Makefile is missing does not make it the top Makefile. */
        if (level >= 2 && is_directory(tree_fd, parts.items[level - 1]))
            break;
        if (path_exists(tree_fd, strip(&arena, name, level)))
            return (int)level;
    }
    return -1;
}

/* The least level at which the path starts with one of the tree's directories; else -1. */
static int level_of_directory(int tree_fd, const struct strings *parts)
{
    for (size_t level = 0; level + 1 < parts->count; level++)
        /* In nvidia/nvidia/new.h, the first is what the author called the tree. */
        if (is_directory(tree_fd, parts->items[level]) &&
            !(level + 2 < parts->count && is_directory(tree_fd, parts->items[level + 1])))
            return (int)level;
    return -1;
}

/* The level that the form of a new file's names gives; -1 if it could be either. */
static int level_of_form(struct arena *arena, const struct change *change)
{
    const struct strings old = components(arena, change->old_name),
                         new = components(arena, change->new_name);

    if (new.count < 2 || (change->is_git && text_equal(change->old_name, change->new_name)))
        return 0;
    return word_in(new.items[0], "a b") ||
                   (old.count > 0 && !text_equal(old.items[0], new.items[0]))
               ? 1
               : -1;
}

/* For a patch that only adds files, where every level would succeed. */
static int level_of_additions(struct patch *patch, int tree_fd, const struct changes *changes)
{
    const struct change *first = changes->items;
    const int form = level_of_form(patch->arena, first);
    int found = -1;

    list_each (change, changes) {
        autoarena struct arena arena = {0};
        const struct strings parts = components(&arena, change->new_name);
        const int level = level_of_directory(tree_fd, &parts);
        if (level >= 0 && (form < 0 || level == form))
            return level;
        found = level >= 0 ? level : found;
    }
    if (form < 0 || found >= 0)
        TRY(patch_doubt(
            patch, first->number,
            "it is unclear where in the driver's source the new file %s belongs\n" REMAKE,
            first->new_name));
    return form == 0 ? 0 : 1;
}

/* One level holds for the whole patch, and a file that is there already shows which. */
static int find_level(struct patch *patch, int tree_fd, const struct changes *changes)
{
    list_each (change, changes) {
        int level =
            change->kind == CHANGE_CREATE ? -1 : level_of_existing(tree_fd, change->old_name);
        if (level < 0 && change->kind == CHANGE_EDIT)
            level = level_of_existing(tree_fd, change->new_name);
        if (level >= 0)
            return level;
    }
    if (changes->count > 0 && changes->items[0].kind == CHANGE_CREATE)
        return level_of_additions(patch, tree_fd, changes);
    return changes->count > 0 && level_of_form(patch->arena, changes->items) == 1;
}

int paths_resolve(struct patch *patch, enum flavors flavor, int tree_fd, struct changes *ret)
{
    const int is_rooted = TRY(select_half(patch, flavor, ret));

    const int level = TRY(is_rooted ? 0 : find_level(patch, tree_fd, ret));
    list_each (change, ret) {
        change->old_name = strip(patch->arena, change->old_name, (size_t)level);
        change->new_name = strip(patch->arena, change->new_name, (size_t)level);
    }
    return 0;
}
