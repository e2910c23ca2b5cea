/* The option `split`, from its text. */
#pragma once

#include "core/base/arena.h"

typedef struct hr_share {
    double from, to;
} hr_share;

/* They ascend, and none is empty or touches another. */
typedef struct hr_shares {
    const hr_share *items;
    size_t count;
} hr_shares;

hr_status hr_split_parse(const char *text, hr_arena *arena, hr_shares *shares, hr_error *err);
