/* nvbuild inspect */
#include "artifact/artifact.h"
#include "cli/command.h"
#include "cli/report.h"

static void print_kernel(struct arena *arena, const struct kernel_record *kernel)
{
    report_row(arena, "kernel", kernel->release);
    report_row(arena, "  vermagic", text_trim(arena, kernel->vermagic));
    report_row(arena, "  compiler", kernel->compiler);
    list_each (build, &kernel->builds) {
        report_row(arena, "  modules",
                   arena_printf(arena, "%s: %s", flavors_name(build->flavor),
                                strings_join(arena, &build->modules, ", ")));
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
    list_each (role, &roles) {
        size_t count = 0;
        list_each (file, &manifest->files)
            count += text_equal(role_names[file->role], *role);
        list_add(arena, &counts, arena_printf(arena, "%zu %s", count, *role));
    }
    report_row(
        arena, "files",
        arena_printf(arena, "%s: %s", size_text(bytes).text, strings_join(arena, &counts, ", ")));
}

static int run_inspect(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const struct manifest *manifest = &artifact.manifest;
    const struct lock *lock = &manifest->lock;

    TRY(artifact_open(arena, invocation->operand, ARTIFACT_METADATA, &artifact));
    if (invocation->json) {
        json_object_update_new(invocation->result, manifest_to_json(manifest));
        return 0;
    }
    report_row(arena, "driver",
               arena_printf(arena, "%s, %s modules, %s profile", lock->driver_version,
                            flavors_name(lock->modules), profile_name(lock->profile)));
    report_row(arena, "target",
               arena_printf(arena, "%s:%s on %s", lock->os_id, lock->os_version, lock->arch->name));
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
    if (artifact.container == CONTAINER_OCI)
        report_row(arena, "image",
                   arena_printf(arena, "%s, tagged %s", artifact.image.manifest.digest,
                                strings_join(arena, &artifact.image.tags, ", ")));
    report_row(arena, "made by",
               arena_printf(arena, "nvbuild %s, as %s", manifest->nvbuild_version,
                            manifest->format->name));
    return 0;
}

const struct command inspect_command = {
    .name = "inspect",
    .operand = "ARTIFACT",
    .summary = "Describe an artifact, without checking it",
    .options = "",
    .run = run_inspect,
};
