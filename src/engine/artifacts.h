/* What can be asked of finished artifacts, and of a root that has them. */
#pragma once

#include "engine/registry/registry.h"
#include "installer/plan.h"
#include "verify/verify.h"

/* What differs between two artifacts or locks. Neither is verified. */

struct difference {
    const char *topic;
    const char *name;  /* of a setting, a package or a file; NULL if the topic is one fact */
    const char *a, *b; /* NULL where that side lacks it */
};

/* Those of one topic stand together. */
DEFINE_LIST(differences, struct difference);

/* If either is a lock, only the locks are compared. `remote` is for one that is a reference. */
int diff_run(struct arena *arena, const struct pull_options *remote, const char *a_path,
             const char *b_path, struct differences *ret);

/* Checking the drivers that are installed in a root against their manifests. */

struct root_verdict {
    struct verdict verdict; /* each path is relative to the root */
    struct strings drivers; /* their versions */
    size_t files;
    bool is_signed;             /* all of them are */
    const char *signer_subject; /* of the last */
};

/* As verify_artifact(). A root with no driver is STATUS_TARGET. */
int verify_root(struct arena *arena, const char *path, X509 *trusted, struct root_verdict *ret);

/* `kind` is "cloud-init" or "ignition". The artifact is a verified file. */
int bootstrap_user_data(struct arena *arena, const struct artifact *artifact, const char *url,
                        const char *kind, bool holds_kernel, const char **ret);
