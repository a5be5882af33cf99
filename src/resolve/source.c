#include "resolve/source.h"

static const struct backend *const backends[] = {&apt_backend, &rpm_backend, &disk_image_backend};

int source_open(struct source *source, const struct resolver *resolver, const struct target *target)
{
    *source = (struct source){.resolver = resolver, .target = *target};
    for (size_t i = 0; i < ARRAY_SIZE(backends); i++)
        if (text_equal(backends[i]->kind, target->os->kind))
            source->backend = backends[i];
    if (target->os->no_headers)
        return fail(STATUS_TARGET, "%s", target->os->no_headers);
    if (!source->backend)
        return fail(STATUS_INPUT, "no back end reads sources of the kind \"%s\"", target->os->kind);
    TRY(source->backend->open(source));
    kernel_offers_sort(&source->offers);
    return 0;
}

void source_close(struct source *source)
{
    if (source->backend && source->backend->close)
        source->backend->close(source);
    source->backend = NULL;
}
