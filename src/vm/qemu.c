/* Running the VM. Its first serial port is the console, and its second reports the checks. */
#include "vm/parts.h"

#define RESULTS_NAME "results"

/* Nested KVM can open and then never run a guest; a working one reaches the kernel sooner. */
enum {
    KVM_PATIENCE_SECONDS = 20
};

struct boot_watch {
    const struct vm_boot *boot;
    double began;
    bool kvm, kernel_started, timed_out;
    bool named_driver, hit_breakpoint, has_panicked;
    int status;
    struct buffer last_line;
    const char *init_error;
    const char *results_path;
    size_t shown; /* how many checks */
};

static void watch_release(struct boot_watch *watch)
{
    buffer_free(&watch->last_line);
}

static void take_console_line(void *context, const char *line)
{
    struct boot_watch *watch = context;

    /* An image's kernel may be quiet, so the firmware's last line counts too. */
    watch->kernel_started |=
        strstr(line, "Linux version") || (watch->boot->disk && strstr(line, "BdsDxe: starting"));
    watch->named_driver |= strcasestr(line, "nvidia") && !strstr(line, "ommand line:");
    watch->hit_breakpoint |= strstr(line, "int3: 0000 [#1]") != NULL;
    watch->has_panicked |= strstr(line, "---[ end Kernel panic") != NULL;
    const char *init_error = watch->boot->disk ? NULL : strstr(line, "initramfs: cannot ");
    if (init_error)
        watch->init_error = text_trim(watch->boot->arena, init_error);
    watch->last_line.size = 0;
    buffer_printf(&watch->last_line, "%.*s\n", (int)strlen(line) - ends_with(line, "\r"), line);
    if (watch->status == 0)
        watch->status = fd_write_all(watch->boot->log_fd, "the console log", watch->last_line.data,
                                     watch->last_line.size);
}

/* A boot takes minutes, so each result is shown once its line is whole. */
static void show_new_checks(struct boot_watch *watch)
{
    autoarena struct arena arena = {0};
    struct checklist so_far = {0};
    const char *whole = file_text(&arena, watch->results_path), *end = strrchr(whole, '\n');

    checklist_read(&arena, &so_far, arena_strndup(&arena, whole, end ? (size_t)(end - whole) : 0));
    for (; watch->shown < so_far.checks.count; watch->shown++) {
        const struct check *check = &so_far.checks.items[watch->shown];
        log_line("check", "%s: %s%s", check_result_names[check->result], check->name,
                 watch->boot->is_aside ? " (in the other VM)" : "");
    }
}

static bool should_stop(void *context)
{
    struct boot_watch *watch = context;
    double elapsed = seconds_now() - watch->began;

    if (watch->kernel_started)
        show_new_checks(watch);
    if (!watch->boot->is_aside)
        log_progress("boot", "%s, %.0f s", watch->boot->kernel, elapsed);
    watch->timed_out = elapsed > watch->boot->timeout_seconds;
    /* An image's kernel does not restart after a panic. */
    return watch->timed_out || watch->has_panicked ||
           (watch->kvm && !watch->kernel_started && elapsed > KVM_PATIENCE_SECONDS);
}

/* In QEMU's option lists a comma is written twice. */
static const char *with_path(const struct vm_boot *boot, const char *options, const char *path)
{
    return arena_printf(boot->arena, "%s%s", options, text_replace(boot->arena, path, ",", ",,"));
}

/*
 * The least that the guest needs, as each further feature is slower to emulate. Linux takes qemu64
 * for an old AMD, which has no Meltdown, so it does not switch page tables at every system call.
 */
static const char *emulated_cpu(const struct vm_boot *boot, bool is_x86)
{
#define X86_64_V2 "qemu64,-svm,+ssse3,+sse4.1,+sse4.2,+popcnt"
/* Without xsaveopt, QEMU 7.2 does not let the kernel turn xsave on, and the boot hangs. */
#define X86_64_V3 X86_64_V2 ",+xsave,+xsaveopt,+avx,+avx2,+bmi1,+bmi2,+f16c,+fma,+abm,+movbe"
    if (!is_x86)
        return "neoverse-n1";
    return boot->needs.x86_64_level < 3 ? X86_64_V2 : X86_64_V3;
}

