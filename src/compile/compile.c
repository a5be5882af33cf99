#include "compile/compile.h"

#include <stdio.h>

#include "archive/extract.h"
#include "base/log.h"
#include "base/tree.h"
#include "builtin/builtin.h"
#include "compile/accelerate.h"
#include "compile/kernel.h"
#include "compile/source.h"
#include "compile/transcript.h"

int compile_check_driver(const struct lock *lock, int driver_fd)
{
    autoarena struct arena arena = {0};
    struct strings flavors = lock_flavors(&arena, lock);

    list_each (flavor, &flavors) {
        autoclose int fd = tree_open(driver_fd, source_folder(*flavor), O_PATH | O_DIRECTORY);
        if (fd < 0)
            return fail(STATUS_TARGET,
                        "this runfile of %s has no %s modules (no %s/ in it)\n"
                        "Choose the other kind with --modules.",
                        lock->driver_version, *flavor, source_folder(*flavor));
    }
    return 0;
}

struct source_count {
    const struct strings *modules;
    size_t files;
};

static int count_source(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct source_count *count = context;

    (void)parent_fd;
    list_each (module, count->modules)
        count->files += S_ISREG(info->st_mode) && ends_with(path, ".c") &&
                        starts_with(path, *module) && path[strlen(*module)] == '/';
    return 0;
}

/* Left to itself, NVIDIA's Makefile takes the kernel and the architecture from uname. */
static struct strings make_command(const struct compile_job *job, struct strings argv)
{
    struct arena *arena = job->arena;

    strings_add(
        arena, &argv, "make", arena_printf(arena, "-j%d", job->jobs), "modules",
        arena_printf(arena, "KERNEL_UNAME=%s", job->kernel->release),
        arena_printf(arena, "SYSSRC=/%s", job->kernel->source_dir),
        arena_printf(arena, "SYSOUT=/%s", job->kernel->build_dir),
        arena_printf(arena, "ARCH=%s", job->lock->arch->kbuild),
        arena_printf(arena, "CC=%s", job->tools.compiler),
        arena_printf(arena, "LD=%s", job->tools.linker),
        arena_printf(arena, "OBJDUMP=%s", job->tools.objdump),
        arena_printf(arena, "NV_KERNEL_MODULES=%s", strings_join(arena, &job->modules, " ")));
    list_each (variable, &job->tools.variables)
        list_add(arena, &argv, *variable);
    /* As a make variable this only skips pahole; the C side still sees the kernel's setting. */
    if (!job->lock->btf)
        list_add(arena, &argv, "CONFIG_DEBUG_INFO_BTF_MODULES=");
    return argv;
}

static int run_logged(const struct compile_job *job, struct transcript *transcript,
                      struct strings argv)
{
    transcript_add(transcript,
                   arena_printf(job->arena, "+ %s", strings_join(job->arena, &argv, " ")));
    int status = sandbox_run(job->sandbox, argv.items, transcript_add, transcript);

    TRY(status);
    TRY(transcript->status);
    return status == 0 ? 0 : transcript_fail(transcript);
}

/* One flavor's compile, and where its results go. */
struct harvest {
    const struct compile_job *job;
    struct transcript *transcript;
    int build_fd;
    struct module_build *build;
    struct payload *payload;
    struct strings *imports;
};

int compile_add_module(struct arena *arena, const struct module_place *place, int fd,
                       struct payload *payload, struct module_facts *ret)
{
    struct payload_entry entry = {
        .role = ROLE_MODULE,
        .name = place->name,
        .mode = 0644,
        .kernel = place->kernel,
        .flavor = place->flavor,
        .source =
            arena_printf(arena, "modules/%s/%s/%s", place->kernel, place->flavor, place->name),
    };

    TRY(module_read(arena, fd, entry.name, ret));
    entry.depends = ret->depends;
    autoclose int copy_fd = tree_create(payload->root_fd, entry.source);
    TRY(copy_fd);
    TRY(extent_copy(extent_of_file(fd), entry.name, copy_fd));
    list_add(arena, &payload->entries, entry);
    return 0;
}

