#include "engine/build/publish.h"

struct checksum {
    const char *name; /* "" for a line that names no file */
    const char *line;
};

int outputs_open(struct arena *arena, const char *directory, struct outputs *outputs)
{
    *outputs = (struct outputs){arena, directory, access(directory, F_OK) < 0, -1, {0}};
    TRY(make_directories(directory, 0777));
    if (access(directory, W_OK | X_OK) < 0)
        return fail(STATUS_OTHER, "cannot write to %s: %m\nName another directory with -o.",
                    directory);
    pending_sweep(directory);
    return 0;
}

int outputs_add(struct outputs *outputs, const char *name, const char *format, struct output **ret)
{
    struct output *output = arena_copy(
        outputs->arena, (struct output){.format = format,
                                        .path = path_join(outputs->arena, outputs->directory, name),
                                        .file = PENDING_FILE_INIT});

    list_add(outputs->arena, &outputs->files, output);
    *ret = output;
    /* A run beside this one may have failed and taken the empty directory away. */
    TRY(make_directories(outputs->directory, 0777));
    return pending_open(&output->file, output->path, 0666);
}

const char *outputs_add_link(struct outputs *outputs, const char *name, const struct output *target)
{
    struct output *link = arena_copy(
        outputs->arena, (struct output){.path = path_join(outputs->arena, outputs->directory, name),
                                        .file = PENDING_FILE_INIT,
                                        .target = path_name(target->path),
                                        .sha256 = target->sha256});

    list_add(outputs->arena, &outputs->files, link);
    return link->path;
}

int outputs_lock(struct outputs *outputs)
{
    if (outputs->directory_fd >= 0)
        return 0;
    TRY(make_directories(outputs->directory, 0777));
    outputs->directory_fd = TRY(tree_open_root(outputs->directory));
    return file_lock(outputs->directory_fd, LOCK_EX, outputs->directory);
}

bool outputs_have(const struct outputs *outputs, const char *name)
{
    return list_any(output, &outputs->files, text_equal(path_name((*output)->path), name));
}

/* sha256sum writes "HASH  NAME", or "HASH *NAME", or with --tag "SHA256 (NAME) = HASH". */
static const char *name_in(struct arena *arena, const char *line)
{
    if (text_has_form(line, "[0-9a-fA-F]{64} [ *].+"))
        return strchr(line, ' ') + 2;
    if (!text_has_form(line, "SHA256 \\(.+\\) = [0-9a-fA-F]{64}"))
        return "";
    const char *name = strchr(line, '(') + 1;
    return arena_strndup(arena, name, (size_t)(strrchr(name, ')') - name));
}

static int compare_checksums(const void *a, const void *b)
{
    const struct checksum *first = a, *second = b;

    return strcmp(first->name, second->name) ?: strcmp(first->line, second->line);
}

static int merge_checksums(const struct outputs *outputs, const char *path, struct buffer *ret)
{
    struct arena *arena = outputs->arena;
    autoclose int fd = file_open(path);
    autobuffer struct buffer earlier = {0};
    LIST(struct checksum) all = {0};

    list_each (output, &outputs->files) {
        const char *name = path_name((*output)->path);
        list_add(
            arena, &all,
            (struct checksum){name, arena_printf(arena, "%s  %s", (*output)->sha256.hex, name)});
    }
    if (fd >= 0)
        TRY(fd_read_all(fd, path, LARGE_FILE_LIMIT, &earlier));
    strings_each (line, text_split(arena, buffer_text(&earlier), "\n")) {
        const char *name = name_in(arena, line);
        /* A line for a file that is gone would make `sha256sum -c` fail. */
        if (!*name ||
            (!outputs_have(outputs, name) && faccessat(outputs->directory_fd, name, F_OK, 0) == 0))
            list_add(arena, &all, (struct checksum){name, line});
    }
    list_sort(&all, compare_checksums);
    list_each (checksum, &all)
        buffer_printf(ret, "%s\n", checksum->line);
    return 0;
}

static int finish(struct output *output)
{
    output->size = lseek(output->file.fd, 0, SEEK_END);
    if (fsync(output->file.fd) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", output->path);
    return *output->sha256.hex ? 0 : sha256_of_file(output->file.fd, output->path, &output->sha256);
}

/* A directory that can hold no link, as one that a VM shares, still takes the artifacts. */
static int commit(struct output *output)
{
    if (!output->target)
        return pending_commit_output(&output->file);
    unlink(output->path);
    if (symlink(output->target, output->path) < 0)
        log_warning("cannot make the link %s: %m", output->path);
    return 0;
}

int outputs_publish(struct outputs *outputs)
{
    const char *path = path_join(outputs->arena, outputs->directory, CHECKSUMS_NAME);
    autopending struct pending_file checksums = PENDING_FILE_INIT;
    autobuffer struct buffer text = {0};

    list_each (output, &outputs->files)
        if ((*output)->file.fd >= 0)
            TRY(finish(*output));
    TRY(outputs_lock(outputs));
    TRY(merge_checksums(outputs, path, &text));
    TRY(pending_fill(&checksums, path, 0666, text.data, text.size));
    list_each (output, &outputs->files)
        if (!(*output)->exists)
            TRY(commit(*output));
    TRY(pending_commit_output(&checksums));
    close_fd(&outputs->directory_fd);
    return 0;
}

void outputs_close(struct outputs *outputs)
{
    if (!outputs->directory)
        return;
    close_fd(&outputs->directory_fd);
    list_each (output, &outputs->files)
        pending_discard(&(*output)->file);
    if (outputs->directory_is_new)
        rmdir(outputs->directory);
}
