/* Kernel choice and data transforms: on the test device, the stand-in driver and a real GPU. */
#include "tests/executor/session.h"

#include <dlfcn.h>
#include <math.h>

SESSION_SUITE(transforms_threads);
SESSION_SUITE(executor_gpu);

enum { ROWS = 9, WIDTH = 7, CLASSES = 5, SIDE = 4, IMAGES = 12, PIXELS = SIDE * SIDE * 3 };

static int64_t calls_of(const char *name)
{
    hr_profile_entry entry;
    for (size_t i = 0; (entry = hr_executor_profile(executor, i)).name; i++)
        if (!strcmp(entry.name, name)) return entry.calls;
    return 0;
}

static void open_on(const char *const *places)
{
    open_session();
    use_executor(.places = places, .profile = 1);
}

/* Every device kernel, and CPU ops between them. */
static const float *trained_on(const char *const *places)
{
    static const int64_t labels[ROWS] = {0, 1, 2, 3, 4, 0, 1, 2, 3};
    bool parallel = places[1] != NULL;
    open_on(places);
    hr_add_var(p, .name = "x", .shape = {-1, WIDTH});
    hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    if (parallel) hr_program_begin_block(p);
    const char *scores =
        hr_fc(p, hr_fc(p, "x", .size = 6, .act = "relu"), .size = CLASSES, .act = "softmax");
    const char *losses = hr_add_op(p, "cross_entropy", HR_IN("X", scores), HR_IN("Label", "label"));
    if (parallel) {
        int block = hr_program_end_block(p);
        hr_add_op(p, "parallel_do", HR_IN("inputs", "x", "label"), HR_OUT("outputs", losses),
                  HR_INT("sub_block", block));
    }
    hr_minimize(p, hr_add_op(p, "reduce_sum", HR_IN("X", losses)), .learning_rate = 0.1);
    start(p);
    for (int64_t step = 0; step < 12; step++) {
        int64_t rows = (step * 4 + 1) % (ROWS + 1);
        must_run(p, FEEDS({"x",
                           .data = random_floats(rows * WIDTH, (uint64_t)step),
                           HR_FLOAT32,
                           2,
                           {rows, WIDTH}},
                          {"label", .data = labels, HR_INT64, 2, {rows, 1}}));
    }
    const hr_tensor *weights = hr_scope_get(scope, "fc_0.w_0", &err);
    return memcpy(random_floats(hr_tensor_count(weights), 0), hr_tensor_data(weights),
                  sizeof(float) * WIDTH * 6);
}

static void expect_training_as_on_cpu(const char *device)
{
    const float *expected = trained_on(HR_NAMES("cpu"));
    const float *results[] = {trained_on(HR_NAMES(device, "cpu", device)),
                              trained_on(HR_NAMES(device))};
    for (int i = 0; i < 2 * WIDTH * 6; i++)
        cr_assert_float_eq(results[i % 2][i / 2], expected[i / 2], 1e-4);
}

/* Images go to the device as NHWC bytes, and two ops on the CPU want NCHW floats. */
static void expect_images_to_come_back(const char *device, bool is_pipeline)
{
    open_on(HR_NAMES("cpu"));
    uint8_t pixels[IMAGES * PIXELS];
    for (int i = 0; i < IMAGES * PIXELS; i++) pixels[i] = (uint8_t)(i * 7);
    const char *reader = hr_add_op(
        p, "open_files", HR_STRING("file_names", scratch_file("images.bin", pixels, sizeof pixels)),
        HR_STRING("options", "format=mmap(record_bytes=48)"));
    reader =
        decorate("create_parser_reader", reader, HR_STRING("parser_chain", "reshape([4,4,3])"));
    if (!is_pipeline)
        reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", device));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 2));
    reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", device));
    const char *image = hr_add_var(p, .dtype = HR_UINT8, .shape = {-1, SIDE, SIDE, 3}, .nhwc = 1);
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", image));
    const char *planar = hr_add_op(p, "pool2d", HR_IN("X", image), HR_STRING("pooling_type", "max"),
                                   HR_INT("ksize", 1, 1));
    unary("mean", image);
    start(p);
    for (int step = 0; step < IMAGES / 2; step++) {
        const float *values = value_of(p, planar);
        for (int i = 0; i < 2 * PIXELS; i++) {
            int image_at = (2 * step + i / PIXELS) * PIXELS, channel = i % PIXELS / 16;
            cr_assert_eq(values[i], pixels[image_at + i % 16 * 3 + channel]);
        }
    }
    cr_assert_eq(try_run(p, .place = 0), HR_END);
    cr_assert(calls_of("transfer to host") == IMAGES / 2 &&
              calls_of("transform to NCHW") == IMAGES / 2 &&
              calls_of("transform type") == IMAGES / 2);
}

