#include "wrapper/command.h"

#include <sys/wait.h>

enum {
    TEXT_LIMIT = 256 << 20
};

bool command_parse(struct arena *arena, const char *compiler, const struct strings *arguments,
                   struct compiler_call *ret)
{
    struct compiler_call command = {.arena = arena, .compiler = compiler, .whole = *arguments};
    bool compiles = false, is_plain = true;

    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        const bool is_last = i + 1 == arguments->count;
        if (text_equal(argument, "-c")) {
            compiles = true;
        } else if (!is_last && text_equal(argument, "-include")) {
            list_add(arena, &command.forced, arguments->items[++i]);
        } else if (!is_last && text_equal(argument, "-o")) {
            strings_add(arena, &command.own, argument, arguments->items[++i]);
        } else if (starts_with(argument, "-Wp,-M") || word_in(argument, "-MD -MMD -MP") ||
                   starts_with(argument, "-DKBUILD_BASENAME=")) {
            list_add(arena, &command.own, argument);
        } else if (is_last && *argument != '-' && ends_with(argument, ".c")) {
            command.source = argument;
        } else {
            /* A plugin keeps state that no precompiled header holds. */
            is_plain &= !word_in(argument, "-E -S -M -MM -x -imacros") &&
                        !starts_with(argument, "-fplugin");
            list_add(arena, &command.flags, argument);
        }
    }
    *ret = command;
    return compiles && is_plain && command.source;
}

struct strings command_directories(const struct compiler_call *command)
{
    struct strings directories = {0};

    list_each (flag, &command->flags) {
        const char *directory = text_equal(*flag, "-I") ? flag[1] : after_prefix(*flag, "-I");
        strings_add(command->arena, &directories, directory);
    }
    return directories;
}

const char *command_forced_text(const struct compiler_call *command)
{
    const char *text = "";

    list_each (file, &command->forced)
        text = arena_printf(command->arena, "%s#include \"%s\"\n", text, *file);
    return text;
}

static const char *read_from_start(struct arena *arena, int fd)
{
    autobuffer struct buffer text = {0};

    if (lseek(fd, 0, SEEK_SET) < 0 || fd_read_all(fd, "a file", TEXT_LIMIT, &text) < 0)
        return NULL;
    return arena_strdup(arena, buffer_text(&text));
}

const char *read_text(struct arena *arena, const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? NULL : read_from_start(arena, fd);
}

bool is_in_driver(const char *path)
{
    autofree char *real = realpath(path, NULL);
    const char *top = getenv(CC_SOURCE);

    return real && top && path_is_within(real, top);
}

static const char *const *argv_of(const struct compiler_call *command,
                                  const struct strings *arguments)
{
    struct strings argv = strings_of(command->arena, command->compiler);

    list_append(command->arena, &argv, arguments);
    return argv.items;
}

int compiler_exec(const struct compiler_call *command, const struct strings *arguments)
{
    return process_replace(argv_of(command, arguments), NULL);
}

/* Not process_run(): the compiler must stay in make's process group, to be ended with it. */
int compiler_run(const struct compiler_call *command, const struct strings *arguments,
                 const char *input, const char **ret_output, const char **ret_messages)
{
    autoclose int input_fd = TRY(file_in_memory(input, input ? strlen(input) : 0));
    autoclose int output_fd = TRY(file_in_memory(NULL, 0));
    autoclose int messages_fd = TRY(file_in_memory(NULL, 0));
    const pid_t child = TRY(process_spawn(argv_of(command, arguments), NULL,
                                          (int[]){input_fd, output_fd, messages_fd}));
    int status;

    if (waitpid(child, &status, 0) < 0)
        return fail(STATUS_OTHER, "cannot run %s: %m", command->compiler);
    if ((ret_output && !(*ret_output = read_from_start(command->arena, output_fd))) ||
        (ret_messages && !(*ret_messages = read_from_start(command->arena, messages_fd))))
        return -STATUS_OTHER;
    return exit_status_of(status);
}

bool failure_is_accidental(int status, const char *messages)
{
    return status > 1 ||
           (status == 1 && text_matches(messages, "Killed|out of memory|Cannot allocate|No space "
                                                  "left|quota exceeded|relocate PCH|Input/output"));
}
