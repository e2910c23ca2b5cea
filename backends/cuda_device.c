#include "backends/cuda_device.h"

#include "backends/cublas.h"
#include "backends/cuda_driver.h"
#include "core/base/buf.h"

#include <pthread.h>
#include <stdio.h>

#define BLOCK_THREADS 256
#define MAX_BLOCKS 65535 /* kernels loop over what lies beyond */

typedef struct loaded_kernel {
    const hr_kernel *kernel;
    CUmodule module;
    CUfunction function;
} loaded_kernel;

typedef struct gpu gpu;
struct gpu {
    hr_device device;
    CUcontext context; /* the primary one, which the CUDA runtime and so PyTorch use too */
    gpu *next;
    pthread_mutex_t lock; /* of what follows */
    hr_buf kernels;
    void *cublas;
};

static hr_status check(const hr_device *device, CUresult result, const char *action, hr_error *err)
{
    hr_status status = hr_cuda_check(result, action, err);
    if (status) hr_error_prefix(err, "%s", device->name);
    return status;
}

static CUresult enter(hr_device *device)
{
    return hr_cu.cuCtxPushCurrent(((gpu *)device)->context);
}

static CUresult leave(CUresult result)
{
    CUcontext ours;
    hr_cu.cuCtxPopCurrent(&ours);
    return result;
}

/* Evaluates a driver call with the device's context current. */
#define IN_CONTEXT(device, call)          \
    __extension__({                       \
        CUresult entered = enter(device); \
        entered ? entered : leave(call);  \
    })

/* The per-thread stream is another one on the thread that releases a batch. The legacy stream
 * stands in for it: it waits for, and holds up, those of all threads. */
static CUstream native(hr_device_stream *stream)
{
    return !stream || (CUstream)stream == CU_STREAM_PER_THREAD ? CU_STREAM_LEGACY
                                                               : (CUstream)stream;
}

static hr_status alloc(hr_device *device, hr_memory_kind kind, size_t size, void **memory,
                       hr_error *err)
{
    size = HR_MAX(size, HR_ALIGN); /* the driver refuses 0 */
    CUdeviceptr address = 0;
    void *pinned = NULL;
    CUresult result =
        IN_CONTEXT(device, kind == HR_MEMORY_DEVICE
                               ? hr_cu.cuMemAlloc(&address, size)
                               : hr_cu.cuMemHostAlloc(&pinned, size, CU_MEMHOSTALLOC_PORTABLE));
    *memory = result ? NULL : pinned ? pinned : (void *)(uintptr_t)address;
    if (!result) return HR_OK;
    char action[80];
    snprintf(action, sizeof action, "allocate %zu bytes of %s memory", size,
             kind == HR_MEMORY_DEVICE ? "GPU" : "page-locked");
    return check(device, result, action, err);
}

static void free_memory(hr_device *device, hr_memory_kind kind, void *memory)
{
    if (memory)
        (void)IN_CONTEXT(device, kind == HR_MEMORY_DEVICE ? hr_cu.cuMemFree((uintptr_t)memory)
                                                          : hr_cu.cuMemFreeHost(memory));
}

static hr_status stream_create(hr_device *device, hr_device_stream **stream, hr_error *err)
{
    CUstream created = NULL;
    CUresult result = IN_CONTEXT(device, hr_cu.cuStreamCreate(&created, CU_STREAM_NON_BLOCKING));
    *stream = result ? NULL : (hr_device_stream *)created;
    return check(device, result, "create a stream", err);
}

static void stream_free(hr_device *device, hr_device_stream *stream)
{
    if (stream) (void)IN_CONTEXT(device, hr_cu.cuStreamDestroy((CUstream)stream));
}

