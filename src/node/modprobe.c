#include "node/modprobe.h"

#include <fnmatch.h>

int modprobe_read(const struct host *host, struct strings *ret)
{
    /* With a kernel version that has no index, it leaves out the megabyte of aliases. */
    const char *argv[] = {"--showconfig", "--set-version=none", NULL};
    const char *output = "";

    TRY(host_modprobe(host, argv, &output));
    *ret = text_split(host->arena, output, "\n");
    return 0;
}

static int check_command_line(const struct host *host, const char *module)
{
    struct strings words = text_split(host->arena, host_text(host, "proc/cmdline"), " ");

    list_each (word, &words) {
        if (!starts_with(*word, "modprobe.blacklist=") && !starts_with(*word, "module_blacklist="))
            continue;
        struct strings names =
            text_split(host->arena, text_replace(host->arena, *word, "-", "_"), "=,");
        if (strings_contain(&names, module))
            return fail(STATUS_TARGET,
                        "the kernel command line forbids the module %s\nRemove it from %s.", module,
                        *word);
    }
    return 0;
}

static void read_softdep(struct arena *arena, const char *const *words, struct directives *ret)
{
    for (struct strings *list = NULL; *words; words++) {
        if (word_in(*words, "pre: post:"))
            list = text_equal(*words, "pre:") ? &ret->before : &ret->after;
        else if (list)
            list_add(arena, list, text_replace(arena, *words, "-", "_"));
    }
}

/* All of a module's `options` count; of `softdep` and `install`, the first whose pattern fits. */
int modprobe_directives(const struct host *host, const struct strings *lines, const char *module,
                        struct directives *ret)
{
    struct arena *arena = host->arena;
    struct strings options = {0};
    bool has_softdep = false;

    TRY(check_command_line(host, module));
    *ret = (struct directives){0};
    list_each (line, lines) {
        /* kmod prints no space before that word. */
        const struct strings words =
            text_split(arena, text_replace(arena, *line, "post: ", " post: "), " \t");
        if (words.count < 3 || fnmatch(words.items[1], module, 0) != 0)
            continue;
        const char *kind = words.items[0];
        if (text_equal(kind, "options") && text_equal(words.items[1], module))
            list_add(arena, &options,
                     text_trim(arena, *line + strlen("options ") + strlen(module)));
        else if (text_equal(kind, "install") && !ret->install)
            ret->install = *line;
        else if (text_equal(kind, "alias") && !text_equal(words.items[2], module))
            return fail(STATUS_TARGET,
                        "modprobe.d puts another name in place of the module %s\n"
                        "Remove the line \"%s\".",
                        module, *line);
        else if (text_equal(kind, "softdep") && !has_softdep)
            read_softdep(arena, words.items + 2, ret);
        has_softdep |= text_equal(kind, "softdep");
    }
    ret->options = strings_join(arena, &options, " ");
    /* So modprobe.d(5) says. */
    if (ret->before.count + ret->after.count > 0)
        ret->install = NULL;
    return 0;
}
