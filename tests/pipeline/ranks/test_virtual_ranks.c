/* Whole jobs of ranks, held against the same job at other world sizes. */
#include "core/base/fault.h"
#include "core/base/invariant.h"
#include "pipeline/parts.h"
#include "queues/device/double_buffer.h"
#include "tests/support/numbered.h"

#include <stdio.h>

TestSuite(virtual_ranks, .timeout = 600);
TestSuite(virtual_ranks_threads, .timeout = 600);

enum { MOST_RANKS = 64, STEPS = 24, STATE_BYTES = 8192 };
/* The sanitizers make each thread and each allocation dear. */
enum { SEEDS = HR_CHECKING ? 16 : 120 };

typedef struct state {
    char text[STATE_BYTES];
} state;

typedef struct job {
    hr_reader *readers[MOST_RANKS];
    int64_t size;
} job;

static int64_t below(hr_rng *rng, int64_t bound)
{
    return (int64_t)hr_rng_below(rng, (uint64_t)bound);
}

/* Its `batch_size` is the global one. */
static job open_job(hr_reader_options options, int64_t world_size)
{
    job made = {.size = world_size};
    options.world_size = world_size;
    options.batch_size /= world_size;
    for (options.rank = 0; options.rank < world_size; options.rank++)
        made.readers[options.rank] = must_open_options(&options);
    return made;
}

static void close_job(const job *self)
{
    for (int64_t rank = 0; rank < self->size; rank++) hr_reader_close(self->readers[rank]);
}

static uint64_t add_rows(uint64_t hash, const hr_batch *batch)
{
    hr_arena arena = {0};
    for (int64_t row = 0; row < hr_batch_size(batch); row++)
        for (int field = 0; field < hr_batch_field_count(batch); field++) {
            hr_tensor one;
            if (!strcmp(hr_batch_field_name(batch, field), "_cu_seqlens")) continue;
            if (hr_tensor_sample(hr_batch_field(batch, field), row, &arena, &one, NULL))
                cr_assert_fail();
            const uint8_t *bytes = hr_tensor_data(&one);
            size_t size = (size_t)hr_tensor_count(&one) * hr_dtype_size(one.dtype);
            for (size_t i = 0; i < size; i++) hash = hash * 1099511628211u + bytes[i];
            hash = hr_key(hash, size);
        }
    hr_arena_free(&arena);
    return hash;
}

/* A hash of the global batch, or 0 at the end. Counts the valid ids in `seen`, unless it is NULL.
 */
static uint64_t step(const job *self, int *seen)
{
    uint64_t hash = 1;
    int64_t ended = 0;
    for (int64_t rank = 0; rank < self->size; rank++) {
        hr_batch *batch;
        hr_error err;
        hr_status rc = hr_reader_next(self->readers[rank], &batch, &err);
        if (rc < 0) cr_assert_fail("%s", err.message);
        ended += rc == HR_END;
        if (batch) hash = add_rows(hash, batch);
        for (int64_t row = 0; seen && batch && row < hr_batch_size(batch); row++)
            seen[int64s(batch, "id")[row]] +=
                ((const uint8_t *)hr_tensor_data(hr_batch_get(batch, "_valid")))[row];
        hr_batch_release(batch);
    }
    if (ended && ended != self->size) cr_assert_fail("the ranks took unequal steps");
    return ended ? 0 : hash;
}

static state state_of(hr_reader *reader)
{
    state own;
    snprintf(own.text, sizeof own.text, "%s", hr_reader_state(reader, NULL));
    return own;
}

/* In reverse, since the order must not matter. */
static state join_job(const job *self)
{
    const char *texts[MOST_RANKS];
    size_t size = 1;
    for (int64_t rank = 0; rank < self->size; rank++) {
        texts[self->size - 1 - rank] = hr_reader_state(self->readers[rank], NULL);
        size += strlen(texts[self->size - 1 - rank]);
    }
    state joined;
    hr_error err;
    assert_ok(
        hr_state_join(texts, (size_t)self->size, joined.text, HR_MIN(size, STATE_BYTES), &err),
        err);
    return joined;
}

static void restore_job(const job *self, const char *text)
{
    hr_error err;
    for (int64_t rank = 0; rank < self->size; rank++)
        assert_ok(hr_reader_restore(self->readers[rank], text, &err), err);
}

/* ---- Any world size ---- */

