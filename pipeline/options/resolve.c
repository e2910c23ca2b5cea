#include "pipeline/options/resolve.h"

#include "core/base/number.h"
#include "pipeline/options/classes.h"
#include "pipeline/options/launcher.h"
#include "pipeline/options/reader_options.h"

#include <math.h>
#include <stdlib.h>

static const char *conflict(const hr_reader_options *options)
{
    bool has_list = options->sources && options->sources[0];
    bool buckets = options->bucket_by || options->batch_tokens;
    bool pads = hr_option_is(options->last_batch, "pad");
    if (options->arrow && (options->source || has_list || (options->names && options->names[0])))
        return "arrow goes with neither source, sources nor names";
    if (!options->source && !has_list && !options->arrow) return "a source is needed";
    if (options->source && has_list) return "give either source or sources";
    if (options->context && options->threads) return "give either context or threads";
    if (options->shuffle_mode && !options->shuffle) return "shuffle_mode needs shuffle";
    if (options->bucket_size && !buckets) return "bucket_size needs bucket_by or batch_tokens";
    if (buckets && options->pack_length)
        return "pack_length goes with neither bucket_by nor batch_tokens";
    if ((buckets || options->pack_length) && pads)
        return "bucket_by, batch_tokens and pack_length do not go with last_batch=pad";
    if (options->max_errors && !hr_option_is(options->on_error, "skip"))
        return "max_errors needs on_error=skip";
    if (options->weights && (options->split || (options->names && options->names[0])))
        return "weights go with neither split nor names";
    if (options->arrow && (options->weights || hr_option_is(options->shuffle_mode, "global")))
        return "weights and shuffle_mode=global must seek, but Arrow streams, Parquet files and "
               "generators are read in order";
    if (options->weights && hr_option_is(options->shuffle_mode, "buffer"))
        return "weights need shuffle_mode=global";
    if (options->batch_tokens && hr_option_is(options->last_batch, "drop"))
        return "with batch_tokens no batch is short, so last_batch=drop does not apply";
    return NULL;
}

static void set_default(int64_t *value, int64_t fallback)
{
    if (!*value) *value = fallback;
}

hr_status hr_recipe_complete(const hr_reader_options *given, hr_reader_options *options,
                             hr_error *err)
{
    hr_status rc = hr_reader_options_accept(given, options, err);
    if (!rc) rc = hr_resolve_shard(options, err);
    if (rc) return rc;
    if (conflict(options)) return hr_fail(err, HR_EINVAL, "%s", conflict(options));
    if (options->bucket_by || options->batch_tokens) set_default(&options->bucket_size, 4096);
    set_default(&options->batch_size, options->batch_tokens ? options->bucket_size : 1);
    set_default(&options->buffer_size, 8192);
    set_default(&options->buffer_bytes, 16 << 20);
    set_default(&options->limit, INT64_MAX);
    set_default(&options->epochs, 1);
    set_default(&options->prefetch, 2);
    set_default(&options->max_record_bytes, 256 << 20);
    set_default(&options->max_pixels, 180000000);
    if (!options->threads && !options->context) {
        options->threads = HR_MIN(hr_rank_cores(), HR_MAX_THREADS);
    }
    return HR_OK;
}

bool hr_recipe_list(const char *const *list, hr_arena *arena, hr_strings *strings)
{
    size_t count = 0;
    while (list && list[count]) count++;
    const char **items = hr_arena_calloc(arena, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        if (!(items[i] = hr_arena_strdup(arena, list[i]))) return false;
    *strings = (hr_strings){items, count};
    return items != NULL;
}

hr_status hr_recipe_settings(const hr_reader_options *options, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_settings *settings, hr_error *err)
{
    *settings = (hr_settings){.fuse = !hr_option_is(getenv("HEADRACE_FUSE"), "0"),
                              .verify = options->verify,
                              .max_pixels = options->max_pixels,
                              .max_record_bytes = options->max_record_bytes,
                              .memory_limit = options->memory_limit,
                              .filesystem = filesystem};
    if (!hr_recipe_list(options->classes, arena, &settings->classes)) return hr_no_memory(err);
    hr_status rc = hr_classes_resolve(filesystem, &settings->classes, arena, err);
    return rc ? rc : hr_cpu_select(&settings->cpu, err);
}

static hr_status parse_split(const char *text, double bounds[2], hr_error *err)
{
    const char *colon = strchr(text, ':');
    if (colon && hr_parse_double(text, (size_t)(colon - text), &bounds[0]) &&
        hr_parse_double(colon + 1, strlen(colon + 1), &bounds[1]) && bounds[0] >= 0 &&
        bounds[0] < bounds[1] && bounds[1] <= 1)
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "split must be two rising fractions, such as 0:0.9 or 0.9:1, not %s",
                   hr_quote(text, strlen(text)).text);
}

