/* What modprobe.d and the kernel command line say of a module, by the node's own modprobe. */
#pragma once

#include "node/host.h"

/* Its lines, in the order in which modprobe takes them. */
int modprobe_read(const struct host *host, struct strings *ret);

struct directives {
    const char *options;
    struct strings before, after; /* from softdep */
    const char *install;          /* the line, if modprobe would run a command; else NULL */
};

/* Fails where modprobe would refuse the module, or load another in its place. */
int modprobe_directives(const struct host *host, const struct strings *lines, const char *module,
                        struct directives *ret);
