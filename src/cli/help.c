#include "cli/help.h"

#include <stdio.h>

enum {
    USUAL_WIDTH = 80,
    SECOND_COLUMN = 31
};

const char *command_synopsis(struct arena *arena, const struct command *command)
{
    return command->operand ? arena_printf(arena, "%s %s", command->name, command->operand)
                            : command->name;
}

const char *command_options(struct arena *arena, const struct command *command)
{
    return arena_printf(arena, "%s " COMMON_OPTIONS, command->options);
}

static void print_row(struct arena *arena, const char *head, const char *text)
{
    const struct strings words = text_split(arena, text, " ");
    const char *columns = getenv("COLUMNS");
    size_t column = SECOND_COLUMN - 1;
    int64_t width;

    if (!columns || !text_to_number(columns, 10, &width) || width < USUAL_WIDTH)
        width = USUAL_WIDTH;
    printf("  %-*s", SECOND_COLUMN - 3, head);
    list_each (word, &words) {
        if (column + 1 + strlen(*word) > (size_t)width)
            printf("\n%*s", (int)(column = SECOND_COLUMN - 1), "");
        printf(" %s", *word);
        column += 1 + strlen(*word);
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
                                   spec->argument ? spec->argument : ""),
                      option_help(arena, spec));
    }
}

static void print_end(const struct command *command)
{
    printf("\nExample:\n  $ nvbuild %s\n\n"
           "Each option can also be a variable, such as NVBUILD_KERNEL_FLAVOR.\n"
           "Exit status: 0 done, 1 other failure, 2 wrong usage, 3 no such target,\n"
           "4 network failure, 5 compile failed, 6 bad file, signature or artifact.\n",
           command->example);
}

void help_print_overview(struct arena *arena, const struct command *const *commands)
{
    puts("Usage: nvbuild [build] --kernel K --driver D [options]\n"
         "       nvbuild COMMAND [options]\n"
         "       nvbuild help [COMMAND]\n"
         "       nvbuild version\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        print_row(arena, command_synopsis(arena, *command), (*command)->summary);
    puts("\nOptions of build (`nvbuild help COMMAND` shows another command's):");
    print_options(arena, &build_command);
    print_end(&build_command);
}

void help_print_command(struct arena *arena, const struct command *command)
{
    printf("Usage: nvbuild %s [options]\n%s.\n\nOptions:\n", command_synopsis(arena, command),
           command->summary);
    print_options(arena, command);
    print_end(command);
}