static void expect_all_on(const char *device)
{
    expect_training_as_on_cpu(device);
    expect_images_to_come_back(device, true);
    expect_images_to_come_back(device, false);
}

Test(executor_gpu, trains_and_reads_as_the_cpu_does)
{
    GPU_OR_SKIP(device);
    expect_all_on(device->name);
}

Test(transforms_threads, the_test_device_trains_and_reads_as_the_cpu_does)
{
    expect_all_on(test_device((test_device_settings){.max_delay_us = 100})->name);
    close_session();
    test_device_counts counts = test_device_count();
    cr_assert(counts.products > 0 && counts.launches > 0 && counts.live == 0);
}

#ifdef HR_CUDA
/* This is no GPU result. */
Test(transforms_threads, the_stand_in_driver_accepts_every_call)
{
    cr_assert(dlopen(HR_BUILD_DIR "/tests/queues/device/libcuda.so.1", RTLD_NOW) &&
              dlopen(HR_BUILD_DIR "/tests/queues/device/libcublas.so", RTLD_NOW));
    expect_all_on("CUDA:1");
}
#endif

Test(transforms_threads, a_result_is_shared_until_its_source_is_written)
{
    open_on(HR_NAMES(test_device((test_device_settings){.max_delay_us = 100})->name));
    const char *x = constant(-2), *w = hr_add_var(p, .name = "w", .shape = {1}, .persistable = 1);
    const char *before = binary("elementwise_add", x, unary("relu", x));
    hr_add_op(p, "square", HR_IN("X", x), HR_OUT("Out", x));
    const char *after = binary("elementwise_add", x, w);
    for (int run = 0; run < 4; run++) {
        if (run % 2 == 0)
            assert_ok(hr_scope_set(scope,
                                   &(hr_feed){w, .data = &(float){(float)run}, HR_FLOAT32, 1, {1}},
                                   &err),
                      err);
        const hr_batch *results = fetch(p, .fetch = HR_NAMES(before, after));
        cr_assert(*floats_of(results, before) == -2 &&
                  *floats_of(results, after) == (float)(4 + run - run % 2));
    }
    cr_assert_eq(test_device_count().copies_to_device, 4 * 2 + 2);
}

Test(transforms_threads, sparse_rows_become_dense_for_the_device_and_exempt_inputs_stay)
{
    open_on(HR_NAMES(test_device((test_device_settings){0})->name));
    const char *ids = hr_add_var(p, .name = "ids", .dtype = HR_INT32, .shape = {-1});
    hr_minimize(p,
                hr_add_op(p, "reduce_sum",
                          HR_IN("X", hr_embedding(p, ids, .rows = 3, .size = 1, .sparse = 1)),
                          HR_INT("reduce_all", 1)),
                .learning_rate = 1);
    start(p);
    assert_ok(hr_scope_set(
                  scope,
                  &(hr_feed){"embedding_0.w_0", .data = (float[]){0, 0, 0}, HR_FLOAT32, 2, {3, 1}},
                  &err),
              err);
    for (int run = 0; run < 2; run++)
        must_run(p, FEEDS({ids, .data = (int32_t[]){2, 0, 2}, HR_INT32, 1, {3}}));
    cr_assert(calls_of("transform to dense") == 2 && calls_of("transfer to host") == 1);
    cr_assert_arr_eq(hr_tensor_data(hr_scope_get(scope, "embedding_0.w_0", &err)),
                     ((float[]){-2, 0, -4}), 3 * sizeof(float));
}

Test(transforms_threads, a_failing_or_missing_device_is_an_error)
{
    cr_assert_null(hr_executor_with(&err, .places = HR_NAMES("cuda:999")));
    cr_assert_eq(err.status, HR_EDEVICE);
    hr_status status = HR_EDEVICE;
    for (int64_t call = 1; status; call++) {
        open_on(HR_NAMES(test_device((test_device_settings){.failing_call = call})->name));
        hr_batch *results;
        const char *y = unary("square", unary("relu", constant(3)));
        status = try_run(p, .fetch = HR_NAMES(y), .results = &results);
        cr_assert(status ? status == HR_EDEVICE || status == HR_ENOMEM
                         : call > 4 && *floats_of(results, y) == 9);
        hr_batch_release(results);
        close_session();
        cr_assert_eq(test_device_count().live, 0);
    }
}
