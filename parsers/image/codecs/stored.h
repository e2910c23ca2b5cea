/* An image as its file stores it. A format describes it and reads its samples, and stored.c makes
 * of those what the request wants. */
#pragma once

#include "parsers/image/codecs/codec.h"
#include "parsers/image/codecs/orientation.h"

/* What the first bands mean. Any further ones are alpha or other data. */
typedef enum hr_color_model {
    HR_MODEL_GREY,
    HR_MODEL_PALETTE,
    HR_MODEL_RGB,
    HR_MODEL_PREMULTIPLIED, /* RGB times the alpha that follows it */
    HR_MODEL_CMYK,
    HR_MODEL_UNKNOWN
} hr_color_model;

typedef struct hr_stored_image hr_stored_image;
struct hr_stored_image {
    int width, height, bands;
    hr_dtype dtype;
    int bits; /* of a sample, where it does not fill its type; otherwise 0 */
    hr_color_model model;
    bool has_alpha;
    bool zero_is_white;
    uint8_t palette[256][3];
    int orientation; /* as in EXIF, but it holds unasked; may be 0 */
    hr_bytes exif;   /* if the request wants it */
    bool has_more_frames;

    /* Gives the samples of a window, in the file or in the request's arena. */
    hr_status (*read)(const hr_stored_image *image, const hr_decode_request *request,
                      hr_rect window, hr_raster *raster, hr_error *err);
    const void *layout; /* the format's own */
};

/* Each fills a zeroed image from the file's header. Those with an open() of their own have a read()
 * only for what that cannot give. */
typedef hr_status hr_describe_fn(const hr_decode_request *request, hr_stored_image *image,
                                 hr_error *err);
hr_describe_fn hr_jpeg_describe, hr_png_describe, hr_webp_describe, hr_tiff_describe,
    hr_gif_describe, hr_bmp_describe;

bool hr_starts_bmp(hr_bytes file);
/* The same for a file of any format. */
hr_describe_fn hr_image_describe;

/* For the formats: sets the model from so many colours, which are in `palette`. */
void hr_stored_take_palette(hr_stored_image *image, int colors);
/* For the formats: spreads `count` samples of up to 8 bits, from sample `first` of a row on, over
 * bytes that are `step` apart. */
void hr_unpack_samples(uint8_t *out, size_t step, const uint8_t *row, int bits, size_t first,
                       size_t count);

/* The channels that channels=keep gives. */
int hr_stored_channels(const hr_stored_image *image, bool mask);
/* 1 to 8, as in EXIF. */
int hr_stored_orientation(const hr_stored_image *image);
/* Refuses an image that cannot be given as the request wants it, and notes what would be lost. */
hr_status hr_stored_check(const hr_stored_image *image, const hr_decode_request *request,
                          hr_error *err);
/* Upright, and as the request wants it. NULL when out of memory. */
hr_image_source *hr_stored_source(const hr_stored_image *image, const hr_decode_request *request);
