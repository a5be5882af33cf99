/* The parsers of the two static programs, nvbuild-node and nvbuild-cc. */
#include "fuzz.h"

#include "base/hash.h"
#include "base/text.h"
#include "installer/plan.h"
#include "node/commands/commands.h"
#include "node/driver/driver.h"
#include "protocol/offer.h"
#include "wrapper/command.h"

#define GPU "sys/bus/pci/devices/0/"

/* The input's parts, between form feeds, go to these files of a node that has no programs. */
static const char *const node_files[] = {
    NODE_DATA_DIRECTORY "/index",
    NODE_DATA_DIRECTORY "/gpus",
    "etc/nvbuild/node.conf",
    "proc/devices",
    "proc/driver/nvidia/params",
    "proc/driver/nvidia/gpus/0/information",
    "sys/module/nvidia/version",
    GPU "device",
    "etc/ld.so.cache",
};

static void put(const struct sample *sample, const char *path, const char *text)
{
    require(tree_write_text(sample->scratch_fd, path, text) == 0);
}

static void use_node(const struct sample *sample)
{
    autoclose int fd = tree_open_root(sample->scratch);
    const struct host host = {sample->arena, sample->scratch, NULL, fd};
    char *rest = arena_strdup(sample->arena, sample->text.data);

    for (size_t i = 0; i < ARRAY_SIZE(node_files); i++)
        put(sample, node_files[i], rest ? strsep(&rest, "\f") : "");
    put(sample, GPU "vendor", "0x10de");
    put(sample, GPU "class", "0x030200");
    put(sample, "proc/sys/kernel/osrelease", "6.12");
    accepted(node_status(&host, true));
    accepted(node_health(&host, true));
    accepted(node_doctor(&host, true));
    require(text_has_form(label_value(sample->arena, sample->text.data),
                          "[[:alnum:]]([[:alnum:]._-]{0,61}[[:alnum:]])?"));
    const struct mapping bytes = {(const unsigned char *)sample->text.data, sample->text.size,
                                  NULL};
    require(!signature_holds(&bytes, &bytes, &bytes));
}

static void use_wrapper(const struct sample *sample)
{
    struct arena *arena = sample->arena;
    const char *text = sample->text.data;
    const struct strings arguments = text_split(arena, text, " ");
    struct compiler_call command;

    for (struct source_line line = {.rest = text}; line_next(arena, &line);)
        line_included(arena, &line);
    require(preprocessed_alike(arena, text, text, "") && preprocessed_alike(arena, text, "", text));
    command_parse(arena, "cc", &arguments, &command);
    command_directories(&command);
}

static void use_installer(const struct sample *sample)
{
    struct install_record record, again;
    struct offer offer;
    struct plan plan;

    if (offer_parse(sample->arena, sample->text.data, &offer))
        offer_render(sample->arena, &offer);
    accepted(plan_parse(sample->arena, sample->text.data, &plan));
    if (!accepted(record_parse(sample->arena, "input", sample->text.data, &record)))
        return;
    const char *text = record_render(sample->arena, &record);
    require(record_parse(sample->arena, "again", text, &again) == 0);
    require(text_equal(record_render(sample->arena, &again), text));
}

static void fuzz_helpers(const struct sample *sample)
{
    use_installer(sample);
    (strchr(sample->text.data, '\f') ? use_node : use_wrapper)(sample);
}

const struct fuzz_target fuzz_targets[] = {{"helpers", fuzz_helpers}, {0}};