static hr_status event_create(hr_device *device, hr_event **event, hr_error *err)
{
    CUevent created = NULL;
    CUresult result = IN_CONTEXT(
        device, hr_cu.cuEventCreate(&created, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *event = result ? NULL : (hr_event *)created;
    return check(device, result, "create an event", err);
}

static void event_free(hr_device *device, hr_event *event)
{
    if (event) (void)IN_CONTEXT(device, hr_cu.cuEventDestroy((CUevent)event));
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
    CUresult result = IN_CONTEXT(device, queue_copy(native(stream), direction, to, from, size));
    return check(device, result, "queue a copy", err);
}

/* Loads each fatbin once. */
static CUresult find_function(gpu *self, const hr_kernel *kernel, CUfunction *function)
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
    gpu *self = (gpu *)device;
    CUfunction function = NULL;
    pthread_mutex_lock(&self->lock);
    CUresult result = IN_CONTEXT(device, find_function(self, kernel, &function));
    pthread_mutex_unlock(&self->lock);
    if (result) {
        hr_status status = check(device, result, "load a kernel", err);
        hr_error_append(err, "; %s was built by CUDA %d.%d for sm_80 and later", kernel->name,
                        CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
        return status;
    }
    unsigned blocks = (unsigned)HR_MIN((count - 1) / BLOCK_THREADS + 1, MAX_BLOCKS);
    void *parameters[] = {(void *)args, &count};
    result = IN_CONTEXT(device, hr_cu.cuLaunchKernel(function, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                                                     native(stream), parameters, NULL));
    return check(device, result, "launch a kernel", err);
}

static hr_status gemm(hr_device *device, hr_device_stream *stream, const hr_gemm *product,
                      hr_error *err)
{
    gpu *self = (gpu *)device;
    hr_status status = check(device, enter(device), "multiply matrices", err);
    if (status) return status;
    pthread_mutex_lock(&self->lock);
    status = hr_cublas_gemm(&self->cublas, native(stream), product, err);
    pthread_mutex_unlock(&self->lock);
    leave(CUDA_SUCCESS);
    if (status) hr_error_prefix(err, "%s", device->name);
    return status;
}

static hr_status call(hr_device *device, hr_device_stream *stream, void (*function)(void *),
                      void *data, hr_error *err)
{
    CUresult result = IN_CONTEXT(device, hr_cu.cuLaunchHostFunc(native(stream), function, data));
    return check(device, result, "queue a call", err);
}

static hr_status record(hr_device *device, hr_device_stream *stream, hr_event *event, hr_error *err)
{
    CUresult result = IN_CONTEXT(device, hr_cu.cuEventRecord((CUevent)event, native(stream)));
    return check(device, result, "record an event", err);
}

static hr_status stream_wait(hr_device *device, hr_device_stream *stream, hr_event *event,
                             hr_error *err)
{
    CUresult result =
        IN_CONTEXT(device, hr_cu.cuStreamWaitEvent(native(stream), (CUevent)event, 0));
    return check(device, result, "make a stream wait", err);
}

static hr_status host_wait(hr_device *device, hr_event *event, hr_error *err)
{
    CUresult result = IN_CONTEXT(device, hr_cu.cuEventSynchronize((CUevent)event));
    return check(device, result, "wait for the GPU", err);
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
    .stream_wait = stream_wait,
    .host_wait = host_wait,
};

/* Puts it first in `list`. */
static hr_status open_gpu(int ordinal, gpu **list, hr_error *err)
{
    gpu *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    CUdevice handle;
    CUresult result = hr_cu.cuDeviceGet(&handle, ordinal);
    if (!result) result = hr_cu.cuDevicePrimaryCtxRetain(&self->context, handle);
    if (result) {
        hr_free(self);
        return hr_cuda_check(result, "open the GPU", err);
    }
    hr_device_init(&self->device, &ops, "cuda", ordinal);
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

static hr_status find_gpu(int ordinal, gpu **found, hr_error *err)
{
    static gpu *opened;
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
    gpu *found = NULL;
    pthread_mutex_lock(&lock);
    hr_status status = find_gpu(ordinal, &found, err);
    pthread_mutex_unlock(&lock);
    *device = (hr_device *)found;
    return status;
}
