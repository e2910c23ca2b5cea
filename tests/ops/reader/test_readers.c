/* Reader ops, in every order. */
#include "core/random/rng.h"
#include "ops/reader/node.h"
#include "tests/executor/session.h"

SESSION_SUITE(reader_ops_threads);

enum { COUNT = 23, MOST = 4096 };

static void add_read(const char *reader)
{
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1})));
    start(p);
}

typedef struct epoch {
    int64_t values[MOST];
    int count, items;
} epoch;

static epoch drain(void)
{
    epoch got = {0};
    hr_batch *results;
    hr_status status;
    for (; !(status = try_run(p, .fetch = HR_NAMES("ids"), .results = &results)); got.items++) {
        const hr_tensor *ids = hr_batch_get(results, "ids");
        for (int64_t i = 0; i < hr_tensor_count(ids); i++)
            got.values[got.count++] = ((const int64_t *)hr_tensor_data(ids))[i];
        hr_batch_release(results);
    }
    cr_assert_eq(status, HR_END, "%s", err.message);
    return got;
}

static const char *add_records(void)
{
    return hr_add_op(p, "create_recordio_file_reader",
                     HR_STRING("filename", numbered_records(COUNT)));
}

static const char *add_doubling(const char *reader)
{
    hr_program_begin_block(p);
    const char *source = hr_add_var(p, .dtype = HR_INT64, .shape = {-1, 1}),
               *sink = binary("elementwise_add", source, source);
    int block = hr_program_end_block(p);
    return decorate("create_custom_reader", reader, HR_INT("sub_block", block),
                    HR_STRING("source_var_names", source), HR_STRING("sink_var_names", sink));
}

/* What a stack of decorators must give. */
typedef struct model {
    int copies, factor, items;
    bool shuffled;
} model;

static const char *add_decorator(const char *reader, uint64_t kind, model *expected)
{
    switch (kind) {
    case 0:
        expected->shuffled = true;
        return decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 30));
    case 1:
        expected->items = (expected->items + 1) / 2;
        return decorate("create_batch_reader", reader, HR_INT("batch_size", 2),
                        HR_INT("discard_leftover", 0));
    case 2:
        expected->copies *= 2, expected->items *= 2;
        return decorate("create_multi_pass_reader", reader, HR_INT("pass_num", 2));
    case 3: return decorate("create_double_buffer_reader", reader, HR_STRING("place", "CPU"));
    default: expected->factor *= 2; return add_doubling(reader);
    }
}

static void expect(const epoch *got, model expected, int stack)
{
    int seen[COUNT] = {0};
    cr_assert(got->count == COUNT * expected.copies && got->items == expected.items,
              "stack %d: %d values in %d items", stack, got->count, got->items);
    for (int i = 0; i < got->count; i++) {
        cr_assert(expected.shuffled || got->values[i] == (int64_t)(i % COUNT) * expected.factor,
                  "stack %d", stack);
        cr_assert_leq(++seen[got->values[i] / expected.factor], expected.copies, "stack %d", stack);
    }
}

Test(reader_ops_threads, any_stack_of_decorators_gives_each_item_as_often_as_it_should)
{
    for (int stack = 0; stack < 150; stack++) {
        open_session();
        hr_rng rng = {hr_key(1, (uint64_t)stack)};
        model expected = {1, 1, COUNT, false};
        const char *reader = add_records();
        if (stack % 2) {
            if (stack % 4 == 1)
                reader = add_decorator(reader, 2 * hr_rng_below(&rng, 2), &expected);
            reader = decorate("create_parser_reader", reader,
                              HR_STRING("parser_chain", "lod_tensors(ids) | reshape([1])"));
        }
        for (uint64_t depth = hr_rng_below(&rng, 5); depth--;)
            reader = add_decorator(reader, hr_rng_below(&rng, 5), &expected);
        add_read(reader);
        epoch first = drain();
        expect(&first, expected, stack);
        cr_assert_eq(drain().items, 0, "the end of data must last until a reset");
        assert_ok(hr_scope_reset_reader(scope, reader, &err), err);
        must_run(p, .place = 0);
        assert_ok(hr_scope_reset_reader(scope, reader, &err), err);
        epoch third = drain();
        expect(&third, expected, stack);
        if (expected.shuffled && expected.items > 12)
            cr_assert(memcmp(first.values, third.values, sizeof first.values), "stack %d", stack);
        assert_ok(hr_scope_reset_reader(scope, reader, &err), err);
        must_run(p, .place = 0); /* so it is closed in mid-epoch */
    }
}

static void count_note(void *count, const char *line)
{
    *(int *)count += strstr(line, "does not see the batches") != NULL;
}

