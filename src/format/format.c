#include "format/format.h"

const struct format *format_find(const char *name)
{
    const struct format *const *format = all_formats;

    while (*format && !text_equal((*format)->name, name))
        format++;
    return *format;
}

const char *format_choices(struct arena *arena)
{
    struct strings names = {0};

    for (const struct format *const *format = all_formats; *format; format++)
        list_add(arena, &names, (*format)->name);
    return strings_join(arena, &names, " ");
}

struct strings formats_names(struct arena *arena, const struct formats *formats)
{
    return strings_map(arena, format, formats, (*format)->name);
}

void formats_add_once(struct arena *arena, struct formats *formats, const struct format *format)
{
    if (!list_any(listed, formats, *listed == format))
        list_add(arena, formats, format);
}
