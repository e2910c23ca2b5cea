#include "ops/common/common.h"

#include "backends/blas.h"

/* Pieces of a product depend on its shape alone, so that results do not depend on threads. */
enum { PIECE_ROWS = 256, PIECE_WORK = 1 << 25, MOST_PIECES = 64 };

void hr_list_inputs(const hr_op *op, hr_error *err)
{
    const char *separator = "; got ";
    for (int i = 0; i < HR_MIN(op->in_count, 8); i++) {
        if (!op->in[i] || !op->in[i]->tensor.dtype) continue;
        hr_error_append(err, "%s%s %s", separator, op->inputs[i].role->name,
                        hr_type_text(hr_in(op, i)).text);
        separator = ", ";
    }
}

hr_status hr_find_axis(int64_t given, int rank, int *axis, hr_error *err)
{
    if (given < -rank || given >= rank)
        return hr_fail(err, HR_EINVAL, "a tensor of rank %d has no axis %" PRId64, rank, given);
    *axis = (int)(given < 0 ? given + rank : given);
    return HR_OK;
}

hr_status hr_expect_shape(const hr_op *op, int input, const hr_tensor *like, hr_error *err)
{
    hr_tensor actual = hr_variable_dense_form(op->in[input]);
    if (hr_same_shape(&actual, like)) return HR_OK;
    return hr_bad_inputs(op, err, "%s must have the shape %s", op->inputs[input].role->name,
                         hr_shape_text(like->shape, like->rank).text);
}

hr_status hr_expect_count(const hr_op *op, int input, int64_t count, hr_error *err)
{
    if (hr_sizes_agree(hr_count(hr_in(op, input)), count)) return HR_OK;
    return hr_bad_inputs(op, err, "%s must have %" PRId64 " element%s",
                         op->inputs[input].role->name, count, count == 1 ? "" : "s");
}

hr_status hr_infer_same(hr_op *op, hr_tensor *out, hr_error *err)
{
    (void)err;
    *out = *hr_in(op, 0);
    return HR_OK;
}

hr_status hr_infer_all_same(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = hr_variable_dense_form(op->in[0]);
    hr_status status = HR_OK;
    for (int i = 1; !status && i < op->in_count; i++) status = hr_expect_shape(op, i, out, err);
    return status;
}

hr_status hr_infer_gradient(hr_op *op, hr_tensor *out,
                            hr_status (*forward)(hr_op *, hr_tensor *, hr_error *), hr_error *err)
{
    hr_tensor results[HR_MAX_ROLES];
    results[0] = (hr_tensor){0};
    hr_status status = forward(op, results, err);
    if (!status) status = hr_expect_shape(op, op->in_count - 1, results, err);
    for (int i = 0; !status && i < op->out_count; i++) {
        if (!op->in[i]) continue;
        out[i] = hr_variable_dense_form(op->in[i]);
        out[i].dtype = HR_FLOAT32;
    }
    return status;
}

typedef struct split_product {
    hr_gemm whole;
    int64_t pieces;
} split_product;

static hr_status multiply_piece(void *data, int64_t piece, hr_error *err)
{
    const split_product *job = data;
    return hr_blas_gemm_rows(&job->whole, (int)(job->whole.m * piece / job->pieces),
                             (int)(job->whole.m * (piece + 1) / job->pieces), err);
}

hr_status hr_multiply(const hr_op *op, hr_product p, hr_error *err)
{
    if (p.m > INT_MAX || p.n > INT_MAX || p.k > INT_MAX)
        return hr_fail(err, HR_EINVAL, "a matrix has a side of more than %d", INT_MAX);
    split_product job = {{p.transpose_a, p.transpose_b, (int)p.m, (int)p.n, (int)p.k, p.alpha,
                          p.beta, p.a, p.b, p.c},
                         HR_MIN(p.m / PIECE_ROWS, MOST_PIECES)};
    hr_device *device = op->context->device;
    if (op->kernel->on_device)
        return p.m && p.n ? device->ops->gemm(device, NULL, &job.whole, err) : HR_OK;
    while (job.pieces > 1 && (double)(p.m * p.n) * (double)p.k < (double)(job.pieces * PIECE_WORK))
        job.pieces /= 2;
    if (job.pieces <= 1) return hr_blas_gemm(&job.whole, err);
    return hr_pool_for(op->context->runtime->pool, job.pieces, multiply_piece, &job, err);
}

hr_status hr_copy_elements(hr_op *op, hr_error *err)
{
    (void)err;
    size_t size = hr_tensor_bytes(hr_in(op, 0));
    if (size && hr_out_data(op, 0) != hr_in_data(op, 0))
        memcpy(hr_out_data(op, 0), hr_in_data(op, 0), size);
    return HR_OK;
}

hr_status hr_setup_blocking(hr_op *op, hr_env *env, hr_error *err)
{
    (void)op;
    if (env->context == env->context->plan->root->context) return HR_OK;
    return hr_fail(err, HR_EINVAL, "it can wait, so it must be outside parallel_do");
}
