/* GUID partition tables in image files with 512-byte sectors. */
#pragma once

#include "base/file.h"

struct partition {
    const char *type, *id; /* GUIDs, as 32 lower-case hexadecimal digits */
    const char *label;
    struct extent content;
};

struct partitions {
    LIST(struct partition) list;
};

bool gpt_detect(int fd);

/* The used entries, in the table's order. */
int gpt_read(struct arena *arena, int fd, const char *name, struct partitions *ret);

/* Writes a disk of these partitions, each at a multiple of 4096 bytes, to an empty file. */
int gpt_write(const struct partitions *partitions, const char *disk_id, int fd, const char *name);
