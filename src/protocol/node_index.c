#include "protocol/node_index.h"

/* The first release's index has no daemon lines, and the host's newer agent may have to gate it. */
static const char released_daemon[] = "daemon\tnv-fabricmanager\tnvidia-fabricmanager."
                                      "service\tnvswitch\tholds\tfabric\tfabric manager";

const char *const hardware_names[] = {"gpu", "nvswitch", "bridge", "rack", NULL};
const char *const daemon_start_names[] = {"free", "holds", "manual", NULL};

const char *daemon_lines(struct arena *arena, const struct shipped_daemon *daemon)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "daemon\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", daemon->program, daemon->unit,
                  hardware_names[daemon->runs_with], daemon_start_names[daemon->start],
                  daemon->component, daemon->title, strings_join(arena, &daemon->arguments, "\t"));
    if (daemon->packaged_at)
        buffer_printf(&text, "packaged-at\t%s\n", daemon->packaged_at);
    if (daemon->ready_at)
        buffer_printf(&text, "ready-at\t%s\n", daemon->ready_at);
    if (daemon->config.count > 0)
        buffer_printf(&text, "configured-by\t%s\n", strings_join(arena, &daemon->config, "\t"));
    return arena_strdup(arena, text.data);
}

/* One of a kind that this agent does not know is left alone. */
static struct shipped_daemon read_daemon(struct arena *arena, const char *const *fields)
{
    const int hardware = name_index(hardware_names, fields[3]),
              start = name_index(daemon_start_names, fields[4]);
    struct shipped_daemon daemon = {
        .program = fields[1],
        .unit = fields[2],
        .runs_with = hardware < 0 ? HARDWARE_GPU : (enum hardware)hardware,
        .start = hardware < 0 || start < 0 ? DAEMON_MANUAL : (enum daemon_start)start,
        .component = fields[5],
        .title = fields[6],
    };

    strings_add_all(arena, &daemon.arguments, fields + 7);
    return daemon;
}

static void read_daemon_detail(struct arena *arena, const char *const *fields,
                               struct shipped_daemon *daemon)
{
    if (text_equal(fields[0], "packaged-at"))
        daemon->packaged_at = fields[1];
    else if (text_equal(fields[0], "ready-at"))
        daemon->ready_at = fields[1];
    else if (text_equal(fields[0], "configured-by"))
        strings_add_all(arena, &daemon->config, fields + 1);
}

static void read_trait(const char *name, const char *value, struct node_traits *traits)
{
    if (text_equal(name, TRAIT_OWN_LIBRARIES))
        traits->own_libraries = value;
    else if (text_equal(name, TRAIT_FIRMWARE_DIRECTORY))
        traits->firmware_directory = value;
    else if (text_equal(name, TRAIT_LOADED_BY))
        traits->loaded_by = value;
    else if (text_equal(name, TRAIT_LOAD_ADVICE))
        traits->load_advice = value;
}

static void read_line(struct arena *arena, const char *line, struct node_index *index)
{
    struct strings fields = text_split(arena, line, "\t");

    if (fields.count < 2)
        return;
    const char *kind = fields.items[0], *value = fields.items[1];
    if (text_equal(kind, "driver"))
        index->version = value;
    else if (text_equal(kind, "trait"))
        read_trait(value, fields.items[2], &index->traits);
    else if (text_equal(kind, "daemon") && fields.count >= 7)
        list_add(arena, &index->daemons, read_daemon(arena, fields.items));
    else if (text_equal(kind, "library"))
        list_add(arena, &index->libraries, (struct shipped_library){value, fields.items[2]});
    else if (text_equal(kind, "tool"))
        list_add(arena, &index->tools, value);
    else if (text_equal(kind, "firmware"))
        list_add(arena, &index->firmware, value);
    else if (word_in(kind, "config data") && fields.count >= 3)
        list_add(arena, &index->files,
                 (struct shipped_file){
                     value, path_join(arena, text_equal(kind, "data") ? "usr/share" : "etc",
                                      fields.items[2])});
    else if (text_equal(kind, "package") && fields.count >= 4)
        list_add(arena, &index->packages,
                 (struct kernel_package){value, fields.items[2], fields.items[3]});
    else if (text_equal(kind, "softdep") && index->modules.count > 0)
        index->modules.items[index->modules.count - 1].soft_depends = text_split(arena, value, ",");
    else if (text_equal(kind, "module") && fields.count >= 5)
        list_add(arena, &index->modules,
                 (struct shipped_module){
                     value, fields.items[2], flavors_named(fields.items[3]), fields.items[4],
                     .depends = text_split(arena, fields.count > 5 ? fields.items[5] : "", ",")});
    else if (index->daemons.count > 0)
        read_daemon_detail(arena, fields.items, &index->daemons.items[index->daemons.count - 1]);
}

struct node_index node_index_parse(struct arena *arena, const char *text)
{
    struct node_index index = {0};

    strings_each (line, text_split(arena, text, "\n"))
        read_line(arena, line, &index);
    if (index.daemons.count == 0)
        read_line(arena, released_daemon, &index);
    return index;
}

struct strings shipped_kernels(struct arena *arena, const struct shipped_modules *modules)
{
    struct strings kernels = {0};

    list_each (module, modules)
        strings_add_once(arena, &kernels, module->kernel);
    return kernels;
}

enum flavors shipped_flavors(const struct shipped_modules *modules, const char *kernel)
{
    enum flavors flavors = FLAVORS_UNSET;

    list_each (module, modules)
        if (text_equal(module->kernel, kernel))
            flavors |= module->flavor;
    return flavors;
}

bool shipped_module_is_wanted(const struct shipped_module *module,
                              const struct node_settings *settings)
{
    if (text_equal(module->name, "nvidia_drm"))
        return node_setting_is_on(settings, "drm");
    return !text_equal(module->name, "nvidia_peermem") || node_setting_is_on(settings, "peermem");
}
