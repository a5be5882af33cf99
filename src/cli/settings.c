#include "cli/settings.h"

#include "crypto/key.h"

enum {
    NUMBER_LIMIT = 1000000
};

static struct strings option_names(struct arena *arena, const char *prefix)
{
    struct strings names = {0};

    for (size_t id = 0; id < OPTION_COUNT; id++)
        strings_printf(arena, &names, "%s%s", prefix, option_specs[id].name);
    return names;
}

/* OPTION_COUNT if there is none. */
static enum option_id find_option(const char *name, char letter)
{
    enum option_id id = 0;

    while (id < OPTION_COUNT &&
           (name ? !text_equal(option_specs[id].name, name) : option_specs[id].letter != letter))
        id++;
    return id;
}

/* Returns NULL, or what was expected. May respell the value. */
static const char *check_value(struct arena *arena, const struct option_spec *spec,
                               const char **value)
{
    const char *choices = option_choices(arena, spec);
    int64_t number;
    bool flag;

    if (!(spec->traits & IS_PATH))
        *value = text_trim(arena, *value);
    if (!spec->argument)
        return text_to_flag(*value, &flag) ? NULL : "true or false";
    if (choices) {
        *value = text_lower(arena, *value);
        return word_in(*value, choices) ? NULL : text_replace(arena, choices, " ", " or ");
    }
    if (spec->traits & IS_NUMBER)
        return text_to_number(*value, 10, &number) && number <= NUMBER_LIMIT ? NULL
                                                                             : "a whole number";
    return **value ? NULL : "a value";
}

/* `place` names the flag, the variable, or the file and line. */
static int add_value(struct arena *arena, enum option_id id, const char *value, const char *place,
                     struct strings *values)
{
    const struct option_spec *spec = &option_specs[id];
    struct strings pieces = {0};

    /* Before any message can repeat it. */
    if (token_is_uri(value))
        TRY(token_check_uri(value));
    /* A comma may be part of a path or a URL. */
    if (spec->traits == IS_LIST)
        pieces = text_split(arena, value, ",");
    if (pieces.count == 0)
        list_add(arena, &pieces, value);
    list_each (piece, &pieces) {
        const char *expected = check_value(arena, spec, piece);
        if (expected)
            return fail(STATUS_USAGE, "%s: found \"%s\", expected %s", place, *piece, expected);
        if (!(spec->traits & IS_LIST))
            values->count = 0;
        list_add(arena, values, *piece);
    }
    return 0;
}

/* Reads the flag at *next, and its value, and moves past them. */
static int read_flag(struct arena *arena, const char *const **next, struct settings *settings)
{
    const char *word = *(*next)++, *value = NULL, *flag;
    enum option_id id;

    if (word[1] == '-') {
        flag = text_before(arena, word, "=");
        id = find_option(flag + 2, 0);
        value = word[strlen(flag)] ? word + strlen(flag) + 1 : NULL;
    } else {
        flag = arena_strndup(arena, word, 2);
        id = find_option(NULL, word[1]);
        value = word[2] ? word + 2 : NULL;
    }
    if (id == OPTION_COUNT) {
        struct strings names = option_names(arena, "--");
        flag = word[1] == '-' ? flag : word;
        return fail(STATUS_USAGE, "unknown option %s%s\n`nvbuild --help` lists the options.", flag,
                    text_suggest(arena, flag, &names));
    }
    if (!value && !option_specs[id].argument)
        value = "true";
    if (!value && **next && !starts_with(**next, "--"))
        value = *(*next)++;
    if (!value)
        return fail(STATUS_USAGE, "%s needs a value: %s", flag,
                    option_help(arena, &option_specs[id]));
    settings->origins[id] = FROM_FLAG;
    return add_value(arena, id, value, flag, &settings->values[id]);
}

int settings_read_flags(struct arena *arena, const char *const *arguments,
                        struct settings *settings)
{
    const char *first_fault = NULL;

    while (*arguments) {
        if (text_equal(*arguments, "--")) {
            strings_add_all(arena, &settings->operands, arguments + 1);
            break;
        }
        if (**arguments != '-' || !(*arguments)[1])
            list_add(arena, &settings->operands, *arguments++);
        else if (read_flag(arena, &arguments, settings) < 0 && !first_fault)
            first_fault = arena_strdup(arena, error_text());
    }
    return first_fault ? fail(STATUS_USAGE, "%s", first_fault) : 0;
}

/* Takes values from a source of lower precedence than any before it. */
static void offer(struct arena *arena, struct settings *settings, enum option_id id,
                  struct strings values, enum origin origin)
{
    if (values.count == 0)
        return;
    if (settings->origins[id] == FROM_NOWHERE) {
        settings->values[id] = values;
        settings->origins[id] = origin;
    } else if (option_specs[id].traits & IS_MERGED) {
        strings_add_all(arena, &values, settings->values[id].items);
        settings->values[id] = values;
    }
}

#define EMPTY_CURE "Give it a file, or leave it out altogether."

