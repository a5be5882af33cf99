/*
 * The repository has a directory for each year. Its README.md is a table with a row for each
 * bulletin, and ID/ID.json is that bulletin in the CSAF format.
 */
#include "catalog/bulletins.h"

#include "base/log.h"
#include "base/pattern.h"
#include "base/version.h"
#include "catalog/support.h"
#include "distro/index.h"
#include "document/json.h"

/* A release that has a bulletin's fixes, for one line of products. */
struct fixed_release {
    const char *version;
    bool data_center;
};

struct fixed_releases {
    LIST(struct fixed_release) list;
};

/* Where the product lines of a branch differ, the data-center one counts. */
static void add_fixed(struct arena *arena, struct fixed_releases *releases,
                      struct fixed_release found)
{
    list_each (listed, &releases->list) {
        if (!version_has_prefix(listed->version, branch_name(arena, found.version)))
            continue;
        if (found.data_center != listed->data_center
                ? found.data_center
                : version_compare(found.version, listed->version) > 0)
            *listed = found;
        return;
    }
    list_add(arena, &releases->list, found);
}

static bool is_fixed(const struct value *root, const char *product_id)
{
    value_each (vulnerability, value_list(root, "vulnerabilities"))
        value_each (id, value_list(value_map(vulnerability, "product_status"), "fixed"))
            if (text_equal(id->text, product_id))
                return true;
    return false;
}

/* A platform such as "Linux(R580)" holds an entry for each product line and version. */
static void read_platform(struct arena *arena, const struct value *root,
                          const struct value *platform, struct fixed_releases *releases)
{
    if (!text_has_form(value_text(platform, "name"), "Linux ?\\(R[0-9]+\\)"))
        return;
    value_each (entry, value_list(platform, "branches")) {
        const struct value *product = value_map(entry, "product");
        const char *version = text_trim(arena, value_text(product, "name"));
        if (version_is_numeric(version) && is_fixed(root, value_text(product, "product_id")))
            add_fixed(
                arena, releases,
                (struct fixed_release){version, text_equal(value_text(entry, "name"), "Tesla")});
    }
}

int bulletin_parse(struct arena *arena, const char *name, const struct buffer *text,
                   struct advisory *ret)
{
    autoarena struct arena scratch = {0};
    struct fixed_releases releases = {0};
    struct advisory advisory = {0};
    const struct value *root;

    TRY(value_parse_json(&scratch, name, buffer_text(text), text->size, &root));
    const struct value *tracking = value_map(value_map(root, "document"), "tracking");
    advisory.id = arena_strdup(arena, value_word(tracking, "id"));
    advisory.date = arena_printf(arena, "%.10s", value_text(tracking, "initial_release_date"));
    if (!text_has_form(advisory.date, DATE_PATTERN))
        value_fail(tracking, "initial_release_date: expected a date");
    value_each (vendor, value_list(value_map(root, "product_tree"), "branches"))
        value_each (platform, value_list(vendor, "branches"))
            read_platform(&scratch, root, platform, &releases);
    list_each (release, &releases.list)
        list_add(arena, &advisory.fixed, arena_strdup(arena, release->version));
    versions_sort(&advisory.fixed);
    *ret = advisory;
    return value_status(root);
}

static int download_bulletin(const struct index_client *client, const struct recipes *recipes,
                             long year, const char *id, json_t *advisories)
{
    autoindex struct index index = {
        .place = {recipes->bulletins.mirror,
                  arena_printf(client->arena, "%ld/%s/%s.json", year, id, id)},
        .https_only = true};
    struct advisory advisory;

    TRY(index_require(client, &index));
    TRY(bulletin_parse(client->arena, index.name, &index.text, &advisory));
    if (advisory.fixed.count > 0)
        json_array_append_new(advisories,
                              json_pack("{ss ss so}", "id", advisory.id, "date", advisory.date,
                                        "fixed", json_texts(&advisory.fixed)));
    return 0;
}

/* A year has no directory until its first bulletin, so only the first year `must_exist`. */
static int download_year(const struct index_client *client, const struct recipes *recipes,
                         long year, bool must_exist, json_t *advisories)
{
    struct arena *arena = client->arena;
    autoindex struct index index = {
        .place = {recipes->bulletins.mirror, arena_printf(arena, "%ld/README.md", year)},
        .https_only = true};
    int found = must_exist ? index_require(client, &index) : index_load(client, &index);
    size_t rows = 0;

    if (found <= 0)
        return found;
    struct strings lines = text_split(arena, buffer_text(&index.text), "\n");
    list_each (line, &lines) {
        if (!text_matches(*line, "^\\| *\\[[0-9]+\\]"))
            continue;
        const char *id = strchr(*line, '[') + 1;
        rows++;
        if (strcasestr(*line, "Display Driver"))
            TRY(download_bulletin(client, recipes, year, arena_strndup(arena, id, strcspn(id, "]")),
                                  advisories));
    }
    return rows > 0 ? 0 : fail(STATUS_INPUT, "%s lists no bulletin", index.name);
}

static int download_bulletins(const struct index_client *client, const struct recipes *recipes,
                              const char *saved)
{
    autojson json_t *document = must_allocate(json_pack("{s[]}", "advisories"));
    json_t *advisories = json_object_get(document, "advisories");
    const long first = recipes->bulletins.since;

    TRY(download_year(client, recipes, first, true, advisories));
    for (long year = first + 1; year <= strtol(current_month(client->arena), NULL, 10); year++)
        TRY(download_year(client, recipes, year, false, advisories));
    log_line("refresh", "%zu security bulletins about the driver since %ld",
             json_array_size(advisories), first);
    const char *text = json_render(client->arena, document);
    return file_write(saved, 0666, text, strlen(text));
}

/* NVIDIA revises its bulletins, so a saved one replaces the catalog's. */
static int read_saved(struct arena *arena, const char *saved, struct lifecycle *lifecycle)
{
    autobuffer struct buffer text = {0};
    struct lifecycle merged = {0};
    const struct value *root;

    if (access(saved, F_OK) < 0)
        return 0;
    TRY(file_read(saved, DOCUMENT_SIZE_LIMIT, &text));
    TRY(value_parse_json(arena, saved, buffer_text(&text), text.size, &root));
    lifecycle_read(root, &merged);
    TRY(value_status(root));
    list_each (advisory, &merged.advisories) {
        bool listed = false;
        list_each (old, &lifecycle->advisories) {
            if (text_equal(old->id, advisory->id)) {
                *old = *advisory;
                listed = true;
            }
        }
        if (!listed)
            list_add(arena, &lifecycle->advisories, *advisory);
    }
    return 0;
}

int bulletins_extend(const struct index_client *client, bool refresh, bool required,
                     struct recipes *recipes)
{
    const char *saved =
        cache_path(client->arena, client->fetcher->cache, "index", "advisories.json");
    int result = refresh ? download_bulletins(client, recipes, saved) : 0;

    if (result < 0 && (required || interrupt_signal()))
        return result;
    if (result < 0)
        log_warning("%s\nThe security bulletins were not refreshed.", error_text());
    result = read_saved(client->arena, saved, &recipes->lifecycle);
    if (result == 0 || interrupt_signal())
        return result;
    error_set("%s\nThat cached list of bulletins is damaged; `nvbuild list drivers --refresh` "
              "replaces it.",
              error_text());
    if (required)
        return result;
    log_warning("%s", error_text());
    return 0;
}
