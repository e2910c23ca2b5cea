#include "cli/common/feed.h"
#include "cli/output/staging.h"
#include "cli/stats/survey.h"
#include "cli/suggest/suggest.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DEFAULT_VALUES 1000
#define MOST_VALUES (1 << 20)
#define BATCH_BYTES (1 << 20)
#define MOST_BATCH_ROWS 4096
#define RECORDS_TRIED 8

/* Small samples are quicker in batches. Others may differ in shape, and so come one by one. */
static int64_t choose_batch_size(const cli_preview *first)
{
    size_t bytes = 1;
    for (int i = 0; i < first->count; i++) {
        for (int field = 0; field < hr_batch_field_count(first->samples[i]); field++) {
            const hr_tensor *tensor = hr_batch_field(first->samples[i], field);
            int64_t first_count = hr_tensor_count(hr_batch_field(first->samples[0], field));
            bool varies = !hr_tensor_lod_levels(tensor) && hr_tensor_count(tensor) != first_count;
            if (varies || hr_tensor_rank(tensor) > 2) return 0;
            bytes += (size_t)hr_tensor_count(tensor) * hr_dtype_size(hr_tensor_dtype(tensor));
        }
    }
    return (int64_t)CLI_MIN(BATCH_BYTES * (size_t)first->count / bytes, MOST_BATCH_ROWS);
}

/* Some chains cannot go on, such as one that pads its batches. A gap is then what it is to them. */
static cli_exit let_gaps_through(hr_reader_options *options, cli_text *chain)
{
    cli_add(chain, "%s", options->parser_chain ? options->parser_chain : "");
    cli_add_step(chain, CLI_GAPS_STEP);
    cli_preview first;
    cli_preview_read(&first, *options, chain->data, RECORDS_TRIED);
    if (!first.failed) options->parser_chain = chain->data;
    if (!options->batch_size && !options->parser) options->batch_size = choose_batch_size(&first);
    bool lacks_label = first.count && !hr_batch_get(first.samples[0], "label");
    cli_preview_free(&first);
    if (!options->stratify || !lacks_label) return CLI_OK;
    return cli_fail(CLI_BAD_USAGE,
                    "--stratify needs the field 'label', so give a --parser-chain that makes it as "
                    "in training: with csv(label=COLUMN), or for other tables "
                    "rename(COLUMN=label). Without --stratify, the split has other records");
}

static void adopt(hr_reader_options *options, const cli_suggestion *suggestion)
{
    const cli_text *chain = suggestion->columns.size ? &suggestion->columns : &suggestion->decoder;
    if (suggestion->format.size) {
        options->format = suggestion->format.data;
        cli_warn("reading with --format '%s'", options->format);
    }
    if (chain->size) {
        options->parser_chain = chain->data;
        cli_warn("reading with --parser-chain '%s'", options->parser_chain);
    }
}

/* Of the sources, if all are text that is plainly not compressed. Otherwise 0. */
static double measure_text(const hr_reader_options *options)
{
    double bytes = 0;
    for (size_t i = 0; cli_source(options, i); i++) {
        struct stat info;
        const char *path = cli_source(options, i);
        if (fnmatch("*.@(csv|tsv|txt|json|jsonl)", path, FNM_EXTMATCH) || stat(path, &info))
            return 0;
        bytes += (double)info.st_size;
    }
    return bytes;
}

/* Lines are not counted in advance, so the bar goes by the share of the bytes. */
static void estimate_samples(cli_feed *feed, double text_bytes)
{
    double seen = (double)hr_reader_get_stats(feed->reader)->bytes;
    if (seen > 0) feed->expected = (int64_t)((double)feed->samples * text_bytes / seen);
}

static cli_exit read_all(cli_survey *survey, cli_feed *feed, const hr_reader_options *options)
{
    double text_bytes = feed->expected < 0 ? measure_text(options) : 0;
    cli_exit result = CLI_OK;
    while (!result) {
        hr_batch *batch = cli_feed_next(feed);
        if (!batch) break;
        result = cli_survey_add(survey, feed->reader, batch);
        hr_batch_release(batch);
        if (text_bytes) estimate_samples(feed, text_bytes);
    }
    cli_progress_clear();
    if (result || feed->result) return result ? result : feed->result;
    if (!survey->samples) return cli_fail(CLI_BAD_DATA, "there are no samples");
    cli_survey_finish(survey);
    return CLI_OK;
}

