/* The first records of a source, read in silence and in file order, to see what they are. */
#pragma once

#include "cli/output/values.h"

#define CLI_PREVIEW_RECORDS 64

typedef struct cli_preview {
    hr_batch *samples[CLI_PREVIEW_RECORDS]; /* batches of one */
    int count;
    int skipped;
    bool failed;
    hr_error error; /* the failure, or else the first skip */
    char format[32];
    char notes[4096]; /* the first of them */
} cli_preview;

/* Reads at most `records`, with `chain` in place of the options' own. Free it afterwards. */
void cli_preview_read(cli_preview *preview, hr_reader_options options, const char *chain,
                      int records);
void cli_preview_free(cli_preview *preview);

static inline cli_sample cli_preview_at(const cli_preview *preview, int sample, const char *field)
{
    return cli_sample_at(hr_batch_get(preview->samples[sample], field), 0);
}

/* Whether most of the records were good: a few bad ones do not make the chain a wrong one. */
static inline bool cli_preview_works(const cli_preview *preview)
{
    return preview->count > preview->skipped;
}
