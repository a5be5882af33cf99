/* The settings power_limit and clocks. nvidia-smi exits 0 for what a GPU does not support. */
#include "node/hardware/hardware.h"
#include "node/health/health.h"

/* A line for each thing that did not take. */
#define FAULTS_FILE STATE_DIRECTORY "/power-faults"

#define CURE                                                                                       \
    "`nvidia-smi -q -d POWER,SUPPORTED_CLOCKS` shows what the GPU takes. Correct the setting, or " \
    "restart nvidia-start to set it again."

static const struct knob {
    const char *key, *flag, *unit;
    double tolerance;
    bool is_range; /* the GPU may then go below it, when it is hot or at its power limit */
} knobs[] = {
    /* In the order of the query's fields. A clock is rounded to a step of 15 MHz. */
    {"power_limit", "-pl", "W", 0.5, false},
    {"clocks", "-lgc", "MHz", 15, true},
};

static struct smi_answer ask(const struct node *node)
{
    return smi_query(node, "--query-gpu=pci.bus_id,power.limit,clocks.gr,index");
}

/* NULL if the GPU is to be left as it is. */
static const char *wanted_of(const struct node *node, const struct pci_device *gpu,
                             const struct knob *knob)
{
    const char *value =
        node_setting(&node->settings, arena_printf(node->host.arena, "%s.%s", knob->key, gpu->id))
            ?: node_setting(&node->settings, knob->key);

    return gpu->use == GPU_SERVED && !text_equal(value, "none") ? value : NULL;
}

/* "" if nothing is. Until nvidia-persistenced runs, a GPU forgets it as nvidia-smi ends. */
static const char *asked_of(const struct node *node)
{
    struct strings words = {0};

    list_each (gpu, &node->gpus)
        list_each (knob, ARRAY(knobs))
            if (wanted_of(node, gpu, knob))
                strings_add(node->host.arena, &words, gpu->address, knob->key,
                            wanted_of(node, gpu, knob));
    if (words.count > 0 && node_is_persistent(node))
        list_add(node->host.arena, &words, "persistent");
    return strings_join(node->host.arena, &words, " ");
}

/* What the GPU has in place of the setting; NULL if it has that. */
static const char *deviation(const struct node *node, const struct smi_answer *answer,
                             const struct pci_device *gpu, const struct knob *knob, bool is_fresh)
{
    const struct strings row = smi_row(node->host.arena, answer, gpu);

    if (row.count != ARRAY_SIZE(knobs) + 1)
        return "no answer";
    const char *found = row.items[knob - knobs];
    const double excess = strtod(found, NULL) - strtod(wanted_of(node, gpu, knob), NULL);
    const bool may_be_less = knob->is_range && !is_fresh && isdigit((unsigned char)*found);
    return excess > knob->tolerance || (-excess > knob->tolerance && !may_be_less) ? found : NULL;
}

/* Returns nvidia-smi's first line. */
static const char *turn(const struct node *node, const struct pci_device *gpu,
                        const struct knob *knob, const char *index)
{
    struct arena *arena = node->host.arena;
    const char *value = wanted_of(node, gpu, knob);

    return text_before(arena,
                       smi_run(node, SMI_SECONDS, "-i", index, knob->flag,
                               knob->is_range ? arena_printf(arena, "%s,%s", value, value) : value)
                           .text,
                       "\n");
}

static const char *describe(const struct node *node, const struct pci_device *gpu,
                            const struct knob *knob)
{
    return arena_printf(node->host.arena, "the setting %s asks for %s %s, and the GPU at %s has ",
                        knob->key, wanted_of(node, gpu, knob), knob->unit, gpu->address);
}

int power_apply(const struct node *node)
{
    struct arena *arena = node->host.arena;
    const char *asked = asked_of(node);
    struct strings faults = {0};
    LIST(struct change {
        const struct pci_device *gpu;
        const struct knob *knob;
        const char *reply;
    }) changes = {0};

    if (!*asked || text_equal(host_read(&node->host, POWER_FILE), asked))
        return 0;
    const struct smi_answer before = ask(node);
    if (before.fault)
        return 0;
    list_each (gpu, &node->gpus) {
        const struct strings row = smi_row(arena, &before, gpu);
        list_each (knob, ARRAY(knobs))
            if (wanted_of(node, gpu, knob) && row.count > 0)
                list_add(
                    arena, &changes,
                    (struct change){gpu, knob, turn(node, gpu, knob, row.items[row.count - 1])});
    }
    const struct smi_answer after = ask(node);
    list_each (change, &changes) {
        const char *found = deviation(node, &after, change->gpu, change->knob, true);
        if (found)
            strings_printf(arena, &faults, "%s%s; nvidia-smi said: %.200s",
                           describe(node, change->gpu, change->knob), found, change->reply);
    }
    TRY(host_write(&node->host, FAULTS_FILE, strings_join(arena, &faults, "\n")));
    return host_write(&node->host, POWER_FILE, asked);
}

void power_read(struct reading *reading, bool may_ask)
{
    const struct node *node = reading->node;
    const char *asked = asked_of(node);

    if (!*asked || !may_ask)
        return;
    const char *faults = text_equal(host_read(reading->host, POWER_FILE), asked)
                             ? host_text(reading->host, FAULTS_FILE)
                             : "";
    const struct smi_answer answer = ask(node);
    list_each (gpu, &node->gpus) {
        list_each (knob, ARRAY(knobs)) {
            if (!wanted_of(node, gpu, knob))
                continue;
            const char *start = describe(node, gpu, knob);
            const char *noted = text_line_after(reading->arena, faults, start);
            const char *found = deviation(node, &answer, gpu, knob, noted != NULL);
            if (found)
                add_finding(reading, STATE_READY, "power", CURE, "%s%s", start, noted ?: found);
        }
    }
}
