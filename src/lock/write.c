/* A lock in its stored form. Optional members are left out, so older locks keep their bytes. */
#include "lock/lock.h"

static json_t *location_json(const struct location *location)
{
    json_t *object = json_pack("{ss ss}", "mirror", location->mirror, "path", location->path);

    if (location->member)
        json_object_set_new(object, "container",
                            json_pack("{ss sI ss}", "sha256", location->container_sha256, "size",
                                      (json_int_t)location->container_size, "member",
                                      location->member));
    return object;
}

/* NULL where there is none. */
static json_t *origin_json(const struct package_origin *origin)
{
    return origin->os
               ? json_pack("{ss so so so*}", "os", origin->os, "arch", json_text(origin->arch),
                           "source", json_text(origin->source), "source_version",
                           origin->source_version ? json_text(origin->source_version) : NULL)
               : NULL;
}

static json_t *input_json(const struct lock_input *input)
{
    json_t *locations =
        json_map(location, &input->blob.locations, must_allocate(location_json(location)));
    return must_allocate(json_pack("{ss ss ss ss* ss so* ss sI so}", "name", input->blob.name,
                                   "role", input->role, "type", file_type_names[input->type],
                                   "package", input->package, "version", input->version, "origin",
                                   origin_json(&input->origin), "sha256", input->blob.sha256,
                                   "size", (json_int_t)input->blob.size, "locations", locations));
}

static json_t *skeleton_json(const struct skeleton *skeleton)
{
    json_t *links = json_object();

    list_each (link, &skeleton->links)
        json_set_text(links, link->path, link->target);
    return json_pack("{so so}", "directories", json_texts(&skeleton->directories), "links", links);
}

/* NULL for a root that has no inputs. */
static json_t *root_json(const struct root_plan *plan)
{
    if (plan->inputs.count == 0)
        return NULL;
    return json_pack("{ss so so}", "arch", plan->arch->name, "skeleton",
                     skeleton_json(&plan->skeleton), "inputs", json_texts(&plan->inputs));
}

/* NULL for none. */
static json_t *module_packages_json(const struct module_packages *packages)
{
    json_t *array = packages->count > 0 ? json_array() : NULL;

    list_each (package, packages)
        json_array_append_new(
            array, json_pack("{ss ss}", "modules", package->modules, "package", package->package));
    return array;
}

/* NULL for none. */
static json_t *metapackages_json(const struct lock_kernel *kernel)
{
    json_t *object = kernel->metapackages.count > 0 ? json_object() : NULL;

    list_each (package, &kernel->metapackages)
        json_set_text(object, package->name, package->version);
    return object;
}

static json_t *kernel_json(const struct lock_kernel *kernel)
{
    return must_allocate(json_pack(
        "{ss ss ss ss ss ss* so* s{so} so* so*}", "release", kernel->release, "version",
        kernel->version, "flavor", kernel->flavor, "build_dir", kernel->build_dir, "source_dir",
        kernel->source_dir, "toolchain_dir", kernel->toolchain_dir, "buildroot",
        root_json(&kernel->buildroot), "image", "inputs", json_texts(&kernel->image_inputs),
        "module_packages", module_packages_json(&kernel->module_packages), "metapackages",
        metapackages_json(kernel)));
}

static json_t *target_json(const struct lock *lock)
{
    json_t *os = json_pack("{ss ss ss*}", "id", lock->os_id, "version", lock->os_version,
                           "codename", lock->os_codename);
    json_t *layout = json_pack("{ss ss ss}", "libraries", lock->layout.libraries, "modules",
                               lock->layout.modules, "firmware", lock->layout.firmware);
    json_t *quirks = lock->stores_quirks
                         ? json_pack("{ss* sb}", "driver_unit", lock->quirks.driver_unit,
                                     "read_only_usr", lock->quirks.read_only_usr)
                         : NULL;

    return json_pack("{so ss so so*}", "os", os, "arch", lock->arch->name, "layout", layout,
                     "quirks", quirks);
}

static json_t *options_json(const struct lock *lock)
{
    autoarena struct arena arena = {0};
    const struct strings formats = formats_names(&arena, &lock->formats);
    json_t *settings = json_object();

    list_each (setting, &lock->settings)
        json_set_text(settings, setting->key, setting->value);
    return json_pack(
        "{ss ss so so* ss sb so* so* so* so* so}", "modules", flavors_name(lock->modules),
        "profile", profile_name(lock->profile), "formats", json_texts(&formats), "gpus",
        lock->gpus.count > 0 ? json_texts(&lock->gpus) : NULL, "build",
        lock->stock_build ? "stock" : "accelerated", "btf", lock->btf, "debug_symbols",
        lock->debug_symbols ? json_true() : NULL, "verity", lock->verity ? json_true() : NULL,
        "package_revision", lock->package_revision ? json_integer(lock->package_revision) : NULL,
        "package_serial", lock->package_serial ? json_integer(lock->package_serial) : NULL,
        "settings", settings);
}

