#include "parsers/tokenizer/unicode/segment.h"

#include <utf8proc.h>

enum {
    MOST_PARTS = 18, /* of U+FDFA */
    FEW_MARKS = 32,
    /* Hangul is composed by arithmetic, from leading, vowel and trailing letters. */
    SYLLABLES = 0xAC00,
    LEADING = 0x1100,
    VOWELS = 0x1161,
    NO_TRAILING = 0x11A7,
    LEADING_COUNT = 19,
    VOWEL_COUNT = 21,
    TRAILING_COUNT = 28,
    SYLLABLE_COUNT = LEADING_COUNT * VOWEL_COUNT * TRAILING_COUNT
};

static size_t decompose(uint32_t code, unsigned traits, bool compatible, int32_t *parts)
{
    int32_t syllable = (int32_t)code - SYLLABLES;
    if (syllable >= 0 && syllable < SYLLABLE_COUNT) {
        parts[0] = LEADING + syllable / (VOWEL_COUNT * TRAILING_COUNT);
        parts[1] = VOWELS + syllable / TRAILING_COUNT % VOWEL_COUNT;
        parts[2] = NO_TRAILING + syllable % TRAILING_COUNT;
        return parts[2] == NO_TRAILING ? 2 : 3;
    }
    parts[0] = (int32_t)code;
    if (!(traits & (HR_TRAIT_NFD | (compatible ? HR_TRAIT_NFKD : 0)))) return 1;
    utf8proc_option_t options = UTF8PROC_DECOMPOSE | (compatible ? UTF8PROC_COMPAT : 0);
    return (size_t)utf8proc_decompose_char((int32_t)code, parts, MOST_PARTS, options, NULL);
}

bool hr_segment_decompose(hr_form_segment *segment, const hr_unicode *unicode, uint32_t code,
                          bool compatible)
{
    int32_t parts[MOST_PARTS];
    size_t count = decompose(code, hr_traits_of(unicode, code), compatible, parts);
    hr_segment_item *items = hr_buf_extend(&segment->items, count * sizeof *items);
    if (!items) return false;
    for (size_t i = 0; i < count; i++) {
        items[i] = (hr_segment_item){.code = (uint32_t)parts[i], .share = i == 0};
        if (hr_traits_of(unicode, items[i].code) & HR_TRAIT_COMBINING)
            items[i].combining_class = (uint8_t)utf8proc_get_property(parts[i])->combining_class;
    }
    return true;
}

static void sort_few(hr_segment_item *marks, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        hr_segment_item mark = marks[i];
        size_t at = i;
        for (; at && marks[at - 1].combining_class > mark.combining_class; at--)
            marks[at] = marks[at - 1];
        marks[at] = mark;
    }
}

/* By counting, since a text may be nothing but marks. */
static bool sort_many(hr_segment_item *marks, size_t count, hr_buf *room)
{
    hr_segment_item *sorted = hr_buf_room(room, count * sizeof *sorted);
    if (!sorted) return false;
    size_t starts[257] = {0};
    for (size_t i = 0; i < count; i++) starts[marks[i].combining_class + 1]++;
    for (size_t i = 1; i < HR_COUNT(starts); i++) starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++) sorted[starts[marks[i].combining_class]++] = marks[i];
    memcpy(marks, sorted, count * sizeof *sorted);
    return true;
}

bool hr_segment_order(hr_form_segment *segment)
{
    hr_segment_item *items = HR_BUF_ITEMS(segment->items, hr_segment_item);
    size_t count = HR_BUF_COUNT(segment->items, hr_segment_item);
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && items[end].combining_class;) end++;
        if (end - start <= FEW_MARKS)
            sort_few(items + start, end - start);
        else if (!sort_many(items + start, end - start, &segment->sorted))
            return false;
    }
    return true;
}

/* 0 if the two make no character. */
static uint32_t composite_of(const hr_unicode *unicode, uint32_t first, uint32_t second)
{
    if (!(hr_traits_of(unicode, second) & HR_TRAIT_SECOND)) return 0;
    if (first - LEADING < LEADING_COUNT && second - VOWELS < VOWEL_COUNT)
        return SYLLABLES + ((first - LEADING) * VOWEL_COUNT + second - VOWELS) * TRAILING_COUNT;
    if (first - SYLLABLES < SYLLABLE_COUNT) {
        bool is_open = (first - SYLLABLES) % TRAILING_COUNT == 0;
        return is_open && second - NO_TRAILING < TRAILING_COUNT ? first + second - NO_TRAILING : 0;
    }
    int32_t pair[] = {(int32_t)first, (int32_t)second};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1) return 0;
    uint32_t composite = (uint32_t)pair[0];
    unsigned traits = hr_traits_of(unicode, composite);
    return (traits & (HR_TRAIT_NFD | HR_TRAIT_NFC)) == HR_TRAIT_NFD ? composite : 0;
}

void hr_segment_compose(hr_form_segment *segment, const hr_unicode *unicode)
{
    hr_segment_item *items = HR_BUF_ITEMS(segment->items, hr_segment_item), *starter = NULL;
    size_t count = HR_BUF_COUNT(segment->items, hr_segment_item), kept = 0;
    for (size_t i = 0; i < count; i++) {
        hr_segment_item item = items[i];
        bool reaches = starter && (starter == &items[kept - 1] ||
                                   items[kept - 1].combining_class < item.combining_class);
        uint32_t composite = reaches ? composite_of(unicode, starter->code, item.code) : 0;
        if (composite) {
            starter->code = composite;
            starter->share += item.share;
            continue;
        }
        if (!item.combining_class) starter = &items[kept];
        items[kept++] = item;
    }
    segment->items.size = kept * sizeof *items;
}

size_t hr_segment_items_of(const hr_form_segment *segment, size_t count)
{
    const hr_segment_item *items = HR_BUF_ITEMS(segment->items, hr_segment_item);
    size_t all = HR_BUF_COUNT(segment->items, hr_segment_item), i = 0;
    for (size_t passed = 0; i < all && passed + (items[i].share != 0) <= count; i++)
        passed += items[i].share;
    return i;
}

void hr_segment_visit(void *local, void (*visit)(hr_buf *buffer))
{
    hr_form_segment *segment = local;
    visit(&segment->items);
    visit(&segment->sorted);
}

void hr_segment_free(const void *state, void *local)
{
    (void)state;
    hr_segment_visit(local, hr_buf_free);
}
