/* How a chain's first step tells a reader of text where its records are. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"
#include "core/notes/corrections.h"
#include "core/notes/notes.h"

/* Of one file. Zeroed, every line is a record. */
typedef struct hr_text_layout {
    size_t start; /* of the first record, within the head */
    /* If not 0, a cell that follows this byte or starts a record may hold line ends in quotes. */
    uint8_t separator;
    bool has_backslashes;   /* which escape quotes within quotes */
    const void *context;    /* goes to the step with each block; NULL if the file has no records */
    bool needs_longer_head; /* the rest is not known yet; never set for the longest head */
} hr_text_layout;

/* The start of a file's text, as UTF-8 and without a BOM. HR_PAD readable bytes follow it. */
typedef struct hr_head {
    hr_bytes text;
    bool is_whole;
    bool is_longest;    /* there will be no longer one */
    bool keeps_returns; /* a lone CR ends no line */
    const char *name;   /* for notes */
    hr_notes *notes;
    hr_corrections *corrections;
} hr_head;

/* Called for each file in order, before any record is read, and once more for a file of one
 * line that it has refused. What it keeps goes in `arena`. */
typedef hr_status hr_frame_fn(void *state, hr_head head, hr_arena *arena, hr_text_layout *layout,
                              hr_error *err);

/* Zeroed asks for nothing. */
typedef struct hr_framer {
    const char *name; /* of the step */
    hr_frame_fn *frame;
    void *state;
    bool takes_elements; /* as in its descriptor */
} hr_framer;
