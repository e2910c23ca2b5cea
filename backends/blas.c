#include "backends/blas.h"

#include "core/base/shared_library.h"

#include <headrace/executor.h>

#include <pthread.h>
#include <sched.h>
#include <string.h>

#define LIBRARY "libopenblas.so.0"

enum { ROW_MAJOR = 101, PLAIN = 111, TRANSPOSED = 112 };

static struct {
    void (*sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                  const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                  int c_stride);
    void (*sgemv)(int order, int transpose, int rows, int columns, float alpha, const float *matrix,
                  int stride, const float *x, int x_step, float beta, float *y, int y_step);
    void (*set_threads)(int count);
    char *(*core_name)(void);
    hr_error failure;
} blas;

static hr_status load_symbols(hr_error *err)
{
    static const hr_symbol symbols[] = {
        {"cblas_sgemm", &blas.sgemm},
        {"cblas_sgemv", &blas.sgemv},
        {"openblas_set_num_threads", &blas.set_threads},
        {"openblas_get_corename", &blas.core_name},
    };
    hr_shared_library library = {.file = LIBRARY,
                                 .symbols = symbols,
                                 .symbol_count = HR_COUNT(symbols),
                                 .failure = HR_EDEVICE};
    return hr_shared_library_load(&library, err);
}

/* As it loads, OpenBLAS starts a thread for each further core that the loading thread may use. */
static hr_status load_without_threads(hr_error *err)
{
    cpu_set_t allowed, one;
    int cpu = sched_getcpu();
    CPU_ZERO(&one);
    if (cpu >= 0) CPU_SET(cpu, &one);
    bool pinned =
        !sched_getaffinity(0, sizeof allowed, &allowed) && !sched_setaffinity(0, sizeof one, &one);
    hr_status status = load_symbols(err);
    if (pinned) sched_setaffinity(0, sizeof allowed, &allowed);
    if (!status) blas.set_threads(1);
    return status;
}

/* A host that has loaded it already has chosen its threads too. */
static void load(void)
{
    hr_status status = hr_shared_library_is_loaded(LIBRARY) ? load_symbols(&blas.failure)
                                                            : load_without_threads(&blas.failure);
    if (status) hr_error_prefix(&blas.failure, "matrix products need OpenBLAS");
}

static hr_status ready(hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return blas.failure.status ? hr_error_copy(err, &blas.failure) : HR_OK;
}

const char *hr_blas_kernel(hr_error *err)
{
    return ready(err) ? NULL : blas.core_name();
}

hr_status hr_blas_gemm_rows(const hr_gemm *p, int first, int end, hr_error *err)
{
    hr_status status = ready(err);
    if (status || end == first || !p->n) return status;
    float *c = p->c + (size_t)first * (size_t)p->n;
    if (!p->k) {
        for (size_t i = 0; i < (size_t)(end - first) * (size_t)p->n; i++)
            c[i] = p->beta != 0 ? p->beta * c[i] : 0;
        return HR_OK;
    }
    const float *a = p->a + (size_t)first * (size_t)(p->transpose_a ? 1 : p->k);
    int b_rows = p->transpose_b ? p->n : p->k, b_columns = p->transpose_b ? p->k : p->n;
    if (p->m == 1) {
        /* sgemm would first copy the whole of b. Some versions of sgemv read c whatever beta is. */
        if (p->beta == 0) memset(c, 0, (size_t)p->n * sizeof *c);
        blas.sgemv(ROW_MAJOR, p->transpose_b ? PLAIN : TRANSPOSED, b_rows, b_columns, p->alpha,
                   p->b, b_columns, a, 1, p->beta == 0 ? 1 : p->beta, c, 1);
        return HR_OK;
    }
    blas.sgemm(ROW_MAJOR, p->transpose_a ? TRANSPOSED : PLAIN, p->transpose_b ? TRANSPOSED : PLAIN,
               end - first, p->n, p->k, p->alpha, a, p->transpose_a ? p->m : p->k, p->b, b_columns,
               p->beta, c, p->n);
    return HR_OK;
}

hr_status hr_blas_gemm(const hr_gemm *product, hr_error *err)
{
    return hr_blas_gemm_rows(product, 0, product->m, err);
}
