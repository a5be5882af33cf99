/* The deb format: packages for apt. pack/packages.h says what they hold. */
#include "pack/packing.h"
#include "protocol/offer.h"
#include "repository/repository.h"

/* The field needs an address, and this domain is reserved for one that leads nowhere. */
#define MAINTAINER "nvbuild <nobody@nvbuild.invalid>"

/* Debian's, Ubuntu's and NVIDIA's packages of any version have or provide one of these names. */
static const char conflicting[] =
    "cuda-drivers, libcuda1, libnvidia-ml1, nvidia-alternative, nvidia-alternative-any, "
    "nvidia-dkms-kernel, nvidia-driver, "
    "nvidia-kernel-common, nvidia-kernel-dkms, nvidia-open, nvidia-open-kernel-dkms, "
    "nvidia-persistenced, nvidia-prebuilt-kernel, nvidia-smi, nvidia-utils";

/*
 * What other packages depend on or recommend; to meet either, apt would take Debian's driver in our
 * place. None is a name above, or our own versions would conflict.
 */
static const char provided[] =
    "libcuda.so.1 (= {version}), libcuda1-any, libnvidia-ml.so.1 (= {version}), "
    "libnvcuvid1 (= {version}), nvidia-modprobe (= {version}), nvidia-opencl-icd, opencl-icd";

static int deb_check(const struct lock *lock)
{
    return packages_check(lock, "deb", FILE_DEB);
}

static const char *deb_file(struct arena *arena, const struct native_package *package)
{
    return arena_printf(arena, "%s_%s-%s_%s", package->name, package->version,
                        package->file_revision, package->arch->alias);
}

static int add_changelog(struct packing *packing, const char *path)
{
    const struct native_package *package = &packing->package;
    const char *text =
        arena_printf(packing->arena,
                     "%s (%s-%s) unstable; urgency=medium\n\n  * Built by nvbuild.\n\n"
                     " -- " MAINTAINER "  Sat, 01 Jan 2000 00:00:00 +0000\n",
                     package->name, package->version, package->revision);
    autocompressor struct compressor *compressor = NULL;

    TRY(packing_add_text(packing, path, ""));
    autoclose int fd = TRY(tree_create(
        packing->root_fd, packing->entries.items[packing->entries.count - 1].entry.source));
    TRY(compressor_open(compression_find("gzip"), fd, path, 1, &compressor));
    TRY(compressor_write(compressor, text, strlen(text)));
    return compressor_finish(compressor);
}

static int deb_add_files(struct packing *packing)
{
    struct arena *arena = packing->arena;
    const struct native_package *package = &packing->package;
    const char *directory = path_join(arena, "usr/share/doc", package->name);

    TRY(packing_add_text(packing, path_join(arena, directory, "copyright"),
                         format_template(arena, "package-license.txt", NULL)));
    return add_changelog(packing, path_join(arena, directory, "changelog.Debian.gz"));
}

static const char *relations_of(struct arena *arena, const struct native_package *package)
{
    const char *image = package->kernel_package ? package->kernel_package->package : "";

    switch (package->part.kind) {
    case PART_AGENT:
        return arena_printf(arena, "Depends: %s, kmod\nProvides: %s, %s\n", package->driver_name,
                            package->any_agent_name, package->plain_name);
    case PART_MODULES:
        return arena_printf(arena, "Depends: %s, %s | %s-unsigned | %s\nProvides: %s\n",
                            package->any_agent_name, image, image,
                            text_replace(arena, image, "-image-", "-image-unsigned-"),
                            package->plain_name);
    case PART_RELEASE:
        return arena_printf(arena, "Depends: %s, %s\n", package->agent_name, package->modules_name);
    case PART_META:
        return arena_printf(arena, "Depends: %s, %s, %s\n", package->agent_name,
                            package->modules_name, package->release_name);
    default:
        return arena_printf(arena, "Depends: libc6\nProvides: %s\nConflicts: %s\n",
                            text_replace(arena, provided, "{version}", package->driver_version),
                            conflicting);
    }
}

