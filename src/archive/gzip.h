/* gzip on several cores, for compress.c. The result is one stream, whatever their number. */
#pragma once

#include "base/base.h"

struct gzip;

/* Writes to the descriptor, which stays the caller's. */
struct gzip *gzip_open(int fd, const char *name, int threads);
int gzip_write(struct gzip *gzip, const unsigned char *data, size_t size);
int gzip_finish(struct gzip *gzip);

/* It may be NULL, or unfinished. */
void gzip_free(struct gzip *gzip);
