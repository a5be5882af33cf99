/* The sysext format: a squashfs that systemd-sysext merges over /usr. */
#include "archive/squashfs.h"
#include "pack/packing.h"
#include "pack/plan.h"
#include "verify/verify.h"

#define UNITS "usr/lib/systemd/system/"
#define GATE "kubelet.service.d/90-nvbuild.conf"
#define ACTIVATOR "nvbuild-sysext.service"

static int sysext_check(const struct lock *lock)
{
    autoarena struct arena arena = {0};

    TRY(squashfs_require(&arena));
    return lock->verity ? verity_require(&arena) : 0;
}

static const char *sysext_place(struct arena *arena, const struct lock *lock,
                                const struct payload_entry *entry)
{
    const char *path = place_in_system(arena, lock, entry);

    /* An extension has no /etc; `install` copies these there. */
    return entry->role == ROLE_CONFIG ? path_join(arena, "usr/share/factory", path) : path;
}

static int sysext_add_files(struct packing *packing)
{
    /* The first is active by the time of the merge; Flatcar restarts the second after it. */
    static const char *const targets[] = {"local-fs.target", "multi-user.target"};
    struct arena *arena = packing->arena;

    TRY(packing_add_text(
        packing, UNITS ACTIVATOR,
        format_template(arena, "sysext.service", "agent", "usr/bin/nvbuild-node")));
    for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
        TRY(packing_add_text(packing, arena_printf(arena, UNITS "%s.d/90-nvbuild.conf", targets[i]),
                             format_template(arena, "sysext-upholds.conf", NULL)));
    if (!packing->lock->quirks.driver_unit)
        return 0;
    return packing_add_text(
        packing,
        arena_printf(arena, UNITS "%s.d/90-nvbuild.conf", packing->lock->quirks.driver_unit),
        format_template(arena, "sysext-other-driver.conf", NULL));
}

/* No SYSEXT_LEVEL: Flatcar's never changes, so the extension would merge on every release. */
static int sysext_add_release(struct packing *packing)
{
    const struct lock *lock = packing->lock;
    const char *text = arena_printf(packing->arena,
                                    "ID=%s\nVERSION_ID=%s\nARCHITECTURE=%s\nSYSEXT_SCOPE=system\n"
                                    "EXTENSION_RELOAD_MANAGER=1\n",
                                    lock->os_id, lock->os_version, lock->arch->systemd);
    const char *path = arena_printf(
        packing->arena, EXTENSION_RELEASE_DIRECTORY "/extension-release.%s", packing->job->name);

    return packing_add_file(packing, ROLE_METADATA, path, text, strlen(text));
}

static void sysext_attributes(const struct lock *lock, struct writer_entry *entry)
{
    /* With this, systemd takes the extension under any file name. */
    if (starts_with(entry->path, EXTENSION_RELEASE_DIRECTORY "/"))
        entry->zero_xattr = SQUASHFS_FLAG_NAME;
    /* The policy reads a squashfs's labels from it. In other formats the installer sets them. */
    if (selinux_is_usual(lock))
        entry->selinux_label = selinux_label(entry->path, entry->mode);
}

static int write_squashfs(const struct packing *packing, int fd, const char *name)
{
    autoclose int tar_fd = TRY(tree_create(packing->root_fd, "layer"));
    const bool zstd = !list_any(kernel, &packing->manifest.kernels, !kernel->squashfs_zstd);

    TRY(packing_write_tar(packing, "none", tar_fd, name, NULL));
    return squashfs_from_tar(packing->arena, tar_fd, zstd ? "zstd" : "gzip", packing->job->threads,
                             fd);
}

/* systemd uses no hash tree without a root hash that it trusts, so verity comes with signing. */
static int sysext_write(const struct packing *packing, int fd, const char *name)
{
    if (!packing->lock->verity || !packing->job->signer)
        return write_squashfs(packing, fd, name);
    autoclose int data_fd = TRY(tree_create(packing->root_fd, "squashfs"));
    TRY(write_squashfs(packing, data_fd, name));
    return verity_wrap(packing->arena, data_fd, packing->lock->arch, packing->job->signer, fd,
                       name);
}

/* All of the name but the driver's version is fixed, so no update is for another kernel or OS. */
static void sysext_sidecars(const struct pack_job *job, struct sidecars *sidecars)
{
    const struct lock *lock = &job->manifest.lock;
    struct arena *arena = job->arena;
    const char *version = strstr(job->name, lock->driver_version);
    const char *pattern = arena_printf(arena, "%.*s@v%s", (int)(version - job->name), job->name,
                                       version + strlen(lock->driver_version));
    const char *system = arena_printf(arena, "%s%s", lock->os_id, lock->os_version);

    /* A pattern also matches longer names, so one for the .raw file could fetch its SBOM. */
    list_add(arena, sidecars, (struct sidecar){".update", NULL});
    list_add(arena, sidecars,
             (struct sidecar){".transfer", format_template(arena, "sysext-transfer.conf", "pattern",
                                                           pattern, "system", system)});
}

static void check_verity(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    const struct verity_seal *seal = &artifact->verity;
    X509 *certificate = inspection->certificate;
    const char *fault = NULL;

    if (!seal->root_hash && inspection->manifest->lock.verity &&
        inspection->manifest->signer_sha256)
        fault = "its lock asks for verity, and it has none";
    else if (!seal->root_hash)
        return;
    else if (seal->arch != inspection->manifest->lock.arch)
        fault = "its partitions are of another architecture's types";
    else if (!certificate ||
             !text_equal(seal->certificate_sha256, certificate_fingerprint(certificate).hex))
        fault = "its verity root hash is signed by another key";
    else
        fault = signature_check(certificate, VERITY_HASH, seal->root_hash, strlen(seal->root_hash),
                                seal->signature, seal->signature_size);
    if (fault)
        add_fault(inspection, "signature", artifact->name, "%s", fault);
}

