/* The state of mul, matmul and matmul_v2: `batches` products of [m,k] and [k,n]. */
#pragma once

#include "ops/common/common.h"

typedef struct hr_matmul {
    int64_t x_num_col_dims, y_num_col_dims;
    bool transpose_X, transpose_Y;
    double alpha;

    int64_t m, n, k, batches;
    int64_t x_step, y_step; /* from one batch to the next; 0 if all share the operand */
    bool flip_x, flip_y;    /* stored as [k,m] and [n,k] */
    float factor;
} hr_matmul;
