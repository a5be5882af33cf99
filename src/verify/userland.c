/* Libraries, tools and firmware: all there, for this architecture, and of the modules' version. */
#include "verify/verify.h"

static const struct {
    enum role role;
    const char *name;
} essentials[] = {
    {ROLE_LIBRARY, "libcuda.so.1"},
    {ROLE_LIBRARY, "libnvidia-ml.so.1"},
    {ROLE_TOOL, "nvidia-smi"},
    {ROLE_LICENSE, "LICENSE"},
};

static void check_library(struct inspection *inspection, const char *path,
                          const struct file_facts *facts)
{
    const char *version = inspection->manifest->lock.driver_version;
    const char *suffix = strstr(path_name(path), ".so.");
    const bool has_name = suffix && text_equal(suffix + strlen(".so."), version);

    /* Some libraries have versions of their own, such as 310.9.0; a driver's is like 550.54.15. */
    if (!has_name && suffix &&
        text_matches(suffix, "^\\.so\\.[4-9][0-9]{2}\\.[0-9]{2,3}(\\.[0-9]{2})?$"))
        add_fault(inspection, "version", path, "it is not of version %s", version);
    else if (facts->elf.soname && word_in(facts->elf.soname, VERSIONED_LIBRARIES) &&
             !(has_name && facts->holds_version))
        add_fault(inspection, "version", path, "its content is not of version %s", version);
}

static void check_firmware(struct inspection *inspection, const char *path,
                           const struct elf_facts *elf)
{
    const char *version = inspection->manifest->lock.driver_version;

    if (!strstr(path, arena_printf(inspection->arena, "/nvidia/%s/", version)))
        add_fault(inspection, "version", path, "it is not in the directory nvidia/%s", version);
    if (elf->firmware_version && !text_equal(elf->firmware_version, version))
        add_fault(inspection, "version", path, "its version is %s, not %s", elf->firmware_version,
                  version);
}

static int check_file(struct inspection *inspection, const struct manifest_file *file)
{
    const struct file_facts *facts = NULL;

    if (!TRY(artifact_examine(inspection->arena, inspection->artifact, file->path, &facts)))
        return 0;
    const struct elf_facts *elf = &facts->elf;
    if (file->role == ROLE_FIRMWARE) {
        check_firmware(inspection, file->path, elf);
        return 0;
    }
    if (!facts->is_elf) {
        if (file->role == ROLE_LIBRARY || !facts->is_script)
            add_fault(inspection, "architecture", file->path, "it is not an ELF file");
        return 0;
    }
    check_architecture(inspection, file->path, elf);
    if (file->role == ROLE_LIBRARY)
        check_library(inspection, file->path, facts);
    /* Nothing else is there to supply what an image's own programs need. */
    const bool is_alone = inspection->manifest->format->needs_runtime &&
                          (lock_runs_in_image(&inspection->manifest->lock, path_name(file->path)) ||
                           file->role == ROLE_RUNTIME_LIBRARY);
    list_each (needed, &elf->needed)
        if (!find_by_name(inspection, ROLE_LIBRARY, *needed) &&
            (text_matches(*needed, DRIVERS_OWN_LIBRARY) ||
             (is_alone && !find_by_name(inspection, ROLE_RUNTIME_LIBRARY, *needed))))
            add_fault(inspection, "completeness", file->path, "it needs %s, which is missing",
                      *needed);
    return 0;
}

int check_userland(struct inspection *inspection)
{
    const enum part_kind part = inspection->manifest->part.kind;

    for (size_t i = 0; i < ARRAY_SIZE(essentials); i++)
        if ((part == PART_WHOLE || part == part_of_file(essentials[i].role, essentials[i].name)) &&
            !find_by_name(inspection, essentials[i].role, essentials[i].name))
            add_fault(inspection, "completeness", essentials[i].name, "the artifact lacks this %s",
                      role_names[essentials[i].role]);
    list_each (file, &inspection->manifest->files)
        if (file->role == ROLE_LIBRARY || file->role == ROLE_TOOL || file->role == ROLE_AGENT ||
            file->role == ROLE_FIRMWARE || file->role == ROLE_RUNTIME_LIBRARY ||
            file->role == ROLE_RUNTIME_TOOL)
            TRY(check_file(inspection, file));
    return 0;
}
