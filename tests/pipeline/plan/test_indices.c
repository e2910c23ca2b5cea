/* What only C shows of indices and look-ups: devices, threads under the sanitizers, and the stored
 * state. tests/python has the oracles. */
#include "core/random/rng.h"
#include "tests/support/numbered.h"
#include "tests/support/test_device.h"

#include <stdio.h>

#define RECORDS 300

static hr_error err;
static const int64_t none[1];

static void draw(hr_rng *rng, int64_t *indices, size_t count)
{
    for (size_t i = 0; i < count; i++) indices[i] = (int64_t)hr_rng_below(rng, RECORDS);
}

static uint64_t hash_on_host(hr_reader *reader)
{
    uint64_t hash = 1;
    hr_status rc;
    for (hr_batch *batch, *host; (rc = hr_reader_next(reader, &batch, &err)) == HR_OK;) {
        assert_ok(hr_batch_to_host(batch, &host, &err), err);
        hash = hash * 31 + hash_batch(host);
        hr_batch_release(host);
        hr_batch_release(batch);
    }
    cr_assert_eq(rc, HR_END, "%s", err.message);
    return hash;
}

Test(indices_threads, those_set_later_give_what_those_given_at_once_do)
{
    test_device((test_device_settings){.max_delay_us = 50});
    hr_rng rng = {1};
    for (int variant = 0; variant < 8; variant++) {
        hr_reader_options options = numbered(variant % 2 ? RECORDIO : FIXED, RECORDS, 2, 16);
        options.device = variant & 2 ? "test:0" : NULL;
        options.shuffle = variant & 4;
        options.batch_size = 2;
        options.world_size = 3;
        options.rank = variant % 3;
        options.last_batch = "short";
        options.threads = 3;
        options.indices_array = none;
        hr_reader *reader = must_open_options(&options);
        for (int64_t epoch = 0; epoch < 6; epoch++) {
            int64_t indices[100];
            options.indices_array = indices;
            options.indices_count = 7 + hr_rng_below(&rng, 90);
            draw(&rng, indices, options.indices_count);
            assert_ok(hr_reader_set_indices(reader, indices, options.indices_count, &err), err);
            hr_reader *fixed = must_open_options(&options);
            assert_ok(hr_reader_set_epoch(fixed, epoch, &err), err);
            cr_assert_eq(hr_reader_length(reader, &err), hr_reader_length(fixed, &err));
            cr_assert_eq(hash_on_host(reader), hash_on_host(fixed));
            hr_reader_close(fixed);
        }
        hr_reader_close(reader);
    }
}

Test(indices, wrong_ones_leave_the_reader_as_it_was)
{
    hr_reader_options options = numbered(TEXT, RECORDS, 2, 16);
    hr_reader *reader = must_open_options(&options);
    cr_assert_eq(hr_reader_set_indices(reader, none, 1, &err), HR_EINVAL);
    assert_contains(err.message, "opened with an indices_array of no numbers");
    hr_reader_close(reader);

    options.indices_array = none;
    reader = must_open_options(&options);
    assert_ok(hr_reader_set_indices(reader, (const int64_t[]){9, 4, 7}, 3, &err), err);
    hr_batch_release(must_next(reader));
    cr_assert_eq(hr_reader_set_indices(reader, (const int64_t[]){RECORDS}, 1, &err), HR_EINVAL);
    cr_assert_eq(hr_reader_set_indices(reader, NULL, 1, &err), HR_EINVAL);
    epoch_field ids = read_epoch(reader, "id");
    cr_assert_eq(ids.samples, 2);
    cr_assert_arr_eq(ids.data, ((const int64_t[]){4, 7}), ids.bytes);
    hr_reader_close(reader);

    options.indices = "1";
    assert_contains(first_failure_of(&options).message, "either indices or indices_array");
}

Test(indices, blocks_that_hold_none_are_not_loaded)
{
    hr_reader_options options = numbered(TEXT, 20000, 1, 64);
    options.shuffle = options.threads = 1;
    options.shuffle_mode = "buffer";
    options.indices = "19000,3";
    hr_reader *reader = must_open_options(&options);
    count_reads();
    cr_assert_eq(read_epoch(reader, "id").samples, 2);
    /* Of some 300 blocks. It has gone on into the next epochs. */
    cr_assert_lt(reads_made, 30);
    hr_reader_close(reader);
}

