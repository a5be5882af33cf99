#include "artifact/manifest.h"

const struct kernel_record *manifest_find_kernel(const struct manifest *manifest,
                                                 const char *release)
{
    return list_find(kernel, &manifest->kernels, text_equal(kernel->release, release));
}

const struct kernel_symbol *kernel_find_symbol(const struct kernel_record *kernel, const char *name)
{
    return list_find(symbol, &kernel->symbols, text_equal(symbol->name, name));
}

struct identity manifest_identity(const struct manifest *manifest)
{
    return (struct identity){.build_id = manifest->build_id,
                             .aspects = manifest->build_aspects,
                             .signer = manifest->signer_sha256};
}

struct strings manifest_fixes(struct arena *arena, const struct manifest *manifest)
{
    struct strings fixes = {0};

    list_each (kernel, &manifest->kernels)
        list_each (build, &kernel->builds)
            strings_merge(arena, &fixes, &build->fixes);
    return fixes;
}

static json_t *symbols_json(const struct kernel_record *kernel)
{
    json_t *symbols = json_object();

    list_each (symbol, &kernel->symbols) {
        json_t *object =
            json_pack("{so so sb}", "crc", json_sprintf("0x%08x", symbol->crc), "provider",
                      json_text(symbol->provider), "gpl_only", symbol->gpl_only);
        json_set_text(object, "namespace", symbol->namespace);
        json_object_set_new(symbols, symbol->name, object);
    }
    return symbols;
}

json_t *kernel_record_to_json(const struct kernel_record *kernel)
{
    json_t *object = json_object();

    json_t *builds = json_map(
        build, &kernel->builds,
        json_pack("{ss so* so* so so* so so}", "flavor", flavors_name(build->flavor), "accelerated",
                  build->mode_is_unknown ? NULL : json_boolean(build->accelerated), "fell_back",
                  build->fell_back ? json_true() : NULL, "modules", json_texts(&build->modules),
                  "extra", build->extra.count > 0 ? json_texts(&build->extra) : NULL, "fixes",
                  json_texts(&build->fixes), "patches", json_texts(&build->patches)));
    json_set_text(object, "release", kernel->release);
    json_set_text(object, "vermagic", kernel->vermagic);
    json_object_set_new(object, "modversions", json_boolean(kernel->modversions));
    json_set_text(object, "signature_hash", kernel->signature_hash);
    json_object_set_new(object, "accepts_ecdsa", json_boolean(kernel->accepts_ecdsa));
    json_set_text(object, "compression", kernel->compression);
    if (kernel->squashfs_zstd)
        json_object_set_new(object, "squashfs_zstd", json_true());
    json_set_text(object, "kernel_compiler", kernel->kernel_compiler);
    json_set_text(object, "compiler", kernel->compiler);
    json_set_text(object, "linker", kernel->linker);
    json_object_set_new(object, "builds", builds);
    json_object_set_new(object, "symbols", symbols_json(kernel));
    return object;
}

static json_t *file_json(const struct manifest_file *file)
{
    json_t *object = json_object();

    json_set_text(object, "path", file->path);
    json_set_text(object, "type", file->target ? "symlink" : "file");
    json_set_text(object, "role", role_names[file->role]);
    json_set_text(object, "kernel", file->kernel);
    json_set_text(object, "flavor", flavors_name(file->flavor));
    json_set_text(object, "target", file->target);
    if (!file->target) {
        json_object_set_new(object, "mode", json_sprintf("%04o", file->mode));
        json_object_set_new(object, "size", json_integer(file->size));
        json_set_text(object, "sha256", file->sha256);
    }
    return object;
}

/* NULL for an artifact that is no package. */
static json_t *package_json(const struct manifest *manifest)
{
    return manifest->part.kind == PART_WHOLE
               ? NULL
               : json_pack("{ss ss* ss}", "part", part_names[manifest->part.kind], "kernel",
                           manifest->part.kernel, "control_sha256", manifest->control_sha256);
}

static json_t *ids_json(const struct part_ids *ids)
{
    json_t *modules = ids->modules.count > 0 ? json_object() : NULL;

    list_each (one, &ids->modules)
        json_set_text(modules, one->kernel, one->id);
    if (!ids->files && !ids->source)
        return NULL;
    return json_pack("{ss* ss* ss* ss* so*}", "files", ids->files, "source", ids->source, "variant",
                     ids->variant, "driver", ids->driver, "modules", modules);
}

json_t *manifest_to_json(const struct manifest *manifest)
{
    json_t *signer = json_null();

    json_t *kernels = json_map(kernel, &manifest->kernels, kernel_record_to_json(kernel));
    json_t *files = json_map(file, &manifest->files, file_json(file));
    if (manifest->signer_sha256)
        signer = json_pack("{so ss}", "subject", json_text(manifest->signer_subject), "sha256",
                           manifest->signer_sha256);
    return must_allocate(json_pack(
        "{ss sI ss ss* ss* so* s{ss ss} so ss* so* so so so}", "format", "nvbuild-manifest",
        "version", (json_int_t)manifest->version, "artifact", manifest->format->name, "build_id",
        manifest->build_id, "build_aspects", manifest->build_aspects, "ids",
        ids_json(&manifest->ids), "tools", "nvbuild", manifest->nvbuild_version, "packers",
        manifest->packers, "signer", signer, "image_config_sha256", manifest->image_config_sha256,
        "package", package_json(manifest), "kernels", kernels, "files", files, "lock",
        lock_to_json(&manifest->lock)));
}

