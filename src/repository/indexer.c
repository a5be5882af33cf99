#include "repository/repository.h"

static int enter(const void *directory)
{
    use_system_umask(NULL);
    return chdir(directory) < 0 ? fail(STATUS_OTHER, "cannot enter %s: %m", (const char *)directory)
                                : 0;
}

int indexer_run(struct arena *arena, const char *directory, const char *output, const char *package,
                const char **argv)
{
    autoclose int directory_fd = TRY(tree_open_root(directory));
    autoclose int fd = output ? TRY(tree_create(directory_fd, output)) : -1;

    TRY(program_require(arena, argv[0], package, &argv[0]));
    return process_expect_of(
        arena,
        (struct process){
            .argv = argv, .output_fd = MAX(fd, 0), .prepare = enter, .prepare_context = directory},
        NULL);
}

int indexer_write(const struct repository *repository, const char *name, const char *text,
                  struct strings *paths)
{
    const char *path = path_join(repository->arena, repository->path, name);

    list_add(repository->arena, paths, path);
    if (text_equal(file_text(repository->arena, path), text))
        return 0;
    return file_write(path, 0644, text, strlen(text));
}
