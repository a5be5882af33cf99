/* The output directory. Nothing in it changes until every output is complete and verified. */
#pragma once

#include "crypto/digest.h"

struct output {
    const char *format; /* NULL for all but artifacts */
    const char *path;
    struct strings sidecars;    /* paths */
    struct strings not_checked; /* as in its verdict */
    struct pending_file file;
    const char *target; /* of a link, which has no such file */
    bool exists;        /* it is in place already, and is only listed */
    struct hash sha256; /* empty until it is known */
    int64_t size;
};

struct outputs {
    struct arena *arena;
    const char *directory;
    bool directory_is_new;
    int directory_fd; /* open while the directory is locked */
    LIST(struct output *) files;
};

#define CHECKSUMS_NAME "SHA256SUMS"

/* Creates the directory and checks that it is writable. */
int outputs_open(struct arena *arena, const char *directory, struct outputs *outputs);

/* Starts a file, for the caller to write to its descriptor. */
int outputs_add(struct outputs *outputs, const char *name, const char *format, struct output **ret);

/* Adds a second name for an output whose hash is known. Returns its path. */
const char *outputs_add_link(struct outputs *outputs, const char *name,
                             const struct output *target);

bool outputs_have(const struct outputs *outputs, const char *name);

/* Keeps other runs from publishing until this one has, for a caller that reads the directory. */
int outputs_lock(struct outputs *outputs);

/* Gives the files their names, and adds them to SHA256SUMS, whose other lines stay. */
int outputs_publish(struct outputs *outputs);

/* Drops what was not published, and the directory if it is new and empty. */
void outputs_close(struct outputs *outputs);
#define autooutputs scoped(outputs_close)
