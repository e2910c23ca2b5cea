/* The public reader: a pipeline, and the stage that brings its batches to a device. */
#include "backends/devices.h"
#include "core/base/clock.h"
#include "core/threads/forks.h"
#include "pipeline/loop_length.h"
#include "pipeline/options/reader_options.h"
#include "pipeline/options/supplied.h"
#include "pipeline/picture.h"
#include "pipeline/pipeline.h"
#include "pipeline/token_text.h"
#include "queues/device/double_buffer.h"

#include <headrace/properties.h>

#include <inttypes.h>
#include <stdio.h>

#define LEAST_CLOSING_NANOSECONDS 1000000000

struct hr_reader {
    hr_pipeline *pipeline;
    hr_stage *stage;        /* the last, which owns the others */
    hr_stage_result result; /* with the counts of all calls so far */
    int64_t timeout;        /* in nanoseconds, or 0 */
    int64_t waited;         /* in calls since the last that gave anything */
    bool restored;          /* and not read since */
    hr_release release;     /* of a source that the program has supplied */
    unsigned forks;
    hr_position previous; /* before the last call for a batch */
    hr_loop_length length;
    hr_restriction restriction;
};

static hr_status refuse_inherited(const hr_reader *reader, hr_error *err)
{
    if (reader->forks == hr_forks()) return HR_OK;
    return hr_fail(err, HR_ECLOSED, "this reader was inherited through fork, without its threads");
}

/* Unless `to_gpu`, the batches stay in page-locked memory. `device` is NULL if not yet started. */
static hr_status open_buffered(hr_reader *reader, const hr_reader_options *options, bool to_gpu,
                               hr_device *device, hr_error *err)
{
    hr_double_buffer_options buffer = {.depth = (int)options->prefetch,
                                       .device = device,
                                       .stay_on_host = !to_gpu,
                                       .stream = options->stream,
                                       .keeps_skips = options->on_skip != NULL};
    hr_status rc = HR_OK;
    if (options->lazy_device) {
        buffer.get_device = hr_device_get;
        snprintf(buffer.device_name, sizeof buffer.device_name, "%s",
                 to_gpu ? options->device : "cuda");
    } else if (!to_gpu) {
        rc = hr_device_get("cuda", &buffer.device, err);
    }
    if (rc) {
        hr_error_prefix(err, "pin_memory");
        return rc;
    }
    hr_destination destination = {buffer.device ? &buffer.device->pinned : &hr_pinned_for_any_gpu,
                                  .expands = to_gpu, .restriction = reader->restriction};
    rc = hr_pipeline_open(options, &destination, &reader->pipeline, err);
    if (rc) return rc;
    buffer.expansion = hr_pipeline_expansion(reader->pipeline);
    buffer.trace = hr_pipeline_trace(reader->pipeline);
    return hr_double_buffer_open(hr_pipeline_stage(reader->pipeline), &buffer, &reader->stage, err);
}

static hr_status open_stages(hr_reader *reader, const hr_reader_options *given, hr_error *err)
{
    hr_reader_options options;
    hr_device *device = NULL;
    bool to_gpu = false;
    reader->forks = hr_forks();
    hr_status rc = hr_reader_options_accept(given, &options, err);
    if (!rc)
        rc = options.lazy_device ? hr_device_check_name(options.device, &to_gpu, err)
                                 : hr_device_get(options.device, &device, err);
    if (rc) return rc;
    if (device) to_gpu = true;
    reader->timeout = options.timeout > 0 ? (int64_t)(options.timeout * 1e9) + 1 : 0;
    reader->result.on_skip = options.on_skip;
    reader->result.on_skip_data = options.on_skip_data;
    if (to_gpu || options.pin_memory) return open_buffered(reader, &options, to_gpu, device, err);
    hr_destination destination = {.restriction = reader->restriction};
    rc = hr_pipeline_open(&options, &destination, &reader->pipeline, err);
    if (!rc) reader->stage = hr_pipeline_stage(reader->pipeline);
    return rc;
}

static void release_supplied(hr_release release)
{
    if (release.call) release.call(release.data);
}

hr_reader *hr_reader_open(const hr_reader_options *options)
{
    return hr_reader_open_restricted(options, (hr_restriction){0});
}

