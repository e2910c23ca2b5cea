#include "pipeline/statistics.h"

#include "core/base/span.h"
#include "pipeline/mix/origin_step.h"
#include "pipeline/parts.h"
#include "pipeline/released_names.h"

/* Stages that are no steps of the chain: read, shuffle and batch. */
#define OWN_STAGES 3

static const char *const shuffle_modes[] = {
    [HR_SHUFFLE_NONE] = "none", [HR_SHUFFLE_GLOBAL] = "global", [HR_SHUFFLE_BUFFER] = "buffer"};

/* Those of a mixture's sources come first, and the reader's own is the last. */
static const hr_binder *binder_at(const hr_chain *chain, const hr_mixed_inputs *inputs,
                                  size_t which)
{
    return which < inputs->count ? &inputs->items[which].chain.binder : &chain->binder;
}

hr_status hr_statistics_init(hr_statistics *statistics, const hr_chain *chain,
                             const hr_mixed_inputs *inputs, hr_arena *arena, hr_error *err)
{
    size_t stages = OWN_STAGES, counters = 0;
    for (size_t i = 0; i <= inputs->count; i++) {
        stages += (size_t)binder_at(chain, inputs, i)->step_count;
        counters += binder_at(chain, inputs, i)->counter_count;
    }
    statistics->stage_times = hr_arena_calloc(arena, stages, sizeof *statistics->stage_times);
    statistics->timed = hr_arena_calloc(arena, stages, sizeof *statistics->timed);
    statistics->own_timed = hr_arena_calloc(arena, stages, sizeof *statistics->own_timed);
    statistics->counters = hr_arena_calloc(arena, counters, sizeof *statistics->counters);
    statistics->sources = hr_arena_calloc(arena, inputs->count, sizeof *statistics->sources);
    statistics->source_list = hr_arena_calloc(arena, inputs->count, sizeof(hr_source_stats *));
    bool made = statistics->stage_times && statistics->timed && statistics->own_timed &&
                statistics->counters && statistics->sources && statistics->source_list;
    return made ? HR_OK : hr_no_memory(err);
}

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}

/* Of the engines that run one chain, and sets `timed`. Ranks work beside each other, so their
 * serial times do not add up. */
static hr_engine_times add_up_times(hr_pipeline *pipeline, size_t which)
{
    hr_statistics *statistics = &pipeline->statistics;
    hr_engine_times all = {0};
    int stages = binder_at(&pipeline->chain, &pipeline->inputs, which)->step_count + 1;
    memset(statistics->timed, 0, (size_t)stages * sizeof *statistics->timed);
    for (int64_t i = 0; i < pipeline->rank_count; i++) {
        hr_engine *engine = pipeline->ranks[i].engine;
        if (which < pipeline->inputs.count) engine = hr_engine_feeder(engine, which);
        hr_engine_times own = hr_engine_get_times(engine, statistics->own_timed);
        for (int stage = 0; stage < stages; stage++)
            statistics->timed[stage] += statistics->own_timed[stage];
        all.loading += own.loading;
        all.permuting += own.permuting;
        all.parsing += own.parsing;
        all.mixing += own.mixing;
        all.committing += own.committing;
        all.collating += own.collating;
        all.serial = HR_MAX(all.serial, own.serial);
    }
    return all;
}

/* In a mixture, all stages of one name are one. */
static void add_stage(hr_pipeline *pipeline, const char *name, double time)
{
    hr_stage_time *stages = pipeline->statistics.stage_times;
    size_t *count = &pipeline->statistics.shown.stage_count;
    size_t at = pipeline->inputs.count ? 0 : *count;
    while (at < *count && strcmp(stages[at].name, name) != 0) at++;
    if (at == *count) stages[(*count)++] = (hr_stage_time){name, 0};
    stages[at].seconds += time;
}

/* The time of parsing is divided as it fell in the records that were timed. */
static hr_engine_times add_stages(hr_pipeline *pipeline, size_t which)
{
    const hr_mixed_inputs *inputs = &pipeline->inputs;
    const hr_binder *binder = binder_at(&pipeline->chain, inputs, which);
    hr_engine_times times = add_up_times(pipeline, which);
    const int64_t *timed = pipeline->statistics.timed;
    double total = 1;
    for (int i = 0; i <= binder->step_count; i++) total += (double)HR_MAX(timed[i], 0);
    double scale = seconds(times.parsing) / total;
    bool is_input = which < inputs->count, reads_draws = inputs->count && !is_input;
    add_stage(pipeline, reads_draws ? hr_origin_step.name : "read",
              seconds(times.loading + times.mixing) + (double)timed[0] * scale);
    const hr_selection *selection =
        is_input ? &inputs->items[which].whole : &pipeline->ranks->plan.selection;
    if (selection->shuffle == HR_SHUFFLE_BUFFER)
        add_stage(pipeline, "shuffle", seconds(times.permuting));
    for (int i = 0; i < binder->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        if (step->absorbed || !step->parser->parse) continue;
        add_stage(pipeline, step->label, (double)HR_MAX(timed[i + 1], 0) * scale);
    }
    return times;
}

