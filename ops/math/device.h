/* Kernels that queue their work on the context's device. */
#pragma once

#include "executor/op/op.h"

#define HR_DEVICE_KERNEL(function)                                \
    {                                                             \
        .run = (function), .dtype = HR_FLOAT32, .on_device = true \
    }

hr_status hr_add_on_device(hr_op *op, hr_error *err);
hr_status hr_relu_on_device(hr_op *op, hr_error *err);
hr_status hr_softmax_on_device(hr_op *op, hr_error *err);
hr_status hr_sgd_on_device(hr_op *op, hr_error *err);
