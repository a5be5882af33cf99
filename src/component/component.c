#include "component/component.h"

#include "builtin/builtin.h"
#include "document/value.h"

static struct shipped_daemon read_daemon(const struct value *value,
                                         const struct component *component)
{
    value_allow(value, "unit program runs_with start config arguments ready_at packaged_at");
    return (struct shipped_daemon){
        .program = value_optional(value_word, value, "program") ?: component->program,
        .component = component->name,
        .title = component->title,
        .unit = value_word(value, "unit"),
        .runs_with = (enum hardware)value_enum(value, "runs_with", hardware_names),
        .start = (enum daemon_start)value_enum(value, "start", daemon_start_names),
        .config = value_strings(value, "config"),
        .arguments = value_strings(value, "arguments"),
        .ready_at = value_optional(value_path, value, "ready_at"),
        .packaged_at = value_optional(value_path, value, "packaged_at"),
    };
}

static struct component read_component(const struct value *value)
{
    struct component component = {0};

    value_allow(value, "name title label redist cpe package edition files program also_runs "
                       "runtime not_in daemons");
    component.name = value_word(value, "name");
    component.title = value_text(value, "title");
    component.edition = value_optional(value_word, value, "edition");
    component.label = component.edition ?: value_word(value, "label");
    component.redist = value_optional(value_word, value, "redist");
    component.cpe = value_optional(value_word, value, "cpe");
    component.package = value_optional(value_word, value, "package");
    value_each (files, value_list(value, "files")) {
        value_allow(files, "from role to");
        list_add(value->document->arena, &component.files,
                 (struct component_files){value_text(files, "from"),
                                          (enum role)value_enum(files, "role", role_names),
                                          value_get(files, "to") ? value_text(files, "to") : ""});
    }
    component.program = value_word(value, "program");
    component.also_runs = value_strings(value, "also_runs");
    component.runtime = value_strings(value, "runtime");
    component.not_in = value_strings(value, "not_in");
    value_each (daemon, value_list(value, "daemons"))
        list_add(value->document->arena, &component.daemons, read_daemon(daemon, &component));
    return component;
}

static int read_components(struct arena *arena, struct components *components)
{
    const struct builtin_file *file = builtin_find(COMPONENTS_FILE);
    const struct value *root;

    TRY(value_parse_yaml(arena, file->name, file->data, file->size, &root));
    value_check_format(root, "nvbuild-components", 1);
    value_each (value, value_list(root, "components"))
        list_add(arena, components, read_component(value));
    return value_status(root);
}

/* They are built in and no user's recipe adds to them, since a lock names one by its role alone. */
const struct components *all_components(void)
{
    static struct arena arena;
    static struct components components;

    if (!arena.blocks && read_components(&arena, &components) < 0) {
        log_line("error:", "%s", error_text());
        exit(STATUS_OTHER);
    }
    return &components;
}

const struct component *component_find(const char *name)
{
    return list_find(component, all_components(), text_equal(component->name, name));
}

const char *component_choices(struct arena *arena)
{
    struct strings names = strings_map(arena, component, all_components(), component->name);
    return strings_join(arena, &names, " ");
}

bool component_fits(const struct component *component, const char *format)
{
    return !strings_contain(&component->not_in, format);
}
