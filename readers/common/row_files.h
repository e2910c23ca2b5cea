/* Addressable sources whose files each hold a known number of rows. */
#pragma once

#include "readers/common/inputs.h"

typedef struct hr_row_file {
    int64_t start;  /* of its first row */
    int64_t rows;   /* that are there in full */
    hr_error *tail; /* if set, one bad record follows them */
} hr_row_file;

/* A reader's own struct starts with this one. */
typedef struct hr_row_files {
    hr_source source;
    hr_inputs inputs;
    hr_row_file *files;
    int64_t *first_row; /* by file, and the source's count at the end */
} hr_row_files;

/* The caller sets `ops` first. `examine` fills the file's hr_row_file. */
hr_status hr_row_files_open(hr_row_files *source, const hr_source_request *request,
                            hr_examine_fn examine, hr_error *err);
void hr_row_files_close(hr_source *source);
void hr_row_files_locate(hr_source *source, const hr_record *record, bool as_key,
                         hr_location *location);

/* For `examine`. Inflates a compressed file; damage in it becomes the tail. A file with no header
 * can start with any bytes, so with `raw` its name must agree that it is gzip, zlib or zstd. */
hr_status hr_row_files_inflate(hr_row_files *source, int64_t file, bool raw, hr_error *err);
/* For `examine`. The first reason stays. */
HR_PRINTF(4, 5)
hr_status hr_row_files_end_badly(hr_row_files *source, int64_t file, hr_error *err,
                                 const char *format, ...);
/* For `examine`: rows of `size` bytes from `start` to the file's end. */
hr_status hr_row_files_fill_file(hr_row_files *source, int64_t file, int64_t start, int64_t size,
                                 hr_error *err);
hr_status hr_row_files_check_size(const hr_row_files *source, uint64_t size, hr_error *err);

/* Where a record is, or why it is bad. */
hr_status hr_row_files_find(const hr_row_files *source, const hr_record *record, int64_t *file,
                            int64_t *row, hr_error *err);
/* Sets a slot to the bytes at an offset. `shape` is as for hr_sample_view(). */
hr_status hr_row_files_fetch(const hr_row_files *source, int64_t file, int64_t offset,
                             hr_sample *sample, int slot, const int64_t *shape, hr_error *err);
