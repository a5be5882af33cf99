#include "node/health/health.h"

#include "node/hardware/hardware.h"

/* The settings that the instances were last found to fit. */
#define MET_FILE STATE_DIRECTORY "/mig-met"

/* The A100, A800 and A30. */
#define AMPERE_WITH_MIG "20[b-f]."

enum {
    CHANGE_SECONDS = 120
};

/* A GPU that has MIG, and a setting for it. */
struct partitioning {
    const struct pci_device *gpu;
    const char *index; /* nvidia-smi's */
    const char *profiles;
    bool is_enabled, has_instances, is_as_asked;
};

DEFINE_LIST(partitionings, struct partitioning);

static const char *model_setting(const struct node *node, const struct pci_device *gpu)
{
    return node_setting(&node->settings, arena_printf(node->host.arena, "mig.%s", gpu->id));
}

static const char *profiles_of(const struct node *node, const struct pci_device *gpu)
{
    const char *own = model_setting(node, gpu);
    const char *profiles = own ?: node_setting(&node->settings, "mig");

    return gpu->use == GPU_SERVED && !text_equal(profiles, "none")
               ? text_replace(node->host.arena, profiles, " ", "")
               : NULL;
}

/* Each GPU whose id matches, with its profiles; "" if none is to have any. */
static const char *asked_of(const struct node *node, const char *ids)
{
    struct strings lines = strings_select(
        node->host.arena, gpu, &node->gpus, profiles_of(node, gpu) && text_has_form(gpu->id, ids),
        arena_printf(node->host.arena, "%s %s", gpu->address, profiles_of(node, gpu)));
    return strings_join(node->host.arena, &lines, "\n");
}

static bool is_asked(const struct node *node)
{
    return *asked_of(node, ".*");
}

/* Returns the output. With nothing to list or to destroy, that is no failure. */
static int run_mig(const struct node *node, int seconds, const struct partitioning *part,
                   const char *flag, const char **ret)
{
    const struct smi_answer answer = smi_run(node, seconds, "mig", "-i", part->index, flag);

    *ret = answer.text;
    return !answer.fault || strstr(answer.text, "instances found")
               ? 0
               : fail(STATUS_OTHER, "cannot run `mig %s` for the GPU at %s: %s\nSee dmesg.", flag,
                      part->gpu->address, answer.fault);
}

static bool take_profile(struct strings *wanted, const char *name, const char *id)
{
    list_each (profile, wanted) {
        if (text_equal(*profile, name) || text_equal(*profile, id)) {
            *profile = "";
            return true;
        }
    }
    return false;
}

/* A row of -lgi is "| GPU MIG NAME PROFILE_ID ...", and one of -lci "| GPU INSTANCE MIG ...". */
static int compare_instances(const struct node *node, struct partitioning *part)
{
    struct arena *arena = node->host.arena;
    struct strings wanted = text_split(arena, part->profiles, ","), computing = {0};
    const char *instances, *compute_instances;
    size_t found = 0, matched = 0;

    TRY(run_mig(node, SMI_SECONDS, part, "-lgi", &instances));
    TRY(run_mig(node, SMI_SECONDS, part, "-lci", &compute_instances));
    const char *rows = arena_printf(arena, "%s\n%s", instances, compute_instances);
    strings_each (row, text_split(arena, rows, "\n")) {
        const struct strings words = text_split(arena, row, "| ");
        if (words.count < 4 || !text_equal(words.items[0], part->index))
            continue;
        if (text_equal(words.items[2], "MIG"))
            strings_add_once(arena, &computing, words.items[1]);
        if (text_equal(words.items[1], "MIG")) {
            found++;
            matched += take_profile(&wanted, words.items[2], words.items[3]);
        }
    }
    part->has_instances = found > 0;
    part->is_as_asked = found == wanted.count && matched == found && computing.count == found;
    return 0;
}

/* Returns how many are not known to be as asked. */
static int survey(const struct node *node, bool with_instances, struct partitionings *ret)
{
    const struct smi_answer answer =
        smi_query(node, "--query-gpu=pci.bus_id,index,mig.mode.current");
    int count = 0;

    *ret = (struct partitionings){0};
    list_each (gpu, &node->gpus) {
        const struct strings row = smi_row(node->host.arena, &answer, gpu);
        struct partitioning part = {.gpu = gpu, .profiles = profiles_of(node, gpu)};
        if (!part.profiles)
            continue;
        if (row.count != 2)
            return fail(STATUS_OTHER, "cannot tell the MIG mode of the GPU at %s: %s\nSee dmesg.",
                        gpu->address, answer.fault ?: "nvidia-smi does not list it");
        /* One image may serve nodes with MIG and without. */
        if (!word_in(row.items[1], "Enabled Disabled")) {
            if (model_setting(node, gpu))
                return fail(STATUS_TARGET, "%s at %s has no MIG\nRemove the setting mig.%s.",
                            gpu->name, gpu->address, gpu->id);
            continue;
        }
        part.index = row.items[0];
        part.is_enabled = text_equal(row.items[1], "Enabled");
        if (part.is_enabled && with_instances)
            TRY(compare_instances(node, &part));
        count += !part.is_as_asked;
        list_add(node->host.arena, ret, part);
    }
    return count;
}

