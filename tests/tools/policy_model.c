/*
 * A node in memory that takes seeded sequences of commands. The real policy and the real guard make
 * each decision, and this file checks the six rules of docs/updates.md after each step.
 *
 *   policy-model check FIRST COUNT      runs these seeds, and exits 1 at the first broken rule
 *   policy-model print SEED             prints the steps, for tests/tools/sequences.py to replay
 *
 * The seed's remainder by 10 chooses how builds arrive: 0 to 6 tarballs, 7 and 8 apt, and 9 dnf.
 */
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "installer/guard.h"

enum {
    LINES = 6, /* builds, without their kernels and signers */
    SOURCES = 5,
    KERNELS = 3,
    SIGNERS = 2,
    DRIVERS = LINES * SIGNERS,
    SETS = SOURCES * KERNELS * SIGNERS,
    OFFERS = LINES * KERNELS * SIGNERS,
    BRANCHES = 2,
    METAS = BRANCHES + 4,
    STEPS = 10,
    REJECTION_LIMIT = 64,
    NONE = -1
};

enum mode {
    TARBALLS,
    APT,
    DNF
};
enum gpu {
    T4,
    V100,
    B200,
    GPU_COUNT
};

static const char *const mode_names[] = {"tar", "apt", "dnf"};
static const char *const gpu_ids[] = {"1eb8", "1db1", "2902"};
static const char *const kernel_names[] = {"6.1", "6.2", "6.3"};
static const char *const signer_names[] = {"a", "b"};
static const char *const meta_names[] = {"900", "901", "900.1", "900.2", "901.1", "901.2"};

/* In the order in which they were built. "patched" has another source, and "agent" another nvbuild.
 */
static const struct line {
    const char *name, *version;
    int source, branch, release;
} lines[LINES] = {{"900.1", "900.1", 0, 0, 2},       {"900.2", "900.2", 1, 0, 3},
                  {"900.2-agent", "900.2", 1, 0, 3}, {"900.2-patched", "900.2", 2, 0, 3},
                  {"901.1", "901.1", 3, 1, 4},       {"901.2", "901.2", 4, 1, 5}};
static const char *const source_names[SOURCES] = {"s0", "s1", "s2", "s3", "s4"};

/* 900 has both flavors and does not know the B200. 901 is open, and has dropped the V100. */
static const char *const tables[BRANCHES] = {
    "1eb8\t-\tboth\tT4\n1db1\t-\tproprietary\tV100\n",
    "1eb8\t-\tboth\tT4\n1db1\t-\t900.xx\tV100\n2902\t-\topen\tBlackwell\n"};

struct held_part {
    bool is_there, is_packaged, is_released, has_run;
    size_t order;
};

/* A driver is line * SIGNERS + signer, and an offer (kernel * LINES + line) * SIGNERS + signer. */
struct world {
    enum mode mode;
    enum gpu gpu;
    struct held_part drivers[DRIVERS], sets[SETS];
    size_t arrivals;
    int current, loaded, signer, set_signer, pinned;
    struct rejection rejections[REJECTION_LIMIT];
    size_t rejection_count;
    bool has_kernel[KERNELS];
    int running, published_kernel, held;
    bool is_published[OFFERS];
    int metas[METAS];

    /* What the rules remember, and the node does not. */
    bool is_banned[LINES], changes_keys;
    int ran_before;
};

static struct arena arena;
static struct stored_part driver_parts[DRIVERS], set_parts[SETS];
static struct stored_driver drivers[DRIVERS];
static struct module_set sets[SETS];
static uint64_t seed, state;
static bool prints;

static int choose(int count)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((state >> 33) % (uint64_t)count);
}

static void say(const char *format, ...) printf_like(1);
static void say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (prints)
        vprintf(format, arguments);
    va_end(arguments);
}

static void require(bool holds, int rule, const char *what)
{
    if (holds)
        return;
    printf("seed %llu breaks rule %d: %s\n", (unsigned long long)seed, rule, what);
    exit(1);
}

