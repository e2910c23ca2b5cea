/* Every gradient against central differences. */
#include "ops/common/list.h"
#include "tests/executor/session.h"

#include <math.h>

SESSION_SUITE(gradients);

enum { MOST_INPUTS = 8 };

static hr_feed feeds[MOST_INPUTS];
static size_t feed_count;
static const char *varied[MOST_INPUTS + 1];
static size_t varied_count;

static int64_t count_of(const hr_feed *feed)
{
    int64_t count = 1;
    for (int d = 0; d < feed->rank; d++) count *= feed->shape[d];
    return count;
}

static hr_feed *add_feed(hr_var_options options)
{
    options.struct_size = sizeof options;
    hr_feed *feed = &feeds[feed_count++];
    *feed = (hr_feed){hr_program_add_var(p, &options),
                      .dtype = options.dtype ? options.dtype : HR_FLOAT32};
    for (; options.shape[feed->rank]; feed->rank++)
        feed->shape[feed->rank] = options.shape[feed->rank];
    feed->data = random_floats(count_of(feed), feed_count);
    return feed;
}

/* A float input whose gradient is checked, one whose gradient is not, and one of given integers. */
#define X(...) (varied[varied_count++] = add_feed((hr_var_options){.shape = {__VA_ARGS__}})->name)
#define FIXED(...) (add_feed((hr_var_options){.shape = {__VA_ARGS__}})->name)
#define IDS(values, ...) \
    with_data(add_feed((hr_var_options){.dtype = HR_INT64, .shape = {__VA_ARGS__}}), values)

static const char *with_data(hr_feed *feed, const void *data)
{
    feed->data = data;
    return feed->name;
}

static const char *sequences(void)
{
    static const int64_t offsets[] = {0, 3, 3, 4, 6};
    hr_feed *feed = add_feed((hr_var_options){.shape = {6, 2}, .lod_levels = 1});
    feed->lod_levels = 1;
    feed->lod[0] = offsets;
    feed->lod_count[0] = 5;
    return varied[varied_count++] = feed->name;
}

/* Values that differ by more than a step of the differences, so that a maximum stays where it is.
 */
static const char *spread_out(const char *name)
{
    hr_feed *feed = &feeds[feed_count - 1];
    for (int64_t i = 0; i < count_of(feed); i++)
        ((float *)feed->data)[i] = (float)(i * 37 % 101) / 25 - 2;
    return name;
}

static const int64_t labels[] = {2, 0, 3, 1, 2, 2};

static const char *activation(int kind)
{
    return unary((const char *[]){"relu", "tanh", "sigmoid", "square", "assign", "mean"}[kind],
                 X(3, 4));
}

/* The values reach past both bends, and keep clear of them. */
static const char *limited(int kind)
{
    const char *x = hr_add_op(p, "scale", HR_IN("X", spread_out(X(4, 6))), HR_FLOAT("scale", 4),
                              HR_FLOAT("bias", 0.1));
    return unary((const char *[]){"relu6", "hard_swish", "hard_sigmoid"}[kind], x);
}

static const char *linear(int kind)
{
    const char *x = X(3, 4);
    if (kind == 2) return hr_add_op(p, "increment", HR_IN("X", x), HR_OUT("Out", "more"));
    if (kind == 3) return hr_add_op(p, "cast", HR_IN("X", x), HR_INT("out_dtype", HR_FLOAT64));
    if (kind == 4)
        return hr_add_op(p, "print", HR_IN("In", x), HR_OUT("Out", "shown"), HR_INT("first_n", 1));
    return hr_add_op(p, "scale", HR_IN("X", x), HR_FLOAT("scale", -1.5), HR_FLOAT("bias", 0.3),
                     HR_INT("bias_after_scale", kind));
}

static const char *elementwise(int kind)
{
    const char *op = (const char *[]){"elementwise_add", "elementwise_sub", "elementwise_mul",
                                      "elementwise_div"}[kind % 4];
    int way = kind / 4;
    const char *x = way == 4 ? X(4) : X(2, 3, 4), *y = way == 1   ? X(3)
                                                       : way == 2 ? X(2, 1, 4)
                                                       : way == 3 ? X(1)
                                                                  : X(2, 3, 4);
    y = hr_add_op(p, "scale", HR_IN("X", y), HR_FLOAT("bias", 2));
    return hr_add_op(p, op, HR_IN("X", x), HR_IN("Y", y), HR_INT("axis", way == 1 ? 1 : -1));
}

