/*
 * `nvidia-driver`, as the GPU Operator's driver pod runs it: privileged, with the node's processes
 * in sight and its /run/nvidia shared. Nothing here unloads a driver that is in use.
 */
#include <sys/mount.h>

#include "node/commands/commands.h"
#include "node/driver/driver.h"

#define RUN_DIRECTORY "run/nvidia"
#define DRIVER_ROOT RUN_DIRECTORY "/driver"
#define PID_FILE RUN_DIRECTORY "/nvidia-driver.pid"

/* With the pod's DRIVER_CONFIG_DIGEST in here, the Operator's driver manager evicts nothing. */
#define STATE_FILE RUN_DIRECTORY "/nvidia-driver.state"
#define DAEMONS_FILE RUN_DIRECTORY "/validations/.driver-daemons-status"

/* Those that the Operator's driver manager can unload. Any other that holds the driver stops it. */
static const char managed_modules[] =
    "nvidia nvidia_uvm nvidia_modeset nvidia_peermem nvidia_fs nvidia_vgpu_vfio gdrdrv";

/* The Operator's own components write the CDI spec and the labels. */
static struct strings pod_settings(const struct host *host)
{
    struct arena *arena = host->arena;
    struct strings files = root_list(host, "drivers"), settings = {0};

    strings_add(arena, &settings, "cdi=no", "labels=no", "require_gpu=yes",
                strings_contain(&files, "nvidia-drm.conf") ? "drm=yes" : "drm=no");
    if (word_in(getenv("KERNEL_MODULE_TYPE") ?: "", "open proprietary"))
        strings_printf(arena, &settings, "flavor=%s", getenv("KERNEL_MODULE_TYPE") ?: "");
    list_each (file, &files) {
        if (!text_has_form(*file, "nvidia[a-z-]*\\.conf"))
            continue;
        struct strings lines =
            text_split(arena, host_text(host, path_join(arena, "drivers", *file)), "\r\n");
        struct strings options = strings_select(arena, line, &lines, **line != '#', *line);
        strings_printf(arena, &settings, "options.%.*s=%s", (int)strcspn(*file, "."), *file,
                       strings_join(arena, &options, " "));
    }
    return settings;
}

static int lock_pid_file(const struct host *host)
{
    const char *path = host_path(host, PID_FILE),
               *pid = arena_printf(host->arena, "%d\n", getpid());

    TRY(make_directories(host_path(host, RUN_DIRECTORY), 0755));
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0)
        return fail(STATUS_OTHER, "cannot open %s: %m", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 || ftruncate(fd, 0) < 0)
        return fail(STATUS_OTHER, "another driver pod holds %s\nWait for it to end.", path);
    TRY(fd_write_all(fd, path, pid, strlen(pid)));
    return take_fd(&fd);
}

/* Lazily: running jobs keep the libraries that were mounted into them. */
static void unmount_root(const struct host *host)
{
    while (umount2(host_path(host, DRIVER_ROOT), MNT_DETACH) == 0)
        ;
}

static int mount_root(const struct host *host)
{
    const char *target = host_path(host, DRIVER_ROOT);

    unmount_root(host);
    TRY(make_directories(target, 0755));
    /* Mounts below /sys stay out of the copy, as unmounting that would reach the node's. */
    if (mount(NULL, "/sys", NULL, MS_UNBINDABLE | MS_REC, NULL) < 0 ||
        mount(NULL, "/sys", NULL, MS_PRIVATE, NULL) < 0)
        return fail(STATUS_TARGET, "cannot keep /sys out of %s: %m\nThe pod must be privileged.",
                    target);
    if (mount(host_path(host, ""), target, NULL, MS_BIND | MS_REC, NULL) < 0)
        return fail(STATUS_TARGET, "cannot mount %s: %m\nThe pod must be privileged.", target);
    return 0;
}

