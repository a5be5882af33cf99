/* The operator format: a precompiled driver image for NVIDIA's GPU Operator, as an OCI layout. */
#include "pack/packing.h"
#include "vm/vm.h"

/* What the Operator's probes and hooks call, and enough besides to look around in the pod. */
static const char applets[] =
    "cat chroot cp dmesg grep ls lsmod mkdir mount mv ps rm sh sleep test";

/* Debian's, whatever the node's OS, as that is where the image's own loader looks. */
static const char *library_directory(struct arena *arena, const struct lock *lock)
{
    return arena_printf(arena, "usr/lib/%s-linux-gnu", lock->arch->name);
}

/* /lib is no link to /usr/lib here, so the pod's mount over /lib/firmware hides nothing. */
static const char *operator_place(struct arena *arena, const struct lock *lock,
                                  const struct payload_entry *entry)
{
    const char *libraries = library_directory(arena, lock);
    const char *path = place_by_role(
        arena, entry, [ROLE_LIBRARY] = libraries, [ROLE_RUNTIME_LIBRARY] = libraries,
        [ROLE_RUNTIME_TOOL] = "usr/sbin", [ROLE_RUNTIME_LICENSE] = "usr/share/licenses",
        [ROLE_FIRMWARE] = "usr/lib/firmware");

    return path || entry->role == ROLE_UNIT ? path : place_in_system(arena, lock, entry);
}

static int operator_add_files(struct packing *packing)
{
    struct arena *arena = packing->arena;
    const char *libraries = library_directory(arena, packing->lock),
               *loader = packing->lock->arch->loader;

    TRY(packing_add_loader_cache(packing, "", libraries));
    strings_each (name, text_split(arena, applets, " "))
        packing_add_link(packing, path_join(arena, "usr/bin", name), "usr/sbin/busybox");
    packing_add_link(packing, "usr/bin/nvidia-driver", "usr/bin/nvbuild-node");
    packing_add_link(packing, loader, path_join(arena, libraries, path_name(loader)));
    packing_add_link(packing, "bin", "usr/bin");
    packing_add_link(packing, "sbin", "usr/sbin");
    return packing_add_text(packing, "etc/passwd", "root:x:0:0:root:/:/bin/sh\n");
}

static void operator_sidecars(const struct pack_job *job, struct sidecars *sidecars)
{
    struct arena *arena = job->arena;

    list_add(
        arena, sidecars,
        (struct sidecar){".operator-values.yaml",
                         format_template(arena, "operator-values.yaml", "version",
                                         job->manifest.lock.driver_version, "name", job->name)});
}

/* As the GPU Operator spells it, from Node Feature Discovery's labels. */
static const char *operator_os(struct arena *arena, const struct lock *lock)
{
    size_t length = strcspn(lock->os_version, word_in(lock->os_id, "rhel rocky ol") ? "." : "");

    return arena_printf(arena, "%s%.*s", lock->os_id, (int)length, lock->os_version);
}

static struct strings tags_for(struct arena *arena, const struct lock *lock, const char *driver)
{
    return strings_map(
        arena, kernel, &lock->kernels,
        arena_printf(arena, "%s-%s-%s", driver, kernel->release, operator_os(arena, lock)));
}

static struct strings operator_tags(struct arena *arena, const struct lock *lock)
{
    return tags_for(arena, lock, text_before(arena, lock->driver_version, "."));
}

static struct strings operator_version_tags(struct arena *arena, const struct lock *lock)
{
    return tags_for(arena, lock, lock->driver_version);
}

static int operator_deploy(const struct artifact *artifact, int root_fd)
{
    if (!tree_has(root_fd, "usr/bin/podman"))
        return fail(
            STATUS_TARGET,
            "this system's guest has no podman to run the driver's pod\n"
            "Build with --format operator,tar, and test the tarball, which has the same modules.");
    struct oci_image image = artifact->image;
    autoclose int fd = TRY(tree_create(root_fd, GUEST_IMAGE_PATH));
    image.tags = (struct strings){TEXTS("driver"), 1, 0};
    autoarena struct arena arena = {0};
    return oci_layout_write(&arena, &image, fd, GUEST_IMAGE_PATH);
}

const struct format operator_format = {
    .name = "operator",
    .mock_only = true,
    .suffix = ".operator.tar",
    .container = CONTAINER_OCI,
    .media_type = OCI_LAYER,
    .metadata_directory = METADATA_DIRECTORY,
    .place = operator_place,
    .write = packing_write_image,
    .image_config =
        "{\"Entrypoint\": [\"nvidia-driver\", \"init\"], \"Env\": "
        "[\"PATH=/usr/local/bin:/usr/sbin:/usr/bin\", \"NVIDIA_VISIBLE_DEVICES=void\"]}",
    .needs_runtime = true,
    .add_files = operator_add_files,
    .sidecar_suffixes = ".operator-values.yaml",
    .add_sidecars = operator_sidecars,
    .tags = operator_tags,
    .version_tags = operator_version_tags,
    .deploy = operator_deploy,
    .needs_large_guest = true,
};
