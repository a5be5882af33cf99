#include "installer/inventory.h"

#include "protocol/node_files.h"

#define GET_AGAIN "\nNothing was installed. Get the file again from its build."

static int map_file(const void *context, const char *path, struct mapping *ret)
{
    autoclose int fd = tree_open(*(const int *)context, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);

    if (!S_ISREG(fd_mode(fd)))
        return 0;
    TRY(mapping_open_whole(ret, fd, path));
    return 1;
}

struct source source_of_directory(const int *fd)
{
    return (struct source){fd, *fd, map_file, NULL};
}

const char *source_text(struct arena *arena, const struct source *source, const char *path)
{
    automapping struct mapping text = {0};

    return source->map(source->context, path, &text) > 0
               ? arena_strndup(arena, (const char *)text.data, text.size)
               : "";
}

struct part_ids part_ids_from_value(const struct value *manifest)
{
    const struct value *value = value_map(manifest, "ids");
    struct part_ids ids = {.files = value_optional(value_sha256, value, "files"),
                           .source = value_optional(value_sha256, value, "source"),
                           .variant = value_optional(value_sha256, value, "variant"),
                           .driver = value_optional(value_sha256, value, "driver")};

    value_each (modules, value_map(value, "modules"))
        list_add(manifest->document->arena, &ids.modules,
                 (struct modules_id){modules->key, value_sha256(modules, NULL)});
    return ids;
}

struct manifest_file manifest_file_from_value(const struct value *value)
{
    struct manifest_file file = {.path = value_path(value, "path")};

    file.role = (enum role)value_enum(value, "role", role_names);
    if (file.role == ROLE_MODULE) {
        file.kernel = value_word(value, "kernel");
        file.flavor = flavors_named(value_choice(value, "flavor", FLAVOR_CHOICES));
    }
    if (text_equal(value_choice(value, "type", "file symlink"), "symlink")) {
        file.target = value_text(value, "target");
        return file;
    }
    file.mode = (mode_t)value_in_base(value, "mode", 8, 07777);
    file.size = value_number(value, "size");
    file.sha256 = value_sha256(value, "sha256");
    return file;
}

static void add_unlisted(struct arena *arena, const struct source *source, const char *path,
                         struct inventory *inventory)
{
    automapping struct mapping content = {0};

    if (source->map(source->context, path, &content) <= 0)
        return;
    const struct hash hash = sha256_of(content.data, content.size);
    list_add(arena, &inventory->files,
             (struct manifest_file){.path = path,
                                    .role = ROLE_METADATA,
                                    .mode = 0644,
                                    .size = (int64_t)content.size,
                                    .sha256 = arena_strdup(arena, hash.hex)});
}

int inventory_read(struct arena *arena, const struct source *source, const char *directory,
                   const char *name, struct inventory *ret)
{
    const char *path = path_join(arena, directory, MANIFEST_NAME);
    automapping struct mapping text = {0};
    const int found = source->map(source->context, path, &text);
    const struct value *root;

    if (found <= 0)
        return found;
    TRY(value_parse_json(arena, arena_printf(arena, "%s: " MANIFEST_NAME, name),
                         (const char *)text.data, text.size, &root));
    value_check_format(root, "nvbuild-manifest", MANIFEST_VERSION);
    const struct value *lock = value_map(root, "lock"), *target = value_map(lock, "target"),
                       *signer = value_map(root, "signer");
    struct inventory inventory = {
        .os_id = value_word(value_map(target, "os"), "id"),
        .os_version = value_word(value_map(target, "os"), "version"),
        .arch = value_word(target, "arch"),
        .version = value_version(value_map(lock, "driver"), "version"),
        .signer = value_optional(value_sha256, signer, "sha256"),
        .signer_name = value_optional(value_text, signer, "subject"),
        .build_id = value_optional(value_sha256, root, "build_id"),
        .ids = part_ids_from_value(root),
        .is_package = value_get(root, "package") != NULL,
    };
    value_each (kernel, value_list(lock, "kernels"))
        list_add(arena, &inventory.kernels, value_word(kernel, "release"));
    value_each (file, value_list_within(root, "files", MANIFEST_FILE_LIMIT))
        list_add(arena, &inventory.files, manifest_file_from_value(file));
    list_keep(file, &inventory.files,
              !inventory.is_package || (file->path = path_in_package(file->path)));
    TRY(value_status(root));
    add_unlisted(arena, source, path_join(arena, directory, MANIFEST_SIGNATURE_NAME), &inventory);
    add_unlisted(arena, source, path, &inventory);
    *ret = inventory;
    return 1;
}

static bool is_signed_by(struct arena *arena, const struct source *source, const char *directory,
                         const char *signer)
{
    automapping struct mapping certificate = {0};
    automapping struct mapping manifest = {0};
    automapping struct mapping signature = {0};
    const void *context = source->context;

    return source->map(context, path_join(arena, directory, CERTIFICATE_NAME), &certificate) > 0 &&
           source->map(context, path_join(arena, directory, MANIFEST_NAME), &manifest) > 0 &&
           source->map(context, path_join(arena, directory, MANIFEST_SIGNATURE_NAME), &signature) >
               0 &&
           text_equal(sha256_of(certificate.data, certificate.size).hex, signer) &&
           signature_holds(&certificate, &manifest, &signature);
}

int inventory_check(struct arena *arena, const struct source *source, const char *directory,
                    const char *name, const struct inventory *inventory)
{
    if (inventory->signer && !is_signed_by(arena, source, directory, inventory->signer))
        return fail(STATUS_INPUT, "%s: its manifest lacks the signature of its signer" GET_AGAIN,
                    name);
    list_each (file, &inventory->files) {
        const char *known =
            source->known_hash ? source->known_hash(source->context, file->path) : NULL;
        automapping struct mapping content = {0};
        if (file->target)
            continue;
        if (!known && !TRY(source->map(source->context, file->path, &content)))
            return fail(STATUS_INPUT, "%s: %s is missing" GET_AGAIN, name, file->path);
        if (!text_equal(known ?: sha256_of(content.data, content.size).hex, file->sha256))
            return fail(STATUS_INPUT, "%s: %s differs from the manifest" GET_AGAIN, name,
                        file->path);
    }
    return 0;
}

const struct manifest_file *manifest_find_file(const struct manifest_files *files, const char *path)
{
    return list_find(file, files, text_equal(file->path, path));
}
