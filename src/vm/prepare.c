/* From a guest's root to the files that QEMU boots. */
#include "builtin/builtin.h"
#include "vm/parts.h"

/* The initramfs: its init, the modules that mount the root, and the stand-in GPUs' module. */

DEFINE_SCOPED(struct archive, archive_write_free)
DEFINE_SCOPED(struct archive_entry, archive_entry_free)

static int add_file(struct archive *archive, const char *name, const void *data, size_t size)
{
    scoped(archive_entry_free_scoped) struct archive_entry *header =
        must_allocate(archive_entry_new());

    archive_entry_set_pathname(header, name);
    archive_entry_set_mode(header, AE_IFREG | 0755);
    archive_entry_set_size(header, (la_int64_t)size);
    if (archive_write_header(archive, header) != ARCHIVE_OK ||
        archive_write_data(archive, data, size) < 0)
        return fail(STATUS_OTHER, "cannot write the initramfs: %s", archive_error_string(archive));
    return 0;
}

/* Decompressed, since the kernel may not know the method. */
static int add_guest_file(struct archive *archive, const char *name, int root_fd, const char *path)
{
    autobuffer struct buffer plain = {0};

    TRY(guest_file_read(root_fd, path, &plain));
    return add_file(archive, name, plain.data, plain.size);
}

/* Numbered, so that init loads them in order. */
static int add_root_modules(const struct vm_boot *boot, int root_fd, struct archive *archive)
{
    const char *argv[] = {boot->tools->modprobe,
                          "--config=/dev/null",
                          "--dirname",
                          boot_path(boot, ROOT_NAME),
                          "--set-version",
                          boot->kernel,
                          "--show-depends",
                          "--all",
                          "virtio_pci",
                          "virtio_blk",
                          "squashfs",
                          "overlay",
                          NULL};
    struct strings paths = {0};
    const char *output, *inside = arena_printf(boot->arena, "lib/modules/%s/", boot->kernel);

    TRY(process_expect(boot->arena, argv, &output));
    strings_each (line, text_split(boot->arena, output, "\n")) {
        const char *path = starts_with(line, "insmod ") ? strstr(line, inside) : NULL;
        /* Options from this host's kernel command line may follow the path. */
        const char *name = path ? strstr(path_name(path), ".ko") : NULL;
        if (name)
            strings_add_once(
                boot->arena, &paths,
                arena_strndup(boot->arena, path, (size_t)(name - path) + strcspn(name, " ")));
    }
    for (size_t i = 0; i < paths.count; i++)
        TRY(add_guest_file(archive, arena_printf(boot->arena, "module-%02zu.ko", i), root_fd,
                           paths.items[i]));
    return 0;
}

/* `stand_in` is the signed module. */
static int initramfs_write(const struct vm_boot *boot, int root_fd, const struct buffer *stand_in)
{
    const char *options = boot->flavor == FLAVORS_OPEN ? "chip=1" : "chip=0";
    scoped(archive_write_free_scoped) struct archive *archive = must_allocate(archive_write_new());

    archive_write_set_format_cpio_newc(archive);
    if (archive_write_open_filename(archive, boot_path(boot, INITRAMFS_NAME)) != ARCHIVE_OK)
        return fail(STATUS_OTHER, "cannot create the initramfs: %s", archive_error_string(archive));
    TRY(add_guest_file(archive, "init", root_fd, INIT_PATH));
    TRY(add_file(archive, "stand-in.options", options, strlen(options)));
    TRY(add_file(archive, "stand-in.ko", stand_in->data, stand_in->size));
    TRY(add_root_modules(boot, root_fd, archive));
    if (archive_write_close(archive) != ARCHIVE_OK)
        return fail(STATUS_OTHER, "cannot write the initramfs: %s", archive_error_string(archive));
    return 0;
}

const char *boot_path(const struct vm_boot *boot, const char *name)
{
    return path_join(boot->arena, boot->directory, name);
}

#define UNITS "usr/lib/systemd/system/"

