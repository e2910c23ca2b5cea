/* timm's strings, such as "rand-m9-mstd0.5-inc1", and what it means by a magnitude. */
#pragma once

#include "parsers/image/augment/policies/operations.h"

/* The bits that posterizing keeps, from the least magnitude to the usual greatest. */
typedef enum hr_kept_bits { HR_BITS_0_TO_4, HR_BITS_4_TO_0, HR_BITS_4_TO_8 } hr_kept_bits;

typedef struct hr_timm_magnitudes {
    double deviation; /* of the noise on each magnitude */
    bool uniform;     /* in place of that, from 0 to the magnitude */
    double greatest;  /* where it is cut; 0 for the usual 10 */
    bool increasing;  /* solarizing and the four factors do more at a greater one */
    hr_kept_bits kept_bits;
} hr_timm_magnitudes;

/* With the probability `chance`. Frozen: that draw comes first. If it wins, those of the noise and
 * of a sign follow, and then the operation's own. */
hr_status hr_timm_apply(const hr_policy_step *step, const hr_timm_magnitudes *magnitudes,
                        hr_operation operation, double chance, double magnitude, hr_rng *rng,
                        hr_picture *picture, hr_error *err);

/* Such a string is a name, and sections like "mstd0.5" or "tweights", with dashes between them.
 * This gives the name, and fills `values` as if the sections were options of `table`. */
hr_status hr_timm_read(const hr_literal *string, const char *names, int *name,
                       const hr_option *table, void *values, hr_arena *arena, hr_error *err);
