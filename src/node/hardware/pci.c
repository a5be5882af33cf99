#include "node/hardware/hardware.h"

enum {
    CONFIG_SIZE = 256,
    FIRST_CAPABILITY = 0x34,
    VENDOR_CAPABILITY = 0x09,
    CAPABILITY_LIMIT = 48
};

const char *pci_path(const struct host *host, const char *address, const char *attribute)
{
    return arena_printf(host->arena, PCI_DIRECTORY "/%s/%s", address, attribute);
}

/* What cannot be read stays as it is; a user other than root gets only the first 64 bytes. */
static void read_config(const struct host *host, const char *address, unsigned char *config,
                        size_t size)
{
    autoclose int fd = tree_open(host->fd, pci_path(host, address, "config"), O_RDONLY);

    if (fd < 0 || read(fd, config, size) < 0)
        memset(config, 0, size);
}

bool pci_answers(const struct host *host, const char *address)
{
    unsigned char vendor[2] = {0};

    read_config(host, address, vendor, sizeof(vendor));
    return vendor[0] != 0xff || vendor[1] != 0xff;
}

bool pci_is_vgpu(const struct host *host, const char *address)
{
    unsigned char config[CONFIG_SIZE + 4] = {0};

    /* AWS's slices of an L4. */
    if (text_equal(host_read(host, pci_path(host, address, "device")), "0x27b8") &&
        word_in(host_text(host, pci_path(host, address, "subsystem_device")),
                "0x1733 0x1735 0x1737"))
        return true;
    read_config(host, address, config, CONFIG_SIZE);
    for (unsigned at = config[FIRST_CAPABILITY], steps = 0; at != 0 && steps < CAPABILITY_LIMIT;
         at = config[at + 1], steps++)
        if (config[at] == VENDOR_CAPABILITY && memcmp(config + at + 3, "VF", 2) == 0)
            return true;
    return false;
}

bool pci_is_bridge(const struct host *host, const char *path)
{
    static const char mark[] = "SW_MNG";
    autobuffer struct buffer data = {0};

    return text_equal(host_read(host, path_join(host->arena, path, "vendor")), "0x15b3") &&
           host_bytes(host, path_join(host->arena, path, "vpd"), &data) &&
           memmem(buffer_text(&data), data.size, mark, strlen(mark));
}
