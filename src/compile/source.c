#include "compile/source.h"

#include <ctype.h>

#include "base/log.h"
#include "base/pattern.h"
#include "base/tree.h"
#include "compile/kernel.h"

enum {
    SOURCE_FILE_LIMIT = 64 << 20
};

const char *source_folder(const char *flavor)
{
    return text_equal(flavor, "open") ? "kernel-open" : "kernel";
}

static int run_patch(const struct compile_job *job, const char *strip, bool rehearse,
                     struct buffer *output)
{
    const char *argv[] = {"patch",
                          "--force",
                          "--no-backup-if-mismatch",
                          "--fuzz=1",
                          "--input=/tmp/user.patch",
                          strip,
                          rehearse ? "--dry-run" : NULL,
                          NULL};

    return sandbox_run(job->sandbox, argv, collect_lines, output);
}

/* patch(1) runs in the sandbox, so a patch can reach no more than the compile can. */
static int apply_patch(const struct compile_job *job, const struct lock_patch *patch,
                       const char *flavor)
{
    /* a/nvidia/nv.c, a/kernel-open/nvidia/nv.c, nvidia/nv.c */
    static const char *const strips[] = {"-p1", "-p2", "-p0"};
    const char *complaint = NULL;

    TRY(sandbox_put(job->sandbox, "user.patch", patch->text));
    for (size_t i = 0; i < ARRAY_SIZE(strips); i++) {
        autobuffer struct buffer output = {0};
        int status = run_patch(job, strips[i], true, &output);
        if (status == 0)
            status = run_patch(job, strips[i], false, &output);
        if (status <= 0)
            return status;
        /* The attempt that found its files has the most to say. */
        if (!complaint || !strstr(buffer_text(&output), "can't find file"))
            complaint = arena_strndup(job->arena, buffer_text(&output), 1500);
    }
    return fail(STATUS_INPUT,
                "the patch %s does not apply to %s/ of driver %s\n%s\n"
                "Make it against that folder. --patch open:FILE or proprietary:FILE limits it to "
                "one flavor.",
                patch->name, source_folder(flavor), job->lock->driver_version, complaint);
}

static void squeeze_white_space(struct buffer *text)
{
    size_t length = 0;

    for (size_t i = 0; i < text->size; i++) {
        if (!isspace((unsigned char)text->data[i]))
            text->data[length++] = text->data[i];
        else if (length > 0 && text->data[length - 1] != ' ')
            text->data[length++] = ' ';
    }
    text->size = length;
    buffer_append(text, "", 0);
}

/* 1 if all the fix's conditions hold, else 0. */
static int fix_applies(const struct compile_job *job, int build_fd, const struct fix *fix)
{
    list_each (condition, &fix->conditions) {
        autobuffer struct buffer text = {0};
        int found = condition->in_kernel
                        ? kernel_read_file(job, condition->file, &text)
                        : tree_read(build_fd, condition->file, SOURCE_FILE_LIMIT, &text);
        TRY(found);
        squeeze_white_space(&text);
        if ((found && text_matches(text.data, condition->pattern)) == condition->negated)
            return 0;
    }
    return 1;
}

static int apply_edit(int build_fd, const struct fix *fix, const struct fix_edit *edit)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer text = {0};
    autoclose int fd = tree_open_file(build_fd, edit->file, O_RDWR);

    if (fd >= 0)
        TRY(fd_read_all(fd, edit->file, SOURCE_FILE_LIMIT, &text));
    if (!strstr(buffer_text(&text), edit->find))
        return fail(STATUS_INPUT,
                    "the fix %s does not fit this driver: %s lacks \"%s\"\n"
                    "Narrow the fix's `when` or `drivers`.",
                    fix->id, edit->file, edit->find);
    const char *edited = text_replace(&arena, text.data, edit->find, edit->replace);
    if (ftruncate(fd, 0) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", edit->file);
    return fd_write_all(fd, edit->file, edited, strlen(edited));
}

int source_prepare(const struct compile_job *job, int build_fd, struct module_build *build)
{
    const char *folder = source_folder(build->flavor);
    autoclose int source_fd = tree_open(job->driver_fd, folder, O_RDONLY | O_DIRECTORY);

    if (source_fd < 0)
        return fail(STATUS_INPUT, "cannot open %s/ of the runfile: %m", folder);
    TRY(tree_copy(source_fd, build_fd, job->sandbox->owner));
    list_each (patch, &job->lock->patches) {
        if (patch->flavor && !text_equal(patch->flavor, build->flavor))
            continue;
        TRY(apply_patch(job, patch, build->flavor));
        log_line("patch", "%s", patch->name);
        list_add(job->arena, &build->patches, patch->name);
    }
    list_each (fix, &job->lock->fixes.list) {
        int applies = fix_applies(job, build_fd, fix);
        TRY(applies);
        if (!applies)
            continue;
        list_each (edit, &fix->edits)
            TRY(apply_edit(build_fd, fix, edit));
        log_line("fix", "%s: %s", fix->id, fix->summary);
        list_add(job->arena, &build->fixes, fix->id);
    }
    return 0;
}
