#include "backends/cuda_driver.h"

#include "core/base/shared_library.h"

hr_cuda_driver hr_cu;

hr_status hr_cuda_load(hr_error *err)
{
#define DRIVER_SYMBOL(name) HR_SYMBOL(hr_cu, name)
    static const hr_symbol symbols[] = {HR_CUDA_FUNCTIONS(DRIVER_SYMBOL)};
    hr_shared_library library = {.file = "libcuda.so.1",
                                 .symbols = symbols,
                                 .symbol_count = HR_COUNT(symbols),
                                 .failure = HR_EDEVICE};
    static bool loaded;
    if (!loaded && hr_shared_library_load(&library, err)) {
        hr_error_prefix(err, "no usable NVIDIA driver");
        return HR_EDEVICE;
    }
    loaded = true;
    return hr_cuda_check(hr_cu.cuInit(0), "start the NVIDIA driver", err);
}

hr_status hr_cuda_check(CUresult result, const char *action, hr_error *err)
{
    if (result == CUDA_SUCCESS) return HR_OK;
    hr_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? HR_ENOMEM : HR_EDEVICE;
    const char *name = NULL, *words = NULL;
    if (hr_cu.cuGetErrorName(result, &name) || hr_cu.cuGetErrorString(result, &words))
        return hr_fail(err, status, "cannot %s: CUDA error %d", action, (int)result);
    return hr_fail(err, status, "cannot %s: %s (%s)", action, words, name);
}
