#include "pipeline/engine/feeders.h"

/* All feeders together keep about so many runs ahead, divided by their weights. */
#define RUNS_AHEAD_PER_SEAT 4
/* One that the mixer draws from, and the next. */
#define LEAST_RUNS_AHEAD 2
/* A run's samples are copied twice more, which is quick while they are in the core's cache. */
#define RUN_BYTES (256 << 10)
/* A record's mean size follows about so many runs. */
#define MEAN_RUNS 4

void hr_feeder_take_share(hr_engine *feeder, const hr_mixing *mixing, size_t source)
{
    hr_planner *planner = &feeder->planner;
    double sum = 0;
    for (size_t i = 0; i < mixing->count; i++) sum += mixing->terms[i].weight;
    double share = mixing->terms[source].weight / sum;
    /* Where records are fetched, each is a run. */
    int64_t runs =
        HR_MAX(RUNS_AHEAD_PER_SEAT * (int64_t)(planner->seats - 1), planner->fetched_records);
    feeder->most_runs = share > 0 ? LEAST_RUNS_AHEAD + (int)((double)runs * share) : 0;
    planner->ahead.overtaking = (int64_t)((double)planner->ahead.overtaking * share);
}

bool hr_feeder_has_run(const hr_engine *feeder, bool overtakes)
{
    const hr_planner *planner = &feeder->planner;
    if (!hr_order_is_ready(feeder->order)) return false;
    if (feeder->runs.count >= feeder->most_runs)
        return overtakes && feeder->runs.first->state != HR_RUN_PARSED &&
               hr_look_ahead_can_overtake(&planner->ahead, planner->unparsed);
    /* With no run, waiting would free no memory. */
    return !feeder->runs.count || hr_look_ahead_has_room(&planner->ahead, planner->unparsed);
}

void hr_feeder_shorten_runs(hr_engine *feeder, const hr_run *run)
{
    hr_planner *planner = &feeder->planner;
    if (!run->records) return;
    double each = (double)hr_rows_size(hr_run_rows(run)) / (double)run->records;
    feeder->record_bytes += (each - feeder->record_bytes) / MEAN_RUNS;
    double fitting = RUN_BYTES / HR_MAX(feeder->record_bytes, 1);
    planner->run_records = HR_MIN(planner->run_records, (int64_t)fitting + 1);
}

void hr_feeders_seek(hr_engine *engine, const hr_position *full)
{
    hr_mixer_seek(engine->mixer, full, full + 1);
    for (size_t i = 0; i < engine->feeder_count; i++) {
        hr_engine *feeder = engine->feeders[i];
        hr_position position = hr_mixer_positions(engine->mixer)[i];
        /* These are the mixer's. */
        position.passes = position.emitted = position.used = position.steps = 0;
        hr_order_seek(feeder->order, &position);
        hr_planner_seek(&feeder->planner, &position);
    }
}

hr_engine *hr_awaited_feeder(const hr_engine *engine)
{
    int awaited = hr_mixer_awaited(engine->mixer);
    return awaited < 0 ? NULL : engine->feeders[awaited];
}

bool hr_feeders_can_mix(const hr_engine *engine)
{
    if (!hr_mixer_wants_job(engine->mixer)) return false;
    const hr_engine *awaited = hr_awaited_feeder(engine);
    return !awaited || (awaited->runs.first && awaited->runs.first->state == HR_RUN_PARSED);
}

void hr_feeders_offer_runs(hr_engine *engine)
{
    hr_mixer_claim(engine->mixer);
    for (size_t i = 0; i < engine->feeder_count; i++) {
        hr_planned_run *planned = engine->feeders[i]->runs.first;
        while (planned && planned->state == HR_RUN_PARSED &&
               hr_mixer_offer(engine->mixer, i, &planned->run))
            planned = planned->next;
    }
}

void hr_feeders_take_runs_back(hr_engine *engine)
{
    hr_mixer_finish(engine->mixer);
    for (size_t i = 0; i < engine->feeder_count; i++) {
        hr_engine *feeder = engine->feeders[i];
        for (int used = hr_mixer_used_runs(engine->mixer, i); used; used--) {
            hr_planner_committed(&feeder->planner, &feeder->runs.first->run);
            hr_engine_remove_first_run(feeder);
        }
    }
}
