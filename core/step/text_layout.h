/* How a chain's first step tells a reader of text where its records are. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

/* Of one file. Zeroed, every line is a record. */
typedef struct hr_text_layout {
    size_t start; /* of the first record, within the head */
    /* If not 0, a cell that follows this byte or starts a record may hold line ends in quotes. */
    uint8_t separator;
    const void *context; /* goes to the step with each block; NULL if the file has no records */
} hr_text_layout;

/* The start of a file's text, as UTF-8 and without a BOM. HR_PAD readable bytes follow it. */
typedef struct hr_head {
    hr_bytes text;
    bool is_whole;
    bool is_longest; /* there will be no longer one */
} hr_head;

/* Called for each file in order, before any record is read. HR_END asks for a longer head.
 * What it keeps goes in `arena`. */
typedef hr_status hr_frame_fn(void *state, hr_head head, hr_arena *arena, hr_text_layout *layout,
                              hr_error *err);

/* Zeroed asks for nothing. */
typedef struct hr_framer {
    const char *name; /* of the step */
    hr_frame_fn *frame;
    void *state;
} hr_framer;

/* What may stand between a cell's quotes and its separators. */
static inline bool hr_is_cell_padding(uint8_t byte, uint8_t separator)
{
    return byte != separator && (byte == ' ' || byte == '\t');
}

/* The LFs, CRs and CRLFs in it. */
size_t hr_count_lines(hr_bytes text);

/* The quote that closes a cell whose content starts at `at`, or `end`. */
const uint8_t *hr_closing_quote(const uint8_t *at, const uint8_t *end);

/* The CR or LF that ends the row at `at`, or `end`. Quotes hide line ends only if they enclose a
 * whole cell, so a stray one spoils one line alone. Unless `is_last`, more text follows, and NULL
 * says that the answer depends on it. */
const uint8_t *hr_row_end(const uint8_t *at, const uint8_t *end, uint8_t separator, bool is_last);
