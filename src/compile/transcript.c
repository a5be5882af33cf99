#include "compile/compile.h"

#include "catalog/catalog.h"
#include "protocol/wrapper.h"

struct probe_failure {
    const char *name, *messages;
    const char *error; /* the first line of those that is one */
};

DEFINE_LIST(probe_failures, struct probe_failure);

/* The errors of NVIDIA's probes, which its script throws away. Most probes fail by design. */

#define MESSAGES_PREFIX ".probe-"

/* The script's loop over the probes has the name in $i. */
const struct fix_edit probes_keep_messages = {
    "conftest.sh", "$CFLAGS -c conftest$$.c > /dev/null 2>&1",
    "$CFLAGS -c conftest$$.c >> \"" MESSAGES_PREFIX "${i##*/}\" 2>&1"};

/* Those that left an error in /build, by name. */
static struct probe_failures probes_read_failures(const struct compile_job *job)
{
    struct arena *arena = job->arena;
    struct probe_failures failures = {0};

    strings_each (file, tree_list(arena, job->sandbox->root_fd, "build")) {
        const char *name = after_prefix(file, MESSAGES_PREFIX);
        const char *text =
            name && *name ? tree_text(arena, job->sandbox->root_fd, path_join(arena, "build", file))
                          : "";
        const struct strings lines = text_split(arena, text, "\n");
        const char *const *error = list_find(line, &lines, strstr(*line, "error:"));
        if (error)
            list_add(arena, &failures, (struct probe_failure){name, text, *error});
    }
    return failures;
}

/* Whether the compile's errors speak of what this probe asked about. The probe dma_buf_export_args
 * speaks of dma_buf_export(), and vm_fault_t of 'vm_fault_t'. */
static bool probe_is_named(struct arena *arena, const struct probe_failure *probe,
                           const char *errors)
{
    strings_each (word, text_split(arena, errors, " '()")) {
        const char *rest = strchr(word, '_') ? after_prefix(probe->name, word) : NULL;
        if (rest && (!*rest || *rest == '_'))
            return true;
    }
    return false;
}

enum {
    SHOWN_ERRORS = 3,
    SHOWN_PROBES = 2,
    SHOWN_LINE_LENGTH = 240
};

/* Matches nothing: there is no character before the start. */
static const char no_pattern[] = ".^";

void transcript_open(struct transcript *transcript, const struct compile_job *job,
                     enum flavors flavor, size_t source_files)
{
    size_t count = job->recipes->diagnoses.count;

    *transcript = (struct transcript){
        .job = job,
        .flavor = flavor,
        .source_files = source_files,
        .patterns = arena_alloc(job->arena, count * sizeof(regex_t)),
        .diagnosis = count,
    };
    for (size_t i = 0; i < count; i++) {
        const char *pattern = job->recipes->diagnoses.items[i].log_pattern;
        /* The recipe's reader has compiled it once, so only memory can fail here. */
        int code =
            regcomp(&transcript->patterns[i], pattern ?: no_pattern, REG_EXTENDED | REG_NOSUB);
        must_allocate(code == 0 ? transcript : NULL);
    }
}

void transcript_close(struct transcript *transcript)
{
    for (size_t i = 0; transcript->patterns && i < transcript->job->recipes->diagnoses.count; i++)
        regfree(&transcript->patterns[i]);
    transcript->patterns = NULL;
    buffer_free(&transcript->last_line);
}

static const char *shown(const struct transcript *transcript, const char *line)
{
    const char *relative = after_prefix(line, "/build/");

    return arena_strndup(transcript->job->arena, relative ?: line, SHOWN_LINE_LENGTH);
}

static void diagnose(struct transcript *transcript, const char *line)
{
    for (size_t i = 0; i < transcript->diagnosis; i++) {
        if (regexec(&transcript->patterns[i], line, 0, NULL, 0) == 0) {
            transcript->diagnosis = i;
            transcript->diagnosed_line = shown(transcript, line);
        }
    }
}

static void look_for_cause(struct transcript *transcript, const char *line)
{
    /* The compiler's verdict on the source, modpost's on a symbol, or the driver's own. */
    static const char verdict[] =
        "^[^ ]+:[0-9]+:[0-9]+: (fatal )?error: |^ERROR: modpost: |Failed .* sanity check";
    const bool is_error =
        strstr(line, "error:") || strstr(line, "ERROR:") || ends_with(line, ".  Stop.");

    if (is_error && transcript->errors.count < SHOWN_ERRORS)
        strings_add_once(transcript->job->arena, &transcript->errors, shown(transcript, line));
    if (!transcript->blames_source && (is_error || strstr(line, "sanity check")))
        transcript->blames_source = text_matches(line, verdict) && !strstr(line, "nvbuild");
    diagnose(transcript, line);
}

static void show_progress(const struct transcript *transcript)
{
    const char *release = transcript->job->kernel->release;

    if (transcript->objects == 0)
        log_progress("compile", "%s for %s: %zu probes of the kernel",
                     flavors_name(transcript->flavor), release, transcript->probes);
    else if (transcript->objects < transcript->source_files)
        log_progress("compile", "%s for %s: %zu of about %zu files",
                     flavors_name(transcript->flavor), release, transcript->objects,
                     transcript->source_files);
    else
        log_progress("compile", "%s for %s: linking", flavors_name(transcript->flavor), release);
}

