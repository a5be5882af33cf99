/* The pieces that a boot is put together from, as files in its directory. */
#pragma once

#include "vm/vm.h"

#define ROOT_NAME "root"
#define KERNEL_NAME "vmlinuz"
#define INITRAMFS_NAME "initramfs"
#define VARIABLES_NAME "variables.fd"
#define DISK_NAME "root.squashfs"
#define ESP_NAME "esp" /* a directory, which QEMU shows as the EFI system partition */

const char *boot_path(const struct vm_boot *boot, const char *name);

/* Appends a file of the guest, decompressed if it is compressed. */
int guest_file_read(int root_fd, const char *path, struct buffer *ret);

/*
 * sysfb would claim a simulated GPU's memory as the boot console's. The other three only spare an
 * emulator work: with random addresses, it translates each library anew for each program.
 */
#define VM_KERNEL_ARGUMENTS                                                                        \
    "initcall_blacklist=sysfb_init norandmaps mitigations=off init_on_alloc=0"

const char *kernel_command_line(const struct vm_boot *boot);

/*
 * Signs the guest's kernel with the key in this file. On the route through a machine owner key, it
 * also makes the EFI system partition, with shim and GRUB, and moves the kernel and initramfs
 * there.
 */
int loaders_write(const struct vm_boot *boot, int root_fd, const char *key);

/*
 * The firmware's variables, with Secure Boot on: `owner` is PK, KEK and in db. It and the boot's
 * certificate may sign modules, by db or as machine owner keys. With a NULL `owner` it is off.
 */
int uefi_write_variables(const struct vm_boot *boot, const X509 *owner);
