/* The fast path: source, shard, shuffle, parser chain and batch, as one stage that works ahead on
 * the pool. */
#pragma once

#include "core/base/alloc.h"
#include "core/notes/notes.h"
#include "core/step/field.h"
#include "pipeline/engine/engine.h"
#include "pipeline/restriction.h"

typedef struct hr_pipeline hr_pipeline;

/* What a pipeline's owner asks of it. */
typedef struct hr_destination {
    const hr_allocator *allocator; /* of the batches, which it must outlive */
    bool expands;                  /* it carries out hr_pipeline_expansion() */
    hr_restriction restriction;
} hr_destination;

/* Takes all options but `device`, `pin_memory`, `stream` and `on_skip`, which are its caller's.
 * They have passed hr_reader_options_accept(). With a NULL destination, batches are complete and on
 * the heap. */
hr_status hr_pipeline_open(const hr_reader_options *accepted, const hr_destination *destination,
                           hr_pipeline **pipeline, hr_error *err);
/* Closing this stage frees the pipeline. */
hr_stage *hr_pipeline_stage(hr_pipeline *pipeline);

/* Before a close, from any thread: makes a next() that waits for the network fail at once. */
void hr_pipeline_hang_up(hr_pipeline *pipeline);
/* With a `timeout`, puts what the pipeline has been doing longest before the message. */
void hr_pipeline_blame(hr_pipeline *pipeline, hr_error *err);
/* A position as text and back: see pipeline/state/state.h. Both may run beside the stage. */
const char *hr_pipeline_write_state(hr_pipeline *pipeline, const hr_position *position,
                                    hr_error *err);
hr_status hr_pipeline_read_state(hr_pipeline *pipeline, const char *state, hr_position *position,
                                 hr_error *err);
int64_t hr_pipeline_batches(const hr_pipeline *pipeline);
/* For notes that arise while the reader runs. */
hr_notes *hr_pipeline_notes(const hr_pipeline *pipeline);
/* All notes so far, as in the statistics. */
hr_bytes hr_pipeline_note_lines(hr_pipeline *pipeline);
/* May run beside the stage. */
hr_status hr_pipeline_length(const hr_pipeline *pipeline, int64_t *batches, hr_error *err);
int64_t hr_pipeline_records(const hr_pipeline *pipeline);
hr_strings hr_pipeline_classes(const hr_pipeline *pipeline);
int64_t hr_pipeline_category_id(const hr_pipeline *pipeline, int64_t label);
/* Whether it was opened for hr_pipeline_set_indices(), during which nothing may read the stage. */
bool hr_pipeline_takes_indices(const hr_pipeline *pipeline);
hr_status hr_pipeline_set_indices(hr_pipeline *pipeline, const int64_t *indices, size_t count,
                                  hr_error *err);
/* As hr_reader_sample() and hr_reader_collect(). Both may run beside the stage. */
hr_status hr_pipeline_sample(hr_pipeline *pipeline, int64_t index, int64_t epoch, hr_batch **batch,
                             hr_error *err);
hr_status hr_pipeline_collect(hr_pipeline *pipeline, const char *name, hr_batch **batch,
                              hr_error *err);
hr_status hr_pipeline_column_names(hr_pipeline *pipeline, const char *field, hr_strings *names,
                                   hr_error *err);
double hr_pipeline_property(const hr_pipeline *pipeline, const char *field, const char *name);
/* These two may be NULL. */
const hr_expansion *hr_pipeline_expansion(const hr_pipeline *pipeline);
hr_trace *hr_pipeline_trace(const hr_pipeline *pipeline);

/* `counts` and `epoch` tell how far the consumer has come, which may lie behind this stage. */
const hr_reader_stats *hr_pipeline_stats(hr_pipeline *pipeline, hr_stage_counts counts,
                                         int64_t epoch);
