#include "node/driver/driver.h"

#include <sys/sysmacros.h>

enum {
    GPU_MAJOR = 195,
    CONTROL_MINOR = 255,
    MODESET_MINOR = 254,
    RELINK_MICROSECONDS = 200000
};

struct device_scan {
    const struct host *host;
    struct strings registered; /* the lines of /proc/devices */
    struct devices devices;
};

static unsigned number_in(const struct host *host, const char *text, const char *name,
                          unsigned fallback)
{
    const char *value = text_line_after(host->arena, text, arena_printf(host->arena, "%s:", name));
    int64_t number;

    return value && text_to_number(value, 10, &number) ? (unsigned)number : fallback;
}

/* 0 if no such driver is registered. */
static unsigned major_of(const struct device_scan *survey, const char *driver)
{
    list_each (line, &survey->registered) {
        char *name;
        unsigned long major = strtoul(*line, &name, 10);
        if (*name == ' ' && text_equal(name + 1, driver))
            return (unsigned)major;
    }
    return 0;
}

static void add(struct device_scan *survey, struct device device, const char *name, unsigned minor)
{
    device.name = name;
    device.minor = minor;
    if (device.major != 0)
        list_add(survey->host->arena, &survey->devices, device);
}

static void add_capabilities(struct device_scan *survey, const char *directory)
{
    const struct host *host = survey->host;
    autoclose int fd = tree_open(host->fd, directory, O_RDONLY | O_DIRECTORY);
    struct tree_entries entries = {0};

    if (fd >= 0)
        tree_scan(host->arena, fd, &entries);
    list_each (entry, &entries) {
        const char *text = tree_text(host->arena, fd, entry->path);
        const unsigned minor = number_in(host, text, "DeviceFileMinor", UINT32_MAX);
        if (minor != UINT32_MAX)
            add(survey,
                (struct device){.major = major_of(survey, "nvidia-caps"),
                                .mode = number_in(host, text, "DeviceFileMode", 0400),
                                .capability = entry->path,
                                .managed = number_in(host, text, "DeviceFileModify", 1)},
                arena_printf(host->arena, "nvidia-caps/nvidia-cap%u", minor), minor);
    }
}

static void add_gpus(struct device_scan *survey, const struct node *node, const char *parameters)
{
    const struct host *host = survey->host;
    struct device device = {
        .major = GPU_MAJOR,
        .mode = number_in(host, parameters, "DeviceFileMode", 0666),
        .user = number_in(host, parameters, "DeviceFileUID", 0),
        .group = number_in(host, parameters, "DeviceFileGID", 0),
        .managed = number_in(host, parameters, "ModifyDeviceFiles", 1),
        .is_shared = true,
    };

    add(survey, device, "nvidiactl", CONTROL_MINOR);
    if (root_has(host, "sys/module/nvidia_modeset"))
        add(survey, device, "nvidia-modeset", MODESET_MINOR);
    device.is_shared = false;
    list_each (gpu, &node->gpus) {
        device.gpu = gpu;
        if (gpu->use == GPU_SERVED && !node->driver_hangs)
            add(survey, device, arena_printf(host->arena, "nvidia%u", gpu->minor), gpu->minor);
    }
}

struct devices devices_expected(const struct node *node)
{
    const struct host *host = &node->host;
    struct device_scan survey = {
        host, text_split(host->arena, host_text(host, "proc/devices"), "\n"), {0}};
    const char *parameters = host_text(host, "proc/driver/nvidia/params");
    struct device device = {
        .major = major_of(&survey, "nvidia-uvm"), .mode = 0666, .managed = true, .is_shared = true};

