/* Finding where blocks start, without decoding them. A state machine with no branches does it, so
 * that the processor can overlap several tracks, each of which is one long chain of loads. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/image/jpeg/frame.h"

#define HR_TRACKS 6
#define HR_LEAPS_IN_LOAD 3
/* The most leaps of one call, so that a track stays within the zeros after the coded data. */
#define HR_MOST_LEAPS 256
/* Marks the end of a block that has an invalid code, or too many coefficients. */
#define HR_BAD_BLOCK 0x80000000u

typedef struct hr_skipper hr_skipper;

/* State 0 is the start of an MCU. */
typedef struct hr_track {
    uint32_t position, state;
    uint32_t *ends; /* where the next block's end is noted; each leap may write here */
} hr_track;

/* NULL when out of memory. */
const hr_skipper *hr_skipper_create(const hr_frame *frame, hr_cpu_flags cpu, hr_arena *arena);
/* After so many blocks, the same tables come again. */
int hr_skipper_period(const hr_skipper *skipper);
/* Leaps come HR_LEAPS_IN_LOAD at a time. Each passes over a few symbols, and ends one block at
 * most. A track may be listed twice. */
void hr_skipper_run(const hr_skipper *skipper, hr_track *const tracks[HR_TRACKS], int leaps);
/* The end of the block that starts there, and is that many blocks into the period. */
uint32_t hr_skipper_block_end(const hr_skipper *skipper, uint32_t position, int phase);
