#include "cli/common/feed.h"
#include "cli/output/json.h"
#include "cli/output/properties.h"
#include "cli/output/sheet.h"
#include "cli/output/tokens.h"
#include "cli/suggest/content.h"
#include "cli/suggest/hints.h"
#include "cli/suggest/manifest.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SAMPLES_SHOWN 3
#define SAMPLES_DRAWN 16
#define VALUES_SHOWN 8
#define CHARACTERS_SHOWN 72
#define CLASSES_SHOWN 5

typedef struct peek {
    hr_reader_options options;
    cli_suggestion suggestion;
    char *metadata; /* the manifest that describes a folder's files, or NULL */
    cli_suggestion for_metadata;
    cli_feed feed;
    hr_batch *batches[CLI_SHEET_MOST];
    size_t count;
} peek;

static void read_samples(peek *job, int64_t wanted)
{
    while (job->feed.samples < wanted) {
        hr_batch *batch = cli_feed_next(&job->feed);
        if (!batch) break;
        job->batches[job->count++] = batch;
    }
}

static void close_samples(peek *job)
{
    while (job->count) hr_batch_release(job->batches[--job->count]);
    cli_feed_close(&job->feed);
}

/* Sample number `index` of those read, or false past the ones to show. `tokens->reader` is NULL
 * unless it is made of token ids. */
static bool shown_sample(const peek *job, int field, int64_t index, cli_sample *sample,
                         cli_tokens *tokens)
{
    if (index >= SAMPLES_SHOWN || cli_is_of_whole_batch(job->batches[0], field)) return false;
    for (size_t b = 0; b < job->count; index -= hr_batch_size(job->batches[b++])) {
        if (index >= hr_batch_size(job->batches[b])) continue;
        *sample = cli_sample_at(cli_field(job->batches[b], field), index);
        *tokens = cli_tokens_at(job->feed.reader, job->batches[b], field, index);
        return true;
    }
    return false;
}

static void describe_bytes(cli_text *text, const cli_sample *sample)
{
    const hr_media_info *content = cli_content_of(sample->data, sample->count);
    if (content != &cli_text_content) {
        cli_add(text, "%s, %zu bytes", content->name, sample->count);
        cli_add_file_properties(text, sample);
        for (size_t i = 0; content == &cli_binary_content && i < CLI_MIN(sample->count, 16); i++)
            cli_add(text, "%s %02x", i ? "" : ":", sample->data[i]);
        return;
    }
    size_t size = CLI_MIN(sample->count, CHARACTERS_SHOWN);
    while (size && size < sample->count && (sample->data[size] & 0xC0) == 0x80) size--;
    cli_add(text, "\"");
    cli_add_printable(text, sample->data, size);
    cli_add(text, "\"%s", size < sample->count ? "..." : "");
}

static void describe_numbers(cli_text *text, const cli_sample *sample)
{
    if (sample->rank) cli_add_shape(text, sample->shape, sample->rank);
    for (size_t i = 0; i < CLI_MIN(sample->count, VALUES_SHOWN); i++) {
        cli_add(text, "%s", text->size ? " " : "");
        cli_add_element(text, sample, i, 5);
    }
    if (sample->count > VALUES_SHOWN) cli_add(text, " ...");
}

static void print_field(const peek *job, int field)
{
    const char *name = hr_batch_field_name(job->batches[0], field);
    const hr_tensor *tensor = cli_field(job->batches[0], field);
    int levels = hr_tensor_lod_levels(tensor);
    cli_text text = {0};
    cli_add(&text, "%s ", hr_dtype_name(hr_tensor_dtype(tensor)));
    cli_add_shape(&text, hr_tensor_shape(tensor), hr_tensor_rank(tensor));
    if (levels) cli_add(&text, ", ragged");
    if (levels > 1) cli_add(&text, " in %d levels", levels);
    cli_add_field_properties(&text, job->feed.reader, name);
    cli_print_row("field", "%s: %s", name, cli_is_bytes(tensor) ? "bytes" : text.data);
    cli_text_free(&text);

    cli_sample sample;
    cli_tokens tokens;
    bool has_labels = false;
    for (int64_t i = 0; shown_sample(job, field, i, &sample, &tokens); i++) {
        if (levels && cli_runs_in_time(job->feed.reader, name))
            cli_add(&text, "%.2f s: ", cli_seconds_of(job->feed.reader, name, &sample));
        if (cli_is_bytes(tensor))
            describe_bytes(&text, &sample);
        else
            describe_numbers(&text, &sample);
        if (strcmp(name, "label") == 0 && sample.dtype == HR_INT64 && sample.count == 1) {
            int64_t label = (int64_t)cli_element(HR_INT64, sample.data, 0);
            const char *class_name = label < 0 ? NULL : hr_reader_class(job->feed.reader, label);
            if (class_name) cli_add(&text, " (%s)", class_name);
        }
        cli_print_row("", "  %s", cli_string(&text));
        cli_text_free(&text);
        if (tokens.reader) cli_print_tokens(&tokens);
        has_labels |= tokens.labels.count > 0;
    }
    if (has_labels) cli_print_row("", "  " CLI_LEARNT_START "this" CLI_LEARNT_END " is learnt");
}

