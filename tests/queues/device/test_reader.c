/* Whole readers with `device` and `pin_memory`, against the same readers on the CPU. */
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "tests/queues/device/comparisons.h"
#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#define RECORDS 50
#define RECORD_BYTES (12 * 17 * 3)
#define OPTIONS(...) ((hr_reader_options){.struct_size = sizeof(hr_reader_options), __VA_ARGS__})

static hr_error err;

static hr_reader_options pixels(const char *chain)
{
    static uint8_t bytes[RECORDS * RECORD_BYTES];
    hr_rng rng = {1};
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)hr_rng_next(&rng);
    return OPTIONS(.source = scratch_file("pixels", bytes, sizeof bytes),
                   .format = "mmap(record_bytes=612)", .parser_chain = chain, .batch_size = 8,
                   .shuffle = 1, .threads = 2);
}

/* Every seventh line is no list of numbers. */
static hr_reader_options lines(const char *chain)
{
    char text[RECORDS * 40], *at = text;
    for (int line = 0; line < RECORDS; line++) {
        for (int i = 0; i < line % 9; i++) at += sprintf(at, "%d ", line + i);
        at = stpcpy(at, line % 7 == 6 ? "x\n" : "1\n");
    }
    return OPTIONS(.source = scratch_text("lines.txt", text), .parser_chain = chain,
                   .batch_size = 4, .threads = 2, .on_error = "skip");
}

static uint64_t hash_on_host(hr_batch *batch)
{
    hr_batch *host;
    assert_ok(hr_batch_to_host(batch, &host, &err), err);
    uint64_t hash = hash_batch(host);
    hr_batch_release(host);
    return hash;
}

static void expect_same_stats(hr_reader *cpu, hr_reader *other)
{
    const hr_reader_stats *a = hr_reader_get_stats(cpu), *b = hr_reader_get_stats(other);
    cr_assert_eq(a->epoch, b->epoch);
    cr_assert_eq(a->batches, b->batches);
    cr_assert_eq(a->samples, b->samples);
    cr_assert_eq(a->skipped, b->skipped);
}

/* Returns the status that both gave. */
static hr_status expect_same_next(hr_reader *cpu, hr_reader *other, const char *place)
{
    hr_batch *wanted, *found;
    hr_error wanted_error;
    hr_status status = hr_reader_next(cpu, &wanted, &wanted_error);
    cr_assert_eq(hr_reader_next(other, &found, &err), status, "%s", err.message);
    if (status < 0) cr_assert_str_eq(err.message, wanted_error.message);
    if (status >= 0) expect_same_stats(cpu, other);
    if (status) return status;
    for (int field = 0; field < hr_batch_field_count(found); field++) {
        const hr_tensor *tensor = hr_batch_get(found, hr_batch_field_name(found, field));
        cr_assert_eq(hr_batch_field(found, field), tensor);
        cr_assert_str_eq(hr_tensor_device(tensor), place);
        cr_assert_eq((uintptr_t)hr_tensor_data(tensor) % 256, 0);
    }
    cr_assert(!hr_batch_field(found, -1) && !hr_batch_field(found, hr_batch_field_count(found)));
    cr_assert_eq(hash_on_host(found), hash_batch(wanted));
    hr_batch_release(wanted);
    hr_batch_release(found);
    return HR_OK;
}

/* Over two epochs and a rewind in mid-epoch. With a NULL device, in page-locked memory. */
static void expect_as_on_cpu(hr_reader_options options, const char *device)
{
    hr_reader *cpu = must_open_options(&options);
    options.device = device;
    options.pin_memory = !device;
    hr_reader *other = must_open_options(&options);
    const char *place = device ? device : "cpu";
    for (int pass = 0; pass < 3; pass++) {
        cr_assert_eq(expect_same_next(cpu, other, place), HR_OK);
        if (pass == 1) {
            assert_ok(hr_reader_set_epoch(cpu, 7, &err), err);
            assert_ok(hr_reader_set_epoch(other, 7, &err), err);
        }
        while (expect_same_next(cpu, other, place) == HR_OK) {
        }
        /* Within an epoch, this count goes by runs, whose lengths depend on timing. */
        if (!pass) cr_assert_eq(hr_reader_get_stats(cpu)->bytes, hr_reader_get_stats(other)->bytes);
    }
    hr_reader_close(cpu);
    hr_reader_close(other);
}

