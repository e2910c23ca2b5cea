#include "cli/commands/index.h"
#include "cli/commands/pack_files.h"
#include "cli/commands/pack_text.h"
#include "cli/commands/pack_writers.h"
#include "cli/common/feed.h"
#include "cli/output/json.h"
#include "cli/output/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SHARD_BYTES ((int64_t)256 << 20)
/* That of the reader `tokens`. */
#define USUAL_WINDOW 1024

typedef struct pack {
    const char *prefix;
    char *container; /* such as "recordio" */
    char *format;    /* the container with its options */
    const cli_pack_writer *traits;
    const char *compressed_suffix;
    int64_t shard_bytes;
    bool has_chain;
    cli_pack_text text;
    bool may_widen; /* the type of the tokens is ours to choose, and still the narrow one */
    bool must_widen;

    cli_pack_files files;
    hr_writer *writer; /* of the shard being filled */
    bool raw;          /* records are the samples' own bytes */
    cli_text chain;    /* that reads the shards back */
    size_t shards;
    int64_t samples, bytes, smallest_shard;
    bool has_classes, has_jpegs;
    char **shard_paths; /* once committed; ends with NULL */
    cli_index index;
} pack;

static void choose_format(pack *job, const char *container, const char *compression)
{
    if (!container) container = cli_pack_writer_named(NULL)->name;
    container += strspn(container, " ");
    job->container = cli_format("%.*s", (int)strcspn(container, "( "), container);
    const char *open = strchr(container, '('), *close = strrchr(container, ')');
    cli_text format = {0};
    if (!compression) {
        cli_add(&format, "%s", container);
    } else {
        bool has_options = open && close > open + 1;
        cli_add(&format, "%s(%.*s%scompression=", job->container,
                has_options ? (int)(close - open - 1) : 0, has_options ? open + 1 : "",
                has_options ? ", " : "");
        cli_add_literal(&format, compression);
        cli_add(&format, ")");
    }
    job->format = format.data;
    job->traits = cli_pack_writer_named(job->container);
    job->may_widen = job->traits->wide_tokens && !strchr(job->format, '(');
    job->files.are_tokens = job->traits->wide_tokens != NULL;
    job->files.container = job->files.are_tokens ? "bin" : job->container;
    job->compressed_suffix =
        job->traits->compresses_inside ? "" : cli_compression_suffix(job->format);
}

/* Bytes that no chain has touched stay as they are, so the chain that suited the source also suits
 * the shards. */
static void choose_layout(pack *job, const hr_batch *batch)
{
    if (job->traits->names_fields) return;
    const hr_tensor *data = hr_batch_get(batch, "data");
    job->raw = !job->has_chain && hr_batch_field_count(batch) == 1 && data && cli_is_bytes(data);
    if (!job->raw && job->traits->read_back) job->traits->read_back(&job->chain, batch);
}

static hr_status start_shard(pack *job, hr_error *err)
{
    char *name = cli_format("%s-%05zu.%s%s", job->files.stem, job->shards, job->files.container,
                            job->compressed_suffix);
    char *path = cli_staging_add(&job->files.staging, name);
    job->writer = hr_writer_open(path, job->format, 0, err);
    free(name);
    free(path);
    if (job->traits->has_index) {
        name = cli_format("%s-%05zu.idx", job->files.stem, job->shards);
        free(cli_staging_add(&job->files.staging, name));
        free(name);
    }
    job->shards++;
    return job->writer ? HR_OK : err->status;
}

static hr_status finish_shard(pack *job, hr_error *err)
{
    hr_writer *writer = job->writer;
    job->writer = NULL;
    int64_t size = hr_writer_size(writer);
    job->bytes += size;
    job->smallest_shard = job->shards == 1 ? size : CLI_MIN(job->smallest_shard, size);
    return hr_writer_finish(writer, err);
}

