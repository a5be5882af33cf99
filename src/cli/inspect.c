/* The commands inspect and diff. */
#include "cli/command.h"
#include "engine/artifacts.h"

static void print_kernel(struct arena *arena, const struct kernel_record *kernel)
{
    report_row(arena, "kernel", kernel->release);
    report_row(arena, "  vermagic", text_trim(arena, kernel->vermagic));
    report_row(arena, "  compiler", kernel->compiler);
    list_each (build, &kernel->builds) {
        report_printf(arena, "  modules", "%s: %s", flavors_name(build->flavor),
                      strings_join(arena, &build->modules, ", "));
        if (build->fixes.count > 0)
            report_row(arena, "  fixes", strings_join(arena, &build->fixes, ", "));
        if (build->patches.count > 0)
            report_row(arena, "  patches", strings_join(arena, &build->patches, ", "));
    }
}

static void print_files(struct arena *arena, const struct manifest *manifest)
{
    struct strings roles = {0}, counts = {0};
    int64_t bytes = 0;

    list_each (file, &manifest->files) {
        strings_add_once(arena, &roles, role_names[file->role]);
        bytes += file->size;
    }
    strings_sort(&roles);
    list_each (role, &roles)
        strings_printf(
            arena, &counts, "%zu %s",
            list_count(file, &manifest->files, text_equal(role_names[file->role], *role)), *role);
    report_printf(arena, "files", "%s: %s", size_text(bytes).text,
                  strings_join(arena, &counts, ", "));
}

static void print_request(struct arena *arena, const struct lock *lock)
{
    report_printf(arena, "driver", "%s, %s modules, %s profile", lock->driver_version,
                  flavors_name(lock->modules), profile_name(lock->profile));
    report_printf(arena, "target", "%s:%s on %s", lock->os_id, lock->os_version, lock->arch->name);
}

static int print_lock(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    struct lock lock;
    int64_t bytes = 0;

    TRY(lock_read(arena, invocation->operand, &lock));
    json_object_set_new(invocation->result, "lock", lock_to_json(&lock));
    if (invocation->json)
        return 0;
    const struct strings formats = formats_names(arena, &lock.formats);
    print_request(arena, &lock);
    list_each (kernel, &lock.kernels)
        report_row(arena, "kernel", kernel->release);
    list_each (input, &lock.inputs)
        bytes += input->blob.size;
    report_row(arena, "formats",
               lock.image.request_sha256 ? "a node image" : strings_join(arena, &formats, ", "));
    report_printf(arena, "inputs", "%zu files, %s", lock.inputs.count, size_text(bytes).text);
    return 0;
}

/* Reading the disk itself would take a copy of it, so this goes by the signature beside it. */
static int print_disk(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const char *path = arena_printf(arena, "%s" BUNDLE_SUFFIX, invocation->operand);
    autojson json_t *provenance = bundle_predicate(file_text(arena, path));
    const json_t *asked =
        json_object_get(json_object_get(provenance, "buildDefinition"), "externalParameters");
    const char *const rows[][2] = {
        {"driver", json_copy_text(arena, asked, "driver")},
        {"os", json_copy_text(arena, asked, "os")},
        {"arch", json_copy_text(arena, asked, "arch")},
        {"kernel", json_string_value(json_array_get(json_object_get(asked, "kernels"), 0))},
        {"signature", provenance ? path : NULL}};
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        json_set_text(invocation->result, rows[i][0], rows[i][1]);
        if (rows[i][1] && !invocation->json)
            report_row(arena, rows[i][0], rows[i][1]);
    }
    return 0;
}

static int inspect_other(const struct invocation *invocation, const struct file_description *file)
{
    json_set_text(invocation->result, "kind", file->id);
    json_set_text(invocation->result, "description", file->title);
    if (!invocation->json)
        report_row(invocation->arena, "file", file->title);
    if (file->kind == KIND_LOCK)
        TRY(print_lock(invocation));
    if (file->kind == KIND_DISK)
        TRY(print_disk(invocation));
    if (!invocation->json)
        report_row(invocation->arena, "next", file->advice);
    return 0;
}

