/* NVIDIA's .run files: a shell header, then a compressed tar. They are read, never executed. */
#pragma once

#include "base/base.h"

struct runfile {
    int fd; /* borrowed */
    const char *name;
    const char *version;
    const char *edition; /* NULL unless it is a vGPU guest driver */
    const struct arch *arch;
    off_t archive_offset;
};

/* Reads the header, and checks the file against the checksum in it. */
int runfile_open(struct arena *arena, int fd, const char *name, struct runfile *ret);

/* Unpacks all but the 32-bit libraries and the HTML manual. */
int runfile_extract(const struct runfile *runfile, int root_fd);

/* One line of the runfile's .manifest. */
struct runfile_item {
    const char *path;
    mode_t mode;
    const char *type;      /* CUDA_LIB, FIRMWARE... */
    const char *component; /* the MODULE: tag, or "" */
    const char *directory; /* below the type's own, without outer slashes; or "" */
    const char *target;    /* of a symbolic link, else NULL */
    bool compat32;
    const char *flaw; /* why the line cannot be followed, or NULL; with one, no path is safe */
};

struct runfile_manifest {
    const char *version;
    struct strings modules; /* the kernel modules, in load order */
    LIST(struct runfile_item) items;
};

/* A line that makes no sense is an item with a flaw: whether it matters is the caller's to say. */
int runfile_manifest_parse(struct arena *arena, const char *name, const char *text,
                           struct runfile_manifest *ret);
