/* Streams made by hand, with the columns `id` int64 and `items` list<int32>. Row `id` has id % 4
 * items, each equal to `id`. The types are tested against pyarrow, in test_types.py. */
#include "core/base/fault.h"
#include "pipeline/parts.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>

#define ARRAY_ROWS 50

typedef enum { VALID, FAILS, FALLING_OFFSETS, SHORT_CHILD, OTHER_TYPE, WONT_OPEN } flaw_kind;

typedef struct table {
    int64_t part_rows;
    flaw_kind flaw;        /* of part 1, in its second array */
    sem_t *entered, *gate; /* if set, part 1 tells that it opens, and waits */
    atomic_int released, opened, live, most_open, open_now;
} table;

typedef struct part {
    table *table;
    flaw_kind flaw;
    int64_t first, next, end;
} part;

typedef struct held_array {
    table *table;
    struct ArrowArray columns[3], *children[3];
    const void *buffers[3][2];
    int64_t ids[ARRAY_ROWS];
    int32_t offsets[ARRAY_ROWS + 1], items[3 * ARRAY_ROWS];
} held_array;

typedef struct held_schema {
    struct ArrowSchema columns[3], *children[3];
} held_schema;

static void release_schema(struct ArrowSchema *schema)
{
    free(schema->private_data);
    schema->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const part *self = stream->private_data;
    held_schema *held = calloc(1, sizeof *held);
    *held = (held_schema){
        {{.format = self->flaw == OTHER_TYPE ? "g" : "l", .name = "id"},
         {.format = "+l", .name = "items", .n_children = 1, .children = held->children + 2},
         {.format = "i", .name = "item"}},
        {held->columns, held->columns + 1, held->columns + 2}};
    *out = (struct ArrowSchema){.format = "+s",
                                .n_children = 2,
                                .children = held->children,
                                .release = release_schema,
                                .private_data = held};
    return 0;
}

static void release_array(struct ArrowArray *array)
{
    ((held_array *)array->private_data)->table->live--;
    free(array->private_data);
    array->release = NULL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    part *self = stream->private_data;
    flaw_kind flaw = self->next > self->first ? self->flaw : VALID;
    int64_t rows = self->end - self->next < ARRAY_ROWS ? self->end - self->next : ARRAY_ROWS;
    out->release = NULL;
    if (flaw == FAILS || !rows) return flaw == FAILS ? EIO : 0;
    held_array *held = calloc(1, sizeof *held);
    int32_t count = 0;
    for (int row = 0; row < rows; held->offsets[++row] = count) {
        int64_t id = held->ids[row] = self->next++;
        for (int i = 0; i < id % 4; i++) held->items[count++] = (int32_t)id;
    }
    if (flaw == FALLING_OFFSETS) held->offsets[9] = 0;
    const void *values[] = {held->ids, held->offsets, held->items};
    for (int i = 0; i < 3; i++) {
        held->buffers[i][1] = values[i];
        held->children[i] = &held->columns[i];
        held->columns[i] =
            (struct ArrowArray){.length = i < 2 ? rows : count - (flaw == SHORT_CHILD),
                                .n_buffers = 2,
                                .buffers = held->buffers[i],
                                .n_children = i == 1,
                                .children = held->children + 2};
    }
    (held->table = self->table)->live++;
    *out = (struct ArrowArray){.length = rows,
                               .n_buffers = 1,
                               .buffers = held->buffers[0],
                               .n_children = 2,
                               .children = held->children,
                               .release = release_array,
                               .private_data = held};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "the disk is gone\nand a trace";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    ((part *)stream->private_data)->table->open_now--;
    free(stream->private_data);
    stream->release = NULL;
}

static hr_status open_part(void *data, int64_t number, struct ArrowArrayStream *stream,
                           hr_error *err)
{
    table *from = data;
    flaw_kind flaw = number == 1 ? from->flaw : VALID;
    if (flaw == WONT_OPEN) {
        strcpy(err->message, "no such row group");
        return HR_EDATA;
    }
    if (number == 1 && from->gate) {
        sem_post(from->entered);
        sem_wait(from->gate);
        sem_post(from->gate);
    }
    part *self = malloc(sizeof *self);
    int64_t first = number * from->part_rows;
    *self = (part){from, flaw, first, first, first + from->part_rows};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    from->opened++;
    int now = ++from->open_now, most = from->most_open;
    while (now > most && !atomic_compare_exchange_weak(&from->most_open, &most, now)) {
    }
    return HR_OK;
}

