#include "vm/vm.h"

/* Firmware with Secure Boot and a variable store, where Debian, Fedora and Arch keep it. */
static const struct {
    const char *arch, *code, *variables;
} firmware[] = {
    {"x86_64", "/usr/share/OVMF/OVMF_CODE_4M.secboot.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd"},
    {"x86_64", "/usr/share/edk2/ovmf/OVMF_CODE.secboot.fd", "/usr/share/edk2/ovmf/OVMF_VARS.fd"},
    {"x86_64", "/usr/share/edk2/x64/OVMF_CODE.secboot.4m.fd",
     "/usr/share/edk2/x64/OVMF_VARS.4m.fd"},
    {"aarch64", "/usr/share/AAVMF/AAVMF_CODE.ms.fd", "/usr/share/AAVMF/AAVMF_VARS.ms.fd"},
};

int vm_find_tools(struct arena *arena, const struct arch *arch, struct vm_tools *ret)
{
    const bool is_x86 = text_equal(arch->name, "x86_64");

    ret->arch = arch;
    TRY(program_require(arena, arena_printf(arena, "qemu-system-%s", arch->name),
                        is_x86 ? "qemu-system-x86" : "qemu-system-arm", &ret->qemu));
    TRY(program_require(arena, "sbsign", "sbsigntool", &ret->sbsign));
    TRY(program_require(arena, "mksquashfs", "squashfs-tools", &ret->mksquashfs));
    TRY(program_require(arena, "unsquashfs", "squashfs-tools", &ret->unsquashfs));
    TRY(program_require(arena, "modprobe", "kmod", &ret->modprobe));
    for (size_t i = 0; i < ARRAY_SIZE(firmware); i++) {
        ret->firmware_code = firmware[i].code;
        ret->firmware_variables = firmware[i].variables;
        if (text_equal(firmware[i].arch, arch->name) && access(firmware[i].code, R_OK) == 0 &&
            access(firmware[i].variables, R_OK) == 0)
            return 0;
    }
    return fail(STATUS_OTHER, "there is no UEFI firmware for %s\nInstall the package %s.",
                arch->name, is_x86 ? "ovmf" : "qemu-efi-aarch64");
}

int vm_pack_root(struct arena *arena, const struct vm_tools *tools, const char *root,
                 const char *image, bool compress)
{
    struct strings argv =
        strings_of(arena, tools->mksquashfs, root, image, "-all-root", "-no-xattrs", "-noappend",
                   "-no-progress", "-no-duplicates", "-mem", "128M");
    /* An emulated CPU is slow to decompress. */
    if (compress)
        strings_add(arena, &argv, "-comp", "zstd", "-Xcompression-level", "1");
    else
        strings_add(arena, &argv, "-noI", "-noD", "-noF");
    return process_expect(arena, argv.items, NULL);
}

int vm_unpack_root(struct arena *arena, const struct vm_tools *tools, const char *image,
                   const char *root)
{
    /* It keeps the modes only where the umask is out of the way; the work directory is private. */
    mode_t mask = umask(022);
    int result =
        process_expect(arena, TEXTS(tools->unsquashfs, "-no-progress", "-d", root, image), NULL);

    umask(mask);
    return result;
}