static void print_classes(const hr_reader *reader)
{
    cli_text names = {0};
    int64_t count = 0;
    while (hr_reader_class(reader, count)) count++;
    for (int64_t i = 0; i < CLI_MIN(count, CLASSES_SHOWN); i++)
        cli_add(&names, "%s%s", i ? ", " : "", hr_reader_class(reader, i));
    if (count > CLASSES_SHOWN) cli_add(&names, ", ...");
    if (count) cli_print_row("classes", "%" PRId64 ": %s", count, names.data);
    cli_text_free(&names);
}

static void print_flag_row(const char *label, const char *flag, const cli_text *value)
{
    cli_text word = {0};
    cli_add_shell_word(&word, cli_string(value));
    if (value->size) cli_print_row(label, "%s %s", flag, word.data);
    cli_text_free(&word);
}

static void print_metadata(const peek *job)
{
    cli_text words = {0};
    cli_add_shell_word(&words, job->metadata);
    cli_print_row("manifest", "%s has these files' labels; give it as the source", words.data);
    cli_text_free(&words);
    print_flag_row("", "--parser-chain", &job->for_metadata.chain);
}

static void print_text(const peek *job)
{
    const cli_suggestion *suggestion = &job->suggestion;
    const hr_reader_stats *stats = hr_reader_get_stats(job->feed.reader);
    cli_print_row("format", "%s, %" PRId64 " file%s", stats->format, stats->files,
                  stats->files == 1 ? "" : "s");
    int64_t records = hr_reader_records(job->feed.reader);
    if (records >= 0) cli_print_row("records", "%" PRId64, records);
    if (suggestion->content) cli_print_row("content", "%s", suggestion->content);
    if (suggestion->survey.size) cli_print_row("", "%s", suggestion->survey.data);
    print_classes(job->feed.reader);
    for (int field = 0; job->count && field < hr_batch_field_count(job->batches[0]); field++)
        print_field(job, field);
    print_flag_row("try", "--format", &suggestion->format);
    print_flag_row(suggestion->format.size ? "" : "try", "--parser-chain", &suggestion->chain);
    if (suggestion->advice.size) cli_print_wrapped(suggestion->advice.data, printf("note"), 12);
    if (job->metadata) print_metadata(job);
}

static void json_sample(const cli_sample *sample, bool is_bytes, const cli_tokens *tokens)
{
    cli_text text = {0};
    json_open(NULL, '{');
    json_integers("shape", sample->shape, (size_t)sample->rank);
    json_open("values", '[');
    for (size_t i = 0; i < CLI_MIN(sample->count, VALUES_SHOWN); i++) {
        cli_add_element(&text, sample, i, sample->dtype == HR_FLOAT64 ? 17 : 9);
        json_token(NULL,
                   isfinite(cli_element(sample->dtype, sample->data, i)) ? text.data : "null");
        cli_text_free(&text);
    }
    json_close();
    if (is_bytes) json_string("content", cli_content_of(sample->data, sample->count)->name);
    if (is_bytes) cli_json_file_properties(sample);
    if (tokens->reader) cli_json_tokens(tokens);
    json_close();
}

static void json_field(const peek *job, int field)
{
    const hr_tensor *tensor = cli_field(job->batches[0], field);
    json_open(NULL, '{');
    json_string("name", hr_batch_field_name(job->batches[0], field));
    json_string("dtype", hr_dtype_name(hr_tensor_dtype(tensor)));
    json_integers("shape", hr_tensor_shape(tensor), (size_t)hr_tensor_rank(tensor));
    json_integer("lod_levels", hr_tensor_lod_levels(tensor));
    cli_json_field_properties(job->feed.reader, hr_batch_field_name(job->batches[0], field));
    json_open("samples", '[');
    cli_sample sample;
    cli_tokens tokens;
    for (int64_t i = 0; shown_sample(job, field, i, &sample, &tokens); i++)
        json_sample(&sample, cli_is_bytes(tensor), &tokens);
    json_close();
    json_close();
}

/* Only where they are not the labels themselves. */
static void json_category_ids(const hr_reader *reader)
{
    int64_t count = 0;
    bool differ = false;
    for (; hr_reader_class(reader, count); count++)
        differ |= hr_reader_category_id(reader, count) != count;
    if (!differ) return;
    json_open("category_ids", '[');
    for (int64_t label = 0; label < count; label++)
        json_integer(NULL, hr_reader_category_id(reader, label));
    json_close();
}

