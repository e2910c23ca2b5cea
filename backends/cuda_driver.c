#include "backends/cuda_driver.h"

#include "core/base/shared_library.h"

hr_cuda_driver hr_cu;

#define DRIVER_SYMBOL(name) HR_SYMBOL(hr_cu, name)
#define CUDA_12_5 12050

static hr_status load_symbols(const hr_symbol *symbols, size_t count, hr_error *err)
{
    hr_shared_library library = {
        .file = "libcuda.so.1", .symbols = symbols, .symbol_count = count, .failure = HR_EDEVICE};
    hr_status status = hr_shared_library_load(&library, err);
    if (status) hr_error_prefix(err, "no usable NVIDIA driver");
    return status;
}

static hr_status load_driver(hr_error *err)
{
    static const hr_symbol always[] = {HR_CUDA_FUNCTIONS(DRIVER_SYMBOL)};
    static const hr_symbol recent[] = {DRIVER_SYMBOL(cuCtxRecordEvent)};
    int version = 0;
    hr_status status = load_symbols(always, HR_COUNT(always), err);
    if (!status) hr_cu.cuDriverGetVersion(&version);
    return version >= CUDA_12_5 ? load_symbols(recent, HR_COUNT(recent), err) : status;
}

hr_status hr_cuda_load(hr_error *err)
{
    static bool loaded;
    if (!loaded && load_driver(err)) return HR_EDEVICE;
    loaded = true;
    CUresult result = hr_cu.cuInit(0);
    hr_status status = hr_cuda_check(result, "start the NVIDIA driver", err);
    if (result == CUDA_ERROR_NOT_INITIALIZED)
        hr_error_append(err, "; a process that was forked after CUDA had started cannot use it, "
                             "so fork earlier or spawn the process");
    return status;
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
