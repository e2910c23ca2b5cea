/* Records the end of a caller's work on a batch, which may be on any stream of any GPU. */
#include "backends/cuda_device.h"
#include "backends/cuda_gpu.h"

bool hr_gpu_is_capturing(hr_device *device, hr_device_stream *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = HR_ON_GPU(device, hr_cu.cuStreamIsCapturing(hr_cuda_stream(stream), &status));
    /* That is the legacy stream's answer while a stream that it waits for is being captured. */
    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* `stream` and `event` are the GPU's own. */
static CUresult record_on(hr_gpu *gpu, CUstream stream, bool all_streams, CUevent event)
{
    if (all_streams && gpu->device.records_all_streams)
        return HR_ON_GPU(&gpu->device, hr_cu.cuCtxRecordEvent(gpu->context, event));
    return HR_ON_GPU(&gpu->device, hr_cu.cuEventRecord(event, stream));
}

/* An event is recorded only on its own GPU, but a stream may wait for that of any other. */
static CUresult join(hr_gpu *self, hr_gpu *user, CUstream stream, bool all_streams)
{
    CUevent done;
    CUresult result = HR_ON_GPU(&user->device, hr_cu.cuEventCreate(&done, HR_CUDA_EVENT_FLAGS));
    if (result) return result;
    result = record_on(user, stream, all_streams, done);
    if (!result) result = HR_ON_GPU(&self->device, hr_cu.cuStreamWaitEvent(self->joining, done, 0));
    (void)HR_ON_GPU(&user->device, hr_cu.cuEventDestroy(done));
    return result;
}

/* NULL for a GPU that the process has not started, which must not get a context from us. */
static hr_status find_started(hr_gpu *self, int ordinal, hr_gpu **gpu, hr_error *err)
{
    CUdevice handle;
    unsigned flags;
    int started = 0;
    CUresult result = hr_cu.cuDeviceGet(&handle, ordinal);
    if (!result) result = hr_cu.cuDevicePrimaryCtxGetState(handle, &flags, &started);
    hr_device *device = NULL;
    hr_status status = hr_gpu_check(&self->device, result, "examine another GPU", err);
    if (!status && started) status = hr_cuda_get(ordinal, &device, err);
    *gpu = (hr_gpu *)device;
    return status;
}

static CUresult make_joining_stream(hr_gpu *self)
{
    pthread_mutex_lock(&self->lock);
    CUresult result = CUDA_SUCCESS;
    if (!self->joining)
        result =
            HR_ON_GPU(&self->device, hr_cu.cuStreamCreate(&self->joining, CU_STREAM_NON_BLOCKING));
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* A stream's handle tells its GPU. The default stream's does not, so it stands for all of them. */
static hr_status record_on_any_gpu(hr_gpu *self, hr_memory_use use, CUevent event, hr_error *err)
{
    CUstream stream = hr_cuda_stream(use.stream);
    CUcontext owner = NULL;
    int count = 0;
    CUresult result = make_joining_stream(self);
    if (!result) result = hr_cu.cuDeviceGetCount(&count);
    if (!result && stream != CU_STREAM_LEGACY)
        result = HR_ON_GPU(&self->device, hr_cu.cuStreamGetCtx(stream, &owner));
    bool owner_found = !owner;
    for (int ordinal = 0; !result && ordinal < count; ordinal++) {
        hr_gpu *user;
        hr_status status = find_started(self, ordinal, &user, err);
        if (status) return status;
        if (!user) continue;
        if (user->context == owner) {
            owner_found = true;
            result = join(self, user, stream, use.all_streams);
        } else if (!owner || use.all_streams) {
            result = join(self, user, CU_STREAM_LEGACY, use.all_streams);
        }
    }
    if (!result && !owner_found) result = CUDA_ERROR_INVALID_CONTEXT;
    if (!result) result = record_on(self, self->joining, false, event);
    return hr_gpu_check(&self->device, result, "record an event", err);
}

hr_status hr_gpu_record_use(hr_device *device, hr_memory_use use, hr_event *event, hr_error *err)
{
    hr_gpu *self = (hr_gpu *)device;
    if (use.kind == HR_MEMORY_PINNED) return record_on_any_gpu(self, use, (CUevent)event, err);
    CUresult result = record_on(self, hr_cuda_stream(use.stream), use.all_streams, (CUevent)event);
    return hr_gpu_check(device, result, "record an event", err);
}
