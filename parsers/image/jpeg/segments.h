/* A walk over the segments and scans of a JPEG. It stops at anything that is unusual, or that
 * libjpeg might read in another way. */
#pragma once

#include "parsers/image/jpeg/frame.h"

/* Where the segments so far define things. */
typedef struct hr_segments {
    hr_bytes rest; /* of the file */
    int scans;     /* found so far */
    bool progressive, may_be_rgb;
    const uint8_t *components; /* three bytes each: name, sampling and quantisation table */
    const uint8_t *quantisation[4];
    const uint8_t *huffman[2][4]; /* for DC and for AC, as hr_huffman_init() takes them */
} hr_segments;

/* Also gives an empty frame, for the walk to fill in. */
hr_jpeg_result hr_segments_open(hr_segments *segments, hr_bytes file, hr_arena *arena,
                                hr_frame **frame);
/* Reads up to the next scan's data, and gives the body of its header. The frame then has its sizes,
 * its quantisers and that scan's restart interval. */
bool hr_segments_find_scan(hr_segments *segments, hr_frame *frame, hr_bytes *header);
/* Copies that data without stuffed bytes and markers, and notes where each restart interval ends,
 * in bits from the start of the copy. `*out` needs room for the rest of the file and 64 bytes. */
bool hr_segments_unstuff(hr_segments *segments, const hr_jpeg_kernels *kernels, uint8_t **out,
                         uint32_t *ends, size_t intervals);
/* Whether the end marker comes next. */
bool hr_segments_at_end(const hr_segments *segments);