hr_reader *hr_reader_open_restricted(const hr_reader_options *options, hr_restriction restriction)
{
    if (!options) return NULL;
    hr_error err;
    hr_release release = hr_supplied_release(hr_supplied_find(options));
    hr_reader *reader = hr_calloc(1, sizeof *reader);
    if (!reader) {
        release_supplied(release);
        (void)hr_no_memory(options->error);
        return NULL;
    }
    reader->release = release;
    reader->restriction = restriction;
    if (open_stages(reader, options, &err) == HR_OK) return reader;
    hr_reader_close(reader);
    hr_error_copy(options->error, &err);
    return NULL;
}

/* Waits for so many nanoseconds, or with 0 for as long as it takes. */
static hr_status take_next(hr_reader *reader, int64_t patience, hr_batch **batch, hr_error *err)
{
    *batch = NULL;
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    int64_t left = reader->timeout - reader->waited;
    if (reader->timeout) patience = patience ? HR_MIN(patience, left) : left;
    int64_t start = patience ? hr_now() : 0;
    reader->restored = false;
    reader->previous = hr_stage_position(reader->stage);
    hr_status rc = hr_stage_read(reader->stage, start + patience, &reader->result, err);
    *batch = reader->result.batch;
    hr_loop_length_observe(&reader->length, reader->pipeline, rc);
    reader->waited = rc == HR_PENDING ? reader->waited + hr_now() - start : 0;
    if (!reader->timeout || reader->waited < reader->timeout) return rc;
    reader->waited = 0;
    hr_error_set(err, HR_ETIMEOUT, "no batch has come for %" PRId64 " ms (timeout)",
                 reader->timeout / 1000000);
    hr_pipeline_blame(reader->pipeline, err);
    return HR_ETIMEOUT;
}

hr_status hr_reader_next(hr_reader *reader, hr_batch **batch, hr_error *err)
{
    return take_next(reader, 0, batch, err);
}

hr_status hr_reader_next_within(hr_reader *reader, double seconds, hr_batch **batch, hr_error *err)
{
    /* A patience of 0 would be no limit, and more seconds than these would overflow. */
    int64_t patience = 1;
    if (seconds > 0) patience += (int64_t)(HR_MIN(seconds, 1e9) * 1e9);
    return take_next(reader, patience, batch, err);
}

static hr_status check_epoch(int64_t epoch, hr_error *err)
{
    if (epoch >= 0 && epoch <= INT64_MAX / 2) return HR_OK;
    return hr_fail(err, HR_EINVAL, "there is no epoch %" PRId64, epoch);
}

hr_status hr_reader_set_epoch(hr_reader *reader, int64_t epoch, hr_error *err)
{
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    if (check_epoch(epoch, err)) return HR_EINVAL;
    if (reader->restored && hr_stage_position(reader->stage).epoch == epoch) return HR_OK;
    reader->restored = false;
    hr_loop_length_restart(&reader->length, false);
    return hr_stage_reset(reader->stage, &(hr_position){.epoch = epoch}, err);
}

hr_status hr_reader_set_indices(hr_reader *reader, const int64_t *indices, size_t count,
                                hr_error *err)
{
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    if (!hr_pipeline_takes_indices(reader->pipeline))
        return hr_fail(
            err, HR_EINVAL,
            "to be given indices later, a reader must be opened with an indices_array of "
            "no numbers");
    int64_t records = hr_pipeline_records(reader->pipeline);
    int64_t batches = hr_pipeline_batches(reader->pipeline);
    /* This stops a double buffer, which would otherwise read on. */
    hr_position position = hr_stage_position(reader->stage);
    hr_status rc = hr_stage_reset(reader->stage, &position, err);
    if (!rc) rc = hr_pipeline_set_indices(reader->pipeline, indices, count, err);
    if (rc) return rc;
    bool is_as_long = records == hr_pipeline_records(reader->pipeline) &&
                      batches == hr_pipeline_batches(reader->pipeline);
    if (!is_as_long) reader->length = (hr_loop_length){0};
    hr_loop_length_restart(&reader->length, position.records || position.passes || position.used);
    return HR_OK;
}

const char *hr_reader_state(hr_reader *reader, hr_error *err)
{
    hr_position position = hr_stage_position(reader->stage);
    return hr_pipeline_write_state(reader->pipeline, &position, err);
}

const char *hr_reader_previous_state(hr_reader *reader, hr_error *err)
{
    return hr_pipeline_write_state(reader->pipeline, &reader->previous, err);
}

