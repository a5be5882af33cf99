/* Whether kubelet waits for the driver, and its container runtime can reach that. */
#include "node/commands/commands.h"

struct service {
    const char *unit; /* NULL for a process that no unit runs */
    const char *text; /* its unit with the drop-ins, and its command line if it is running */
};

DEFINE_LIST(services, struct service);

/* What the node's own units and processes run. */

static const char *const unit_directories[] = {"usr/lib/systemd/system",
                                               "usr/local/lib/systemd/system", "run/systemd/system",
                                               "etc/systemd/system"};

/* A file of a later directory hides those of its name, and masks them if it is empty. */
static const char *unit_file(const struct host *host, const char *name)
{
    for (size_t i = ARRAY_SIZE(unit_directories); i-- > 0;) {
        const char *path = path_join(host->arena, unit_directories[i], name);
        if (root_has(host, path) || root_link(host, path))
            return host_text(host, path);
    }
    return "";
}

static struct strings list_everywhere(const struct host *host, const char *below)
{
    struct strings all = {0};

    list_each (directory, ARRAY(unit_directories))
        strings_each (name, root_list(host, path_join(host->arena, *directory, below)))
            strings_add_once(host->arena, &all, name);
    strings_sort(&all);
    return all;
}

static const char *unit_text(const struct host *host, const char *unit)
{
    const char *directory = arena_printf(host->arena, "%s.d", unit), *text = unit_file(host, unit);

    strings_each (name, list_everywhere(host, directory))
        if (*text && ends_with(name, ".conf"))
            text = arena_printf(host->arena, "%s\n%s", text,
                                unit_file(host, path_join(host->arena, directory, name)));
    return text_replace(host->arena, text, "\\\n", " ");
}

static const char *command_of(const struct host *host, const char *pid)
{
    autobuffer struct buffer words = {0};

    host_bytes(host, arena_printf(host->arena, "proc/%s/cmdline", pid), &words);
    for (size_t i = 0; i < words.size; i++)
        if (words.data[i] == '\0' || words.data[i] == '\n')
            words.data[i] = ' ';
    return arena_strdup(host->arena, buffer_text(&words));
}

static struct service service_of(const struct host *host, const char *pid, const char *command)
{
    strings_each (
        group, text_split(host->arena,
                          host_text(host, arena_printf(host->arena, "proc/%s/cgroup", pid)), "/\n"))
        if (ends_with(group, ".service"))
            return (struct service){
                group, arena_printf(host->arena, "%s\n%s", unit_text(host, group), command)};
    return (struct service){NULL, command};
}

/*
 * The processes whose command line matches the pattern. If there is none, the units with such an
 * ExecStart. The pattern starts at the program's name, without its directory.
 */
static struct services services_running(const struct host *host, const char *pattern)
{
    struct arena *arena = host->arena;
    const char *running = arena_printf(arena, "^([^ ]*/)?(%s)( |$)", pattern),
               *starting = arena_printf(arena, "^ExecStart=(.*[/ ])?(%s)( |$)", pattern);
    struct services found = {0};

    strings_each (pid, root_list(host, "proc")) {
        const char *command = strchr("123456789", *pid) ? command_of(host, pid) : "";
        if (*command && text_matches(command, running))
            list_add(arena, &found, service_of(host, pid, command));
    }
    if (found.count > 0)
        return found;
    strings_each (unit, list_everywhere(host, ".")) {
        const char *text = ends_with(unit, ".service") ? unit_text(host, unit) : "";
        if (*text && text_matches(text, starting))
            list_add(arena, &found, (struct service){unit, text});
    }
    return found;
}

/* The value of the last "NAME=VALUE", "NAME VALUE" or "NAME: VALUE" outside comments, or NULL. */
static const char *option_in(struct arena *arena, const char *text, const char *name)
{
    const char *value = NULL;

    strings_each (line, text_split(arena, text, "\n")) {
        const struct strings words = text_split(arena, *line == '#' ? "" : line, " \t=\"'");
        list_each (word, &words)
            if (text_equal(*word, name) || text_equal(after_prefix(*word, name), ":"))
                value = word[1];
    }
    return value;
}

static const char *const toolkit_configurations[] = {
    "etc/nvidia-container-runtime/config.toml",
    "usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml",
};