static void list_times(hr_pipeline *pipeline)
{
    int64_t joining = pipeline->group ? hr_rank_group_joining(pipeline->group) : 0;
    int64_t serial = joining, batching = joining;
    for (size_t i = 0; i <= pipeline->inputs.count; i++) {
        hr_engine_times times = add_stages(pipeline, i);
        serial = HR_MAX(serial, times.serial);
        batching += times.committing + times.collating;
    }
    add_stage(pipeline, "batch", seconds(batching));
    pipeline->statistics.shown.serial_seconds = seconds(serial);
}

/* Chains that count under one name share it. */
static size_t list_counters(hr_pipeline *pipeline)
{
    hr_reader_counter *counters = pipeline->statistics.counters;
    size_t count = 0;
    for (size_t i = 0; i <= pipeline->inputs.count; i++) {
        const hr_binder *binder = binder_at(&pipeline->chain, &pipeline->inputs, i);
        for (const hr_step_counter *each = binder->counters; each; each = each->next) {
            size_t at = 0;
            while (at < count && strcmp(counters[at].name, each->name) != 0) at++;
            if (at == count) counters[count++] = (hr_reader_counter){each->name, 0};
            counters[at].value += hr_step_counter_value(each);
        }
    }
    return count;
}

/* Returns the reader's shuffle. That of a mixture is `buffer` if any source's is. */
static hr_shuffle list_sources(hr_pipeline *pipeline)
{
    hr_shuffle shuffle = pipeline->ranks->plan.selection.shuffle;
    for (size_t i = 0; i < pipeline->inputs.count; i++) {
        const hr_mixed_input *input = &pipeline->inputs.items[i];
        hr_source_stats *source = &pipeline->statistics.sources[i];
        pipeline->statistics.source_list[i] = source;
        *source = (hr_source_stats){.source = hr_mixed_input_name(input),
                                    .format = input->origin.format,
                                    .shuffle_mode = shuffle_modes[input->whole.shuffle],
                                    .passes = INT64_MAX};
        for (int64_t rank = 0; rank < pipeline->rank_count; rank++) {
            hr_source_totals own = hr_engine_source_totals(pipeline->ranks[rank].engine, i);
            source->samples += own.samples;
            source->tokens += own.tokens;
            source->passes = HR_MIN(source->passes, own.passes);
        }
        shuffle = HR_MAX(shuffle, input->whole.shuffle);
    }
    return shuffle;
}

hr_bytes hr_pipeline_note_lines(hr_pipeline *pipeline)
{
    hr_buf *lines = &pipeline->origin.notes;
    hr_mixed_inputs_take_notes(&pipeline->inputs, lines);
    hr_notes_take(hr_pipeline_notes(pipeline), lines);
    return lines->size ? (hr_bytes){lines->data, lines->size} : hr_text_bytes("");
}

const hr_reader_stats *hr_pipeline_stats(hr_pipeline *pipeline, hr_stage_counts counts,
                                         int64_t epoch)
{
    const hr_origin *origin = &pipeline->origin;
    hr_statistics *statistics = &pipeline->statistics;
    statistics->shown =
        (hr_reader_stats){.format = origin->format,
                          .shuffle_mode = shuffle_modes[list_sources(pipeline)],
                          .cpu = hr_cpu_name(origin->plan.settings->cpu),
                          .notes = (const char *)hr_pipeline_note_lines(pipeline).data,
                          .threads = hr_pool_seats(pipeline->pool),
                          .files = origin->source->files,
                          .epoch = epoch,
                          .batches = counts.batches,
                          .samples = counts.samples,
                          .skipped = counts.skipped,
                          .bytes = counts.bytes,
                          .wait_seconds = seconds(counts.waited),
                          .stages = statistics->stage_times,
                          .counters = statistics->counters,
                          .counter_count = list_counters(pipeline),
                          .sources = statistics->source_list,
                          .source_count = pipeline->inputs.count};
    list_times(pipeline);
    hr_released_fill_stats(&statistics->shown);
    return &statistics->shown;
}
