#include "node/driver/load.h"

#include <fnmatch.h>
#include <lzma.h>
#include <sys/syscall.h>

#include "node/hardware/hardware.h"

struct directives {
    const char *options;
    struct strings before, after; /* from softdep */
    const char *install;          /* the line, if modprobe would run a command; else NULL */
};

/* What modprobe.d and the kernel command line say of a module, by the node's own modprobe. */

static int check_command_line(const struct host *host, const char *module)
{
    strings_each (word, text_split(host->arena, host_text(host, "proc/cmdline"), " ")) {
        if (!starts_with(word, "modprobe.blacklist=") && !starts_with(word, "module_blacklist="))
            continue;
        struct strings names =
            text_split(host->arena, text_replace(host->arena, word, "-", "_"), "=,");
        if (strings_contain(&names, module))
            return fail(STATUS_TARGET,
                        "the kernel command line forbids the module %s\nRemove it from %s.", module,
                        word);
    }
    return 0;
}

static void read_softdep(struct arena *arena, const char *const *words, struct directives *ret)
{
    for (struct strings *list = NULL; *words; words++) {
        if (word_in(*words, "pre: post:"))
            list = text_equal(*words, "pre:") ? &ret->before : &ret->after;
        else if (list)
            list_add(arena, list, text_replace(arena, *words, "-", "_"));
    }
}

/* Fails where modprobe would refuse the module, or load another in its place. All of a module's
 * `options` count; of `softdep` and `install`, the first whose pattern fits. */
static int modprobe_directives(const struct host *host, const char *configuration,
                               const char *module, struct directives *ret)
{
    struct arena *arena = host->arena;
    struct strings options = {0};
    bool has_softdep = false;

    TRY(check_command_line(host, module));
    *ret = (struct directives){0};
    strings_each (line, text_split(arena, configuration, "\n")) {
        /* kmod prints no space before that word. */
        const struct strings words =
            text_split(arena, text_replace(arena, line, "post: ", " post: "), " \t");
        if (words.count < 3 || fnmatch(words.items[1], module, 0) != 0)
            continue;
        const char *kind = words.items[0];
        if (text_equal(kind, "options") && text_equal(words.items[1], module))
            list_add(arena, &options, text_trim(arena, line + strlen("options ") + strlen(module)));
        else if (text_equal(kind, "install") && !ret->install)
            ret->install = line;
        else if (text_equal(kind, "alias") && !text_equal(words.items[2], module))
            return fail(STATUS_TARGET,
                        "modprobe.d puts another name in place of the module %s\n"
                        "Remove the line \"%s\".",
                        module, line);
        else if (text_equal(kind, "softdep") && !has_softdep)
            read_softdep(arena, words.items + 2, ret);
        has_softdep |= text_equal(kind, "softdep");
    }
    ret->options = strings_join(arena, &options, " ");
    /* So modprobe.d(5) says. */
    if (ret->before.count + ret->after.count > 0)
        ret->install = NULL;
    return 0;
}

/* MODULE_INIT_COMPRESSED_FILE; older headers lack it. */
enum {
    KERNEL_DECOMPRESSES = 4
};

struct loaded_driver driver_loaded(const struct host *host)
{
    bool open = strstr(host_text(host, "proc/driver/nvidia/version"), "Open Kernel Module");

    return (struct loaded_driver){host_read(host, "sys/module/nvidia/version"),
                                  open ? FLAVORS_OPEN : FLAVORS_PROPRIETARY,
                                  loaded_read(host->arena, host_path(host, "."))};
}

bool driver_is_other_build(const struct node *node, struct loaded_driver loaded)
{
    return loaded.version && loaded.build.modules_id && node->modules_id &&
           !text_equal(loaded.build.modules_id, node->modules_id);
}

