/* The oci format: the tarball's tree as an image, for `COPY --from` and bootc. */
#include "pack/packing.h"

const struct format oci_format = {
    .name = "oci",
    .suffix = ".oci.tar",
    .container = CONTAINER_OCI,
    .media_type = OCI_LAYER,
    .metadata_directory = METADATA_DIRECTORY,
    .place = place_in_system,
    .write = packing_write_image,
    .image_config = "{}",
    .boot_refusal = "`nvbuild test` does not boot an image that is only to be copied from\n"
                    "Build with --format oci,tar, and test the tarball, which has the same files.",
};
