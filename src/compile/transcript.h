/* A compile's output: written whole to the log, counted for progress, and read for a diagnosis. */
#pragma once

#include <regex.h>

#include "compile/job.h"

struct transcript {
    const struct compile_job *job;
    enum flavors flavor;
    size_t source_files, objects, precompiled, probes, objtool_warnings, other_warnings;
    int status;            /* negative once the log could not be written */
    struct strings errors; /* the first few */
    bool blames_source;    /* for one of all the errors */
    struct buffer last_line;
    regex_t *patterns; /* one for each diagnosis of the recipes */
    size_t diagnosis;  /* the first of them that a line matched; their count if none */
    const char *diagnosed_line;
};

void transcript_open(struct transcript *transcript, const struct compile_job *job,
                     enum flavors flavor, size_t source_files);
void transcript_close(struct transcript *transcript);
#define autotranscript scoped(transcript_close)

/* Prints one line for all the warnings, if there were any. */
void transcript_report_warnings(const struct transcript *transcript);

/* Runs a command in the sandbox, with its output in the transcript. It must exit 0. */
int transcript_run(const struct compile_job *job, struct transcript *transcript,
                   struct strings argv);

/* A change to conftest.sh, after which each probe's messages go to a file of their own. */
extern const struct fix_edit probes_keep_messages;
