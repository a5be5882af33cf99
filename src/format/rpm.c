/* The rpm format: packages for dnf. pack/packages.h says what they hold. */
#include "pack/packing.h"
#include "protocol/offer.h"
#include "repository/repository.h"
#include "verify/verify.h"

/* The numbers are those of rpm's rpmtag.h and rpmds.h. */
enum {
    TAG_LANGUAGES = 100,
    TAG_NAME = 1000,
    TAG_VERSION = 1001,
    TAG_RELEASE = 1002,
    TAG_SUMMARY = 1004,
    TAG_DESCRIPTION = 1005,
    TAG_BUILD_TIME = 1006,
    TAG_BUILD_HOST = 1007,
    TAG_LICENSE = 1014,
    TAG_GROUP = 1016,
    TAG_OS = 1021,
    TAG_ARCH = 1022,
    TAG_SOURCE_PACKAGE = 1044,
};

enum {
    AT_MOST = 2 | 8,
    EXACTLY = 8,
    FOR_SCRIPTS = 1 << 8,
    OF_RPM_ITSELF = 1 << 24,
};

/* Each kind of relation is three lists, and each script two texts. */
static const struct relation_tags {
    uint32_t names, flags, versions;
} provides = {1047, 1112, 1113}, needs = {1049, 1048, 1050}, conflicts = {1054, 1053, 1055},
  supplements = {5052, 5054, 5053};

static const struct script_tags {
    uint32_t text, interpreter;
} before_install = {1023, 1085}, after_removal = {1026, 1088}, after_transaction = {1152, 1154};

/* NVIDIA's, RPM Fusion's and the distributions' own packages have or provide one of these names. */
static const char conflicting[] =
    "akmod-nvidia cuda-drivers libnvidia-ml nvidia-driver nvidia-driver-cuda "
    "nvidia-driver-cuda-libs "
    "nvidia-kmod nvidia-kmod-common nvidia-open nvidia-persistenced xorg-x11-drv-nvidia "
    "xorg-x11-drv-nvidia-cuda";

static int rpm_check(const struct lock *lock)
{
    return packages_check(lock, "rpm", FILE_RPM);
}

static const char *label_of(struct arena *arena, const struct native_package *package)
{
    return arena_printf(arena, "%s-%s-%s", package->name, package->version, package->revision);
}

static const char *rpm_file(struct arena *arena, const struct native_package *package)
{
    return arena_printf(arena, "%s-%s-%s.%s", package->name, package->version,
                        package->file_revision, package->arch->name);
}

static void relate(struct rpm_header *header, struct relation_tags tags, const char *name,
                   uint32_t flags, const char *version)
{
    rpm_add_listed(header, tags.names, name);
    rpm_add_number(header, tags.flags, flags);
    rpm_add_listed(header, tags.versions, version);
}

static void add_script(struct rpm_header *header, struct script_tags tags, const char *text)
{
    rpm_add_text(header, tags.text, text);
    rpm_add_text(header, tags.interpreter, "/bin/sh");
}

static void add_scripts(struct rpm_header *header, const struct native_package *package)
{
    struct arena *arena = header->arena;

    relate(header, needs, "/bin/sh", FOR_SCRIPTS, "");
    add_script(header, before_install, package_check_command(arena, package));
    add_script(header, after_transaction, package_add_command(arena, package));
    if (package->part.kind == PART_AGENT || package->part.kind == PART_MODULES)
        add_script(header, after_removal, package_remove_command(arena, package));
}

static void add_relations(struct rpm_header *header, const struct native_package *package)
{
    struct arena *arena = header->arena;
    const struct lock_input *kernel = package->kernel_package;

    if (package->plain_name)
        relate(header, provides, package->plain_name, 0, "");
    if (package->part.kind == PART_DRIVER) {
        strings_each (name, text_split(arena, conflicting, " "))
            relate(header, conflicts, name, 0, "");
    } else if (package->part.kind == PART_AGENT) {
        relate(header, provides, package->any_agent_name, 0, "");
        relate(header, needs, package->driver_name, 0, "");
        relate(header, needs, "kmod", 0, "");
    } else if (package->part.kind == PART_MODULES) {
        relate(header, needs, package->any_agent_name, 0, "");
        relate(header, needs, kernel->package, EXACTLY, kernel->version);
        /* So they also come with a kernel that `dnf upgrade --security` takes alone. */
        relate(header, supplements,
               arena_printf(arena, "(%s = %s and %s)", kernel->package, kernel->version,
                            package->any_agent_name),
               0, "");
    } else {
        relate(header, needs, package->agent_name, 0, "");
        relate(header, needs, package->modules_name, 0, "");
    }
    if (package->part.kind != PART_META)
        return;
    relate(header, needs, package->release_name, 0, "");
    /*
     * dnf5 runs no plug-in of the kernel guard, so a newer kernel needs what nothing provides. dnf
     * crashes when it explains the same rule in the form of a conflict.
     */
    relate(header, needs,
           arena_printf(arena, "(nvbuild-modules-for-a-newer-kernel if (%s > %s and dnf5))",
                        kernel->package, kernel->version),
           0, "");
}

/* What rpmbuild would find, and so what other packages ask for. */
static void add_provided(struct rpm_header *header, const struct packing *packing)
{
    struct strings names = {0};

    list_each (placed, &packing->entries) {
        const char *name = path_name(placed->path);
        if (placed->entry.role == ROLE_LIBRARY && text_has_form(name, "lib.*\\.so\\.[0-9]"))
            strings_printf(header->arena, &names, "%s()(64bit)", name);
        if (placed->entry.role == ROLE_TOOL && text_equal(name, "nvidia-modprobe"))
            list_add(header->arena, &names, name);
    }
    /* The entries' order changes between the hashing and the writing. */
    strings_sort(&names);
    list_each (name, &names)
        relate(header, provides, *name, 0, "");
}

