/* COCO does not say which keypoints swap places in a mirror, but their names do. */
#include "readers/annotations/coco/tables.h"

#define LONGEST_NAME 128

static bool is_letter_at(hr_bytes name, size_t at)
{
    return at < name.size && hr_is_letter(name.data[at]);
}

/* A side's word may be joined to others, as in "leftEye". Its first letter must stand alone. */
static size_t side_at(hr_bytes name, size_t at, const char *side)
{
    hr_bytes word = hr_text_bytes(side);
    if (name.size - at >= word.size && hr_bytes_alike((hr_bytes){name.data + at, word.size}, word))
        return word.size;
    return hr_lower(name.data[at]) == word.data[0] && !(at && is_letter_at(name, at - 1)) &&
           !is_letter_at(name, at + 1);
}

/* The name in lower case, with one mark for "left" and another for "right". */
static hr_bytes spell(const char *text, bool in_mirror, uint8_t room[LONGEST_NAME])
{
    hr_bytes name = {(const uint8_t *)text, strnlen(text, LONGEST_NAME)};
    size_t size = 0;
    for (size_t at = 0; at < name.size; size++) {
        size_t left = side_at(name, at, "left"), right = side_at(name, at, "right");
        room[size] = left || right ? 1 + ((left > 0) == in_mirror) : hr_lower(name.data[at]);
        at += HR_MAX(left + right, 1);
    }
    return (hr_bytes){room, size};
}

hr_status hr_coco_flip_pairs(hr_strings names, hr_arena *arena, hr_ints *pairs, hr_error *err)
{
    uint8_t room[LONGEST_NAME];
    hr_string_table table = {0};
    int64_t *numbers = hr_arena_calloc(arena, names.count, sizeof *numbers);
    if (!numbers) return hr_no_memory(err);
    for (size_t i = 0; i < names.count; i++)
        if (!hr_string_table_append(&table, arena, spell(names.items[i], false, room)))
            return hr_no_memory(err);
    size_t count = 0;
    for (int64_t i = 0; i < (int64_t)names.count; i++) {
        int64_t other = hr_string_table_find(&table, spell(names.items[i], true, room));
        bool is_repeated = hr_string_table_find(&table, table.strings[i]) != i;
        if (other <= i || is_repeated) continue;
        numbers[count++] = i;
        numbers[count++] = other;
    }
    if (count) *pairs = (hr_ints){numbers, count};
    return HR_OK;
}
