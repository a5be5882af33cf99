/* Whether container runtimes can reach the driver. */
#include "node/doctor.h"

#include "base/pattern.h"

#define OPERATOR_ROOT "run/nvidia/driver"

static const char *const toolkit_configurations[] = {
    "etc/nvidia-container-runtime/config.toml",
    "usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml",
};

static const char nvidia_runtime[] = "^[^#]*(runtimes\\.[\"']?nvidia|nvidia-container-runtime)";

/* The file's text, and that of the files in the drop-in directories. */
static const char *configuration(const struct host *host, const char *file, const char *directories)
{
    struct strings texts = {0}, names = text_split(host->arena, directories, " ");

    list_add(host->arena, &texts, host_text(host, file));
    list_each (directory, &names) {
        struct strings files = host_list(host, *directory);
        list_each (name, &files)
            list_add(host->arena, &texts,
                     host_text(host, path_join(host->arena, *directory, *name)));
    }
    return strings_join(host->arena, &texts, "\n");
}

/* The first "1.7.24" in what `PROGRAM --version` prints, as 107; -1 if the node lacks the program.
 */
static long release_of(const struct host *host, const char *program)
{
    const char *output;

    if (host_run(host, (const char *[]){program, "--version", NULL}, &output) < 0)
        return -1;
    struct strings words = text_split(host->arena, output, " \n");
    list_each (word, &words) {
        char *minor;
        if (!text_matches(*word, "^v?[0-9]+\\.[0-9]+\\."))
            continue;
        long major = strtol(*word + (**word == 'v'), &minor, 10);
        return major * 100 + strtol(minor + 1, NULL, 10);
    }
    return 0;
}

/* What `containerd config dump` says of the CRI plugin. It prints one key a line. */
struct cri {
    bool is_disabled, knows_cdi, has_cdi, reads_our_directory;
    const char *default_runtime;
    struct strings runtimes, nvidia_programs;
};

static void read_cri_key(struct arena *arena, const char *table, const char *key, const char *value,
                         struct cri *cri)
{
    if (!*table && text_equal(key, "disabled_plugins"))
        cri->is_disabled = text_matches(value, "(\\[| |\\.)cri(\\]|,)|cri\\.v1\\.runtime");
    if (!text_matches(table,
                      "^\\[plugins\\.io\\.containerd\\.(grpc\\.v1\\.cri|cri\\.v1\\.runtime)"))
        return;
    if (text_equal(key, "enable_cdi")) {
        cri->knows_cdi = true;
        cri->has_cdi = text_equal(value, "true");
    } else if (text_equal(key, "cdi_spec_dirs")) {
        cri->reads_our_directory = text_matches(value, "(\\[| )(/var)?/run/cdi/?(\\]|,)");
    } else if (text_equal(key, "default_runtime_name")) {
        cri->default_runtime = value;
    } else if (text_equal(key, "runtime_type") && strstr(table, ".runtimes.")) {
        const char *name = strstr(table, ".runtimes.") + strlen(".runtimes.");
        list_add(arena, &cri->runtimes, arena_strndup(arena, name, strcspn(name, "]")));
    } else if (text_equal(key, "BinaryName") && strstr(value, "nvidia")) {
        list_add(arena, &cri->nvidia_programs, value);
    }
}

static struct cri read_cri(struct arena *arena, const char *dump)
{
    const struct strings lines =
        text_split(arena, text_replace(arena, text_replace(arena, dump, "\"", ""), "'", ""), "\n");
    const char *table = "";
    struct cri cri = {0};

    list_each (line, &lines) {
        const char *equals = strstr(*line, " = ");
        if (**line == '[')
            table = *line;
        else if (equals)
            read_cri_key(arena, table, arena_strndup(arena, *line, (size_t)(equals - *line)),
                         equals + strlen(" = "), &cri);
    }
    return cri;
}

static void add_containerd(struct reading *reading, const char *problem, const char *fix)
{
    add_finding(reading, STATE_READY, "runtime", fix, "containerd %s", problem);
}

static void examine_containerd(struct reading *reading)
{
    const struct host *host = reading->host;
    struct arena *arena = reading->arena;
    const char *dump;

    if (!host_program(host, "containerd"))
        return;
    if (host_run(host, (const char *[]){"containerd", "config", "dump", NULL}, &dump) < 0) {
        add_containerd(reading, "cannot read its configuration",
                       text_replace(arena, error_text(), "\n", ": "));
        return;
    }
    const struct cri cri = read_cri(arena, dump);
    /* Docker's containerd is set up so, and then only Docker's own settings count. */
    if (cri.is_disabled) {
        if (host_program(host, "kubelet") && !host_program(host, "crio"))
            add_containerd(reading, "has its CRI plugin disabled, so kubelet can start no pod",
                           "Take it out of disabled_plugins in /etc/containerd/config.toml.");
        return;
    }
    list_each (program, &cri.nvidia_programs)
        if (**program == '/' ? !host_has(host, *program + 1) : !host_program(host, *program))
            add_containerd(reading,
                           arena_printf(arena, "has a runtime whose %s is missing", *program),
                           "Install NVIDIA's container toolkit, or correct BinaryName.");
    if (cri.default_runtime && !strings_contain(&cri.runtimes, cri.default_runtime))
        add_containerd(reading,
                       arena_printf(arena,
                                    "has the default runtime %s, and no runtime of that name",
                                    cri.default_runtime),
                       "Define it, or change default_runtime_name. See `containerd config dump`.");
    if (cri.nvidia_programs.count > 0 || (cri.has_cdi && cri.reads_our_directory))
        return;
    add_containerd(
        reading,
        cri.has_cdi ? "does not read CDI specs from /run/cdi, and has no NVIDIA runtime"
                    : "has neither CDI nor an NVIDIA runtime",
        cri.has_cdi ? "Add /var/run/cdi to cdi_spec_dirs."
        : cri.knows_cdi
            ? "Set enable_cdi = true for the CRI plugin in /etc/containerd/config.toml; "
              "`containerd config dump` shows what counts."
            : "Upgrade containerd to 1.7 or later, or install NVIDIA's container toolkit.");
}

/* CRI-O has CDI from 1.23, unless its list of directories leaves ours out. Its files are searched.
 */
static void examine_crio(struct reading *reading)
{
    const char *text = configuration(reading->host, "etc/crio/crio.conf", "etc/crio/crio.conf.d");
    long release = release_of(reading->host, "crio");
    bool cdi = release >= 123 &&
               (!text_matches(text, "^[^#]*cdi_spec_dirs") || text_matches(text, "^[^#]*/run/cdi"));

    if (release >= 0 && !cdi && !text_matches(text, nvidia_runtime))
        add_finding(reading, STATE_READY, "runtime",
                    "Use CRI-O 1.23 or later, with /var/run/cdi in cdi_spec_dirs.",
                    "CRI-O has neither CDI nor an NVIDIA runtime");
}

void examine_containers(struct reading *reading)
{
    for (size_t i = 0; i < ARRAY_SIZE(toolkit_configurations); i++)
        if (text_matches(host_text(reading->host, toolkit_configurations[i]),
                         "^[ \t]*root *= *[\"']/" OPERATOR_ROOT "/?[\"']") &&
            host_list(reading->host, OPERATOR_ROOT).count == 0)
            add_finding(reading, STATE_READY, "toolkit-root",
                        "Set root = \"/\" there, and driver.enabled=false for the GPU Operator.",
                        "/%s looks for the driver in the empty /" OPERATOR_ROOT
                        ", and it is on the host",
                        toolkit_configurations[i]);
    examine_containerd(reading);
    examine_crio(reading);
}
