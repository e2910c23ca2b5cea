#include "pipeline/options/resolve.h"

#include "core/step/measure.h"
#include "io/text/encoding.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/options/classes.h"
#include "pipeline/options/indices.h"
#include "pipeline/options/launcher.h"
#include "pipeline/options/reader_options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Frozen: by default, virtual ranks divide so many rows of packing windows among them, down to the
 * least. All are parsed before the first batch. */
#define VIRTUAL_PACK_ROWS 4096
#define LEAST_VIRTUAL_PACK_WINDOW 64
/* Of those that are read apart. Each draw, and each job, looks at them all. */
#define MOST_MIXED_SOURCES 1024

static bool is_choice(const char *value, const char *choice)
{
    return value && strcmp(value, choice) == 0;
}

static bool has_items(const char *const *list)
{
    return list && list[0];
}

static bool mixes_apart(const hr_reader_options *options)
{
    return has_items(options->source_chains) || has_items(options->source_formats) ||
           options->weights_by;
}

static hr_status check_supplied(const hr_reader_options *options, const hr_supply *supply,
                                hr_error *err)
{
    if (options->source || has_items(options->sources) || has_items(options->names))
        return hr_fail(err, HR_EINVAL, "%s goes with neither source, sources nor names",
                       supply->option);
    if (options->weights || is_choice(options->shuffle_mode, "global"))
        return hr_fail(err, HR_EINVAL,
                       "weights and shuffle_mode=global must seek, but %s are read in order",
                       supply->examples);
    return HR_OK;
}

/* As conflict(). That one's messages about buckets would name options that were not given. */
static const char *conflict_with_seconds(const hr_reader_options *options)
{
    if (options->batch_tokens) return "give either batch_seconds or batch_tokens";
    if (options->bucket_by && strcmp(options->bucket_by, HR_DURATION) != 0)
        return "batch_seconds needs bucket_by=" HR_DURATION
               "; rename a field that holds the seconds to that";
    if (is_choice(options->last_batch, "drop") || is_choice(options->last_batch, "pad"))
        return "with batch_seconds no batch is short, so last_batch can neither drop nor pad one";
    if (options->pack_length || options->virtual_ranks)
        return "batch_seconds goes with neither pack_length nor virtual_ranks";
    return NULL;
}

/* Why these options do not go together, or NULL. Defaults have not been filled in. */
static const char *conflict(const hr_reader_options *options, bool is_supplied)
{
    bool has_list = has_items(options->sources);
    bool buckets = options->bucket_by || options->batch_tokens || options->batch_seconds != 0;
    bool pads = is_choice(options->last_batch, "pad");
    if (!options->source && !has_list && !is_supplied) return "a source is needed";
    if (options->source && has_list) return "give either source or sources";
    if (options->context && options->threads) return "give either context or threads";
    if (options->shuffle_mode && !options->shuffle) return "shuffle_mode needs shuffle";
    if (options->bucket_size && !buckets) return "bucket_size needs bucket_by or batch_tokens";
    if (buckets && options->pack_length)
        return "pack_length goes with neither bucket_by nor batch_tokens";
    if (options->pack && !options->pack_length) return "pack needs pack_length";
    if (has_items(options->pad_values) && !options->pack) return "pad_values needs pack";
    if ((options->pack_window || options->pack_overlong) && !is_choice(options->pack, "whole"))
        return "pack_window and pack_overlong need pack=whole";
    if ((buckets || options->pack_length) && pads && !options->pack)
        return "bucket_by, batch_tokens and pack_length do not go with last_batch=pad";
    if (options->refill && !options->steps_per_epoch && options->epochs != HR_FOREVER)
        return "refill needs steps_per_epoch or epochs=forever, so that all ranks take equal steps";
    if (options->virtual_ranks && buckets)
        return "virtual_ranks goes with neither bucket_by nor batch_tokens, since a batch joins "
               "those of several ranks, whose lengths differ; use pack_length or pad_sequence";
    if (options->max_errors && !is_choice(options->on_error, "skip"))
        return "max_errors needs on_error=skip";
    bool apart = mixes_apart(options);
    if (apart && !options->weights)
        return "source_chains, source_formats and weights_by need weights, one for each source";
    if (apart && options->format && has_items(options->source_formats))
        return "give either format or source_formats";
    if (apart && (options->stratify || has_items(options->names)))
        return "weights go with neither stratify nor names";
    if (options->weights && !apart && (options->split || has_items(options->names)))
        return "weights go with neither split nor names";
    if (options->stratify && !options->split) return "stratify needs split";
    if (options->indices && options->indices_array) return "give either indices or indices_array";
    if ((options->indices || options->indices_array) && (options->split || options->weights))
        return "indices go with neither split nor weights";
    if (options->weights && !apart && is_choice(options->shuffle_mode, "buffer"))
        return "weights need shuffle_mode=global";
    if (options->batch_tokens && is_choice(options->last_batch, "drop"))
        return "with batch_tokens no batch is short, so last_batch=drop does not apply";
    return NULL;
}

