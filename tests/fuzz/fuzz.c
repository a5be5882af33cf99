#include "fuzz.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    FILE_SIZE_LIMIT = 16 << 20
};

bool accepted(int result)
{
    require(result >= 0 || (result >= -STATUS_INPUT && *error_text()));
    return result >= 0;
}

static const struct fuzz_target *set_up(void)
{
    const struct fuzz_target *target = fuzz_targets;

    while (target->name && !text_equal(target->name, getenv("FUZZ_TARGET")))
        target++;
    require(target->name && getenv("FUZZ_SCRATCH"));
    /* A small archive can unpack to gigabytes, and still be within nvbuild's limits. */
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){FILE_SIZE_LIMIT, FILE_SIZE_LIMIT});
    return target;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct fuzz_target *target;
    autoarena struct arena arena = {0};

    target = target ? target : set_up();
    const char *scratch = getenv("FUZZ_SCRATCH");
    autoclose int fd = file_in_memory(data, size), scratch_fd = tree_open_root(scratch);
    /* With no room to spare, so that ASan sees a read past the end. */
    autofree char *copy = must_allocate(calloc(1, size + 1));

    require(fd >= 0 && scratch_fd >= 0);
    memcpy(copy, data, size);
    error_set("%s", "");
    target->run(&(struct sample){&arena,
                                 {copy, size, size + 1},
                                 fd,
                                 arena_printf(&arena, "/proc/self/fd/%d", fd),
                                 scratch,
                                 scratch_fd});
    return 0;
}
