/* The partition table of an image file. */
#pragma once

#include "base/base.h"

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
