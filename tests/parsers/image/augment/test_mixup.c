/* What mixup and cutmix promise of the stream. test_mixup.py checks their arithmetic. */
#include "pipeline/pipeline.h"
#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"

#include <stdio.h>

#define ROWS 60
/* Images of several bands, with one pixel that is not 0, and the row's number as the label. */
#define IMAGES "csv(label=0, header=false) | one_hot(9000, in=x) | reshape(100, 90, out=image) | "

static hr_error err;

/* Every seventh row is bad. */
static hr_reader_options rows(const char *chain)
{
    char text[ROWS * 16], *at = text;
    for (int row = 0; row < ROWS; row++)
        at += sprintf(at, row % 7 == 6 ? "%d,9999%d\n" : "%d,%d\n", row, row * 149);
    return (hr_reader_options){.struct_size = sizeof(hr_reader_options),
                               .source = scratch_text("rows.csv", text),
                               .parser_chain = chain,
                               .batch_size = 8,
                               .on_error = "skip",
                               .threads = 1};
}

static uint64_t hash_of(hr_reader_options options, int64_t epoch)
{
    hr_reader *reader = must_open_options(&options);
    assert_ok(hr_reader_set_epoch(reader, epoch, &err), err);
    uint64_t hash = hash_epoch(reader);
    hr_reader_close(reader);
    return hash;
}

Test(mixup_threads, only_seed_and_epoch_change_the_draws)
{
    hr_reader_options options = rows(IMAGES "mixup(cutmix=1)");
    uint64_t first = hash_of(options, 0);
    for (options.threads = 2; options.threads < 6; options.threads++) {
        options.prefetch = options.threads;
        cr_assert_eq(hash_of(options, 0), first);
    }
    cr_assert_neq(hash_of(options, 1), first);
    options.seed = 1;
    cr_assert_neq(hash_of(options, 0), first);
}

Test(mixup_threads, every_position_resumes_to_the_same_batch)
{
    hr_reader_options options = rows(IMAGES "cutmix | mixup");
    options.threads = 3;
    options.shuffle = 1;
    hr_pipeline *pipelines[2];
    for (int i = 0; i < 2; i++)
        assert_ok(hr_pipeline_open(&options, NULL, &pipelines[i], &err), err);
    hr_stage *whole = hr_pipeline_stage(pipelines[0]), *resumed = hr_pipeline_stage(pipelines[1]);
    for (int step = 0; step < 7; step++) {
        hr_position before = hr_stage_position(whole);
        hr_batch *batches[2];
        assert_ok(hr_stage_next(whole, &batches[0], &err), err);
        assert_ok(hr_stage_reset(resumed, &(hr_position){.epoch = 9}, &err), err);
        assert_ok(hr_stage_reset(resumed, &before, &err), err);
        assert_ok(hr_stage_next(resumed, &batches[1], &err), err);
        cr_assert_eq(hash_batch(batches[0]), hash_batch(batches[1]), "step %d", step);
        for (int i = 0; i < 2; i++) hr_batch_release(batches[i]);
    }
    hr_stage_close(whole);
    hr_stage_close(resumed);
}

/* The share that the batch's valid rows kept of their labels; 1 if it has no pair. */
static float check_partners(const hr_batch *plain, const hr_batch *mixed)
{
    const bool *valid = hr_tensor_data(hr_batch_get(mixed, "_valid"));
    const float *was = hr_tensor_data(hr_batch_get(plain, "label"));
    const float *is = hr_tensor_data(hr_batch_get(mixed, "label"));
    int before = 7;
    while (!valid[before]) before--;
    float share = -1;
    for (int row = 0; row < 8; row++) {
        if (!valid[row]) {
            cr_assert_eq(is[row], was[row]);
            continue;
        }
        float kept = row == before ? 1 : (is[row] - was[before]) / (was[row] - was[before]);
        if (share < 0) share = kept;
        cr_assert_float_eq(kept, share, 1e-4, "row %d", row);
        before = row;
    }
    return share;
}

Test(mixup, rows_that_are_not_valid_take_no_part)
{
    hr_reader_options options = rows(IMAGES "select(image, label)");
    options.world_size = 2;
    float shares[2][4];
    for (int rank = 0; rank < 2; rank++) {
        options.rank = rank;
        hr_reader_options mixing = options;
        mixing.parser_chain = IMAGES "mixup(9)";
        hr_reader *readers[] = {must_open_options(&options), must_open_options(&mixing)};
        for (int step = 0; step < 4; step++) {
            hr_batch *plain = must_next(readers[0]), *mixed = must_next(readers[1]);
            shares[rank][step] = check_partners(plain, mixed);
            cr_assert(shares[rank][step] > 0.05 && shares[rank][step] < 0.95);
            hr_batch_release(plain);
            hr_batch_release(mixed);
        }
        for (int i = 0; i < 2; i++) hr_reader_close(readers[i]);
    }
    cr_assert_float_neq(shares[0][0], shares[1][0], 3e-6, "ranks draw apart");
    cr_assert_float_neq(shares[0][0], shares[0][1], 3e-6, "steps draw apart");
}

Test(mixup_threads, a_device_gets_the_same_batches)
{
    test_device((test_device_settings){.max_delay_us = 100});
    hr_reader_options options =
        rows(IMAGES "cast(uint8) | reshape(100, 30, 3) | normalize(imagenet) | mixup(cutmix=1)");
    hr_reader *cpu = must_open_options(&options);
    options.device = "test:0";
    hr_reader *device = must_open_options(&options);
    for (int step = 0; step < 7; step++) {
        hr_batch *batches[3] = {must_next(cpu), must_next(device)};
        assert_ok(hr_batch_to_host(batches[1], &batches[2], &err), err);
        cr_assert_eq(hash_batch(batches[0]), hash_batch(batches[2]));
        for (int i = 0; i < 3; i++) hr_batch_release(batches[i]);
    }
    hr_reader_close(cpu);
    hr_reader_close(device);
}

Test(mixup, mistakes_are_refused_at_open)
{
    static const char *const cases[][2] = {
        {IMAGES "mixup | scale(2)", "scale: must come before mixup"},
        {IMAGES "cast(int64, in=label) | cutmix", "put one_hot(CLASSES, in=label) before it"},
        {IMAGES "cast(uint8) | mixup", "put normalize or cast before it"},
        {IMAGES "reshape(-1) | mixup(cutmix=1)", "cuts an image"},
        {IMAGES "mixup(in=label)", "the same field"},
        {IMAGES "cutmix(0)", "alpha"},
        {"csv(label=0) | mixup", "there is no field 'image'"}};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hr_reader_options options = rows(cases[i][0]);
        hr_error failure = first_failure_of(&options);
        cr_assert_eq(failure.status, HR_EINVAL);
        assert_contains(failure.message, cases[i][1]);
    }
}