static int set_of(int driver, int kernel)
{
    return (lines[driver / SIGNERS].source * KERNELS + kernel) * SIGNERS + driver % SIGNERS;
}

static enum flavors flavors_of(int branch)
{
    return branch == 0 ? FLAVORS_BOTH : FLAVORS_OPEN;
}

static void make_parts(void)
{
    static struct arena names;

    for (int driver = 0; driver < DRIVERS; driver++) {
        const struct line *line = &lines[driver / SIGNERS];
        const char *signer = signer_names[(unsigned)driver % SIGNERS];
        driver_parts[driver] = (struct stored_part){.name = arena_printf(&names, "%d", driver),
                                                    .inventory = {.signer = signer}};
        drivers[driver] =
            (struct stored_driver){.part = &driver_parts[driver],
                                   .version = line->version,
                                   .id = arena_printf(&names, "d%d", driver / SIGNERS),
                                   .source = source_names[line->source],
                                   .variant = source_names[line->source],
                                   .has_ids = true,
                                   .is_whole = true,
                                   .gpu_table = tables[line->branch]};
        for (int kernel = 0; kernel < KERNELS; kernel++) {
            const int set = set_of(driver, kernel);
            set_parts[set] = (struct stored_part){.name = arena_printf(&names, "m%d", set),
                                                  .inventory = {.signer = signer}};
            sets[set] = (struct module_set){.part = &set_parts[set],
                                            .kernel = kernel_names[kernel],
                                            .source = source_names[line->source],
                                            .flavors = flavors_of(line->branch),
                                            .is_whole = true};
        }
    }
}

static int next_kernel(const struct world *world)
{
    int kernel = KERNELS - 1;

    while (kernel > 0 && !world->has_kernel[kernel])
        kernel--;
    return kernel;
}

static void show_part(const struct held_part *held, struct stored_part *part, struct store *store)
{
    part->order = held->order;
    part->package = held->is_packaged ? "package" : NULL;
    part->is_released = held->is_released;
    list_add(&arena, &store->parts, part);
}

/* Only the latest view is valid. */
static struct situation view(const struct world *world)
{
    struct situation seen = {.arena = &arena, .is_busy = world->loaded != NONE};
    struct store *store = &seen.store;

    for (int i = 0; i < DRIVERS; i++) {
        if (!world->drivers[i].is_there)
            continue;
        show_part(&world->drivers[i], &driver_parts[i], store);
        drivers[i].has_run = world->drivers[i].has_run;
        memset(&drivers[i].bound, 0, sizeof(drivers[i].bound));
        if (i == world->loaded)
            list_add(&arena, &drivers[i].bound, &sets[set_of(i, world->running)]);
        list_add(&arena, &store->drivers, &drivers[i]);
    }
    for (int i = 0; i < SETS; i++) {
        if (!world->sets[i].is_there)
            continue;
        show_part(&world->sets[i], &set_parts[i], store);
        list_add(&arena, &store->sets, &sets[i]);
    }
    for (size_t i = 0; i < world->rejection_count; i++)
        list_add(&arena, &store->rejections, world->rejections[i]);
    store->history.count = world->arrivals;
    store->current = world->current == NONE ? NULL : &drivers[world->current];
    store->signer = world->signer == NONE ? NULL : signer_names[world->signer];
    list_add(&arena, &seen.settings,
             (struct node_setting){"driver",
                                   world->pinned == NONE ? "auto" : meta_names[world->pinned]});
    list_add(&arena, &seen.settings,
             (struct node_setting){
                 "signer", world->set_signer == NONE ? "auto" : signer_names[world->set_signer]});
    list_add(&arena, &seen.gpus,
             (struct pci_device){.id = gpu_ids[world->gpu], .subsystem = "0000", .name = "GPU"});
    for (int kernel = 0; kernel < KERNELS; kernel++)
        if (world->has_kernel[kernel])
            list_add(&arena, &seen.kernels.installed, kernel_names[kernel]);
    seen.kernels.running = kernel_names[world->running];
    seen.kernels.next = kernel_names[next_kernel(world)];
    return seen;
}