static const char *mul(int kind)
{
    const char *x = kind == 2 ? X(1, 12) : X(2, 3, 4), *y = kind == 1 ? X(2, 2, 5) : X(12, 5);
    return hr_add_op(p, "mul", HR_IN("X", x), HR_IN("Y", y), HR_INT("x_num_col_dims", 1 + kind % 2),
                     HR_INT("y_num_col_dims", 1 + kind % 2));
}

static const char *matmul(int kind)
{
    int flip_x = kind & 1, flip_y = kind >> 1 & 1, way = kind >> 2;
    int64_t a = flip_x ? 4 : 3, b = flip_x ? 3 : 4, c = flip_y ? 5 : 4, d = flip_y ? 4 : 5;
    const char *x = way == 1   ? X(a, b)
                    : way == 3 ? X(4)
                               : X(2, a, b),
               *y = way == 2   ? X(c, d)
                    : way == 4 ? X(4)
                               : X(2, c, d);
    if (way % 2)
        return hr_add_op(p, "matmul_v2", HR_IN("X", x), HR_IN("Y", y), HR_INT("trans_x", flip_x),
                         HR_INT("trans_y", flip_y));
    return hr_add_op(p, "matmul", HR_IN("X", x), HR_IN("Y", y), HR_INT("transpose_X", flip_x),
                     HR_INT("transpose_Y", flip_y), HR_FLOAT("alpha", 0.5));
}

static const char *reduction(int kind)
{
    return hr_add_op(p, kind & 1 ? "reduce_mean" : "reduce_sum", HR_IN("X", X(2, 3, 4)),
                     HR_INT("dim", kind / 4 ? 0 : 1, kind / 4 == 1 ? -1 : 1),
                     HR_INT("keep_dim", kind >> 1 & 1));
}

static const char *softmax(int kind)
{
    return hr_add_op(p, "softmax", HR_IN("X", X(2, 3, 4)), HR_INT("axis", kind - 1));
}

static const char *class_loss(int kind)
{
    const char *op =
        (const char *[]){"softmax_with_cross_entropy", "cross_entropy", "cross_entropy2"}[kind % 3];
    const char *x = X(6, 4), *label = kind >= 6 ? unary("sigmoid", FIXED(6, 4)) : IDS(labels, 6, 1);
    hr_op_arg scores = kind % 3 ? HR_IN("X", unary("softmax", x)) : HR_IN("Logits", x);
    return hr_add_op(p, op, scores, HR_IN("Label", label),
                     kind >= 6 ? HR_INT("soft_label", 1)
                               : HR_INT("ignore_index", kind >= 3 ? 2 : -100));
}

static const char *logistic_loss(int kind)
{
    const char *x = X(3, 4);
    return hr_add_op(p, "sigmoid_cross_entropy_with_logits", HR_IN("X", x),
                     HR_IN("Label", unary("sigmoid", FIXED(3, 4))), HR_INT("normalize", kind));
}

static const char *top_k(int kind)
{
    return hr_add_op(p, "top_k", HR_IN("X", spread_out(X(3, 5))), HR_INT("k", 1 + kind));
}

/* The table is used twice, so its gradients are summed. */
static const char *lookup(int kind)
{
    const char *table = X(5, 3), *ids = kind & 1 ? IDS(labels, 2, 3) : IDS(labels, 6, 1), *rows[2];
    for (int i = 0; i < 2; i++)
        rows[i] = hr_add_op(p, kind & 1 ? "lookup_table_v2" : "lookup_table", HR_IN("W", table),
                            HR_IN("Ids", ids), HR_INT("is_sparse", kind >> (1 + i) & 1),
                            HR_INT("padding_idx", i ? 3 : -1));
    return hr_add_op(p, "sum", HR_IN("X", rows[0], unary("square", rows[1])));
}

static const char *sequence(int kind)
{
    const char *x = spread_out(sequences());
    if (kind >= 6)
        return hr_add_op(p, "sequence_pad", HR_IN("X", x), HR_IN("PadValue", constant(0.5)),
                         HR_INT("padded_length", kind == 6 ? -1 : 4));
    return hr_add_op(p, "sequence_pool", HR_IN("X", x),
                     HR_STRING("pooltype", (const char *[]){"AVERAGE", "SUM", "SQRT", "MAX",
                                                            "FIRST", "LAST"}[kind]));
}

