#include "support.h"

static struct arena test_arena;
struct arena *const arena = &test_arena;
const char *scratch;
int scratch_fd = -1;

int support_setup(void **state)
{
    (void)state;
    scratch = mkdtemp(arena_strdup(arena, "/tmp/nvbuild-test-XXXXXX"));
    scratch_fd = scratch ? tree_open_root(scratch) : -1;
    return scratch_fd < 0;
}

int support_teardown(void **state)
{
    bool removed = tree_remove(AT_FDCWD, scratch);

    (void)state;
    close_fd(&scratch_fd);
    arena_free(arena);
    return !removed;
}

void assert_outcome(int result, enum status status, const char *part, const char *file, int line)
{
    if (status == STATUS_OK ? result >= 0 : result == -(int)status && strstr(error_text(), part))
        return;
    print_error("got %d, \"%s\"; expected status %d, \"%s\"\n", result, error_text(), status, part);
    _fail(file, line);
}

const char *scratch_read(const char *path)
{
    autobuffer struct buffer text = {0};

    return tree_read(scratch_fd, path, 1 << 20, &text) > 0 ? arena_strdup(arena, text.data) : NULL;
}

void scratch_write(const char *path, const char *text)
{
    assert_ok(tree_write_text(scratch_fd, path, text));
}
