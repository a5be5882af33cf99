#include "engine/build/publish.h"

#define LOCK_SUFFIX ".lock.json"

const char *publish_name(struct arena *arena, const struct lock *lock, bool is_signed)
{
    return arena_printf(arena, "%s%s", lock_build_name(arena, lock),
                        is_signed ? "" : UNSIGNED_SUFFIX);
}

int publish_add_text(struct outputs *outputs, const char *name, const char *suffix,
                     const char *text, struct strings *paths)
{
    struct output *output;

    TRY(outputs_add(outputs, arena_printf(outputs->arena, "%s%s", name, suffix), NULL, &output));
    list_add(outputs->arena, paths, output->path);
    return fd_write_all(output->file.fd, output->path, text, strlen(text));
}

int publish_add_sbom(struct outputs *outputs, struct subject *subject, const struct output *output)
{
    struct strings paths = {0};

    subject->name = path_name(output->path);
    subject->sha256 = output->sha256.hex;
    autojson json_t *sbom = sbom_make(outputs->arena, subject);
    return publish_add_text(outputs, subject->name, SBOM_SUFFIX, json_render(outputs->arena, sbom),
                            &paths);
}

static int add_lock(struct outputs *outputs, const struct pack_job *job, const char *given,
                    const char *name)
{
    autobuffer struct buffer text = {0};
    struct output *output;

    TRY(outputs_add(outputs, name, NULL, &output));
    /* A --lock is only ever read, even if it lies where this build's lock would go. */
    autoclose int given_fd = given ? open(given, O_PATH | O_CLOEXEC) : -1;
    output->exists = file_is_at(given_fd, output->path);
    if (output->exists)
        TRY(file_read(given, DOCUMENT_SIZE_LIMIT, &text));
    else
        buffer_printf(&text, "%s", lock_text(job->arena, &job->manifest.lock));
    return fd_write_all(output->file.fd, output->path, text.data, text.size);
}

/* A name does not say the toolchain, the agent or the key. The build that loses it gets its own. */
static void keep_earlier_build(const struct outputs *outputs, const struct pack_job *job,
                               const char *name, const char *sbom)
{
    const struct identity earlier = sbom_identity(outputs->arena, sbom);
    const struct hash signer =
        job->signer ? certificate_fingerprint(job->signer->certificate) : (struct hash){0};

    if (!earlier.build_id || (text_equal(earlier.build_id, job->manifest.build_id) &&
                              text_equal(earlier.signer ?: "", signer.hex)))
        return;
    const char *own = arena_printf(outputs->arena, "%s.%s", name,
                                   short_id(outputs->arena, earlier.build_id, earlier.signer));
    if (text_is_word(own) &&
        linkat(outputs->directory_fd, name, outputs->directory_fd, own, 0) == 0)
        log_note("another build had the name %s, and is now %s", name, own);
}

/* A lock's name does not say its formats. An artifact that stays keeps the lock that it cites. */
static int keep_earlier_lock(struct outputs *outputs, const struct pack_job *job,
                             const char *lock_path)
{
    struct arena *arena = outputs->arena;
    struct strings names, paths = {0};

    TRY(outputs_lock(outputs));
    const char *earlier = file_text(arena, lock_path);
    const struct hash hash = text_hash(earlier);
    const bool differs = !text_equal(hash.hex, lock_sha256(&job->manifest.lock).hex);
    TRY(directory_list(arena, outputs->directory_fd, outputs->directory, &names));
    list_each (name, &names) {
        if (!starts_with(*name, arena_printf(arena, "%s.", job->name)) ||
            !ends_with(*name, SBOM_SUFFIX))
            continue;
        const char *artifact = without_suffix(arena, *name, SBOM_SUFFIX);
        const char *sbom = file_text(arena, path_join(arena, outputs->directory, *name));
        if (outputs_have(outputs, artifact)) {
            unlinkat(outputs->directory_fd, arena_printf(arena, "%s" OWN_LOCK_SUFFIX, artifact), 0);
            keep_earlier_build(outputs, job, artifact, sbom);
        } else if (differs && strstr(sbom, hash.hex)) {
            TRY(publish_add_text(outputs, artifact, OWN_LOCK_SUFFIX, earlier, &paths));
        }
    }
    return 0;
}

static struct published_artifact describe(struct arena *arena, const struct output *output)
{
    struct published_artifact artifact = {
        .format = arena_strdup(arena, output->format),
        .path = arena_strdup(arena, output->path),
        .sbom = arena_printf(arena, "%s" SBOM_SUFFIX, output->path),
        .sha256 = output->sha256,
        .size = output->size,
    };

