#include "lock/lock.h"

#include "protocol/gpus.h"

/* More releases than this would overrun the 255 bytes of a file name. */
enum {
    KERNELS_IN_NAME = 3
};

static const char *const profiles[] = {
    [PROFILE_COMPUTE] = "compute", [PROFILE_FULL] = "full", NULL};

const char *profile_name(enum profile profile)
{
    return profiles[profile];
}

enum profile profile_named(const char *name)
{
    return (enum profile)(PROFILE_COMPUTE + name_index(profiles + PROFILE_COMPUTE, name));
}

const struct lock_input *inputs_find(const struct lock_inputs *inputs, const char *name)
{
    return list_find(input, inputs, text_equal(input->blob.name, name));
}

const struct lock_input *lock_find_role(const struct lock *lock, const char *role)
{
    return list_find(input, &lock->inputs, text_equal(input->role, role));
}

struct strings lock_names_of(struct arena *arena, const struct lock *lock, const char *roles)
{
    return strings_select(arena, input, &lock->inputs, word_in(input->role, roles),
                          input->blob.name);
}

const struct lock_input *lock_driver(const struct lock *lock)
{
    return lock_find_role(lock, INPUT_DRIVER);
}

struct lock lock_of_driver(struct arena *arena, const struct lock *lock)
{
    struct lock driver = *lock;

    driver.image = (struct lock_image){0};
    memset(&driver.inputs, 0, sizeof(driver.inputs));
    list_each (input, &lock->inputs)
        if (!word_in(input->role, INPUT_IMAGE " " INPUT_KUBERNETES))
            list_add(arena, &driver.inputs, *input);
    return driver;
}

static bool shapes(const struct lock *part, enum part_kind kind, const struct lock_input *input)
{
    const bool is_named = list_any(kernel, &part->kernels,
                                   strings_contain(&kernel->buildroot.inputs, input->blob.name) ||
                                       strings_contain(&kernel->image_inputs, input->blob.name));
    if (is_named || text_equal(input->role, INPUT_DRIVER))
        return true;
    return kind == PART_MODULES ? word_in(input->role, INPUT_EXTRA_MODULE " " INPUT_SYMVERS)
                                : component_find(input->role) != NULL;
}

/* A snapshot's path has the date of the index that the input was found in. */
static struct lock_input without_snapshots(struct arena *arena, const struct lock_input *input)
{
    struct lock_input copy = *input;

    memset(&copy.blob.locations, 0, sizeof(copy.blob.locations));
    list_each (location, &input->blob.locations)
        if (!ends_with(location->mirror, "snapshot"))
            list_add(arena, &copy.blob.locations, *location);
    return copy;
}

struct lock lock_of_part(struct arena *arena, const struct lock *lock, enum part_kind part,
                         const char *kernel)
{
    struct lock copy = *lock;

    if (part != PART_DRIVER && part != PART_AGENT && part != PART_MODULES)
        return copy;
    /* It takes away what is known not to matter, so that a new member counts by default. */
    copy.formats = (struct formats){0};
    copy.gpus = (struct strings){0};
    copy.guest = copy.runtime = (struct root_plan){0};
    copy.guest_boot = (struct guest_boot){0};
    copy.image = (struct lock_image){0};
    copy.package_revision = copy.package_serial = 0;
    copy.verity = false;
    copy.stores_quirks = true;
    if (part != PART_AGENT)
        copy.settings = (struct node_settings){0};
    if (part != PART_MODULES) {
        copy.btf = copy.debug_symbols = false;
        copy.patches.count = 0;
    }
    if (!kernel) {
        copy.stock_build = false;
        copy.fixes = (struct fixes){0};
    }
    memset(&copy.kernels, 0, sizeof(copy.kernels));
    memset(&copy.inputs, 0, sizeof(copy.inputs));
    list_each (one, &lock->kernels)
        if (text_equal(one->release, kernel))
            list_add(arena, &copy.kernels, *one);
    list_each (input, &lock->inputs)
        if (shapes(&copy, part, input))
            list_add(arena, &copy.inputs, without_snapshots(arena, input));
    return copy;
}

const char *lock_edition(struct arena *arena, const struct lock *lock)
{
    return edition_in(arena, lock_driver(lock)->blob.name);
}

void lock_warn_of_sharing(const struct lock *lock)
{
    autoarena struct arena arena = {0};
    static bool has_warned;

    if (has_warned || !lock_edition(&arena, lock))
        return;
    has_warned = true;
    log_warning("NVIDIA's license forbids sharing the vGPU guest driver publicly; keep this "
                "repository private");
}

bool lock_has_component(const struct lock *lock, const struct component *component)
{
    autoarena struct arena arena = {0};

    return component->edition ? starts_with(lock_edition(&arena, lock) ?: "", component->edition)
                              : lock_find_role(lock, component->name) != NULL;
}

