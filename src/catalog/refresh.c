#include "catalog/catalog.h"

/*
 * NVIDIA's releases.json: branches, each with its type, its releases and their runfiles' URLs. It
 * has no hashes and no dates for the end of life.
 */

/* The years of support are those of NVIDIA's lifecycle policy. */
static const struct branch_kind {
    const char *label, *type;
    int years;
} kinds[] = {
    {"lts branch", "lts", 3},
    {"production branch", "production", 1},
    {"new feature branch", "new-feature", 0},
};

static int years_of(const char *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (text_equal(kinds[i].type, type))
            return kinds[i].years;
    return 0;
}

/* Counted from the branch's first release; NULL if that cannot be done. */
static const char *estimate_end(struct arena *arena, const struct value *branch, int years)
{
    const char *first = NULL;

    value_each (release, value_list(branch, "driver_info")) {
        const char *date = value_optional(value_text, release, "release_date");
        if (date && text_has_form(date, DATE_PATTERN) && (!first || strcmp(date, first) < 0))
            first = date;
    }
    return first && years > 0
               ? arena_printf(arena, "%ld%.3s", strtol(first, NULL, 10) + years, first + 4)
               : NULL;
}

/* The catalog's date is NVIDIA's own, and stands unless the branch was given longer support. */
static void add_branch(struct arena *arena, const struct value *value,
                       const struct branch_kind *kind, struct lifecycle *lifecycle)
{
    struct driver_branch branch = {.name = "0", .modules = FLAVORS_BOTH}, *own = NULL;

    /* In what the index does not tell, a new branch is like the one before it. */
    list_each (listed, &lifecycle->branches) {
        own = text_equal(listed->name, value->key) ? listed : own;
        if (version_compare(listed->name, value->key) <= 0 &&
            version_compare(listed->name, branch.name) > 0)
            branch = *listed;
    }
    branch.name = value->key;
    branch.type = kind->type;
    branch.end_of_life = estimate_end(arena, value, kind->years);
    if (!own)
        list_add(arena, &lifecycle->branches, branch);
    else if (years_of(own->type) < kind->years)
        *own = branch;
}

static void read_branch(struct arena *arena, const struct value *value, struct lifecycle *lifecycle)
{
    const char *label = value_optional(value_text, value, "type");

    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (label && text_equal(text_lower(arena, label), kinds[i].label) &&
            text_has_form(value->key, BRANCH_PATTERN))
            add_branch(arena, value, &kinds[i], lifecycle);
}

/* Returns whether the catalog lacked it. */
static bool add_release(struct arena *arena, const char *version, const struct arch *arch,
                        struct recipes *recipes)
{
    list_each (listed, &recipes->drivers) {
        if (listed->arch == arch && text_equal(listed->version, version)) {
            listed->data_center = true;
            return false;
        }
    }
    list_add(arena, &recipes->drivers,
             (struct driver_release){
                 .version = version, .arch = arch, .data_center = true, .tree = "tesla"});
    return true;
}

static int read_releases(const struct index_client *client, bool refresh, struct recipes *recipes)
{
    autoindex struct index index = {.place = recipes->release_index, .https_only = true};
    const char *saved = index_saved_path(client, &index);
    const struct value *root;
    size_t added = 0, seen = 0;

    index.name = saved;
    if (!refresh && access(saved, F_OK) < 0)
        return 0;
    TRY(refresh ? index_require(client, &index)
                : file_read(saved, DOCUMENT_SIZE_LIMIT, &index.text));
    TRY(value_parse_json(client->arena, index.name, buffer_text(&index.text), index.text.size,
                         &root));
    value_each (branch, root) {
        read_branch(client->arena, branch, &recipes->lifecycle);
        value_each (release, value_list(branch, "driver_info")) {
            const char *version = value_text(release, "release_version");
            seen++;
            value_each (runfile, value_map(release, "runfile_url"))
                if (arch_find(runfile->key) && version_is_numeric(version))
                    added += add_release(client->arena, version, arch_find(runfile->key), recipes);
        }
    }
    if (seen == 0)
        value_fail(root, "it lists no driver");
    TRY(value_status(root));
    if (refresh)
        log_line("refresh", "%zu releases; %zu runfiles are not in the built-in catalog", seen,
                 added);
    return index_keep(&index);
}