/* A line_handler; its context is the transcript. */
static void transcript_add(void *context, const char *line)
{
    struct transcript *transcript = context;
    struct buffer *last = &transcript->last_line;

    /* A script that fails says why just before make does, in words of its own. */
    if (transcript->errors.count == 0 && strstr(line, ": *** [") && last->size > 0)
        strings_add(transcript->job->arena, &transcript->errors, shown(transcript, last->data),
                    shown(transcript, line));
    last->size = 0;
    buffer_printf(last, "%s\n", line);
    if (transcript->status == 0)
        transcript->status = fd_write_all(transcript->job->log_fd, transcript->job->log_path,
                                          last->data, last->size);
    last->data[--last->size] = '\0';
    if (strstr(line, "warning: objtool:")) {
        transcript->objtool_warnings++;
    } else if (strstr(line, " CONFTEST: ")) {
        transcript->probes++;
    } else if (starts_with(line, CC_PRECOMPILED)) {
        transcript->precompiled++;
    } else if (strstr(line, " CC [M] ")) {
        transcript->objects++;
    } else {
        transcript->other_warnings += strstr(line, "warning:") != NULL;
        look_for_cause(transcript, line);
    }
    show_progress(transcript);
}

void transcript_report_warnings(const struct transcript *transcript)
{
    if (transcript->objtool_warnings > 0)
        log_note(
            "%zu objtool warnings (usual for NVIDIA's prebuilt core) and %zu others are in the log",
            transcript->objtool_warnings, transcript->other_warnings);
    else if (transcript->other_warnings > 0)
        log_note("%zu compiler warnings are in the log", transcript->other_warnings);
}

/* Of each probe that the errors name, the log gets all messages, and `ret` the first error. */
static int read_probes(struct transcript *transcript, struct strings *ret)
{
    const struct compile_job *job = transcript->job;
    const struct probe_failures probes = probes_read_failures(job);

    *ret = (struct strings){0};
    list_each (probe, &probes) {
        if (!probe_is_named(job->arena, probe, strings_join(job->arena, &transcript->errors, " ")))
            continue;
        const char *text =
            arena_printf(job->arena, "the probe %s failed:\n%s", probe->name, probe->messages);
        TRY(fd_write_all(job->log_fd, job->log_path, text, strlen(text)));
        const char *line =
            arena_printf(job->arena, "the probe %s failed: %s", probe->name, probe->error);
        diagnose(transcript, line);
        if (ret->count < SHOWN_PROBES)
            list_add(job->arena, ret, shown(transcript, line));
    }
    return 0;
}

static int advise(const struct compile_job *job, const struct diagnosis *known,
                  struct strings *lines)
{
    struct kernels_traits kernels = {0};
    struct kernel_traits traits;

    list_add(job->arena, lines, known ? known->cause : "nvbuild does not know this failure.");
    if (known && known->remedy)
        list_add(job->arena, lines, known->remedy);
    if (known && !known->another_driver)
        return 0;
    TRY(traits_read(job->arena, job->recipes, job->sandbox->root_fd, job->kernel, &traits));
    list_add(job->arena, &kernels, traits);
    const char *driver =
        diagnoses_advise_driver(job->arena, job->recipes, job->lock, &kernels, true);
    list_add(job->arena, lines,
             driver
                 ?: "The catalog has no later driver that fits; --refresh learns of new ones. Or "
                    "take an older kernel, or fix the source with --patch FILE.");
    return 0;
}

/* Fails with the errors, the probes behind them, their cause, the way out and the log's path. */
static int transcript_fail(struct transcript *transcript)
{
    const struct compile_job *job = transcript->job;
    struct strings errors = {0}, probes, advice = {0};

    strings_add(job->arena, &errors, transcript->diagnosed_line);
    list_each (error, &transcript->errors)
        if (errors.count < SHOWN_ERRORS)
            strings_add_once(job->arena, &errors, *error);
    if (errors.count == 0)
        list_add(job->arena, &errors, shown(transcript, buffer_text(&transcript->last_line)));
    TRY(read_probes(transcript, &probes));
    list_append(job->arena, &errors, &probes);
    TRY(advise(job,
               transcript->diagnosed_line ? &job->recipes->diagnoses.items[transcript->diagnosis]
                                          : NULL,
               &advice));
    return fail(STATUS_COMPILE,
                "the %s modules of driver %s do not compile for %s\n  %s\n%s\nThe whole log: %s",
                flavors_name(transcript->flavor), job->lock->driver_version, job->kernel->release,
                strings_join(job->arena, &errors, "\n  "), strings_join(job->arena, &advice, "\n"),
                job->log_path);
}

int transcript_run(const struct compile_job *job, struct transcript *transcript,
                   struct strings argv)
{
    transcript_add(transcript,
                   arena_printf(job->arena, "+ %s", strings_join(job->arena, &argv, " ")));
    int status = TRY(sandbox_run(job->sandbox, argv.items, transcript_add, transcript));

    TRY(transcript->status);
    return status == 0 ? 0 : transcript_fail(transcript);
}
