#include "pipeline/pipeline.h"

#include "pipeline/engine/engine.h"
#include "pipeline/open/seek_stores.h"
#include "pipeline/open/sources.h"
#include "pipeline/options/resolve.h"
#include "pipeline/plan/sharding.h"
#include "pipeline/plan/weights.h"
#include "pipeline/released_names.h"
#include "pipeline/state.h"
#include "readers/index/indexed.h"

#include <fenv.h>

/* Stages that are no steps of the chain: read, shuffle and batch. */
#define OWN_STAGES 3
#define MEASURED_RECORDS 16
#define PAGE_BYTES 4096

struct hr_pipeline {
    hr_stage stage;
    hr_arena arena;
    hr_buf notes, files;
    hr_settings settings;
    hr_destination destination;
    hr_trace *trace;
    hr_pool *pool;
    hr_network network;
    hr_source_plan plan;
    hr_index_request index;
    hr_source *source;
    const char *format;
    hr_selection selection;
    hr_budget budget;
    hr_seek_stores seek_stores;
    hr_chain chain;
    hr_batching batching;
    hr_rows filler;
    hr_engine *engine;
    hr_state_keeper states;

    hr_reader_stats stats;
    hr_stage_time *stage_times;
    int64_t *shares;
    hr_reader_counter *counters;
};

static hr_status next(hr_stage *stage, int64_t deadline, hr_stage_result *result, hr_error *err)
{
    hr_pipeline *pipeline = (hr_pipeline *)stage;
    hr_status rc = hr_trace_status(pipeline->trace, err);
    return rc ? rc : hr_engine_next(pipeline->engine, deadline, result, err);
}

static hr_status reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    (void)err;
    hr_engine_seek(((hr_pipeline *)stage)->engine, position);
    return HR_OK;
}

static hr_position position(const hr_stage *stage)
{
    return hr_engine_position(((const hr_pipeline *)stage)->engine);
}

static void close_pipeline(hr_stage *stage)
{
    hr_pipeline *pipeline = (hr_pipeline *)stage;
    hr_engine_free(pipeline->engine);
    hr_rows_free(&pipeline->filler);
    hr_chain_free(&pipeline->chain);
    hr_source_close(pipeline->source);
    hr_seek_stores_free(&pipeline->seek_stores);
    hr_network_close(&pipeline->network);
    hr_context_release(pipeline->pool);
    hr_trace_close(pipeline->trace);
    hr_buf_free(&pipeline->notes);
    hr_buf_free(&pipeline->files);
    hr_arena_free(&pipeline->arena);
    hr_free(pipeline);
}

static const hr_stage_ops stage_ops = {next, reset, position, close_pipeline};

static int64_t block_records(const hr_reader_options *options)
{
    /* A computed order loads a block for each record. */
    if (hr_option_is(options->shuffle_mode, "global") || options->weights) return 16;
    if (!options->shuffle) return 0;
    return HR_MAX(options->buffer_size / HR_BLOCKS_PER_WINDOW, 1);
}

/* In file order, a rank takes every so many records. Reading them one by one, through an index,
 * saves nothing where several share a page. */
static hr_status index_large_records(hr_pipeline *pipeline, hr_error *err)
{
    if (pipeline->source->access != HR_BLOCKS) return HR_OK;
    hr_cursor cursor = {.source = pipeline->source};
    hr_record record;
    hr_status rc = HR_OK;
    int64_t records = 0, bytes = 0;
    for (; records < MEASURED_RECORDS && !(rc = hr_cursor_next(&cursor, &record, err)); records++)
        bytes += record.size;
    hr_cursor_close(&cursor);
    if (rc < 0 || bytes <= records * PAGE_BYTES) return rc < 0 ? rc : HR_OK;
    hr_source_close(pipeline->source);
    pipeline->notes.size = pipeline->files.size = 0;
    pipeline->plan.index = &pipeline->index;
    return hr_sources_open(&pipeline->plan, &pipeline->source, &pipeline->format, err);
}

