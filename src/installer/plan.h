/*
 * The installer. `nvbuild install` and, at a stock image's first boot, the agent each make a plan
 * from an artifact; all that follows is this code.
 */
#pragma once

#include "installer/import.h"
#include "installer/policy.h"

struct planned_file {
    struct root_file file;

    /* Unless it is a link, one of these gives its content. */
    const char *from; /* a path in the artifact */
    const char *text;
    const struct mapping *content;
    bool is_image; /* the artifact's own file */

    /* The installer sets these. */
    struct hash hash; /* as sysroot_hash() will find it */
    bool is_in_place;
};

struct plan {
    /* What the artifact is for. */
    const char *os_id, *os_version;
    const struct arch *arch;
    struct strings kernels;
    bool is_extension;
    bool holds_kernel; /* for the agent of an earlier release; this one always guards the kernel */

    LIST(struct planned_file) files; /* those that are not the store's */
    struct delivery delivery;        /* the installer reads its inventory */
    int image_fd;                    /* the artifact's own file */

    /* As in struct module_root, with the struct sysroot as its context. */
    struct strings (*depends)(const void *root, const char *path);
};

struct plan_options {
    bool force;             /* accept a change of signer, and a kernel without a driver */
    bool replaces;          /* take over from another driver */
    bool minds_next_kernel; /* the default kernel needs a driver too, not only the running one */

    const struct mapping *agent; /* as in struct settling */

    /* Of the installed extensions that are not merged. */
    struct strings signers;
    const char *extension_version;
};

/*
 * It changes nothing unless the artifact is as its signed manifest says, and fits the root.
 * Wherever it is interrupted, the root has the old driver or the new one, whole, and running it
 * again completes it.
 */
int installer_install(struct sysroot *root, struct plan *plan, const struct plan_options *options);

/* Removes all that installer_install() has put there. Packages stay. `agent` is as above. */
int installer_remove(struct sysroot *root, const struct mapping *agent);

/* No path may hold white space, and each text must end with a newline. */
const char *plan_render(struct arena *arena, const struct plan *plan);

/* Leaves the source unset. */
int plan_parse(struct arena *arena, const char *text, struct plan *ret);

/*
 * Refuses a root of another system or architecture. Returns 1, or 0
 * for an extension that is staged for another version of the system.
 */
int plan_check(const struct sysroot *root, const struct plan *plan);

/* Refuses to leave the running or the next kernel without a driver. The store has the artifact. */
int plan_check_kernels(const struct sysroot *root, const struct situation *situation,
                       const struct plan *plan, const struct plan_options *options);

/* Refuses files that the disk has no room for. It follows plan_claim(). */
int plan_check_space(const struct sysroot *root, const struct plan *plan,
                     const struct import *import);

/*
 * Refuses an artifact that would replace a file that is not ours. A link that enables or masks a
 * unit, and that the user has made already, is dropped from the plan and stays theirs.
 */
int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan);

/*
 * Refuses a root whose newest or running kernel lacks a module that the driver cannot load without.
 * It warns of any other module that is missing, and adds that to the root's report.
 */
int plan_check_dependencies(struct sysroot *root, const struct plan *plan);
