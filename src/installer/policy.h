/*
 * Which build a node uses. Every command asks these functions, and none of them reads or writes a
 * file. docs/updates.md has the rules that they keep.
 */
#pragma once

#include "installer/store.h"
#include "protocol/gpus.h"

/* All that a decision may depend on. */
struct situation {
    struct arena *arena;
    struct store store;
    struct node_settings settings; /* the operator's own: driver=, flavor= and signer= */
    struct pci_devices gpus;
    struct root_kernels kernels;
    bool is_busy; /* the driver in use is loaded, so its files must stay where they are */
};

/* A driver with one kernel's modules. A NULL driver stands for none. */
struct stored_build {
    struct stored_driver *driver;
    struct module_set *set;
};

/* The build that this kernel loads. */
struct stored_build policy_choose(const struct situation *situation, const char *kernel);

/* Says why it found none, with STATUS_TARGET. */
int policy_fail(const struct situation *situation, const char *kernel);

/* The driver that the usual paths are to lead to now; NULL only if the store has none. */
struct stored_driver *policy_in_use(const struct situation *situation);

/* The kernel that counts for that: the running one, else the next. It may be NULL. */
const char *policy_kernel(const struct situation *situation);

/* Why the package manager must keep this kernel back; NULL if it need not. */
const char *policy_objection(const struct situation *situation, const char *kernel);

/* The SHA-256 of the certificate that the node's builds must have; NULL if any will do. */
const char *policy_signer(const struct situation *situation);

/* Refuses another signer, or none, unless it is forced. `name` describes it. */
int policy_check_signer(const struct situation *situation, const char *signer, const char *name,
                        bool force);

bool policy_rejects(const struct situation *situation, const struct stored_driver *driver);

/* Whether the choice would be another without the rejections. */
bool policy_is_rolled_back(const struct situation *situation);

/*
 * Rejects all that goes before the build to go back to. A second time it does nothing. Unless it is
 * forced, it refuses to leave the next kernel without a driver.
 */
int policy_roll_back(struct situation *situation, bool force);

/*
 * The parts that may go. It keeps those of installed packages, the build in use, and for each
 * kernel that is installed or is yet to come: its build, the one to go back to, the one that
 * `rollback --undo` returns to, the best of each branch and flavor, and the other variants of those
 * releases. `added` may be NULL.
 */
struct stored_parts policy_unneeded(const struct situation *situation,
                                    const struct stored_driver *added);

/* Those of the builds for the running and the next kernel, and of the ones to go back to. */
struct strings policy_versions_to_follow(const struct situation *situation);

/* The id that the build has in its artifact and in a registry; NULL from the first release. */
const char *stored_build_id(struct arena *arena, struct stored_build build);
