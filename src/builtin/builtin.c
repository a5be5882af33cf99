#include "builtin/builtin.h"

const struct builtin_file *builtin_find(const char *name)
{
    for (const struct builtin_file *file = builtin_files; file->name; file++)
        if (text_equal(file->name, name))
            return file;
    abort();
}

const struct builtin_file *builtin_agent(const struct arch *arch)
{
    for (const struct builtin_file *file = builtin_files; file->name; file++)
        if (text_equal(file->name, arch == arch_host() ? BUILTIN_AGENT : BUILTIN_CROSS_AGENT))
            return file;
    return NULL;
}
