/* The checks that the kernel makes when it loads a module. */
#include "archive/writer.h"
#include "verify/verify.h"

struct module {
    const char *path;
    bool is_companion;
    struct module_facts facts;
};

/* The modules that are loaded together: one kernel's, of one flavor. */
struct module_set {
    const struct kernel_record *kernel;
    enum flavors flavor;
    LIST(struct module) modules;
};

/* The kernel spells '-' as '_' in module names. */
static bool same_module_name(struct arena *arena, const char *a, const char *b)
{
    return a && text_equal(text_replace(arena, a, "-", "_"), text_replace(arena, b, "-", "_"));
}

static const char *name_in_path(struct arena *arena, const char *path)
{
    return text_before(arena, path_name(path), ".");
}

static void check_compression(struct inspection *inspection, const struct kernel_record *kernel,
                              const char *path, const struct mapping *stored)
{
    const char *method = compression_detect(stored->data, stored->size);
    const char *suffix = compression_suffix(compression_find(method));

    if (!ends_with(path, arena_printf(inspection->arena, ".ko%s", suffix)))
        add_fault(inspection, "files", path, "its name does not fit its compression (%s)", method);
    if (!text_equal(method, "none") && (!text_equal(method, kernel->compression) ||
                                        !compression_suits_kernel(stored->data, stored->size)))
        add_fault(inspection, "files", path, "the kernel cannot decompress this form of %s",
                  method);
}

static void check_signature(struct inspection *inspection, const struct kernel_record *kernel,
                            const char *path, const struct mapping *plain)
{
    struct module_signature found;
    const char *fault = NULL;

    if (!module_signature_find(plain->data, plain->size, &found))
        fault = "its signature is malformed";
    else if (!inspection->certificate)
        return;
    else if (!found.signature)
        fault = "it is not signed";
    else if (!EVP_PKEY_is_a(X509_get0_pubkey(inspection->certificate), "RSA") &&
             !kernel->accepts_ecdsa)
        fault = "the kernel can check only RSA signatures";
    else
        fault = signature_check(inspection->certificate, kernel->signature_hash, plain->data,
                                found.content_size, found.signature, found.signature_size);
    if (fault)
        add_fault(inspection, "signature", path, "%s", fault);
}

static bool is_companion(const struct module_set *set, const char *name)
{
    return list_any(build, &set->kernel->builds,
                    build->flavor == set->flavor && strings_contain(&build->extra, name));
}

static int load_module(struct inspection *inspection, struct module_set *set, const char *path)
{
    automapping struct mapping stored = {0};
    automapping struct mapping plain = {0};
    struct module module = {
        .path = path, .is_companion = is_companion(set, name_in_path(inspection->arena, path))};
    struct elf_facts elf;

    if (!TRY(artifact_map(inspection->artifact, path, &stored)))
        return 0;
    check_compression(inspection, set->kernel, path, &stored);
    autoclose int fd = TRY(artifact_plain_module(path, &stored));
    mapping_close(&stored);
    TRY(mapping_open_whole(&plain, fd, path));
    check_signature(inspection, set->kernel, path, &plain);
    if (!elf_read(inspection->arena, plain.data, plain.size, &elf))
        return fail(STATUS_INPUT, "it is not a kernel module");
    check_architecture(inspection, path, &elf);
    TRY(module_read(inspection->arena, fd, "it", &module.facts));
    list_add(inspection->arena, &set->modules, module);
    inspection->verdict.modules++;
    return 0;
}