static int number_of(const struct stored_driver *driver)
{
    return driver ? (int)(driver - drivers) : NONE;
}

static int chosen_in(const struct situation *seen, int kernel)
{
    return number_of(policy_choose(seen, kernel_names[kernel]).driver);
}

static int chosen_for(const struct world *world, int kernel)
{
    const struct situation seen = view(world);

    return chosen_in(&seen, kernel);
}

static void arrive(struct world *world, struct held_part *part)
{
    part->is_there = true;
    part->is_packaged = world->mode != TARBALLS;
    part->is_released = false;
    if (part->order == 0)
        part->order = ++world->arrivals;
}

static void prune(struct world *world, int added)
{
    const struct situation seen = view(world);
    const struct stored_parts unneeded =
        policy_unneeded(&seen, added == NONE ? NULL : &drivers[added]);

    world->current = number_of(policy_in_use(&seen));
    list_each (part, &unneeded) {
        struct held_part *held = (*part)->name[0] == 'm' ? &world->sets[*part - set_parts]
                                                         : &world->drivers[*part - driver_parts];
        *held = (struct held_part){.order = held->order};
    }
}

/* As installer_install() does it. */
static bool install_tarball(struct world *world, int driver, int kernel, bool force)
{
    struct world then = *world;
    struct situation seen = view(world);

    if (policy_check_signer(&seen, signer_names[(unsigned)driver % SIGNERS], "", force) < 0)
        return false;
    then.signer = driver % SIGNERS;
    arrive(&then, &then.drivers[driver]);
    arrive(&then, &then.sets[set_of(driver, kernel)]);
    seen = view(&then);
    if (!force &&
        (chosen_in(&seen, then.running) == NONE || chosen_in(&seen, next_kernel(&then)) == NONE))
        return false;
    prune(&then, driver);
    *world = then;
    return true;
}

static bool can_drive(int driver, enum gpu gpu)
{
    return gpu != V100 || lines[driver / SIGNERS].branch == 0;
}

static int compare_versions(int a, int b)
{
    return version_compare(drivers[a].version, drivers[b].version);
}

static void start(struct world *world, bool is_held_open)
{
    const int chosen = chosen_for(world, world->running), loaded = world->loaded;

    if (chosen == NONE ||
        (is_held_open && loaded != NONE && set_of(chosen, 0) != set_of(loaded, 0)))
        return;
    require(!world->is_banned[chosen / SIGNERS], 3, "a rejected build was loaded");
    if (world->current != NONE && chosen != world->current &&
        world->drivers[world->current].has_run)
        world->ran_before = world->current;
    world->current = world->loaded = chosen;
    world->drivers[chosen].has_run = true;
}

static void reboot(struct world *world)
{
    const int promised = chosen_for(world, next_kernel(world));

    say("reboot %d", next_kernel(world));
    world->running = next_kernel(world);
    world->loaded = NONE;
    start(world, false);
    require(world->loaded == promised, 4, "the boot loaded another build than status named");
}

static bool chooses_alike(const struct world *a, const struct world *b)
{
    int chosen[KERNELS];
    struct situation seen = view(a);

    for (int kernel = a->running; kernel < KERNELS; kernel++)
        chosen[kernel] = chosen_in(&seen, kernel);
    seen = view(b);
    for (int kernel = a->running; kernel < KERNELS; kernel++)
        if (chosen[kernel] != chosen_in(&seen, kernel))
            return false;
    return true;
}

/* Nothing orders two builds of one version but their arrival, so those are not swapped. */
static void check_other_order(const struct world *before, const struct world *after, int driver,
                              int kernel)
{
    const int other = choose(LINES) * SIGNERS + driver % SIGNERS, other_kernel = choose(KERNELS);
    struct world again = *after, swapped = *before;

    require(install_tarball(&again, driver, kernel, false) && chooses_alike(after, &again), 2,
            "the same install once more changed the node");
    if ((other == driver || compare_versions(other, driver) != 0) &&
        install_tarball(&again, other, other_kernel, false) &&
        install_tarball(&swapped, other, other_kernel, false) &&
        install_tarball(&swapped, driver, kernel, false))
        require(chooses_alike(&again, &swapped), 2,
                "two installs in the other order gave another node");
}

