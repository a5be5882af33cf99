/*
 * The kernel guard. It has apt and dnf keep back each kernel that the policy objects to, and go on
 * with all else. Their hooks call `nvbuild-node guard`.
 */
#pragma once

#include "installer/policy.h"
#include "protocol/offer.h"

/* Puts the hooks into a root that has apt or dnf, and brings apt's pins up to date. */
int guard_install(struct sysroot *root, const struct situation *situation, const char *agent);
int guard_remove(struct sysroot *root);

/* `hook` is apt-update, apt-install or dnf. The last two read their question from stdin. */
int guard_answer(struct sysroot *root, struct situation *situation, const char *hook);

struct held_kernel {
    const char *kernel; /* NULL if none is kept back; ANY_KERNEL if all new ones are */
    const char *reason, *cure;
    time_t since; /* this one, or an earlier one that is still kept back */
};

#define ANY_KERNEL "any"

/* As the package manager last found it, unless that has been settled since. */
struct held_kernel guard_held(const struct sysroot *root, const struct situation *situation);

/* What follows is shared by the guards of apt and dnf. */

/* A version of one of our metapackages, or a package of modules, that is not installed. */
struct candidate {
    const char *package, *version;
    struct offer offer;
    bool is_blocked;
};

DEFINE_LIST(candidates, struct candidate); /* each package's newest first */

/*
 * Blocks those that the node cannot use, and those that would bring a kernel that it must not have.
 * Returns the situation once each package is at its newest version that is not blocked.
 */
struct situation guard_sift(const struct situation *situation, struct candidates *candidates);

/* The newest of these kernels that the package manager must keep back; NULL if there is none. */
const char *guard_newest_held(const struct situation *situation, const struct strings *kernels);

/*
 * Notes that one of the kernels that it would take. It says so too, unless the modules are about to
 * come.
 */
void guard_note_held(const struct sysroot *root, const struct situation *situation,
                     const struct situation *foreseen, const struct strings *kernels);

/* Refuses a transaction that would install one of the kernels or offers to no good. */
int guard_check(const struct situation *situation, const struct candidates *coming,
                const struct strings *kernels);

int guard_apt_install_hooks(struct sysroot *root, const struct situation *situation,
                            const char *agent);
int guard_apt_update(const struct sysroot *root, const struct situation *situation);
int guard_apt_check(const struct sysroot *root, const struct situation *situation);
int guard_dnf_install_hooks(struct sysroot *root, const struct situation *situation,
                            const char *agent);
int guard_dnf_answer(const struct sysroot *root, const struct situation *situation);
int guard_dnf_remove(struct sysroot *root);

#define APT_HOOKS "etc/apt/apt.conf.d/90nvbuild"
#define APT_PINS "etc/apt/preferences.d/nvbuild"
#define HELD_FILE RECORD_DIRECTORY "/kernel-held"

/* Holds on the kernel's packages in dnf.conf, and those that earlier releases put on dpkg's. */

int dnf_exclude_kernels(struct sysroot *root);

/* Releases those that the record names. The caller saves. */
int holds_release(struct sysroot *root);
