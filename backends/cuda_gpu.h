/* What the files of the CUDA backend share: one GPU, and calls in its context. */
#pragma once

#include "backends/cuda_driver.h"
#include "core/base/buf.h"
#include "core/device/device.h"

#include <pthread.h>

/* The host sleeps while it waits. */
#define HR_CUDA_EVENT_FLAGS (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)

typedef struct hr_gpu hr_gpu;
struct hr_gpu {
    hr_device device;
    CUcontext context; /* the primary one, which the CUDA runtime and so PyTorch use too */
    hr_gpu *next;
    pthread_mutex_t lock; /* of what follows */
    hr_buf kernels;
    void *cublas;
    CUstream joining; /* waits for the work of several GPUs */
};

/* Makes the GPU's context current. It also takes the thread out of any graph capture's rules, under
 * which an allocation or a wait here would spoil a capture on any other thread. */
static inline CUresult hr_gpu_enter(hr_device *device, CUstreamCaptureMode *callers_mode)
{
    CUresult result = hr_cu.cuCtxPushCurrent(((hr_gpu *)device)->context);
    *callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!result) hr_cu.cuThreadExchangeStreamCaptureMode(callers_mode);
    return result;
}

static inline CUresult hr_gpu_leave(CUresult result, CUstreamCaptureMode callers_mode)
{
    CUcontext ours;
    hr_cu.cuThreadExchangeStreamCaptureMode(&callers_mode);
    hr_cu.cuCtxPopCurrent(&ours);
    return result;
}

/* Evaluates a driver call with the device's context current. */
#define HR_ON_GPU(device, call)                                 \
    __extension__({                                             \
        CUstreamCaptureMode callers_mode;                       \
        CUresult entered = hr_gpu_enter(device, &callers_mode); \
        entered ? entered : hr_gpu_leave(call, callers_mode);   \
    })

/* As hr_cuda_check(), with the device's name in front. */
static inline hr_status hr_gpu_check(const hr_device *device, CUresult result, const char *action,
                                     hr_error *err)
{
    hr_status status = hr_cuda_check(result, action, err);
    if (status) hr_error_prefix(err, "%s", device->name);
    return status;
}

/* The per-thread stream is another one on the thread that releases a batch. The legacy stream
 * stands in for it: it waits for, and holds up, those of all threads. */
static inline CUstream hr_cuda_stream(hr_device_stream *stream)
{
    return !stream || (CUstream)stream == CU_STREAM_PER_THREAD ? CU_STREAM_LEGACY
                                                               : (CUstream)stream;
}

/* The device's `is_capturing` and `record_use`. */
bool hr_gpu_is_capturing(hr_device *device, hr_device_stream *stream);
hr_status hr_gpu_record_use(hr_device *device, hr_memory_use use, hr_event *event, hr_error *err);