#define KUBELETS                                                                                   \
    "kubelet|kubelite|(k3s|rke2) +(server|agent)|k3s-(server|agent)|k0s +(worker|controller)|"     \
    "k8s\\.kubelet|microk8s\\.daemon-kubelite"

/* The distributions that bring their own containerd, by a pattern for their kubelet's service. */
static const struct distribution {
    const char *pattern, *settings, *containerd, *configuration;
} distributions[] = {
    {"k3s", "etc/rancher/k3s/config.yaml", "var/lib/rancher/k3s/data/current/bin/containerd",
     "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"},
    {"rke2", "etc/rancher/rke2/config.yaml", "var/lib/rancher/rke2/bin/containerd",
     "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"},
    {"k0s", "etc/k0s/k0s.yaml", "var/lib/k0s/bin/containerd", "/etc/k0s/containerd.toml"},
    {"microk8s", "var/snap/microk8s/current/args/kubelet", "snap/microk8s/current/bin/containerd",
     "/var/snap/microk8s/current/args/containerd.toml"},
    {"snap[./]k8s", "var/snap/k8s/common/args/kubelet", "snap/k8s/current/bin/containerd",
     "/etc/containerd/config.toml"},
};

/* The file's text, and that of the files in the drop-in directories. */
static const char *configuration(const struct host *host, const char *file, const char *directories)
{
    struct strings texts = strings_of(host->arena, host_text(host, file));

    strings_each (directory, text_split(host->arena, directories, " "))
        strings_each (name, root_list(host, directory))
            list_add(host->arena, &texts, host_text(host, path_join(host->arena, directory, name)));
    return strings_join(host->arena, &texts, "\n");
}

/* The first "1.7.24" in what `PROGRAM --version` prints, as 107; -1 without the program. */
static long release_of(const struct host *host, const char *program)
{
    const char *output;

    if (host_run(host, TEXTS(program, "--version"), &output) < 0)
        return -1;
    strings_each (word, text_split(host->arena, output, " \n")) {
        char *minor;
        if (!text_matches(word, "^v?[0-9]+\\.[0-9]+\\."))
            continue;
        long major = strtol(word + (*word == 'v'), &minor, 10);
        return major * 100 + strtol(minor + 1, NULL, 10);
    }
    return 0;
}

/* What a runtime's configuration says of running pods. */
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
        list_add(arena, &cri->runtimes, text_before(arena, name, "]"));
    } else if (text_equal(key, "BinaryName") && strstr(value, "nvidia")) {
        list_add(arena, &cri->nvidia_programs, value);
    }
}

static void read_crio_key(struct arena *arena, const char *table, const char *key,
                          const char *value, struct cri *cri)
{
    const char *runtime = after_prefix(table, "[crio.runtime.runtimes.");

    if (runtime)
        strings_add_once(arena, &cri->runtimes, text_before(arena, runtime, "]"));
    if (text_equal(key, "default_runtime"))
        cri->default_runtime = value;
    else if (text_equal(key, "cdi_spec_dirs"))
        cri->reads_our_directory = strstr(value, "/run/cdi");
    else if (text_equal(key, "runtime_path") && strstr(value, "nvidia"))
        list_add(arena, &cri->nvidia_programs, value);
}

typedef void key_reader(struct arena *arena, const char *table, const char *key, const char *value,
                        struct cri *cri);

/* Enough of TOML for both: a key to a line, but for lists, which may go on. */
static void read_keys(struct arena *arena, const char *text, key_reader *read_key, struct cri *cri)
{
    const char *table = "", *open = "";

    strings_each (
        line, text_split(arena, text_replace(arena, text_replace(arena, text, "\"", ""), "'", ""),
                         "\n")) {
        const char *whole =
            text_trim(arena, arena_printf(arena, "%s %.*s", open, (int)strcspn(line, "#"), line));
        const char *equals = strchr(whole, '=');
        open = text_matches(whole, "= *\\[[^]]*$") ? whole : "";
        if (*whole == '[')
            table = whole;
        else if (equals && !*open)
            read_key(arena, table,
                     text_trim(arena, arena_strndup(arena, whole, (size_t)(equals - whole))),
                     text_trim(arena, equals + 1), cri);
    }
}

#define add_runtime(reading, ...) add_finding(reading, STATE_READY, "runtime", __VA_ARGS__)