/* The results go to the last 16550 port, which checks.sh finds. */
static void add_machine(const struct vm_boot *boot, bool kvm, struct strings *argv)
{
    struct arena *arena = boot->arena;
    const bool is_x86 = text_equal(boot->tools->arch->name, "x86_64");

    strings_add(arena, argv, "-accel", kvm ? "kvm" : "tcg", "-cpu",
                kvm ? "host" : emulated_cpu(boot, is_x86), "-serial", "stdio");
    if (is_x86)
        strings_add(arena, argv, "-machine", "q35,smm=on,sata=off,smbus=off", "-global",
                    "driver=cfi.pflash01,property=secure,value=on", "-serial", "chardev:results");
    else
        strings_add(arena, argv, "-machine", "virt,gic-version=max", "-device",
                    "pci-serial,chardev=results");
}

static void add_guest(const struct vm_boot *boot, struct strings *argv)
{
    struct arena *arena = boot->arena;

    strings_add(
        arena, argv, "-drive",
        with_path(boot, "if=none,id=root,format=raw,readonly=on,file=", boot_path(boot, DISK_NAME)),
        "-device", "virtio-blk-pci,drive=root");
    if (boot->needs.mok.shim)
        strings_add(arena, argv, "-drive",
                    with_path(boot, "if=none,id=esp,driver=vvfat,readonly=on,dir=",
                              boot_path(boot, ESP_NAME)),
                    "-device", "virtio-blk-pci,drive=esp,bootindex=0");
    else
        strings_add(arena, argv, "-kernel", boot_path(boot, KERNEL_NAME), "-initrd",
                    boot_path(boot, INITRAMFS_NAME), "-append", kernel_command_line(boot));
}

/* It boots by its own loader. Its network has DHCP, and leads nowhere. */
static void add_image(const struct vm_boot *boot, struct strings *argv)
{
    struct arena *arena = boot->arena;

    strings_add(arena, argv, "-drive",
                with_path(boot, "if=none,id=disk,format=qcow2,cache=unsafe,file=", boot->disk),
                "-device", "virtio-blk-pci,drive=disk,bootindex=0");
    strings_add(arena, argv, "-netdev", "user,id=net,restrict=on,ipv6=off", "-device",
                "virtio-net-pci,netdev=net,romfile=");
    strings_add(arena, argv, "-smbios", arena_printf(arena, "type=3,serial=%s", boot->boot_kind));
    /* systemd's stub adds these to the kernel's arguments. Another loader ignores them. */
    strings_add(arena, argv, "-smbios",
                "type=11,value=io.systemd.stub.kernel-cmdline-extra=" VM_KERNEL_ARGUMENTS);
}

static struct strings command_line(const struct vm_boot *boot, bool kvm)
{
    struct arena *arena = boot->arena;
    struct strings argv = strings_of(arena, boot->tools->qemu, "-nodefaults", "-no-user-config",
                                     "-no-reboot", "-display", "none");

    add_machine(boot, kvm, &argv);
    strings_add(arena, &argv, "-m", boot->is_large ? "4096" : "2048", "-smp",
                usable_jobs() > 1 && !boot->is_aside ? "2" : "1");
    strings_add(
        arena, &argv, "-drive",
        with_path(boot, "if=pflash,format=raw,readonly=on,file=", boot->tools->firmware_code));
    strings_add(arena, &argv, "-drive",
                with_path(boot, "if=pflash,format=raw,file=", boot_path(boot, VARIABLES_NAME)));
    if (boot->disk)
        add_image(boot, &argv);
    else
        add_guest(boot, &argv);
    strings_add(arena, &argv, "-chardev",
                with_path(boot, "file,id=results,path=", boot_path(boot, RESULTS_NAME)), "-device",
                "virtio-rng-pci");
    for (int i = 0; i < boot->gpus; i++)
        strings_add(arena, &argv, "-device", "secondary-vga");
    return argv;
}

static int run_qemu(struct boot_watch *watch, bool kvm)
{
    struct strings argv = command_line(watch->boot, kvm);

    watch->kvm = kvm;
    watch->began = seconds_now();
    int status = process_run(&(struct process){.argv = argv.items,
                                               .on_line = take_console_line,
                                               .line_context = watch,
                                               .should_stop = should_stop});
    TRY(watch->status);
    return status;
}