int drivers_extend(const struct index_client *client, bool refresh, struct recipes *recipes)
{
    int result = read_releases(client, refresh, recipes);

    if (result != -STATUS_INPUT || refresh)
        return result;
    log_warning(
        "%s\nThat cached list of drivers is damaged; `nvbuild list drivers --refresh` replaces it.",
        error_text());
    return 0;
}

/* The lists of files in which a component's later releases appear. */

/* Whatever the list's format, it has each file's name. NULL if no name fits. */
static const char *find_newest(struct arena *arena, const struct component_listing *listing,
                               const char *text)
{
    const char *hole = strstr(listing->file, "{version}"), *after = hole + strlen("{version}");
    const char *before = arena_strndup(arena, listing->file, (size_t)(hole - listing->file));
    const char *newest = NULL;

    while ((text = strstr(text, before))) {
        text += strlen(before);
        const char *end = memmem(text, strnlen(text, 100), after, strlen(after));
        const char *version = end ? arena_strndup(arena, text, (size_t)(end - text)) : "";
        /* This leaves out 1.21.0~rc.1. */
        if (text_has_form(version, "[0-9]+(\\.[a-z]*[0-9]+)*") &&
            version_in_ranges(version, &listing->versions) &&
            (!newest || version_compare(version, newest) > 0))
            newest = version;
    }
    return newest;
}

static int read_listing(const struct index_client *client, bool downloads,
                        struct component_release *release)
{
    autoindex struct index index = {.place = release->listing.place, .https_only = true};
    const char *saved = index_saved_path(client, &index);

    if (downloads)
        TRY(index_require(client, &index));
    else if (access(saved, F_OK) == 0)
        TRY(file_read(saved, LARGE_INDEX_SIZE_LIMIT, &index.text));
    const char *newest = find_newest(client->arena, &release->listing, buffer_text(&index.text));
    if (downloads && !newest)
        return fail(STATUS_INPUT, "%s lists no %s", index.name, release->listing.file);
    if (newest && version_compare(newest, release->version) > 0)
        release->newest = newest;
    return index_keep(&index);
}

int listings_extend(const struct index_client *client, bool refresh, struct recipes *recipes)
{
    struct arena *arena = client->arena;
    struct strings failures = {0};

    list_each (release, &recipes->components) {
        if (!release->listing.file)
            continue;
        if (refresh && read_listing(client, true, release) < 0)
            strings_printf(arena, &failures, "%s: %s", release->name, error_summary(arena));
        TRY(interrupt_check());
        if (!release->newest)
            TRY(read_listing(client, false, release));
        if (refresh && release->newest)
            log_line("refresh", "%s %s, in place of %s", release->name, release->newest,
                     release->version);
    }
    if (failures.count > 0)
        log_warning("these components were not refreshed\n%s",
                    strings_join(arena, &failures, "\n"));
    return 0;
}

/*
 * The repository has a directory for each year. Its README.md is a table with a row for each
 * bulletin, and ID/ID.json is that bulletin in the CSAF format.
 */

/* A release that has a bulletin's fixes, for one line of products. */
struct fixed_release {
    const char *version;
    bool data_center;
};

DEFINE_LIST(fixed_releases, struct fixed_release);

/* Where the product lines of a branch differ, the data-center one counts. */
static void add_fixed(struct arena *arena, struct fixed_releases *releases,
                      struct fixed_release found)
{
    list_each (listed, releases) {
        if (!version_has_prefix(listed->version, branch_name(arena, found.version)))
            continue;
        if (found.data_center != listed->data_center
                ? found.data_center
                : version_compare(found.version, listed->version) > 0)
            *listed = found;
        return;
    }
    list_add(arena, releases, found);
}