static void update(struct world *world, int driver, int kernel, bool force)
{
    const struct world before = *world;
    const bool is_done = install_tarball(world, driver, kernel, force);

    say("update %s %d %s %s %s", lines[driver / SIGNERS].name, kernel,
        signer_names[(unsigned)driver % SIGNERS], force ? "forced" : "plain",
        is_done ? "done" : "refused");
    if (is_done && !force)
        check_other_order(&before, world, driver, kernel);
}

static struct candidate candidate_of(int meta, int offer)
{
    const struct stored_driver *driver = &drivers[offer % DRIVERS];
    const struct line *line = &lines[offer % DRIVERS / SIGNERS];

    return (struct candidate){.package = meta_names[meta],
                              .version = arena_printf(&arena, "%d", offer),
                              .offer = {driver->version, kernel_names[offer / DRIVERS],
                                        flavors_of(line->branch), driver->part->inventory.signer,
                                        driver->source, driver->variant, driver->id,
                                        driver->gpu_table}};
}

static bool is_version_of(int meta, int offer)
{
    const struct line *line = &lines[offer % DRIVERS / SIGNERS];

    return meta == line->branch || meta == line->release;
}

/* As packaged_add() does it. */
static void install_metapackage(struct world *world, int meta, int offer)
{
    const int driver = offer % DRIVERS, kernel = offer / DRIVERS,
              release = lines[driver / SIGNERS].release;

    world->metas[meta] = offer;
    if (world->metas[release] == NONE)
        world->metas[release] = offer;
    world->has_kernel[kernel] = true;
    world->signer = driver % SIGNERS;
    arrive(world, &world->sets[set_of(driver, kernel)]);
    arrive(world, &world->drivers[driver]);
    world->drivers[driver].order = ++world->arrivals;
}

static bool has_agent_for(const struct world *world, int set, int kernel)
{
    for (int driver = 0; driver < DRIVERS; driver++)
        if (world->drivers[driver].is_there && !world->drivers[driver].is_released &&
            set_of(driver, kernel) == set)
            return true;
    return false;
}

/* An rpm of modules supplements its kernel and its agent, and so comes with the later of the two.
 */
static void add_supplements(const struct world *before, struct world *world)
{
    for (int offer = 0; offer < OFFERS && world->mode == DNF; offer++) {
        const int kernel = offer / DRIVERS, set = set_of(offer % DRIVERS, kernel);
        if (world->is_published[offer] && world->has_kernel[kernel] &&
            has_agent_for(world, set, kernel) &&
            !(before->has_kernel[kernel] && has_agent_for(before, set, kernel)))
            arrive(world, &world->sets[set]);
    }
}

