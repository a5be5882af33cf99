/* A list for people: columns with heads, on one screen unless all of it is asked for. */
#pragma once

#include "base/text.h"

/* The group of a row that is left out unless the table shows groups whole. */
#define TABLE_HIDDEN ""

struct table_row {
    const char *group;
    struct strings cells;
};

struct table {
    struct arena *arena;
    const char *heads;       /* with commas between them */
    bool shows_groups_whole; /* else only the last row of each */
    LIST(struct table_row) rows;
};

/* `cells` ends with NULL. A row with no group is always shown. Add the oldest rows first. */
void table_add(struct table *table, const char *group, const char *const *cells);

void table_print(const struct table *table, bool all);