int driver_check(const struct node *node, enum flavors flavor)
{
    list_each (gpu, &node->gpus)
        if (gpu->driver && !text_equal(gpu->driver, "nvidia"))
            return fail(
                STATUS_TARGET,
                "the driver %s holds the GPU at %s\n"
                "If it is nouveau or nova, the initramfs loaded it before the block in "
                "modprobe.d applied: rebuild that (update-initramfs -u, or dracut -f) and reboot.",
                gpu->driver, gpu->address);
    list_each (firmware, &node->firmware)
        if (flavor == FLAVORS_OPEN && !node->traits.loaded_by && !root_has(&node->host, *firmware))
            return fail(STATUS_TARGET,
                        "the GSP firmware /%s is missing, and the open modules need it\n"
                        "Install the artifact again.",
                        *firmware);
    return 0;
}

const char *module_own_options(const struct node *node, const char *name)
{
    struct arena *arena = node->host.arena;

    return node_setting(&node->settings,
                        text_lower(arena, arena_printf(arena, "options.%s", name)));
}

const char *module_passed_options(const struct host *host, const char *name)
{
    return after_prefix(host_text(host, path_join(host->arena, LOADS_DIRECTORY, name)),
                        module_load_mark(host->arena, host->root, name));
}

/* As kmod does for a kernel that reads no xz. Returns 0 or an errno. */
static int insert_decompressed(int fd, const char *options)
{
    automapping struct mapping stored = {0};
    autobuffer struct buffer plain = {0};
    scoped(lzma_end) lzma_stream xz = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&xz, UINT64_MAX, 0);
    unsigned char block[IO_BLOCK_SIZE];

    if (mapping_open_whole(&stored, fd, "the module") < 0)
        return EIO;
    xz.next_in = stored.data;
    xz.avail_in = stored.size;
    while (result == LZMA_OK) {
        xz.next_out = block;
        xz.avail_out = sizeof(block);
        result = lzma_code(&xz, LZMA_FINISH);
        buffer_append(&plain, block, sizeof(block) - xz.avail_out);
    }
    if (result != LZMA_STREAM_END)
        return result == LZMA_MEM_ERROR ? ENOMEM : EBADMSG;
    return syscall(SYS_init_module, plain.data, plain.size, options) < 0 ? errno : 0;
}

/* Returns 0 or an errno. A scratch tree has no kernel: its insmod's exit status stands for that. */
static int insert(const struct host *host, const char *path, const char *options)
{
    if (*host->root) {
        const char *argv[] = {host_program(host, "insmod"), path, options, NULL};
        return argv[0] ? abs(process_run(&(struct process){.argv = argv})) : ENOSYS;
    }
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    if (ends_with(path, ".xz") && !text_equal(host_text(host, "sys/module/compression"), "xz"))
        return insert_decompressed(fd, options);
    int flags = ends_with(path, ".ko") ? 0 : KERNEL_DECOMPRESSES;
    return syscall(SYS_finit_module, fd, options, flags) < 0 ? errno : 0;
}

static int explain(const struct node *node, const struct shipped_module *module, int number)
{
    const char *cure = NULL;

    list_each (gpu, &node->gpus)
        if (number == ENODEV && gpu->is_vgpu && !node_is_guest(node))
            return fail(STATUS_TARGET, "the GPU at %s is " VGPU_FAULT "\n" VGPU_CURE, gpu->address);
    switch (number) {
    case EKEYREJECTED:
    case ENOKEY:
        cure = "The kernel does not trust the key that signed it. Enroll the certificate (mokutil "
               "--import /usr/share/nvbuild/signing-cert.der) and reboot, or build with a trusted "
               "--key.";
        break;
    case ENODEV:
        cure = "The kernel accepted the module, and it found no GPU that it can drive; see dmesg.";
        break;
    case ENOEXEC:
    case ENOENT:
        cure = "The file is missing, or was built for another build of this kernel; see dmesg. "
               "Build and install the artifact again.";
        break;
    case EINVAL:
        cure =
            text_equal(module->name, "nvidia_peermem")
                ? "It works only when built against an RDMA stack with peer memory; set peermem=no."
                : "Check its options in modprobe.d and node.conf; dmesg names the fault.";
        break;
    case EACCES:
        cure =
            "SELinux lets a service load only a module with the label of /usr/lib/modules. Install "
            "the artifact with `nvbuild install`, which sees to that.";
        break;
    case EPERM:
        cure = "Loading takes root, and a kernel that still allows modules. One that is locked "
               "down, as under Secure Boot, also refuses a module that no trusted key has signed: "
               "build with a --key, and enroll its certificate with mokutil --import.";
        break;
    default:
        break;
    }
    return fail(cure ? STATUS_TARGET : STATUS_OTHER, "cannot load /%s: %s\n%s", module->path,
                strerror(number), cure ?: "See dmesg.");
}

