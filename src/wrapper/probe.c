/*
 * Every answer comes from compiling the probe's own text. Two things are shared: the answer to the
 * very same text, and a precompiled header for the very same first lines.
 */
#include "wrapper/command.h"

/* Making a precompiled header costs five plain compiles. */
enum {
    PROBES_WORTH_A_HEADER = 7
};

/* The content of each file in the driver that one of the probe's includes could name. */
static const char *local_includes(const struct compiler_call *command, const char *text)
{
    struct arena *arena = command->arena;
    struct strings directories = strings_of(arena, "."), contents = {0};

    strings_each (directory, command_directories(command))
        if (is_in_driver(directory))
            list_add(arena, &directories, directory);
    for (struct source_line line = {.rest = text}; line_next(arena, &line);) {
        const char *name = line_included(arena, &line), *content;
        list_each (directory, &directories)
            if (name && (content = read_text(arena, path_join(arena, *directory, name))))
                strings_add(arena, &contents, *directory, name, content);
    }
    return strings_join(arena, &contents, "\n");
}

/* How many probes of the script open with this line. It only decides whether a header pays. */
static int count_openings(struct arena *arena, const char *opening)
{
    const char *script = read_text(arena, "conftest.sh");
    int count = 0;

    for (const char *found = script; found && (found = strstr(found, opening)); found++) {
        const char *before = found;
        while (before > script && strchr(" \t\n", before[-1]))
            before--;
        count += before > script && strchr("\"E", before[-1]); /* CODE=" or ..._PREAMBLE */
    }
    return count;
}

/* Where the text ends that stands up to the first unconditional <header>; NULL if none pays. */
static const char *shared_start_end(struct arena *arena, const char *text)
{
    int depth = 0;

    for (struct source_line line = {.rest = text}; line_next(arena, &line) && *line.directive;) {
        depth += line_nesting(&line);
        if (depth == 0 && line_included(arena, &line) && *line.operand == '<')
            return count_openings(arena, line.text) >= PROBES_WORTH_A_HEADER ? line.rest : NULL;
    }
    return NULL;
}

/* The lines, without the indentation that differs from probe to probe. */
static const char *plain_lines(struct arena *arena, const char *text)
{
    struct strings lines = {0};

    for (struct source_line line = {.rest = text}; line_next(arena, &line);)
        strings_add(arena, &lines, line.text, "\n");
    return strings_join(arena, &lines, "");
}

static int ask_compiler(const struct compiler_call *command, const char *text, const char *object,
                        const char **ret_messages)
{
    struct arena *arena = command->arena;
    const char *rest = shared_start_end(arena, text), *header = NULL;
    struct strings flags = {0};

    if (rest) {
        const char *start = plain_lines(arena, arena_strndup(arena, text, (size_t)(rest - text)));
        strings_add_all(arena, &flags, command->flags.items);
        list_append(arena, &flags, &command->own);
        /* Only the answer leaves here, so it may depend on timing which way it is found. */
        int made = TRY(memo_precompile(
            command,
            &(struct precompile){AREA_KERNEL, &flags, start, local_includes(command, start), true},
            &header));
        strings_add(arena, &flags, "-include", header, "-c", "-o", object, "-x", "c", "-");
        int status = made ? compiler_run(command, &flags, rest, NULL, ret_messages) : 0;
        if (made && (status != 1 || !strstr(*ret_messages, header)))
            return status;
    }
    return compiler_run(command, &command->whole, NULL, NULL, ret_messages);
}

static int copy_file(const char *from, const char *to)
{
    autoclose int from_fd = TRY(file_open(from));
    autoclose int to_fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    return to_fd < 0 ? fail(STATUS_OTHER, "cannot create %s: %m", to)
                     : extent_copy(extent_of_file(from_fd), from, to_fd);
}

static const char *answer_key(const struct compiler_call *command, const char *text)
{
    struct arena *arena = command->arena;

    /* The script puts its process id into the module's name. */
    struct strings parts = strings_select(arena, flag, &command->flags,
                                          !starts_with(*flag, "-DKBUILD_MODNAME="), *flag);
    strings_add(arena, &parts, command_forced_text(command), local_includes(command, text), text);
    return strings_join(arena, &parts, "\n");
}

int compile_probe(const struct compiler_call *command)
{
    struct arena *arena = command->arena;
    const char *text = read_text(arena, command->source), *messages = "";
    const char *object =
        arena_printf(arena, "%.*so", (int)strlen(command->source) - 1, command->source);
    automemo struct memo memo = MEMO_INIT;

    if (!text || command->flags.count == 0 || strings_contain(&command->own, "-o"))
        return compiler_exec(command, &command->whole);
    TRY(memo_open(arena, AREA_KERNEL, answer_key(command, text), &memo));
    const char *kept = path_join(arena, memo.path, "object");
    if (text_equal(memo.result, "compiles"))
        return copy_file(kept, object);
    if (memo.result) {
        fputs(memo.result, stderr);
        return 1;
    }
    int status = TRY(ask_compiler(command, text, object, &messages));
    if (failure_is_accidental(status, messages))
        return fail(STATUS_OTHER, "the compiler failed on a probe\n%s", messages);
    fputs(messages, stderr);
    if (status == 0)
        TRY(copy_file(object, kept));
    TRY(memo_finish(arena, &memo,
                    status == 0 ? "compiles" : arena_printf(arena, "fails:\n%s", messages)));
    return status;
}

bool is_header_probe(const struct compiler_call *command)
{
    const struct strings *flags = &command->flags;

    return strings_contain(flags, "-E") && strings_contain(flags, "-M") &&
           text_equal(flags->items[flags->count - 1], "-") &&
           strstr(strings_join(command->arena, &command->own, " "), "conftest");
}

int compile_header_probe(const struct compiler_call *command)
{
    struct arena *arena = command->arena;
    autobuffer struct buffer text = {0};
    automemo struct memo memo = MEMO_INIT;
    const char *output = "", *messages = "";

    TRY(fd_read_all(STDIN_FILENO, "a probe", SMALL_FILE_LIMIT, &text));
    TRY(memo_open(arena, AREA_KERNEL, answer_key(command, buffer_text(&text)), &memo));
    if (!memo.result) {
        int status =
            TRY(compiler_run(command, &command->whole, buffer_text(&text), &output, &messages));
        if (failure_is_accidental(status, messages))
            return fail(STATUS_OTHER, "the compiler failed on a probe\n%s", messages);
        fputs(messages, stderr);
        TRY(memo_finish(arena, &memo, arena_printf(arena, "%d%s", status, output)));
    }
    fputs(memo.result + 1, stdout);
    return *memo.result != '0';
}
