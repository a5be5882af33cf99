#include "distro/apt/apt.h"

/* The keys in an apt archive's own keyring package. */

enum {
    PACKAGES_SIZE_LIMIT = 256 << 20
};

/* Finds a package's path in a suite's list of packages. No signature can be checked yet. */
static int find_package(const struct index_client *client, const struct target *target,
                        const struct suite_recipe *suite, const char *package, const char **ret)
{
    struct arena *arena = client->arena;
    autoindex struct index list = {
        .place = {suite->mirror, arena_printf(arena, "dists/%s/%s/binary-%s/Packages.xz",
                                              target_expand(arena, target, suite->name),
                                              suite->components.items[0], target->arch->alias)},
        .is_large = true};
    autoreader struct reader reader = {0};
    autobuffer struct buffer text = {0};

    TRY(index_require(client, &list));
    TRY(reader_open_memory(&reader, READER_STREAM, list.name, buffer_text(&list.text),
                           list.text.size));
    buffer_printf(&text, "\n");
    if (TRY(reader_next(&reader)))
        TRY(reader_load(&reader, PACKAGES_SIZE_LIMIT, &text));
    const char *paragraph = strstr(text.data, arena_printf(arena, "\nPackage: %s\n", package));
    *ret = paragraph ? text_line_after(arena, paragraph, "Filename:") : NULL;
    if (!*ret || !path_is_plain(*ret))
        return fail(STATUS_TARGET, "%s lists no package %s", list.name, package);
    return 0;
}

/* The host's keyrings as the target's own archive has them, which serves behind any firewall. */
static int download_keyring_package(const struct index_client *client, const struct target *target,
                                    const struct suite_recipe *suite, struct buffer *ret)
{
    autoindex struct index package = {.place.mirror = suite->mirror};

    TRY(find_package(client, target, suite, target->os->keyring_package, &package.place.path));
    TRY(index_require(client, &package));
    autoclose int fd = TRY(file_in_memory(package.text.data, package.text.size));
    list_each (template, &target->os->keyrings) {
        const char *name = path_name(target_expand(client->arena, target, *template));
        int found = extract_read(FILE_DEB, fd, package.name, name, ret);
        if (found != 0)
            return found;
    }
    return fail(STATUS_INPUT, "%s holds none of the recipe's `keyrings`", package.name);
}

/* A key_finder. */
static int keyring_package_add(const struct index_client *client, const struct target *target,
                               struct openpgp_trust *trust)
{
    const struct suite_recipes suites = target_suites(client->arena, target);
    const char *package = target->os->keyring_package;
    autobuffer struct buffer keyring = {0};

    if (!package || suites.count == 0)
        return 0;
    const struct index kept = {
        .place.mirror = suites.items[0]->mirror,
        .key = arena_printf(client->arena, "%s-%s", package, target->release->version)};
    const char *path = index_saved_path(client, &kept);
    /* Finding the package takes megabytes, so the last copy serves while it has every key. */
    if (access(path, R_OK) == 0)
        TRY(file_read(path, KEYRING_SIZE_LIMIT, &keyring));
    if (keyring.size > 0)
        TRY(trust_add_keyring(client, path, &keyring, trust));
    if (trust->missing.count == 0)
        return 0;
    buffer_free(&keyring);
    TRY(download_keyring_package(client, target, suites.items[0], &keyring));
    TRY(trust_add_keyring(client, package, &keyring, trust));
    log_line("keys", "from the archive's %s, as this host lacks some that the recipe pins",
             package);
    return file_write(path, 0666, keyring.data, keyring.size);
}

static bool parse_date(const char *text, time_t *ret)
{
    struct tm parts = {0};
    const char *zone = strptime(text, "%a, %d %b %Y %H:%M:%S ", &parts);

    if (!zone || !(word_in(zone, "UTC GMT Z") || strptime(zone, "%z", &parts)))
        return false;
    long offset = parts.tm_gmtoff;
    *ret = timegm(&parts) - offset;
    return true;
}

