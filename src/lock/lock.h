/*
 * The lock: every input and option of a build. The stages after resolve read it and the cache, and
 * nothing else. It names no host or path of the machine that made it. docs/formats.md
 * describes the stored form.
 */
#pragma once

#include "archive/extract.h"
#include "cache/fetch.h"
#include "component/component.h"
#include "format/format.h"
#include "lock/fix.h"

enum {
    LOCK_VERSION = 2 /* of one with a package_serial; all others are as version 1 has them */
};

/* How much of the driver is shipped. */
enum profile {
    PROFILE_UNSET,
    PROFILE_COMPUTE,
    PROFILE_FULL,
};

#define PROFILE_CHOICES "compute full"

/* NULL stands for PROFILE_UNSET in both. */
const char *profile_name(enum profile profile);
enum profile profile_named(const char *name);

/* An input's role is one of these, or the name of a component. */
#define INPUT_DRIVER "driver"
#define INPUT_HEADERS "headers"
#define INPUT_TOOLCHAIN "toolchain"
#define INPUT_KERNEL_IMAGE "kernel-image"
#define INPUT_GUEST "guest"
#define INPUT_RUNTIME "runtime"
#define INPUT_IMAGE "image"
#define INPUT_KUBERNETES "kubernetes"
#define INPUT_EXTRA_MODULE "extra-module"
#define INPUT_SYMVERS "symvers"

/* Of the role kubernetes: how the names of container images end. Its other tars hold programs. */
#define PRELOADED_SUFFIX ".image.tar"

/* Where extra modules and symvers go. NVIDIA's build looks for an OFED stack in the second. */
#define EXTRA_MODULES_DIR "usr/src/extra-modules"
#define SYMVERS_PATH "usr/src/ofa_kernel/default/Module.symvers"

/* By these, advisories name a package. Each is NULL where the archive or an older lock has none. */
struct package_origin {
    const char *os; /* "ID:VERSION" */
    const char *arch, *source;
    const char *source_version; /* only if it is not the package's */
};

struct lock_input {
    struct blob blob; /* its name is unique in the lock */
    const char *role;
    enum file_type type;
    const char *package; /* of a deb or an rpm, else NULL */
    const char *version;
    struct package_origin origin;
};

DEFINE_LIST(lock_inputs, struct lock_input);

struct link {
    const char *path, *target;
};

/* What a package manager's scripts would have made; put in place before anything is unpacked. */
struct skeleton {
    struct strings directories;
    LIST(struct link) links;
};

int skeleton_make(const struct skeleton *skeleton, int root_fd);

/* A root file system, made by unpacking packages. */
struct root_plan {
    const struct arch *arch; /* that its programs run on */
    struct skeleton skeleton;
    struct strings inputs; /* by name, in the order of unpacking */
};

/* The distribution's package that has some of a kernel's own modules. */
struct module_package {
    const char *modules; /* a pattern for whole names, with _ for - */
    const char *package;
};

DEFINE_LIST(module_packages, struct module_package);

/* A package that brings a flavor's newest kernel, and its last version that brings no newer one. */
struct metapackage {
    const char *name, *version;
};

struct lock_kernel {
    const char *release; /* uname -r */
    const char *version; /* upstream's */
    const char *flavor;
    const char *build_dir, *source_dir; /* in the buildroot */
    const char *toolchain_dir;          /* in the buildroot, with bin/ below it; usually NULL */
    struct root_plan buildroot;
    struct strings image_inputs; /* the bootable kernel; no build reads it */
    struct module_packages module_packages;
    LIST(struct metapackage) metapackages; /* only in older locks, and unused */
};

/* The loaders that hand a machine owner key to a kernel that trusts none in the firmware's db. */
struct mok_route {
    const char *shim, *grub; /* globs for their files in the guest; NULL where db will do */
    const char *grub_config; /* where that GRUB looks on the EFI system partition */
};

struct guest_boot {
    int64_t x86_64_level; /* of the processor that its programs need, as in x86-64-v3; 0 if any */
    struct mok_route mok;
};

/* Where the target keeps things, relative to its root. */
struct layout {
    const char *libraries, *modules, *firmware;
};

/* How an OS differs on its nodes. */
struct quirks {
    const char *driver_unit; /* its own unit that would install another driver, or NULL */
    bool read_only_usr;
};

struct lock_patch {
    const char *name;
    enum flavors flavor; /* unset for every flavor */
    const char *text;
    bool strict; /* a doubt about a hunk's place ends the build; in older locks it is a warning */
};

/* What a node image adds to its driver's lock: a base, or all that it is made of. */
struct lock_image {
    const char *request_sha256; /* of what its definition asked for; NULL in a driver's lock */
    const char *base_name, *base_sha256;
    struct root_plan essential; /* enough to run dpkg */
    struct strings packages;    /* all of the system's, by their inputs' names */
    struct root_plan tools;     /* that make the disk, and do not enter it */
    struct strings apt_sources;
    bool secure_boot;
};

