#include "installer/sysroot.h"

#define LOADER_VARIABLES "sys/firmware/efi/efivars/LoaderEntry"
#define LOADER_VENDOR "-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"

enum {
    VARIABLE_LIMIT = 4096,
    VARIABLE_FLAGS_SIZE = 4
};

/* Entries are named after their kernels, as MACHINE-RELEASE or gnulinux-RELEASE-advanced-UUID. */
static const char *kernel_named_in(const char *text, const struct strings *installed)
{
    const char *found = NULL;

    list_each (kernel, installed)
        if (strstr(text, *kernel) && (!found || strlen(*kernel) > strlen(found)))
            found = *kernel;
    return found;
}

static bool is_entry(struct arena *arena, const char *line, size_t number, const char *wanted)
{
    return text_equal(wanted, arena_printf(arena, "%zu", number)) ||
           strstr(line, arena_printf(arena, "'%s'", wanted)) ||
           strstr(line, arena_printf(arena, "\"%s\"", wanted));
}

/* The `linux` line of an entry of grub.cfg, by its numbers, titles or ids with ">" between. */
static const char *grub_entry(struct arena *arena, const char *config, const char *entry)
{
    const struct strings lines = text_split(arena, config, "\n"),
                         steps = text_split(arena, entry, ">");
    size_t depth = 0, matched = 0, number = 0;

    list_each (line, &lines) {
        if (matched == steps.count && text_matches(*line, "^linux(efi|16)?[ \t]"))
            return *line;
        if (text_equal(*line, "}") && depth > 0 && --depth < matched)
            break;
        if (!ends_with(*line, "{"))
            continue;
        if (depth++ != matched || matched == steps.count ||
            !text_matches(*line, "^(menuentry|submenu) "))
            continue;
        if (is_entry(arena, *line, number++, steps.items[matched])) {
            matched++;
            number = 0;
        }
    }
    return "";
}

/* What grub.cfg has, and before that is made what it will have. NULL if neither says. */
static const char *grub_default(const struct sysroot *root, const char *config)
{
    struct arena *arena = root->arena;
    const char *settings = root_text(root, "etc/default/grub"), *found = NULL;

    strings_each (line, text_split(arena, config, "\n"))
        if (starts_with(line, "set default=") && !strstr(line, "next_entry"))
            found = os_release_value(arena, after_prefix(line, "set "), "default");
    if (found)
        return strstr(found, "saved_entry") ? "saved" : found;
    found = *settings ? "0" : NULL;
    strings_each (file, root_list(root, "etc/default/grub.d"))
        if (ends_with(file, ".cfg"))
            settings = arena_printf(arena, "%s\n%s", settings,
                                    root_text(root, path_join(arena, "etc/default/grub.d", file)));
    strings_each (line, text_split(arena, settings, "\n"))
        if (starts_with(line, "GRUB_DEFAULT="))
            found = os_release_value(arena, line, "GRUB_DEFAULT");
    return found;
}

static const char *grub_file(const struct sysroot *root, const char *name)
{
    const char *text = root_text(root, path_join(root->arena, "boot/grub2", name));

    return *text ? text : root_text(root, path_join(root->arena, "boot/grub", name));
}

/* Each loader's function returns its default entry, "" for the newest kernel, or NULL if absent. */
static const char *ask_grub(const struct sysroot *root)
{
    struct arena *arena = root->arena;
    const char *config = grub_file(root, "grub.cfg"), *variables = grub_file(root, "grubenv");
    const char *entry = grub_default(root, config),
               *once = text_line_after(arena, variables, "next_entry=");

    if (once && *once)
        entry = once;
    else if (text_equal(entry, "saved") || (!entry && *variables))
        entry = text_line_after(arena, arena_printf(arena, "%s\nsaved_entry=", variables),
                                "saved_entry=");
    if (!entry)
        return NULL;
    /* The first entry is the newest kernel's, also before a new kernel's script has added it. */
    if (!*entry || (text_equal(entry, "0") &&
                    !text_matches(root_text(root, "etc/default/grub"), "^GRUB_TOP_LEVEL=")))
        return "";
    const char *line = grub_entry(arena, config, entry);
    return *line ? line : entry;
}

/* systemd-boot's are UTF-16, after four bytes of flags. */
static const char *loader_variable(const struct sysroot *root, const char *name)
{
    autobuffer struct buffer bytes = {0};
    autobuffer struct buffer text = {0};

    tree_read(root->fd, arena_printf(root->arena, LOADER_VARIABLES "%s" LOADER_VENDOR, name),
              VARIABLE_LIMIT, &bytes);
    for (size_t i = VARIABLE_FLAGS_SIZE; i < bytes.size; i += 2)
        buffer_append(&text, bytes.data + i, 1);
    return text.size > 0 ? arena_strdup(root->arena, text.data) : NULL;
}

static const char *ask_systemd_boot(const struct sysroot *root)
{
    static const char *const files[] = {"efi/loader/loader.conf", "boot/efi/loader/loader.conf",
                                        "boot/loader/loader.conf"};
    const char *entry = loader_variable(root, "OneShot") ?: loader_variable(root, "Default");

    for (size_t i = 0; i < ARRAY_SIZE(files) && !entry; i++)
        if (root_has(root, files[i]))
            entry = text_line_after(
                root->arena, arena_printf(root->arena, "%s\ndefault", root_text(root, files[i])),
                "default");
    /* kernel-install writes MACHINE-*, which leaves the choice to the versions. */
    return entry && text_has_form(entry, "[0-9a-z]*-?\\*") ? "" : entry;
}

static const char *ask_proxmox(const struct sysroot *root)
{
    const char *pin = root_text(root, "etc/kernel/next-boot-pin");

    if (!*pin)
        pin = root_text(root, "etc/kernel/proxmox-boot-pin");
    return *pin ? pin : NULL;
}

static void find_next(const struct sysroot *root, struct root_kernels *kernels)
{
    /* Only systemd-boot says in a variable that it was the one to boot this system. */
    const bool is_booted_by_systemd =
        loader_variable(root, "Selected") && !root_has(root, "boot/grub2/grubenv");
    const char *entry = ask_proxmox(root);

    if (!entry && !is_booted_by_systemd)
        entry = ask_grub(root);
    if (!entry)
        entry = ask_systemd_boot(root);
    kernels->next = entry ? kernel_named_in(entry, &kernels->installed) : NULL;
    if (kernels->next)
        return;
    kernels->next = kernels->installed.items[kernels->installed.count - 1];
    if (kernels->installed.count == 1 || text_equal(entry, ""))
        return;
    kernels->doubt =
        entry ? arena_printf(root->arena,
                             "the boot loader's entry \"%.100s\" names no installed kernel", entry)
              : "the boot loader is neither GRUB nor systemd-boot";
}

struct root_kernels kernels_of(const struct sysroot *root)
{
    const char *running = text_trim(root->arena, root_text(root, "proc/sys/kernel/osrelease"));
    struct root_kernels kernels = {.installed = installed_kernels(root->arena, root->fd)};

    /* A chroot or a container sees its host's kernel, which it does not have. */
    if (strings_contain(&kernels.installed, running) || (*running && sysroot_loaded_driver(root)))
        kernels.running = running;
    if (kernels.installed.count > 0)
        find_next(root, &kernels);
    return kernels;
}
