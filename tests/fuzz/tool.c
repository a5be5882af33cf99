/* The parsers of nvbuild itself. */
#include <solv/repo.h>

#include "archive/extract.h"
#include "archive/runfile.h"
#include "archive/squashfs.h"
#include "archive/writer.h"
#include "artifact/artifact.h"
#include "artifact/module.h"
#include "base/process.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/command.h"
#include "crypto/digest.h"
#include "crypto/key.h"
#include "crypto/openpgp.h"
#include "disk/disk.h"
#include "distro/apt/apt.h"
#include "fleet/fleet.h"
#include "fuzz.h"
#include "oci/registry.h"
#include "pack/pack.h"
#include "recipe/definition.h"
#include "recipe/read.h"
#include "verify/verify.h"

static void use_lock(struct arena *arena, const struct lock *lock)
{
    autojson json_t *json = lock_to_json(lock);
    const char *text = json_render(arena, json);
    const struct value *root;
    struct lock again;

    require(value_parse_json(arena, "again", text, strlen(text), &root) == 0);
    root->document->is_unverified = true;
    require(lock_from_value(root, &again) == 0);
    require(text_equal(lock_sha256(&again).hex, lock_sha256(lock).hex));
    require(path_is_plain(lock_build_name(arena, lock)) &&
            !strchr(lock_build_name(arena, lock), '/'));
    lock_compile_sha256(lock, lock->kernels.items);
    for (const struct format *const *format = all_formats; *format; format++)
        artifact_tags(arena, &(struct manifest){.format = *format, .lock = *lock});
    const struct artifact driver = {.manifest = {.format = all_formats[0], .lock = *lock}};
    json_decref(sbom_make(arena, &(struct subject){.lock = lock,
                                                   .driver = &driver,
                                                   .identity = identity_of(arena, lock, NULL),
                                                   .name = "name",
                                                   .sha256 = "0"}));
}

static void use_fleet(struct arena *arena, const char *path)
{
    const struct strings paths = strings_of(arena, path);
    struct fleet fleet = {.arena = arena};

    if (!accepted(fleet_read(&fleet, &paths)))
        return;
    fleet_examine(&fleet, &(struct recipes){0}, &(struct wanted_pairs){0});
    const struct fleet_report report = fleet_summarize(&fleet);
    json_decref(fleet_to_json(&report));
    fleet_as_text(&report, false);
    fleet_as_markdown(&report, true);
    fleet_as_html(&report);
}

static void fuzz_json(const struct sample *sample)
{
    struct arena *arena = sample->arena;
    const struct buffer *text = &sample->text;
    struct credentials credentials;
    struct manifest manifest;
    const struct value *root;
    struct lock lock;

    file_describe(arena, sample->path);
    json_decref(bundle_predicate(text->data));
    sbom_identity(arena, text->data);
    use_fleet(arena, sample->path);
    if (!accepted(value_parse_json(arena, "input", text->data, text->size, &root)))
        return;
    root->document->is_unverified = true;
    if (accepted(lock_from_value(root, &lock)))
        use_lock(arena, &lock);
    if (accepted(manifest_parse(arena, "input", text->data, text->size, &manifest))) {
        json_decref(manifest_to_json(&manifest));
        artifact_tags(arena, &manifest);
        use_lock(arena, &manifest.lock);
    }
    /* A helper is a program, and none is to be run. */
    setenv("REGISTRY_AUTH_FILE", sample->path, 1);
    if (!value_get(root, "credsStore") && !value_get(root, "credHelpers"))
        accepted(credentials_find(arena, "registry.example.org", "gpu/driver", &credentials));
}

static void fuzz_yaml(const struct sample *sample)
{
    struct arena *arena = sample->arena;
    struct settings settings = {0};
    struct definition definition;
    struct recipes recipes = {0};
    struct matrix matrix;

    accepted(recipes_add(arena, "input", sample->text.data, sample->text.size, &recipes));
    accepted(definition_read(arena, sample->path, &definition));
    if (accepted(matrix_read(arena, sample->path, &matrix)))
        matrix_target_name(arena, matrix.targets.items);
    require(settings_read_flags(arena, (const char *[]){"--config", sample->path, NULL},
                                &settings) == 0);
    accepted(settings_complete(arena, "build",
                               COMMON_OPTIONS " " SOURCE_OPTIONS " " REQUEST_OPTIONS, &settings));
}

