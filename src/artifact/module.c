#include "artifact/module.h"

#include <libkmod.h>

/* The CRCs that a module records for the symbols that it imports, in each layout that we know. */

enum {
    FIXED_RECORD_SIZE = 64,
    RECORD_HEAD_SIZE = 8 /* what stands before the name, in both forms of __versions */
};

static uint32_t word_at(const struct elf_section *section, size_t offset)
{
    uint32_t word;

    memcpy(&word, section->data + offset, sizeof(word));
    return word;
}

/* False unless the record's `size` bytes end with a symbol's name, and then only NULs. */
static bool add_record(struct arena *arena, const char *record, size_t size, uint32_t crc,
                       struct module_symbols *records)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$";
    const char *name = record + RECORD_HEAD_SIZE;
    const size_t end = RECORD_HEAD_SIZE + strspn(name, letters);

    if (end == RECORD_HEAD_SIZE || end >= size)
        return false;
    for (size_t i = end; i < size; i++)
        if (record[i])
            return false;
    list_add(arena, records, (struct module_symbol){name, crc, false});
    return true;
}

/* Mainline's: the CRC as an unsigned long, and 56 bytes for the name. */
static bool read_fixed(struct arena *arena, const struct elf_section *section,
                       struct module_symbols *ret)
{
    *ret = (struct module_symbols){0};
    for (size_t at = 0; at < section->size; at += FIXED_RECORD_SIZE)
        if (section->size - at < FIXED_RECORD_SIZE || word_at(section, at + 4) != 0 ||
            !add_record(arena, section->data + at, FIXED_RECORD_SIZE, word_at(section, at), ret))
            return false;
    return true;
}

/* Ubuntu's: the distance to the next record, the CRC, and the name. A distance of 0 is the end. */
static bool read_chained(struct arena *arena, const struct elf_section *section,
                         struct module_symbols *ret)
{
    size_t at = 0;

    *ret = (struct module_symbols){0};
    for (size_t size; section->size - at >= RECORD_HEAD_SIZE && (size = word_at(section, at));
         at += size)
        if (size > section->size - at ||
            !add_record(arena, section->data + at, size, word_at(section, at + 4), ret))
            return false;
    /* Only the empty record, and the NUL of the string that modpost wrote, may be left. */
    return section->size - at <= RECORD_HEAD_SIZE + 1;
}

/* With CONFIG_EXTENDED_MODVERSIONS: names that each end in a NUL, and a CRC for each. */
static void read_extended(struct arena *arena, const struct elf_facts *elf,
                          struct module_symbols *ret)
{
    const struct elf_section *names = &elf->version_names, *crcs = &elf->version_crcs;

    *ret = (struct module_symbols){0};
    for (size_t at = 0, offset = 0; at < names->size && offset + sizeof(uint32_t) <= crcs->size;
         at += strlen(names->data + at) + 1, offset += sizeof(uint32_t))
        list_add(arena, ret,
                 (struct module_symbol){names->data + at, word_at(crcs, offset), false});
}

const char *modversions_read(struct arena *arena, const struct elf_facts *elf,
                             struct module_symbols *ret)
{
    /* A kernel that finds the extended form does not look at the other. */
    read_extended(arena, elf, ret);
    if (ret->count > 0)
        return NULL;
    if (elf->versions.size == 0 && elf->other_versions)
        return arena_printf(arena, "they are in the section %s, which nvbuild does not know",
                            elf->other_versions);
    if (read_fixed(arena, &elf->versions, ret) || read_chained(arena, &elf->versions, ret))
        return NULL;
    *ret = (struct module_symbols){0};
    return "the section __versions has a layout that nvbuild does not know";
}

DEFINE_SCOPED(struct kmod_ctx, kmod_unref)
DEFINE_SCOPED(struct kmod_module, kmod_module_unref)
DEFINE_SCOPED(struct kmod_list, kmod_module_info_free_list)
DEFINE_SCOPED(struct kmod_list, kmod_module_symbols_free_list)

/* "pre: A B post: C" */
static void read_softdep(struct arena *arena, const char *value, struct module_facts *facts)
{
    bool comes_before = false;

    strings_each (word, text_split(arena, value, " \t")) {
        if (ends_with(word, ":"))
            comes_before = text_equal(word, "pre:");
        else if (comes_before && text_is_word(word))
            list_add(arena, &facts->soft_depends, word);
    }
}

