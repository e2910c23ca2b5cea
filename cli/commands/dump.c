#include "cli/common/feed.h"
#include "cli/output/arrays.h"
#include "cli/output/json.h"

#include <inttypes.h>
#include <string.h>

static void report(const cli_arrays *job, const hr_reader_stats *stats, bool json)
{
    cli_progress_clear();
    if (json) {
        json_open(NULL, '{');
        json_integer("samples", stats->samples);
        json_integer("batches", job->batches);
        json_integer("skipped", stats->skipped);

    } else {
        cli_print_row("samples", "%" PRId64, stats->samples);
    }
    cli_arrays_report(job, json);
    if (json) json_close();
}

static cli_exit write_all(cli_arrays *job, cli_feed *feed, int64_t batch_size, int64_t most_batches)
{
    if (most_batches < INT32_MAX && batch_size < INT32_MAX) {
        int64_t most = most_batches * CLI_MAX(batch_size, 1);
        if (feed->expected < 0 || most < feed->expected) feed->expected = most;
    }
    cli_exit result = CLI_OK;
    while (!result && job->batches < most_batches) {
        hr_batch *batch = cli_feed_next(feed);
        if (!batch) break;
        result = cli_arrays_append(job, batch);
        hr_batch_release(batch);
    }
    if (!result) result = feed->result;
    return result ? result : cli_arrays_commit(job);
}

static cli_exit run(const cli_arguments *arguments)
{
    const char *folder = cli_value(arguments, "output");
    if (!folder || !*folder) return cli_fail(CLI_BAD_USAGE, "dump needs -o DIR");
    int64_t most_batches = INT64_MAX;
    hr_reader_options options;
    if (!cli_integer(arguments, "batches", 1, &most_batches) ||
        cli_options_for_pass(arguments, most_batches < INT64_MAX, &options))
        return CLI_BAD_USAGE;

    cli_arrays job = {0};
    const char *const lone[] = {options.source, NULL};
    cli_feed feed;
    cli_exit result = cli_feed_open(&feed, options);
    /* Only a source of arrays could be one of the files written. */
    if (!result && strstr(hr_reader_get_stats(feed.reader)->format, "mmap"))
        job.inputs = options.source ? lone : options.sources;
    if (!result) result = cli_staging_open(&job.staging, folder);
    if (!result) result = write_all(&job, &feed, options.batch_size, most_batches);
    if (!result) report(&job, hr_reader_get_stats(feed.reader), arguments->json);
    cli_feed_close(&feed);
    cli_arrays_close(&job);
    return result;
}

const cli_command cli_command_dump = {
    .name = "dump",
    .operands = "SOURCE... -o DIR",
    .summary = "Write one epoch as NumPy arrays",
    .details = "Each field becomes DIR/FIELD.npy, with _ for / in its name, and the offsets of a "
               "ragged one FIELD.lod0.npy, FIELD.lod1.npy and so on. Files of those names are "
               "replaced, once all are complete.",
    .flags = (const cli_flag[]){{"output", 'o', "DIR", "The folder to write; made if missing"},
                                {"batches", 0, "N", "Stop after so many batches"},
                                {0}},
    .reads = true,
    .run = run,
};
