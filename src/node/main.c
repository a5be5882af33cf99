/* nvbuild-node: brings the driver up on a node. It is static, and uses no network. */
#include <getopt.h>
#include <gmp.h>
#include <lzma.h>
#include <nettle/version.h>

#include "base/release.h"
#include "node/commands/commands.h"

#define QUOTED(word) #word
#define TEXT_OF(macro) QUOTED(macro)

static const char help[] =
    "Usage: nvbuild-node COMMAND [--root DIR]\n\n"
    "Commands for you:\n"
    "  status [--json]  Show the driver and the GPUs\n"
    "  health [--json]  Say in one line whether the GPUs work\n"
    "  doctor [--json]  Look for problems, and give the fix for each\n"
    "  metrics          Print the node's state for Prometheus\n"
    "  start            Load the driver; make device nodes, the CDI spec and labels\n"
    "    --no-health    Leave health checks and MIG instances to a later refresh\n"
    "  refresh          Wait for the fabric; update MIG, the CDI spec and labels\n"
    "    --if-started   Without a started driver, only write the metrics\n"
    "  stop             Unload the driver, if nothing uses it\n"
    "  update FILE SHA256 [--force] [--replace] [--dry-run] [--json]\n"
    "                   Install a tarball beside the driver in use\n"
    "  uninstall        Remove the drivers that tarballs have brought\n"
    "  rollback [--undo] [--force]\n"
    "                   Go back to the previous driver, or forward again\n"
    "  retry [--attempts N] [--deadline S] [--delay S] [--max-delay S]\n"
    "        [--permanent N,N] -- COMMAND...\n"
    "                   Run a command until it succeeds\n"
    "                   (defaults: 5, 300, 1, 30 and 2,3,6,126,127)\n"
    "  daemons          Run the driver's daemons, where there is no systemd\n"
    "  help, version    Show this text, or the version\n\n"
    "Commands that nvbuild's own units and scripts run:\n"
    "  install DIR FILE Install a tarball by the plan on standard input\n"
    "  add-package NAME, remove-package NAME\n"
    "                   Take note of a deb or rpm package\n"
    "  check-signer SHA256\n"
    "                   Fail unless this node takes that signer's packages\n"
    "  guard HOOK       Tell apt or dnf which kernels to keep back\n"
    "  daemon PROGRAM   Start one of the driver's daemons\n"
    "  activate         Start the driver from a system extension\n"
    "  condition        Like health, but exit 1 if the GPUs work, and 0 if not\n"
    "  gate UNIT        Fail until the driver is ready\n"
    "  release          Start the units that were waiting for the driver\n\n"
    "Example:\n"
    "  $ nvbuild-node doctor\n\n"
    "Exit status: 0 done, 1 failed, and a retry may help, 2 usage,\n"
    "3 the driver does not fit this node, 6 bad settings.\n\n" AGENT_VERSION_LABEL NVBUILD_VERSION
        AGENT_LIBC_LABEL TEXT_OF(__GLIBC__) "." TEXT_OF(__GLIBC_MINOR__)
            AGENT_JANSSON_LABEL JANSSON_VERSION AGENT_NETTLE_LABEL TEXT_OF(
                NETTLE_VERSION_MAJOR) "." TEXT_OF(NETTLE_VERSION_MINOR)
                AGENT_GMP_LABEL TEXT_OF(__GNU_MP_VERSION) "." TEXT_OF(
                    __GNU_MP_VERSION_MINOR) "." TEXT_OF(__GNU_MP_VERSION_PATCHLEVEL)
                    AGENT_LZMA_LABEL LZMA_VERSION_STRING;

struct arguments {
    struct host host;
    struct strings words;
    struct strings flags; /* those that only some commands take */
    bool as_operator;     /* it was called as nvidia-driver */
};

#define HAS(flag) strings_contain(&invocation->flags, flag)

