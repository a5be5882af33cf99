#include "compile/collect.h"

#include <openssl/sha.h>

#include "artifact/elf.h"
#include "base/tree.h"
#include "crypto/digest.h"

int compile_add_module(struct arena *arena, const struct module_place *place, int fd,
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
    autoclose int copy_fd = tree_create(payload->root_fd, entry.source);
    TRY(copy_fd);
    TRY(extent_copy(extent_of_file(fd), entry.name, copy_fd));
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
    list_each (import, &facts.imports.list)
        strings_add_once(arena, collector->imports, import->name);
    list_add(arena, &collector->build->modules,
             arena_strndup(arena, place.name, strlen(place.name) - strlen(".ko")));
    return 0;
}

/*
 * The linker's build ID is a hash that includes the debug information, so it would be the only
 * difference between the stripped modules of two builds with and without -g. This makes it a hash
 * of the rest of the stripped file.
 */
static int renew_build_id(const struct collector *collector, const char *path)
{
    autoclose int fd = tree_open_file(collector->build_fd, path, O_RDWR);
    automapping struct mapping module = {0};
    autodigest struct digest digest = {0};
    struct elf_facts facts;
    unsigned char id[SHA256_DIGEST_LENGTH];

    TRY(fd);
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
    struct strings strip = {0};

    strings_add(job->arena, &strip, job->tools.strip, "--strip-debug", path);
    if (!job->lock->debug_symbols) {
        TRY(transcript_run(job, collector->transcript, strip));
        TRY(blame_compile(job, renew_build_id(collector, path)));
    }
    return collect_unstripped(collector, path);
}
