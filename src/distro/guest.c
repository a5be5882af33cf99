#include "distro/packages.h"

bool guest_is_wanted(const struct repos *repos, const struct lock *lock)
{
    return repos->target.os->guest.packages.count > 0 && repos->distro->lock_packages &&
           !(repos->checks_each_package && lock_driver(lock));
}

static const char *expand(const struct repos *repos, const char *template)
{
    struct arena *arena = repos->client->arena;

    return recipe_expand(arena, target_expand(arena, &repos->target, template), "efi_arch",
                         repos->target.arch->efi);
}

static void add_expanded(const struct repos *repos, const struct strings *templates,
                         struct strings *names)
{
    list_each (template, templates)
        strings_add_once(repos->client->arena, names, expand(repos, *template));
}

static int lock_packages(struct repos *repos, struct lock *lock, struct strings *names)
{
    const struct os_recipe *os = repos->target.os;
    const struct root_recipe *of_release = &repos->target.release->guest;
    struct root_recipe system = {0}, loaders = {0};

    add_expanded(repos, &os->guest.packages, &system.packages);
    add_expanded(repos, &of_release->packages, &system.packages);
    add_expanded(repos, &os->guest.omit, &system.omit);
    add_expanded(repos, &of_release->omit, &system.omit);
    add_expanded(repos, &os->mok_packages, &loaders.packages);
    /* What the loaders depend on only installs them. */
    if (loaders.packages.count > 0)
        TRY(repos->distro->lock_packages(repos, &loaders, false, INPUT_GUEST, lock, names));
    return repos->distro->lock_packages(repos, &system, true, INPUT_GUEST, lock, names);
}

int guest_lock(struct repos *repos, struct lock *lock)
{
    const struct target *target = &repos->target;
    const struct mok_route *mok = &target->os->mok;
    struct root_plan plan = {.arch = target->arch, .skeleton = target->os->guest.skeleton};

    if (!guest_is_wanted(repos, lock))
        return 0;
    int result = lock_packages(repos, lock, &plan.inputs);
    if (result == -STATUS_TARGET && lock_driver(lock)) {
        log_note("this lock has no guest for `nvbuild test`: %s",
                 error_summary(repos->client->arena));
        return 0;
    }
    TRY(result);
    lock->guest = plan;
    if (target->arch == arch_find("x86_64"))
        lock->guest_boot.x86_64_level = target->release->x86_64_level;
    if (mok->shim)
        lock->guest_boot.mok = (struct mok_route){
            expand(repos, mok->shim), expand(repos, mok->grub), expand(repos, mok->grub_config)};
    return 0;
}
