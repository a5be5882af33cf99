#include "lock/lock.h"

#include "builtin/builtin.h"

#define ANNOTATION_BUILD "nvbuild.build"
#define ANNOTATION_ASPECTS "nvbuild.aspects"

enum aspect {
    ASPECT_KERNEL,
    ASPECT_DRIVER,
    ASPECT_TOOLCHAIN,
    ASPECT_PACKAGES, /* that an image or a node image contains */
    ASPECT_SETTING,
    ASPECT_NVBUILD,
    ASPECT_COUNT
};

static const char *const aspect_names[ASPECT_COUNT] = {"kernel",   "driver",  "toolchain",
                                                       "packages", "setting", "nvbuild"};

enum {
    ASPECT_DIGITS = 16
};

static void move_member(json_t *object, const char *key, json_t *aspect)
{
    if (json_object_get(object, key))
        json_array_append_new(aspect, json_pack("{sO}", key, json_object_get(object, key)));
    json_object_del(object, key);
}

/* A root's inputs count by their content, in the order of unpacking. */
static void move_root(const struct lock *lock, json_t *parent, const char *key, json_t *headers,
                      json_t *others)
{
    json_t *root = json_object_get(parent, key), *name;
    size_t i;

    json_array_foreach (json_object_get(root, "inputs"), i, name) {
        const struct lock_input *input = inputs_find(&lock->inputs, json_string_value(name));
        json_array_append_new(text_equal(input->role, INPUT_HEADERS) ? headers : others,
                              json_string(input->blob.sha256));
    }
    json_object_del(root, "inputs");
    move_member(parent, key, others);
}

/* Those that are in no root. */
static void add_loose_inputs(const struct lock *lock, json_t *const *aspects)
{
    list_each (input, &lock->inputs) {
        const bool is_placed_by_name =
            word_in(input->role, INPUT_EXTRA_MODULE " " INPUT_KUBERNETES);
        const enum aspect aspect = text_equal(input->role, INPUT_DRIVER)       ? ASPECT_DRIVER
                                   : text_equal(input->role, INPUT_KUBERNETES) ? ASPECT_PACKAGES
                                                                               : ASPECT_SETTING;
        if (!word_in(input->role, INPUT_HEADERS " " INPUT_TOOLCHAIN " " INPUT_KERNEL_IMAGE
                                                " " INPUT_GUEST " " INPUT_RUNTIME " " INPUT_IMAGE))
            json_array_append_new(
                aspects[aspect], json_pack("[sso]", input->role, input->blob.sha256,
                                           json_text(is_placed_by_name ? input->blob.name : NULL)));
    }
}

/* What is not taken away is a setting, so that a new member of the lock counts by default. */
static void sort_lock(const struct lock *lock, json_t *const *aspects)
{
    autojson json_t *json = lock_to_json(lock);
    json_t *image = json_object_get(json, "image"), *packages = aspects[ASPECT_PACKAGES], *item;
    size_t i;

    static const char *const unshaping[] = {"formats", "gpus", "package_revision",
                                            "package_serial"};

    list_each (key, ARRAY(unshaping))
        json_object_del(json_object_get(json, "options"), *key);
    json_object_del(json, "version");
    json_array_foreach (json_object_get(json, "kernels"), i, item) {
        json_object_del(item, "metapackages");
        json_object_del(item, "image");
        move_root(lock, item, "buildroot", aspects[ASPECT_KERNEL], aspects[ASPECT_TOOLCHAIN]);
    }
    json_array_foreach (json_object_get(json, "patches"), i, item) {
        json_object_del(item, "name");
    }
    move_member(json, "kernels", aspects[ASPECT_KERNEL]);
    move_member(json, "driver", aspects[ASPECT_DRIVER]);
    move_member(json, "fixes", aspects[ASPECT_NVBUILD]);
    move_root(lock, json, "runtime", packages, packages);
    move_root(lock, image, "essential", packages, packages);
    move_root(lock, image, "system", packages, packages);
    move_root(lock, image, "tools", packages, aspects[ASPECT_TOOLCHAIN]);
    json_object_del(json_object_get(image, "base"), "name");
    move_member(image, "base", packages);
    json_object_del(json, "guest");
    json_object_del(json, "guest_boot");
    json_object_del(json, "inputs");
    add_loose_inputs(lock, aspects);
    json_array_append(aspects[ASPECT_SETTING], json);
}

