#include "base/error.h"

#include <sys/ioctl.h>

enum {
    MESSAGE_LIMIT = 16384,
    LABEL_WIDTH = 10,
    TEXT_LIMIT = 16384
};

static char message[MESSAGE_LIMIT];
static volatile sig_atomic_t caught_signal;

/* Takes the user name and password out of each URL. Every failure and log line goes through it. */
static void hide_credentials(char *text)
{
    while ((text = strstr(text, "://"))) {
        text += strlen("://");
        const char *at = *text == '/' ? NULL : memrchr(text, '@', strcspn(text, " \n"));
        if (at)
            memmove(text, at + 1, strlen(at + 1) + 1);
    }
}

void error_set(const char *format, ...)
{
    char next[MESSAGE_LIMIT];
    int saved = errno;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(next, sizeof(next), format, arguments);
    va_end(arguments);
    hide_credentials(next);
    memcpy(message, next, strlen(next) + 1);
    errno = saved;
}

const char *error_text(void)
{
    return message;
}

static void remember_signal(int number)
{
    caught_signal = number;
}

void interrupt_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* No SA_RESTART: a blocked call must return, so that its caller sees the signal. */
    const struct sigaction action = {.sa_handler = remember_signal};

    for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
        struct sigaction inherited;
        if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

int interrupt_check(void)
{
    return caught_signal ? fail(STATUS_OTHER, "interrupted") : 0;
}

int interrupt_signal(void)
{
    return caught_signal;
}

void interrupt_forget(void)
{
    caught_signal = 0;
}

/* Messages for people, all on stderr. Control characters in them are made harmless. */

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

void warn_if_failed(int result)
{
    if (result < 0)
        log_warning("%s", error_text());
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
