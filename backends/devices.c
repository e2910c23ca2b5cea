#include "backends/devices.h"

#include "backends/cuda_device.h"

#include <stdatomic.h>
#include <string.h>

static _Atomic(hr_device *) first_gpu;

/* HR_CUDA_CURRENT for a bare "cuda". */
static bool parse_cuda(const char *name, int *ordinal)
{
    if (strncmp(name, "cuda", 4) != 0 && strncmp(name, "CUDA", 4) != 0) return false;
    *ordinal = HR_CUDA_CURRENT;
    if (!name[4]) return true;
    size_t digits = name[4] == ':' ? strspn(name + 5, "0123456789") : 0;
    if (!digits || digits > 9 || name[5 + digits]) return false;
    *ordinal = 0;
    for (size_t i = 0; i < digits; i++) *ordinal = *ordinal * 10 + (name[5 + i] - '0');
    return true;
}

static hr_status parse_name(const char *name, bool *is_gpu, int *ordinal, hr_error *err)
{
    *is_gpu = name && strcmp(name, "cpu") != 0 && strcmp(name, "CPU") != 0;
    if (!*is_gpu || parse_cuda(name, ordinal)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "device %s is unknown: use cpu, cuda or cuda:N",
                   hr_quote(name, strlen(name)).text);
}

hr_status hr_device_check_name(const char *name, bool *is_gpu, hr_error *err)
{
    int ordinal;
    return parse_name(name, is_gpu, &ordinal, err);
}

hr_status hr_device_get(const char *name, hr_device **device, hr_error *err)
{
    *device = NULL;
    bool is_gpu;
    int ordinal = 0;
    hr_status status = parse_name(name, &is_gpu, &ordinal, err);
    if (status || !is_gpu) return status;
#ifdef HR_CUDA
    status = hr_cuda_get(ordinal, device, err);
#else
    status = hr_fail(err, HR_EDEVICE,
                     "this build of headrace has no CUDA support. Install the CUDA Toolkit, so "
                     "that nvcc is on the PATH, and build it again: with `pip install "
                     "--force-reinstall -Csetup-args=-Dcuda=enabled .` for Python, or "
                     "with meson's -Dcuda=enabled");
#endif
    if (status) hr_error_prefix(err, "%s", name);
    hr_device *none = NULL;
    if (!status) atomic_compare_exchange_strong(&first_gpu, &none, *device);
    return status;
}

static void *alloc_pinned(const hr_allocator *self, size_t size)
{
    (void)self;
    hr_device *gpu = first_gpu;
    return gpu ? gpu->pinned.alloc(&gpu->pinned, size) : NULL;
}

static void free_pinned(const hr_allocator *self, void *memory)
{
    (void)self;
    hr_device *gpu = first_gpu;
    if (gpu) gpu->pinned.free(&gpu->pinned, memory);
}

const hr_allocator hr_pinned_for_any_gpu = {alloc_pinned, free_pinned};