static const char *rearranged(int kind)
{
    const char *x = X(2, 3, 2);
    if (kind == 5)
        return hr_add_op(p, "flatten_contiguous_range", HR_IN("X", x), HR_INT("stop_axis", -1));
    if (kind >= 3)
        return hr_add_op(p, kind == 3 ? "reshape" : "reshape2", HR_IN("X", x),
                         HR_INT("shape", 0, -1));
    return hr_add_op(p, "concat", HR_IN("X", x, X(2, 3, 2), x), HR_INT("axis", kind));
}

static const char *convolution(int kind)
{
    int64_t groups = 1 + (kind & 1), stride = 1 + (kind >> 1 & 1), reach = kind >> 2;
    const char *x = X(2, 2, 6, 5), *filter = X(4, 2 / groups, 3, 2);
    return hr_add_op(p, groups > 1 && reach ? "depthwise_conv2d" : "conv2d", HR_IN("Input", x),
                     HR_IN("Filter", filter), HR_IN("Bias", X(4)), HR_INT("groups", groups),
                     HR_INT("strides", stride, stride), HR_INT("paddings", 2 * reach, reach),
                     HR_INT("dilations", 1 + reach, 1 + reach));
}

static const char *pooling(int kind)
{
    int way = kind / 2;
    return hr_add_op(p, "pool2d", HR_IN("X", spread_out(X(2, 2, 5, 4))),
                     HR_STRING("pooling_type", kind & 1 ? "max" : "avg"),
                     HR_INT("ksize", way == 5 ? 2 : 3, 2), HR_INT("strides", 2, 2),
                     HR_INT("paddings", way == 1 || way == 2, way == 1),
                     HR_INT("exclusive", way != 2), HR_INT("global_pooling", way == 3),
                     HR_INT("adaptive", way == 4), HR_INT("ceil_mode", way == 5));
}

static const char *batch_norm(int kind)
{
    const char *x = kind & 1 ? X(4, 3) : X(2, 3, 2, 3), *scale = X(3), *bias = X(3),
               *mean = FIXED(3);
    return hr_add_op(p, "batch_norm", HR_IN("X", x), HR_IN("Scale", scale), HR_IN("Bias", bias),
                     HR_IN("Mean", mean), HR_IN("Variance", unary("sigmoid", FIXED(3))),
                     HR_INT("use_global_stats", kind / 2 == 1), HR_FLOAT("epsilon", 0.05),
                     HR_STRING("data_layout", kind / 2 == 2 ? "NHWC" : "NCHW"));
}

static const char *dropout(int kind)
{
    return hr_add_op(
        p, "dropout", HR_IN("X", X(4, 5)), HR_INT("is_test", kind & 1),
        HR_STRING("dropout_implementation", kind & 2 ? "upscale_in_train" : "downgrade_in_infer"));
}

/* Backward ops need values that later ops overwrite. */
static const char *in_place(int kind)
{
    const char *x = X(3, 3), *y = unary("assign", x);
    for (int i = 0; i <= kind; i++) {
        hr_add_op(p, "mul", HR_IN("X", y), HR_IN("Y", x), HR_OUT("Out", y));
        hr_add_op(p, "tanh", HR_IN("X", y), HR_OUT("Out", y));
    }
    return y;
}

static const char *in_parallel(const char *x, const char *weights, int64_t shares, bool averaged)
{
    const char *places = hr_add_op(p, "get_places", HR_INT("device_count", shares));
    hr_program_begin_block(p);
    const char *out = unary("tanh", binary("mul", x, weights));
    if (averaged) out = unary("mean", out);
    int block = hr_program_end_block(p);
    return hr_add_op(p, "parallel_do", HR_IN("inputs", x), HR_IN("places", places),
                     HR_OUT("outputs", out), HR_INT("sub_block", block));
}

