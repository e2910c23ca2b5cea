/* Numbers in text, of any type: exact or refused for integers, correctly rounded for floats. */
#pragma once

#include "core/tensor/dtype.h"
#include "parsers/text/scan.h"

typedef enum hr_number_result {
    HR_NUMBER_OK,
    HR_NUMBER_INVALID,
    HR_NUMBER_OUT_OF_RANGE,
    HR_NUMBER_NOT_WHOLE,
    HR_NUMBER_ROUNDED /* the value is stored, but it was a whole number and has lost digits */
} hr_number_result;

/* Reads all of `text`, which HR_PAD readable bytes follow. `point` is the decimal mark. Integers
 * may be written as 3.0 or 1e3, and floats as nan or inf. 16-bit floats are not among the types. */
hr_number_result hr_read_number(hr_bytes text, uint8_t point, hr_dtype dtype, void *output);

/* HR_EDATA, with a message such as "\"abc\" is not a number". */
hr_status hr_number_fail(hr_number_result result, hr_bytes text, hr_dtype dtype, hr_error *err);

/* Fails with HR_EINVAL for a type that hr_read_number() lacks. */
hr_status hr_check_number_type(hr_dtype dtype, hr_error *err);

/* Reads cell number `index` into `output`. */
typedef hr_status hr_cell_reader(const void *context, hr_bytes cell, size_t index, void *output,
                                 hr_error *err);

/* How to read a run of cells: with a kernel where one fits, and the rest one by one. */
typedef struct hr_cell_run {
    hr_number_kernel *kernel; /* may be NULL */
    hr_cell_reader *read;
    size_t item_size;
    uint8_t point;
    bool empty_is_zero;
} hr_cell_run;

hr_cell_run hr_cell_run_for(const hr_scan *scan, hr_dtype dtype, hr_cell_reader *read);

/* Reads `count` cells from number `first` on. */
static inline hr_status hr_read_cells(const hr_cell_run *run, const void *context,
                                      const uint8_t *text, const hr_span *cells, size_t first,
                                      size_t count, void *output, hr_error *err)
{
    for (size_t done = 0; done < count; done += HR_SCAN_GROUP) {
        size_t n = HR_MIN(count - done, HR_SCAN_GROUP), at = first + done;
        uint8_t *to = (uint8_t *)output + done * run->item_size;
        uint64_t left = run->kernel
                            ? run->kernel(text, cells + at, n, to, run->point, run->empty_is_zero)
                            : UINT64_MAX >> (HR_SCAN_GROUP - n);
        for (; left; left &= left - 1) {
            size_t i = (size_t)__builtin_ctzll(left);
            hr_status status = run->read(context, hr_span_bytes(text, cells[at + i]), at + i,
                                         to + i * run->item_size, err);
            if (status) return status;
        }
    }
    return HR_OK;
}
