#include "oci/registry.h"

#define COMPONENT "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"

enum {
    TAG_LIMIT = 128,
    HASH_DIGITS = 16
};

int oci_reference_parse(struct arena *arena, const char *text, struct oci_reference *ret)
{
    const char *rest =
        strstr(text, "://") && !starts_with(text, "http") ? strstr(text, "://") + 3 : text;
    const char *first = text_before(arena, rest, "/");
    struct oci_reference reference = {.registry = DOCKER_HUB};

    /* Not repeated, as what precedes an @ may be a password. */
    if (strchr(rest, '@') || strchr(rest, '\n'))
        return fail(STATUS_USAGE, "a reference to push to can hold no digest and no credentials\n"
                                  "Write REGISTRY/REPOSITORY[:TAG], and use `docker login`.");
    if (strchr(rest, '/') && (strpbrk(first, ".:") || text_equal(first, "localhost"))) {
        reference.registry = text_equal(first, "index.docker.io") ? DOCKER_HUB : first;
        rest += strlen(first) + 1;
    }
    reference.repository = text_before(arena, rest, ":");
    reference.tag = strchr(rest, ':') ? strchr(rest, ':') + 1 : NULL;
    if (!text_has_form(reference.registry, "([A-Za-z0-9.-]+|\\[[0-9a-fA-F:]+\\])(:[0-9]+)?") ||
        !text_has_form(reference.repository, COMPONENT "(/" COMPONENT ")*") ||
        (reference.tag && !text_has_form(reference.tag, "[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")))
        return fail(STATUS_USAGE,
                    "\"%s\" is not a reference\nWrite REGISTRY/REPOSITORY[:TAG], with the "
                    "repository in lower case, and only letters, digits and ._- in the tag.",
                    text);
    if (text_equal(reference.registry, DOCKER_HUB) && !strchr(reference.repository, '/'))
        reference.repository = path_join(arena, "library", reference.repository);
    *ret = reference;
    return 0;
}

const char *oci_tag_from(struct arena *arena, const char *text)
{
    /* What tells two builds apart comes last, so a hash stands for what is cut off. */
    char *tag = strlen(text) <= TAG_LIMIT
                    ? arena_strdup(arena, text)
                    : arena_printf(arena, "%.*s-%.*s", TAG_LIMIT - HASH_DIGITS - 1, text,
                                   HASH_DIGITS, text_hash(text).hex);

    for (char *c = tag; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
            *c = '_';
    return tag;
}

int oci_reference_parse_pinned(struct arena *arena, const char *text, struct oci_reference *ret,
                               const char **ret_digest)
{
    const char *at = strchrnul(text, '@');

    /* Any other @ is for the plain parser to refuse, which knows not to repeat a password. */
    *ret_digest = text_has_form(at, "@sha256:[0-9a-f]{64}") ? at + 1 : NULL;
    return oci_reference_parse(
        arena, *ret_digest ? arena_strndup(arena, text, (size_t)(at - text)) : text, ret);
}
