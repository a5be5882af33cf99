/*
 * The installer. `nvbuild install` and, at a stock image's first boot, the agent each make a plan
 * from an artifact that is known to be whole; all that follows is this code.
 */
#pragma once

#include "base/arch.h"
#include "installer/store.h"

struct planned_file {
    struct root_file file;

    /* Unless it is a link, one of these gives its content. A link of the artifact has `from` too.
     */
    const char *from; /* a path in the artifact */
    const char *text;
    bool is_image; /* the artifact's own file */

    /* The installer sets these. */
    struct hash hash; /* as sysroot_hash() will find it */
    bool is_in_place;
};

/* How the installer reads the artifact. */
struct plan_source {
    const void *context;
    int image_fd; /* the artifact's own file */

    /* Each returns 1 for a regular file of the artifact, or 0 if it has no such file. */
    int (*map)(const void *context, const char *path, struct mapping *ret);
    int (*hash)(const void *context, const char *path, struct hash *ret);

    /* As in struct module_root, with the struct sysroot as its context. */
    struct strings (*depends)(const void *root, const char *path);
};

struct plan {
    /* What the artifact is for. */
    const char *os_id, *os_version;
    const struct arch *arch;
    struct strings kernels;
    bool is_extension;
    bool holds_kernel;  /* the package manager is to keep the kernel as it is */
    const char *signer; /* the SHA-256 of its certificate; NULL if it is unsigned */
    const char *signer_name;

    LIST(struct planned_file) files;
    struct plan_source source;

    /* The installer sets these. */
    struct stored_driver *driver; /* an extension's never enters the store */
    struct strings paths;         /* the files', and earlier ones that stay */
};

struct plan_options {
    bool force;             /* accept a change of signer, and a kernel without a driver */
    bool minds_next_kernel; /* the default kernel needs a driver too, not only the running one */

    /* Of the installed extensions that are not merged. */
    struct strings signers;
    const char *extension_version;
};

/*
 * It changes nothing in a root that the plan does not fit. Wherever it is interrupted, the root has
 * the old driver or the new one, whole, and running it again completes it.
 */
int installer_install(struct sysroot *root, struct plan *plan, const struct plan_options *options);

/* Removes all that installer_install() has put there. Packages stay. */
int installer_remove(struct sysroot *root);