static hr_status open_source(hr_pipeline *pipeline, const hr_reader_options *options, hr_error *err)
{
    hr_arena *arena = &pipeline->arena;
    hr_source_plan *plan = &pipeline->plan;
    *plan = (hr_source_plan){.settings = &pipeline->settings,
                             .block_records = block_records(options),
                             .pool = pipeline->pool,
                             .notes = &pipeline->notes,
                             .files = &pipeline->files,
                             .arena = arena,
                             .arrow = options->arrow};
    pipeline->index.required = hr_option_is(options->shuffle_mode, "global");
    if (pipeline->index.required || options->weights) plan->index = &pipeline->index;
    if (options->buffer_type)
        plan->buffer_type =
            hr_option_is(options->buffer_type, "mmap") ? HR_BUFFER_MMAP : HR_BUFFER_READ;
    const char *const lone[] = {options->source, NULL};
    if (!hr_recipe_list(options->source ? lone : options->sources, arena, &plan->sources) ||
        !hr_recipe_list(options->names, arena, &plan->names) ||
        (options->format && !(plan->format = hr_arena_strdup(arena, options->format))))
        return hr_no_memory(err);
    if (plan->names.count && plan->names.count != plan->sources.count)
        return hr_fail(err, HR_EINVAL, "names must give one name per source: %zu for %zu",
                       plan->names.count, plan->sources.count);
    hr_status rc = hr_chain_parse(options->parser, options->parser_chain, arena, &plan->chain, err);
    if (!rc)
        rc = hr_network_open_sources(&pipeline->network, options->memory_limit, plan,
                                     &pipeline->source, &pipeline->format, err);
    if (!rc && options->world_size > 1 && !options->shuffle && !options->split && !plan->index)
        rc = index_large_records(pipeline, err);
    return rc || !plan->format ? rc : hr_spec_parse(plan->format, arena, &plan->formats, err);
}

static hr_status find_filler(hr_pipeline *pipeline, hr_error *err)
{
    pipeline->batching.filler = &pipeline->filler;
    if (!hr_rows_init(&pipeline->filler, &pipeline->chain.layout, NULL)) return hr_no_memory(err);
    hr_status rc = hr_chain_first_row(&pipeline->chain, &pipeline->filler, err);
    return rc == HR_END ? hr_fail(err, HR_EDATA, "there is no sample to share out") : rc;
}

static hr_status compile(hr_pipeline *pipeline, const hr_reader_options *options, hr_error *err)
{
    pipeline->budget = (hr_budget){.limit = options->memory_limit};
    hr_seek_stores_init(&pipeline->seek_stores,
                        &(hr_seek_request){.options = options,
                                           .choice = hr_released_seek_choice(options),
                                           .filesystem = pipeline->settings.filesystem,
                                           .budget = &pipeline->budget,
                                           .notes = &pipeline->notes});
    hr_chain_request request = {.source = pipeline->source,
                                .plan = &pipeline->plan,
                                .spec = pipeline->plan.chain,
                                .settings = &pipeline->settings,
                                .trace = pipeline->trace,
                                .seek_provider = &pipeline->seek_stores.provider,
                                .seed = options->seed,
                                /* Packing pads with zeros, which a table would change. */
                                .defers = pipeline->destination.expands && !options->pack_length,
                                .meta = options->meta,
                                .valid = options->world_size || options->steps_per_epoch ||
                                         hr_option_is(options->last_batch, "pad"),
                                .stacks = options->batch_size > 1 || options->bucket_size ||
                                          options->pack_length,
                                .skips = hr_option_is(options->on_error, "skip")};
    hr_status rc = hr_chain_compile(&pipeline->chain, &request, err);
    if (!rc) rc = hr_recipe_batching(options, &pipeline->chain, &pipeline->batching, err);
    if (!rc && (options->world_size || options->steps_per_epoch)) rc = find_filler(pipeline, err);
    hr_chain_end_probing(&pipeline->chain);
    if (!rc && options->weights)
        hr_mixing_fit(&pipeline->selection, &pipeline->batching, pipeline->chain.emits);
    if (!rc)
        rc = hr_share_out(&pipeline->selection, &pipeline->batching, pipeline->chain.emits,
                          pipeline->plan.pool, err);
    /* A key needs the record's own block. */
    if (!rc && pipeline->chain.cache && !options->meta) hr_cache_spare_loads(pipeline->chain.cache);
    return rc;
}

static hr_cache_counts cache_counts(const hr_pipeline *pipeline)
{
    const hr_cache *cache = pipeline->chain.cache;
    return cache ? hr_cache_get_counts(cache) : (hr_cache_counts){0};
}