/* The hash of each aspect, in their order. */
static struct strings hash_aspects(struct arena *arena, const struct lock *lock,
                                   const char *definition, const char *nvbuild)
{
    autoarena struct arena scratch = {0};
    json_t *aspects[ASPECT_COUNT];
    struct strings hashes = {0};

    for (size_t i = 0; i < ASPECT_COUNT; i++)
        aspects[i] = must_allocate(json_array());
    sort_lock(lock, aspects);
    json_array_append_new(aspects[ASPECT_SETTING], json_text(definition));
    json_array_append_new(aspects[ASPECT_NVBUILD], json_text(nvbuild));
    for (size_t i = 0; i < ASPECT_COUNT; i++)
        list_add(arena, &hashes, text_id(arena, json_line(&scratch, aspects[i])));
    return hashes;
}

static const char *lock_id(struct arena *arena, const struct lock *lock, const char *nvbuild)
{
    const struct strings hashes = hash_aspects(arena, lock, NULL, nvbuild);

    return text_id(arena, strings_join(arena, &hashes, " "));
}

/* All of nvbuild's own that lands on a node, or decides what does. A matrix asks often. */
static const char *own_id(const struct arch *arch)
{
    static struct hash hashes[2];
    struct hash *hash = &hashes[arch == arch_host()];
    autodigest struct digest digest = {0};

    if (*hash->hex)
        return hash->hex;
    digest_start(&digest);
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        if (file != builtin_agent(arch) && !text_equal(file->name, BUILTIN_PACKING) &&
            !text_matches(file->name, "^(systemd-units|builder/(formats|image))/"))
            continue;
        digest_add(&digest, file->name, strlen(file->name) + 1);
        digest_add(&digest, file->data, file->size + 1);
    }
    *hash = digest_result(&digest);
    return hash->hex;
}

static struct part_ids ids_of(struct arena *arena, const struct lock *lock)
{
    const char *packing = builtin_find(BUILTIN_PACKING)->data;
    const struct lock files = lock_of_part(arena, lock, PART_DRIVER, NULL),
                      agent = lock_of_part(arena, lock, PART_AGENT, NULL);
    struct lock source = lock_of_part(arena, lock, PART_MODULES, NULL);
    struct part_ids ids = {.files = lock_id(arena, &files, packing),
                           .source = lock_id(arena, &source, NULL)};

    source.settings = lock->settings;
    ids.variant = lock_id(arena, &source, NULL);
    ids.driver =
        lock_id(arena, &agent, arena_printf(arena, "%s %s", ids.variant, own_id(lock->arch)));
    list_each (kernel, &lock->kernels) {
        const struct lock modules = lock_of_part(arena, lock, PART_MODULES, kernel->release);
        list_add(arena, &ids.modules,
                 (struct modules_id){kernel->release, lock_id(arena, &modules, packing)});
    }
    return ids;
}

struct identity identity_of(struct arena *arena, const struct lock *lock, const char *definition)
{
    const struct strings hashes = hash_aspects(arena, lock, definition, own_id(lock->arch));
    struct identity identity = {.ids = ids_of(arena, lock)};
    struct strings words = {0};

    for (size_t i = 0; i < ASPECT_COUNT; i++)
        strings_printf(arena, &words, "%s=%.*s", aspect_names[i], ASPECT_DIGITS, hashes.items[i]);
    identity.aspects = strings_join(arena, &words, " ");
    struct strings parts = strings_map(arena, modules, &identity.ids.modules, modules->id);
    /* These are in none of the parts. */
    if (definition || lock->verity || lock->runtime.arch || lock->image.request_sha256)
        strings_add_all(arena, &parts, hashes.items);
    identity.build_id = build_id_of(arena, identity.ids.driver, strings_join(arena, &parts, " "));
    return identity;
}

struct strings identity_changes(struct arena *arena, const struct identity *before,
                                const struct identity *now)
{
    const struct strings words = text_split(arena, now->aspects, " ");
    struct strings changes = {0};

    if (text_equal(before->build_id, now->build_id))
        return changes;
    for (size_t i = 0; before->aspects && i < words.count; i++)
        if (!word_in(words.items[i], before->aspects))
            list_add(arena, &changes, aspect_names[i]);
    if (changes.count == 0)
        list_add(arena, &changes, aspect_names[ASPECT_NVBUILD]);
    return changes;
}

json_t *identity_to_json(const struct identity *identity)
{
    return must_allocate(identity->build_id
                             ? json_pack("{ss ss* ss*}", ANNOTATION_BUILD, identity->build_id,
                                         ANNOTATION_ASPECTS, identity->aspects, ANNOTATION_SIGNER,
                                         identity->signer)
                             : json_object());
}

struct identity identity_from_json(struct arena *arena, const json_t *annotations)
{
    return (struct identity){.build_id = json_copy_text(arena, annotations, ANNOTATION_BUILD),
                             .aspects = json_copy_text(arena, annotations, ANNOTATION_ASPECTS),
                             .signer = json_copy_text(arena, annotations, ANNOTATION_SIGNER)};
}
