#include "core/base/clock.h"
#include "core/base/fault.h"
#include "queues/device/double_buffer.h"
#include "tests/queues/device/patterns.h"
#include "tests/queues/device/scenarios.h"
#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"
#include "tests/support/waiting.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

static hr_error err;

static hr_stage *buffered(pattern_settings settings, hr_double_buffer_options options)
{
    hr_stage *stage;
    assert_ok(hr_double_buffer_open(pattern_stage(settings), &options, &stage, &err), err);
    return stage;
}

static bool is_pattern(hr_batch *batch, int64_t number)
{
    hr_batch *host;
    assert_ok(hr_batch_to_host(batch, &host, &err), err);
    bool matches = pattern_matches(host, number);
    hr_batch_release(host);
    return matches;
}

static void expect_next(hr_stage *stage, int64_t number)
{
    hr_batch *batch;
    assert_ok(hr_stage_next(stage, &batch, &err), err);
    cr_assert(is_pattern(batch, number), "not batch %d", (int)number);
    hr_batch_release(batch);
}

static void expect_status(hr_stage *stage, hr_status status)
{
    hr_batch *batch;
    cr_assert_eq(hr_stage_next(stage, &batch, &err), status);
    cr_assert_null(batch);
}

/* On the CPU, page-locked, and on the device. */
static hr_double_buffer_options mode(int number)
{
    hr_device *device = test_device((test_device_settings){.max_delay_us = 100});
    return (hr_double_buffer_options){.device = number ? device : NULL,
                                      .stay_on_host = number == 1};
}

Test(double_buffer_threads, keeps_order_epochs_and_position)
{
    for (int m = 0; m < 3; m++) {
        hr_stage *stage = buffered((pattern_settings){.batches = 20}, mode(m));
        for (int number = 0; number < 40; number++) {
            hr_position position = hr_stage_position(stage);
            cr_assert(position.epoch == number / 20 && position.records == number % 20);
            expect_next(stage, number);
            if (number % 20 == 19) expect_status(stage, HR_END);
        }
        for (int records = 18; records >= 0; records--) {
            assert_ok(hr_stage_reset(stage, &(hr_position){.records = records}, &err), err);
            expect_next(stage, records);
        }
        hr_stage_close(stage);
        cr_assert_eq(test_device_count().live, 0);
    }
}

Test(double_buffer_threads, a_failure_arrives_in_order_and_repeats_until_a_reset)
{
    for (int m = 0; m < 3; m++) {
        hr_stage *stage = buffered((pattern_settings){.batches = 9, .failing_batch = 3}, mode(m));
        expect_next(stage, 0);
        expect_next(stage, 1);
        for (int again = 0; again < 2; again++) {
            expect_status(stage, HR_EDATA);
            cr_assert_str_eq(err.message, "a bad pattern");
        }
        cr_assert_eq(hr_stage_reset(stage, &(hr_position){.epoch = -1}, &err), HR_EINVAL);
        expect_status(stage, HR_EINVAL);
        assert_ok(hr_stage_reset(stage, &(hr_position){.epoch = 1}, &err), err);
        expect_next(stage, 9);
        hr_stage_close(stage);
    }
}

Test(double_buffer_threads, reads_its_depth_ahead_and_not_past_the_end, .timeout = 60)
{
    for (int taken = 1; taken <= 6; taken++) {
        _Atomic int64_t calls = 0;
        hr_stage *stage = buffered((pattern_settings){.batches = 6, .calls = &calls},
                                   (hr_double_buffer_options){.depth = 3});
        for (int number = 0; number < taken; number++) expect_next(stage, number);
        /* The seventh call gives the end. */
        int64_t wanted = HR_MIN(taken + 3, 7);
        wait_until(calls >= wanted);
        /* A slow consumer, behind whose back a faulty buffer would read on. */
        simulate_latency(5000);
        hr_stage_close(stage);
        cr_assert_eq(calls, wanted);
    }
}

/* A stage that skips two records before each of its patterns, once it is let. */
typedef struct skipping {
    hr_stage stage;
    hr_stage *patterns;
    atomic_bool let;
} skipping;

static hr_status skip_two(hr_stage *stage, int64_t deadline, hr_stage_result *result,
                          hr_error *error)
{
    skipping *self = (skipping *)stage;
    wait_until(atomic_load(&self->let));
    for (int i = 0; i < 2; i++) {
        hr_error why;
        hr_error_set(&why, HR_EDATA, "%d.%d ", (int)hr_stage_position(self->patterns).records, i);
        result->counts.skipped++;
        result->on_skip(result->on_skip_data, &why);
    }
    result->counts.batches++;
    return hr_stage_read(self->patterns, deadline, result, error);
}

static hr_position skipping_position(const hr_stage *stage)
{
    return hr_stage_position(((const skipping *)stage)->patterns);
}

static void close_skipping(hr_stage *stage)
{
    hr_stage_close(((skipping *)stage)->patterns);
}

static void append_skip(void *told, const hr_error *why)
{
    hr_error_append(told, "%s", why->message);
}

