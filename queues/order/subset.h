/* The two ways in which an epoch has only some of a source's records: a split, which is computed,
 * and a list. */
#pragma once

#include "core/base/arena.h"
#include "core/random/permutation.h"

typedef struct hr_split_part {
    int64_t from, to;
} hr_split_part;

/* The records that `permutation` puts within its parts, which ascend and do not overlap. */
typedef struct hr_split {
    bool given;
    hr_permutation permutation;
    const hr_split_part *parts;
    size_t part_count;
    int64_t records; /* in all parts */
} hr_split;

/* The index in the source of the split's record `number`. */
static inline int64_t hr_split_record(const hr_split *split, int64_t number)
{
    const hr_split_part *part = split->parts;
    for (; number >= part->to - part->from; part++) number -= part->to - part->from;
    return hr_permute(&split->permutation, part->from + number);
}

static inline bool hr_split_has(const hr_split *split, int64_t index)
{
    int64_t at = hr_unpermute(&split->permutation, index);
    for (size_t i = 0; i < split->part_count; i++)
        if (at < split->parts[i].to) return at >= split->parts[i].from;
    return false;
}

#define HR_MOST_INDICES INT32_MAX

/* Records by their index. Zeroed is no list, as against an empty one. */
typedef struct hr_index_list {
    int64_t *items;
    /* By item: how often its record has come before. NULL if none comes twice. */
    const uint32_t *rounds;
    int64_t count;
    int64_t largest; /* -1 if it is empty */
    bool ascends;
    uint64_t hash; /* of the items as they were given; never 0 */
    /* The order is that of the source's blocks, from which the list only sifts its records. The
     * items then ascend. */
    bool sifts;
} hr_index_list;

/* Takes `items`, which must last as long as `arena`. Refuses negative ones. */
hr_status hr_index_list_make(int64_t *items, size_t count, hr_arena *arena, hr_index_list *list,
                             hr_error *err);
/* HR_EINVAL past HR_MOST_INDICES. Otherwise `*items` is room for so many. */
hr_status hr_index_list_room(size_t count, hr_arena *arena, int64_t **items, hr_error *err);
/* Refuses a list that goes past a source of so many records. */
hr_status hr_index_list_check(const hr_index_list *list, int64_t records, hr_error *err);
/* For a list in which no record comes twice. */
void hr_index_list_begin_sifting(hr_index_list *list);
/* Of a list that ascends: how many items lie below `index`. */
int64_t hr_index_list_below(const hr_index_list *list, int64_t index);