static void print_json(const peek *job)
{
    const cli_suggestion *suggestion = &job->suggestion;
    const hr_reader_stats *stats = hr_reader_get_stats(job->feed.reader);
    json_open(NULL, '{');
    json_string("format", stats->format);
    json_integer("files", stats->files);
    int64_t records = hr_reader_records(job->feed.reader);
    if (records < 0)
        json_token("records", "null");
    else
        json_integer("records", records);
    json_string("content", suggestion->content);
    json_open("classes", '[');
    for (int64_t label = 0; hr_reader_class(job->feed.reader, label); label++)
        json_string(NULL, hr_reader_class(job->feed.reader, label));
    json_close();
    json_category_ids(job->feed.reader);
    json_open("fields", '[');
    for (int field = 0; job->count && field < hr_batch_field_count(job->batches[0]); field++)
        json_field(job, field);
    json_close();
    json_string("suggested_format", suggestion->format.size ? suggestion->format.data : NULL);
    json_string("suggested_chain", suggestion->chain.size ? suggestion->chain.data : NULL);
    json_string("note", suggestion->advice.data);
    if (job->metadata) {
        json_open("manifest", '{');
        json_string("source", job->metadata);
        json_string("suggested_chain", job->for_metadata.chain.data);
        json_close();
    }
    json_close();
}

/* With no chain of the user's, the pictures come from the suggested decoder. */
static cli_exit draw(peek *job, const char *path, unsigned flags)
{
    if (job->suggestion.decoder.size) {
        close_samples(job);
        hr_reader_options options = job->options;
        options.parser_chain = job->suggestion.decoder.data;
        int64_t wanted = options.batch_size ? options.batch_size : SAMPLES_DRAWN;
        options.batch_size = 0; /* their sizes may differ */
        if (cli_feed_reopen(&job->feed, options)) return job->feed.result;
        read_samples(job, CLI_MIN(wanted, CLI_SHEET_MOST));
    }
    if (job->feed.result) return job->feed.result;
    /* Nobody knows a recording by its spectrogram. */
    for (int field = 0; job->count && field < hr_batch_field_count(job->batches[0]); field++)
        if (cli_runs_in_time(job->feed.reader, hr_batch_field_name(job->batches[0], field)))
            flags |= HR_DRAW_TITLES;
    return cli_draw_sheet(job->feed.reader, job->batches, job->count, flags, path);
}

/* A gap in the first rows must not hide the fields. */
static hr_reader_options showing_gaps(const peek *job)
{
    hr_reader_options options = job->options;
    if (!job->suggestion.has_bad_records || options.parser_chain || options.on_error)
        return options;
    options.parser_chain = cli_chain_for_gaps(options);
    if (options.parser_chain) cli_warn("a missing integer or boolean is shown as 0");
    return options;
}

static cli_exit run(const cli_arguments *arguments)
{
    peek job = {0};
    if (cli_options_for_pass(arguments, true, &job.options)) return CLI_BAD_USAGE;
    job.options.prefetch = cli_options(arguments).prefetch;
    if (!cli_has_chain(&job.options)) job.suggestion = cli_suggest(job.options, CLI_ALL);
    if (job.suggestion.format.size) job.options.format = job.suggestion.format.data;

    const char *sheet = cli_value(arguments, "png");
    if (cli_feed_open(&job.feed, showing_gaps(&job)) == CLI_OK) {
        job.feed.expected = 0;
        if (!cli_has_chain(&job.options) &&
            strcmp(hr_reader_get_stats(job.feed.reader)->format, "folder") == 0) {
            job.metadata = cli_find_metadata(job.options, &job.for_metadata);
            cli_point_to_coco_files(job.options);
        }
        int64_t wanted = sheet ? SAMPLES_DRAWN : SAMPLES_SHOWN;
        read_samples(&job, job.options.batch_size ? 1 : wanted);
        if (arguments->json)
            print_json(&job);
        else
            print_text(&job);
        if (!job.count && !job.feed.result) cli_warn("there are no samples");
    }
    cli_exit result = job.feed.result;
    if (!result && sheet)
        result = draw(&job, sheet, cli_value(arguments, "titles") ? HR_DRAW_TITLES : 0);
    close_samples(&job);
    cli_suggestion_free(&job.suggestion);
    cli_suggestion_free(&job.for_metadata);
    free(job.metadata);
    return result;
}

const cli_command cli_command_peek = {
    .name = "peek",
    .operands = "SOURCE...",
    .summary = "Show the format, the fields and their first values, and suggest a chain",
    .flags =
        (const cli_flag[]){
            {"png", 0, "FILE",
             "Draw a batch, or the first 16: images with targets, or spectrograms"},
            {"titles", 0, NULL,
             "With --png: write the class of `label` on each image; a recording always has its "
             "title"},
            {0},
        },
    .reads = true,
    .run = run,
};
