/* The threads that do all computing.
 *
 * A pool has as many seats as threads, and a task runs only on a seat. A thread that waits for the
 * pool may take a free one, so no more tasks than seats ever run at once, and state kept per seat
 * needs no lock. A task never blocks on another task, except through hr_pool_for().
 *
 * A seat's states:
 *
 *             a thread takes a task,           an eager caller's task returns,
 *             or hr_pool_run()                 and no other such caller waits
 *     FREE ------------------------> OCCUPIED ---------------------------------> KEPT
 *       ^                               |                                         |
 *       +------- the task returns ------+                                         |
 *       +------- the next hr_pool_run(), or a millisecond without one ------------+
 *
 * A thread's states. The last two count as `asleep`.
 *
 *              no task, or no seat on offer           the same, but a seat is kept
 *     WAITING <----------------------------- AWAKE ---------------------------------> WATCHING
 *        |                                    ^ ^                                        |
 *        +--------------- woken --------------+ +--- woken, or it frees the kept seat ---+
 *
 * Invariants. The sanitizer builds assert all but the last.
 *  1. Each seat is in exactly one state, and one at most is KEPT.
 *  2. No seat is kept while an eager caller waits for one. Such callers go first: only the free
 *     seats beyond their number are on offer to others.
 *  3. A task is in the queue once at most.
 *  4. `woken` counts the sleeping threads that have been told to wake, so it never exceeds
 *     `asleep`. A thread that finds it 0 sleeps on, which makes spurious wake-ups harmless.
 *  5. One thread at most is WATCHING, and it is among the sleeping ones.
 *  6. Whoever queues a task, or frees or keeps a seat, either looks at the queue next or wakes one
 *     thread, if fewer are woken than could work or must watch. That thread wakes the next as it
 *     takes its task. So no task is left waiting while a seat is on offer and all threads sleep.
 *
 * One lock guards the queue, the seats and all those counts. No task runs with it held, and no
 * other lock is taken inside it, so a caller may hold its own while it submits or cancels. */
#pragma once

#include "core/base/error.h"

#include <headrace/reader.h>

#include <pthread.h>

/* The public context is the pool. */
typedef struct hr_context hr_pool;

#define HR_MAX_THREADS 1024

typedef struct hr_task hr_task;
struct hr_task {
    /* Returns true to be queued again, behind the others. After false the pool does not touch it.
     */
    bool (*run)(hr_task *task, int seat);
    hr_task *next;
};

/* hr_context_create(), with a name for the threads: a literal of 15 characters at most. */
hr_pool *hr_pool_create(int threads, const char *thread_name, hr_error *err);
hr_pool *hr_pool_retain(hr_pool *pool);
int hr_pool_seats(const hr_pool *pool);
void hr_pool_submit(hr_pool *pool, hr_task *task);
/* Takes a task out of the queue. False if it is not there. */
bool hr_pool_cancel(hr_pool *pool, hr_task *task);
/* Runs `task`, which is not queued, once on this thread. False if there is no free seat.
 *
 * An `eager` caller is one that comes straight back for more, so that handing work to another
 * thread would cost more than it gains. It waits for the next seat, which is then kept for it a
 * moment. It gives up at a `deadline` other than 0. */
bool hr_pool_run(hr_pool *pool, hr_task *task, bool eager, int64_t deadline);
/* Whether this thread is inside one of the pool's tasks, and so must help rather than sleep. */
bool hr_pool_is_seated(const hr_pool *pool);

/* Calls `body` for each index below `count`, on this thread and on free seats, and waits. It
 * allocates nothing. Returns the failure of the lowest index, after which later ones may not run.
 */
typedef hr_status (*hr_pool_body)(void *data, int64_t index, hr_error *err);
hr_status hr_pool_for(hr_pool *pool, int64_t count, hr_pool_body body, void *data, hr_error *err);

/* Starts a thread of the library, with all signals blocked so that the host's threads get them. */
hr_status hr_thread_start(pthread_t *thread, void *(*main)(void *), void *data, hr_error *err);