static hr_reader_options draw_order(hr_rng *rng, int count)
{
    container kind = below(rng, 3) ? (container)below(rng, CONTAINERS) : GZIP;
    int files = 1 + (int)below(rng, below(rng, 3) || kind != GZIP ? 4 : 70);
    hr_reader_options options = numbered(kind, count, HR_MIN(files, count), 64);
    options.shuffle = below(rng, 4) > 0;
    if (options.shuffle && kind != GZIP) options.shuffle_mode = below(rng, 3) ? "buffer" : "global";
    options.buffer_size = 1 + below(rng, 100);
    options.buffer_bytes = below(rng, 3) ? 0 : 1 + below(rng, 5000);
    options.seed = hr_rng_next(rng);
    options.virtual_ranks = (const int64_t[]){1, 4, 6, 6}[below(rng, 4)];
    options.batch_size = options.virtual_ranks * (1 + below(rng, 5));
    options.threads = 1;
    return options;
}

static hr_reader_options draw(hr_rng *rng)
{
    bool is_tiny = !below(rng, 5);
    hr_reader_options options = draw_order(rng, is_tiny ? 4 : 30 + (int)below(rng, 1200));
    if (!is_tiny && !below(rng, 6)) options.split = "0.2:0.9";
    if (!is_tiny && !below(rng, 8)) options.limit = 120;
    options.parser_chain = "plugin(number, bad=11, drop=5)";
    options.on_error = "skip";
    int64_t grouping = below(rng, 7), ending = below(rng, grouping < 3 ? 3 : 2);
    if (grouping == 1) options.last_batch = "short";
    if (grouping == 2 && !is_tiny) options.last_batch = "drop";
    if (grouping == 3) options.parser_chain = "plugin(numbers, bad=11)";
    if (grouping == 4) options.parser_chain = "plugin(number, bad=11) | select(items)";
    if (grouping >= 4) options.pack_length = 5 + below(rng, 10);
    if (grouping >= 5) options.pack = grouping == 5 ? "cut" : "whole";
    if (grouping == 6) options.pack_window = 1 + below(rng, 6);
    options.epochs = ending ? 2 : HR_FOREVER;
    if (ending == 1) options.steps_per_epoch = 1 + below(rng, 12);
    if (ending == 1) options.refill = (int)below(rng, 2);
    return options;
}

/* What may differ between two jobs, the world size among it. */
static job open_any_job(hr_reader_options options, hr_rng *rng)
{
    int64_t world_size;
    do world_size = 1 + below(rng, below(rng, 2) ? 2 : options.virtual_ranks);
    while (options.virtual_ranks % world_size);
    options.threads = 1 + below(rng, 3);
    options.prefetch = 1 + below(rng, 3);
    options.memory_limit = below(rng, 3) ? 0 : 1 << 16;
    return open_job(options, world_size);
}

Test(virtual_ranks_threads, any_world_size_gives_the_same_batches_and_goes_on_from_any_other)
{
    for (int seed = 0; seed < SEEDS; seed++) {
        hr_rng rng = {hr_key(16, (uint64_t)seed)};
        hr_reader_options options = draw(&rng);
        int64_t stop = below(&rng, STEPS);
        uint64_t hashes[STEPS];
        state saved;
        job whole = open_job(options, options.virtual_ranks);
        for (int64_t at = 0; at < STEPS; at++) {
            if (at == stop) saved = join_job(&whole);
            hashes[at] = step(&whole, NULL);
        }
        close_job(&whole);

        job first = open_any_job(options, &rng), second = open_any_job(options, &rng);
        for (int64_t at = 0; at < stop; at++)
            cr_assert_eq(step(&first, NULL), hashes[at], "seed %d, step %ld", seed, (long)at);
        cr_assert_str_eq(join_job(&first).text, saved.text, "seed %d", seed);
        /* A reader that is elsewhere goes there too. */
        if (seed % 2) step(&second, NULL);
        restore_job(&second, saved.text);
        cr_assert_str_eq(join_job(&second).text, saved.text, "seed %d", seed);
        for (int64_t at = stop; at < STEPS; at++)
            cr_assert_eq(step(&second, NULL), hashes[at], "seed %d, step %ld", seed, (long)at);
        close_job(&first);
        close_job(&second);
    }
}