static struct strings without_mode(struct arena *arena, const struct partitionings *parts)
{
    return strings_select(arena, part, parts, !part->is_enabled, part->index);
}

static bool can_reset(const struct node *node)
{
    return !list_any(gpu, &node->gpus,
                     !root_has(&node->host, pci_path(&node->host, gpu->address, "reset")));
}

static int set_mode(const struct node *node, struct partitionings *parts)
{
    struct arena *arena = node->host.arena;
    const struct strings off = without_mode(arena, parts);
    const struct smi_answer answer =
        smi_run(node, CHANGE_SECONDS, "-i", strings_join(arena, &off, ","), "-mig", "1");

    if (answer.fault && !strstr(answer.text, "pending"))
        return fail(STATUS_OTHER, "cannot turn MIG on: %s\nSee dmesg.", answer.fault);
    return survey(node, false, parts);
}

/* From Hopper on the mode changes at once. Ampere keeps it over a reboot, and needs a reset. */
static int enable(const struct node *node, struct partitionings *parts)
{
    struct arena *arena = node->host.arena;

    TRY(driver_check_unused(node));
    TRY(set_mode(node, parts));
    if (without_mode(arena, parts).count > 0 && can_reset(node)) {
        const struct strings removed = driver_let_go(node);
        /* All of them, as GPUs that NVLink joins are reset together. */
        smi_run(node, CHANGE_SECONDS, "-r");
        driver_put_back(node, &removed);
        TRY(survey(node, false, parts));
    }
    return without_mode(arena, parts).count == 0
               ? 0
               : fail(STATUS_TARGET, "MIG mode is set, and takes effect only after a reboot\n"
                                     "Reboot once; these GPUs keep the mode from then on.");
}

static int partition(const struct node *node, const struct partitioning *part)
{
    const char *output;

    if (part->has_instances) {
        TRY(driver_check_unused(node));
        TRY(run_mig(node, CHANGE_SECONDS, part, "-dci", &output));
        TRY(run_mig(node, CHANGE_SECONDS, part, "-dgi", &output));
    }
    const struct smi_answer answer =
        smi_run(node, CHANGE_SECONDS, "mig", "-i", part->index, "-cgi", part->profiles, "-C");
    if (answer.fault)
        return fail(STATUS_TARGET,
                    "cannot make the MIG instances %s on %s at %s: %s\n"
                    "`nvidia-smi mig -lgip` lists its profiles. Name the largest first.",
                    part->profiles, part->gpu->name, part->gpu->address, answer.fault);
    log_line("mig", "%s on %s", part->profiles, part->gpu->address);
    return 0;
}

/* Each of these returns whether any instances are due. */

static int prepare(const struct node *node)
{
    const bool is_warm = node_is_persistent(node), has_ampere = *asked_of(node, AMPERE_WITH_MIG);
    struct partitionings parts;

    if (!is_warm && !has_ampere)
        return 1;
    const int count = TRY(survey(node, is_warm, &parts));
    if (has_ampere && without_mode(node->host.arena, &parts).count > 0)
        TRY(enable(node, &parts));
    return count > 0;
}

static int make(const struct node *node)
{
    struct partitionings parts;

    TRY(survey(node, true, &parts));
    if (without_mode(node->host.arena, &parts).count > 0) {
        TRY(enable(node, &parts));
        TRY(survey(node, true, &parts));
    }
    list_each (part, &parts)
        if (!part->is_as_asked)
            TRY(partition(node, part));
    return 0;
}

static int change_and_mark(const struct node *node, int (*change)(const struct node *))
{
    const int result = is_asked(node) ? change(node) : 0;
    const char *failure = result < 0 ? arena_strdup(node->host.arena, error_text()) : "\n";

    TRY(host_write(&node->host, MIG_DUE_MARK, result == 0 ? NULL : failure));
    TRY(host_write(&node->host, MET_FILE,
                   result == 0 && is_asked(node) ? asked_of(node, ".*") : NULL));
    return result < 0 ? fail(-result, "%s", failure) : 0;
}

int mig_prepare(const struct node *node)
{
    return change_and_mark(node, prepare);
}

int mig_make(const struct node *node)
{
    return change_and_mark(node, make);
}

void mig_read(struct reading *reading, bool may_ask)
{
    const char *due = host_read(reading->host, MIG_DUE_MARK);
    const struct strings met = text_split(reading->arena, host_text(reading->host, MET_FILE), "\n");
    struct partitionings parts = {0};

    if (due && *due)
        add_failure(reading, STATE_DOWN, "mig", due);
    else if (due)
        add_finding(reading, STATE_WAITING, "mig", "See `journalctl -u nvidia-ready`.",
                    "the MIG instances are still to be made");
    else if (may_ask && is_asked(reading->node) && survey(reading->node, true, &parts) < 0)
        add_failure(reading, STATE_DOWN, "mig", error_text());
    /* What differs from settings that were once met is a GPU manager's doing. */
    list_each (part, &parts)
        if (!part->is_as_asked)
            add_finding(reading,
                        strings_contain(&met, arena_printf(reading->arena, "%s %s",
                                                           part->gpu->address, part->profiles))
                            ? STATE_READY
                            : STATE_DOWN,
                        "mig", DRAIN, "the GPU at %s lacks the MIG instances %s, or has others",
                        part->gpu->address, part->profiles);
}