static struct kernel_symbol read_symbol(const struct value *element)
{
    struct kernel_symbol symbol = {.name = element->key};

    symbol.crc = (uint32_t)value_in_base(element, "crc", 16, UINT32_MAX);
    symbol.provider = value_text(element, "provider");
    symbol.gpl_only = value_flag(element, "gpl_only");
    symbol.namespace = value_optional(value_text, element, "namespace");
    return symbol;
}

static struct module_build read_build(const struct value *element)
{
    struct module_build build = {.flavor = flavor_from_value(element, "flavor")};

    build.accelerated = value_flag(element, "accelerated");
    build.mode_is_unknown = !value_get(element, "accelerated");
    build.fell_back = value_flag(element, "fell_back");
    build.modules = value_strings(element, "modules");
    build.extra = value_strings(element, "extra");
    build.fixes = value_strings(element, "fixes");
    build.patches = value_strings(element, "patches");
    return build;
}

struct kernel_record kernel_record_from_value(const struct value *element)
{
    struct kernel_record kernel = {.release = value_word(element, "release")};

    kernel.vermagic = value_text(element, "vermagic");
    kernel.modversions = value_flag(element, "modversions");
    kernel.signature_hash = value_word(element, "signature_hash");
    kernel.accepts_ecdsa = value_flag(element, "accepts_ecdsa");
    kernel.compression = value_choice(element, "compression", "none gzip xz zstd");
    kernel.squashfs_zstd = value_flag(element, "squashfs_zstd");
    kernel.kernel_compiler = value_text(element, "kernel_compiler");
    kernel.compiler = value_text(element, "compiler");
    kernel.linker = value_text(element, "linker");
    value_each (build, value_list(element, "builds"))
        list_add(element->document->arena, &kernel.builds, read_build(build));
    value_each (symbol, value_map(element, "symbols"))
        list_add(element->document->arena, &kernel.symbols, read_symbol(symbol));
    return kernel;
}

static void read_package(const struct value *value, struct manifest *manifest)
{
    manifest->part = (struct part){(enum part_kind)value_enum(value, "part", part_names),
                                   value_optional(value_word, value, "kernel")};
    manifest->control_sha256 = value_sha256(value, "control_sha256");
    const bool has_kernel = manifest->part.kernel || (manifest->part.kind != PART_DRIVER &&
                                                      manifest->part.kind != PART_AGENT);
    if (manifest->part.kind == PART_WHOLE ||
        (has_kernel && !manifest_find_kernel(manifest, manifest->part.kernel)))
        value_fail(value, "it names no part of this build");
}

/* A manifest only describes, so keys that a later release adds are passed over. */
int manifest_parse(struct arena *arena, const char *name, const char *text, size_t size,
                   struct manifest *ret)
{
    struct manifest manifest = {0};
    const struct value *root;

    TRY(value_parse_json(arena, name, text, size, &root));
    root->document->is_unverified = true;
    value_check_format(root, "nvbuild-manifest", MANIFEST_VERSION);
    manifest.version = value_number(root, "version");
    manifest.ids = part_ids_from_value(root);
    manifest.format = format_from_value(root, "artifact");
    manifest.build_id = value_optional(value_sha256, root, "build_id");
    manifest.build_aspects = value_optional(value_text, root, "build_aspects");
    manifest.image_config_sha256 = value_optional(value_sha256, root, "image_config_sha256");
    manifest.nvbuild_version = value_text(value_map(root, "tools"), "nvbuild");
    manifest.packers = value_text(value_map(root, "tools"), "packers");
    if (value_get(root, "signer")) {
        manifest.signer_subject = value_text(value_map(root, "signer"), "subject");
        manifest.signer_sha256 = value_sha256(value_map(root, "signer"), "sha256");
    }
    value_each (kernel, value_list(root, "kernels"))
        list_add(arena, &manifest.kernels, kernel_record_from_value(kernel));
    if (manifest.format && manifest.format->package_file)
        read_package(value_map(root, "package"), &manifest);
    value_each (file, value_list_within(root, "files", MANIFEST_FILE_LIMIT))
        list_add(arena, &manifest.files, manifest_file_from_value(file));

    TRY(lock_from_value(value_map(root, "lock"), &manifest.lock));
    if (manifest.lock.kernels.count == 0 &&
        (manifest.part.kind == PART_WHOLE || manifest.part.kernel))
        return fail(STATUS_INPUT, "%s: its lock has no kernel", name);
    *ret = manifest;
    return 0;
}