/* The file's line is the hash of the rest of the epoch, and a state of version 3. */
Test(indices, a_stored_state_goes_on_and_is_written_as_it_was)
{
    hr_reader_options options = numbered(TEXT, RECORDS, 2, 16);
    options.indices = "5,299,5,0,17,5,120,17";
    options.shuffle = 1;
    options.batch_size = 3;
    hr_reader *reader = must_open_options(&options);
    hr_batch_release(must_next(reader));
    char line[1400] = "", own[1400], state[1300];
    snprintf(state, sizeof state, "%s", hr_reader_state(reader, &err));
    hr_reader_close(reader);
    reader = must_open_options(&options);
    assert_ok(hr_reader_restore(reader, state, &err), err);
    snprintf(own, sizeof own, "%lu %s\n", (unsigned long)hash_epoch(reader), state);
    hr_reader_close(reader);

    FILE *golden = fopen(HR_SOURCE_DIR "/tests/pipeline/plan/golden_indices.states", "r");
    cr_assert(golden && fgets(line, sizeof line, golden));
    fclose(golden);
    cr_assert_str_eq(own, line, "%s", own);
}

Test(look_ups_threads, they_run_beside_an_epoch)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 3000, 3, 200);
        options.shuffle = 1;
        options.batch_size = 100;
        options.threads = 3;
        hr_reader *reader = must_open_options(&options);
        hr_batch *batch, *sample;
        for (int step = 0; hr_reader_next(reader, &batch, &err) == HR_OK; step++) {
            assert_ok(hr_reader_sample(reader, int64s(batch, "id")[step], 0, &sample, &err), err);
            cr_assert_eq(hr_batch_size(sample), 1);
            cr_assert_eq(*int64s(sample, "noise"), int64s(batch, "noise")[step]);
            hr_batch_release(sample);
            hr_batch_release(batch);
            if (step != 2) continue;
            assert_ok(hr_reader_collect(reader, "_key", &batch, &err), err);
            cr_assert_eq(hr_batch_size(batch), 3000);
            hr_batch_release(batch);
        }
        cr_assert_eq(hr_reader_get_stats(reader)->samples, 3000);
        hr_reader_close(reader);
    }
}

Test(look_ups, a_record_may_give_several_samples_or_none)
{
    hr_reader_options options = numbered(TEXT, 8, 1, 16);
    options.parser_chain = "plugin(numbers)";
    hr_reader *reader = must_open_options(&options);
    hr_batch *batch;
    for (int64_t id = 0; id < 8; id++) {
        assert_ok(hr_reader_sample(reader, id, 0, &batch, &err), err);
        cr_assert_eq(hr_batch_size(batch), id % 4);
        hr_batch_release(batch);
    }
    cr_assert_eq(hr_reader_collect(reader, "id", &batch, &err), HR_EINVAL);
    cr_assert_null(batch);
    cr_assert_eq(hr_reader_sample(reader, 0, -1, &batch, &err), HR_EINVAL);
    hr_reader_close(reader);
}

Test(look_ups_threads, what_a_chain_leaves_to_a_device_is_done_on_the_host)
{
    static const char *const chains[] = {
        "reshape(2, 4, 3) | normalize(imagenet)",
        "reshape(2, 4, 3) | normalize(imagenet, layout=hwc, dtype=float16)"};
    test_device((test_device_settings){0});
    for (size_t i = 0; i < HR_COUNT(chains); i++) {
        hr_reader_options options = numbered(FIXED, 200, 1, 24);
        options.parser_chain = chains[i];
        uint64_t hashes[2];
        for (int on_device = 0; on_device < 2; on_device++) {
            options.device = on_device ? "test:0" : NULL;
            hr_reader *reader = must_open_options(&options);
            hr_batch *sample;
            assert_ok(hr_reader_sample(reader, 123, 0, &sample, &err), err);
            hr_batch_release(must_next(reader));
            hr_reader_close(reader);
            hashes[on_device] = hash_batch(sample);
            hr_batch_release(sample);
        }
        cr_assert_eq(hashes[0], hashes[1]);
    }
    cr_assert_gt(test_device_count().launches, 0);
}
