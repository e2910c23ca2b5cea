#include "cli/suggest/preview.h"

#include "cli/common/feed.h"

static void count_skip(void *data, const hr_error *why)
{
    cli_preview *preview = data;
    if (!preview->skipped++) preview->error = *why;
}

void cli_preview_read(cli_preview *preview, hr_reader_options options, const char *chain,
                      int records)
{
    *preview = (cli_preview){0};
    if (!cli_mixes_apart(&options)) options.weights = NULL;
    hr_reader *reader =
        low_level_reader(.source = options.source, .sources = options.sources,
                         .weights = options.weights, .weight_count = options.weight_count,
                         .weights_by = options.weights_by, .source_chains = options.source_chains,
                         .source_formats = options.source_formats, .names = options.names,
                         .format = options.format, .encoding = options.encoding,
                         .classes = options.classes, .threads = options.threads,
                         .max_record_bytes = options.max_record_bytes,
                         .max_pixels = options.max_pixels, .parser_chain = chain, .limit = records,
                         .shard = "none", .on_error = "skip", .on_skip = count_skip,
                         .on_skip_data = preview, .error = &preview->error);
    preview->failed = !reader;
    if (!reader) return;
    snprintf(preview->format, sizeof preview->format, "%s", hr_reader_get_stats(reader)->format);
    hr_status status = HR_OK;
    while (status == HR_OK && preview->count < records) {
        status = hr_reader_next(reader, &preview->samples[preview->count], &preview->error);
        preview->count += status == HR_OK;
    }
    preview->failed = status < 0;
    snprintf(preview->notes, sizeof preview->notes, "%s", hr_reader_get_stats(reader)->notes);
    hr_reader_close(reader);
}

void cli_preview_free(cli_preview *preview)
{
    while (preview->count) hr_batch_release(preview->samples[--preview->count]);
}
