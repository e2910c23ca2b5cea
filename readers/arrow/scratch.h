/* Lets a buffer grow in a sample's scratch, so that a row costs no malloc(). */
#pragma once

#include "core/base/arena.h"
#include "readers/arrow/gather.h"

typedef struct hr_scratch_allocator {
    hr_allocator allocator;
    hr_arena *scratch;
} hr_scratch_allocator;

hr_scratch_allocator hr_scratch_allocator_of(hr_arena *scratch);
/* Makes `gathered` empty, with buffers from `allocator`. False when out of memory. */
bool hr_gathered_start(hr_gathered *gathered, const hr_arrow_column *column,
                       const hr_allocator *allocator);
