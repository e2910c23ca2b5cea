/* Many samples at once. Where a sample is only a few dozen numbers, a call for each field of each
 * sample costs more than copying them does. All fields here have a fixed shape, and no gaps. */
#pragma once

#include "core/base/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No run has more samples. */
#define HR_FLAT_SAMPLES 64

/* Where a field lies in a record. */
typedef struct hr_flat_place {
    size_t offset;
    bool is_narrow; /* its integers have 8 bytes, but only the low 4 are there. The others are 0 */
} hr_flat_place;

typedef struct hr_flat_field {
    /* Sample i has it at `rows[i] + place.offset`, perhaps unaligned. The fields of a record share
     * their `rows`, so a step can take neighbours in one piece. */
    const uint8_t *const *rows;
    hr_flat_place place;
    size_t
        lead; /* `rows[i + lead]` is a sample of the next run, which is worth prefetching; or 0 */
    hr_cpu_flags cpu; /* for copying it */
    uint8_t *output;  /* where the step that makes it writes all samples, one after the other */
} hr_flat_field;

typedef struct hr_flat_run {
    const hr_flat_field *fields; /* by slot */
    size_t count;
} hr_flat_run;

/* The place of what follows `size` bytes of a field's values. */
static inline hr_flat_place hr_flat_after(hr_flat_place place, size_t size)
{
    return (hr_flat_place){place.offset + (place.is_narrow ? size / 2 : size), place.is_narrow};
}

/* Writes `size` bytes of values from a field's start in each of `count` samples, to places `stride`
 * apart. Those of a narrow field get their full size. */
void hr_flat_copy(uint8_t *to, size_t stride, const hr_flat_field *from, size_t size, size_t count);
