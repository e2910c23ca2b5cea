/* The timed loop of `bench`. */
#pragma once

#include "cli/common/feed.h"

#define CLI_MOST_STAGES 64

/* Running totals at one moment, or the difference of two. */
typedef struct cli_tally {
    double wall, cpu, stalled;
    double serial; /* work that only one thread at a time can do */
    double queued; /* for a core; NaN if the system does not tell */
    int64_t samples, batches, bytes, skipped;
    int64_t jpegs_indexed, jpegs_scanned, jpegs_other;
    double stages[CLI_MOST_STAGES];
    size_t stage_count;
} cli_tally;

typedef struct cli_bench {
    cli_feed feed;
    double seconds, step_seconds;
    bool simulates_trainer, reads_urls;
    int64_t warmup_epochs;
    int64_t epochs_done, samples_before_epoch;
    double stalled; /* in hr_reader_next(), so far */
    double opened, first_batch_seconds;
    cli_tally measured;
} cli_bench;

/* Opens the feed, which the caller closes, and fills `measured`. */
cli_exit cli_bench_measure(cli_bench *job, hr_reader_options options);
