#include "queues/blocking_queue.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <pthread.h>
#include <stdlib.h>

TestSuite(blocking_queue_threads, .timeout = 120);

enum { MANY = 2000, ENDED = -1 };

static atomic_int alive;

static void destroy(hr_batch *batch)
{
    atomic_fetch_sub(&alive, 1);
    free(batch);
}

static bool send_number(hr_blocking_queue *queue, int64_t number)
{
    hr_batch *batch = malloc(sizeof *batch);
    *batch = (hr_batch){.references = 1, .size = number, .destroy = destroy};
    atomic_fetch_add(&alive, 1);
    bool sent = hr_blocking_queue_send(queue, &(hr_queue_wait){0}, batch) == HR_OK;
    if (!sent) hr_batch_release(batch);
    return sent;
}

static int64_t receive_number(hr_blocking_queue *queue)
{
    hr_batch *batch;
    if (hr_blocking_queue_receive(queue, &(hr_queue_wait){0}, &batch)) return ENDED;
    int64_t number = batch->size;
    hr_batch_release(batch);
    return number;
}

static void *send_many(void *queue)
{
    for (int64_t i = 0; i < MANY; i++)
        if (!send_number(queue, i)) break;
    hr_blocking_queue_close(queue);
    return NULL;
}

Test(blocking_queue_threads, keeps_order_within_its_bound_and_drains_after_a_close)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(3);
    pthread_t sender;
    pthread_create(&sender, NULL, send_many, queue);
    int wrong = 0;
    /* The sender holds one more while it waits for room. */
    for (int64_t i = 0; i < MANY; i++)
        if (atomic_load(&alive) > 3 + 1 || receive_number(queue) != i) wrong++;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(receive_number(queue), ENDED);
    pthread_join(sender, NULL);
    cr_assert(!send_number(queue, 1));
    hr_blocking_queue_reopen(queue);
    cr_assert(send_number(queue, 5) && receive_number(queue) == 5);
    hr_blocking_queue_free(queue);
    cr_assert_eq(atomic_load(&alive), 0);
}

Test(blocking_queue_threads, a_close_turns_away_a_sender_that_waits_for_room)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(2);
    pthread_t sender;
    pthread_create(&sender, NULL, send_many, queue);
    wait_until(atomic_load(&alive) == 3);
    hr_blocking_queue_close(queue);
    pthread_join(sender, NULL);
    cr_assert_eq(receive_number(queue), 0);
    cr_assert_eq(receive_number(queue), 1);
    cr_assert_eq(receive_number(queue), ENDED);
    hr_blocking_queue_free(queue);
    cr_assert_eq(atomic_load(&alive), 0);
}

Test(blocking_queue_threads, reopening_discards_what_was_left)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(2);
    cr_assert(send_number(queue, 1));
    hr_blocking_queue_close(queue);
    hr_blocking_queue_reopen(queue);
    cr_assert_eq(atomic_load(&alive), 0);
    cr_assert(send_number(queue, 2) && receive_number(queue) == 2);
    hr_blocking_queue_free(queue);
}