/* NULL where there is nothing to say. */
static json_t *guest_boot_json(const struct guest_boot *boot)
{
    const struct mok_route *mok = &boot->mok;

    if (!boot->x86_64_level && !mok->shim)
        return NULL;
    return json_pack("{so* so*}", "x86_64_level",
                     boot->x86_64_level ? json_integer(boot->x86_64_level) : NULL, "mok",
                     mok->shim ? json_pack("{ss ss ss}", "shim", mok->shim, "grub", mok->grub,
                                           "grub_config", mok->grub_config)
                               : NULL);
}

/* NULL in a driver's lock. */
static json_t *image_json(const struct lock_image *image)
{
    if (!image->request_sha256)
        return NULL;
    if (image->base_sha256)
        return json_pack("{ss s{so ss}}", "request_sha256", image->request_sha256, "base", "name",
                         json_text(image->base_name), "sha256", image->base_sha256);
    return json_pack("{ss sb so so* s{so} so*}", "request_sha256", image->request_sha256,
                     "secure_boot", image->secure_boot, "apt_sources",
                     json_texts(&image->apt_sources), "essential", root_json(&image->essential),
                     "system", "inputs", json_texts(&image->packages), "tools",
                     root_json(&image->tools));
}

json_t *lock_to_json(const struct lock *lock)
{
    json_t *inputs = json_map(input, &lock->inputs, input_json(input));

    json_t *kernels = json_map(kernel, &lock->kernels, kernel_json(kernel));
    json_t *fixes = json_map(fix, &lock->fixes, fix_to_json(fix));
    json_t *patches =
        json_map(patch, &lock->patches,
                 must_allocate(json_pack("{so ss* ss so*}", "name", json_text(patch->name),
                                         "flavor", flavors_name(patch->flavor), "text", patch->text,
                                         "strict", patch->strict ? json_true() : NULL)));
    return must_allocate(json_pack(
        "{ss si so s{ss} so so so* so* so* so* so so so}", "format", "nvbuild-lock", "version",
        lock->package_serial ? LOCK_VERSION : 1, "target", target_json(lock), "driver", "version",
        lock->driver_version, "options", options_json(lock), "kernels", kernels, "runtime",
        root_json(&lock->runtime), "guest", root_json(&lock->guest), "guest_boot",
        guest_boot_json(&lock->guest_boot), "image", image_json(&lock->image), "fixes", fixes,
        "patches", patches, "inputs", inputs));
}

struct hash lock_sha256(const struct lock *lock)
{
    autoarena struct arena arena = {0};

    return text_hash(lock_text(&arena, lock));
}

/* It takes away what is known not to matter, so that a new member of the lock counts by default. */
struct hash lock_compile_sha256(const struct lock *lock, const struct lock_kernel *kernel)
{
    autoarena struct arena arena = {0};
    struct strings names =
        lock_names_of(&arena, lock, INPUT_DRIVER " " INPUT_EXTRA_MODULE " " INPUT_SYMVERS);
    struct lock_kernel alone = *kernel;
    struct lock part = *lock;

    alone.image_inputs = part.gpus = (struct strings){0};
    part.formats = (struct formats){0};
    alone.module_packages = (struct module_packages){0};
    part.settings = (struct node_settings){0};
    part.guest = part.runtime = (struct root_plan){0};
    part.guest_boot = (struct guest_boot){0};
    alone.metapackages.count = 0;
    part.package_revision = part.package_serial = 0;
    part.verity = part.stores_quirks = false;
    part.kernels.items = &alone;
    part.kernels.count = 1;
    memset(&part.inputs, 0, sizeof(part.inputs));
    strings_add_all(&arena, &names, kernel->buildroot.inputs.items);
    list_each (name, &names) {
        const struct lock_input *input = inputs_find(&lock->inputs, *name);
        list_add(&arena, &part.inputs,
                 (struct lock_input){.blob = {.name = *name, .sha256 = input->blob.sha256},
                                     .role = "",
                                     .type = input->type,
                                     .version = ""});
    }
    return lock_sha256(&part);
}

const char *lock_text(struct arena *arena, const struct lock *lock)
{
    autojson json_t *json = lock_to_json(lock);

    return json_render(arena, json);
}
