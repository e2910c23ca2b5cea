/* A program's feeds, loaded from .npy files. */
#pragma once

#include "cli/output/report.h"

/* Zeroed is empty. */
typedef struct cli_run_feeds {
    hr_feed *items;
    size_t count;
    hr_batch **batches; /* what the items point into */
    size_t batch_count;
} cli_run_feeds;

/* `given` holds NAME=FILE or FILE, and ends with NULL. Free the feeds after a failure too. */
cli_exit cli_run_feeds_load(cli_run_feeds *feeds, const char *const *given);
void cli_run_feeds_free(cli_run_feeds *feeds);
