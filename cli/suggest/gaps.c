/* Advice for a table whose first records have gaps. */
#include "cli/suggest/suggest.h"

#include <math.h>
#include <string.h>

#define FILL "fill_missing(0)"

static bool has_nan(const cli_preview *rows)
{
    for (int i = 0; i < rows->count; i++) {
        for (int field = 0; field < hr_batch_field_count(rows->samples[i]); field++) {
            if (strcmp(hr_batch_field_name(rows->samples[i], field), "label") == 0) continue;
            cli_sample sample = cli_sample_at(cli_field(rows->samples[i], field), 0);
            for (size_t at = 0; sample.dtype >= HR_FLOAT16 && at < sample.count; at++)
                if (isnan(cli_element(sample.dtype, sample.data, at))) return true;
        }
    }
    return false;
}

static bool fills_rows(hr_reader_options options, const char *chain, int skipped)
{
    cli_preview filled;
    cli_preview_read(&filled, options, chain, CLI_PREVIEW_RECORDS);
    bool helps = filled.count && filled.skipped < skipped;
    cli_preview_free(&filled);
    return helps;
}

const char *cli_chain_for_gaps(hr_reader_options options)
{
    static const char chain[] = "fill_missing(nan, integer=0, keep=[])";
    cli_preview rows;
    cli_preview_read(&rows, options, NULL, CLI_PREVIEW_RECORDS);
    bool helps = rows.skipped && fills_rows(options, chain, rows.skipped);
    cli_preview_free(&rows);
    return helps ? chain : NULL;
}

/* A chain that gives NaN works, so it stays as it is. */
void cli_suggest_for_gaps(cli_suggestion *suggestion, hr_reader_options options)
{
    cli_text chain = {0};
    cli_add(&chain, "%s", cli_string(&suggestion->decoder));
    cli_add_step(&chain, FILL);
    cli_preview rows;
    cli_preview_read(&rows, options, suggestion->decoder.data, CLI_PREVIEW_RECORDS);
    bool needs_fill = rows.skipped && fills_rows(options, chain.data, rows.skipped);
    if (needs_fill) cli_add(&suggestion->chain, "%s", chain.data);
    if (needs_fill || has_nan(&rows))
        cli_add(&suggestion->advice,
                "%sthe table has gaps, which the step " FILL " fills; for the columns' means, run "
                "'headrace stats -o stats.json', and put standardize(\"stats.json\") before it",
                suggestion->advice.size ? "; " : "");
    cli_preview_free(&rows);
    cli_text_free(&chain);
}