static const char *const expanding_chains[] = {
    "reshape([12,17,3]) | random_flip | normalize(imagenet)",
    "reshape([12,17,3]) | normalize(imagenet, layout=hwc, dtype=float16)",
    "reshape([12,17,3]) | resize([24,30]) | subtract_mean([124,116,104], dtype=bfloat16, out=x)",
    "reshape([36,17]) | normalize(0.5, 0.25)",
    "reshape([36,17,1]) | normalize(0.5, 0.25, layout=hwc)",
    "cast(float32)",
    "cast(int64)",
    "cast(float32) | scale(1/255, -0.5)",
};

static void expect_failure_as_on_cpu(const char *device)
{
    hr_reader_options options = lines("ints");
    options.on_error = "fail";
    hr_reader *cpu = must_open_options(&options);
    options.device = device;
    options.pin_memory = !device;
    hr_reader *other = must_open_options(&options);
    for (int call = 0; call < 4; call++)
        cr_assert_eq(expect_same_next(cpu, other, device ? device : "cpu"),
                     call ? HR_EDATA : HR_OK);
    hr_reader_close(cpu);
    hr_reader_close(other);
}

void expect_readers_as_on_cpu(const char *device)
{
    for (size_t i = 0; i < HR_COUNT(expanding_chains); i++)
        expect_as_on_cpu(pixels(expanding_chains[i]), device);
    expect_as_on_cpu(pixels("cast(int8)"), device);
    expect_as_on_cpu(pixels("cast(float32) | log1p"), device);
    expect_as_on_cpu(pixels("reshape([12,17,3]) | normalize(imagenet) | cast(float16)"), device);
    expect_as_on_cpu(lines("ints"), device);
    expect_as_on_cpu(lines("ints | pad_sequence(12)"), device);

    hr_reader_options options = lines("scale(2, 1)");
    options.batch_tokens = 64;
    expect_as_on_cpu(options, device);
    options = lines("scale(2, 1)");
    options.pack_length = 23;
    expect_as_on_cpu(options, device);
    options = lines("ints | cast(uint8) | cast(int32)");
    options.world_size = 3;
    options.meta = 1;
    expect_as_on_cpu(options, device);
    expect_failure_as_on_cpu(device);
}

Test(device_reader_threads, gives_the_batches_counts_and_failures_of_the_cpu)
{
    expect_readers_as_on_cpu(test_device((test_device_settings){.max_delay_us = 100})->name);
    cr_assert_eq(test_device_count().pageable_uploads, 0);
    cr_assert_eq(test_device_count().live, 0);
}

Test(device_reader_gpu, gives_the_batches_counts_and_failures_of_the_cpu)
{
    GPU_OR_SKIP(device);
    expect_readers_as_on_cpu(device->name);
    if (strncmp(device->name, "cuda", 4) == 0) expect_readers_as_on_cpu(NULL);
}

Test(device_reader_threads, a_mixture_gives_the_batches_and_states_of_the_cpu)
{
    const char *device = test_device((test_device_settings){.max_delay_us = 100})->name;
    hr_reader_options options = lines("cast(uint8) | cast(int32)");
    options.sources = HR_NAMES(options.source, scratch_text("few.txt", "1 2\n3\n4 5 6\n"));
    options.source = NULL;
    options.source_chains = HR_NAMES("ints", "ints");
    options.weights = (const double[]){3, 1};
    options.weight_count = 2;
    options.weights_by = "ids";
    options.shuffle = 1;
    expect_as_on_cpu(options, device);

    options.epochs = HR_FOREVER;
    options.pack = "cut";
    options.pack_length = 7;
    hr_reader *cpu = must_open_options(&options);
    options.device = device;
    hr_reader *other = must_open_options(&options);
    for (int call = 0; call < 30; call++) {
        cr_assert_eq(expect_same_next(cpu, other, device), HR_OK);
        const char *state = hr_reader_state(cpu, NULL);
        cr_assert_str_eq(hr_reader_state(other, NULL), state);
        if (call % 7 == 3) assert_ok(hr_reader_restore(other, state, &err), err);
    }
    hr_reader_close(cpu);
    hr_reader_close(other);
    cr_assert_eq(test_device_count().live, 0);
}

