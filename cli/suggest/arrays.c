/* Guessing whether the arrays of .npy samples can be stacked. */
#include "cli/suggest/hints.h"

#include <string.h>

static bool sizes_differ(const cli_preview *arrays, int first, int end)
{
    cli_sample model = cli_preview_at(arrays, 0, "array");
    for (int i = 1; i < arrays->count; i++) {
        cli_sample sample = cli_preview_at(arrays, i, "array");
        for (int d = first; d < CLI_MIN(end, model.rank); d++)
            if (sample.shape[d] != model.shape[d]) return true;
    }
    return false;
}

/* The chain ends with the decoder, perhaps with options. */
static void make_ragged(cli_text *chain)
{
    bool has_options = chain->data[chain->size - 1] == ')';
    chain->size -= has_options;
    cli_add(chain, "%sragged=true)", has_options ? ", " : "(");
}

void cli_suggest_for_npy(cli_suggestion *suggestion, hr_reader_options options,
                         const cli_preview *records)
{
    (void)records;
    cli_preview arrays;
    cli_preview_read(&arrays, options, suggestion->decoder.data, CLI_PREVIEW_RECORDS);
    bool has_arrays = arrays.count && hr_batch_get(arrays.samples[0], "array");
    const char *and = suggestion->advice.size ? "; " : "";
    if (!arrays.count)
        cli_add(&suggestion->advice, "%sthat fails on the first records: %s", and,
                arrays.error.message);
    else if (has_arrays && sizes_differ(&arrays, 1, HR_MAX_RANK))
        cli_add(&suggestion->advice,
                "%sthe arrays differ in shape, so resize or crop them, or read them one by one",
                and);
    else if (has_arrays && sizes_differ(&arrays, 0, 1))
        make_ragged(&suggestion->chain);
    cli_preview_free(&arrays);
}
