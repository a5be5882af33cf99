#include "compile/accelerate.h"

#include "base/log.h"
#include "base/tree.h"
#include "builtin/builtin.h"
#include "compile/toolchain.h"
#include "protocol/cc.h"

/* /tmp lasts from one flavor to the next, and /build does not. */
#define WRAPPER_DIRECTORY "tmp/nvbuild-cc"
#define PAGES_LIBRARY "tmp/nvbuild-pages.so"
#define KERNEL_STATE "tmp/nvbuild-probes"
#define DRIVER_STATE "build/.nvbuild"

static const char *obstacle(const struct compile_job *job, int build_fd, const char *kbuild)
{
    static const char *const needed[] = {"conftest.sh", "common/inc/nv-linux.h"};

    if (!strstr(job->tools.compiler, "gcc"))
        return "the kernel's compiler is not GCC";
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
        autoclose int fd = tree_open(build_fd, needed[i], O_PATH);
        if (fd < 0)
            return arena_printf(job->arena, "this driver has no %s", needed[i]);
    }
    return strstr(kbuild, "NV_CONFTEST_CFLAGS") ? NULL : "this driver's Kbuild has another shape";
}

int accelerate_prepare(const struct compile_job *job, int build_fd, struct strings *ret_prefix)
{
    struct arena *arena = job->arena;
    autobuffer struct buffer kbuild = {0};

    *ret_prefix = (struct strings){0};
    if (job->lock->stock_build)
        return 0;
    TRY(tree_read(build_fd, "Kbuild", DOCUMENT_SIZE_LIMIT, &kbuild));
    const char *reason = obstacle(job, build_fd, buffer_text(&kbuild));
    if (reason) {
        log_note("using NVIDIA's stock build, since %s", reason);
        return 0;
    }
    buffer_printf(&kbuild, "\n%s", builtin_find("builder/compile/accelerate.mk")->data);
    TRY(tree_write(build_fd, "Kbuild", kbuild.data, kbuild.size));
    TRY(sandbox_install(job->sandbox, path_join(arena, WRAPPER_DIRECTORY, job->tools.compiler),
                        BUILTIN_CC));
    strings_add(arena, ret_prefix, "env",
                arena_printf(arena, "PATH=/" WRAPPER_DIRECTORY ":%s",
                             sandbox_search_path(arena, job->sandbox)),
                arena_printf(arena, CC_COMPILER "=%s", toolchain_locate(job, job->tools.compiler)),
                /* Fewer page faults in the compiler. */
                "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304",
                (CC_SOURCE "=/build"), (AREA_DRIVER "=/" DRIVER_STATE),
                (AREA_KERNEL "=/" KERNEL_STATE));
    if (job->kernel->buildroot.arch == arch_host()) {
        TRY(sandbox_install(job->sandbox, PAGES_LIBRARY, BUILTIN_PAGES));
        list_add(arena, ret_prefix, "LD_PRELOAD=/" PAGES_LIBRARY);
    }
    if (job->lock->btf || job->lock->debug_symbols)
        list_add(arena, ret_prefix, CC_DEBUG "=1");
    if (job->versions_from_dwarf)
        list_add(arena, ret_prefix, CC_DEBUG_EXPORTS "=1");
    return 0;
}

int accelerate_check(const struct compile_job *job)
{
    autobuffer struct buffer message = {0};
    int found = tree_read(job->sandbox->root_fd, KERNEL_STATE "/" CC_FAILURE_NAME,
                          DOCUMENT_SIZE_LIMIT, &message);

    if (found <= 0)
        return found;
    return fail(STATUS_OTHER, "%.1000s", buffer_text(&message));
}

void accelerate_discard(const struct compile_job *job)
{
    autoclose int tmp_fd = tree_open(job->sandbox->root_fd, "tmp", O_RDONLY | O_DIRECTORY);

    tree_remove(tmp_fd, path_name(KERNEL_STATE));
}
