/* Reading the recipes' files, each by the reader of its format. */
#include "builtin/builtin.h"
#include "recipe/read.h"

enum {
    RECIPE_VERSION = 2
};

static void read_fix(const struct value *value, struct recipes *recipes)
{
    struct fix fix = fix_from_value(value);

    list_each (edit, &fix.edits)
        if (strstr(edit->find, "MODULE_LICENSE") || strstr(edit->replace, "MODULE_LICENSE"))
            value_fail(value, "a fix may not touch a module's license tag");
    RETURN_IF_LISTED(&recipes->fixes, id, fix.id);
    list_add(value->document->arena, &recipes->fixes, fix);
}

static void read_fixes_file(const struct value *root, struct recipes *recipes)
{
    value_allow(root, "format version fixes");
    value_each (fix, value_list(root, "fixes"))
        read_fix(fix, recipes);
}

static void read_diagnosis(const struct value *value, struct recipes *recipes)
{
    const struct value *refuse = value_map(value, "refuse");
    struct diagnosis diagnosis = {.modules = FLAVORS_BOTH};

    value_allow(value, "id cause remedy another_driver log refuse");
    diagnosis.id = value_word(value, "id");
    diagnosis.cause = value_text(value, "cause");
    diagnosis.remedy = value_optional(value_text, value, "remedy");
    diagnosis.log_pattern = value_optional(value_pattern, value, "log");
    value_allow(refuse, "drivers modules kernels kernel_flavors when since");
    diagnosis.refuses = refuse->children.count > 0;
    diagnosis.drivers = value_ranges(refuse, "drivers");
    diagnosis.another_driver = value_flag(value, "another_driver") || diagnosis.drivers.count > 0;
    if (value_get(refuse, "modules"))
        diagnosis.modules = flavor_from_value(refuse, "modules");
    diagnosis.kernels = value_ranges(refuse, "kernels");
    diagnosis.kernel_flavors = value_strings(refuse, "kernel_flavors");
    diagnosis.conditions = conditions_from_value(value_list(refuse, "when"));
    diagnosis.since = value_optional(value_version, refuse, "since");
    list_each (condition, &diagnosis.conditions)
        if (!condition->in_kernel)
            value_fail(refuse, "when: a refusal comes before the driver's download, so it can read "
                               "only a kernel_file");
    if (diagnosis.since && diagnosis.conditions.count == 0)
        value_fail(refuse, "`since` stands in for `when`; without that, use `kernels`");
    RETURN_IF_LISTED(&recipes->diagnoses, id, diagnosis.id);
    list_add(value->document->arena, &recipes->diagnoses, diagnosis);
}

static void read_diagnoses_file(const struct value *root, struct recipes *recipes)
{
    value_allow(root, "format version diagnoses");
    value_each (diagnosis, value_list(root, "diagnoses"))
        read_diagnosis(diagnosis, recipes);
}

static void read_kernels_file(const struct value *root, struct recipes *recipes)
{
    kernel_names_read(root, &recipes->kernel_names);
}

static const struct {
    const char *format;
    void (*read)(const struct value *root, struct recipes *recipes);
} readers[] = {
    {"nvbuild-os", read_os_file},       {"nvbuild-drivers", read_drivers_file},
    {"nvbuild-fixes", read_fixes_file}, {"nvbuild-diagnoses", read_diagnoses_file},
    {"nvbuild-gpus", read_gpus_file},   {"nvbuild-kernels", read_kernels_file},
};

int recipes_add(struct arena *arena, const char *name, const char *text, size_t size,
                struct recipes *recipes)
{
    struct strings formats = {0};
    const struct value *root;

    TRY(value_parse_yaml(arena, name, text, size, &root));
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
        list_add(arena, &formats, readers[i].format);
    const char *format = value_choice(root, "format", strings_join(arena, &formats, " "));
    value_check_format(root, format, RECIPE_VERSION);
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
        if (text_equal(readers[i].format, format))
            readers[i].read(root, recipes);
    return value_status(root);
}

static int read_directory(struct arena *arena, const char *directory, struct recipes *recipes)
{
    autoclose int fd = tree_open_root(directory);
    struct tree_entries entries;

    if (fd < 0)
        return fail(STATUS_INPUT, "--recipes: %s", error_text());
    TRY(tree_scan(arena, fd, &entries));
    list_keep(entry, &entries,
              !S_ISDIR(entry->info.st_mode) && text_matches(entry->path, "\\.ya?ml$") &&
                  !text_matches(entry->path, "(^|/)\\."));
    list_each (entry, &entries) {
        const char *name = path_join(arena, directory, entry->path);
        autobuffer struct buffer text = {0};
        TRY(file_read(name, DOCUMENT_SIZE_LIMIT, &text));
        TRY(recipes_add(arena, name, text.data, text.size, recipes));
    }
    return entries.count > 0 ? 0
                             : fail(STATUS_INPUT, "--recipes: %s holds no .yaml file", directory);
}

int recipes_load(struct arena *arena, const struct strings *directories, struct recipes *ret)
{
    struct recipes recipes = {0};

    list_each (directory, directories)
        TRY(read_directory(arena, *directory, &recipes));
    recipes.own_systems = recipes.systems.count;
    for (const struct builtin_file *file = builtin_files; file->name; file++)
        if (starts_with(file->name, "recipes/") && !text_equal(file->name, COMPONENTS_FILE))
            TRY(recipes_add(arena, file->name, file->data, file->size, &recipes));
    *ret = recipes;
    return 0;
}
