/* Deliberate faults. ./dev test runs each alone and requires its build to fail the run. */
#include "core/threads/lock.h"
#include "core/threads/pool.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static char *volatile block;
static volatile int number = INT_MAX;

Test(canary, leak)
{
    /* Several, since a stale register can keep the last one reachable. */
    for (int i = 0; i < 8; i++) block = malloc(64);
    block = NULL;
}

Test(canary, overrun)
{
    block = malloc(4);
    block[4] = 1;
}

Test(canary, overflow)
{
    number = number + 1;
}

static void *count_down(void *unused)
{
    for (int i = 0; i < 1000; i++) number = number - 1;
    return unused;
}

Test(canary, race)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, count_down, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static hr_pool *pool;

/* It runs on the only seat, so the other task stays in the queue. */
static bool submit_another_twice(hr_task *task, int seat)
{
    (void)seat;
    static hr_task other;
    other.run = task->run;
    hr_pool_submit(pool, &other);
    hr_pool_submit(pool, &other);
    return false;
}

Test(canary, invariant)
{
    pool = hr_context_create(1, NULL);
    hr_pool_run(pool, &(hr_task){.run = submit_another_twice}, true, 0);
}

Test(canary, lock)
{
    hr_lock lock;
    hr_lock_init(&lock);
    HR_ASSERT_LOCKED(&lock);
}