int vm_run(const struct vm_boot *boot, struct checklist *checklist)
{
    scoped(watch_release) struct boot_watch watch = {.boot = boot,
                                                     .results_path = boot_path(boot, RESULTS_NAME)};
    autobuffer struct buffer results = {0};
    bool kvm =
        *boot->try_kvm && boot->tools->arch == arch_host() && access("/dev/kvm", R_OK | W_OK) == 0;

    /* An image's boots share a directory. */
    unlink(watch.results_path);
    int status = run_qemu(&watch, kvm);
    if (status >= 0 && kvm && !watch.kernel_started && !watch.timed_out) {
        log_note("KVM does not work here; emulating instead (--no-kvm skips the attempt)");
        *boot->try_kvm = false;
        status = run_qemu(&watch, false);
    }
    /*
     * Linux patches its own code through a breakpoint. An emulated processor can still run into
     * that after the other one has taken it away.
     */
    if (status >= 0 && !watch.kvm && watch.hit_breakpoint && !watch.named_driver &&
        watch.shown == 0) {
        log_note("the emulator has crashed the kernel before the driver came; booting again");
        watch.has_panicked = watch.timed_out = false;
        status = run_qemu(&watch, false);
    }
    TRY(status);
    show_new_checks(&watch);
    log_line("boot", "%s, %s, %d simulated GPUs, %s%s (%.0f s)", boot->kernel,
             flavors_name(boot->flavor), boot->gpus,
             boot->needs.mok.shim ? "through shim with a machine owner key, " : "",
             watch.kvm ? "KVM" : "emulated", seconds_now() - watch.began);
    if (access(watch.results_path, F_OK) == 0)
        TRY(file_read(watch.results_path, SMALL_FILE_LIMIT, &results));
    bool finished = checklist_read(boot->arena, checklist, buffer_text(&results));
    const char *last = watch.init_error ?: text_trim(boot->arena, buffer_text(&watch.last_line));
    const char *fault =
        watch.timed_out
            ? arena_printf(boot->arena, "stopped after %d s, at: %s", boot->timeout_seconds, last)
        : !finished || status != 0 ? arena_printf(boot->arena, "it ended early, at: %s", last)
                                   : NULL;
    checklist_add(boot->arena, checklist, fault ? CHECK_FAIL : CHECK_PASS,
                  "The VM runs every check and shuts down", fault);
    return 0;
}

/* A boot beside the others. One alone leaves a core idle while its firmware runs or units wait. */

#define CHECKLIST_NAME "checklist"

/* What the QEMU of a node image keeps resident, with room to spare. */
static const int64_t boot_bytes = INT64_C(3) << 30;

static int run_and_save(const void *context)
{
    const struct vm_boot *boot = context;
    struct checklist checklist = {0};
    autobuffer struct buffer text = {0};

    TRY(vm_run(boot, &checklist));
    buffer_printf(&text, "begin\n");
    list_each (check, &checklist.checks)
        buffer_printf(&text, "%s\t%s\t%s\n", check_result_names[check->result], check->name,
                      check->detail);
    return file_write(boot_path(boot, CHECKLIST_NAME), 0600, text.data, text.size);
}

/* The firmware writes to its variables, so each VM needs a copy. */
static int move_aside(struct vm_boot *boot)
{
    autobuffer struct buffer variables = {0};

    TRY(file_read(boot_path(boot, VARIABLES_NAME), LARGE_FILE_LIMIT, &variables));
    boot->directory = boot_path(boot, "aside");
    boot->is_aside = true;
    TRY(make_directories(boot->directory, 0700));
    return file_write(boot_path(boot, VARIABLES_NAME), 0600, variables.data, variables.size);
}

int vm_start_aside(struct vm_aside *aside)
{
    if (room_for(boot_bytes) < 2)
        return 0;
    struct vm_boot boot = aside->boot;

    aside->console_fd = boot.log_fd = TRY(file_in_memory(NULL, 0));
    TRY(move_aside(&boot));
    aside->checklist_path = boot_path(&boot, CHECKLIST_NAME);
    return task_start(&aside->task, run_and_save, &boot);
}

int vm_finish_aside(struct vm_aside *aside, struct checklist *checklist)
{
    autobuffer struct buffer results = {0};

    if (!aside->checklist_path)
        return vm_run(&aside->boot, checklist);
    const int status = task_wait(&aside->task);
    TRY(extent_copy(extent_of_file(aside->console_fd), "the console log", aside->boot.log_fd));
    TRY(status);
    TRY(file_read(aside->checklist_path, (size_t)2 * SMALL_FILE_LIMIT, &results));
    checklist_read(aside->boot.arena, checklist, buffer_text(&results));
    return 0;
}

void vm_cancel_aside(struct vm_aside *aside)
{
    task_cancel(&aside->task);
    close_fd(&aside->console_fd);
}