Test(virtual_ranks_threads, an_epoch_has_each_record_once)
{
    for (int seed = 0; seed < SEEDS / 2; seed++) {
        hr_rng rng = {hr_key(17, (uint64_t)seed)};
        int count = 1 + (int)below(&rng, seed % 4 ? 900 : 9), seen[900] = {0};
        hr_reader_options options = draw_order(&rng, count);
        options.batch_size *= 8;
        /* Far more steps than are needed, so that no share is cut short. */
        if (seed % 3) options.steps_per_epoch = 3 * count / options.batch_size + 3;
        options.refill = seed % 3 == 2;
        job ranks = open_any_job(options, &rng);
        for (int epoch = 1; epoch <= 2; epoch++) {
            int64_t steps = 0;
            while (step(&ranks, seen)) steps++;
            for (int id = 0; id < count; id++)
                if (seen[id] != epoch)
                    cr_assert_fail("seed %d: %d came %d times", seed, id, seen[id]);
            int64_t told = hr_reader_batches(ranks.readers[0]);
            cr_assert(told < 0 || told == steps, "seed %d", seed);
        }
        close_job(&ranks);
    }
}

Test(virtual_ranks, a_computed_order_is_that_of_so_many_real_ranks)
{
    hr_reader_options options = numbered(FIXED, 100, 2, 16);
    options.shuffle = 1;
    options.batch_size = 12;
    options.threads = 1;
    job real = open_job(options, 4);
    options.virtual_ranks = 4;
    job one = open_job(options, 1);
    for (int at = 0; at < STEPS; at++) cr_assert_eq(step(&one, NULL), step(&real, NULL));
    cr_assert_eq(hr_reader_records(one.readers[0]), 100);
    const hr_reader_stats *stats = hr_reader_get_stats(one.readers[0]);
    cr_assert(stats->batches == 22 && stats->samples == 248 && stats->epoch == 2);
    close_job(&real);
    close_job(&one);
}

Test(virtual_ranks, fewer_records_than_ranks_feed_them_all_and_come_about_equally_often)
{
    for (container kind = 0; kind < CONTAINERS; kind++)
        for (int shuffles = 0; shuffles < 2; shuffles++) {
            hr_reader_options options = numbered(kind, 5, 2, 16);
            options.shuffle = shuffles;
            options.virtual_ranks = options.batch_size = 8;
            options.epochs = HR_FOREVER;
            options.threads = 1;
            int seen[5] = {0};
            job ranks = open_job(options, 2);
            for (int at = 0; at < 30; at++) step(&ranks, seen);
            for (int id = 0; id < 5; id++)
                cr_assert(seen[id] > 36 && seen[id] < 60, "%d", seen[id]);
            close_job(&ranks);
        }
}

Test(virtual_ranks, a_shuffled_global_batch_is_no_run_of_neighbours)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 1000, 1, 16);
        options.shuffle = 1;
        options.shuffle_mode = "buffer";
        options.split = "0:0.9";
        options.virtual_ranks = options.batch_size = 8;
        options.epochs = HR_FOREVER;
        hr_reader *reader = must_open_options(&options);
        int near = 0;
        for (int at = 0; at < 20; at++) {
            hr_batch *batch = must_next(reader);
            const int64_t *ids = int64s(batch, "id");
            for (int row = 1; row < 8; row++) near += llabs(ids[row] - ids[row - 1]) < 30;
            hr_batch_release(batch);
        }
        /* Chance gives 8 of the 140 pairs. */
        cr_assert_lt(near, 25, "%d", near);
        hr_reader_close(reader);
    }
}

Test(virtual_ranks, a_joined_batch_is_padded_and_bounded_as_a_whole)
{
    hr_reader_options options = numbered(FIXED, 100, 1, 16);
    options.virtual_ranks = options.batch_size = 4;
    options.parser_chain = "plugin(number) | pad_sequence(in=items)";
    hr_reader *reader = must_open_options(&options);
    hr_batch *batch = must_next(reader);
    const int32_t padded[] = {0, 0, 0, 1, 0, 0, 2, 2, 0, 3, 3, 3};
    cr_assert_eq(hr_tensor_count(hr_batch_get(batch, "items")), 12);
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(batch, "items")), padded, sizeof padded);
    hr_batch_release(batch);
    hr_reader_close(reader);

    /* The two ranks have the documents of 0, 2 and 4 items, and those of 1 and 3. */
    options.parser_chain = "plugin(number)";
    options.virtual_ranks = options.batch_size = 2;
    options.pack = "cut";
    options.pack_length = 4;
    options.epochs = HR_FOREVER;
    reader = must_open_options(&options);
    batch = must_next(reader);
    const int32_t bounds[] = {0, 2, 4, 5, 8};
    cr_assert_eq(hr_tensor_count(hr_batch_get(batch, "_cu_seqlens")), 5);
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(batch, "_cu_seqlens")), bounds, sizeof bounds);
    hr_batch_release(batch);
    hr_reader_close(reader);
}