static cli_exit write_file(const cli_survey *survey, cli_staging *staging, const char *name)
{
    char *path = cli_staging_add(staging, name);
    FILE *file = fopen(path, "we");
    if (file) cli_survey_write(survey, file);
    cli_exit result = file && cli_close_synced(file) ? CLI_OK : cli_fail_errno(name, "write");
    free(path);
    return result ? result : cli_staging_commit(staging, true);
}

/* The file gets its name by a rename, which would replace a device or the data just as well. */
static cli_exit check_output(const char *path, const hr_reader_options *options)
{
    struct stat output, source;
    if (!*path || path[strlen(path) - 1] == '/')
        return cli_fail(CLI_BAD_USAGE, "-o needs the name of a file");
    if (stat(path, &output) != 0) return CLI_OK;
    if (!S_ISREG(output.st_mode))
        return cli_fail(CLI_BAD_USAGE, "%s: is no regular file; --json prints the statistics",
                        path);
    for (size_t i = 0; cli_source(options, i); i++)
        if (stat(cli_source(options, i), &source) == 0 && source.st_dev == output.st_dev &&
            source.st_ino == output.st_ino)
            return cli_fail(CLI_BAD_USAGE, "%s: is a source, so give -o another name", path);
    return CLI_OK;
}

static cli_exit survey_all(cli_survey *survey, hr_reader_options options, const char *path,
                           bool json)
{
    const char *name = NULL;
    char *folder = path ? cli_split_path(path, &name) : NULL;
    cli_staging staging = {0};
    cli_feed feed;
    cli_exit result = cli_feed_open(&feed, options);
    if (!result && path) result = cli_staging_open(&staging, folder);
    if (!result) result = read_all(survey, &feed, &options);
    if (!result && path) result = write_file(survey, &staging, name);
    if (!result && json) cli_survey_write(survey, stdout);
    if (!result && !json) cli_survey_print(survey);
    cli_survey_free(survey);
    cli_feed_close(&feed);
    cli_staging_close(&staging);
    free(folder);
    return result;
}

static cli_exit run(const cli_arguments *arguments)
{
    const char *path = cli_value(arguments, "output");
    cli_survey survey = {.most_values = DEFAULT_VALUES};
    hr_reader_options options;
    if (!cli_integer(arguments, "values", 1, &survey.most_values) ||
        cli_options_for_pass(arguments, false, &options) || (path && check_output(path, &options)))
        return CLI_BAD_USAGE;
    if (survey.most_values > MOST_VALUES)
        return cli_fail(CLI_BAD_USAGE, "--values is at most %d", MOST_VALUES);
    if (options.pack_length)
        return cli_fail(CLI_BAD_USAGE,
                        "stats counts samples, which --pack-length would cut and pad");

    cli_suggestion suggestion = {0};
    if (!options.parser_chain && !options.parser) suggestion = cli_suggest(options, CLI_ROWS);
    adopt(&options, &suggestion);
    cli_text chain = {0};
    cli_exit result = let_gaps_through(&options, &chain);
    if (options.batch_size) options.prefetch = cli_options(arguments).prefetch;
    if (!result) result = survey_all(&survey, options, path, arguments->json);
    cli_text_free(&chain);
    cli_suggestion_free(&suggestion);
    return result;
}

const cli_command cli_command_stats = {
    .name = "stats",
    .operands = "SOURCE... [-o FILE]",
    .summary = "Count each column's gaps, mean, deviation, range and most frequent values",
    .details = "Reads one epoch. With no chain it takes a table's columns as they are written, and "
               "decodes other records as 'peek' would suggest. The steps standardize(FILE) and "
               "class_id(file=FILE) read the file, so that all data gets the numbers of the "
               "training set: choose that with --split.",
    .flags = (const cli_flag[]){{"output", 'o', "FILE", "The JSON file to write, or to replace"},
                                {"values", 0, "N", "The most values to list of a column (1000)"},
                                {0}},
    .reads = true,
    .run = run,
};