/* Looks a path up in the SHA256 field, whose lines read " hash size path". */
static bool find_file(struct arena *arena, const char *text, const char *path, struct blob *ret)
{
    const char *heading = strstr(text, "\nSHA256:");

    if (!heading)
        return false;
    for (const char *end = strchrnul(heading + 1, '\n'); starts_with(end, "\n ");) {
        const char *line = end + 1;
        end = strchrnul(line, '\n');
        size_t length = (size_t)(end - line);
        if (!memmem(line, length, path, strlen(path)))
            continue;
        struct strings words = text_split(arena, arena_strndup(arena, line, length), " ");
        if (words.count == 3 && text_equal(words.items[2], path) &&
            text_has_form(words.items[0], "[0-9a-f]{64}") &&
            text_to_number(words.items[1], 10, &ret->size)) {
            ret->sha256 = words.items[0];
            return true;
        }
    }
    return false;
}

static bool add_index(struct arena *arena, const char *text, const char *directory,
                      struct apt_suite *suite)
{
    static const char *const names[] = {"Packages.xz", "Packages.zst", "Packages.gz", "Packages"};
    struct blob index = {0};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!find_file(arena, text, path_join(arena, directory, names[i]), &index))
            continue;
        index.name = arena_printf(arena, "%sdists/%s/%s/%s", suite->root.path, suite->name,
                                  directory, names[i]);
        /* By hash first: the plain name may have moved on since InRelease was read. */
        if (text_equal(text_line_after(arena, text, "Acquire-By-Hash:"), "yes"))
            list_add(
                arena, &index.locations,
                (struct location){.mirror = suite->root.mirror,
                                  .path = arena_printf(arena, "%sdists/%s/%s/by-hash/SHA256/%s",
                                                       suite->root.path, suite->name, directory,
                                                       index.sha256)});
        list_add(arena, &index.locations,
                 (struct location){.mirror = suite->root.mirror, .path = index.name});
        list_add(arena, &suite->indexes, index);
        return true;
    }
    return false;
}

int apt_release_parse(struct arena *arena, const char *name, const char *text,
                      const struct arch *arch, struct apt_suite *suite, time_t *ret_expiry)
{
    text = arena_printf(arena, "\n%s", text);
    const char *codename = text_line_after(arena, text, "Codename:"),
               *alias = text_line_after(arena, text, "Suite:");
    const char *date = text_line_after(arena, text, "Date:"),
               *expiry = text_line_after(arena, text, "Valid-Until:");

    if (!text_equal(codename, suite->name) && !text_equal(alias, suite->name))
        return fail(STATUS_INPUT, "%s is the index of %s, not of %s\nTry another mirror.", name,
                    codename ?: "another suite", suite->name);
    *ret_expiry = 0;
    if (!date || !parse_date(date, &suite->date) || (expiry && !parse_date(expiry, ret_expiry)))
        return fail(STATUS_INPUT, "%s has no readable Date or Valid-Until", name);
    list_each (component, &suite->recipe->components) {
        const char *directory = arena_printf(arena, "%s/binary-%s", *component, arch->alias);
        if (!add_index(arena, text, directory, suite) && !suite->recipe->optional)
            return fail(STATUS_TARGET, "%s lists no %s/Packages with a SHA-256", name, directory);
    }
    return 0;
}

static int check_expiry(const struct index_client *client, const struct apt_suite *suite,
                        const char *name, time_t expiry)
{
    const struct mirror *mirror = mirrors_find(client->fetcher->mirrors, suite->recipe->mirror);

    if (!expiry || time(NULL) <= expiry)
        return 0;
    const char *when = time_text(client->arena, "%Y-%m-%d %H:%M UTC", expiry);
    if (!client->allow_expired && !(mirror && mirror->allow_expired))
        return fail(STATUS_INPUT,
                    "%s expired on %s, so it may hide security updates\n"
                    "Check the clock and the mirror. For a frozen mirror, pass --allow-expired.",
                    name, when);
    log_note("the index of %s expired on %s; %s", suite->name, when,
             client->allow_expired ? "--allow-expired accepts it" : "this host's apt accepts that");
    return 0;
}

