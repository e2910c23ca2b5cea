#include "pipeline/pipeline.h"

#include "core/step/category_ids.h"
#include "core/step/columns.h"
#include "core/step/text.h"
#include "pipeline/lookup/collect.h"
#include "pipeline/lookup/sample.h"
#include "pipeline/parts.h"
#include "pipeline/plan/length.h"
#include "queues/batch/packed_rows.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

static hr_status next(hr_stage *stage, int64_t deadline, hr_stage_result *result, hr_error *err)
{
    hr_pipeline *pipeline = (hr_pipeline *)stage;
    hr_status rc = hr_trace_status(pipeline->trace, err);
    if (rc) return rc;
    return pipeline->group ? hr_rank_group_next(pipeline->group, deadline, result, err)
                           : hr_engine_next(pipeline->ranks->engine, deadline, result, err);
}

static hr_status reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    hr_pipeline *pipeline = (hr_pipeline *)stage;
    if (pipeline->group) return hr_rank_group_seek(pipeline->group, position, err);
    hr_engine_seek(pipeline->ranks->engine, position);
    return HR_OK;
}

static hr_position position(const hr_stage *stage)
{
    const hr_pipeline *pipeline = (const hr_pipeline *)stage;
    return pipeline->group ? hr_rank_group_position(pipeline->group)
                           : hr_engine_position(pipeline->ranks->engine);
}

static void close_pipeline(hr_stage *stage)
{
    hr_pipeline *pipeline = (hr_pipeline *)stage;
    hr_pipeline_take_apart(pipeline);
    hr_free(pipeline);
}

static const hr_stage_ops stage_ops = {next, reset, position, close_pipeline};

/* A reader that fails to open has no statistics, and a note may hold the cause. Notes that would
 * push the error's own words out of the message are only counted. */
static void add_notes_to_error(hr_origin *origin, hr_error *err)
{
    static const char label[] = " [note: ]", longest_count[] = " [and 2147483647 more notes]";
    if (!err || !origin->plan.settings) return;
    hr_notes_take(origin->plan.settings->notes, &origin->notes);
    int left_out = 0;
    for (size_t at = 0, size; at < origin->notes.size; at += size + 1) {
        const char *line = (const char *)origin->notes.data + at;
        size = strcspn(line, "\n");
        if (strlen(err->message) + size + sizeof label + sizeof longest_count > sizeof err->message)
            left_out++;
        else
            hr_error_append(err, " [note: %.*s]", (int)size, line);
    }
    if (left_out && strlen(err->message) + sizeof longest_count <= sizeof err->message)
        hr_error_append(err, " [and %d more note%s]", left_out, left_out == 1 ? "" : "s");
}

hr_status hr_pipeline_open(const hr_reader_options *accepted, const hr_destination *destination,
                           hr_pipeline **pipeline, hr_error *err)
{
    *pipeline = NULL;
    hr_pipeline *made = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    made->stage.ops = &stage_ops;
    /* Steps compute their constants here. The pool does the same for its tasks. */
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    hr_status rc =
        hr_pipeline_assemble(made, accepted, destination ? *destination : (hr_destination){0}, err);
    fesetenv(&hosts);
    if (rc) {
        add_notes_to_error(&made->origin, err);
        close_pipeline(&made->stage);
        return rc;
    }
    *pipeline = made;
    return HR_OK;
}

hr_stage *hr_pipeline_stage(hr_pipeline *pipeline)
{
    return &pipeline->stage;
}

void hr_pipeline_hang_up(hr_pipeline *pipeline)
{
    hr_remote_interrupt(pipeline->origin.network.remote, true);
    hr_rank_reader_hang_up(pipeline->ranks);
}

void hr_pipeline_blame(hr_pipeline *pipeline, hr_error *err)
{
    hr_rank_reader *awaited =
        pipeline->group ? hr_rank_group_awaited(pipeline->group) : pipeline->ranks;
    hr_engine_blame(awaited->engine, err);
}

const char *hr_pipeline_write_state(hr_pipeline *pipeline, const hr_position *position,
                                    hr_error *err)
{
    hr_rank_group *group = pipeline->group;
    if (group && hr_rank_group_recall(group, position, err)) return NULL;
    hr_engine_begin_side_read(pipeline->ranks->engine);
    const char *state =
        hr_state_write(&pipeline->states, position, group ? hr_rank_group_list(group) : NULL, err);
    hr_engine_end_side_read(pipeline->ranks->engine);
    return state;
}

