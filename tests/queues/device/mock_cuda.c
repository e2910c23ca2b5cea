/* The stand-in driver's contexts, memory and kernels. */
#include "ops/math/device_kernels.h"
#include "queues/device/expand_kernel.h"
#include "tests/queues/device/mock_driver.h"
#include "tests/queues/device/probe_kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GPUS 2

mock_cuda_controls mock_cuda = {.version = CUDA_VERSION, .architecture = 90};

struct CUctx_st {
    int gpu;
};

struct CUfunc_st {
    const char *name;
    void (*run)(const void *args, int64_t count);
};

/* Before each allocation. */
typedef enum kind { DEVICE = 0x51, PINNED } kind;
typedef struct header {
    _Alignas(256) kind kind;
    CUcontext context;
} header;

static struct CUctx_st contexts[GPUS] = {{0}, {1}};
static atomic_int process; /* that has started the driver */
static _Thread_local CUcontext stack[4];
static _Thread_local int depth;

CUcontext mock_current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult mock_refuse(CUresult result)
{
    mock_cuda.refused++;
    return result;
}

static CUresult planned(const char *function)
{
    const char *failing = mock_cuda.failing;
    return failing && strcmp(failing, function) == 0 ? (CUresult)mock_cuda.failure : CUDA_SUCCESS;
}

CUresult mock_admit(const char *function, bool valid)
{
    if (process != getpid()) return mock_refuse(CUDA_ERROR_NOT_INITIALIZED);
    if (!depth) return mock_refuse(CUDA_ERROR_INVALID_CONTEXT);
    mock_cuda.last_gpu = stack[depth - 1]->gpu;
    return valid ? planned(function) : mock_refuse(CUDA_ERROR_INVALID_VALUE);
}

static bool is(const void *handle, kind wanted)
{
    const header *found = handle;
    return depth && found && found->kind == wanted && found->context == stack[depth - 1];
}

static CUresult create(const char *function, bool valid, kind wanted, size_t size, void *handle)
{
    CUresult result = mock_admit_unsafe(function, valid);
    header *made = NULL;
    if (result) return result;
    if (posix_memalign((void **)&made, sizeof *made, sizeof *made + size))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *made = (header){wanted, stack[depth - 1]};
    mock_cuda.live++;
    mock_cuda.allocations += wanted == DEVICE;
    made++;
    memcpy(handle, &made, sizeof made);
    return CUDA_SUCCESS;
}

static CUresult destroy(const char *function, void *handle, kind wanted)
{
    CUresult result = mock_admit_unsafe(function, is(handle, wanted));
    if (result) return result;
    mock_wait_for_context();
    free(handle);
    mock_cuda.live--;
    return CUDA_SUCCESS;
}

static CUresult copy(const char *function, void *to, const void *from, size_t size, CUstream stream)
{
    CUresult result = mock_admit(function, mock_is_stream(stream));
    if (!result) memcpy(to, from, size);
    return result;
}

CUresult cuInit(unsigned flags)
{
    if (process && process != getpid()) return CUDA_ERROR_NOT_INITIALIZED;
    CUresult result = flags ? mock_refuse(CUDA_ERROR_INVALID_VALUE) : planned(__func__);
    if (!result) process = getpid();
    return result;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = mock_cuda.version;
    return CUDA_SUCCESS;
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
    return process == getpid() ? planned(__func__) : mock_refuse(CUDA_ERROR_NOT_INITIALIZED);
}

/* Handles are not ordinals. */
CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 100 + ordinal;
    return ordinal >= 0 && ordinal < GPUS ? planned(__func__)
                                          : mock_refuse(CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    if (device < 100 || device >= 100 + GPUS) return mock_refuse(CUDA_ERROR_INVALID_DEVICE);
    *context = &contexts[device - 100];
    mock_cuda.started |= 1 << (device - 100);
    return planned(__func__);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    if (device < 100 || device >= 100 + GPUS) return mock_refuse(CUDA_ERROR_INVALID_DEVICE);
    *flags = 0;
    *active = mock_cuda.started >> (device - 100) & 1;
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
    if (!context || depth == 4) return mock_refuse(CUDA_ERROR_INVALID_CONTEXT);
    CUresult result = planned(__func__);
    if (!result) stack[depth++] = context;
    return result;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    if (!depth) return mock_refuse(CUDA_ERROR_INVALID_CONTEXT);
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
    mock_cuda.bytes_to_host += (int)size;
    return copy(__func__, to, (void *)from, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, (void *)to, (void *)from, size, stream);
}

static long number_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? strtol(found + strlen(words), NULL, 10) : -1;
}

/* A toolkit's machine code needs a driver of its major version. PTX of version N.x needs one of
 * CUDA N+4 at most, and a GPU that is at least its target. */
static CUresult judge_image(const char *image)
{
    long version = number_after(image, "\n.version "),
         target = number_after(image, "\n.target sm_");
    if (version < 0)
        return mock_cuda.version / 1000 < CUDA_VERSION / 1000 ? CUDA_ERROR_INVALID_IMAGE
                                                              : CUDA_SUCCESS;
    if (version + 4 > mock_cuda.version / 1000) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    return target > mock_cuda.architecture ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    CUresult result = mock_admit_unsafe(__func__, image);
    if (!result) result = judge_image(image);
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
    *function = NULL;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, name) == 0) *function = &known[i];
    return mock_admit(__func__, *function && strstr((const char *)module, name));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra)
{
    bool flat = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !shared && !extra;
    CUresult result = mock_admit(__func__, flat && grid_x && block_x && block_x <= 1024 &&
                                               mock_is_stream(stream));
    if (!result) function->run(parameters[0], *(int64_t *)parameters[1]);
    return result;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    CUresult result = mock_admit(__func__, mock_is_stream(stream));
    if (!result) function(data);
    return result;
}
