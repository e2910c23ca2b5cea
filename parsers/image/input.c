/* Which field an image step takes. */
#include "parsers/image/step.h"

#define PLAIN "a uint8 image [H,W,3], [H,W,1] or [H,W]"
/* An array with so few rows, and more bands than that, has its channels first. */
#define USUAL_CHANNELS 4

bool hr_field_is_image(const hr_field *field)
{
    if (field->dtype != HR_UINT8 || field->lod_levels) return false;
    return field->rank == 2 || (field->rank == 3 && (field->shape[2] == 1 || field->shape[2] == 3));
}

bool hr_field_has_pixels(const hr_field *field)
{
    if (field->lod_levels) return false;
    return field->rank == 2 ||
           (field->rank == 3 && field->shape[2] >= 1 && field->shape[2] <= HR_MAX_BANDS);
}

/* The last image step that the slot's values have been through, or NULL. */
static const hr_image_step *last_image_step(const hr_binder *binder, int slot)
{
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++) {
        if (slot < step.first_output || slot >= step.first_output + step.output_count) continue;
        const hr_image_step *image = step.parser->parse == hr_image_parse ? step.state : NULL;
        if (image && !(image->passes && !image->takes_rasters))
            return slot == image->output ? image : NULL;
        slot = step.input;
    }
    return NULL;
}

bool hr_image_is_raster(const hr_binder *binder, int slot)
{
    const hr_image_step *maker = last_image_step(binder, slot);
    return maker && !maker->conversion && !hr_field_is_image(&maker->field);
}

static bool sample_has_raster(const hr_binder *binder)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (hr_image_is_raster(binder, slot)) return true;
    return false;
}

/* Frozen: the first release took only plain images, so one of those wins over a mere array. */
static hr_status choose_input(hr_image_step *step, hr_binder *binder, hr_error *err)
{
    if (!sample_has_raster(binder)) {
        if (!hr_bind_leading_input(binder, hr_field_is_image, PLAIN, &step->input, err))
            return HR_OK;
        err = NULL; /* that message stands */
    }
    return hr_bind_leading_input(binder, hr_field_has_pixels, "an image [H,W,C] or [H,W]",
                                 &step->input, err);
}

static hr_status check_raster(const hr_image_step *step, hr_binder *binder, hr_error *err)
{
    const hr_field *field = hr_bind_field(binder, step->input);
    const hr_image_step *maker = last_image_step(binder, step->input);
    if (maker && maker->conversion)
        return hr_fail(err, HR_EINVAL,
                       "needs " PLAIN ", but %s is normalised already; put this step before that",
                       hr_field_text(field).text);
    if (!step->takes_rasters)
        return hr_fail(err, HR_EINVAL,
                       "needs " PLAIN ", but its input is %s; only crops, flips, quarter turns, "
                       "resizing and normalize take other types and bands",
                       hr_field_text(field).text);
    int64_t height = field->shape[0], width = field->shape[1], bands = field->shape[2];
    if (maker || field->rank < 3 || height == HR_VARIES || height >= HR_MIN(width, bands))
        return HR_OK;
    if (height <= USUAL_CHANNELS && bands > USUAL_CHANNELS)
        return hr_fail(err, HR_EINVAL,
                       "needs an image [H,W,C], but %s seems to have its channels first; store it "
                       "with them last",
                       hr_field_text(field).text);
    hr_note(
        hr_bind_settings(binder)->notes,
        "%s is taken for an image [H,W,C]; if it has its channels first, store it with them last",
        hr_field_text(field).text);
    return HR_OK;
}

hr_status hr_image_bind_input(hr_image_step *step, hr_binder *binder, hr_error *err)
{
    hr_status status = choose_input(step, binder, err);
    if (!status && !hr_field_is_image(hr_bind_field(binder, step->input)))
        status = check_raster(step, binder, err);
    return status ? status : hr_image_take_input(step, binder, err);
}
