/* Reading C source, and what the preprocessor makes of it. */
#pragma once

#include "base/base.h"

struct source_line {
    const char *text;      /* without comments, continuations and white space around it */
    const char *directive; /* "include", "if" and so on; "" for a line of code */
    const char *operand;   /* what follows the directive */
    const char *rest;      /* the source after this line */
};

/* Moves to the next line that is not empty. Start with only `rest` set. False at the end. */
bool line_next(struct arena *arena, struct source_line *line);

/* 1 if it opens a conditional, -1 if it closes one, else 0. */
int line_nesting(const struct source_line *line);

/* The name in an #include, or NULL. */
const char *line_included(struct arena *arena, const struct source_line *line);

/* Fast, and not proof against collisions. */
uint64_t quick_hash(const char *data, size_t size);

/*
 * Whether an output of `-E -P -dD` holds the same lines as two others together, in whatever order,
 * and leaves the same macros defined as they do one after the other.
 */
bool preprocessed_alike(struct arena *arena, const char *whole, const char *first,
                        const char *second);
