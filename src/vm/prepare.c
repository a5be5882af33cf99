/* From a guest's root to the files that QEMU boots. */
#include "archive/extract.h"
#include "base/process.h"
#include "base/tree.h"
#include "builtin/builtin.h"
#include "crypto/signature.h"
#include "vm/parts.h"

enum {
    MODULE_LIMIT = 64 << 20
};

const char *boot_path(const struct vm_boot *boot, const char *name)
{
    return path_join(boot->arena, boot->folder, name);
}

/* No package script has run, so this also stands in for what they would have set up. */
static int furnish(const struct vm_boot *boot, int root_fd)
{
    const char *const texts[][2] = {
        {"etc/passwd", "root:x:0:0:root:/root:/bin/sh\n"},
        {"etc/group", "root:x:0:\n"},
        {"etc/machine-id", "6e766275696c642d746573742d766d21\n"},
        {"etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-labels=users.own/label=kept --v=2\n"},
        {"etc/nvbuild/node.conf",
         text_equal(boot->flavor, "open") ? "flavor=auto\n" : "flavor=proprietary\n"},
        {GUEST_FOLDER "/facts",
         arena_printf(boot->arena, "GPUS=%d\nFLAVOR=%s\nFORMAT=%s\nVERITY=%d\nBARE=%d\n",
                      boot->gpus, boot->flavor, boot->format, boot->verity, boot->bare)},
        {GUEST_FOLDER "/script.sh", boot->script ? boot->script : ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        TRY(tree_write(root_fd, texts[i][0], texts[i][1], strlen(texts[i][1])));
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        const char *name = after_prefix(file->name, "builder/vm/");
        if (!name)
            continue;
        const char *folder = ends_with(name, ".service") ? "usr/lib/systemd/system" : GUEST_FOLDER;
        TRY(tree_write(root_fd, path_join(boot->arena, folder, name), file->data, file->size));
    }
    TRY(extract_symlink(root_fd, "etc/systemd/system/multi-user.target.wants/kubelet.service",
                        "/usr/lib/systemd/system/kubelet.service"));
    return extract_symlink(root_fd,
                           "etc/systemd/system/multi-user.target.wants/nvbuild-test.service",
                           "/usr/lib/systemd/system/nvbuild-test.service");
}

static int sign_kernel(const struct vm_boot *boot, const char *key)
{
    const char *kernel =
        boot_path(boot, arena_printf(boot->arena, ROOT_NAME "/boot/vmlinuz-%s", boot->kernel));

    return process_expect(boot->arena,
                          (const char *[]){boot->tools->sbsign, "--key", key, "--cert", key,
                                           "--output", boot_path(boot, KERNEL_NAME), kernel, NULL},
                          NULL);
}

int boot_prepare(const struct vm_boot *boot)
{
    const char *key = boot_path(boot, "throwaway.pem");
    autoclose int root_fd = tree_open_root(boot_path(boot, ROOT_NAME));
    autosigner struct signer signer = {0};
    autobuffer struct buffer stand_in = {0};
    autobuffer struct buffer trailer = {0};

    TRY(root_fd);
    TRY(key_generate(key, key, "nvbuild test, throwaway", NULL));
    TRY(signer_load(&signer, key, NULL, NULL));
    TRY(tree_read(root_fd, STAND_IN_PATH, MODULE_LIMIT, &stand_in));
    TRY(module_signature_make(&signer, "sha256", buffer_text(&stand_in), stand_in.size, &trailer));
    buffer_append(&stand_in, trailer.data, trailer.size);
    TRY(initramfs_write(boot, root_fd, &stand_in));
    TRY(sign_kernel(boot, key));
    TRY(uefi_write_variables(boot, signer.certificate));
    TRY(furnish(boot, root_fd));
    return vm_pack_root(boot->arena, boot->tools, boot_path(boot, ROOT_NAME),
                        boot_path(boot, DISK_NAME), false);
}
