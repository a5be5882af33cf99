#include "artifact/payload.h"

#include "artifact/module.h"

/* Where each type of .manifest entry goes. The entry's own directory follows the prefix. */
static const struct rule {
    const char *types;
    enum role role; /* ROLE_NONE leaves the type out */
    const char *prefix;
    bool graphics, ignore_directory;
} rules[] = {
    {"FIRMWARE FIRMWARE_SYMLINK", ROLE_FIRMWARE, "", false, false},
    {"UTILITY_BINARY UTILITY_BIN_SYMLINK NVIDIA_MODPROBE", ROLE_TOOL, "", false, true},
    {"CUDA_LIB CUDA_SYMLINK OPENCL_LIB OPENCL_LIB_SYMLINK UTILITY_LIB UTILITY_LIB_SYMLINK "
     "NVCUVID_LIB NVCUVID_LIB_SYMLINK ENCODEAPI_LIB ENCODEAPI_LIB_SYMLINK VDPAU_LIB VDPAU_SYMLINK "
     "GRID_LIB GRID_LIB_SYMLINK FLEXERA_LIB FLEXERA_LIB_SYMLINK VGX_LIB VGX_LIB_SYMLINK",
     ROLE_LIBRARY, "", false, false},
    {"CUDA_ICD", ROLE_CONFIG, "OpenCL/vendors", false, true},
    {"SANDBOXUTILS_FILELIST_JSON", ROLE_DATA, "nvidia/files.d", false, true},
    {"OPENGL_LIB OPENGL_SYMLINK TLS_LIB NVIFR_LIB NVIFR_LIB_SYMLINK", ROLE_LIBRARY, "", true,
     false},
    {"GBM_BACKEND_LIB GBM_BACKEND_LIB_SYMLINK", ROLE_LIBRARY, "gbm", true, false},
    {"XMODULE_SHARED_LIB GLX_MODULE_SHARED_LIB GLX_MODULE_SYMLINK", ROLE_LIBRARY, "nvidia/xorg",
     true, true},
    {"VULKAN_ICD_JSON", ROLE_DATA, "vulkan", true, false},
    {"VULKANSC_ICD_JSON", ROLE_DATA, "vulkansc", true, false},
    {"GLVND_EGL_ICD_JSON", ROLE_DATA, "glvnd/egl_vendor.d", true, true},
    {"EGL_EXTERNAL_PLATFORM_JSON", ROLE_DATA, "egl/egl_external_platform.d", true, true},
    {"APPLICATION_PROFILE OPENGL_DATA", ROLE_DATA, "nvidia", true, true},
    /* Vendor-neutral loaders: the distribution's packages own these paths. */
    {"OPENCL_WRAPPER_LIB OPENCL_WRAPPER_SYMLINK GLVND_LIB GLVND_SYMLINK GLX_CLIENT_LIB "
     "GLX_CLIENT_SYMLINK EGL_CLIENT_LIB EGL_CLIENT_SYMLINK",
     ROLE_NONE, NULL, false, false},
    /* For the installer, or for a desktop. */
    {"KERNEL_MODULE_SRC UVM_MODULE_SRC DKMS_CONF INSTALLER_BINARY INTERNAL_UTILITY_BINARY "
     "INTERNAL_UTILITY_LIB INTERNAL_UTILITY_DATA DOCUMENTATION MANPAGE NVIDIA_MODPROBE_MANPAGE "
     "ICON "
     "DOT_DESKTOP XORG_OUTPUTCLASS_CONFIG WINE_LIB SYSTEMD_UNIT SYSTEMD_UNIT_SYMLINK "
     "SYSTEMD_SLEEP_SCRIPT EXPLICIT_PATH",
     ROLE_NONE, NULL, false, false},
};

/* For a type that no rule has, by what its name or its file says. */
static const struct rule unknown_library = {"", ROLE_LIBRARY, "", false, false},
                         unknown_tool = {"", ROLE_TOOL, "", false, true},
                         unknown_firmware = {"", ROLE_FIRMWARE, "", false, false};

/* Components that hold utility libraries and tools, yet serve graphics or desktops alone. */
static const char graphics_components[] =
    "opengl egl xdriver xutils ngx nvfbc nvapi powerd nvtopps vulkansc";

/* These go with units or an installer that no artifact has. */
static const char unwanted_tools[] = "nvidia-uninstall nvidia-sleep.sh";

struct selection {
    struct arena *arena;
    const struct arch *arch;
    const struct runfile_manifest *manifest;
    const char *directory;
    bool graphics;
    struct payload *payload;
    struct strings notices;
};

struct strings profile_modules(struct arena *arena, enum profile profile,
                               const struct runfile_manifest *manifest)
{
    struct strings modules = {0};

    list_each (module, &manifest->modules)
        if (profile == PROFILE_FULL || !text_equal(*module, "nvidia-drm"))
            strings_add_once(arena, &modules, *module);
    return modules;
}

