#include "document/markup.h"

/* GitHub makes a link of any bare address. */
static bool starts_link(const char *text, const char *c)
{
    return starts_with(c, "://") ||
           (*c == '.' && c - text >= 3 && strncasecmp(c - 3, "www", 3) == 0);
}

const char *markdown_escape(struct arena *arena, const char *text)
{
    char *safe = arena_alloc(arena, 2 * strlen(text) + 1), *to = safe;

    for (const char *c = text; *c; c++) {
        if (strchr("\\`*_[]<>|&#!~$@", *c) || starts_link(text, c))
            *to++ = '\\';
        *to++ = (char)(iscntrl((unsigned char)*c) ? ' ' : *c);
    }
    return safe;
}

const char *xml_escape(struct arena *arena, const char *text)
{
    static const char *const escapes[][2] = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}};

    for (size_t i = 0; i < ARRAY_SIZE(escapes); i++)
        if (strstr(text, escapes[i][0]))
            text = text_replace(arena, text, escapes[i][0], escapes[i][1]);
    return text;
}