static void check_identity(struct inspection *inspection, const struct module_set *set,
                           const struct module *module)
{
    const struct module_facts *facts = &module->facts;
    const char *version = inspection->manifest->lock.driver_version;
    const char *name = name_in_path(inspection->arena, module->path);
    bool is_core = text_equal(name, "nvidia");

    /* A dkms.conf may give a module's file another name. */
    if (module->is_companion ? !facts->name || !text_is_word(facts->name)
                             : !same_module_name(inspection->arena, facts->name, name))
        add_fault(inspection, "files", module->path, "it holds the module %s",
                  facts->name ?: "(no name)");
    if (!text_equal(facts->vermagic, set->kernel->vermagic))
        add_fault(inspection, "vermagic", module->path, "its vermagic is \"%s\", not \"%s\"",
                  facts->vermagic ?: "", set->kernel->vermagic);
    /* In old drivers, some of the other modules carry no version. */
    if ((facts->version || is_core) && !module->is_companion &&
        !text_equal(facts->version, version))
        add_fault(inspection, "version", module->path, "its version is %s, not %s",
                  facts->version ?: "missing", version);
    if (is_core && module_is_gpl_compatible(facts) != (set->flavor == FLAVORS_OPEN))
        add_fault(inspection, "version", module->path,
                  "its license tag \"%s\" is not that of the %s module", facts->license ?: "",
                  flavors_name(set->flavor));
    /* A package of modules leaves the firmware to the driver's. */
    list_each (firmware, &facts->firmware)
        if (inspection->manifest->part.kind == PART_WHOLE &&
            !find_by_name(inspection, ROLE_FIRMWARE, *firmware))
            add_fault(inspection, "completeness", module->path,
                      "it needs the firmware %s, which is missing", *firmware);
}

/* Who exports the symbol: another module of the set, else the kernel. */
static bool find_export(struct arena *arena, const struct module_set *set, const char *name,
                        struct kernel_symbol *ret)
{
    const struct kernel_symbol *in_kernel = kernel_find_symbol(set->kernel, name);

    list_each (module, &set->modules) {
        const struct module_symbol *export = module_find_symbol(&module->facts.exports, name);
        if (export) {
            *ret = (struct kernel_symbol){name, export->crc, name_in_path(arena, module->path),
                                          false, NULL};
            return true;
        }
    }
    if (in_kernel)
        *ret = *in_kernel;
    return in_kernel != NULL;
}

static bool depends_on(struct arena *arena, const struct module_facts *facts, const char *provider)
{
    return text_equal(provider, "vmlinux") ||
           list_any(dependency, &facts->depends, same_module_name(arena, *dependency, provider));
}

static void check_import(struct inspection *inspection, const struct module_set *set,
                         const struct module *module, const struct module_symbol *import)
{
    const char *path = module->path, *name = import->name;
    struct kernel_symbol export;

    inspection->verdict.symbols++;
    if (!find_export(inspection->arena, set, name, &export)) {
        /* The x86 loader ignores this one, which some assemblers leave behind. */
        if (!import->weak && !text_equal(name, "_GLOBAL_OFFSET_TABLE_"))
            add_fault(inspection, "symbols", path, "it needs %s, which nothing exports", name);
        return;
    }
    if (set->kernel->modversions && !module->facts.unread_versions && import->crc != export.crc)
        add_fault(inspection, "symbols", path, "it wants %s with the CRC 0x%08x, and %s has 0x%08x",
                  name, import->crc, export.provider, export.crc);
    if (export.gpl_only && !module_is_gpl_compatible(&module->facts))
        add_fault(inspection, "symbols", path, "it needs %s, which is for GPL modules only", name);
    if (export.namespace && !strings_contain(&module->facts.namespaces, export.namespace))
        add_fault(inspection, "symbols", path, "it needs %s without importing the namespace %s",
                  name, export.namespace);
    /* A companion's own list may name a placeholder. depmod and the agent go by its symbols. */
    if (!module->is_companion && !depends_on(inspection->arena, &module->facts, export.provider))
        add_fault(inspection, "symbols", path, "it needs %s without depending on the module %s",
                  name, export.provider);
}

/* A module that uses a proprietary one counts as proprietary itself. */
static void check_taint(struct inspection *inspection, const struct module_set *set,
                        const struct module *module)
{
    const char *gpl_only = NULL, *proprietary = NULL;

    list_each (import, &module->facts.imports) {
        const struct kernel_symbol *symbol = kernel_find_symbol(set->kernel, import->name);
        gpl_only = symbol && symbol->gpl_only ? import->name : gpl_only;
        list_each (other, &set->modules)
            if (!module_is_gpl_compatible(&other->facts) &&
                module_find_symbol(&other->facts.exports, import->name))
                proprietary = import->name;
    }
    if (gpl_only && proprietary && module_is_gpl_compatible(&module->facts))
        add_fault(inspection, "symbols", module->path,
                  "it needs both %s, which is for GPL modules only, and a proprietary module's %s; "
                  "use --modules open",
                  gpl_only, proprietary);
}

