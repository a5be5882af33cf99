/*
 * Compatibility fixes: edits to the driver's source, each made only where its conditions hold.
 * They look at the headers and never at a kernel version, as stable backports change interfaces
 * within a series. Recipes and locks write them the same way.
 */
#pragma once

#include "document/json.h"
#include "document/value.h"

struct condition {
    bool in_kernel; /* the file is in the kernel's headers, else in the driver's source */
    const char *file;
    const char *pattern; /* matched after each run of white space has become one space */
    bool negated;        /* a file that does not exist lacks every pattern */
};

DEFINE_LIST(conditions, struct condition);

/* Faults are recorded in the list's document. */
struct conditions conditions_from_value(const struct value *list);

struct fix_edit {
    const char *file;
    const char *find; /* plain text; every occurrence is replaced, and there must be one */
    const char *replace;
};

struct fix {
    const char *id;
    const char *summary;
    struct strings drivers; /* version ranges for which it is a candidate */
    struct conditions conditions;
    LIST(struct fix_edit) edits;
};

DEFINE_LIST(fixes, struct fix);

/* Faults are recorded in the value's document. */
struct fix fix_from_value(const struct value *value);
json_t *fix_to_json(const struct fix *fix);
