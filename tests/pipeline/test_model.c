/* Random readers, compared with a plain model of batching, skips, shards and positions.
 *
 * The order comes from plain readers: one thread, a record a batch, nothing skipped. Those are held
 * to what the manual promises of an order, without a word on how the library shuffles or shards. */
#include "core/base/buf.h"
#include "core/random/rng.h"
#include "tests/support/numbered.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_RANKS 5
#define END_OF_BATCH (-2)

typedef struct scenario {
    hr_reader_options options;
    int64_t bad, drop;
    bool emits;
    int64_t count;   /* of records in the files */
    int64_t records; /* of an epoch, on all ranks */
    char chain[80];
} scenario;

typedef struct model_row {
    int64_t id; /* -1 for a row that is not valid */
    uint64_t noise;
} model_row;

static int64_t below(hr_rng *rng, int64_t bound)
{
    return (int64_t)hr_rng_below(rng, (uint64_t)bound);
}

static void draw_order(hr_rng *rng, scenario *s)
{
    hr_reader_options *options = &s->options;
    container kind = (container)below(rng, CONTAINERS);
    int count = 8 + (int)below(rng, below(rng, 2) ? 60 : 3000);
    *options = numbered(kind, count, 1 + (int)below(rng, 5), 16 << below(rng, 6));
    options->shuffle = below(rng, 3) > 0;
    if (options->shuffle && below(rng, 2))
        options->shuffle_mode = kind == GZIP || below(rng, 2) ? "buffer" : "global";
    options->buffer_size = below(rng, 2) ? 1 + below(rng, 500) : 0;
    options->buffer_bytes = below(rng, 3) ? 0 : 1 + below(rng, 20000);
    options->split = below(rng, 4) ? NULL : "0.2:0.9";
    options->limit = below(rng, 4) ? 0 : 1 + below(rng, count);
    options->seed = hr_rng_next(rng);
    s->count = count;
    s->records = options->split ? llround(0.9 * count) - llround(0.2 * count) : count;
    if (options->limit) s->records = HR_MIN(s->records, options->limit);
}

static void draw_batching(hr_rng *rng, scenario *s)
{
    static const char *const last[] = {"keep", "drop", "pad", "short"};
    hr_reader_options *options = &s->options;
    s->bad = below(rng, 2) ? 2 + below(rng, 40) : 0;
    s->drop = below(rng, 2) ? 2 + below(rng, 9) : 0;
    s->emits = below(rng, 4) == 0;
    snprintf(s->chain, sizeof s->chain, "plugin(number%s, bad=%ld, drop=%ld)", s->emits ? "s" : "",
             (long)s->bad, (long)s->drop);
    options->parser_chain = s->chain;
    options->on_error = "skip";
    options->batch_size = 1 + below(rng, below(rng, 2) ? 5 : 200);
    options->last_batch = last[below(rng, 4)];
    options->world_size = s->emits || below(rng, 2) ? 0 : 1 + below(rng, MOST_RANKS);
    options->rank = options->world_size ? below(rng, options->world_size) : 0;
    options->refill = options->world_size && !below(rng, 3);
    if (options->refill)
        options->steps_per_epoch =
            1 + below(rng, 2 + s->records / options->world_size / options->batch_size);
    options->threads = 1 + below(rng, 7);
    options->prefetch = 1 + below(rng, 4);
    options->memory_limit = below(rng, 3) ? 0 : 1 + below(rng, 100000);
    options->buffer_type = below(rng, 2) ? "mmap" : "read";
}

static void add(hr_buf *rows, int64_t id, uint64_t noise)
{
    if (!hr_buf_append(rows, &(model_row){id, noise}, sizeof(model_row))) cr_assert_fail();
}

static int64_t count_of(const hr_buf *rows)
{
    return (int64_t)HR_BUF_COUNT(*rows, model_row);
}

/* The valid rows of a plain reader's next epoch. */
static void read_order(hr_reader *plain, hr_buf *order)
{
    order->size = 0;
    for (hr_batch *batch; hr_reader_next(plain, &batch, NULL) == HR_OK; hr_batch_release(batch)) {
        const hr_tensor *valid = hr_batch_get(batch, "_valid");
        if (!valid || *(const bool *)hr_tensor_data(valid))
            add(order, *int64s(batch, "id"), (uint64_t)*int64s(batch, "noise"));
    }
}

/* Together, the orders have as many records as an epoch, and none twice. */
static void check_distinct(const scenario *s, const hr_buf *orders, int64_t count, int seed)
{
    bool *seen = calloc((size_t)s->count, sizeof *seen);
    int64_t distinct = 0, rows = 0;
    for (const hr_buf *order = orders; order < orders + count; order++) {
        for (int64_t i = 0; i < count_of(order); i++, rows++) {
            int64_t id = HR_BUF_ITEMS(*order, model_row)[i].id;
            if (id < 0 || id >= s->count || seen[id]) continue;
            seen[id] = true;
            distinct++;
        }
    }
    free(seen);
    cr_assert(rows == s->records && distinct == s->records, "seed %d: %ld of %ld rows are distinct",
              seed, (long)distinct, (long)rows);
}

