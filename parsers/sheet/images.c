/* The painters of images. */
#include "core/step/followers.h"
#include "parsers/sheet/painter.h"

#include <math.h>

/* In elements. A grey image has a `channel` of 0. */
typedef struct strides {
    size_t x, y, channel;
} strides;

static bool is_channel_count(int64_t size)
{
    return size == 1 || size == 3 || size == 4;
}

static bool has_channels_first(const hr_tensor *image)
{
    if (image->rank == 2 || is_channel_count(image->shape[2])) return false;
    return is_channel_count(image->shape[0]) || image->shape[0] < image->shape[2];
}

static bool set_size(hr_subject *subject)
{
    const int64_t *sides = subject->value.shape + has_channels_first(&subject->value);
    subject->size = (hr_size){(int)sides[1], (int)sides[0]};
    return HR_MAX(sides[0], sides[1]) <= INT32_MAX;
}

/* Boxes and keypoints have such shapes too. */
static bool measure_image(hr_subject *subject)
{
    const hr_tensor *image = &subject->value;
    if (hr_bind_has_followed(subject->request->binder, subject->slot)) return false;
    bool has_channels = image->rank == 3 &&
                        (is_channel_count(image->shape[2]) || is_channel_count(image->shape[0]));
    return (image->rank == 2 || has_channels) && set_size(subject);
}

/* Nothing but its name or its targets tells an image of many bands from any other array. */
static bool measure_bands(hr_subject *subject)
{
    const hr_binder *binder = subject->request->binder;
    bool is_image = strcmp(hr_bind_field(binder, subject->slot)->name, "image") == 0 ||
                    hr_bind_led_group(binder, subject->slot) >= 0;
    return is_image && subject->value.rank == 3 && set_size(subject);
}

static strides strides_of(const hr_subject *subject)
{
    const hr_tensor *image = &subject->value;
    size_t width = (size_t)subject->size.width, height = (size_t)subject->size.height;
    if (has_channels_first(image))
        return (strides){1, width, image->shape[0] >= 3 ? width * height : 0};
    size_t channels = image->rank == 3 ? (size_t)image->shape[2] : 1;
    return (strides){channels, width * channels, channels >= 3};
}

/* The image's pixels that one of the cell shows, along one axis. */
typedef struct span {
    size_t first, end;
} span;

static span span_at(int place, double step, int side)
{
    double last = side - 1;
    if (step < 1) {
        size_t nearest = (size_t)HR_MIN((place + 0.5) * step, last);
        return (span){nearest, nearest + 1};
    }
    size_t first = (size_t)HR_MIN(place * step, last);
    return (span){first, HR_MAX(first + 1, (size_t)HR_MIN((place + 1) * step, side))};
}

static hr_status paint(const hr_subject *subject, const hr_sheet_cell *cell, hr_error *err)
{
    (void)err;
    strides by = strides_of(subject);
    for (int top = 0; top < cell->canvas.size.height; top++) {
        uint8_t *out = cell->canvas.pixels + (size_t)top * cell->canvas.stride;
        span rows = span_at(top, cell->step, subject->size.height);
        for (int i = 0; i < 3 * cell->canvas.size.width; i++) {
            span columns = span_at(i / 3, cell->step, subject->size.width);
            size_t channel = (size_t)(i % 3) * by.channel;
            double sum = 0, count = 0;
            for (size_t y = rows.first; y < rows.end; y++)
                for (size_t x = columns.first; x < columns.end; x++, count++)
                    sum += hr_number_at(&subject->value, y * by.y + x * by.x + channel);
            double level = 255 * (sum / count - cell->low) / (cell->high - cell->low);
            out[i] = level > 0 ? (uint8_t)lround(HR_MIN(level, 255)) : 0;
        }
    }
    return HR_OK;
}

const hr_painter hr_image_painter = {.measure = measure_image, .paint = paint};
const hr_painter hr_band_painter = {.measure = measure_bands, .paint = paint};
