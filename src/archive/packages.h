/* Reading and writing the containers of deb and rpm packages. */
#pragma once

#include "crypto/digest.h"

/*
 * rpm's stripped payload, which every package of format 6 has. It holds numbers in place of names,
 * so libarchive cannot read it.
 */

bool rpm_is_stripped(int fd);

/* Has rpm2archive write the package's files as a tar. Returns a temporary file's descriptor. */
int rpm_to_tar(int fd, const char *name);

struct rpm_tag {
    uint32_t number, type, count;
    char *data; /* as it is stored */
    size_t size, capacity;
};

struct rpm_header {
    struct arena *arena;
    LIST(struct rpm_tag) tags;
};

void rpm_add_text(struct rpm_header *header, uint32_t number, const char *text);
void rpm_add_prose(struct rpm_header *header, uint32_t number, const char *text);

/* Each appends to the tag's list. */
void rpm_add_listed(struct rpm_header *header, uint32_t number, const char *text);
void rpm_add_number(struct rpm_header *header, uint32_t number, uint32_t value);

struct rpm_file {
    const char *path;
    mode_t mode; /* type and permissions */
    int64_t size;
    const char *sha256, *target; /* "" where they do not apply */
};

DEFINE_LIST(rpm_files, struct rpm_file);

/* The hash of all its tags but those that describe the files and the payload. */
struct hash rpm_control_hash(const struct rpm_header *header);

/* `label` is NAME-VERSION-RELEASE. The payload is a cpio archive of the files, in zstd. */
int rpm_write(const struct rpm_header *control, const struct rpm_files *files, int payload_fd,
              const char *label, int fd, const char *name);

bool rpm_detect(int fd);

struct rpm_package {
    struct rpm_header header;
    struct extent stored_header, payload;
};

/* It passes over the signature, which rpmsign may have changed. */
int rpm_read(struct arena *arena, int fd, const char *name, struct rpm_package *ret);

/* Returns 1 if the header is, byte for byte, what rpm_write() makes of these files; else 0. */
int rpm_describes(const struct rpm_package *package, const struct rpm_files *files,
                  const char *name);

/*
 * A deb's outer archive, in the one form that nvbuild writes: debian-binary, control.tar.zst and
 * data.tar.zst. It is read by comparing with that form, since dpkg acts on members and spellings
 * that libarchive passes over.
 */

bool deb_detect(int fd);

int deb_write(int control_fd, int data_fd, int fd, const char *name);

/* Gives the hash of the control archive, decompressed, and where the data archive is. */
int deb_read(int fd, const char *name, struct hash *ret_control, struct extent *ret_data);
