#pragma once

#include "base/text.h"

const char *base64_encode(struct arena *arena, const void *data, size_t size);

/* Appends the bytes. False if the text is not base64. */
bool base64_decode(const char *text, struct buffer *ret);
