#include "node/health/health.h"

const char *const state_names[] = {"ready", "unhealthy", "waiting", "down"};
const char *const action_names[] = {"none", "restart", "reset", "reboot", "service"};

void add_finding(struct reading *reading, enum state state, const char *check, const char *fix,
                 const char *format, ...)
{
    char problem[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    list_each (earlier, &reading->findings)
        if (text_equal(earlier->problem, problem))
            return;
    list_add(reading->arena, &reading->findings,
             (struct finding){state, check, arena_strdup(reading->arena, problem), fix});
    reading->state = state > reading->state ? state : reading->state;
}

void add_failure(struct reading *reading, enum state state, const char *check, const char *message)
{
    const char *newline = strchrnul(message, '\n');

    add_finding(reading, state, check,
                *newline ? text_replace(reading->arena, newline + 1, "\n", " ") : "Correct it.",
                "%.*s", (int)(newline - message), message);
}