/* ---- What it costs ---- */

static atomic_long reads;

static int count_read(hr_fault_site site)
{
    if (site == HR_FAULT_READ) reads++;
    return 0;
}

/* Of a job that is open already. It closes it. */
static long reads_of_steps(const job *self, const char *from, int steps)
{
    if (from) restore_job(self, from);
    reads = 0;
    atomic_store(&hr_fault_hook, count_read);
    while (steps--) step(self, NULL);
    close_job(self);
    atomic_store(&hr_fault_hook, NULL);
    return reads;
}

static hr_reader_options endless(container kind, int count, int files)
{
    hr_reader_options options = numbered(kind, count, files, 64);
    options.shuffle = 1;
    options.buffer_size = 20;
    options.epochs = HR_FOREVER;
    options.threads = 1;
    return options;
}

static hr_reader_options endless_packing(void)
{
    hr_reader_options options = endless(FIXED, 400, 1);
    options.parser_chain = "plugin(number) | select(items)";
    options.pack = "cut";
    options.pack_length = 7;
    options.virtual_ranks = 3;
    options.batch_size = 6;
    options.threads = 3;
    options.prefetch = 2;
    return options;
}

Test(virtual_ranks_threads, ranks_that_pack_write_side_by_side_and_again_after_a_reset)
{
    hr_reader_options options = endless_packing();
    hr_error err;
    hr_pipeline *pipeline;
    assert_ok(hr_pipeline_open(&options, NULL, &pipeline, &err), err);
    hr_stage *stage = hr_pipeline_stage(pipeline);
    /* The first time, it leaves the ranks at unequal steps. */
    for (int64_t taken = 2; taken <= 3; taken++) {
        hr_batch *batch;
        for (int at = 0; at < 5; at++, hr_batch_release(batch))
            assert_ok(hr_stage_next(stage, &batch, &err), err);
        hr_stage_result own[3] = {0};
        for (int64_t rank = 0; rank < taken; rank++) {
            assert_ok(hr_engine_next(pipeline->ranks[rank].engine, 0, &own[rank], &err), err);
            const hr_tensor *first = own->batch->tensors;
            cr_assert_eq(own[rank].batch->tensors->data,
                         (char *)first->data + (size_t)rank * hr_tensor_bytes(first));
        }
        for (int64_t rank = 0; rank < taken; rank++) hr_batch_release(own[rank].batch);
        assert_ok(hr_stage_reset(stage, &(hr_position){0}, &err), err);
    }
    hr_stage_close(stage);
}

Test(virtual_ranks_threads, packed_batches_that_are_kept_stay_as_they_were_across_restores)
{
    job apart = open_job(endless_packing(), 3), joined = open_job(endless_packing(), 1);
    hr_batch *kept[STEPS];
    for (int at = 0; at < STEPS; at++) {
        /* The ranks then keep what they have made ahead. */
        if (at % 5 == 1) restore_job(&joined, state_of(joined.readers[0]).text);
        kept[at] = must_next(joined.readers[0]);
    }
    close_job(&joined);
    for (int at = 0; at < STEPS; at++) {
        cr_assert_eq(add_rows(1, kept[at]), step(&apart, NULL), "step %d", at);
        hr_batch_release(kept[at]);
    }
    close_job(&apart);
}

Test(virtual_ranks, one_process_inflates_a_file_once_for_all_its_ranks)
{
    hr_reader_options options = endless(GZIP, 40000, 2);
    options.virtual_ranks = options.batch_size = 32;
    job all = open_job(options, 1);
    /* Each pass over a file reads at least once. */
    cr_assert_lt(reads_of_steps(&all, NULL, 200), 16);
}

