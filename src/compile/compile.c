#include "compile/compile.h"

#include "builtin/builtin.h"
#include "protocol/wrapper.h"

/* Puts nvbuild-cc in the compiler's place. docs/performance.md has the method. */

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
    list_each (path, ARRAY(needed))
        if (!tree_has(build_fd, *path))
            return arena_printf(job->arena, "this driver has no %s", *path);
    return strstr(kbuild, "NV_CONFTEST_CFLAGS") ? NULL : "this driver's Kbuild has another shape";
}

/*
 * Prepares the source in /build if acceleration is asked for and applies, and says why where it
 * does not. `ret_prefix` gets what goes before make's command; it is empty for the stock build.
 */
static int accelerate_prepare(const struct compile_job *job, int build_fd,
                              struct strings *ret_prefix)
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

/* Fails if nvbuild-cc itself did, which NVIDIA's probe script would have taken for an answer. */
static int accelerate_check(const struct compile_job *job)
{
    const char *path = KERNEL_STATE "/" CC_FAILURE_NAME;

    return tree_has(job->sandbox->root_fd, path)
               ? fail(STATUS_OTHER, "%.1000s", tree_text(job->arena, job->sandbox->root_fd, path))
               : 0;
}

/* Frees what nvbuild-cc kept for the next flavor, after a compile that failed. */
static void accelerate_discard(const struct compile_job *job)
{
    autoclose int tmp_fd = tree_open(job->sandbox->root_fd, "tmp", O_RDONLY | O_DIRECTORY);

    tree_remove(tmp_fd, path_name(KERNEL_STATE));
}

/* The driver's source in the sandbox's /build: copied, then patched, then fixed. */

/* Returns 1, or 0 if the patch is for the other flavor. */
static int apply_patch(const struct compile_job *job, const struct lock_patch *locked,
                       enum flavors flavor, int build_fd)
{
    autoarena struct arena arena = {0};
    struct patch patch;

    if (locked->flavor && locked->flavor != flavor)
        return 0;
    TRY(patch_parse(&arena, locked->name, locked->text, locked->strict, &patch));
    if (patch.changes.count == 0)
        return fail(STATUS_INPUT, "the lock's patch %s changes nothing", locked->name);
    const enum flavors sole = patch_sole_flavor(&patch), half = sole ?: flavor;
    /* A lock that is not strict was made when a patch for one tree went to each flavor. */
    if (half != flavor && !locked->flavor && locked->strict)
        return 0;
    const int result = patch_apply(&patch, half, build_fd);
    if (result < 0) {
        error_set("the patch %s does not apply to %s/ of driver %s\n%s%s", locked->name,
                  source_directory(flavor), job->lock->driver_version, error_text(),
                  sole || locked->flavor || job->lock->modules != FLAVORS_BOTH
                      ? ""
                      : "\n--patch open:FILE or proprietary:FILE limits it to one flavor.");
        return result;
    }
    log_line("patch", "%s", locked->name);
    if (half != flavor)
        log_line(locked->flavor ? "note:" : "warning:", "%s is for %s/, and went to %s/",
                 locked->name, source_directory(half), source_directory(flavor));
    list_each (note, &patch.notes)
        log_note("%s", *note);
    list_each (warning, &patch.warnings)
        log_warning("%s", *warning);
    return 1;
}

/* To the user that the compile runs as, where that is not the caller. */
static int give_away(const struct compile_job *job, int build_fd,
                     const struct tree_entries *entries)
{
    const uid_t owner = job->sandbox->owner;

    list_each (entry, entries)
        if (owner != (uid_t)-1 &&
            fchownat(build_fd, entry->path, owner, owner, AT_SYMLINK_NOFOLLOW) < 0)
            return fail(STATUS_OTHER, "cannot set the owner of %s: %m", entry->path);
    return 0;
}

/* Returns 1, or 0 if the file lacks the text. */
static int try_edit(int build_fd, const struct fix_edit *edit)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer text = {0};
    autoclose int fd = tree_open_file(build_fd, edit->file, O_RDWR);

    if (fd >= 0)
        TRY(fd_read_all(fd, edit->file, LARGE_FILE_LIMIT, &text));
    if (!strstr(buffer_text(&text), edit->find))
        return 0;
    const char *edited = text_replace(&arena, text.data, edit->find, edit->replace);
    if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", edit->file);
    TRY(fd_write_all(fd, edit->file, edited, strlen(edited)));
    return 1;
}

/*
 * The user's patches go first, and the fixes' conditions see their result, so a patch that cures
 * the same fault takes the fix's place. Records what was applied in `build`, in place of what an
 * earlier call recorded.
 */
static int source_prepare(const struct compile_job *job, int build_fd, struct module_build *build)
{
    const char *directory = source_directory(build->flavor);
    autoclose int source_fd = tree_open(job->driver_fd, directory, O_RDONLY | O_DIRECTORY);

    if (source_fd < 0)
        return fail(STATUS_INPUT, "cannot open %s/ of the runfile: %m", directory);
    TRY(tree_copy(source_fd, build_fd));
    build->patches = build->fixes = (struct strings){0};
    list_each (patch, &job->lock->patches)
        if (TRY(apply_patch(job, patch, build->flavor, build_fd)))
            list_add(job->arena, &build->patches, patch->name);
    list_each (fix, &job->lock->fixes) {
        if (!TRY(conditions_hold(&fix->conditions, job->sandbox->root_fd, job->kernel, build_fd)))
            continue;
        list_each (edit, &fix->edits)
            if (!TRY(try_edit(build_fd, edit)))
                return fail(STATUS_INPUT,
                            "the fix %s does not fit this driver: %s lacks \"%s\"\n"
                            "Narrow the fix's `when` or `drivers`.",
                            fix->id, edit->file, edit->find);
        log_line("fix", "%s: %s", fix->id, fix->summary);
        list_add(job->arena, &build->fixes, fix->id);
    }
    TRY(try_edit(build_fd, &probes_keep_messages));
    return 0;
}

