#include "cc/slot.h"

#include <fcntl.h>
#include <sys/file.h>

#include "cc/alike.h"

int slot_put(struct arena *arena, const struct slot *slot, const char *name, const char *text)
{
    const char *path = path_join(arena, slot->path, name);
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

    return fd < 0 ? fail(STATUS_OTHER, "cannot create %s: %m", path)
                  : fd_write_all(fd, path, text, strlen(text));
}

/* Returns 1 with the slot locked, or 0 if `operation` has LOCK_NB and another call holds it. */
static int lock_slot(struct arena *arena, const char *area, const char *key, int operation,
                     struct slot *slot)
{
    const char *parent = getenv(area), *stored = NULL;

    if (!parent)
        return fail(STATUS_USAGE, "%s is not set", area);
    /* On a collision, the next number is tried. */
    for (uint64_t number = text_hash(key, strlen(key)); !text_equal(stored, key); number++) {
        slot_close(slot);
        slot->path = arena_printf(arena, "%s/%016llx", parent, (unsigned long long)number);
        TRY(make_directories(slot->path, 0777));
        slot->lock_fd = open(slot->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (slot->lock_fd < 0 || flock(slot->lock_fd, operation) < 0)
            return errno == EWOULDBLOCK ? 0 : fail(STATUS_OTHER, "cannot lock %s: %m", slot->path);
        stored = read_text(arena, path_join(arena, slot->path, "key"));
        if (!stored)
            TRY(slot_put(arena, slot, "key", stored = key));
    }
    slot->result = read_text(arena, path_join(arena, slot->path, "result"));
    return 1;
}

int slot_open(struct arena *arena, const char *area, const char *key, struct slot *slot)
{
    TRY(lock_slot(arena, area, key, LOCK_EX, slot));
    return 0;
}

int slot_finish(struct arena *arena, struct slot *slot, const char *result)
{
    slot->result = result;
    return slot_put(arena, slot, "result", result);
}

void slot_close(struct slot *slot)
{
    close_fd(&slot->lock_fd);
}

int slot_precompile(const struct command *command, const struct precompile *what, const char **ret)
{
    struct arena *arena = command->arena;
    autoslot struct slot slot = SLOT_INIT;
    struct strings arguments = {0};
    const char *messages = "";

    strings_add_all(arena, &arguments, what->flags->items);
    list_each (file, &command->forced)
        strings_add(arena, &arguments, "-include", *file);
    int locked =
        lock_slot(arena, what->area,
                  arena_printf(arena, "header\n%s\n%s\n%s", strings_join(arena, &arguments, "\n"),
                               what->context, what->text),
                  what->impatient ? LOCK_EX | LOCK_NB : LOCK_EX, &slot);
    if (locked <= 0)
        return locked;
    *ret = path_join(arena, slot.path, "precompiled.h");
    if (slot.result)
        return text_equal(slot.result, "made");
    TRY(slot_put(arena, &slot, "text", what->text));
    TRY(slot_put(arena, &slot, "precompiled.h", "#error GCC refused the precompiled header\n"));
    /* From a file right here, relative paths are found and spelled as the stock build has them. */
    const char *source = path_join(arena, slot.path, "text");
    if (is_in_driver(".")) {
        const char *link = arena_printf(arena, ".nvbuild-%s.h", path_name(slot.path));
        if (symlink(source, link) < 0 && errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create %s: %m", link);
        source = link;
    }
    strings_add(arena, &arguments, "-MD", "-MF", path_join(arena, slot.path, "dependencies"), "-o",
                arena_printf(arena, "%s.gch", *ret), "-x", "c-header", source);
    int status = compiler_run(command, &arguments, NULL, NULL, &messages);
    TRY(status);
    if (failure_is_accidental(status, messages))
        return fail(STATUS_OTHER, "cannot precompile a header\n%s", messages);
    TRY(slot_finish(arena, &slot, status == 0 ? "made" : "failed"));
    return status == 0;
}
