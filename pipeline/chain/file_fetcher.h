/* Takes records only so far through a chain as it takes to read the files that they name. That
 * warms a cache for the seat which will parse them. */
#pragma once

#include "pipeline/chain/sample_runner.h"

/* One thread's. Zeroed at first. */
typedef struct hr_file_fetcher {
    hr_sample_runner *runner;
    int first_read; /* the runner reads the files of the steps from this one on */
} hr_file_fetcher;

/* Reads a record and its files, and adds their size to `*bytes`. Where the chain has kept its
 * sample, the files that this came from are only examined. Bad content is no failure. */
hr_status hr_file_fetcher_fetch(hr_file_fetcher *fetcher, const hr_chain *chain,
                                const hr_record *record, uint64_t epoch_key, int64_t *bytes,
                                hr_error *err);
/* Frees the room that the last record took. */
void hr_file_fetcher_trim(hr_file_fetcher *fetcher);
void hr_file_fetcher_free(hr_file_fetcher *fetcher);

/* Sets the chain's `names_files` and `names_urls` from a few of its rows, while it is compiled. */
hr_status hr_survey_named_files(hr_chain *chain, hr_error *err);
