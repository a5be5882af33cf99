/*
 * nvbuild-cc stands in the buildroot's PATH under the compiler's name, so that neither kbuild nor
 * NVIDIA's scripts see another command. docs/performance.md says what it does, and why that is
 * safe.
 */
#include "wrapper/command.h"

static bool is_debug_flag(const char *flag)
{
    return word_in(flag, "-g -gsplit-dwarf -gz -gz=zlib -gz=zstd") || starts_with(flag, "-gdwarf");
}

/* Where warnings cannot fail the compile, looking for the optional ones is wasted time. */
static bool warnings_matter(const struct strings *arguments)
{
    bool fatal = false;

    list_each (argument, arguments)
        if (word_in(*argument, "-Werror -Wno-error"))
            fatal = text_equal(*argument, "-Werror");
    return fatal;
}

static struct strings tune(struct arena *arena, const struct strings *arguments, bool is_probe)
{
    const bool keeps_warnings = warnings_matter(arguments);
    /* Few files of the driver fill this much, so GCC hardly stops to collect its garbage. */
    struct strings tuned = strings_of(arena, "--param=ggc-min-heapsize=393216");

    /* A temporary file would wait for the disk, behind all that was just unpacked. */
    strings_add(arena, &tuned, "-pipe");
    /* Of a probe, only the exit status counts. */
    if (is_probe)
        strings_add(arena, &tuned, NO_MACRO_TRACKING, "-Wfatal-errors");
    list_each (argument, arguments)
        if (!is_debug_flag(*argument) && (keeps_warnings || !word_in(*argument, "-Wall -Wextra")))
            list_add(arena, &tuned, *argument);
    return tuned;
}

/*
 * Why the file's debug information is kept, or NULL. It records the flags and the order of the
 * headers, so only the stock command gives the stock bytes.
 */
static const char *debug_reason(const struct compiler_call *command)
{
    if (getenv(CC_DEBUG))
        return "its debug information is wanted";
    const char *text = getenv(CC_DEBUG_EXPORTS) ? read_text(command->arena, command->source) : NULL;
    return text && strstr(text, "EXPORT_SYMBOL")
               ? "it exports symbols, whose versions come from DWARF"
               : NULL;
}

static int run(struct arena *arena, const char *compiler, const struct strings *arguments)
{
    struct compiler_call command;
    const bool compiles =
        command_parse(arena, compiler, arguments, &command) && is_in_driver(command.source);
    const bool is_probe =
        compiles ? starts_with(command.source, "conftest") : is_header_probe(&command);

    if (!compiles && !is_probe)
        return compiler_exec(&command, arguments);
    const char *reason = is_probe ? NULL : debug_reason(&command);
    if (reason) {
        fprintf(stderr, CC_PLAIN "%s: %s\n", command.source, reason);
        return compiler_exec(&command, arguments);
    }
    const struct strings tuned = tune(arena, arguments, is_probe);
    command_parse(arena, compiler, &tuned, &command);
    if (!compiles)
        return compile_header_probe(&command);
    return is_probe ? compile_probe(&command) : compile_object(&command);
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
