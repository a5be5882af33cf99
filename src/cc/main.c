/*
 * nvbuild-cc stands in the buildroot's PATH under the compiler's name, so that neither kbuild nor
 * NVIDIA's scripts see another command. docs/performance.md says what it does, and why that is
 * safe.
 */
#include <stdio.h>

#include "base/cc_protocol.h"
#include "cc/compile.h"

static bool is_debug_flag(const char *flag)
{
    return word_in(flag, "-g -gsplit-dwarf -gz -gz=zlib -gz=zstd") || starts_with(flag, "-gdwarf");
}

static int run(struct arena *arena, const char *compiler, const struct strings *arguments)
{
    struct strings tuned = {0};
    struct command command;

    if (!command_parse(arena, compiler, arguments, &command) || !is_in_driver(command.source))
        return compiler_become(&command, arguments);
    if (starts_with(command.source, "conftest"))
        return compile_probe(&command);
    /* No file of the driver fills this much, so GCC never stops to collect its garbage. */
    strings_add(arena, &tuned, "--param=ggc-min-heapsize=524288");
    list_each (argument, arguments)
        if (getenv(CC_DEBUG) || !is_debug_flag(*argument))
            list_add(arena, &tuned, *argument);
    command_parse(arena, compiler, &tuned, &command);
    return compile_object(&command);
}

int main(int argc, char **argv)
{
    autoarena struct arena arena = {0};
    const char *compiler = getenv(CC_COMPILER), *state = getenv(AREA_KERNEL);
    struct strings arguments = {0};

    if (!compiler || !state) {
        fputs("nvbuild-cc is a part of nvbuild, which runs it\n", stderr);
        return STATUS_USAGE;
    }
    for (int i = 1; i < argc; i++)
        list_add(&arena, &arguments, argv[i]);
    int status = run(&arena, compiler, &arguments);
    if (status >= 0)
        return status;
    const char *message = arena_strdup(&arena, error_text());
    fprintf(stderr, "nvbuild-cc: error: %s\n", message);
    file_write(path_join(&arena, state, CC_FAILURE_NAME), 0666, message, strlen(message));
    return STATUS_OTHER;
}
