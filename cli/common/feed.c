#include "cli/common/feed.h"

#include "cli/output/staging.h"

#include <inttypes.h>
#include <string.h>

/* Batches of one suit samples of any shape. So many of them keep the threads busy. */
#define SINGLES_AHEAD 32

hr_reader_options cli_options(const cli_arguments *arguments)
{
    hr_reader_options options = *hr_options_struct(arguments->options);
    options.struct_size = sizeof options;
    return options;
}

bool cli_mixes_apart(const hr_reader_options *options)
{
    return options->source_chains || options->source_formats || options->weights_by;
}

bool cli_has_chain(const hr_reader_options *options)
{
    return options->parser || options->source_chains ||
           (options->parser_chain && *options->parser_chain);
}

const char *cli_source(const hr_reader_options *options, size_t index)
{
    if (options->source && index-- == 0) return options->source;
    return options->sources ? options->sources[index] : NULL;
}

cli_exit cli_options_for_pass(const cli_arguments *arguments, bool may_be_endless,
                              hr_reader_options *options)
{
    const char *command = arguments->command->name;
    *options = cli_options(arguments);
    if (options->epochs == HR_FOREVER && !may_be_endless)
        return cli_fail(CLI_BAD_USAGE, "%s would never end with --epochs forever", command);
    if (options->device && strcmp(options->device, "cpu") != 0)
        return cli_fail(CLI_BAD_USAGE, "%s needs its batches on the CPU, not on --device %s",
                        command, options->device);
    if (!options->batch_size && !options->prefetch) options->prefetch = SINGLES_AHEAD;
    return CLI_OK;
}

static void name_skip(void *data, const hr_error *why)
{
    cli_feed *feed = data;
    if (feed->skips_named <= 0) return;
    feed->skips_named--;
    cli_warn("skipped %s", why->message);
}

void cli_feed_show_notes(cli_feed *feed)
{
    const char *notes = hr_reader_get_stats(feed->reader)->notes;
    size_t size = strlen(notes);
    while (feed->notes_shown < size) {
        const char *line = notes + feed->notes_shown;
        size_t length = strcspn(line, "\n");
        if (length) cli_warn("%.*s", (int)length, line);
        feed->notes_shown = CLI_MIN(feed->notes_shown + length + 1, size);
    }
}

cli_exit cli_feed_open(cli_feed *feed, hr_reader_options options)
{
    feed->notes_shown = 0;
    return cli_feed_reopen(feed, options);
}

cli_exit cli_feed_reopen(cli_feed *feed, hr_reader_options options)
{
    *feed = (cli_feed){.skips_named = INT64_MAX, .notes_shown = feed->notes_shown};
    options.error = &feed->error;
    if (!options.on_skip) {
        options.on_skip = name_skip;
        options.on_skip_data = feed;
    }
    feed->reader = hr_reader_open(&options);
    if (!feed->reader) {
        feed->result = cli_fail_with(&feed->error);
        return feed->result;
    }
    if (__builtin_mul_overflow(hr_reader_records(feed->reader), CLI_MAX(options.epochs, 1),
                               &feed->expected))
        feed->expected = -1;
    cli_feed_show_notes(feed);
    return CLI_OK;
}

hr_batch *cli_feed_next(cli_feed *feed)
{
    if (!feed->result && cli_stop_requested()) feed->result = CLI_BAD_DATA;
    if (feed->result) return NULL;
    hr_batch *batch;
    if (hr_reader_next(feed->reader, &batch, &feed->error) < 0)
        feed->result = cli_fail_with(&feed->error);
    if (!batch) return NULL;
    feed->samples += hr_batch_size(batch);
    if (feed->expected) cli_progress(feed->samples, (double)feed->samples / (double)feed->expected);
    return batch;
}

cli_exit cli_feed_close(cli_feed *feed)
{
    cli_progress_clear();
    if (!feed->reader) return feed->result;
    cli_feed_show_notes(feed);
    int64_t skipped = hr_reader_get_stats(feed->reader)->skipped;
    if (skipped && feed->skips_named != INT64_MAX)
        cli_warn("skipped %" PRId64 " bad record%s in all", skipped, skipped == 1 ? "" : "s");
    hr_reader_close(feed->reader);
    feed->reader = NULL;
    return feed->result;
}
