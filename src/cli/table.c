#include "cli/table.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/log.h"

enum {
    SCREEN_ROWS = 21, /* beside the heads, a note and the prompt */
    SCREEN_COLUMNS = 80,
    COLUMN_LIMIT = 8,
    SHORTEST_LAST_CELL = 16
};

void table_add(struct table *table, const char *group, const char *const *cells)
{
    struct table_row row = {.group = group};

    strings_add_all(table->arena, &row.cells, cells);
    list_add(table->arena, &table->rows, row);
}

/* Returns whether it had to cut the last cell. */
static bool print_row(const struct strings *cells, const size_t *widths, bool all)
{
    const char *last = cells->items[cells->count - 1];
    int used = 0;

    for (size_t i = 0; i + 1 < cells->count; i++)
        used += printf("%-*s  ", (int)widths[i], cells->items[i]);
    const int room = MAX(SCREEN_COLUMNS - used, SHORTEST_LAST_CELL);
    const bool is_cut = !all && strlen(last) > (size_t)room;
    printf("%.*s%s\n", is_cut ? room - 3 : (int)strlen(last), last, is_cut ? "..." : "");
    return is_cut;
}

void table_print(const struct table *table, bool all)
{
    const struct strings heads = text_split(table->arena, table->heads, ",");
    LIST(const struct strings *) shown = {0}; /* the last first */
    size_t widths[COLUMN_LIMIT] = {0};
    struct strings seen = {0};
    bool is_cut = false;

    if (table->rows.count == 0)
        return;
    list_add(table->arena, &seen, TABLE_HIDDEN);
    for (size_t i = table->rows.count; i-- > 0;) {
        const struct table_row *row = &table->rows.items[i];
        if (!all && row->group &&
            (shown.count >= SCREEN_ROWS ||
             (!table->shows_groups_whole && strings_contain(&seen, row->group))))
            continue;
        if (row->group)
            strings_add_once(table->arena, &seen, row->group);
        list_add(table->arena, &shown, &row->cells);
    }
    const size_t left_out = table->rows.count - shown.count;
    list_add(table->arena, &shown, &heads);
    list_each (cells, &shown)
        for (size_t i = 0; i < (*cells)->count; i++)
            widths[i] = MAX(widths[i], strlen((*cells)->items[i]));
    for (size_t i = shown.count; i-- > 0;)
        is_cut |= print_row(shown.items[i], widths, all);
    fflush(stdout);
    if (left_out > 0)
        log_note("--all shows %zu more", left_out);
    else if (is_cut)
        log_note("--all shows each row whole");
}
