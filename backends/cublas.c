#include "backends/cublas.h"

#include "core/base/shared_library.h"

#include <pthread.h>

/* cuBLAS's interface is declared here: it is the same in all of these versions, and many toolkits
 * come without its header. */
static const char *const files[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
enum { SUCCESS = 0, ALLOC_FAILED = 3 };

static struct {
    int (*create)(void **handle);
    int (*set_stream)(void *handle, void *stream);
    int (*sgemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const float *alpha, const float *a, int lda, const float *b, int ldb,
                 const float *beta, float *c, int ldc);
    const char *(*status_name)(int status);
} blas;
static hr_error load_failure;

static hr_status load_file(const char *file)
{
    static const hr_symbol symbols[] = {{"cublasCreate_v2", &blas.create},
                                        {"cublasSetStream_v2", &blas.set_stream},
                                        {"cublasSgemm_v2", &blas.sgemm},
                                        {"cublasGetStatusName", &blas.status_name}};
    hr_shared_library library = {
        .file = file, .symbols = symbols, .symbol_count = HR_COUNT(symbols), .failure = HR_EDEVICE};
    return hr_shared_library_load(&library, NULL);
}

/* One that the process has loaded, such as PyTorch's, comes first: it suits the driver. */
static void load(void)
{
    for (size_t i = 0; i < HR_COUNT(files); i++)
        if (hr_shared_library_is_loaded(files[i]) && load_file(files[i]) == HR_OK) return;
    for (size_t i = 0; i < HR_COUNT(files); i++)
        if (load_file(files[i]) == HR_OK) return;
    hr_error_set(&load_failure, HR_EDEVICE,
                 "matrix products need cuBLAS, and no libcublas.so of version 11.4 to 13 can be "
                 "loaded");
}

static hr_status check(int result, const char *action, hr_error *err)
{
    if (result == SUCCESS) return HR_OK;
    hr_status status = result == ALLOC_FAILED ? HR_ENOMEM : HR_EDEVICE;
    return hr_fail(err, status, "cannot %s: %s", action, blas.status_name(result));
}

hr_status hr_cublas_gemm(void **handle, void *stream, const hr_gemm *gemm, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);
    hr_status status;
    if (!*handle) {
        void *created;
        status = check(blas.create(&created), "start cuBLAS", err);
        if (status) return status;
        *handle = created;
    }
    status = check(blas.set_stream(*handle, stream), "use a stream", err);
    if (status) return status;

    /* cuBLAS is column-major, where our c = a * b reads as c' = b' * a'. */
    int a_row = gemm->transpose_a ? gemm->m : gemm->k;
    int b_row = gemm->transpose_b ? gemm->k : gemm->n;
    return check(blas.sgemm(*handle, gemm->transpose_b, gemm->transpose_a, gemm->n, gemm->m,
                            gemm->k, &gemm->alpha, gemm->b, HR_MAX(b_row, 1), gemm->a,
                            HR_MAX(a_row, 1), &gemm->beta, gemm->c, HR_MAX(gemm->n, 1)),
                 "multiply matrices", err);
}
