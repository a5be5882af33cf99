/* Reading a layout, which other tools may have copied, unpacked or packed again. */
#include "archive/reader.h"
#include "base/pattern.h"
#include "base/tree.h"
#include "oci/image.h"

enum {
    MEMBER_LIMIT = 64
};

struct tar_member {
    const char *path;
    int fd;
};

struct layout_source {
    struct arena *arena;
    const char *name;
    int directory_fd; /* borrowed; -1 for a tar */
    LIST(struct tar_member) members;
};

static void source_release(struct layout_source *source)
{
    list_each (member, &source->members)
        close_fd(&member->fd);
}

static bool is_directory(int fd)
{
    struct stat info;

    return fstat(fd, &info) == 0 && S_ISDIR(info.st_mode);
}

bool oci_layout_detect(int fd)
{
    autoreader struct reader reader = {0};

    if (is_directory(fd))
        return faccessat(fd, "oci-layout", F_OK, 0) == 0;
    if (reader_open_fd(&reader, READER_TAR, "", fd, 0) < 0)
        return false;
    while (reader_next(&reader) > 0)
        if (*reader.path)
            return word_in(reader.path, "oci-layout index.json blobs") ||
                   starts_with(reader.path, "blobs/");
    return false;
}

static int unpack_members(struct layout_source *source, int fd)
{
    autoreader struct reader reader = {0};
    int result;

    TRY(reader_open_fd(&reader, READER_TAR, source->name, fd, 0));
    while ((result = reader_next(&reader)) > 0) {
        if (archive_entry_filetype(reader.entry) == AE_IFDIR)
            continue;
        /* Of two members with one name, other tools might take the other. */
        bool repeated = false;
        list_each (member, &source->members)
            repeated |= text_equal(member->path, reader.path);
        if (repeated || source->members.count == MEMBER_LIMIT)
            return fail(STATUS_INPUT, "%s is not an image of nvbuild: it has %s", source->name,
                        repeated ? "a file twice" : "too many files");
        /* With a manifest.json, runtimes would load that in place of the index. */
        if (archive_entry_filetype(reader.entry) != AE_IFREG ||
            archive_entry_hardlink(reader.entry) ||
            !text_has_form(reader.path, "oci-layout|index\\.json|blobs/sha256/[0-9a-f]{64}"))
            return fail(STATUS_INPUT, "%s is not an image of nvbuild: it has %s", source->name,
                        reader.path);
        const struct tar_member member = {arena_strdup(source->arena, reader.path),
                                          file_temporary()};
        TRY(member.fd);
        list_add(source->arena, &source->members, member);
        TRY(reader_copy(&reader, member.fd, "a temporary file"));
    }
    return result;
}

static int open_member(const struct layout_source *source, const char *path)
{
    autoclose int shared_fd =
        source->directory_fd >= 0 ? tree_open_file(source->directory_fd, path, O_RDONLY) : -1;
    int fd = -1;

    if (shared_fd >= 0)
        return fd_snapshot(shared_fd, path);
    list_each (member, &source->members)
        if (text_equal(member->path, path) && lseek(member->fd, 0, SEEK_SET) == 0)
            fd = fcntl(member->fd, F_DUPFD_CLOEXEC, 0);
    return fd >= 0 ? fd : fail(STATUS_INPUT, "%s is damaged: it lacks %s", source->name, path);
}

static int open_blob(const struct layout_source *source, const struct oci_blob *blob)
{
    const char *path =
        path_join(source->arena, "blobs", text_replace(source->arena, blob->digest, ":", "/"));
    autoclose int fd = open_member(source, path);
    struct oci_blob found;

    TRY(fd);
    TRY(oci_blob_of_file(source->arena, "", fd, &found));
    if (!text_equal(found.digest, blob->digest) || found.size != blob->size)
        return fail(STATUS_INPUT, "%s is damaged: %s does not match its digest", source->name,
                    path);
    return take_fd(&fd);
}

/* Takes over the descriptor, which may be a failure. */
static int read_document(const struct layout_source *source, int opened, const char *label,
                         const char **ret_text, const struct value **ret)
{
    const char *name = arena_printf(source->arena, "%s: %s", source->name, label);
    autobuffer struct buffer text = {0};
    autoclose int fd = opened;

    TRY(fd);
    lseek(fd, 0, SEEK_SET);
    TRY(fd_read_all(fd, name, DOCUMENT_SIZE_LIMIT, &text));
    *ret_text = arena_strdup(source->arena, buffer_text(&text));
    return value_parse_json(source->arena, name, buffer_text(&text), text.size, ret);
}

static int read_index(const struct layout_source *source, struct oci_image *image)
{
    const struct value *index;
    const char *text;

    TRY(read_document(source, open_member(source, "index.json"), "index.json", &text, &index));
    /* Runtimes match keys in any case, and act on some that a copy of ours never has. */
    value_allow(index, "schemaVersion mediaType manifests");
    value_each (entry, value_list(index, "manifests")) {
        value_allow(entry, "mediaType digest size platform annotations");
        value_allow(value_map(entry, "annotations"), OCI_TAG_ANNOTATION);
        value_allow(value_map(entry, "platform"), "architecture os");
        value_choice(entry, "mediaType", OCI_MANIFEST);
        const struct oci_blob blob = oci_descriptor_from_value(entry);
        const char *tag =
            value_optional(value_text, value_map(entry, "annotations"), OCI_TAG_ANNOTATION);
        const char *arch = value_optional(value_text, value_map(entry, "platform"), "architecture");
        if (image->manifest.digest && !text_equal(image->manifest.digest, blob.digest))
            value_fail(entry, "it holds several images; copy one out with skopeo");
        image->manifest = blob;
        image->arch = arch ? arch_find(arch) : NULL;
        if (tag)
            list_add(source->arena, &image->tags, tag);
    }
    if (!image->manifest.digest)
        value_fail(index, "it names no OCI image manifest");
    return value_status(index);
}

int oci_layout_read(struct arena *arena, int fd, const char *name, struct oci_image *ret)
{
    scoped(source_release) struct layout_source source = {
        arena, name, is_directory(fd) ? fd : -1, {0}};
    const struct value *manifest, *config;

    *ret = (struct oci_image){0};
    if (source.directory_fd < 0)
        TRY(unpack_members(&source, fd));
    TRY(read_index(&source, ret));
    TRY(read_document(&source, open_blob(&source, &ret->manifest), "the image manifest",
                      &ret->manifest.text, &manifest));
    ret->config = oci_descriptor_from_value(value_map(manifest, "config"));
    value_each (layer, value_list(manifest, "layers")) {
        if (ret->layer_count == OCI_LAYER_LIMIT)
            value_fail(manifest, "an image of nvbuild has at most %d layers", OCI_LAYER_LIMIT);
        else
            ret->layers[ret->layer_count++] = oci_descriptor_from_value(layer);
    }
    TRY(value_status(manifest));
    TRY(read_document(&source, open_blob(&source, &ret->config), "the image's configuration",
                      &ret->config.text, &config));
    for (size_t i = 0; i < ret->layer_count; i++)
        TRY(ret->layers[i].fd = open_blob(&source, &ret->layers[i]));
    return 0;
}
