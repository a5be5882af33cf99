#include "artifact/artifact.h"

struct strings artifact_tags(struct arena *arena, const struct manifest *manifest)
{
    const struct lock *lock = &manifest->lock;
    struct strings tags = {0};

    if (manifest->format->tags)
        tags = manifest->format->tags(arena, lock);
    else
        strings_printf(arena, &tags, "%s-%s", manifest->format->name,
                       after_prefix(lock_build_name(arena, lock), "nvidia-"));
    list_each (tag, &tags)
        *tag = oci_tag_from(arena, *tag);
    return tags;
}

struct strings artifact_version_tags(struct arena *arena, const struct manifest *manifest)
{
    if (!manifest->format->version_tags)
        return artifact_tags(arena, manifest);
    const struct strings tags = manifest->format->version_tags(arena, &manifest->lock);
    return strings_map(arena, tag, &tags, oci_tag_from(arena, *tag));
}

const char *artifact_build_tag(struct arena *arena, const struct manifest *manifest)
{
    if (!manifest->build_id)
        return NULL;
    return arena_printf(arena, "%s-%s-%s", manifest->format->name, manifest->lock.driver_version,
                        short_id(arena, manifest->build_id, manifest->signer_sha256));
}

json_t *artifact_annotations(struct arena *arena, const struct manifest *manifest)
{
    const struct lock *lock = &manifest->lock;
    const char *kind = arena_printf(arena, "%s %s %s:%s", manifest->format->name,
                                    lock->driver_version, lock->os_id, lock->os_version);
    const struct identity identity = manifest_identity(manifest);
    json_t *annotations = must_allocate(
        json_pack("{ss ss ss ss}", ANNOTATION_VERSION, lock->driver_version, ANNOTATION_KIND, kind,
                  ANNOTATION_ARCH, lock->arch->name, ANNOTATION_LOCK, lock_sha256(lock).hex));

    json_object_update_new(annotations, identity_to_json(&identity));
    return annotations;
}

const char *member_version(struct arena *arena, const struct tag_member *member)
{
    autojson json_t *json = json_loads(member->manifest.text, 0, NULL);

    return json_copy_text(arena, json_object_get(json, "annotations"), ANNOTATION_VERSION);
}

struct identity member_identity(struct arena *arena, const struct tag_member *member)
{
    autojson json_t *json = json_loads(member->manifest.text, 0, NULL);

    return identity_from_json(arena, json_object_get(json, "annotations"));
}

struct hash image_config_hash(const json_t *config)
{
    autofree char *text = config ? json_dumps(config, JSON_COMPACT | JSON_SORT_KEYS) : NULL;

    return sha256_of(text ?: "", text ? strlen(text) : 0);
}
