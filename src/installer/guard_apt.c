/*
 * The guard for apt. After each `apt-get update`, it pins away each version of an installed package
 * that would bring a kernel without modules. Before dpkg runs, it checks the packages themselves.
 */
#include "installer/guard.h"

#define INFO_DIRECTORY "var/lib/dpkg/info"

enum {
    DEPTH_LIMIT = 3 /* as from proxmox-default-kernel, over its series, to a kernel */
};

/* One version of a package. */
struct stanza {
    const char *name, *version, *offer;
    struct strings depends; /* each with its alternatives */
};

DEFINE_LIST(stanzas, struct stanza);

/* How a kernel's package is named around its release. With no `end`, the name never changes. */
struct name_shape {
    const char *start, *end;
};

struct survey {
    const struct sysroot *root;
    const struct situation *situation;
    struct stanzas installed, available;
    LIST(struct name_shape) shapes;
    struct strings asked;
};

/* Their warnings must not pass for their answer. */
static int ask(struct arena *arena, struct strings argv, const char *package, const char **ret)
{
    autobuffer struct buffer output = {0};

    TRY(program_require(arena, argv.items[0], package, &argv.items[0]));
    const int status = TRY(process_filter((struct process){.argv = argv.items}, NULL, 0, &output));
    *ret = arena_strdup(arena, buffer_text(&output));
    return status;
}

static void parse_stanzas(struct arena *arena, const char *text, struct stanzas *stanzas)
{
    struct stanza stanza = {0};
    bool is_absent = false;

    for (char *rest = arena_printf(arena, "%s\n\n", text); rest;) {
        const char *line = strsep(&rest, "\n"), *value;
        if ((value = after_prefix(line, "Package: ")))
            stanza.name = value;
        else if ((value = after_prefix(line, "Version: ")))
            stanza.version = value;
        else if ((value = after_prefix(line, OFFER_FIELD ": ")))
            stanza.offer = value;
        else if ((value = after_prefix(line, "Depends: ")))
            stanza.depends = text_split(arena, value, ",");
        else if (starts_with(line, "Status: "))
            is_absent = ends_with(line, "not-installed") || ends_with(line, "config-files");
        if (*line)
            continue;
        if (stanza.name && stanza.version && !is_absent)
            list_add(arena, stanzas, stanza);
        stanza = (struct stanza){0};
        is_absent = false;
    }
}

static const struct stanza *find_stanza(const struct stanzas *stanzas, const char *name)
{
    return list_find(stanza, stanzas, text_equal(stanza->name, name));
}

/* The name of a dependency's alternative that is installed, else of its first. */
static const char *name_taken(const struct survey *survey, const char *dependency)
{
    struct arena *arena = survey->root->arena;
    struct strings names = text_split(arena, dependency, "|");

    list_each (name, &names) {
        *name = text_before(arena, *name, " (:");
        if (names.count > 1 && find_stanza(&survey->installed, *name))
            return *name;
    }
    return names.count > 0 ? names.items[0] : "";
}

static const char *without_signing(struct arena *arena, const char *name)
{
    return text_replace(arena, text_replace(arena, name, "-unsigned", ""), "-signed", "");
}

/* The releases of the kernels in a list of a package's files, in any of dpkg's forms. */
static void add_kernels_in(struct arena *arena, const char *list, struct strings *kernels)
{
    static const char image[] = "boot/vmlinuz-", modules[] = "lib/modules/",
                      order[] = "/modules.order";

    for (const char *at = list; (at = strstr(at, image)); at++)
        if (at - list < 6 || strncmp(at - 6, "debug/", 6) != 0)
            strings_add_once(arena, kernels, text_before(arena, at + strlen(image), " \n"));
    for (const char *at = list; (at = strstr(at, modules)); at++) {
        const char *release = at + strlen(modules);
        const size_t length = strcspn(release, "/\n");
        if (starts_with(release + length, order))
            strings_add_once(arena, kernels, arena_strndup(arena, release, length));
    }
}

/* The packages that hold the installed kernels, by their files. */
static struct strings find_owners(struct survey *survey)
{
    struct arena *arena = survey->root->arena;
    struct strings owners = {0};

