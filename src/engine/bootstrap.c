#include "engine/artifacts.h"

#include "builtin/builtin.h"
#include "pack/plan.h"

/* `text` must end with a newline, and have no line that is `mark`. */
static const char *here_document(struct arena *arena, const char *command, const char *mark,
                                 const char *text)
{
    return arena_printf(arena, "%s <<'%s'\n%s%s\n", command, mark, text, mark);
}

/* The shell commands that hand the artifact at $file, and the plan, to the artifact's own agent. */
static int shell_install_steps(struct arena *arena, const struct artifact *artifact,
                               const struct plan *plan, const char **ret)
{
    automapping struct mapping index = {0};
    struct partitions partitions = {0};
    const char *command = "install_tarball";

    TRY(artifact_map(artifact, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME, &index));
    if (!index.data || !memmem(index.data, index.size, INSTALLER_LINE, strlen(INSTALLER_LINE)))
        return fail(STATUS_INPUT,
                    "%s is from nvbuild 0.1.0, whose agent cannot install it\n"
                    "Build it again from its lock.",
                    artifact->name);
    if (artifact->verity.root_hash)
        TRY(partitions_read(arena, artifact->file_fd, artifact->name, &partitions));
    const long long offset = partitions.count > 0 ? partitions.items[0].content.offset : 0;
    if (plan->is_extension)
        command = arena_printf(arena, "install_extension %lld", offset);
    *ret = here_document(arena, command, "PLAN", plan_render(arena, plan));
    return 0;
}

#define UNIT "nvbuild-bootstrap.service"
#define UNITS_DIRECTORY "/etc/systemd/system/"
#define SCRIPT_PATH "/etc/nvbuild/bootstrap.sh"

static const char gate[] =
    "[Service]\nExecStartPre=/usr/bin/test -e /var/lib/nvbuild/bootstrapped\n";

struct bootstrap {
    struct arena *arena;
    const struct lock *lock;
    const char *url;
    struct hash sha256;
    struct strings kubelets; /* units */
    bool holds_kubelets, holds_kernel, is_for_ignition;
    const char *script, *unit;
};

static int make_texts(struct bootstrap *bootstrap, const struct artifact *artifact)
{
    struct arena *arena = bootstrap->arena;
    const struct lock *lock = bootstrap->lock;
    const char *steps;
    struct plan plan;

    TRY(plan_make(arena, artifact, false, &plan));
    if (!plan.is_extension && lock->quirks.read_only_usr)
        return fail(STATUS_TARGET, "on %s, /usr is read-only\nBuild with --format sysext.",
                    lock->os_id);
    if (!plan.is_extension && bootstrap->is_for_ignition)
        log_warning("most systems with Ignition have a read-only /usr, and need --format sysext");
    plan.holds_kernel = bootstrap->holds_kernel;
    list_each (planned, &plan.files) {
        const char *directory = path_name(path_parent(arena, planned->file.path));
        const char *names = arena_printf(arena, "%s%s", planned->file.path, planned->from ?: "");
        if (text_matches(names, "[^A-Za-z0-9._+~/-]") ||
            (planned->text &&
             (!ends_with(planned->text, "\n") || text_matches(planned->text, "^END$"))))
            return fail(STATUS_INPUT, "%s holds %s, which cannot go into a script", artifact->name,
                        planned->file.path);
        if (ends_with(directory, ".service.d"))
            strings_add_once(arena, &bootstrap->kubelets, without_suffix(arena, directory, ".d"));
    }
    list_each (file, &artifact->manifest.files) {
        const char *directory = path_name(path_parent(arena, file->path));
        if (!plan.is_extension && ends_with(directory, ".service.d") && text_is_word(directory))
            strings_add_once(arena, &bootstrap->kubelets, without_suffix(arena, directory, ".d"));
    }
    TRY(shell_install_steps(arena, artifact, &plan, &steps));
    /* The URL comes last, as it may have anything in it. */
    const char *const values[][2] = {
        {"# @STEPS@\n", steps},
        {"@UNIT@", plan.is_extension ? "nvbuild-sysext.service" : "nvidia-start.service"},
        {"@SHA256@", bootstrap->sha256.hex},
        {"@SYSTEM@",
         arena_printf(arena, "%s:%s %s", lock->os_id, lock->os_version, lock->arch->name)},
        {"@URL@", text_replace(arena, bootstrap->url, "'", "'\\''")},
    };
    bootstrap->script = builtin_find("builder/bootstrap/install.sh")->data;
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        bootstrap->script = text_replace(arena, bootstrap->script, values[i][0], values[i][1]);
    bootstrap->unit = text_replace(arena, builtin_find("builder/bootstrap/" UNIT)->data,
                                   "@KUBELETS@", strings_join(arena, &bootstrap->kubelets, " "));
    return 0;
}

