/* WebDataset's own reader inflates members that end in .gz; ours does when it is asked to. */
#include "cli/suggest/hints.h"

#include <stdlib.h>
#include <string.h>

void cli_suggest_tar_members(cli_suggestion *suggestion, hr_reader_options options,
                             const cli_preview *records)
{
    (void)options;
    const hr_batch *sample = records->samples[0];
    bool any = false;
    for (int i = 0; i < hr_batch_field_count(sample); i++) {
        const char *name = hr_batch_field_name(sample, i);
        size_t length = strlen(name);
        bool compressed = length > 3 && strcmp(name + length - 3, ".gz") == 0;
        char *plain = cli_format("%.*s", (int)(compressed ? length - 3 : length), name);
        cli_add(&suggestion->format, i ? ", " : "tar([");
        cli_add_literal(&suggestion->format, plain);
        free(plain);
        any |= compressed;
    }
    cli_add(&suggestion->format, "])");
    if (!any) cli_text_free(&suggestion->format);
}