/* The same for each runtime. `cdi_cure` is for one that has no CDI. */
static void examine_cri(struct reading *reading, const char *name, const char *file,
                        const struct cri *cri, const char *cdi_cure)
{
    const struct host *host = reading->host;
    struct arena *arena = reading->arena;

    list_each (program, &cri->nvidia_programs)
        if (**program == '/' ? !root_has(host, *program + 1) : !host_program(host, *program))
            add_runtime(
                reading,
                arena_printf(
                    arena, "Install NVIDIA's container toolkit, or correct the path in %s.", file),
                "%s has a runtime whose %s is missing", name, *program);
    if (cri->default_runtime && !strings_contain(&cri->runtimes, cri->default_runtime))
        add_runtime(reading, arena_printf(arena, "Define it, or change the default in %s.", file),
                    "%s has the default runtime %s, and no runtime of that name", name,
                    cri->default_runtime);
    if (cri->nvidia_programs.count > 0 || (cri->has_cdi && cri->reads_our_directory))
        return;
    if (cri->has_cdi)
        add_runtime(reading, arena_printf(arena, "Add /var/run/cdi to cdi_spec_dirs in %s.", file),
                    "%s does not read CDI specs from /run/cdi, and has no NVIDIA runtime", name);
    else
        add_runtime(reading, cdi_cure, "%s has neither CDI nor an NVIDIA runtime", name);
}

static void examine_containerd(struct reading *reading, const char *program, const char *file,
                               bool has_kubelet)
{
    struct arena *arena = reading->arena;
    const char *dump;
    struct cri cri = {0};

    if (!program || access(program, X_OK) < 0 || (file && !root_has(reading->host, file + 1))) {
        add_skipped(reading,
                    "the container runtime: there is no containerd, or it has not been set up yet");
        return;
    }
    const char *argv[] = {program, "--config", file, "config", "dump", NULL};
    if (!file)
        argv[2] = program;
    if (process_expect(arena, file ? argv : argv + 2, &dump) < 0) {
        add_runtime(reading, text_replace(arena, error_text(), "\n", ": "),
                    "containerd cannot read its configuration");
        return;
    }
    file = file ?: "/etc/containerd/config.toml";
    read_keys(arena, dump, read_cri_key, &cri);
    if (cri.is_disabled && has_kubelet)
        add_runtime(reading, arena_printf(arena, "Take it out of disabled_plugins in %s.", file),
                    "containerd has its CRI plugin disabled, so kubelet can start no pod");
    else if (cri.is_disabled)
        add_skipped(
            reading,
            "the container runtime: containerd serves only Docker, whose own settings count");
    else
        examine_cri(
            reading, "containerd", file, &cri,
            cri.knows_cdi
                ? arena_printf(
                      arena, "Set enable_cdi = true for the CRI plugin in %s, or in its template.",
                      file)
                : "Upgrade containerd to 1.7 or later, or install NVIDIA's container toolkit.");
}

static void examine_own_containerd(struct reading *reading, bool has_kubelet)
{
    const struct services daemons = services_running(reading->host, "containerd");
    const char *file = NULL;

    list_each (daemon, &daemons)
        if (text_equal(daemon->unit, "containerd.service")) {
            file = option_in(reading->arena, daemon->text, "--config");
            file = file ?: option_in(reading->arena, daemon->text, "-c");
        }
    examine_containerd(reading, host_program(reading->host, "containerd"),
                       file && *file == '/' ? file : NULL, has_kubelet);
}

/* CRI-O has CDI from 1.23. */
static void examine_crio(struct reading *reading)
{
    const long release = release_of(reading->host, "crio");
    struct cri cri = {.has_cdi = release >= 123,
                      .reads_our_directory = true,
                      .runtimes = text_split(reading->arena, "runc crun", " ")};

    if (release < 0) {
        add_skipped(reading, "the container runtime: crio does not tell its version");
        return;
    }
    read_keys(reading->arena,
              configuration(reading->host, "etc/crio/crio.conf", "etc/crio/crio.conf.d"),
              read_crio_key, &cri);
    examine_cri(reading, "CRI-O", "/etc/crio", &cri, "Use CRI-O 1.23 or later.");
}

