/* Commits only choose rows, and collating copies them, in any order. And what the pools keep. */
#include "queues/batch/batcher.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>

enum { RUNS = 12, RUN_ROWS = 5, ROWS = RUNS * RUN_ROWS, BATCH = 12, WINDOW = 700, FILL = -1 };
enum { LONGEST = 5000 }; /* more than one digit of the sort */

typedef struct rig {
    hr_column_type type;
    hr_layout layout;
    hr_batching batching;
    hr_batcher *batcher;
    hr_buf deliveries;
    hr_host_batch *runs[RUNS];
} rig;

/* With ties, and with empty rows. */
static int64_t length_of(int64_t row)
{
    return row % 9 == 4 ? 0 : (int64_t)(hr_mix((uint64_t)(row % 40)) % LONGEST);
}

static int32_t element(int64_t row, int64_t at)
{
    return (int32_t)(row * LONGEST + at + 1);
}

static void add_zeros(hr_rows *rows, int64_t length)
{
    void *zeros = calloc((size_t)length + 1, sizeof(int32_t));
    hr_value value = {.data = zeros, .size = (size_t)length * sizeof(int32_t), .shape = {length}};
    cr_assert(zeros && hr_column_add(rows->columns, rows->layout->types, &value));
    rows->count++;
    free(zeros);
}

static void commit(rig *r, hr_run *run)
{
    hr_error err;
    cr_assert_eq(hr_batcher_commit(r->batcher, run, &r->deliveries, &err), HR_COMMIT_DONE);
    hr_run_clear(run);
}

/* The rows are all zeros while they are committed, so whatever a commit copied would be wrong. */
static void commit_zeros(rig *r)
{
    for (int i = 0; i < RUNS; i++) {
        hr_run run = {.start.records = (int64_t)i * RUN_ROWS,
                      .positions = RUN_ROWS,
                      .records = RUN_ROWS,
                      .parsed = hr_batch_pool_take(hr_batcher_run_pool(r->batcher), 0)};
        for (int row = 0; row < RUN_ROWS; row++)
            add_zeros(hr_run_rows(&run), length_of(run.start.records + row));
        r->runs[i] = hr_host_batch_retain(run.parsed);
        commit(r, &run);
    }
    commit(r, &(hr_run){.status = HR_END});
}

static void write_elements(rig *r)
{
    for (int i = 0; i < RUNS; i++) {
        int32_t *to = HR_BUF_ITEMS(r->runs[i]->rows.columns->values.rows, int32_t);
        for (int row = i * RUN_ROWS; row < (i + 1) * RUN_ROWS; row++)
            for (int64_t at = 0; at < length_of(row); at++) *to++ = element(row, at);
        hr_host_batch_release(r->runs[i]);
    }
}

/* Returns the number of batches, which it has collated from the last to the first. */
static int64_t make_batches(rig *r, hr_batching batching, const hr_padding *fill)
{
    *r = (rig){.type = hr_column_type_of(&(hr_field){"ids", HR_INT32, 1, {HR_VARIES}, 1}, fill),
               .layout = {&r->type, 1},
               .batching = batching};
    r->batching.batch_size = BATCH;
    r->batching.epochs = r->batching.stride = 1;
    r->batcher =
        hr_batcher_create(&(hr_batcher_options){.batching = &r->batching, .layout = &r->layout});
    cr_assert(r->batcher);
    hr_batcher_seek(r->batcher, &(hr_position){0});
    commit_zeros(r);
    write_elements(r);
    int64_t batches = (int64_t)HR_BUF_COUNT(r->deliveries, hr_delivery) - 1;
    for (int64_t i = batches - 1; i >= 0; i--) {
        hr_delivery *delivery = &HR_BUF_ITEMS(r->deliveries, hr_delivery)[i];
        cr_assert_eq(delivery->state, HR_BATCH_DRAFTED);
        cr_assert(hr_batcher_collate(r->batcher, &delivery->draft, 0));
    }
    cr_assert_eq(hr_batch_pool_weigh(hr_batcher_run_pool(r->batcher)).used, 0);
    return batches;
}