Test(virtual_ranks, resuming_reads_no_compressed_file_that_was_finished)
{
    hr_reader_options options = numbered(GZIP, 1280, 64, 12000);
    options.epochs = HR_FOREVER;
    options.threads = 1;
    options.virtual_ranks = 2;
    options.batch_size = 8;
    job first = open_job(options, 2), second = open_job(options, 1);
    for (int at = 0; at < 120; at++) step(&first, NULL);
    state saved = join_job(&first);
    close_job(&first);
    /* 48 files lie before the position. Reading ahead comes to a few of the others. */
    cr_assert_lt(reads_of_steps(&second, saved.text, 1), 24);
}

Test(virtual_ranks, resuming_parses_nothing_that_was_consumed)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = endless(kind, 16000, 2);
        options.virtual_ranks = 4;
        options.batch_size = 16;
        options.pack_length = 30;
        options.pack = kind % 2 ? "whole" : "cut";
        options.pack_window = kind % 2 ? 8 : 0;
        job first = open_job(options, 4), second = open_job(options, 2);
        for (int at = 0; at < 75; at++) step(&first, NULL);
        state saved = join_job(&first);
        close_job(&first);
        restore_job(&second, saved.text);
        records_parsed = 0;
        step(&second, NULL);
        close_job(&second);
        /* The steps so far took 12,000 records. This is the work ahead. */
        cr_assert_lt(records_parsed, 6000, "%ld", (long)records_parsed);
    }
}

/* ---- States ---- */

static void assert_unjoinable(const char *const *states, size_t count, const char *why)
{
    state joined;
    hr_error err;
    cr_assert_eq(hr_state_join(states, count, joined.text, sizeof joined.text, &err), HR_EINVAL);
    assert_contains(err.message, why);
}

Test(virtual_ranks, states_that_do_not_belong_together_are_refused)
{
    hr_reader_options options = endless(TEXT, 100, 1);
    options.virtual_ranks = options.batch_size = 6;
    job ranks = open_job(options, 3);
    step(&ranks, NULL);
    state a = state_of(ranks.readers[0]), b = state_of(ranks.readers[1]),
          c = state_of(ranks.readers[2]), all = join_job(&ranks);
    assert_unjoinable(NULL, 0, "no state to join");
    assert_unjoinable(HR_NAMES(a.text, c.text), 2, "no state has virtual rank 2 of 6");
    assert_unjoinable(HR_NAMES(a.text, b.text), 2, "no state has virtual rank 4 of 6");
    assert_unjoinable(HR_NAMES(a.text, b.text, c.text, b.text), 4,
                      "the states 1 and 3 both have virtual rank 2");
    assert_unjoinable(HR_NAMES(all.text, c.text), 2, "both have virtual rank 4");
    assert_unjoinable(HR_NAMES(a.text, "{}"), 2, "state 1: \"{}\" is no state");
    hr_error err;
    cr_assert_eq(hr_state_join(HR_NAMES(all.text), 1, b.text, strlen(all.text), &err), HR_EINVAL);
    assert_contains(err.message, "the joined state needs");

    cr_assert_eq(hr_reader_restore(ranks.readers[1], a.text, &err), HR_EINVAL);
    assert_contains(err.message,
                    "virtual ranks 0 to 1, and this reader has 2 to 3; save the states");
    assert_ok(hr_reader_restore(ranks.readers[1], b.text, &err), err);
    step(&ranks, NULL);
    cr_assert_str_eq(hr_reader_previous_state(ranks.readers[2], NULL), c.text);
    c = state_of(ranks.readers[2]);
    assert_unjoinable(HR_NAMES(a.text, b.text, c.text), 3,
                      "state 2 is of step 2 of epoch 0, and state 0 of step 1");

    for (size_t at = 0; all.text[at]; at++) {
        state changed = all;
        changed.text[at] ^= 1;
        cr_assert_eq(hr_reader_restore(ranks.readers[0], changed.text, NULL), HR_EINVAL);
    }
    close_job(&ranks);

    options.seed = 5;
    options.batch_size = 12;
    ranks = open_job(options, 1);
    c = state_of(ranks.readers[0]);
    assert_unjoinable(HR_NAMES(a.text, c.text), 2, "seed is 5 there and 0 here");
    cr_assert_eq(hr_reader_restore(ranks.readers[0], all.text, &err), HR_EINVAL);
    assert_contains(err.message, "global_batch_size is 6 there and 12 here (batch_size times");
    close_job(&ranks);

    options.virtual_ranks = 0;
    ranks = open_job(options, 1);
    assert_unjoinable(HR_NAMES(hr_reader_state(ranks.readers[0], NULL)), 1, "need no joining");
    cr_assert_eq(hr_reader_restore(ranks.readers[0], all.text, &err), HR_EINVAL);
    assert_contains(err.message, "virtual_ranks is 6 there and none here");
    close_job(&ranks);
}

