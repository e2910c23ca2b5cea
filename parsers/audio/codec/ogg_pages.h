/* What the pages of an Ogg file tell without decoding it (RFC 3533, and RFC 7845 for Opus). */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

/* Opus counts its granules at this rate, and Vorbis at the stream's own. */
#define HR_OPUS_GRANULE_RATE 48000

typedef struct hr_ogg_survey {
    const char *name; /* "Vorbis", "Opus" or "Ogg FLAC", of which only the size is told */
    bool is_opus;
    size_t size;           /* to the end of the last page, which a tag may follow */
    int64_t most_granules; /* that its packets can hold */
    int64_t tail_granules; /* of its last two pages */
    /* Whether each page's granule position is the sum of the packets so far, which seeking needs.
     * Files that were cut or taken from another container often have other positions. */
    bool is_regular;
} hr_ogg_survey;

/* Fails for another codec, for several streams, and for a page that is missing or damaged. */
hr_status hr_ogg_survey_pages(hr_bytes file, hr_ogg_survey *survey, hr_error *err);
/* Copies what the surveyed pages hold, without their headers, and returns its size. */
size_t hr_ogg_join_pages(hr_bytes pages, uint8_t *out);
bool hr_starts_ogg_flac(hr_bytes file);
