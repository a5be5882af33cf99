#include "installer/dependencies.h"

/* Not nvidia-modprobe, which fits every driver, and which NVIDIA's IMEX package depends on. */
bool path_is_of_other_driver(const char *path)
{
    return (strstr(path, "nvidia") || strstr(path, "libcuda")) &&
           !text_matches(path, "nvbuild|/compat/|/stubs/|usr/share/") &&
           text_matches(
               path,
               "/nvidia(-current|-tesla[-0-9]*|-legacy[-0-9x]*)?(-open)?\\.(ko|mod\\.o)|"
               "usr/src/(akmods/nvidia-[^/]*kmod|nvidia-([a-z]+-)*[0-9]{3}[^/]*/dkms\\.conf$)|"
               "/nvidia-(smi|persistenced)$|/lib(cuda|nvidia-ml)\\.so\\.[0-9]{3}");
}

/* dpkg has a list of files for each package that is unpacked: NAME.list or NAME:ARCH.list. */
static struct strings dpkg_drivers(struct arena *arena, int root_fd)
{
    struct strings names = {0};

    strings_each (list, tree_list(arena, root_fd, "var/lib/dpkg/info")) {
        if (!ends_with(list, ".list") || !text_matches(list, DRIVER_PACKAGE_NAMES))
            continue;
        const char *name = without_suffix(arena, list, ".list");
        const char *paths = tree_text(arena, root_fd, path_join(arena, "var/lib/dpkg/info", list));
        strings_each (path, text_split(arena, paths, "\n"))
            if (path_is_of_other_driver(path))
                strings_add_once(arena, &names, text_before(arena, name, ":"));
    }
    return names;
}

/* Where rpm's packages and NVIDIA's installer put modules, and what DKMS and akmods build from. */
static const char *stray_file(struct arena *arena, int root_fd)
{
    static const char places[] =
        "extra extra/nvidia extra/drivers/video/nvidia updates/dkms kernel/drivers/video";
    const struct strings sources = tree_list(arena, root_fd, "usr/src");
    struct strings directories =
        strings_map(arena, source, &sources, path_join(arena, "usr/src", *source));

    strings_each (kernel, tree_list(arena, root_fd, "lib/modules"))
        strings_each (place, text_split(arena, places, " "))
            strings_printf(arena, &directories, "lib/modules/%s/%s", kernel, place);
    list_each (directory, &directories)
        strings_each (name, tree_list(arena, root_fd, *directory))
            if (path_is_of_other_driver(path_join(arena, *directory, name)))
                return path_join(arena, *directory, name);
    return NULL;
}

const char *other_driver_cure(struct arena *arena, int root_fd)
{
    const struct strings packages = dpkg_drivers(arena, root_fd);

    if (packages.count > 0)
        return arena_printf(arena, "Run `apt-get purge %s`", strings_join(arena, &packages, " "));
    const char *file = stray_file(arena, root_fd);
    return file ? arena_printf(arena, "Remove /%s, with the package that has it", file) : NULL;
}
