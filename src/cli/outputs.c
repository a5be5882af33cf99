#include "cli/outputs.h"

#include <sys/file.h>

#include "base/tree.h"

/* A line of SHA256SUMS is the hash, two marks, and the name. */
enum {
    NAME_COLUMN = 66,
    CHECKSUMS_LIMIT = 16 << 20
};

int outputs_open(struct arena *arena, const char *folder, struct outputs *outputs)
{
    *outputs = (struct outputs){arena, folder, access(folder, F_OK) < 0, {0}};
    TRY(make_directories(folder, 0777));
    if (access(folder, W_OK | X_OK) < 0)
        return fail(STATUS_OTHER, "cannot write to %s: %m\nName another folder with -o.", folder);
    pending_sweep(folder);
    return 0;
}

int outputs_add(struct outputs *outputs, const char *name, const char *format, struct output **ret)
{
    struct output *output = arena_alloc(outputs->arena, sizeof(*output));

    *output = (struct output){.format = format,
                              .path = path_join(outputs->arena, outputs->folder, name),
                              .file = PENDING_FILE_INIT};
    list_add(outputs->arena, &outputs->list, output);
    *ret = output;
    /* A run beside this one may have failed and taken the empty folder away. */
    TRY(make_directories(outputs->folder, 0777));
    return pending_open(&output->file, output->path, 0666);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a + NAME_COLUMN, *(const char *const *)b + NAME_COLUMN);
}

static int merge_checksums(const struct outputs *outputs, int folder_fd, struct buffer *ret)
{
    struct arena *arena = outputs->arena;
    autobuffer struct buffer earlier = {0};
    struct strings names = {0}, lines = {0};

    list_each (output, &outputs->list) {
        const char *name = path_name((*output)->path);
        list_add(arena, &names, name);
        list_add(arena, &lines, arena_printf(arena, "%s  %s", (*output)->sha256.hex, name));
    }
    TRY(tree_read(folder_fd, CHECKSUMS_NAME, CHECKSUMS_LIMIT, &earlier));
    struct strings earlier_lines = text_split(arena, buffer_text(&earlier), "\n");
    /* A line for a file that is gone would make `sha256sum -c` fail. */
    list_each (line, &earlier_lines)
        if (strlen(*line) > NAME_COLUMN && !strings_contain(&names, *line + NAME_COLUMN) &&
            faccessat(folder_fd, *line + NAME_COLUMN, F_OK, 0) == 0)
            list_add(arena, &lines, *line);
    list_sort(&lines, compare_lines);
    list_each (line, &lines)
        buffer_printf(ret, "%s\n", *line);
    return 0;
}

static int finish(struct output *output)
{
    output->size = lseek(output->file.fd, 0, SEEK_END);
    if (fsync(output->file.fd) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", output->path);
    return *output->sha256.hex ? 0 : sha256_of_file(output->file.fd, output->path, &output->sha256);
}

int outputs_publish(struct outputs *outputs)
{
    autoclose int folder_fd = tree_open_root(outputs->folder);
    autopending struct pending_file checksums = PENDING_FILE_INIT;
    autobuffer struct buffer text = {0};

    TRY(folder_fd);
    list_each (output, &outputs->list)
        if ((*output)->file.fd >= 0)
            TRY(finish(*output));
    TRY(file_lock(folder_fd, LOCK_EX, outputs->folder));
    TRY(merge_checksums(outputs, folder_fd, &text));
    TRY(pending_fill(&checksums, path_join(outputs->arena, outputs->folder, CHECKSUMS_NAME), 0666,
                     text.data, text.size));
    list_each (output, &outputs->list)
        if (!(*output)->exists)
            TRY(pending_commit(&(*output)->file));
    return pending_commit(&checksums);
}

void outputs_close(struct outputs *outputs)
{
    list_each (output, &outputs->list)
        pending_discard(&(*output)->file);
    if (outputs->folder_is_new)
        rmdir(outputs->folder);
}