static void fuzz_archives(const struct sample *sample)
{
    autoclose int root_fd = tree_make_directories(sample->scratch_fd, "outside/root");
    autoclose int outside_fd = tree_make_directories(sample->scratch_fd, "outside");
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    struct arena *arena = sample->arena;
    struct runfile runfile;
    struct verdict verdict;
    struct strings names;

    if (accepted(runfile_open(arena, sample->fd, "input", &runfile)))
        accepted(runfile_extract(&runfile, root_fd));
    accepted(extract_package(starts_with(sample->text.data, "!<") ? FILE_DEB : FILE_TAR, sample->fd,
                             "input", root_fd, NULL));
    require(directory_list(arena, outside_fd, "outside", &names) == 0 && names.count == 1);
    require(tree_remove(outside_fd, "root"));
    /* Those two are read by another library and another program. */
    if (!squashfs_detect(sample->fd) && !gpt_detect(sample->fd) &&
        accepted(artifact_open_file(arena, sample->fd, "input", file_in_memory(NULL, 0),
                                    sample->text.size % 2 ? ARTIFACT_CONTENT : ARTIFACT_FACTS,
                                    &artifact)))
        accepted(verify_artifact(arena, &artifact, NULL, &verdict));
}

static void fuzz_binary(const struct sample *sample)
{
    const unsigned char *data = (const unsigned char *)sample->text.data;
    const size_t size = sample->text.size;
    autobuffer struct buffer result = {0};
    struct module_signature signature;
    struct partitions partitions;
    struct elf_facts elf;

    base64_decode(sample->text.data, &result);
    compression_suits_kernel(data, size);
    elf_read(sample->arena, data, size, &elf);
    elf = (struct elf_facts){.versions = {buffer_text(&sample->text), size}};
    modversions_read(sample->arena, &elf, &(struct module_symbols){0});
    if (module_signature_find(data, size, &signature))
        require(signature.content_size + signature.signature_size <= size);
    if (accepted(partitions_read(sample->arena, sample->fd, "input", &partitions)))
        list_each (partition, &partitions)
            require(partition->content.offset + partition->content.size <= (int64_t)size);
}

static void fuzz_indexes(const struct sample *sample)
{
    struct arena *arena = sample->arena;
    const char *text = sample->text.data;
    const struct suite_recipe recipe = {.components = text_split(arena, "main", " ")};
    const struct openpgp_trust trust = {.fingerprints = text_split(arena, "ABCD", " ")};
    struct apt_suite suite = {.recipe = &recipe, .name = "trixie", .root = {"debian", ""}};
    struct runfile_manifest manifest;
    time_t expiry;

    accepted(apt_release_parse(arena, "input", text, arch_find("amd64"), &suite, &expiry));
    accepted(openpgp_check_status(&trust, "input", text, 1));
    if (accepted(runfile_manifest_parse(arena, "input", text, &manifest)))
        list_each (item, &manifest.items)
            require(item->flaw || path_is_plain(item->path));
    os_release_value(arena, text, "ID");
    kernel_config_value(arena, text, "CC_VERSION_TEXT");
    if (starts_with(text, "Package:")) {
        Pool *pool = pool_create();
        pool_setdisttype(pool, DISTTYPE_DEB);
        accepted(apt_packages_parse(repo_create(pool, "input"), "input", &sample->text));
        pool_free(pool);
    }
}

static void fuzz_words(const struct sample *sample)
{
    struct arena *arena = sample->arena;
    const char *text = sample->text.data, *path = path_follow(arena, "os", text);
    const struct strings lines = text_split(arena, text, "\n");
    struct node_settings value = {0};
    struct settings settings = {0};
    struct oci_reference reference;
    struct mirrors mirrors = {0};

    require(!path || !starts_with(path, "../"));
    if (lines.count == 0)
        return;
    accepted(settings_read_flags(arena, lines.items, &settings));
    if (accepted(mirrors_set(arena, &mirrors, "name", text, false))) {
        mirrors_add_credentials(arena, &mirrors, "name", text);
        require(!mirrors.items->url || !strpbrk(mirrors.items->url, " \r\n"));
    }
    if (!node_settings_add(arena, &value, text))
        require(!strchr(value.items->key, '\n') && !strchr(value.items->value, '\n'));
    if (accepted(oci_reference_parse(arena, text, &reference)))
        require(path_is_plain(reference.repository));
    challenge_parameter(arena, text, "realm");
    compiler_major_version(arena, text);
    version_in_ranges(lines.items[0], &lines);
    jobs_within(4, 700 << 20, text, sample->scratch);
}

const struct fuzz_target fuzz_targets[] = {
    {"json", fuzz_json},
    {"yaml", fuzz_yaml},
    {"archives", fuzz_archives},
    {"binary", fuzz_binary},
    {"indexes", fuzz_indexes},
    {"words", fuzz_words},
    {0},
};
