#include "backends/devices.h"

#include "backends/cuda_device.h"

#include <string.h>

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

hr_status hr_device_get(const char *name, hr_device **device, hr_error *err)
{
    *device = NULL;
    if (!name || strcmp(name, "cpu") == 0 || strcmp(name, "CPU") == 0) return HR_OK;
    int ordinal;
    if (!parse_cuda(name, &ordinal))
        return hr_fail(err, HR_EINVAL, "device %s is unknown: use cpu, cuda or cuda:N",
                       hr_quote(name, strlen(name)).text);
#ifdef HR_CUDA
    hr_status status = hr_cuda_get(ordinal, device, err);
#else
    hr_status status =
        hr_fail(err, HR_EDEVICE,
                "this build of headrace has no CUDA support. Install the CUDA Toolkit, so "
                "that nvcc is on the PATH, and build it again: with `pip install "
                "--force-reinstall -Csetup-args=-Dcuda=enabled .` for Python, or "
                "with meson's -Dcuda=enabled");
#endif
    if (status) hr_error_prefix(err, "%s", name);
    return status;
}
