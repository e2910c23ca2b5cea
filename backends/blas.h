/* OpenBLAS, loaded on first use and kept to the calling thread. */
#pragma once

#include "core/device/device.h"

/* Any thread may call it. Sizes may be 0. */
hr_status hr_blas_gemm(const hr_gemm *product, hr_error *err);
/* Only rows `first` up to `end` of the result. */
hr_status hr_blas_gemm_rows(const hr_gemm *product, int first, int end, hr_error *err);
