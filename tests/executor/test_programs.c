/* Building, checking, pruning, saving and loading programs and parameters. */
#include "tests/executor/session.h"

#include <unistd.h>

SESSION_SUITE(programs);

#define assert_failed(part)                             \
    do {                                                \
        assert_fails(hr_program_status(p, &err), part); \
        assert_fails(try_run(p, .place = 0), part);     \
        open_session();                                 \
    } while (0)

Test(programs, mistakes_are_refused_when_the_op_is_added)
{
    unary("reluu", constant(1));
    assert_failed("did you mean 'relu'");
    unary("relu", "nothing");
    assert_failed("'nothing' is not declared");
    hr_add_op(p, "scale", HR_IN("X", constant(1)), HR_FLOAT("scal", 2));
    assert_failed("no attribute 'scal'");
    binary("mul", hr_add_var(p, .name = "a", .shape = {-1, 3}),
           hr_add_var(p, .name = "b", .shape = {4, 2}));
    assert_failed("mul(X='a', Y='b')");
    hr_fc(p, hr_add_var(p, .shape = {-1, -1}), .size = 2);
    assert_failed("known sizes");
    hr_fc(p, hr_fc(p, hr_add_var(p, .shape = {-1, 3}), .size = 2, .name = "same"), .size = 2,
          .name = "same");
    assert_failed("'same.w_0' exists");
    hr_minimize(p, constant(1), .optimizer = "sgd");
    assert_failed("depends on none");
}

Test(programs, shapes_are_inferred_and_dumped)
{
    hr_fc(p,
          hr_conv2d(p, hr_add_var(p, .name = "a \"b\"", .shape = {-1, 3, 9, 9}), .size = 4,
                    .kernel = 3, .stride = 2),
          .size = 5);
    const char *text = hr_program_dump(p, HR_DUMP_TEXT);
    assert_contains(text, "var conv2d_1.tmp_0: float32[?,4,4,4]");
    assert_contains(text, "var fc_0.w_0: float32[64,5] persistable");
    assert_contains(hr_program_dump(p, HR_DUMP_GRAPHVIZ), "\"0:a \\\"b\\\"\" -> op_0_0");
}

Test(programs, feeds_and_fetches_are_checked)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 2}), *y = unary("square", x);
    hr_add_op(p, "feed", HR_OUT("Out", x));
    hr_add_op(p, "fetch", HR_IN("X", y));
    float values[] = {1, 2, 3, 4};
    hr_feed feed = {NULL, .data = values, HR_FLOAT32, 2, {2, 2}};
    cr_assert_eq(floats_of(fetch(p, FEEDS(feed)), y)[3], 16);
    assert_fails(try_run(p, FEEDS(feed, feed)), "no feed op has column 1");
    assert_fails(try_run(p, FEEDS({x, .data = values, HR_FLOAT32, 2, {1, 4}})),
                 "feed 'x': got float32[1,4], but it is declared as float32[?,2]");
    assert_fails(try_run(p, FEEDS({x, .data = values, HR_INT32, 2, {2, 2}})), "got int32[2,2]");
    assert_fails(
        try_run(p, FEEDS({x, .data = values, HR_FLOAT32, 2, {2, 2}, 1, {(int64_t[]){0, 3}}, {2}})),
        "feed 'x'");
    assert_fails(try_run(p, .place = 0), "'x' is neither fed nor computed");
    assert_fails(try_run(p, FEEDS(feed), .fetch = HR_NAMES("z")), "no variable 'z'");
    hr_add_op(p, "fetch", HR_IN("X", x));
    assert_fails(try_run(p, FEEDS(feed)), "column 0 is taken");
}

Test(programs, pruning_keeps_what_targets_need_also_in_blocks)
{
    const char *wanted = constant(1), *other = constant(2);
    loop counted = begin_loop(3);
    hr_add_op(p, "scale", HR_IN("X", wanted), HR_OUT("Out", wanted), HR_FLOAT("scale", 2));
    hr_add_op(p, "tanh", HR_IN("X", other), HR_OUT("Out", other));
    end_loop(counted);
    counted = begin_loop(1);
    hr_add_op(p, "sigmoid", HR_IN("X", other), HR_OUT("Out", other));
    end_loop(counted);
    hr_program *pruned = hr_program_prune(p, NULL, HR_NAMES(wanted), 0, &err);
    const char *text = hr_program_dump(pruned, HR_DUMP_TEXT);
    cr_assert(!strstr(text, "tanh") && !strstr(text, "block 2") && !strstr(text, other), "%s",
              text);
    cr_assert_eq(*(const float *)value_of(pruned, wanted), 8);
    hr_program_free(pruned);
}

