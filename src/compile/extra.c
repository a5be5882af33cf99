#include "builtin/builtin.h"
#include "compile/compile.h"

/* Where builder/compile/extra-module.sh keeps its directories. */
#define DKMS_TREE "/build/extra"
#define SOURCE_TREE "/build/extra-source"
#define RESULTS_DIRECTORY "built"

static struct strings extra_command(const struct compile_job *job, const char *name)
{
    struct arena *arena = job->arena;

    struct strings argv = strings_of(
        arena, "bash", "/tmp/extra-module.sh", name, job->kernel->release, job->lock->arch->name,
        arena_printf(arena, "%d", job->jobs), job->tools.compiler,
        arena_printf(arena, "ARCH=%s", job->lock->arch->kbuild), "CONFIG_DEBUG_INFO_BTF_MODULES=");
    list_append(arena, &argv, &job->tools.variables);
    return argv;
}

static int fail_build(const struct collector *collector, const char *name, const char *report)
{
    const struct compile_job *job = collector->job;
    const struct transcript *transcript = collector->transcript;
    const char *release = job->kernel->release, *text;

    if ((text = text_line_after(job->arena, report, "excluded ")))
        return fail(STATUS_TARGET,
                    "the extra module %s is not meant for %s on %s: its dkms.conf has %.300s\n"
                    "Leave it out for this kernel, or use another release of the module.",
                    name, release, job->lock->arch->name, text);
    if ((text = text_line_after(job->arena, report, "needs ")))
        return fail(STATUS_INPUT,
                    "the extra module %s needs the DKMS package %.300s, by its BUILD_DEPENDS\n"
                    "Give that package's directory in an earlier --extra-module.",
                    name, text);
    if ((text = text_line_after(job->arena, report, "invalid ")))
        return fail(STATUS_INPUT, "the dkms.conf of the extra module %s is faulty: %.300s", name,
                    text);
    text = text_line_after(job->arena, report, "failed ");
    if (!text)
        text = transcript->errors.count > 0 ? strings_join(job->arena, &transcript->errors, "\n")
                                            : buffer_text(&transcript->last_line);
    return fail(STATUS_COMPILE,
                "the extra module %s does not compile for %s\n%.1000s\nThe whole log: %s", name,
                release, text, job->log_path);
}

static bool is_taken(const struct collector *collector, const char *module)
{
    struct arena *arena = collector->job->arena;

    return list_any(
        other, &collector->build->modules,
        text_equal(text_replace(arena, *other, "-", "_"), text_replace(arena, module, "-", "_")));
}

static int collect_companion(const struct collector *collector, const char *name,
                             const char *module, bool strip)
{
    struct arena *arena = collector->job->arena;
    const char *path = arena_printf(arena, RESULTS_DIRECTORY "/%s/%s.ko", name, module);

    if (!text_is_word(module) || strchr(module, '.') || is_taken(collector, module))
        return fail(STATUS_COMPILE, "%s builds %.300s.ko, a name that is taken or unusable", name,
                    module);
    TRY(strip ? collect_module(collector, path) : collect_unstripped(collector, path));
    list_add(arena, &collector->build->extra, module);
    return 0;
}

/* The rest of each line that starts so, in sorted order. */
static struct strings reported(struct arena *arena, const char *report, const char *start)
{
    const struct strings lines = text_split(arena, report, "\n");

    struct strings texts =
        strings_select(arena, line, &lines, starts_with(*line, start), after_prefix(*line, start));
    strings_sort(&texts);
    return texts;
}

static int compile_extra(const struct collector *collector, const char *name)
{
    const struct compile_job *job = collector->job;
    struct arena *arena = job->arena;

    collector->transcript->errors = (struct strings){0};
    int result = transcript_run(job, collector->transcript, extra_command(job, name));
    if (result != -STATUS_COMPILE)
        TRY(result);
    const char *report = tree_text(arena, collector->build_fd,
                                   arena_printf(arena, RESULTS_DIRECTORY "/%s/report", name));
    const struct strings warnings = reported(arena, report, "warning "),
                         stripped = reported(arena, report, "module "),
                         unstripped = reported(arena, report, "unstripped ");

    list_each (warning, &warnings)
        log_warning("the extra module %s: %.300s", name, *warning);
    if (result < 0)
        return fail_build(collector, name, report);
    if (stripped.count + unstripped.count == 0)
        return fail(STATUS_COMPILE, "the build of %s left no .ko file\nThe whole log: %s", name,
                    job->log_path);
    list_each (module, &stripped)
        TRY(collect_companion(collector, name, *module, true));
    list_each (module, &unstripped)
        TRY(collect_companion(collector, name, *module, false));
    return 0;
}

