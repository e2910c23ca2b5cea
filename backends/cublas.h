/* Matrix products on cuBLAS, which is loaded by the first one. */
#pragma once

#include "core/device/device.h"

/* The device's context must be current, and one thread at a time may use `*handle`, which starts as
 * NULL and lasts as long as the process. */
hr_status hr_cublas_gemm(void **handle, void *stream, const hr_gemm *gemm, hr_error *err);
