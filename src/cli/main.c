#include <openssl/crypto.h>
#include <sys/resource.h>

#include "base/release.h"
#include "cli/command.h"

/* The text of --help. It has 80 columns, or as many more as COLUMNS says. */

enum {
    USUAL_WIDTH = 80,
    SECOND_COLUMN = 31,
    STACK_KB_NEEDED = 2048
};

/* "push ARTIFACT... REF" */
static const char *command_synopsis(struct arena *arena, const struct command *command)
{
    return command->operand ? arena_printf(arena, "%s %s", command->name, command->operand)
                            : command->name;
}

/* With those that every command has. */
static const char *command_options(struct arena *arena, const struct command *command)
{
    return arena_printf(arena, "%s " COMMON_OPTIONS, command->options);
}

static void print_row(struct arena *arena, const char *head, const char *text)
{
    const char *columns = getenv("COLUMNS");
    size_t column = SECOND_COLUMN - 1;
    int64_t width;

    if (!columns || !text_to_number(columns, 10, &width) || width < USUAL_WIDTH)
        width = USUAL_WIDTH;
    printf("  %-*s", SECOND_COLUMN - 3, head);
    if (strlen(head) > SECOND_COLUMN - 3)
        printf("\n%*s", SECOND_COLUMN - 1, "");
    strings_each (word, text_split(arena, text, " ")) {
        if (column + 1 + strlen(word) > (size_t)width)
            printf("\n%*s", (int)(column = SECOND_COLUMN - 1), "");
        printf(" %s", word);
        column += 1 + strlen(word);
    }
    putchar('\n');
}

static void print_options(struct arena *arena, const struct command *command)
{
    const char *names = command_options(arena, command);

    for (const struct option_spec *spec = option_specs; spec < option_specs + OPTION_COUNT;
         spec++) {
        const char letter[] = {'-', spec->letter, ',', '\0'};
        if (word_in(spec->name, names))
            print_row(arena,
                      arena_printf(arena, "%-3s --%s %s", spec->letter ? letter : "", spec->name,
                                   spec->argument ?: ""),
                      option_help(arena, spec));
    }
}

/* From the built-in recipes, for a command that chooses what to build. */
static void print_mocks(struct arena *arena, const struct command *command)
{
    struct strings formats = {0};
    struct recipes recipes;

    if (!word_in("format", command->options) ||
        recipes_load(arena, &(struct strings){0}, &recipes) < 0)
        return;
    struct strings systems = strings_select(arena, os, &recipes.systems, !os->mock_only, os->id);
    for (const struct format *const *format = all_formats; *format; format++)
        if ((*format)->mock_only)
            list_add(arena, &formats, (*format)->name);
    struct strings branches = strings_select(arena, branch, &recipes.lifecycle.branches,
                                             !branch->mock_only, branch->name);
    puts("\nTested only against mocks:");
    print_row(arena, "Systems",
              arena_printf(arena, "all but %s", strings_join_words(arena, &systems, "and")));
    print_row(arena, "Formats", strings_join_words(arena, &formats, "and"));
    print_row(arena, "Driver branches",
              arena_printf(arena, "all but %s", strings_join_words(arena, &branches, "and")));
}

static void print_end(struct arena *arena, const struct command *command)
{
    print_mocks(arena, command);
    printf("\nExample:\n  $ nvbuild %s\n\n"
           "Each option can also be a variable, such as NVBUILD_KERNEL_FLAVOR.\n"
           "Exit status: 0 done, 1 other failure, 2 wrong usage, 3 no such target,\n"
           "4 network failure, 5 compile failed, 6 bad file, signature or artifact.\n",
           command->example);
}