static int link_if_free(const struct compile_job *job, const char *path, const char *target)
{
    return tree_has(job->sandbox->root_fd, path)
               ? 0
               : extract_symlink(job->sandbox->root_fd, path, target);
}

/* Makes the paths that hold on a node with DKMS hold in the buildroot too. */
static int add_usual_paths(const struct compile_job *job, const struct strings *names)
{
    struct arena *arena = job->arena;
    const char *modules = path_join(arena, "lib/modules", job->kernel->release);

    TRY(link_if_free(job, path_join(arena, modules, "build"),
                     path_join(arena, "/", job->kernel->build_dir)));
    TRY(link_if_free(job, path_join(arena, modules, "source"),
                     path_join(arena, "/", job->kernel->source_dir)));
    list_each (name, names)
        TRY(link_if_free(job, path_join(arena, "usr/src", path_name(*name)),
                         path_join(arena, SOURCE_TREE, path_name(*name))));
    TRY(link_if_free(job, "var/lib/dkms", DKMS_TREE));
    return sandbox_install(job->sandbox, "sbin/modinfo", "builder/compile/modinfo.sh");
}

static int add_scripts(const struct compile_job *job)
{
    autoclose int tmp_fd = TRY(tree_make_room(job->sandbox->root_fd, "tmp/slots"));

    if (mkfifoat(tmp_fd, "slots", 0600) < 0 ||
        fchownat(tmp_fd, "slots", job->sandbox->owner, (gid_t)-1, AT_SYMLINK_NOFOLLOW) < 0)
        return fail(STATUS_OTHER, "cannot make a named pipe in %s/tmp: %m", job->sandbox->root);
    strings_each (name, text_split(job->arena, "extra-module.sh dkms-conf.sh in-slot.sh", " "))
        TRY(sandbox_put(job->sandbox, name,
                        builtin_find(path_join(job->arena, "builder/compile", name))->data));
    return 0;
}

int compile_extras(const struct collector *collector)
{
    const struct compile_job *job = collector->job;
    const struct strings names = lock_names_of(job->arena, job->lock, INPUT_EXTRA_MODULE);

    if (names.count == 0)
        return 0;
    if (job->lock->modules == FLAVORS_BOTH && collector->build->flavor != FLAVORS_OPEN) {
        log_note("the extra modules go with the open modules only: Linux lets no GPL module use a "
                 "proprietary one");
        return 0;
    }
    TRY(add_usual_paths(job, &names));
    list_each (name, &names) {
        TRY(add_scripts(job));
        TRY(compile_extra(collector, path_name(*name)));
    }
    return 0;
}

/* Single C files of nvbuild's own, compiled for the target once its kernel has been inspected. */

static int compile_file(const struct compile_job *job, const char *source,
                        const struct strings *argv, const char *product, struct buffer *ret)
{
    autobuffer struct buffer output = {0};

    TRY(tree_write_text(job->sandbox->root_fd, "build/helper.c", source));
    if (TRY(sandbox_run(job->sandbox, argv->items, collect_lines, &output)) != 0)
        return fail(STATUS_COMPILE, "nvbuild's %s does not compile for %s\n%.3000s",
                    path_name(product), job->kernel->release, buffer_text(&output));
    autoclose int fd = TRY(tree_open_file(job->sandbox->root_fd, product, O_RDONLY));
    return fd_read_all(fd, product, DOCUMENT_SIZE_LIMIT, ret);
}

int compile_own_module(const struct compile_job *job, const char *source, struct buffer *ret)
{
    static const char kbuild[] = "obj-m := helper.o\n";

    struct strings argv = strings_of(
        job->arena, "make", "-C", path_join(job->arena, "/", job->kernel->build_dir), "M=/build",
        "modules", arena_printf(job->arena, "ARCH=%s", job->lock->arch->kbuild),
        arena_printf(job->arena, "CC=%s", job->tools.compiler), "CONFIG_DEBUG_INFO_BTF_MODULES=");
    list_append(job->arena, &argv, &job->tools.variables);
    TRY(tree_write_text(job->sandbox->root_fd, "build/Kbuild", kbuild));
    return compile_file(job, source, &argv, "build/helper.ko", ret);
}

int compile_own_program(const struct compile_job *job, const char *source, struct buffer *ret)
{
    /* The compiler would look for the linker's plugin for LTO, which a buildroot need not have. */
    struct strings argv =
        strings_of(job->arena, job->tools.compiler, "-Os", "-ffreestanding", "-fno-stack-protector",
                   "-fno-use-linker-plugin", "-fno-pie", "-static", "-nostdlib",
                   "-Wl,--entry=start", "-o", "helper", "helper.c");
    return compile_file(job, source, &argv, "build/helper", ret);
}
