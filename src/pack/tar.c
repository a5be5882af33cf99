/* The tar format: a .tar.zst to unpack at the root of a system with a merged /usr. */
#include "pack/format.h"

static const char *module_folder(struct arena *arena, const struct lock *lock,
                                 const struct payload_entry *entry)
{
    /* With two flavors, the choice is the node's: depmod and udev must find neither. */
    if (text_equal(lock->modules, "both"))
        return arena_printf(arena, NODE_DATA_FOLDER "/modules/%s/%s", entry->kernel, entry->flavor);
    return arena_printf(arena, "%s/%s/updates/nvidia", lock->layout.modules, entry->kernel);
}

static const char *tar_place(struct arena *arena, const struct lock *lock,
                             const struct payload_entry *entry)
{
    if (entry->kernel)
        return path_join(arena, module_folder(arena, lock, entry), entry->name);
    /* Not usr/share/doc, which slim images delete; the license must stay with the files. */
    return place_by_role(arena, entry, ROLE_LICENSE, "usr/share/licenses/nvidia-driver",
                         ROLE_FIRMWARE, lock->layout.firmware, ROLE_LIBRARY, lock->layout.libraries,
                         ROLE_TOOL, "usr/bin", ROLE_AGENT, "usr/bin", ROLE_UNIT, "usr/lib",
                         ROLE_NODE_DATA, NODE_DATA_FOLDER, ROLE_DATA, "usr/share", ROLE_CONFIG,
                         "etc", ROLE_GPU_TABLE, "usr/share/nvidia");
}

const struct format tar_format = {
    .name = "tar", .place = tar_place, .write = packing_write_tarball};
