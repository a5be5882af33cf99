#include "base/tree.h"
#include "image/image.h"

static int open_content(const struct defined_file *file)
{
    return file->from ? file_open(file->from) : file_in_memory(file->text, strlen(file->text));
}

static int write_file(int root_fd, const struct defined_file *file)
{
    autoclose int from_fd = open_content(file);

    TRY(from_fd);
    autoclose int fd = tree_create(root_fd, file->path);
    TRY(fd);
    TRY(extent_copy(extent_of_file(from_fd), file->path, fd));
    return fchmod(fd, file->mode) < 0
               ? fail(STATUS_OTHER, "cannot set the mode of %s: %m", file->path)
               : 0;
}

int image_write_files(const struct image_job *job, int root_fd)
{
    autojson json_t *json = lock_to_json(job->lock);
    const char *lock = json_render(job->arena, json);

    list_each (file, &job->definition->files)
        TRY(write_file(root_fd, file));
    return tree_write(root_fd, IMAGE_LOCK_PATH, lock, strlen(lock));
}

int image_hash_definition(struct arena *arena, const struct definition *definition,
                          struct hash *ret)
{
    autojson json_t *all = must_allocate(json_pack("[Ioo]", (json_int_t)definition->size,
                                                   json_texts(&definition->enabled_units),
                                                   json_texts(&definition->kernel_arguments)));

    list_each (file, &definition->files) {
        autoclose int fd = open_content(file);
        struct hash content;
        TRY(fd);
        TRY(sha256_of_file(fd, file->path, &content));
        json_array_append_new(
            all, json_pack("[ois]", json_text(file->path), (int)file->mode, content.hex));
    }
    const char *text = json_render(arena, all);
    *ret = sha256_of(text, strlen(text));
    return 0;
}
