#include "protocol/offer.h"

enum {
    FIELD_COUNT = 8
};

/* Each id leaves out the start that it shares with the one before, as lintian limits a field. */
static const char *abridge(struct arena *arena, struct strings ids)
{
    struct strings ends = {0};
    const char *before = "";

    strings_sort(&ids);
    list_each (id, &ids) {
        size_t shared = 0;
        while (before[shared] && before[shared] == (*id)[shared])
            shared++;
        list_add(arena, &ends, *id + shared);
        before = *id;
    }
    return strings_join(arena, &ends, ".");
}

/* "SUPPORT:ID.ID_SUPPORT:ID", by each chip's first row. */
static const char *condense(struct arena *arena, const char *table)
{
    struct strings supports = {0}, ids = {0}, seen = {0}, groups = {0};

    strings_each (row, text_split(arena, table, "\n")) {
        const struct strings fields = text_split(arena, row, "\t");
        if (fields.count < 3 || strings_contain(&seen, fields.items[0]))
            continue;
        list_add(arena, &seen, fields.items[0]);
        strings_printf(arena, &ids, "%s:%s", fields.items[2], fields.items[0]);
        strings_add_once(arena, &supports, arena_printf(arena, "%s:", fields.items[2]));
    }
    list_each (support, &supports) {
        struct strings members = strings_select(arena, id, &ids, starts_with(*id, *support),
                                                after_prefix(*id, *support));
        strings_printf(arena, &groups, "%s%s", *support, abridge(arena, members));
    }
    return groups.count > 0 ? strings_join(arena, &groups, "_") : "-";
}

static const char *expand(struct arena *arena, const char *text)
{
    autobuffer struct buffer table = {0};

    strings_each (group, text_split(arena, text, "_")) {
        const char *colon = strchrnul(group, ':');
        const char *id = "";
        strings_each (end, text_split(arena, colon, ":.")) {
            const size_t shared = strlen(id) > strlen(end) ? strlen(id) - strlen(end) : 0;
            id = arena_printf(arena, "%.*s%s", (int)shared, id, end);
            buffer_printf(&table, "%s\t-\t%.*s\t10de:%s\n", id, (int)(colon - group), group, id);
        }
    }
    return arena_strdup(arena, buffer_text(&table));
}

static const char *or_null(const char *text)
{
    return text_equal(text, "-") ? NULL : text;
}

const char *offer_render(struct arena *arena, const struct offer *offer)
{
    return arena_printf(arena, "%s/%s/%s/%s/%s/%s/%s/%s", offer->version, offer->kernel,
                        flavors_name(offer->flavors), offer->signer ?: "-", offer->source,
                        offer->variant ?: "-", offer->driver ?: "-",
                        condense(arena, offer->gpu_table ?: ""));
}

bool offer_parse(struct arena *arena, const char *text, struct offer *ret)
{
    const struct strings fields = text_split(arena, text, "/");

    if (fields.count < FIELD_COUNT || !flavors_named(fields.items[2]))
        return false;
    *ret = (struct offer){.version = fields.items[0],
                          .kernel = fields.items[1],
                          .flavors = flavors_named(fields.items[2]),
                          .signer = or_null(fields.items[3]),
                          .source = fields.items[4],
                          .variant = or_null(fields.items[5]),
                          .driver = or_null(fields.items[6]),
                          .gpu_table = expand(arena, fields.items[7])};
    return true;
}
