/*
 * What nvbuild and nvbuild-node agree on: the files that the one packs and the other reads, and
 * the settings. Paths are relative to the node's root. docs/node.md describes them.
 */
#pragma once

#include "base/base.h"

#define NODE_DATA_DIRECTORY "usr/lib/nvbuild"
#define METADATA_DIRECTORY "usr/share/nvbuild"
#define CERTIFICATE_NAME "signing-cert.der"
#define MANIFEST_NAME "manifest.json"
#define MANIFEST_SIGNATURE_NAME MANIFEST_NAME ".p7s"
#define MANIFEST_PATH METADATA_DIRECTORY "/" MANIFEST_NAME
#define HOST_UNITS "etc/systemd/system/"

/* What `systemctl enable nvidia-start` would make. */
#define ENABLING_LINK HOST_UNITS "multi-user.target.wants/nvidia-start.service"
#define ENABLING_TARGET "/usr/lib/systemd/system/nvidia-start.service"

#define AGENT_PATH "usr/bin/nvbuild-node"

/* The installed parts of builds; installer/store.h says more. */
#define STORE_DIRECTORY NODE_DATA_DIRECTORY "/drivers"
#define STORE_LIST STORE_DIRECTORY "/list"
#define STORE_SIGNER STORE_DIRECTORY "/signer"
#define STORE_REJECTED STORE_DIRECTORY "/rejected"
#define PACKAGE_NAME_START "nvbuild-nvidia-"
#define CURRENT_LINK NODE_DATA_DIRECTORY "/current"

/* Talos and GKE keep /usr to themselves, so their formats have lib/nvbuild below these. */
#define TALOS_PREFIX "usr/local"
#define GKE_PREFIX "home/kubernetes/bin/nvidia"

/* Where `install` keeps an agent for a system extension, which may fail to merge. */
#define HOST_AGENT_PATH "opt/nvbuild/nvbuild-node"
#define EXTENSIONS_DIRECTORY "var/lib/extensions"
#define VERITY_CERTIFICATES "etc/verity.d/nvbuild-" /* how their paths start */

/*
 * Lines of tab-separated fields:
 *   driver VERSION
 *   format NAME
 *   installer VERSION                           of the plans that this agent can install
 *   store VERSION                               of the store in which it can choose a driver
 *   system ID VERSION ARCHITECTURE              what the artifact is for
 *   trait NAME VALUE                            how the format differs from a plain install
 *   daemon PROGRAM UNIT HARDWARE holds|free|manual COMPONENT TITLE [ARGUMENT...]
 *   packaged-at PATH                            where NVIDIA's own package puts the daemon above
 *   ready-at PATH                               it does not fork, and makes this once it is ready
 *   configured-by PATH [LINE...]                its file, and the lines that replace their keys'
 *   module PATH KERNEL FLAVOR NAME [DEPENDS]    in load order, but each after its DEPENDS
 *   softdep NAMES                               what the module above uses if it is there
 *   library PATH [SONAME]; likewise tool and firmware
 *   config PATH NAME; likewise data             the driver's, named as below /etc and /usr/share
 *   package KERNEL PATTERN NAME                 has the kernel's own modules that match first
 */
#define NODE_INDEX_NAME "index"

/* Beside the index: a directory with more of its lines, in a file from each package of modules. */
#define NODE_KERNELS_NAME "kernels"

#define INSTALLER_LINE "installer\t1\n"
#define STORE_LINE "store\t1\n"
#define TRAIT(name, value) "trait\t" name "\t" value "\n"
#define TRAIT_OWN_LIBRARIES "own-libraries"        /* the node's linker cache need not show them */
#define TRAIT_FIRMWARE_DIRECTORY "firmware-folder" /* where the kernel must be told to look */
#define TRAIT_LOADED_BY "loaded-by"     /* what loads modules and firmware in the agent's place */
#define TRAIT_LOAD_ADVICE "load-advice" /* what to do if that has not happened */

