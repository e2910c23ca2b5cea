/* Queues between programs, and between C code and a reader. */
#include "tests/executor/session.h"
#include "tests/support/waiting.h"

#include <pthread.h>
#include <stdatomic.h>

SESSION_SUITE(queue_ops_threads);

enum { CAPACITY = 3, COUNT = 200 };

static atomic_int pushed;

static void *produce(void *program)
{
    hr_error why;
    while (hr_run(executor, program, .scope = scope, .error = &why) == HR_OK) pushed++;
    (void)hr_scope_close_queue(scope, "queue", &why);
    return NULL;
}

static const char *add_queue(hr_program *program)
{
    hr_add_var(program, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1});
    return hr_add_op(program, "create_queue", HR_OUT("Out", "queue"), HR_INT("capacity", CAPACITY));
}

static hr_program *build_producer(void)
{
    hr_program *producer = hr_program_create();
    const char *queue = add_queue(producer);
    hr_add_op(producer, "create_recordio_file_reader", HR_OUT("Out", "file"),
              HR_STRING("filename", numbered_records(COUNT)));
    hr_add_op(producer, "read", HR_IN("Reader", "file"), HR_OUT("Out", "ids"));
    hr_add_op(producer, "enqueue", HR_IN("Queue", queue), HR_IN("X", "ids"));
    start(producer);
    return producer;
}

Test(queue_ops_threads, a_producer_waits_for_its_consumer_and_both_end_cleanly)
{
    hr_program *producer = build_producer();
    hr_add_op(p, "dequeue", HR_IN("Queue", add_queue(p)), HR_OUT("Out", "ids"));
    start(p);
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        pushed = 0;
        cr_assert(!pthread_create(&thread, NULL, produce, producer));
        wait_until(pushed >= CAPACITY);
        for (int i = 0; i < COUNT; i++) {
            cr_assert_leq(pushed, i + CAPACITY);
            cr_assert_eq(*(const int64_t *)value_of(p, "ids"), i);
        }
        cr_assert_eq(try_run(p, .place = 0), HR_END);
        pthread_join(thread, NULL);
        assert_ok(hr_scope_reset_reader(scope, "file", &err), err);
        assert_ok(hr_scope_reset_reader(scope, "queue", &err), err);
    }
    hr_program_free(producer);
}

Test(queue_ops_threads, the_close_op_stops_a_producer_that_waits)
{
    hr_program *producer = build_producer();
    hr_add_op(p, "close_queue", HR_IN("Queue", add_queue(p)));
    pthread_t thread;
    cr_assert(!pthread_create(&thread, NULL, produce, producer));
    wait_until(pushed >= CAPACITY);
    must_run(p, .place = 0);
    pthread_join(thread, NULL);
    cr_assert_eq(pushed, CAPACITY);
    hr_program_free(producer);
}

static hr_status push(const int64_t *values, int64_t count, const int64_t *offsets,
                      size_t sequences)
{
    return hr_scope_push(
        scope, "queue",
        &(hr_feed){NULL, .data = values, HR_INT64, 2, {count, 1}, 1, {offsets}, {sequences + 1}}, 1,
        &err);
}

Test(queue_ops_threads, c_code_feeds_a_reader_which_can_be_reset_and_closed_while_it_waits)
{
    const char *reader = hr_add_op(p, "create_py_reader", HR_IN("blocking_queue", add_queue(p)));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 2));
    reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", "CPU"));
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "ids"));
    start(p);
    const int64_t values[] = {1, 2, 3, 4, 5};
    for (int round = 0; round < 3; round++) {
        assert_ok(push(values, 2, (int64_t[]){0, 2}, 1), err);
        assert_ok(push(values + 2, 3, (int64_t[]){0, 1, 3}, 2), err);
        assert_ok(push(values, 1, (int64_t[]){0, 1}, 1), err); /* is lost, with half a batch */
        const hr_tensor *ids = hr_batch_get(fetch(p, .fetch = HR_NAMES("ids")), "ids");
        cr_assert_arr_eq(hr_tensor_data(ids), values, sizeof values);
        cr_assert_arr_eq(hr_tensor_lod(ids, 0, NULL), ((int64_t[]){0, 2, 3, 5}),
                         4 * sizeof(int64_t));
        if (round == 1) {
            assert_ok(hr_scope_close_queue(scope, "queue", &err), err);
            cr_assert_eq(push(values, 1, (int64_t[]){0, 1}, 1), HR_END);
            cr_assert_eq(try_run(p, .place = 0), HR_END);
        }
        if (round < 2) assert_ok(hr_scope_reset_reader(scope, reader, &err), err);
    }
}

static void *consume(void *total)
{
    hr_error why;
    for (hr_batch *results; !hr_run(executor, p, .scope = scope, .fetch = HR_NAMES("ids"),
                                                 .results = &results, .error = &why);
         hr_batch_release(results))
        *(atomic_int *)total += (int)*(const int64_t *)floats_of(results, "ids");
    return NULL;
}

Test(queue_ops_threads, threads_share_a_reader_and_each_sees_its_end)
{
    const char *reader =
        hr_add_op(p, "create_recordio_file_reader", HR_STRING("filename", numbered_records(COUNT)));
    hr_add_op(p, "read",
              HR_IN("Reader", decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 9))),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    start(p);
    atomic_int total = 0;
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) cr_assert(!pthread_create(&threads[i], NULL, consume, &total));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    cr_assert_eq(total, COUNT * (COUNT - 1) / 2);
}

Test(queue_ops_threads, a_channel_needs_a_launcher)
{
    hr_add_op(p, "create_channel", HR_INT("to", 1));
    assert_fails(try_run(hr_program_startup(p), .place = 0), "mpirun");
}
