/* What an artifact holds for the node's agent; protocol/node_files.h gives the formats. */
#include "pack/pack.h"
#include "protocol/gpus.h"

#define START_UNIT "systemd/system/nvidia-start.service"

/* Marks a GPU that the proprietary modules drive, in the tables of drivers where some need open. */
static const char both_feature[] = "gsp_proprietary_supported";

/* Turing boards that the README of 550.163.01 names, and that its table leaves out. */
static const char *const omitted_gpus[][2] = {
    {"1eb4", "NVIDIA T4G"}, {"1eb8", "Tesla T4"}, {"1eb9", "NVIDIA T4 32GB"}};

static int add(struct pack_job *job, enum role role, const char *name, const void *data,
               size_t size)
{
    const struct payload_entry entry = {
        .role = role,
        .name = name,
        .mode = role == ROLE_AGENT || (size > 2 && memcmp(data, "#!", 2) == 0) ? 0755 : 0644,
        .source = path_join(job->arena, "node", name),
    };

    list_add(job->arena, &job->payload.entries, entry);
    return tree_write(job->payload.root_fd, entry.source, data, size);
}

static const char *plain_id(struct arena *arena, const char *id)
{
    return id ? text_replace(arena, text_lower(arena, id), "0x", "") : "-";
}

static void add_gpu_row(const struct value *chip, bool marks_both, struct buffer *rows)
{
    struct arena *arena = chip->document->arena;
    struct strings features = value_strings(chip, "features");
    struct strings words = text_split(arena, value_text(chip, "name"), " \t\r\n");
    const char *support = value_optional(value_word, chip, "legacybranch");

    if (!support && !strings_contain(&features, "kernelopen"))
        support = "proprietary";
    else if (!support)
        support = marks_both && !strings_contain(&features, both_feature) ? "open" : "both";
    buffer_printf(rows, "%s\t%s\t%s\t%s\n", plain_id(arena, value_word(chip, "devid")),
                  plain_id(arena, value_optional(value_word, chip, "subdevid")), support,
                  strings_join(arena, &words, " "));
}

/* The driver's own table has the last word on what --gpu asked for. */
static int check_gpu(struct arena *arena, const struct lock *lock, const char *rows, const char *id)
{
    const struct pci_device *gpu =
        gpus_identify(arena,
                      &(struct pci_devices){&(struct pci_device){.id = id, .subsystem = "-"}, 1, 0},
                      rows)
            .items;
    const char *support = gpu->support, *name = gpu->name;

    if (!support) {
        log_warning("the table of driver %s does not list the GPU 10de:%s", lock->driver_version,
                    id);
        return 0;
    }
    if (gpu_is_unsupported(gpu))
        return fail(STATUS_TARGET,
                    "driver %s no longer supports %s\nIts last branch: --driver %.*s.",
                    lock->driver_version, name, (int)strcspn(support, "."), support);
    if (!(flavors_named(support) & lock->modules))
        return fail(STATUS_TARGET,
                    "with driver %s, %s works only with the %s modules\nAdd --modules %s or both.",
                    lock->driver_version, name, support, support);
    return 0;
}

static int add_gpu_table(struct pack_job *job)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer json = {0};
    autobuffer struct buffer rows = {0};
    const struct value *root;

    list_each (entry, &job->payload.entries)
        if (entry->role == ROLE_GPU_TABLE)
            TRY(tree_read(job->payload.root_fd, entry->source, DOCUMENT_SIZE_LIMIT, &json));
    if (lock_edition(&arena, &job->manifest.lock))
        buffer_printf(&rows, GUEST_ROW "vGPU\n");
    if (json.size == 0)
        return rows.size > 0 ? add(job, ROLE_NODE_DATA, NODE_GPUS_NAME, rows.data, rows.size) : 0;
    bool marks_both = strstr(json.data, both_feature);
    TRY(value_parse_json(&arena, "the runfile's supported-gpus.json", json.data, json.size, &root));
    value_each (chip, value_list(root, "chips"))
        add_gpu_row(chip, marks_both, &rows);
    TRY(value_status(root));
    for (size_t i = 0; i < ARRAY_SIZE(omitted_gpus); i++)
        if (!text_matches(buffer_text(&rows), arena_printf(&arena, "^%s\t", omitted_gpus[i][0])))
            buffer_printf(&rows, "%s\t-\tboth\t%s\n", omitted_gpus[i][0], omitted_gpus[i][1]);
    list_each (id, &job->manifest.lock.gpus)
        TRY(check_gpu(&arena, &job->manifest.lock, rows.data, *id));
    return add(job, ROLE_NODE_DATA, NODE_GPUS_NAME, rows.data, rows.size);
}

/* Without its program, a component's unit would only shadow that of NVIDIA's package. A file that
 * is named after a unit goes with it. */
static bool is_wanted(const struct lock *lock, const char *unit)
{
    list_each (component, all_components())
        if (list_any(daemon, &component->daemons, starts_with(unit, daemon->unit)))
            return lock_has_component(lock, component);
    return true;
}

