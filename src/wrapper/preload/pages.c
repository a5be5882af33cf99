/*
 * A library that the compile's programs preload. GCC maps its heap 2 MiB at a time, and its
 * precompiled header whole, and then spends a sixth of its time on one page fault for each 4 KiB.
 * This asks the kernel for huge pages, and for the file's pages at once. It is advice alone: a
 * program sees the same memory whether or not the kernel takes it.
 *
 * It is linked against no C library, so that it loads with whichever the buildroot has.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    HUGE_PAGE_SIZE = 2 << 20,
    LARGE_FILE_SIZE = 8 << 20
};

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    const long result =
        syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)fd, offset);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the system call returns an address */
    void *mapped = (void *)result;
    const int error = errno;

    if (mapped == MAP_FAILED || !(protection & PROT_READ))
        return mapped;
    if ((flags & MAP_ANONYMOUS) && size >= HUGE_PAGE_SIZE)
        madvise(mapped, size, MADV_HUGEPAGE);
    else if (!(flags & MAP_ANONYMOUS) && size >= LARGE_FILE_SIZE)
        madvise(mapped, size, MADV_POPULATE_READ);
    errno = error;
    return mapped;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return mmap(address, size, protection, flags, fd, offset);
}