    list_each (path, &output->sidecars)
        list_add(arena, &artifact.sidecars, arena_strdup(arena, *path));
    list_each (gap, &output->not_checked)
        list_add(arena, &artifact.not_checked, arena_strdup(arena, *gap));
    return artifact;
}

int publish_finish(struct outputs *outputs, const struct pack_job *job, const char *given_lock,
                   struct build_result *result)
{
    const char *lock_path = path_join(result->arena, outputs->directory,
                                      arena_printf(job->arena, "%s" LOCK_SUFFIX, job->name));

    /* One that is signed alone knows only its own share of the lock. */
    const bool is_one_part = job->manifest.part.kind != PART_WHOLE && !job->manifest.build_id;

    if (!is_one_part) {
        TRY(keep_earlier_lock(outputs, job, lock_path));
        TRY(add_lock(outputs, job, given_lock, path_name(lock_path)));
    }
    TRY(outputs_publish(outputs));
    list_each (output, &outputs->files) {
        log_line((*output)->exists ? "kept" : "wrote", "%s", (*output)->path);
        if ((*output)->format)
            list_add(result->arena, &result->artifacts, describe(result->arena, *output));
    }
    if (job->manifest.build_id)
        result->build_id = arena_strdup(result->arena, job->manifest.build_id);
    result->lock = is_one_part ? NULL : lock_path;
    result->checksums = path_join(result->arena, outputs->directory, CHECKSUMS_NAME);
    return 0;
}

/* A build that was made before: the cache remembers the hashes of its outputs. */

static const char *make_key(const struct pack_job *job)
{
    return cache_key(
        job->arena, "outputs",
        arena_printf(job->arena, "%s %s", lock_sha256(&job->manifest.lock).hex,
                     job->signer ? certificate_fingerprint(job->signer->certificate).hex : ""));
}

/* Returns 1 if the file is there with the remembered hash. */
static int find_output(const struct outputs *outputs, const struct value *value, struct output *ret)
{
    struct arena *arena = outputs->arena;
    const struct strings sidecars = value_strings(value, "companions");

    *ret = (struct output){
        .format = value_optional(value_word, value, "format"),
        .path = path_join(arena, outputs->directory, value_word(value, "name")),
        .not_checked = value_strings(value, "not_checked"),
        .file = PENDING_FILE_INIT,
        .exists = true,
    };
    list_each (name, &sidecars)
        list_add(arena, &ret->sidecars, path_join(arena, outputs->directory, *name));
    TRY(value_status(value));
    autoclose int fd = file_open(ret->path);
    if (fd < 0)
        return 0;
    ret->size = extent_of_file(fd).size;
    TRY(sha256_of_file(fd, ret->path, &ret->sha256));
    return text_equal(ret->sha256.hex, value_text(value, "sha256"));
}

static int find_outputs(const struct cache *cache, const struct pack_job *job,
                        struct outputs *outputs)
{
    const struct value *root = NULL;

    if (!TRY(cache_recall_json(job->arena, cache, make_key(job), &root)))
        return 0;
    TRY(outputs_lock(outputs));
    struct outputs intact = *outputs;
    value_each (value, value_list(root, "outputs")) {
        struct output *output = arena_alloc(job->arena, sizeof(*output));
        if (!TRY(find_output(outputs, value, output)))
            return 0;
        list_add(job->arena, &intact.files, output);
    }
    *outputs = intact;
    return intact.files.count > 0;
}

int outputs_recall(const struct cache *cache, const struct pack_job *job, struct outputs *outputs)
{
    int found = find_outputs(cache, job, outputs);

    if (found <= 0)
        close_fd(&outputs->directory_fd);
    return found;
}

int outputs_remember(const struct cache *cache, const struct pack_job *job,
                     const struct outputs *outputs)
{
    autojson json_t *document = must_allocate(json_pack("{s[]}", "outputs"));

    list_each (item, &outputs->files) {
        const struct output *output = *item;
        struct strings sidecars =
            strings_map(job->arena, path, &output->sidecars, path_name(*path));
        if (!ends_with(output->path, LOCK_SUFFIX) && !ends_with(output->path, OWN_LOCK_SUFFIX))
            json_array_append_new(json_object_get(document, "outputs"),
                                  json_pack("{ss ss* ss so so}", "name", path_name(output->path),
                                            "format", output->format, "sha256", output->sha256.hex,
                                            "companions", json_texts(&sidecars), "not_checked",
                                            json_texts(&output->not_checked)));
    }
    return cache_remember_json(cache, make_key(job), document);
}
