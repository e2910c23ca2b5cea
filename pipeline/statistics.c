#include "pipeline/statistics.h"

#include "core/base/span.h"
#include "pipeline/parts.h"
#include "pipeline/released_names.h"

/* Stages that are no steps of the chain: read, shuffle and batch. */
#define OWN_STAGES 3

hr_status hr_statistics_init(hr_statistics *statistics, const hr_binder *binder, hr_arena *arena,
                             hr_error *err)
{
    size_t stages = (size_t)binder->step_count + OWN_STAGES;
    statistics->stage_times = hr_arena_calloc(arena, stages, sizeof *statistics->stage_times);
    statistics->timed = hr_arena_calloc(arena, stages, sizeof *statistics->timed);
    statistics->own_timed = hr_arena_calloc(arena, stages, sizeof *statistics->own_timed);
    statistics->counters =
        hr_arena_calloc(arena, binder->counter_count, sizeof *statistics->counters);
    bool made = statistics->stage_times && statistics->timed && statistics->own_timed &&
                statistics->counters;
    return made ? HR_OK : hr_no_memory(err);
}

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}

/* Also sets `timed`. Strands work beside each other, so their serial times do not add up. */
static hr_engine_times add_up_times(hr_pipeline *pipeline)
{
    hr_statistics *statistics = &pipeline->statistics;
    int64_t joining = pipeline->group ? hr_rank_group_joining(pipeline->group) : 0;
    hr_engine_times all = {.collating = joining, .serial = joining};
    int stages = pipeline->chain.binder.step_count + 1;
    memset(statistics->timed, 0, (size_t)stages * sizeof *statistics->timed);
    for (int64_t i = 0; i < pipeline->strand_count; i++) {
        hr_engine_times own =
            hr_engine_get_times(pipeline->strands[i].engine, statistics->own_timed);
        for (int stage = 0; stage < stages; stage++)
            statistics->timed[stage] += statistics->own_timed[stage];
        all.loading += own.loading;
        all.permuting += own.permuting;
        all.parsing += own.parsing;
        all.committing += own.committing;
        all.collating += own.collating;
        all.serial = HR_MAX(all.serial, own.serial);
    }
    return all;
}

/* The time of parsing is divided as it fell in the records that were timed. */
static size_t list_stage_times(hr_pipeline *pipeline, hr_engine_times times)
{
    const hr_binder *binder = &pipeline->chain.binder;
    const int64_t *timed = pipeline->statistics.timed;
    double total = 1;
    for (int i = 0; i <= binder->step_count; i++) total += (double)HR_MAX(timed[i], 0);
    double scale = seconds(times.parsing) / total;
    hr_stage_time *stages = pipeline->statistics.stage_times;
    size_t count = 0;
    stages[count++] = (hr_stage_time){"read", seconds(times.loading) + (double)timed[0] * scale};
    if (pipeline->strands->plan.selection.shuffle == HR_SHUFFLE_BUFFER)
        stages[count++] = (hr_stage_time){"shuffle", seconds(times.permuting)};
    for (int i = 0; i < binder->step_count; i++) {
        const hr_step *step = &binder->steps[i];
        if (step->absorbed || !step->parser->parse) continue;
        stages[count++] = (hr_stage_time){step->label, (double)HR_MAX(timed[i + 1], 0) * scale};
    }
    stages[count++] = (hr_stage_time){"batch", seconds(times.committing + times.collating)};
    return count;
}

static size_t list_counters(const hr_binder *binder, hr_reader_counter *counters)
{
    size_t count = 0;
    for (const hr_step_counter *each = binder->counters; each; each = each->next)
        counters[count++] = (hr_reader_counter){each->name, hr_step_counter_value(each)};
    return count;
}

hr_bytes hr_pipeline_note_lines(hr_pipeline *pipeline)
{
    hr_buf *lines = &pipeline->origin.notes;
    hr_notes_take(hr_pipeline_notes(pipeline), lines);
    return lines->size ? (hr_bytes){lines->data, lines->size} : hr_text_bytes("");
}

const hr_reader_stats *hr_pipeline_stats(hr_pipeline *pipeline, hr_stage_counts counts,
                                         int64_t epoch)
{
    static const char *const modes[] = {
        [HR_SHUFFLE_NONE] = "none", [HR_SHUFFLE_GLOBAL] = "global", [HR_SHUFFLE_BUFFER] = "buffer"};
    const hr_origin *origin = &pipeline->origin;
    hr_statistics *statistics = &pipeline->statistics;
    hr_engine_times times = add_up_times(pipeline);
    statistics->shown = (hr_reader_stats){
        .format = origin->format,
        .shuffle_mode = modes[pipeline->strands->plan.selection.shuffle],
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
        .stage_count = list_stage_times(pipeline, times),
        .counters = statistics->counters,
        .counter_count = list_counters(&pipeline->chain.binder, statistics->counters),
        .serial_seconds = seconds(times.serial)};
    hr_released_fill_stats(&statistics->shown);
    return &statistics->shown;
}
