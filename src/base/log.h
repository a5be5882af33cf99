/* Messages for people, all on stderr. Control characters in them are made harmless. */
#pragma once

#include "base/scope.h"

/* "LABEL    text": one line for a stage's result or a choice that was made. */
void log_line(const char *label, const char *format, ...) printf_like(2);

#define log_note(...) log_line("note:", __VA_ARGS__)
#define log_warning(...) log_line("warning:", __VA_ARGS__)

/*
 * A live line that the next message replaces. Off a terminal it is written twice a minute at most,
 * so that a long stage does not look hung in a CI log.
 */
void log_progress(const char *label, const char *format, ...) printf_like(2);

/* Takes the live line away, for other output to the same terminal. */
void log_clear(void);

/* Seconds on a clock that never steps. */
double seconds_now(void);
