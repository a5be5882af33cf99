#include "base/text.h"

static const char digits[] = "0123456789";

int version_compare(const char *a, const char *b)
{
    while (*a && *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            size_t a_length = strspn(a, digits), b_length = strspn(b, digits);
            if (a_length != b_length)
                return a_length < b_length ? -1 : 1;
            int order = strncmp(a, b, a_length);
            if (order != 0)
                return order;
            a += a_length;
            b += b_length;
        } else if (*a == *b) {
            a++;
            b++;
        } else {
            break;
        }
    }
    return (unsigned char)*a - (unsigned char)*b;
}

bool version_has_prefix(const char *version, const char *prefix)
{
    const char *rest = after_prefix(version, prefix);

    return *prefix && rest && !isalnum((unsigned char)*rest);
}

bool version_is_numeric(const char *text)
{
    for (;;) {
        size_t length = strspn(text, digits);
        if (length == 0 || text[length] != '.')
            return length > 0 && !text[length];
        text += length + 1;
    }
}

/* 1 if the bound holds, 0 if not, -1 if it is malformed. */
static int check_bound(const char *version, const char *bound)
{
    static const struct {
        const char *symbol;
        bool below, equal, above;
    } relations[] = {
        {">=", false, true, true}, {"<=", true, true, false}, {">", false, false, true},
        {"<", true, false, false}, {"=", false, true, false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(relations); i++) {
        const char *limit = after_prefix(bound, relations[i].symbol);
        if (!limit)
            continue;
        if (!version_is_numeric(limit))
            return -1;
        int order = version_compare(version, limit);
        return order < 0 ? relations[i].below : order > 0 ? relations[i].above : relations[i].equal;
    }
    return -1;
}

/* The lowest result of the range's bounds. */
static int check_range(const char *version, const char *range)
{
    autoarena struct arena arena = {0};
    struct strings bounds = text_split(&arena, range, " ");
    int lowest = bounds.count > 0 ? 1 : -1;

    list_each (bound, &bounds) {
        int result = check_bound(version, *bound);
        lowest = result < lowest ? result : lowest;
    }
    return lowest;
}

bool version_range_is_valid(const char *range)
{
    return check_range("0", range) >= 0;
}

bool version_in_ranges(const char *version, const struct strings *ranges)
{
    return ranges->count == 0 || list_any(range, ranges, check_range(version, *range) > 0);
}

static int compare_items(const void *a, const void *b)
{
    return version_compare(*(const char *const *)a, *(const char *const *)b);
}

void versions_sort(struct strings *versions)
{
    list_sort(versions, compare_items);
}

struct strings versions_nearest(struct arena *arena, const struct strings *versions,
                                const char *wanted, size_t limit)
{
    struct strings sorted = {0}, nearest = {0};
    size_t place = 0;

    list_each (version, versions) {
        list_add(arena, &sorted, *version);
        place += version_compare(*version, wanted) < 0;
    }
    versions_sort(&sorted);
    size_t first = place > limit / 2 ? place - limit / 2 : 0;
    if (first + limit > sorted.count)
        first = sorted.count > limit ? sorted.count - limit : 0;
    for (size_t i = first; i < sorted.count && nearest.count < limit; i++)
        list_add(arena, &nearest, sorted.items[i]);
    return nearest;
}
