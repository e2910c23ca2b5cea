#include "tests/queues/device/mock_cuda.h"

#include "ops/math/device_kernels.h"
#include "queues/device/expand_kernel.h"
#include "tests/queues/device/probe_kernel.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define GPUS 2
#define FATBIN_MAGIC 0xBA55ED50u

mock_cuda_controls mock_cuda;

struct CUctx_st {
    int gpu;
};

struct CUfunc_st {
    const char *name;
    void (*run)(const void *args, int64_t count);
};

/* Before each allocation, and all there is to a stream or an event. */
typedef enum kind { DEVICE = 0x51, PINNED, STREAM, EVENT } kind;
typedef struct header {
    _Alignas(256) kind kind;
    CUcontext context;
} header;

static struct CUctx_st contexts[GPUS] = {{0}, {1}};
static atomic_bool started;
static _Thread_local CUcontext stack[4];
static _Thread_local int depth;

static CUresult refuse(CUresult result)
{
    mock_cuda.refused++;
    return result;
}

static CUresult planned(const char *function)
{
    const char *failing = mock_cuda.failing;
    return failing && strcmp(failing, function) == 0 ? (CUresult)mock_cuda.failure : CUDA_SUCCESS;
}

static CUresult admit(const char *function, bool valid)
{
    if (!started) return refuse(CUDA_ERROR_NOT_INITIALIZED);
    if (!depth) return refuse(CUDA_ERROR_INVALID_CONTEXT);
    mock_cuda.last_gpu = stack[depth - 1]->gpu;
    return valid ? planned(function) : refuse(CUDA_ERROR_INVALID_VALUE);
}

static bool is(const void *handle, kind wanted)
{
    const header *found = handle;
    return depth && found && found->kind == wanted && found->context == stack[depth - 1];
}

static bool is_stream(CUstream stream)
{
    return stream == CU_STREAM_LEGACY || (stream != CU_STREAM_PER_THREAD && is(stream, STREAM));
}

static CUresult create(const char *function, bool valid, kind wanted, size_t size, void *handle)
{
    CUresult result = admit(function, valid);
    header *made = NULL;
    if (result) return result;
    if (posix_memalign((void **)&made, sizeof *made, sizeof *made + size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = (header){wanted, stack[depth - 1]};
    mock_cuda.live++;
    made += size != 0;
    memcpy(handle, &made, sizeof made);
    return CUDA_SUCCESS;
}

static CUresult destroy(const char *function, void *handle, kind wanted)
{
    CUresult result = admit(function, is(handle, wanted));
    if (result) return result;
    free(handle);
    mock_cuda.live--;
    return CUDA_SUCCESS;
}

static CUresult copy(const char *function, void *to, const void *from, size_t size, CUstream stream)
{
    CUresult result = admit(function, is_stream(stream));
    if (!result) memcpy(to, from, size);
    return result;
}

CUresult cuInit(unsigned flags)
{
    CUresult result = flags ? refuse(CUDA_ERROR_INVALID_VALUE) : planned(__func__);
    if (!result) started = true;
    return result;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
            : error == CUDA_ERROR_NO_DEVICE   ? "CUDA_ERROR_NO_DEVICE"
                                              : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **words)
{
    *words = error == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "no device";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = GPUS;
    return started ? planned(__func__) : refuse(CUDA_ERROR_NOT_INITIALIZED);
}

/* Handles are not ordinals. */
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 100 + ordinal;
    return ordinal >= 0 && ordinal < GPUS ? planned(__func__) : refuse(CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    if (device < 100 || device >= 100 + GPUS) return refuse(CUDA_ERROR_INVALID_DEVICE);
    *context = &contexts[device - 100];
    return planned(__func__);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
    *device = 100 + stack[depth - 1]->gpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    if (!context || depth == 4) return refuse(CUDA_ERROR_INVALID_CONTEXT);
    CUresult result = planned(__func__);
    if (!result) stack[depth++] = context;
    return result;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (!depth) return refuse(CUDA_ERROR_INVALID_CONTEXT);
    *context = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    return create(__func__, size > 0, DEVICE, size, address);
}

CUresult cuMemFree(CUdeviceptr address)
{
    return destroy(__func__, (header *)address - 1, DEVICE);
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    return create(__func__, size > 0 && flags == CU_MEMHOSTALLOC_PORTABLE, PINNED, size, memory);
}

CUresult cuMemFreeHost(void *memory)
{
    return destroy(__func__, (header *)memory - 1, PINNED);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy(__func__, (void *)to, from, size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, to, (void *)from, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, (void *)to, (void *)from, size, stream);
}

/* Other flags are valid too, but would stall the default stream or make the host spin. */
CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    return create(__func__, flags == CU_STREAM_NON_BLOCKING, STREAM, 0, stream);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    return create(__func__, flags & CU_EVENT_BLOCKING_SYNC, EVENT, 0, event);
}

CUresult cuStreamDestroy(CUstream stream)
{
    return destroy(__func__, stream, STREAM);
}

CUresult cuEventDestroy(CUevent event)
{
    return destroy(__func__, event, EVENT);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    return admit(__func__, is_stream(stream) && is(event, EVENT) && !flags);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return admit(__func__, is_stream(stream) && is(event, EVENT));
}

CUresult cuEventSynchronize(CUevent event)
{
    return admit(__func__, is(event, EVENT));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CUresult result = admit(__func__, image && *(const uint32_t *)image == FATBIN_MAGIC);
    if (result) return result;
    mock_cuda.modules++;
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    static struct CUfunc_st known[] = {{"hr_expand", hr_expand_emulate},
                                       {"probe", probe_emulate},
                                       {"hr_add", hr_add_emulate},
                                       {"hr_relu", hr_relu_emulate},
                                       {"hr_softmax_lines", hr_softmax_lines_emulate},
                                       {"hr_sgd", hr_sgd_emulate}};
    size_t image_size = 16 + ((const uint64_t *)module)[1];
    *function = NULL;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, name) == 0) *function = &known[i];
    return admit(__func__, *function && memmem(module, image_size, name, strlen(name) + 1));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra)
{
    bool flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !shared && !extra;
    CUresult result =
        admit(__func__, flat && grid_x && block_x && block_x <= 1024 && is_stream(stream));
    if (!result) function->run(parameters[0], *(int64_t *)parameters[1]);
    return result;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    CUresult result = admit(__func__, is_stream(stream));
    if (!result) function(data);
    return result;
}
