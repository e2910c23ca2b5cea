/* The loops over a scan's codes. They are plain C, which each tier compiles for its instructions.
 *
 * A scan that refines AC is a mix of codes, for coefficients that stop being zero, and of one
 * correction bit for each coefficient that was nonzero before. To follow it, a block needs only a
 * mask of those. The correction bits are put aside, and added later for many blocks at once. */
#pragma once

#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/jpeg/progressive/script.h"

/* The blocks that one inverse DCT takes. */
typedef struct hr_block_group {
    hr_blocks blocks;
    /* By scan's `refinement` and by lane: the correction bits, from the top. */
    uint64_t corrections[][HR_LANES];
} hr_block_group;

/* A block that scans are adding to. In the window, both pointers are to its lane of a group. */
typedef struct hr_open_block {
    uint64_t nonzero; /* a bit for each AC coefficient, in the order of coding */
    int16_t *coefficients;
    uint64_t *corrections;
} hr_open_block;

/* All that is needed to start decoding at a unit. */
typedef struct hr_scan_state {
    uint32_t position; /* in bits */
    int ended;         /* the coming blocks that an earlier code has ended: the EOB run */
    int dc[3];         /* the predictors, by component */
} hr_scan_state;

typedef struct hr_entropy_tables {
    /* By byte: the places of its ones, a byte each from the lowest, and how many there are. */
    uint64_t places[256];
    uint8_t counts[256];
    /* From a block's first coefficient to each, in the order of coding. */
    uint16_t offsets[64];
} hr_entropy_tables;

/* Neighbouring units of one row and one restart interval. */
typedef struct hr_unit_span {
    const hr_jpeg_scan *scan;
    hr_open_block *blocks[6]; /* of the first unit, by member */
    int count;
    bool in_window; /* or else they are only passed over */
    const hr_entropy_tables *tables;
} hr_unit_span;

typedef struct hr_entropy_kernels {
    /* False at an invalid code or value, or past the scan's data. Any state does no worse, if its
     * position is within that data and `ended` is not negative. */
    bool (*decode)(const hr_unit_span *span, hr_scan_state *state);
    /* Adds the correction bits of a scan that refines AC. */
    void (*correct)(hr_block_group *group, const hr_jpeg_scan *scan);
} hr_entropy_kernels;

void hr_entropy_kernels_init(hr_entropy_kernels *kernels, hr_cpu_flags cpu);
void hr_entropy_tables_init(hr_entropy_tables *tables);
