#include "node/load.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "base/process.h"

/* MODULE_INIT_COMPRESSED_FILE; older headers lack it. */
enum {
    KERNEL_DECOMPRESSES = 4
};

struct loaded_driver driver_loaded(const struct host *host)
{
    bool open = strstr(host_text(host, "proc/driver/nvidia/version"), "Open Kernel Module");

    return (struct loaded_driver){host_read(host, "sys/module/nvidia/version"),
                                  open ? "open" : "proprietary"};
}

int driver_check(const struct node *node, const char *flavor)
{
    list_each (gpu, &node->gpus.list)
        if (gpu->driver && !text_equal(gpu->driver, "nvidia"))
            return fail(
                STATUS_TARGET,
                "the driver %s holds the GPU at %s\n"
                "If it is nouveau or nova, the initramfs loaded it before the block in "
                "modprobe.d applied: rebuild that (update-initramfs -u, or dracut -f) and reboot.",
                gpu->driver, gpu->address);
    /* Talos's imager moves it to where no service sees it. */
    list_each (firmware, &node->firmware)
        if (text_equal(flavor, "open") && !text_equal(node->format, "talos") &&
            !host_has(&node->host, *firmware))
            return fail(STATUS_TARGET,
                        "the GSP firmware /%s is missing, and the open modules need it\n"
                        "Install the artifact again.",
                        *firmware);
    return 0;
}

/* modprobe's view of modprobe.d and the kernel command line, as lines. */
static int read_configuration(const struct host *host, struct strings *ret)
{
    /* With a kernel version that has no index, it leaves out the megabyte of aliases. */
    const char *argv[] = {"--showconfig", "--set-version=none", NULL};
    const char *output = "";

    TRY(host_modprobe(host, argv, &output));
    *ret = text_split(host->arena, output, "\n");
    return 0;
}

static int check_allowed(const struct host *host, const struct strings *configuration,
                         const char *name)
{
    struct strings words = text_split(host->arena, host_text(host, "proc/cmdline"), " ");

    list_each (word, &words) {
        if (!starts_with(*word, "modprobe.blacklist=") && !starts_with(*word, "module_blacklist="))
            continue;
        struct strings names =
            text_split(host->arena, text_replace(host->arena, *word, "-", "_"), "=,");
        if (strings_contain(&names, name))
            return fail(STATUS_TARGET,
                        "the kernel command line forbids the module %s\nRemove it from %s.", name,
                        *word);
    }
    list_each (line, configuration)
        if (starts_with(*line, arena_printf(host->arena, "install %s ", name)) &&
            word_in(path_name(*line), "true false"))
            return fail(STATUS_TARGET, "modprobe.d disables the module %s\nRemove the line \"%s\".",
                        name, *line);
    return 0;
}

/* node.conf's come last, and so win. */
static const char *options_of(const struct node *node, const struct strings *configuration,
                              const char *name)
{
    struct arena *arena = node->host.arena;
    const char *own = node_setting(&node->settings, arena_printf(arena, "options.%s", name));
    const char *prefix = arena_printf(arena, "options %s ", name);
    struct strings options = {0};

    list_each (line, configuration)
        if (starts_with(*line, prefix))
            list_add(arena, &options, *line + strlen(prefix));
    if (own)
        list_add(arena, &options, own);
    return strings_join(arena, &options, " ");
}

/* Returns 0 or an errno. A scratch tree has no kernel: its insmod's exit status stands for that. */
static int insert(const struct host *host, const char *path, const char *options)
{
    if (*host->root) {
        const char *argv[] = {host_program(host, "insmod"), path, options, NULL};
        return argv[0] ? abs(process_run(&(struct process){.argv = argv})) : ENOSYS;
    }
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    int flags = ends_with(path, ".ko") ? 0 : KERNEL_DECOMPRESSES;
    return fd < 0 || syscall(SYS_finit_module, fd, options, flags) < 0 ? errno : 0;
}

static int explain(const struct shipped_module *module, int number)
{
    const char *cure = NULL;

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
    case EPERM:
        cure = "Loading takes root, and a kernel that still allows modules.";
        break;
    default:
        break;
    }
    return fail(cure ? STATUS_TARGET : STATUS_OTHER, "cannot load /%s: %s\n%s", module->path,
                strerror(number), cure ? cure : "See dmesg.");
}

static bool is_loaded(const struct host *host, const char *name)
{
    return host_has(host, arena_printf(host->arena, "sys/module/%s", name));
}

static int load_module(const struct node *node, const struct strings *configuration,
                       const struct shipped_module *module)
{
    const struct host *host = &node->host;

    if (text_equal(node->format, "talos"))
        return fail(STATUS_OTHER,
                    "Talos has not loaded %s, and lets no service load a module\n"
                    "Apply the machine-config patch that came with the extension; "
                    "`talosctl dmesg` shows a refusal.",
                    module->name);
    TRY(check_allowed(host, configuration, module->name));
    list_each (dependency, &module->depends) {
        int ran = is_loaded(host, *dependency)
                      ? 1
                      : host_modprobe(host, (const char *[]){"--", *dependency, NULL}, NULL);
        TRY(ran);
        if (!ran)
            return fail(STATUS_TARGET, "%s needs the module %s, and this node has no modprobe",
                        module->name, *dependency);
    }
    int number =
        insert(host, host_path(host, module->path), options_of(node, configuration, module->name));
    return number == 0 || number == EEXIST ? 0 : explain(module, number);
}

int driver_point_at_firmware(const struct host *host, const char *folder)
{
    const char *path = host_path(host, "sys/module/firmware_class/parameters/path");
    const char *present = host_text(host, "sys/module/firmware_class/parameters/path");

    if (text_equal(present, folder))
        return 0;
    if (*present)
        log_warning("the kernel's extra firmware folder was %s, and is now %s", present, folder);
    autoclose int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0)
        return fail(STATUS_TARGET, "cannot open %s: %m\nIn a container, it takes privileges.",
                    path);
    return fd_write_all(fd, path, folder, strlen(folder));
}

int driver_load(const struct node *node, const char *flavor)
{
    struct strings configuration = {0};
    int count = 0;

    list_each (module, &node->modules) {
        if (!text_equal(module->kernel, node->kernel) || !text_equal(module->flavor, flavor) ||
            is_loaded(&node->host, module->name) ||
            (text_equal(module->name, "nvidia_peermem") &&
             !node_setting_is_on(&node->settings, "peermem")))
            continue;
        if (count++ == 0)
            TRY(read_configuration(&node->host, &configuration));
        TRY(load_module(node, &configuration, module));
    }
    return count;
}
