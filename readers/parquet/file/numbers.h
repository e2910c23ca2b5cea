/* From the stored values of a column to the numbers of its field. */
#pragma once

#include "readers/parquet/file/schema.h"

/* Writes exactly `count` items. The values must not be a dictionary's indices. */
hr_status hr_parquet_read_numbers(const hr_parquet_column *column, hr_values *values, size_t count,
                                  void *to, hr_error *err);
