#include "installer/record.h"

#include "base/error.h"
#include "document/json.h"
#include "document/value.h"

#define FORMAT "nvbuild-install"

enum {
    RECORD_VERSION = 2
};

static struct strings read_paths(const struct value *root, const char *key)
{
    struct strings paths = {0};

    value_each (path, value_list(root, key))
        list_add(root->document->arena, &paths, value_path(path, NULL));
    return paths;
}

int record_parse(struct arena *arena, const char *name, const char *text,
                 struct install_record *ret)
{
    const struct value *root;

    TRY(value_parse_json(arena, name, text, strlen(text), &root));
    value_check_format(root, FORMAT, RECORD_VERSION);
    const struct value *extension = value_map(root, "extension");
    const struct install_record record = {
        .exists = true,
        .files = read_paths(root, "files"),
        .directories = read_paths(root, "folders"),
        .kernels = read_paths(root, "kernels"),
        .held_packages = read_paths(root, "held_packages"),
        .hashes = value_strings(root, "hashes"),
        .extension_kernels = read_paths(extension, "kernels"),
        .extension_version = value_get(root, "extension") ? value_word(extension, "driver") : NULL};
    TRY(value_status(root));
    *ret = record;
    return 0;
}

const char *record_render(struct arena *arena, const struct install_record *record)
{
    json_t *extension = record->extension_version
                            ? json_pack("{ss so}", "driver", record->extension_version, "kernels",
                                        json_texts(&record->extension_kernels))
                            : NULL;
    autojson json_t *json = must_allocate(json_pack(
        "{ss si so so so so so* so*}", "format", FORMAT, "version", RECORD_VERSION, "files",
        json_texts(&record->files), "folders", json_texts(&record->directories), "kernels",
        json_texts(&record->kernels), "held_packages", json_texts(&record->held_packages), "hashes",
        record->hashes.count > 0 ? json_texts(&record->hashes) : NULL, "extension", extension));

    return json_render(arena, json);
}
