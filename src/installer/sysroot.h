/* The root file system that an install works on. */
#pragma once

#include "base/hash.h"
#include "document/json.h"
#include "installer/dependencies.h"
#include "installer/other_drivers.h"

/* What nvbuild has put there outside the store, or may have. See docs/formats.md. */
struct install_record {
    bool exists;
    struct strings files, directories, kernels, held_packages;
    struct strings extension_kernels; /* that the installed system extension serves */
    const char *extension_version;
    /* "HASH PATH" for each content that a file may have. An older record has none. */
    struct strings hashes;
};

/* `name` is for messages. */
int record_parse(struct arena *arena, const char *name, const char *text,
                 struct install_record *ret);
const char *record_render(struct arena *arena, const struct install_record *record);

struct install_report {
    struct strings written, removed; /* paths */
    const char *from, *to;           /* the drivers' versions; each may be NULL */
    bool waits;                      /* the driver that was in use still is */
    const char *unused;              /* why the node will not use it; NULL if it will */
    bool signer_was_checked;
    struct strings kept, pruned;            /* the versions of the other drivers */
    struct strings commands;                /* that are left for the user to run */
    struct missing_modules missing_modules; /* that were worth a warning, and no refusal */
    struct other_drivers others;            /* that the root had */
    struct strings removed_packages;        /* of those */
};

/* Says from which version to which, and what becomes of the other drivers. */
void report_drivers(struct arena *arena, const struct install_report *report);

/* The members that each command's --json has. */
json_t *report_to_json(const struct install_report *report, const char *root, bool is_dry_run);

/* Prints each path that is written or removed, for a dry run. */
void report_paths(const struct install_report *report);

#define RECORD_DIRECTORY "var/lib/nvbuild"

/* These go with the record: the paths for restorecon, and what the initramfs was built for. */
#define WRITTEN_LIST RECORD_DIRECTORY "/written"
#define INITRAMFS_BASIS RECORD_DIRECTORY "/initramfs-basis"

struct root_file {
    const char *path;
    const char *target; /* set for a symbolic link, which has neither of the following */
    mode_t mode;
    int64_t size;
};

struct sysroot {
    struct arena *arena;
    const char *path;     /* absolute */
    bool is_live;         /* it is the running system */
    bool is_dry_run;      /* changes are only reported */
    bool is_scratch;      /* it need not survive a power cut */
    bool spares_record;   /* a failure to save the record is none, as at a boot with a full /var */
    uint16_t machine;     /* the ELF machine of its /bin/sh; 0 if there is none */
    int fd;               /* locked */
    struct strings ceded; /* another driver's paths, which ours may take */
    bool cedes_links;     /* and so may each link, as ldconfig and the alternatives list none */
    struct install_record record;
    struct install_report report;
};

/* Also reads the record. A root with a store can do without that. */
int sysroot_open(struct arena *arena, const char *path, struct sysroot *root);
void sysroot_close(struct sysroot *root);
#define autosysroot scoped(sysroot_close)

int sysroot_save_record(const struct sysroot *root);
int sysroot_remove_record(const struct sysroot *root);

/* Replaces a file that is neither recorded nor reported, in one step. */
int sysroot_write_text(const struct sysroot *root, const char *path, const char *text);

/* The version of the NVIDIA module that runs in this root; NULL if none does. */
const char *sysroot_loaded_driver(const struct sysroot *root);

/* The name of the directory that CURRENT_LINK leads to; NULL if there is no such link. */
const char *sysroot_current_name(const struct sysroot *root);

bool link_is_into_store(const char *target);

/* Whether the two paths lead to one file. */
bool sysroot_same_file(const struct sysroot *root, const char *a, const char *b);

/* Returns 1 with the hash of a file or a link, an empty one for anything else, or 0 for nothing. */
int sysroot_hash(const struct sysroot *root, const char *path, struct hash *ret);
struct hash link_hash(const char *target);

/* Replaces a file, or with NULL `data` a link, at once. Returns 1, or 0 if it was the same. */
int sysroot_put(const struct sysroot *root, const struct root_file *file, const void *data);

