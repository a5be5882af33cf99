#include <sys/stat.h>

#include "base/process.h"
#include "vm/vm.h"

/* OVMF with Secure Boot and blank variables, where Debian, Fedora and Arch keep it. */
static const char *const firmware[][2] = {
    {"/usr/share/OVMF/OVMF_CODE_4M.secboot.fd", "/usr/share/OVMF/OVMF_VARS_4M.fd"},
    {"/usr/share/edk2/ovmf/OVMF_CODE.secboot.fd", "/usr/share/edk2/ovmf/OVMF_VARS.fd"},
    {"/usr/share/edk2/x64/OVMF_CODE.secboot.4m.fd", "/usr/share/edk2/x64/OVMF_VARS.4m.fd"},
};

int vm_find_tools(struct arena *arena, const struct arch *arch, struct vm_tools *ret)
{
    if (arch != arch_host() || !text_equal(arch->name, "x86_64"))
        return fail(STATUS_TARGET, "`nvbuild test` boots only x86_64 artifacts, on an x86_64 host");
    TRY(program_require(arena, "qemu-system-x86_64", "qemu-system-x86", &ret->qemu));
    TRY(program_require(arena, "sbsign", "sbsigntool", &ret->sbsign));
    TRY(program_require(arena, "mksquashfs", "squashfs-tools", &ret->mksquashfs));
    TRY(program_require(arena, "unsquashfs", "squashfs-tools", &ret->unsquashfs));
    TRY(program_require(arena, "modprobe", "kmod", &ret->modprobe));
    for (size_t i = 0; i < ARRAY_SIZE(firmware); i++) {
        ret->firmware_code = firmware[i][0];
        ret->firmware_variables = firmware[i][1];
        if (access(firmware[i][0], R_OK) == 0 && access(firmware[i][1], R_OK) == 0)
            return 0;
    }
    return fail(STATUS_OTHER, "there is no UEFI firmware at %s\nInstall the package ovmf.",
                firmware[0][0]);
}

int vm_pack_root(struct arena *arena, const struct vm_tools *tools, const char *root,
                 const char *image, bool compress)
{
    struct strings argv = {0};

    strings_add(arena, &argv, tools->mksquashfs, root, image, "-all-root", "-no-xattrs",
                "-noappend", "-no-progress", "-no-duplicates");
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
    /* It keeps the modes only where the umask is out of the way; the work folder is private. */
    mode_t mask = umask(022);
    int result = process_expect(
        arena, (const char *[]){tools->unsquashfs, "-no-progress", "-d", root, image, NULL}, NULL);

    umask(mask);
    return result;
}