static bool holds_jpeg(const hr_batch *batch, int64_t index)
{
    for (int field = 0; field < hr_batch_field_count(batch); field++) {
        if (!cli_is_bytes(cli_field(batch, field))) continue;
        cli_sample bytes = cli_sample_at(cli_field(batch, field), index);
        if (bytes.count > 2 && memcmp(bytes.data, "\xFF\xD8\xFF", 3) == 0) return true;
    }
    return false;
}

static hr_status add_sample(pack *job, const hr_batch *batch, int64_t index, hr_error *err)
{
    hr_status status = job->writer ? HR_OK : start_shard(job, err);
    if (status) return status;
    if (job->text.is_lines)
        cli_pack_text_see(&job->text, cli_sample_at(hr_batch_get(batch, "data"), index));
    if (job->raw) {
        cli_sample record = cli_sample_at(cli_field(batch, 0), index);
        status = hr_writer_add_bytes(job->writer, record.data, record.count, err);
    } else {
        status = hr_writer_add_sample(job->writer, batch, index, err);
    }
    job->samples++;
    if (!job->has_jpegs) job->has_jpegs = holds_jpeg(batch, index);
    return !status && hr_writer_size(job->writer) >= job->shard_bytes ? finish_shard(job, err)
                                                                      : status;
}

/* Whether the sample has an id that only the wider type holds. A negative one fits neither. */
static bool needs_wide_tokens(const hr_batch *batch, int64_t index)
{
    double least = 0, greatest = 0;
    for (int field = 0; field < hr_batch_field_count(batch); field++) {
        if (hr_batch_field_name(batch, field)[0] == '_') continue; /* such as `_valid` */
        cli_sample ids = cli_sample_at(cli_field(batch, field), index);
        for (size_t i = 0; i < ids.count; i++) {
            double id = cli_element(ids.dtype, ids.data, i);
            least = CLI_MIN(least, id);
            greatest = CLI_MAX(greatest, id);
        }
    }
    return least >= 0 && greatest > UINT16_MAX;
}

static cli_exit write_shards(pack *job, cli_feed *feed)
{
    hr_error err;
    hr_status status = start_shard(job, &err); /* a bad format shows before any work */
    while (!status) {
        hr_batch *batch = cli_feed_next(feed);
        if (!batch) break;
        if (feed->samples == hr_batch_size(batch)) choose_layout(job, batch);
        for (int64_t i = 0; i < hr_batch_size(batch) && !status; i++) {
            if (cli_is_valid(batch, i)) status = add_sample(job, batch, i, &err);
            job->must_widen = status == HR_EDATA && job->may_widen && needs_wide_tokens(batch, i);
        }
        hr_batch_release(batch);
    }
    if (feed->result) return feed->result;
    if (job->must_widen) return CLI_BAD_DATA;
    if (!status && !job->samples)
        return cli_fail(CLI_BAD_DATA, "there are no samples, so nothing is written");
    if (!status && job->writer) status = finish_shard(job, &err);
    return status ? cli_staging_fail_with(&job->files.staging, err) : CLI_OK;
}

/* In the form that `classes` reads: a name per line. */
static cli_exit write_classes(pack *job, const hr_reader *reader)
{
    job->has_classes = hr_reader_class(reader, 0) != NULL;
    if (!job->has_classes) return CLI_OK;
    char *name = cli_format("%s" CLI_CLASSES_SUFFIX, job->files.stem);
    char *path = cli_staging_add(&job->files.staging, name);
    FILE *file = fopen(path, "we");
    for (int64_t label = 0; file && hr_reader_class(reader, label); label++) {
        const char *class_name = hr_reader_class(reader, label);
        fprintf(file, "%.*s\n", (int)strcspn(class_name, "\r\n"), class_name);
    }
    cli_exit result = file && cli_close_synced(file) ? CLI_OK : cli_fail_errno(path, "write");
    free(name);
    free(path);
    return result;
}

static void name_shards(pack *job)
{
    job->shard_paths = cli_need(calloc(job->shards + 1, sizeof *job->shard_paths));
    for (size_t i = 0; i < job->shards; i++)
        job->shard_paths[i] =
            cli_format("%.*s%s", (int)(job->files.stem - job->prefix), job->prefix,
                       job->files.staging.names[job->traits->has_index ? 2 * i : i]);
}

