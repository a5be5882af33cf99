/* qemu-user through a binfmt_misc of one's own, which Linux has from 6.7 on. The host's is not
 * touched. */
#pragma once

#define BINFMT_DIRECTORY "/proc/sys/fs/binfmt_misc"

/* For a child, before it executes bubblewrap. */
int binfmt_enter(const char *rule);
