/* For steps whose draws decide where pixels go. */
#pragma once

#include "parsers/image/step.h"

/* For a step with HR_CHANCE_OPTION and HR_SYNC_OPTION. Frozen: at a chance of 1 none is drawn. */
static inline void hr_moves_bind(hr_image_step *step, hr_binder *binder, const char *kind)
{
    step->optional = step->chance < 1;
    step->moves_at_random = step->chance > 0;
    hr_image_bind_synced(step, binder, kind);
}

/* Mixes an option that the moves depend on into `move_options`, which so holds any number. */
static inline void hr_moves_depend_on(hr_image_step *step, double option)
{
    uint64_t bits;
    memcpy(&bits, &option, sizeof bits);
    step->move_options[0] = (double)(hr_key((uint64_t)step->move_options[0], bits) >> 11);
}

static inline int hr_draw_one_of(hr_rng *rng, hr_ints sides)
{
    return (int)sides.items[hr_rng_below(rng, sides.count)];
}

static inline int hr_greatest_of(hr_ints sides)
{
    int64_t greatest = 0;
    for (size_t i = 0; i < sides.count; i++) greatest = HR_MAX(greatest, sides.items[i]);
    return (int)greatest;
}
