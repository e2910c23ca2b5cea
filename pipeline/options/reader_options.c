#include "pipeline/options/reader_options.h"

#include "core/base/buf.h"
#include "core/base/number.h"
#include "core/base/suggest.h"
#include "core/threads/pool.h"
#include "pipeline/builtin/lookup.h"

#include <inttypes.h>

#define MOST_COUNT 0x1p31
#define MOST_VIRTUAL_RANKS 65536
#define UNBOUNDED 0x1p63

#define OPTION(field, kind, text, ...)                                                       \
    {                                                                                        \
        .name = #field, .type = HR_OPT_##kind, .offset = offsetof(hr_reader_options, field), \
        .help = text, __VA_ARGS__                                                            \
    }

/* Frozen: the defaults of bucket_size, pack_window, buffer_size, buffer_bytes and the seeds shape
 * the streams of readers that do not give them. */
const hr_option hr_reader_option_table[] = {
    OPTION(source, STRING, "A file, folder or glob", .flags = HR_READS_PATH),
    OPTION(sources, STRINGS, "Several sources, read one after the other", .flags = HR_READS_PATH),
    OPTION(names, STRINGS, "One name per source: zips the sources into fields of these names",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(weights, FLOATS, "One weight per source: mixes the sources in these proportions",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(weights_by, STRING, "A field: weights are shares of its elements, such as tokens",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(source_chains, STRINGS,
           "One chain per source, whose samples weights mix; parser_chain runs on the mixture",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(source_formats, STRINGS, "One format per source of a mixture",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(format, STRING, "A reader and its options; found by magic bytes, then extension",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(encoding, STRING, "Of text files, by a name that iconv knows; default: UTF-8",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(parser_chain, STRING, "The steps that turn a record into fields",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(parser, STRING, "A parser plugin that runs before the chain",
           .flags = HR_PROGRAM_MAY_SET | HR_LOADS_CODE),
    OPTION(batch_size, INT, "Samples per batch and rank", .def = "1", .max = MOST_COUNT,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(last_batch, CHOICE,
           "What becomes of a short last batch; pad adds _valid; short pads no row, even on ranks",
           .def = "keep", .choices = "keep|drop|pad|short", .flags = HR_PROGRAM_MAY_SET,
           .other_names = "drop_last|drop_remainder"),
    OPTION(bucket_by, STRING,
           "A ragged field, a number field, aspect or duration: a batch's samples are alike in it",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(bucket_size, INT, "Samples that are sorted together, rounded up to whole batches",
           .def = "4096", .max = MOST_COUNT, .flags = HR_PROGRAM_MAY_SET),
    OPTION(batch_tokens, INT,
           "Most elements or frames per batch, counted as if padded to its longest sample",
           .max = UNBOUNDED, .flags = HR_PROGRAM_MAY_SET, .other_names = "max_frames|batch_frames"),
    OPTION(
        batch_seconds, FLOAT,
        "Most seconds per batch, counted as if padded to its longest; implies bucket_by=duration",
        .max = 1e9, .flags = HR_PROGRAM_MAY_SET, .other_names = "max_duration|batch_duration"),
    OPTION(pack_length, INT, "Joins sequences into rows this long; without pack, of one field only",
           .max = MOST_COUNT - 1, .flags = HR_PROGRAM_MAY_SET),
    OPTION(pack, CHOICE, "Packs all ragged fields alike, cutting documents or fitting whole ones",
           .choices = "cut|whole", .flags = HR_PROGRAM_MAY_SET, .other_names = "packing"),
    OPTION(pad_values, STRINGS,
           "What fills up packed rows: one number per ragged field, or NAME=NUMBER; default: 0, "
           "but -100 for labels",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(pack_window, INT, "pack=whole fits so many rows' worth of documents at a time",
           .def = "512", .max = MOST_COUNT, .flags = HR_PROGRAM_MAY_SET),
    OPTION(pack_overlong, CHOICE, "What pack=whole does with a document longer than a row",
           .def = "split", .choices = HR_OVERLONG_CHOICES, .flags = HR_PROGRAM_MAY_SET),
    OPTION(shuffle, BOOL, "A new order in every epoch", .def = "false",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(seed, INT, "Seed of the order and of random parsers", .def = "0",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(shuffle_mode, CHOICE,
           "Default: global where any record can be read directly, else buffer",
           .choices = "global|buffer", .flags = HR_PROGRAM_MAY_SET),
    OPTION(buffer_size, INT, "Most records in the shuffle buffer", .def = "8192", .max = MOST_COUNT,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(buffer_bytes, INT, "Most bytes in the shuffle buffer", .def = "16M", .max = UNBOUNDED,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(split, STRING, "Random parts of the records, such as 0:0.9, 0.9:1 or 0:0.2,0.4:1",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(split_seed, INT, "Seed of the split, which does not depend on seed", .def = "0",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(stratify, BOOL, "The split takes the same share of every value of the field label",
           .def = "false", .flags = HR_PROGRAM_MAY_SET),
    OPTION(indices, STRING, "The records to take, by _index: a .npy file, or numbers such as 3,1,3",
           .flags = HR_PROGRAM_MAY_SET | HR_READS_PATH),
    OPTION(limit, INT, "An epoch ends after so many records", .max = UNBOUNDED,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(classes, STRINGS, "Label names in order, or a file of them; default: sorted names",
           .flags = HR_PROGRAM_MAY_SET | HR_READS_PATH),
    OPTION(meta, BOOL, "Adds the fields _index and _key", .def = "false",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(epochs, INT, "Passes before the end of data, or forever", .def = "1", .min = HR_FOREVER,
           .max = UNBOUNDED, .flags = HR_PROGRAM_MAY_SET),
    OPTION(steps_per_epoch, INT, "Cuts or fills up every epoch to so many batches; adds _valid",
           .max = MOST_COUNT, .flags = HR_PROGRAM_MAY_SET),
    OPTION(refill, BOOL,
           "With steps_per_epoch or epochs=forever: ranks refill a batch after a skip or a filter",
           .def = "false", .flags = HR_PROGRAM_MAY_SET),
    OPTION(buffer_type, CHOICE, "How files are read; default: read, but the mmap reader maps",
           .choices = "read|mmap", .flags = HR_PROGRAM_MAY_SET),
    OPTION(threads, INT, "Default: the cores that this process may use", .max = HR_MAX_THREADS,
           .other_names = "num_workers|num_threads|num_parallel_calls"),
    OPTION(prefetch, INT, "Batches made ahead", .def = "2", .max = 65536,
           .flags = HR_PROGRAM_MAY_SET, .other_names = "prefetch_factor"),
    OPTION(memory_limit, INT, "Bytes of read-ahead and of batches not yet handed over",
           .max = UNBOUNDED, .flags = HR_PROGRAM_MAY_SET),
    OPTION(on_error, CHOICE, "What bad content does", .def = "fail", .choices = "fail|skip",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(max_errors, INT, "More skipped records in one epoch are a failure", .max = UNBOUNDED,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(compat_level, INT, "1 reads the data as the first release did, wrong results included",
           .def = "0", .max = 1, .flags = HR_PROGRAM_MAY_SET),
    OPTION(timeout, FLOAT, "Most seconds of waiting for a batch", .max = 1e9,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(max_record_bytes, INT, "A longer record is bad content", .def = "256M",
           .max = UINT32_MAX - 1.0, .flags = HR_PROGRAM_MAY_SET),
    OPTION(max_pixels, INT, "A larger image is bad content", .def = "180000000", .max = UNBOUNDED,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(verify, BOOL, "Decode images whole and refuse any damage in them", .def = "false",
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(device, STRING, "Where batches go: cpu or cuda:N", .def = "cpu"),
    OPTION(lazy_device, BOOL, "The first batch chooses and starts the GPU", .def = "false"),
    OPTION(pin_memory, BOOL, "Batches in page-locked memory", .def = "false"),
    OPTION(rank, INT, "This reader's share, from 0", .def = "0", .max = MOST_COUNT / 2,
           .flags = HR_PROGRAM_MAY_SET),
    OPTION(world_size, INT, "The number of shares; adds _valid", .max = MOST_COUNT / 2,
           .flags = HR_PROGRAM_MAY_SET, .other_names = "num_replicas"),
    OPTION(virtual_ranks, INT,
           "The stream is that of so many ranks, at any world_size that divides it; adds _valid",
           .max = MOST_VIRTUAL_RANKS, .flags = HR_PROGRAM_MAY_SET),
    OPTION(shard, CHOICE, "auto asks the launcher for rank and world_size; none reads everything",
           .choices = "auto|none", .flags = HR_PROGRAM_MAY_SET),
    OPTION(trace, STRING, "A file for a Chrome trace of all stages", .flags = HR_WRITES_PATH),
    OPTION(jpeg_index, STRING,
           "A file of JPEG seek indexes, or none; default: those stored for the source",
           .flags = HR_READS_PATH | HR_WRITES_PATH),
    {0},
};

struct hr_options {
    hr_reader_options values;
    hr_arena arena;
    hr_buf lists[HR_COUNT(hr_reader_option_table)];
};

static hr_status check_value(const hr_option *option, const void *value, hr_error *err)
{
    if (option->type == HR_OPT_INT && option->max) {
        int64_t number = *(const int64_t *)value;
        if ((double)number < option->min)
            return hr_fail(err, HR_EINVAL, "%s cannot be %" PRId64, option->name, number);
        if ((double)number > option->max)
            return hr_fail(err, HR_EINVAL, "%s must be at most %.0f, not %" PRId64, option->name,
                           option->max, number);
    }
    if (option->type == HR_OPT_FLOAT &&
        !(*(const double *)value >= 0 && *(const double *)value <= option->max))
        return hr_fail(err, HR_EINVAL, "%s must be from 0 to %.0f", option->name, option->max);
    const char *text = option->type == HR_OPT_CHOICE ? *(const char *const *)value : NULL;
    if (!text || hr_choice_index(option->choices, text) >= 0) return HR_OK;
    hr_error_set(err, HR_EINVAL, "%s must be one of %s, not %s", option->name, option->choices,
                 hr_quote(text, strlen(text)).text);
    hr_error_suggest_choice(err, option->choices, text);
    return HR_EINVAL;
}

hr_status hr_reader_options_accept(const hr_reader_options *given, hr_reader_options *options,
                                   hr_error *err)
{
    if (given->struct_size < offsetof(hr_reader_options, sources))
        return hr_fail(err, HR_EINVAL, "struct_size must be sizeof(hr_reader_options)");
    for (size_t at = sizeof *options; at < given->struct_size; at++)
        if (((const char *)given)[at])
            return hr_fail(err, HR_EINVAL, "an option is set that headrace %s does not have",
                           hr_version());
    *options = (hr_reader_options){0};
    memcpy(options, given, HR_MIN(given->struct_size, sizeof *options));
    options->struct_size = sizeof *options;
    hr_status rc = HR_OK;
    for (const hr_option *option = hr_reader_option_table; !rc && option->name; option++)
        rc = check_value(option, (const char *)options + option->offset, err);
    return rc;
}

void hr_reader_options_fill_defaults(hr_reader_options *options)
{
    for (const hr_option *option = hr_reader_option_table; option->name; option++) {
        if (option->type != HR_OPT_INT || !option->def) continue;
        int64_t *value = (int64_t *)((char *)options + option->offset);
        if (!*value) (void)hr_parse_size(option->def, value);
    }
}

hr_options *hr_options_create(void)
{
    hr_options *options = hr_calloc(1, sizeof *options);
    if (options) options->values.struct_size = sizeof options->values;
    return options;
}

hr_reader_options *hr_options_struct(hr_options *options)
{
    return &options->values;
}

void hr_options_free(hr_options *options)
{
    if (!options) return;
    for (size_t i = 0; i < HR_COUNT(options->lists); i++) hr_buf_free(&options->lists[i]);
    hr_arena_free(&options->arena);
    hr_free(options);
}

static bool parse_seed(const char *text, int64_t *value)
{
    uint64_t seed = 0;
    for (const char *at = text; *at; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(seed, 10, &seed) ||
            __builtin_add_overflow(seed, *at - '0', &seed))
            return false;
    *value = (int64_t)seed;
    return *text;
}

static hr_status set_number(const hr_option *option, const char *text, void *target, hr_error *err)
{
    /* A seed has no bounds, since it takes all 64 bits. */
    bool is_seed = option->max == 0;
    bool is_epochs = option->offset == offsetof(hr_reader_options, epochs);
    int64_t number = HR_FOREVER;
    bool parsed = is_epochs && strcmp(text, "forever") == 0;
    if (!parsed) parsed = is_seed ? parse_seed(text, &number) : hr_parse_size(text, &number);
    if (!parsed)
        return hr_fail(err, HR_EINVAL, "%s must be a whole number%s%s, not %s", option->name,
                       is_epochs ? " or forever" : "", is_seed ? " from 0 to 2^64-1" : "",
                       hr_quote(text, strlen(text)).text);
    hr_status rc = check_value(option, &number, err);
    if (!rc) *(int64_t *)target = number;
    return rc;
}

static hr_status set_real(hr_options *options, const hr_option *option, const char *text,
                          void *target, hr_error *err)
{
    double number;
    if (!hr_parse_double(text, strlen(text), &number))
        return hr_fail(err, HR_EINVAL, "%s must be a number, not %s", option->name,
                       hr_quote(text, strlen(text)).text);
    if (option->type == HR_OPT_FLOAT) {
        hr_status rc = check_value(option, &number, err);
        if (!rc) *(double *)target = number;
        return rc;
    }
    hr_buf *list = &options->lists[option - hr_reader_option_table];
    if (!hr_buf_append(list, &number, sizeof number)) return hr_no_memory(err);
    hr_floats numbers = {HR_BUF_ITEMS(*list, double), HR_BUF_COUNT(*list, double)};
    memcpy(target, &numbers, sizeof numbers);
    return HR_OK;
}

static hr_status set_switch(const hr_option *option, const char *text, void *target, hr_error *err)
{
    int index = hr_choice_index("false|true|0|1", text);
    if (index < 0)
        return hr_fail(err, HR_EINVAL, "%s must be true or false, not %s", option->name,
                       hr_quote(text, strlen(text)).text);
    *(int *)target = index % 2;
    return HR_OK;
}

static hr_status set_text(hr_options *options, const hr_option *option, const char *text,
                          void *target, hr_error *err)
{
    hr_status rc = check_value(option, &text, err);
    if (rc) return rc;
    const char *copy = hr_arena_strdup(&options->arena, text);
    if (!copy) return hr_no_memory(err);
    if (option->type != HR_OPT_STRINGS) {
        *(const char **)target = copy;
        return HR_OK;
    }
    hr_buf *list = &options->lists[option - hr_reader_option_table];
    const char **end = hr_buf_room(list, 2 * sizeof *end);
    if (!end) return hr_no_memory(err);
    end[0] = copy;
    end[1] = NULL;
    list->size += sizeof *end;
    *(const char *const **)target = HR_BUF_ITEMS(*list, const char *);
    return HR_OK;
}

/* Appends how to give the option to the format that is set, if it is one of that format's. */
static bool suggest_for_format(hr_options *options, const char *name, const char *value,
                               hr_error *err)
{
    hr_call call;
    const char *text = options->values.format;
    if (!text || hr_call_parse(text, &options->arena, &call, NULL)) return false;
    const hr_format *format = hr_format_named(call.name);
    const hr_option *option = format ? format->options : NULL;
    while (option && option->name && strcmp(option->name, name) != 0) option++;
    if (!option || !option->name) return false;
    /* Any other value would need quotes, and may be a URL with a secret. */
    bool is_word =
        value && *value && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz0123456789_")];
    hr_error_append(err, "; it belongs to the format, so write format=\"%s(%s=%s)\"", format->name,
                    name, is_word ? value : "...");
    return true;
}

hr_status hr_options_set(hr_options *options, const char *name, const char *value, hr_error *err)
{
    hr_suggestion nearest = {.given = name};
    const hr_option *option = hr_reader_option_table;
    for (; option->name && strcmp(option->name, name) != 0; option++)
        hr_suggest_known_as(&nearest, option->name, option->other_names);
    if (!option->name) {
        hr_error_set(err, HR_EINVAL, "there is no option %s", hr_quote(name, strlen(name)).text);
        if (!suggest_for_format(options, name, value, err))
            hr_error_suggest_or_list(err, &nearest, "options");
        return HR_EINVAL;
    }
    if (!value) return hr_fail(err, HR_EINVAL, "%s needs a value", name);
    void *target = (char *)&options->values + option->offset;
    if (option->type == HR_OPT_INT) return set_number(option, value, target, err);
    if (option->type == HR_OPT_BOOL) return set_switch(option, value, target, err);
    if (option->type == HR_OPT_FLOAT || option->type == HR_OPT_FLOATS)
        return set_real(options, option, value, target, err);
    return set_text(options, option, value, target, err);
}
