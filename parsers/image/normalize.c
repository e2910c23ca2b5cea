/* normalize and subtract_mean: the steps that end a run of image steps with floats. */
#include "parsers/image/step.h"

typedef struct convert_step {
    hr_image_step base;
    const hr_literal *mean_or_name;
    hr_floats mean, std;
    int layout; /* in LAYOUT_OPTION */
    int dtype;  /* in DTYPE_OPTION */
    hr_float_format conversion;
} convert_step;

#define LAYOUT_OPTION                                                                              \
    {                                                                                              \
        .name = "layout", .help = "The order of channel, height and width", .type = HR_OPT_CHOICE, \
        .offset = offsetof(convert_step, layout), .def = "chw", .choices = "chw|hwc"               \
    }
#define DTYPE_OPTION                                                              \
    {                                                                             \
        .name = "dtype", .help = "The type of the result", .type = HR_OPT_CHOICE, \
        .offset = offsetof(convert_step, dtype), .def = "float32",                \
        .choices = "float32|float16|bfloat16"                                     \
    }

static const hr_option normalize_options[] = {
    {.name = "mean",
     .help = "One number or one per channel, on a scale of 0 to 1; or imagenet, which sets std too",
     .type = HR_OPT_ANY,
     .offset = offsetof(convert_step, mean_or_name),
     .def = "0",
     .flags = HR_POSITIONAL},
    {.name = "std",
     .help = "One number or one per channel, on the same scale (1)",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(convert_step, std),
     .min = 1e-6,
     .max = 1e6,
     .flags = HR_POSITIONAL},
    LAYOUT_OPTION,
    DTYPE_OPTION,
    {0},
};

static const hr_option subtract_options[] = {
    {.name = "mean",
     .help = "One number or one per channel, on a scale of 0 to 255",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(convert_step, mean),
     .min = -1e6,
     .max = 1e6,
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC},
    LAYOUT_OPTION,
    DTYPE_OPTION,
    {0},
};

/* Where a device converts, the step fills its table and outputs the bytes as [H,W,C]. */
static hr_status bind_output(convert_step *step, hr_binder *binder, hr_error *err)
{
    const hr_float_format *format = &step->conversion;
    void *table;
    hr_status status = hr_bind_defer(binder, format->dtype, step->base.channels,
                                     format->channels_first, &table, err);
    if (status) return status;
    for (int c = 0; table && c < step->base.channels; c++)
        hr_image_kernels_c.to_float((char *)table + (size_t)c * 256 * hr_item_size(format->dtype),
                                    format->dtype, hr_every_byte().at, 256, &format->by_channel[c],
                                    false);
    step->base.conversion = table ? NULL : format;
    step->base.field.rank = 3;
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

/* The result is (byte / white - mean) / std. */
static hr_status bind_conversion(convert_step *step, double white, hr_binder *binder, hr_error *err)
{
    static const hr_dtype dtypes[] = {HR_FLOAT32, HR_FLOAT16, HR_BFLOAT16};
    static const double one = 1;
    if (!step->std.items) step->std = (hr_floats){&one, 1};
    hr_status status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_image_check_count("mean", step->mean.count, step->base.channels, err);
    if (!status) status = hr_image_check_count("std", step->std.count, step->base.channels, err);
    if (status) return status;

    hr_float_format *conversion = &step->conversion;
    conversion->dtype = dtypes[step->dtype];
    conversion->channels_first = step->layout == 0;
    for (size_t c = 0; c < 3; c++) {
        double mean = step->mean.items[c % step->mean.count];
        double std = step->std.items[c % step->std.count];
        /* Frozen: the last bit of each result depends on this rounding. */
        float scale = (float)(1 / (white * std)), bias = (float)(-mean / std);
        for (size_t i = 0; i < HR_COUNT(conversion->interleaved.scale); i++) {
            conversion->by_channel[c].scale[i] = scale;
            conversion->by_channel[c].bias[i] = bias;
            if (i % 3 != c) continue;
            conversion->interleaved.scale[i] = scale;
            conversion->interleaved.bias[i] = bias;
        }
    }
    return bind_output(step, binder, err);
}

static hr_status read_mean(convert_step *step, hr_arena *arena, hr_error *err)
{
    /* Frozen: what the name imagenet stands for. */
    static const double imagenet_mean[] = {0.485, 0.456, 0.406};
    static const double imagenet_std[] = {0.229, 0.224, 0.225};
    static const hr_option numbers = {
        .name = "mean", .type = HR_OPT_FLOATS, .min = -1e6, .max = 1e6};
    const char *text = step->mean_or_name->text;
    if (text && strcmp(text, "imagenet") == 0) {
        step->mean = (hr_floats){imagenet_mean, 3};
        if (!step->std.items) step->std = (hr_floats){imagenet_std, 3};
        return HR_OK;
    }
    hr_status status = hr_option_convert(&numbers, step->mean_or_name, arena, &step->mean, err);
    if (status == HR_EINVAL && text) hr_error_append(err, "; the one name it takes is imagenet");
    for (size_t c = 0; !status && c < step->mean.count; c++)
        if (step->mean.items[c] > 1)
            return hr_fail(err, HR_EINVAL,
                           "mean is on a scale of 0 to 1: write 124/255 for level 124, and "
                           "likewise for std");
    return status;
}

static hr_status bind_normalize(void *state, hr_binder *binder, hr_error *err)
{
    hr_status status = read_mean(state, hr_bind_arena(binder), err);
    return status ? status : bind_conversion(state, 255, binder, err);
}

static hr_status bind_subtract_mean(void *state, hr_binder *binder, hr_error *err)
{
    return bind_conversion(state, 1, binder, err);
}

const hr_parser hr_parser_normalize = {
    .name = "normalize",
    .help = "Turns an image into floats: (pixel / 255 - mean) / std",
    .options = normalize_options,
    .bind = bind_normalize,
    HR_IMAGE_PARSER(convert_step),
};

const hr_parser hr_parser_subtract_mean = {
    .name = "subtract_mean",
    .help = "Turns an image into floats: pixel - mean",
    .options = subtract_options,
    .bind = bind_subtract_mean,
    HR_IMAGE_PARSER(convert_step),
};
