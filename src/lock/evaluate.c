#include "lock/lock.h"

int kernel_read_file(int root_fd, const struct lock_kernel *kernel, const char *path,
                     struct buffer *ret)
{
    autoarena struct arena arena = {0};
    int found =
        tree_read(root_fd, path_join(&arena, kernel->build_dir, path), LARGE_FILE_LIMIT, ret);

    return found != 0 ? found
                      : tree_read(root_fd, path_join(&arena, kernel->source_dir, path),
                                  LARGE_FILE_LIMIT, ret);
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

int conditions_hold(const struct conditions *conditions, int root_fd,
                    const struct lock_kernel *kernel, int driver_fd)
{
    list_each (condition, conditions) {
        autobuffer struct buffer text = {0};
        int found = TRY(condition->in_kernel
                            ? kernel_read_file(root_fd, kernel, condition->file, &text)
                            : tree_read(driver_fd, condition->file, LARGE_FILE_LIMIT, &text));
        squeeze_white_space(&text);
        if ((found && text_matches(text.data, condition->pattern)) == condition->negated)
            return 0;
    }
    return 1;
}
