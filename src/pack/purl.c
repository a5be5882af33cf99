#include "pack/purl.h"

#include "net/url.h"

/* Advisories for these go by their Go modules. */
static const struct {
    const char *programs, *versions, *module;
} go_modules[] = {
    {"kubeadm kubelet", "1.", "k8s.io/kubernetes"},
    {"containerd", "1.", "github.com/containerd/containerd"},
    {"containerd", "2.", "github.com/containerd/containerd/v2"},
    {"crictl", "1.", "sigs.k8s.io/cri-tools"},
};

const char *purl_name(struct arena *arena, const struct lock_input *input)
{
    if (text_equal(input->role, INPUT_DRIVER) || component_find(input->role))
        return arena_printf(arena, "nvidia-%s", input->role);
    return input->package ? input->package : input->blob.name;
}

const char *purl_os(struct arena *arena, const struct lock *lock, const struct lock_input *input)
{
    if (!input->package || (input->type != FILE_DEB && input->type != FILE_RPM) ||
        component_find(input->role))
        return NULL;
    if (input->origin.os)
        return input->origin.os;
    /* A local file, or an older lock. Only a runtime can be another system's. */
    const char *mirror =
        input->blob.locations.count > 0 ? input->blob.locations.items[0].mirror : "";
    return text_equal(input->role, INPUT_RUNTIME) && !starts_with(mirror, lock->os_id)
               ? NULL
               : arena_printf(arena, "%s:%s", lock->os_id, lock->os_version);
}

static const char *qualifier(struct arena *arena, const char *key, const char *value)
{
    return value ? arena_printf(arena, "&%s=%s", key, url_escape(arena, value)) : "";
}

static const char *package_purl(struct arena *arena, const struct lock_input *input, const char *os)
{
    const struct package_origin *origin = &input->origin;
    const char *version = input->version, *colon = strchr(version, ':'), *epoch = NULL;
    const char *upstream = origin->source;

    if (input->type == FILE_RPM && colon) {
        epoch = arena_strndup(arena, version, (size_t)(colon - version));
        version = colon + 1;
    }
    if (upstream && input->type == FILE_RPM)
        upstream = arena_printf(arena, "%s-%s.src.rpm", upstream,
                                origin->source_version ? origin->source_version : version);
    else if (upstream && origin->source_version)
        upstream = arena_printf(arena, "%s@%s", upstream, origin->source_version);
    const char *qualifiers =
        arena_printf(arena, "%s%s%s%s", qualifier(arena, "arch", origin->arch),
                     qualifier(arena, "distro", text_replace(arena, os, ":", "-")),
                     qualifier(arena, "epoch", epoch), qualifier(arena, "upstream", upstream));
    return arena_printf(arena, "pkg:%s/%.*s/%s@%s?%s", file_type_names[input->type],
                        (int)strcspn(os, ":"), os, url_escape(arena, input->package),
                        url_escape(arena, version), qualifiers + 1);
}

const char *purl_of(struct arena *arena, const struct lock *lock, const struct lock_input *input)
{
    const char *name = purl_name(arena, input), *os = purl_os(arena, lock, input);
    const char *number = input->version + (*input->version == 'v');

    if (os)
        return package_purl(arena, input, os);
    for (size_t i = 0; i < ARRAY_SIZE(go_modules); i++)
        if (text_equal(input->role, INPUT_KUBERNETES) && word_in(name, go_modules[i].programs) &&
            starts_with(number, go_modules[i].versions))
            return arena_printf(arena, "pkg:golang/%s@v%s", go_modules[i].module,
                                url_escape(arena, number));
    return arena_printf(arena, "pkg:generic/%s@%s", url_escape(arena, name),
                        url_escape(arena, input->version));
}
