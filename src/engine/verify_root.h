/* Checking the drivers that are installed in a root against their manifests. */
#pragma once

#include "verify/verify.h"

struct root_verdict {
    struct verdict verdict; /* each path is relative to the root */
    struct strings drivers; /* their versions */
    size_t files;
    bool is_signed;             /* all of them are */
    const char *signer_subject; /* of the last */
};

/* As verify_artifact(). A root with no driver is STATUS_TARGET. */
int verify_root(struct arena *arena, const char *path, X509 *trusted, struct root_verdict *ret);
