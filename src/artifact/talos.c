#include "artifact/talos.h"

#include <limits.h>

/* Prefixes, with the first and the last 1.x that allow them. */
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

const char *talos_version(struct arena *arena, const struct lock *lock)
{
    return text_equal(lock->os_id, "talos") ? three_parts(arena, lock->os_version) : "1.13.0";
}

static long minor_of(const struct lock *lock)
{
    autoarena struct arena arena = {0};

    return strtol(strchrnul(talos_version(&arena, lock), '.') + 1, NULL, 10);
}

bool talos_is_since(const struct lock *lock, int minor)
{
    return minor_of(lock) >= minor;
}

const char *talos_extension_version(struct arena *arena, const struct lock *lock)
{
    return arena_printf(arena, "%s-v%s", three_parts(arena, lock->driver_version),
                        talos_version(arena, lock));
}

bool talos_allows(const struct lock *lock, const char *path)
{
    autoarena struct arena arena = {0};
    const long minor = minor_of(lock);

    for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
        struct strings prefixes = text_split(&arena, allowed[i].prefixes, " ");
        list_each (prefix, &prefixes)
            if (minor >= allowed[i].since && minor <= allowed[i].until &&
                starts_with(path, *prefix))
                return true;
    }
    return false;
}
