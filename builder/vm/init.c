/*
 * The initramfs of `nvbuild test`: puts the stand-in GPUs in place, and makes the root writable. It
 * is a program with no C library because several distributions have no static shell.
 */
#ifdef __x86_64__
enum {
    OPENAT = 257,
    READ = 0,
    WRITE = 1,
    MKDIRAT = 258,
    MOUNT = 165,
    CHDIR = 80,
    CHROOT = 161,
    EXECVE = 59,
    NANOSLEEP = 35,
    FINIT_MODULE = 313,
    EXIT = 60
};
#define ENTRY __attribute__((force_align_arg_pointer))

static long call(long number, long a, long b, long c, long d, long e)
{
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
    return number;
}
#else
enum {
    OPENAT = 56,
    READ = 63,
    WRITE = 64,
    MKDIRAT = 34,
    MOUNT = 40,
    CHDIR = 49,
    CHROOT = 51,
    EXECVE = 221,
    NANOSLEEP = 101,
    FINIT_MODULE = 273,
    EXIT = 93
};
#define ENTRY

static long call(long number, long a, long b, long c, long d, long e)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;

    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
}
#endif

enum {
    AT_FDCWD = -100,
    O_WRONLY = 1,
    O_CLOEXEC = 02000000,
    MS_RDONLY = 1,
    MS_MOVE = 8192,
    EPERM = 1,
    EKEYREJECTED = 129,
    DISK_WAITS = 100
};

/* The console, and then the kernel's log, where no other message can cut into ours. */
static long error_fd = 2;

static char *append(char *end, const char *text)
{
    while (*text)
        *end++ = *text++;
    return end;
}

/* The kernel panics when init ends, and the VM then stops. */
static void require(long result, const char *verb, const char *object)
{
    static char number[] = ": error 000\n", line[256];

    if (result >= 0)
        return;
    for (long digit = 10, rest = -result; rest > 0; rest /= 10)
        number[digit--] = (char)('0' + rest % 10);
    char *end = append(append(append(line, "<2>initramfs: cannot "), verb), object);
    /* A kernel that is locked down, and does not enforce signatures otherwise, says EPERM. */
    end = append(end, result == -EKEYREJECTED || result == -EPERM
                          ? ": the kernel does not trust its key\n"
                          : number);
    call(WRITE, error_fd, (long)line, end - line, 0, 0);
    call(EXIT, 1, 0, 0, 0, 0);
}

static long open_file(const char *path)
{
    return call(OPENAT, AT_FDCWD, (long)path, O_CLOEXEC, 0, 0);
}

static void make_folder(const char *path)
{
    call(MKDIRAT, AT_FDCWD, (long)path, 0755, 0, 0);
}

static void mount(const char *source, const char *folder, const char *type, long flags,
                  const char *options)
{
    make_folder(folder);
    require(call(MOUNT, (long)source, (long)folder, (long)type, flags, (long)options), "mount ",
            folder);
}

static void load(const char *path, const char *options)
{
    require(call(FINIT_MODULE, open_file(path), (long)options, 0, 0, 0), "load ", path);
}

static void load_modules(void)
{
    static char path[] = "/module-00.ko", options[64];

    for (int count = 1; open_file(path) >= 0; count++) {
        load(path, "");
        path[8] = (char)('0' + count / 10);
        path[9] = (char)('0' + count % 10);
    }
    call(READ, open_file("/stand-in.options"), (long)options, sizeof(options) - 1, 0, 0);
    load("/stand-in.ko", options);
}

void start(void);
ENTRY void start(void)
{
    static const char *const systemd[] = {"/usr/lib/systemd/systemd", 0};
    static const long tenth_of_second[] = {0, 100000000};

    mount("none", "/dev", "devtmpfs", 0, "");
    error_fd = call(OPENAT, AT_FDCWD, (long)"/dev/kmsg", O_WRONLY | O_CLOEXEC, 0, 0);
    load_modules();
    for (int i = 0; i < DISK_WAITS && open_file("/dev/vda") < 0; i++)
        call(NANOSLEEP, (long)tenth_of_second, 0, 0, 0, 0);
    mount("/dev/vda", "/lower", "squashfs", MS_RDONLY, "");
    mount("none", "/memory", "tmpfs", 0, "mode=755");
    make_folder("/memory/upper");
    make_folder("/memory/work");
    mount("none", "/root", "overlay", 0,
          "lowerdir=/lower,upperdir=/memory/upper,workdir=/memory/work");
    call(CHDIR, (long)"/root", 0, 0, 0, 0);
    mount(".", "/", "", MS_MOVE, "");
    call(CHROOT, (long)".", 0, 0, 0, 0);
    require(call(EXECVE, (long)systemd[0], (long)systemd, (long)(systemd + 1), 0, 0), "start ",
            systemd[0]);
}
