#include "pack/plan.h"

#include "builtin/builtin.h"

void plan_add(struct planning *planning, struct planned_file planned)
{
    list_add(planning->arena, &planning->plan.files, planned);
}

void plan_add_copy(struct planning *planning, struct manifest_file file, const char *to)
{
    plan_add(planning, (struct planned_file){{to, file.target, file.mode, 0}, .from = file.path});
}

void plan_add_text(struct planning *planning, const char *path, const char *text)
{
    plan_add(planning, (struct planned_file){{.path = path, .mode = 0644}, .text = text});
}

void plan_add_link(struct planning *planning, const char *path, const char *target)
{
    plan_add(planning, (struct planned_file){.file = {.path = path, .target = target}});
}

static struct strings depends_of(const void *context, const char *path)
{
    const struct sysroot *root = context;
    autoclose int fd = tree_open(root->fd, path, O_RDONLY | O_NONBLOCK);
    automapping struct mapping stored = {0};
    struct module_facts facts;

    if (fd < 0 || mapping_open_whole(&stored, fd, path) < 0 || stored.size == 0)
        return (struct strings){0};
    autoclose int plain_fd = artifact_plain_module(path, &stored);
    if (plain_fd < 0 || module_read(root->arena, plain_fd, path, &facts) < 0)
        return (struct strings){0};
    return facts.depends;
}

static int map_file(const void *context, const char *path, struct mapping *ret)
{
    return artifact_map(context, path, ret);
}

/* Verify has hashed all that the manifest lists. */
static const char *known_hash(const void *context, const char *path)
{
    const struct artifact_entry *entry = artifact_find(context, path);

    return entry && *entry->facts->sha256.hex ? entry->facts->sha256.hex : NULL;
}

int plan_make(struct arena *arena, const struct artifact *artifact, bool is_bare, struct plan *ret)
{
    const struct manifest *manifest = &artifact->manifest;
    const struct format *format = manifest->format;
    struct planning planning = {
        .arena = arena,
        .artifact = artifact,
        .is_bare = is_bare,
        .plan = {.os_id = manifest->lock.os_id,
                 .os_version = manifest->lock.os_version,
                 .arch = manifest->lock.arch,
                 .delivery = {.source = {artifact, -1, map_file, known_hash},
                              .inventory = {.signer = manifest->signer_sha256}},
                 .image_fd = artifact->file_fd,
                 .depends = depends_of},
    };

    list_each (kernel, &manifest->lock.kernels)
        list_add(arena, &planning.plan.kernels, kernel->release);
    if (manifest->part.kind != PART_WHOLE)
        return fail(STATUS_USAGE, "%s is a package\nInstall it with apt or dnf.", artifact->name);
    if (!format->plan_install)
        return fail(STATUS_USAGE,
                    "%s is a %s artifact, and `install` takes a tar, or a sysext's .raw file\n"
                    "The manual's page for that format says how to deploy it.",
                    artifact->name, format->name);
    TRY(format->plan_install(&planning));
    *ret = planning.plan;
    return 0;
}

static int read_extension(const struct sysroot *root, const char *path, struct plan_options *steps)
{
    autoclose int fd = tree_open(root->fd, path, O_RDONLY | O_NONBLOCK);
    autoartifact struct artifact extension = ARTIFACT_INIT;

    if (fd < 0)
        return 0;
    if (artifact_open_file(root->arena, fd, path, file_temporary(), ARTIFACT_METADATA, &extension) <
        0)
        return steps->force ? 0
                            : fail(STATUS_INPUT,
                                   "cannot tell who signed the installed driver: %s\n"
                                   "To replace it all the same, pass --force.",
                                   error_text());
    strings_add(root->arena, &steps->signers, extension.manifest.signer_sha256);
    steps->extension_version = extension.manifest.lock.driver_version;
    return 0;
}

/* NULL if this nvbuild has none for that architecture. */
static const struct mapping *own_agent(struct arena *arena, const struct arch *arch)
{
    const struct builtin_file *file = builtin_agent(arch);
    struct mapping *agent = arena_alloc(arena, sizeof(*agent));

    if (!file)
        return NULL;
    *agent = (struct mapping){.data = (const unsigned char *)file->data, .size = file->size};
    return agent;
}

int install_artifact(struct arena *arena, const struct artifact *artifact, const char *path,
                     struct install_options options, struct install_report *ret)
{
    struct plan_options steps = {
        .force = options.force, .replaces = options.replaces, .minds_next_kernel = true};
    autosysroot struct sysroot root = {.fd = -1};
    struct plan plan;

    TRY(sysroot_open(arena, path, &root));
    root.is_dry_run = options.is_dry_run;
    root.is_scratch = options.is_scratch;
    TRY(plan_make(arena, artifact, options.is_bare, &plan));
    steps.agent = own_agent(arena, plan.arch);
    /* An earlier release's agent cannot answer the kernel guard. */
    list_each (planned, &plan.files)
        if (text_equal(planned->file.path, HOST_AGENT_PATH) && !artifact->manifest.ids.driver)
            planned->content = steps.agent;
    list_each (file, &root.record.files)
        if (starts_with(*file, EXTENSIONS_DIRECTORY "/"))
            TRY(read_extension(&root, *file, &steps));
    const int result = installer_install(&root, &plan, &steps);
    *ret = root.report;
    return result;
}

int uninstall_artifact(struct arena *arena, const char *path, struct install_report *ret)
{
    autosysroot struct sysroot root = {.fd = -1};

    TRY(sysroot_open(arena, path, &root));
    TRY(installer_remove(
        &root, own_agent(arena, root.machine == arch_host()->elf_machine ? arch_host() : NULL)));
    *ret = root.report;
    return 0;
}
