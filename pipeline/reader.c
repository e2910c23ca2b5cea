/* The public reader: a pipeline, and the stage that brings its batches to a device. */
#include "backends/devices.h"
#include "pipeline/reader_options.h"
#include "pipeline/relay.h"

#include <inttypes.h>

struct hr_reader {
    hr_pipeline *pipeline;
    hr_relay *relay; /* NULL unless a device is involved */
    hr_stage *stage; /* the last, which owns the others */
};

static hr_status open_relay(hr_reader *reader, const hr_reader_options *options, hr_device *device,
                            hr_error *err)
{
    bool stay_on_host = !device;
    hr_status rc = stay_on_host ? hr_device_get("cuda", &device, err) : HR_OK;
    if (rc) hr_error_prefix(err, "pin_memory");
    if (!rc) rc = hr_relay_open(options, device, stay_on_host, &reader->relay, err);
    if (rc) return rc;
    reader->pipeline = hr_relay_pipeline(reader->relay);
    reader->stage = hr_relay_stage(reader->relay);
    return HR_OK;
}

static hr_status open_stages(hr_reader *reader, const hr_reader_options *given, hr_error *err)
{
    hr_reader_options options;
    hr_device *device;
    hr_status rc = hr_reader_options_accept(given, &options, err);
    if (!rc) rc = hr_device_get(options.device, &device, err);
    if (rc) return rc;
    if (device || options.pin_memory) return open_relay(reader, &options, device, err);
    rc = hr_pipeline_open(&options, NULL, &reader->pipeline, err);
    if (!rc) reader->stage = hr_pipeline_stage(reader->pipeline);
    return rc;
}

hr_reader *hr_reader_open(const hr_reader_options *options)
{
    if (!options) return NULL;
    hr_error err;
    hr_reader *reader = hr_calloc(1, sizeof *reader);
    if (!(reader ? open_stages(reader, options, &err) : hr_no_memory(&err))) return reader;
    hr_reader_close(reader);
    hr_error_copy(options->error, &err);
    return NULL;
}

hr_status hr_reader_next(hr_reader *reader, hr_batch **batch, hr_error *err)
{
    return hr_stage_next(reader->stage, batch, err);
}

hr_status hr_reader_set_epoch(hr_reader *reader, int64_t epoch, hr_error *err)
{
    if (epoch < 0 || epoch > INT64_MAX / 2)
        return hr_fail(err, HR_EINVAL, "there is no epoch %" PRId64, epoch);
    return hr_stage_reset(reader->stage, &(hr_position){.epoch = epoch}, err);
}

void hr_reader_close(hr_reader *reader)
{
    if (!reader) return;
    hr_stage_close(reader->stage);
    hr_free(reader);
}

int64_t hr_reader_records(const hr_reader *reader)
{
    return hr_pipeline_records(reader->pipeline);
}

const char *hr_reader_class(const hr_reader *reader, int64_t label)
{
    return hr_pipeline_class(reader->pipeline, label);
}

const hr_reader_stats *hr_reader_get_stats(hr_reader *reader)
{
    return hr_pipeline_stats(reader->pipeline, reader->relay
                                                   ? hr_relay_progress(reader->relay)
                                                   : hr_pipeline_progress(reader->pipeline));
}
