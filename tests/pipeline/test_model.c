/* Random readers, compared with a plain model of batching, skips, shards and positions. */
#include "core/base/buf.h"
#include "core/random/rng.h"
#include "tests/support/numbered.h"

#include <stdio.h>

typedef struct scenario {
    hr_reader_options options;
    int64_t bad, drop;
    bool emits;
    int64_t records; /* of an epoch without a split */
    bool in_ranges;  /* each rank has an order of its own */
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
    s->records = options->limit ? options->limit : count;
    s->in_ranges = (kind == TEXT || kind == RECORDIO) && options->shuffle && !options->split &&
                   !(options->shuffle_mode && strcmp(options->shuffle_mode, "global") == 0);
}

static void draw_batching(hr_rng *rng, scenario *s)
{
    static const char *const last[] = {"keep", "drop", "pad"};
    hr_reader_options *options = &s->options;
    s->bad = below(rng, 2) ? 2 + below(rng, 40) : 0;
    s->drop = below(rng, 2) ? 2 + below(rng, 9) : 0;
    s->emits = below(rng, 4) == 0;
    snprintf(s->chain, sizeof s->chain, "plugin(number%s, bad=%ld, drop=%ld)", s->emits ? "s" : "",
             (long)s->bad, (long)s->drop);
    options->parser_chain = s->chain;
    options->on_error = "skip";
    options->batch_size = 1 + below(rng, below(rng, 2) ? 5 : 200);
    options->last_batch = last[below(rng, 3)];
    options->world_size = s->emits || below(rng, 2) ? 0 : 1 + below(rng, 5);
    options->rank = options->world_size ? below(rng, options->world_size) : 0;
    s->in_ranges &= options->world_size > 1;
    options->threads = 1 + below(rng, 7);
    options->prefetch = 1 + below(rng, 4);
    options->memory_limit = below(rng, 3) ? 0 : 1 + below(rng, 100000);
    options->buffer_type = below(rng, 2) ? "mmap" : "read";
}

static void add(hr_buf *rows, int64_t id, uint64_t noise)
{
    if (!hr_buf_append(rows, &(model_row){id, noise}, sizeof(model_row))) cr_assert_fail();
}

/* The rows that the scenario should give, from one epoch of the plain reader. */
static void expect(const scenario *s, hr_reader *plain, hr_buf *rows)
{
    const hr_reader_options *options = &s->options;
    int64_t ranks = options->world_size, size = options->batch_size, position = 0;
    rows->size = 0;
    for (hr_batch *batch; hr_reader_next(plain, &batch, NULL) == HR_OK; position++) {
        int64_t id = *int64s(batch, "id");
        uint64_t noise = (uint64_t)*int64s(batch, "noise");
        bool good = !hits(id, s->bad) && !hits(id, s->drop);
        if (s->in_ranges) good &= *(const bool *)hr_tensor_data(hr_batch_get(batch, "_valid"));
        hr_batch_release(batch);
        if (s->in_ranges || (ranks && position % ranks == options->rank))
            add(rows, good ? id : -1, noise);
        for (int i = 0; !ranks && good && i < (s->emits ? id % 4 : 1); i++) add(rows, id, noise);
    }
    int64_t have = (int64_t)HR_BUF_COUNT(*rows, model_row);
    if (s->in_ranges) position = s->records;
    int64_t units = ranks ? position : have, step = size * HR_MAX(ranks, 1);
    if (strcmp(options->last_batch, "drop") == 0)
        rows->size = (size_t)(units / step * size) * sizeof(model_row);
    else if (ranks || strcmp(options->last_batch, "pad") == 0)
        for (; have < (units + step - 1) / step * size; have++) add(rows, -1, 0);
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
        if (hr_batch_size(batch) != HR_MIN(left, s->options.batch_size))
            cr_assert_fail("seed %d: a batch of %ld", seed, (long)hr_batch_size(batch));
        for (int64_t i = 0; i < hr_batch_size(batch); i++, left--)
            if (!row_matches(s, batch, i, *expected++))
                cr_assert_fail("seed %d: wrong row, %ld from the end", seed, (long)left);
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
    simple.rank = s.in_ranges ? s.options.rank : 0;
    simple.world_size = s.in_ranges ? s.options.world_size : 0;
    hr_reader *plain = must_open_options(&simple);
    hr_stage *stage = must_open_stage(&s.options);
    hr_buf rows = {0};
    for (int epoch = 0; epoch < 3; epoch++) {
        expect(&s, plain, &rows);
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
}

Test(model_threads, random_readers_match_a_plain_model, .timeout = 600)
{
    for (int seed = 0; seed < 250; seed++) check_scenario(seed);
}