static void leave_out(struct selection *selection, const char *name, const char *reason)
{
    strings_add_once(
        selection->arena, &selection->notices,
        arena_printf(selection->arena, "the runfile's %.200s is left out: %s", name, reason));
}

static const struct rule *find_rule(struct selection *selection, const struct runfile_item *item)
{
    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        if (word_in(item->type, rules[i].types))
            return &rules[i];
    if (item->flaw) {
        leave_out(selection, item->path, item->flaw);
        return NULL;
    }
    const struct rule *guess = starts_with(item->path, "firmware/")            ? &unknown_firmware
                               : text_matches(item->path, "\\.so($|\\.[0-9])") ? &unknown_library
                               : ends_with(item->type, "_BINARY")              ? &unknown_tool
                                                                               : NULL;
    strings_add_once(selection->arena, &selection->notices,
                     arena_printf(selection->arena, "the runfile has files of the new type %s: %s",
                                  item->type, guess ? "kept" : "left out"));
    return guess;
}

static bool is_wanted(const struct selection *selection, const struct runfile_item *item,
                      const struct rule *rule)
{
    if (!rule || rule->role == ROLE_NONE || word_in(path_name(item->path), unwanted_tools))
        return false;
    /* nvidia-persistenced opens libnvidia-cfg, which is filed under the X utilities. */
    if (selection->graphics || starts_with(item->path, "libnvidia-cfg."))
        return true;
    return !rule->graphics && !word_in(item->component, graphics_components);
}

static const struct payload_entry *find_entry(const struct payload *payload, enum role role,
                                              const char *name)
{
    return list_find(entry, &payload->entries,
                     entry->role == role && text_equal(entry->name, name));
}

static int add_entry(struct selection *selection, struct payload_entry entry)
{
    if (find_entry(selection->payload, entry.role, entry.name))
        return 0;
    if (entry.source) {
        autoclose int fd = tree_open_file(selection->payload->root_fd, entry.source, O_RDONLY);
        if (fd < 0)
            return fail(STATUS_INPUT, "the runfile is incomplete: %s", error_text());
    }
    list_add(selection->arena, &selection->payload->entries, entry);
    return 0;
}

/* "libcuda.so" of "libcuda.so.1"; NULL for a name that is no library's. */
static const char *library_stem(struct arena *arena, const char *name)
{
    const char *suffix = strstr(name, ".so");

    return suffix ? arena_strndup(arena, name, (size_t)(suffix - name) + strlen(".so")) : NULL;
}

static bool is_library(struct arena *arena, const struct runfile_item *item, const char *needed)
{
    const char *stem = library_stem(arena, needed);

    return stem && !item->compat32 && version_has_prefix(path_name(item->path), stem);
}

static bool has_library(const struct selection *selection, const char *needed)
{
    return list_any(item, &selection->manifest->items, is_library(selection->arena, item, needed));
}

/* Why a file whose role was only guessed would not pass verify in that role, or NULL. */
static const char *find_misfit(const struct selection *selection, const struct payload_entry *entry)
{
    automapping struct mapping content = {0};
    struct elf_facts elf = {0};

    if (tree_map(selection->payload->root_fd, entry->source, &content) < 0)
        return "it is not there as a file";
    const bool is_elf = elf_read(selection->arena, content.data, content.size, &elf);
    if (entry->role == ROLE_FIRMWARE)
        return elf.firmware_version &&
                       !text_equal(elf.firmware_version, selection->manifest->version)
                   ? "it is of another version"
                   : NULL;
    if (entry->role == ROLE_TOOL && content.size > 2 && memcmp(content.data, "#!", 2) == 0)
        return NULL;
    if (!is_elf || elf.machine != selection->arch->elf_machine || !elf.is_64_bit)
        return "it is not built for the target's processor";
    return list_lookup(needed, &elf.needed,
                       text_matches(*needed, DRIVERS_OWN_LIBRARY) &&
                           !has_library(selection, *needed),
                       arena_printf(selection->arena, "it needs %s", *needed));
}

static int add_item(struct selection *selection, const struct runfile_item *item,
                    const struct rule *rule)
{
    struct arena *arena = selection->arena;
    struct payload_entry entry = {.role = rule->role, .mode = 0777, .target = item->target};
    struct strings parts = {0};

    if (item->flaw && !ends_with(item->type, "SYMLINK"))
        return fail(STATUS_INPUT, "the runfile's %s", item->flaw);
    if (item->flaw) {
        leave_out(selection, item->path, item->flaw);
        return 0;
    }
    if (rule->role == ROLE_FIRMWARE)
        strings_add(arena, &parts, "nvidia", selection->manifest->version);
    if (*rule->prefix)
        list_add(arena, &parts, rule->prefix);
    if (*item->directory && !rule->ignore_directory)
        list_add(arena, &parts, item->directory);
    list_add(arena, &parts, path_name(item->path));
    entry.name = strings_join(arena, &parts, "/");
    if (!item->target) {
        entry.source = path_join(arena, selection->directory, item->path);
        entry.mode = item->mode & 0111 ? 0755 : 0644;
        /* It makes the device nodes for unprivileged CUDA programs. */
        if (text_equal(item->type, "NVIDIA_MODPROBE"))
            entry.mode |= item->mode & S_ISUID;
    } else if (text_equal(item->type, "GBM_BACKEND_LIB_SYMLINK")) {
        /* The .manifest names the target as seen from the library directory, not from gbm/. */
        entry.target = path_join(arena, "..", item->target);
    }
    const char *misfit = entry.source && !*rule->types ? find_misfit(selection, &entry) : NULL;
    if (!misfit)
        return add_entry(selection, entry);
    leave_out(selection, item->path, misfit);
    return 0;
}

