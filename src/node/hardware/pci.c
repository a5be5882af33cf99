#include "node/hardware/hardware.h"

const char *pci_path(const struct host *host, const char *address, const char *attribute)
{
    return arena_printf(host->arena, PCI_DIRECTORY "/%s/%s", address, attribute);
}

bool pci_answers(const struct host *host, const char *address)
{
    autoclose int fd = tree_open(host->fd, pci_path(host, address, "."), O_PATH);
    unsigned char vendor[2];

    pci_read_config(fd, vendor, sizeof(vendor));
    return vendor[0] != 0xff || vendor[1] != 0xff;
}

bool pci_is_bridge(const struct host *host, const char *path)
{
    static const char mark[] = "SW_MNG";
    autobuffer struct buffer data = {0};

    return text_equal(host_read(host, path_join(host->arena, path, "vendor")), "0x15b3") &&
           host_bytes(host, path_join(host->arena, path, "vpd"), &data) &&
           memmem(buffer_text(&data), data.size, mark, strlen(mark));
}