static hr_status start_engine(hr_pipeline *pipeline, const hr_reader_options *options,
                              hr_error *err)
{
    int64_t taken = cache_counts(pipeline).memory + pipeline->budget.taken[HR_MEMORY_SEEK_STORE];
    hr_engine_options engine = {.pool = pipeline->pool,
                                .network = pipeline->network,
                                .selection = &pipeline->selection,
                                .batching = &pipeline->batching,
                                .chain = &pipeline->chain,
                                .allocator = pipeline->destination.allocator,
                                .prefetch = options->prefetch,
                                .memory_limit =
                                    options->memory_limit ? options->memory_limit - taken : 0,
                                .skips = pipeline->chain.request.skips,
                                .watched = options->timeout > 0};
    pipeline->source->running = true;
    if (hr_remote_is_used(pipeline->network.remote))
        pipeline->selection.fetch_ahead_bytes = hr_remote_budget(pipeline->network.remote) / 2;
    hr_status rc = hr_engine_create(&engine, &pipeline->engine, err);
    if (rc) return rc;
    pipeline->states = (hr_state_keeper){.plan = &pipeline->plan,
                                         .selection = &pipeline->selection,
                                         .batching = &pipeline->batching};
    size_t stages = (size_t)pipeline->chain.binder.step_count + OWN_STAGES;
    hr_arena *arena = &pipeline->arena;
    pipeline->stage_times = hr_arena_calloc(arena, stages, sizeof *pipeline->stage_times);
    pipeline->shares = hr_arena_calloc(arena, stages, sizeof *pipeline->shares);
    size_t counters = pipeline->chain.binder.counter_count;
    pipeline->counters = hr_arena_calloc(arena, counters, sizeof *pipeline->counters);
    if (!pipeline->stage_times || !pipeline->shares || !pipeline->counters)
        return hr_no_memory(err);
    return HR_OK;
}

static hr_status assemble(hr_pipeline *pipeline, const hr_reader_options *given, hr_error *err)
{
    hr_reader_options options;
    hr_status rc = hr_recipe_complete(given, &options, err);
    if (!rc)
        rc = hr_recipe_settings(&options, &pipeline->network.filesystem, &pipeline->arena,
                                &pipeline->settings, err);
    if (!rc) rc = hr_trace_open(options.trace, &pipeline->trace, err);
    if (rc) return rc;
    pipeline->pool = options.context ? hr_pool_retain(options.context)
                                     : hr_context_create((int)options.threads, err);
    if (!pipeline->pool) return HR_ENOMEM;
    rc = open_source(pipeline, &options, err);
    if (!rc)
        rc = hr_recipe_selection(&options, pipeline->source, pipeline->plan.pool,
                                 &pipeline->selection, err);
    if (!rc && options.weights)
        rc = hr_mixing_plan((hr_floats){options.weights, options.weight_count}, &pipeline->plan,
                            pipeline->source, &pipeline->selection.mixture, err);
    if (!rc) rc = compile(pipeline, &options, err);
    return rc ? rc : start_engine(pipeline, &options, err);
}

hr_status hr_pipeline_open(const hr_reader_options *options, const hr_destination *destination,
                           hr_pipeline **pipeline, hr_error *err)
{
    if (!(*pipeline = hr_calloc(1, sizeof **pipeline))) return hr_no_memory(err);
    (*pipeline)->stage.ops = &stage_ops;
    if (destination) (*pipeline)->destination = *destination;
    /* Steps compute their constants here. The pool does the same for its tasks. */
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    hr_status rc = assemble(*pipeline, options, err);
    fesetenv(&hosts);
    if (!rc) return HR_OK;
    close_pipeline(&(*pipeline)->stage);
    *pipeline = NULL;
    return rc;
}

hr_stage *hr_pipeline_stage(hr_pipeline *pipeline)
{
    return &pipeline->stage;
}

void hr_pipeline_hang_up(hr_pipeline *pipeline)
{
    hr_remote_interrupt(pipeline->network.remote, true);
}

void hr_pipeline_blame(hr_pipeline *pipeline, hr_error *err)
{
    hr_engine_blame(pipeline->engine, err);
}

const char *hr_pipeline_write_state(hr_pipeline *pipeline, const hr_position *position,
                                    hr_error *err)
{
    return hr_state_write(&pipeline->states, position, err);
}

