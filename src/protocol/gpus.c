#include "protocol/gpus.h"

const char *edition_in(struct arena *arena, const char *name)
{
    const char *start = name ? strstr(name, "-grid") : NULL;
    const char *edition = start && start > name && isdigit((unsigned char)start[-1])
                              ? text_before(arena, start + 1, ".")
                              : "";

    return text_has_form(edition, EDITION_PATTERN) ? edition : NULL;
}

/* Without white space, and an id without its "0x". */
static const char *read_attribute(struct arena *arena, int fd, const char *name)
{
    const char *text = tree_text(arena, fd, name);

    return text_trim(arena, after_prefix(text, "0x") ?: text);
}

size_t pci_read_config(int device_fd, unsigned char *config, size_t size)
{
    autoclose int fd = tree_open(device_fd, "config", O_RDONLY);

    memset(config, 0, size);
    const ssize_t count = read(fd, config, size);
    return count > 0 ? (size_t)count : 0;
}

static bool is_vgpu(struct arena *arena, int root_fd, int device_fd, const struct pci_device *gpu)
{
    enum {
        CONFIG_SIZE = 256,
        USERS_SIZE = 64,
        FIRST_CAPABILITY = 0x34,
        VENDOR_CAPABILITY = 0x09,
        CAPABILITY_LIMIT = 48
    };
    /* AWS's slices of an L4 and of an RTX PRO 4500. */
    static const char known[] = "27b8:1733 27b8:1735 27b8:1737 2c3a:229a 2c3a:229d 2c3a:22a1";
    unsigned char config[CONFIG_SIZE + 4] = {0};

    if (word_in(arena_printf(arena, "%s:%s", gpu->id, gpu->subsystem), known))
        return true;
    if (pci_read_config(device_fd, config, CONFIG_SIZE) == USERS_SIZE)
        return tree_has(root_fd, VGPU_MARK);
    for (unsigned at = config[FIRST_CAPABILITY], steps = 0; at != 0 && steps < CAPABILITY_LIMIT;
         at = config[at + 1], steps++)
        if (config[at] == VENDOR_CAPABILITY && memcmp(config + at + 3, "VF", 2) == 0)
            return true;
    return false;
}

struct pci_bus pci_scan(struct arena *arena, int root_fd)
{
    /* On AWS this is the instance type. EKS has seen the GSP of these hang under monitoring. */
    const bool avoids_gsp =
        word_in(text_before(arena, tree_text(arena, root_fd, "sys/class/dmi/id/product_name"), "."),
                "g4dn g5 g5g");
    struct pci_bus bus = {0};

    strings_each (address, tree_list(arena, root_fd, PCI_DIRECTORY)) {
        autoclose int fd = tree_open(root_fd, path_join(arena, PCI_DIRECTORY, address), O_PATH);
        const char *driver = tree_link(arena, fd, "driver");
        if (!text_equal(read_attribute(arena, fd, "vendor"), "10de") ||
            tree_link(arena, fd, "physfn"))
            continue;
        const char *class = read_attribute(arena, fd, "class");
        struct pci_device device = {.address = address,
                                    .id = read_attribute(arena, fd, "device"),
                                    .subsystem = read_attribute(arena, fd, "subsystem_device"),
                                    .driver = driver ? path_name(driver) : NULL};
        device.name = arena_printf(arena, "10de:%s", device.id);
        const bool is_lent = text_matches(
            device.driver ?: read_attribute(arena, fd, "driver_override"), "vfio|^pci-stub$");
        /* VGA and 3D controllers; and "other bridge", which is how an NVSwitch shows. */
        const bool is_gpu = starts_with(class, "0300") || starts_with(class, "0302");
        device.is_vgpu = is_gpu && !is_lent && is_vgpu(arena, root_fd, fd, &device);
        device.avoids_gsp = avoids_gsp;
        if (is_gpu && is_lent)
            list_add(arena, &bus.lent, address);
        else if (is_gpu)
            list_add(arena, &bus.gpus, device);
        else if (starts_with(class, "0680") && !is_lent)
            list_add(arena, &bus.switches, device);
    }
    return bus;
}

