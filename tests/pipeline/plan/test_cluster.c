/* Random clusters: every way of sharing, with every way of batching. */
#include "core/base/buf.h"
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "tests/support/numbered.h"

#include <stdio.h>

TestSuite(cluster_threads, .timeout = 600);

enum { MOST_RECORDS = 700, BAD = 23 };
typedef enum grouping { PLAIN, EMITTING, BUCKETS, TOKENS, PACKED, GROUPINGS } grouping;

typedef struct cluster {
    hr_reader_options options;
    grouping grouping;
    int records, empty_batches;
    int seen[MOST_RECORDS]; /* valid rows, or tokens if packed */
} cluster;

static int64_t below(hr_rng *rng, int64_t bound)
{
    return (int64_t)hr_rng_below(rng, (uint64_t)bound);
}

static void draw(hr_rng *rng, cluster *c)
{
    static const char *const chains[GROUPINGS] = {
        "plugin(number, bad=23)", "plugin(numbers, bad=23)", "plugin(number, bad=23)",
        "plugin(number, bad=23)", "plugin(number, bad=23) | select(items)"};
    container kind = (container)below(rng, CONTAINERS);
    c->records = 8 + (int)below(rng, below(rng, 3) ? MOST_RECORDS - 8 : 4);
    c->grouping = below(rng, 2) ? PLAIN : (grouping)below(rng, GROUPINGS);
    hr_reader_options *options = &c->options;
    *options = numbered(kind, c->records, 1 + (int)below(rng, 7), 32);
    options->parser_chain = chains[c->grouping];
    options->on_error = "skip";
    options->shuffle = below(rng, 4) > 0;
    if (options->shuffle && kind != GZIP && !below(rng, 3)) options->shuffle_mode = "global";
    options->buffer_size = 1 + below(rng, 300);
    options->buffer_bytes = below(rng, 2) ? 0 : 500;
    options->split = below(rng, 5) ? NULL : "0:1";
    options->seed = hr_rng_next(rng);
    options->batch_size = 4 + below(rng, 12);
    options->world_size = 1 + below(rng, below(rng, 4) ? 4 : 12);
    options->threads = 1 + below(rng, 3);
    if (c->grouping == BUCKETS) options->bucket_by = "items";
    if (c->grouping == TOKENS) options->batch_tokens = 40;
    if (c->grouping == BUCKETS || c->grouping == TOKENS) options->bucket_size = 30;
    if (c->grouping == PACKED) options->pack_length = 5;
    /* Enough for a rank that gets nearly all. */
    if (c->grouping != PLAIN || below(rng, 2)) options->steps_per_epoch = c->records / 2 + 4;
    options->refill = options->steps_per_epoch && !below(rng, 3);
    options->last_batch = below(rng, 2) ? "short" : NULL;
}

static void count_rows(cluster *c, const hr_batch *batch)
{
    const bool *valid = hr_tensor_data(hr_batch_get(batch, "_valid"));
    c->empty_batches += !hr_batch_size(batch);
    for (int64_t row = 0; row < hr_batch_size(batch); row++) {
        if (!valid[row] && c->options.last_batch) cr_assert_fail("a row is padding");
        if (valid[row] && c->grouping != PACKED) c->seen[int64s(batch, "id")[row]]++;
        for (int64_t at = row * 5; valid[row] && c->grouping == PACKED && at < row * 5 + 5; at++)
            if (((const int32_t *)hr_tensor_data(hr_batch_get(batch, "_segments")))[at])
                c->seen[((const int32_t *)hr_tensor_data(hr_batch_get(batch, "items")))[at]]++;
    }
}

/* Returns the steps of epoch 1. After `stop` of them, `state` gets the state and `*rest` the hash
 * of what follows. */
