/* Changes to a whole image in place. They follow Pillow's arithmetic, unless they say otherwise. */
#pragma once

#include "parsers/image/step.h"

/* A computed picture. Changes take their working memory from its arena, and return false when it
 * runs out. */
typedef struct hr_pixels {
    uint8_t *data; /* [H,W,C] */
    int width, height, channels;
    hr_image_transform *transform; /* the picture's */
    const hr_image_kernels *kernels;
    hr_arena *arena;
} hr_pixels;

static inline hr_status hr_pixels_of(hr_picture *picture, hr_pixels *image, hr_error *err)
{
    *image = (hr_pixels){.width = hr_picture_width(picture),
                         .height = hr_picture_height(picture),
                         .channels = picture->channels,
                         .transform = picture->transform,
                         .kernels = picture->kernels,
                         .arena = picture->arena};
    return hr_picture_flatten(picture, &image->data, err);
}

static inline size_t hr_pixels_count(const hr_pixels *image)
{
    return (size_t)image->width * image->height;
}

/* NULL when out of memory. */
static inline uint8_t *hr_pixels_copy(const hr_pixels *image)
{
    size_t size = hr_pixels_count(image) * image->channels;
    uint8_t *copy = hr_arena_alloc(image->arena, size);
    return copy ? memcpy(copy, image->data, size) : NULL;
}

/* `count` pixels from `first` on, as grey. */
void hr_luma(const hr_pixels *image, size_t first, size_t count, uint8_t *grey);

/* A factor of 1 changes nothing. */
void hr_adjust_brightness(const hr_pixels *image, double factor);
void hr_adjust_contrast(const hr_pixels *image, double factor);
void hr_adjust_saturation(const hr_pixels *image, double factor);
bool hr_adjust_sharpness(const hr_pixels *image, double factor);
/* By -0.5 to 0.5 of a turn. Like torchvision on tensors, since Pillow's hue has only 8 bits. */
void hr_adjust_hue(const hr_pixels *image, double turns);

void hr_posterize(const hr_pixels *image, int bits);
void hr_solarize(const hr_pixels *image, double threshold);
/* Adds up to 128 to the levels below 128. */
void hr_raise_lower_half(const hr_pixels *image, int levels);
void hr_autocontrast(const hr_pixels *image);
void hr_equalize(const hr_pixels *image);

/* The point (x, y) takes the colour at (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]), or `fill`
 * if that lies outside. */
typedef struct hr_warp {
    double m[6];
    bool bilinear;
    uint8_t fill[3];
} hr_warp;
bool hr_apply_warp(const hr_pixels *image, const hr_warp *warp);

/* For steps that may follow normalize, and so take either layout. */
static inline bool hr_counts_channels(int64_t size)
{
    return size == 1 || size == 3;
}

static inline bool hr_has_channels(const hr_field *field)
{
    return field->rank == 3 &&
           (hr_counts_channels(field->shape[0]) || hr_counts_channels(field->shape[2]));
}

static inline bool hr_is_channels_first(const hr_field *field)
{
    return hr_counts_channels(field->shape[0]) &&
           (field->dtype != HR_UINT8 || !hr_counts_channels(field->shape[2]));
}
