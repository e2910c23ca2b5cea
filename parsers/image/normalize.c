/* normalize and subtract_mean: the steps that end a run of image steps with floats. */
#include "parsers/image/render/image_padder.h"
#include "parsers/image/step.h"

typedef struct convert_step {
    hr_image_step base;
    const hr_literal *mean_or_name;
    hr_floats mean, std;
    double max_value; /* 0 unless it is given */
    int layout;       /* in LAYOUT_OPTION */
    int dtype;        /* in DTYPE_OPTION */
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
    {.name = "max_value",
     .help = "What pixels are divided by (the largest of an integer type, and 1 for floats)",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(convert_step, max_value),
     .min = 1e-6,
     .max = 1e19,
     .other_names = "max_pixel_value"},
    LAYOUT_OPTION,
    DTYPE_OPTION,
    {0},
};

static const hr_option subtract_options[] = {
    {.name = "mean",
     .help = "One number or one per channel, in the units of the pixels",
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
    void *table = NULL;
    hr_status status = format->by_band ? HR_OK
                                       : hr_bind_defer(binder, format->dtype, step->base.channels,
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

/* Frozen: these are torchvision's. */
static double white_of(hr_dtype dtype)
{
    if (hr_dtype_is_float(dtype) || dtype == HR_BOOL) return 1;
    bool is_signed =
        dtype == HR_INT8 || dtype == HR_INT16 || dtype == HR_INT32 || dtype == HR_INT64;
    return (double)(UINT64_MAX >> (64 - 8 * hr_item_size(dtype) + is_signed));
}

static hr_status choose_max_value(convert_step *step, hr_dtype dtype, hr_error *err)
{
    if (step->max_value) return HR_OK;
    step->max_value = white_of(dtype);
    for (size_t c = 0; step->max_value > 1 && c < step->mean.count; c++) {
        if (step->mean.items[c] <= 1) continue;
        if (dtype == HR_UINT8)
            return hr_fail(err, HR_EINVAL,
                           "mean is on a scale of 0 to 1: write 124/255 for level 124, and "
                           "likewise for std");
        return hr_fail(err, HR_EINVAL,
                       "mean is on a scale of 0 to 1; give max_value=1 if mean and std are in the "
                       "units of the %s pixels",
                       hr_dtype_name(dtype));
    }
    return HR_OK;
}

/* Frozen: the last bit of each result depends on this rounding. */
static hr_band_scale scale_of(const convert_step *step, size_t channel)
{
    double mean = step->mean.items[channel % step->mean.count];
    double std = step->std.items[channel % step->std.count];
    return (hr_band_scale){(float)(1 / (step->max_value * std)), (float)(-mean / std)};
}

static hr_status scale_bands(convert_step *step, hr_binder *binder, hr_error *err)
{
    hr_band_scale *by_band =
        hr_arena_calloc(hr_bind_arena(binder), step->base.channels, sizeof *by_band);
    if (!by_band) return hr_no_memory(err);
    for (int c = 0; c < step->base.channels; c++) by_band[c] = scale_of(step, c);
    step->conversion.by_band = by_band;
    return HR_OK;
}

/* After pad_image, the conversion is left to the padder, which `*padder` then is. */
static hr_status bind_input(convert_step *step, hr_binder *binder, hr_image_padder **padder,
                            hr_error *err)
{
    int slot = hr_bind_join_padder(binder, hr_field_is_image);
    *padder = slot < 0 ? NULL : hr_as_image_padder(hr_bind_padder(binder, slot));
    if (!*padder) return hr_image_bind_input(&step->base, binder, err);
    step->base.channels = (int)(*padder)->channels;
    return HR_OK;
}

/* The result is (pixel / max_value - mean) / std. */
static hr_status bind_conversion(convert_step *step, hr_binder *binder, hr_error *err)
{
    static const hr_dtype dtypes[] = {HR_FLOAT32, HR_FLOAT16, HR_BFLOAT16};
    static const double one = 1;
    if (!step->std.items) step->std = (hr_floats){&one, 1};
    step->base.takes_rasters = true;
    step->base.field.dtype = HR_UINT8;
    hr_image_padder *padder;
    hr_status status = bind_input(step, binder, &padder, err);
    if (!status) status = hr_image_check_count("mean", step->mean.count, step->base.channels, err);
    if (!status) status = hr_image_check_count("std", step->std.count, step->base.channels, err);
    hr_dtype dtype = step->base.field.dtype;
    if (!status) status = choose_max_value(step, dtype, err);
    if (!status && !hr_is_plain_pixel(dtype, step->base.channels))
        status = scale_bands(step, binder, err);
    if (status) return status;

    hr_float_format *conversion = &step->conversion;
    conversion->dtype = dtypes[step->dtype];
    conversion->channels_first = step->layout == 0;
    for (size_t c = 0; c < 3; c++) {
        hr_band_scale by = scale_of(step, c);
        for (size_t i = 0; i < HR_COUNT(conversion->interleaved.scale); i++) {
            conversion->by_channel[c].scale[i] = by.scale;
            conversion->by_channel[c].bias[i] = by.bias;
            if (i % 3 != c) continue;
            conversion->interleaved.scale[i] = by.scale;
            conversion->interleaved.bias[i] = by.bias;
        }
    }
    if (!padder) return bind_output(step, binder, err);
    hr_image_padder_convert(padder, conversion);
    return HR_OK;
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
    return status;
}

static hr_status bind_normalize(void *state, hr_binder *binder, hr_error *err)
{
    hr_status status = read_mean(state, hr_bind_arena(binder), err);
    return status ? status : bind_conversion(state, binder, err);
}

static hr_status bind_subtract_mean(void *state, hr_binder *binder, hr_error *err)
{
    ((convert_step *)state)->max_value = 1;
    return bind_conversion(state, binder, err);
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
