/* What libelf and libkmod say of a program, a library or a kernel module. */
#pragma once

#include "base/base.h"

/* What libelf says of a library, a tool, a module or a firmware image. */

struct elf_facts {
    uint16_t machine;
    bool is_64_bit;
    const char *soname; /* or NULL */
    struct strings needed;
    const char *firmware_version; /* GSP firmware's .fwversion, or NULL */
    struct strings undefined,
        undefined_weak; /* a module's symbols; the second is a part of the first */
    /* A module's __versions, __version_ext_names and __version_ext_crcs. A NUL follows each. */
    struct elf_section {
        const char *data;
        size_t size;
    } versions, version_names, version_crcs;
    const char *other_versions; /* the name of another section that starts like those, or NULL */
    /* Where in the data the GNU build ID's own bytes are; the size is 0 if there is none. */
    size_t build_id_offset, build_id_size;
};

/* False if the data is not ELF. */
bool elf_read(struct arena *arena, const unsigned char *data, size_t size, struct elf_facts *ret);

/* What a kernel module says of itself. */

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
