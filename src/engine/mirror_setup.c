#include "engine/context.h"

struct host_apt {
    bool asked;
    const char *os_id;
    struct strings sources; /* "URI SUITE COMPONENT" */
    bool allows_expired;
};

static struct strings program_lines(struct arena *arena, const char **argv)
{
    const char *output = "";

    argv[0] = program_find(arena, argv[0]);
    if (argv[0])
        process_expect(arena, argv, &output);
    return text_split(arena, output, "\n");
}

/* apt reads its own configuration best, and this works before any `apt-get update`. */
static void ask_apt(struct arena *arena, struct host_apt *host)
{
    const char *list_sources[] = {"apt-get", "indextargets", "--no-release-info",
                                  /* With lists to read, apt would spend a second on them. */
                                  "-oDir::State::Lists=/nonexistent",
                                  "-oDir::State::status=/dev/null", "-oDir::Cache=/nonexistent",
                                  "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)", NULL};
    const char *read_setting[] = {"apt-config", "shell", "CHECK", "Acquire::Check-Valid-Until/b",
                                  NULL};

    host->asked = true;
    host->os_id = os_release_value(arena, file_text(arena, "/etc/os-release"), "ID");
    host->sources = program_lines(arena, list_sources);
    struct strings setting = program_lines(arena, read_setting);
    host->allows_expired = strings_contain(&setting, "CHECK='false'");
}

/* Debian's cloud images name a file that lists the mirrors. NULL for a transport we lack. */
static const char *usable_address(struct arena *arena, const char *uri)
{
    const char *list_path = after_prefix(uri, "mirror+file:");

    if (list_path)
        uri = file_text(arena, without_suffix(arena, list_path, "/"));
    strings_each (candidate, text_split(arena, uri, "\n"))
        if (text_matches(candidate, "^(https?://|file:/)"))
            return text_before(arena, candidate, " \t");
    return NULL;
}

static const char *host_address(struct arena *arena, struct host_apt *host,
                                const struct mirror_recipe *mirror)
{
    if (mirror->host_apt.count > 0 && !host->asked)
        ask_apt(arena, host);
    if (!text_equal(host->os_id, mirror->os_id))
        return NULL;
    list_each (pattern, &mirror->host_apt) {
        list_each (source, &host->sources) {
            const char *uri = text_before(arena, *source, " ");
            const char *address =
                text_matches(*source, *pattern) ? usable_address(arena, uri) : NULL;
            if (address)
                return address;
        }
    }
    return NULL;
}

/* Whether it is some suite's vault, and none's own mirror. */
static bool is_vault(const struct recipes *recipes, const char *name)
{
    bool found = false;

    list_each (os, &recipes->systems) {
        list_each (suite, &os->suites) {
            if (text_equal(suite->mirror, name))
                return false;
            list_each (vault, &suite->vaults)
                found |= text_equal(vault->mirror, name);
        }
    }
    return found;
}

/* These hold for the recipe's own server, and not for one that the user puts in its place. */
static void adopt_server_traits(struct arena *arena, const struct mirror_recipe *recipe,
                                struct mirror *mirror)
{
    if (!mirror->url || !text_equal(url_origin(arena, mirror->url), url_origin(arena, recipe->url)))
        return;
    mirror->connections = recipe->connections;
    tls_from_host(arena, &recipe->certificates, &recipe->authorities, &mirror->tls);
    mirror->tls.advice = recipe->tls_advice;
}

