/* Makes valid FLAC files in which every choice that the format leaves is drawn at random. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

#define MOST_FLAC_BLOCKS 24

typedef struct flac_file {
    hr_buf bytes;
    hr_buf samples; /* int32_t, interleaved */
    int rate, channels, bits, frames;
    bool states_length;
    int block_count;
    /* Each has one more entry, for the end. */
    size_t block_offsets[MOST_FLAC_BLOCKS + 1];
    int block_firsts[MOST_FLAC_BLOCKS + 1];
} flac_file;

flac_file write_random_flac(uint64_t seed, int largest_block);
void free_flac_file(flac_file *file);
/* Bit by bit, as the format defines it. */
uint16_t flac_crc16(const uint8_t *data, size_t size);