#define PARTS_OF(from, count, ...)                                                  \
    (&(hr_arrow_source){sizeof(hr_arrow_source), .open = open_part, .data = (from), \
                        .parts = (count), __VA_ARGS__})

/* Checks that an epoch has each of `count` rows once, and whole. Returns how many are in place. */
static int64_t check_epoch(hr_reader *reader, int64_t count)
{
    bool seen[4096] = {0};
    int64_t place = 0, in_place = 0;
    hr_error err = {0};
    for (hr_batch *batch; !hr_reader_next(reader, &batch, &err); hr_batch_release(batch)) {
        const int64_t *ids = hr_tensor_data(hr_batch_get(batch, "id"));
        const hr_tensor *items = hr_batch_get(batch, "items");
        const int64_t *offsets = hr_tensor_lod(items, 0, NULL);
        for (int64_t row = 0; row < hr_batch_size(batch); row++) {
            int64_t id = ids[row];
            bool whole = offsets[row + 1] - offsets[row] == id % 4;
            for (int64_t i = offsets[row]; i < offsets[row + 1]; i++)
                whole &= ((int32_t *)hr_tensor_data(items))[i] == id;
            if (!whole || id >= count || seen[id]) cr_assert_fail("row %ld", (long)id);
            seen[id] = true;
            in_place += id == place++;
        }
    }
    cr_assert(!err.status, "%s", err.message);
    cr_assert_eq(place, count);
    return in_place;
}

static void close_and_check(hr_reader *reader, const table *from)
{
    hr_reader_close(reader);
    cr_assert(from->live == 0 && from->open_now == 0);
}

Test(arrow, a_lone_stream_gives_one_epoch_even_after_a_step_has_looked_at_it)
{
    table from = {.part_rows = 3000};
    struct ArrowArrayStream stream;
    cr_assert_eq(open_part(&from, 0, &stream, NULL), HR_OK);
    /* Sharding looks for a first row. */
    hr_reader *reader =
        must_open(.arrow = &(hr_arrow_source){sizeof(hr_arrow_source), .stream = &stream},
                  .batch_size = 100, .world_size = 1);
    cr_assert_null(stream.release);
    cr_assert_eq(check_epoch(reader, 3000), 3000);
    hr_batch *batch;
    hr_error err;
    cr_assert_eq(hr_reader_next(reader, &batch, &err), HR_EINVAL);
    assert_contains(err.message, "only once");
    close_and_check(reader, &from);
}

Test(arrow_threads, parts_are_shuffled_alike_on_any_threads_and_anew_in_each_epoch)
{
    uint64_t hashes[2][2];
    for (int run = 0; run < 2; run++) {
        table from = {.part_rows = 130};
        hr_reader *reader = must_open(.arrow = PARTS_OF(&from, 20, .open_parts = 3), .shuffle = 1,
                                      .buffer_size = 512, .batch_size = 33, .threads = 1 + 3 * run);
        hashes[run][0] = hash_epoch(reader);
        hashes[run][1] = hash_epoch(reader);
        cr_assert_lt(check_epoch(reader, 2600), 50);
        close_and_check(reader, &from);
        /* Part 0 is open from the start. */
        cr_assert(from.most_open >= 3 && from.most_open <= 4);
    }
    cr_assert_arr_eq(hashes[0], hashes[1], sizeof hashes[0]);
    cr_assert_neq(hashes[0][0], hashes[0][1]);
}

Test(arrow_threads, a_producer_that_waits_leaves_the_pool_to_others, .timeout = 120)
{
    sem_t entered, gate;
    cr_assert(!sem_init(&entered, 0, 0) && !sem_init(&gate, 0, 0));
    table from = {.part_rows = 60, .entered = &entered, .gate = &gate};
    hr_context *context = hr_context_create(1, NULL);
    hr_reader *waiting =
        must_open(.arrow = PARTS_OF(&from, 2, ), .context = context, .batch_size = 120);
    hr_batch *batch;
    cr_assert_eq(hr_reader_next_within(waiting, 0.001, &batch, NULL), HR_PENDING);
    sem_wait(&entered);
    hr_reader *other = must_open(.source = scratch_text("a.txt", "1\n2\n"), .context = context);
    cr_assert_eq(read_epoch(other, "data").samples, 2);
    sem_post(&gate);
    cr_assert_eq(check_epoch(waiting, 120), 120);
    hr_reader_close(other);
    close_and_check(waiting, &from);
    hr_context_release(context);
}

