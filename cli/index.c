#include "index.h"

#include "feed.h"
#include "json.h"
#include "suggest.h"

#include <inttypes.h>
#include <stdlib.h>

static void note_progress(void *data, const hr_index_progress *progress)
{
    cli_index *index = data;
    index->totals = *progress;
    if (progress->index_bytes) index->path = cli_format("%s", progress->path);
    cli_progress(progress->samples, (double)progress->samples / (double)progress->records);
}

static void name_skip(void *data, const hr_error *why)
{
    (void)data;
    cli_warn("skipped %s", why->message);
}

cli_exit cli_index_jpegs(hr_reader_options options, cli_index *index)
{
    hr_error err;
    options.on_skip = name_skip;
    hr_status status = hr_index_jpegs(&options, note_progress, index, &err);
    cli_progress_clear();
    return status ? cli_fail_with(&err) : CLI_OK;
}

void cli_print_index(const cli_index *index)
{
    const hr_index_progress *totals = &index->totals;
    if (!index->path) {
        cli_print_row("indexed",
                      "none of %" PRId64 " JPEGs in %" PRId64 " samples, so nothing is written",
                      totals->jpegs, totals->samples);
        return;
    }
    cli_print_row("indexed", "%" PRId64 " of %" PRId64 " JPEGs, in %.2f MB: %.1f%% of their size",
                  totals->indexed, totals->jpegs, (double)totals->index_bytes / 1e6,
                  100 * (double)totals->index_bytes / (double)totals->jpeg_bytes);
    cli_print_row("index", "%s", index->path);
}

static void print_json(const cli_index *index)
{
    json_open(NULL, '{');
    json_integer("samples", index->totals.samples);
    json_integer("jpegs", index->totals.jpegs);
    json_integer("indexed", index->totals.indexed);
    json_integer("jpeg_bytes", index->totals.jpeg_bytes);
    json_integer("index_bytes", index->totals.index_bytes);
    json_string("jpeg_index", index->path);
    json_close();
}

static cli_exit run(const cli_arguments *arguments)
{
    hr_reader_options options = cli_options(arguments);
    cli_suggestion suggestion = {0};
    if (!options.parser_chain && !options.parser) suggestion = cli_suggest(options);
    if (suggestion.format.size) options.format = suggestion.format.data;
    if (suggestion.decoder.size) options.parser_chain = suggestion.decoder.data;
    cli_index index = {0};
    cli_exit result = cli_index_jpegs(options, &index);
    if (!result) (arguments->json ? print_json : cli_print_index)(&index);
    free(index.path);
    cli_suggestion_free(&suggestion);
    return result;
}

const cli_command cli_command_index = {
    .name = "index",
    .operands = "SOURCE...",
    .summary = "Store the seek indexes of JPEGs, so that first epochs are as fast as later ones",
    .details = "Writes a file in the user's cache folder, where readers of that source find it, or "
               "the file that --jpeg-index names. The source is not changed. With no chain it "
               "looks for JPEGs as 'peek' would.",
    .reads = true,
    .run = run,
};