/* 0 if it has none. */
static time_t date_of(const struct buffer *verified)
{
    autoarena struct arena arena = {0};
    const char *text = text_line_after(&arena, buffer_text(verified), "Date:");
    time_t date = 0;

    return text && parse_date(text, &date) ? date : 0;
}

int apt_release_verify(const struct index_client *client, const struct openpgp_trust *trust,
                       struct index *release, struct buffer *ret)
{
    autobuffer struct buffer saved = {0};
    autobuffer struct buffer saved_text = {0};

    TRY(openpgp_verify(trust, release->name, &release->text, ret));
    if (!index_read_saved(release, &saved) ||
        openpgp_verify(trust, release->name, &saved, &saved_text) < 0 ||
        date_of(&saved_text) <= date_of(ret))
        return interrupt_check();
    TRY(index_refuse_older(client, release));
    ret->size = 0;
    return openpgp_verify(trust, release->name, &release->text, ret);
}

/* Returns 1 if the suite was loaded, or 0 if it is left out. */
static int load_suite(const struct index_client *client, const struct target *target,
                      const struct openpgp_trust *trust, struct apt_suite *suite)
{
    struct arena *arena = client->arena;
    const struct mirror *mirror = mirrors_find(client->fetcher->mirrors, suite->root.mirror);
    autoindex struct index index = {
        .place = {suite->root.mirror,
                  arena_printf(arena, "%sdists/%s/InRelease", suite->root.path, suite->name)},
        .optional = suite->recipe->optional || (mirror && !mirror->url),
        .key = arena_printf(arena, "%s%s", suite->root.path, suite->name),
    };
    autobuffer struct buffer text = {0};
    time_t expiry = 0;
    if (!TRY(index.optional ? index_load(client, &index) : index_require(client, &index)))
        return 0;
    TRY(apt_release_verify(client, trust, &index, &text));
    TRY(apt_release_parse(arena, index.name, buffer_text(&text), target->arch, suite, &expiry));
    if (!target->snapshot_time)
        TRY(check_expiry(client, suite, index.name, expiry));
    TRY(index_keep(&index));
    return 1;
}

int apt_suites_load(const struct index_client *client, const struct target *target,
                    struct apt_suites *ret)
{
    struct arena *arena = client->arena;
    const struct suite_recipes recipes = target_suites(arena, target);
    const char *time = target->snapshot_time;
    struct openpgp_trust trust;

    *ret = (struct apt_suites){0};
    TRY(trust_load(client, target, keyring_package_add, &trust));
    trust.allow_expired_keys = time != NULL;
    list_each (item, &recipes) {
        const struct suite_recipe *recipe = *item;
        struct apt_suite suite = {.recipe = recipe,
                                  .name = target_expand(arena, target, recipe->name),
                                  .root = {recipe->mirror, ""}};
        if (time && !recipe->snapshot.mirror)
            continue;
        if (time)
            suite.root = (struct place){
                recipe->snapshot.mirror,
                path_join(arena, recipe_expand(arena, recipe->snapshot.path, "time", time), "")};
        if (TRY(load_suite(client, target, &trust, &suite)))
            list_add(arena, ret, suite);
        else if (!time)
            log_note("the mirror %s %s; going on without %s", recipe->mirror,
                     mirrors_find(client->fetcher->mirrors, recipe->mirror)->url ? "lacks a suite"
                                                                                 : "is turned off",
                     suite.name);
    }
    if (!time && ret->count == 0)
        return repos_explain(
            client, target,
            fail(STATUS_TARGET, "no mirror has a suite of %s", target_name(arena, target)));
    return 0;
}