Test(arrow, stated_rows_spare_a_pass_and_are_checked)
{
    table from = {.part_rows = 70};
    int64_t rows[] = {70, 70};
    const hr_arrow_source *arrow =
        PARTS_OF(&from, 2, .part_rows = rows, .part_names = (const char *[]){"a", "b"});
    hr_reader *reader = must_open(.arrow = arrow, .meta = 1, .batch_size = 140);
    cr_assert(from.opened == 1 && hr_reader_records(reader) == 140);
    epoch_field keys = read_epoch(reader, "_key");
    cr_assert_arr_eq((char *)keys.data + keys.offsets[139], "b:69", 4);
    close_and_check(reader, &from);
    rows[1] = 60;
    assert_contains(first_failure(.arrow = arrow).message, "has changed");
    reader = must_open(.arrow = PARTS_OF(&from, 2, ), .split = "0:0.5");
    cr_assert_eq(read_epoch(reader, "id").samples, 70);
    close_and_check(reader, &from);
}

Test(arrow, a_cache_needs_an_identity_and_follows_it)
{
    table from = {.part_rows = 70};
    assert_contains(first_failure(.arrow = PARTS_OF(&from, 2, ), .parser_chain = "cache").message,
                    "identity");
    hr_reader *reader = must_open(.arrow = PARTS_OF(&from, 2, .identity = "one"),
                                  .parser_chain = "cache", .batch_size = 9);
    for (int epoch = 0; epoch < 3; epoch++) cr_assert_eq(check_epoch(reader, 140), 140);
    close_and_check(reader, &from);
}

Test(arrow, a_failing_producer_is_named_and_never_skipped)
{
    static const char *const messages[] = {
        [FAILS] = "arrow[1]: after 50 rows: the disk is gone",
        [FALLING_OFFSETS] = "column 'items': the array is malformed: its offsets do not rise",
        [SHORT_CHILD] = "lies outside its values",
        [OTHER_TYPE] = "arrow[1]: it has id float64[], but the first part has id int64[]",
        [WONT_OPEN] = "arrow[1]: no such row group"};
    for (flaw_kind flaw = FAILS; flaw <= WONT_OPEN; flaw++) {
        table from = {.part_rows = 120, .flaw = flaw};
        hr_error err = first_failure(.arrow = PARTS_OF(&from, 3, ), .on_error = "skip");
        assert_contains(err.message, messages[flaw]);
        cr_assert(err.status != HR_EDATA && !strchr(err.message, '\n'));
        close_and_check(NULL, &from);
    }
}

Test(arrow, a_malformed_column_is_reported_though_no_step_reads_it)
{
    table from = {.part_rows = 120, .flaw = SHORT_CHILD};
    hr_error err = first_failure(.arrow = PARTS_OF(&from, 3, ), .parser_chain = "select(id)");
    assert_contains(err.message, "column 'items': the array is malformed");
    close_and_check(NULL, &from);
}

/* The first block of a second part, which no probe has loaded. */
static hr_block *load_with_chain(const char *chain)
{
    table from = {.part_rows = ARRAY_ROWS};
    hr_reader_options options = {
        .struct_size = sizeof options, .arrow = PARTS_OF(&from, 2, ), .parser_chain = chain};
    hr_pipeline *pipeline;
    hr_pass pass;
    hr_error err;
    hr_block *block = hr_block_create();
    assert_ok(hr_pipeline_open(&options, NULL, &pipeline, &err), err);
    assert_ok(hr_pass_open(&pass, pipeline->origin.source, 1, &err), err);
    assert_ok(hr_pass_next(&pass, block, &err), err);
    hr_pass_close(&pass);
    hr_stage_close(hr_pipeline_stage(pipeline));
    return block;
}

Test(arrow, a_column_that_is_not_needed_is_measured_but_not_copied)
{
    hr_block *whole = load_with_chain(NULL), *ids = load_with_chain("select(id)");
    cr_assert_lt(2 * ids->bytes.size, whole->bytes.size);
    cr_assert_eq(hr_block_count(ids), ARRAY_ROWS);
    for (int row = 0; row < ARRAY_ROWS; row++)
        cr_assert_eq(HR_BUF_ITEMS(ids->records, hr_record)[row].size,
                     HR_BUF_ITEMS(whole->records, hr_record)[row].size);
    hr_block_release(whole);
    hr_block_release(ids);
}

