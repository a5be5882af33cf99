#include "pack/packages.h"

#include "base/pattern.h"
#include "base/version.h"

#define NAME_START "nvbuild-nvidia-"

/* With a NULL flavor, of all. */
static const struct lock_kernel *newest_kernel(const struct lock *lock, const char *flavor)
{
    const struct lock_kernel *newest = NULL;

    list_each (kernel, &lock->kernels)
        if ((!flavor || text_equal(kernel->flavor, flavor)) &&
            (!newest || version_compare(kernel->release, newest->release) > 0))
            newest = kernel;
    return newest;
}

struct parts parts_of(struct arena *arena, const struct lock *lock, const struct format *format)
{
    struct parts parts = {0};

    if (!format->package_file) {
        list_add(arena, &parts.list, (struct part){PART_WHOLE, NULL});
        return parts;
    }
    list_add(arena, &parts.list, (struct part){PART_DRIVER, newest_kernel(lock, NULL)->release});
    list_each (kernel, &lock->kernels)
        list_add(arena, &parts.list, (struct part){PART_MODULES, kernel->release});
    list_each (kernel, &lock->kernels)
        if (kernel == newest_kernel(lock, kernel->flavor))
            list_add(arena, &parts.list, (struct part){PART_META, kernel->release});
    return parts;
}

const char *part_file_name(struct arena *arena, const struct lock *lock,
                           const struct format *format, struct part part, const char *name)
{
    if (part.kind == PART_WHOLE)
        return arena_printf(arena, "%s%s", name, format->suffix);
    const struct native_package package = native_package_of(arena, lock, part);
    return arena_printf(arena, "%s%s%s", format->package_file(arena, &package),
                        ends_with(name, UNSIGNED_SUFFIX) ? UNSIGNED_SUFFIX : "", format->suffix);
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
        bool is_plain = can_be_a_relation(image->package, image->version);
        list_each (package, &kernel->metapackages)
            is_plain &= can_be_a_relation(package->name, package->version);
        if (!is_plain)
            return fail(STATUS_INPUT, "a package of the kernel %s has no usable name and version",
                        kernel->release);
    }
    return lock->package_revision > 0
               ? 0
               : fail(STATUS_INPUT, "the lock has no package_revision\nResolve it again.");
}

/* Without the epoch, and in the characters that both dpkg and rpm allow. */
static const char *plain_version(struct arena *arena, const char *version)
{
    char *plain = arena_strdup(arena, strchr(version, ':') ? strchr(version, ':') + 1 : version);

    for (char *next = plain; (next = strpbrk(next, "-_^"));)
        *next = '.';
    return plain;
}

/*
 * Each version holds the kernel package's, so it rises with a new kernel. The driver's package
 * records its build, so it also needs a version of its own for each flavor of kernel.
 */
static void describe(struct arena *arena, const struct lock *lock, struct native_package *package)
{
    const char *driver = lock->driver_version, *flavor = package->kernel->flavor;
    const char *kernel = plain_version(arena, package->kernel_package->version);

    switch (package->part.kind) {
    case PART_WHOLE:
    case PART_DRIVER:
        package->name = package->driver_name;
        package->version =
            arena_printf(arena, "%s+%s+%s", driver, kernel, plain_version(arena, flavor));
        package->metadata_directory = path_join(arena, package->directory, METADATA_DIRECTORY);
        package->summary =
            arena_printf(arena, "NVIDIA driver %s, without its kernel modules", driver);
        package->description =
            "The libraries, tools and firmware, and the units that start the\n"
            "driver before kubelet. Several versions can be installed at once.\n";
        break;
    case PART_MODULES:
        package->name = package->modules_name;
        package->version = arena_printf(arena, "%s+%s", driver, kernel);
        package->metadata_directory =
            arena_printf(arena, "%s/" METADATA_DIRECTORY "/" NODE_KERNELS_NAME "/%s",
                         package->directory, package->part.kernel);
        package->summary =
            arena_printf(arena, "NVIDIA %s modules for %s", driver, package->part.kernel);
        package->description = "These kernel modules are compiled already, so the node needs no\n"
                               "compiler and no headers.\n";
        break;
    case PART_META:
        package->name = text_lower(arena, arena_printf(arena, NAME_START "%.*s-%s-%s",
                                                       (int)strcspn(driver, "."), driver,
                                                       flavors_name(lock->modules), flavor));
        package->version = arena_printf(arena, "%s+%s", kernel, driver);
        package->metadata_directory =
            arena_printf(arena, METADATA_DIRECTORY "-packages/%s", package->name);
        package->summary =
            arena_printf(arena, "NVIDIA driver with its %s kernel (metapackage)", flavor);
        package->description = "This metapackage depends on a kernel and on NVIDIA's modules for\n"
                               "it. It keeps a newer kernel back until that has modules too.\n";
        break;
    }
}

struct native_package native_package_of(struct arena *arena, const struct lock *lock,
                                        struct part part)
{
    const char *stored =
        arena_printf(arena, "%s-%s", lock->driver_version, flavors_name(lock->modules));
    struct native_package package = {
        .part = part,
        .arch = lock->arch,
        .revision = arena_printf(arena, "%lld", (long long)lock->package_revision),
        .stored_name = stored,
        .directory = path_join(arena, STORE_DIRECTORY, stored),
        .driver_name = arena_printf(arena, NAME_START "%s-driver", stored),
        /* apt's autoremove keeps a package that is named so for as long as it keeps the kernel. */
        .modules_name =
            text_lower(arena, arena_printf(arena, NAME_START "%s-modules-%s", stored, part.kernel)),
        .kernel = lock->kernels.items,
    };

    list_each (kernel, &lock->kernels)
        if (text_equal(kernel->release, part.kernel))
            package.kernel = kernel;
    package.kernel_package = kernel_package(lock, package.kernel);
    describe(arena, lock, &package);
    return package;
}

const char *package_agent_command(struct arena *arena, const struct native_package *package,
                                  const char *command)
{
    const char *agent =
        arena_printf(arena, "\"${DPKG_ROOT:-}/%s/" AGENT_PATH "\"", package->directory);

    return arena_printf(arena, "[ ! -e %s ] || %s %s %s --root \"${DPKG_ROOT:-/}\"", agent, agent,
                        command, package->stored_name);
}
