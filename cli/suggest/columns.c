/* Guesses for a reader that gives a field for each column of a table. */
#include "cli/suggest/hints.h"

#include <string.h>
#include <strings.h>

static bool is_label(const char *name)
{
    static const char *const names[] = {"label", "labels", "target", "class", "y"};
    for (size_t i = 0; i < CLI_COUNT(names); i++)
        if (strcasecmp(name, names[i]) == 0) return true;
    return false;
}

static bool works(hr_reader_options options, const char *chain)
{
    cli_preview trial;
    cli_preview_read(&trial, options, chain, CLI_PREVIEW_RECORDS);
    bool all_good = trial.count && !trial.skipped && !trial.failed;
    cli_preview_free(&trial);
    return all_good;
}

void cli_suggest_stack(cli_suggestion *suggestion, hr_reader_options options,
                       const cli_preview *records)
{
    const hr_batch *row = records->samples[0];
    const char *label = NULL;
    int features = 0;
    for (int i = 0; i < hr_batch_field_count(row); i++) {
        const char *name = hr_batch_field_name(row, i);
        if (!label && is_label(name))
            label = name;
        else
            features += !hr_tensor_lod_levels(cli_field(row, i));
    }
    /* Large integers, such as times and ids, would change as float32. */
    for (int wide = 0; features > 1 && wide < 2 && !suggestion->chain.size; wide++) {
        cli_text *chain = &suggestion->chain;
        cli_add(chain, "stack%s%s", label || wide ? "(" : "", label ? "keep=" : "");
        if (label) cli_add_literal(chain, label);
        if (wide) cli_add(chain, "%sdtype=float64", label ? ", " : "");
        if (label || wide) cli_add(chain, ")");
        if (!works(options, chain->data)) cli_text_free(chain);
    }
    if (suggestion->chain.size && !label)
        cli_add(&suggestion->advice, "%sstack(keep=COLUMN) splits off a label",
                suggestion->advice.size ? "; " : "");
}