    strings_each (file, root_list(survey->root, INFO_DIRECTORY)) {
        autoarena struct arena scratch = {0};
        struct strings kernels = {0};
        if (!ends_with(file, ".list"))
            continue;
        add_kernels_in(
            arena, tree_text(&scratch, survey->root->fd, path_join(&scratch, INFO_DIRECTORY, file)),
            &kernels);
        if (kernels.count == 0)
            continue;
        const char *name = text_before(arena, without_suffix(arena, file, ".list"), ":");
        const char *plain = without_signing(arena, name),
                   *release = text_lower(arena, kernels.items[0]);
        const char *at = strstr(plain, release);
        list_add(arena, &owners, name);
        list_add(arena, &survey->shapes,
                 at ? (struct name_shape){arena_strndup(arena, plain, (size_t)(at - plain)),
                                          at + strlen(release)}
                    : (struct name_shape){name, NULL});
    }
    return owners;
}

/* The release of the kernel that a package of this name would hold; NULL for another package. */
static const char *kernel_named(const struct survey *survey, const char *name)
{
    struct arena *arena = survey->root->arena;
    const struct strings served = store_kernels(arena, &survey->situation->store, NULL);

    list_each (shape, &survey->shapes) {
        const char *rest = after_prefix(without_signing(arena, name), shape->start);
        if (!shape->end || !rest || !ends_with(rest, shape->end) ||
            !text_matches(rest, "^[0-9]+\\.[0-9]+\\.[0-9]"))
            continue;
        const char *release = without_suffix(arena, rest, shape->end);
        return list_lookup(kernel, &served, text_equal(text_lower(arena, *kernel), release),
                           *kernel)
                   ?: release;
    }
    return NULL;
}

static bool keeps_its_name(const struct survey *survey, const char *name)
{
    return list_any(shape, &survey->shapes, !shape->end && text_equal(shape->start, name));
}

/* The installed packages whose upgrade may bring a kernel: those that depend on one, and ours. */
static struct strings find_pullers(struct survey *survey)
{
    struct arena *arena = survey->root->arena;
    struct strings reached = find_owners(survey), pullers = {0};

    for (size_t before = 0; before != reached.count;) {
        before = reached.count;
        list_each (stanza, &survey->installed)
            list_each (dependency, &stanza->depends)
                if (strings_contain(&reached, name_taken(survey, *dependency)))
                    strings_add_once(arena, &reached, stanza->name);
    }
    list_each (stanza, &survey->installed)
        if ((stanza->offer || strings_contain(&reached, stanza->name)) &&
            !kernel_named(survey, stanza->name))
            strings_add_once(arena, &pullers, stanza->name);
    return pullers;
}

static int show(const struct sysroot *root, const char *option, const struct strings *names,
                struct stanzas *stanzas)
{
    struct arena *arena = root->arena;
    const char *text;

    if (names->count == 0)
        return 0;
    struct strings argv = strings_of(arena, "apt-cache", "show", option);
    if (!root->is_live)
        strings_add(arena, &argv, arena_printf(arena, "-oDir=%s/", root->path),
                    arena_printf(arena, "-oDir::State::status=%s/" DPKG_STATUS_PATH, root->path),
                    "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=");
    list_add(arena, &argv, "--");
    strings_add_all(arena, &argv, names->items);
    TRY(ask(arena, argv, "apt", &text));
    parse_stanzas(arena, text, stanzas);
    return 0;
}

/* A package's versions come newest first. */
static bool is_upgrade(const struct survey *survey, const struct stanza *stanza)
{
    const struct stanza *installed = find_stanza(&survey->installed, stanza->name);

    for (const struct stanza *other = survey->available.items; installed && other <= stanza;
         other++)
        if (text_equal(other->name, stanza->name) && text_equal(other->version, installed->version))
            return false;
    return true;
}

/* Asks for the pullers, and then level by level for the new packages that they would bring. */
static int look_ahead(struct survey *survey, struct strings names)
{
    struct arena *arena = survey->root->arena;

    for (int depth = 0; depth < DEPTH_LIMIT && names.count > 0; depth++) {
        const size_t first = survey->available.count;
        TRY(show(survey->root, "--all-versions", &names, &survey->available));
        names = (struct strings){0};
        for (size_t i = first; i < survey->available.count; i++) {
            const struct stanza *stanza = &survey->available.items[i];
            if (stanza->offer || !is_upgrade(survey, stanza))
                continue;
            list_each (dependency, &stanza->depends) {
                const char *name = name_taken(survey, *dependency);
                if (find_stanza(&survey->installed, name) || kernel_named(survey, name) ||
                    strings_contain(&survey->asked, name))
                    continue;
                list_add(arena, &survey->asked, name);
                list_add(arena, &names, name);
            }
        }
    }
    return 0;
}