hr_status hr_reader_restore(hr_reader *reader, const char *state, hr_error *err)
{
    hr_position position;
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    hr_status rc = hr_pipeline_read_state(reader->pipeline, state ? state : "", &position, err);
    if (!rc) rc = hr_stage_reset(reader->stage, &position, err);
    if (rc) return rc;
    reader->restored = true;
    hr_loop_length_restart(&reader->length, true);
    return HR_OK;
}

static void *close_stages(void *data)
{
    hr_reader *reader = data;
    /* A double buffer waits for its thread, which may be waiting for the network. */
    if (reader->stage) hr_pipeline_hang_up(reader->pipeline);
    hr_stage_close(reader->stage);
    release_supplied(reader->release);
    hr_free(reader);
    return NULL;
}

/* With a time-out, a thread does the closing, and is left behind if a job is stuck. */
void hr_reader_close(hr_reader *reader)
{
    if (!reader || refuse_inherited(reader, NULL)) return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec until = hr_timespec(now.tv_sec * 1000000000 + now.tv_nsec +
                                        HR_MAX(reader->timeout, LEAST_CLOSING_NANOSECONDS));
    pthread_t closer;
    if (!reader->timeout || hr_thread_start(&closer, close_stages, reader, NULL))
        close_stages(reader);
    else if (pthread_timedjoin_np(closer, NULL, &until))
        pthread_detach(closer);
}

int64_t hr_reader_batches(const hr_reader *reader)
{
    return hr_pipeline_batches(reader->pipeline);
}

int64_t hr_reader_length(hr_reader *reader, hr_error *err)
{
    if (refuse_inherited(reader, err)) return -1;
    return hr_loop_length_get(&reader->length, reader->pipeline, err);
}

int64_t hr_reader_records(const hr_reader *reader)
{
    return hr_pipeline_records(reader->pipeline);
}

const char *hr_reader_class(const hr_reader *reader, int64_t label)
{
    hr_strings classes = hr_pipeline_classes(reader->pipeline);
    return label >= 0 && (size_t)label < classes.count ? classes.items[label] : NULL;
}

int64_t hr_reader_category_id(const hr_reader *reader, int64_t label)
{
    return hr_pipeline_category_id(reader->pipeline, label);
}

hr_status hr_reader_sample(hr_reader *reader, int64_t index, int64_t epoch, hr_batch **batch,
                           hr_error *err)
{
    *batch = NULL;
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    if (check_epoch(epoch, err)) return HR_EINVAL;
    return hr_pipeline_sample(reader->pipeline, index, epoch, batch, err);
}

hr_status hr_reader_collect(hr_reader *reader, const char *field, hr_batch **batch, hr_error *err)
{
    *batch = NULL;
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    return hr_pipeline_collect(reader->pipeline, field ? field : "", batch, err);
}

const char *const *hr_reader_column_names(hr_reader *reader, const char *field, size_t *count,
                                          hr_error *err)
{
    hr_strings names = {0};
    hr_status rc = hr_pipeline_column_names(reader->pipeline, field ? field : "", &names, err);
    *count = names.count;
    return rc ? NULL : names.items;
}

double hr_reader_property(const hr_reader *reader, const char *field, const char *name)
{
    return hr_pipeline_property(reader->pipeline, field ? field : "", name ? name : "");
}

hr_status hr_reader_decode_token(hr_reader *reader, const char *field, int64_t id, char *text,
                                 size_t *size, hr_error *err)
{
    return hr_pipeline_decode_token(reader->pipeline, field ? field : "", id, text, size, err);
}

hr_status hr_reader_draw(hr_reader *reader, hr_batch *const *batches, size_t count, int64_t samples,
                         unsigned flags, hr_batch **picture, hr_error *err)
{
    *picture = NULL;
    if (refuse_inherited(reader, err)) return HR_ECLOSED;
    return hr_pipeline_draw(reader->pipeline, batches, count, samples, flags, picture, err);
}

hr_bytes hr_reader_notes(hr_reader *reader)
{
    return hr_pipeline_note_lines(reader->pipeline);
}

const hr_reader_stats *hr_reader_get_stats(hr_reader *reader)
{
    return hr_pipeline_stats(reader->pipeline, reader->result.counts,
                             hr_stage_position(reader->stage).epoch);
}
