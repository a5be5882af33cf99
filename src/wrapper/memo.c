#include "wrapper/command.h"

int memo_put(struct arena *arena, const struct memo *memo, const char *name, const char *text)
{
    const char *path = path_join(arena, memo->path, name);
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    return fd < 0 ? fail(STATUS_OTHER, "cannot create %s: %m", path)
                  : fd_write_all(fd, path, text, strlen(text));
}

/* Returns 1 with the memo locked, or 0 if `operation` has LOCK_NB and another call holds it. */
static int lock_memo(struct arena *arena, const char *area, const char *key, int operation,
                     struct memo *memo)
{
    const char *parent = getenv(area), *stored = NULL;

    if (!parent)
        return fail(STATUS_USAGE, "%s is not set", area);
    /* On a collision, the next number is tried. */
    for (uint64_t number = quick_hash(key, strlen(key)); !text_equal(stored, key); number++) {
        memo_close(memo);
        memo->path = arena_printf(arena, "%s/%016llx", parent, (unsigned long long)number);
        TRY(make_directories(memo->path, 0777));
        memo->lock_fd = open(memo->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (memo->lock_fd < 0 || flock(memo->lock_fd, operation) < 0)
            return errno == EWOULDBLOCK ? 0 : fail(STATUS_OTHER, "cannot lock %s: %m", memo->path);
        stored = read_text(arena, path_join(arena, memo->path, "key"));
        if (!stored)
            TRY(memo_put(arena, memo, "key", stored = key));
    }
    memo->result = read_text(arena, path_join(arena, memo->path, "result"));
    return 1;
}

int memo_open(struct arena *arena, const char *area, const char *key, struct memo *memo)
{
    TRY(lock_memo(arena, area, key, LOCK_EX, memo));
    return 0;
}

int memo_finish(struct arena *arena, struct memo *memo, const char *result)
{
    memo->result = result;
    return memo_put(arena, memo, "result", result);
}

void memo_close(struct memo *memo)
{
    close_fd(&memo->lock_fd);
}

int memo_precompile(const struct compiler_call *command, const struct precompile *what,
                    const char **ret)
{
    struct arena *arena = command->arena;
    automemo struct memo memo = MEMO_INIT;
    const char *messages = "";

    struct strings arguments = strings_from(arena, what->flags->items);
    list_each (file, &command->forced)
        strings_add(arena, &arguments, "-include", *file);
    int locked =
        lock_memo(arena, what->area,
                  arena_printf(arena, "header\n%s\n%s\n%s", strings_join(arena, &arguments, "\n"),
                               what->context, what->text),
                  what->never_waits ? LOCK_EX | LOCK_NB : LOCK_EX, &memo);
    if (locked <= 0)
        return locked;
    *ret = path_join(arena, memo.path, "precompiled.h");
    if (memo.result)
        return text_equal(memo.result, "made");
    TRY(memo_put(arena, &memo, "text", what->text));
    TRY(memo_put(arena, &memo, "precompiled.h", "#error GCC refused the precompiled header\n"));
    /* From a file right here, relative paths are found and spelled as the stock build has them. */
    const char *source = path_join(arena, memo.path, "text");
    if (is_in_driver(".")) {
        const char *link = arena_printf(arena, ".nvbuild-%s.h", path_name(memo.path));
        if (symlink(source, link) < 0 && errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create %s: %m", link);
        source = link;
    }
    strings_add(arena, &arguments, "-MD", "-MF", path_join(arena, memo.path, "dependencies"), "-o",
                arena_printf(arena, "%s.gch", *ret), "-x", "c-header", source);
    int status = TRY(compiler_run(command, &arguments, NULL, NULL, &messages));
    if (failure_is_accidental(status, messages))
        return fail(STATUS_OTHER, "cannot precompile a header\n%s", messages);
    TRY(memo_finish(arena, &memo, status == 0 ? "made" : "failed"));
    return status == 0;
}
