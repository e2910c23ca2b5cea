/* while, parallel_do and print. */
#include "tests/executor/session.h"

#include <math.h>

SESSION_SUITE(control);
SESSION_SUITE(parallel_threads);

Test(control, loops_nest_and_may_not_run_at_all)
{
    const char *total = constant(0), *untouched = constant(7);
    loop outer = begin_loop(3), inner = begin_loop(4);
    unary("increment", total);
    end_loop(inner);
    end_loop(outer);
    loop never = begin_loop(0);
    unary("increment", untouched);
    end_loop(never);
    for (int run = 0; run < 2; run++) {
        cr_assert_eq(*(const float *)value_of(p, total), 12);
        cr_assert_eq(*(const float *)value_of(p, untouched), 7);
    }
}

Test(control, a_loop_that_could_not_end_is_refused)
{
    loop counted = begin_loop(2);
    unary("increment", counted.counter);
    int body = hr_program_end_block(p);
    hr_add_op(p, "while", HR_IN("Condition", counted.condition), HR_INT("sub_block", body));
    assert_fails(try_run(p, .place = 0), "never writes the condition");
}

Test(control, print_gives_lines_to_the_host)
{
    const char *x = hr_add_var(p, .name = "x", .dtype = HR_INT64, .shape = {-1}, .lod_levels = 1);
    hr_add_op(p, "print", HR_IN("In", x), HR_STRING("message", "two\nlines"), HR_INT("first_n", 2),
              HR_INT("summarize", 2));
    hr_feed feed = {x,
                    .data = (int64_t[]){9007199254740993, -2, 3},
                    HR_INT64,
                    1,
                    {3},
                    1,
                    {(int64_t[]){0, 1, 3}},
                    {3}};
    for (int run = 0; run < 3; run++) must_run(p, FEEDS(feed));
#define LINE "two lines x int64 [3] lod[0 1 3] = 9007199254740993 -2 ...\n"
    cr_assert_str_eq(printed, LINE LINE);
}

Test(control, print_shows_a_gradient_and_a_replayed_loop_is_silent)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {1}), *y = unary("assign", x);
    loop counted = begin_loop(1);
    hr_add_op(p, "print", HR_IN("In", y), HR_OUT("Out", "shown"), HR_INT("print_tensor_name", 0));
    hr_add_op(p, "square", HR_IN("X", "shown"), HR_OUT("Out", y));
    end_loop(counted);
    hr_program_append_backward(p, y, HR_NAMES(x));
    must_run(p, FEEDS({x, .data = &(float){1.5f}, HR_FLOAT32, 1, {1}}));
    cr_assert_str_eq(printed, "float32 [1] = 1.5\nfloat32 [1] = 3\n");
}

/* The weights after some steps, in parallel_do on so many places, or without it for 0. */
static const float *trained_weights(int places)
{
    static const int64_t ids[] = {1, 4, 4, 0, 7, 2, 3, 3, 9}, offsets[] = {0, 2, 2, 5, 6, 9};
    static const char *const cpus[] = {"cpu", "cpu", "cpu", "cpu", "cpu", "cpu", "cpu", NULL};
    open_session();
    use_executor(.places = cpus + 7 - places, .threads = 3);
    hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 1);
    hr_add_var(p, .name = "target", .shape = {-1, 1});
    if (places) hr_program_begin_block(p);
    const char *bag =
        unary("sequence_pool", hr_embedding(p, "ids", .rows = 10, .size = 4, .sparse = 1));
    const char *losses =
        unary("square", binary("elementwise_sub", hr_fc(p, bag, .size = 1), "target"));
    if (places) {
        int block = hr_program_end_block(p);
        hr_add_op(p, "parallel_do", HR_IN("inputs", "ids", "target"), HR_OUT("outputs", losses),
                  HR_INT("sub_block", block));
    }
    hr_minimize(p, unary("mean", losses), .learning_rate = 0.3);
    start(p);
    hr_feed words = {"ids", .data = ids, HR_INT64, 2, {9, 1}, 1, {offsets}, {6}},
            targets = {"target", .data = random_floats(5, 1), HR_FLOAT32, 2, {5, 1}};
    for (int step = 0; step < 10; step++) must_run(p, FEEDS(words, targets));
    return memcpy(random_floats(40, 0),
                  hr_tensor_data(hr_scope_get(scope, "embedding_0.w_0", &err)), 40 * sizeof(float));
}

Test(parallel_threads, shares_of_a_ragged_batch_train_as_the_whole_does)
{
    const float *whole = trained_weights(0);
    for (int places = 1; places <= 7; places += 2) {
        const float *shared = trained_weights(places);
        for (int i = 0; i < 40; i++) cr_assert_float_eq(shared[i], whole[i], 1e-5);
    }
}

Test(parallel_threads, outputs_keep_their_order_and_lod_and_failures_name_the_op)
{
    use_executor(.places = HR_NAMES("cpu", "cpu"));
    const char *ids =
        hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 2);
    hr_program_begin_block(p);
    const char *out = unary("assign", ids);
    hr_embedding(p, ids, .rows = 6, .size = 2);
    int block = hr_program_end_block(p);
    hr_add_op(p, "parallel_do", HR_IN("inputs", ids), HR_OUT("outputs", out),
              HR_INT("sub_block", block));
    start(p);
    int64_t values[] = {5, 4, 3, 2, 1, 0}, outer[] = {0, 2, 3, 4}, inner[] = {0, 1, 3, 3, 6};
    hr_feed feed = {ids, .data = values, HR_INT64, 2, {6, 1}, 2, {outer, inner}, {4, 5}};
    const hr_tensor *joined = hr_batch_get(fetch(p, FEEDS(feed), .fetch = HR_NAMES(out)), out);
    cr_assert_arr_eq(hr_tensor_data(joined), values, sizeof values);
    cr_assert_arr_eq(hr_tensor_lod(joined, 0, NULL), outer, sizeof outer);
    cr_assert_arr_eq(hr_tensor_lod(joined, 1, NULL), inner, sizeof inner);
    values[5] = 6;
    assert_fails(try_run(p, FEEDS(feed)), "lookup_table(W='embedding_0.w_0', Ids='ids')");
}

Test(parallel_threads, places_may_not_write_one_variable)
{
    const char *x = constant(1), *shared = constant(0);
    hr_program_begin_block(p);
    const char *out = unary("square", x);
    unary("increment", shared);
    int block = hr_program_end_block(p);
    hr_add_op(p, "parallel_do", HR_IN("inputs", x), HR_OUT("outputs", out),
              HR_INT("sub_block", block));
    assert_fails(try_run(p, .place = 0), "would be written by several places at once");
}