/* The indexes go where readers look for them, so that they travel with the shards' folder. */
static void index_shards(pack *job, const hr_reader_options *given)
{
    char *beside = cli_format("%.*s.headrace/%s.jpeg-index", (int)(job->files.stem - job->prefix),
                              job->prefix, job->files.stem);
    hr_reader_options options = {.struct_size = sizeof options,
                                 .sources = (const char *const *)job->shard_paths,
                                 .parser_chain = cli_string(&job->chain),
                                 .threads = given->threads,
                                 .max_record_bytes = given->max_record_bytes,
                                 .jpeg_index = given->jpeg_index ? given->jpeg_index : beside};
    hr_error err;
    if (!*job->compressed_suffix && cli_index_records(options, true, &job->index, &err))
        cli_warn("the shards are complete, but have no record index: %s", err.message);
    if (job->has_jpegs && strcmp(options.jpeg_index, "none") != 0 &&
        cli_index_jpegs(options, &job->index))
        cli_warn("the shards are complete, but have no JPEG index");
    free(beside);
}

/* What reads back token files that do not state their type, or NULL. A file needs a whole window.
 */
static char *token_format(const pack *job)
{
    if (!job->files.are_tokens || job->traits->has_index) return NULL;
    hr_dtype named = HR_UINT16;
    for (hr_dtype each = HR_BOOL; each < HR_FLOAT16; each++) {
        const char *name = hr_dtype_name(each), *at = strstr(job->format, name);
        if (at && at[-1] != 'u') named = each;
    }
    int64_t tokens = job->smallest_shard / (int64_t)hr_dtype_size(named);
    return cli_format("tokens(%s, window=%" PRId64 ")", hr_dtype_name(named),
                      CLI_MAX(CLI_MIN(tokens, USUAL_WINDOW), 1));
}

static void print_json(const pack *job, int64_t skipped)
{
    json_open(NULL, '{');
    json_integer("samples", job->samples);
    json_integer("skipped", skipped);
    json_open("shards", '[');
    for (size_t i = 0; i < job->shards; i++) json_string(NULL, job->shard_paths[i]);
    json_close();
    char *classes = cli_format("%s" CLI_CLASSES_SUFFIX, job->prefix);
    json_string("classes", job->has_classes ? classes : NULL);
    free(classes);
    json_string("jpeg_index", job->index.path);
    json_string("parser_chain", cli_string(&job->chain));
    char *format = token_format(job);
    if (format) json_string("format", format);
    free(format);
    json_close();
}

static void print_text(const pack *job)
{
    cli_print_row("packed", "%" PRId64 " samples in %zu shard%s, about %.1f MB", job->samples,
                  job->shards, job->shards == 1 ? "" : "s", (double)job->bytes / 1e6);
    if (job->has_classes) cli_print_row("classes", "%s" CLI_CLASSES_SUFFIX, job->prefix);
    if (job->index.path || job->index.records.files) cli_print_index(&job->index);
    cli_text command = {0};
    cli_add_shell_word(&command, job->prefix);
    cli_add(&command, "-[0-9]*.%s%s", job->files.container, job->compressed_suffix);
    char *format = token_format(job);
    if (format) {
        cli_add(&command, " --format ");
        cli_add_shell_word(&command, format);
    }
    free(format);
    if (job->chain.size) {
        cli_add(&command, " --parser-chain ");
        cli_add_shell_word(&command, job->chain.data);
    }
    cli_print_row("read back", "headrace peek %s", command.data);
    cli_text_free(&command);
}

