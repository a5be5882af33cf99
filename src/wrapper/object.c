/*
 * Most of the driver's files reach one of two headers of its own, which bring in some 800 of the
 * kernel's. That header is precompiled and put first. A file gets it only if the preprocessor shows
 * that this changes nothing but the order of what the file has read up to there.
 */
#include "wrapper/command.h"

enum {
    NESTING_LIMIT = 16
};

#define ANY_NAME "#define KBUILD_BASENAME \"any\"\n"

/* What a file reads up to a main header, with the headers that lead there opened up. */
struct opening {
    const struct compiler_call *command;
    struct strings directories, seen;
    struct strings lines;
    size_t first_of_kernel; /* the first line that includes a header from outside the driver */
    const char *main_header;
};

/* The driver's file that the line includes, spelled as the compiler would; else NULL. */
static const char *find_included(const struct opening *opening, const char *includer,
                                 const struct source_line *line)
{
    struct arena *arena = opening->command->arena;
    const char *name = line_included(arena, line);

    if (!name)
        return NULL;
    const char *path = path_join(arena, path_parent(arena, includer), name);
    bool found = *line->operand == '"' && access(path, F_OK) == 0;
    for (size_t i = 0; !found && i < opening->directories.count; i++)
        found = access(path = path_join(arena, opening->directories.items[i], name), F_OK) == 0;
    return found && is_in_driver(path) ? path : NULL;
}

static const char *skip_guard(struct arena *arena, const char *text)
{
    struct source_line first = {.rest = text}, second;

    line_next(arena, &first);
    second = first;
    line_next(arena, &second);
    return text_equal(first.directive, "ifndef") && text_equal(second.directive, "define") &&
                   text_equal(first.operand, second.operand)
               ? second.rest
               : text;
}

static bool is_guarded(struct arena *arena, const char *path)
{
    const char *text = read_text(arena, path);

    return text && skip_guard(arena, text) != text;
}

/* Adds the file's lines as far as a main header. False, with nothing added, if there is none. */
static bool open_up(struct opening *opening, const char *path, int nesting)
{
    struct arena *arena = opening->command->arena;
    const char *text = nesting < NESTING_LIMIT ? read_text(arena, path) : NULL;
    const size_t lines_before = opening->lines.count, first_before = opening->first_of_kernel;
    int depth = 0;

    for (struct source_line line = {.rest = text ? skip_guard(arena, text) : ""};
         !opening->main_header && line_next(arena, &line) && *line.directive;) {
        const char *included = find_included(opening, path, &line);
        const char *spelled = included ? arena_printf(arena, "#include \"%s\"", included) : NULL;
        depth += line_nesting(&line);
        if (included && word_in(path_name(included), CC_MAIN_HEADERS)) {
            opening->main_header = included;
        } else if (included && !strings_contain(&opening->seen, included)) {
            list_add(arena, &opening->seen, included);
            if (open_up(opening, included, nesting + 1))
                break;
        } else if (!included && line_included(arena, &line) && depth == 0) {
            opening->first_of_kernel = MIN(opening->first_of_kernel, opening->lines.count);
        }
        /* A guarded header counts once, which makes many files' openings the same. */
        if (!spelled || depth > 0 || !strings_contain(&opening->lines, spelled) ||
            !is_guarded(arena, included))
            list_add(arena, &opening->lines, spelled ?: line.text);
    }
    if (!opening->main_header) {
        opening->lines.count = lines_before;
        opening->first_of_kernel = first_before;
    }
    for (; opening->main_header && depth > 0; depth--)
        list_add(arena, &opening->lines, "#endif");
    return opening->main_header != NULL;
}

/* The output, "" if the text has an error. `more` are flags, ending in NULL. */
static int preprocess(const struct compiler_call *command, const char *const *more,
                      const char *text, const char **ret)
{
    struct arena *arena = command->arena;
    const char *messages = "";

    struct strings arguments = strings_from(arena, command->flags.items);
    strings_add_all(arena, &arguments, more);
    strings_add(arena, &arguments, "-E", "-P", "-dD", "-x", "c", "-");
    int status = TRY(compiler_run(command, &arguments, text, ret, &messages));
    if (failure_is_accidental(status, messages))
        return fail(STATUS_OTHER, "cannot preprocess for %s\n%s", command->source, messages);
    if (status != 0)
        *ret = "";
    return 0;
}

