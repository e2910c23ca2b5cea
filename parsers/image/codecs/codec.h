/* Image files as sources of pixels. Whether a file is bad never depends on the window read. */
#pragma once

#include "core/base/bytes.h"
#include "parsers/image/picture.h"

struct hr_binder;
struct hr_notes;
struct hr_seek_store;
typedef struct hr_jpeg_seeking hr_jpeg_seeking;

typedef struct hr_decode_request {
    hr_bytes file;
    int64_t max_pixels;
    bool verify;           /* decode all of it, and refuse any damage */
    bool exif;             /* turn it upright */
    bool fast;             /* a JPEG may be shrunk while it is decoded */
    bool mask;             /* no lossy format will do, and indices or levels are kept as they are */
    bool as_first_release; /* what that refused is bad */
    /* With dtype=keep and channels=keep, what every image must have. Otherwise 0. */
    hr_dtype kept_dtype;
    int kept_channels;
    struct hr_notes *notes; /* may be NULL */
    /* If set, it gets the EXIF orientation, also without `exif`. */
    int *orientation;
    hr_cpu_flags cpu;
    const hr_jpeg_seeking *seeking; /* may be NULL */
    struct hr_seek_store *verdicts; /* may be NULL */
    uint64_t id;                    /* of the record */
    const hr_image_kernels *kernels;
    hr_arena *arena; /* holds the source */
} hr_decode_request;

/* Opens a file of any format, by its content. */
hr_status hr_image_open(const hr_decode_request *request, hr_image_source **source, hr_error *err);

/* For the formats. Each sets `exif` to the file's TIFF structure, if the request wants it. */
hr_status hr_jpeg_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                       hr_error *err);
hr_status hr_png_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                      hr_error *err);
hr_status hr_webp_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                       hr_error *err);
hr_status hr_image_check_size(const hr_decode_request *request, int64_t width, int64_t height,
                              hr_error *err);

extern const struct hr_seek_kind hr_jpeg_seek_kind;
/* Asks the chain for what a request's `seeking` holds. It lasts as long as the chain. */
hr_status hr_jpeg_bind(struct hr_binder *binder, const hr_jpeg_seeking **seeking, hr_error *err);
/* Gives the render its window of a JPEG, through libjpeg-turbo. */
hr_status hr_libjpeg_read(hr_bytes file, bool verify, int factor, hr_render *render,
                          hr_arena *arena, hr_error *err);

/* For a JPEG whose end is in doubt: how many of its bytes hold all of its pixels. 0 if some are
 * missing or damaged. This costs most of a decoding. */
hr_status hr_libjpeg_measure(hr_bytes file, size_t *size, hr_error *err);

/* 1 to 8; 1 if the tag is missing or damaged. */
int hr_exif_orientation(hr_bytes tiff);
/* `stored` as it looks upright. NULL when out of memory. */
hr_image_source *hr_upright_source(hr_image_source *stored, int orientation,
                                   const hr_image_kernels *kernels, hr_arena *arena);
