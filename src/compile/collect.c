#include "compile/compile.h"

#include <openssl/sha.h>

struct module_place {
    const char *kernel;
    enum flavors flavor;
    const char *name;
};

/* Copies an unsigned module below the payload's root, and lists it. */
static int compile_add_module(struct arena *arena, const struct module_place *place, int fd,
                              struct payload *payload, struct module_facts *ret)
{
    struct payload_entry entry = {
        .role = ROLE_MODULE,
        .name = place->name,
        .mode = 0644,
        .kernel = place->kernel,
        .flavor = place->flavor,
        .source = arena_printf(arena, "modules/%s/%s/%s", place->kernel,
                               flavors_name(place->flavor), place->name),
    };

    TRY(module_read(arena, fd, entry.name, ret));
    entry.depends = ret->depends;
    TRY(tree_write_file(payload->root_fd, entry.source, fd, 0644));
    list_add(arena, &payload->entries, entry);
    return 0;
}

/* A bad file here is the compile's fault, and not the user's input. */
static int blame_compile(const struct compile_job *job, int result)
{
    if (result != -STATUS_INPUT)
        return result;
    return fail(STATUS_COMPILE, "the compile left no usable module: %s\nThe whole log: %s",
                error_text(), job->log_path);
}

int collect_unstripped(const struct collector *collector, const char *path)
{
    const struct compile_job *job = collector->job;
    struct arena *arena = job->arena;
    const struct module_place place = {job->kernel->release, collector->build->flavor,
                                       path_name(path)};
    struct module_facts facts;

    autoclose int fd = tree_open_file(collector->build_fd, path, O_RDONLY);
    int result = fd < 0 ? fd : compile_add_module(arena, &place, fd, collector->payload, &facts);
    TRY(blame_compile(job, result));
    list_each (import, &facts.imports)
        strings_add_once(arena, collector->imports, import->name);
    list_add(arena, &collector->build->modules, without_suffix(arena, place.name, ".ko"));
    return 0;
}

/*
 * The linker's build ID is a hash that includes the debug information, so it would be the only
 * difference between the stripped modules of two builds with and without -g. This makes it a hash
 * of the rest of the stripped file.
 */
static int renew_build_id(const struct collector *collector, const char *path)
{
    autoclose int fd = TRY(tree_open_file(collector->build_fd, path, O_RDWR));
    automapping struct mapping module = {0};
    autodigest struct digest digest = {0};
    struct elf_facts facts;
    unsigned char id[SHA256_DIGEST_LENGTH];

    TRY(mapping_open_whole(&module, fd, path));
    if (!elf_read(collector->job->arena, module.data, module.size, &facts) ||
        facts.build_id_size == 0 || facts.build_id_size > sizeof(id))
        return 0;
    const size_t end = facts.build_id_offset + facts.build_id_size;
    digest_start(&digest);
    digest_add(&digest, module.data, facts.build_id_offset);
    digest_add(&digest, module.data + end, module.size - end);
    hex_to_bytes(digest_result(&digest).hex, id, sizeof(id));
    if (pwrite(fd, id, facts.build_id_size, (off_t)facts.build_id_offset) !=
        (ssize_t)facts.build_id_size)
        return fail(STATUS_OTHER, "cannot write %s: %m", path);
    return 0;
}

int collect_module(const struct collector *collector, const char *path)
{
    const struct compile_job *job = collector->job;
    struct strings strip = strings_of(job->arena, job->tools.strip, "--strip-debug", path);

    if (!job->lock->debug_symbols) {
        TRY(transcript_run(job, collector->transcript, strip));
        TRY(blame_compile(job, renew_build_id(collector, path)));
    }
    return collect_unstripped(collector, path);
}

/* One kernel's unsigned modules in the cache, under a key that stands for all that shaped them. */

int modules_recall(struct arena *arena, const struct cache *cache, const struct lock *lock,
                   const struct lock_kernel *kernel, struct payload *payload,
                   struct kernel_record *ret)
{
    const struct value *root = NULL;
    struct module_facts facts;
    const char *key = cache_key(arena, "modules", lock_compile_sha256(lock, kernel).hex), *path;