/* Returns 1 if there was such a file or link, or such a directory and it was empty. */
int sysroot_remove(const struct sysroot *root, const char *path, bool is_directory);

/* sysroot_put() as a hard link to a file below `from_fd`, or where that cannot be, as its copy. */
int sysroot_put_shared(const struct sysroot *root, const struct root_file *file, int from_fd,
                       const char *from);

/* Removes a directory of the store, if it is there. Without its manifest, it no longer counts. */
int sysroot_remove_part(const struct sysroot *root, const char *directory);

/* What must follow a change of a root's files. Nothing from an offline root is executed. */

/* The module index of each of the record's kernels, and the linker cache. */
int sysroot_update_indexes(const struct sysroot *root);

/* Has a running systemd read its units again. */
int sysroot_reload_units(struct sysroot *root);

/* What follows the indexes: SELinux's labels, the units, and the initramfs if it lags. What it
 * cannot run, it reports. */
int sysroot_integrate(struct sysroot *root);

/* Writes a kernel's module index. Each of its files is whole at every instant. */
int depmod_run(const struct sysroot *root, const char *release);

/* For `struct process`: what a program writes in a root is for all its users to read. */
int use_system_umask(const void *unused);

/* Asks for a reboot in /run/reboot-required, and takes that back. Others' requests stay. */
int reboot_request(const struct sysroot *root);
int reboot_withdraw(const struct sysroot *root);

/* A root's kernels, and which of them boots next. */

struct root_kernels {
    struct strings installed; /* oldest first */
    const char *running;      /* NULL for a root that does not run */
    const char *next;         /* NULL if none is installed */
    const char *doubt;        /* why `next` is only a guess; NULL if it is known */
};

struct root_kernels kernels_of(const struct sysroot *root);

/* Which build's modules the kernel has now. The version alone cannot tell two builds apart. */

struct loaded_build {
    const char *modules_id;
    const char *build_id; /* may be NULL */
};

/* Each load of a module makes its directory in sysfs anew, so the inode tells one from the next. */
const char *module_load_mark(struct arena *arena, const char *root, const char *module);

/* Both ids are NULL if nothing is loaded, or if this load has not been noted. */
struct loaded_build loaded_read(struct arena *arena, const char *root);

/* Notes it until the driver is unloaded. With none loaded, it does nothing. */
int loaded_note(struct arena *arena, const char *root, struct loaded_build build);

/*
 * The files that are nvbuild's in a root, but for those of the store. Each is recorded before it is
 * written, and forgotten only after it is removed, so the record covers all that an interrupted run
 * can leave.
 */

/* Whether the record has the path, and allows it that content. */
bool owned_has(const struct sysroot *root, const char *path, const struct hash *found);

/* Allows the path this content too, and notes the directories that it needs. The caller saves. */
void owned_announce(struct sysroot *root, const char *path, const char *hash);

/* Allows the path this content alone; NULL forgets its contents. The caller saves. */
void owned_confirm(struct sysroot *root, const char *path, const char *hash);

/* Notes a directory, and those above it, as ours if they are yet to be made. The caller saves. */
void owned_announce_directory(struct sysroot *root, const char *path);

/* Takes them off the record, and leaves them where they are. The caller saves. */
void owned_forget(struct sysroot *root, const struct strings *paths);

/* sysroot_put(), which also reports the change. */
int owned_put(struct sysroot *root, const struct root_file *file, const void *data);

/* Whether it is a drop-in, which may make kubelet run the agent: it comes last, and goes first. */
bool path_is_gate(const char *path);

/*
 * Removes these recorded files, but for any that something else has changed, and then our
 * directories that are empty. It writes nothing, and so works on a full disk. The caller saves.
 */
int owned_remove(struct sysroot *root, const struct strings *paths);

/* The same for files that the caller knows to be ours. It leaves the directories. */
int owned_remove_checked(struct sysroot *root, const struct strings *paths);

/* The recorded files that are not among these. */
struct strings owned_except(const struct sysroot *root, const struct strings *kept);