/* A name says nothing of such a kernel, so it comes only once modules for a new one are there. */
static bool awaits_a_kernel(const struct situation *situation)
{
    const struct strings served = store_kernels(situation->arena, &situation->store, NULL);

    return list_any(kernel, &served,
                    !strings_contain(&situation->kernels.installed, *kernel) &&
                        !policy_objection(situation, *kernel));
}

/* A kernel without modules that this version would bring; NULL if there is none. */
static const char *unserved_kernel(const struct survey *survey, const struct stanza *stanza,
                                   int depth)
{
    const struct situation *situation = survey->situation;

    if (keeps_its_name(survey, stanza->name) && !awaits_a_kernel(situation))
        return arena_printf(situation->arena, "%s=%s", stanza->name, stanza->version);
    list_each (dependency, &stanza->depends) {
        const char *name = name_taken(survey, *dependency), *kernel = kernel_named(survey, name);
        const struct stanza *newest = find_stanza(&survey->available, name);
        if (find_stanza(&survey->installed, name))
            continue;
        if (kernel && !strings_contain(&situation->kernels.installed, kernel) &&
            policy_objection(situation, kernel))
            return kernel;
        if (newest && depth < DEPTH_LIMIT && (kernel = unserved_kernel(survey, newest, depth + 1)))
            return kernel;
    }
    return NULL;
}

/* A part's package has a dot and an id after its flavor. */
static bool is_release_metapackage(const char *name, const char *version)
{
    const char *rest = after_prefix(name, PACKAGE_NAME_START);

    rest = rest ? after_prefix(rest, version) : NULL;
    return rest && text_has_form(rest, "-[a-z]+-[a-z0-9.+-]+");
}

static void add_pin(struct buffer *pins, const char *package, const char *version, const char *why)
{
    buffer_printf(pins,
                  "Explanation: nvbuild writes this file. %s\nPackage: %s\nPin: version "
                  "%s\nPin-Priority: -1\n\n",
                  why, package, version);
}

/* A branch's metapackage may bring that of a release, which has a version for each of its own. */
static void pin_offer(const struct survey *survey, const struct candidate *candidate,
                      struct buffer *pins)
{
    static const char why[] = "This node must not take that build.";

    add_pin(pins, candidate->package, candidate->version, why);
    list_each (stanza, &survey->available) {
        if (!text_equal(stanza->name, candidate->package) ||
            !text_equal(stanza->version, candidate->version))
            continue;
        list_each (name, &stanza->depends)
            if (is_release_metapackage(*name, candidate->offer.version) &&
                !find_stanza(&survey->installed, *name))
                add_pin(pins, *name, candidate->version, why);
    }
}

/*
 * The distribution's packages wait until the modules are installed, so that nothing can take the
 * kernel alone. Our metapackages bring the kernel together with its modules.
 */
int guard_apt_update(const struct sysroot *root, const struct situation *situation)
{
    struct arena *arena = root->arena;
    struct survey survey = {.root = root, .situation = situation};
    struct stanzas preferred = {0};
    struct candidates candidates = {0};
    struct strings wanted = {0};
    autobuffer struct buffer pins = {0};

    parse_stanzas(arena, root_text(root, DPKG_STATUS_PATH), &survey.installed);
    const struct strings pullers = find_pullers(&survey);
    TRY(look_ahead(&survey, pullers));
    /* Without our pins, apt tells which versions it would take, and which are only backports. */
    TRY(sysroot_remove(root, APT_PINS, false));
    TRY(show(root, "--no-all-versions", &pullers, &preferred));
    list_each (stanza, &survey.available) {
        struct candidate candidate = {.package = stanza->name, .version = stanza->version};
        const struct stanza *taken = find_stanza(&preferred, stanza->name);
        const char *kernel = NULL;
        if (!strings_contain(&pullers, stanza->name) || !is_upgrade(&survey, stanza))
            continue;
        if (stanza->offer && offer_parse(arena, stanza->offer, &candidate.offer)) {
            list_add(arena, &candidates, candidate);
            kernel = candidate.offer.kernel;
        } else if ((kernel = unserved_kernel(&survey, stanza, 0))) {
            add_pin(&pins, stanza->name, stanza->version, "The kernel has no NVIDIA modules here.");
        }
        if (kernel && taken && text_equal(taken->version, stanza->version))
            list_add(arena, &wanted, kernel);
    }
    const struct situation foreseen = guard_sift(situation, &candidates);
    list_each (candidate, &candidates)
        if (candidate->is_blocked)
            pin_offer(&survey, candidate, &pins);
    guard_note_held(root, situation, &foreseen, &wanted);
    return pins.size > 0 ? sysroot_write_text(root, APT_PINS, pins.data) : 0;
}

