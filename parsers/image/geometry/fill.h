/* The option `fill`, of every step that adds pixels. */
#pragma once

#include "parsers/image/step.h"

typedef struct hr_fill {
    hr_ints option;
    uint8_t levels[3]; /* by channel */
} hr_fill;

/* For a state with the member `hr_fill fill`. */
#define HR_FILL_OPTION(state_type, fallback)                                                 \
    {                                                                                        \
        .name = "fill", .help = "The level of added pixels: one number, or one per channel", \
        .type = HR_OPT_INTS, .offset = offsetof(state_type, fill.option), .def = (fallback), \
        .min = 0, .max = 255                                                                 \
    }

/* Sets the levels, once the step's input is bound. */
static inline hr_status hr_fill_bind(hr_fill *fill, const hr_image_step *step, hr_error *err)
{
    hr_status status = hr_image_check_count("fill", fill->option.count, step->channels, err);
    if (!status && fill->option.count > 3)
        return hr_fail(err, HR_EINVAL, "fill must be one number for an image of %d channels",
                       step->channels);
    for (size_t c = 0; !status && c < 3; c++)
        fill->levels[c] = (uint8_t)fill->option.items[c % fill->option.count];
    return status;
}
