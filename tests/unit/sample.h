/* A small payload with no modules, for the tests of the packers, the verifier and the engine. */
#pragma once

#include "support.h"

#include "pack/pack.h"

#define SAMPLE_LIBRARY "libsample.so.1"

static inline void sample_add(struct pack_job *job, enum role role, const char *name,
                              const char *text)
{
    const char *source = path_join(arena, "payload", name);

    scratch_write(source, text);
    list_add(arena, &job->payload.entries,
             (struct payload_entry){.role = role, .name = name, .mode = 0644, .source = source});
}

/* Its lock and its kernel are those of the stored manifest. */
static inline struct pack_job sample_job(void)
{
    struct pack_job job = {
        .arena = arena, .name = "sample", .payload = {.root_fd = scratch_fd}, .threads = 1};
    autobuffer struct buffer text = {0};

    assert_ok(file_read("tests/fixtures/stored/manifest-1.json", DOCUMENT_SIZE_LIMIT, &text));
    assert_ok(manifest_parse(arena, "manifest-1.json", text.data, text.size, &job.manifest));
    job.manifest.ids = identity_of(arena, &job.manifest.lock, NULL).ids;
    sample_add(&job, ROLE_LICENSE, "LICENSE", "terms\n");
    sample_add(&job, ROLE_LIBRARY, SAMPLE_LIBRARY, "no program\n");
    sample_add(&job, ROLE_CONFIG, "OpenCL/vendors/nvidia.icd", "libnvidia-opencl.so.1\n");
    return job;
}
