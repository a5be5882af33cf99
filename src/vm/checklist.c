#include "vm/checklist.h"

#include "document/markup.h"

const char *const check_result_names[] = {
    [CHECK_PASS] = "pass", [CHECK_FAIL] = "fail", [CHECK_SKIP] = "skip", NULL};

static const char *printable(struct arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text ?: "");

    for (char *c = copy; *c; c++)
        if (!isprint((unsigned char)*c))
            *c = '?';
    return copy;
}

void checklist_add(struct arena *arena, struct checklist *checklist, enum check_result result,
                   const char *name, const char *detail)
{
    list_add(
        arena, &checklist->checks,
        (struct check){checklist->group, result, printable(arena, name), printable(arena, detail)});
}

bool checklist_read(struct arena *arena, struct checklist *checklist, const char *text)
{
    bool has_begun = false;

    strings_each (line, text_split(arena, text, "\n")) {
        struct strings fields = text_split(arena, line, "\t");
        const int result = fields.count >= 2 ? name_index(check_result_names, fields.items[0]) : -1;
        if (!has_begun)
            has_begun = text_equal(line, "begin");
        else if (text_equal(line, "end"))
            return true;
        else if (result >= 0)
            checklist_add(arena, checklist, (enum check_result)result, fields.items[1],
                          fields.items[2]);
        else
            checklist_add(arena, checklist, CHECK_FAIL, "Each result can be read", line);
    }
    return false;
}

size_t checklist_count(const struct checklist *checklist, enum check_result result)
{
    return list_count(check, &checklist->checks, check->result == result);
}

void checklist_print(const struct checklist *checklist)
{
    const char *group = NULL;

    list_each (check, &checklist->checks) {
        if (!text_equal(group, check->group))
            puts(group = check->group);
        printf("  %-5s %s\n",
               check->result == CHECK_FAIL ? "FAIL" : check_result_names[check->result],
               check->name);
        if (*check->detail)
            printf("        %s\n", check->detail);
    }
}

int checklist_write_junit(struct arena *arena, const struct checklist *checklist, const char *suite,
                          const char *path)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<testsuite name=\"%s\" tests=\"%zu\" failures=\"%zu\" skipped=\"%zu\">\n",
                  suite, checklist->checks.count, checklist_count(checklist, CHECK_FAIL),
                  checklist_count(checklist, CHECK_SKIP));
    list_each (check, &checklist->checks) {
        buffer_printf(&text, "  <testcase classname=\"%s\" name=\"%s\">",
                      xml_escape(arena, check->group), xml_escape(arena, check->name));
        if (check->result != CHECK_PASS)
            buffer_printf(&text, "<%s message=\"%s\"/>",
                          check->result == CHECK_FAIL ? "failure" : "skipped",
                          xml_escape(arena, check->detail));
        buffer_printf(&text, "</testcase>\n");
    }
    buffer_printf(&text, "</testsuite>\n");
    return output_write(path, text.data);
}
