/* The decoders. decode_jpeg goes by content too, as datasets hold PNGs that are named .jpg. */
#include "parsers/image/codecs/codec.h"
#include "parsers/image/codecs/kinds.h"
#include "parsers/image/codecs/verdicts.h"
#include "parsers/image/step.h"

typedef struct decode_step {
    hr_image_step base;
    hr_decode_request request; /* but for what each sample adds */
} decode_step;

static const hr_option options[] = {
    {.name = "exif",
     .help = "Turn the image upright, as its EXIF orientation says",
     .type = HR_OPT_BOOL,
     .offset = offsetof(decode_step, request.exif),
     .def = "false"},
    {.name = "fast",
     .help = "Shrink a JPEG while decoding it, where a resize follows; pixels change slightly",
     .type = HR_OPT_BOOL,
     .offset = offsetof(decode_step, request.fast),
     .def = "false"},
    {0},
};

static hr_status open_file(const hr_image_step *base, hr_sample *sample, hr_picture *picture,
                           hr_error *err)
{
    hr_decode_request request = ((const decode_step *)base)->request;
    request.file = hr_sample_bytes(sample, base->input);
    request.id = sample->id;
    request.arena = picture->arena;
    int orientation;
    if (picture->transform) request.orientation = &orientation;
    hr_image_source *source;
    hr_status status = hr_image_open(&request, &source, err);
    if (!status) hr_picture_start(picture, source);
    if (!status && picture->transform) picture->transform->orientation = orientation;
    picture->channels = base->channels;
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    decode_step *step = state;
    const hr_settings *settings = hr_bind_settings(binder);
    step->request.max_pixels = settings->max_pixels;
    step->request.verify = settings->verify;
    step->request.cpu = settings->cpu;
    step->request.kernels = &step->base.kernels;
    step->base.open = open_file;
    bool mask = step->request.mask;
    step->base.field =
        (hr_field){.name = mask ? "mask" : "image", .dtype = HR_UINT8, .rank = mask ? 2 : 3};
    step->base.channels = mask ? 1 : 3;
    step->base.is_mask = mask;
    hr_status status =
        hr_bind_input(binder, hr_field_is_bytes, "the bytes of an image", &step->base.input, err);
    if (!status && !mask) status = hr_jpeg_bind(binder, &step->request.seeking, err);
    if (!status && !mask) status = hr_image_verdicts_bind(binder, &step->request.verdicts, err);
    if (status) return status;
    return hr_image_bind_output(&step->base, binder, (hr_size){HR_VARIES, HR_VARIES}, err);
}

static hr_status bind_mask(void *state, hr_binder *binder, hr_error *err)
{
    ((decode_step *)state)->request.mask = true;
    return bind(state, binder, err);
}

const hr_parser hr_parser_decode_mask = {
    .name = "decode_mask",
    .help = "Decodes a PNG to `mask`, uint8 [H,W]: its palette indices or grey levels, as stored",
    .bind = bind_mask,
    HR_IMAGE_PARSER(decode_step),
};

const hr_parser hr_parser_decode_image = {
    .name = "decode_image",
    .help = "Decodes a JPEG, PNG or WebP file to `image`, uint8 RGB [H,W,3]",
    .options = options,
    .decodes = hr_image_kinds,
    .seek_kind = &hr_jpeg_seek_kind,
    .bind = bind,
    HR_IMAGE_PARSER(decode_step),
};

const hr_parser hr_parser_decode_jpeg = {
    .name = "decode_jpeg",
    .help = "Decodes a JPEG to `image`, uint8 RGB [H,W,3]; a PNG or WebP among them is read too",
    .options = options,
    .seek_kind = &hr_jpeg_seek_kind,
    .bind = bind,
    HR_IMAGE_PARSER(decode_step),
};