/* Lines of "DEVICE SUBSYSTEM SUPPORT NAME", with tabs; ids in lower-case hexadecimal, or "-". See
 * GUEST_ROW. */
#define NODE_GPUS_NAME "gpus"

/* A GPU's SUPPORT is one of these, or the branch that last supported it, such as "470.xx". */
#define SUPPORT_CHOICES "open proprietary both"

/* Beside the index: a directory for libraries that must not shadow the system's. */
#define PRIVATE_LIBRARIES "lib"

/* The artifact's defaults, and the node's own settings. */
#define NODE_CONF_NAME "node.conf"
#define NODE_CONF_PATH "etc/nvbuild/" NODE_CONF_NAME

/* What the agent remembers until the next boot. */
#define STATE_DIRECTORY "run/nvbuild"
#define VGPU_MARK                                                                                  \
    STATE_DIRECTORY "/vgpu" /* for users, who cannot tell a vGPU by its capabilities */
#define LOADED_FILE STATE_DIRECTORY "/loaded"

/* The node's labels, one a line: for kubelet, and for Node Feature Discovery. */
#define LABELS_FILE STATE_DIRECTORY "/labels"
#define FEATURE_FILE "etc/kubernetes/node-feature-discovery/features.d/nvbuild"

#define LABEL_PREFIX "nvidia.com/nvbuild."

/* node_exporter's text file, and where the agent notes that file's path. */
#define METRICS_NAME "nvbuild.prom"
#define METRICS_PLACE_FILE STATE_DIRECTORY "/metrics-file"

/* Keeps the memory of Grace boards' GPUs out of what Kubernetes counts as the node's. */
#define COHERENT_MEMORY_OPTION "NVreg_CoherentGPUMemoryMode=driver"

/* The kernel's own modules through which the daemons reach the switches behind a bridge. */
#define BRIDGE_MODULES "mlx5_ib ib_umad"

/* In the agent's help, and so in its file, each before a version that the SBOM takes. */
#define AGENT_VERSION_LABEL "This is nvbuild-node "
#define AGENT_LIBC_LABEL ", linked with glibc "
#define AGENT_JANSSON_LABEL ",\nJansson "
#define AGENT_NETTLE_LABEL ", Nettle "
#define AGENT_GMP_LABEL ", GMP "
#define AGENT_LZMA_LABEL " and liblzma "

/* Whether it is the name under which dpkg, rpm or the installer writes a file that is not whole. */
bool path_is_half_unpacked(const char *path);

/* At most 63 of letters, digits and "._-", and none of those three at an end. */
const char *label_value(struct arena *arena, const char *text);

struct node_setting {
    const char *key, *value;
};

DEFINE_LIST(node_settings, struct node_setting);

/*
 * Adds "KEY=VALUE" as a user typed it. A module's options follow its earlier ones, unless they are
 * empty; any other value replaces the earlier one. Returns NULL, or what is wrong with it.
 */
const char *node_settings_add(struct arena *arena, struct node_settings *settings,
                              const char *assignment);

/* node_settings_add() for a setting that nvbuild stored, whose value is taken as it is. */
const char *node_settings_restore(struct arena *arena, struct node_settings *settings,
                                  const char *assignment);

/* Each of the others replaces the setting of its key, with a warning if an option is lost so. */
void node_settings_override(struct arena *arena, struct node_settings *settings,
                            const struct node_settings *others);

/*
 * Overrides with a node.conf. A faulty line is an error, and the others are taken all the same.
 * `name` is for the message. `is_typed` is false for the artifact's own file.
 */
int node_settings_parse(struct arena *arena, const char *name, const char *text, bool is_typed,
                        struct node_settings *settings);

/* The value, else the default; NULL for a key with an ID or a MODULE that is not set. */
const char *node_setting(const struct node_settings *settings, const char *key);
bool node_setting_is_on(const struct node_settings *settings, const char *key);

/* A module's options, after those that this driver needs and they do not set. They may be NULL. */
const char *module_options_with_usual(struct arena *arena, const char *driver, const char *module,
                                      bool is_grace, const char *options);
