/* What the JPEG decoder asks of its chain: a seek store, and counters that show how well it serves.
 */
#pragma once

#include "core/step/counter.h"
#include "io/store/seek_store.h"
#include "parsers/image/codecs/codec.h"

/* How a JPEG was decoded. */
typedef enum hr_jpeg_route {
    HR_JPEG_INDEXED,
    HR_JPEG_SCANNED, /* it had no index yet */
    HR_JPEG_LIBJPEG,
    HR_JPEG_ROUTES
} hr_jpeg_route;

struct hr_jpeg_seeking {
    hr_seek_store *store; /* NULL if indexes are turned off */
    hr_step_counter *routes[HR_JPEG_ROUTES];
    hr_step_counter *gathered_bytes;
};
