/* The talos format: a system extension for Talos's imager, as an OCI layout. */
#include "pack/packing.h"
#include "verify/verify.h"

#define TALOS_ROOT "rootfs/"
#define LOCAL TALOS_ROOT TALOS_PREFIX

/* Prefixes, with the first and the last 1.x that allow them in Talos's pkg/machinery/extensions. */
static const struct {
    const char *prefixes;
    int since, until;
} allowed[] = {
    {"etc/cri/conf.d usr/local usr/share/glvnd usr/share/egl etc/vulkan", 0, INT_MAX},
    {"lib/firmware lib/modules lib64/ld-linux-x86-64.so.2", 0, 9},
    {"usr/etc/udev/rules.d", 0, 8},
    {"sbin/ldconfig", 9, 9},
    {"usr/lib/udev/rules.d", 9, INT_MAX},
    {"usr/lib/firmware usr/lib/modules usr/lib/ld-linux-x86-64.so.2 usr/bin/ldconfig", 10, INT_MAX},
    {"usr/lib/ld-linux-aarch64.so.1", 12, INT_MAX},
    {"etc/ld.so.conf etc/ld.so.cache usr/bin/nvidia-smi usr/bin/nvidia-modprobe usr/bin/nvidia-pcc "
     "usr/bin/nvidia-ctk usr/bin/nvidia-cdi-hook usr/bin/nvme",
     13, INT_MAX},
};

static const char *three_parts(struct arena *arena, const char *version)
{
    while (text_split(arena, version, ".").count < 3)
        version = arena_printf(arena, "%s.0", version);
    return version;
}

/* The lock's version of Talos, in three parts. For a lock of another OS, 1.13.0. */
static const char *talos_version(struct arena *arena, const struct lock *lock)
{
    return text_equal(lock->os_id, "talos") ? three_parts(arena, lock->os_version) : "1.13.0";
}

static long minor_of(const struct lock *lock)
{
    autoarena struct arena arena = {0};

    return strtol(strchrnul(talos_version(&arena, lock), '.') + 1, NULL, 10);
}

/* In the one form that siderolabs/extensions-validator takes for a driver. */
static const char *talos_extension_version(struct arena *arena, const struct lock *lock)
{
    return arena_printf(arena, "%s-v%s", three_parts(arena, lock->driver_version),
                        talos_version(arena, lock));
}

/* Whether an extension may have a file or link at this path below rootfs/. */
static bool talos_allows(const struct lock *lock, const char *path)
{
    autoarena struct arena arena = {0};
    const long minor = minor_of(lock);

    for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
        strings_each (prefix, text_split(&arena, allowed[i].prefixes, " "))
            if (minor >= allowed[i].since && minor <= allowed[i].until && starts_with(path, prefix))
                return true;
    }
    return false;
}

static int talos_check(const struct lock *lock)
{
    if (lock->modules == FLAVORS_BOTH)
        return fail(
            STATUS_USAGE,
            "a Talos extension cannot hold both kinds of module, as Talos loads them by name\n"
            "Build one with --modules open, and one with proprietary.");
    if (!text_equal(lock->os_id, "talos"))
        log_warning("the Talos extension gets modules for %s's kernel, which Talos does not run; "
                    "see --os talos",
                    lock->os_id);
    return 0;
}

static const char *place_data(struct arena *arena, const struct payload_entry *entry)
{
    return path_join(arena,
                     starts_with(entry->name, "vulkan/") ? TALOS_ROOT "etc"
                     : starts_with(entry->name, "glvnd/") || starts_with(entry->name, "egl/")
                         ? TALOS_ROOT "usr/share"
                         : LOCAL "/share",
                     entry->name);
}

