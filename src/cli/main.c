#include <curl/curl.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/release.h"
#include "cli/command.h"

enum {
    STACK_KB_NEEDED = 2048
};

static const struct command *const commands[] = {
    &build_command, &resolve_command, &fetch_command,   &list_command,      &keygen_command,
    &sign_command,  &inspect_command, &diff_command,    &verify_command,    &test_command,
    &push_command,  &pull_command,    &install_command, &uninstall_command, &bootstrap_command,
    &image_command, &matrix_command,  &cache_command,
};

static const char *options_of(struct arena *arena, const struct command *command)
{
    return arena_printf(arena, "%s " COMMON_OPTIONS, command->options);
}

static const char *synopsis(struct arena *arena, const struct command *command)
{
    return command->operand ? arena_printf(arena, "%s %s", command->name, command->operand)
                            : command->name;
}

static void print_help(struct arena *arena, const struct command *command, bool overview)
{
    if (overview) {
        puts("Usage: nvbuild [build] --kernel K --driver D [options]\n"
             "       nvbuild COMMAND [options]\n"
             "       nvbuild --version\n\nCommands:");
        for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
            printf("  %-28s %s\n", synopsis(arena, commands[i]), commands[i]->summary);
        puts("\nOptions of build (`nvbuild COMMAND --help` shows another command's):");
    } else {
        printf("Usage: nvbuild %s [options]\n%s.\n\nOptions:\n", synopsis(arena, command),
               command->summary);
    }
    options_print(arena, options_of(arena, command));
    puts("\nA variable such as NVBUILD_KERNEL_FLAVOR stands for its flag.\n"
         "Exit status: 0 done, 1 other, 2 usage, 3 no such or incompatible target, 4 network,\n"
         "5 compile failed, 6 bad input file, signature or artifact.");
}

static int find_command(struct arena *arena, const char *name, const struct command **ret)
{
    struct strings names = {0};

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (text_equal(commands[i]->name, name)) {
            *ret = commands[i];
            return 0;
        }
        list_add(arena, &names, commands[i]->name);
    }
    return fail(STATUS_USAGE, "unknown command \"%s\"%s\nThe commands: %s.", name,
                text_suggest(arena, name, &names), strings_join(arena, &names, ", "));
}

static int take_operand(const struct command *command, struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const struct strings *words = &invocation->settings->operands;
    size_t expected = command->operand ? 2 : 1;

    if (command->operand && strchr(command->operand, ' ')) {
        for (size_t i = 1; i + 1 < words->count; i++)
            list_add(arena, &invocation->leading_operands, words->items[i]);
        expected = words->count > 3 && strstr(command->operand, "...") ? words->count : 3;
    }
    if (words->count > expected)
        return fail(STATUS_USAGE, "unexpected argument \"%s\"\nUsage: nvbuild %s [options]",
                    words->items[expected], synopsis(arena, command));
    if (!command->operand)
        return 0;
    invocation->operand = words->count == expected ? words->items[expected - 1] : NULL;
    if (*command->operand == '[')
        return 0;
    if (!invocation->operand ||
        (strchr(command->operand, '|') &&
         !word_in(invocation->operand, text_replace(arena, command->operand, "|", " "))))
        return fail(STATUS_USAGE, "`nvbuild %s` needs an argument: %s", command->name,
                    command->operand);
    return 0;
}

static int check_stack(void)
{
    struct rlimit stack;

    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur / 1024 < STACK_KB_NEEDED)
        return fail(STATUS_OTHER, "the stack's limit is too low\nRaise it with `ulimit -s %d`.",
                    STACK_KB_NEEDED);
    return 0;
}

static int dispatch(const char *const *arguments, struct settings *settings,
                    struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    const struct command *command = &build_command;

    TRY(settings_read_flags(arena, arguments, settings));
    if (settings->operands.count > 0)
        TRY(find_command(arena, settings->operands.items[0], &command));
    if (setting_flag(settings, OPT_HELP)) {
        settings->values[OPT_JSON].count = 0;
        print_help(arena, command, settings->operands.count == 0);
        return 0;
    }
    TRY(settings_complete(arena, command->name, options_of(arena, command), settings));
    TRY(take_operand(command, invocation));
    TRY(check_stack());
    invocation->json = setting_flag(settings, OPT_JSON);
    return command->run(invocation);
}

static int run(const char *const *arguments)
{
    autoarena struct arena arena = {0};
    autojson json_t *result = must_allocate(json_object());
    struct settings settings = {0};
    struct invocation invocation = {.arena = &arena, .settings = &settings, .result = result};
    int status = 0;

    if (text_equal(arguments[0], "--version"))
        puts("nvbuild " NVBUILD_VERSION);
    else
        status = -dispatch(arguments, &settings, &invocation);
    if (status != 0) {
        log_line("error:", "%s", error_text());
        json_object_set_new(result, "error", json_error(&arena, status, error_text()));
    }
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

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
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
