#include "backends/cuda_device.h"

#include "backends/cublas.h"
#include "backends/cuda_gpu.h"

#include <stdio.h>

#define BLOCK_THREADS 256
#define MAX_BLOCKS 65535 /* kernels loop over what lies beyond */

typedef struct loaded_kernel {
    const hr_kernel *kernel;
    CUmodule module;
    CUfunction function;
} loaded_kernel;

static hr_status alloc(hr_device *device, hr_memory_kind kind, size_t size, void **memory,
                       hr_error *err)
{
    size = HR_MAX(size, HR_ALIGN); /* the driver refuses 0 */
    CUdeviceptr address = 0;
    void *pinned = NULL;
    CUresult result =
        HR_ON_GPU(device, kind == HR_MEMORY_DEVICE
                              ? hr_cu.cuMemAlloc(&address, size)
                              : hr_cu.cuMemHostAlloc(&pinned, size, CU_MEMHOSTALLOC_PORTABLE));
    *memory = result ? NULL : pinned ? pinned : (void *)(uintptr_t)address;
    if (!result) return HR_OK;
    char action[80];
    snprintf(action, sizeof action, "allocate %zu bytes of %s memory", size,
             kind == HR_MEMORY_DEVICE ? "GPU" : "page-locked");
    return hr_gpu_check(device, result, action, err);
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *memory)
{
    if (memory)
        (void)HR_ON_GPU(device, kind == HR_MEMORY_DEVICE ? hr_cu.cuMemFree((uintptr_t)memory)
                                                         : hr_cu.cuMemFreeHost(memory));
}