static cli_exit write_pack(pack *job, hr_reader_options options, bool json)
{
    char *folder = cli_split_path(job->prefix, &job->files.stem);
    job->files.folder = folder;
    cli_feed feed = {0};
    cli_exit result = CLI_OK;
    if (!*job->files.stem)
        result = cli_fail(CLI_BAD_USAGE, "-o needs the start of a file name, such as %strain",
                          job->prefix);
    if (!result) result = cli_pack_check_earlier(&job->files);
    if (!result) cli_pack_text_prepare(&job->text, &options);
    if (!result) result = cli_feed_open(&feed, options);
    if (!result) result = cli_staging_open(&job->files.staging, folder);
    if (!result) result = write_shards(job, &feed);
    if (!result) result = cli_pack_text_check_rows(&job->text, options);
    if (!result) result = write_classes(job, feed.reader);
    if (!result) result = cli_pack_commit(&job->files);
    if (!result) name_shards(job);
    hr_writer_abort(job->writer);
    cli_progress_clear();
    cli_staging_close(&job->files.staging);
    if (!result && !job->files.are_tokens) index_shards(job, &options);
    if (!result && job->raw)
        cli_pack_text_check_shards(&job->text, options, (const char *const *)job->shard_paths);
    if (!result && json) print_json(job, hr_reader_get_stats(feed.reader)->skipped);
    if (!result && !json) print_text(job);
    cli_feed_close(&feed);
    free(folder);
    return result;
}

static void free_job(pack *job)
{
    cli_text_free(&job->chain);
    cli_pack_text_free(&job->text);
    for (size_t i = 0; job->shard_paths && i < job->shards; i++) free(job->shard_paths[i]);
    free(job->shard_paths);
    free(job->index.path);
    free(job->container);
    free(job->format);
}

/* Ids that need 32 bits mostly come within the first samples, so starting again costs little. */
static cli_exit write_wider(pack *job, const pack *blank, hr_reader_options options, bool json)
{
    char *container = cli_format("%s(%s)", job->container, job->traits->wide_tokens);
    cli_warn("an id does not fit uint16, so the pack starts again as %s", container);
    free_job(job);
    *job = *blank;
    choose_format(job, container, NULL);
    free(container);
    return write_pack(job, options, json);
}

static cli_exit run(const cli_arguments *arguments)
{
    pack blank = {.prefix = cli_value(arguments, "output"),
                  .shard_bytes = DEFAULT_SHARD_BYTES,
                  .files.overwrite = cli_value(arguments, "overwrite") != NULL};
    if (!blank.prefix) return cli_fail(CLI_BAD_USAGE, "pack needs -o PREFIX");
    hr_reader_options options;
    if (!cli_integer(arguments, "shard-size", 1, &blank.shard_bytes) ||
        cli_options_for_pass(arguments, false, &options))
        return CLI_BAD_USAGE;
    blank.has_chain = cli_has_chain(&options);
    pack job = blank;
    choose_format(&job, cli_value(arguments, "container"), cli_value(arguments, "compression"));
    cli_exit result = write_pack(&job, options, arguments->json);
    if (job.must_widen) result = write_wider(&job, &blank, options, arguments->json);
    free_job(&job);
    return result;
}

const cli_command cli_command_pack = {
    .name = "pack",
    .operands = "SOURCE... -o PREFIX",
    .summary = "Write the samples as shards, for fast reading",
    .details =
        "Writes PREFIX-00000.recordio and so on, the names of the classes as PREFIX.classes, "
        "and prints the chain that reads them back. With no chain, lines and other plain "
        "records stay as they are, and a JSON array gives its objects. The containers megatron and "
        "tokens write the ids of a chain as PREFIX-00000.bin, in 16 bits if all fit. No shard has "
        "its name before all are complete.",
    .flags =
        (const cli_flag[]){
            {"output", 'o', "PREFIX",
             "The start of the shards' paths; folders are made if missing"},
            {"shard-size", 0, "BYTES", "Start the next shard at this size (256M)"},
            {"container", 0, "WRITER",
             "One of 'headrace list writers', with any options (recordio)"},
            {"compression", 0, "NAME", "One that the container offers, such as snappy or gzip"},
            {"overwrite", 0, NULL, "Replace an earlier pack, and remove its surplus shards"},
            {0}},
    .reads = true,
    .run = run,
};