struct lock {
    const char *os_id, *os_version, *os_codename;
    const struct arch *arch;
    struct layout layout;
    struct quirks quirks;
    bool stores_quirks; /* else they are those of the built-in recipe of its OS */
    const char *driver_version;
    enum flavors modules;
    enum profile profile;
    struct formats formats;
    struct strings gpus; /* PCI device ids that the driver must serve */
    bool stock_build, btf, debug_symbols, verity;
    int64_t package_revision; /* 0 unless packages are to be made */
    int64_t package_serial;   /* with that: when this build was first resolved, in Unix time */
    struct node_settings settings;
    LIST(struct lock_kernel) kernels;
    struct root_plan guest; /* what `nvbuild test` boots, less the kernel; it may have no inputs */
    struct guest_boot guest_boot;
    struct root_plan runtime; /* a C library and a shell, for formats that bring their own */
    struct lock_image image;
    struct fixes fixes; /* candidates; the compile decides which apply */
    LIST(struct lock_patch) patches;
    struct lock_inputs inputs;
};

int lock_read(struct arena *arena, const char *path, struct lock *ret);
int lock_from_value(const struct value *root, struct lock *ret);

/* Equal locks give equal JSON. */
json_t *lock_to_json(const struct lock *lock);
const char *lock_text(struct arena *arena, const struct lock *lock);

/* Of one flavor, or with NULL of all. */
const struct lock_kernel *lock_newest_kernel(const struct lock *lock, const char *flavor);

/* The hash of the lock's stored form. */
struct hash lock_sha256(const struct lock *lock);

/* A copy of the lock without what a node image added. */
struct lock lock_of_driver(struct arena *arena, const struct lock *lock);

/*
 * A copy with only what shapes one part, and no formats. For modules with a NULL kernel, that is
 * what they share for all kernels. A metapackage has the whole lock.
 */
struct lock lock_of_part(struct arena *arena, const struct lock *lock, enum part_kind part,
                         const char *kernel);

/* The hash of all in the lock that shapes one kernel's unsigned modules. */
struct hash lock_compile_sha256(const struct lock *lock, const struct lock_kernel *kernel);

/* For recipes and manifests, which write these as locks do. */
enum flavors flavor_from_value(const struct value *value, const char *key);
const struct format *format_from_value(const struct value *value, const char *key);
struct skeleton skeleton_from_value(const struct value *value);
struct layout layout_from_value(const struct value *value);
struct quirks quirks_from_value(const struct value *value);
struct mok_route mok_route_from_value(const struct value *value);
int64_t x86_64_level_from_value(const struct value *value);
struct module_packages module_packages_from_value(const struct value *list);

const struct lock_input *inputs_find(const struct lock_inputs *inputs, const char *name);
const struct lock_input *lock_driver(const struct lock *lock);

/* The first input with this role, or NULL. */
const struct lock_input *lock_find_role(const struct lock *lock, const char *role);

/* The names of the inputs that have one of these roles. */
struct strings lock_names_of(struct arena *arena, const struct lock *lock, const char *roles);

/* Whether it has that one's archive, or a runfile of the edition that holds it. */
bool lock_has_component(const struct lock *lock, const struct component *component);

/* For a command that puts the build where others may get it. It speaks once. */
void lock_warn_of_sharing(const struct lock *lock);

/* Of its vGPU guest driver; NULL for any other. */
const char *lock_edition(struct arena *arena, const struct lock *lock);

/* The lock's component that runs this program or opens this library; NULL if none does. */
const struct component *lock_component_running(const struct lock *lock, const char *name);

/* Whether an image must bring this file's libraries: it runs there, with no others at hand. */
bool lock_runs_in_image(const struct lock *lock, const char *name);

/* Whether one of the formats brings its own C library. */
bool lock_needs_runtime(const struct lock *lock);

/* What a build reads; with `for_test`, the guest and the bootable kernels too. */
struct blobs lock_blobs(struct arena *arena, const struct lock *lock, bool for_test);

/* The outputs' name, without a suffix. */
const char *lock_build_name(struct arena *arena, const struct lock *lock);

/* 1 if all hold, else 0. The headers are below `root_fd`, and the source is `driver_fd`. */
int conditions_hold(const struct conditions *conditions, int root_fd,
                    const struct lock_kernel *kernel, int driver_fd);

/* Looks in the build directory, then in the source directory. Returns 1, or 0 if neither has it. */
int kernel_read_file(int root_fd, const struct lock_kernel *kernel, const char *path,
                     struct buffer *ret);

/* What makes two builds the same: all that shapes the payload, and who signed it. */

struct identity {
    const char *build_id; /* NULL for what the first release built */
    const char *aspects;  /* "kernel=HASH driver=HASH ...", which tells what has changed */
    const char *signer;   /* the certificate's SHA-256; NULL if unsigned */
    struct part_ids ids;  /* only from identity_of() */
};

/*
 * Where a file is found, what it is called there, the formats and the test's guest do not count.
 * nvbuild's agent, units and packing code do. `definition` is the hash of what a node image's
 * definition adds to its lock, or NULL. The caller sets the signer.
 */
struct identity identity_of(struct arena *arena, const struct lock *lock, const char *definition);

/* The names of the aspects that differ; the signer is none of them. */
struct strings identity_changes(struct arena *arena, const struct identity *before,
                                const struct identity *now);

/* As annotations of an OCI manifest; none if there is no build id. Reading takes NULL too. */
json_t *identity_to_json(const struct identity *identity);
struct identity identity_from_json(struct arena *arena, const json_t *annotations);

#define ANNOTATION_SIGNER "nvbuild.signer"
