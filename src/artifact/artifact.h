/* Reading a finished artifact: the archive, or a folder that it was unpacked into. */
#pragma once

#include "artifact/manifest.h"

struct artifact_entry {
    const char *path;
    mode_t mode; /* type and permissions; a hard link in an archive has no type */
    bool owned_by_root;
    int64_t size;
    const char *target;
    off_t offset; /* in the spool */
};

struct artifact {
    const char *name;
    bool is_folder;
    int fd; /* the folder, or a nameless file that holds the archive's content unpacked */
    LIST(struct artifact_entry) entries;
    struct manifest manifest;
};

#define ARTIFACT_INIT ((struct artifact){.fd = -1})

enum artifact_depth {
    ARTIFACT_METADATA, /* only files in METADATA_FOLDER can be mapped */
    ARTIFACT_CONTENT,
};

int artifact_open(struct arena *arena, const char *path, enum artifact_depth depth,
                  struct artifact *artifact);

/* For an archive that has no name yet. `spool_fd` is an empty file, which this takes over. */
int artifact_open_archive(struct arena *arena, int fd, const char *name, int spool_fd,
                          enum artifact_depth depth, struct artifact *artifact);
void artifact_close(struct artifact *artifact);
#define autoartifact scoped(artifact_close)

const struct artifact_entry *artifact_find(const struct artifact *artifact, const char *path);

/* Returns 1 with a regular file's content, or 0 if the artifact has no such regular file. */
int artifact_map(const struct artifact *artifact, const char *path, struct mapping *ret);
