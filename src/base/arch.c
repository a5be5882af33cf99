#include "base/system.h"

#include <elf.h>

static const struct arch arches[] = {
    {"x86_64", "amd64", "x86_64", "x86", "x86-64", "x64", "lib64/ld-linux-x86-64.so.2", EM_X86_64},
    {"aarch64", "arm64", "arm64", "arm64", "arm64", "aa64", "lib/ld-linux-aarch64.so.1",
     EM_AARCH64},
};

const struct arch *arch_find(const char *name)
{
    if (strcasecmp(name, "x86-64") == 0)
        name = "x86_64";
    return list_find(arch, ARRAY(arches),
                     strcasecmp(name, arch->name) == 0 || strcasecmp(name, arch->alias) == 0);
}

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
    return &arches[0];
#elif defined(__aarch64__)
    return &arches[1];
#else
#error "nvbuild runs on x86_64 and aarch64"
#endif
}
