#include "protocol/node_files.h"

#define SWITCH "yes no"

/* Far above any real use. Adding a module's lines up is quadratic in it. */
enum {
    OPTIONS_LIMIT = 16 << 10
};

#define MIG_PROFILE "([0-9]{1,3}|[0-9]g\\.[0-9]{1,3}gb([+-][a-z.]+)?)"
#define MIG_FORM "none|" MIG_PROFILE "( *, *" MIG_PROFILE "){0,6}"
#define MIG_EXAMPLE "none, or up to seven profiles such as 3g.40gb,2g.20gb"

#define AMOUNT_FORM "none|[1-9][0-9]{1,3}"
#define WATTS_EXAMPLE "none, or whole watts such as 500"
#define MEGAHERTZ_EXAMPLE "none, or whole megahertz such as 1410"

/* One with neither `choices` nor a `form` holds a module's options. */
static const struct rule {
    const char *key;     /* as shown in messages */
    const char *pattern; /* NULL if the key is literal */
    const char *choices, *fallback;
    const char *form, *expected; /* a pattern for the value, and its description */
} rules[] = {
    {"flavor", .choices = "auto open proprietary", "auto"},
    {"flavor.PCI_ID", "flavor\\.[0-9a-f]{4}", .choices = "open proprietary"},
    {"options.MODULE", .pattern = "options\\.[a-z0-9_]+"},
    {"driver", .fallback = "auto", "auto|[0-9]+(\\.[0-9]+){0,2}",
     "auto, a branch such as 580, or a whole version"},
    {"signer", .fallback = "auto", "auto|none|[0-9a-f]{2}(:?[0-9a-f]{2}){31}",
     "auto, none, or the SHA-256 of a certificate in DER"},
    {"peermem", .choices = SWITCH, "no"},
    {"drm", .choices = SWITCH, "yes"},
    {"require_gpu", .choices = SWITCH, "no"},
    {"gpus", .fallback = "any", "any|[1-9][0-9]{0,2}", "any, or a number from 1 to 999"},
    {"health", .choices = "hold label off", "label"},
    {"mig", .fallback = "none", MIG_FORM, MIG_EXAMPLE},
    {"mig.PCI_ID", "mig\\.[0-9a-f]{4}", .form = MIG_FORM, MIG_EXAMPLE},
    {"persistenced", .fallback = "", "(--[a-z-]+( +|$))*", "flags such as --uvm-persistence-mode"},
    {"kubelet_waits", .choices = SWITCH, "yes"},
    {"labels", .choices = SWITCH, "yes"},
    {"gfd_labels", .choices = SWITCH, "no"},
    {"cdi", .choices = SWITCH, "yes"},
    {"reboot_required", .choices = SWITCH, "yes"},
    {"metrics", .fallback = "auto", "auto|no|/.+", "auto, no, or a directory's absolute path"},
    {"power_limit", .fallback = "none", AMOUNT_FORM, WATTS_EXAMPLE},
    {"power_limit.PCI_ID", "power_limit\\.[0-9a-f]{4}", .form = AMOUNT_FORM, WATTS_EXAMPLE},
    {"clocks", .fallback = "none", AMOUNT_FORM, MEGAHERTZ_EXAMPLE},
    {"clocks.PCI_ID", "clocks\\.[0-9a-f]{4}", .form = AMOUNT_FORM, MEGAHERTZ_EXAMPLE},
};

bool path_is_half_unpacked(const char *path)
{
    return strstr(path, ".dpkg-") || strchr(path, ';') || ends_with(path, ".nvbuild-new");
}

enum {
    LABEL_LIMIT = 63
};

const char *label_value(struct arena *arena, const char *text)
{
    char *value = arena_alloc(arena, LABEL_LIMIT + 1);
    size_t length = 0;

    for (; *text && length < LABEL_LIMIT; text++) {
        if (isalnum((unsigned char)*text) || (length > 0 && strchr("._", *text)))
            value[length++] = *text;
        else if (length > 0 && value[length - 1] != '-')
            value[length++] = '-';
    }
    while (length > 0 && !isalnum((unsigned char)value[length - 1]))
        value[--length] = '\0';
    return length > 0 ? value : "unknown";
}

static const char *plain_key(struct arena *arena, const char *text, size_t length)
{
    const char *key = text_lower(arena, text_trim(arena, arena_strndup(arena, text, length)));

    key = text_replace(arena, key, "-", "_");
    if (!starts_with(key, "options."))
        key = text_replace(arena, text_replace(arena, key, "0x", ""), ".10de:", ".");
    return key;
}

/* Quotes around the whole value go. Those of `"A=1" B="0"` are around two words, and stay. */
static const char *unquote(struct arena *arena, const char *value)
{
    const size_t length = strlen(value);

    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    const char *next = strchr(value + 1, *value);
    return next[1] == ' ' ? value : arena_strndup(arena, value + 1, length - 2);
}

static struct node_setting *find(const struct node_settings *settings, const char *key)
{
    return list_find(setting, settings, text_equal(setting->key, key));
}