/* Makes it start with the driver, unless the driver's own unit asks for it already. */
static void enable_unit(struct pack_job *job, const char *unit)
{
    if (!strstr(builtin_find("systemd-units/" START_UNIT)->data, unit))
        list_add(job->arena, &job->payload.entries,
                 (struct payload_entry){.role = ROLE_UNIT,
                                        .name = path_join(job->arena, START_UNIT ".wants", unit),
                                        .mode = 0777,
                                        .target = path_join(job->arena, "..", unit)});
}

int pack_add_node_files(struct pack_job *job)
{
    const struct lock *lock = &job->manifest.lock;
    const struct builtin_file *agent = builtin_agent(lock->arch);
    autobuffer struct buffer defaults = {0};

    TRY(add(job, ROLE_AGENT, path_name(BUILTIN_AGENT), agent->data, agent->size));
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        const char *name = after_prefix(file->name, "systemd-units/");
        if (name && is_wanted(lock, path_name(name)))
            TRY(add(job, ROLE_UNIT, name, file->data, file->size));
    }
    list_each (component, all_components())
        list_each (daemon, &component->daemons)
            if (lock_has_component(lock, component) && daemon->start != DAEMON_MANUAL)
                enable_unit(job, daemon->unit);
    buffer_printf(&defaults,
                  "# This artifact's defaults. Override them in /etc/nvbuild/node.conf.\n");
    list_each (setting, &lock->settings)
        buffer_printf(&defaults, "%s=%s\n", setting->key, setting->value);
    TRY(add(job, ROLE_NODE_DATA, NODE_CONF_NAME, defaults.data, defaults.size));
    return add_gpu_table(job);
}

/* Also those that are not shipped: the node may need one, or have it from NVIDIA's package. */
static void add_daemon_lines(struct arena *arena, const struct lock *lock, struct buffer *text)
{
    const struct shipped_daemon persistenced = {
        .program = "nvidia-persistenced",
        .unit = "nvidia-persistenced.service",
        .component = INPUT_DRIVER,
        .title = "persistence daemon",
        .arguments = text_split(arena, "--persistence-mode", " "),
    };

    buffer_printf(text, "%s", daemon_lines(arena, &persistenced));
    list_each (component, all_components())
        list_each (daemon, &component->daemons)
            if (!component->edition || lock_has_component(lock, component))
                buffer_printf(text, "%s", daemon_lines(arena, daemon));
}

const char *node_index_text(const struct packing *packing)
{
    struct arena *arena = packing->arena;
    const struct format *format = packing->format;
    const struct lock *lock = packing->lock;
    const struct part part = packing->manifest.part;
    autobuffer struct buffer text = {0};

    if (part.kind != PART_MODULES) {
        buffer_printf(&text,
                      "driver\t%s\nformat\t%s\n" INSTALLER_LINE STORE_LINE "system\t%s\t%s\t%s\n%s",
                      lock->driver_version, format->name, lock->os_id, lock->os_version,
                      lock->arch->name, format->node_traits ?: "");
        add_daemon_lines(arena, lock, &text);
    }
    list_each (placed, &packing->entries) {
        const char *below_root = after_prefix(placed->path, format->root_prefix ?: "");
        const struct payload_entry *entry = &placed->entry;
        const bool is_for_loaders =
            (entry->role == ROLE_CONFIG || entry->role == ROLE_DATA) && !entry->component;
        if (!(is_for_loaders || entry->role == ROLE_MODULE || entry->role == ROLE_LIBRARY ||
              entry->role == ROLE_TOOL || entry->role == ROLE_FIRMWARE))
            continue;
        buffer_printf(&text, "%s\t%s", role_names[entry->role], below_root ?: placed->path);
        if (is_for_loaders)
            buffer_printf(&text, "\t%s", entry->name);
        if (entry->soname)
            buffer_printf(&text, "\t%s", entry->soname);
        if (entry->kernel) {
            const char *name = entry->module_name ?: text_before(arena, entry->name, ".");
            const char *names =
                arena_printf(arena, "%s\t%s", name, strings_join(arena, &entry->depends, ","));
            buffer_printf(&text, "\t%s\t%s\t%s", entry->kernel, flavors_name(entry->flavor),
                          text_replace(arena, names, "-", "_"));
        }
        if (entry->soft_depends.count > 0)
            buffer_printf(
                &text, "\nsoftdep\t%s",
                text_replace(arena, strings_join(arena, &entry->soft_depends, ","), "-", "_"));
        buffer_printf(&text, "\n");
    }
    list_each (kernel, &packing->lock->kernels)
        list_each (package, &kernel->module_packages)
            if (part.kind == PART_WHOLE ||
                (part.kind == PART_MODULES && text_equal(part.kernel, kernel->release)))
                buffer_printf(&text, "package\t%s\t%s\t%s\n", kernel->release, package->modules,
                              package->package);
    return arena_strdup(arena, text.data);
}
