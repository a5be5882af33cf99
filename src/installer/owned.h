/*
 * The files that are nvbuild's in a root, but for those of the store. Each is recorded before it is
 * written, and forgotten only after it is removed, so the record covers all that an interrupted run
 * can leave.
 */
#pragma once

#include "installer/sysroot.h"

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
