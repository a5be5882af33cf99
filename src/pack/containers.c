/* From placed entries to a tar, and to an OCI image. */
#include "archive/squashfs.h"
#include "archive/writer.h"
#include "artifact/selinux.h"
#include "base/log.h"
#include "base/tree.h"
#include "pack/packing.h"

int packing_write_entry(const struct packing *packing, const struct placed_entry *placed,
                        struct writer *writer)
{
    const struct payload_entry *entry = &placed->entry;
    struct writer_entry stored = {.path = placed->path, .target = entry->target};
    autoclose int fd = -1;

    stored.mode = entry->mode | (entry->source ? S_IFREG : entry->target ? S_IFLNK : S_IFDIR);
    if (entry->source) {
        fd = tree_open_file(packing->root_fd, entry->source, O_RDONLY);
        TRY(fd);
        stored.content = extent_of_file(fd);
    }
    /* With this, systemd takes the extension under any file name. */
    if (starts_with(placed->path, EXTENSION_RELEASE_DIRECTORY "/"))
        stored.zero_xattr = SQUASHFS_FLAG_NAME;
    /* The policy reads a squashfs's labels from it. In other formats the installer sets them. */
    if (packing->format->is_extension && selinux_is_usual(packing->lock))
        stored.selinux_label = selinux_label(placed->path, stored.mode);
    return writer_add(writer, &stored);
}

int packing_write_tar(const struct packing *packing, const char *compression, int fd,
                      const char *name, struct hash *ret_plain)
{
    autodigest struct digest plain = {0};
    autowriter struct writer writer = {0};

    TRY(writer_open(&writer, compression, fd, name, packing->job->threads));
    digest_start(&plain);
    writer.plain = ret_plain ? &plain : NULL;
    list_each (placed, &packing->entries) {
        log_progress("pack", "%s", placed->path);
        TRY(packing_write_entry(packing, placed, &writer));
    }
    TRY(writer_finish(&writer));
    if (ret_plain)
        *ret_plain = digest_result(&plain);
    return 0;
}

int packing_write_tarball(const struct packing *packing, int fd, const char *name)
{
    return packing_write_tar(packing, "zstd", fd, name, NULL);
}

static bool is_in_layer(const struct placed_entry *placed, enum part_kind layer)
{
    return (placed->entry.source || placed->entry.target) &&
           part_of_file(placed->entry.role, placed->path) == layer;
}

/* The layer's files, and the directories above them. */
static struct packing layer_of(const struct packing *packing, enum part_kind layer)
{
    struct packing part = *packing;

    memset(&part.entries, 0, sizeof(part.entries));
    list_each (placed, &packing->entries) {
        const char *below = path_join(packing->arena, placed->path, "");
        bool is_wanted = is_in_layer(placed, layer);
        list_each (other, &packing->entries)
            is_wanted |= starts_with(other->path, below) && is_in_layer(other, layer);
        if (is_wanted)
            list_add(packing->arena, &part.entries, *placed);
    }
    return part;
}

/* A layer for each part, so a registry has each once. gzip, as every runtime reads it. */
int packing_write_image(const struct packing *packing, int fd, const char *name)
{
    static const enum part_kind layers[OCI_LAYER_LIMIT] = {PART_DRIVER, PART_AGENT, PART_MODULES};
    struct arena *arena = packing->arena;
    scoped(oci_image_close) struct oci_image image = {
        .arch = packing->lock->arch, .tags = artifact_tags(arena, &packing->manifest)};
    struct strings plain_sha256s = {0};

    for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
        const struct packing layer = layer_of(packing, layers[i]);
        autoclose int layer_fd = tree_create(packing->root_fd, "layer");
        struct hash plain;
        TRY(layer_fd);
        TRY(packing_write_tar(&layer, "gzip", layer_fd, name, &plain));
        TRY(oci_blob_of_file(arena, OCI_LAYER, layer_fd, &image.layers[i]));
        image.layers[image.layer_count++].fd = take_fd(&layer_fd);
        list_add(arena, &plain_sha256s, arena_strdup(arena, plain.hex));
    }
    autojson json_t *config =
        oci_config(image.arch, json_loads(packing->format->image_config, 0, NULL), &plain_sha256s);
    image.config = oci_blob_of_json(arena, OCI_CONFIG, config);
    autojson json_t *manifest =
        oci_manifest(&image, artifact_annotations(arena, &packing->manifest));
    image.manifest = oci_blob_of_json(arena, OCI_MANIFEST, manifest);
    return oci_layout_write(arena, &image, fd, name);
}
