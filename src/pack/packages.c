#include "pack/packages.h"

#include "builtin/builtin.h"

struct parts parts_of(struct arena *arena, const struct lock *lock, const struct format *format)
{
    struct parts parts = {0};

    if (!format->package_file) {
        list_add(arena, &parts, (struct part){PART_WHOLE, NULL});
        return parts;
    }
    list_add(arena, &parts, (struct part){PART_DRIVER, NULL});
    list_add(arena, &parts, (struct part){PART_AGENT, NULL});
    list_each (kernel, &lock->kernels)
        list_add(arena, &parts, (struct part){PART_MODULES, kernel->release});
    list_each (kernel, &lock->kernels) {
        if (kernel != lock_newest_kernel(lock, kernel->flavor))
            continue;
        list_add(arena, &parts, (struct part){PART_RELEASE, kernel->release});
        list_add(arena, &parts, (struct part){PART_META, kernel->release});
    }
    return parts;
}

const char *part_file_name(struct arena *arena, const struct manifest *manifest, const char *name)
{
    const struct format *format = manifest->format;

    if (manifest->part.kind == PART_WHOLE)
        return arena_printf(arena, "%s%s", name, format->suffix);
    const struct native_package package = native_package_of(arena, manifest, 0);
    return arena_printf(arena, "%s%s%s", format->package_file(arena, &package),
                        package.signer ? "" : UNSIGNED_SUFFIX, format->suffix);
}

static const struct lock_input *kernel_package(const struct lock *lock,
                                               const struct lock_kernel *kernel)
{
    return kernel->image_inputs.count > 0
               ? inputs_find(&lock->inputs, kernel->image_inputs.items[0])
               : NULL;
}

static bool can_be_a_relation(const char *name, const char *version)
{
    return name && version && text_is_word(name) &&
           text_has_form(version, "[0-9][A-Za-z0-9._+~^:-]*");
}

int packages_check(const struct lock *lock, const char *format, enum file_type type)
{
    list_each (kernel, &lock->kernels) {
        const struct lock_input *image = kernel_package(lock, kernel);
        if (!image || image->type != type)
            return fail(
                STATUS_TARGET,
                "--format %s needs a kernel that comes as such a package, and %s of %s does "
                "not\nUse --format tar, or the format of that system's own packages.",
                format, kernel->release, lock->os_id);
        if (!can_be_a_relation(image->package, image->version))
            return fail(STATUS_INPUT, "the package of the kernel %s has no usable name and version",
                        kernel->release);
    }
    return 0;
}

int package_check_ids(const struct manifest *manifest, const char *name)
{
    const struct part_ids *ids = &manifest->ids;
    const enum part_kind kind = manifest->part.kind;
    const bool is_meta = kind == PART_META || kind == PART_RELEASE;
    bool has_all = (kind == PART_MODULES || ids->files) && (kind == PART_DRIVER || ids->source);

    has_all &= !(is_meta || kind == PART_AGENT) || (ids->driver && ids->variant);
    has_all &= !manifest->part.kernel || part_ids_modules(ids, manifest->part.kernel);
    if (has_all && (!is_meta || manifest->build_id))
        return manifest->format->check(&manifest->lock);
    return fail(STATUS_INPUT,
                "%s has no ids, as nvbuild before 0.3.0 wrote none\nBuild it again from its lock.",
                name);
}

/* Without the epoch, and in the characters that both dpkg and rpm allow. */
static const char *plain_version(struct arena *arena, const char *version)
{
    char *plain = arena_strdup(arena, strchr(version, ':') ? strchr(version, ':') + 1 : version);

    for (char *next = plain; (next = strpbrk(next, "-_^"));)
        *next = '.';
    return plain;
}

/* NULL without an id. */
static const char *name_with_id(struct arena *arena, const struct manifest *manifest,
                                const char *id, const char *ending)
{
    const struct lock *lock = &manifest->lock;

    if (!id)
        return NULL;
    return text_lower(arena, arena_printf(arena, PACKAGE_NAME_START "%s-%s.%s-%s",
                                          lock->driver_version, flavors_name(lock->modules),
                                          short_id(arena, id, manifest->signer_sha256), ending));
}

static const char *plain_name(struct arena *arena, const struct lock *lock, const char *version,
                              const char *ending)
{
    const char *edition = lock_edition(arena, lock);

    return text_lower(arena, arena_printf(arena, PACKAGE_NAME_START "%s-%s%s%s-%s", version,
                                          flavors_name(lock->modules), edition ? "-" : "",
                                          edition ?: "", ending));
}

static void describe_metapackage(struct arena *arena, const struct manifest *manifest,
                                 const char *flavor, int64_t key_time,
                                 struct native_package *package)
{
    const struct lock *lock = &manifest->lock;
    const char *driver = lock->driver_version,
               *id = short_id(arena, manifest->build_id, package->signer);
    const char *followed =
        package->part.kind == PART_META ? text_before(arena, driver, ".") : driver;

