/*
 * The manifest in every artifact: the lock, what the build derived, and each file's place and hash.
 * docs/formats.md describes the stored form.
 */
#pragma once

#include "artifact/payload.h"
#include "installer/inventory.h"

#define EXTENSION_RELEASE_DIRECTORY "usr/lib/extension-release.d"

#define MANIFEST_HASH "sha256"

/* A line of the kernel's Module.symvers. */
struct kernel_symbol {
    const char *name;
    uint32_t crc;
    const char *provider; /* "vmlinux", or a module's name */
    bool gpl_only;
    const char *namespace; /* or NULL */
};

struct module_build {
    enum flavors flavor;
    bool accelerated;
    bool mode_is_unknown;   /* an older manifest does not say whether it was */
    bool fell_back;         /* to the stock build, after the accelerated one failed */
    struct strings modules; /* NVIDIA's in load order, then each directory's companions by name */
    struct strings extra;   /* those of them that are not NVIDIA's */
    struct strings fixes, patches;
};

/* All of this is read from the kernel's headers and toolchain, never from the modules. */
struct kernel_record {
    const char *release, *vermagic;
    bool modversions;
    const char *signature_hash;
    bool accepts_ecdsa;
    const char *compression; /* of its modules, or "none" */
    bool squashfs_zstd;      /* it can mount a squashfs that zstd compressed */
    const char *kernel_compiler, *compiler, *linker;
    LIST(struct kernel_symbol) symbols; /* those that the modules import */
    LIST(struct module_build) builds;
};

/* What one file holds of a format that makes several packages. */
struct part {
    enum part_kind kind;
    const char *kernel; /* NULL for a part that serves every kernel */
};

struct manifest {
    int64_t version;
    const char *nvbuild_version, *packers;
    const char *build_id, *build_aspects; /* as in an identity; signing keeps them */
    struct part_ids ids;
    const struct format *format;
    const char *signer_subject, *signer_sha256; /* NULL if unsigned */
    const char *image_config_sha256;            /* of an OCI image: see image_config_hash() */
    struct part part;
    const char *control_sha256; /* of a package: its relations and scripts */
    struct lock lock;
    LIST(struct kernel_record) kernels;
    struct manifest_files files; /* all but the manifest and its signature */
};

struct identity manifest_identity(const struct manifest *manifest);
struct strings manifest_fixes(struct arena *arena, const struct manifest *manifest);

json_t *manifest_to_json(const struct manifest *manifest);
int manifest_parse(struct arena *arena, const char *name, const char *text, size_t size,
                   struct manifest *ret);

json_t *kernel_record_to_json(const struct kernel_record *kernel);
struct kernel_record kernel_record_from_value(const struct value *element);

const struct kernel_record *manifest_find_kernel(const struct manifest *manifest,
                                                 const char *release);
const struct kernel_symbol *kernel_find_symbol(const struct kernel_record *kernel,
                                               const char *name);
