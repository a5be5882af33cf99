#include "artifact/shape.h"

#include "artifact/talos.h"
#include "oci/push.h"

const struct shape shapes[] = {
    {"tar", ".tar.zst", CONTAINER_TAR, METADATA_FOLDER, "application/vnd.nvbuild.tar.v1.tar+zstd"},
    {"sysext", ".raw", CONTAINER_SQUASHFS, METADATA_FOLDER, "application/vnd.nvbuild.sysext.v1"},
    {"talos", ".talos.tar", CONTAINER_OCI, TALOS_ROOT TALOS_PREFIX "/share/nvbuild", OCI_LAYER},
    {"operator", ".operator.tar", CONTAINER_OCI, METADATA_FOLDER, OCI_LAYER},
    {"gke", ".gke.tar.zst", CONTAINER_TAR, GKE_PREFIX "/share/nvbuild",
     "application/vnd.nvbuild.gke.v1.tar+zstd"},
    {0},
};

const struct shape *shape_of(const char *format)
{
    for (const struct shape *shape = shapes; shape->format; shape++)
        if (text_equal(shape->format, format))
            return shape;
    abort();
}

/* As the GPU Operator spells it, from Node Feature Discovery's labels. */
static const char *operator_os(struct arena *arena, const struct lock *lock)
{
    size_t length = strcspn(lock->os_version, word_in(lock->os_id, "rhel rocky ol") ? "." : "");

    return arena_printf(arena, "%s%.*s", lock->os_id, (int)length, lock->os_version);
}

struct strings artifact_tags(struct arena *arena, const struct manifest *manifest)
{
    const struct lock *lock = &manifest->lock;
    const char *driver = lock->driver_version;
    struct strings tags = {0};

    if (text_equal(manifest->format, "operator"))
        list_each (kernel, &lock->kernels)
            list_add(arena, &tags,
                     arena_printf(arena, "%.*s-%s-%s", (int)strcspn(driver, "."), driver,
                                  kernel->release, operator_os(arena, lock)));
    else if (text_equal(manifest->format, "talos"))
        list_add(arena, &tags, talos_extension_version(arena, lock));
    else
        list_add(arena, &tags,
                 arena_printf(arena, "%s-%s", manifest->format,
                              after_prefix(lock_build_name(arena, lock), "nvidia-")));
    list_each (tag, &tags)
        *tag = oci_tag_from(arena, *tag);
    return tags;
}

json_t *artifact_annotations(struct arena *arena, const struct manifest *manifest)
{
    const struct lock *lock = &manifest->lock;
    const char *kind = arena_printf(arena, "%s %s %s:%s", manifest->format, lock->driver_version,
                                    lock->os_id, lock->os_version);

    return must_allocate(json_pack("{ss ss ss ss}", "org.opencontainers.image.version",
                                   lock->driver_version, ANNOTATION_KIND, kind, ANNOTATION_ARCH,
                                   lock->arch->name, ANNOTATION_LOCK, lock_sha256(lock).hex));
}

struct hash image_config_hash(const json_t *config)
{
    autofree char *text = config ? json_dumps(config, JSON_COMPACT | JSON_SORT_KEYS) : NULL;

    return sha256_of(text ? text : "", text ? strlen(text) : 0);
}