/* Strips a module, copies it out of the sandbox's reach, and notes what it imports. */
static int collect_module(const struct harvest *harvest, const char *path)
{
    const struct compile_job *job = harvest->job;
    struct arena *arena = job->arena;
    const struct module_place place = {job->kernel->release, harvest->build->flavor,
                                       path_name(path)};
    struct strings strip = {0};
    struct module_facts facts;

    strings_add(arena, &strip, job->tools.strip, "--strip-debug", path);
    if (!job->lock->debug_symbols)
        TRY(run_logged(job, harvest->transcript, strip));
    autoclose int fd = tree_open_file(harvest->build_fd, path, O_RDONLY);
    int result = fd < 0 ? fd : compile_add_module(arena, &place, fd, harvest->payload, &facts);
    if (result == -STATUS_INPUT)
        return fail(STATUS_COMPILE, "the compile left no usable module: %s\nThe whole log: %s",
                    error_text(), job->log_path);
    TRY(result);
    list_each (import, &facts.imports.list)
        strings_add_once(arena, harvest->imports, import->name);
    list_add(arena, &harvest->build->modules,
             arena_strndup(arena, place.name, strlen(place.name) - strlen(".ko")));
    return 0;
}

static struct strings extra_command(const struct compile_job *job, const char *name)
{
    struct arena *arena = job->arena;
    struct strings argv = {0};

    strings_add(arena, &argv, "bash", "/tmp/extra-module.sh", name, job->kernel->release,
                job->lock->arch->name, path_join(arena, "/", job->kernel->build_dir),
                arena_printf(arena, "%d", job->jobs), job->tools.compiler,
                arena_printf(arena, "ARCH=%s", job->lock->arch->kbuild),
                "CONFIG_DEBUG_INFO_BTF_MODULES=");
    list_each (variable, &job->tools.variables)
        list_add(arena, &argv, *variable);
    return argv;
}

static int compile_extra(const struct harvest *harvest, const char *name)
{
    const struct compile_job *job = harvest->job;
    const char *folder = path_join(job->arena, "built", name);
    struct strings files = {0};

    TRY(sandbox_put(job->sandbox, "extra-module.sh",
                    builtin_find("builder/compile/extra-module.sh")->data));
    int result = run_logged(job, harvest->transcript, extra_command(job, name));
    if (result == -STATUS_COMPILE)
        error_set("the extra module %s does not compile for %s\n%s\nThe whole log: %s", name,
                  job->kernel->release,
                  harvest->transcript->errors.count > 0
                      ? strings_join(job->arena, &harvest->transcript->errors, "\n")
                      : buffer_text(&harvest->transcript->last_line),
                  job->log_path);
    TRY(result);
    autoclose int fd = tree_open(harvest->build_fd, folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0 || directory_list(job->arena, fd, folder, &files) < 0 || files.count == 0)
        return fail(STATUS_COMPILE, "the build of %s left no .ko file\nThe whole log: %s", name,
                    job->log_path);
    list_each (file, &files) {
        const char *module = arena_strndup(job->arena, *file, strcspn(*file, "."));
        if (!text_is_word(module) || !text_equal(*file + strlen(module), ".ko") ||
            strings_contain(&harvest->build->modules, module))
            return fail(STATUS_COMPILE, "%s builds %s, a name that is taken or unusable", name,
                        *file);
        TRY(collect_module(harvest, path_join(job->arena, folder, *file)));
        list_add(job->arena, &harvest->build->extra, module);
    }
    return 0;
}

static int compile_extras(const struct harvest *harvest)
{
    const struct compile_job *job = harvest->job;
    const struct strings names = lock_names_of(job->arena, job->lock, ROLE_EXTRA_MODULE);
    const char *usual = arena_printf(job->arena, "lib/modules/%s/build", job->kernel->release);
    autoclose int usual_fd = tree_open(job->sandbox->root_fd, usual, O_PATH);

    if (names.count == 0)
        return 0;
    if (text_equal(job->lock->modules, "both") && !text_equal(harvest->build->flavor, "open")) {
        log_note("the extra modules go with the open modules only: Linux lets no GPL module use a "
                 "proprietary one");
        return 0;
    }
    /* Where every module's Makefile looks for the headers. */
    if (usual_fd < 0)
        TRY(extract_symlink(job->sandbox->root_fd, usual,
                            path_join(job->arena, "/", job->kernel->build_dir)));
    TRY(sandbox_install(job->sandbox, "sbin/modinfo", "builder/compile/modinfo.sh"));
    list_each (name, &names)
        TRY(compile_extra(harvest, path_name(*name)));
    return 0;
}