static const char *talos_place(struct arena *arena, const struct lock *lock,
                               const struct payload_entry *entry)
{
    const char *lib = minor_of(lock) >= 10 ? TALOS_ROOT "usr/lib" : TALOS_ROOT "lib";

    if (entry->kernel)
        return arena_printf(arena, "%s/modules/%s/extras/%s", lib, entry->kernel, entry->name);
    if (entry->role == ROLE_DATA)
        return place_data(arena, entry);
    /* Other extensions put libraries of these names, built for musl, beside the driver's. */
    if (entry->role == ROLE_RUNTIME_LIBRARY &&
        !text_matches(entry->name, "^(ld-|lib(c|dl|m|pthread|resolv|rt|util)\\.)"))
        return path_join(arena, LOCAL "/lib/nvbuild/" PRIVATE_LIBRARIES, entry->name);
    if (starts_with(entry->name, "busybox") ||
        (entry->role == ROLE_UNIT && !starts_with(entry->name, "modprobe.d/")))
        return NULL;
    return place_by_role(
        arena, entry, [ROLE_FIRMWARE] = path_join(arena, lib, "firmware"),
        [ROLE_LIBRARY] = LOCAL "/lib", [ROLE_RUNTIME_LIBRARY] = LOCAL "/lib",
        [ROLE_UNIT] = LOCAL "/lib", [ROLE_TOOL] = LOCAL "/bin", [ROLE_AGENT] = LOCAL "/bin",
        [ROLE_RUNTIME_TOOL] = LOCAL "/sbin", [ROLE_NODE_DATA] = LOCAL "/lib/nvbuild",
        [ROLE_CONFIG] = LOCAL "/etc", [ROLE_GPU_TABLE] = LOCAL "/share/nvidia",
        [ROLE_LICENSE] = LOCAL "/share/licenses/nvidia-driver",
        [ROLE_RUNTIME_LICENSE] = LOCAL "/share/licenses");
}

static int add_service(struct packing *packing, const char *name)
{
    struct arena *arena = packing->arena;
    const char *text =
        format_template(arena, arena_printf(arena, "talos-%s.yaml", name), "loader_folder",
                        path_parent(arena, packing->lock->arch->loader));

    TRY(packing_add_text(packing, arena_printf(arena, LOCAL "/etc/containers/%s.yaml", name),
                         text));
    /* The service's root must exist; all that it runs is mounted in. */
    return packing_add_text(packing, arena_printf(arena, LOCAL "/lib/containers/%s/.keep", name),
                            "");
}

/* Each link is made where this version of Talos allows its path. */
static void add_links(struct packing *packing)
{
    struct arena *arena = packing->arena;
    const char *loader = path_name(packing->lock->arch->loader);
    const char *const links[][2] = {
        {packing->lock->arch->loader, path_join(arena, "lib", loader)},
        {path_join(arena, "usr/lib", loader), path_join(arena, "lib", loader)},
        {"sbin/ldconfig", "sbin/ldconfig"},
        {"usr/bin/ldconfig", "sbin/ldconfig"},
        {"usr/bin/nvidia-smi", "bin/nvidia-smi"},
        {"usr/bin/nvidia-modprobe", "bin/nvidia-modprobe"},
        {"usr/bin/nvidia-ctk", "bin/nvidia-ctk"},
        {"usr/bin/nvidia-cdi-hook", "bin/nvidia-cdi-hook"},
        /* The GPU Operator's validator looks for libraries in lib64, and not in lib. */
        {TALOS_PREFIX "/lib64", "lib"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(links); i++)
        if (talos_allows(packing->lock, links[i][0]))
            packing_add_link(packing, arena_printf(arena, TALOS_ROOT "%s", links[i][0]),
                             path_join(arena, LOCAL, links[i][1]));
}

static int talos_add_files(struct packing *packing)
{
    struct arena *arena = packing->arena;
    const struct lock *lock = packing->lock;
    const long minor = minor_of(lock);

    TRY(packing_add_text(
        packing, "manifest.yaml",
        format_template(arena, "talos-manifest.yaml", "version",
                        talos_extension_version(arena, lock), "modules",
                        flavors_name(lock->modules), "kernel", lock->kernels.items[0].release,
                        "range", arena_printf(arena, ">= v1.%ld.0 < v1.%ld.0", minor, minor + 1))));
    TRY(add_service(packing, "nvidia-start"));
    TRY(add_service(packing, "nvidia-persistenced"));
    if (lock_component_running(lock, "nvidia-container-runtime"))
        TRY(packing_add_text(packing, TALOS_ROOT "etc/cri/conf.d/10-nvidia-container-runtime.part",
                             format_template(arena, "talos-runtime.toml", NULL)));
    if (talos_allows(lock, "etc/ld.so.cache"))
        TRY(packing_add_loader_cache(packing, TALOS_ROOT, TALOS_PREFIX "/lib"));
    add_links(packing);
    return 0;
}

static struct strings modules_to_load(struct arena *arena, const struct manifest *manifest)
{
    struct strings names = {0};

    list_each (module, &manifest->kernels.items[0].builds.items[0].modules) {
        const struct shipped_module shipped = {.name = text_replace(arena, *module, "-", "_")};
        if (shipped_module_is_wanted(&shipped, &manifest->lock.settings))
            list_add(arena, &names, shipped.name);
    }
    list_each (component, all_components())
        if (list_any(daemon, &component->daemons, daemon->runs_with == HARDWARE_BRIDGE) &&
            lock_has_component(&manifest->lock, component))
            strings_add_all(arena, &names, text_split(arena, BRIDGE_MODULES, " ").items);
    return names;
}

/* The agent would know the board. Here every Arm node gets Grace's option, which others ignore. */
static const char *module_options(struct arena *arena, const struct lock *lock, const char *name)
{
    return module_options_with_usual(
        arena, lock->driver_version, name, text_equal(lock->arch->name, "aarch64"),
        node_setting(&lock->settings, arena_printf(arena, "options.%s", name)));
}

static const char *patch_text(struct arena *arena, const struct manifest *manifest)
{
    const bool has_documents = minor_of(&manifest->lock) >= 14;
    const struct strings names = modules_to_load(arena, manifest);
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "# talosctl patch machineconfig --patch @THIS_FILE\n%s",
                  has_documents ? "" : "machine:\n  kernel:\n    modules:\n");
    list_each (name, &names) {
        const char *options = module_options(arena, &manifest->lock, *name);
        buffer_printf(&text, "%sname: %s\n",
                      has_documents ? "---\napiVersion: v1alpha1\nkind: KernelModuleConfig\n"
                                    : "      - ",
                      *name);
        /* Talos joins the parameters with spaces. In single quotes, only the quote is special. */
        if (*options)
            buffer_printf(&text, "%sparameters: ['%s']\n", has_documents ? "" : "        ",
                          text_replace(arena, options, "'", "''"));
    }
    return arena_strdup(arena, text.data);
}

