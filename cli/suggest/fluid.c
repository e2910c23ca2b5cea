/* Guessing the names of a Fluid record's tensors, which it does not store. */
#include "cli/suggest/content.h"
#include "cli/suggest/hints.h"

#include <stdlib.h>
#include <string.h>

/* A record starts with that number. */
static uint32_t count_tensors(const cli_preview *records)
{
    const hr_media_info *fluid = cli_usual_content(records, "data");
    uint32_t count = 0;
    for (int i = 0; i < records->count && !count; i++) {
        cli_sample record = cli_preview_at(records, i, "data");
        if (cli_content_of(record.data, record.count) == fluid)
            memcpy(&count, record.data, sizeof count);
    }
    return count;
}

void cli_suggest_for_fluid(cli_suggestion *suggestion, hr_reader_options options,
                           const cli_preview *records)
{
    uint32_t count = count_tensors(records);
    cli_text names = {0};
    /* One or two tensors are usually data and its label. */
    if (count <= 2)
        cli_add(&names, count == 1 ? "data" : "data, label");
    else
        for (uint32_t i = 0; i < count; i++) cli_add(&names, "%sfield%u", i ? ", " : "", i);
    char *plain = cli_format("lod_tensors(%s)", names.data);
    char *batched = cli_format("lod_tensors(%s, batched=true)", names.data);
    if (!cli_try_decoder(suggestion, options, "Fluid tensors", plain))
        cli_try_decoder(suggestion, options, "batches of Fluid tensors", batched);
    free(plain);
    free(batched);
    cli_text_free(&names);
}