/* The control archive lists the files far more quickly than the data, if it has md5sums. */
static int read_package(struct arena *arena, const char *path, struct candidates *coming,
                        struct strings *kernels)
{
    struct stanzas stanzas = {0};
    struct candidate candidate = {0};
    const char *text = "";

    const int status = TRY(ask(
        arena, strings_of(arena, "dpkg-deb", "--info", path, "control", "md5sums"), "dpkg", &text));
    parse_stanzas(arena, text, &stanzas);
    list_each (stanza, &stanzas) {
        candidate.package = stanza->name;
        if (stanza->offer && offer_parse(arena, stanza->offer, &candidate.offer))
            list_add(arena, coming, candidate);
    }
    if (candidate.package && starts_with(candidate.package, PACKAGE_NAME_START))
        return 0;
    if (status != 0)
        TRY(ask(arena, strings_of(arena, "dpkg-deb", "--contents", path), "dpkg", &text));
    add_kernels_in(arena, text, kernels);
    return 0;
}

int guard_apt_check(const struct sysroot *root, const struct situation *situation)
{
    autobuffer struct buffer input = {0};
    struct candidates coming = {0};
    struct strings kernels = {0};

    TRY(fd_read_all(STDIN_FILENO, "apt's list of packages", LARGE_FILE_LIMIT, &input));
    strings_each (path, text_split(root->arena, buffer_text(&input), "\n"))
        TRY(read_package(root->arena, path, &coming, &kernels));
    const int result = guard_check(situation, &coming, &kernels);
    if (result >= 0)
        return 0;
    /* A setting may have changed since the pinning. New ones let the next run go on. */
    const char *refusal = arena_strdup(root->arena, error_text());
    guard_apt_update(root, situation);
    return fail(-result, "%s", refusal);
}

/* Through these, kernel fixes go on arriving for the driver in use, and for the one before it. */
static void keep_metapackages(const struct sysroot *root, const struct situation *situation,
                              struct buffer *text)
{
    struct arena *arena = root->arena;
    const struct strings versions = policy_versions_to_follow(situation);

    strings_each (name, root_list(root, STORE_DIRECTORY))
        list_each (version, &versions)
            if (is_release_metapackage(name, *version))
                buffer_printf(
                    text, "APT::NeverAutoRemove { \"^%s$\"; };\n",
                    text_replace(arena, text_replace(arena, name, ".", "[.]"), "+", "[+]"));
}

static bool has_lists(const struct sysroot *root)
{
    const struct strings names = root_list(root, "var/lib/apt/lists");

    return list_any(name, &names, strstr(*name, "_Packages"));
}

int guard_apt_install_hooks(struct sysroot *root, const struct situation *situation,
                            const char *agent)
{
    const char *call = arena_printf(
        root->arena, "[ ! -x $DPKG_ROOT/%s ] || $DPKG_ROOT/%s --root $DPKG_ROOT/ guard", agent,
        agent);
    autobuffer struct buffer text = {0};

    if (!root_has(root, "etc/apt"))
        return 0;
    buffer_printf(
        &text,
        "// nvbuild writes this file. It keeps back a kernel that has no NVIDIA modules.\n"
        "APT::Update::Post-Invoke-Success { \"%s apt-update || true\"; };\n"
        "DPkg::Pre-Install-Pkgs { \"%s apt-install\"; };\n",
        call, call);
    keep_metapackages(root, situation, &text);
    owned_announce_directory(root, path_parent(root->arena, APT_HOOKS));
    owned_announce_directory(root, path_parent(root->arena, APT_PINS));
    TRY(sysroot_save_record(root));
    TRY(owned_put(root,
                  &(struct root_file){.path = APT_HOOKS, .mode = 0644, .size = (int64_t)text.size},
                  text.data));
    if (!root->is_dry_run && has_lists(root) && guard_apt_update(root, situation) < 0)
        log_warning("the next `apt-get update` must finish the kernel guard: %s", error_text());
    return 0;
}
