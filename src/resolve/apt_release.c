#include "resolve/apt_release.h"

#include "base/log.h"
#include "crypto/openpgp.h"

enum {
    RELEASE_SIZE_LIMIT = 32 << 20
};

/* The value of a one-line field, or NULL. */
static const char *field(struct arena *arena, const char *text, const char *name)
{
    const char *found = strstr(text, arena_printf(arena, "\n%s:", name));

    if (!found)
        return NULL;
    found += strlen(name) + 2;
    return text_trim(arena, arena_strndup(arena, found, strcspn(found, "\n")));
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
            text_matches(words.items[0], "^[0-9a-f]{64}$") &&
            text_to_number(words.items[1], 10, &ret->size)) {
            ret->sha256 = words.items[0];
            return true;
        }
    }
    return false;
}

static bool add_index(struct arena *arena, const char *text, const char *folder,
                      struct apt_suite *suite)
{
    static const char *const names[] = {"Packages.xz", "Packages.zst", "Packages.gz", "Packages"};
    struct blob index = {0};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!find_file(arena, text, path_join(arena, folder, names[i]), &index))
            continue;
        index.name = arena_printf(arena, "dists/%s/%s/%s", suite->name, folder, names[i]);
        /* By hash first: the plain name may have moved on since InRelease was read. */
        if (text_equal(field(arena, text, "Acquire-By-Hash"), "yes"))
            list_add(arena, &index.locations,
                     (struct location){.mirror = suite->recipe->mirror,
                                       .path = arena_printf(arena, "dists/%s/%s/by-hash/SHA256/%s",
                                                            suite->name, folder, index.sha256)});
        list_add(arena, &index.locations,
                 (struct location){.mirror = suite->recipe->mirror, .path = index.name});
        list_add(arena, &suite->indexes, index);
        return true;
    }
    return false;
}

int apt_release_parse(struct arena *arena, const char *name, const char *text,
                      const struct arch *arch, struct apt_suite *suite, time_t *ret_expiry)
{
    text = arena_printf(arena, "\n%s", text);
    const char *codename = field(arena, text, "Codename"), *alias = field(arena, text, "Suite");
    const char *date = field(arena, text, "Date"), *expiry = field(arena, text, "Valid-Until");

    if (!text_equal(codename, suite->name) && !text_equal(alias, suite->name))
        return fail(STATUS_INPUT, "%s is the index of %s, not of %s\nTry another mirror.", name,
                    codename ? codename : "another suite", suite->name);
    *ret_expiry = 0;
    if (!date || !parse_date(date, &suite->date) || (expiry && !parse_date(expiry, ret_expiry)))
        return fail(STATUS_INPUT, "%s has no readable Date or Valid-Until", name);
    list_each (component, &suite->recipe->components) {
        const char *folder = arena_printf(arena, "%s/binary-%s", *component, arch->alias);
        if (!add_index(arena, text, folder, suite) && !suite->recipe->optional)
            return fail(STATUS_TARGET, "%s lists no %s/Packages with a SHA-256", name, folder);
    }
    return 0;
}

static int check_expiry(const struct resolver *resolver, const struct apt_suite *suite,
                        const char *name, time_t expiry)
{
    const struct mirror *mirror = mirrors_find(resolver->fetcher->mirrors, suite->recipe->mirror);
    char when[32];

    if (!expiry || time(NULL) <= expiry)
        return 0;
    strftime(when, sizeof(when), "%Y-%m-%d %H:%M UTC", gmtime(&expiry));
    if (!resolver->allow_expired && !(mirror && mirror->allow_expired))
        return fail(STATUS_INPUT,
                    "%s expired on %s, so it may hide security updates\n"
                    "Check the clock and the mirror. For a frozen mirror, pass --allow-expired.",
                    name, when);
    log_note("the index of %s expired on %s; %s", suite->name, when,
             resolver->allow_expired ? "--allow-expired accepts it"
                                     : "this host's apt accepts that");
    return 0;
}

