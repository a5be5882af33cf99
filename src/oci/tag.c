#include "oci/registry.h"

enum {
    INDEX_LIMIT = 16
};

const struct tag_member *tag_find(const struct tag_state *state, const struct arch *arch)
{
    return list_find(member, &state->members, member->arch == arch);
}

bool tag_add(struct arena *arena, struct tag_state *state, const struct oci_blob *manifest)
{
    autojson json_t *json = json_loads(manifest->text, 0, NULL);
    const json_t *annotations = json_object_get(json, "annotations");
    const char *arch = json_copy_text(arena, annotations, ANNOTATION_ARCH);
    const struct tag_member member = {json_copy_text(arena, annotations, ANNOTATION_KIND),
                                      arch ? arch_find(arch) : NULL, *manifest};

    if (!member.kind || !member.arch || tag_find(state, member.arch) ||
        (state->members.count > 0 && !text_equal(state->members.items[0].kind, member.kind)))
        return false;
    list_add(arena, &state->members, member);
    return true;
}

int tag_read(struct registry *registry, const char *tag, struct tag_state *ret)
{
    const struct value *top, *child;
    struct oci_blob blob;
    int found = registry_get_manifest(registry, tag, &blob, &top), seen = 0;

    *ret = (struct tag_state){0};
    if (found <= 0)
        return found;
    ret->digest = blob.digest;
    tag_add(registry->arena, ret, &blob);
    value_each (entry, value_list(top, "manifests")) {
        const char *digest = oci_descriptor_from_value(entry).digest;
        if (value_status(top) < 0 || ++seen > INDEX_LIMIT)
            break;
        found = TRY(registry_get_manifest(registry, digest, &blob, &child));
        if (found && text_equal(blob.digest, digest))
            tag_add(registry->arena, ret, &blob);
    }
    return 0;
}

static int compare_members(const void *a, const void *b)
{
    return strcmp(((const struct tag_member *)a)->arch->alias,
                  ((const struct tag_member *)b)->arch->alias);
}

struct oci_blob tag_top(struct arena *arena, struct tag_state *state)
{
    if (state->members.count == 1)
        return state->members.items[0].manifest;
    list_sort(&state->members, compare_members);
    json_t *descriptors =
        json_map(member, &state->members, oci_descriptor(&member->manifest, member->arch));
    autojson json_t *index = oci_index(descriptors);
    return oci_blob_of_json(arena, OCI_INDEX, index);
}