const struct component *lock_component_running(const struct lock *lock, const char *name)
{
    list_each (component, all_components()) {
        bool runs = text_equal(component->program, name);
        list_each (other, &component->also_runs)
            runs |= text_equal(name, *other) ||
                    (ends_with(*other, ".so") && version_has_prefix(name, *other));
        if (runs && lock_has_component(lock, component))
            return component;
    }
    return NULL;
}

bool lock_runs_in_image(const struct lock *lock, const char *name)
{
    return lock_component_running(lock, name) || word_in(name, "nvidia-smi nvidia-persistenced");
}

bool lock_needs_runtime(const struct lock *lock)
{
    return list_any(format, &lock->formats, (*format)->needs_runtime);
}

/* Whether the input is a copy of one of the user's directories. */
static bool input_is_local_directory(const struct lock_input *input)
{
    return input->type == FILE_TAR && input->blob.locations.count == 0 &&
           !text_equal(input->role, INPUT_KUBERNETES);
}

struct blobs lock_blobs(struct arena *arena, const struct lock *lock, bool for_test)
{
    struct blobs blobs = {0};

    list_each (input, &lock->inputs)
        if (for_test || !word_in(input->role, INPUT_KERNEL_IMAGE " " INPUT_GUEST) ||
            strings_contain(&lock->image.packages, input->blob.name) ||
            strings_contain(&lock->image.tools.inputs, input->blob.name))
            list_add(arena, &blobs, &input->blob);
    return blobs;
}

static const char *kernels_part(struct arena *arena, const struct lock *lock)
{
    struct strings releases = strings_map(arena, kernel, &lock->kernels, kernel->release);
    const char *all = strings_join(arena, &releases, "_");
    if (releases.count <= KERNELS_IN_NAME)
        return all;
    return arena_printf(arena, "%s_and%zu.%.8s", releases.items[0], releases.count - 1,
                        text_hash(all).hex);
}

/* The label, and a hash that tells this text from another; "" for no text. */
static const char *hashed_part(struct arena *arena, const char *label, const struct buffer *text)
{
    return text->size > 0
               ? arena_printf(arena, "-%s.%.8s", label, sha256_of(text->data, text->size).hex)
               : "";
}

static const char *variant_part(struct arena *arena, const struct lock *lock)
{
    autobuffer struct buffer patches = {0};
    autobuffer struct buffer settings = {0};
    autobuffer struct buffer directories = {0};
    autobuffer struct buffer components = {0};

    list_each (component, all_components())
        if (lock_has_component(lock, component))
            buffer_printf(&components, "-%s",
                          component->edition ? lock_edition(arena, lock) : component->label);
    list_each (patch, &lock->patches)
        buffer_printf(&patches, "%s\n%s\n", patch->flavor ? flavors_name(patch->flavor) : "",
                      patch->text);
    list_each (setting, &lock->settings)
        buffer_printf(&settings, "%s=%s\n", setting->key, setting->value);
    list_each (input, &lock->inputs)
        if (input_is_local_directory(input))
            buffer_printf(&directories, "%s\n", input->blob.sha256);
    return arena_printf(arena, "%s%s%s%s%s%s%s%s", lock->stock_build ? "-stock" : "",
                        lock->btf ? "-btf" : "", lock->debug_symbols ? "-debug" : "",
                        buffer_text(&components), hashed_part(arena, "patched", &patches),
                        hashed_part(arena, "set", &settings),
                        hashed_part(arena, "local", &directories), lock->verity ? "-verity" : "");
}

const char *lock_build_name(struct arena *arena, const struct lock *lock)
{
    return arena_printf(arena, "nvidia-%s-%s-%s-%s%s-%s-%s%s", lock->driver_version,
                        flavors_name(lock->modules), profile_name(lock->profile), lock->os_id,
                        lock->os_version, kernels_part(arena, lock), lock->arch->name,
                        variant_part(arena, lock));
}

int skeleton_make(const struct skeleton *skeleton, int root_fd)
{
    list_each (directory, &skeleton->directories)
        TRY(tree_ensure_directory(root_fd, *directory));
    list_each (link, &skeleton->links)
        TRY(extract_symlink(root_fd, link->path, link->target));
    return 0;
}

const struct lock_kernel *lock_newest_kernel(const struct lock *lock, const char *flavor)
{
    const struct lock_kernel *newest = NULL;

    list_each (kernel, &lock->kernels)
        if ((!flavor || text_equal(kernel->flavor, flavor)) &&
            (!newest || version_compare(kernel->release, newest->release) > 0))
            newest = kernel;
    return newest;
}