static void check_whole_order(const scenario *s, const hr_buf *whole, int seed)
{
    check_distinct(s, whole, 1, seed);
    if (s->options.shuffle) return;
    const model_row *rows = HR_BUF_ITEMS(*whole, model_row);
    for (int64_t i = 0; i < count_of(whole); i++) {
        bool in_file_order = s->options.split ? !i || rows[i].id > rows[i - 1].id : rows[i].id == i;
        if (!in_file_order) cr_assert_fail("seed %d: row %ld is out of order", seed, (long)i);
    }
}

/* Ranks get equal parts, and a record has the same draws on any of them. In file order and under
 * the global shuffle, they take the records of the whole order in turn. */
static void check_shards(const scenario *s, const hr_buf *whole, const hr_buf *shards, int seed)
{
    const hr_reader_options *options = &s->options;
    int64_t ranks = options->world_size;
    check_distinct(s, shards, ranks, seed);
    bool in_turn = !options->shuffle ||
                   (options->shuffle_mode && strcmp(options->shuffle_mode, "global") == 0);
    const model_row *all = HR_BUF_ITEMS(*whole, model_row);
    const model_row **by_id = calloc((size_t)s->count, sizeof(model_row *));
    for (int64_t i = 0; i < count_of(whole); i++) by_id[all[i].id] = &all[i];
    for (int64_t rank = 0; rank < ranks; rank++) {
        cr_assert_eq(count_of(&shards[rank]), (s->records + ranks - 1 - rank) / ranks, "seed %d",
                     seed);
        for (int64_t i = 0; i < count_of(&shards[rank]); i++) {
            model_row row = HR_BUF_ITEMS(shards[rank], model_row)[i];
            const model_row *same = by_id[row.id];
            /* Under a limit, ranks with orders of their own may reach other records. */
            bool agrees = same ? same->noise == row.noise : options->limit > 0;
            if (!agrees || (in_turn && same != &all[i * ranks + rank]))
                cr_assert_fail("seed %d: row %ld of rank %ld", seed, (long)i, (long)rank);
        }
    }
    free((void *)by_id);
}

static bool last_batch_is(const scenario *s, const char *choice)
{
    return strcmp(s->options.last_batch, choice) == 0;
}

/* A place for each row, from the rank's order. A record that is left out may keep its place. */
static void list_places(const scenario *s, const hr_buf *order, hr_buf *places)
{
    bool keeps_places = s->options.world_size && !s->options.refill;
    for (int64_t position = 0; position < count_of(order); position++) {
        model_row row = HR_BUF_ITEMS(*order, model_row)[position];
        bool good = !hits(row.id, s->bad) && !hits(row.id, s->drop);
        if (keeps_places) add(places, good ? row.id : -1, row.noise);
        for (int i = 0; !keeps_places && good && i < (s->emits ? row.id % 4 : 1); i++)
            add(places, row.id, row.noise);
    }
}

/* The batches that the scenario should give, each as its rows and then END_OF_BATCH. */
static void expect(const scenario *s, const hr_buf *order, hr_buf *rows)
{
    const hr_reader_options *options = &s->options;
    hr_buf places = {0};
    list_places(s, order, &places);
    int64_t size = options->batch_size, ranks = options->refill ? 0 : options->world_size;
    int64_t units = ranks ? s->records : count_of(&places), step = size * HR_MAX(ranks, 1);
    bool drops = last_batch_is(s, "drop"), shortens = last_batch_is(s, "short");
    int64_t have = drops ? units / step * size : count_of(&places);
    int64_t steps =
        options->refill ? options->steps_per_epoch : (units + (drops ? 0 : step - 1)) / step;
    bool pads = options->world_size ? !shortens : last_batch_is(s, "pad");
    /* Rather than leave a rank without a row, the last step takes the last record of each. */
    bool moves = shortens && size > 1 && units > ranks && units % step && units % step < ranks;
    rows->size = 0;
    for (int64_t batch = 0, at = 0; batch < steps; batch++) {
        int64_t end = moves && batch == steps - 2 ? have - 1 : at + size;
        for (; at < end; at++) {
            model_row row = at < have ? HR_BUF_ITEMS(places, model_row)[at] : (model_row){-1, 0};
            if (row.id >= 0 || pads) add(rows, row.id, row.noise);
        }
        add(rows, END_OF_BATCH, 0);
    }
    hr_buf_free(&places);
}

