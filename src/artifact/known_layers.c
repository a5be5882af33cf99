#include "artifact/artifact.h"

static const char *make_key(struct arena *arena, const struct artifact *artifact)
{
    return cache_key(arena, "layer-facts", artifact->image.layers[0].digest);
}

/* NULL if it has a name that JSON cannot hold. */
static json_t *entry_to_json(const struct artifact_entry *entry)
{
    const struct file_facts *facts = entry->facts;
    const struct elf_facts *elf = &facts->elf;

    return json_pack("[s i I s? s bbb ib s? s? o]", entry->path, (int)entry->mode,
                     (json_int_t)entry->size, entry->target, facts->sha256.hex, facts->is_elf,
                     facts->is_script, facts->holds_version, elf->machine, elf->is_64_bit,
                     elf->soname, elf->firmware_version, json_texts(&elf->needed));
}

static const char *text_at(struct arena *arena, const json_t *row, size_t index)
{
    const char *text = json_string_value(json_array_get(row, index));

    return text ? arena_strdup(arena, text) : NULL;
}

static json_int_t number_at(const json_t *row, size_t index)
{
    const json_t *value = json_array_get(row, index);

    return json_is_true(value) ? 1 : json_integer_value(value);
}

static struct artifact_entry entry_from_json(struct arena *arena, const json_t *row)
{
    struct file_facts facts = {.size = number_at(row, 2),
                               .is_elf = number_at(row, 5),
                               .is_script = number_at(row, 6),
                               .holds_version = number_at(row, 7),
                               .elf = {.machine = (uint16_t)number_at(row, 8),
                                       .is_64_bit = number_at(row, 9),
                                       .soname = text_at(arena, row, 10),
                                       .firmware_version = text_at(arena, row, 11)}};
    const json_t *needed = json_array_get(row, 12);

    snprintf(facts.sha256.hex, sizeof(facts.sha256.hex), "%s", text_at(arena, row, 4));
    for (size_t i = 0; i < json_array_size(needed); i++)
        list_add(arena, &facts.elf.needed, text_at(arena, needed, i));
    return (struct artifact_entry){.path = text_at(arena, row, 0),
                                   .mode = (mode_t)number_at(row, 1),
                                   .size = facts.size,
                                   .target = text_at(arena, row, 3),
                                   .offset = -1,
                                   .facts = arena_copy(arena, facts)};
}

int layer_recall(struct arena *arena, const struct cache *cache, struct artifact *artifact)
{
    const char *path = NULL;

    if (!TRY(cache_recall(arena, cache, make_key(arena, artifact), &path)))
        return 0;
    autojson json_t *known = json_load_file(path, 0, NULL);
    const json_t *rows = json_object_get(known, "entries");
    if (!rows)
        return 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        list_add(arena, &artifact->entries, entry_from_json(arena, json_array_get(rows, i)));
    list_add(arena, &artifact->layer_sha256s, json_copy_text(arena, known, "plain"));
    return 1;
}

int layer_remember(const struct cache *cache, const struct artifact *artifact)
{
    autoarena struct arena arena = {0};
    json_t *rows = json_map(entry, &artifact->entries, entry_to_json(entry));
    autojson json_t *known = must_allocate(
        json_pack("{ss so}", "plain", artifact->layer_sha256s.items[0], "entries", rows));

    if (artifact->flaws.count > 0 || json_array_size(rows) != artifact->entries.count)
        return 0;
    return cache_remember_json(cache, make_key(&arena, artifact), known);
}
