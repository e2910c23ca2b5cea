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

static bool has_gaps(hr_reader_options options, const char *decoder, const char *filling)
{
    cli_preview rows, filled = {0};
    cli_preview_read(&rows, options, decoder, CLI_PREVIEW_RECORDS);
    if (rows.skipped) cli_preview_read(&filled, options, filling, CLI_PREVIEW_RECORDS);
    bool found = has_nan(&rows) || (filled.count && filled.skipped < rows.skipped);
    cli_preview_free(&rows);
    cli_preview_free(&filled);
    return found;
}

void cli_suggest_for_gaps(cli_suggestion *suggestion, hr_reader_options options)
{
    cli_text chain = {0};
    cli_add(&chain, "%s", cli_string(&suggestion->decoder));
    cli_add_step(&chain, FILL);
    if (has_gaps(options, suggestion->decoder.data, chain.data)) {
        cli_add(&suggestion->chain, "%s", chain.data);
        cli_add(&suggestion->advice,
                "%sthe table has gaps; to fill them with means, run 'headrace stats -o stats.json' "
                "on it, and put standardize(\"stats.json\") before " FILL,
                suggestion->advice.size ? "; " : "");
    }
    cli_text_free(&chain);
}
