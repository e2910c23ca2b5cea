/* Converting elements from one type to another, with an optional x * factor + offset between.
 *
 * Elements pass through a working type: int64, float32 or float64. Floats round to nearest even.
 * Into an integer, the fraction is cut off, what is out of range saturates, and NaN gives 0. Into
 * bool, all but zero is true. */
#pragma once

#include "core/base/cpu.h"
#include "core/tensor/dtype.h"

typedef struct hr_conversion {
    hr_dtype from, working, to;
    bool scales;
    /* Rounded to the working type. Product and sum round separately; an offset of 0 is not added.
     */
    double factor, offset;
} hr_conversion;

hr_conversion hr_cast_conversion(hr_dtype from, hr_dtype to);
/* Floats keep their type, and all else becomes float32. */
hr_conversion hr_scale_conversion(hr_dtype from, double factor, double offset);
/* Makes `second` do the work of `first` too, if one pass gives the same bytes as two. */
bool hr_conversion_join(const hr_conversion *first, hr_conversion *second);

/* `input` may be unaligned. */
typedef void hr_convert_kernel(const hr_conversion *conversion, void *output, const void *input,
                               size_t count);
hr_convert_kernel *hr_convert_select(const hr_conversion *conversion, hr_cpu_flags cpu);

/* These cast one number. */
void hr_store_number(hr_dtype dtype, double value, void *output);
double hr_load_number(hr_dtype dtype, const void *input);
/* Stores it too. False if that changes it, other than by the rounding of a float. */
bool hr_store_fitting_number(hr_dtype dtype, double value, void *output);
