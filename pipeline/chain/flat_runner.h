/* One thread's state for running many records through a chain at once (core/step/flat.h). It gives
 * the rows that an hr_sample_runner would, and leaves all that is unusual to one. */
#pragma once

#include "core/step/flat.h"
#include "pipeline/chain/chain.h"

typedef struct hr_flat_runner hr_flat_runner;

/* Whether the source and all steps of a started chain can work that way. */
bool hr_chain_is_flat(const hr_chain *chain);
/* NULL when out of memory. */
hr_flat_runner *hr_flat_runner_create(const hr_chain *chain);
void hr_flat_runner_free(hr_flat_runner *runner);

/* Adds a row for each of the first HR_FLAT_SAMPLES of `left` records, or for all if they are fewer.
 * They are `stride` apart. False if they must go one by one, and the rows are then as before.
 * `times` is as in an hr_sample_runner, or NULL; it gets the time of one mean record. */
bool hr_flat_runner_parse(hr_flat_runner *runner, const hr_record *records, int64_t stride,
                          size_t left, hr_rows *rows, int64_t *times);