hr_status hr_pipeline_read_state(hr_pipeline *pipeline, const char *state, hr_position *position,
                                 hr_error *err)
{
    hr_rank_group *group = pipeline->group;
    hr_engine_begin_side_read(pipeline->ranks->engine);
    hr_status rc = hr_state_read(&pipeline->states, state, position,
                                 group ? hr_rank_group_list(group) : NULL, err);
    hr_engine_end_side_read(pipeline->ranks->engine);
    if (!rc && group) position->history_id = hr_rank_group_remember(group);
    return rc;
}

int64_t hr_pipeline_batches(const hr_pipeline *pipeline)
{
    return hr_most_batches(&pipeline->ranks->plan, &pipeline->chain);
}

hr_notes *hr_pipeline_notes(const hr_pipeline *pipeline)
{
    return pipeline->origin.plan.settings->notes;
}

hr_status hr_pipeline_length(const hr_pipeline *pipeline, int64_t *batches, hr_error *err)
{
    return hr_count_batches(&pipeline->ranks->plan, &pipeline->chain, batches, err);
}

int64_t hr_pipeline_records(const hr_pipeline *pipeline)
{
    int64_t records = 0;
    for (int64_t i = 0; i < pipeline->rank_count; i++) {
        const hr_reading_plan *plan = &pipeline->ranks[i].plan;
        int64_t count = hr_selection_count(&plan->selection);
        if (count < 0) return -1;
        records += hr_own_positions(&plan->batching, count);
    }
    return records;
}

hr_strings hr_pipeline_classes(const hr_pipeline *pipeline)
{
    hr_strings classes = pipeline->chain.binder.classes;
    if (!classes.count) classes = pipeline->origin.source->classes;
    if (!classes.count) classes = pipeline->origin.plan.settings->classes;
    return classes;
}

int64_t hr_pipeline_category_id(const hr_pipeline *pipeline, int64_t label)
{
    for (int slot = 0; slot < pipeline->origin.source->field_count; slot++) {
        const hr_attribute *ids = hr_bind_attribute(&pipeline->chain.binder, slot, HR_CATEGORY_IDS);
        if (!ids) continue;
        bool is_label = label >= 0 && label < (int64_t)ids->number;
        return is_label ? ((const int64_t *)ids->object)[label] : HR_NO_CATEGORY;
    }
    return label;
}

bool hr_pipeline_takes_indices(const hr_pipeline *pipeline)
{
    return pipeline->ranks->plan.takes_indices;
}

hr_status hr_pipeline_set_indices(hr_pipeline *pipeline, const int64_t *indices, size_t count,
                                  hr_error *err)
{
    hr_engine_halt(pipeline->ranks->engine);
    return hr_reading_plan_set_indices(&pipeline->ranks->plan, indices, count,
                                       hr_pipeline_notes(pipeline), err);
}

static hr_status refuse_look_up(hr_error *err)
{
    return hr_fail(err, HR_EINVAL,
                   "the records of a mixture have no common index; look them up in a reader of one "
                   "source");
}

hr_status hr_pipeline_sample(hr_pipeline *pipeline, int64_t index, int64_t epoch, hr_batch **batch,
                             hr_error *err)
{
    if (pipeline->inputs.count) return refuse_look_up(err);
    hr_engine_begin_side_read(pipeline->ranks->engine);
    hr_status rc = hr_sample_look_up(&pipeline->chain, &pipeline->ranks->plan.selection,
                                     &pipeline->finder, index, epoch, batch, err);
    hr_engine_end_side_read(pipeline->ranks->engine);
    return rc;
}

hr_status hr_pipeline_collect(hr_pipeline *pipeline, const char *name, hr_batch **batch,
                              hr_error *err)
{
    if (pipeline->inputs.count) return refuse_look_up(err);
    hr_engine_begin_side_read(pipeline->ranks->engine);
    hr_status rc = hr_collect_field(&pipeline->chain, name, batch, err);
    hr_engine_end_side_read(pipeline->ranks->engine);
    return rc;
}

hr_status hr_pipeline_column_names(hr_pipeline *pipeline, const char *field, hr_strings *names,
                                   hr_error *err)
{
    int slot;
    hr_status rc = hr_binder_find(&pipeline->chain.binder, field, &slot, err);
    return rc ? rc : hr_bind_columns(&pipeline->chain.binder, slot, names, err);
}

double hr_pipeline_property(const hr_pipeline *pipeline, const char *field, const char *name)
{
    const hr_binder *binder = &pipeline->chain.binder;
    int slot;
    /* NaN is true in an `if`, so a field that is no text says 0. */
    double otherwise = strcmp(name, HR_TEXT) == 0 ? 0 : NAN;
    if (hr_binder_find(binder, field, &slot, NULL))
        return hr_packing_adds(&pipeline->ranks->plan.batching, field) ? otherwise : NAN;
    const hr_attribute *attribute = hr_bind_attribute(binder, slot, name);
    return attribute && attribute->is_public ? attribute->number : otherwise;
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
