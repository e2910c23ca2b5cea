/* A set of strings, numbered in the order in which they were added. Zeroed is empty. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/base/span.h"
#include "core/options/options.h"

typedef struct hr_names {
    hr_buf items;    /* of hr_bytes, each followed by a NUL */
    uint64_t *slots; /* the high half of a hash and a number plus one; 0 when free */
    size_t mask;
    hr_arena text;
} hr_names;

/* XXH3, 64 bits, seed 0. Users' ids depend on it. */
uint64_t hr_hash_text(hr_bytes text);

/* The number of a name, or -1. */
int64_t hr_names_find(const hr_names *names, hr_bytes name);
/* Gives a copy of the name the next number, even if it has one: the first is then found. False when
 * out of memory. */
bool hr_names_append(hr_names *names, hr_bytes name);
bool hr_names_append_all(hr_names *names, hr_strings strings);
/* The number of a name that is added if new. -1 when out of memory. */
int64_t hr_names_intern(hr_names *names, hr_bytes name);
/* Renumbers them in bytewise order. */
void hr_names_sort(hr_names *names);
/* Appends the name nearest to `given` to the message. */
void hr_names_suggest(const hr_names *names, hr_bytes given, hr_error *err);
/* Like hr_names_find(), but an unknown name is HR_EDATA. */
hr_status hr_names_class(const hr_names *names, hr_bytes name, int64_t *number, hr_error *err);
void hr_names_free(hr_names *names);

static inline size_t hr_names_count(const hr_names *names)
{
    return HR_BUF_COUNT(names->items, hr_bytes);
}

static inline hr_bytes hr_names_at(const hr_names *names, size_t number)
{
    return HR_BUF_ITEMS(names->items, hr_bytes)[number];
}
