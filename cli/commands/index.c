#include "cli/commands/index.h"

#include "cli/common/feed.h"
#include "cli/output/json.h"
#include "cli/suggest/suggest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static void note_records(void *data, const hr_record_index_totals *totals)
{
    ((cli_index *)data)->records = *totals;
}

hr_status cli_index_records(hr_reader_options options, bool beside, cli_index *index, hr_error *err)
{
    return hr_index_records(&options, beside ? HR_INDEX_BESIDE : 0, note_records, index, err);
}

void cli_print_index(const cli_index *index)
{
    const hr_index_progress *totals = &index->totals;
    const hr_record_index_totals *records = &index->records;
    if (records->files)
        cli_print_row("indexed", "%" PRId64 " records of %" PRId64 " file%s, in %.2f MB",
                      records->records, records->files, records->files == 1 ? "" : "s",
                      (double)records->index_bytes / 1e6);
    if (!index->path && records->files && !totals->jpegs) return;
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
    json_integer("files", index->records.files);
    json_integer("records", index->records.records);
    json_integer("record_index_bytes", index->records.index_bytes);
    json_integer("samples", index->totals.samples);
    json_integer("jpegs", index->totals.jpegs);
    json_integer("indexed", index->totals.indexed);
    json_integer("jpeg_bytes", index->totals.jpeg_bytes);
    json_integer("index_bytes", index->totals.index_bytes);
    json_string("jpeg_index", index->path);
    json_close();
}

/* Files that cannot be read at random may still hold JPEGs, whose index is then of use. */
static cli_exit index_both(hr_reader_options options, bool beside, bool may_hold_jpegs,
                           cli_index *index)
{
    hr_error err;
    hr_status status = cli_index_records(options, beside, index, &err);
    if (status && (status != HR_EINVAL || !may_hold_jpegs)) return cli_fail_with(&err);
    if (!may_hold_jpegs && index->records.files) return CLI_OK;
    cli_exit result = cli_index_jpegs(options, index);
    if (result || !status) return result;
    cli_exit refusal = cli_fail_with(&err);
    return index->path ? CLI_OK : refusal;
}

static cli_exit run(const cli_arguments *arguments)
{
    hr_reader_options options = cli_options(arguments);
    cli_suggestion suggestion = {0};
    if (!options.parser_chain && !options.parser) suggestion = cli_suggest(options, CLI_CHECKED);
    if (suggestion.format.size) options.format = suggestion.format.data;
    if (suggestion.decoder.size) options.parser_chain = suggestion.decoder.data;
    cli_index index = {0};
    bool may_hold_jpegs = options.parser || options.jpeg_index ||
                          (options.parser_chain && (!suggestion.decoder.size ||
                                                    strstr(options.parser_chain, "decode_image")));
    cli_exit result =
        index_both(options, cli_value(arguments, "beside") != NULL, may_hold_jpegs, &index);
    if (!result && arguments->json) print_json(&index);
    if (!result && !arguments->json) cli_print_index(&index);
    free(index.path);
    cli_suggestion_free(&suggestion);
    return result;
}

const cli_command cli_command_index = {
    .name = "index",
    .operands = "SOURCE...",
    .summary = "Store indexes of records and JPEGs, for random access and fast first epochs",
    .details = "Writes files in the user's cache folder, where readers of that source find them. "
               "--jpeg-index names another file for the JPEGs. The source is not changed. With no "
               "chain it reads the source as 'check' would.",
    .flags = (const cli_flag[]){{"beside", 0, NULL,
                                 "Store the records' indexes in .headrace beside the files, for "
                                 "all users and machines"},
                                {0}},
    .reads = true,
    .run = run,
};