int compile_check_driver(const struct lock *lock, int driver_fd)
{
    const enum flavors flavors = lock->modules;

    flavors_each (flavor, flavors)
        if (!tree_has(driver_fd, source_directory(flavor)))
            return fail(STATUS_TARGET,
                        "this runfile of %s has no %s modules (no %s/ in it)\n"
                        "Choose the other kind with --modules.",
                        lock->driver_version, flavors_name(flavor), source_directory(flavor));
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
    list_append(arena, &argv, &job->tools.variables);
    /* As a make variable this only skips pahole; the C side still sees the kernel's setting. */
    if (!job->lock->btf)
        list_add(arena, &argv, "CONFIG_DEBUG_INFO_BTF_MODULES=");
    return argv;
}

/* Makes /build anew, and opens the transcript. `ret_prefix` is as for accelerate_prepare(). */
static int prepare_build(struct collector *collector, struct strings *ret_prefix)
{
    const struct compile_job *job = collector->job;
    struct module_build *build = collector->build;
    struct tree_entries sources;

    *ret_prefix = (struct strings){0};
    TRY(sandbox_clear_build(job->sandbox));
    collector->build_fd = TRY(tree_make_directories(job->sandbox->root_fd, "build"));
    TRY(source_prepare(job, collector->build_fd, build));
    TRY(tree_scan(job->arena, collector->build_fd, &sources));
    TRY(give_away(job, collector->build_fd, &sources));
    list_keep(entry, &sources,
              ends_with(entry->path, ".c") &&
                  strings_contain(&job->modules, text_before(job->arena, entry->path, "/")));
    if (!build->fell_back)
        TRY(accelerate_prepare(job, collector->build_fd, ret_prefix));
    build->accelerated = ret_prefix->count > 0;
    transcript_open(collector->transcript, job, build->flavor, sources.count);
    return 0;
}

/* Runs the driver's Makefile: accelerated, and as it is if that may be why it fails. */
static int run_make(struct collector *collector)
{
    const struct compile_job *job = collector->job;
    struct module_build *build = collector->build;
    struct strings prefix;

    TRY(prepare_build(collector, &prefix));
    int result = transcript_run(job, collector->transcript, make_command(job, prefix));
    if (!build->accelerated || interrupt_signal())
        return result;
    int broken = accelerate_check(job);
    /* The wrapper has tried a file that fails without its shortcuts, so the stock build would
     * agree. */
    if (broken == 0 && (result == 0 || collector->transcript->blames_source))
        return result;
    const struct strings *errors = &collector->transcript->errors;
    const char *cause = broken == 0 && errors->count > 0 ? errors->items[0] : error_text();
    log_warning("the accelerated compile failed, so NVIDIA's stock build runs instead\n%.*s",
                (int)strcspn(cause, "\n"), cause);
    accelerate_discard(job);
    transcript_close(collector->transcript);
    close_fd(&collector->build_fd);
    *build = (struct module_build){.flavor = build->flavor, .fell_back = true};
    TRY(prepare_build(collector, &prefix));
    return transcript_run(job, collector->transcript, make_command(job, prefix));
}

static void collector_close(struct collector *collector)
{
    close_fd(&collector->build_fd);
}

static int compile_flavor(const struct compile_job *job, struct module_build *build,
                          struct payload *payload, struct strings *imports)
{
    autotranscript struct transcript transcript = {0};
    scoped(collector_close) struct collector collector = {.job = job,
                                                          .transcript = &transcript,
                                                          .build_fd = -1,
                                                          .build = build,
                                                          .payload = payload,
                                                          .imports = imports};
    double began = seconds_now();

    TRY(run_make(&collector));
    list_each (module, &job->modules)
        TRY(collect_module(&collector, arena_printf(job->arena, "%s.ko", *module)));
    TRY(compile_extras(&collector));
    log_line("compile", "%zu %s modules for %s, -j%d in %s (%.1f s)", build->modules.count,
             flavors_name(build->flavor), job->kernel->release, job->jobs,
             sandbox_name(job->sandbox), seconds_now() - began);
    if (build->accelerated)
        log_line("compile", "%zu of the files used a precompiled header", transcript.precompiled);
    transcript_report_warnings(&transcript);
    if (job->keeps_work &&
        renameat(job->sandbox->root_fd, "build", job->sandbox->root_fd,
                 arena_printf(job->arena, "build-%s", flavors_name(build->flavor))) < 0)
        return fail(STATUS_OTHER, "cannot keep the build directory: %m");
    return 0;
}

int compile_modules(const struct compile_job *job, struct kernel_record *record,
                    struct payload *payload)
{
    const enum flavors flavors = job->lock->modules;
    struct strings imports = {0};

    flavors_each (flavor, flavors) {
        struct module_build build = {.flavor = flavor};
        TRY(compile_flavor(job, &build, payload, &imports));
        list_add(job->arena, &record->builds, build);
    }
    strings_sort(&imports);
    return kernel_record_symbols(job, &imports, record);
}
