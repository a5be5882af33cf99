/* Whether container runtimes can reach the driver. Their TOML files are searched, not parsed. */
#include "node/doctor.h"

#include "base/pattern.h"

#define OPERATOR_ROOT "run/nvidia/driver"

static const char *const toolkit_configurations[] = {
    "etc/nvidia-container-runtime/config.toml",
    "usr/local/nvidia/toolkit/.config/nvidia-container-runtime/config.toml",
};

static const char nvidia_runtime[] = "^[^#]*(runtimes\\.[\"']?nvidia|nvidia-container-runtime)";

/* The file's text, and that of the files in the drop-in folders. */
static const char *configuration(const struct host *host, const char *file, const char *folders)
{
    struct strings texts = {0}, names = text_split(host->arena, folders, " ");

    list_add(host->arena, &texts, host_text(host, file));
    list_each (folder, &names) {
        struct strings files = host_list(host, *folder);
        list_each (name, &files)
            list_add(host->arena, &texts, host_text(host, path_join(host->arena, *folder, *name)));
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

/* containerd has CDI from 1.7, and has it on by default from 2.0. */
static void examine_containerd(struct examination *examination)
{
    const char *text =
        configuration(examination->host, "etc/containerd/config.toml", "etc/containerd/conf.d");
    long release = release_of(examination->host, "containerd");
    bool cdi = release >= 200 ? !text_matches(text, "^[^#]*enable_cdi *= *false")
                              : release >= 107 && text_matches(text, "^[^#]*enable_cdi *= *true");

    if (release >= 0 && !cdi && !text_matches(text, nvidia_runtime))
        add_finding(
            examination, "runtime",
            release >= 107
                ? "Set enable_cdi = true for the CRI plugin in /etc/containerd/config.toml."
                : "Upgrade containerd to 1.7 or later, or install NVIDIA's container toolkit.",
            "containerd has neither CDI nor an NVIDIA runtime");
}

/* CRI-O has CDI from 1.23, unless its list of folders leaves ours out. */
static void examine_crio(struct examination *examination)
{
    const char *text =
        configuration(examination->host, "etc/crio/crio.conf", "etc/crio/crio.conf.d");
    long release = release_of(examination->host, "crio");
    bool cdi = release >= 123 &&
               (!text_matches(text, "^[^#]*cdi_spec_dirs") || text_matches(text, "^[^#]*/run/cdi"));

    if (release >= 0 && !cdi && !text_matches(text, nvidia_runtime))
        add_finding(examination, "runtime",
                    "Use CRI-O 1.23 or later, with /var/run/cdi in cdi_spec_dirs.",
                    "CRI-O has neither CDI nor an NVIDIA runtime");
}

void examine_containers(struct examination *examination)
{
    for (size_t i = 0; i < ARRAY_SIZE(toolkit_configurations); i++)
        if (text_matches(host_text(examination->host, toolkit_configurations[i]),
                         "^[ \t]*root *= *[\"']/" OPERATOR_ROOT "/?[\"']") &&
            host_list(examination->host, OPERATOR_ROOT).count == 0)
            add_finding(examination, "toolkit-root",
                        "Set root = \"/\" there, and driver.enabled=false for the GPU Operator.",
                        "/%s looks for the driver in the empty /" OPERATOR_ROOT
                        ", and it is on the host",
                        toolkit_configurations[i]);
    examine_containerd(examination);
    examine_crio(examination);
}