/* In KiB. The metadata is left out, as the manifest holds this text's hash. */
static int64_t installed_size(const struct packing *packing)
{
    int64_t size = 0;

    list_each (placed, &packing->entries) {
        struct stat info;
        if (placed->entry.source && placed->entry.role != ROLE_METADATA &&
            fstatat(packing->root_fd, placed->entry.source, &info, AT_SYMLINK_NOFOLLOW) == 0)
            size += info.st_size / 1024 + 1;
    }
    return size;
}

static const char *control_text(const struct packing *packing)
{
    const struct native_package *package = &packing->package;
    struct arena *arena = packing->arena;
    const char *offer = package_offer(packing);

    return arena_printf(arena,
                        "Package: %s\nVersion: %s-%s\nArchitecture: %s\nMaintainer: " MAINTAINER
                        "\nInstalled-Size: %lld\n%sSection: non-free/%s\nPriority: optional\n"
                        "%sDescription: %s\n %s\n",
                        package->name, package->version, package->revision, package->arch->alias,
                        (long long)installed_size(packing), relations_of(arena, package),
                        package->release_name ? "metapackages" : "kernel",
                        offer ? arena_printf(arena, OFFER_FIELD ": %s\n", offer) : "",
                        package->summary,
                        text_replace(arena, text_trim(arena, package->description), "\n", "\n "));
}

static int add_member(struct writer *writer, const char *name, mode_t mode, const char *text)
{
    return writer_add(writer,
                      &(struct writer_entry){.path = name, .mode = S_IFREG | mode, .text = text});
}

/* `actions` is a pattern for the script's first argument. */
static int add_script(const struct packing *packing, struct writer *writer, const char *name,
                      const char *actions, const char *command)
{
    return add_member(writer, name, 0755,
                      arena_printf(packing->arena,
                                   "#!/bin/sh\nset -e\ncase \"$1\" in\n%s)\n    %s\n    ;;\nesac\n",
                                   actions, command));
}

static int add_scripts(const struct packing *packing, struct writer *writer)
{
    const struct native_package *package = &packing->package;
    struct arena *arena = packing->arena;

    TRY(add_script(packing, writer, "postinst", "configure", package_add_command(arena, package)));
    if (package->part.kind == PART_AGENT || package->part.kind == PART_MODULES)
        TRY(add_script(packing, writer, "postrm", "remove",
                       package_remove_command(arena, package)));
    return add_script(packing, writer, "preinst", "install | upgrade",
                      package_check_command(arena, package));
}

static int write_control(const struct packing *packing, int fd, struct hash *ret)
{
    autodigest struct digest plain = {0};
    autowriter struct writer writer = {0};

    TRY(writer_open(&writer, "zstd", fd, "the control archive", 1));
    digest_start(&plain);
    writer.plain = &plain;
    TRY(add_member(&writer, "control", 0644, control_text(packing)));
    TRY(add_scripts(packing, &writer));
    TRY(writer_finish(&writer));
    *ret = digest_result(&plain);
    return 0;
}

static int deb_hash_control(const struct packing *packing, struct hash *ret)
{
    autoclose int fd = TRY(tree_create(packing->root_fd, "control"));

    return write_control(packing, fd, ret);
}

static int deb_write_package(const struct packing *packing, int fd, const char *name)
{
    autoclose int control_fd = TRY(tree_create(packing->root_fd, "control"));
    autoclose int data_fd = TRY(tree_create(packing->root_fd, "layer"));
    struct hash hash;

    TRY(write_control(packing, control_fd, &hash));
    TRY(packing_write_tarball(packing, data_fd, name));
    return deb_write(control_fd, data_fd, fd, name);
}

const struct format deb_format = {
    .name = "deb",
    .suffix = ".deb",
    .container = CONTAINER_DEB,
    .metadata_directory = METADATA_DIRECTORY,
    .place = place_in_system,
    .write = deb_write_package,
    .package_file = deb_file,
    .hash_control = deb_hash_control,
    .indexer = &apt_indexer,
    .check = deb_check,
    .deploy = deploy_by_unpacking,
    .add_files = deb_add_files,
};