int mirrors_setup(struct arena *arena, const struct recipes *recipes,
                  const struct strings *overrides, struct mirrors *ret)
{
    struct mirrors mirrors = {0};
    struct host_apt host = {0};

    list_each (override, overrides) {
        const char *name = text_trim(arena, text_before(arena, *override, "="));
        const char *equals = strchr(*override, '=');
        if (!equals || !text_is_word(name))
            return fail(STATUS_USAGE,
                        "--mirror: expected NAME=URL, such as debian=https://...\n"
                        "In NVBUILD_MIRROR, a comma or a space ends the URL; write %%2C or %%20.");
        TRY(mirrors_set(arena, &mirrors, name, equals + 1, false));
    }
    list_each (mirror, &mirrors)
        mirror->is_users = true;
    list_each (recipe, &recipes->mirrors) {
        if (mirrors_find(&mirrors, recipe->name))
            continue;
        const char *address = host_address(arena, &host, recipe);
        TRY(mirrors_set(arena, &mirrors, recipe->name, address ?: recipe->url,
                        address && host.allows_expired));
    }
    list_each (recipe, &recipes->mirrors) {
        const char *secret = recipe->credentials ? env_text(recipe->credentials) : NULL;
        if (secret)
            mirrors_add_credentials(arena, &mirrors, recipe->name, secret);
    }
    list_each (mirror, &mirrors) {
        mirror->is_vault = is_vault(recipes, mirror->name);
        list_each (recipe, &recipes->mirrors)
            if (text_equal(recipe->name, mirror->name))
                adopt_server_traits(arena, recipe, mirror);
    }
    *ret = mirrors;
    return 0;
}

static int check_files(struct arena *arena, const char *option, const struct strings *values,
                       const struct mirrors *mirrors)
{
    struct strings known = strings_map(arena, mirror, mirrors, mirror->name);
    list_each (value, values) {
        const char *name = text_before(arena, *value, "=");
        if (!text_has_form(*value, "[^=/]+=.+"))
            return fail(STATUS_USAGE, "%s %s: expected NAME=FILE, where NAME is a mirror's", option,
                        *value);
        if (!strings_contain(&known, name))
            return fail(STATUS_USAGE, "%s: there is no mirror named %s%s\nKnown: %s.", option, name,
                        text_suggest(arena, name, &known), strings_join(arena, &known, ", "));
    }
    return 0;
}

static const char *file_for(const struct mirror *mirror, const struct strings *values)
{
    const char *file = NULL;

    list_each (value, values) {
        const char *rest = after_prefix(*value, mirror->name);
        if (rest && *rest == '=')
            file = rest + 1;
    }
    return file;
}

int mirrors_use_tls(struct arena *arena, const struct tls_settings *settings,
                    struct mirrors *mirrors)
{
    TRY(check_files(arena, "--mirror-cert", &settings->certificates, mirrors));
    TRY(check_files(arena, "--mirror-key", &settings->keys, mirrors));
    TRY(check_files(arena, "--mirror-ca", &settings->authorities, mirrors));
    list_each (mirror, mirrors) {
        const char *certificate = file_for(mirror, &settings->certificates),
                   *key = file_for(mirror, &settings->keys),
                   *authority = file_for(mirror, &settings->authorities);
        if (key && !certificate)
            return fail(STATUS_USAGE, "--mirror-key %s needs --mirror-cert %s=FILE", mirror->name,
                        mirror->name);
        if (certificate)
            TRY(tls_use_certificate(arena, certificate, key, &mirror->tls));
        if (authority)
            TRY(tls_use_authority(authority, &mirror->tls));
    }
    return 0;
}

int mirrors_check_names(struct arena *arena, const struct recipes *recipes,
                        const struct lock_inputs *locked, const struct mirrors *mirrors)
{
    struct strings known = strings_map(arena, recipe, &recipes->mirrors, recipe->name);
    if (locked)
        list_each (input, locked)
            list_each (location, &input->blob.locations)
                strings_add_once(arena, &known, location->mirror);
    list_each (mirror, mirrors)
        if (!strings_contain(&known, mirror->name))
            return fail(STATUS_USAGE, "--mirror: there is no mirror named %s%s\nKnown: %s.",
                        mirror->name, text_suggest(arena, mirror->name, &known),
                        strings_join(arena, &known, ", "));
    return 0;
}
