/* A reader as the commands use one: it reports its own failures, notes and skips. */
#pragma once

#include "cli/common/cli.h"

typedef struct cli_feed {
    hr_reader *reader;
    cli_exit result;     /* CLI_OK until something fails */
    hr_error error;      /* the library's reason, if it was the one to fail */
    int64_t samples;     /* so far, padding included */
    int64_t expected;    /* for the progress bar; negative if unknown */
    int64_t skips_named; /* so many more skips are named on stderr */
    size_t notes_shown;  /* bytes of the reader's notes */
} cli_feed;

/* A copy of the reader options among the arguments, for the command to adjust. */
hr_reader_options cli_options(const cli_arguments *arguments);
bool cli_has_chain(const hr_reader_options *options);
/* Whether each source of a mixture is read with its own format and chain. */
bool cli_mixes_apart(const hr_reader_options *options);
/* Source number `index`, or NULL past the last. */
const char *cli_source(const hr_reader_options *options, size_t index);
/* Options for a command that looks at every sample: refuses endless epochs unless `may_be_endless`,
 * and batches that would not be in the host's memory. */
cli_exit cli_options_for_pass(const cli_arguments *arguments, bool may_be_endless,
                              hr_reader_options *options);

/* The feed must stay where it is, and be closed whether or not this succeeds. */
cli_exit cli_feed_open(cli_feed *feed, hr_reader_options options);
/* Opens a closed feed on the same source, whose notes it does not show again. */
cli_exit cli_feed_reopen(cli_feed *feed, hr_reader_options options);
/* NULL at the end of the data, after a failure, and after a signal to stop. */
hr_batch *cli_feed_next(cli_feed *feed);
void cli_feed_show_notes(cli_feed *feed);
/* Returns the feed's result. */
cli_exit cli_feed_close(cli_feed *feed);
