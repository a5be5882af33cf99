#include "recipe/read.h"

struct place read_place(const struct value *value)
{
    struct place place = {.mirror = value_word(value, "mirror")};

    place.path = value_path(value, "path");
    return place;
}

struct place read_optional_place(const struct value *value, const char *key)
{
    const struct value *place = value_map(value, key);

    value_allow(place, "mirror path");
    return value_get(value, key) ? read_place(place) : (struct place){0};
}

struct places read_places(const struct value *value, const char *key)
{
    struct places places = {0};

    value_each (place, value_list(value, key)) {
        value_allow(place, "mirror path");
        list_add(value->document->arena, &places, read_place(place));
    }
    return places;
}

struct strings read_patterns(const struct value *map, const char *key)
{
    struct strings patterns = value_strings(map, key);

    list_each (pattern, &patterns)
        if (!pattern_is_valid(*pattern))
            value_fail(value_get(map, key),
                       "\"%s\" is not a POSIX extended regular expression of modest size",
                       *pattern);
    return patterns;
}

static void read_mirror(const struct value *value, const char *os_id, struct recipes *recipes)
{
    value_allow(value, "url host_apt credentials connections tls");
    struct mirror_recipe mirror = {
        .name = value->key, .url = value_text(value, "url"), .os_id = os_id};

    mirror.host_apt = read_patterns(value, "host_apt");
    mirror.credentials = value_optional(value_word, value, "credentials");
    if (value_get(value, "connections"))
        mirror.connections =
            (int)strtol(value_choice(value, "connections", "1 2 3 4 5 6"), NULL, 10);
    const struct value *tls = value_map(value, "tls");
    value_allow(tls, "certificates authorities advice");
    mirror.certificates = value_strings(tls, "certificates");
    mirror.authorities = value_strings(tls, "authorities");
    mirror.tls_advice = value_optional(value_text, tls, "advice");
    RETURN_IF_LISTED(&recipes->mirrors, name, mirror.name);
    list_add(value->document->arena, &recipes->mirrors, mirror);
}

void read_mirrors(const struct value *root, const char *os_id, struct recipes *recipes)
{
    value_each (mirror, value_map(root, "mirrors"))
        read_mirror(mirror, os_id, recipes);
}

/* A recipe's `branches` and `advisories`. */

static void read_branch(const struct value *value, struct lifecycle *lifecycle)
{
    struct driver_branch branch = {.name = value->key, .modules = FLAVORS_BOTH};

    value_allow(value, "type end_of_life modules mock_only");
    if (!text_has_form(branch.name, BRANCH_PATTERN))
        value_fail(value, "expected the number of a branch, such as 580");
    branch.type = value_choice(value, "type", "lts production new-feature");
    branch.end_of_life = value_optional(value_text, value, "end_of_life");
    if (branch.end_of_life && !text_has_form(branch.end_of_life, MONTH_PATTERN))
        value_fail(value, "end_of_life: found \"%s\", expected a month such as 2028-06",
                   branch.end_of_life);
    branch.mock_only = value_flag(value, "mock_only");
    if (value_get(value, "modules"))
        branch.modules = flavors_named(value_choice(value, "modules", MODULES_CHOICES));
    RETURN_IF_LISTED(&lifecycle->branches, name, branch.name);
    list_add(value->document->arena, &lifecycle->branches, branch);
}

static void read_advisory(const struct value *value, struct lifecycle *lifecycle)
{
    struct advisory advisory = {0};

    value_allow(value, "id date fixed severity cves");
    advisory.id = value_word(value, "id");
    advisory.date = value_text(value, "date");
    if (!text_has_form(advisory.date, DATE_PATTERN))
        value_fail(value, "date: found \"%s\", expected one such as 2026-05-19", advisory.date);
    value_each (version, value_list(value, "fixed"))
        list_add(value->document->arena, &advisory.fixed, value_version(version, NULL));
    if (value_get(value, "severity"))
        advisory.severity = value_choice(value, "severity", SEVERITIES);
    advisory.cves = value_strings(value, "cves");
    list_each (cve, &advisory.cves)
        if (!text_has_form(*cve, CVE_PATTERN))
            value_fail(value, "cves: found \"%s\", expected one such as CVE-2026-24187", *cve);
    RETURN_IF_LISTED(&lifecycle->advisories, id, advisory.id);
    list_add(value->document->arena, &lifecycle->advisories, advisory);
}

