/* The gke format: the tree that GKE's device plugin mounts into containers, as a .tar.zst. */
#include "pack/packing.h"

static const char *gke_place(struct arena *arena, const struct lock *lock,
                             const struct payload_entry *entry)
{
    (void)lock;
    if (entry->kernel)
        return arena_printf(arena, GKE_PREFIX "/drivers/%s/%s/%s", entry->kernel,
                            flavors_name(entry->flavor), entry->name);
    if (entry->role == ROLE_DATA && starts_with(entry->name, "vulkan/"))
        return path_join(arena, GKE_PREFIX, entry->name);
    return place_by_role(
        arena,
        entry, [ROLE_FIRMWARE] = GKE_PREFIX "/firmware", [ROLE_LIBRARY] = GKE_PREFIX "/lib64",
        [ROLE_TOOL] = GKE_PREFIX "/bin", [ROLE_AGENT] = GKE_PREFIX "/bin",
        [ROLE_NODE_DATA] = GKE_PREFIX "/lib/nvbuild", [ROLE_DATA] = GKE_PREFIX "/share",
        [ROLE_CONFIG] = GKE_PREFIX "/etc", [ROLE_GPU_TABLE] = GKE_PREFIX "/share/nvidia",
        [ROLE_LICENSE] = GKE_PREFIX "/share/licenses/nvidia-driver");
}

/* The plugin mounts this directory into every GPU container, so it must exist. */
static int gke_add_files(struct packing *packing)
{
    if (list_any(placed, &packing->entries, starts_with(placed->path, GKE_PREFIX "/vulkan/icd.d/")))
        return 0;
    return packing_add_text(packing, GKE_PREFIX "/vulkan/icd.d/.keep", "");
}

static void gke_sidecars(const struct pack_job *job, struct sidecars *sidecars)
{
    list_add(job->arena, sidecars,
             (struct sidecar){".gke-gfd.yaml", format_template(job->arena, "gke-gfd.yaml", NULL)});
    list_add(
        job->arena, sidecars,
        (struct sidecar){".gke-installer.yaml",
                         format_template(job->arena, "gke-installer.yaml", "name", job->name)});
}

const struct format gke_format = {
    .name = "gke",
    .mock_only = true,
    .suffix = ".gke.tar.zst",
    .container = CONTAINER_TAR,
    .media_type = "application/vnd.nvbuild.gke.v1.tar+zstd",
    .metadata_directory = GKE_PREFIX "/share/nvbuild",
    .place = gke_place,
    .write = packing_write_tarball,
    .node_traits = TRAIT(TRAIT_OWN_LIBRARIES, "yes")
        TRAIT(TRAIT_FIRMWARE_DIRECTORY, "/" GKE_PREFIX "/firmware"),
    .add_files = gke_add_files,
    .sidecar_suffixes = ".gke-gfd.yaml .gke-installer.yaml",
    .add_sidecars = gke_sidecars,
    .deploy = deploy_by_unpacking,
};
