/* The layout of a FLAC stream (RFC 9639). What it calls a frame is a block here, since a frame is
 * one value of each channel in all other audio code. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

#define HR_FLAC_MOST_CHANNELS 8

/* How two channels are stored. The side is left minus right, and the mid is their average. */
typedef enum hr_flac_pairing {
    HR_FLAC_APART,
    HR_FLAC_LEFT_SIDE,
    HR_FLAC_SIDE_RIGHT,
    HR_FLAC_MID_SIDE,
} hr_flac_pairing;

typedef struct hr_flac_block {
    int64_t first;       /* its first frame */
    size_t offset;       /* in the stream's bytes */
    int count;           /* of frames */
    uint8_t header_size; /* its subframes follow */
    uint8_t pairing;
} hr_flac_block;

typedef struct hr_flac_stream {
    hr_bytes bytes; /* from the first block to the end of the file */
    int rate, channels, bits;
    bool blocks_may_vary;
    int64_t stated_frames; /* 0 if the encoder did not know */

    hr_flac_block *blocks;
    size_t block_count;
    int largest_block;
    int64_t frames; /* up to the end of those blocks */
} hr_flac_stream;

hr_status hr_flac_read_metadata(hr_flac_stream *stream, hr_bytes file, hr_error *err);
/* Lists blocks afresh without decoding them, as far as their checksums are right: from one that
 * starts at or before frame `first`, to the first that starts at or after `end`. The last is not
 * checked, since only its subframes tell where it ends. Unless `first` is 0, it believes the
 * numbers in the blocks' headers. */
hr_status hr_flac_list_blocks(hr_flac_stream *stream, int64_t first, int64_t end, hr_arena *arena,
                              hr_error *err);
/* Fails unless the stream may end at `end`, the offset after the last block. */
hr_status hr_flac_check_rest(const hr_flac_stream *stream, size_t end, hr_error *err);
/* "the FLAC file is <fault> at <so many> seconds" */
hr_status hr_flac_fail_at(const hr_flac_stream *stream, const char *fault, int64_t frame,
                          hr_error *err);
