#include "compile/toolchain.h"

#include "base/kbuild.h"
#include "base/log.h"
#include "base/pattern.h"
#include "base/system.h"
#include "base/tree.h"

const char *toolchain_locate(const struct compile_job *job, const char *name)
{
    struct strings directories =
        text_split(job->arena, sandbox_search_path(job->arena, job->sandbox), ":");

    list_each (directory, &directories) {
        const char *path = path_join(job->arena, *directory, name);
        autoclose int fd = tree_open(job->sandbox->root_fd, path, O_PATH);
        if (fd >= 0)
            return path;
    }
    return NULL;
}

static bool has_program(const struct compile_job *job, const char *name)
{
    return toolchain_locate(job, name) != NULL;
}

static const char *remedy(const struct compile_job *job)
{
    return text_equal(job->kernel->flavor, "local")
               ? "Give the kernel's own toolchain with --toolchain DIR: best is the root of the "
                 "image that built it."
               : "The recipe's buildroot.packages may lack a package, or name the wrong one.";
}

int toolchain_run(const struct compile_job *job, const char *const *argv, struct strings *ret_lines)
{
    autobuffer struct buffer output = {0};
    int status = sandbox_run(job->sandbox, argv, collect_lines, &output);

    TRY(status);
    *ret_lines = text_split(job->arena, buffer_text(&output), "\n");
    if (status != 0 && text_matches(buffer_text(&output), "CPU (does not support|ISA level)"))
        return fail(STATUS_OTHER,
                    "the compiler of %s needs a newer processor than this host has\n%.1000s\n"
                    "Build on a newer machine, or let a virtual one show the host's processor.",
                    job->kernel->release, buffer_text(&output));
    if (status != 0 || ret_lines->count == 0)
        return fail(STATUS_COMPILE, "%s does not work in the buildroot of %s\n%.1000s\n%s", argv[0],
                    job->kernel->release, buffer_text(&output), remedy(job));
    return 0;
}

static int version_of(const struct compile_job *job, const char *program, const char **ret)
{
    struct strings lines;

    TRY(toolchain_run(job, (const char *[]){program, "--version", NULL}, &lines));
    *ret = lines.items[0];
    return 0;
}

/* The kernel names its compiler as it was called, which may be "gcc" for what is gcc-14 here. */
static int choose_gcc(struct compile_job *job, const char *built_with, long major)
{
    struct arena *arena = job->arena;
    const char *called = path_name(arena_strndup(arena, built_with, strcspn(built_with, " ")));
    const char *cross = job->kernel->buildroot.arch == job->lock->arch
                            ? ""
                            : arena_printf(arena, "%s-linux-gnu-", job->lock->arch->name);
    const char *numbered = arena_printf(arena, "%sgcc-%ld", cross, major);
    const char *plain = arena_printf(arena, "%sgcc", cross);

    if (!strstr(called, "gcc") || !text_is_word(called))
        return fail(STATUS_TARGET,
                    "%s was built with \"%s\", and nvbuild drives only GCC and Clang",
                    job->kernel->release, built_with);
    const char *compiler = starts_with(called, cross) && has_program(job, called)   ? called
                           : has_program(job, numbered) || !has_program(job, plain) ? numbered
                                                                                    : plain;
    const char *prefix =
        arena_strndup(arena, compiler, (size_t)(strstr(compiler, "gcc") - compiler));
    if (!*cross && !has_program(job, arena_printf(arena, "%sld", prefix)))
        prefix = "";
    job->tools = (struct toolchain){compiler,
                                    arena_printf(arena, "%sld", prefix),
                                    arena_printf(arena, "%sobjdump", prefix),
                                    arena_printf(arena, "%sstrip", prefix),
                                    {0}};
    if (*cross)
        list_add(arena, &job->tools.variables, arena_printf(arena, "CROSS_COMPILE=%s", cross));
    return 0;
}

static void choose_clang(struct compile_job *job, const char *config, long major)
{
    struct arena *arena = job->arena;

    /* Where Debian keeps each LLVM's programs under their plain names. */
    if (!job->sandbox->prefix)
        job->sandbox->prefix = arena_printf(arena, "usr/lib/llvm-%ld", major);
    job->tools = (struct toolchain){"clang", "ld", "objdump", "strip", {0}};
    if (kernel_config_enabled(arena, config, "LD_IS_LLD")) {
        job->tools = (struct toolchain){"clang", "ld.lld", "llvm-objdump", "llvm-strip", {0}};
        list_add(arena, &job->tools.variables, "LLVM=1");
    }
    if (kernel_config_enabled(arena, config, "AS_IS_GNU"))
        list_add(arena, &job->tools.variables, "LLVM_IAS=0");
}

/* They were built for the system that built the kernel. */
static int check_helpers(const struct compile_job *job, const char *config)
{
    for (const struct kbuild_helper *helper = kbuild_helpers; helper->path; helper++) {
        const char *path = arena_printf(job->arena, "/%s/%s", job->kernel->build_dir, helper->path);
        autoclose int fd = tree_open(job->sandbox->root_fd, path, O_PATH);
        autobuffer struct buffer output = {0};
        if (helper->option && !kernel_config_enabled(job->arena, config, helper->option))
            continue;
        if (helper->option && fd < 0)
            return fail(STATUS_TARGET,
                        "%s has CONFIG_%s, and its headers lack %s\n"
                        "Use the whole headers, or the directory in which that kernel was built.",
                        job->kernel->release, helper->option, helper->path);
        int status = fd < 0 ? 0
                            : sandbox_run(job->sandbox, (const char *[]){path, "--help", NULL},
                                          collect_lines, &output);
        TRY(status);
        if (status == 126 || status == PROCESS_NOT_STARTED ||
            strstr(buffer_text(&output), "GLIBC_"))
            return fail(STATUS_TARGET, "the %s of %s cannot run in its buildroot\n%.500s\n%s",
                        helper->path, job->kernel->release, buffer_text(&output), remedy(job));
    }
    return 0;
}

int toolchain_find(struct compile_job *job, const char *config, struct kernel_record *record)
{
    struct arena *arena = job->arena;
    const char *built_with = record->kernel_compiler;
    const long major = compiler_major_version(arena, built_with);

    job->sandbox->prefix = job->kernel->toolchain_dir;
    if (strstr(built_with, "clang version"))
        choose_clang(job, config, major);
    else
        TRY(choose_gcc(job, built_with, major));
    TRY(version_of(job, job->tools.compiler, &record->compiler));
    /* Past the name that it was called by. */
    bool is_same = text_equal(strchr(record->compiler, ' '), strchr(built_with, ' '));
    if (compiler_major_version(arena, record->compiler) != major)
        return fail(STATUS_TARGET, "%s was built with %s, and its buildroot has %s\n%s",
                    record->release, built_with, record->compiler, remedy(job));
    if (!is_same && text_equal(job->kernel->flavor, "local") &&
        kernel_config_enabled(arena, config, "GCC_PLUGINS"))
        return fail(STATUS_TARGET,
                    "%s has GCC plugins, which only %s can load; its buildroot has %s\n%s",
                    record->release, built_with, record->compiler, remedy(job));
    if (!is_same)
        log_note("the kernel was built with %s; the buildroot has %s", built_with,
                 record->compiler);
    TRY(version_of(job, job->tools.linker, &record->linker));
    return check_helpers(job, config);
}
