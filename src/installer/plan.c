#include "installer/plan.h"

/*
 * A plan as text, which `nvbuild bootstrap` writes for the agent in the artifact. The lines:
 *   system ID VERSION ARCHITECTURE; kernel RELEASE; extension
 *   image PATH; copy PATH FROM MODE; link PATH TARGET; text PATH, then each line after a "|"
 *   tree; hold-kernel; signer SHA256        only for the agents of earlier releases
 */

static void render_file(const struct planned_file *planned, struct buffer *text)
{
    const struct root_file *file = &planned->file;

    if (planned->is_image)
        buffer_printf(text, "image %s\n", file->path);
    else if (file->target)
        buffer_printf(text, "link %s %s\n", file->path, file->target);
    else if (planned->from)
        buffer_printf(text, "copy %s %s %o\n", file->path, planned->from, file->mode);
    else
        buffer_printf(text, "text %s\n", file->path);
    for (const char *line = planned->text; line && *line; line = strchr(line, '\n') + 1)
        buffer_printf(text, "|%.*s\n", (int)strcspn(line, "\n"), line);
}

const char *plan_render(struct arena *arena, const struct plan *plan)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "system %s %s %s\n%s\n", plan->os_id, plan->os_version, plan->arch->name,
                  plan->is_extension ? "extension" : "tree");
    list_each (kernel, &plan->kernels)
        buffer_printf(&text, "kernel %s\n", *kernel);
    if (plan->holds_kernel)
        buffer_printf(&text, "hold-kernel\n");
    if (plan->delivery.inventory.signer)
        buffer_printf(&text, "signer %s\n", plan->delivery.inventory.signer);
    list_each (planned, &plan->files)
        render_file(planned, &text);
    return arena_strdup(arena, text.data);
}

static bool read_file(struct arena *arena, struct plan *plan, const struct strings *words)
{
    const char *kind = words->items[0];
    struct planned_file planned = {.file = {.path = words->items[1], .mode = 0644}};
    int64_t mode;

    if (text_equal(kind, "image") && words->count == 2) {
        planned.is_image = true;
    } else if (text_equal(kind, "text") && words->count == 2) {
        planned.text = "";
    } else if (text_equal(kind, "link") && words->count == 3) {
        planned.file.target = words->items[2];
    } else if (text_equal(kind, "copy") && words->count == 4 &&
               text_to_number(words->items[3], 8, &mode)) {
        planned.from = words->items[2];
        planned.file.mode = (mode_t)(mode & 07777);
    } else {
        return false;
    }
    list_add(arena, &plan->files, planned);
    return path_is_plain(planned.file.path);
}

static int read_line(struct arena *arena, struct plan *plan, const char *line)
{
    const struct strings words = text_split(arena, line, " ");
    struct planned_file *last =
        plan->files.count > 0 ? &plan->files.items[plan->files.count - 1] : NULL;

    if (*line == '|' && last && last->text) {
        last->text = arena_printf(arena, "%s%s\n", last->text, line + 1);
    } else if (text_equal(line, "extension")) {
        plan->is_extension = true;
    } else if (starts_with(line, "system ") && words.count == 4) {
        plan->os_id = words.items[1];
        plan->os_version = words.items[2];
        plan->arch = arch_find(words.items[3]);
    } else if (starts_with(line, "kernel ") && words.count == 2) {
        list_add(arena, &plan->kernels, words.items[1]);
    } else if (words.count > 0 && !word_in(words.items[0], "tree hold-kernel signer") &&
               !read_file(arena, plan, &words)) {
        return fail(STATUS_INPUT, "the plan has a line that cannot be read: %.200s", line);
    }
    return 0;
}

int plan_parse(struct arena *arena, const char *text, struct plan *ret)
{
    *ret = (struct plan){0};
    for (char *rest = arena_strdup(arena, text); rest;)
        TRY(read_line(arena, ret, strsep(&rest, "\n")));
    if (!ret->arch || ret->kernels.count == 0 || ret->files.count == 0)
        return fail(STATUS_INPUT, "the plan lacks its system, a kernel or its files\nIt must be "
                                  "one that `nvbuild bootstrap` wrote.");
    return 0;
}
