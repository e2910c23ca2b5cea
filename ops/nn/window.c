#include "ops/nn/window.h"

enum { EXPLICIT, SAME, VALID };

/* A lone value holds for both axes. */
static int64_t along(hr_ints values, int axis)
{
    return values.count ? values.items[values.count > 1 ? axis : 0] : 1;
}

static bool fit_axis(const hr_sliding_window *window, int axis, bool round_up,
                     hr_window_axis *sweep)
{
    sweep->stride = along(window->strides, axis);
    /* Paddle drops the dilations with SAME. */
    sweep->dilation = window->padding_algorithm == SAME ? 1 : along(window->dilations, axis);
    bool both_ends = window->paddings.count == 4;
    int64_t reach = (sweep->size - 1) * sweep->dilation + 1, padding = 0;
    sweep->before = 0;
    if (window->padding_algorithm == EXPLICIT && window->paddings.count) {
        sweep->before = along(window->paddings, both_ends ? 2 * axis : axis);
        padding =
            sweep->before + (both_ends ? window->paddings.items[2 * axis + 1] : sweep->before);
    } else if (window->padding_algorithm == SAME) {
        padding = HR_MAX((sweep->in - 1) / sweep->stride * sweep->stride + reach - sweep->in, 0);
        sweep->before = padding / 2;
    }
    int64_t room = sweep->in + padding - reach;
    sweep->out =
        sweep->in < 0 ? -1 : (room + (round_up ? sweep->stride - 1 : 0)) / sweep->stride + 1;
    return sweep->in < 0 || (sweep->in > 0 && room >= 0);
}

hr_status hr_window_fit(hr_op *op, hr_ints sizes, bool round_up, hr_tensor *out, hr_error *err)
{
    hr_sliding_window *window = op->state;
    *out = *hr_in(op, 0);
    if (out->rank != 4) return hr_bad_inputs(op, err, "images must have four dimensions");
    if (!sizes.count || sizes.count > 2 || window->strides.count > 2 ||
        window->dilations.count > 2 || window->paddings.count == 3 || window->paddings.count > 4)
        return hr_fail(err, HR_EINVAL, "sizes, strides, dilations and paddings are for two axes");
    for (int axis = 0; axis < 2; axis++) {
        hr_window_axis *sweep = axis ? &window->x : &window->y;
        sweep->in = out->shape[2 + axis];
        sweep->size = along(sizes, axis);
        if (sweep->size < 1 || sweep->size > INT32_MAX || !fit_axis(window, axis, round_up, sweep))
            return hr_bad_inputs(op, err, "the window does not fit the padded image");
        out->shape[2 + axis] = sweep->out;
    }
    return HR_OK;
}