Test(double_buffer_threads, skips_and_counts_come_with_their_batch_and_a_deadline_loses_none,
     .timeout = 300)
{
    static const hr_stage_ops ops = {
        .next = skip_two, .position = skipping_position, .close = close_skipping};
    _Atomic int64_t calls = 0;
    skipping input = {.stage.ops = &ops,
                      .patterns = pattern_stage((pattern_settings){.batches = 9, .calls = &calls})};
    hr_double_buffer_options options = {.keeps_skips = true};
    hr_stage *stage;
    assert_ok(hr_double_buffer_open(&input.stage, &options, &stage, &err), err);
    hr_error told = {0};
    hr_stage_result result = {.on_skip = append_skip, .on_skip_data = &told};
    cr_assert_eq(hr_stage_read(stage, hr_now(), &result, &err), HR_PENDING);
    cr_assert(!result.batch && !result.counts.batches);

    atomic_store(&input.let, true);
    wait_until(calls == 2);
    cr_assert_str_empty(told.message);
    for (int number = 0; number < 2; number++) {
        assert_ok(hr_stage_read(stage, 0, &result, &err), err);
        cr_assert(is_pattern(result.batch, number));
        hr_batch_release(result.batch);
        cr_assert_eq(result.counts.batches, number + 1);
        cr_assert_eq(result.counts.skipped, 2 * result.counts.batches);
    }
    hr_stage_close(stage);
    cr_assert_str_eq(told.message, "0.0 0.1 1.0 1.1 ");
}

Test(double_buffer_threads, held_batches_stay_intact_and_outlive_the_stage)
{
    for (int m = 0; m < 3; m++) {
        hr_stage *stage = buffered((pattern_settings){.batches = 50}, mode(m));
        hr_batch *held[25];
        for (int i = 0; i < 25; i++) {
            assert_ok(hr_stage_next(stage, &held[i], &err), err);
            expect_next(stage, 2 * i + 1);
        }
        hr_stage_close(stage);
        for (int i = 0; i < 25; i++) {
            cr_assert(is_pattern(held[i], 2 * i));
            hr_batch_release(held[i]);
        }
        cr_assert_eq(test_device_count().live, 0);
    }
}

Test(double_buffer_threads, one_can_read_another)
{
    hr_double_buffer_options options = mode(2);
    hr_stage *stage = buffered((pattern_settings){.batches = 9}, options);
    assert_ok(hr_double_buffer_open(stage, &options, &stage, &err), err);
    for (int number = 0; number < 9; number++) expect_next(stage, number);
    hr_stage_close(stage);
}

Test(double_buffer_threads, ten_thousand_batches_released_while_their_work_is_queued)
{
    for (int host = 0; host < 2; host++) {
        hr_device *device = test_device((test_device_settings){.max_delay_us = 100});
        assert_ok(check_hasty_consumer(device, (hasty_consumer){10000, 0, host}, &err), err);
        test_device_counts counts = test_device_count();
        cr_assert_eq(counts.pageable_uploads, 0);
        cr_assert_lt(counts.allocations, 60, "buffers are not used again");
        cr_assert_eq(counts.live, 0);
    }
}

Test(double_buffer_threads, any_call_of_the_device_may_fail)
{
    assert_ok(check_failing_calls(&err), err);
}

static _Atomic int64_t until_fault;

static int fail_once(hr_fault_site site)
{
    (void)site;
    return --until_fault == 0 ? ENOMEM : 0;
}

Test(double_buffer_threads, any_allocation_may_fail)
{
    hr_device *device = test_device((test_device_settings){0});
    hr_fault_hook = fail_once;
    int failures = 0;
    for (int64_t fault = 1; until_fault <= 0; fault++) {
        until_fault = fault;
        hr_status status = check_downloads(device, 5, &err);
        cr_assert(status == HR_OK || status == HR_ENOMEM, "%s", err.message);
        cr_assert_eq(test_device_count().live, 0);
        failures += status != HR_OK;
    }
    cr_assert_gt(failures, 10);
}

/* The exit status, and the first line of output. */
static int run_without_wait(const char *arguments, char line[static 200])
{
    char command[4200];
    snprintf(command, sizeof command, "ulimit -c 0; exec $HEADRACE_TEST_EMULATOR '%s' %s 2>&1",
             HR_BUILD_DIR "/tests/queues/device/without_wait", arguments);
    FILE *output = popen(command, "r");
    cr_assert(output);
    if (!fgets(line, 200, output)) line[0] = '\0';
    while (fgetc(output) != EOF) {
    }
    return pclose(output);
}

Test(waits_threads, removing_any_one_makes_a_scenario_fail)
{
    char line[200], number[16];
    cr_assert_eq(run_without_wait("", line), 0);
    int waits = (int)strtol(line, NULL, 10);
    cr_assert_geq(waits, 4);
    cr_assert_eq(run_without_wait("0", line), 0, "with every wait in place: %s", line);
    for (int removed = 1; removed <= waits; removed++) {
        snprintf(number, sizeof number, "%d", removed);
        /* On a slow machine, a race may be won by luck. */
        int status = 0;
        for (int attempt = 0; attempt < 30 && !status; attempt++)
            status = run_without_wait(number, line);
        cr_expect_neq(status, 0, "wait %d is not missed", removed);
    }
}

Test(double_buffer_gpu, batches_released_while_their_work_is_queued)
{
    GPU_OR_SKIP(device);
    for (int host = 0; host < 2; host++) {
        assert_ok(check_hasty_consumer(device, (hasty_consumer){10000, 0, host}, &err), err);
        assert_ok(check_hasty_consumer(device, (hasty_consumer){100, 2000, host}, &err), err);
    }
}

Test(double_buffer_gpu, downloads_and_matrix_products)
{
    GPU_OR_SKIP(device);
    assert_ok(check_downloads(device, 200, &err), err);
    assert_ok(check_products(device, &err), err);
}
