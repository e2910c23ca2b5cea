/* The decoders. decode_jpeg goes by content too, as datasets hold PNGs that are named .jpg. */
#include "parsers/image/codecs/aspect.h"
#include "parsers/image/codecs/codec.h"
#include "parsers/image/codecs/kinds.h"
#include "parsers/image/codecs/stored.h"
#include "parsers/image/codecs/verdicts.h"
#include "parsers/image/step.h"
#include "parsers/tensor/learn.h"

typedef struct decode_step {
    hr_image_step base;
    hr_decode_request request;       /* but for what each sample adds */
    int keeps_dtype, keeps_channels; /* the places of their choices, of which `keep` is second */
    hr_measurer measurer;
} decode_step;

#define DTYPE_OPTION                                                                               \
    {                                                                                              \
        .name = "dtype", .help = "With keep, the type that the first file has, and all must have", \
        .type = HR_OPT_CHOICE, .offset = offsetof(decode_step, keeps_dtype), .def = "uint8",       \
        .choices = "uint8|keep"                                                                    \
    }
#define CHANNELS_OPTION(usual)                                                                     \
    {                                                                                              \
        .name = "channels", .help = "With keep, as many as the first file has, and all must have", \
        .type = HR_OPT_CHOICE, .offset = offsetof(decode_step, keeps_channels), .def = (usual),    \
        .choices = usual "|keep"                                                                   \
    }

static const hr_option mask_options[] = {DTYPE_OPTION, CHANNELS_OPTION("grey"), {0}};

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
    DTYPE_OPTION,
    CHANNELS_OPTION("rgb"),
    {0},
};

static hr_status open_file(const hr_image_step *base, hr_sample *sample, hr_picture *picture,
                           hr_error *err)
{
    hr_decode_request request = ((const decode_step *)base)->request;
    request.file = hr_sample_bytes(sample, base->input);
    request.id = sample->id;
    request.arena = picture->arena;
    int orientation = 1;
    if (picture->transform) request.orientation = &orientation;
    hr_image_source *source;
    hr_status status = hr_image_open(&request, &source, err);
    if (!status) hr_picture_start(picture, source);
    if (!status && picture->transform) picture->transform->orientation = orientation;
    picture->channels = base->channels;
    return status;
}

static hr_status learn_from_file(void *state, hr_bytes file, hr_binder *binder, hr_error *err)
{
    (void)binder;
    decode_step *step = state;
    hr_arena scratch = {0};
    hr_decode_request request = step->request;
    request.file = file;
    request.arena = &scratch;
    hr_stored_image image = {0};
    hr_status status = hr_image_describe(&request, &image, err);
    hr_arena_free(&scratch);
    if (status) return status;
    if (step->keeps_dtype) step->base.field.dtype = step->request.kept_dtype = image.dtype;
    if (step->keeps_channels) {
        step->base.channels = step->request.kept_channels =
            hr_stored_channels(&image, request.mask);
        step->base.field.rank = 3;
    }
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    decode_step *step = state;
    const hr_settings *settings = hr_bind_settings(binder);
    step->request.max_pixels = settings->max_pixels;
    step->request.verify = settings->verify;
    step->request.cpu = settings->cpu;
    step->request.notes = settings->notes;
    bool keeps = step->keeps_dtype || step->keeps_channels;
    step->request.as_first_release = !keeps && hr_corrections_withheld(settings->corrections);
    step->request.kernels = &step->base.kernels;
    step->base.open = open_file;
    bool mask = step->request.mask;
    step->base.field =
        (hr_field){.name = mask ? "mask" : "image", .dtype = HR_UINT8, .rank = mask ? 2 : 3};
    step->base.channels = mask ? 1 : 3;
    step->base.is_mask = mask;
    hr_status status =
        hr_bind_input(binder, hr_field_is_bytes, "the bytes of an image", &step->base.input, err);
    if (!status && keeps)
        status = hr_learn(binder, step->base.input, HR_LEARN_FROM_ONE, learn_from_file, step, err);
    if (!status && !mask) status = hr_jpeg_bind(binder, &step->request.seeking, err);
    if (!status && !mask) status = hr_image_verdicts_bind(binder, &step->request.verdicts, err);
    if (status) return status;
    step->measurer = hr_aspect_of_files(binder, step->base.input, &step->request.exif);
    return hr_image_bind_output(&step->base, binder, (hr_size){HR_VARIES, HR_VARIES}, err);
}

static hr_status bind_mask(void *state, hr_binder *binder, hr_error *err)
{
    ((decode_step *)state)->request.mask = true;
    return bind(state, binder, err);
}

static const hr_measurer *measurer(void *state)
{
    return &((decode_step *)state)->measurer;
}

const hr_parser hr_parser_decode_mask = {
    .name = "decode_mask",
    .help = "Decodes a PNG, TIFF, GIF or BMP to `mask`, uint8 [H,W]: its palette indices or grey "
            "levels",
    .options = mask_options,
    .bind = bind_mask,
    .measurer = measurer,
    HR_IMAGE_PARSER(decode_step),
};

const hr_parser hr_parser_decode_image = {
    .name = "decode_image",
    .help = "Decodes a JPEG, PNG, WebP, TIFF, GIF or BMP file to `image`, uint8 RGB [H,W,3]",
    .options = options,
    .decodes = hr_image_kinds,
    .seek_kind = &hr_jpeg_seek_kind,
    .bind = bind,
    .measurer = measurer,
    HR_IMAGE_PARSER(decode_step),
};

const hr_parser hr_parser_decode_jpeg = {
    .name = "decode_jpeg",
    .help = "Decodes a JPEG to `image`, uint8 RGB [H,W,3]; other formats among them are read too",
    .options = options,
    .seek_kind = &hr_jpeg_seek_kind,
    .bind = bind,
    .measurer = measurer,
    HR_IMAGE_PARSER(decode_step),
};
