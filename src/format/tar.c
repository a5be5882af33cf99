/* The tar format: a .tar.zst to unpack at the root of a system with a merged /usr. */
#include "install/planning.h"
#include "pack/packing.h"

static int tar_plan_install(struct planning *planning)
{
    static const char *const unlisted[] = {METADATA_DIRECTORY "/" MANIFEST_NAME,
                                           METADATA_DIRECTORY "/" MANIFEST_SIGNATURE_NAME};

    list_each (file, &planning->artifact->manifest.files)
        plan_add_copy(planning, *file, file->path);
    for (size_t i = 0; i < ARRAY_SIZE(unlisted); i++)
        if (artifact_find(planning->artifact, unlisted[i]))
            plan_add_copy(planning, (struct manifest_file){.path = unlisted[i], .mode = 0644},
                          unlisted[i]);
    plan_add_link(planning, ENABLING_LINK, ENABLING_TARGET);
    return 0;
}

const struct format tar_format = {
    .name = "tar",
    .suffix = ".tar.zst",
    .container = CONTAINER_TAR,
    .media_type = "application/vnd.nvbuild.tar.v1.tar+zstd",
    .metadata_directory = METADATA_DIRECTORY,
    .place = place_in_system,
    .write = packing_write_tarball,
    .plan_install = tar_plan_install,
};
