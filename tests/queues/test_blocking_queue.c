#include "queues/blocking_queue.h"
#include "tests/support/fixtures.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(blocking_queue_threads, .timeout = 120);

static atomic_int alive;

static void destroy(hr_batch *batch)
{
    atomic_fetch_sub(&alive, 1);
    free(batch);
}

static hr_status send_number(hr_blocking_queue *queue, int64_t number)
{
    hr_batch *batch = malloc(sizeof *batch);
    *batch = (hr_batch){.references = 1, .size = number, .destroy = destroy};
    atomic_fetch_add(&alive, 1);
    hr_status rc = hr_blocking_queue_send(queue, batch, NULL);
    if (rc) hr_batch_release(batch);
    return rc;
}

/* The number, or the status negated and less 100. */
static int64_t receive_number(hr_blocking_queue *queue)
{
    hr_batch *batch;
    hr_status rc = hr_blocking_queue_receive(queue, &batch, NULL);
    if (rc) return -100 - rc;
    int64_t number = batch->size;
    hr_batch_release(batch);
    return number;
}

static void *send_many(void *queue)
{
    for (int64_t i = 0; i < 2000 && send_number(queue, i) == HR_OK; i++) {
    }
    hr_blocking_queue_close(queue);
    return NULL;
}

Test(blocking_queue_threads, keeps_order_within_its_bound_and_drains_after_a_close)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(3);
    pthread_t sender;
    pthread_create(&sender, NULL, send_many, queue);
    int wrong = 0;
    for (int64_t i = 0; i < 2000; i++)
        wrong += hr_blocking_queue_size(queue) > 3 || receive_number(queue) != i;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(receive_number(queue), -100 - HR_END);
    pthread_join(sender, NULL);
    cr_assert_eq(send_number(queue, 1), HR_END);
    cr_assert_eq(hr_blocking_queue_reopen(queue, NULL), HR_OK);
    cr_assert(send_number(queue, 5) == HR_OK && receive_number(queue) == 5);
    hr_blocking_queue_free(queue);
    cr_assert_eq(atomic_load(&alive), 0);
}

Test(blocking_queue_threads, a_kill_wakes_a_sender_and_is_final)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(2);
    pthread_t sender;
    pthread_create(&sender, NULL, send_many, queue);
    while (atomic_load(&alive) < 3) usleep(100);
    hr_blocking_queue_kill(queue);
    pthread_join(sender, NULL);
    cr_assert_eq(receive_number(queue), -100 - HR_ECLOSED);
    cr_assert_eq(hr_blocking_queue_reopen(queue, NULL), HR_ECLOSED);
    hr_blocking_queue_free(queue);
    cr_assert_eq(atomic_load(&alive), 0);
}

Test(blocking_queue_threads, reopening_discards_what_was_left)
{
    hr_blocking_queue *queue = hr_blocking_queue_create(2);
    cr_assert_eq(send_number(queue, 1), HR_OK);
    hr_blocking_queue_close(queue);
    cr_assert_eq(hr_blocking_queue_reopen(queue, NULL), HR_OK);
    cr_assert(hr_blocking_queue_size(queue) == 0 && atomic_load(&alive) == 0);
    hr_blocking_queue_free(queue);
}