static int read_arguments(int count, char *const *arguments, struct arguments *invocation)
{
    static const struct option options[] = {{"root", required_argument, NULL, 'r'},
                                            {"json", no_argument, NULL, 'f'},
                                            {"no-health", no_argument, NULL, 'f'},
                                            {"switched", no_argument, NULL, 'f'},
                                            {"force", no_argument, NULL, 'f'},
                                            {"undo", no_argument, NULL, 'f'},
                                            {"replace", no_argument, NULL, 'f'},
                                            {"dry-run", no_argument, NULL, 'f'},
                                            {"if-started", no_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct arena *arena = invocation->host.arena;

    for (int option, index = 0;
         (option = getopt_long(count, arguments, "-:h", options, &index)) != -1;) {
        autofree char *absolute = option == 'r' ? realpath(optarg, NULL) : NULL;
        if (option == 'r' && !absolute)
            return fail(STATUS_USAGE, "--root %s: %m", optarg);
        if (absolute)
            invocation->host.root = arena_strdup(arena, absolute + !absolute[1]);
        else if (option == 'h')
            list_add(arena, &invocation->flags, "--help");
        else if (option == 'f')
            strings_printf(arena, &invocation->flags, "--%s", options[index].name);
        else /* An unknown option joins the command, which is then refused as a whole. */
            list_add(arena, &invocation->words, arguments[optind - 1]);
    }
    strings_add_all(arena, &invocation->words, (const char *const *)arguments + optind);
    return 0;
}

/* `stop --undo` must not stop. */
static int check_flags(const struct arguments *invocation, const char *command)
{
    static const char *const uses[][2] = {{"--json", "status health doctor update"},
                                          {"--no-health", "start"},
                                          {"--switched", "start"},
                                          {"--if-started", "refresh"},
                                          {"--force", "update rollback"},
                                          {"--replace", "update"},
                                          {"--dry-run", "update"},
                                          {"--undo", "rollback"}};

    for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
        if (HAS(uses[i][0]) && !word_in(command, uses[i][1]))
            return fail(STATUS_USAGE, "%s is not an option of %s\nSee `nvbuild-node --help`.",
                        uses[i][0], command);
    return 0;
}

static int run_without_operands(const struct arguments *invocation, const char *command)
{
    const struct host *host = &invocation->host;

    if (invocation->as_operator)
        return node_operator(host, command);
    if (text_equal(command, "version") || text_equal(command, "--version") ||
        text_equal(command, "-V"))
        return puts("nvbuild-node " NVBUILD_VERSION) < 0;
    if (text_equal(command, "start"))
        return node_start(host, (struct start_options){!HAS("--no-health"), HAS("--switched")});
    if (text_equal(command, "rollback"))
        return node_rollback(host, HAS("--undo"), HAS("--force"));
    if (text_equal(command, "uninstall"))
        return node_uninstall(host);
    if (text_equal(command, "refresh"))
        return HAS("--if-started") ? node_refresh_if_started(host) : node_refresh(host);
    if (text_equal(command, "stop"))
        return node_stop(host);
    if (text_equal(command, "activate"))
        return node_activate(host);
    if (text_equal(command, "daemons"))
        return node_daemons(host);
    if (text_equal(command, "status"))
        return node_status(host, HAS("--json"));
    if (text_equal(command, "health"))
        return node_health(host, HAS("--json"));
    if (text_equal(command, "condition"))
        return node_condition(host);
    if (text_equal(command, "metrics"))
        return node_metrics(host);
    if (text_equal(command, "doctor"))
        return node_doctor(host, HAS("--json"));
    if (!text_equal(command, "release"))
        return *command ? fail(STATUS_USAGE, "cannot understand \"%s\"\nSee `nvbuild-node --help`.",
                               command)
                        : fail(STATUS_USAGE, "a command is missing\nSee `nvbuild-node --help`.");
    gate_release(host);
    return 0;
}

static int dispatch(int count, char *const *arguments, struct arguments *invocation)
{
    const struct host *host = &invocation->host;

    if (text_equal(arguments[1], "retry"))
        return node_retry(host->arena, count - 1, arguments + 1);
    TRY(read_arguments(count, arguments, invocation));
    const struct strings *words = &invocation->words;
    if (HAS("--help") || (words->count && text_equal(words->items[0], "help")))
        return puts(help) < 0;
    if (words->count > 0)
        TRY(check_flags(invocation, words->items[0]));
    invocation->host.fd = TRY(tree_open_root(host_path(host, ".")));
    if (words->count == 2 && text_equal(words->items[0], "gate"))
        return gate_pass(host, words->items[1]);
    if (words->count == 2 && text_equal(words->items[0], "daemon"))
        return node_daemon(host, words->items[1]);
    if (words->count == 2 && text_equal(words->items[0], "guard"))
        return node_guard(host, words->items[1]);
    if (words->count == 2 && text_equal(words->items[0], "check-signer"))
        return node_check_signer(host, words->items[1]);
    if (words->count == 3 && text_equal(words->items[0], "install"))
        return node_install(host, words->items[1], words->items[2]);
    if (words->count == 3 && text_equal(words->items[0], "update"))
        return node_update(host, words->items[1], words->items[2],
                           (struct update_options){HAS("--force"), HAS("--replace"),
                                                   HAS("--dry-run"), HAS("--json")});
    if (words->count == 2 && word_in(words->items[0], "add-package remove-package"))
        return node_package(host, words->items[1], starts_with(words->items[0], "add"));
    return run_without_operands(invocation, strings_join(host->arena, words, " "));
}

int main(int argc, char **argv)
{
    autoarena struct arena arena = {0};
    struct arguments invocation = {.host = {&arena, "", NULL, -1},
                                   .as_operator =
                                       argc > 0 && text_equal(path_name(argv[0]), "nvidia-driver")};

    umask(022);
    int result = argc > 0 ? dispatch(argc, argv, &invocation) : STATUS_USAGE;
    if (result >= 0)
        return result;
    log_line("error:", "%s", error_text());
    if (strings_contain(&invocation.flags, "--json"))
        puts(json_line(&arena, json_pack("{s{si so}}", "error", "status", -result, "message",
                                         json_text(error_text()))));
    return -result;
}
