#include "install/install.h"

#include "base/tree.h"
#include "builtin/builtin.h"
#include "install/planning.h"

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
    if (extension.manifest.signer_sha256)
        list_add(root->arena, &steps->signers, extension.manifest.signer_sha256);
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
    struct plan_options steps = {.force = options.force, .minds_next_kernel = true};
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
    TRY(installer_install(&root, &plan, &steps));
    *ret = root.report;
    return 0;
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
