/* Decompresses an entry in a thread of its own, while the caller works on what came before. */
#pragma once

#include <archive.h>

struct read_ahead;

/* Nothing else may use the archive until the end, a failure or read_ahead_stop(). */
int read_ahead_start(struct archive *archive, struct read_ahead **ret);

/* As archive_read_data(). The block is valid until the next call. */
la_ssize_t read_ahead_next(struct read_ahead *ahead, const void **ret_block);

/* Frees it. NULL is fine. */
void read_ahead_stop(struct read_ahead *ahead);
