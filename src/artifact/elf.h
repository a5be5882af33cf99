/* What libelf says of a library, a tool, a module or a firmware image. */
#pragma once

#include "base/base.h"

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