static const char *recurrence(int kind)
{
    const char *state = unary("assign", X(2, 3)), *weights = X(3, 3), *total = constant(0);
    loop outer = begin_loop(kind < 3 ? kind * 2 : 2), inner = {0};
    if (kind == 3) inner = begin_loop(2);
    const char *next = kind == 4 ? in_parallel(unary("assign", state), weights, 2, false)
                                 : unary("tanh", binary("mul", state, weights));
    if (kind == 5) next = unary("dropout", next);
    hr_add_op(p, "elementwise_add", HR_IN("X", total), HR_IN("Y", unary("mean", next)),
              HR_OUT("Out", total));
    hr_add_op(p, "assign", HR_IN("X", next), HR_OUT("Out", state));
    if (kind == 3) end_loop(inner);
    end_loop(outer);
    return kind == 6 ? total : binary("elementwise_add", state, total);
}

static const char *parallel(int kind)
{
    const char *x = kind % 3 == 1 ? sequences() : X(5, 2);
    return in_parallel(x, X(2, 3), (const int64_t[]){1, 3, 8}[kind / 3], kind % 3 == 2);
}

static const char *loop_in_parallel(int kind)
{
    const char *x = X(4, 3), *weights = X(3, 3),
               *places = hr_add_op(p, "get_places", HR_INT("device_count", 1 + kind));
    hr_program_begin_block(p);
    const char *state = unary("assign", x);
    loop counted = begin_loop(2);
    hr_add_op(p, "tanh", HR_IN("X", binary("mul", state, weights)), HR_OUT("Out", state));
    end_loop(counted);
    int block = hr_program_end_block(p);
    return hr_add_op(p, "parallel_do", HR_IN("inputs", x), HR_IN("places", places),
                     HR_OUT("outputs", state), HR_INT("sub_block", block));
}

#define CASES(build, count)  \
    {                        \
#build, build, count \
    }
static const struct {
    const char *name;
    const char *(*build)(int kind);
    int kinds;
} cases[] = {
    CASES(activation, 6), CASES(linear, 5),           CASES(limited, 3),     CASES(elementwise, 20),
    CASES(mul, 3),        CASES(matmul, 20),          CASES(reduction, 12),  CASES(softmax, 3),
    CASES(class_loss, 8), CASES(logistic_loss, 2),    CASES(top_k, 3),       CASES(lookup, 8),
    CASES(sequence, 8),   CASES(rearranged, 6),       CASES(convolution, 8), CASES(pooling, 12),
    CASES(batch_norm, 6), CASES(dropout, 4),          CASES(in_place, 2),    CASES(recurrence, 7),
    CASES(parallel, 9),   CASES(loop_in_parallel, 2),
};

/* Random ops draw the same numbers in every run. */
static const hr_batch *evaluate(const hr_program *program, const char *name)
{
    hr_executor_runtime(executor)->random_runs = 0;
    return fetch(program, .feeds = feeds, .feed_count = feed_count, .fetch = HR_NAMES(name));
}

/* Each element of the output gets a weight of its own. */
static const char *add_loss(const char *out)
{
    const hr_tensor *value = hr_batch_get(evaluate(p, out), out);
    hr_var_options options = {0};
    memcpy(options.shape, hr_tensor_shape(value), (size_t)hr_tensor_rank(value) * sizeof(int64_t));
    return hr_add_op(p, "reduce_sum",
                     HR_IN("X", binary("elementwise_mul", out, add_feed(options)->name)),
                     HR_INT("reduce_all", 1));
}

static void compare(const hr_program *program, const char *loss, const hr_feed *feed,
                    const char *label)
{
    const float step = 0.004f;
    const char *name = hr_program_gradient(p, feed->name);
    cr_assert(name, "%s: no gradient of %s", label, feed->name);
    hr_batch *results = hr_batch_retain((hr_batch *)evaluate(program, name));
    cr_assert_eq(hr_tensor_count(hr_batch_get(results, name)), count_of(feed), "%s", label);
    float *values = (float *)feed->data;
    for (int64_t i = 0; i < count_of(feed); i++) {
        float kept = values[i], losses[2];
        for (int side = 0; side < 2; side++) {
            values[i] = kept + (side ? step : -step);
            losses[side] = *floats_of(evaluate(program, loss), loss);
        }
        values[i] = kept;
        float slope = (losses[1] - losses[0]) / (2 * step), got = floats_of(results, name)[i];
        cr_assert(fabsf(slope - got) <= 0.002f + 0.005f * fabsf(slope),
                  "%s: %s[%lld] is %g, not %g", label, name, (long long)i, got, slope);
    }
    hr_batch_release(results);
}