    package->name = plain_name(arena, lock, followed, flavor);
    package->release_name = plain_name(arena, lock, driver, flavor);
    package->version = arena_printf(arena, "%s+%s",
                                    plain_version(arena, package->kernel_package->version), driver);
    /* A later build is an upgrade, and so is the same one with a signature, or a newer key's. */
    package->revision = arena_printf(arena, "%lld.%lld.%lld.%s", (long long)lock->package_revision,
                                     (long long)lock->package_serial, (long long)key_time, id);
    package->file_revision = arena_printf(arena, "%lld.%s", (long long)lock->package_revision, id);
    package->summary =
        arena_printf(arena, "NVIDIA driver %s with its %s kernel (metapackage)", followed, flavor);
    package->description = "This metapackage depends on the newest build of the driver, with\n"
                           "its modules for the newest kernel that has any.\n";
}

static void describe_part(struct arena *arena, const struct lock *lock,
                          struct native_package *package)
{
    const char *driver = lock->driver_version, *kernel = package->part.kernel;

    package->version = driver;
    package->revision = package->file_revision = "1";
    if (package->part.kind == PART_DRIVER) {
        package->name = package->driver_name;
        package->summary = arena_printf(arena, "NVIDIA %s libraries, tools and firmware", driver);
        package->description =
            "These are NVIDIA's own files. They serve every kernel, and several\n"
            "versions can be installed at once.\n";
    } else if (package->part.kind == PART_AGENT) {
        package->name = package->agent_name;
        package->plain_name = plain_name(arena, lock, driver, "driver");
        package->summary = arena_printf(arena, "agent, units and settings for NVIDIA %s", driver);
        package->description =
            "These choose among the installed drivers, start one before kubelet,\n"
            "and keep back a kernel that has no modules.\n";
    } else {
        package->name = package->modules_name;
        package->plain_name =
            plain_name(arena, lock, driver, arena_printf(arena, "modules-%s", kernel));
        package->summary = arena_printf(arena, "NVIDIA %s modules for %s", driver, kernel);
        package->description = "These kernel modules are compiled already, so the node needs no\n"
                               "compiler and no headers.\n";
    }
}

struct native_package native_package_of(struct arena *arena, const struct manifest *manifest,
                                        int64_t key_time)
{
    const struct lock *lock = &manifest->lock;
    const struct part part = manifest->part;
    const struct part_ids *ids = &manifest->ids;
    const struct lock_kernel *own =
        list_find(kernel, &lock->kernels, text_equal(kernel->release, part.kernel));
    struct native_package package = {
        .part = part,
        .arch = lock->arch,
        .driver_version = lock->driver_version,
        .signer = manifest->signer_sha256,
        .driver_name = name_with_id(arena, manifest, ids->files, "driver"),
        .agent_name = name_with_id(arena, manifest, ids->driver, "agent"),
        .any_agent_name = name_with_id(arena, manifest, ids->source, "agent"),
    };

    if (own) {
        package.kernel_package = kernel_package(lock, own);
        /* apt's autoremove keeps a package that is named so for as long as it keeps the kernel. */
        package.modules_name = name_with_id(arena, manifest, part_ids_modules(ids, part.kernel),
                                            arena_printf(arena, "modules-%s", part.kernel));
    }
    if (own && part.kind != PART_MODULES)
        describe_metapackage(arena, manifest, own->flavor, key_time, &package);
    else
        describe_part(arena, lock, &package);
    package.directory = path_join(arena, STORE_DIRECTORY, package.name);
    package.metadata_directory = path_join(arena, package.directory, METADATA_DIRECTORY);
    return package;
}

const char *package_check_command(struct arena *arena, const struct native_package *package)
{
    const char *script = builtin_find("builder/formats/package-check.sh")->data;

    script = text_replace(arena, script, "@VERSION@", package->driver_version);
    return text_replace(arena, strchr(script, '\n') + 1, "@SIGNER@", package->signer ?: "none");
}

static const char *agent_command(struct arena *arena, const char *agent, const char *command,
                                 const char *name)
{
    return arena_printf(arena,
                        "[ ! -e \"${DPKG_ROOT:-}/%s\" ] || \"${DPKG_ROOT:-}/%s\" %s %s --root "
                        "\"${DPKG_ROOT:-/}\"",
                        agent, agent, command, name);
}

const char *package_add_command(struct arena *arena, const struct native_package *package)
{
    if (package->part.kind == PART_AGENT)
        return agent_command(arena, path_join(arena, package->directory, AGENT_PATH), "add-package",
                             package->name);
    /* Until an agent's package has run, the node has no agent that knows such a package. */
    return arena_printf(arena, "[ ! -e \"${DPKG_ROOT:-}/" STORE_SIGNER "\" ] || %s",
                        agent_command(arena, AGENT_PATH, "add-package", package->name));
}

const char *package_remove_command(struct arena *arena, const struct native_package *package)
{
    return agent_command(arena, AGENT_PATH, "remove-package", package->name);
}
