#include "engine/package_set.h"

#include "archive/extract.h"
#include "base/tree.h"
#include "installer/packaged.h"
#include "pack/packages.h"

#define TOGETHER "Put them into one directory, under the names that nvbuild gave them."

static bool has_part(struct arena *arena, const struct manifest *build, const struct manifest *own)
{
    struct manifest part = *build;

    part.part = own->part;
    if (build->format != own->format || package_check_ids(arena, &part, "") < 0)
        return false;
    return text_equal(part_file_name(arena, &part, ""), part_file_name(arena, own, ""));
}

int package_set_find_build(struct arena *arena, const char *path, const struct manifest *manifest,
                           const char **ret)
{
    const char *directory = path_parent(arena, path);
    const char *start =
        arena_printf(arena, PACKAGE_NAME_START "%s-%s-", manifest->lock.driver_version,
                     flavors_name(manifest->lock.modules));
    autoclose int fd = tree_open_root(directory);
    struct strings names;
    int64_t latest = -1;

    TRY(fd);
    TRY(directory_list(arena, fd, directory, &names));
    list_each (name, &names) {
        autoartifact struct artifact other = ARTIFACT_INIT;
        const char *file = path_join(arena, directory, *name);
        if (starts_with(*name, start) && ends_with(*name, manifest->format->suffix) &&
            artifact_open(arena, file, ARTIFACT_METADATA, &other) == 0 && other.manifest.build_id &&
            has_part(arena, &other.manifest, manifest) &&
            other.manifest.lock.package_serial > latest) {
            latest = other.manifest.lock.package_serial;
            *ret = file;
        }
    }
    if (latest >= 0)
        return 0;
    return fail(STATUS_INPUT,
                "%s boots only with the other packages of its build, and its metapackage %s* is "
                "missing\n" TOGETHER,
                path, start);
}

int package_set_find(struct arena *arena, const char *path, const struct manifest *manifest,
                     struct strings *ret)
{
    const struct parts parts = parts_of(arena, &manifest->lock, manifest->format);
    struct manifest one = *manifest;

    list_each (part, &parts.list) {
        if (part->kind == PART_META || part->kind == PART_RELEASE)
            continue;
        one.part = *part;
        TRY(package_check_ids(arena, &one, path));
        const char *file =
            path_join(arena, path_parent(arena, path), part_file_name(arena, &one, ""));
        if (access(file, F_OK) < 0)
            return fail(
                STATUS_INPUT,
                "%s boots only with the other packages of its build, and %s is missing\n" TOGETHER,
                path, file);
        list_add(arena, ret, file);
    }
    return 0;
}

int package_install(struct arena *arena, const struct artifact *package, const char *root)
{
    const struct manifest *manifest = &package->manifest;
    autosysroot struct sysroot opened = {.fd = -1};

    TRY(sysroot_open(arena, root, &opened));
    opened.is_scratch = true;
    TRY(extract_package(package->container == CONTAINER_DEB ? FILE_DEB : FILE_RPM, package->file_fd,
                        package->name, opened.fd, NULL));
    /* The modules come last. */
    return manifest->part.kind == PART_MODULES
               ? packaged_add(&opened, native_package_of(arena, manifest, 0).name)
               : 0;
}