static const char *store(struct arena *arena, struct node_settings *settings,
                         const struct rule *rule, struct node_setting setting)
{
    struct node_setting *existing = find(settings, setting.key);
    const bool is_options = !rule->choices && !rule->form;
    bool flag;

    if (text_equal(rule->choices, SWITCH) && text_to_flag(setting.value, &flag))
        setting.value = flag ? "yes" : "no";
    else if (!is_options && *setting.value != '/')
        setting.value = text_lower(arena, setting.value);
    if (rule->form && !text_has_form(setting.value, rule->form))
        return arena_printf(arena, "%s: found \"%s\", expected %s", setting.key, setting.value,
                            rule->expected);
    if (rule->choices && !word_in(setting.value, rule->choices))
        return arena_printf(arena, "%s: found \"%s\", expected %s", setting.key, setting.value,
                            text_replace(arena, rule->choices, " ", " or "));
    for (const char *c = setting.value; *c; c++)
        if (!isprint((unsigned char)*c))
            return arena_printf(arena, "%s: the value must be one line of ASCII", setting.key);
    if (!existing)
        list_add(arena, settings, setting);
    else if (!is_options || !*existing->value || !*setting.value)
        *existing = setting;
    else if (strlen(existing->value) + strlen(setting.value) >= OPTIONS_LIMIT)
        return arena_printf(arena, "%s: the lines add up to more than %d KiB", setting.key,
                            OPTIONS_LIMIT >> 10);
    else
        existing->value = arena_printf(arena, "%s %s", existing->value, setting.value);
    return NULL;
}

static const char *add(struct arena *arena, struct node_settings *settings, const char *assignment,
                       bool is_typed)
{
    const char *equals = strchr(assignment, '=');
    struct strings known = {0};

    if (!equals)
        return arena_printf(arena, "found \"%s\", expected KEY=VALUE", assignment);
    const char *key = plain_key(arena, assignment, (size_t)(equals - assignment));
    const char *value = is_typed ? unquote(arena, text_trim(arena, equals + 1)) : equals + 1;
    list_each (rule, ARRAY(rules)) {
        if (rule->pattern ? text_has_form(key, rule->pattern) : text_equal(key, rule->key))
            return store(arena, settings, rule, (struct node_setting){key, value});
        list_add(arena, &known, rule->key);
    }
    return arena_printf(arena, "unknown setting \"%s\"%s\nKnown: %s.", key,
                        text_suggest(arena, key, &known), strings_join(arena, &known, ", "));
}

const char *node_settings_add(struct arena *arena, struct node_settings *settings,
                              const char *assignment)
{
    return add(arena, settings, assignment, true);
}

const char *node_settings_restore(struct arena *arena, struct node_settings *settings,
                                  const char *assignment)
{
    return add(arena, settings, assignment, false);
}

void node_settings_override(struct arena *arena, struct node_settings *settings,
                            const struct node_settings *others)
{
    list_each (other, others) {
        struct node_setting *existing = find(settings, other->key);
        if (!existing) {
            list_add(arena, settings, *other);
            continue;
        }
        strings_each (word, text_split(arena, existing->value, " ")) {
            const char *name = arena_strndup(arena, word, strcspn(word, "=") + 1);
            if (ends_with(name, "=") && !strstr(other->value, name))
                log_warning("this node's %s replaces the artifact's, so %s is not set", other->key,
                            word);
        }
        *existing = *other;
    }
}

/* In a module's options, a # within a word or within quotes is part of them. */
static const char *without_comment(struct arena *arena, const char *line)
{
    const bool is_options = starts_with(plain_key(arena, line, strcspn(line, "=#")), "options.");
    bool is_quoted = false;
    size_t length = 0;

    for (; line[length]; length++) {
        is_quoted ^= line[length] == '"';
        if (line[length] == '#' &&
            (!is_options || (!is_quoted && isblank((unsigned char)line[length - 1]))))
            break;
    }
    return text_trim(arena, arena_strndup(arena, line, length));
}

int node_settings_parse(struct arena *arena, const char *name, const char *text, bool is_typed,
                        struct node_settings *settings)
{
    char *rest =
        arena_strdup(arena, text_replace(arena, after_byte_order_mark(text), "\r\n", "\n"));
    struct node_settings own = {0};
    size_t number = 1;
    int result = 0;

    for (const char *line; (line = strsep(&rest, "\r\n")); number++) {
        line = is_typed ? without_comment(arena, line) : line;
        const char *fault = *line && *line != '#' ? add(arena, &own, line, is_typed) : NULL;
        if (fault && result == 0)
            result = fail(STATUS_INPUT, "%s:%zu: %s", name, number, fault);
    }
    node_settings_override(arena, settings, &own);
    return result;
}

const char *node_setting(const struct node_settings *settings, const char *key)
{
    const struct node_setting *setting = find(settings, key);

    return setting ? setting->value
                   : list_lookup(rule, ARRAY(rules), text_equal(rule->key, key), rule->fallback);
}

bool node_setting_is_on(const struct node_settings *settings, const char *key)
{
    return text_equal(node_setting(settings, key), "yes");
}

static const char *with_option(struct arena *arena, const char *usual, const char *options)
{
    if (strstr(options, arena_strndup(arena, usual, strcspn(usual, "=") + 1)))
        return options;
    return text_trim(arena, arena_printf(arena, "%s %s", usual, options));
}

const char *module_options_with_usual(struct arena *arena, const char *driver, const char *module,
                                      bool is_grace, const char *options)
{
    /*
     * When a non-blocking open fails, 555.58.02 frees the file and leaves it in the GPU's list, and
     * a later open can crash the kernel. 550.163.01 has NVIDIA's fix. The releases near 555 are
     * taken to lack it.
     */
    const struct strings unsafe_opens = text_split(arena, ">=550 <550.163,>=555 <570", ",");

    options = options ?: "";
    if (!text_equal(module, "nvidia"))
        return options;
    if (version_in_ranges(driver, &unsafe_opens))
        options = with_option(arena, "NVreg_EnableNonblockingOpen=0", options);
    return is_grace && version_compare(driver, "580") >= 0
               ? with_option(arena, COHERENT_MEMORY_OPTION, options)
               : options;
}
