#include "catalog/catalog.h"

const char *current_month(struct arena *arena)
{
    return time_text(arena, "%Y-%m", time(NULL));
}

const char *advisory_url(struct arena *arena, const struct advisory *advisory)
{
    return arena_printf(arena, "https://nvidia.custhelp.com/app/answers/detail/a_id/%s",
                        advisory->id);
}

json_t *exposure_to_json(struct arena *arena, const struct exposure *exposure)
{
    const struct advisory *advisory = exposure->advisory;

    return must_allocate(json_pack("{ss ss ss ss ss? so}", "id", advisory->id, "date",
                                   advisory->date, "fixed_in", exposure->fixed_in, "url",
                                   advisory_url(arena, advisory), "severity", advisory->severity,
                                   "cves", json_texts(&advisory->cves)));
}

const char *support_lifetime(struct arena *arena, const struct support *support)
{
    if (support->ended)
        return "ended";
    if (!support->branch)
        return "unknown";
    return support->branch->end_of_life
               ? arena_printf(arena, "until %s", support->branch->end_of_life)
               : "no end date";
}

bool driver_has_modules(const struct recipes *recipes, const char *version, enum flavors flavor)
{
    const struct driver_branch *branch = lifecycle_branch(&recipes->lifecycle, version);

    if (flavor == FLAVORS_OPEN && version_compare(version, recipes->open_since) < 0)
        return false;
    return !branch || (branch->modules & flavor);
}

static int compare_exposures(const void *a, const void *b)
{
    return strcmp(((const struct exposure *)a)->advisory->date,
                  ((const struct exposure *)b)->advisory->date);
}

struct support support_of(struct arena *arena, const struct recipes *recipes, const char *version)
{
    const struct lifecycle *lifecycle = &recipes->lifecycle;
    const char *name = branch_name(arena, version);
    struct support support = {.branch = lifecycle_branch(lifecycle, version),
                              .ended =
                                  lifecycle_has_ended(lifecycle, version, current_month(arena))};

    list_each (advisory, &lifecycle->advisories)
        list_each (fixed, &advisory->fixed)
            if (version_has_prefix(*fixed, name) && version_compare(version, *fixed) < 0)
                list_add(arena, &support.exposures, (struct exposure){advisory, *fixed});
    list_sort(&support.exposures, compare_exposures);
    return support;
}

static const char *describe_end(struct arena *arena, const struct lifecycle *lifecycle,
                                const struct support *support, const char *version)
{
    const char *month = support->branch ? support->branch->end_of_life : NULL;

    struct strings living = strings_select(
        arena, branch, &lifecycle->branches,
        !lifecycle_has_ended(lifecycle, branch->name, current_month(arena)), branch->name);
    versions_sort(&living);
    return arena_printf(
        arena, "driver branch %s has ended%s, and gets no security fixes\n%s",
        branch_name(arena, version), month ? arena_printf(arena, " (%s)", month) : "",
        living.count > 0 ? arena_printf(arena, "Supported, for --driver: %s.",
                                        strings_join(arena, &living, ", "))
                         : "So has every branch in the catalog; --refresh learns of new ones.");
}

static const char *describe_exposures(struct arena *arena, const struct support *support,
                                      const char *version)
{
    const struct exposure *newest = &support->exposures.items[support->exposures.count - 1];
    const char *cure = version;
    struct strings ids = {0};

    list_each (exposure, &support->exposures) {
        list_add(arena, &ids, exposure->advisory->id);
        cure = version_compare(exposure->fixed_in, cure) > 0 ? exposure->fixed_in : cure;
    }
    return arena_printf(arena,
                        "driver %s is affected by NVIDIA's security %s %s\n"
                        "%s and later have the fixes. See %s",
                        version, ids.count > 1 ? "bulletins" : "bulletin",
                        strings_join(arena, &ids, ", "), cure,
                        advisory_url(arena, newest->advisory));
}

int support_check(struct arena *arena, const struct recipes *recipes, const char *version,
                  bool required)
{
    const struct support support = support_of(arena, recipes, version);
    struct strings faults = {0};

    if (support.ended)
        list_add(arena, &faults, describe_end(arena, &recipes->lifecycle, &support, version));
    if (support.exposures.count > 0)
        list_add(arena, &faults, describe_exposures(arena, &support, version));
    if (required && faults.count > 0)
        return fail(STATUS_TARGET, "%s\nWithout --require-supported, this is only a warning.",
                    strings_join(arena, &faults, "\n"));
    if (required && !support.branch)
        return fail(STATUS_TARGET,
                    "--require-supported: the catalog does not say whether branch %s is supported\n"
                    "--refresh learns of new branches, and a recipe can describe one.",
                    branch_name(arena, version));
    list_each (fault, &faults)
        log_warning("%s", *fault);
    return 0;
}

void support_note_mocks(struct arena *arena, const struct recipes *recipes, const struct lock *lock)
{
    const struct driver_branch *branch =
        lifecycle_branch(&recipes->lifecycle, lock->driver_version);

    struct strings mocked = strings_select(
        arena, os, &recipes->systems, os->mock_only && text_equal(os->id, lock->os_id), os->name);
    list_each (format, &lock->formats)
        if ((*format)->mock_only)
            strings_printf(arena, &mocked, "the %s format", (*format)->name);
    if (branch && branch->mock_only)
        strings_printf(arena, &mocked, "driver branch %s", branch->name);
    if (mocked.count > 0)
        log_note("nvbuild has been tested only against mocks for %s, so try the result on one node "
                 "first",
                 strings_join_words(arena, &mocked, "and"));
}