/* `commands` ends with NULL, and its first is the default. */
static void help_print_overview(struct arena *arena, const struct command *const *commands)
{
    puts("Usage: nvbuild [build] --kernel K --driver D [options]\n"
         "       nvbuild COMMAND [options]\n"
         "       nvbuild help [COMMAND]\n"
         "       nvbuild version\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        print_row(arena, command_synopsis(arena, *command), (*command)->summary);
    puts("\nOptions of build (`nvbuild help COMMAND` shows another command's):");
    print_options(arena, &build_command);
    print_end(arena, &build_command);
}

static void help_print_command(struct arena *arena, const struct command *command)
{
    printf("Usage: nvbuild %s [options]\n%s.\n\nOptions:\n", command_synopsis(arena, command),
           command->summary);
    print_options(arena, command);
    print_end(arena, command);
}

static const struct command *const commands[] = {
    &build_command,     &resolve_command,
    &fetch_command,     &list_command,
    &keygen_command,    &sign_command,
    &inspect_command,   &diff_command,
    &verify_command,    &test_command,
    &push_command,      &pull_command,
    &promote_command,   &publish_command,
    &install_command,   &uninstall_command,
    &bootstrap_command, &image_command,
    &matrix_command,    &fleet_command,
    &cache_command,     NULL,
};

static int find_command(struct arena *arena, const char *name, const struct command **ret)
{
    struct strings names = {0};

    for (size_t i = 0; commands[i]; i++) {
        if (text_equal(commands[i]->name, name)) {
            *ret = commands[i];
            return 0;
        }
        list_add(arena, &names, commands[i]->name);
    }
    return fail(STATUS_USAGE, "unknown command \"%s\"%s\nThe commands: %s.", name,
                text_suggest(arena, name, &names), strings_join(arena, &names, ", "));
}

/* "kernel" will do for "kernels". */
static int take_choice(const struct command *command, struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const struct strings choices =
        text_split(arena, text_before(arena, command->operand, " "), "|");
    const char *typed = invocation->operand;

    list_each (choice, &choices)
        if (text_equal(*choice, typed) || text_equal(*choice, arena_printf(arena, "%ss", typed))) {
            invocation->operand = *choice;
            return 0;
        }
    return fail(STATUS_USAGE, "`nvbuild %s` takes %s, and not \"%s\"%s", command->name,
                strings_join(arena, &choices, " or "), typed, text_suggest(arena, typed, &choices));
}

static int take_operand(const struct command *command, struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const struct strings *words = &invocation->settings->operands;
    size_t expected = command->operand ? 2 : 1;

    /* The command says which of its choices takes a further argument. */
    if (command->operand && strchr(command->operand, '|') && strchr(command->operand, ' ') &&
        words->count > 1) {
        invocation->operand = words->items[1];
        for (size_t i = 2; i < words->count; i++)
            list_add(arena, &invocation->further_operands, words->items[i]);
        return take_choice(command, invocation);
    }
    if (command->operand && strpbrk(command->operand, " .")) {
        const size_t least = strchr(command->operand, ' ') ? 3 : 2;
        for (size_t i = 1; i + 1 < words->count; i++)
            list_add(arena, &invocation->leading_operands, words->items[i]);
        expected = words->count > least && strstr(command->operand, "...") ? words->count : least;
    }
    if (words->count > expected)
        return fail(STATUS_USAGE, "unexpected argument \"%s\"\nUsage: nvbuild %s [options]",
                    words->items[expected], command_synopsis(arena, command));
    if (!command->operand)
        return 0;
    invocation->operand = words->count == expected ? words->items[expected - 1] : NULL;
    if (*command->operand == '[')
        return 0;
    if (!invocation->operand)
        return fail(STATUS_USAGE, "`nvbuild %s` needs an argument: %s\nFor example: nvbuild %s",
                    command->name, command->operand, command->example);
    return strchr(command->operand, '|') ? take_choice(command, invocation) : 0;
}

static int check_file(struct arena *arena, const char *path, unsigned takes, const char *taker)
{
    const struct file_description file = file_describe(arena, path);

    if (file.kind == KIND_UNKNOWN || (takes & TAKES(file.kind)))
        return 0;
    return fail(STATUS_INPUT, "%s is %s, and %s does not take that\n%s", path, file.title, taker,
                file.advice);
}

/* A file of the wrong kind is called what it is, and not damaged. */
static int check_named_files(const struct command *command, const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const char *taker = arena_printf(arena, "`nvbuild %s`", command->name);
    const char *lock = setting_text(invocation->settings, OPT_LOCK);

    if (lock)
        TRY(check_file(arena, lock, TAKES(KIND_LOCK), "--lock"));
    if (!command->takes || !invocation->operand)
        return 0;
    list_each (path, &invocation->leading_operands)
        TRY(check_file(arena, *path, command->takes, taker));
    return ends_with(command->operand, " REF")
               ? 0
               : check_file(arena, invocation->operand, command->takes, taker);
}

static int check_stack(void)
{
    struct rlimit stack;

    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur / 1024 < STACK_KB_NEEDED)
        return fail(STATUS_OTHER, "the stack's limit is too low\nRaise it with `ulimit -s %d`.",
                    STACK_KB_NEEDED);
    return 0;
}

