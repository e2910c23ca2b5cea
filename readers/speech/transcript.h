/* A text file with a line for each utterance: its id, white space, and what is said. */
#pragma once

#include "core/source/source.h"

#define HR_MAX_TRANSCRIPT_BYTES (16 << 20)

typedef struct hr_transcript_line {
    hr_bytes id, text;
    size_t number; /* from 1 */
} hr_transcript_line;

/* All of the file as UTF-8, in memory for hr_free(). One that cannot be read is HR_EDATA. */
hr_status hr_transcript_read(const hr_settings *settings, const char *path, hr_bytes *text,
                             hr_error *err);

/* Appends an hr_transcript_line for each line that is not blank, in the order of their ids. False
 * when out of memory. */
bool hr_transcript_split(hr_bytes text, hr_buf *lines);

/* Bytewise. */
int hr_compare_ids(hr_bytes a, hr_bytes b);