static int compile_flavor(const struct compile_job *job, struct module_build *build,
                          struct payload *payload, struct strings *imports)
{
    struct source_count count = {.modules = &job->modules};
    struct strings prefix;
    autotranscript struct transcript transcript = {0};
    double began = seconds_now();

    TRY(sandbox_clear_build(job->sandbox));
    autoclose int build_fd = tree_make_directories(job->sandbox->root_fd, "build");
    const struct harvest harvest = {job, &transcript, build_fd, build, payload, imports};
    TRY(build_fd);
    TRY(source_prepare(job, build_fd, build));
    TRY(tree_walk(build_fd, count_source, &count));
    TRY(accelerate_prepare(job, build_fd, &prefix));
    build->accelerated = prefix.count > 0;
    transcript_open(&transcript, job, build->flavor, count.files);
    int result = run_logged(job, &transcript, make_command(job, prefix));
    TRY(accelerate_check(job));
    TRY(result);
    list_each (module, &job->modules)
        TRY(collect_module(&harvest, arena_printf(job->arena, "%s.ko", *module)));
    TRY(compile_extras(&harvest));
    log_line("compile", "%zu %s modules for %s, -j%d in %s (%.1f s)", build->modules.count,
             build->flavor, job->kernel->release, job->jobs, sandbox_name(job->sandbox),
             seconds_now() - began);
    if (build->accelerated)
        log_line("compile", "%zu of the files used a precompiled header", transcript.precompiled);
    transcript_report_warnings(&transcript);
    if (job->keeps_work && renameat(job->sandbox->root_fd, "build", job->sandbox->root_fd,
                                    arena_printf(job->arena, "build-%s", build->flavor)) < 0)
        return fail(STATUS_OTHER, "cannot keep the build folder: %m");
    return 0;
}

int compile_modules(const struct compile_job *job, struct kernel_record *record,
                    struct payload *payload)
{
    struct strings flavors = lock_flavors(job->arena, job->lock), imports = {0};

    list_each (flavor, &flavors) {
        struct module_build build = {.flavor = *flavor};
        TRY(compile_flavor(job, &build, payload, &imports));
        list_add(job->arena, &record->builds, build);
    }
    strings_sort(&imports);
    return kernel_record_symbols(job, &imports, record);
}

int compile_helper(const struct compile_job *job, const char *source, struct buffer *ret)
{
    static const char kbuild[] = "obj-m := helper.o\n";
    struct strings argv = {0};
    int root_fd = job->sandbox->root_fd;
    autobuffer struct buffer output = {0};

    strings_add(job->arena, &argv, "make", "-C", path_join(job->arena, "/", job->kernel->build_dir),
                "M=/build", "modules", arena_printf(job->arena, "ARCH=%s", job->lock->arch->kbuild),
                arena_printf(job->arena, "CC=%s", job->tools.compiler),
                "CONFIG_DEBUG_INFO_BTF_MODULES=");
    list_each (variable, &job->tools.variables)
        list_add(job->arena, &argv, *variable);
    TRY(tree_write(root_fd, "build/Kbuild", kbuild, strlen(kbuild)));
    TRY(tree_write(root_fd, "build/helper.c", source, strlen(source)));
    int status = sandbox_run(job->sandbox, argv.items, collect_lines, &output);
    TRY(status);
    if (status != 0)
        return fail(STATUS_COMPILE, "nvbuild's helper module does not compile for %s\n%.3000s",
                    job->kernel->release, buffer_text(&output));
    autoclose int fd = tree_open_file(root_fd, "build/helper.ko", O_RDONLY);
    TRY(fd);
    return fd_read_all(fd, "helper.ko", DOCUMENT_SIZE_LIMIT, ret);
}
