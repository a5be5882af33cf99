#include "installer/guard.h"

#define OVERRIDE "NVBUILD_ANY_KERNEL"

static struct stored_part *foreseen_part(const struct situation *situation,
                                         const struct offer *offer)
{
    const struct store *store = &situation->store;
    return arena_copy(situation->arena,
                      (struct stored_part){.name = "",
                                           .inventory = {.signer = offer->signer},
                                           .order = store->history.count + store->sets.count + 1});
}

static struct stored_driver *foreseen_driver(const struct situation *situation,
                                             const struct offer *offer)
{
    return arena_copy(situation->arena,
                      (struct stored_driver){.part = foreseen_part(situation, offer),
                                             .version = offer->version,
                                             .id = offer->driver,
                                             .source = offer->source,
                                             .variant = offer->variant,
                                             .has_ids = true,
                                             .is_whole = true,
                                             .gpu_table = offer->gpu_table});
}

/* The situation as it would be with the offer installed. It leaves the original alone. */
static struct situation guard_foresee(const struct situation *situation, const struct offer *offer)
{
    struct arena *arena = situation->arena;
    struct situation then = *situation;

    /* Without room, a list is copied when it is added to. */
    then.store.drivers.capacity = then.store.sets.capacity = 0;
    if (offer->driver)
        list_add(arena, &then.store.drivers, foreseen_driver(situation, offer));
    const struct module_set set = {.part = foreseen_part(situation, offer),
                                   .kernel = offer->kernel,
                                   .id = "",
                                   .source = offer->source,
                                   .flavors = offer->flavors,
                                   .is_whole = true};
    list_add(arena, &then.store.sets, arena_copy(arena, set));
    return then;
}

static bool is_first_open(const struct candidates *candidates, const struct candidate *candidate)
{
    for (const struct candidate *other = candidates->items; other < candidate; other++)
        if (!other->is_blocked && text_equal(other->package, candidate->package))
            return false;
    return !candidate->is_blocked;
}

static bool must_wait(const struct situation *situation, const char *kernel)
{
    return !strings_contain(&situation->kernels.installed, kernel) &&
           policy_objection(situation, kernel);
}

struct situation guard_sift(const struct situation *situation, struct candidates *candidates)
{
    list_each (candidate, candidates)
        candidate->is_blocked =
            policy_check_signer(situation, candidate->offer.signer, "", false) < 0 ||
            (candidate->offer.driver &&
             policy_rejects(situation, foreseen_driver(situation, &candidate->offer)));
    for (;;) {
        struct situation then = *situation;
        struct candidate *worst = NULL;
        list_each (candidate, candidates)
            if (is_first_open(candidates, candidate))
                then = guard_foresee(&then, &candidate->offer);
        list_each (candidate, candidates)
            if (is_first_open(candidates, candidate) && must_wait(&then, candidate->offer.kernel) &&
                (!worst || version_compare(candidate->offer.kernel, worst->offer.kernel) > 0))
                worst = candidate;
        if (!worst)
            return then;
        worst->is_blocked = true;
    }
}

static const char *build_advice(struct arena *arena, const struct situation *situation,
                                const char *kernel)
{
    const struct stored_driver *driver = policy_choose(situation, policy_kernel(situation)).driver;

    return arena_printf(arena, "Build them with `nvbuild --kernel %s%s%s`, and %s.", kernel,
                        driver ? " --driver " : "", driver ? driver->version : "",
                        driver && driver->part->package
                            ? "publish the packages; the node needs that release's metapackage"
                            : "install the artifact");
}

const char *guard_newest_held(const struct situation *situation, const struct strings *kernels)
{
    const char *newest = NULL;

    list_each (kernel, kernels)
        if (must_wait(situation, *kernel) && (!newest || version_compare(*kernel, newest) > 0))
            newest = *kernel;
    return newest;
}