static hr_status stream_create(hr_device *device, hr_device_stream **stream, hr_error *err)
{
    CUstream created = NULL;
    CUresult result = HR_ON_GPU(device, hr_cu.cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
    *stream = result ? NULL : (hr_device_stream *)created;
    return hr_gpu_check(device, result, "create a stream", err);
}

static void stream_free(hr_device *device, hr_device_stream *stream)
{
    if (stream) (void)HR_ON_GPU(device, hr_cu.cuStreamDestroy((CUstream)stream));
}

static hr_status event_create(hr_device *device, hr_event **event, hr_error *err)
{
    CUevent created = NULL;
    CUresult result = HR_ON_GPU(device, hr_cu.cuEventCreate(&created, HR_CUDA_EVENT_FLAGS));
    *event = result ? NULL : (hr_event *)created;
    return hr_gpu_check(device, result, "create an event", err);
}

static void event_free(hr_device *device, hr_event *event)
{
    if (event) (void)HR_ON_GPU(device, hr_cu.cuEventDestroy((CUevent)event));
}

static CUresult queue_copy(CUstream stream, hr_direction direction, void *to, const void *from,
                           size_t size)
{
    switch (direction) {
    case HR_TO_DEVICE: return hr_cu.cuMemcpyHtoDAsync((uintptr_t)to, from, size, stream);
    case HR_TO_HOST: return hr_cu.cuMemcpyDtoHAsync(to, (uintptr_t)from, size, stream);
    default: return hr_cu.cuMemcpyDtoDAsync((uintptr_t)to, (uintptr_t)from, size, stream);
    }
}

static hr_status copy(hr_device *device, hr_device_stream *stream, hr_direction direction, void *to,
                      const void *from, size_t size, hr_error *err)
{
    if (!size) return HR_OK;
    CUresult result =
        HR_ON_GPU(device, queue_copy(hr_cuda_stream(stream), direction, to, from, size));
    return hr_gpu_check(device, result, "queue a copy", err);
}

/* Loads each image once. */
static CUresult find_function(hr_gpu *self, const hr_kernel *kernel, CUfunction *function)
{
    loaded_kernel added = {.kernel = kernel};
    for (size_t i = 0; i < HR_BUF_COUNT(self->kernels, loaded_kernel); i++) {
        const loaded_kernel *known = HR_BUF_ITEMS(self->kernels, loaded_kernel) + i;
        if (known->kernel->image == kernel->image) added.module = known->module;
        if (known->kernel == kernel) {
            *function = known->function;
            return CUDA_SUCCESS;
        }
    }
    if (!hr_buf_room(&self->kernels, sizeof added)) return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result =
        added.module ? CUDA_SUCCESS : hr_cu.cuModuleLoadData(&added.module, kernel->image);
    if (!result) result = hr_cu.cuModuleGetFunction(&added.function, added.module, kernel->name);
    if (!result) hr_buf_append(&self->kernels, &added, sizeof added);
    *function = added.function;
    return result;
}

static hr_status launch(hr_device *device, hr_device_stream *stream, const hr_kernel *kernel,
                        const void *args, int64_t count, hr_error *err)
{
    if (count <= 0) return HR_OK;
    hr_gpu *self = (hr_gpu *)device;
    CUfunction function = NULL;
    pthread_mutex_lock(&self->lock);
    CUresult result = HR_ON_GPU(device, find_function(self, kernel, &function));
    pthread_mutex_unlock(&self->lock);
    if (result) return hr_gpu_check(device, result, "load a kernel", err);
    unsigned blocks = (unsigned)HR_MIN((count - 1) / BLOCK_THREADS + 1, MAX_BLOCKS);
    void *parameters[] = {(void *)args, &count};
    result = HR_ON_GPU(device, hr_cu.cuLaunchKernel(function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                                                    hr_cuda_stream(stream), parameters, NULL));
    return hr_gpu_check(device, result, "launch a kernel", err);
}

static hr_status gemm(hr_device *device, hr_device_stream *stream, const hr_gemm *product,
                      hr_error *err)
{
    hr_gpu *self = (hr_gpu *)device;
    CUstreamCaptureMode callers_mode;
    hr_status status =
        hr_gpu_check(device, hr_gpu_enter(device, &callers_mode), "multiply matrices", err);
    if (status) return status;
    pthread_mutex_lock(&self->lock);
    status = hr_cublas_gemm(&self->cublas, hr_cuda_stream(stream), product, err);
    pthread_mutex_unlock(&self->lock);
    hr_gpu_leave(CUDA_SUCCESS, callers_mode);
    if (status) hr_error_prefix(err, "%s", device->name);
    return status;
}

static hr_status call(hr_device *device, hr_device_stream *stream, void (*function)(void *),
                      void *data, hr_error *err)
{
    CUresult result =
        HR_ON_GPU(device, hr_cu.cuLaunchHostFunc(hr_cuda_stream(stream), function, data));
    return hr_gpu_check(device, result, "queue a call", err);
}

static hr_status record(hr_device *device, hr_device_stream *stream, hr_event *event, hr_error *err)
{
    CUresult result =
        HR_ON_GPU(device, hr_cu.cuEventRecord((CUevent)event, hr_cuda_stream(stream)));
    return hr_gpu_check(device, result, "record an event", err);
}

static hr_status host_wait(hr_device *device, hr_event *event, hr_error *err)
{
    CUresult result = HR_ON_GPU(device, hr_cu.cuEventSynchronize((CUevent)event));
    return hr_gpu_check(device, result, "wait for the GPU", err);
}

static hr_status stream_wait(hr_device *device, hr_device_stream *stream, hr_event *event,
                             hr_error *err)
{
    /* A graph cannot depend on work outside it. */
    if (hr_gpu_is_capturing(device, stream)) return host_wait(device, event, err);
    CUresult result =
        HR_ON_GPU(device, hr_cu.cuStreamWaitEvent(hr_cuda_stream(stream), (CUevent)event, 0));
    return hr_gpu_check(device, result, "make a stream wait", err);
}

static const hr_device_ops ops = {
    .alloc = alloc,
    .free = free_memory,
    .stream_create = stream_create,
    .stream_free = stream_free,
    .event_create = event_create,
    .event_free = event_free,
    .copy = copy,
    .launch = launch,
    .gemm = gemm,
    .call = call,
    .record = record,
    .record_use = hr_gpu_record_use,
    .is_capturing = hr_gpu_is_capturing,
    .stream_wait = stream_wait,
    .host_wait = host_wait,
};

/* Puts it first in `list`. */
static hr_status open_gpu(int ordinal, hr_gpu **list, hr_error *err)
{
    hr_gpu *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    CUdevice handle;
    CUresult result = hr_cu.cuDeviceGet(&handle, ordinal);
    if (!result) result = hr_cu.cuDevicePrimaryCtxRetain(&self->context, handle);
    if (result) {
        hr_free(self);
        return hr_cuda_check(result, "open the GPU", err);
    }
    hr_device_init(&self->device, &ops, "cuda", ordinal);
    self->device.records_all_streams = hr_cu.cuCtxRecordEvent != NULL;
    pthread_mutex_init(&self->lock, NULL);
    self->next = *list;
    *list = self;
    return HR_OK;
}

static int current_ordinal(int count)
{
    CUdevice current, other;
    if (hr_cu.cuCtxGetDevice(&current)) return 0;
    for (int ordinal = 0; ordinal < count; ordinal++)
        if (!hr_cu.cuDeviceGet(&other, ordinal) && other == current) return ordinal;
    return 0;
}

static hr_status find_gpu(int ordinal, hr_gpu **found, hr_error *err)
{
    static hr_gpu *opened;
    int count = 0;
    hr_status status = hr_cuda_load(err);
    if (!status) status = hr_cuda_check(hr_cu.cuDeviceGetCount(&count), "count the GPUs", err);
    if (status) return status;
    if (ordinal == HR_CUDA_CURRENT) ordinal = current_ordinal(count);
    if (ordinal >= count)
        return hr_fail(err, HR_EDEVICE, "no such device: this process sees %d GPU%s", count,
                       count == 1 ? "" : "s");
    for (*found = opened; *found; *found = (*found)->next)
        if ((*found)->device.ordinal == ordinal) return HR_OK;
    status = open_gpu(ordinal, &opened, err);
    if (!status) *found = opened;
    return status;
}

hr_status hr_cuda_get(int ordinal, hr_device **device, hr_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    hr_gpu *found = NULL;
    pthread_mutex_lock(&lock);
    hr_status status = find_gpu(ordinal, &found, err);
    pthread_mutex_unlock(&lock);
    *device = (hr_device *)found;
    return status;
}