static const char *const tracked[] = {NULL}, *const untracked[] = {NO_MACRO_TRACKING, NULL};

/* The main header, as a module's files see it. */
struct main_header {
    const char *line;      /* that includes it */
    const char *header;    /* precompiled */
    const char *registers; /* lines of C that must follow the precompiled header */
};

static const char *hub_key(const struct compiler_call *command, const char *what, const char *line)
{
    return arena_printf(command->arena, "%s\n%s\n%s%s", what,
                        strings_join(command->arena, &command->flags, "\n"),
                        command_forced_text(command), line);
}

static const char *hub_source(const struct compiler_call *command, const char *line)
{
    return arena_printf(command->arena, "%s%s", command_forced_text(command), line);
}

/* What the precompiled header stands for. */
static int preprocess_hub(const struct compiler_call *command, const char *line, const char **ret)
{
    automemo struct memo memo = MEMO_INIT;

    TRY(memo_open(command->arena, AREA_DRIVER, hub_key(command, "text", line), &memo));
    *ret = memo.result;
    if (memo.result)
        return 0;
    TRY(preprocess(command, untracked, hub_source(command, line), ret));
    return memo_finish(command->arena, &memo, *ret);
}

/* 1 if the main header's text depends on tracking, as a __LINE__ in a macro's arguments can. */
static int tracking_matters(const struct compiler_call *command, const char *line)
{
    automemo struct memo memo = MEMO_INIT;
    const char *with = "", *without = "";

    TRY(memo_open(command->arena, AREA_DRIVER, hub_key(command, "tracking", line), &memo));
    if (!memo.result) {
        TRY(preprocess(command, tracked, hub_source(command, line), &with));
        TRY(preprocess_hub(command, line, &without));
        TRY(memo_finish(command->arena, &memo, text_equal(with, without) ? "idle" : "matters"));
    }
    return text_equal(memo.result, "matters");
}

/*
 * A precompiled header keeps a global register variable, such as the kernel's
 * current_stack_pointer, but GCC forgets that the register is global, and then orders instructions
 * differently around it. Declaring another variable in that register makes it global again.
 */
static int redeclare_registers(const struct compiler_call *command, struct main_header *main_header)
{
    static const char start[] = "\nregister ";
    struct arena *arena = command->arena;
    automemo struct memo memo = MEMO_INIT;
    const char *text = "", *lines = "";

    TRY(memo_open(arena, AREA_DRIVER, hub_key(command, "registers", main_header->line), &memo));
    if (!memo.result) {
        TRY(preprocess_hub(command, main_header->line, &text));
        for (int count = 0; (text = strstr(text, start)); count++) {
            text += strlen(start);
            const char *place = strstr(text_before(arena, text, ";\n"), " asm");
            if (place)
                lines = arena_printf(arena, "%sregister unsigned long nvbuild_register_%d%s;\n",
                                     lines, count, place);
        }
        TRY(memo_finish(arena, &memo, lines));
    }
    main_header->registers = memo.result;
    return 0;
}

/* Returns 1 with the header, or 0 if the main header does not compile alone. */
static int precompile_hub(const struct compiler_call *command, struct main_header *main_header)
{
    int matters = TRY(tracking_matters(command, main_header->line));

    TRY(redeclare_registers(command, main_header));
    struct strings flags = strings_from(command->arena, command->flags.items);
    strings_add_all(command->arena, &flags, matters ? tracked : untracked);
    return memo_precompile(command,
                           &(struct precompile){AREA_DRIVER, &flags, main_header->line, "", false},
                           &main_header->header);
}

/* 1 if the opening is the same program after the precompiled header as without it. */
static int hoisting_is_harmless(const struct compiler_call *command,
                                const struct main_header *main_header, const char *opening)
{
    struct arena *arena = command->arena;
    const char *const after_header[] = {NO_MACRO_TRACKING, "-fpch-preprocess", "-include",
                                        main_header->header, NULL};
    const char *stock = "", *hoisted = "", *rest = "";
    automemo struct memo memo = MEMO_INIT;

    TRY(memo_open(arena, AREA_DRIVER,
                  arena_printf(arena, "check\n%s\n%s", main_header->header, opening), &memo));
    if (!memo.result) {
        TRY(preprocess(command, untracked,
                       arena_printf(arena, ANY_NAME "%s%s", command_forced_text(command), opening),
                       &stock));
        TRY(preprocess_hub(command, main_header->line, &hoisted));
        TRY(preprocess(command, after_header, arena_printf(arena, ANY_NAME "%s", opening), &rest));
        /* Before this pragma stand only the command line's macros, which the main header's text has
         * too. */
        rest = strstr(rest, "#pragma GCC pch_preprocess");
        const bool alike =
            *stock && rest && preprocessed_alike(arena, stock, hoisted, strchrnul(rest, '\n'));
        TRY(memo_finish(arena, &memo, alike ? "alike" : "different"));
    }
    return text_equal(memo.result, "alike");
}

