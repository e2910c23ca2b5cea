/* Under a memory limit, the depth follows what padders and buckets will take. */
#include "pipeline/engine/planner.h"
#include "tests/support/numbered.h"

enum { SIDE = 1000, BATCH = 4, PREFETCH = 50, MEMORY = 100 << 20 };

static void enlarge(const hr_padder *padder, const hr_value *row, int64_t *shape)
{
    (void)padder;
    for (int d = 0; d < 2; d++) shape[d] = HR_MAX(shape[d], row->shape[d]);
}

Test(look_ahead, a_run_tells_how_large_its_padded_batch_will_be)
{
    hr_field bytes = {"image", HR_UINT8, 2, {HR_VARIES, HR_VARIES}, 0};
    hr_padder padder = {.field = bytes, .enlarge = enlarge};
    padder.field.dtype = HR_FLOAT32;
    hr_column_type type = hr_column_type_of(&bytes, &(hr_padding){.padder = &padder});
    hr_batch_pool *pool = hr_batch_pool_create(&(hr_layout){&type, 1}, 0, NULL);
    hr_planner planner = {
        .batching = &(hr_batching){.batch_size = BATCH, .stride = 1},
        .ahead = {.batch_pool = pool, .run_pool = pool, .memory = MEMORY, .batch_bytes = 5000},
        .seats = 1,
        .prefetch = PREFETCH};
    hr_planner_seek(&planner, &(hr_position){0});
    cr_assert_eq(planner.ahead.depth, PREFETCH);

    static uint8_t pixels[SIDE];
    hr_run run = {.parsed = hr_batch_pool_take(pool, 0), .records = 2};
    hr_rows *rows = hr_run_rows(&run);
    for (; rows->count < 2; rows->count++) {
        hr_value sliver = {.data = pixels, .size = SIDE, .shape = {1, 1}};
        sliver.shape[rows->count] = SIDE;
        cr_assert(hr_column_add(rows->columns, &type, &sliver));
    }
    hr_planner_parsed(&planner, &run, 1000);
    /* Six batches of 16 MB fit, one of which lies spare. */
    cr_assert_eq(planner.ahead.depth, 5);

    planner.ahead.bucket_bytes = MEMORY / 2;
    hr_planner_seek(&planner, &(hr_position){0});
    cr_assert_eq(planner.ahead.depth, 2);
    hr_run_clear(&run);
    hr_batch_pool_close(pool);
}