hr_status hr_pipeline_read_state(hr_pipeline *pipeline, const char *state, hr_position *position,
                                 hr_error *err)
{
    return hr_state_read(&pipeline->states, state, position, err);
}

int64_t hr_pipeline_batches(const hr_pipeline *pipeline)
{
    const hr_batching *batching = &pipeline->batching;
    int64_t count = hr_selection_count(&pipeline->selection);
    int64_t step = hr_global_batch_size(batching);
    if (batching->steps) return batching->steps;
    if (count < 0 || pipeline->chain.emits || batching->batch_tokens || batching->pack_length)
        return -1;
    return count / step + (count % step && batching->last_batch != HR_LAST_DROP);
}

int64_t hr_pipeline_records(const hr_pipeline *pipeline)
{
    int64_t count = hr_selection_count(&pipeline->selection);
    return count < 0 ? -1 : hr_own_positions(&pipeline->batching, count);
}

const char *hr_pipeline_class(const hr_pipeline *pipeline, int64_t label)
{
    hr_strings classes = pipeline->chain.binder.classes;
    if (!classes.count) classes = pipeline->source->classes;
    if (!classes.count) classes = pipeline->settings.classes;
    return label >= 0 && (size_t)label < classes.count ? classes.items[label] : NULL;
}

const hr_expansion *hr_pipeline_expansion(const hr_pipeline *pipeline)
{
    const hr_expansion *expansion = &pipeline->chain.binder.expansion;
    return expansion->table ? expansion : NULL;
}

hr_trace *hr_pipeline_trace(const hr_pipeline *pipeline)
{
    return pipeline->trace;
}

/* The time of parsing is shared out as it fell in the records that were timed. */
static size_t list_stage_times(hr_pipeline *pipeline)
{
    const hr_binder *binder = &pipeline->chain.binder;
    const int64_t *shares = pipeline->shares;
    hr_engine_times times = hr_engine_get_times(pipeline->engine, pipeline->shares);
    double total = 1;
    for (int i = 0; i <= binder->step_count; i++) total += (double)HR_MAX(shares[i], 0);
    double scale = (double)times.parsing / total * 1e-9;
    hr_stage_time *stage = pipeline->stage_times;
    *stage++ = (hr_stage_time){"read", (double)times.loading * 1e-9 + (double)shares[0] * scale};
    if (pipeline->selection.shuffle == HR_SHUFFLE_BUFFER)
        *stage++ = (hr_stage_time){"shuffle", (double)times.permuting * 1e-9};
    for (int i = 0; i < binder->step_count; i++)
        if (!binder->steps[i].absorbed && binder->steps[i].parser->parse)
            *stage++ =
                (hr_stage_time){binder->steps[i].label, (double)HR_MAX(shares[i + 1], 0) * scale};
    *stage++ = (hr_stage_time){"batch", (double)times.batching * 1e-9};
    return (size_t)(stage - pipeline->stage_times);
}

static size_t list_counters(hr_pipeline *pipeline)
{
    size_t count = 0;
    for (const hr_step_counter *each = pipeline->chain.binder.counters; each; each = each->next)
        pipeline->counters[count++] = (hr_reader_counter){each->name, hr_step_counter_value(each)};
    return count;
}

const hr_reader_stats *hr_pipeline_stats(hr_pipeline *pipeline, hr_stage_counts counts,
                                         int64_t epoch)
{
    static const char *const modes[] = {"none", "global", "buffer"};
    pipeline->stats =
        (hr_reader_stats){.format = pipeline->format,
                          .shuffle_mode = modes[pipeline->selection.shuffle],
                          .cpu = hr_cpu_name(pipeline->settings.cpu),
                          .notes = pipeline->notes.size ? (const char *)pipeline->notes.data : "",
                          .threads = hr_pool_seats(pipeline->pool),
                          .files = pipeline->source->files,
                          .epoch = epoch,
                          .batches = counts.batches,
                          .samples = counts.samples,
                          .skipped = counts.skipped,
                          .bytes = counts.bytes,
                          .wait_seconds = (double)counts.waited * 1e-9,
                          .stages = pipeline->stage_times,
                          .stage_count = list_stage_times(pipeline),
                          .counters = pipeline->counters,
                          .counter_count = list_counters(pipeline)};
    hr_released_fill_stats(&pipeline->stats);
    return &pipeline->stats;
}