/* The kernel takes no second module of a name, and none that exports a symbol a second time. */
static void check_conflicts(struct inspection *inspection, const struct module_set *set,
                            const struct module *module)
{
    list_each (other, &set->modules) {
        if (other == module)
            continue;
        const char *shared =
            list_lookup(export, &module->facts.exports,
                        module_find_symbol(&other->facts.exports, export->name), export->name);
        if (shared)
            add_fault(inspection, "symbols", module->path,
                      "it exports %s, as %s does; if it is a placeholder, name the other modules "
                      "in the BUILT_MODULE_NAME of a dkms.conf",
                      shared, path_name(other->path));
        if (text_equal(module->facts.name, other->facts.name))
            add_fault(inspection, "files", module->path, "it holds the same module as %s",
                      path_name(other->path));
    }
}

static void check_presence(struct inspection *inspection, const struct module_set *set)
{
    struct strings needed = strings_of(inspection->arena, "nvidia", "nvidia-uvm");

    list_each (build, &set->kernel->builds)
        if (build->flavor == set->flavor)
            strings_merge(inspection->arena, &needed, &build->modules);
    list_each (name, &needed)
        if (!list_any(module, &set->modules,
                      text_equal(name_in_path(inspection->arena, module->path), *name)))
            add_fault(inspection, "completeness", set->kernel->release,
                      "there is no usable %s module %s for this kernel", flavors_name(set->flavor),
                      *name);
}

static void check_has_versions(struct inspection *inspection, const struct module_set *set,
                               const struct module *module)
{
    if (module->facts.unread_versions)
        strings_add_once(inspection->arena, &inspection->verdict.not_checked,
                         arena_printf(inspection->arena, "the symbol versions for %s: %s",
                                      set->kernel->release, module->facts.unread_versions));
    else if (!module_find_symbol(&module->facts.imports, "module_layout"))
        add_fault(inspection, "symbols", module->path, "it has no symbol versions");
}

static int check_set(struct inspection *inspection, struct module_set *set)
{
    list_each (file, &inspection->manifest->files) {
        if (!text_equal(file->kernel, set->kernel->release) || file->flavor != set->flavor)
            continue;
        int result = load_module(inspection, set, file->path);
        if (result == -STATUS_INPUT)
            add_fault(inspection, "files", file->path, "%s", error_text());
        else
            TRY(result);
    }
    check_presence(inspection, set);
    list_each (module, &set->modules) {
        check_identity(inspection, set, module);
        if (module->is_companion) {
            check_taint(inspection, set, module);
            check_conflicts(inspection, set, module);
        }
        if (set->kernel->modversions)
            check_has_versions(inspection, set, module);
        list_each (import, &module->facts.imports)
            check_import(inspection, set, module, import);
    }
    return 0;
}

int check_modules(struct inspection *inspection)
{
    const struct manifest *manifest = inspection->manifest;
    struct strings releases = {0};

    list_each (locked, &manifest->lock.kernels) {
        const struct kernel_record *kernel = manifest_find_kernel(manifest, locked->release);
        if (manifest->part.kind != PART_WHOLE &&
            (manifest->part.kind != PART_MODULES ||
             !text_equal(manifest->part.kernel, locked->release)))
            continue;
        list_add(inspection->arena, &releases, locked->release);
        if (!kernel) {
            add_fault(inspection, "completeness", locked->release,
                      "the manifest has nothing for this kernel");
            continue;
        }
        flavors_each (flavor, manifest->lock.modules)
            TRY(check_set(inspection, &(struct module_set){.kernel = kernel, .flavor = flavor}));
    }
    list_each (file, &manifest->files)
        if (file->kernel &&
            (!strings_contain(&releases, file->kernel) || !(manifest->lock.modules & file->flavor)))
            add_fault(inspection, "files", file->path,
                      "it is for a kernel or flavor not in the lock");
    return 0;
}
