#include "parsers/image/geometry/sizes.h"

#include <inttypes.h>
#include <math.h>

/* A sliver can grow without bound, so a result may be as large as any image that is decoded. */
#define LEAST_PIXEL_LIMIT 180000000

void hr_size_limits_bind(hr_size_limits *limits, const hr_binder *binder)
{
    limits->max_pixels = HR_MAX(hr_bind_settings(binder)->max_pixels, LEAST_PIXEL_LIMIT);
}

hr_status hr_size_check(const hr_size_limits *limits, hr_size size, hr_status failure,
                        hr_error *err)
{
    if ((int64_t)size.width * size.height <= limits->max_pixels) return HR_OK;
    return hr_fail(err, failure, "%d x %d pixels are more than max_pixels (%" PRId64 ")",
                   size.width, size.height, limits->max_pixels);
}

hr_status hr_size_with_shorter_side(const hr_size_limits *limits, hr_size from, int64_t shorter,
                                    hr_size *to, hr_error *err)
{
    int64_t longer = shorter * HR_MAX(from.width, from.height) / HR_MIN(from.width, from.height);
    if (limits->max_size && longer > limits->max_size) {
        shorter = HR_MAX(limits->max_size * shorter / longer, 1);
        longer = limits->max_size;
    }
    if (longer > HR_MAX_SIDE || shorter * longer > limits->max_pixels)
        return hr_fail(err, HR_EDATA,
                       "resizing %d x %d pixels would make the longer side %" PRId64
                       ", which is too large; max_size= limits it",
                       from.width, from.height, longer);
    *to = from.width <= from.height ? (hr_size){(int)shorter, (int)longer}
                                    : (hr_size){(int)longer, (int)shorter};
    return HR_OK;
}

static int side_in_proportion(int side, int other_from, int other_to)
{
    return HR_MAX((int)nearbyint((double)side * other_to / other_from), 1);
}

hr_size hr_size_fitted(hr_size from, hr_size box)
{
    if ((int64_t)from.width * box.height >= (int64_t)from.height * box.width)
        return (hr_size){box.width, side_in_proportion(from.height, from.width, box.width)};
    return (hr_size){side_in_proportion(from.width, from.height, box.height), box.height};
}
