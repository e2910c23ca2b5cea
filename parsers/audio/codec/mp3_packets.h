/* Where the packets of an MPEG audio stream lie, and what they decode to. The standard calls them
 * frames, which here are the moments of a waveform. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

/* Eight packets of any layer make a whole number of turns of a decoder's ring of 512 frames. One
 * that starts at a group therefore sums in the order of one that started at the stream's start. */
#define HR_MP3_GROUP_PACKETS 8

typedef struct hr_mp3_stream {
    int rate, channels;
    int packet_frames;
    int64_t packets;      /* without the one that holds a Xing header */
    const size_t *groups; /* where in the file each starts */
    /* What the encoder was given: so many frames, after the first `delay`. */
    int64_t delay, frames;
} hr_mp3_stream;

/* Fails if a packet is cut off or missing, or if other bytes lie between two. */
hr_status hr_mp3_find_packets(hr_bytes file, hr_arena *arena, hr_mp3_stream *stream, hr_error *err);
/* The first packet from `offset` on, where one of those starts or ends. */
hr_bytes hr_mp3_packet_at(hr_bytes file, size_t offset);
/* Whether its first bytes are several packets, each where the one before it ends. */
bool hr_mp3_starts_with_packets(hr_bytes record);
