/* Waiting until a reader has done all that it will. */
#pragma once

#include "core/threads/pool.h"
#include "tests/support/waiting.h"

#include <stdatomic.h>

typedef struct round_counter {
    hr_task task;
    int wanted;
    atomic_int rounds;
} round_counter;

static inline bool count_round(hr_task *task, int seat)
{
    (void)seat;
    round_counter *counter = (round_counter *)task;
    /* The waiting thread may drop the counter as soon as the last round is counted. */
    int wanted = counter->wanted;
    return atomic_fetch_add(&counter->rounds, 1) + 1 < wanted;
}

/* Tasks take turns on a pool's only free seat, so a reader with work does a job in each round. */
static inline void wait_for_rounds(hr_pool *pool, int rounds)
{
    round_counter counter = {.task.run = count_round, .wanted = rounds};
    hr_pool_submit(pool, &counter.task);
    wait_until(atomic_load(&counter.rounds) == rounds);
}
