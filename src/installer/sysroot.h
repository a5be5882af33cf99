/* The root file system that an install works on. */
#pragma once

#include "base/file.h"
#include "base/hash.h"
#include "installer/record.h"
#include "installer/report.h"

#define RECORD_DIRECTORY "var/lib/nvbuild"

/* Beside the record, and gone with it: the paths for restorecon, and what the initramfs was last
 * rebuilt for. */
#define WRITTEN_LIST RECORD_DIRECTORY "/written"
#define INITRAMFS_BASIS RECORD_DIRECTORY "/initramfs-basis"

struct root_file {
    const char *path;
    const char *target; /* set for a symbolic link, which has neither of the following */
    mode_t mode;
    int64_t size;
};

struct sysroot {
    struct arena *arena;
    const char *path;   /* absolute */
    bool is_live;       /* it is the running system */
    bool is_dry_run;    /* changes are only reported */
    bool is_scratch;    /* it need not survive a power cut */
    bool spares_record; /* a failure to save the record is none, as at a boot with a full /var */
    uint16_t machine;   /* the ELF machine of its /bin/sh; 0 if there is none */
    int fd;             /* locked */
    struct install_record record;
    struct install_report report;
};

/* Also reads the record. A root with a store can do without that. */
int sysroot_open(struct arena *arena, const char *path, struct sysroot *root);
void sysroot_close(struct sysroot *root);
#define autosysroot scoped(sysroot_close)

int sysroot_save_record(const struct sysroot *root);
int sysroot_remove_record(const struct sysroot *root);

/* Replaces a file that is neither recorded nor reported, in one step. */
int sysroot_write_text(const struct sysroot *root, const char *path, const char *text);

/* Follows links, within the root. */
bool sysroot_has(const struct sysroot *root, const char *path);

/* A text file's content; "" if there is none. */
const char *sysroot_text(const struct sysroot *root, const char *path);

/* A link's target, or NULL if the path names no link. */
const char *sysroot_link(const struct sysroot *root, const char *path);

/* The names in a directory; none if it cannot be read. */
struct strings sysroot_list(const struct sysroot *root, const char *path);

/* The version of the NVIDIA module that runs in this root; NULL if none does. */
const char *sysroot_loaded_driver(const struct sysroot *root);

/* The name of the directory that CURRENT_LINK leads to; NULL if there is no such link. */
const char *sysroot_current_name(const struct sysroot *root);

bool link_is_into_store(const char *target);

/* Whether the two paths lead to one file. */
bool sysroot_same_file(const struct sysroot *root, const char *a, const char *b);

/* Returns 1 with the hash of a file or a link, an empty one for anything else, or 0 for nothing. */
int sysroot_hash(const struct sysroot *root, const char *path, struct hash *ret);
struct hash text_hash(const char *text);
struct hash link_hash(const char *target);

/* Replaces a file or, with a NULL `data`, a link, in one step. Returns 1, or 0 if it was the same.
 */
int sysroot_put(const struct sysroot *root, const struct root_file *file, const void *data);

/* Returns 1 if there was such a file or link, or such a directory and it was empty. */
int sysroot_remove(const struct sysroot *root, const char *path, bool is_directory);

/* sysroot_put() as a hard link to a file below `from_fd`, or where that cannot be, as its copy. */
int sysroot_put_shared(const struct sysroot *root, const struct root_file *file, int from_fd,
                       const char *from);

/* Removes a directory of the store, if it is there. Without its manifest, it no longer counts. */
int sysroot_remove_part(const struct sysroot *root, const char *directory);
