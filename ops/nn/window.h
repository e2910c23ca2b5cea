/* A window that slides over NCHW images, as convolution and pooling have it. */
#pragma once

#include "ops/common/common.h"

/* Along one axis. Position `o` of the output starts at `o * stride - before`. */
typedef struct hr_window_axis {
    int64_t in, out, size, stride, dilation, before;
} hr_window_axis;

typedef struct hr_sliding_window {
    hr_ints strides, paddings, dilations;
    int padding_algorithm, data_format;
    hr_window_axis y, x;
} hr_sliding_window;

/* For a state that starts with its hr_sliding_window. */
#define HR_WINDOW_ATTRS                                                                         \
    HR_ATTR(hr_sliding_window, strides, INTS, "Down and across", .def = "[1,1]", .min = 1,      \
            .max = 1 << 20),                                                                    \
        HR_ATTR(hr_sliding_window, paddings, INTS,                                              \
                "For each axis, or as top, bottom, left and right", .def = "[0,0]",             \
                .max = 1 << 20),                                                                \
        HR_ATTR(hr_sliding_window, padding_algorithm, CHOICE,                                   \
                "SAME and VALID replace `paddings`; SAME drops `dilations`", .def = "EXPLICIT", \
                .choices = "EXPLICIT|SAME|VALID"),                                              \
        HR_ATTR(hr_sliding_window, data_format, CHOICE,                                         \
                "For channels last, declare the variable as nhwc", .def = "NCHW",               \
                .choices = "NCHW|AnyLayout")

/* Fills `y` and `x` for a window of `sizes` over the first input, and `out` but for its channels.
 */
hr_status hr_window_fit(hr_op *op, hr_ints sizes, bool round_up, hr_tensor *out, hr_error *err);