static bool fixes(const struct value *vulnerability, const char *product_id)
{
    value_each (id, value_list(value_map(vulnerability, "product_status"), "fixed"))
        if (text_equal(id->text, product_id))
            return true;
    return false;
}

static void add_vulnerability(struct arena *arena, const struct value *vulnerability,
                              struct advisory *advisory)
{
    const char *cve = value_optional(value_text, vulnerability, "cve");

    if (cve && text_has_form(cve, CVE_PATTERN))
        strings_add_once(arena, &advisory->cves, arena_strdup(arena, cve));
    value_each (score, value_list(vulnerability, "scores")) {
        const char *severity = text_lower(
            arena, value_optional(value_text, value_map(score, "cvss_v3"), "baseSeverity") ?: "-");
        if (word_in(severity, strstr(SEVERITIES, advisory->severity ?: "")))
            advisory->severity = severity;
    }
}

/* Adds the vulnerabilities that the product fixes. Returns whether there is one. */
static bool add_fixes(struct arena *arena, const struct value *root, const char *product_id,
                      struct advisory *advisory)
{
    bool is_fixed = false;

    value_each (vulnerability, value_list(root, "vulnerabilities")) {
        if (!fixes(vulnerability, product_id))
            continue;
        is_fixed = true;
        add_vulnerability(arena, vulnerability, advisory);
    }
    return is_fixed;
}

/* A platform such as "Linux(R580)" holds an entry for each product line and version. */
static void read_platform(struct arena *arena, const struct value *root,
                          const struct value *platform, struct fixed_releases *releases,
                          struct advisory *advisory)
{
    if (!text_has_form(value_text(platform, "name"), "Linux ?\\(R[0-9]+\\)"))
        return;
    value_each (entry, value_list(platform, "branches")) {
        const struct value *product = value_map(entry, "product");
        const char *version = text_trim(arena, value_text(product, "name"));
        if (version_is_numeric(version) &&
            add_fixes(arena, root, value_text(product, "product_id"), advisory))
            add_fixed(
                arena, releases,
                (struct fixed_release){version, text_equal(value_text(entry, "name"), "Tesla")});
    }
}

/* Reads a bulletin in the CSAF format. `fixed` stays empty if it is not about the Linux driver. */
static int bulletin_parse(struct arena *arena, const char *name, const struct buffer *text,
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
            read_platform(arena, root, platform, &releases, &advisory);
    list_each (release, &releases)
        list_add(arena, &advisory.fixed, release->version);
    versions_sort(&advisory.cves);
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
        json_array_append_new(
            advisories, json_pack("{ss ss so ss* so}", "id", advisory.id, "date", advisory.date,
                                  "fixed", json_texts(&advisory.fixed), "severity",
                                  advisory.severity, "cves", json_texts(&advisory.cves)));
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
    size_t rows = 0;

    if (!TRY(must_exist ? index_require(client, &index) : index_load(client, &index)))
        return 0;
    strings_each (line, text_split(arena, buffer_text(&index.text), "\n")) {
        if (!text_matches(line, "^\\| *\\[[0-9]+\\]"))
            continue;
        const char *id = strchr(line, '[') + 1;
        rows++;
        if (strcasestr(line, "Display Driver"))
            TRY(download_bulletin(client, recipes, year, text_before(arena, id, "]"), advisories));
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
    struct lifecycle merged = {0};
    const struct value *root;

    if (access(saved, F_OK) < 0)
        return 0;
    TRY(value_read_json(arena, saved, &root));
    lifecycle_read(root, &merged);
    TRY(value_status(root));
    list_each (advisory, &merged.advisories) {
        struct advisory *old =
            list_find(listed, &lifecycle->advisories, text_equal(listed->id, advisory->id));
        if (!old)
            list_add(arena, &lifecycle->advisories, *advisory);
        else if (advisory->cves.count > 0)
            *old = *advisory;
        else
            old->fixed = advisory->fixed;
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
