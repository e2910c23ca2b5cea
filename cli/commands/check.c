#include "cli/common/feed.h"
#include "cli/output/json.h"
#include "cli/suggest/hints.h"

#include <inttypes.h>
#include <string.h>

typedef struct check {
    bool json;
    int64_t good, bad;
} check;

static void report_bad(void *data, const hr_error *why)
{
    check *job = data;
    job->bad++;
    cli_progress_clear();
    if (job->json) {
        json_string(NULL, why->message);
        return;
    }
    cli_text line = {0};
    cli_add_printable(&line, why->message, strlen(why->message));
    puts(cli_string(&line));
    cli_text_free(&line);
}

static void print_summary(const check *job, const cli_feed *feed, const char *chain)
{
    if (!job->json) {
        printf("%" PRId64 " good sample%s, %" PRId64 " bad record%s%s\n", job->good,
               job->good == 1 ? "" : "s", job->bad, job->bad == 1 ? "" : "s",
               feed->result ? ", before the check had to stop" : "");
        return;
    }
    json_close();
    json_integer("good", job->good);
    json_integer("bad", job->bad);
    json_string("parser_chain", chain ? chain : "");
    json_string("failure", feed->result ? feed->error.message : NULL);
    json_close();
}

static cli_exit check_all(check *job, hr_reader_options options)
{
    options.verify = 1;
    options.on_error = "skip";
    options.on_skip = report_bad;
    options.on_skip_data = job;
    cli_feed feed;
    if (cli_feed_open(&feed, options) == CLI_BAD_USAGE) return cli_feed_close(&feed);
    if (job->json) {
        json_open(NULL, '{');
        json_open("errors", '[');
    }
    for (hr_batch *batch = cli_feed_next(&feed); batch; batch = cli_feed_next(&feed))
        hr_batch_release(batch);
    if (feed.reader) job->good = hr_reader_get_stats(feed.reader)->samples;
    cli_exit result = cli_feed_close(&feed);
    print_summary(job, &feed, options.parser_chain);
    if (result) return result;
    return job->bad ? CLI_BAD_DATA : CLI_OK;
}

/* Returns whether `peek` has a decoder that reads more. */
static bool name_fuller_chain(const cli_suggestion *used, hr_reader_options options)
{
    if (used->are_tensors || (used->decoder.size && !used->columns.size)) return false;
    cli_suggestion all = cli_suggest(options, CLI_ALL);
    bool is_fuller = all.decoder.size > used->decoder.size;
    if (is_fuller)
        cli_warn("%s not checked; for that, give --parser-chain '%s'",
                 all.is_manifest ? "the files that the table names were"
                                 : "what the records hold was",
                 all.chain.data);
    cli_suggestion_free(&all);
    return is_fuller;
}

/* Returns whether the source has annotations that its format passes over. */
static bool name_reader_of_annotations(hr_reader_options options)
{
    cli_preview records;
    cli_preview_read(&records, options, NULL, 1);
    const char *reader = cli_reader_of_annotations(options, &records);
    if (reader) cli_warn("the annotations were not checked; for that, give --format %s", reader);
    cli_preview_free(&records);
    return reader != NULL;
}

static void say_what_was_not_decoded(const cli_suggestion *suggestion, hr_reader_options options)
{
    bool has_advice = name_reader_of_annotations(options) || name_fuller_chain(suggestion, options);
    if (!has_advice && !suggestion->decoder.size && !suggestion->are_tensors)
        cli_warn("found no chain for these records, and decoded nothing: only the container was "
                 "checked; give --parser-chain to check what they hold");
    if (suggestion->undecodable && !suggestion->refusing_step.size)
        cli_warn("no step decodes %s, so those %s were not checked", suggestion->undecodable->name,
                 suggestion->undecodable->medium);
}

static cli_exit run(const cli_arguments *arguments)
{
    hr_reader_options options;
    if (cli_options_for_pass(arguments, false, &options)) return CLI_BAD_USAGE;
    cli_suggestion suggestion = {0};
    bool guesses = !options.parser_chain && !options.parser;
    if (guesses) suggestion = cli_suggest(options, CLI_CHECKED);
    if (suggestion.refusing_step.size) {
        cli_add_step(&suggestion.decoder, suggestion.refusing_step.data);
        cli_warn("no step decodes %s; --parser-chain '' checks the container alone",
                 suggestion.undecodable->name);
    }
    if (suggestion.format.size) {
        options.format = suggestion.format.data;
        cli_warn("checking with --format '%s'", options.format);
    }
    if (suggestion.decoder.size) {
        options.parser_chain = suggestion.decoder.data;
        cli_warn("checking with --parser-chain '%s'", options.parser_chain);
    }
    check job = {.json = arguments->json};
    cli_exit result = check_all(&job, options);
    if (guesses && job.good) say_what_was_not_decoded(&suggestion, options);
    cli_suggestion_free(&suggestion);
    return result;
}

const cli_command cli_command_check = {
    .name = "check",
    .operands = "SOURCE...",
    .summary = "Find every bad record, with its place and cause",
    .details = "Reads one epoch with --verify and --on-error skip, and exits with 1 if anything is "
               "bad. With no chain it decodes the records as 'peek' would suggest, but "
               "for arrays and the files that a table names; "
               "--parser-chain '' checks the container alone.",
    .reads = true,
    .run = run,
};
