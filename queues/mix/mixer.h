/* The order of a mixture whose sources are parsed apart. It draws from their parsed runs, and hands
 * the draws out in slices, as hr_order does with records. It only decides, and copies no sample.
 *
 * The next draw is from the source that is furthest behind its weight. So each share is met within
 * one sample at all times, and the sources' positions are all that resuming needs.
 *
 * Drawing is a job: the caller offers runs, calls hr_mixer_work(), and takes back the runs that are
 * used up. It holds one lock around all calls but hr_mixer_work(). */
#pragma once

#include "queues/mix/draw.h"
#include "queues/order/order.h"

/* Frozen: pass p of the mixture's epoch e is a source's own epoch (e << HR_PASS_BITS) + p. */
#define HR_PASS_BITS 32

typedef struct hr_mixer hr_mixer;

/* What a source has given since the mixer was made. */
typedef struct hr_source_totals {
    int64_t samples, tokens, passes;
} hr_source_totals;

/* `mixing` and `names`, of the sources, outlive it. NULL when out of memory. Seek it first. */
hr_mixer *hr_mixer_create(const hr_mixing *mixing, const char *const *names);
/* For these two, no job may be running. */
void hr_mixer_free(hr_mixer *mixer);
/* `sources` has a position for each, and is not read at the start of an epoch. */
void hr_mixer_seek(hr_mixer *mixer, const hr_position *position, const hr_position *sources);

/* Whether a job is due, once the awaited source has a run to offer. */
bool hr_mixer_wants_job(const hr_mixer *mixer);
/* The source whose run the next draw waits for, or -1. */
int hr_mixer_awaited(const hr_mixer *mixer);
void hr_mixer_claim(hr_mixer *mixer);
/* A source's runs come in their order, from the first that is not used up. False if it takes no
 * more for this job. */
bool hr_mixer_offer(hr_mixer *mixer, size_t source, hr_run *run);
void hr_mixer_work(hr_mixer *mixer);
void hr_mixer_finish(hr_mixer *mixer);
/* How many of the runs on offer the last job has used up. */
int hr_mixer_used_runs(const hr_mixer *mixer, size_t source);

/* As for hr_order. After HR_END or a failure it is not ready until the next seek. */
bool hr_mixer_is_ready(const hr_mixer *mixer);
hr_status hr_mixer_take(hr_mixer *mixer, int64_t most, hr_order_slice *slice, hr_error *err);
void hr_mixer_give_back(hr_mixer *mixer, hr_order_slice *slice);

/* The consumer has come to so many draws of the epoch, or to its end as the mixer has found it. */
void hr_mixer_consume(hr_mixer *mixer, int64_t draws);
void hr_mixer_consume_epoch(hr_mixer *mixer);
/* Both by source, and as far as the consumer has come. */
const hr_position *hr_mixer_positions(const hr_mixer *mixer);
const hr_source_totals *hr_mixer_totals(const hr_mixer *mixer);
