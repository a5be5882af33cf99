/* An apt suite's InRelease file: the signed root of trust for its indexes. */
#pragma once

#include "distro/trust.h"

struct apt_suite {
    const struct suite_recipe *recipe;
    const char *name;
    struct place root; /* of the archive that it was read from; the path is "" or ends in a slash */
    time_t date;
    LIST(struct blob) indexes; /* a Packages file for each component */
};

DEFINE_LIST(apt_suites, struct apt_suite);

/* Fetches and checks each suite's InRelease. An optional suite that is missing is left out. */
int apt_suites_load(const struct index_client *client, const struct target *target,
                    struct apt_suites *ret);

/* Checks a loaded InRelease, and gives its signed text, or that of a newer copy in the cache. */
int apt_release_verify(const struct index_client *client, const struct openpgp_trust *trust,
                       struct index *release, struct buffer *ret);

/* Reads verified text, and checks that it is this suite's. `ret_expiry` is 0 if it has none. */
int apt_release_parse(struct arena *arena, const char *name, const char *text,
                      const struct arch *arch, struct apt_suite *suite, time_t *ret_expiry);