#define NO_NAME(name)
#define GRADIENT_NAME(name) "  " #name "_grad(",

Test(gradients, all_agree_with_finite_differences)
{
    static const char *const all[] = {HR_OPS(NO_NAME, GRADIENT_NAME)};
    bool seen[HR_COUNT(all)] = {false};
    for (size_t c = 0; c < HR_COUNT(cases); c++)
        for (int kind = 0; kind < cases[c].kinds; kind++) {
            char label[64];
            snprintf(label, sizeof label, "%s %d", cases[c].name, kind);
            open_session();
            feed_count = varied_count = 0;
            const char *out = cases[c].build(kind);
            cr_assert(!hr_program_status(p, &err), "%s: %s", label, err.message);
            const char *loss = add_loss(out);
            varied[varied_count] = NULL;
            hr_program_append_backward(p, loss, varied);
            cr_assert(!hr_program_status(p, &err), "%s: %s", label, err.message);
            const char *wanted[MOST_INPUTS + 2] = {loss};
            for (size_t v = 0; v < varied_count; v++)
                wanted[v + 1] = hr_program_gradient(p, varied[v]);
            /* Pruning, which copies the program through its bytes, must keep all that it needs. */
            const char *fed[MOST_INPUTS + 1] = {NULL};
            for (size_t f = 0; f < feed_count; f++)
                fed[f] = strcmp(cases[c].name, "batch_norm") != 0 ? feeds[f].name : NULL;
            hr_program *program = hr_program_prune(p, fed, wanted, 0, &err);
            cr_assert(program, "%s: %s", label, err.message);
            for (size_t f = 0; f < feed_count; f++)
                if (hr_has_name(hr_names(varied), feeds[f].name))
                    compare(program, loss, &feeds[f], label);
            for (size_t i = 0; i < HR_COUNT(all); i++)
                seen[i] |= strstr(hr_program_dump(program, HR_DUMP_TEXT), all[i]) != NULL;
            hr_program_free(program);
        }
    for (size_t i = 0; i < HR_COUNT(all); i++) cr_assert(seen[i], "no case has%s)", all[i]);
}

Test(gradients, two_losses_share_parameters_and_both_see_their_old_values)
{
    const char *w = hr_add_var(p, .name = "w", .shape = {1}, .persistable = 1);
    const char *v = hr_add_var(p, .name = "v", .shape = {1}, .persistable = 1);
    const char *product = binary("elementwise_mul", w, v);
    const char *first = unary("square", product),
               *second = hr_add_op(p, "scale", HR_IN("X", product), HR_FLOAT("scale", -1));
    hr_minimize(p, first, .learning_rate = 0.125, .parameters = HR_NAMES(w));
    hr_minimize(p, second, .learning_rate = 0.5, .parameters = HR_NAMES(v));
    start(p);
    assert_ok(hr_scope_set(scope, &(hr_feed){w, .data = &(float){3}, HR_FLOAT32, 1, {1}}, &err),
              err);
    assert_ok(hr_scope_set(scope, &(hr_feed){v, .data = &(float){2}, HR_FLOAT32, 1, {1}}, &err),
              err);
    const hr_batch *after = fetch(p, .fetch = HR_NAMES(w, v));
    cr_assert_eq(*floats_of(after, w), 3 - 0.125f * 2 * 6 * 2);
    cr_assert_eq(*floats_of(after, v), 2 + 0.5f * 3);
}

Test(gradients, a_loop_that_reads_cannot_be_differentiated)
{
    const char *queue = hr_add_op(p, "create_queue", HR_INT("capacity", 1)), *total = constant(0);
    loop counted = begin_loop(2);
    const char *x = hr_add_var(p, .shape = {-1, 2});
    hr_add_op(p, "dequeue", HR_IN("Queue", queue), HR_OUT("Out", x));
    hr_add_op(p, "mean", HR_IN("X", hr_fc(p, x, .size = 1)), HR_OUT("Out", total));
    end_loop(counted);
    hr_program_append_backward(p, total, NULL);
    assert_fails(hr_program_status(p, &err), "which dequeue does not allow");
}