static hr_status check_together(const hr_reader_options *options, hr_supplied supplied,
                                hr_error *err)
{
    const char *why = options->batch_seconds != 0 ? conflict_with_seconds(options) : NULL;
    if (!why) why = conflict(options, supplied.format != NULL);
    if (why) return hr_fail(err, HR_EINVAL, "%s", why);
    return supplied.format ? check_supplied(options, supplied.format->supply, err) : HR_OK;
}

/* The option table has the defaults that are constants. These depend on other things. */
static void fill_defaults(hr_reader_options *options)
{
    bool has_batch_size = options->batch_size != 0;
    hr_reader_options_fill_defaults(options);
    if (options->batch_seconds != 0) {
        options->bucket_by = HR_DURATION;
        options->batch_tokens = HR_MAX(llround(options->batch_seconds * HR_TICKS_PER_SECOND), 1);
    }
    if (!options->bucket_by && !options->batch_tokens) options->bucket_size = 0;
    if (options->batch_tokens && !has_batch_size) options->batch_size = options->bucket_size;
    if (!options->limit) options->limit = INT64_MAX;
    if (!options->threads && !options->context)
        options->threads = HR_MIN(hr_rank_cores(), HR_MAX_THREADS);
}

static hr_status resolve_virtual_ranks(hr_resolved_options *options, const hr_reader_options *given,
                                       hr_error *err)
{
    hr_reader_options *values = &options->values;
    int64_t ranks = values->virtual_ranks, world_size = HR_MAX(values->world_size, 1);
    options->has_buffer_bytes = given->buffer_bytes != 0;
    options->deals_by_size = values->pack_length != 0;
    options->ranks_per_process = ranks ? ranks / world_size : 1;
    if (!ranks) return HR_OK;
    if (ranks % world_size)
        return hr_fail(err, HR_EINVAL,
                       "world_size (%" PRId64 ") must divide virtual_ranks (%" PRId64 ")",
                       world_size, ranks);
    if (values->batch_size % options->ranks_per_process)
        return hr_fail(err, HR_EINVAL,
                       "batch_size (%" PRId64 ") must be a multiple of %" PRId64
                       ", since at world_size %" PRId64 " a batch holds equal shares of so many of "
                       "the %" PRId64 " virtual_ranks",
                       values->batch_size, options->ranks_per_process, world_size, ranks);
    if (values->epochs == HR_FOREVER && !values->steps_per_epoch) values->refill = true;
    if (!given->pack_window)
        values->pack_window = HR_MIN(values->pack_window,
                                     HR_MAX(VIRTUAL_PACK_ROWS / ranks, LEAST_VIRTUAL_PACK_WINDOW));
    return HR_OK;
}