/* bootcmd, since write_files and runcmd come too late to get ahead of an enabled kubelet. */
static const char *as_cloud_config(const struct bootstrap *bootstrap)
{
    struct arena *arena = bootstrap->arena;
    struct strings parts = {0};

    strings_add(
        arena, &parts, "if [ ! -e /var/lib/nvbuild/bootstrapped ]; then\n",
        here_document(arena, "install -Dm600 /dev/stdin " SCRIPT_PATH, "END", bootstrap->script),
        here_document(arena, "install -Dm644 /dev/stdin " UNITS_DIRECTORY UNIT, "END",
                      bootstrap->unit));
    if (bootstrap->holds_kubelets)
        strings_add(arena, &parts,
                    arena_printf(arena, "for unit in %s; do\n",
                                 strings_join(arena, &bootstrap->kubelets, " ")),
                    here_document(arena,
                                  "install -Dm644 /dev/stdin " UNITS_DIRECTORY
                                  "$unit.d/89-nvbuild.conf",
                                  "END", gate),
                    "done\n");
    strings_add(arena, &parts, "systemctl daemon-reload\n", "systemctl start --no-block " UNIT "\n",
                "fi");
    const char *indented = text_replace(arena, strings_join(arena, &parts, ""), "\n", "\n  ");
    return arena_printf(arena, "#cloud-config\nbootcmd:\n- |\n  %s\n",
                        text_replace(arena, indented, "\n  \n", "\n\n"));
}

static const char *as_ignition(const struct bootstrap *bootstrap)
{
    struct arena *arena = bootstrap->arena;
    json_t *units =
        json_pack("[{ss sb ss}]", "name", UNIT, "enabled", true, "contents", bootstrap->unit);

    list_each (kubelet, &bootstrap->kubelets)
        if (bootstrap->holds_kubelets)
            json_array_append_new(units, json_pack("{ss s[{ss ss}]}", "name", *kubelet, "dropins",
                                                   "name", "89-nvbuild.conf", "contents", gate));
    if (bootstrap->lock->quirks.driver_unit)
        json_array_append_new(
            units, json_pack("{ss sb}", "name", bootstrap->lock->quirks.driver_unit, "mask", true));
    autojson json_t *config = must_allocate(json_pack(
        "{s{ss} s{s[{ss si sb s{ss+}}]} s{so}}", "ignition", "version", "3.3.0", "storage", "files",
        "path", SCRIPT_PATH, "mode", 0600, "overwrite", true, "contents", "source", "data:;base64,",
        base64_encode(arena, bootstrap->script, strlen(bootstrap->script)), "systemd", "units",
        units));
    return json_render(arena, config);
}

int bootstrap_user_data(struct arena *arena, const struct artifact *artifact, const char *url,
                        const char *kind, bool holds_kernel, const char **ret)
{
    const struct manifest *manifest = &artifact->manifest;
    struct bootstrap bootstrap = {
        .arena = arena,
        .lock = &manifest->lock,
        .url = url,
        .is_for_ignition = text_equal(kind, "ignition"),
        .holds_kernel = holds_kernel,
        .holds_kubelets = node_setting_is_on(&manifest->lock.settings, "kubelet_waits"),
    };

    if (!manifest->format->plan_install || !artifact_is_file(artifact))
        return fail(STATUS_USAGE,
                    "%s is not a tarball or a system extension\nName such an artifact's own file.",
                    artifact->name);
    TRY(sha256_of_file(artifact->file_fd, artifact->name, &bootstrap.sha256));
    TRY(make_texts(&bootstrap, artifact));
    *ret = bootstrap.is_for_ignition ? as_ignition(&bootstrap) : as_cloud_config(&bootstrap);
    return 0;
}
