/* A stand-in for cuBLAS: the column-major product of its documentation, on the CPU. */
#include <cublas_v2.h>

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    static char only;
    *handle = (cublasHandle_t)&only;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    return handle && stream ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
    return status ? "a mock's refusal" : "success";
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t turn_a,
                           cublasOperation_t turn_b, int m, int n, int k, const float *alpha,
                           const float *a, int lda, const float *b, int ldb, const float *beta,
                           float *c, int ldc)
{
    if (!handle || lda < (turn_a ? k : m) || ldb < (turn_b ? n : k) || ldc < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int column = 0; column < n; column++)
        for (int row = 0; row < m; row++) {
            float sum = 0, *out = &c[row + column * ldc];
            for (int i = 0; i < k; i++)
                sum += a[turn_a ? i + row * lda : row + i * lda] *
                       b[turn_b ? column + i * ldb : i + column * ldb];
            *out = *alpha * sum + (*beta != 0 ? *beta * *out : 0);
        }
    return CUBLAS_STATUS_SUCCESS;
}