static int show_help(struct arena *arena, const char *name, struct settings *settings)
{
    const struct command *command;

    settings->values[OPT_JSON].count = 0;
    if (!name || word_in(name, "help version")) {
        help_print_overview(arena, commands);
        return 0;
    }
    TRY(find_command(arena, name, &command));
    help_print_command(arena, command);
    return 0;
}

static int run_command(const struct command *command, struct settings *settings,
                       struct invocation *invocation)
{
    struct arena *arena = invocation->arena;

    TRY(settings_complete(arena, command->name, command_options(arena, command), settings));
    TRY(take_operand(command, invocation));
    TRY(check_stack());
    TRY(check_named_files(command, invocation));
    invocation->json = setting_flag(settings, OPT_JSON);
    return command->run(invocation);
}

static int dispatch(const char *const *arguments, struct settings *settings,
                    struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const struct command *command = commands[0];
    int status = settings_read_flags(arena, arguments, settings);
    const char *first = settings->operands.count > 0 ? settings->operands.items[0] : NULL;

    if (status == 0 && text_equal(first, "help"))
        return show_help(arena, settings->operands.items[1], settings);
    if (status == 0 && setting_flag(settings, OPT_HELP))
        return show_help(arena, first, settings);
    if (status == 0 && first)
        status = find_command(arena, first, &command);
    if (status == 0)
        status = run_command(command, settings, invocation);
    if (status == -STATUS_USAGE && !strchr(error_text(), '\n'))
        error_set("%s\n`nvbuild help %s` explains the options.", error_text(),
                  first ?: command->name);
    return status;
}

static int run(const char *const *arguments)
{
    autoarena struct arena arena = {0};
    autojson json_t *result = must_allocate(json_object());
    struct settings settings = {0};
    struct invocation invocation = {.arena = &arena, .settings = &settings, .result = result};
    int status = 0;

    if (arguments[0] && word_in(arguments[0], "--version -V version"))
        puts("nvbuild " NVBUILD_VERSION);
    else
        status = -dispatch(arguments, &settings, &invocation);
    if (status != 0) {
        log_line("error:", "%s", error_text());
        json_object_set_new(result, "error", json_error(&arena, status, error_text()));
    }
    log_clear();
    if (setting_flag(&settings, OPT_JSON))
        fputs(json_render(&arena, result), stdout);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == 0 && errno != EPIPE) {
        log_line("error:", "cannot write to stdout: %m");
        status = STATUS_OTHER;
    }
    return status;
}

/* If one were closed, the next file opened would take its number and get our messages. */
static void reserve_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            _exit(STATUS_OTHER);
}

static ssize_t write_below_progress(void *unused, const char *data, size_t size)
{
    (void)unused;
    log_clear();
    return write(STDOUT_FILENO, data, size);
}

/* A terminal shows both streams, so what a command prints first takes the progress line away. */
static void share_terminal(void)
{
    if (!isatty(STDOUT_FILENO))
        return;
    stdout = must_allocate(
        fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_below_progress}));
    setlinebuf(stdout);
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
    share_terminal();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    interrupt_catch();
    /* OpenSSL 3.0's clean-up at exit crashes once a PKCS#11 module has been loaded. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    if (argc < 1 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return STATUS_OTHER;
    int status = run((const char *const *)argv + 1);
    curl_global_cleanup();
    /* All is cleaned up; now die of the signal, so that a calling shell stops too. */
    if (interrupt_signal()) {
        signal(interrupt_signal(), SIG_DFL);
        raise(interrupt_signal());
    }
    return status;
}
