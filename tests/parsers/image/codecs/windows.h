/* Bare windows of a PNG or a WebP, beside what its library makes of the whole file. */
#pragma once

#include "parsers/image/codecs/verdicts.h"
#include "tests/parsers/image/photos.h"

typedef hr_status open_fn(const hr_decode_request *request, hr_image_source **source,
                          hr_bytes *exif, hr_error *err);

typedef struct decoding {
    hr_status status;
    hr_error error;
    photo image; /* RGB, even of a mask. Free its pixels. */
    hr_bytes exif;
} decoding;

/* A window with no width is the whole image. The request needs no kernels and no arena. */
decoding decode_window(open_fn *open, hr_decode_request request, hr_rect window);
/* One that often touches a side or is thin. */
hr_rect draw_window(int width, int height, hr_rng *rng);

/* A store of verdicts with room for all. It must not be moved. */
typedef struct lone_verdicts {
    hr_seek_store *store;
    _Atomic int64_t room;
} lone_verdicts;

hr_seek_store *lone_verdicts_open(lone_verdicts *lone);
/* Returns whether it had kept any. */
bool lone_verdicts_close(lone_verdicts *lone);

/* Decodes windows on every tier, as a first and as a later epoch would. Returns how one of them
 * differs from `whole`, or NULL. `*was_kept` says whether the file got a verdict. */
const char *compare_windows(open_fn *open, hr_decode_request request, const decoding *whole,
                            hr_rng *rng, bool *was_kept);
