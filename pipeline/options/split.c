#include "pipeline/options/split.h"

#include "core/base/number.h"

#include <stdlib.h>
#include <string.h>

/* Each record is compared with every part. */
#define MOST_PARTS 1024

static bool parse_share(const char *text, size_t length, hr_share *share)
{
    const char *colon = memchr(text, ':', length);
    return colon && hr_parse_double(text, (size_t)(colon - text), &share->from) &&
           hr_parse_double(colon + 1, (size_t)(text + length - colon - 1), &share->to) &&
           share->from >= 0 && share->from <= share->to && share->to <= 1;
}

/* Returns how many are not empty, or 0 for bad text. The first and the last fold of a loop such as
 * "0:{a},{b}:1" have an empty one. */
static size_t parse_shares(const char *text, hr_share *items)
{
    for (size_t count = 0;;) {
        size_t length = strcspn(text, ",");
        if (!parse_share(text, length, &items[count])) return 0;
        count += items[count].from < items[count].to;
        if (!text[length]) return count;
        text += length + 1;
        text += strspn(text, " ");
    }
}

static int by_start(const void *first, const void *second)
{
    const hr_share *a = first, *b = second;
    return (a->from > b->from) - (a->from < b->from);
}

hr_status hr_split_parse(const char *text, hr_arena *arena, hr_shares *shares, hr_error *err)
{
    size_t count = 1;
    for (const char *at = text; *at; at++) count += *at == ',';
    if (count > MOST_PARTS)
        return hr_fail(err, HR_EINVAL, "split has more than %d parts", MOST_PARTS);
    hr_share *items = hr_arena_calloc(arena, count, sizeof *items);
    if (!items) return hr_no_memory(err);
    count = parse_shares(text, items);
    if (!count)
        return hr_fail(err, HR_EINVAL,
                       "split must be two rising fractions, such as 0:0.9 or 0.9:1, or several "
                       "such parts, as in 0:0.2,0.4:1, not %s",
                       hr_quote(text, strlen(text)).text);
    qsort(items, count, sizeof *items, by_start);
    hr_share *last = items;
    for (const hr_share *next = items + 1; next < items + count; next++) {
        if (next->from < last->to)
            return hr_fail(err, HR_EINVAL, "split has parts that overlap: %s",
                           hr_quote(text, strlen(text)).text);
        if (next->from == last->to)
            last->to = next->to;
        else
            *++last = *next;
    }
    *shares = (hr_shares){items, (size_t)(last + 1 - items)};
    return HR_OK;
}
