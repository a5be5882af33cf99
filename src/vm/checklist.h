/* The results of `nvbuild test`, or of a matrix. */
#pragma once

#include "base/base.h"

enum check_result {
    CHECK_PASS,
    CHECK_FAIL,
    CHECK_SKIP,
};

extern const char *const check_result_names[];

struct check {
    const char *group; /* which boot it belongs to */
    enum check_result result;
    const char *name, *detail;
};

struct checklist {
    const char *group; /* for the checks that are added next */
    LIST(struct check) checks;
};

/* `detail` may be NULL. All but printable ASCII becomes '?'. */
void checklist_add(struct arena *arena, struct checklist *checklist, enum check_result result,
                   const char *name, const char *detail);

/* Adds the guest's lines of "RESULT<tab>NAME[<tab>DETAIL]", which follow its line "begin". Returns
 * whether its last line, "end", came. */
bool checklist_read(struct arena *arena, struct checklist *checklist, const char *text);

size_t checklist_count(const struct checklist *checklist, enum check_result result);
void checklist_print(const struct checklist *checklist);
int checklist_write_junit(struct arena *arena, const struct checklist *checklist, const char *suite,
                          const char *path);