static struct rpm_header control_of(const struct packing *packing)
{
    static const char *const features[][2] = {{"rpmlib(CompressedFileNames)", "3.0.4-1"},
                                              {"rpmlib(FileDigests)", "4.6.0-1"},
                                              {"rpmlib(PayloadFilesHavePrefix)", "4.0-1"},
                                              {"rpmlib(PayloadIsZstd)", "5.4.18-1"},
                                              {"rpmlib(RichDependencies)", "4.12.0-1"}};
    const struct native_package *package = &packing->package;
    struct arena *arena = packing->arena;
    struct rpm_header header = {.arena = arena};

    rpm_add_listed(&header, TAG_LANGUAGES, "C");
    rpm_add_text(&header, TAG_NAME, package->name);
    rpm_add_text(&header, TAG_VERSION, package->version);
    rpm_add_text(&header, TAG_RELEASE, package->revision);
    rpm_add_prose(&header, TAG_SUMMARY, package->summary);
    rpm_add_prose(&header, TAG_DESCRIPTION, text_trim(arena, package->description));
    rpm_add_number(&header, TAG_BUILD_TIME, FIXED_TIME);
    rpm_add_text(&header, TAG_BUILD_HOST, "localhost");
    rpm_add_text(
        &header, TAG_LICENSE,
        "LicenseRef-NVIDIA AND Apache-2.0 AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND MIT");
    rpm_add_prose(&header, TAG_GROUP, "Unspecified");
    rpm_add_text(&header, TAG_OS, "linux");
    rpm_add_text(&header, TAG_ARCH, package->arch->name);
    /* Without it, rpm takes the package for a source package. */
    rpm_add_text(&header, TAG_SOURCE_PACKAGE,
                 arena_printf(arena, "%s.src.rpm", label_of(arena, package)));
    relate(&header, provides, package->name, EXACTLY,
           arena_printf(arena, "%s-%s", package->version, package->revision));
    for (size_t i = 0; i < ARRAY_SIZE(features); i++)
        relate(&header, needs, features[i][0], OF_RPM_ITSELF | AT_MOST, features[i][1]);
    add_provided(&header, packing);
    add_relations(&header, package);
    add_scripts(&header, package);
    const char *offer = package_offer(packing);
    if (offer)
        relate(&header, provides, arena_printf(arena, OFFER_PROVIDE "(%s)", offer), 0, "");
    return header;
}

static int rpm_hash_control(const struct packing *packing, struct hash *ret)
{
    const struct rpm_header control = control_of(packing);

    *ret = rpm_control_hash(&control);
    return 0;
}

static int describe_file(const struct packing *packing, const struct placed_entry *placed,
                         struct rpm_files *files)
{
    struct manifest_files one = {0};

    TRY(packing_describe(packing, placed, &one));
    const struct manifest_file *file = one.items;
    list_add(packing->arena, files,
             (struct rpm_file){file->path, payload_mode(&placed->entry), file->size,
                               file->sha256 ?: "", file->target ?: ""});
    return 0;
}

/* rpm looks each file of the payload up in the header's list, by a binary search. */
static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct rpm_file *)a)->path, ((const struct rpm_file *)b)->path);
}

static int rpm_write_package(const struct packing *packing, int fd, const char *name)
{
    const struct rpm_header control = control_of(packing);
    autoclose int payload_fd = TRY(tree_create(packing->root_fd, "layer"));
    autowriter struct writer writer = {0};
    const struct packing ordered = packing_manifest_first(packing);
    struct rpm_files files = {0};

    TRY(writer_open_cpio(&writer, "long zstd", payload_fd, name, packing->job->threads));
    list_each (placed, &ordered.entries) {
        /* The system's own directories belong to another package. */
        if (!placed->entry.source && !placed->entry.target && !strstr(placed->path, "nvbuild"))
            continue;
        TRY(describe_file(packing, placed, &files));
        TRY(packing_write_entry(packing, placed, &writer));
    }
    TRY(writer_finish(&writer));
    list_sort(&files, compare_files);
    return rpm_write(&control, &files, payload_fd, label_of(packing->arena, &packing->package), fd,
                     name);
}

/* rpm takes each file's owner, mode, target and capabilities from the header, not the payload. */
static void rpm_verify(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    struct rpm_files files = {0};

    if (artifact->container != CONTAINER_RPM)
        return;
    list_each (entry, &artifact->entries) {
        const struct file_facts *facts = NULL;
        artifact_examine(inspection->arena, artifact, entry->path, &facts);
        list_add(inspection->arena, &files,
                 (struct rpm_file){entry->path, entry->mode, entry->size,
                                   facts ? facts->sha256.hex : "", entry->target ?: ""});
    }
    list_sort(&files, compare_files);
    if (rpm_describes(&artifact->rpm, &files, artifact->name) <= 0)
        add_fault(inspection, "format", artifact->name, "its header does not describe its files");
}

const struct format rpm_format = {
    .name = "rpm",
    .mock_only = true,
    .suffix = ".rpm",
    .container = CONTAINER_RPM,
    .metadata_directory = METADATA_DIRECTORY,
    .place = place_in_system,
    .write = rpm_write_package,
    .package_file = rpm_file,
    .hash_control = rpm_hash_control,
    .indexer = &dnf_indexer,
    .check = rpm_check,
    .deploy = deploy_by_unpacking,
    .verify = rpm_verify,
};
