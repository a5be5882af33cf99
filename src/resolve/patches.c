#include "resolve/patches.h"

#include "base/pattern.h"

enum {
    PATCH_SIZE_LIMIT = 2 << 20
};

int patch_read(struct arena *arena, const char *argument, struct lock_patch *ret)
{
    const char *prefix = arena_strndup(arena, argument, strcspn(argument, ":"));
    bool for_one_flavor = strchr(argument, ':') && word_in(prefix, "open proprietary");
    const char *path = for_one_flavor ? argument + strlen(prefix) + 1 : argument;
    autobuffer struct buffer content = {0};

    TRY(file_read(path, PATCH_SIZE_LIMIT, &content));
    if (!text_is_utf8(content.data, content.size))
        return fail(STATUS_INPUT, "the patch %s is not UTF-8 text", path);
    const char *text = after_prefix(content.data, "\xef\xbb\xbf");
    text = text ? text : content.data;
    if (!text_matches(text, "^@@ -[0-9]"))
        return fail(STATUS_INPUT, "%s is not a unified diff\nMake it with `diff -u` or `git diff`.",
                    path);
    *ret = (struct lock_patch){
        .name = path_name(path),
        .flavor = for_one_flavor ? prefix : NULL,
        .text = arena_printf(arena, "%s%s", text, ends_with(text, "\n") ? "" : "\n"),
    };
    return 0;
}
