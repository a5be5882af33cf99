/* The tar format: a .tar.zst to unpack at the root of a system with a merged /usr. */
#include "pack/packing.h"
#include "pack/plan.h"

/* The installer takes the artifact's own files into the store. */
static int tar_plan_install(struct planning *planning)
{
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