/* From its flags, the files that they come from, and its configuration. NULL for the default. */
static const char *endpoint_of(const struct host *host, const struct service *kubelet,
                               const struct distribution *distribution)
{
    static const char *const names[] = {"--container-runtime-endpoint",
                                        "container-runtime-endpoint", "--cri-socket",
                                        "containerRuntimeEndpoint"};
    struct arena *arena = host->arena;
    const char *own = option_in(arena, kubelet->text, "--config"), *endpoint = NULL;
    const char *text =
        arena_printf(arena, "%s\n%s\n%s", host_text(host, own && *own == '/' ? own + 1 : ""),
                     host_text(host, distribution ? distribution->settings
                                                  : "var/lib/kubelet/kubeadm-flags.env"),
                     kubelet->text);

    for (size_t i = 0; i < ARRAY_SIZE(names) && !endpoint; i++)
        endpoint = option_in(arena, text, names[i]);
    return endpoint;
}

static void examine_runtime_of(struct reading *reading, const struct service *kubelet)
{
    const struct distribution *distribution = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(distributions); i++)
        if (text_matches(kubelet->text, arena_printf(reading->arena, "^(ExecStart=)?[^=#]*%s",
                                                     distributions[i].pattern)))
            distribution = &distributions[i];
    const char *endpoint = endpoint_of(reading->host, kubelet, distribution);
    if (distribution && (!endpoint || text_matches(endpoint, "/(k3s|k0s|snap)/|SNAP") ||
                         starts_with(distribution->pattern, "snap")))
        examine_containerd(reading, host_path(reading->host, distribution->containerd),
                           distribution->configuration, true);
    else if (!endpoint || ends_with(endpoint, "/containerd/containerd.sock"))
        examine_own_containerd(reading, true);
    else if (ends_with(endpoint, "/crio.sock"))
        examine_crio(reading);
    else
        add_skipped(reading, "the container runtime: kubelet uses the one at %s", endpoint);
}

static void examine_gate(struct reading *reading, const struct service *kubelet)
{
    if (!node_has_units(reading->node) ||
        text_matches(kubelet->text, "^ExecStartPre=.*nvbuild-node gate "))
        return;
    if (!kubelet->unit)
        add_finding(reading, STATE_READY, "gate",
                    "Order whatever starts it after nvidia-ready.service.",
                    "a kubelet runs outside any service, so it does not wait for the driver");
    else
        add_finding(
            reading, STATE_READY, "gate",
            arena_printf(reading->arena,
                         "Copy /usr/lib/systemd/system/kubelet.service.d/90-nvbuild.conf to "
                         "/etc/systemd/system/%s.d/, and run `systemctl daemon-reload`.",
                         kubelet->unit),
            "%s runs a kubelet, and does not wait for the driver", kubelet->unit);
}

/* It ranks below the spec in /run/cdi, and still counts for each name that it alone has. */
static void examine_static_specs(struct reading *reading)
{
    strings_each (name, root_list(reading->host, "etc/cdi")) {
        const char *text = host_text(reading->host, path_join(reading->arena, "etc/cdi", name));
        if (text_matches(name, "\\.(json|yaml)$") &&
            text_matches(text, "libcuda\\.so\\.[0-9]{3}") && !strstr(text, reading->node->version))
            add_finding(reading, STATE_READY, "cdi",
                        "Remove it; the spec in /run/cdi is kept up to date.",
                        "the CDI spec /etc/cdi/%s is for another driver", name);
    }
}

void examine_containers(struct reading *reading)
{
    for (size_t i = 0; i < ARRAY_SIZE(toolkit_configurations); i++)
        if (text_matches(host_text(reading->host, toolkit_configurations[i]),
                         "^[ \t]*root *= *[\"']/" OPERATOR_ROOT "/?[\"']") &&
            root_list(reading->host, OPERATOR_ROOT).count == 0)
            add_finding(reading, STATE_READY, "toolkit-root",
                        "Set root = \"/\" there, and driver.enabled=false for the GPU Operator.",
                        "/%s looks for the driver in the empty /" OPERATOR_ROOT
                        ", and it is on the host",
                        toolkit_configurations[i]);
    examine_static_specs(reading);
    const struct services kubelets = services_running(reading->host, KUBELETS);
    list_each (kubelet, &kubelets)
        examine_gate(reading, kubelet);
    if (kubelets.count > 0)
        examine_runtime_of(reading, kubelets.items);
    else if (host_program(reading->host, "crio"))
        examine_crio(reading);
    else
        examine_own_containerd(reading, host_program(reading->host, "kubelet"));
}
