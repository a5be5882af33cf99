/* Booting a root file system under QEMU with Secure Boot, and reading the checks that it runs. */
#pragma once

#include "crypto/key.h"
#include "lock/lock.h"
#include "protocol/boards.h"
#include "vm/checklist.h"

/* Where the guest keeps what the test brings. */
#define GUEST_DIRECTORY "usr/lib/nvbuild-test"
#define STAND_IN_PATH GUEST_DIRECTORY "/stand-in.ko"
#define INIT_PATH GUEST_DIRECTORY "/init"
#define GUEST_IMAGE_PATH GUEST_DIRECTORY "/image.tar"

/* This host's programs and firmware. */
struct vm_tools {
    const struct arch *arch; /* of the guest */
    const char *qemu, *sbsign, *mksquashfs, *unsquashfs, *modprobe;
    const char *firmware_code, *firmware_variables;
};

int vm_find_tools(struct arena *arena, const struct arch *arch, struct vm_tools *ret);

/* A tree as a squashfs whose files belong to root, and back. */
int vm_pack_root(struct arena *arena, const struct vm_tools *tools, const char *root,
                 const char *image, bool compress);
int vm_unpack_root(struct arena *arena, const struct vm_tools *tools, const char *image,
                   const char *root);

struct vm_boot {
    struct arena *arena;
    const struct vm_tools *tools;
    const char *directory; /* an empty one for this boot's files; the guest is in its root/ */
    const char *kernel;    /* the release */
    const char *driver;    /* the version */
    enum flavors flavor;   /* of the modules to load */
    const char *format;    /* of the artifact, or "image" */
    bool verity, bare;
    bool is_large; /* it runs containers, which take more memory */
    bool is_aside; /* another boot runs at the same time, and shows its progress */
    struct guest_boot needs;
    const char *disk;      /* a node image as qcow2, to boot in place of a guest; or NULL */
    const char *boot_kind; /* of such a boot, for its checks: "first", "second" or "idle" */
    const struct node_settings *settings; /* the artifact's; NULL for an image */
    X509 *certificate;  /* to enroll beside the boot's throwaway key; may be NULL */
    const char *script; /* the text of the user's checks, or NULL */
    int gpus, timeout_seconds;
    const struct simulated_board *board;
    bool has_switches; /* else the board has none, or something outside the node manages them */
    bool heeds_gpus;   /* the setting gpus= is in force */
    bool *try_kvm; /* all boots of a test share it, and the first that finds KVM broken clears it */
    int log_fd;
};

/* Adds the test's units and scripts to the guest, and makes the files that QEMU boots. */
int vm_prepare_guest(const struct vm_boot *boot);

/*
 * Adds the test's units and scripts to a node image whose root is unpacked at `root_fd`; `stand_in`
 * is the unsigned module. `is_own` says that nvbuild made the whole system.
 */
int vm_prepare_image(const struct vm_boot *boot, int root_fd, struct buffer *stand_in, bool is_own,
                     bool secure_boot);

/* Boots what was prepared, and adds what it reports. */
int vm_run(const struct vm_boot *boot, struct checklist *checklist);

/* A boot that runs beside others, on one processor. It starts with `console_fd` at -1. */
struct vm_aside {
    struct vm_boot boot;
    struct task task;
    int console_fd;
    const char *checklist_path;
};

/* Starts it, if the host has the cores and the memory. */
int vm_start_aside(struct vm_aside *aside);

/* Waits for it, or runs it now. Its checks and its console follow those of the others. */
int vm_finish_aside(struct vm_aside *aside, struct checklist *checklist);

void vm_cancel_aside(struct vm_aside *aside);