/* `apt-get update` and `upgrade --with-new-pkgs`, or `dnf upgrade`. */
static void upgrade(struct world *world)
{
    const struct world before = *world;
    const struct situation seen = view(&before);
    const int was_chosen = chosen_in(&seen, before.running);
    struct candidates candidates = {0};
    struct strings wanted = {0};

    for (int meta = 0; meta < METAS; meta++)
        for (int offer = OFFERS - 1; before.metas[meta] != NONE && offer > before.metas[meta];
             offer--)
            if (before.is_published[offer] && is_version_of(meta, offer))
                list_add(&arena, &candidates, candidate_of(meta, offer));
    const struct situation foreseen = guard_sift(&seen, &candidates);
    list_add(&arena, &wanted, kernel_names[world->published_kernel]);
    const bool is_noted = guard_newest_held(&seen, &wanted) != NULL;
    for (int kernel = world->published_kernel; kernel > next_kernel(&before); kernel--) {
        if (!policy_objection(world->mode == DNF ? &foreseen : &seen, kernel_names[kernel])) {
            world->has_kernel[kernel] = true;
            break;
        }
    }
    list_each (candidate, &candidates) {
        const int meta = name_index(
            (const char *const[]){"900", "901", "900.1", "900.2", "901.1", "901.2", NULL},
            candidate->package);
        const int offer = (int)strtol(candidate->version, NULL, 10);
        if (!candidate->is_blocked && world->metas[meta] == before.metas[meta])
            install_metapackage(world, meta, offer);
    }
    add_supplements(&before, world);
    if (world->mode != TARBALLS && memcmp(before.metas, world->metas, sizeof(before.metas)) != 0)
        prune(world, NONE);
    world->held = world->has_kernel[world->published_kernel] ? NONE : world->published_kernel;
    require(world->held == NONE || is_noted, 6, "a kernel was kept back in silence");
    const int chosen = chosen_for(world, next_kernel(world));
    if (next_kernel(world) != next_kernel(&before) && chosen != NONE && was_chosen != NONE &&
        !world->changes_keys && !before.drivers[was_chosen].is_released)
        require(compare_versions(chosen, was_chosen) >= 0, 1,
                "a kernel fix brought an older driver");
    say("upgrade %d %d", world->published_kernel, world->held);
}

static void publish(struct world *world, int driver, int kernel)
{
    world->is_published[kernel * DRIVERS + driver] = true;
    say("publish %s %d %s\n", lines[driver / SIGNERS].name, kernel,
        signer_names[(unsigned)driver % SIGNERS]);
}

/* Installs a branch's metapackage by its name, which only the last check can stop. */
static void subscribe(struct world *world, int branch)
{
    const struct world before = *world;
    const struct situation seen = view(world);
    struct candidates coming = {0};
    struct strings kernels = {0};
    int offer = OFFERS - 1;

    while (offer >= 0 && !(world->is_published[offer] && is_version_of(branch, offer)))
        offer--;
    if (offer < 0 || world->metas[branch] != NONE ||
        (offer / DRIVERS < next_kernel(world) && !world->has_kernel[offer / DRIVERS])) {
        say("nothing");
        return;
    }
    list_add(&arena, &coming, candidate_of(branch, offer));
    list_add(&arena, &kernels, kernel_names[offer / DRIVERS]);
    const bool is_done = guard_check(&seen, &coming, &kernels) == 0;
    say("subscribe %s-%s %s", meta_names[branch], flavors_name(flavors_of(branch)),
        is_done ? "done" : "refused");
    if (!is_done)
        return;
    install_metapackage(world, branch, offer);
    add_supplements(&before, world);
    prune(world, NONE);
}

/* A metapackage goes with what it depends on. */
static void drop_metapackages(struct world *world, int release, int kernel)
{
    for (int meta = METAS - 1; meta >= 0; meta--) {
        const int offer = world->metas[meta],
                  own = offer == NONE ? 0 : lines[offer % DRIVERS / SIGNERS].release;
        if (offer != NONE &&
            (own == release || offer / DRIVERS == kernel || world->metas[own] == NONE))
            world->metas[meta] = NONE;
    }
}

static void remove_release(struct world *world, int release)
{
    bool has_it = false, has_other = false;

    for (int driver = 0; driver < DRIVERS; driver++)
        if (world->drivers[driver].is_there && !world->drivers[driver].is_released)
            *(lines[driver / SIGNERS].release == release ? &has_it : &has_other) = true;
    if (!has_it || !has_other) {
        say("nothing");
        return;
    }
    for (int driver = 0; driver < DRIVERS; driver++) {
        if (lines[driver / SIGNERS].release != release)
            continue;
        world->drivers[driver].is_released = true;
        for (int kernel = 0; kernel < KERNELS; kernel++)
            world->sets[set_of(driver, kernel)].is_released = true;
    }
    drop_metapackages(world, release, NONE);
    prune(world, NONE);
    say("remove-release %s", meta_names[release]);
}