Test(reader_ops_threads, notes_come_with_their_own_data)
{
    int prints = 0, notes = 0;
    use_executor_with(&(hr_executor_options){.struct_size = sizeof(hr_executor_options),
                                             .on_print_data = &prints,
                                             .on_note = count_note,
                                             .on_note_data = &notes});
    const char *reader = hr_add_op(p, "open_files", HR_STRING("file_names", numbered_lines(8)),
                                   HR_STRING("options", "steps_per_epoch=2"));
    reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", "ints"));
    reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", "CPU"));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 2));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1},
                                       .lod_levels = 1)));
    start(p);
    must_run(p, .place = 0);
    cr_assert(notes == 1 && prints == 0);
}

Test(reader_ops_threads, the_usual_order_is_one_pipeline_with_the_batches_of_the_c_api)
{
    const char *file = numbered_lines(1000),
               *reader = hr_add_op(p, "open_files", HR_STRING("file_names", file),
                                   HR_STRING("options", "split=0:0.5"));
    reader =
        decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 100), HR_INT("seed", 5));
    reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", "ints"));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 32));
    reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", "AUTO"));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1},
                                       .lod_levels = 1)));
    start(p);
    hr_reader *direct =
        must_open(.source = file, .split = "0:0.5", .shuffle = 1, .buffer_size = 100, .seed = 5,
                  .parser_chain = "ints", .batch_size = 32, .last_batch = "drop");
    for (int round = 0; round < 2; round++) {
        for (hr_batch *batch; hr_reader_next(direct, &batch, &err) == HR_OK;
             hr_batch_release(batch))
            cr_assert_eq(hash_batch(fetch(p, .fetch = HR_NAMES("ids"))), hash_batch(batch));
        cr_assert_eq(try_run(p, .place = 0), HR_END);
        assert_ok(hr_scope_reset_reader(scope, reader, &err), err);
    }
    hr_reader_close(direct);
    const hr_node *node = hr_node_of(hr_scope_find(scope, reader));
    cr_assert(node->pipe.reader && !node->input->opened);
}

/* Each shuffle is a buffer size and a seed. A size of 0 leaves it out. */
static const char *add_two_shuffles(const int64_t inner[2], const int64_t outer[2])
{
    open_session();
    const char *reader = hr_add_op(p, "open_files", HR_STRING("file_names", scratch_path("lines")),
                                   HR_STRING("options", "format=text"));
    for (const int64_t *each = inner; each; each = each == inner ? outer : NULL)
        if (each[0])
            reader = decorate("create_shuffle_reader", reader, HR_INT("buffer_size", each[0]),
                              HR_INT("seed", each[1]));
    reader =
        decorate("create_parser_reader", reader, HR_STRING("parser_chain", "ints | reshape([1])"));
    add_read(reader);
    return reader;
}

static uint64_t order_of(const int64_t inner[2], const int64_t outer[2])
{
    add_two_shuffles(inner, outer);
    epoch got = drain();
    uint64_t hash = 0;
    for (int i = 0; i < got.count; i++) hash = hr_key(hash, (uint64_t)got.values[i]);
    return hash;
}

#define SHUFFLE(size, seed) ((const int64_t[]){size, seed})

Test(reader_ops_threads, a_shuffle_does_not_undo_the_one_below_it)
{
    cr_assert(!rename(numbered_lines(500), scratch_path("lines")));
    cr_assert_eq(order_of(SHUFFLE(400, 3), SHUFFLE(1, 0)),
                 order_of(SHUFFLE(400, 3), SHUFFLE(0, 0)));
    cr_assert_neq(order_of(SHUFFLE(400, 3), SHUFFLE(9, 5)),
                  order_of(SHUFFLE(400, 4), SHUFFLE(9, 5)));
    cr_assert_neq(order_of(SHUFFLE(400, 3), SHUFFLE(9, 5)),
                  order_of(SHUFFLE(400, 3), SHUFFLE(9, 6)));
}

Test(reader_ops_threads, a_checkpoint_of_only_the_outer_shuffle_goes_on_with_its_own_order)
{
    cr_assert(!rename(numbered_lines(500), scratch_path("lines")));
    add_two_shuffles(SHUFFLE(0, 0), SHUFFLE(9, 5));
    must_run(p, .place = 0);
    assert_ok(hr_checkpoint_save(executor, p, scope, scratch_path("saved"), &err), err);
    epoch rest = drain();
    add_two_shuffles(SHUFFLE(400, 3), SHUFFLE(9, 5));
    assert_ok(hr_checkpoint_load(executor, p, scope, scratch_path("saved"), &err), err);
    epoch resumed = drain();
    cr_assert_eq(resumed.count, 499);
    cr_assert_arr_eq(resumed.values, rest.values, sizeof rest.values);
}

