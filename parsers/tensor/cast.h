/* The state of `cast` and `scale`, which run as one pass where they are neighbours. */
#pragma once

#include "core/step/parser.h"
#include "parsers/tensor/convert.h"

typedef struct hr_convert_step {
    hr_dtype dtype;        /* cast's option */
    double factor, offset; /* scale's */
    hr_conversion conversion;
    hr_convert_kernel *kernel;
    int input, output;
} hr_convert_step;

extern const hr_parser hr_parser_cast, hr_parser_scale;