Test(virtual_ranks, what_would_depend_on_the_world_size_is_refused)
{
    hr_reader_options options = numbered(TEXT, 100, 1, 16);
    options.virtual_ranks = 6;
    options.world_size = 4;
    assert_contains(first_failure_of(&options).message, "world_size (4) must divide");
    options.world_size = 2;
    options.batch_size = 4;
    assert_contains(first_failure_of(&options).message, "batch_size (4) must be a multiple of 3");
    options.batch_size = 3;
    options.bucket_by = "items";
    assert_contains(first_failure_of(&options).message, "neither bucket_by nor batch_tokens");
    options.bucket_by = NULL;
    options.indices_array = (const int64_t[]){0};
    assert_contains(first_failure_of(&options).message, "does not go with a sampler");
    options.indices_array = NULL;
    options.world_size = 0;
    options.batch_size = 6;
    options.pack = "cut";
    options.pack_length = 8;
    assert_contains(first_failure_of(&options).message, "give steps_per_epoch or epochs=forever");
    options.epochs = HR_FOREVER;
    options.limit = 5;
    assert_contains(first_failure_of(&options).message, "limit (5) leaves some of the 6");
}

Test(virtual_ranks_threads, a_double_buffer_gives_the_state_of_its_consumer)
{
    hr_reader_options options = endless(GZIP, 500, 2);
    options.virtual_ranks = options.batch_size = 4;
    options.prefetch = 5;
    hr_reader *plain = must_open_options(&options);
    hr_error err;
    hr_pipeline *pipeline;
    hr_stage *stage;
    assert_ok(hr_pipeline_open(&options, &(hr_destination){.allocator = &hr_frugal_allocator},
                               &pipeline, &err),
              err);
    assert_ok(hr_double_buffer_open(hr_pipeline_stage(pipeline),
                                    &(hr_double_buffer_options){.depth = 5}, &stage, &err),
              err);
    for (int at = 0; at < 100; at++) {
        hr_batch *batch, *expected = must_next(plain);
        assert_ok(hr_stage_next(stage, &batch, &err), err);
        cr_assert_eq(hash_batch(batch), hash_batch(expected));
        hr_batch_release(batch);
        hr_batch_release(expected);
        hr_position position = hr_stage_position(stage);
        state own = state_of(plain);
        cr_assert_str_eq(hr_pipeline_write_state(pipeline, &position, &err), own.text);
        if (at % 30) continue;
        assert_ok(hr_pipeline_read_state(pipeline, own.text, &position, &err), err);
        assert_ok(hr_stage_reset(stage, &position, &err), err);
    }
    hr_stage_close(stage);
    hr_reader_close(plain);
}

/* Each line of the file is the hash of the next global batch, and a state of version 4. */
Test(virtual_ranks, the_states_of_version_4_go_on_as_they_did)
{
    FILE *golden = fopen(HR_SOURCE_DIR "/tests/pipeline/ranks/golden.states", "r");
    cr_assert(golden);
    for (int variant = 0; variant < 4; variant++) {
        static const container kinds[] = {FIXED, TEXT, TEXT, TEXT};
        hr_reader_options options = endless(kinds[variant], variant == 1 ? 101 : 1001, 17);
        /* Streams, with no compressor whose bytes the state would depend on. */
        if (variant == 3) options.encoding = "ISO-8859-1";
        if (variant == 3) options.buffer_bytes = 2000;
        options.virtual_ranks = options.batch_size = 4;
        options.pack = "cut";
        options.pack_length = 40;
        job first = open_job(options, 4), second = open_job(options, 2);
        for (int at = 0; at < 30; at++) step(&first, NULL);
        state line = {""}, written = join_job(&first);
        char *text;
        cr_assert(fgets(line.text, sizeof line.text, golden));
        line.text[strcspn(line.text, "\n")] = '\0';
        uint64_t hash = strtoull(line.text, &text, 10);
        cr_assert_str_eq(written.text, text + 1);
        restore_job(&second, text);
        cr_assert_eq(step(&second, NULL), hash);
        close_job(&first);
        close_job(&second);
    }
    fclose(golden);
}
