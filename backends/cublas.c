#include "backends/cublas.h"

#include "backends/cuda_driver.h"
#include "core/base/shared_library.h"

#include <cublas_v2.h>
#include <pthread.h>

#define CUBLAS_FUNCTIONS(X) X(cublasCreate) X(cublasSetStream) X(cublasSgemm) X(cublasGetStatusName)
#define TEXT(number) #number
#define LIBRARY_NAME(major) "libcublas.so." TEXT(major)

static struct {
    CUBLAS_FUNCTIONS(HR_FUNCTION_POINTER)
} blas;
static hr_error load_failure;

static void load(void)
{
#define BLAS_SYMBOL(name) HR_SYMBOL(blas, name)
    static const hr_symbol symbols[] = {CUBLAS_FUNCTIONS(BLAS_SYMBOL)};
    hr_shared_library library = {.file = LIBRARY_NAME(CUBLAS_VER_MAJOR),
                                 .symbols = symbols,
                                 .symbol_count = HR_COUNT(symbols),
                                 .failure = HR_EDEVICE};
    if (hr_shared_library_load(&library, &load_failure))
        hr_error_prefix(&load_failure, "matrix products need cuBLAS");
}

static hr_status check(cublasStatus_t result, const char *action, hr_error *err)
{
    if (result == CUBLAS_STATUS_SUCCESS) return HR_OK;
    hr_status status = result == CUBLAS_STATUS_ALLOC_FAILED ? HR_ENOMEM : HR_EDEVICE;
    return hr_fail(err, status, "cannot %s: %s", action, blas.cublasGetStatusName(result));
}

hr_status hr_cublas_gemm(void **handle, void *stream, const hr_gemm *gemm, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);
    hr_status status;
    if (!*handle) {
        cublasHandle_t created;
        status = check(blas.cublasCreate(&created), "start cuBLAS", err);
        if (status) return status;
        *handle = created;
    }
    status = check(blas.cublasSetStream(*handle, stream), "use a stream", err);
    if (status) return status;

    /* cuBLAS is column-major, where our c = a * b reads as c' = b' * a'. */
    int a_row = gemm->transpose_a ? gemm->m : gemm->k;
    int b_row = gemm->transpose_b ? gemm->k : gemm->n;
    return check(blas.cublasSgemm(*handle, gemm->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                                  gemm->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, gemm->n, gemm->m,
                                  gemm->k, &gemm->alpha, gemm->b, HR_MAX(b_row, 1), gemm->a,
                                  HR_MAX(a_row, 1), &gemm->beta, gemm->c, HR_MAX(gemm->n, 1)),
                 "multiply matrices", err);
}
