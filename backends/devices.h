/* The process's one pool of devices. Each is set up when it is first asked for. */
#pragma once

#include "core/device/device.h"

/* "cuda:N", or "cuda" for the calling thread's current GPU (else the first), also in
 * capitals. NULL and "cpu" give a NULL device. HR_EINVAL for any other name, and HR_EDEVICE if the
 * device cannot be had. */
hr_status hr_device_get(const char *name, hr_device **device, hr_error *err);
/* Checks a name as that does, without starting a device. */
hr_status hr_device_check_name(const char *name, bool *is_gpu, hr_error *err);

/* Page-locked memory for every GPU. It has none to give before hr_device_get() has found one. */
extern const hr_allocator hr_pinned_for_any_gpu;
