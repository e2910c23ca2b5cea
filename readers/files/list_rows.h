/* The rows and cells of a list of files. */
#pragma once

#include "core/media/media.h"

#define HR_LIST_CELLS 256

typedef struct hr_list_row {
    int64_t line;
    int count;                     /* at least 1; cells past HR_LIST_CELLS are left out */
    hr_bytes cells[HR_LIST_CELLS]; /* trimmed, and without their quotes */
} hr_list_row;

typedef struct hr_list_rows {
    const hr_media_kind *media; /* whose extensions show where a path ends */
    hr_bytes text;              /* that is left */
    int64_t line;
    /* With a space, a row is a path, which may hold spaces, and perhaps a last word. */
    uint8_t separator;
    bool every_space; /* parts cells instead */
    bool unescape;    /* doubled quotes, which writes to the text; else they stay doubled */
} hr_list_rows;

/* Finds the separator. */
hr_list_rows hr_list_start(const hr_media_kind *media, const char *path, hr_bytes text);
/* Passes over blank rows. False after the last. */
bool hr_list_next(hr_list_rows *rows, hr_list_row *row);

/* Whether the cell ends with the extension of some kind of media. */
bool hr_is_media_name(const hr_media_kind *media, hr_bytes cell);