Test(programs, a_saved_model_predicts_in_test_mode_without_its_optimiser)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 3});
    const char *y = unary("dropout", hr_batch_norm(p, hr_fc(p, x, .size = 2), .act = "tanh"));
    hr_minimize(p, unary("mean", y), .optimizer = "momentum", .learning_rate = 0.1);
    start(p);
    hr_feed feed = {x, .data = random_floats(12, 1), HR_FLOAT32, 2, {4, 3}};
    for (int step = 0; step < 3; step++) must_run(p, FEEDS(feed));
    hr_program *test = hr_program_prune(p, HR_NAMES(x), HR_NAMES(y), HR_FOR_TEST, &err);
    uint64_t expected = hash_batch(fetch(test, FEEDS(feed), .fetch = HR_NAMES(y)));
    hr_program_free(test);
    assert_ok(hr_model_save(p, scope, scratch_path("model"), HR_NAMES(x), HR_NAMES(y), &err), err);
    cr_assert(!access(scratch_path("model/fc_0.w_0"), F_OK) &&
              access(scratch_path("model/fc_0.w_0.velocity"), F_OK));

    open_session();
    hr_program *model = hr_model_load(scratch_path("model"), scope, &err);
    feed.name = NULL;
    for (int run = 0; run < 2; run++) cr_assert_eq(hash_batch(fetch(model, FEEDS(feed))), expected);
    hr_program_free(model);
    unlink(scratch_path("model/fc_0.b_0"));
    cr_assert_null(hr_model_load(scratch_path("model"), scope, &err));
    assert_contains(err.message, "parameter 'fc_0.b_0'");
}

Test(programs, save_and_load_ops_use_the_formats_of_parameters)
{
    const char *file = scratch_path("combined"), *half = scratch_path("half");
    hr_add_var(p, .name = "a", .shape = {1}, .persistable = 1);
    hr_add_var(p, .name = "b", .dtype = HR_INT64, .shape = {2}, .persistable = 1);
    hr_add_op(p, "fill_constant", HR_OUT("Out", "a"), HR_INT("shape", 1),
              HR_FLOAT("value", 1.0004));
    hr_add_op(p, "fill_constant", HR_OUT("Out", "b"), HR_INT("shape", 2), HR_INT("dtype", HR_INT64),
              HR_FLOAT("value", 7));
    hr_add_op(p, "save_combine", HR_IN("X", "a", "b"), HR_STRING("file_path", file),
              HR_INT("overwrite", 0));
    hr_add_op(p, "save", HR_IN("X", "a"), HR_STRING("file_path", half), HR_INT("save_as_fp16", 1));
    const char *rounded = hr_add_var(p, .shape = {1}), *a = hr_add_var(p, .shape = {1}),
               *b = hr_add_var(p, .dtype = HR_INT64, .shape = {2});
    hr_add_op(p, "load", HR_OUT("Out", rounded), HR_STRING("file_path", half));
    hr_add_op(p, "load_combine", HR_OUT("Out", a, b), HR_STRING("file_path", file));
    const hr_batch *results = fetch(p, .fetch = HR_NAMES(rounded, a, b));
    cr_assert(*floats_of(results, rounded) == 1 && *floats_of(results, a) == 1.0004f);
    cr_assert_eq(((const int64_t *)floats_of(results, b))[1], 7);
    cr_assert_eq(try_run(p, .place = 0), HR_EEXIST);

    size_t size, other_size;
    assert_ok(hr_parameters_save(p, scope, scratch_path("other"), HR_COMBINED, &err), err);
    const uint8_t *bytes = file_content(file, &size),
                  *other = file_content(scratch_path("other"), &other_size);
    cr_assert(size == other_size && !memcmp(bytes, other, size));
    hr_scope *empty = hr_scope_create(NULL);
    assert_fails(hr_parameters_load(p, empty, scratch_file("cut", bytes, size - 1), &err),
                 "tensor 2 of 2");
    cr_assert_null(hr_scope_get(empty, "a", &err));
    hr_scope_free(empty);
}

Test(programs, cut_off_and_damaged_files_fail_or_run_but_never_crash)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 2}),
               *w = hr_add_var(p, .name = "w", .shape = {2, 2});
    hr_program_begin_block(p);
    const char *y = unary("softmax", binary("mul", x, w));
    int block = hr_program_end_block(p);
    hr_add_op(p, "parallel_do", HR_IN("inputs", x), HR_OUT("outputs", y),
              HR_INT("sub_block", block));
    hr_program_append_backward(p, unary("mean", y), HR_NAMES(w, x));
    hr_program_free(reloaded(p));
    size_t size;
    uint8_t *bytes = file_content(scratch_path("program"), &size);
    const float *values = random_floats(4, 1);
    size_t refused = 0;
    for (size_t at = 0; at < 2 * size; at++) {
        if (at < size) bytes[at] ^= 1;
        hr_program *loaded =
            hr_program_load(scratch_file("damaged", bytes, at < size ? size : at - size), &err);
        if (at < size) bytes[at] ^= 1;
        refused += !loaded || try_run(loaded, FEEDS({"x", .data = values, HR_FLOAT32, 2, {2, 2}},
                                                    {"w", .data = values, HR_FLOAT32, 2, {2, 2}}));
        hr_program_free(loaded);
    }
    cr_assert_gt(refused, size);
}

Test(programs, published_ones_lose_no_byte_when_loaded_and_saved)
{
    REAL_DATA(folder, "fluid");
    static const char *const names[] = {
        "fit_a_line_2018/__model__",      "mnist_lenet/__model__",
        "simple_2x/model.pdmodel",        "ctr_train_program/main_program",
        "ctr_train_program/test_program", "ctr_train_program/startup_program"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        hr_program *loaded = hr_program_load(path, &err);
        assert_ok(hr_program_save(loaded, scratch_path("copy"), &err), err);
        hr_program_free(loaded);
        size_t size, copy_size;
        const uint8_t *bytes = file_content(path, &size),
                      *copy = file_content(scratch_path("copy"), &copy_size);
        cr_assert(size == copy_size && !memcmp(bytes, copy, size), "%s", names[i]);
    }
}
