#include "artifact/artifact.h"

#define TYPE(name) "system_u:object_r:" #name "_t:s0"

/* The first that fits counts. */
static const struct {
    const char *pattern, *label;
    bool only_files;
} labels[] = {
    {"^usr/bin/nvidia", TYPE(xserver_exec), true},
    {"^usr/bin(/|$)", TYPE(bin), false},
    {"^usr/lib(/nvbuild)?/modules(/|$)", TYPE(modules_object), false},
    {"^usr/lib/systemd/system(/|$)", TYPE(systemd_unit_file), false},
    {"^usr/lib(64)?/(libcuda|vdpau/libvdpau_nvidia)\\.so", TYPE(textrel_shlib), true},
    {"^usr/lib(64)?(/|$)", TYPE(lib), false},
};

bool selinux_is_usual(const struct lock *lock)
{
    return list_any(input, &lock->inputs,
                    input->type == FILE_RPM && text_equal(input->role, INPUT_HEADERS));
}

const char *selinux_label(const char *path, mode_t mode)
{
    return list_lookup(rule, ARRAY(labels),
                       (S_ISREG(mode) || !rule->only_files) && text_matches(path, rule->pattern),
                       rule->label)
               ?: TYPE(usr);
}
