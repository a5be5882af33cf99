/* The compile's system call filter: no sockets, no keyrings, no way out of its process group. */
#pragma once

/* Sets no-new-privileges and applies the filter to this process. */
int seccomp_install(void);

/* The filter as a descriptor, for bubblewrap. */
int seccomp_export(void);