static int read_variable(struct arena *arena, enum option_id id, struct settings *settings)
{
    char *name = arena_printf(arena, "NVBUILD_%s", option_specs[id].name);
    unsigned traits = option_specs[id].traits;
    struct strings pieces = {0}, values = {0};

    for (char *c = name; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    const char *text = getenv(name);
    if (text && !*text && (traits & NEVER_EMPTY) && settings->origins[id] == FROM_NOWHERE)
        return fail(STATUS_USAGE, "%s is empty, as from a CI secret that is not set\n" EMPTY_CURE,
                    name);
    if (!text || !*text || (traits & FLAG_ONLY))
        return 0;
    if (traits & IS_LIST)
        pieces = text_split(arena, text,
                            id == OPT_SET      ? "\n"
                            : traits & IS_PATH ? ",\n"
                                               : ", \t\n");
    else
        list_add(arena, &pieces, text);
    list_each (piece, &pieces)
        TRY(add_value(arena, id, *piece, name, &values));
    offer(arena, settings, id, values, FROM_VARIABLE);
    return 0;
}

static const char *beside_config(struct arena *arena, const char *config, enum option_id id,
                                 const char *value)
{
    /* --patch may have a flavor before the path, and a merged option has a name there. */
    bool has_flavor = id == OPT_PATCH && text_matches(value, "^(open|proprietary):");
    bool has_name = (option_specs[id].traits & IS_MERGED) && strchr(value, '=');
    int skip = has_flavor || has_name ? (int)strcspn(value, has_name ? "=" : ":") + 1 : 0;

    if (!(option_specs[id].traits & IS_PATH) || value[skip] == '/' || token_is_uri(value) ||
        !strchr(config, '/'))
        return value;
    return arena_printf(arena, "%.*s%s", skip, value,
                        path_join(arena, path_parent(arena, config), value + skip));
}

static int read_config_entry(const struct value *entry, enum option_id id, struct strings *ret)
{
    struct arena *arena = entry->document->arena;
    const char *path = entry->document->name;
    const char *place = arena_printf(arena, "%s:%zu: %s", path, entry->line, entry->key);
    struct strings texts = {0};

    if ((option_specs[id].traits & IS_MERGED) && entry->kind == VALUE_MAP)
        value_each (pair, entry)
            strings_printf(arena, &texts, "%s=%s", pair->key, value_text(pair, NULL));
    else if (option_specs[id].traits & IS_LIST)
        texts = value_strings(entry->parent, entry->key);
    else if (entry->kind != VALUE_NULL)
        list_add(arena, &texts, value_text(entry, NULL));
    else if (option_specs[id].traits & NEVER_EMPTY)
        value_fail(entry, "it is empty\n" EMPTY_CURE);
    TRY(value_status(entry));
    list_each (text, &texts)
        if (add_value(arena, id, beside_config(arena, path, id, *text), place, ret) < 0)
            return -STATUS_INPUT;
    return 0;
}

/* One file may serve every command, so a key that this one does not use is only checked. */
static int read_config(struct arena *arena, const char *path, const char *names,
                       struct settings *settings)
{
    const struct value *root;

    TRY(value_read_yaml(arena, path, &root));
    value_each (entry, root) {
        enum option_id id = find_option(text_replace(arena, entry->key, "_", "-"), 0);
        struct strings values = {0}, known = option_names(arena, "");
        if (text_equal(entry->key, "version")) {
            value_choice(entry, NULL, "1");
        } else if (id == OPTION_COUNT) {
            value_fail(entry, "unknown key%s", text_suggest(arena, entry->key, &known));
        } else if (id == OPT_CONFIG || (option_specs[id].traits & FLAG_ONLY)) {
            value_fail(entry, "this option cannot be set in a file");
        } else {
            TRY(read_config_entry(entry, id, &values));
            if (word_in(option_specs[id].name, names))
                offer(arena, settings, id, values, FROM_CONFIG);
        }
        TRY(value_status(root));
    }
    return 0;
}

int settings_read_map(const struct value *map, const char *names, struct settings *settings)
{
    struct arena *arena = map->document->arena;

    value_each (entry, map) {
        const char *name = text_replace(arena, entry->key, "_", "-");
        enum option_id id = find_option(name, 0);
        struct strings values = {0}, known = text_split(arena, names, " ");
        if (!strings_contain(&known, name))
            value_fail(entry, "unknown key%s\nKnown here: %s.", text_suggest(arena, name, &known),
                       strings_join(arena, &known, ", "));
        TRY(value_status(map));
        TRY(read_config_entry(entry, id, &values));
        offer(arena, settings, id, values, FROM_CONFIG);
    }
    return 0;
}

int settings_complete(struct arena *arena, const char *command, const char *names,
                      struct settings *settings)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (word_in(option_specs[id].name, names))
            TRY(read_variable(arena, id, settings));
        else if (settings->origins[id] == FROM_FLAG)
            return fail(STATUS_USAGE,
                        "`nvbuild %s` has no option --%s\n"
                        "`nvbuild %s --help` lists its options.",
                        command, option_specs[id].name, command);
    }
    const char *config = setting_text(settings, OPT_CONFIG);
    return config ? read_config(arena, config, names, settings) : 0;
}

const char *setting_text(const struct settings *settings, enum option_id id)
{
    return settings->values[id].count > 0 ? settings->values[id].items[0] : NULL;
}

bool setting_flag(const struct settings *settings, enum option_id id)
{
    const char *text = setting_text(settings, id);
    bool flag = false;

    return text && text_to_flag(text, &flag) && flag;
}

int setting_number(const struct settings *settings, enum option_id id, int fallback)
{
    const char *text = setting_text(settings, id);
    int64_t number;

    return text && text_to_number(text, 10, &number) ? (int)number : fallback;
}
