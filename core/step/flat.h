/* Many samples at once. Where a sample is only a few dozen numbers, a call for each field of each
 * sample costs more than copying them does. All fields here have a fixed shape, and no gaps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* No run has more samples. */
#define HR_FLAT_SAMPLES 64

typedef struct hr_flat_field {
    /* Sample i has it at `rows[i] + offset`, perhaps unaligned, with HR_PAD readable bytes after
     * it. The fields of a record share their `rows`, so a step can take neighbours in one piece. */
    const uint8_t *const *rows;
    size_t offset;
    uint8_t *output; /* where the step that makes it writes all samples, one after the other */
} hr_flat_field;

typedef struct hr_flat_run {
    const hr_flat_field *fields; /* by slot */
    size_t count;
} hr_flat_run;
