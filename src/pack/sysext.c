/* The sysext format: a squashfs that systemd-sysext merges over /usr. */
#include "archive/squashfs.h"
#include "archive/verity.h"
#include "base/tree.h"
#include "pack/format.h"

#define UNITS "usr/lib/systemd/system/"

static int sysext_check(struct arena *arena, const struct lock *lock)
{
    TRY(squashfs_require(arena));
    return lock->verity ? verity_require(arena) : 0;
}

static const char *sysext_place(struct arena *arena, const struct lock *lock,
                                const struct payload_entry *entry)
{
    const char *path = tar_format.place(arena, lock, entry);

    /* An extension has no /etc; `install` copies these there. */
    return text_equal(entry->role, ROLE_CONFIG) ? path_join(arena, "usr/share/factory", path)
                                                : path;
}

static int sysext_furnish(struct packing *packing)
{
    /* The first is active by the time of the merge; Flatcar restarts the second after it. */
    static const char *const targets[] = {"local-fs.target", "multi-user.target"};
    struct arena *arena = packing->arena;

    TRY(packing_add_text(
        packing, UNITS "nvbuild-sysext.service",
        format_template(arena, "sysext.service", "agent", "usr/bin/nvbuild-node")));
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
        TRY(packing_add_text(packing, arena_printf(arena, UNITS "%s.d/90-nvbuild.conf", targets[i]),
                             format_template(arena, "sysext-upholds.conf", NULL)));
    if (!text_equal(packing->lock->os_id, "flatcar"))
        return 0;
    return packing_add_text(packing, UNITS "nvidia.service.d/90-nvbuild.conf",
                            format_template(arena, "sysext-flatcar.conf", NULL));
}

/* No SYSEXT_LEVEL: Flatcar's never changes, so the extension would merge on every release. */
static int sysext_label(struct packing *packing)
{
    const struct lock *lock = packing->lock;
    const char *text = arena_printf(packing->arena,
                                    "ID=%s\nVERSION_ID=%s\nARCHITECTURE=%s\nSYSEXT_SCOPE=system\n"
                                    "EXTENSION_RELOAD_MANAGER=1\n",
                                    lock->os_id, lock->os_version, lock->arch->systemd);
    const char *path = arena_printf(
        packing->arena, EXTENSION_RELEASE_FOLDER "/extension-release.%s", packing->job->name);

    return packing_add_file(packing, ROLE_METADATA, path, text, strlen(text));
}

static int write_squashfs(const struct packing *packing, int fd, const char *name)
{
    autoclose int tar_fd = tree_create(packing->root_fd, "layer");
    bool zstd = true;

    TRY(tar_fd);
    list_each (kernel, &packing->manifest.kernels)
        zstd &= kernel->squashfs_zstd;
    TRY(packing_write_tar(packing, "none", tar_fd, name, NULL));
    return squashfs_from_tar(packing->arena, tar_fd, zstd ? "zstd" : "gzip", packing->job->threads,
                             fd);
}

/* systemd uses no hash tree without a root hash that it trusts, so verity comes with signing. */
static int sysext_write(const struct packing *packing, int fd, const char *name)
{
    if (!packing->lock->verity || !packing->job->signer)
        return write_squashfs(packing, fd, name);
    autoclose int data_fd = tree_create(packing->root_fd, "squashfs");
    TRY(data_fd);
    TRY(write_squashfs(packing, data_fd, name));
    return verity_wrap(packing->arena, data_fd, packing->lock->arch, packing->job->signer, fd,
                       name);
}

const struct format sysext_format = {
    .name = "sysext",
    .place = sysext_place,
    .write = sysext_write,
    .check = sysext_check,
    .furnish = sysext_furnish,
    .label = sysext_label,
};