static bool row_matches(const scenario *s, const hr_batch *batch, int64_t i, model_row row)
{
    const hr_tensor *valid = hr_batch_get(batch, "_valid"), *items = hr_batch_get(batch, "items");
    const int64_t *offsets = hr_tensor_lod(items, 0, NULL);
    int64_t id = int64s(batch, "id")[i];
    if (offsets[i + 1] - offsets[i] != id % 7 || hits(id, s->bad) || hits(id, s->drop))
        return false;
    for (int64_t at = offsets[i]; at < offsets[i + 1]; at++)
        if (((const int32_t *)hr_tensor_data(items))[at] != id) return false;
    if (valid && !((const bool *)hr_tensor_data(valid))[i]) return row.id < 0;
    return id == row.id && (s->emits || (uint64_t)int64s(batch, "noise")[i] == row.noise);
}

/* Now and then the stage is replaced by a new one, which goes on from its position. */
static void check_epoch(scenario *s, hr_stage **stage, const hr_buf *rows, hr_rng *rng, int seed)
{
    const model_row *expected = HR_BUF_ITEMS(*rows, model_row);
    int64_t left = (int64_t)HR_BUF_COUNT(*rows, model_row);
    hr_error err = {0};
    for (hr_batch *batch; hr_stage_next(*stage, &batch, &err) == HR_OK; hr_batch_release(batch)) {
        int64_t size = 0;
        while (size < left && expected[size].id != END_OF_BATCH) size++;
        if (!left || hr_batch_size(batch) != size)
            cr_assert_fail("seed %d: a batch of %ld", seed, (long)hr_batch_size(batch));
        for (int64_t i = 0; i < hr_batch_size(batch); i++, left--)
            if (!row_matches(s, batch, i, *expected++))
                cr_assert_fail("seed %d: wrong row, %ld from the end", seed, (long)left);
        expected++;
        left--;
        if (below(rng,
                  left ? 2 + (int64_t)HR_BUF_COUNT(*rows, model_row) / s->options.batch_size : 2))
            continue;
        hr_position position = hr_stage_position(*stage);
        hr_stage_close(*stage);
        s->options.threads = 1 + below(rng, 4);
        *stage = must_open_stage(&s->options);
        assert_ok(hr_stage_reset(*stage, &position, &err), err);
    }
    cr_assert(!err.status && !left, "seed %d: %ld rows are missing; %s", seed, (long)left,
              err.message);
}

static void check_scenario(int seed)
{
    hr_rng rng = {hr_key(1, (uint64_t)seed)};
    scenario s = {0};
    draw_order(&rng, &s);
    hr_reader_options simple = s.options;
    draw_batching(&rng, &s);
    simple.threads = 1;
    hr_reader *plain = must_open_options(&simple), *plain_ranks[MOST_RANKS];
    int64_t ranks = s.options.world_size;
    simple.world_size = ranks;
    for (simple.rank = 0; simple.rank < ranks; simple.rank++)
        plain_ranks[simple.rank] = must_open_options(&simple);
    /* A rank that refills may get another share. plan/test_cluster.c holds those shares. */
    simple.rank = s.options.rank;
    simple.refill = s.options.refill;
    simple.steps_per_epoch = s.options.refill ? s.count : 0;
    hr_reader *plain_own = must_open_options(&simple);
    hr_stage *stage = must_open_stage(&s.options);
    hr_buf whole = {0}, shards[MOST_RANKS] = {0}, own = {0}, rows = {0};
    for (int epoch = 0; epoch < 3; epoch++) {
        read_order(plain, &whole);
        check_whole_order(&s, &whole, seed);
        for (int64_t rank = 0; rank < ranks; rank++) read_order(plain_ranks[rank], &shards[rank]);
        if (ranks) check_shards(&s, &whole, shards, seed);
        if (s.options.refill) read_order(plain_own, &own);
        const hr_buf *order = ranks ? &shards[s.options.rank] : &whole;
        expect(&s, s.options.refill ? &own : order, &rows);
        check_epoch(&s, &stage, &rows, &rng, seed);
    }
    hr_batch *batch;
    cr_assert_geq(hr_stage_next(stage, &batch, NULL), HR_OK);
    hr_batch_release(batch);
    assert_ok(hr_stage_reset(stage, &(hr_position){.epoch = 2}, NULL), (hr_error){0});
    check_epoch(&s, &stage, &rows, &rng, seed);
    hr_buf_free(&rows);
    hr_stage_close(stage);
    hr_reader_close(plain);
    hr_reader_close(plain_own);
    hr_buf_free(&whole);
    hr_buf_free(&own);
    for (int64_t rank = 0; rank < ranks; rank++) {
        hr_reader_close(plain_ranks[rank]);
        hr_buf_free(&shards[rank]);
    }
}

Test(model_threads, random_readers_match_a_plain_model, .timeout = 600)
{
    for (int seed = 0; seed < 300; seed++) check_scenario(seed);
}