static void resolve_choices(hr_resolved_options *options)
{
    const hr_reader_options *values = &options->values;
    if (is_choice(values->buffer_type, "read")) options->buffer_type = HR_BUFFER_READ;
    if (is_choice(values->buffer_type, "mmap")) options->buffer_type = HR_BUFFER_MMAP;
    if (is_choice(values->shuffle_mode, "global")) options->shuffle_mode = HR_SHUFFLE_GLOBAL;
    if (is_choice(values->shuffle_mode, "buffer")) options->shuffle_mode = HR_SHUFFLE_BUFFER;
    if (is_choice(values->last_batch, "drop")) options->last_batch = HR_LAST_DROP;
    if (is_choice(values->last_batch, "pad")) options->last_batch = HR_LAST_PAD;
    if (is_choice(values->last_batch, "short")) options->last_batch = HR_LAST_SHORT;
    if (is_choice(values->pack, "cut")) options->pack = HR_PACK_CUT;
    if (is_choice(values->pack, "whole")) options->pack = HR_PACK_WHOLE;
    if (values->pack_overlong)
        options->overlong =
            (hr_overlong)hr_choice_index(HR_OVERLONG_CHOICES, values->pack_overlong);
    options->skips = is_choice(values->on_error, "skip");
}

/* Copies a list that ends with NULL, or is NULL. False when out of memory. */
static bool copy_list(const char *const *list, hr_arena *arena, hr_strings *strings)
{
    size_t count = 0;
    while (list && list[count]) count++;
    const char **items = hr_arena_calloc(arena, count, sizeof *items);
    if (!items) return false;
    for (size_t i = 0; i < count; i++) {
        items[i] = hr_arena_strdup(arena, list[i]);
        if (!items[i]) return false;
    }
    *strings = (hr_strings){items, count};
    return true;
}

static hr_status resolve_settings(hr_resolved_options *options, const hr_filesystem *filesystem,
                                  hr_arena *arena, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    hr_settings *settings = hr_arena_alloc(arena, sizeof *settings);
    hr_budget *budget = hr_arena_alloc(arena, sizeof *budget);
    hr_corrections *corrections = hr_arena_calloc(arena, 1, sizeof *corrections);
    if (!settings || !budget || !corrections) return hr_no_memory(err);
    corrections->withheld = values->compat_level == 1;
    *budget = (hr_budget){.limit = values->memory_limit};
    *settings = (hr_settings){.fuse = !is_choice(getenv("HEADRACE_FUSE"), "0"),
                              .verify = values->verify,
                              .skips = options->skips,
                              .max_pixels = values->max_pixels,
                              .max_record_bytes = values->max_record_bytes,
                              .budget = budget,
                              .corrections = corrections,
                              .filesystem = filesystem};
    options->settings = settings;
    if (values->encoding) {
        hr_status known = hr_encoding_check(values->encoding, err);
        if (known) return known;
        settings->encoding = hr_arena_strdup(arena, values->encoding);
        if (!settings->encoding) return hr_no_memory(err);
    }
    if (!copy_list(values->classes, arena, &settings->classes)) return hr_no_memory(err);
    hr_status rc = hr_classes_resolve(filesystem, &settings->classes, arena, err);
    return rc ? rc : hr_cpu_select(&settings->cpu, err);
}

static hr_status check_per_source(hr_strings list, size_t sources, const char *option,
                                  const char *item, hr_error *err)
{
    if (!list.count || list.count == sources) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s must give one %s per source: %zu for %zu", option, item,
                   list.count, sources);
}

static hr_status resolve_sources(hr_resolved_options *options, hr_arena *arena, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    const char *const lone[] = {values->source, NULL};
    if (!copy_list(values->source ? lone : values->sources, arena, &options->sources) ||
        !copy_list(values->names, arena, &options->names) ||
        !copy_list(values->source_chains, arena, &options->source_chains) ||
        !copy_list(values->source_formats, arena, &options->source_formats))
        return hr_no_memory(err);
    size_t count = options->sources.count;
    options->mixes_apart = mixes_apart(values);
    if (options->mixes_apart && count > MOST_MIXED_SOURCES)
        return hr_fail(
            err, HR_EINVAL,
            "a mixture has at most %d sources, not %zu; a folder or a glob is one source",
            MOST_MIXED_SOURCES, count);
    hr_status rc = check_per_source(options->names, count, "names", "name", err);
    if (!rc) rc = check_per_source(options->source_chains, count, "source_chains", "chain", err);
    if (!rc) rc = check_per_source(options->source_formats, count, "source_formats", "format", err);
    return rc;
}

