/* An accelerator: its own memory, and streams that work on it in order while the host goes on.
 *
 * The rules are CUDA's. A wait is for the event's latest recording at the time of the call, and an
 * event that was never recorded counts as complete. Host waits sleep. A failure of queued work may
 * show only in a later call. Any thread may call a device, which lasts as long as the process. */
#pragma once

#include "core/base/alloc.h"
#include "core/device/kernel.h"
#include "core/tensor/tensor.h"

/* On CUDA, a CUstream and a CUevent. A NULL stream is the device's default one. */
typedef struct hr_device_stream hr_device_stream;
typedef struct hr_event hr_event;

typedef enum hr_memory_kind { HR_MEMORY_DEVICE, HR_MEMORY_PINNED } hr_memory_kind;
typedef enum hr_direction { HR_TO_DEVICE, HR_TO_HOST, HR_WITHIN_DEVICE } hr_direction;

/* Work that a caller has queued on some memory. Page-locked memory may be used from any device. */
typedef struct hr_memory_use {
    hr_memory_kind kind;
    hr_device_stream *stream;
    bool all_streams; /* heeded if the device `records_all_streams` */
} hr_memory_use;

/* c[m,n] = alpha * a[m,k] * b[k,n] + beta * c, row-major and without gaps. A transposed input is
 * stored as [k,m] or [n,k]. With a `beta` of 0, `c` is not read. */
typedef struct hr_gemm {
    bool transpose_a, transpose_b;
    int m, n, k;
    float alpha, beta;
    const float *a, *b;
    float *c;
} hr_gemm;

typedef struct hr_device_ops {
    /* Aligned to HR_ALIGN. HR_ENOMEM when there is none left. */
    hr_status (*alloc)(hr_device *, hr_memory_kind, size_t size, void **memory, hr_error *);
    /* The three that free accept NULL. No queued work may still use freed memory; streams and
     * events may be freed with work pending. */
    void (*free)(hr_device *, hr_memory_kind, void *memory);
    /* The new stream does not wait for the default one. */
    hr_status (*stream_create)(hr_device *, hr_device_stream **, hr_error *);
    void (*stream_free)(hr_device *, hr_device_stream *);
    hr_status (*event_create)(hr_device *, hr_event **, hr_error *);
    void (*event_free)(hr_device *, hr_event *);

    /* These queue work and return. Host memory of a copy must be left alone until it has run. */
    hr_status (*copy)(hr_device *, hr_device_stream *, hr_direction, void *to, const void *from,
                      size_t size, hr_error *);
    /* Copies `args`. */
    hr_status (*launch)(hr_device *, hr_device_stream *, const hr_kernel *, const void *args,
                        int64_t count, hr_error *);
    hr_status (*gemm)(hr_device *, hr_device_stream *, const hr_gemm *, hr_error *);
    /* `function` runs on some host thread, and must not call the device. */
    hr_status (*call)(hr_device *, hr_device_stream *, void (*function)(void *), void *data,
                      hr_error *);
    hr_status (*record)(hr_device *, hr_device_stream *, hr_event *, hr_error *);
    hr_status (*record_use)(hr_device *, hr_memory_use, hr_event *, hr_error *);
    hr_status (*stream_wait)(hr_device *, hr_device_stream *, hr_event *, hr_error *);

    hr_status (*host_wait)(hr_device *, hr_event *, hr_error *);
    /* Whether its work goes into a graph instead of running. Events must then stay off it. */
    bool (*is_capturing)(hr_device *, hr_device_stream *);
} hr_device_ops;

struct hr_device {
    hr_allocator pinned; /* its page-locked host memory */
    const hr_device_ops *ops;
    char name[24]; /* "cuda:0" */
    int ordinal;
    /* If not, all streams' work on device memory can be awaited only by freeing it. */
    bool records_all_streams;
};

void hr_device_init(hr_device *device, const hr_device_ops *ops, const char *kind, int ordinal);

/* The two kinds of wait, as functions so that tests can take each use of them out in turn. */
static inline hr_status hr_device_stream_wait(hr_device *device, hr_device_stream *stream,
                                              hr_event *event, hr_error *err)
{
    return device->ops->stream_wait(device, stream, event, err);
}

static inline hr_status hr_host_wait(hr_device *device, hr_event *event, hr_error *err)
{
    return device->ops->host_wait(device, event, err);
}

/* Sleeps until all that the stream holds has run. It records `event` to do so. */
static inline hr_status hr_device_stream_finish(hr_device *device, hr_device_stream *stream,
                                                hr_event *event, hr_error *err)
{
    hr_status status = device->ops->record(device, stream, event, err);
    return status ? status : hr_host_wait(device, event, err);
}