static int64_t run_rank(cluster *c, int64_t stop, char *state, uint64_t *rest)
{
    hr_error err;
    hr_reader *reader = must_open_options(&c->options);
    assert_ok(hr_reader_set_epoch(reader, 1, &err), err);
    int64_t steps = 0;
    for (hr_batch *batch; hr_reader_next(reader, &batch, NULL) == HR_OK; steps++) {
        count_rows(c, batch);
        hr_batch_release(batch);
        if (steps <= stop) snprintf(state, 1280, "%s", hr_reader_state(reader, NULL));
    }
    if (hr_reader_batches(reader) >= 0) cr_assert_eq(hr_reader_batches(reader), steps);
    assert_ok(hr_reader_set_epoch(reader, 1, &err), err);
    for (int64_t step = 0; step <= HR_MIN(stop, steps - 1); step++) {
        hr_batch *batch;
        assert_ok(hr_reader_next(reader, &batch, &err), err);
        hr_batch_release(batch);
    }
    *rest = hash_epoch(reader);
    *rest = hr_key(*rest, hash_epoch(reader));
    hr_reader_close(reader);
    return steps;
}

static uint64_t hash_after(const hr_reader_options *options, const char *state)
{
    hr_error err;
    hr_reader *reader = must_open_options(options);
    assert_ok(hr_reader_restore(reader, state, &err), err);
    uint64_t hash = hash_epoch(reader);
    hash = hr_key(hash, hash_epoch(reader));
    hr_reader_close(reader);
    return hash;
}

static void check_cluster(int seed, bool cut)
{
    hr_rng rng = {hr_key(2, (uint64_t)seed)};
    cluster c = {0};
    draw(&rng, &c);
    hr_reader_options *options = &c.options;
    if (cut) options->steps_per_epoch = 1 + below(&rng, 12);
    int64_t steps = options->steps_per_epoch, size = options->batch_size * options->world_size;
    if (!steps) steps = (c.records + size - 1) / size;
    int64_t stop = below(&rng, below(&rng, 4) ? c.records / size + 2 : steps + 1);
    char first_state[1280], state[1280];
    for (options->rank = 0; options->rank < options->world_size; options->rank++) {
        uint64_t rest;
        cr_assert_eq(run_rank(&c, stop, state, &rest), steps, "seed %d", seed);
        if (!options->rank) memcpy(first_state, state, sizeof state);
        cr_assert_eq(hash_after(options, state), rest, "seed %d: %s", seed, state);
        cr_assert_eq(hash_after(options, first_state), rest, "seed %d: %s", seed, first_state);
    }
    for (int id = 0; id < c.records; id++) {
        int times = hits(id, BAD)            ? 0
                    : c.grouping == EMITTING ? id % 4
                    : c.grouping == PACKED   ? id % 7
                                             : 1;
        if (cut ? c.seen[id] > times : c.seen[id] != times)
            cr_assert_fail("seed %d: record %d came %d times", seed, id, c.seen[id]);
    }
}

Test(cluster_threads, each_sample_comes_once_in_equal_steps_and_any_state_restores_all)
{
    for (int seed = 0; seed < 60; seed++) check_cluster(seed, false);
}

Test(cluster_threads, an_epoch_that_is_cut_short_repeats_nothing_and_resumes)
{
    for (int seed = 100; seed < 140; seed++) check_cluster(seed, true);
}

/* With 25 to 27 records, the third step of 4 ranks with 3 rows would leave some of them out. */
Test(cluster_threads, a_short_last_step_has_a_row_on_every_rank_and_any_state_restores_all)
{
    for (int variant = 0; variant < 3 * CONTAINERS; variant++) {
        cluster c = {.records = 25 + variant % 3};
        hr_reader_options *options = &c.options;
        *options = numbered((container)(variant / 3), c.records, 2, 32);
        options->shuffle = variant % 3 > 0;
        options->last_batch = "short";
        options->batch_size = 3;
        options->world_size = 4;
        for (int stop = 0; stop < 3; stop++) {
            char first_state[1280], state[1280];
            for (options->rank = 0; options->rank < 4; options->rank++) {
                uint64_t rest;
                cr_assert_eq(run_rank(&c, stop, state, &rest), 3);
                if (!options->rank) memcpy(first_state, state, sizeof state);
                cr_assert_eq(hash_after(options, first_state), rest, "%s", first_state);
            }
        }
        for (int id = 0; id < c.records; id++) cr_assert_eq(c.seen[id], 3);
        cr_assert_eq(c.empty_batches, 0);
    }
}