    int found = cache_recall_json(arena, cache, key, &root);
    if (found == 0 && cache_recall_unsealed(arena, cache, key, &path) > 0)
        log_note("the cached modules for %s were not sealed with this cache secret, so they are "
                 "compiled again",
                 kernel->release);
    if (found <= 0)
        return found;
    value_each (module, value_list(root, "modules"))
        if (!TRY(cache_has(cache, value_sha256(module, "sha256"), value_word(module, "name"))))
            return 0;
    value_each (module, value_list(root, "modules")) {
        const struct module_place place = {kernel->release, flavor_from_value(module, "flavor"),
                                           value_word(module, "name")};
        autoclose int fd = TRY(cache_open_blob(cache, value_sha256(module, "sha256"), place.name));
        TRY(compile_add_module(arena, &place, fd, payload, &facts));
    }
    *ret = kernel_record_from_value(value_map(root, "kernel"));
    TRY(value_status(root));
    log_line("compile", "the modules for %s are in the cache", kernel->release);
    return 1;
}

int modules_remember(const struct compile_job *job, const struct cache *cache,
                     const struct payload *payload, const struct kernel_record *record)
{
    autojson json_t *document =
        must_allocate(json_pack("{so s[]}", "kernel", kernel_record_to_json(record), "modules"));
    const char *key =
        cache_key(job->arena, "modules", lock_compile_sha256(job->lock, job->kernel).hex);

    list_each (entry, &payload->entries) {
        if (entry->role != ROLE_MODULE || !text_equal(entry->kernel, record->release))
            continue;
        struct hash hash;
        TRY(cache_adopt(cache, payload->root_fd, entry->source, &hash));
        json_array_append_new(json_object_get(document, "modules"),
                              json_pack("{ss ss ss}", "flavor", flavors_name(entry->flavor), "name",
                                        entry->name, "sha256", hash.hex));
    }
    return cache_remember_json(cache, key, document);
}

/* Which modules a companion needs. Its own list may name a placeholder, so its symbols decide. */

struct linked_module {
    struct payload_entry *entry;
    struct module_facts facts;
};

/* The modules that are loaded together: one kernel's, of one flavor. */
DEFINE_LIST(linked_modules, struct linked_module);

static const char *provider_of(const struct kernel_record *kernel,
                               const struct linked_modules *members, const char *symbol)
{
    const struct kernel_symbol *in_kernel = kernel_find_symbol(kernel, symbol);

    list_each (member, members)
        if (module_find_symbol(&member->facts.exports, symbol))
            return member->facts.name;
    return in_kernel && !text_equal(in_kernel->provider, "vmlinux") ? in_kernel->provider : NULL;
}

/* symbol_get() leaves no import, only the symbol's name as a string. */
static int add_lookups(struct arena *arena, int root_fd, const struct linked_modules *members,
                       const struct linked_module *companion)
{
    struct payload_entry *entry = companion->entry;
    automapping struct mapping content = {0};

    TRY(tree_map(root_fd, entry->source, &content));
    list_each (other, members) {
        if (other == companion || !other->facts.name ||
            strings_contain(&entry->depends, other->facts.name))
            continue;
        list_each (export, &other->facts.exports)
            if (memmem(content.data, content.size, export->name, strlen(export->name) + 1))
                strings_add_once(arena, &entry->soft_depends, other->facts.name);
    }
    return 0;
}

static int derive_for_build(struct arena *arena, const struct kernel_record *kernel,
                            const struct module_build *build, struct payload *payload)
{
    struct linked_modules members = {0};

    list_each (entry, &payload->entries) {
        if (!text_equal(entry->kernel, kernel->release) || entry->flavor != build->flavor)
            continue;
        struct linked_module member = {.entry = entry};
        autoclose int fd = TRY(tree_open_file(payload->root_fd, entry->source, O_RDONLY));
        TRY(module_read(arena, fd, entry->name, &member.facts));
        list_add(arena, &members, member);
    }
    list_each (member, &members) {
        struct payload_entry *entry = member->entry;
        if (!strings_contain(&build->extra, text_before(arena, entry->name, ".")))
            continue;
        entry->module_name = member->facts.name;
        entry->depends = (struct strings){0};
        entry->soft_depends = member->facts.soft_depends;
        list_each (import, &member->facts.imports) {
            const char *provider = provider_of(kernel, &members, import->name);
            if (provider)
                strings_add_once(arena, &entry->depends, provider);
        }
        strings_sort(&entry->depends);
        if (module_find_symbol(&member->facts.imports, "__symbol_get"))
            TRY(add_lookups(arena, payload->root_fd, &members, member));
    }
    return 0;
}

int depends_derive(struct arena *arena, const struct kernel_record *kernel, struct payload *payload)
{
    list_each (build, &kernel->builds)
        if (build->extra.count > 0)
            TRY(derive_for_build(arena, kernel, build, payload));
    return 0;
}
