/* NVIDIA GPUs, through the driver alone, which is loaded on first use. Only builds with HR_CUDA
 * have it. Every call leaves the thread's current context as it was. */
#pragma once

#include "core/device/device.h"

/* The calling thread's current GPU, else the first. */
#define HR_CUDA_CURRENT (-1)

hr_status hr_cuda_get(int ordinal, hr_device **device, hr_error *err);
