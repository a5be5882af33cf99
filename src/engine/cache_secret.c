#include "engine/cache_secret.h"

#include <sys/random.h>

#include "engine/xdg.h"

#define VARIABLE "NVBUILD_CACHE_SECRET"

enum {
    SHORTEST_SECRET = 16,
    FILE_LIMIT = 4096
};

/* Of two first runs, both end up with the same. */
static int load_or_keep(struct arena *arena, const char *directory, const struct hash *fresh,
                        struct buffer *ret)
{
    const char *path = path_join(arena, directory, "cache-secret");
    autopending struct pending_file file = PENDING_FILE_INIT;

    if (access(path, F_OK) < 0) {
        TRY(make_directories(directory, 0700));
        TRY(pending_fill(&file, path, 0600, fresh->hex, strlen(fresh->hex)));
        TRY(pending_commit_new(&file));
    }
    return file_read(path, FILE_LIMIT, ret);
}

int cache_secret(struct arena *arena, struct hash *ret)
{
    static struct hash fresh; /* a matrix opens the cache for each of its targets */
    const char *given = getenv(VARIABLE);
    autobuffer struct buffer kept = {0};
    unsigned char random[32];

    if (!*fresh.hex) {
        if (getrandom(random, sizeof(random), 0) != sizeof(random))
            return fail(STATUS_OTHER, "cannot get random bytes: %m");
        fresh = sha256_of(random, sizeof(random));
    }
    if (!given || !*given) {
        const char *directory = xdg_directory(arena, "XDG_STATE_HOME", ".local/state");
        given = directory && load_or_keep(arena, directory, &fresh, &kept) == 0 &&
                        kept.size >= SHORTEST_SECRET
                    ? kept.data
                    : fresh.hex;
    }
    given = text_trim(arena, given);
    if (strlen(given) < SHORTEST_SECRET)
        return fail(STATUS_USAGE, VARIABLE " is too short\nMake one with `openssl rand -hex 32`.");
    *ret = sha256_of(given, strlen(given));
    return interrupt_check();
}
