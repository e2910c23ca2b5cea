#include "ops/math/device.h"

#include "ops/math/device_kernels.h"
#include "ops/math/elementwise.h"
#include "ops/math/softmax.h"

_Static_assert(HR_KERNEL_RANK == HR_MAX_RANK, "hr_add_args holds an hr_broadcast");

HR_DECLARE_IMAGE(device_kernels);

static hr_status launch(const hr_op *op, const hr_kernel *kernel, const void *args, int64_t count,
                        hr_error *err)
{
    hr_device *device = op->context->device;
    return count ? device->ops->launch(device, NULL, kernel, args, count, err) : HR_OK;
}

hr_status hr_add_on_device(hr_op *op, hr_error *err)
{
    static const hr_kernel kernel = HR_KERNEL_INIT(hr_add, device_kernels);
    const hr_elementwise *s = op->state;
    hr_add_args args = {.large = hr_in_data(op, !s->small),
                        .small = hr_in_data(op, s->small),
                        .out = hr_out_data(op, 0),
                        .width = s->walk.width,
                        .moves = s->walk.moves,
                        .rank = s->walk.rank};
    memcpy(args.sizes, s->walk.sizes, sizeof args.sizes);
    memcpy(args.strides, s->walk.strides, sizeof args.strides);
    return launch(op, &kernel, &args, s->walk.rows * s->walk.width, err);
}

hr_status hr_relu_on_device(hr_op *op, hr_error *err)
{
    static const hr_kernel kernel = HR_KERNEL_INIT(hr_relu, device_kernels);
    return launch(op, &kernel, &(hr_relu_args){hr_in_data(op, 0), hr_out_data(op, 0)},
                  hr_count(hr_in(op, 0)), err);
}

hr_status hr_softmax_on_device(hr_op *op, hr_error *err)
{
    static const hr_kernel kernel = HR_KERNEL_INIT(hr_softmax_lines, device_kernels);
    const hr_softmax *s = op->state;
    hr_softmax_args args = {hr_in_data(op, 0), hr_out_data(op, 0), s->size, s->inner};
    return launch(op, &kernel, &args, s->outer * s->inner, err);
}

hr_status hr_sgd_on_device(hr_op *op, hr_error *err)
{
    static const hr_kernel kernel = HR_KERNEL_INIT(hr_sgd, device_kernels);
    hr_sgd_args args = {hr_in_data(op, 0), hr_in_data(op, 1), hr_in_data(op, 2),
                        hr_out_data(op, 0)};
    return launch(op, &kernel, &args, hr_count(hr_in(op, 0)), err);
}
