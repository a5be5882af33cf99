#include "node/hardware/hardware.h"

/* Where it fails for one GPU, that line stands among the others' rows and the date. */
static const char *complaint(struct arena *arena, const char *text)
{
    strings_each (line, text_split(arena, text, "\n"))
        if (!strchr("0123456789+|", *line) && !text_matches(line, "[0-9]:[0-9]{2} 2[0-9]{3}$"))
            return line;
    return "";
}

struct smi_answer smi_run_argv(const struct node *node, int seconds, const char *const *arguments)
{
    struct arena *arena = node->host.arena;
    const char *tool = node_tool(node, "nvidia-smi");
    autobuffer struct buffer output = {0};
    struct strings argv = {0};

    list_add(arena, &argv, host_path(&node->host, tool ?: "usr/bin/nvidia-smi"));
    strings_add_all(arena, &argv, arguments);
    const int status = process_run(&(struct process){.argv = argv.items,
                                                     .environment = node_environment(node),
                                                     .on_line = collect_lines,
                                                     .line_context = &output,
                                                     .time_limit = seconds});
    struct smi_answer answer = {status, arena_strdup(arena, buffer_text(&output)), NULL};
    if (status < 0)
        answer.fault = arena_strdup(arena, error_text());
    else if (status == PROCESS_TIMED_OUT)
        answer.fault = arena_printf(arena, "nvidia-smi gave no answer within %d seconds", seconds);
    else if (status > 0)
        answer.fault = arena_printf(arena, "nvidia-smi failed with status %d: %.200s", status,
                                    complaint(arena, answer.text));
    return answer;
}

/* It writes the domain with eight digits, and in capitals. */
static bool is_address(struct arena *arena, const char *bus_id, const char *address)
{
    return text_equal(text_lower(arena, bus_id + strspn(bus_id, "0")),
                      address + strspn(address, "0"));
}

struct strings smi_row(struct arena *arena, const struct smi_answer *answer,
                       const struct pci_device *gpu)
{
    struct strings row = {0};

    strings_each (line, text_split(arena, answer->text, "\n")) {
        const struct strings fields = text_split(arena, line, ",");
        if (row.count == 0 && fields.count > 1 && is_address(arena, fields.items[0], gpu->address))
            strings_add_all(arena, &row, fields.items + 1);
    }
    return row;
}
