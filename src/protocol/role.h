/* What a file of an artifact is for. */
#pragma once

enum role {
    ROLE_NONE, /* a directory */
    ROLE_MODULE,
    ROLE_FIRMWARE,
    ROLE_LIBRARY,
    ROLE_TOOL,
    ROLE_DATA,   /* named as below /usr/share */
    ROLE_CONFIG, /* named as below /etc */
    ROLE_LICENSE,
    ROLE_GPU_TABLE,
    ROLE_AGENT,
    ROLE_UNIT,      /* named as below /usr/lib */
    ROLE_NODE_DATA, /* what the agent reads */
    ROLE_METADATA,  /* made anew by each signing: certificate, manifest, release */
    ROLE_GLUE,      /* a format's own links and files, named by their whole path */

    /* For formats that bring their own C library. */
    ROLE_RUNTIME_LIBRARY,
    ROLE_RUNTIME_TOOL,
    ROLE_RUNTIME_LICENSE,
    ROLE_COUNT
};

extern const char *const role_names[ROLE_COUNT + 1];
