/* What differs between two artifacts or locks. Neither is verified. */
#pragma once

#include "base/base.h"

struct difference {
    const char *topic;
    const char *name;  /* of a setting, a package or a file; NULL if the topic is one fact */
    const char *a, *b; /* NULL where that side lacks it */
};

/* Those of one topic stand together. */
DEFINE_LIST(differences, struct difference);

/* If either is a lock, only the locks are compared. */
int diff_run(struct arena *arena, const char *a_path, const char *b_path, struct differences *ret);