void guard_note_held(const struct sysroot *root, const struct situation *situation,
                     const struct situation *foreseen, const struct strings *kernels)
{
    struct arena *arena = root->arena;
    const char *newest = guard_newest_held(situation, kernels), *text = NULL;
    const char *objection = newest ? policy_objection(foreseen, newest) : NULL;
    if (objection) {
        text = arena_printf(arena, "%s\n%s\n%s\n", newest, objection,
                            build_advice(arena, foreseen, newest));
        log_note("nvbuild keeps the kernel %s back, as %s", newest, objection);
    } else if (newest) {
        text = arena_printf(arena,
                            "%s\nits modules are published, and are not installed yet\n"
                            "Run `apt-get upgrade --with-new-pkgs` or `dnf upgrade`.\n",
                            newest);
    }
    /* A user who only asks dnf a question may not write. */
    if (!text) {
        sysroot_remove(root, HELD_FILE, false);
        return;
    }
    const struct held_kernel before = guard_held(root, situation);
    if (sysroot_write_text(root, HELD_FILE, text) > 0 && before.kernel) {
        autoclose int fd = tree_open(root->fd, HELD_FILE, O_RDONLY);
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = before.since}});
    }
}

/* A system extension stands for one driver, with modules for the kernels that were recorded. */
static struct situation with_extension(const struct sysroot *root,
                                       const struct situation *situation)
{
    const struct strings *kernels = &root->record.extension_kernels;
    struct situation seen = *situation;

    if (kernels->count == 0)
        return seen;
    seen = (struct situation){.arena = root->arena, .kernels = situation->kernels};
    list_each (kernel, kernels)
        seen = guard_foresee(&seen, &(struct offer){.version = root->record.extension_version,
                                                    .kernel = *kernel,
                                                    .flavors = FLAVORS_BOTH,
                                                    .source = "",
                                                    .driver = kernel == kernels->items ? "" : NULL,
                                                    .gpu_table = ""});
    return seen;
}

struct held_kernel guard_held(const struct sysroot *root, const struct situation *situation)
{
    const struct strings lines = text_split(root->arena, root_text(root, HELD_FILE), "\n");
    autoclose int fd = tree_open(root->fd, HELD_FILE, O_PATH);
    struct stat info;

    if (lines.count != 3 || !must_wait(situation, lines.items[0]) || fstat(fd, &info) < 0)
        return (struct held_kernel){0};
    return (struct held_kernel){lines.items[0], lines.items[1], lines.items[2], info.st_mtime};
}

int guard_check(const struct situation *situation, const struct candidates *coming,
                const struct strings *kernels)
{
    struct situation then = *situation;

    list_each (candidate, coming) {
        if (policy_check_signer(situation, candidate->offer.signer, candidate->offer.signer,
                                false) < 0)
            return fail(STATUS_INPUT, "%s: %s", candidate->package, error_text());
        then = guard_foresee(&then, &candidate->offer);
    }
    list_each (kernel, kernels)
        if (must_wait(&then, *kernel) && !text_equal(getenv(OVERRIDE), "yes"))
            return fail(STATUS_TARGET,
                        "The kernel %s has no NVIDIA modules that this node would use: %s\n%s\n"
                        "To install the kernel all the same, set " OVERRIDE "=yes.",
                        *kernel, policy_objection(&then, *kernel),
                        build_advice(then.arena, &then, *kernel));
    return 0;
}

int guard_install(struct sysroot *root, const struct situation *situation, const char *agent)
{
    const struct situation seen = with_extension(root, situation);

    TRY(guard_apt_install_hooks(root, &seen, agent));
    return guard_dnf_install_hooks(root, &seen, agent);
}

int guard_remove(struct sysroot *root)
{
    struct strings files = strings_of(root->arena, APT_HOOKS, APT_PINS);
    TRY(owned_remove_checked(root, &files));
    TRY(sysroot_remove(root, HELD_FILE, false));
    return guard_dnf_remove(root);
}

int guard_answer(struct sysroot *root, struct situation *situation, const char *hook)
{
    const struct situation seen = with_extension(root, situation);

    if (!word_in(hook, "apt-update apt-install dnf"))
        return fail(STATUS_USAGE, "there is no hook \"%s\"", hook);
    if (seen.store.drivers.count == 0)
        return 0;
    if (text_equal(hook, "dnf"))
        return guard_dnf_answer(root, &seen);
    if (text_equal(hook, "apt-install"))
        return guard_apt_check(root, &seen);
    /* While dpkg ran a package's script, it could not be asked to. */
    if (root->record.held_packages.count > 0 && holds_release(root) == 0)
        TRY(sysroot_save_record(root));
    return guard_apt_update(root, &seen);
}
