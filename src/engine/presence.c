#include "engine/presence.h"

#include "artifact/artifact.h"
#include "engine/publish.h"
#include "oci/push.h"
#include "pack/packages.h"

/* A file that cannot be read is just not intact. */
static bool is_intact(struct arena *arena, const char *folder, const char *name,
                      const struct signer *signer)
{
    const char *path = path_join(arena, folder, name);
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autobuffer struct buffer checksums = {0};
    autoclose int fd = file_open(path);
    struct hash hash;

    if (fd < 0 || sha256_of_file(fd, path, &hash) < 0 ||
        file_read(path_join(arena, folder, CHECKSUMS_NAME), DOCUMENT_SIZE_LIMIT, &checksums) < 0 ||
        !strstr(buffer_text(&checksums), arena_printf(arena, "%s  %s\n", hash.hex, name)))
        return false;
    return !signer || (artifact_open(arena, path, ARTIFACT_METADATA, &artifact) == 0 &&
                       text_equal(artifact.manifest.signer_sha256,
                                  certificate_fingerprint(signer->certificate).hex));
}

int presence_in_folder(struct arena *arena, const char *folder, const char *name,
                       const struct lock *lock, const struct signer *signer)
{
    const char *path = arena_printf(arena, "%s/%s" LOCK_SUFFIX, folder, name);
    struct lock earlier;

    if (access(path, F_OK) < 0)
        return PRESENCE_NONE;
    bool same = lock_read(arena, path, &earlier) == 0 &&
                text_equal(lock_sha256(&earlier).hex, lock_sha256(lock).hex);
    list_each (format, &lock->formats) {
        const struct parts parts = parts_of(arena, lock, *format);
        for (size_t i = 0; same && i < parts.list.count; i++) {
            const char *file = part_file_name(arena, lock, *format, parts.list.items[i], name);
            same = is_intact(arena, folder, file, signer) &&
                   is_intact(arena, folder, arena_printf(arena, "%s" SBOM_SUFFIX, file), NULL);
        }
    }
    TRY(interrupt_check());
    return same ? PRESENCE_SAME : PRESENCE_OTHER;
}

int presence_in_registry(struct registry *registry, const struct strings *tags,
                         const struct lock *lock)
{
    const struct hash own = lock_sha256(lock);
    size_t found = 0, same = 0;

    list_each (tag, tags) {
        const char *pushed;
        TRY(oci_find_lock(registry, *tag, lock->arch, &pushed));
        found += pushed != NULL;
        same += text_equal(pushed, own.hex);
    }
    return same > 0 && same == tags->count ? PRESENCE_SAME
           : found > 0                     ? PRESENCE_OTHER
                                           : PRESENCE_NONE;
}
