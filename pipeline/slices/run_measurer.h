/* Measuring the records of a slice on a seat of the pool, so that `bucket_by` can sort them. */
#pragma once

#include "pipeline/slices/run_parser.h"
#include "pipeline/slices/sorter.h"

/* Does a sorter's job of measuring. */
void hr_run_parser_measure(hr_run_parser *parser, hr_workload *workload, hr_sorter_job *job);
/* Frees the room that measuring took. */
void hr_run_parser_trim(hr_run_parser *parser);
/* Measures the record at `offset` in the slice. */
hr_status hr_run_parser_measure_record(hr_run_parser *parser, const hr_workload *workload,
                                       const hr_order_slice *slice, int64_t offset, double *value,
                                       hr_error *err);