static const hr_tensor *tensor_of(const rig *r, int64_t batch, int field)
{
    return &HR_BUF_ITEMS(r->deliveries, hr_delivery)[batch].draft.host_batch->batch.tensors[field];
}

static void close_rig(rig *r)
{
    for (size_t i = 0; i < HR_BUF_COUNT(r->deliveries, hr_delivery); i++)
        hr_delivery_discard(&HR_BUF_ITEMS(r->deliveries, hr_delivery)[i]);
    hr_buf_free(&r->deliveries);
    hr_batcher_free(r->batcher);
}

static bool holds_row(const int32_t *values, int64_t row)
{
    for (int64_t at = 0; at < length_of(row); at++)
        if (values[at] != element(row, at)) return false;
    return true;
}

static void assert_ragged_row(const rig *r, int64_t place, int64_t row)
{
    const hr_tensor *ids = tensor_of(r, place / BATCH, 0);
    const int64_t *offsets = ids->lod[0].items + place % BATCH;
    cr_assert_eq(offsets[1] - offsets[0], length_of(row));
    cr_assert(holds_row((int32_t *)ids->data + offsets[0], row));
}

Test(drafts, ragged_rows_are_copied_when_collated)
{
    rig r;
    cr_assert_eq(make_batches(&r, (hr_batching){0}, NULL), ROWS / BATCH);
    for (int row = 0; row < ROWS; row++) assert_ragged_row(&r, row, row);
    close_rig(&r);
}

Test(drafts, rows_are_padded_when_collated)
{
    rig r;
    hr_padding padding = {0};
    memcpy(padding.element, &(int32_t){FILL}, sizeof(int32_t));
    cr_assert_eq(make_batches(&r, (hr_batching){0}, &padding), ROWS / BATCH);
    for (int row = 0; row < ROWS; row++) {
        const hr_tensor *ids = tensor_of(&r, row / BATCH, 0);
        const int32_t *values = (int32_t *)ids->data + row % BATCH * ids->shape[1];
        cr_assert(holds_row(values, row));
        cr_assert(length_of(row) == ids->shape[1] || values[ids->shape[1] - 1] == FILL);
    }
    close_rig(&r);
}

/* Buckets end inside runs, and the last is short. */
Test(drafts, a_bucket_is_sorted_by_length_with_ties_as_they_came)
{
    enum { BUCKET = 4 * BATCH };
    rig r;
    cr_assert_eq(make_batches(&r, (hr_batching){.bucket_size = BUCKET}, NULL), ROWS / BATCH);
    for (int row = 0; row < ROWS; row++) {
        int first = row / BUCKET * BUCKET, place = first;
        for (int other = first; other < HR_MIN(first + BUCKET, ROWS); other++)
            place += length_of(other) < length_of(row) ||
                     (length_of(other) == length_of(row) && other < row);
        assert_ragged_row(&r, place, row);
    }
    close_rig(&r);
}

static bool is_packed_as(const rig *r, int64_t place, int32_t token, int32_t segment,
                         int32_t position)
{
    int64_t batch = place / WINDOW / BATCH, at = place - batch * BATCH * WINDOW;
    return ((int32_t *)tensor_of(r, batch, 0)->data)[at] == token &&
           ((int32_t *)tensor_of(r, batch, 1)->data)[at] == segment &&
           ((int32_t *)tensor_of(r, batch, 2)->data)[at] == position;
}

