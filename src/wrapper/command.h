/* One call of the compiler, as make or NVIDIA's probe script made it, and ways to run it. */
#pragma once

#include "base/base.h"
#include "protocol/wrapper.h"

/* GCC then keeps no record of which macro each token came from, which serves its messages. */
#define NO_MACRO_TRACKING "-ftrack-macro-expansion=0"

struct compiler_call {
    struct arena *arena;
    const char *compiler;  /* the real one */
    struct strings flags;  /* all but the following */
    struct strings forced; /* the files of -include */
    struct strings own;    /* the flags that name this very file: -o, its dependencies, its name */
    const char *source;
    struct strings whole; /* the arguments as they came */
};

/* False unless the arguments compile one C file to an object. */
bool command_parse(struct arena *arena, const char *compiler, const struct strings *arguments,
                   struct compiler_call *ret);

/* The directories of -I. */
struct strings command_directories(const struct compiler_call *command);

/* The forced includes, as lines of C. */
const char *command_forced_text(const struct compiler_call *command);

/* Reads a whole file; NULL if that fails. */
const char *read_text(struct arena *arena, const char *path);

/* Whether the file or directory is in the driver's source, and not in the buildroot. */
bool is_in_driver(const char *path);

/* Becomes the real compiler. Returns only if that fails. */
int compiler_exec(const struct compiler_call *command, const struct strings *arguments);

/*
 * Runs the real compiler on `input`, which may be NULL, and returns its exit status. What it
 * printed on stdout and stderr is in `ret_output` and `ret_messages`; either may be NULL.
 */
int compiler_run(const struct compiler_call *command, const struct strings *arguments,
                 const char *input, const char **ret_output, const char **ret_messages);

/*
 * Whether a failure may be the machine's (memory, disk) and not the program's. Such a one must fail
 * this compile: going another way unnoticed would make the modules depend on chance.
 */
bool failure_is_accidental(int status, const char *messages);

/* The calls that are worth speeding up. Each returns the compiler's exit status. */

/* One of conftest.sh's questions about the kernel. */
int compile_probe(const struct compiler_call *command);

/* Its other kind of question: whether the header that stdin includes is there. */
bool is_header_probe(const struct compiler_call *command);
int compile_header_probe(const struct compiler_call *command);

/* One file of a module. */
int compile_object(const struct compiler_call *command);

/* Reading C source, and what the preprocessor makes of it. */

struct source_line {
    const char *text;      /* without comments, continuations and white space around it */
    const char *directive; /* "include", "if" and so on; "" for a line of code */
    const char *operand;   /* what follows the directive */
    const char *rest;      /* the source after this line */
};

/* Moves to the next line that is not empty. Start with only `rest` set. False at the end. */
bool line_next(struct arena *arena, struct source_line *line);

/* 1 if it opens a conditional, -1 if it closes one, else 0. */
int line_nesting(const struct source_line *line);

/* The name in an #include, or NULL. */
const char *line_included(struct arena *arena, const struct source_line *line);

/* Fast, and not proof against collisions. */
uint64_t quick_hash(const char *data, size_t size);

/*
 * Whether an output of `-E -P -dD` holds the same lines as two others together, in whatever order,
 * and leaves the same macros defined as they do one after the other.
 */
bool preprocessed_alike(struct arena *arena, const char *whole, const char *first,
                        const char *second);

/* Work that many compiler calls share: the first to ask does it, and the others wait for it. */

/* A directory that stands for one key. It is locked while open. */
struct memo {
    const char *path;
    int lock_fd;
    const char *result; /* what memo_finish() stored; NULL if the work is yet to be done */
};

#define MEMO_INIT ((struct memo){.lock_fd = -1})

/* `area` is the variable that names the parent directory. The key is compared whole. */
int memo_open(struct arena *arena, const char *area, const char *key, struct memo *memo);
int memo_finish(struct arena *arena, struct memo *memo, const char *result);
void memo_close(struct memo *memo);
#define automemo scoped(memo_close)

/* Writes a file that no other process reads before the memo is finished. */
int memo_put(struct arena *arena, const struct memo *memo, const char *name, const char *text);

struct precompile {
    const char *area;
    const struct strings *flags;
    const char *text;    /* what follows the command's forced includes */
    const char *context; /* whatever else the result depends on */
    bool never_waits;    /* do without it while another call is making it */
};

/*
 * Precompiles, once. Returns 1 with a path for -include, or 0 if the text does not compile. Beside
 * the header are `text`, and `dependencies` as make would list them.
 */
int memo_precompile(const struct compiler_call *command, const struct precompile *what,
                    const char **ret);
