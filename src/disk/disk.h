/* Disk images, read and written with no root, no mount and no loop device. */
#pragma once

#include "archive/extract.h"
#include "crypto/key.h"

/* Reading the partition table of an image file, with libblkid. */

struct partition {
    const char *type, *id; /* GUIDs, as 32 lower-case hexadecimal digits; "" in an MBR */
    const char *label;
    struct extent content;
    int number;
};

DEFINE_LIST(partitions, struct partition);

bool gpt_detect(int fd);

/* The used entries of a GPT or an MBR, in the table's order. */
int partitions_read(struct arena *arena, int fd, const char *name, struct partitions *ret);

/* Writes a disk of these partitions, each at a multiple of 4096 bytes, to an empty file. */
int gpt_write(const struct partitions *partitions, const char *disk_id, int fd, const char *name);

/*
 * Unpacks the ext4 partition labeled ROOT of a GPT image, which may be compressed, as extract_all()
 * would. `scratch_fd` is an empty file with room for the image's used blocks.
 */
int extract_disk(int fd, const char *name, int scratch_fd, int root_fd, extract_filter *wanted);

int extract_ext4(struct extent partition, const char *name, int root_fd, extract_filter *wanted);

/* False and 0 for what is not ext4. */
bool ext4_has(struct extent partition, const char *path);
int64_t ext4_free_bytes(struct extent partition);

/* Changing an ext4 file system with libext2fs: no root, no mount and no loop device. */

struct ext4_editor {
    struct struct_ext2_filsys *system;
    const char *name; /* the disk's, for messages */
};

/* The file system is whole again only once ext4_edit_finish() has succeeded. */
int ext4_edit_open(struct extent partition, const char *name, struct ext4_editor *ret);
int ext4_edit_finish(struct ext4_editor *editor);
void ext4_edit_release(struct ext4_editor *editor);

/*
 * Paths are relative to the root. A new entry must not exist yet, its parent must, and root owns
 * it. A file gets the content and the mode of `fd`.
 */
int ext4_add_directory(const struct ext4_editor *editor, const char *path);
int ext4_add_hard_link(const struct ext4_editor *editor, const char *path, const char *existing);
int ext4_add_link(const struct ext4_editor *editor, const char *path, const char *target);
int ext4_add_file(const struct ext4_editor *editor, const char *path, int fd);

/* A directory must be empty. */
int ext4_remove(const struct ext4_editor *editor, const char *path);

/*
 * A file system under signed dm-verity, as one disk image in systemd's discoverable layout: the
 * data, its hash tree, and the signature of the tree's root hash.
 */

#define VERITY_HASH "sha256"

/* Fails if veritysetup is missing; to be asked before a long compile. */
int verity_require(struct arena *arena);

/* The same data and RSA key give the same bytes. */
int verity_wrap(struct arena *arena, int data_fd, const struct arch *arch,
                const struct signer *signer, int to_fd, const char *name);

struct verity_seal {
    const struct arch *arch;
    const char *root_hash, *certificate_sha256;
    const void *signature; /* over the root hash's text */
    size_t signature_size;
};

/*
 * Copies the file system out, and checks that every byte of the image is what verity_wrap() makes
 * of it. Checking the signature is left to the caller.
 */
int verity_unwrap(struct arena *arena, int fd, const char *name, int data_fd,
                  struct verity_seal *ret);