static void talos_sidecars(const struct pack_job *job, struct sidecars *sidecars)
{
    struct arena *arena = job->arena;
    const struct lock *lock = &job->manifest.lock;

    list_add(arena, sidecars,
             (struct sidecar){".talos-profile.yaml",
                              format_template(arena, "talos-profile.yaml", "arch",
                                              lock->arch->alias, "version",
                                              talos_version(arena, lock), "name", job->name)});
    list_add(arena, sidecars,
             (struct sidecar){".talos-patch.yaml", patch_text(arena, &job->manifest)});
}

static struct strings talos_tags(struct arena *arena, const struct lock *lock)
{
    return text_split(arena, talos_extension_version(arena, lock), " ");
}

static void talos_verify(struct inspection *inspection)
{
    const struct manifest *manifest = inspection->manifest;

    if (!manifest_find_file(&manifest->files, "manifest.yaml"))
        add_fault(inspection, "format", "manifest.yaml", "it is missing");
    list_each (file, &manifest->files) {
        const char *path = after_prefix(file->path, TALOS_ROOT);
        if (path ? !talos_allows(&manifest->lock, path) : !text_equal(file->path, "manifest.yaml"))
            add_fault(inspection, "format", file->path, "Talos %s does not allow this path",
                      talos_version(inspection->arena, &manifest->lock));
    }
}

const struct format talos_format = {
    .name = "talos",
    .mock_only = true,
    .suffix = ".talos.tar",
    .container = CONTAINER_OCI,
    .media_type = OCI_LAYER,
    .metadata_directory = LOCAL "/share/nvbuild",
    .place = talos_place,
    .write = packing_write_image,
    .root_prefix = TALOS_ROOT,
    .node_traits = TRAIT(TRAIT_OWN_LIBRARIES, "yes") TRAIT(TRAIT_LOADED_BY, "Talos")
        TRAIT(TRAIT_LOAD_ADVICE, "Apply the machine-config patch that came with the extension; "
                                 "`talosctl dmesg` shows a refusal."),
    .image_config = "{}",
    .needs_runtime = true,
    .unused_runtime = "busybox",
    .lacks_kmod = true,
    .check = talos_check,
    .add_files = talos_add_files,
    .sidecar_suffixes = ".talos-profile.yaml .talos-patch.yaml",
    .add_sidecars = talos_sidecars,
    .tags = talos_tags,
    .verify = talos_verify,
    .boot_refusal = "`nvbuild test` does not boot Talos\n"
                    "Boot the imager's output instead; `nvbuild verify` checks the rest.",
};
