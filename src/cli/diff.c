/* nvbuild diff */
#include "engine/diff.h"

#include "cli/command.h"
#include "cli/report.h"

/* A topic with more differences than this gets one line of counts. */
enum {
    DETAIL_LIMIT = 3
};

static void print_topic(struct arena *arena, const struct difference *items, size_t count)
{
    size_t added = 0, removed = 0;

    for (const struct difference *item = items; item < items + count; item++) {
        added += !item->a;
        removed += !item->b;
        if (count <= DETAIL_LIMIT)
            report_row(arena, item == items ? item->topic : "",
                       arena_printf(arena, "%s%s%s -> %s", item->name ? item->name : "",
                                    item->name ? ": " : "", item->a ? item->a : "none",
                                    item->b ? item->b : "none"));
    }
    if (count > DETAIL_LIMIT)
        report_row(arena, items->topic,
                   arena_printf(arena, "%zu changed, %zu added, %zu removed; --json lists them",
                                count - added - removed, added, removed));
}

static int run_diff(const struct invocation *invocation)
{
    struct differences all;

    TRY(diff_run(invocation->arena, invocation->leading_operands.items[0], invocation->operand,
                 &all));
    json_t *list = must_allocate(json_array());
    list_each (item, &all.list) {
        json_t *entry = json_pack("{ss}", "topic", item->topic);
        const char *const members[][2] = {{"name", item->name}, {"a", item->a}, {"b", item->b}};
        for (size_t i = 0; i < ARRAY_SIZE(members); i++)
            json_object_set_new(entry, members[i][0],
                                members[i][1] ? json_text(members[i][1]) : json_null());
        json_array_append_new(list, entry);
    }
    json_object_update_new(invocation->result,
                           json_pack("{sb so}", "same", all.list.count == 0, "differences", list));
    if (invocation->json)
        return 0;
    if (all.list.count == 0)
        puts("No difference.");
    for (size_t first = 0, end = 0; first < all.list.count; first = end) {
        while (end < all.list.count &&
               text_equal(all.list.items[end].topic, all.list.items[first].topic))
            end++;
        print_topic(invocation->arena, all.list.items + first, end - first);
    }
    return 0;
}

const struct command diff_command = {
    .name = "diff",
    .operand = "A B",
    .summary = "Show what differs between two artifacts or locks, without checking them",
    .options = "",
    .example = "diff old.tar.zst new.tar.zst",
    .takes = TAKES(KIND_ARTIFACT) | TAKES(KIND_LOCK),
    .run = run_diff,
};