/* Adds one of the runfile's libraries with its links, whichever component it is filed under. */
static int add_needed(struct selection *selection, const char *needed)
{
    if (find_entry(selection->payload, ROLE_LIBRARY, needed))
        return 0;
    list_each (item, &selection->manifest->items) {
        if (!is_library(selection->arena, item, needed))
            continue;
        const struct rule *rule = find_rule(selection, item);
        if (rule && rule->role == ROLE_LIBRARY)
            TRY(add_item(selection, item, rule));
    }
    return 0;
}

/* Adds what the loader will look for on behalf of a library or a tool. */
static int complete_entry(struct selection *selection, size_t index)
{
    const struct payload_entry entry = selection->payload->entries.items[index];
    automapping struct mapping content = {0};
    struct elf_facts elf;

    TRY(tree_map(selection->payload->root_fd, entry.source, &content));
    if (!elf_read(selection->arena, content.data, content.size, &elf))
        return 0;
    list_each (needed, &elf.needed)
        TRY(add_needed(selection, *needed));
    if (entry.role != ROLE_LIBRARY || strchr(entry.name, '/') || !elf.soname ||
        !text_is_word(elf.soname))
        return 0;
    /* The .manifest leaves some SONAME links to ldconfig, which a read-only /usr never runs. */
    selection->payload->entries.items[index].soname = elf.soname;
    return add_entry(selection, (struct payload_entry){.role = ROLE_LIBRARY,
                                                       .name = elf.soname,
                                                       .mode = 0777,
                                                       .target = entry.name});
}

static int add_document(struct selection *selection, enum role role, const char *path)
{
    return add_entry(
        selection,
        (struct payload_entry){.role = role,
                               .name = path_name(path),
                               .mode = 0644,
                               .source = path_join(selection->arena, selection->directory, path)});
}

static bool leads_to_file(const struct selection *selection, const struct payload_entry *entry)
{
    struct arena *arena = selection->arena;

    for (int depth = 0; entry && entry->target && depth < LINK_DEPTH_LIMIT; depth++) {
        const char *name = *entry->target == '/'
                               ? NULL
                               : path_follow(arena, path_parent(arena, entry->name), entry->target);
        entry = name ? find_entry(selection->payload, entry->role, name) : NULL;
    }
    return entry && !entry->target;
}

/* If one of them was needed after all, verify says what is missing. */
static void drop_broken_links(struct selection *selection)
{
    struct payload kept = {.root_fd = selection->payload->root_fd};

    list_each (entry, &selection->payload->entries) {
        if (leads_to_file(selection, entry))
            list_add(selection->arena, &kept.entries, *entry);
        else
            leave_out(selection, entry->name,
                      arena_printf(selection->arena, "it links to %.200s, which is not shipped",
                                   entry->target));
    }
    selection->payload->entries = kept.entries;
}

int profile_select(struct arena *arena, const struct lock *lock,
                   const struct runfile_manifest *manifest, const char *directory,
                   struct payload *payload)
{
    struct selection selection = {
        arena, lock->arch, manifest, directory, lock->profile == PROFILE_FULL, payload, {0}};
    const size_t first = payload->entries.count;

    TRY(add_document(&selection, ROLE_LICENSE, "LICENSE"));
    list_each (item, &manifest->items) {
        if (item->compat32)
            continue;
        const struct rule *rule = find_rule(&selection, item);
        if (!item->flaw && text_equal(path_name(item->path), "supported-gpus.json"))
            TRY(add_document(&selection, ROLE_GPU_TABLE, item->path));
        else if (is_wanted(&selection, item, rule))
            TRY(add_item(&selection, item, rule));
    }
    /* The list grows meanwhile. */
    for (size_t i = first; i < payload->entries.count; i++) {
        const struct payload_entry *entry = &payload->entries.items[i];
        if (entry->source && (entry->role == ROLE_LIBRARY || entry->role == ROLE_TOOL))
            TRY(complete_entry(&selection, i));
    }
    drop_broken_links(&selection);
    list_each (notice, &selection.notices)
        log_note("%s", *notice);
    return 0;
}