Test(reader_ops_threads, leftovers_are_dropped_and_the_end_can_be_an_empty_tensor)
{
    const char *reader = decorate("create_batch_reader", add_records(), HR_INT("batch_size", 12));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})),
              HR_INT("throw_eof_exp", 0));
    start(p);
    cr_assert_eq(hr_batch_size(fetch(p, .fetch = HR_NAMES("ids"))), 12);
    const hr_tensor *end = hr_batch_get(fetch(p, .fetch = HR_NAMES("ids")), "ids");
    cr_assert(hr_tensor_dtype(end) == HR_FLOAT32 && hr_tensor_count(end) == 0);
}

Test(reader_ops_threads, readers_on_one_source_share_its_items_and_are_reset_together)
{
    const char *source = add_records(), *names[] = {"ids", "other"};
    for (int i = 0; i < 2; i++)
        hr_add_op(
            p, "read",
            HR_IN("Reader", decorate("create_batch_reader", source, HR_INT("batch_size", 2 + i))),
            HR_OUT("Out", hr_add_var(p, .name = names[i], .dtype = HR_INT64, .shape = {-1})));
    start(p);
    for (int round = 0; round < 2; round++) {
        epoch got = drain();
        cr_assert(got.items == 4 && got.values[1] == 1 && got.values[2] == 5);
        assert_ok(hr_scope_reset_reader(scope, source, &err), err);
    }
}

Test(reader_ops_threads, the_random_generator_never_ends)
{
    const char *reader =
        hr_add_op(p, "create_random_data_generator", HR_INT("shape_concat", 1, 50, 2, 1),
                  HR_INT("ranks", 2, 2), HR_FLOAT("low", 2), HR_FLOAT("high", 4));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 40));
    const char *x = hr_add_var(p, .shape = {40, 50}), *y = hr_add_var(p, .shape = {80, 1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", x, y));
    const char *mean = unary("mean", x);
    start(p);
    float before = 0;
    for (int run = 0; run < 20; run++) {
        float now = *(const float *)value_of(p, mean);
        cr_assert(now > 2.9 && now < 3.1 && now != before);
        before = now;
    }
}

Test(reader_ops_threads, mistakes_and_bad_data_are_named)
{
    add_read(decorate("create_parser_reader",
                      decorate("create_batch_reader", add_records(), HR_INT("batch_size", 2)),
                      HR_STRING("parser_chain", "lod_tensors")));
    assert_fails(try_run(p, .place = 0),
                 "only shuffle, multi-pass and parser readers may come between");
    open_session();
    const char *files = hr_add_op(
        p, "open_files", HR_STRING("file_names", scratch_text("bad.txt", "1\n2\nthree\n")));
    add_read(decorate("create_parser_reader", files, HR_STRING("parser_chain", "ints")));
    for (int run = 0; run < 2; run++) must_run(p, .place = 0);
    for (int run = 0; run < 2; run++) assert_fails(try_run(p, .place = 0), "bad.txt:3");
    open_session();
    files = hr_add_op(p, "open_files", HR_STRING("file_names", scratch_path("bad.txt")),
                      HR_STRING("options", "on_error=skip"));
    add_read(decorate("create_parser_reader", files, HR_STRING("parser_chain", "ints")));
    cr_assert_eq(drain().count, 2);
    assert_contains(printed, "bad.txt:3");
    open_session();
    hr_add_op(p, "read", HR_IN("Reader", add_records()),
              HR_OUT("Out", hr_add_var(p, .name = "x", .shape = {-1, 1})));
    assert_fails(try_run(p, .place = 0), "run the startup program");
    start(p);
    assert_fails(try_run(p, .place = 0), "'x': got int64[1,1], but it is declared as float32[?,1]");
}

Test(reader_ops_threads, fluids_own_records_join_with_their_lod)
{
    REAL_DATA(file, "fluid/recordio_fluid_generated/four_slots_lod.snappy.recordio");
    const char *reader =
        decorate("create_batch_reader", hr_add_op(p, "open_files", HR_STRING("file_names", file)),
                 HR_INT("batch_size", 3));
    const char *slots[4];
    for (int i = 0; i < 4; i++)
        slots[i] = hr_add_var(p, .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 1);
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", slots[0], slots[1], slots[2], slots[3]));
    start(p);
    const hr_tensor *third = hr_batch_get(fetch(p, .fetch = HR_NAMES(slots[2])), slots[2]);
    cr_assert_arr_eq(hr_tensor_lod(third, 0, NULL), ((int64_t[]){0, 4, 8, 12}),
                     4 * sizeof(int64_t));
}

Test(reader_ops_threads, one_op_takes_a_chain_a_batch_size_and_epochs)
{
    add_read(hr_add_op(p, "open_files", HR_STRING("file_names", numbered_lines(COUNT)),
                       HR_STRING("options", "parser_chain=ints", "batch_size=10", "epochs=2")));
    epoch got = drain();
    cr_assert_eq(got.items, 2 * 3);
    cr_assert_eq(got.count, 2 * COUNT);
    for (int i = 0; i < got.count; i++) cr_assert_eq(got.values[i], i % COUNT);
}
