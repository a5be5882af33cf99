/* What a kernel module says of itself. */
#pragma once

#include "artifact/elf.h"

struct module_symbol {
    const char *name;
    uint32_t crc; /* 0 if the module records none */
    bool weak;
};

DEFINE_LIST(module_symbols, struct module_symbol);

/*
 * Returns NULL with the records, of which a module may have none. If the layout is not one that we
 * know, it returns why, and no record.
 */
const char *modversions_read(struct arena *arena, const struct elf_facts *elf,
                             struct module_symbols *ret);

struct module_facts {
    const char *name, *version, *vermagic, *license; /* NULL where modinfo has none */
    struct strings depends, firmware, namespaces;
    struct strings soft_depends; /* those of its softdep lines that come before it */
    struct module_symbols imports, exports;
    const char *unread_versions; /* why the imports' CRCs could not be read, or NULL */
};

/* From an uncompressed module. */
int module_read(struct arena *arena, int fd, const char *name, struct module_facts *ret);

const struct module_symbol *module_find_symbol(const struct module_symbols *symbols,
                                               const char *name);

/* The kernel's own rule. */
bool module_is_gpl_compatible(const struct module_facts *module);
