#include "install/install.h"

#include "base/log.h"
#include "install/site.h"

struct plan {
    LIST(struct manifest_file) files;
    struct strings paths;
};

static struct plan make_plan(struct arena *arena, const struct artifact *artifact)
{
    static const char *const unlisted[] = {METADATA_FOLDER "/" MANIFEST_NAME,
                                           METADATA_FOLDER "/" MANIFEST_SIGNATURE_NAME};
    struct plan plan = {0};

    list_each (file, &artifact->manifest.files)
        list_add(arena, &plan.files, *file);
    for (size_t i = 0; i < ARRAY_SIZE(unlisted); i++)
        if (artifact_find(artifact, unlisted[i]))
            list_add(arena, &plan.files, (struct manifest_file){.path = unlisted[i], .mode = 0644});
    /* What `systemctl enable` would make. */
    list_add(arena, &plan.files,
             (struct manifest_file){
                 .path = "etc/systemd/system/multi-user.target.wants/nvidia-start.service",
                 .target = "/usr/lib/systemd/system/nvidia-start.service"});
    list_each (file, &plan.files)
        list_add(arena, &plan.paths, file->path);
    return plan;
}

static int announce(struct site *site, const struct plan *plan, const struct lock *lock)
{
    struct install_record *record = &site->record;

    list_each (path, &plan->paths) {
        strings_add_once(site->arena, &record->files, *path);
        for (const char *folder = path_parent(site->arena, *path); !site_has(site, folder);
             folder = path_parent(site->arena, folder))
            strings_add_once(site->arena, &record->folders, folder);
    }
    list_each (kernel, &lock->kernels)
        strings_add_once(site->arena, &record->kernels, kernel->release);
    return site_save_record(site);
}

static int write_file(struct site *site, const struct artifact *artifact, struct manifest_file file)
{
    automapping struct mapping content = {0};
    int found = file.target ? 1 : artifact_map(artifact, file.path, &content);

    if (found <= 0)
        return found;
    log_progress("install", "%s", file.path);
    file.size = (int64_t)content.size;
    int written = site_put(site, &file, content.data);
    TRY(written);
    site->report.written += (size_t)written;
    return 0;
}

/* Removes each recorded file that is not to be kept, and then our folders that are empty. */
static int remove_others(struct site *site, const struct strings *kept)
{
    struct strings *folders = &site->record.folders, remaining = {0};

    list_each (path, &site->record.files) {
        int removed = strings_contain(kept, *path) ? 0 : site_remove(site, *path, false);
        TRY(removed);
        site->report.removed += (size_t)removed;
    }
    strings_sort(folders);
    for (size_t i = folders->count; i-- > 0;)
        if (!site_remove(site, folders->items[i], true) && site_has(site, folders->items[i]))
            list_add(site->arena, &remaining, folders->items[i]);
    site->record.files = *kept;
    *folders = remaining;
    return 0;
}

int install_artifact(struct arena *arena, const struct artifact *artifact, const char *root,
                     bool hold_kernel, struct install_report *ret)
{
    autosite struct site site = {.fd = -1};
    struct plan plan = make_plan(arena, artifact);

    TRY(site_open(arena, root, &site));
    TRY(site_check(&site, &artifact->manifest));
    if (hold_kernel)
        TRY(site_hold_kernel(&site));
    TRY(announce(&site, &plan, &artifact->manifest.lock));
    list_each (file, &plan.files)
        TRY(write_file(&site, artifact, *file));
    TRY(remove_others(&site, &plan.paths));
    TRY(site_integrate(&site));
    TRY(site_save_record(&site));
    if (site.is_live)
        list_add(arena, &site.report.commands, "systemctl restart nvidia-start");
    *ret = site.report;
    return 0;
}

int uninstall_artifact(struct arena *arena, const char *root, struct install_report *ret)
{
    autosite struct site site = {.fd = -1};

    TRY(site_open(arena, root, &site));
    if (site.record.exists) {
        TRY(remove_others(&site, &(struct strings){0}));
        TRY(site_release_kernel(&site));
        TRY(site_integrate(&site));
        TRY(site_remove_record(&site));
    }
    if (site.is_live && site_has(&site, "sys/module/nvidia"))
        log_note("the driver stays loaded until the next boot");
    *ret = site.report;
    return 0;
}