static int write_texts(int root_fd, const char *const texts[][2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(tree_write_text(root_fd, texts[i][0], texts[i][1]));
    return 0;
}

static int add_unit(const struct vm_boot *boot, int root_fd, const char *name, const char *target)
{
    const struct builtin_file *file = builtin_find(path_join(boot->arena, "builder/vm", name));

    TRY(tree_write(root_fd, path_join(boot->arena, UNITS, name), file->data, file->size));
    return extract_symlink(
        root_fd, arena_printf(boot->arena, "etc/systemd/system/%s.wants/%s", target, name),
        path_join(boot->arena, "/" UNITS, name));
}

static const char *board_facts(const struct vm_boot *boot)
{
    return arena_printf(boot->arena, "PRODUCT='%s'\nDEVICE_ID=%u\nSWITCHES=%s\nHEEDS_GPUS=%d\n",
                        boot->board->product, boot->board->device_id,
                        !boot->has_switches                    ? "none"
                        : boot->board->fabric == FABRIC_BRIDGE ? "bridge"
                                                               : "pci",
                        boot->heeds_gpus);
}

static int add_nvml(const struct vm_boot *boot, int root_fd)
{
    const struct arch *arch = boot->tools->arch;

    for (const struct builtin_file *file = builtin_files; file->name; file++)
        if (text_equal(file->name, arch == arch_host() ? BUILTIN_NVML : BUILTIN_CROSS_NVML))
            return tree_write(root_fd, GUEST_DIRECTORY "/nvml.so", file->data, file->size);
    return fail(STATUS_OTHER,
                "this nvbuild was built without a compiler for %s\nInstall gcc-%s-linux-gnu, and "
                "build it again.",
                arch->name, text_replace(boot->arena, arch->name, "_", "-"));
}

static int add_checks(const struct vm_boot *boot, int root_fd, const char *more_facts)
{
    const char *const texts[][2] = {
        {"etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-labels=users.own/label=kept --v=2\n"},
        {GUEST_DIRECTORY "/facts",
         arena_printf(boot->arena, "GPUS=%d\nFLAVOR=%s\nFORMAT=%s\nVERITY=%d\nBARE=%d\n%s%s",
                      boot->gpus, flavors_name(boot->flavor), boot->format, boot->verity,
                      boot->bare, board_facts(boot), more_facts)},
        {GUEST_DIRECTORY "/script.sh", boot->script ?: ""},
    };

    TRY(write_texts(root_fd, texts, ARRAY_SIZE(texts)));
    TRY(add_nvml(boot, root_fd));
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        const char *name = after_prefix(file->name, "builder/vm/");
        if (name)
            TRY(tree_write(root_fd, path_join(boot->arena, GUEST_DIRECTORY, name), file->data,
                           file->size));
    }
    return add_unit(boot, root_fd, "nvbuild-test.service", "multi-user.target");
}

/* simulation.sh takes the overrides out again. An older agent knows none of these settings. */
static const char *guest_settings(const struct vm_boot *boot)
{
    const char *text = arena_printf(boot->arena, "flavor=%s\n# While no GPU answers\n",
                                    boot->flavor == FLAVORS_OPEN ? "auto" : "proprietary");

    list_each (setting, boot->settings) {
        const char *value = text_equal(setting->key, "health") ? "label"
                            : text_equal(setting->key, "gpus") ? "any"
                            : starts_with(setting->key, "mig") ? "none"
                                                               : NULL;
        if (value)
            text = arena_printf(boot->arena, "%s%s=%s\n", text, setting->key, value);
    }
    return text;
}

/* The driver needs none of these, and each costs an emulated boot tenths of a second or more. */
static int mask_units(struct arena *arena, int root_fd)
{
    static const char units[] =
        "getty.target ldconfig.service systemd-hwdb-update.service systemd-update-done.service "
        "systemd-journal-catalog-update.service systemd-journal-flush.service "
        "systemd-random-seed.service systemd-user-sessions.service systemd-pstore.service "
        "systemd-udev-load-credentials.service modprobe@configfs.service modprobe@fuse.service "
        "modprobe@drm.service modprobe@efi_pstore.service dev-hugepages.mount "
        "sys-fs-fuse-connections.mount sys-kernel-config.mount sys-kernel-tracing.mount";

    strings_each (unit, text_split(arena, units, " "))
        TRY(extract_symlink(root_fd, path_join(arena, "etc/systemd/system", unit), "/dev/null"));
    return 0;
}

