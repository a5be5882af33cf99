/* Failures, and other messages for people. */
#pragma once

#include "base/arena.h"

/*
 * Failures. The function that meets one records it with fail() and returns a negative exit status;
 * its callers pass that on, and main() prints it once.
 *
 * A message's first line says what failed on which object. Further lines say what to do next.
 */

enum status {
    STATUS_OK = 0,
    STATUS_OTHER = 1,
    STATUS_USAGE = 2,
    STATUS_TARGET = 3,
    STATUS_NETWORK = 4,
    STATUS_COMPILE = 5,
    STATUS_INPUT = 6,
};

/* The format may use %m for strerror(errno). */
#define fail(status, ...) (error_set(__VA_ARGS__), -(int)(status))

/* Returns from the calling function when the expression is negative. Otherwise it has its value. */
#define TRY(expression)                                                                            \
    ({                                                                                             \
        const int try_result_ = (expression);                                                      \
        if (try_result_ < 0)                                                                       \
            return try_result_;                                                                    \
        try_result_;                                                                               \
    })

/* Replaces the recorded message. An argument may be error_text(), to add context to it. */
void error_set(const char *format, ...) printf_like(1);

/* The recorded message; valid until the next error_set(). */
const char *error_text(void);

/* Its first line, to quote in a note. */
#define error_summary(arena) text_before(arena, error_text(), "\n")

/* Makes SIGINT, SIGTERM and SIGHUP fail the next interrupt_check(), so that scopes unwind. */
void interrupt_catch(void);
int interrupt_check(void);

/* The signal that was caught, or 0. */
int interrupt_signal(void);

/* For clean-up that must read and write files after a signal. */
void interrupt_forget(void);

/* "LABEL    text": one line for a stage's result or a choice that was made. */
void log_line(const char *label, const char *format, ...) printf_like(2);

#define log_note(...) log_line("note:", __VA_ARGS__)
#define log_warning(...) log_line("warning:", __VA_ARGS__)

/* For a step that the work can do without. */
void warn_if_failed(int result);

/*
 * A live line that the next message replaces. Off a terminal it is written twice a minute at most,
 * so that a long stage does not look hung in a CI log.
 */
void log_progress(const char *label, const char *format, ...) printf_like(2);

/* Takes the live line away, for other output to the same terminal. */
void log_clear(void);

/* Seconds on a clock that never steps. */
double seconds_now(void);
