/* The frozen data of tables.c, which scripts/unicode_tables.py writes. */
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

#define HR_CODE_END 0x110000

/* All code points from `first` to the next run's have this value. */
typedef struct hr_unicode_run {
    uint32_t first;
    int32_t value;
} hr_unicode_run;

/* What \p{name} means in a pattern. The edges are where its ranges begin and end, by turns. */
typedef struct hr_named_set {
    const char *name; /* in lower case */
    const uint32_t *edges;
    size_t edge_count;
} hr_named_set;

extern const hr_unicode_run hr_category_runs[], hr_trait_runs[];
/* What to add to a capital for its lower case. Other characters' values mean nothing. */
extern const hr_unicode_run hr_lowercase_runs[];
extern const hr_named_set hr_named_sets[];
extern const size_t hr_category_run_count, hr_trait_run_count, hr_lowercase_run_count,
    hr_named_set_count;
