/*
 * The agent's commands. STATUS_OTHER means that waiting may help; STATUS_USAGE, STATUS_TARGET and
 * STATUS_INPUT that it will not.
 */
#pragma once

#include "node/health/health.h"

struct start_options {
    bool with_health;  /* else it asks the GPUs no more than it must, and a refresh is to follow */
    bool has_switched; /* another driver's agent has just chosen this one */
};

int node_start(const struct host *host, struct start_options options);

/* Waits for a fabric that is being set up, and publishes the node as it is. It loads nothing. */
int node_refresh(const struct host *host);

/* For the timer. Where the driver has not been started, it only writes the metrics. */
int node_refresh_if_started(const struct host *host);

/* node_refresh(), which returns 1 in place of waiting these seconds. */
int node_refresh_once(const struct host *host);
enum {
    TRAINING_POLL_SECONDS = 2
};

int node_stop(const struct host *host);

/* Installs the artifact `file`, unpacked or mounted at `tree`, by the plan on stdin. */
int node_install(const struct host *host, const char *tree, const char *file);

struct update_options {
    bool force, replaces, is_dry_run, json;
};

/* Installs a tarball that has this hash. */
int node_update(const struct host *host, const char *file, const char *sha256,
                struct update_options options);

/* Removes what tarballs and extensions have brought. */
int node_uninstall(const struct host *host);

/* For a package's scripts: the store's directory of this name has come, or has gone. */
int node_package(const struct host *host, const char *name, bool is_added);

/* For a package's first script: fails unless the node takes this signer's builds. */
int node_check_signer(const struct host *host, const char *signer);

/* For the hooks of apt and dnf; see installer/guard.h. */
int node_guard(const struct host *host, const char *hook);

/* Rejects the build in use for the one before, or ends that. It loads and unloads nothing. */
int node_rollback(const struct host *host, bool undoes, bool force);

/* Has systemd start the driver from a system extension, or says why none is merged. */
int node_activate(const struct host *host);

/* Keeps the driver's daemons running until a signal comes, where there is no systemd. */
int node_daemons(const struct host *host);

/* Starts one of them, for its unit. Once it is ready, it is in the background. */
int node_daemon(const struct host *host, const char *program);

/* The GPU Operator's `nvidia-driver COMMAND`. */
int node_operator(const struct host *host, const char *command);

/* These print a report, and return 1 if it shows that something is wrong, else 0. */
int node_status(const struct host *host, bool json);
int node_health(const struct host *host, bool json);
int node_doctor(const struct host *host, bool json);

/* node_health() with the opposite status, as node-problem-detector takes 1 for True. */
int node_condition(const struct host *host);

int node_metrics(const struct host *host);

/* `arguments` start with the word retry. Returns the command's last exit status. */
int node_retry(struct arena *arena, int count, char *const *arguments);

/* What the doctor looks at beyond a reading. None of it bears on the node's state. */
void examine_containers(struct reading *reading);

/* Runs before kubelet's unit starts. Fails, and remembers the unit, if it has to wait. */
int gate_pass(const struct host *host, const char *unit);

/* Starts the units that the gate has turned away. */
void gate_release(const struct host *host);