bool module_is_loaded(const struct host *host, const char *name)
{
    return root_has(host, arena_printf(host->arena, "sys/module/%s", name));
}

/* One pass over a flavor's modules. */
struct loading {
    const struct node *node;
    enum flavors flavor;
    const char *configuration; /* modprobe's, in the order in which it takes the lines */
    struct strings begun;      /* the modules that are loaded, or wait for their dependencies */
    bool is_blocked;           /* the last failure was the node's own wish */
};

static const struct shipped_module *find_shipped(const struct loading *loading, const char *name)
{
    return list_find(module, &loading->node->modules,
                     text_equal(module->kernel, loading->node->kernel) &&
                         module->flavor == loading->flavor && text_equal(module->name, name));
}

/* Whether it needs one of the artifact's modules that is not loaded, which may be its own user. */
static bool must_wait(const struct loading *loading, const char *name)
{
    const struct shipped_module *module = find_shipped(loading, name);

    return module && list_any(needed, &module->depends,
                              find_shipped(loading, *needed) &&
                                  !module_is_loaded(&loading->node->host, *needed));
}

static int load_module(struct loading *loading, const struct shipped_module *module);

/* modprobe may not find the artifact's own modules, or find others of their names. */
static int load_dependency(struct loading *loading, const char *user, const char *name)
{
    const struct host *host = &loading->node->host;
    const struct shipped_module *shipped = find_shipped(loading, name);

    if (module_is_loaded(host, name))
        return 0;
    if (shipped)
        return load_module(loading, shipped);
    int ran = TRY(host_modprobe(host, TEXTS("--", name), NULL));
    return ran ? 0
               : fail(STATUS_TARGET, "%s needs the module %s, and this node has no modprobe", user,
                      name);
}

static void load_soft(struct loading *loading, const char *user, const struct strings *names)
{
    list_each (name, names)
        if (!must_wait(loading, *name) && load_dependency(loading, user, *name) < 0)
            log_warning("%s goes without the module %s: %s", user, *name, error_text());
}

/* Only running the command tells whether it is a ban. modprobe gives it a shell and options. */
static int install_by_command(const struct node *node, const struct shipped_module *module,
                              const char *line, const char *options)
{
    const struct host *host = &node->host;
    const char *cause = "";

    if (host_modprobe(host, TEXTS("--", module->name, *options ? options : NULL), NULL) < 0)
        cause = arena_printf(host->arena, "\n%s", error_text());
    return module_is_loaded(host, module->name)
               ? 0
               : fail(STATUS_TARGET, "modprobe.d disables the module %s\nRemove the line \"%s\".%s",
                      module->name, line, cause);
}

/* node.conf's options come last, and so win. */
static int insert_module(const struct node *node, const struct shipped_module *module,
                         const struct directives *directives)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    const char *own = module_own_options(node, module->name);
    const char *configured =
        text_trim(arena, arena_printf(arena, "%s %s", directives->options, own ?: ""));
    const char *options = board_options(node, module->name, configured);

    if (text_equal(module->name, "nvidia"))
        board_prepare_load(node, options);
    /* It may or may not pass them on, so a reading goes by what the module shows. */
    if (directives->install)
        return install_by_command(node, module, directives->install, options);
    const int number = insert(host, host_path(host, module->path), options);
    if (number != 0)
        return number == EEXIST ? 0 : explain(node, module, number);
    return host_write(
        host, path_join(arena, LOADS_DIRECTORY, module->name),
        arena_printf(arena, "%s%s\n", module_load_mark(arena, host->root, module->name), options));
}

