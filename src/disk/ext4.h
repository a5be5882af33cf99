/* Disk images, read with libext2fs: no root, no mount and no loop device. */
#pragma once

#include "archive/extract.h"

/*
 * Unpacks the ext4 partition labeled ROOT of a GPT image, which may be compressed, as extract_all()
 * would. `scratch_fd` is an empty file with room for the image's used blocks.
 */
int extract_disk(int fd, const char *name, int scratch_fd, int root_fd, extract_filter *wanted);

int extract_ext4(struct extent partition, const char *name, int root_fd, extract_filter *wanted);

/* False and 0 for what is not ext4. */
bool ext4_has(struct extent partition, const char *path);
int64_t ext4_free_bytes(struct extent partition);
