/* Ranks that refill their batches and never end, against their plain orders. */
#include "core/base/buf.h"
#include "core/random/rng.h"
#include "pipeline/engine/planner.h"
#include "tests/support/numbered.h"

#include <stdio.h>

TestSuite(refill_threads, .timeout = 600);

enum { STEPS = 40, BAD = 11, DROP = 3 };

static int64_t below(hr_rng *rng, int64_t bound)
{
    return (int64_t)hr_rng_below(rng, (uint64_t)bound);
}

static hr_reader_options draw(hr_rng *rng)
{
    container kind = (container)below(rng, CONTAINERS);
    hr_reader_options options =
        numbered(kind, 30 + (int)below(rng, 200), 1 + (int)below(rng, 4), 32);
    options.shuffle = below(rng, 4) > 0;
    if (options.shuffle && kind != GZIP && below(rng, 2)) options.shuffle_mode = "global";
    options.buffer_size = 1 + below(rng, 100);
    options.seed = hr_rng_next(rng);
    options.world_size = below(rng, 2) ? 2 : 4;
    options.batch_size = 1 + below(rng, below(rng, 2) ? 8 : 120);
    options.threads = 1 + below(rng, 4);
    options.prefetch = 1 + below(rng, 3);
    options.parser_chain = "plugin(number, bad=11, drop=3)";
    options.on_error = "skip";
    options.epochs = HR_FOREVER;
    options.refill = 1;
    return options;
}

/* The good ids of a rank, epoch after epoch from epoch 2, read one at a time with none left out. */
static hr_buf good_ids(hr_reader_options options, int64_t count)
{
    hr_buf ids = {0};
    options.parser_chain = "plugin(number)";
    options.batch_size = 1;
    hr_reader *reader = must_open_options(&options);
    cr_assert_eq(hr_reader_set_epoch(reader, 2, NULL), HR_OK);
    while ((int64_t)HR_BUF_COUNT(ids, int64_t) < count) {
        hr_batch *batch = must_next(reader);
        int64_t id = *int64s(batch, "id");
        if (!hits(id, BAD) && !hits(id, DROP) && !hr_buf_append(&ids, &id, sizeof id))
            cr_assert_fail();
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return ids;
}

/* Takes STEPS batches from epoch 2. `state` is that after `stop` of them, and the result is the
 * hash of the rest. `ids` may be NULL. */
static uint64_t run(const hr_reader_options *options, const int64_t *ids, int64_t stop, char *state)
{
    hr_reader *reader = must_open_options(options);
    cr_assert_eq(hr_reader_set_epoch(reader, 2, NULL), HR_OK);
    uint64_t hash = 0;
    for (int64_t step = 0, size = options->batch_size; step < STEPS; step++) {
        if (step == stop) snprintf(state, 1280, "%s", hr_reader_state(reader, NULL));
        hr_batch *batch = must_next(reader);
        cr_assert_eq(hr_batch_size(batch), size);
        cr_assert_null(memchr(hr_tensor_data(hr_batch_get(batch, "_valid")), 0, (size_t)size));
        if (ids)
            cr_assert_arr_eq(int64s(batch, "id"), ids + step * size, (size_t)size * sizeof *ids);
        if (step >= stop) hash = hr_key(hash, hash_batch(batch));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return hash;
}

static uint64_t hash_after(const hr_reader_options *options, const char *state, int64_t steps)
{
    hr_error err;
    hr_reader *reader = must_open_options(options);
    assert_ok(hr_reader_restore(reader, state, &err), err);
    uint64_t hash = 0;
    while (steps--) {
        hr_batch *batch = must_next(reader);
        hash = hr_key(hash, hash_batch(batch));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return hash;
}

static void check_ranks(hr_reader_options options, int64_t stop, int seed)
{
    char first_state[1280], state[1280];
    bool in_order = !options.bucket_by && !options.pack_length;
    for (options.rank = 0; options.rank < options.world_size; options.rank++) {
        hr_buf ids = in_order ? good_ids(options, STEPS * options.batch_size) : (hr_buf){0};
        uint64_t rest = run(&options, HR_BUF_ITEMS(ids, int64_t), stop, state);
        hr_buf_free(&ids);
        if (!options.rank) memcpy(first_state, state, sizeof state);
        cr_assert_eq(hash_after(&options, state, STEPS - stop), rest, "seed %d: %s", seed, state);
        cr_assert_eq(hash_after(&options, first_state, STEPS - stop), rest, "seed %d", seed);
    }
}

Test(refill_threads, batches_are_full_and_real_across_epochs_and_any_state_restores_all)
{
    for (int seed = 0; seed < 30; seed++) {
        hr_rng rng = {hr_key(3, (uint64_t)seed)};
        hr_reader_options options = draw(&rng);
        if (seed % 5 == 3) {
            options.bucket_by = "items";
            options.bucket_size = 1 + below(&rng, 300);
        } else if (seed % 5 == 4) {
            options.parser_chain = "plugin(number, bad=11, drop=3) | select(items)";
            options.pack_length = 1 + below(&rng, 9);
        }
        check_ranks(options, below(&rng, STEPS), seed);
    }
}

Test(refill_threads, a_rank_without_samples_fails_and_does_not_hang)
{
    hr_reader_options options = numbered(FIXED, 10, 1, 16);
    options.parser_chain = "plugin(number, drop=2)";
    options.epochs = HR_FOREVER;
    options.refill = 1;
    options.rank = 1;
    options.world_size = 2;
    assert_contains(first_failure_of(&options).message, "gave this rank no sample");
    options.rank = 11;
    options.world_size = 12;
    assert_contains(first_failure_of(&options).message, "gave this rank no sample");
}

/* A rank without records never fills its batch. While a commit was held up, another thread would
 * plan empty epochs until memory ran out. */
Test(refill, a_begun_batch_is_planned_no_further_ahead_than_the_depth)
{
    hr_selection selection = {.shuffle = HR_SHUFFLE_GLOBAL};
    hr_planner planner = {.order = hr_order_create(&selection, 2, (hr_working_memory){0}),
                          .ahead.depth = 4,
                          .lends = true,
                          .room = 1,
                          .epoch = 4};
    cr_assert(hr_planner_has_run(&planner, 0, 0, false));
    planner.epoch++;
    cr_assert_not(hr_planner_has_run(&planner, 0, 0, false));
    cr_assert(hr_planner_has_run(&planner, 0, 1, false));
    hr_order_free(planner.order);
}

Test(refill, it_needs_equal_steps_and_is_part_of_a_state)
{
    hr_reader_options options = numbered(FIXED, 10, 1, 16);
    options.world_size = 2;
    options.refill = 1;
    assert_contains(first_failure_of(&options).message, "steps_per_epoch or epochs=forever");
    options.steps_per_epoch = 3;
    hr_reader *with = must_open_options(&options);
    options.refill = 0;
    hr_reader *without = must_open_options(&options);
    hr_error err;
    cr_assert_eq(hr_reader_restore(without, hr_reader_state(with, NULL), &err), HR_EINVAL);
    assert_contains(err.message, "refill is true there and false here");
    hr_reader_close(with);
    hr_reader_close(without);
}