static hr_shuffle choose_shuffle(const hr_reader_options *options, const hr_source *source)
{
    if (!options->shuffle) return HR_SHUFFLE_NONE;
    bool global = options->shuffle_mode ? hr_option_is(options->shuffle_mode, "global")
                                        : source->access == HR_ADDRESSABLE || options->weights;
    return global ? HR_SHUFFLE_GLOBAL : HR_SHUFFLE_BUFFER;
}

hr_status hr_recipe_selection(const hr_reader_options *options, hr_source *source, hr_pool *pool,
                              hr_selection *selection, hr_error *err)
{
    *selection = (hr_selection){.source = source,
                                .shuffle = choose_shuffle(options, source),
                                .seed = options->seed,
                                .buffer_size = options->buffer_size,
                                .buffer_bytes = options->buffer_bytes,
                                .split_seed = options->split_seed,
                                .given_limit = options->limit < INT64_MAX ? options->limit : 0,
                                .limit = options->limit};
    bool global = selection->shuffle == HR_SHUFFLE_GLOBAL;
    if (global && !options->weights && source->access == HR_STREAMS)
        return hr_fail(err, HR_EINVAL,
                       "shuffle_mode=global must seek, but these files can only be read from their "
                       "start, as compressed ones are; use shuffle_mode=buffer, or decompress or "
                       "`headrace pack` them");
    double bounds[2] = {0, 1};
    hr_status rc = options->split ? parse_split(options->split, bounds, err) : HR_OK;
    if (!rc && ((global && !options->weights) || options->split || options->meta))
        rc = hr_source_count(source, pool, err);
    if (rc || !options->split) return rc;
    selection->split = (hr_split){.given = true,
                                  .permutation = hr_permutation_make(
                                      hr_key(options->split_seed, HR_FOR_SPLIT), source->count),
                                  .from = llround(bounds[0] * (double)source->count),
                                  .to = llround(bounds[1] * (double)source->count)};
    return HR_OK;
}

static bool is_own_field(const hr_chain *chain, int column)
{
    int slot = chain->binder.live[column];
    return slot == chain->index_slot || slot == chain->key_slot;
}

static hr_status find_length_column(const char *name, const hr_chain *chain, int *column,
                                    hr_error *err)
{
    int slot = -1, found = 0;
    hr_status rc = name ? hr_bind_find(&chain->binder, name, &slot, err) : HR_OK;
    if (rc) {
        hr_error_prefix(err, "bucket_by");
        return rc;
    }
    for (int c = 0; c < chain->layout.count; c++) {
        bool meant = name ? chain->binder.live[c] == slot : !is_own_field(chain, c);
        if (!meant || !chain->layout.types[c].field.lod_levels) continue;
        *column = c;
        found++;
    }
    if (found == 1) return HR_OK;
    if (name) return hr_fail(err, HR_EINVAL, "bucket_by: '%s' is not ragged", name);
    return hr_fail(err, HR_EINVAL, "batch_tokens: %s",
                   found ? "several fields are ragged, so name one with bucket_by"
                         : "no field is ragged");
}

static hr_status check_packing(const hr_layout *layout, bool has_valid, hr_error *err)
{
    if (layout->count - has_valid > 1)
        return hr_fail(err, HR_EINVAL,
                       "pack_length needs samples of one field, not %d; select(NAME) keeps one",
                       layout->count - has_valid);
    const hr_field *field = &layout->types->field;
    if (field->lod_levels != 1 || layout->types->padded || field->rank == HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "pack_length needs an unpadded sequence, not %s",
                       hr_field_text(field).text);
    return HR_OK;
}

hr_status hr_recipe_batching(const hr_reader_options *options, const hr_chain *chain,
                             hr_batching *batching, hr_error *err)
{
    int64_t size = options->batch_size;
    *batching = (hr_batching){
        .batch_size = size,
        .last_batch = options->last_batch ? hr_choice_index("keep|drop|pad", options->last_batch)
                                          : HR_LAST_KEEP,
        .epochs = options->epochs,
        .seed = options->seed,
        .rank = options->rank,
        .world_size = options->world_size,
        .valid_column = chain->valid_slot < 0 ? -1 : chain->layout.count - 1,
        .steps = options->steps_per_epoch,
        .cuts_epochs = options->steps_per_epoch > 0,
        .max_errors = options->max_errors,
        .bucket_size = (options->bucket_size + size - 1) / size * size,
        .batch_tokens = options->batch_tokens,
        .shuffle_batches = options->shuffle,
        .pack_length = options->pack_length};
    if (options->pack_length) return check_packing(&chain->layout, chain->valid_slot >= 0, err);
    if (!options->bucket_size) return HR_OK;
    return find_length_column(options->bucket_by, chain, &batching->length_column, err);
}