/* The row for this very board if there is one, else the chip's, else that of any board with it. */
static void look_up(struct arena *arena, const char *table, struct pci_device *gpu)
{
    const char *subsystems[] = {gpu->subsystem, "-", NULL};

    gpu->support = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(subsystems) && !gpu->support; i++) {
        const char *start = subsystems[i]
                                ? arena_printf(arena, "\n%s\t%s\t", gpu->id, subsystems[i])
                                : arena_printf(arena, "\n%s\t", gpu->id);
        const char *row = strstr(table, start);
        if (!row)
            continue;
        const struct strings fields =
            text_split(arena, arena_strndup(arena, row, strcspn(row + 1, "\n") + 1), "\t");
        if (fields.count == 4) {
            gpu->support = fields.items[2];
            gpu->name = fields.items[3];
        }
    }
}

struct pci_devices gpus_identify(struct arena *arena, const struct pci_devices *gpus,
                                 const char *table)
{
    struct pci_devices copy = {0};

    table = arena_printf(arena, "\n%s", table);
    list_append(arena, &copy, gpus);
    list_each (gpu, &copy)
        look_up(arena, table, gpu);
    return copy;
}

bool gpu_is_unsupported(const struct pci_device *gpu)
{
    return gpu->support && !word_in(gpu->support, SUPPORT_CHOICES);
}

struct demand {
    enum flavors flavor; /* unset if either will do */
    const char *reason;
};

static struct demand demand_of(struct arena *arena, const struct node_settings *settings,
                               const struct pci_device *gpu, enum flavors available)
{
    const char *key = arena_printf(arena, "flavor.%s", gpu->id);
    const char *set = node_setting(settings, key);

    if (!set)
        set = node_setting(settings, key = "flavor");
    if (!text_equal(set, "auto"))
        return (struct demand){flavors_named(set),
                               arena_printf(arena, "the setting %s asks for %s", key, set)};
    if (gpu->avoids_gsp && (available & FLAVORS_PROPRIETARY))
        return (struct demand){
            FLAVORS_PROPRIETARY,
            "only they can do without the GSP, which hangs on this instance type"};
    if (!gpu->support && !(available & FLAVORS_OPEN))
        return (struct demand){FLAVORS_UNSET, "these are the only ones installed"};
    if (!gpu->support)
        return (struct demand){
            FLAVORS_OPEN,
            arena_printf(arena, "%s is not in the driver's table, and new GPUs need open",
                         gpu->name)};
    if (text_equal(gpu->support, "both"))
        return (struct demand){FLAVORS_UNSET,
                               arena_printf(arena, "%s works with either", gpu->name)};
    return (struct demand){flavors_named(gpu->support),
                           arena_printf(arena, "%s works only with %s", gpu->name, gpu->support)};
}

int flavor_choose(struct arena *arena, const struct pci_devices *gpus,
                  const struct node_settings *settings, const char *version, enum flavors available,
                  struct flavor_choice *ret)
{
    struct demand agreed = {0};

    list_each (gpu, gpus) {
        if (gpu_is_unsupported(gpu))
            continue;
        const struct demand demand = demand_of(arena, settings, gpu, available);
        if (demand.flavor && agreed.flavor && demand.flavor != agreed.flavor)
            return fail(STATUS_TARGET,
                        "neither the open nor the proprietary modules serve all GPUs: %s, but %s\n"
                        "Choose with flavor=open or flavor=proprietary in /" NODE_CONF_PATH ".",
                        agreed.reason, demand.reason);
        if (!agreed.flavor)
            agreed = demand;
    }
    if (!agreed.reason && gpus->count > 0)
        return fail(STATUS_TARGET,
                    "driver %s no longer supports %s\nUse a driver of the branch %s.", version,
                    gpus->items[0].name, gpus->items[0].support);
    if (agreed.flavor && !(available & agreed.flavor))
        return fail(STATUS_TARGET,
                    "%s, and those modules are not installed\n"
                    "Install an artifact built with --modules %s or both.",
                    agreed.reason, flavors_name(agreed.flavor));
    *ret = (struct flavor_choice){
        agreed.flavor ? agreed.flavor : flavors_next(available, FLAVORS_UNSET), agreed.reason};
    return 0;
}

int fail_no_modules(struct arena *arena, const char *kernel, const struct strings *served)
{
    return fail(STATUS_TARGET,
                "there are no modules for the running kernel %s; the driver was built for %s\n"
                "Boot that kernel, or install an artifact built with --kernel %s.",
                kernel, served->count > 0 ? strings_join(arena, served, ", ") : "none", kernel);
}