static int load_module(struct loading *loading, const struct shipped_module *module)
{
    const struct node *node = loading->node;
    const struct host *host = &node->host;
    struct directives directives;

    if (strings_contain(&loading->begun, module->name))
        return 0;
    /* With a kernel version that has no index, it leaves out the megabyte of aliases. */
    if (loading->begun.count == 0)
        TRY(host_modprobe(host, TEXTS("--showconfig", "--set-version=none"),
                          &loading->configuration));
    list_add(host->arena, &loading->begun, module->name);
    if (node->traits.loaded_by)
        return fail(STATUS_OTHER, "%s has not loaded %s, and lets no service load a module\n%s",
                    node->traits.loaded_by, module->name, node->traits.load_advice ?: "");
    loading->is_blocked = true;
    TRY(modprobe_directives(host, loading->configuration ?: "", module->name, &directives));
    loading->is_blocked = false;
    list_each (name, &module->depends)
        TRY(load_dependency(loading, module->name, *name));
    load_soft(loading, module->name, &directives.before);
    load_soft(loading, module->name, &module->soft_depends);
    loading->is_blocked = directives.install;
    TRY(insert_module(node, module, &directives));
    load_soft(loading, module->name, &directives.after);
    return 0;
}

/* udev may have been quicker, with the kernel's own module of that name, which is not marked O. */
static void check_origin(const struct host *host, const struct shipped_module *module)
{
    const char *taint =
        host_read(host, arena_printf(host->arena, "sys/module/%s/taint", module->name));

    if (taint && !strchr(taint, 'O'))
        log_warning(
            "the kernel's own %s is loaded, and not /%s; add \"blacklist %s\" to modprobe.d, "
            "rebuild the initramfs and reboot",
            module->name, module->path, module->name);
}

int driver_point_at_firmware(const struct host *host, const char *directory)
{
    static const char path[] = "sys/module/firmware_class/parameters/path";
    const char *present = host_text(host, path);

    if (text_equal(present, directory))
        return 0;
    if (*present)
        log_warning("the kernel's extra firmware directory was %s, and is now %s", present,
                    directory);
    return host_tell(host, path, directory);
}

/* CUDA needs neither. */
static bool is_for_displays(const struct shipped_module *module)
{
    return word_in(module->name, "nvidia_modeset nvidia_drm");
}

static int load_optional(struct loading *loading, const struct shipped_module *module)
{
    const struct host *host = &loading->node->host;

    list_each (needed, &module->depends)
        if (strings_contain(&loading->begun, *needed) && !module_is_loaded(host, *needed))
            return 0;
    if (load_module(loading, module) == 0)
        return 0;
    const char *failure = arena_strdup(host->arena, error_text());
    log_warning("the node goes without %s, which CUDA does not need: %s", module->name,
                error_summary(host->arena));
    return host_write(host, OPTIONAL_FAILURE_FILE, loading->is_blocked ? NULL : failure);
}

const char *driver_missing_module(const struct node *node, enum flavors flavor)
{
    return list_lookup(module, &node->modules,
                       text_equal(module->kernel, node->kernel) && module->flavor == flavor &&
                           shipped_module_is_wanted(module, &node->settings) &&
                           !is_for_displays(module) && !module_is_loaded(&node->host, module->name),
                       module->name);
}

int driver_load(const struct node *node, enum flavors flavor)
{
    struct loading loading = {.node = node, .flavor = flavor};

    TRY(host_write(&node->host, OPTIONAL_FAILURE_FILE, NULL));
    list_each (module, &node->modules) {
        if (!text_equal(module->kernel, node->kernel) || module->flavor != flavor)
            continue;
        if (module_is_loaded(&node->host, module->name))
            check_origin(&node->host, module);
        else if (shipped_module_is_wanted(module, &node->settings))
            TRY(is_for_displays(module) ? load_optional(&loading, module)
                                        : load_module(&loading, module));
    }
    return (int)loading.begun.count;
}

int driver_load_again(const struct node *node, const char *name)
{
    struct loading loading = {.node = node, .flavor = driver_loaded(&node->host).flavor};

    return load_dependency(&loading, "the driver", name);
}
