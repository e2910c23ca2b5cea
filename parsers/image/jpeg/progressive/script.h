/* A progressive JPEG, taken apart. Each scan brings some bits of a band of coefficients: either the
 * DC coefficients of one or more components, or some AC coefficients of one. */
#pragma once

#include "parsers/image/jpeg/frame.h"
#include "parsers/image/jpeg/progressive/codes.h"

/* Encoders write about ten. A file with more is left to libjpeg-turbo, which has a limit too. */
#define HR_MOST_SCANS 64

/* A block of a unit. */
typedef struct hr_scan_member {
    int component;
    int x, y;              /* in blocks */
    int unit_width;        /* in blocks of that component */
    const hr_codes *codes; /* NULL where DC is refined, which takes one plain bit */
} hr_scan_member;

/* A scan is made of units, row by row. They are MCUs if it has several components, and else that
 * component's blocks, without those that only fill up an MCU. */
typedef struct hr_jpeg_scan {
    int first, last; /* coefficients, in the order of coding */
    int shift;       /* the bits below those of this scan */
    bool refines;    /* it adds one bit to earlier scans */
    int refinement;  /* if so, its number among those of its component's AC */

    int columns, rows; /* of units */
    int across, down;  /* units in an MCU */
    int member_count;
    hr_scan_member members[6];

    /* Without stuffed bytes and markers. HR_MCU_BYTES after it can be read. */
    const uint8_t *coded;
    uint32_t coded_bits;
    int interval;                  /* units between restarts; all of them if there is none */
    const uint32_t *interval_ends; /* in bits */
} hr_jpeg_scan;

typedef struct hr_script {
    hr_frame *frame;    /* for its sizes and quantisers */
    int refinements[3]; /* scans that refine AC, by component */
    int scan_count;
    hr_jpeg_scan scans[HR_MOST_SCANS];
} hr_script;

/* Declines unless the scans bring every bit of every coefficient once, in a valid order. So libjpeg
 * would not smooth any block. The script refers to the file. */
hr_jpeg_result hr_script_open(hr_bytes file, const hr_jpeg_kernels *kernels, hr_arena *arena,
                              hr_script **script);
