#include "pack/provenance.h"

#include "crypto/base64.h"
#include "pack/purl.h"

static json_t *dependency(const char *name, const char *uri, const char *sha256, const char *role)
{
    return json_pack("{so so* s{ss} s{ss}}", "name", json_text(name), "uri",
                     uri ? json_text(uri) : NULL, "digest", "sha256", sha256, "annotations", "role",
                     role);
}

static json_t *dependencies(struct arena *arena, const struct lock *lock)
{
    const struct blobs read = lock_blobs(arena, lock, false);
    json_t *list = json_array();

    list_each (blob, &read.list) {
        const struct lock_input *input = inputs_find(&lock->inputs, (*blob)->name);
        json_array_append_new(list, dependency(input->blob.name, purl_of(arena, lock, input),
                                               input->blob.sha256, input->role));
    }
    list_each (patch, &lock->patches)
        json_array_append_new(list,
                              dependency(patch->name, NULL,
                                         sha256_of(patch->text, strlen(patch->text)).hex, "patch"));
    if (lock->image.base_sha256)
        json_array_append_new(
            list, dependency(lock->image.base_name, NULL, lock->image.base_sha256, "base"));
    return list;
}

json_t *provenance_make(struct arena *arena, const struct subject *subject, const X509 *certificate,
                        const char *builder)
{
    const struct lock *lock = subject->lock;
    autojson json_t *stored = lock_to_json(lock);
    autobuffer struct buffer der = {0};
    json_t *kernels = json_array();

    list_each (kernel, &lock->kernels)
        json_array_append_new(kernels, json_text(kernel->release));
    certificate_to_der(certificate, &der);
    json_t *asked =
        json_pack("{so ss ss so sO}", "os", json_sprintf("%s:%s", lock->os_id, lock->os_version),
                  "arch", lock->arch->name, "driver", lock->driver_version, "kernels", kernels,
                  "options", json_object_get(stored, "options"));
    json_t *derived =
        json_pack("{ss* ss ss}", "build_id", subject->identity.build_id, "lock_sha256",
                  lock_sha256(lock).hex, "certificate", base64_encode(arena, der.data, der.size));
    return must_allocate(
        json_pack("{s{ss so so so} s{s{so s{so}}}}", "buildDefinition", "buildType",
                  "urn:nvbuild:build:1", "externalParameters", asked, "internalParameters", derived,
                  "resolvedDependencies", dependencies(arena, lock), "runDetails", "builder", "id",
                  json_text(builder ? builder : "urn:nvbuild:builder:unnamed"), "version",
                  "nvbuild", json_text(subject->driver->manifest.nvbuild_version)));
}

static const char *parameter(json_t *provenance, const char *kind, const char *name)
{
    const char *text = NULL;

    json_unpack(provenance, "{s{s{ss}}}", "buildDefinition", kind, name, &text);
    return text;
}

X509 *provenance_certificate(json_t *provenance)
{
    const char *text = parameter(provenance, "internalParameters", "certificate");
    autobuffer struct buffer der = {0};

    return text && base64_decode(text, &der) ? certificate_parse(buffer_text(&der), der.size)
                                             : NULL;
}

const char *provenance_driver(struct arena *arena, json_t *provenance)
{
    const char *text = parameter(provenance, "externalParameters", "driver");

    return text ? arena_strdup(arena, text) : NULL;
}
