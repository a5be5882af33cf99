#include "engine/xdg.h"

#include <pwd.h>

const char *xdg_directory(struct arena *arena, const char *variable, const char *fallback)
{
    const char *base = getenv(variable), *home = getenv("HOME");

    if (base && *base == '/')
        return path_join(arena, base, "nvbuild");
    if (!home || !*home) {
        const struct passwd *account = getpwuid(geteuid());
        home = account ? account->pw_dir : NULL;
    }
    return home ? arena_printf(arena, "%s/nvbuild", path_join(arena, home, fallback)) : NULL;
}
