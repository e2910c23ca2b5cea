/* What the shape rules and kernels of many ops need. A size of -1 is not known yet. */
#pragma once

#include "executor/run/plan.h"
#include "ops/common/list.h"

#include <inttypes.h>
#include <math.h>

#define HR_FLOAT_KERNEL(function)              \
    {                                          \
        .run = (function), .dtype = HR_FLOAT32 \
    }

/* A loop whose turn `i` touches only element `i` of arrays that are the same or apart. */
#ifdef __clang__
#define HR_EACH(i, count) for (int64_t i = 0, i##_end = (count); i < i##_end; i++)
#else
#define HR_EACH(i, count) \
    _Pragma("GCC ivdep") for (int64_t i = 0, i##_end = (count); i < i##_end; i++)
#endif

/* The op is being added to a program, so its inputs have no elements and no offsets. */
static inline bool hr_is_building(const hr_op *op)
{
    return !op->context;
}

static inline bool hr_sizes_agree(int64_t a, int64_t b)
{
    return a == b || a < 0 || b < 0;
}

/* The product of sizes `first` up to `end`. */
static inline int64_t hr_sizes_product(const hr_tensor *tensor, int first, int end)
{
    int64_t product = 1;
    for (int d = first; d < end; d++) {
        if (tensor->shape[d] < 0) return -1;
        product *= tensor->shape[d];
    }
    return product;
}

static inline int64_t hr_count(const hr_tensor *tensor)
{
    return hr_sizes_product(tensor, 0, tensor->rank);
}

static inline hr_tensor hr_vector(hr_dtype dtype, int64_t size)
{
    return (hr_tensor){dtype, 1, .shape = {size}};
}

/* Yields HR_EINVAL, with the types of all inputs after the message. */
#define hr_bad_inputs(op, err, ...) \
    (hr_error_set(err, HR_EINVAL, __VA_ARGS__), hr_list_inputs(op, err), HR_EINVAL)
void hr_list_inputs(const hr_op *op, hr_error *err);

/* Turns an axis that may count from the end into one from 0. */
hr_status hr_find_axis(int64_t given, int rank, int *axis, hr_error *err);
/* Fails unless the input has that shape. */
hr_status hr_expect_shape(const hr_op *op, int input, const hr_tensor *like, hr_error *err);
/* Fails unless the input has so many elements. */
hr_status hr_expect_count(const hr_op *op, int input, int64_t count, hr_error *err);

/* A shape rule: the first output is like the first input. */
hr_status hr_infer_same(hr_op *op, hr_tensor *out, hr_error *err);
/* The same, and all inputs have one shape. */
hr_status hr_infer_all_same(hr_op *op, hr_tensor *out, hr_error *err);
/* The shape rule of a gradient op whose inputs are the forward op's and then the gradient of its
 * first output, and whose outputs are the gradients of the first inputs. */
hr_status hr_infer_gradient(hr_op *op, hr_tensor *out,
                            hr_status (*forward)(hr_op *, hr_tensor *, hr_error *), hr_error *err);

/* c = alpha * a * b + beta * c, as for hr_gemm. It runs where the op's kernel does; on the host, a
 * large product is spread over the pool. */
typedef struct hr_product {
    bool transpose_a, transpose_b;
    int64_t m, n, k;
    float alpha, beta;
    const float *a, *b;
    float *c;
} hr_product;
hr_status hr_multiply(const hr_op *op, hr_product product, hr_error *err);

/* The sum of float32 variables of one shape on the host. It is sparse if they all are. */
hr_status hr_sum_variables(hr_variable *total, hr_variable *const *terms, int count, hr_error *err);

/* A kernel: copies the elements of the first input to the first output. */
hr_status hr_copy_elements(hr_op *op, hr_error *err);

/* Yields HR_ENOTFOUND for a variable that holds no reader, queue or the like. */
#define hr_no_object(name, kind, err)                                                     \
    hr_fail(err, HR_ENOTFOUND, "the scope has no %s '%s': run the startup program", kind, \
            (name) ? (name) : "")
/* The setup() of an op that may wait for another thread, which a task of the pool must not. */
hr_status hr_setup_blocking(hr_op *op, hr_env *env, hr_error *err);
