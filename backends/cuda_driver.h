/* The functions of libcuda that we use, with the types and symbol versions of cuda.h. */
#pragma once

#include "core/base/error.h"

#include <cuda.h>

#define HR_CUDA_FUNCTIONS(X)             \
    X(cuInit)                            \
    X(cuGetErrorName)                    \
    X(cuGetErrorString)                  \
    X(cuDriverGetVersion)                \
    X(cuDeviceGetCount)                  \
    X(cuDeviceGet)                       \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxGetState)        \
    X(cuCtxGetDevice)                    \
    X(cuCtxPushCurrent)                  \
    X(cuCtxPopCurrent)                   \
    X(cuMemAlloc)                        \
    X(cuMemFree)                         \
    X(cuMemHostAlloc)                    \
    X(cuMemFreeHost)                     \
    X(cuMemcpyHtoDAsync)                 \
    X(cuMemcpyDtoHAsync)                 \
    X(cuMemcpyDtoDAsync)                 \
    X(cuStreamCreate)                    \
    X(cuStreamDestroy)                   \
    X(cuStreamWaitEvent)                 \
    X(cuStreamGetCtx)                    \
    X(cuStreamIsCapturing)               \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuEventCreate)                     \
    X(cuEventDestroy)                    \
    X(cuEventRecord)                     \
    X(cuEventSynchronize)                \
    X(cuModuleLoadData)                  \
    X(cuModuleGetFunction)               \
    X(cuLaunchKernel)                    \
    X(cuLaunchHostFunc)

#define HR_FUNCTION_POINTER(name) __typeof__(name) *name;
typedef struct hr_cuda_driver {
    HR_CUDA_FUNCTIONS(HR_FUNCTION_POINTER)
    CUresult (*cuCtxRecordEvent)(CUcontext, CUevent); /* NULL before CUDA 12.5 */
} hr_cuda_driver;

/* Filled by the first hr_cuda_load() that succeeds. */
extern hr_cuda_driver hr_cu;

/* Loads and starts the driver. The caller lets one thread at a time in. */
hr_status hr_cuda_load(hr_error *err);
/* "cannot <action>: <the driver's words> (<its name for them>)", unless `result` is success. */
hr_status hr_cuda_check(CUresult result, const char *action, hr_error *err);