static int accept_release(const struct resolver *resolver, const struct target *target,
                          const char *name, const struct buffer *message, struct apt_suite *suite)
{
    struct openpgp_trust trust = {
        .fingerprints = target->release->fingerprints,
        .keyring_package = target->os->keyring_package,
    };
    autobuffer struct buffer text = {0};
    time_t expiry = 0;

    strings_add_all(resolver->arena, &trust.keyrings, resolver->keyrings.items);
    strings_add_all(resolver->arena, &trust.keyrings, target->os->keyrings.items);
    TRY(openpgp_verify(&trust, name, message, &text));
    TRY(apt_release_parse(resolver->arena, name, buffer_text(&text), target->arch, suite, &expiry));
    return check_expiry(resolver, suite, name, expiry);
}

/* Returns 1 with the file, or 0 if the mirror has no such suite and the suite is optional. */
static int download_release(const struct resolver *resolver, const struct apt_suite *suite,
                            const char *url, struct buffer *ret)
{
    autoclose int fd = file_in_memory(NULL, 0);
    struct download download = {.url = url, .fd = fd, .size = RELEASE_SIZE_LIMIT};
    static const enum status statuses[] = {
        [DOWNLOAD_NOT_FOUND] = STATUS_TARGET,
        [DOWNLOAD_FAILED] = STATUS_NETWORK,
        [DOWNLOAD_WRONG_CONTENT] = STATUS_INPUT,
    };

    TRY(fd);
    TRY(download_all(resolver->arena, &resolver->fetcher->net, &download, 1));
    if (download.outcome == DOWNLOAD_NOT_FOUND && suite->recipe->optional)
        return 0;
    if (download.outcome != DOWNLOAD_DONE)
        return fail(
            statuses[download.outcome],
            "cannot download %s: %s\nTry again, or name another mirror with --mirror %s=URL.",
            url_redact(resolver->arena, url), download.reason, suite->recipe->mirror);
    lseek(fd, 0, SEEK_SET);
    TRY(fd_read_all(fd, "InRelease", RELEASE_SIZE_LIMIT, ret));
    return 1;
}

/* Returns 1 if the suite was loaded, or 0 if it is left out. */
static int load_suite(const struct resolver *resolver, const struct target *target,
                      struct apt_suite *suite)
{
    struct arena *arena = resolver->arena;
    const struct fetcher *fetcher = resolver->fetcher;
    const struct location location = {
        .mirror = suite->recipe->mirror,
        .path = arena_printf(arena, "dists/%s/InRelease", suite->name),
    };
    const char *saved = cache_path(
        arena, fetcher->cache, "index",
        arena_printf(arena, "%s_%s", location.mirror, text_replace(arena, suite->name, "/", "_")));
    const char *url = NULL, *obstacle = fetcher_locate(arena, fetcher, &location, &url);
    const struct mirror *mirror = mirrors_find(fetcher->mirrors, location.mirror);
    autobuffer struct buffer message = {0};

    if (!obstacle) {
        int found = download_release(resolver, suite, url, &message);
        if (found <= 0)
            return found;
        TRY(accept_release(resolver, target, url_redact(arena, url), &message, suite));
        TRY(file_write(saved, 0666, message.data, message.size));
        return 1;
    }
    if (!mirror)
        return fail(STATUS_USAGE, "cannot read the suite %s: %s", suite->name, obstacle);
    if (!mirror->url || (access(saved, F_OK) < 0 && suite->recipe->optional))
        return 0;
    if (access(saved, F_OK) < 0)
        return fail(STATUS_NETWORK,
                    "the index of %s is not in the cache, and --offline is set\n"
                    "Resolve once with a network, or build from a --lock.",
                    suite->name);
    TRY(file_read(saved, RELEASE_SIZE_LIMIT, &message));
    TRY(accept_release(resolver, target, saved, &message, suite));
    return 1;
}

int apt_suites_load(const struct resolver *resolver, const struct target *target,
                    struct apt_suites *ret)
{
    *ret = (struct apt_suites){0};
    list_each (recipe, &target->os->suites) {
        struct apt_suite suite = {
            recipe, target_expand(resolver->arena, target, recipe->name), 0, {0}};
        int loaded = load_suite(resolver, target, &suite);
        TRY(loaded);
        if (loaded)
            list_add(resolver->arena, &ret->list, suite);
        else
            log_note("the mirror %s does not offer %s; going on without it", recipe->mirror,
                     suite.name);
    }
    return 0;
}