static hr_status resolve_formats(hr_resolved_options *options, hr_arena *arena, hr_error *err)
{
    hr_format_calls *calls = &options->formats;
    hr_status rc =
        hr_format_calls_parse(options->values.format, options->names.count, arena, calls, err);
    if (rc) return rc;
    const hr_format *needed = options->supplied.format;
    const hr_format *named = calls->spec.count ? calls->formats[0] : NULL;
    if (needed && named && named != needed)
        return hr_fail(err, HR_EINVAL, "format: %s needs the reader %s, not %s",
                       needed->supply->title, needed->name, named->name);
    return HR_OK;
}

bool hr_mixes_rows(const hr_reader_options *given, hr_step_calls steps)
{
    if (!given->shuffle || given->shuffle_mode || given->buffer_size || given->buffer_bytes)
        return false;
    for (size_t i = 0; i < steps.spec.count; i++)
        if (steps.parsers[i]->file_field) return true;
    return false;
}

hr_status hr_options_resolve(const hr_reader_options *accepted, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_resolved_options *options, hr_error *err)
{
    *options = (hr_resolved_options){.values = *accepted, .supplied = hr_supplied_find(accepted)};
    hr_reader_options *values = &options->values;
    hr_status rc = hr_resolve_shard(values, err);
    if (!rc) rc = check_together(values, options->supplied, err);
    if (rc) return rc;
    fill_defaults(values);
    resolve_choices(options);
    rc = resolve_virtual_ranks(options, accepted, err);
    if (!rc) rc = resolve_settings(options, filesystem, arena, err);
    if (!rc) rc = resolve_sources(options, arena, err);
    if (!rc)
        rc = hr_step_calls_parse(hr_parsers, values->parser, values->parser_chain, arena,
                                 &options->steps, err);
    if (!rc) options->mixes_rows = hr_mixes_rows(accepted, options->steps);
    if (!rc) rc = resolve_formats(options, arena, err);
    if (!rc && values->split) rc = hr_split_parse(values->split, arena, &options->split, err);
    if (!rc) rc = hr_indices_resolve(values, filesystem, arena, &options->indices, err);
    return rc;
}

/* Whether a step recalls samples from a file that the chain names. */
static bool stores_results(hr_step_calls steps)
{
    for (size_t i = 0; i < steps.spec.count; i++) {
        const hr_call *call = &steps.spec.calls[i];
        for (size_t a = 0; steps.parsers[i]->recall && a < call->arguments.count; a++) {
            const char *key = call->arguments.items[a].key;
            for (const hr_option *option = steps.parsers[i]->options; key && option->name; option++)
                if (option->flags & HR_WRITES_PATH && strcmp(option->name, key) == 0) return true;
        }
    }
    return false;
}

hr_status hr_options_attach(hr_resolved_options *options, const hr_settings *reader,
                            hr_arena *arena, hr_error *err)
{
    hr_settings *settings = options->settings;
    settings->notes = reader->notes;
    settings->corrections = reader->corrections;
    settings->corrections->notes = settings->notes;
    settings->corrections->needs_sure_indexes |= stores_results(options->steps);
    if (!options->skips && !options->values.split && !settings->corrections->withheld) return HR_OK;
    settings->has_empty_shard = hr_arena_calloc(arena, 1, sizeof(atomic_bool));
    return settings->has_empty_shard ? HR_OK : hr_no_memory(err);
}

hr_resolved_options hr_options_of_rank(const hr_resolved_options *options, int64_t which)
{
    hr_resolved_options own = *options;
    if (!own.values.virtual_ranks) return own;
    own.values.rank = own.values.rank * own.ranks_per_process + which;
    own.values.world_size = own.values.virtual_ranks;
    own.values.batch_size /= own.ranks_per_process;
    return own;
}

bool hr_indices_must_seek(const hr_resolved_options *options)
{
    const hr_index_list *list = &options->indices;
    return list->items &&
           (!list->count || list->rounds || !(list->ascends || options->values.shuffle));
}

hr_pool *hr_options_pool(const hr_resolved_options *options, hr_error *err)
{
    const hr_reader_options *values = &options->values;
    return values->context ? hr_pool_retain(values->context)
                           : hr_context_create((int)values->threads, err);
}
