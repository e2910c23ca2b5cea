/* A stage that reads another ahead of its consumer, on a thread of its own and in order, and can
 * bring the batches to a device. */
#pragma once

#include "core/device/device.h"
#include "core/device/expansion.h"
#include "core/tensor/stage.h"
#include "io/trace.h"

/* Zeroed, it is Fluid's double buffer on the CPU. What it points to must outlive the stage. */
typedef struct hr_double_buffer_options {
    int depth; /* batches ahead; at least 2 */
    /* Where the batches go. Uploads overlap best if the input is made in `device->pinned`. */
    hr_device *device;
    /* In place of `device`: the first next() gets the device of that name, on its caller's thread.
     */
    hr_status (*get_device)(const char *name, hr_device **device, hr_error *err);
    char device_name[24];
    /* Leaves batches on the host, and only keeps them from reuse while streams read them. */
    bool stay_on_host;
    /* next() passes each batch to hr_batch_use_stream() with this stream. */
    hr_device_stream *stream;
    /* Holds on to the reasons for skips, without which next() counts them but calls no on_skip. */
    bool keeps_skips;
    const hr_expansion *expansion; /* optional */
    hr_trace *trace;               /* optional */
} hr_double_buffer_options;

/* Takes over `input`, also when it fails. The thread reads from a call of next() until HR_END, a
 * failure or a reset. Resetting and closing wait for a read that is under way, so close a queue
 * that feeds `input` first. next() sleeps, so do not call it from a task of the pool. */
hr_status hr_double_buffer_open(hr_stage *input, const hr_double_buffer_options *options,
                                hr_stage **stage, hr_error *err);
