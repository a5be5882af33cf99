#include "recipe/definition.h"

enum {
    MATRIX_VERSION = 1,
    TARGET_LIMIT = 4096
};

struct expansion {
    struct arena *arena;
    const struct value *root;
    struct matrix matrix;
    size_t seen;
    bool *rule_was_used; /* for each of `exclude` */
};

static const struct arch *read_arch(const struct value *element, const char *name)
{
    const struct arch *arch = name ? arch_find(name) : arch_host();

    if (!arch)
        value_fail(element, "\"%s\" is neither x86_64 nor aarch64", name);
    return arch ?: arch_host();
}

/* debian begins debian:12, and 6.12 begins 6.12.107. */
static bool begins(const char *start, const char *value)
{
    return value && strncasecmp(value, start, strlen(start)) == 0 &&
           strchr(":.+-", value[strlen(start)]);
}

static bool covers(const struct value *rule, const char *key, const char *value)
{
    const char *wanted = value_optional(value_text, rule, key);

    return !wanted || begins(wanted, value);
}

/* A rule takes whole choices out of the set, or single kernels out of a series. */
static bool exclude_kernel(struct arena *arena, const char *kernel, struct kernel_set *set)
{
    const struct kernel_set before = *set;
    bool was_used = false;

    memset(&set->choices, 0, sizeof(set->choices));
    list_each (choice, &before.choices) {
        const bool is_within = choice->last && begins(choice->name, kernel);
        was_used |= is_within || begins(kernel, choice->name);
        if (begins(kernel, choice->name))
            continue;
        list_add(arena, &set->choices, *choice);
        if (is_within)
            list_add(arena, &set->excluded, kernel);
    }
    return was_used;
}

static bool is_excluded(struct expansion *expansion, struct matrix_target *target)
{
    const struct kernel_set whole = target->kernels;
    bool excluded = false, *used = expansion->rule_was_used;

    value_each (rule, value_list(expansion->root, "exclude")) {
        const char *arch = value_optional(value_text, rule, "arch");
        const char *kernel = value_optional(value_text, rule, "kernel");
        const char *flavor = value_optional(value_text, rule, "kernel-flavor");
        struct kernel_set alone = whole;
        bool fits = covers(rule, "os", target->os) && covers(rule, "driver", target->driver) &&
                    (!flavor || text_equal(flavor, target->kernel_flavor)) &&
                    (!arch || read_arch(rule, arch) == target->arch) &&
                    (!kernel || exclude_kernel(expansion->arena, kernel, &alone));
        if (fits && kernel)
            exclude_kernel(expansion->arena, kernel, &target->kernels);
        excluded |= fits && (!kernel || target->kernels.choices.count == 0);
        *used++ |= fits;
    }
    return excluded;
}

static struct kernel_choice read_choice(const struct value *value)
{
    struct arena *arena = value->document->arena;

    if (value->kind == VALUE_MAP) {
        value_allow(value, "series last");
        const struct kernel_choice choice = {value_word(value, "series"),
                                             value_number(value, "last")};
        if (choice.last < 1)
            value_fail(value, "last: expected 1 or more; for all kernels, write %s.*", choice.name);
        return choice;
    }
    const char *text = value_text(value, NULL);
    const bool is_all = ends_with(text, ".*");
    const char *name = without_suffix(arena, text, ".*");
    if (strchr(name, '*'))
        value_fail(value, "a * can only follow a series and its dot, as in 6.12.*");
    return (struct kernel_choice){name, is_all ? ALL_KERNELS : 0};
}

static const char *choice_name(struct arena *arena, const struct kernel_choice *choice)
{
    if (choice->last == ALL_KERNELS)
        return arena_printf(arena, "%s.*", choice->name);
    return choice->last
               ? arena_printf(arena, "%s(last %lld)", choice->name, (long long)choice->last)
               : choice->name;
}

/* A list within the list is one artifact. A NULL entry leaves the kernel open. */
static void read_kernels(const struct value *entry, struct matrix_target *target)
{
    if (!entry)
        return;
    struct arena *arena = entry->document->arena;
    target->kernels.is_one_artifact = entry->kind == VALUE_LIST;
    if (!target->kernels.is_one_artifact)
        list_add(arena, &target->kernels.choices, read_choice(entry));
    else if (entry->children.count == 0)
        value_fail(entry, "a list of kernels for one artifact is empty");
    else
        value_each (choice, entry)
            list_add(arena, &target->kernels.choices, read_choice(choice));
    struct strings names =
        strings_map(arena, choice, &target->kernels.choices, choice_name(arena, choice));
    target->kernel = strings_join(arena, &names, ",");
    if (target->kernels.is_one_artifact)
        target->kernel = arena_printf(arena, "[%s]", target->kernel);
}

static void add_target(struct expansion *expansion, struct matrix_target target)
{
    if (is_excluded(expansion, &target))
        return;
    list_each (other, &expansion->matrix.targets)
        if (text_equal(other->os, target.os) && text_equal(other->kernel, target.kernel) &&
            text_equal(other->kernel_flavor, target.kernel_flavor) &&
            text_equal(other->driver, target.driver) && other->arch == target.arch &&
            other->options->children.count + target.options->children.count == 0)
            return;
    list_add(expansion->arena, &expansion->matrix.targets, target);
}