/* The pod's /lib/firmware is a directory of the node, which outlasts the pod as the driver does. */
static int publish_firmware(const struct node *node)
{
    const struct host *host = &node->host;

    list_each (firmware, &node->firmware) {
        const char *copy = host_path(host, *firmware + strlen("usr/"));
        autoclose int fd = TRY(file_open(host_path(host, *firmware)));
        autopending struct pending_file file = PENDING_FILE_INIT;
        TRY(make_directories(path_parent(host->arena, copy), 0755));
        TRY(pending_open(&file, copy, 0644));
        TRY(extent_copy(extent_of_file(fd), copy, file.fd));
        TRY(pending_commit(&file));
    }
    return driver_point_at_firmware(host, "/" DRIVER_ROOT "/lib/firmware");
}

static int serve(struct node *node)
{
    const struct host *host = &node->host;
    const char *digest = getenv("DRIVER_CONFIG_DIGEST") ?: "",
               *stored = host_text(host, STATE_FILE);
    const struct strings settings = pod_settings(host);

    TRY(node_override(node, &settings));
    TRY(host_write(host, POD_CONF_PATH, strings_join(host->arena, &settings, "\n")));
    TRY(mount_root(host));
    TRY(publish_firmware(node));
    /* Another digest means other module options, which only a reload applies. */
    if (*stored && !text_equal(stored, digest))
        TRY(node_stop(host));
    TRY(node_start(host, (struct start_options){0}));
    TRY(host_write(host, STATE_FILE, arena_printf(host->arena, "%s\n", digest)));
    TRY(daemons_start(node));
    TRY(node_refresh(host));
    TRY(host_write(host, DAEMONS_FILE, "Ready\n"));
    log_line("ready", "waiting for a signal");
    return daemons_watch(node);
}

static int run_init(struct node *node)
{
    autoclose int lock_fd = TRY(lock_pid_file(&node->host));

    TRY(host_write(&node->host, DAEMONS_FILE, "NotReady\n"));
    int result = serve(node);
    daemons_stop();
    driver_unload_users(node, managed_modules);
    unmount_root(&node->host);
    unlink(host_path(&node->host, DAEMONS_FILE));
    if (result == 0)
        log_line("stop", "the driver stays loaded, for running jobs and for the next pod");
    return result;
}

static int load_peermem(struct node *node)
{
    const struct host *host = &node->host;
    const char *rdma = text_equal(getenv("USE_HOST_MOFED") ?: "", "true")
                           ? "sys/module/mlx5_core"
                           : "run/mellanox/drivers/.driver-ready";
    struct strings settings = pod_settings(host);

    log_line("peermem", "waiting for /%s and the driver", rdma);
    while (!root_has(host, rdma) || !root_has(host, "sys/module/nvidia_uvm")) {
        TRY(interrupt_check());
        sleep(1);
    }
    list_add(host->arena, &settings, "peermem=yes");
    TRY(node_override(node, &settings));
    TRY(driver_load(node, driver_loaded(host).flavor));
    while (!interrupt_signal())
        sleep(1);
    return 0;
}

int node_operator(const struct host *host, const char *command)
{
    struct host pod = *host;
    struct node node;

    if (!word_in(command, "init reload_nvidia_peermem probe_nvidia_peermem"))
        return fail(STATUS_USAGE,
                    "usage: nvidia-driver init | reload_nvidia_peermem | probe_nvidia_peermem");
    if (text_equal(command, "probe_nvidia_peermem"))
        return root_has(host, "sys/module/mlx5_core") &&
                       !root_has(host, "sys/module/nvidia_peermem")
                   ? fail(STATUS_OTHER, "nvidia-peermem is not loaded")
                   : 0;
    /* The image has only the driver's modules; the node's modprobe loads what they need. */
    pod.outer = *host->root ? NULL : "/proc/1/root";
    interrupt_catch();
    TRY(node_open(&pod, &node));
    return text_equal(command, "init") ? run_init(&node) : load_peermem(&node);
}