Test(cluster, a_short_epoch_goes_on_at_another_world_size_with_each_record_once)
{
    for (int variant = 0; variant < 4; variant++) {
        cluster c = {.records = 26 + variant / 2,
                     .options = numbered(FIXED, 26 + variant / 2, 1, 32)};
        hr_reader_options *options = &c.options;
        options->last_batch = "short";
        char state[1280];
        for (int resumed = 0; resumed < 2; resumed++) {
            options->world_size = variant % 2 == resumed ? 4 : 2;
            options->batch_size = 12 / options->world_size;
            for (options->rank = 0; options->rank < options->world_size; options->rank++) {
                hr_reader *reader = must_open_options(options);
                if (resumed) cr_assert_eq(hr_reader_restore(reader, state, NULL), HR_OK);
                hr_batch *batch;
                for (int step = 0; (resumed || step < 2) && !hr_reader_next(reader, &batch, NULL);
                     step++) {
                    count_rows(&c, batch);
                    hr_batch_release(batch);
                }
                if (!resumed) snprintf(state, sizeof state, "%s", hr_reader_state(reader, NULL));
                hr_reader_close(reader);
            }
        }
        for (int id = 0; id < c.records; id++) cr_assert_eq(c.seen[id], 1, "record %d", id);
    }
}

typedef struct counting_consumer {
    hr_task task;
    hr_reader *reader;
    long reads;
} counting_consumer;

static bool count_four_epochs(hr_task *task, int seat)
{
    (void)seat;
    counting_consumer *self = (counting_consumer *)task;
    count_reads();
    for (int epoch = 0; epoch < 4; epoch++) hash_epoch(self->reader);
    self->reads = reads_made;
    atomic_store(&hr_fault_hook, NULL);
    return false;
}

/* The consumer holds the only seat, since how far another thread read ahead would be chance. */
static long reads_of_four_epochs(hr_reader_options options, int64_t ranks)
{
    options.world_size = ranks;
    options.rank = ranks - 1;
    options.context = hr_context_create(1, NULL);
    counting_consumer consumer = {{.run = count_four_epochs}, must_open_options(&options), 0};
    cr_assert(hr_pool_run(options.context, &consumer.task, true, 0));
    hr_reader_close(consumer.reader);
    hr_context_release(options.context);
    return consumer.reads;
}

Test(cluster, a_rank_reads_about_its_share)
{
    for (int variant = 0; variant < 5; variant++) {
        container kind = variant == 4 ? GZIP : variant % 2 ? TEXT : RECORDIO;
        hr_reader_options options = numbered(kind, 8000, 16, 256);
        options.shuffle = 1;
        options.shuffle_mode = variant / 2 == 1 ? "global" : NULL;
        options.buffer_size = 256;
        options.batch_size = 50;
        long all = reads_of_four_epochs(options, 1);
        options.steps_per_epoch = kind == GZIP ? 41 : 0;
        cr_assert_lt(reads_of_four_epochs(options, 4), all / 4 * 3 / 2, "variant %d of %ld",
                     variant, all);
    }
}

Test(cluster, in_file_order_a_rank_reads_only_its_own_large_records)
{
    hr_reader_options options = numbered(TEXT, 120, 2, 300000);
    options.batch_size = 5;
    cr_assert_lt(reads_of_four_epochs(options, 4), 4 * 120 / 4 * 3 / 2);
    options.world_size = 4;
    options.rank = 3;
    epoch_field ids = epoch_ids(options);
    cr_assert_eq(ids.samples, 30);
    for (int64_t i = 0; i < 30; i++) cr_assert_eq(((const int64_t *)ids.data)[i], 4 * i + 3);
}

Test(cluster, sharding_needs_steps_where_they_cannot_be_counted)
{
    hr_reader_options options = numbered(TEXT, 10, 1, 16);
    options.world_size = 2;
    options.batch_tokens = 100;
    assert_contains(first_failure_of(&options).message, "give steps_per_epoch");
}