static bool read_info(struct arena *arena, const struct kmod_module *module,
                      struct module_facts *facts)
{
    scoped(kmod_module_info_free_list_scoped) struct kmod_list *list = NULL;
    const struct kmod_list *item;

    if (kmod_module_get_info(module, &list) < 0)
        return false;
    kmod_list_foreach (item, list) {
        const char *key = kmod_module_info_get_key(item);
        const char *value = arena_strdup(arena, kmod_module_info_get_value(item));
        if (text_equal(key, "name"))
            facts->name = value;
        else if (text_equal(key, "version"))
            facts->version = value;
        else if (text_equal(key, "vermagic"))
            facts->vermagic = value;
        else if (text_equal(key, "license"))
            facts->license = value;
        else if (text_equal(key, "depends"))
            facts->depends = text_split(arena, value, ",");
        else if (text_equal(key, "softdep"))
            read_softdep(arena, value, facts);
        else if (text_equal(key, "firmware"))
            list_add(arena, &facts->firmware, value);
        else if (text_equal(key, "import_ns"))
            list_add(arena, &facts->namespaces, value);
    }
    return true;
}

static void read_exports(struct arena *arena, const struct kmod_module *module,
                         struct module_facts *facts)
{
    scoped(kmod_module_symbols_free_list_scoped) struct kmod_list *exports = NULL;
    const struct kmod_list *item;

    /* This fails for a module that exports nothing. */
    if (kmod_module_get_symbols(module, &exports) < 0)
        return;
    kmod_list_foreach (item, exports)
        list_add(arena, &facts->exports,
                 (struct module_symbol){arena_strdup(arena, kmod_module_symbol_get_symbol(item)),
                                        (uint32_t)kmod_module_symbol_get_crc(item), false});
}

/* Not from libkmod, which knows only one layout of the CRCs. */
static void read_imports(struct arena *arena, const struct elf_facts *elf,
                         struct module_facts *facts)
{
    struct module_symbols records;

    facts->unread_versions = modversions_read(arena, elf, &records);
    list_each (name, &elf->undefined) {
        const struct module_symbol *record = module_find_symbol(&records, *name);
        list_add(arena, &facts->imports,
                 (struct module_symbol){*name, record ? record->crc : 0,
                                        strings_contain(&elf->undefined_weak, *name)});
    }
    /* module_layout has a record, and nothing refers to it. */
    list_each (record, &records)
        if (!module_find_symbol(&facts->imports, record->name))
            list_add(arena, &facts->imports, *record);
}

int module_read(struct arena *arena, int fd, const char *name, struct module_facts *ret)
{
    /* No module directory and no configuration: nothing of this host may enter. */
    static const char *const no_configuration[] = {NULL};
    scoped(kmod_unref_scoped) struct kmod_ctx *context =
        must_allocate(kmod_new("/nonexistent", no_configuration));
    scoped(kmod_module_unref_scoped) struct kmod_module *module = NULL;
    const char *path = arena_printf(arena, "/proc/self/fd/%d", fd);
    automapping struct mapping file = {0};
    struct module_facts facts = {0};
    struct elf_facts elf;

    kmod_set_log_priority(context, 0);
    if (kmod_module_new_from_path(context, path, &module) < 0)
        return fail(STATUS_OTHER, "cannot read %s: libkmod needs /proc to be mounted", name);
    TRY(mapping_open_whole(&file, fd, name));
    if (!elf_read(arena, file.data, file.size, &elf) || !read_info(arena, module, &facts))
        return fail(STATUS_INPUT, "%s is not a kernel module", name);
    read_imports(arena, &elf, &facts);
    read_exports(arena, module, &facts);
    *ret = facts;
    return 0;
}

const struct module_symbol *module_find_symbol(const struct module_symbols *symbols,
                                               const char *name)
{
    return list_find(symbol, symbols, text_equal(symbol->name, name));
}

bool module_is_gpl_compatible(const struct module_facts *module)
{
    static const char *const licenses[] = {
        "GPL",          "GPL v2",       "GPL and additional rights",
        "Dual BSD/GPL", "Dual MIT/GPL", "Dual MPL/GPL",
    };

    return list_any(license, ARRAY(licenses), text_equal(module->license, *license));
}
