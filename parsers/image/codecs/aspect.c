#include "parsers/image/codecs/aspect.h"

#include "core/step/followers.h"
#include "parsers/image/codecs/header.h"

static hr_status divide(int64_t width, int64_t height, double *aspect, hr_error *err)
{
    if (width < 1 || height < 1) return hr_fail(err, HR_EDATA, "the image has no pixels");
    *aspect = (double)width / (double)height;
    return HR_OK;
}

static hr_status read_header(const void *state, hr_sample *sample, int slot, double *aspect,
                             hr_error *err)
{
    const bool *exif = state;
    hr_image_header header;
    hr_status status =
        hr_image_read_header(hr_sample_bytes(sample, slot), *exif, &sample->scratch, &header, err);
    return status ? status : divide(header.width, header.height, aspect, err);
}

static hr_status read_stated_size(const void *state, hr_sample *sample, int slot, double *aspect,
                                  hr_error *err)
{
    (void)state;
    int64_t sides[2];
    memcpy(sides, hr_sample_input(sample, slot)->data, sizeof sides);
    return sides[0] < 1 || sides[1] < 1 ? HR_DROP : divide(sides[1], sides[0], aspect, err);
}

hr_measurer hr_aspect_of_files(const hr_binder *binder, int input, const bool *exif)
{
    hr_measurer measurer = {
        .name = HR_ASPECT,
        .way = {input, read_header, exif},
        .remedy = "pad_image pads images to the largest of their batch",
        .advice = "for photos that were annotated upright, decode them with exif=true"};
    /* A stated size does not tell which way up it was taken. */
    int group = *exif ? -1 : hr_bind_led_group(binder, input);
    for (int index = 0, slot; (slot = hr_bind_next_follower(binder, group, &index)) >= 0;)
        if (hr_bind_follower(binder, slot, NULL)->role == HR_STATED_SIZE)
            measurer.claim = (hr_measure_way){slot, read_stated_size, NULL};
    return measurer;
}

static hr_status read_shape(const void *state, hr_sample *sample, int slot, double *aspect,
                            hr_error *err)
{
    (void)state;
    const int64_t *sides = hr_sample_input(sample, slot)->shape;
    return divide(sides[1], sides[0], aspect, err);
}

hr_measure_way hr_aspect_of_pixels(int slot)
{
    return (hr_measure_way){slot, read_shape, NULL};
}