static void remove_kernel(struct world *world, int kernel)
{
    if (kernel >= world->running || !world->has_kernel[kernel]) {
        say("nothing");
        return;
    }
    world->has_kernel[kernel] = false;
    say("remove-kernel %d", kernel);
    if (world->mode == TARBALLS)
        return;
    for (int driver = 0; driver < DRIVERS; driver++)
        world->sets[set_of(driver, kernel)].is_released = true;
    drop_metapackages(world, NONE, kernel);
    prune(world, NONE);
}

static void roll_back(struct world *world)
{
    struct situation seen = view(world);
    const int before = chosen_in(&seen, world->running);
    const bool is_done = policy_roll_back(&seen, false) == 0;

    say("rollback %s", is_done ? "done" : "refused");
    world->rejection_count = 0;
    list_each (rejection, &seen.store.rejections)
        world->rejections[world->rejection_count++] = *rejection;
    const int after = chosen_in(&seen, world->running);
    require(is_done || after == before, 3, "a rollback that failed changed the choice");
    if (after != before && after / SIGNERS != before / SIGNERS)
        world->is_banned[before / SIGNERS] = true;
    require(!is_done ||
                (policy_roll_back(&seen, false) == 0 && chosen_in(&seen, world->running) == after),
            2, "a second rollback went further back");
}

/* The operator names only what the node has. */
static void pin(struct world *world, int name)
{
    struct world then = *world;

    then.pinned = name;
    const int chosen = chosen_for(&then, next_kernel(&then));
    if (chosen != NONE && chosen % SIGNERS == world->signer &&
        chosen_for(&then, then.running) != NONE)
        *world = then;
    say("driver %s", world->pinned == NONE ? "auto" : meta_names[world->pinned]);
}

static void change_keys(struct world *world)
{
    const int kernel = next_kernel(world), chosen = chosen_for(world, kernel);

    if (world->mode == TARBALLS) {
        update(world, chosen ^ 1, kernel, true);
        return;
    }
    world->changes_keys |= world->set_signer == NONE;
    world->set_signer = 1;
    say("signer b\n");
    publish(world, chosen | 1, kernel);
    upgrade(world);
}

static int wanted_signer(const struct world *world)
{
    return world->set_signer == NONE ? world->signer : world->set_signer;
}

static void deliver(struct world *world, int line)
{
    const int driver = line * SIGNERS + (wanted_signer(world) ^ (choose(8) == 0));

    if (world->mode == TARBALLS) {
        update(world, driver, choose(KERNELS), false);
        return;
    }
    publish(world, driver, world->running + choose(world->published_kernel - world->running + 1));
    upgrade(world);
}

static void take_step(struct world *world)
{
    const int kind = choose(20);

    if (kind < 5) {
        deliver(world, choose(LINES));
    } else if (kind < 7) {
        deliver(world, world->current / SIGNERS);
    } else if (kind < 10) {
        world->published_kernel += world->published_kernel < KERNELS - 1 && choose(3) > 0;
        upgrade(world);
    } else if (kind < 13) {
        reboot(world);
    } else if (kind < 15) {
        roll_back(world);
    } else if (kind == 15 && choose(2)) {
        say("undo");
        world->rejection_count = 0;
        memset(world->is_banned, 0, sizeof(world->is_banned));
    } else if (kind == 15) {
        change_keys(world);
    } else if (kind == 16) {
        const bool is_held_open = choose(2);
        say("restart %s", is_held_open ? "busy" : "idle");
        start(world, is_held_open);
    } else if (kind == 17) {
        pin(world, choose(2) ? NONE : choose(METAS));
    } else if (world->mode == TARBALLS || choose(3) == 0) {
        remove_kernel(world, choose(KERNELS - 1));
    } else if (kind == 18) {
        const int line = choose(LINES);
        publish(world, line * SIGNERS + wanted_signer(world), world->published_kernel);
        subscribe(world, lines[line].branch);
    } else {
        remove_release(world, BRANCHES + choose(METAS - BRANCHES));
    }
}

