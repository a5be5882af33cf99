/*
 * Finding a day on which an archive had a kernel. Kernels only get newer, so the days can be
 * bisected, and every step reads signed indexes: the search trusts the service no more than a
 * mirror.
 */
#include <time.h>

#include "base/log.h"
#include "base/pattern.h"
#include "base/version.h"
#include "resolve/source.h"

enum {
    SECONDS_PER_DAY = 86400
};

struct sighting {
    bool found;
    bool is_past; /* the archive has moved beyond what is wanted */
};

/* By the newest kernel of the wanted series, or if there is none of it, by the newest of all. */
static struct sighting look(const struct source *source, const char *wanted, const char *flavor)
{
    struct arena *arena = source->resolver->arena;
    const struct target *target = &source->target;
    const struct kernel_offer *newest =
        kernel_find(target, &source->offers, kernel_series(arena, wanted), flavor);

    newest = newest ? newest : kernel_find(target, &source->offers, NULL, flavor);
    return (struct sighting){
        kernel_find(target, &source->offers, wanted, flavor) != NULL,
        newest &&
            version_compare(strpbrk(wanted, "-+") ? newest->release : newest->version, wanted) > 0,
    };
}

static int look_at(const struct resolver *resolver, const struct target *target, const char *wanted,
                   const char *flavor, struct sighting *ret)
{
    autosource struct source source = {0};

    log_progress("search", "%s in the snapshot of %.8s", wanted, target->snapshot_time);
    int result = source_open(&source, resolver, target);
    /* Before a suite's first day, the service does not have it. */
    *ret = result == 0 ? look(&source, wanted, flavor) : (struct sighting){0};
    return result == -STATUS_TARGET ? 0 : result;
}

static const char *stamp_of(struct arena *arena, time_t day)
{
    time_t start = day * SECONDS_PER_DAY;
    char stamp[32];

    strftime(stamp, sizeof(stamp), "%Y%m%dT000000Z", gmtime(&start));
    return arena_strdup(arena, stamp);
}

static int bisect(const struct source *source, const char *wanted, const char *flavor,
                  struct target *ret)
{
    struct arena *arena = source->resolver->arena;
    const bool is_series = text_equal(wanted, kernel_series(arena, wanted));
    struct target target = source->target;
    struct tm since = {0};
    bool found = false;

    strptime(target.release->since, "%Y%m%d", &since);
    for (time_t first = timegm(&since) / SECONDS_PER_DAY, last = time(NULL) / SECONDS_PER_DAY;
         first <= last;) {
        time_t middle = first + (last - first) / 2;
        struct sighting sighting;
        target.snapshot_time = stamp_of(arena, middle);
        TRY(look_at(source->resolver, &target, wanted, flavor, &sighting));
        if (sighting.found)
            *ret = target;
        found |= sighting.found;
        /* Of a series, a later day may have a newer kernel. */
        if (sighting.found && !is_series)
            break;
        if (sighting.found || !sighting.is_past)
            first = middle + 1;
        else
            last = middle - 1;
    }
    return found;
}

int snapshot_search(const struct source *source, const char *wanted, const char *flavor,
                    struct target *ret)
{
    const struct os_release *release = source->target.release;
    struct sighting sighting;

    *ret = source->target;
    list_each (hint, &release->hints) {
        if (!text_matches(wanted, hint->kernels))
            continue;
        ret->snapshot_time = hint->time;
        TRY(look_at(source->resolver, ret, wanted, flavor, &sighting));
        if (sighting.found)
            return 1;
    }
    if (!release->since || !look(source, wanted, flavor).is_past)
        return 0;
    int found = bisect(source, wanted, flavor, ret);
    /* Nothing says that this kernel ever existed, so trying again is not the advice to give. */
    if (found != -STATUS_NETWORK)
        return found;
    log_note("the snapshots could not be searched for %s: %.*s", wanted,
             (int)strcspn(error_text(), "\n"), error_text());
    return 0;
}