/* The system's own list, else the file's; one NULL for none. */
static struct strings axis(const struct expansion *expansion, const struct value *system,
                           const char *key)
{
    struct strings values = value_strings(value_get(system, key) ? system : expansion->root, key);

    if (values.count == 0)
        list_add(expansion->arena, &values, NULL);
    return values;
}

DEFINE_LIST(entries, const struct value *);

/* As axis(), for entries that need not be scalars. */
static struct entries kernel_axis(const struct expansion *expansion, const struct value *system)
{
    const struct value *kernels =
        value_get(value_get(system, "kernels") ? system : expansion->root, "kernels");
    struct entries entries = {0};

    if (kernels && kernels->kind == VALUE_LIST)
        value_each (entry, kernels)
            list_add(expansion->arena, &entries, entry);
    if (entries.count == 0)
        list_add(expansion->arena, &entries,
                 kernels && kernels->kind != VALUE_LIST ? kernels : NULL);
    return entries;
}

static void count_targets(struct expansion *expansion, size_t count)
{
    expansion->seen += count;
    if (expansion->seen > TARGET_LIMIT)
        value_fail(expansion->root, "a matrix may have %d targets; split this one", TARGET_LIMIT);
}

static void expand_system(struct expansion *expansion, const char *os, const struct value *system)
{
    const struct entries kernels = kernel_axis(expansion, system);
    const struct strings flavors = axis(expansion, system, "kernel-flavors"),
                         architectures = axis(expansion, system, "architectures"),
                         drivers = axis(expansion, system, "drivers");
    const struct value *options = value_map(system, "build");

    value_allow(system, "os kernels kernel-flavors architectures drivers build");
    if (!drivers.items[0])
        value_fail(expansion->root, "a matrix needs `drivers`");
    count_targets(expansion, kernels.count * flavors.count);
    if (value_status(system) < 0)
        return;
    count_targets(expansion,
                  kernels.count * flavors.count * (architectures.count * drivers.count - 1));
    if (value_status(system) < 0)
        return;
    list_each (kernel, &kernels) {
        struct matrix_target target = {.os = os, .options = options};
        read_kernels(*kernel, &target);
        list_each (flavor, &flavors)
            list_each (arch, &architectures)
                list_each (driver, &drivers) {
                    target.kernel_flavor = *flavor;
                    target.arch = read_arch(expansion->root, *arch);
                    target.names_arch = *arch != NULL;
                    target.driver = *driver;
                    add_target(expansion, target);
                }
    }
}

static void expand(struct expansion *expansion)
{
    const struct value *root = expansion->root, *systems = value_list(root, "systems");
    const struct value *rules = value_list(root, "exclude");
    const struct strings images = value_strings(root, "images");
    const struct value *nothing = value_new(root->document, NULL, NULL, VALUE_MAP);
    bool *used = arena_alloc(expansion->arena, (rules->children.count + 1) * sizeof(*used));

    expansion->rule_was_used = used;
    value_each (rule, rules)
        value_allow(rule, "os kernel kernel-flavor driver arch");
    if (systems->children.count == 0 &&
        (images.count == 0 || value_get(root, "kernels") || value_get(root, "drivers")))
        expand_system(expansion, NULL, nothing);
    value_each (system, systems) {
        const bool is_map = system->kind == VALUE_MAP;
        expand_system(expansion, value_text(system, is_map ? "os" : NULL),
                      is_map ? system : nothing);
    }
    count_targets(expansion, images.count);
    list_each (image, &images)
        list_add(expansion->arena, &expansion->matrix.targets,
                 (struct matrix_target){.arch = arch_host(), .options = nothing, .image = *image});
    value_each (rule, rules)
        if (!*used++)
            value_fail(rule, "this excludes no target\nWrite its values as the lists have them.");
    if (expansion->matrix.targets.count == 0)
        value_fail(root, "`exclude` leaves no target");
}

int matrix_read(struct arena *arena, const char *path, struct matrix *ret)
{
    struct expansion expansion = {.arena = arena};

    TRY(value_read_yaml(arena, path, &expansion.root));
    value_check_format(expansion.root, "nvbuild-matrix", MATRIX_VERSION);
    value_allow(
        expansion.root,
        "format version systems kernels kernel-flavors architectures drivers images exclude build");
    expansion.matrix.options = value_map(expansion.root, "build");
    expand(&expansion);
    *ret = expansion.matrix;
    return value_status(expansion.root);
}

const char *matrix_target_name(struct arena *arena, const struct matrix_target *target)
{
    struct strings words = {0};

    if (target->image)
        return arena_printf(arena, "image %s", target->image);
    const char *const parts[] = {target->os, target->kernel, target->kernel_flavor,
                                 path_name(target->driver), target->arch->name};
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        if (parts[i])
            list_add(arena, &words, parts[i]);
    return strings_join(arena, &words, " ");
}