/* A module's srcversion sums the headers beside each file, in the order that it opened them. */
static bool changes_srcversion(const struct compiler_call *command, const char *header,
                               const char *main_header)
{
    struct arena *arena = command->arena;
    const char *directory = path_name(path_parent(arena, command->source));
    const char *text =
        read_text(arena, path_join(arena, path_parent(arena, header), "dependencies"));

    strings_each (file, text_split(arena, text ?: "", " \\\n"))
        if (text_equal(path_name(path_parent(arena, file)), directory) &&
            !text_equal(path_name(file), path_name(main_header)) && is_in_driver(file))
            return true;
    return !text;
}

/* One header serves a whole module, so a small module's would cost more than it saves. */
static bool header_pays(const struct compiler_call *command)
{
    return word_in(path_name(path_parent(command->arena, command->source)), CC_DIRECTORIES);
}

/* Returns 1 with the precompiled header, or 0 with the reason why there is none. */
static int find_header(const struct compiler_call *command, struct main_header *main_header,
                       const char **ret_reason)
{
    struct arena *arena = command->arena;
    struct opening opening = {.command = command,
                              .directories = command_directories(command),
                              .first_of_kernel = SIZE_MAX};

    *ret_reason = "it does not open with one of the driver's main headers";
    if (!header_pays(command) || !open_up(&opening, command->source, 0))
        return 0;
    *ret_reason = "it reads a header of the kernel before the driver's main header";
    /* That would never pass the check, so it is not worth one. */
    if (opening.first_of_kernel < opening.lines.count)
        return 0;
    main_header->line = arena_printf(arena, "#include \"%s\"\n", opening.main_header);
    int usable = TRY(precompile_hub(command, main_header));
    *ret_reason = "the main header cannot stand alone";
    if (!usable || changes_srcversion(command, main_header->header, opening.main_header))
        return 0;
    *ret_reason = "its earlier lines change the main header";
    return hoisting_is_harmless(
        command, main_header,
        arena_printf(arena, "%s\n", strings_join(arena, &opening.lines, "\n")));
}

/* GCC refuses a precompiled header when a macro that it mentions differs on the command line. */
static int compile_with(const struct compiler_call *command, const struct main_header *main_header,
                        const char **ret_messages)
{
    struct arena *arena = command->arena;
    automemo struct memo memo = MEMO_INIT;
    const char *definition = "";

    struct strings arguments = strings_from(arena, command->flags.items);
    list_each (flag, &command->own) {
        const char *value = after_prefix(*flag, "-DKBUILD_BASENAME=");
        if (value)
            definition = arena_printf(arena, "#define KBUILD_BASENAME %s\n", value);
        else
            list_add(arena, &arguments, *flag);
    }
    TRY(memo_open(arena, AREA_DRIVER, command->source, &memo));
    TRY(memo_put(arena, &memo, "name.h",
                 arena_printf(arena, "%s%s", definition, main_header->registers)));
    strings_add(arena, &arguments, "-include", main_header->header, "-include",
                path_join(arena, memo.path, "name.h"), "-c", command->source);
    return compiler_run(command, &arguments, NULL, NULL, ret_messages);
}

int compile_object(const struct compiler_call *command)
{
    struct main_header main_header = {0};
    const char *reason = "", *messages = "";

    if (TRY(find_header(command, &main_header, &reason))) {
        int status = TRY(compile_with(command, &main_header, &messages));
        if (status == 0 || failure_is_accidental(status, messages)) {
            fprintf(stderr, "%s" CC_PRECOMPILED "%s %s\n", messages, command->source,
                    main_header.header);
            return status;
        }
        /* So an error that the user sees is always the stock build's. */
        reason = "it does not compile with the precompiled header";
    }
    fprintf(stderr, CC_PLAIN "%s: %s\n", command->source, reason);
    return compiler_exec(command, &command->whole);
}