/* No package script has run, so this also stands in for what they would have set up. */
static int configure_guest(const struct vm_boot *boot, int root_fd)
{
    const char *const texts[][2] = {
        {"etc/passwd", "root:x:0:0:root:/root:/bin/sh\n"},
        {"etc/group", "root:x:0:\n"},
        {"etc/shadow", "root:*:1::::::\n"},
        {"etc/gshadow", "root:::\n"},
        {"etc/machine-id", "6e766275696c642d746573742d766d21\n"},
        {NODE_CONF_PATH, guest_settings(boot)},
    };

    TRY(write_texts(root_fd, texts, ARRAY_SIZE(texts)));
    TRY(mask_units(boot->arena, root_fd));
    TRY(add_unit(boot, root_fd, "kubelet.service", "multi-user.target"));
    return add_checks(boot, root_fd, "");
}

/* With a key that serves this boot alone. An unsigned copy stays, for the kernel to refuse. */
static int sign_stand_in(int root_fd, const char *key, struct signer *signer,
                         struct buffer *stand_in)
{
    autobuffer struct buffer trailer = {0};

    TRY(tree_write(root_fd, GUEST_DIRECTORY "/unsigned.ko", stand_in->data, stand_in->size));
    TRY(key_generate(key, key, "nvbuild test, throwaway", NULL, THROWAWAY_KEY_BITS));
    TRY(signer_load(signer, key, NULL, NULL));
    TRY(module_signature_make(signer, "sha256", buffer_text(stand_in), stand_in->size, &trailer));
    buffer_append(stand_in, trailer.data, trailer.size);
    return 0;
}

int vm_prepare_guest(const struct vm_boot *boot)
{
    const char *key = boot_path(boot, "throwaway.pem");
    autoclose int root_fd = TRY(tree_open_root(boot_path(boot, ROOT_NAME)));
    autosigner struct signer signer = {0};
    autobuffer struct buffer stand_in = {0};

    TRY(tree_read(root_fd, STAND_IN_PATH, LARGE_FILE_LIMIT, &stand_in));
    TRY(sign_stand_in(root_fd, key, &signer, &stand_in));
    TRY(initramfs_write(boot, root_fd, &stand_in));
    TRY(loaders_write(boot, root_fd, key));
    TRY(uefi_write_variables(boot, signer.certificate));
    TRY(configure_guest(boot, root_fd));
    return vm_pack_root(boot->arena, boot->tools, boot_path(boot, ROOT_NAME),
                        boot_path(boot, DISK_NAME), false);
}

int vm_prepare_image(const struct vm_boot *boot, int root_fd, struct buffer *stand_in, bool is_own,
                     bool secure_boot)
{
    const bool is_real = tree_has(root_fd, UNITS "kubelet.service") ||
                         tree_has(root_fd, "etc/systemd/system/kubelet.service");
    const char *const texts[][2] = {
        {"etc/cloud/cloud.cfg.d/99-nvbuild-test.cfg", "datasource_list: [NoCloud]\n"},
        {"var/lib/cloud/seed/nocloud/meta-data",
         "instance-id: nvbuild-test\nlocal-hostname: nvbuild-test\n"},
        {"var/lib/cloud/seed/nocloud/user-data", "#cloud-config\n{}\n"},
        /* These two spare an emulator work, as a guest's kernel arguments and modules do. */
        {"etc/sysctl.d/99-nvbuild-test.conf", "kernel.randomize_va_space = 0\n"},
        {"etc/modprobe.d/nvbuild-test.conf",
         "blacklist sha1_ssse3\nblacklist sha256_ssse3\nblacklist sha512_ssse3\n"},
        {"etc/systemd/system/kubelet.service.d/99-nvbuild-test.conf",
         is_real ? builtin_find("builder/vm/kubelet-alone.conf")->data : ""},
    };
    autosigner struct signer signer = {0};

    TRY(sign_stand_in(root_fd, boot_path(boot, "throwaway.pem"), &signer, stand_in));
    TRY(tree_write(root_fd, STAND_IN_PATH, stand_in->data, stand_in->size));
    TRY(uefi_write_variables(boot, secure_boot ? signer.certificate : NULL));
    TRY(write_texts(root_fd, texts, ARRAY_SIZE(texts)));
    if (!is_real)
        TRY(add_unit(boot, root_fd, "kubelet.service", "multi-user.target"));
    TRY(add_unit(boot, root_fd, "nvbuild-test-gpus.service", "sysinit.target"));
    return add_checks(boot, root_fd,
                      arena_printf(boot->arena, "OWN=%d\nKUBELET=%d\nSECURE_BOOT=%d\n", is_own,
                                   is_real, secure_boot));
}