Test(arrow, mistakes_are_refused)
{
    table from = {.part_rows = 5};
    const hr_arrow_source *arrow = PARTS_OF(&from, 1, );
    assert_contains(first_failure(.arrow = arrow, .source = "x").message, "neither source");
    assert_contains(first_failure(.arrow = arrow, .format = "text").message, "not text");
    assert_contains(first_failure(.arrow = arrow, .format = "arrow(itmes)").message,
                    "mean 'items'");
    assert_contains(first_failure(.arrow = arrow, .format = "arrow(drop=[id, items])").message,
                    "no columns");
    assert_contains(first_failure(.arrow = arrow, .max_record_bytes = 16).message, "arrow: row 3");
    assert_contains(first_failure(.arrow = &(hr_arrow_source){0}).message, "struct_size");
    assert_contains(
        first_failure(.arrow = &(hr_arrow_source){.struct_size = sizeof *arrow}).message,
        "either stream or open");
    assert_contains(
        first_failure(.source = scratch_text("a.txt", "1\n"), .format = "arrow").message,
        "not files");
    close_and_check(NULL, &from);
}

static void release_table(void *data)
{
    table *from = data;
    from->released += from->live == 0 && from->open_now == 0 ? 1 : 100;
}

static atomic_long countdown;

static int fail_in_turn(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && countdown-- == 0 ? ENOMEM : 0;
}

static void fail_each_allocation(const char *indices)
{
    uint64_t expected = 0;
    for (long turn = -1; turn < 100 || countdown < 0; turn++) {
        table from = {.part_rows = 60};
        hr_error err = {0};
        countdown = turn;
        hr_fault_hook = fail_in_turn;
        hr_reader *reader =
            low_level_reader(.arrow = PARTS_OF(&from, 2, .release = release_table, .in_memory = 1),
                             .shuffle = 1, .indices = indices, .meta = 1, .batch_size = 50,
                             .threads = 2, .error = &err);
        uint64_t hash = 0;
        for (hr_batch *batch; reader && !hr_reader_next(reader, &batch, &err);
             hr_batch_release(batch))
            hash = hash * 31 + hash_batch(batch);
        close_and_check(reader, &from);
        hr_fault_hook = NULL;
        cr_assert_eq(from.released, 1);
        if (turn < 0) expected = hash;
        cr_assert(err.status ? err.status == HR_ENOMEM : hash && hash == expected, "%s",
                  err.message);
    }
}

Test(arrow_threads, each_failed_allocation_releases_everything)
{
    fail_each_allocation(NULL);
}

Test(arrow_threads, each_failed_allocation_releases_a_held_table)
{
    fail_each_allocation("119,3,3,60");
}

Test(arrow, indices_seek_only_in_a_table_that_is_in_memory)
{
    table from = {.part_rows = 120};
    hr_arrow_source arrow = *PARTS_OF(&from, 3, .in_memory = 1);
    hr_error err;
    hr_batch *batch;
    hr_reader *reader = low_level_reader(.arrow = &arrow, .indices = "359,0,171,171,120",
                                         .batch_size = 5, .error = &err);
    cr_assert(reader, "%s", err.message);
    assert_ok(hr_reader_next(reader, &batch, &err), err);
    const int64_t ids[] = {359, 0, 171, 171, 120};
    const int32_t items[] = {359, 359, 359, 171, 171, 171, 171, 171, 171};
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(batch, "id")), ids, sizeof ids);
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(batch, "items")), items, sizeof items);
    hr_batch_release(batch);
    close_and_check(reader, &from);

    assert_contains(
        first_failure(.arrow = &arrow, .indices = "124,123", .max_record_bytes = 16).message,
        "arrow[1]: row 3: the record is longer");
    arrow.part_rows = (int64_t[]){120, 121, 120};
    assert_contains(first_failure(.arrow = &arrow, .indices = "1,0").message,
                    "arrow[1]: it has 120 rows, not the 121");
    /* As the first release's programs give it. */
    arrow.struct_size = offsetof(hr_arrow_source, in_memory);
    assert_contains(first_failure(.arrow = &arrow, .indices = "1,0").message, "must seek");
    close_and_check(NULL, &from);
}