void lifecycle_read(const struct value *map, struct lifecycle *lifecycle)
{
    value_each (branch, value_map(map, "branches"))
        read_branch(branch, lifecycle);
    value_each (advisory, value_list(map, "advisories"))
        read_advisory(advisory, lifecycle);
}

/* A recipe of the format nvbuild-drivers. */

static void read_tree(const struct value *value, struct recipes *recipes)
{
    value_allow(value, "mirror path");
    struct driver_tree tree = {value->key, read_place(value)};

    RETURN_IF_LISTED(&recipes->trees, name, tree.name);
    list_add(value->document->arena, &recipes->trees, tree);
}

static struct driver_archive read_archive(const struct value *value)
{
    struct driver_archive archive;

    value_allow(value, "mirror path size sha256 snapshot");
    archive.place = read_place(value);
    archive.size = value_number(value, "size");
    archive.sha256 = value_sha256(value, "sha256");
    archive.snapshot = read_optional_place(value, "snapshot");
    return archive;
}

static void read_runfile(const struct value *value, struct driver_release release,
                         struct recipes *recipes)
{
    struct arena *arena = value->document->arena;

    value_allow(value, "tree size sha256 archives");
    release.arch = arch_find(value->key);
    if (!release.arch)
        value_fail(value, "expected x86_64 or aarch64");
    release.tree = value_optional(value_word, value, "tree");
    value_each (archive, value_list(value, "archives"))
        list_add(arena, &release.archives, read_archive(archive));
    if (value_get(value, "sha256") || value_get(value, "size") || release.archives.count > 0) {
        release.sha256 = value_sha256(value, "sha256");
        release.size = value_number(value, "size");
    }
    if (!list_any(listed, &recipes->drivers,
                  listed->arch == release.arch && text_equal(listed->version, release.version)))
        list_add(arena, &recipes->drivers, release);
}

static void read_bulletins(const struct value *value, struct recipes *recipes)
{
    value_allow(value, "mirror since");
    recipes->bulletins.mirror = value_word(value, "mirror");
    if (!text_has_form(value_text(value, "since"), "2[0-9]{3}"))
        value_fail(value, "since: expected a year, such as 2026");
    recipes->bulletins.since = (long)value_number(value, "since");
}

static struct component_listing read_listing(const struct value *value)
{
    struct arena *arena = value->document->arena;
    struct component_listing listing = {.place.mirror = value_word(value, "mirror")};

    value_allow(value, "mirror path directory file versions");
    listing.place.path = value_get(value, "directory")
                             ? path_join(arena, value_path(value, "directory"), "")
                             : value_path(value, "path");
    listing.file = value_text(value, "file");
    listing.versions = value_ranges(value, "versions");
    if (!text_has_form(listing.file, ".+\\{version\\}.+"))
        value_fail(value, "file: expected a name with {version} inside it");
    return listing;
}

static void read_component(const struct value *value, struct recipes *recipes)
{
    struct arena *arena = value->document->arena;
    struct component_release release = {0};

    value_allow(value, "name drivers version mirror path hashes checksums listing");
    release.name = value_choice(value, "name", component_choices(arena));
    release.drivers = value_ranges(value, "drivers");
    release.version = value_word(value, "version");
    release.place = read_place(value);
    release.hashes = value_get(value, "hashes");
    release.checksums = value_optional(value_path, value, "checksums");
    value_allow(value_map(value, "hashes"), "x86_64 aarch64");
    value_each (hash, value_map(value, "hashes"))
        if (!text_has_form(value_text(hash, NULL), "([0-9a-f]{64}){1,2}"))
            value_fail(hash, "expected a SHA-256 or a SHA-512, in lower case");
    if (value_get(value, "listing"))
        release.listing = read_listing(value_map(value, "listing"));
    if (!release.hashes == !release.checksums)
        value_fail(value, "give either `hashes` or `checksums`");
    list_add(arena, &recipes->components, release);
}

static void read_guests(const struct value *value, struct recipes *recipes)
{
    struct driver_release release = {.edition = value->key, .arch = arch_find("x86_64")};

    value_allow(value, "mirror path hashes");
    release.place = read_place(value);
    value_each (hash, value_map(value, "hashes")) {
        if (!version_is_numeric(hash->key) || !text_has_form(value->key, EDITION_PATTERN))
            value_fail(hash, "expected a version, below an edition such as grid or grid-aws");
        release.version = hash->key;
        release.sha256 = value_sha256(hash, NULL);
        list_add(value->document->arena, &recipes->guests, release);
    }
}

