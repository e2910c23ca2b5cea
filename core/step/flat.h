/* Many samples at once. Where a sample is only a few dozen numbers, a call for each field of each
 * sample costs more than copying them does. All fields here have a fixed shape, and no gaps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* No run has more samples. */
#define HR_FLAT_SAMPLES 64

typedef struct hr_flat_field {
    /* Sample i has it at `rows[i] + offset`, perhaps unaligned. The fields of a record share their
     * `rows`, so a step can take neighbours in one piece. */
    const uint8_t *const *rows;
    size_t offset;
    uint8_t *output; /* where the step that makes it writes all samples, one after the other */
} hr_flat_field;

typedef struct hr_flat_run {
    const hr_flat_field *fields; /* by slot */
    size_t count;
} hr_flat_run;

/* Copies `size` bytes from a field's start in each of `count` samples, to places `stride` apart. */
void hr_flat_copy(uint8_t *to, size_t stride, const hr_flat_field *from, size_t size, size_t count);
