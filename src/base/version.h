/* Kernel and driver versions. */
#pragma once

#include "base/text.h"

/* Orders runs of digits by value, so 550.100 follows 550.90.07. Returns <0, 0 or >0. */
int version_compare(const char *a, const char *b);

/* Whether the prefix ends at a component: 550.54 is one of 550.54.15, and 550.5 is not. */
bool version_has_prefix(const char *version, const char *prefix);

/* Numbers joined by dots. */
bool version_is_numeric(const char *text);

/* A range is one or more bounds that must all hold, such as ">=545 <550.90.07". */
bool version_range_is_valid(const char *range);

/* Whether the version lies in any of the ranges. An empty list holds every version. */
bool version_in_ranges(const char *version, const struct strings *ranges);

void versions_sort(struct strings *versions);

/* Up to `limit` versions around the place where `wanted` would sort, in order. */
struct strings versions_nearest(struct arena *arena, const struct strings *versions,
                                const char *wanted, size_t limit);