Test(drafts, documents_are_packed_when_collated)
{
    rig r;
    hr_batching batching = {.pack_length = WINDOW,
                            .packed = &(hr_packed_column){0},
                            .packed_count = 1,
                            .valid_column = -1};
    int64_t batches = make_batches(&r, batching, NULL);
    int64_t place = 0, wrong = 0;
    int32_t segment = 0, position = 0;
    for (int row = 0; row < ROWS; row++) {
        for (int64_t at = 0; at < length_of(row); at++, place++, position++) {
            if (place % WINDOW == 0) segment = 0;
            if (place % WINDOW == 0 || at == 0) segment++, position = 0;
            wrong += !is_packed_as(&r, place, element(row, at), segment, position);
        }
    }
    cr_assert_neq(place % WINDOW, 0);
    for (; place % WINDOW; place++) wrong += !is_packed_as(&r, place, 0, 0, 0);
    cr_assert_eq(wrong, 0);
    cr_assert_eq(batches, (place / WINDOW + BATCH - 1) / BATCH);
    close_rig(&r);
}

/* ---- What a pool keeps ---- */

enum { HUGE_ROW = 1 << 20, HUGE_BYTES = HUGE_ROW * sizeof(int32_t) };

static hr_batch_pool *ragged_pool(void)
{
    hr_column_type type = hr_column_type_of(&(hr_field){"ids", HR_INT32, 1, {HR_VARIES}, 1}, NULL);
    return hr_batch_pool_create(&(hr_layout){&type, 1}, 0, &hr_frugal_allocator);
}

static hr_host_batch *batch_with_row(hr_batch_pool *pool, int64_t length)
{
    hr_host_batch *batch = hr_batch_pool_take(pool, 0);
    add_zeros(&batch->rows, length);
    hr_host_batch_weigh(batch);
    return batch;
}

Test(batch_pool, keeps_no_more_bytes_than_it_may_and_does_not_count_the_consumers)
{
    hr_batch_pool *pool = ragged_pool();
    hr_batch_pool_keep(pool, 0, 5 * HUGE_BYTES / 2);
    hr_batch *held[5];
    for (int i = 0; i < 5; i++) {
        hr_host_batch *batch = batch_with_row(pool, HUGE_ROW);
        cr_assert_eq(hr_batch_pool_weigh(pool).used / HUGE_BYTES, 1);
        hr_host_batch_hand_over(batch);
        held[i] = &batch->batch;
    }
    for (int i = 0; i < 5; i++) hr_batch_release(held[i]);
    cr_assert_eq(hr_batch_pool_weigh(pool).used, 0);
    cr_assert_eq(hr_batch_pool_weigh(pool).unused / HUGE_BYTES, 2);
    hr_batch_pool_close(pool);
}

Test(batch_pool, drops_a_huge_batch_once_it_has_come_back_nearly_empty)
{
    for (int drops = 0; drops <= 1; drops++) {
        hr_batch_pool *pool = ragged_pool();
        if (drops) hr_batch_pool_be_frugal(pool, 0);
        hr_host_batch_release(batch_with_row(pool, HUGE_ROW));
        cr_assert_eq(hr_batch_pool_weigh(pool).unused / HUGE_BYTES, 1);
        hr_host_batch_release(batch_with_row(pool, 5));
        cr_assert_eq(hr_batch_pool_weigh(pool).unused / HUGE_BYTES, !drops);
        hr_batch_pool_close(pool);
    }
}

Test(batch_pool, a_full_frugal_one_still_keeps_some_small_batches)
{
    enum { SMALL_BYTES = 100000, BATCHES = 100 };
    hr_batch_pool *pool = ragged_pool();
    hr_batch_pool_be_frugal(pool, SMALL_BYTES);
    hr_batch_pool_keep(pool, 0, 0);
    hr_host_batch *batches[BATCHES];
    for (int i = 0; i < BATCHES; i++) batches[i] = batch_with_row(pool, i ? 5 : HUGE_ROW);
    int64_t each = batches[1]->bytes;
    for (int i = 0; i < BATCHES; i++) hr_host_batch_release(batches[i]);
    cr_assert_eq(hr_batch_pool_weigh(pool).unused, SMALL_BYTES / each * each);
    hr_batch_pool_close(pool);
}
