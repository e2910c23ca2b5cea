#include "parsers/image/augment/policies/operations.h"

#include "parsers/image/augment/policies/box_blur.h"
#include "parsers/image/draws.h"
#include "parsers/image/warp.h"

#include <math.h>

/* Frozen: timm's least deviation of a random blur. */
#define LEAST_BLUR 0.1

static hr_status settle_fill(hr_policy_step *step, bool is_timm, hr_error *err)
{
    /* Frozen: ImageNet's mean in levels, and what timm has where it is told no mean. */
    static const int64_t imagenet[] = {124, 116, 104}, grey = 128, black = 0;
    hr_ints fill = step->fill_option;
    if (!fill.items && is_timm && !step->base.is_mask)
        fill = step->base.channels == 3 ? (hr_ints){imagenet, 3} : (hr_ints){&grey, 1};
    if (!fill.items) fill = (hr_ints){&black, 1};
    hr_status status = hr_image_check_count("fill", fill.count, step->base.channels, err);
    for (size_t c = 0; !status && c < 3; c++) step->fill[c] = (uint8_t)fill.items[c % fill.count];
    return status;
}

hr_status hr_policy_bind(hr_policy_step *step, bool is_timm, hr_binder *binder, hr_error *err)
{
    if (step->interpolation == HR_AUTO_INTERPOLATION)
        step->interpolation = is_timm ? HR_RANDOM_INTERPOLATION : HR_NEAREST;
    step->base.rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_image_bind_same_size(&step->base, binder, err);
    if (step->base.is_mask && step->has_frozen_warps)
        step->base.is_mask = hr_correct(hr_bind_settings(binder)->corrections, HR_CORRECTS_MASKS);
    return status ? status : settle_fill(step, is_timm, err);
}

/* About the centre. */
static void set_rotation(double m[6], double degrees, const hr_pixels *image)
{
    hr_angle turn = hr_angle_of(-degrees);
    double cosine = turn.cosine, sine = turn.sine;
    double x = image->width / 2.0, y = image->height / 2.0;
    m[0] = cosine;
    m[1] = sine;
    m[2] = x - cosine * x - sine * y;
    m[3] = -sine;
    m[4] = cosine;
    m[5] = y + sine * x - cosine * y;
}

/* The result goes back into the picture's own pixels, so any number of warps needs no more memory
 * than one. */
static hr_status warp_in_place(const hr_picture *picture, const hr_pixels *image,
                               const hr_warp *warp, hr_interpolation interpolation, hr_error *err)
{
    hr_picture warped = *picture;
    uint8_t *pixels;
    hr_status status = hr_picture_warp(&warped, warp->m, interpolation, warp->fill, err);
    if (!status) status = hr_picture_flatten(&warped, &pixels, err);
    if (!status) memcpy(image->data, pixels, hr_pixels_count(image) * image->channels);
    return status;
}

static hr_status move_pixels(const hr_policy_step *step, hr_operation operation, double amount,
                             hr_rng *rng, const hr_picture *picture, const hr_pixels *image,
                             hr_error *err)
{
    hr_interpolation interpolation = hr_draw_interpolation(step->interpolation, rng);
    if (step->base.is_mask) interpolation = HR_NEAREST;
    hr_warp warp = {.m = {1, 0, 0, 0, 1, 0}};
    memcpy(warp.fill, step->fill, sizeof warp.fill);
    if (operation == HR_SHEAR_X || operation == HR_SHEAR_Y) {
        warp.m[operation == HR_SHEAR_X ? 1 : 3] = amount;
    } else if (operation == HR_ROTATE) {
        set_rotation(warp.m, amount, image);
    } else {
        warp.m[operation == HR_TRANSLATE_X ? 2 : 5] = amount;
        if (amount == trunc(amount)) interpolation = HR_NEAREST;
    }
    if (!step->has_frozen_warps || interpolation == HR_BICUBIC)
        return warp_in_place(picture, image, &warp, interpolation, err);
    warp.bilinear = interpolation == HR_BILINEAR;
    return hr_apply_warp(image, &warp) ? HR_OK : hr_no_memory(err);
}

/* False when out of memory. */
static bool change_colors(hr_operation operation, double amount, const hr_pixels *image)
{
    switch (operation) {
    case HR_BRIGHTNESS: hr_adjust_brightness(image, amount); break;
    case HR_SATURATION: hr_adjust_saturation(image, amount); break;
    case HR_DESATURATE: hr_adjust_saturation(image, 1 - amount); break;
    case HR_CONTRAST: hr_adjust_contrast(image, amount); break;
    case HR_SHARPNESS: return hr_adjust_sharpness(image, amount);
    case HR_POSTERIZE: hr_posterize(image, (int)HR_MIN(HR_MAX(amount, 0), 8)); break;
    case HR_SOLARIZE:
        if (amount <= 255) hr_solarize(image, amount);
        break;
    case HR_INVERT: hr_solarize(image, 0); break;
    case HR_SOLARIZE_ADD: hr_raise_lower_half(image, (int)amount); break;
    case HR_AUTOCONTRAST: hr_autocontrast(image); break;
    case HR_EQUALIZE: hr_equalize(image); break;
    default: return hr_box_blur(image, amount);
    }
    return true;
}

hr_status hr_apply_operation(const hr_policy_step *step, hr_operation operation, double amount,
                             hr_rng *rng, hr_picture *picture, hr_error *err)
{
    if (operation == HR_RANDOM_BLUR) amount = hr_draw_between(rng, LEAST_BLUR, amount);
    bool moves = operation <= HR_ROTATE;
    /* A mask's classes only move. */
    if (operation == HR_IDENTITY || (step->base.is_mask && !moves)) return HR_OK;
    hr_pixels image;
    hr_status status = hr_pixels_of(picture, &image, err);
    if (status) return status;
    hr_arena mark = *image.arena;
    if (moves)
        status = move_pixels(step, operation, amount, rng, picture, &image, err);
    else if (!change_colors(operation, amount, &image))
        status = hr_no_memory(err);
    hr_arena_rewind(image.arena, mark);
    return status;
}
