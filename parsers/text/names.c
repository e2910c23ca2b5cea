#include "parsers/text/names.h"

#include "core/base/suggest.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

uint64_t hr_hash_text(hr_bytes text)
{
    return XXH3_64bits(text.data, text.size);
}

/* The slot that holds the name, or else the free one where it belongs. */
static inline uint64_t *slot_for(const hr_names *names, hr_bytes name, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        uint64_t *slot = &names->slots[i & names->mask];
        if (!*slot || ((*slot ^ hash) >> 32 == 0 &&
                       hr_bytes_equal(hr_names_at(names, (uint32_t)*slot - 1), name)))
            return slot;
    }
}

int64_t hr_names_find(const hr_names *names, hr_bytes name)
{
    if (!names->slots) return -1;
    return (int64_t)(uint32_t)*slot_for(names, name, hr_hash_text(name)) - 1;
}

static void place(hr_names *names, size_t number)
{
    hr_bytes name = hr_names_at(names, number);
    uint64_t hash = hr_hash_text(name), *slot = slot_for(names, name, hash);
    if (!*slot) *slot = hash >> 32 << 32 | (number + 1);
}

static void place_all(hr_names *names)
{
    memset(names->slots, 0, (names->mask + 1) * sizeof *names->slots);
    for (size_t i = 0; i < hr_names_count(names); i++) place(names, i);
}

bool hr_names_append(hr_names *names, hr_bytes name)
{
    size_t count = hr_names_count(names);
    if (count >= UINT32_MAX / 2) return false;
    if (2 * count >= names->mask) {
        size_t size = names->mask ? 2 * (names->mask + 1) : 64;
        uint64_t *slots = hr_realloc(names->slots, size * sizeof *slots);
        if (!slots) return false;
        names->slots = slots;
        names->mask = size - 1;
        place_all(names);
    }
    name.data = (uint8_t *)hr_arena_strndup(&names->text, (const char *)name.data, name.size);
    if (!name.data || !hr_buf_append(&names->items, &name, sizeof name)) return false;
    place(names, count);
    return true;
}

bool hr_names_append_all(hr_names *names, hr_strings strings)
{
    for (size_t i = 0; i < strings.count; i++)
        if (!hr_names_append(names, hr_text_bytes(strings.items[i]))) return false;
    return true;
}

int64_t hr_names_intern(hr_names *names, hr_bytes name)
{
    int64_t number = hr_names_find(names, name);
    if (number >= 0) return number;
    return hr_names_append(names, name) ? (int64_t)hr_names_count(names) - 1 : -1;
}

static int compare(const void *left, const void *right)
{
    const hr_bytes *a = left, *b = right;
    int order = memcmp(a->data, b->data, HR_MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

void hr_names_sort(hr_names *names)
{
    if (!hr_names_count(names)) return;
    qsort(names->items.data, hr_names_count(names), sizeof(hr_bytes), compare);
    place_all(names);
}

void hr_names_suggest(const hr_names *names, hr_bytes given, hr_error *err)
{
    char text[64];
    (void)snprintf(text, sizeof text, "%.*s", (int)HR_MIN(given.size, sizeof text), given.data);
    hr_suggestion suggestion = {.given = text};
    for (size_t i = 0; i < HR_MIN(hr_names_count(names), 10000); i++)
        hr_suggest(&suggestion, (const char *)hr_names_at(names, i).data);
    hr_error_suggest(err, &suggestion);
}

void hr_names_free(hr_names *names)
{
    hr_buf_free(&names->items);
    hr_free(names->slots);
    hr_arena_free(&names->text);
    *names = (hr_names){0};
}

hr_status hr_names_class(const hr_names *names, hr_bytes name, int64_t *number, hr_error *err)
{
    *number = hr_names_find(names, name);
    if (*number >= 0) return HR_OK;
    hr_error_set(err, HR_EDATA, "%s is not one of the %zu classes",
                 hr_quote(name.data, name.size).text, hr_names_count(names));
    hr_names_suggest(names, name, err);
    return HR_EDATA;
}
