#include "cli/summary.h"

#include "document/markup.h"

const char *const outcome_names[] = {"planned", "built", "skipped", "failed"};

static const char *checks_of(struct arena *arena, const struct matrix_job *job)
{
    struct strings unchecked = {0};

    if (job->built.artifacts.count == 0)
        return "-";
    list_each (artifact, &job->built.artifacts)
        strings_merge(arena, &unchecked, &artifact->not_checked);
    if (unchecked.count == 0)
        return "verified, not booted";
    return arena_printf(arena, "verified, not booted; not checked: %s",
                        strings_join(arena, &unchecked, "; "));
}

static const char *delivery_of(struct arena *arena, const struct matrix_job *job)
{
    struct strings places =
        strings_select(arena, tag, &job->pushed.tags, !tag->is_extra, tag->reference);

    if (job->published.subscription.count > 0 && job->outcome == OUTCOME_BUILT)
        strings_printf(arena, &places, "%zu new packages in %s", job->published.added.count,
                       path_parent(arena, job->published.subscription.items[0]));
    return places.count > 0 ? strings_join(arena, &places, ", ") : "-";
}

static void add_targets(struct arena *arena, const struct matrix_jobs *jobs, struct buffer *text)
{
    buffer_printf(text, "| Target | Kernel | Driver | Result | Why | Checks | Delivered |\n"
                        "|---|---|---|---|---|---|---|\n");
    /* What needs attention comes first. */
    static const enum outcome order[] = {OUTCOME_FAILED, OUTCOME_BUILT, OUTCOME_PLANNED,
                                         OUTCOME_SKIPPED};
    list_each (outcome, ARRAY(order)) {
        list_each (job, jobs) {
            if (job->outcome != *outcome)
                continue;
            const char *kernels = strings_join(arena, &job->kernel_releases, ", ");
            for (const char *const *cell =
                     TEXTS(job->name, *kernels ? kernels : "-", job->driver ?: "-",
                           outcome_names[job->outcome], job->reason ?: "-", checks_of(arena, job),
                           delivery_of(arena, job));
                 *cell; cell++)
                buffer_printf(text, "| %s ", markdown_escape(arena, *cell));
            buffer_printf(text, "|\n");
        }
    }
}

static void add_driver(struct arena *arena, const struct matrix_job *job, struct buffer *text)
{
    const struct support *support = &job->support;

    buffer_printf(text, "- **%s**: ", job->driver);
    if (!support->branch)
        buffer_printf(text, "The catalog does not know its branch.");
    else if (support->ended)
        buffer_printf(text, "Its branch has ended, and gets no more fixes.");
    else if (support->branch->end_of_life)
        buffer_printf(text, "Its branch is supported until %s.", support->branch->end_of_life);
    else
        buffer_printf(text, "Its branch is supported.");
    if (support->branch && support->exposures.count == 0)
        buffer_printf(text, " No known advisory applies.");
    buffer_printf(text, "\n");
    list_each (exposure, &support->exposures)
        buffer_printf(text, "  - [Bulletin %s](%s) of %s applies, and %s has the fix.\n",
                      markdown_escape(arena, exposure->advisory->id),
                      advisory_url(arena, exposure->advisory), exposure->advisory->date,
                      exposure->fixed_in);
}

const char *summary_render(struct arena *arena, const char *name, const struct matrix_jobs *jobs)
{
    autobuffer struct buffer text = {0};
    struct strings counts = {0}, drivers = {0};

    for (enum outcome outcome = OUTCOME_PLANNED; outcome <= OUTCOME_FAILED; outcome++) {
        const size_t count = list_count(job, jobs, job->outcome == outcome);
        if (count > 0)
            strings_printf(arena, &counts, "%zu %s", count, outcome_names[outcome]);
    }
    buffer_printf(&text, "## %s: %s\n\n", markdown_escape(arena, name),
                  counts.count > 0 ? strings_join(arena, &counts, ", ") : "no targets");
    add_targets(arena, jobs, &text);
    list_each (job, jobs) {
        if (!job->driver || strings_contain(&drivers, job->driver))
            continue;
        if (drivers.count == 0)
            buffer_printf(&text, "\n### Support and advisories\n\n");
        list_add(arena, &drivers, job->driver);
        add_driver(arena, job, &text);
    }
    return arena_strdup(arena, buffer_text(&text));
}
