/* The pieces that a boot is put together from, as files in its folder. */
#pragma once

#include "vm/vm.h"

#define ROOT_NAME "root"
#define KERNEL_NAME "vmlinuz"
#define INITRAMFS_NAME "initramfs"
#define VARIABLES_NAME "variables.fd"
#define DISK_NAME "root.squashfs"

const char *boot_path(const struct vm_boot *boot, const char *name);

/* `stand_in` is the signed module. */
int initramfs_write(const struct vm_boot *boot, int root_fd, const struct buffer *stand_in);

/* The firmware's variables, with Secure Boot on: `owner` is PK and KEK, and in db with the boot's
 * certificate. With a NULL `owner` it is off. */
int uefi_write_variables(const struct vm_boot *boot, const X509 *owner);