    add_gpus(&survey, node, parameters);
    add(&survey, device, "nvidia-uvm", 0);
    add(&survey, device, "nvidia-uvm-tools", 1);
    /* GDRCopy's module makes no node of its own either. */
    device.major = major_of(&survey, "gdrdrv");
    add(&survey, device, "gdrdrv", 0);
    device.major = major_of(&survey, "nvidia-caps-imex-channels");
    if (number_in(host, parameters, "CreateImexChannel0", 0))
        add(&survey, device, "nvidia-caps-imex-channels/channel0", 0);
    device.is_shared = false;
    add_capabilities(&survey, "proc/driver/nvidia/capabilities");
    if (!node->has[HARDWARE_NVSWITCH])
        return survey.devices;
    add_capabilities(&survey, "proc/driver/nvidia-nvlink/capabilities");
    device.major = major_of(&survey, "nvidia-nvlink");
    add(&survey, device, "nvidia-nvlink", 0);
    device.major = major_of(&survey, "nvidia-nvswitch");
    add(&survey, device, "nvidia-nvswitchctl", CONTROL_MINOR);
    for (unsigned i = 0; i < node->switches.count; i++)
        add(&survey, device, arena_printf(host->arena, "nvidia-nvswitch%u", i), i);
    return survey.devices;
}

static const char *node_path_of(const struct host *host, const struct device *device)
{
    return host_path(host, path_join(host->arena, "dev", device->name));
}

static const char *link_of(const struct host *host, const struct device *device)
{
    return arena_printf(host->arena, "dev/char/%u:%u", device->major, device->minor);
}

bool device_has_node(const struct host *host, const struct device *device)
{
    struct stat info;

    return lstat(node_path_of(host, device), &info) == 0 && S_ISCHR(info.st_mode) &&
           info.st_rdev == makedev(device->major, device->minor);
}

static bool device_has_link(const struct host *host, const struct device *device)
{
    return text_equal(root_link(host, link_of(host, device)),
                      path_join(host->arena, "..", device->name));
}

static struct devices without_link(const struct host *host, const struct devices *devices)
{
    struct devices unlinked = {0};

    list_each (device, devices)
        if (!device_has_link(host, device))
            list_add(host->arena, &unlinked, *device);
    return unlinked;
}

/* NVIDIA's libraries remove a link and make it again when they start, so one look is not enough. */
struct devices devices_unlinked(const struct host *host, const struct devices *devices)
{
    const struct devices at_first = without_link(host, devices);

    if (at_first.count > 0)
        usleep(RELINK_MICROSECONDS);
    return without_link(host, &at_first);
}

static int create_node(const struct host *host, const struct device *device)
{
    const char *path = node_path_of(host, device);
    struct stat info;

    if (!device_has_node(host, device)) {
        TRY(make_directories(path_parent(host->arena, path), 0755));
        unlink(path);
        if (mknod(path, S_IFCHR | 0600, makedev(device->major, device->minor)) < 0 &&
            errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create %s: %m", path);
    }
    if (stat(path, &info) < 0 ||
        ((info.st_mode & 07777) != device->mode && chmod(path, device->mode) < 0) ||
        ((info.st_uid != device->user || info.st_gid != device->group) &&
         chown(path, device->user, device->group) < 0))
        return fail(STATUS_OTHER, "cannot set the mode and owner of %s: %m", path);
    return 0;
}

int devices_create(const struct host *host, const struct devices *devices)
{
    TRY(make_directories(host_path(host, "dev/char"), 0755));
    list_each (device, devices) {
        const char *link = host_path(host, link_of(host, device));
        if (device->managed)
            TRY(create_node(host, device));
        if (device_has_link(host, device))
            continue;
        unlink(link);
        if (symlink(path_join(host->arena, "..", device->name), link) < 0 && errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create %s: %m", link);
    }
    return 0;
}

int devices_remove(const struct host *host, const struct devices *devices)
{
    list_each (device, devices) {
        if (device_has_link(host, device))
            unlink(host_path(host, link_of(host, device)));
        if (device->managed)
            TRY(host_write(host, path_join(host->arena, "dev", device->name), NULL));
    }
    return 0;
}