static void sysext_verify(struct inspection *inspection)
{
    size_t releases = 0;

    list_each (file, &inspection->manifest->files) {
        releases += starts_with(file->path, EXTENSION_RELEASE_DIRECTORY "/extension-release.");
        if (!starts_with(file->path, "usr/") || text_equal(file->path, "usr/lib/os-release"))
            add_fault(inspection, "format", file->path, "a system extension cannot have this path");
        if (starts_with(path_name(file->path), "modules."))
            add_fault(inspection, "format", file->path, "it would hide the host's module index");
    }
    if (releases != 1)
        add_fault(inspection, "format", EXTENSION_RELEASE_DIRECTORY, "it must hold one file");
    if (inspection->artifact->container == CONTAINER_SQUASHFS)
        check_verity(inspection);
}

/* The extension's own unit or drop-in, made to work when the extension is not merged. */
static int add_host_unit(struct planning *planning, const char *path, const char *name)
{
    struct arena *arena = planning->arena;
    automapping struct mapping content = {0};

    TRY(artifact_map(planning->artifact, path, &content));
    const char *text =
        arena_strndup(arena, content.data ? (const char *)content.data : "", content.size);
    text = text_replace(arena, text, "/usr/bin/nvbuild-node", "/" HOST_AGENT_PATH);
    text = text_replace(arena, text, "\nWants=", "\nWants=" ACTIVATOR " ");
    if (!text_equal(name, ACTIVATOR))
        text = text_replace(arena, text, "\nAfter=", "\nAfter=" ACTIVATOR " ");
    plan_add_text(planning, arena_printf(arena, HOST_UNITS "%s", name), text);
    return 0;
}

static int plan_host_side(struct planning *planning)
{
    const struct manifest *manifest = &planning->artifact->manifest;

    list_each (file, &manifest->files) {
        const char *unit = after_prefix(file->path, UNITS);
        const char *factory = after_prefix(file->path, "usr/share/factory/");
        if (file->role == ROLE_AGENT)
            plan_add_copy(planning, *file, HOST_AGENT_PATH);
        else if (factory)
            plan_add_copy(planning, *file, factory);
        else if (text_equal(unit, ACTIVATOR) || text_equal(unit, GATE))
            TRY(add_host_unit(planning, file->path, unit));
        /* The other gates are the same, and a cloud allows only 16 kB of user data. */
        else if (unit && file->role == ROLE_UNIT && strstr(unit, ".service.d/"))
            plan_add_link(planning, arena_printf(planning->arena, HOST_UNITS "%s", unit),
                          "../" GATE);
    }
    plan_add_link(planning, HOST_UNITS "multi-user.target.wants/" ACTIVATOR, "../" ACTIVATOR);
    if (manifest->lock.quirks.driver_unit)
        plan_add_link(
            planning,
            arena_printf(planning->arena, HOST_UNITS "%s", manifest->lock.quirks.driver_unit),
            "/dev/null");
    return 0;
}

static int plan_extension(struct planning *planning)
{
    struct arena *arena = planning->arena;
    const struct artifact *artifact = planning->artifact;
    automapping struct mapping der = {0};

    list_each (file, &artifact->manifest.files) {
        const char *name =
            after_prefix(file->path, EXTENSION_RELEASE_DIRECTORY "/extension-release.");
        if (name)
            plan_add(planning,
                     (struct planned_file){
                         {.path = arena_printf(arena, EXTENSIONS_DIRECTORY "/%s.raw", name),
                          .mode = 0644},
                         .is_image = true});
        /* udev would load nouveau before the merge. */
        if (starts_with(file->path, "usr/lib/modprobe.d/"))
            plan_add_copy(planning, *file,
                          path_join(arena, "etc/modprobe.d", path_name(file->path)));
    }
    plan_add_link(planning, HOST_UNITS "sysinit.target.wants/systemd-sysext.service",
                  "/usr/lib/systemd/system/systemd-sysext.service");
    if (!artifact->verity.root_hash)
        return 0;
    TRY(artifact_map_metadata(artifact, CERTIFICATE_NAME, &der));
    autocertificate X509 *certificate = certificate_parse(der.data, der.size);
    if (certificate)
        plan_add_text(planning,
                      arena_printf(arena, VERITY_CERTIFICATES "%.16s.crt",
                                   certificate_fingerprint(certificate).hex),
                      certificate_to_pem(arena, certificate));
    return 0;
}

static int sysext_plan_install(struct planning *planning)
{
    if (!artifact_is_file(planning->artifact))
        return fail(STATUS_USAGE, "%s is an unpacked copy\nName the extension's .raw file.",
                    planning->artifact->name);
    planning->plan.is_extension = true;
    TRY(plan_extension(planning));
    return planning->is_bare ? 0 : plan_host_side(planning);
}

const struct format sysext_format = {
    .name = "sysext",
    .suffix = ".raw",
    .container = CONTAINER_SQUASHFS,
    .media_type = "application/vnd.nvbuild.sysext.v1",
    .metadata_directory = METADATA_DIRECTORY,
    .place = sysext_place,
    .write = sysext_write,
    .allows_verity = true,
    .add_attributes = sysext_attributes,
    .check = sysext_check,
    .add_files = sysext_add_files,
    .add_metadata = sysext_add_release,
    .sidecar_suffixes = ".transfer",
    .add_sidecars = sysext_sidecars,
    .verify = sysext_verify,
    .plan_install = sysext_plan_install,
};