static int run_inspect(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const struct manifest *manifest = &artifact.manifest;
    const struct file_description file = file_describe(arena, invocation->operand);
    struct pull_options remote;
    const char *digest = NULL;

    TRY(read_pull_options(arena, invocation->settings, NULL, &remote));
    if (file.kind != KIND_UNKNOWN && file.kind != KIND_ARTIFACT)
        return inspect_other(invocation, &file);
    if (is_reference(arena, invocation->operand))
        TRY(catalog_inspect(arena, &remote, invocation->operand, &artifact.manifest, &digest));
    else
        TRY(artifact_open(arena, invocation->operand, ARTIFACT_METADATA, &artifact));
    const struct strings drivers = strings_of(arena, manifest->lock.driver_version);
    if (invocation->json) {
        json_object_update_new(invocation->result, manifest_to_json(manifest));
        json_decref(report_support(invocation, &drivers));
        return 0;
    }
    print_request(arena, &manifest->lock);
    list_each (kernel, &manifest->kernels)
        print_kernel(arena, kernel);
    print_files(arena, manifest);
    if (manifest->build_id)
        report_row(arena, "build id", manifest->build_id);
    report_row(arena, "signer", manifest->signer_sha256 ? manifest->signer_subject : "none");
    if (manifest->signer_sha256)
        report_row(arena, "  sha256", manifest->signer_sha256);
    if (artifact.verity.root_hash)
        report_row(arena, "verity", artifact.verity.root_hash);
    if (artifact.image.layer_count > 0)
        report_printf(arena, "image", "%s, tagged %s", artifact.image.manifest.digest,
                      strings_join(arena, &artifact.image.tags, ", "));
    if (digest)
        report_row(arena, "digest", digest);
    report_printf(arena, "made by", "nvbuild %s, as %s", manifest->nvbuild_version,
                  manifest->format->name);
    fflush(stdout);
    json_decref(report_support(invocation, &drivers));
    return 0;
}

const struct command inspect_command = {
    .name = "inspect",
    .operand = "FILE",
    .summary = "Describe a reference, or any file that nvbuild wrote, without checking it",
    .options = "arch recipes cache " REGISTRY_OPTIONS,
    .example = "inspect out/nvidia-*.tar.zst",
    .run = run_inspect,
};

/* A topic with more differences than this gets one line of counts. */
enum {
    DETAIL_LIMIT = 3
};

static void print_topic(struct arena *arena, const struct difference *items, size_t count)
{
    size_t added = 0, removed = 0;

    for (const struct difference *item = items; item < items + count; item++) {
        added += !item->a;
        removed += !item->b;
        if (count <= DETAIL_LIMIT)
            report_printf(arena, item == items ? item->topic : "", "%s%s%s -> %s", item->name ?: "",
                          item->name ? ": " : "", item->a ?: "none", item->b ?: "none");
    }
    if (count > DETAIL_LIMIT)
        report_row(arena, items->topic,
                   arena_printf(arena, "%zu changed, %zu added, %zu removed; --json lists them",
                                count - added - removed, added, removed));
}

static int run_diff(const struct invocation *invocation)
{
    struct pull_options remote;
    struct differences all;

    TRY(read_pull_options(invocation->arena, invocation->settings, NULL, &remote));
    TRY(diff_run(invocation->arena, &remote, invocation->leading_operands.items[0],
                 invocation->operand, &all));
    json_t *list =
        json_map(item, &all,
                 json_pack("{ss so so so}", "topic", item->topic, "name", json_text(item->name),
                           "a", json_text(item->a), "b", json_text(item->b)));
    json_object_update_new(invocation->result,
                           json_pack("{sb so}", "same", all.count == 0, "differences", list));
    if (invocation->json)
        return 0;
    if (all.count == 0)
        puts("No difference.");
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && text_equal(all.items[end].topic, all.items[first].topic))
            end++;
        print_topic(invocation->arena, all.items + first, end - first);
    }
    return 0;
}

const struct command diff_command = {
    .name = "diff",
    .operand = "A B",
    .summary = "Compare two artifacts, locks or references, without checking them",
    .options = "arch " REGISTRY_OPTIONS,
    .example = "diff old.tar.zst new.tar.zst",
    .takes = TAKES(KIND_ARTIFACT) | TAKES(KIND_LOCK),
    .run = run_diff,
};
