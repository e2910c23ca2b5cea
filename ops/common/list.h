/* The ops that exist. */
#pragma once

#include "executor/op/op.h"

// clang-format off
#define HR_OPS(OP, WITH_GRADIENT) \
    OP(accuracy) \
    OP(adam) \
    WITH_GRADIENT(assign) \
    WITH_GRADIENT(batch_norm) \
    WITH_GRADIENT(cast) \
    OP(close_queue) \
    WITH_GRADIENT(concat) \
    WITH_GRADIENT(conv2d) \
    OP(create_batch_reader) \
    OP(create_channel) \
    OP(create_custom_reader) \
    OP(create_double_buffer_reader) \
    OP(create_multi_pass_reader) \
    OP(create_parser_reader) \
    OP(create_py_reader) \
    OP(create_queue) \
    OP(create_random_data_generator) \
    OP(create_recordio_file_reader) \
    OP(create_shuffle_reader) \
    WITH_GRADIENT(cross_entropy) \
    WITH_GRADIENT(cross_entropy2) \
    WITH_GRADIENT(depthwise_conv2d) \
    OP(dequeue) \
    WITH_GRADIENT(dropout) \
    WITH_GRADIENT(elementwise_add) \
    WITH_GRADIENT(elementwise_div) \
    WITH_GRADIENT(elementwise_mul) \
    WITH_GRADIENT(elementwise_sub) \
    OP(enqueue) \
    OP(feed) \
    OP(fetch) \
    OP(fill_any_like) \
    OP(fill_constant) \
    WITH_GRADIENT(flatten_contiguous_range) \
    OP(gaussian_random) \
    OP(get_places) \
    WITH_GRADIENT(hard_sigmoid) \
    WITH_GRADIENT(hard_swish) \
    WITH_GRADIENT(increment) \
    OP(less_than) \
    OP(load) \
    OP(load_combine) \
    WITH_GRADIENT(lookup_table) \
    WITH_GRADIENT(lookup_table_v2) \
    WITH_GRADIENT(matmul) \
    WITH_GRADIENT(matmul_v2) \
    WITH_GRADIENT(mean) \
    OP(momentum) \
    WITH_GRADIENT(mul) \
    OP(open_files) \
    WITH_GRADIENT(parallel_do) \
    WITH_GRADIENT(pool2d) \
    WITH_GRADIENT(print) \
    OP(read) \
    OP(recv) \
    WITH_GRADIENT(reduce_mean) \
    WITH_GRADIENT(reduce_sum) \
    WITH_GRADIENT(relu) \
    WITH_GRADIENT(relu6) \
    WITH_GRADIENT(reshape) \
    WITH_GRADIENT(reshape2) \
    OP(save) \
    OP(save_combine) \
    WITH_GRADIENT(scale) \
    OP(send) \
    WITH_GRADIENT(sequence_pad) \
    WITH_GRADIENT(sequence_pool) \
    OP(sgd) \
    WITH_GRADIENT(sigmoid) \
    WITH_GRADIENT(sigmoid_cross_entropy_with_logits) \
    WITH_GRADIENT(softmax) \
    WITH_GRADIENT(softmax_with_cross_entropy) \
    WITH_GRADIENT(square) \
    WITH_GRADIENT(sum) \
    WITH_GRADIENT(tanh) \
    WITH_GRADIENT(top_k) \
    OP(uniform_random) \
    WITH_GRADIENT(while)
// clang-format on

#define HR_DECLARE_OP(name) extern const hr_op_def hr_op_##name;
#define HR_DECLARE_OP_WITH_GRADIENT(name) HR_DECLARE_OP(name) HR_DECLARE_OP(name##_grad)
HR_OPS(HR_DECLARE_OP, HR_DECLARE_OP_WITH_GRADIENT)