void read_drivers_file(const struct value *root, struct recipes *recipes)
{
    const struct value *open = value_map(root, "open_modules");

    value_allow(root, "format version mirrors trees redist_mirror release_index bulletins "
                      "open_modules components branches advisories guests drivers");
    value_each (edition, value_map(root, "guests"))
        read_guests(edition, recipes);
    read_mirrors(root, NULL, recipes);
    value_each (tree, value_map(root, "trees"))
        read_tree(tree, recipes);
    if (!recipes->redist_mirror)
        recipes->redist_mirror = value_optional(value_word, root, "redist_mirror");
    if (!recipes->release_index.mirror)
        recipes->release_index = read_optional_place(root, "release_index");
    if (value_get(root, "bulletins") && !recipes->bulletins.mirror)
        read_bulletins(value_map(root, "bulletins"), recipes);
    value_each (component, value_list(root, "components"))
        read_component(component, recipes);
    lifecycle_read(root, &recipes->lifecycle);
    value_allow(open, "since leaves_out");
    if (value_get(root, "open_modules") && !recipes->open_since) {
        recipes->open_since = value_version(open, "since");
        recipes->open_leaves_out = value_text(open, "leaves_out");
    }
    value_each (driver, value_list(root, "drivers")) {
        value_allow(driver, "version data_center runfiles");
        struct driver_release release = {.version = value_version(driver, "version")};
        release.data_center = value_flag(driver, "data_center");
        value_each (runfile, value_map(driver, "runfiles"))
            read_runfile(runfile, release, recipes);
        if (!value_get(driver, "runfiles"))
            value_fail(driver, "the key `runfiles` is missing");
    }
}

/* A recipe of the format nvbuild-gpus. */

static const struct arch *read_arch(const struct value *value)
{
    return value_get(value, "arch") ? arch_find(value_choice(value, "arch", "x86_64 aarch64"))
                                    : NULL;
}

static struct strings *read_components(const struct value *value)
{
    struct arena *arena = value->document->arena;
    struct strings *names = arena_alloc(arena, sizeof(*names));

    value_each (name, value_list(value, "needs"))
        list_add(arena, names, value_choice(name, NULL, component_choices(arena)));
    return names;
}

static struct gpu_recipe read_needs(const struct value *value, struct gpu_recipe gpu)
{
    if (value_get(value, "modules"))
        gpu.modules = flavor_from_value(value, "modules");
    if (value_get(value, "since"))
        gpu.since = value_version(value, "since");
    if (value_get(value, "last"))
        gpu.last = value_version(value, "last");
    return gpu;
}

static void read_generation(const struct value *value, struct recipes *recipes)
{
    struct arena *arena = value->document->arena;
    struct gpu_recipe generation = read_needs(value, (struct gpu_recipe){.name = value->key});

    value_allow(value, "ids modules since last models");
    value_each (model, value_map(value, "models")) {
        struct gpu_recipe gpu = read_needs(model, generation);
        value_allow(model, "id modules since last arch needs");
        gpu.needs = *read_components(model);
        gpu.arch = read_arch(model);
        gpu.name = text_lower(arena, model->key);
        gpu.id = text_lower(arena, value_text(model, "id"));
        if (!text_has_form(gpu.id, "[0-9a-f]{4}"))
            value_fail(model, "id: expected four hexadecimal digits");
        list_add(arena, &recipes->gpus, gpu);
    }
    generation.ranges = value_strings(value, "ids");
    list_each (range, &generation.ranges)
        if (!text_has_form(*range, "[0-9a-f]{4}-[0-9a-f]{4}"))
            value_fail(value, "ids: \"%s\" is not a range such as 1e00-1fff", *range);
    list_add(arena, &recipes->gpus, generation);
}

void read_gpus_file(const struct value *root, struct recipes *recipes)
{
    value_allow(root, "format version generations instances");
    value_each (generation, value_map(root, "generations"))
        read_generation(generation, recipes);
    value_each (instance, value_list(root, "instances")) {
        value_allow(instance, "types gpu arch needs vgpu avoids_gsp");
        list_add(root->document->arena, &recipes->instances,
                 (struct instance_recipe){
                     value_pattern(instance, "types"), value_optional(value_word, instance, "gpu"),
                     read_arch(instance),
                     value_get(instance, "needs") ? read_components(instance) : NULL,
                     value_flag(instance, "vgpu"), value_flag(instance, "avoids_gsp")});
    }
}
