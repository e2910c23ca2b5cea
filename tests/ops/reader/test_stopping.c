/* A caller stops a run that waits or loops, and nothing is lost. */
#include "tests/executor/session.h"

SESSION_SUITE(stopping);

enum { COUNT = 7 };

static int always(void *data)
{
    (void)data;
    return 1;
}

static hr_status run_until_asked(void)
{
    return try_run(p, .should_stop = always);
}

static const char *add_queue(int capacity)
{
    hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1});
    return hr_add_op(p, "create_queue", HR_OUT("Out", "queue"), HR_INT("capacity", capacity));
}

static void push(int64_t number)
{
    hr_feed item = {NULL, .data = &number, HR_INT64, 2, {1, 1}};
    assert_ok(hr_scope_push(scope, "queue", &item, 1, &err), err);
}

static void build_readers(bool reads_ahead)
{
    open_session();
    const char *reader =
        hr_add_op(p, "create_py_reader", HR_IN("blocking_queue", add_queue(COUNT)));
    reader = decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 3));
    if (reads_ahead)
        reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", "CPU"));
    decorate("create_batch_reader", reader, HR_OUT("Out", "reader"), HR_INT("batch_size", COUNT));
    hr_add_op(p, "read", HR_IN("Reader", "reader"), HR_OUT("Out", "ids"));
    const char *noise = hr_add_op(p, "cast", HR_IN("X", "ids"), HR_INT("out_dtype", 5));
    hr_add_op(p, "dropout", HR_IN("X", noise), HR_OUT("Out", "noise"));
    start(p);
}

static uint64_t one_batch(bool stops)
{
    for (int i = 1; i <= COUNT; i++) {
        if (stops) cr_assert_eq(run_until_asked(), HR_PENDING);
        push(i);
    }
    assert_ok(hr_scope_close_queue(scope, "queue", &err), err);
    return hash_batch(fetch(p, .fetch = HR_NAMES("ids", "noise")));
}

Test(stopping, a_read_that_is_stopped_before_each_item_gives_the_same_batch_and_draws)
{
    for (int reads_ahead = 0; reads_ahead < 2; reads_ahead++) {
        build_readers(reads_ahead);
        uint64_t unbroken = one_batch(false);
        build_readers(reads_ahead);
        cr_assert_eq(one_batch(true), unbroken);
    }
}

Test(stopping, a_reset_and_a_close_drop_half_a_batch)
{
    build_readers(false);
    for (int i = 0; i < 4; i++) push(-1);
    cr_assert_eq(run_until_asked(), HR_PENDING);
    assert_ok(hr_scope_reset_reader(scope, "reader", &err), err);
    for (int i = 0; i < COUNT - 1; i++) push(1);
    cr_assert_eq(run_until_asked(), HR_PENDING);
}

static int close_and_reset(void *name)
{
    assert_ok(hr_scope_close_queue(scope, "queue", &err), err);
    assert_ok(hr_scope_reset_reader(scope, name, &err), err);
    return 0;
}

Test(stopping, a_wait_ends_although_its_queue_is_open_again_before_it_goes_on)
{
    hr_add_op(p, "dequeue", HR_IN("Queue", add_queue(1)), HR_OUT("Out", "ids"));
    start(p);
    cr_assert_eq(try_run(p, .should_stop = close_and_reset, .should_stop_data = "queue"), HR_END);
    build_readers(false);
    cr_assert_eq(try_run(p, .should_stop = close_and_reset, .should_stop_data = "reader"), HR_END);
}

Test(stopping, a_push_that_is_stopped_adds_nothing)
{
    hr_add_op(p, "enqueue", HR_IN("Queue", add_queue(1)), HR_IN("X", constant(1)));
    start(p);
    cr_assert_eq(run_until_asked(), HR_OK);
    cr_assert_eq(run_until_asked(), HR_PENDING);
    hr_program *taker = hr_program_create();
    hr_add_op(taker, "create_queue", HR_OUT("Out", "queue"));
    hr_add_op(taker, "dequeue", HR_IN("Queue", "queue"),
              HR_OUT("Out", hr_add_var(taker, .name = "x", .shape = {1})));
    cr_assert_eq(try_run(taker, .should_stop = always), HR_OK, "%s", err.message);
    cr_assert_eq(try_run(taker, .should_stop = always), HR_PENDING);
    hr_program_free(taker);
}

Test(stopping, a_pipeline_that_gives_nothing_for_a_long_time_is_left)
{
    const char *reader = hr_add_op(p, "open_files", HR_STRING("file_names", numbered_lines(100)));
    reader = decorate("create_parser_reader", reader,
                      HR_STRING("parser_chain", "ints | filter(min_length=2)"));
    reader = decorate("create_multi_pass_reader", reader, HR_INT("pass_num", INT32_MAX));
    const char *ids =
        hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1}, .lod_levels = 1);
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", ids));
    start(p);
    for (int run = 0; run < 2; run++)
        cr_assert_eq(run_until_asked(), HR_PENDING, "%s", err.message);
}

/* A float32 stops counting long before this. */
Test(stopping, an_endless_loop_is_left)
{
    end_loop(begin_loop(INT32_MAX));
    for (int run = 0; run < 2; run++) cr_assert_eq(run_until_asked(), HR_PENDING);
}
