#include "base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/error.h"

enum {
    LABEL_WIDTH = 10,
    TEXT_LIMIT = 16384
};

static const double terminal_interval = 0.1, log_file_interval = 30;
static bool live_line_shown;
static double last_written;

double seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void replace_controls(char *text)
{
    hide_credentials(text);
    for (; *text; text++)
        if (iscntrl((unsigned char)*text) && *text != '\n')
            *text = *text == '\t' ? ' ' : '?';
}

void log_clear(void)
{
    if (live_line_shown)
        fputs("\r\033[K", stderr);
    live_line_shown = false;
}

static void write_lines(const char *label, char *text)
{
    log_clear();
    replace_controls(text);
    for (const char *line; (line = strsep(&text, "\n")); label = "")
        fprintf(stderr, "%-*s%s\n", LABEL_WIDTH, label, line);
    last_written = seconds_now();
}

void log_line(const char *label, const char *format, ...)
{
    char text[TEXT_LIMIT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    write_lines(label, text);
}

static int text_columns(void)
{
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_col <= LABEL_WIDTH)
        size.ws_col = 80;
    return size.ws_col - LABEL_WIDTH - 1;
}

void log_progress(const char *label, const char *format, ...)
{
    const char *term = getenv("TERM");
    bool live = isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
    char text[512];
    va_list arguments;

    if (last_written <= 0)
        last_written = seconds_now();
    if (seconds_now() - last_written < (live ? terminal_interval : log_file_interval))
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (!live) {
        write_lines(label, text);
        return;
    }
    replace_controls(text);
    fprintf(stderr, "\r\033[K%-*s%.*s", LABEL_WIDTH, label, text_columns(), text);
    live_line_shown = true;
    last_written = seconds_now();
}