/* The driver that ran before must be there for as long as a rollback could go to it. */
static void check_way_back(const struct world *before, struct world *world, int chosen)
{
    const int back = world->ran_before;

    if (back == NONE || world->drivers[back].is_there)
        return;
    const struct situation seen = view(world);
    require(chosen != world->loaded || chosen_for(before, before->running) != chosen ||
                world->pinned != NONE || compare_versions(back, chosen) >= 0 ||
                back % SIGNERS != wanted_signer(world) ||
                !before->sets[set_of(back, world->running)].is_there ||
                policy_rejects(&seen, &drivers[back]) || world->drivers[back].is_there ||
                world->mode != TARBALLS,
            5, "the driver to go back to is gone");
    world->ran_before = NONE;
}

static void check_rules(const struct world *before, struct world *world)
{
    const struct situation seen = view(world);
    const int next = chosen_in(&seen, next_kernel(world)), now = chosen_in(&seen, world->running);
    const bool is_rolled_back = prints && policy_is_rolled_back(&seen);

    require(next != NONE && can_drive(next, world->gpu), 1,
            "the next kernel has no driver for the GPU");
    world->changes_keys &= next % SIGNERS != wanted_signer(world);
    require(world->changes_keys || next % SIGNERS == wanted_signer(world), 1,
            "the next kernel's driver is another signer's");
    require(!world->is_banned[next / SIGNERS], 3, "the next boot loads a rejected build");
    require(world->drivers[world->loaded].is_there &&
                world->sets[set_of(world->loaded, world->running)].is_there &&
                world->current == world->loaded,
            5, "the loaded driver's files are gone");
    check_way_back(before, world, now);
    say("\n= %s %d %s %s %d %s %s\n", lines[world->loaded / SIGNERS].name, world->running,
        signer_names[(unsigned)world->loaded % SIGNERS], lines[next / SIGNERS].name,
        next_kernel(world), is_rolled_back ? "rolled-back" : "forward",
        world->running != next_kernel(world)  ? "reboot"
        : now != NONE && now != world->loaded ? "restart"
                                              : "none");
}

static void run_sequence(void)
{
    struct world world = {.mode = seed % 10 < 7   ? TARBALLS
                                  : seed % 10 < 9 ? APT
                                                  : DNF,
                          .current = NONE,
                          .loaded = NONE,
                          .signer = NONE,
                          .set_signer = NONE,
                          .pinned = NONE,
                          .held = NONE,
                          .ran_before = NONE,
                          .has_kernel = {true}};

    state = seed;
    choose(1);
    world.gpu = (enum gpu)choose(GPU_COUNT);
    for (int meta = 0; meta < METAS; meta++)
        world.metas[meta] = NONE;
    for (int driver = 0; driver < DRIVERS; driver++)
        drivers[driver].fitness = FITNESS_UNKNOWN;
    const int first = choose(world.gpu == V100 ? 4 : LINES) * SIGNERS;
    say("node %s %s\n", mode_names[world.mode], gpu_ids[world.gpu]);
    if (world.mode == TARBALLS) {
        update(&world, first, 0, false);
    } else {
        publish(&world, first, 0);
        subscribe(&world, lines[first / SIGNERS].branch);
    }
    say("\n");
    for (int step = 0; step <= STEPS; step++) {
        const struct world before = world;
        if (step == 0)
            reboot(&world);
        else
            take_step(&world);
        check_rules(&before, &world);
    }
    arena_free(&arena);
}

int main(int argc, char **argv)
{
    int64_t first, count = 1;

    prints = argc == 3 && text_equal(argv[1], "print");
    if ((!prints && (argc != 4 || !text_to_number(argv[3], 10, &count))) ||
        !text_to_number(argv[2], 10, &first))
        return 2;
    make_parts();
    for (seed = (uint64_t)first; seed < (uint64_t)(first + count); seed++)
        run_sequence();
    if (!prints)
        printf("%lld sequences of %d steps keep the six rules\n", (long long)count, STEPS);
    return 0;
}
