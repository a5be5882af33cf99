#include "artifact/module.h"

#include <gelf.h>

DEFINE_SCOPED(Elf, elf_end)

static void read_dynamic(struct arena *arena, Elf *elf, Elf_Scn *section, size_t strings_index,
                         struct elf_facts *facts)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;

    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
        if (entry.d_tag != DT_SONAME && entry.d_tag != DT_NEEDED)
            continue;
        const char *name = elf_strptr(elf, strings_index, entry.d_un.d_val);
        if (name && entry.d_tag == DT_SONAME)
            facts->soname = arena_strdup(arena, name);
        else if (name)
            list_add(arena, &facts->needed, arena_strdup(arena, name));
    }
}

static void read_undefined(struct arena *arena, Elf *elf, Elf_Scn *section, size_t strings_index,
                           struct elf_facts *facts)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;

    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name =
            symbol.st_shndx == SHN_UNDEF ? elf_strptr(elf, strings_index, symbol.st_name) : NULL;
        if (!name || !*name)
            continue;
        name = arena_strdup(arena, name);
        list_add(arena, &facts->undefined, name);
        if (GELF_ST_BIND(symbol.st_info) == STB_WEAK)
            list_add(arena, &facts->undefined_weak, name);
    }
}

/* A NUL follows the copy. */
static struct elf_section copy_section(struct arena *arena, Elf_Scn *section)
{
    const Elf_Data *data = elf_getdata(section, NULL);

    if (!data || !data->d_buf)
        return (struct elf_section){0};
    char *copy = arena_alloc(arena, data->d_size + 1);
    return (struct elf_section){memcpy(copy, data->d_buf, data->d_size), data->d_size};
}

static void find_build_id(Elf_Scn *section, size_t section_offset, struct elf_facts *facts)
{
    Elf_Data *data = elf_getdata(section, NULL);
    size_t name_offset, id_offset;
    GElf_Nhdr note;

    if (!data || gelf_getnote(data, 0, &note, &name_offset, &id_offset) == 0)
        return;
    facts->build_id_offset = section_offset + id_offset;
    facts->build_id_size = note.n_descsz;
}

bool elf_read(struct arena *arena, const unsigned char *data, size_t size, struct elf_facts *ret)
{
    /* elf_memory() takes a plain pointer, and does not write through it here. */
    const union {
        const unsigned char *constant;
        char *plain;
    } image = {data};
    GElf_Ehdr header;
    GElf_Shdr section_header;
    size_t names_index;

    elf_version(EV_CURRENT);
    scoped(elf_end_scoped) Elf *elf = elf_memory(image.plain, size);
    if (!elf || !gelf_getehdr(elf, &header) || elf_getshdrstrndx(elf, &names_index) != 0)
        return false;
    *ret = (struct elf_facts){.machine = header.e_machine,
                              .is_64_bit = gelf_getclass(elf) == ELFCLASS64};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &section_header))
            return false;
        if (section_header.sh_type == SHT_DYNAMIC)
            read_dynamic(arena, elf, section, section_header.sh_link, ret);
        if (section_header.sh_type == SHT_SYMTAB && header.e_type == ET_REL)
            read_undefined(arena, elf, section, section_header.sh_link, ret);
        const char *name = elf_strptr(elf, names_index, section_header.sh_name);
        if (text_equal(name, ".fwversion"))
            ret->firmware_version = copy_section(arena, section).data;
        else if (text_equal(name, "__versions"))
            ret->versions = copy_section(arena, section);
        else if (text_equal(name, "__version_ext_names"))
            ret->version_names = copy_section(arena, section);
        else if (text_equal(name, "__version_ext_crcs"))
            ret->version_crcs = copy_section(arena, section);
        else if (name && starts_with(name, "__version"))
            ret->other_versions = arena_strdup(arena, name);
        else if (text_equal(name, ".note.gnu.build-id"))
            find_build_id(section, section_header.sh_offset, ret);
    }
    return true;
}
