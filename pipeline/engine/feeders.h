/* The engine of a mixture has a feeder for each source. A feeder is an engine that loads, shuffles
 * and parses its source pass after pass, but commits nothing: its runs stay PARSED until the mixer
 * has drawn their samples. The draws are then the records of the mixture's own runs.
 *
 *     feeder: order -> runs --+
 *                             +-> mixer -> runs -> batcher -> deliveries
 *     feeder: order -> runs --+
 *
 * Feeders share the lock and the tasks of the mixture's engine. So no job waits for another, and a
 * consumer that helps can do any of them. Only an I/O pool has tasks of one feeder.
 *
 * All of these need the lock. */
#pragma once

#include "pipeline/engine/engine_state.h"

/* Sets how far the feeder of that source works ahead, which is not at all without a weight. */
void hr_feeder_take_share(hr_engine *feeder, const hr_mixing *mixing, size_t source);
/* In place of hr_planner_has_run(). */
bool hr_feeder_has_run(const hr_engine *feeder, bool overtakes);

/* After hr_planner_parsed(). */
void hr_feeder_shorten_runs(hr_engine *feeder, const hr_run *run);

/* The rest take the mixture's engine. */

/* Moves the mixer and the feeders to a full position. */
void hr_feeders_seek(hr_engine *engine, const hr_position *full);
/* The one whose next run the mixer needs, or NULL. */
hr_engine *hr_awaited_feeder(const hr_engine *engine);
bool hr_feeders_can_mix(const hr_engine *engine);
/* These two begin and end a job of the mixer. */
void hr_feeders_offer_runs(hr_engine *engine);
void hr_feeders_take_runs_back(hr_engine *engine);