/* Returns the bytes of their first fields. */
static int64_t drain(hr_reader *reader)
{
    int64_t bytes = 0;
    hr_batch *batch;
    hr_status status;
    for (;;) {
        status = hr_reader_next(reader, &batch, &err);
        if (status) break;
        const hr_tensor *tensor = hr_batch_get(batch, hr_batch_field_name(batch, 0));
        bytes += hr_tensor_count(tensor) * (int64_t)hr_dtype_size(hr_tensor_dtype(tensor));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return status == HR_END ? bytes : status;
}

Test(device_reader_threads, bytes_cross_the_bus_and_one_kernel_a_batch_expands_them)
{
    for (size_t i = 0; i < HR_COUNT(expanding_chains); i++) {
        hr_reader_options options = pixels(expanding_chains[i]);
        options.device = test_device((test_device_settings){0})->name;
        options.batch_size = RECORDS / 2;
        int64_t bytes = drain(must_open_options(&options));
        test_device_counts counts = test_device_count();
        cr_assert_eq(counts.launches, 2, "%s", expanding_chains[i]);
        cr_assert_lt(counts.bytes_to_device, bytes * 6 / 10);
        if (i == 0) cr_assert_eq(counts.bytes_to_device, bytes / 4 + 2 * sizeof(float[3][256]));
    }
}

Test(device_reader_threads, buffers_on_both_sides_are_used_again)
{
    for (int limited = 0; limited < 2; limited++) {
        hr_reader_options options = pixels("cast(float32)");
        options.device = test_device((test_device_settings){.max_delay_us = 100})->name;
        options.epochs = 300;
        options.memory_limit = limited ? 20000 : 0;
        /* Without a limit, a second thread would take more buffers whenever it overtook the first.
         */
        options.threads = limited ? 2 : 1;
        cr_assert_gt(drain(must_open_options(&options)), 0);
        cr_assert_lt(test_device_count().allocations, 50, "%d with a limit of %d",
                     (int)test_device_count().allocations, (int)options.memory_limit);
    }
}

typedef struct skip_log {
    pthread_t thread;
    char text[8192];
} skip_log;

static void log_skip(void *data, const hr_error *why)
{
    skip_log *log = data;
    cr_assert(pthread_equal(log->thread, pthread_self()) && why->status == HR_EDATA);
    size_t used = strlen(log->text);
    snprintf(log->text + used, sizeof log->text - used, "%s\n", why->message);
}

Test(device_reader_threads, skips_are_told_on_the_callers_thread_and_no_sooner)
{
    skip_log logs[2] = {{.thread = pthread_self()}, {.thread = pthread_self()}};
    hr_reader_options options = lines("ints");
    options.on_skip = log_skip;
    options.on_skip_data = &logs[0];
    hr_reader *cpu = must_open_options(&options);
    options.device = test_device((test_device_settings){0})->name;
    options.on_skip_data = &logs[1];
    hr_reader *other = must_open_options(&options);
    for (int call = 0; call < 15; call++) {
        expect_same_next(cpu, other, options.device);
        cr_assert_str_eq(logs[1].text, logs[0].text);
    }
    assert_contains(logs[1].text, "lines.txt:49");
    hr_reader_close(cpu);
    hr_reader_close(other);
}

Test(device_reader_threads, a_full_device_is_an_error)
{
    hr_reader_options options = pixels("cast(float32)");
    options.device = test_device((test_device_settings){.memory = 1000})->name;
    cr_assert_eq(drain(must_open_options(&options)), HR_ENOMEM);
    assert_contains(err.message, "test:0: cannot allocate");
    cr_assert_eq(test_device_count().live, 0);
}

static _Atomic int64_t until_fault;

static int fail_once(hr_fault_site site)
{
    (void)site;
    return --until_fault == 0 ? ENOMEM : 0;
}

static void ignore_skip(void *data, const hr_error *why)
{
    (void)data, (void)why;
}

Test(device_reader_threads, any_allocation_or_call_of_the_device_may_fail)
{
    hr_reader_options options = lines("ints | cast(uint8) | cast(float32)");
    options.limit = 12;
    options.on_skip = ignore_skip;
    options.trace = scratch_path("trace.json");
    options.device = test_device((test_device_settings){0})->name;
    int64_t whole = drain(must_open_options(&options)), failures = 0;
    options.error = &err;
    hr_fault_hook = fail_once;
    for (int of_device = 0; of_device < 2; of_device++)
        for (int64_t fault = 1, reached = true; reached; fault++) {
            until_fault = of_device ? 0 : fault;
            test_device((test_device_settings){.failing_call = of_device ? fault : 0});
            hr_reader *reader = hr_reader_open(&options);
            int64_t bytes = reader ? drain(reader) : err.status;
            cr_assert(bytes == whole || (bytes < 0 && bytes != HR_EDATA), "%s", err.message);
            cr_assert_eq(test_device_count().live, 0);
            failures += bytes < 0;
            reached = of_device ? test_device_count().calls >= fault : until_fault <= 0;
        }
    cr_assert_gt(failures, 40);
}
