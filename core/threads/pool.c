#include "core/threads/pool.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/fault.h"
#include "core/threads/cores.h"
#include "core/threads/lock.h"

#include <fenv.h>
#include <signal.h>
#if HR_X86
#include <xmmintrin.h>
#endif

/* Long enough that the watching thread seldom wakes, short enough that prefetching soon resumes. */
#define KEEP_SEAT_NS 1000000
#define NO_SEAT (-1)

struct hr_context {
    atomic_int references;
    int seats;
    pthread_t *threads;
    int started;
    const char *thread_name;

    hr_lock lock; /* of all that follows */
    pthread_cond_t work_or_stop, seat_freed;
    hr_task *first, *last;
    int queued;
    int *free_seats, free_count;
    int occupied;      /* counted only where invariants are checked */
    int kept_seat;     /* for an eager caller, or NO_SEAT */
    uint64_t keeps;    /* how often a seat has been kept */
    int eager_waiters; /* callers that wait for a seat */
    int asleep;        /* threads that wait for work */
    int woken;         /* of those, the ones already told to look */
    bool watching;     /* one of them will free the kept seat if it is not taken */
    bool stopping;
};

static _Thread_local struct seating {
    const hr_pool *pool;
    int seat;
} seating;

static bool is_free(const hr_pool *pool, int seat)
{
    for (int i = 0; i < pool->free_count; i++)
        if (pool->free_seats[i] == seat) return true;
    return false;
}

static bool is_queued(const hr_pool *pool, const hr_task *task)
{
    for (const hr_task *at = pool->first; at; at = at->next)
        if (at == task) return true;
    return false;
}

static void check_invariants(const hr_pool *pool)
{
    int kept = pool->kept_seat != NO_SEAT;
    HR_INVARIANT(pool->free_count + pool->occupied + kept == pool->seats);
    HR_INVARIANT(!kept || (!is_free(pool, pool->kept_seat) && !pool->eager_waiters));
    HR_INVARIANT((pool->queued > 0) == (pool->first != NULL));
    HR_INVARIANT(0 <= pool->woken && pool->woken <= pool->asleep && pool->asleep <= pool->seats);
    HR_INVARIANT(!pool->watching || pool->asleep > 0);
}

static void unlock(hr_pool *pool)
{
    if (HR_CHECKING) check_invariants(pool);
    hr_lock_release(&pool->lock);
}

/* Unlocks while it waits. False once a `deadline` other than 0 has passed. */
static bool wait_for(hr_pool *pool, pthread_cond_t *change, int64_t deadline)
{
    if (HR_CHECKING) check_invariants(pool);
    return hr_lock_wait(&pool->lock, change, deadline);
}

static void enqueue(hr_pool *pool, hr_task *task)
{
    HR_ASSERT_LOCKED(&pool->lock);
    HR_INVARIANT(!is_queued(pool, task));
    task->next = NULL;
    if (pool->first)
        pool->last->next = task;
    else
        pool->first = task;
    pool->last = task;
    pool->queued++;
}

static int seats_on_offer(const hr_pool *pool)
{
    return pool->free_count - pool->eager_waiters;
}

/* Unlocks, and wakes a thread if a task and a seat are both waiting for one, or to watch. */
static void unlock_and_wake(hr_pool *pool)
{
    int wanted = HR_MAX(HR_MIN(pool->queued, seats_on_offer(pool)), 0);
    if (pool->kept_seat != NO_SEAT && !pool->watching) wanted++;
    bool wake = pool->woken < HR_MIN(pool->asleep, wanted);
    if (wake) pool->woken++;
    unlock(pool);
    if (wake) pthread_cond_signal(&pool->work_or_stop);
}

static int take_seat(hr_pool *pool)
{
    HR_INVARIANT(pool->free_count > 0);
    return pool->free_seats[--pool->free_count];
}

static void free_seat(hr_pool *pool, int seat)
{
    HR_ASSERT_LOCKED(&pool->lock);
    HR_INVARIANT(!is_free(pool, seat));
    pool->free_seats[pool->free_count++] = seat;
    if (pool->eager_waiters) pthread_cond_signal(&pool->seat_freed);
}

static void free_kept_seat(hr_pool *pool)
{
    if (pool->kept_seat != NO_SEAT) free_seat(pool, pool->kept_seat);
    pool->kept_seat = NO_SEAT;
}

/* The host may flush denormals on its threads, which would make results depend on who ran a task.
 */
static bool run_in_default_float_mode(hr_task *task, int seat)
{
#if HR_X86
    /* The control register as a process starts with it, and its bits that only record events. */
    const unsigned standard = 0x1F80, status_flags = 0x3F;
    if ((_mm_getcsr() & ~status_flags) == standard) return task->run(task, seat);
#endif
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    bool again = task->run(task, seat);
    fesetenv(&hosts);
    return again;
}

/* Called and returns with the lock held, and unlocks while the task runs. */
static bool run_on_seat(hr_pool *pool, hr_task *task, int seat)
{
    struct seating before = seating;
    if (HR_CHECKING) pool->occupied++;
    unlock_and_wake(pool);
    seating = (struct seating){pool, seat};
    bool again = run_in_default_float_mode(task, seat);
    seating = before;
    hr_lock_acquire(&pool->lock);
    if (HR_CHECKING) pool->occupied--;
    return again;
}

/* Likewise. False if there was no task or no seat. */
static bool run_first(hr_pool *pool)
{
    if (!pool->first || seats_on_offer(pool) <= 0) return false;
    int seat = take_seat(pool);
    hr_task *task = pool->first;
    pool->first = task->next;
    pool->queued--;
    if (run_on_seat(pool, task, seat)) enqueue(pool, task);
    free_seat(pool, seat);
    return true;
}

static bool should_wake(const hr_pool *pool)
{
    return pool->woken || pool->stopping;
}

/* Unlocks while it sleeps: until this thread is woken, or a `deadline` other than 0. */
static void sleep_until_woken(hr_pool *pool, int64_t deadline)
{
    bool in_time = true;
    while (in_time && !should_wake(pool)) in_time = wait_for(pool, &pool->work_or_stop, deadline);
}

/* Sleeps for as long as an eager caller keeps coming back, then frees its seat. */
static void watch_kept_seat(hr_pool *pool)
{
    HR_INVARIANT(!pool->watching);
    pool->watching = true;
    uint64_t keeps_seen;
    do {
        keeps_seen = pool->keeps;
        sleep_until_woken(pool, hr_now() + KEEP_SEAT_NS);
    } while (!should_wake(pool) && pool->keeps != keeps_seen);
    pool->watching = false;
    if (!pool->woken) free_kept_seat(pool);
}

static void *work(void *data)
{
    hr_pool *pool = data;
    pthread_setname_np(pthread_self(), pool->thread_name);
    hr_lock_acquire(&pool->lock);
    uint64_t keeps_seen = 0;
    while (!pool->stopping) {
        if (run_first(pool)) continue;
        pool->asleep++;
        /* The caller may be back on its seat by the time that this thread has woken to watch. */
        bool watch = !pool->watching && (pool->kept_seat != NO_SEAT || keeps_seen != pool->keeps);
        keeps_seen = pool->keeps;
        if (watch)
            watch_kept_seat(pool);
        else
            sleep_until_woken(pool, 0);
        pool->asleep--;
        if (pool->woken) pool->woken--;
    }
    unlock(pool);
    return NULL;
}

hr_status hr_thread_start(pthread_t *thread, void *(*main)(void *), void *data, hr_error *err)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    /* A blocked fault would kill the process without the host's crash report. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    for (size_t i = 0; i < HR_COUNT(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = hr_fault(HR_FAULT_THREAD);
    if (!code) code = pthread_create(thread, NULL, main, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code ? hr_fail(err, HR_ENOMEM, "cannot start a thread: out of threads or memory")
                : HR_OK;
}

static hr_status start_threads(hr_pool *pool, int seats, hr_error *err)
{
    pool->free_seats = hr_calloc((size_t)seats, sizeof *pool->free_seats);
    pool->threads = hr_calloc((size_t)seats, sizeof *pool->threads);
    if (!pool->free_seats || !pool->threads) return hr_no_memory(err);
    pool->seats = seats;
    /* Seats are taken from the end, and seat 0 goes first. */
    for (int seat = pool->seats - 1; seat >= 0; seat--) pool->free_seats[pool->free_count++] = seat;
    for (; pool->started < pool->seats; pool->started++) {
        hr_status rc = hr_thread_start(&pool->threads[pool->started], work, pool, err);
        if (rc) return rc;
    }
    return HR_OK;
}

hr_pool *hr_pool_create(int threads, const char *thread_name, hr_error *err)
{
    if (threads < 0 || threads > HR_MAX_THREADS) {
        hr_error_set(err, HR_EINVAL, "threads must be from 1 to %d, not %d", HR_MAX_THREADS,
                     threads);
        return NULL;
    }
    hr_pool *pool = hr_calloc(1, sizeof *pool);
    if (!pool) {
        (void)hr_no_memory(err);
        return NULL;
    }
    atomic_init(&pool->references, 1);
    hr_lock_init(&pool->lock);
    hr_cond_init(&pool->work_or_stop);
    hr_cond_init(&pool->seat_freed);
    pool->kept_seat = NO_SEAT;
    pool->thread_name = thread_name;
    if (!threads) threads = hr_cpu_cores();
    if (start_threads(pool, HR_MIN(threads, HR_MAX_THREADS), err) == HR_OK) return pool;
    hr_context_release(pool);
    return NULL;
}

hr_context *hr_context_create(int threads, hr_error *err)
{
    return hr_pool_create(threads, "headrace", err);
}

void hr_context_release(hr_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) != 1) return;
    hr_lock_acquire(&context->lock);
    context->stopping = true;
    pthread_cond_broadcast(&context->work_or_stop);
    unlock(context);
    for (int i = 0; i < context->started; i++) pthread_join(context->threads[i], NULL);
    pthread_cond_destroy(&context->work_or_stop);
    pthread_cond_destroy(&context->seat_freed);
    hr_lock_destroy(&context->lock);
    hr_free(context->threads);
    hr_free(context->free_seats);
    hr_free(context);
}

hr_pool *hr_pool_retain(hr_pool *pool)
{
    atomic_fetch_add(&pool->references, 1);
    return pool;
}

int hr_pool_seats(const hr_pool *pool)
{
    return pool->seats;
}

bool hr_pool_is_seated(const hr_pool *pool)
{
    return seating.pool == pool;
}

void hr_pool_submit(hr_pool *pool, hr_task *task)
{
    hr_lock_acquire(&pool->lock);
    enqueue(pool, task);
    unlock_and_wake(pool);
}

bool hr_pool_cancel(hr_pool *pool, hr_task *task)
{
    hr_lock_acquire(&pool->lock);
    hr_task *previous = NULL, **link = &pool->first;
    while (*link && *link != task) {
        previous = *link;
        link = &previous->next;
    }
    bool found = *link != NULL;
    if (found) {
        *link = task->next;
        if (pool->last == task) pool->last = previous;
        pool->queued--;
    }
    unlock(pool);
    return found;
}

bool hr_pool_run(hr_pool *pool, hr_task *task, bool eager, int64_t deadline)
{
    if (seating.pool == pool) {
        task->run(task, seating.seat);
        return true;
    }
    hr_lock_acquire(&pool->lock);
    free_kept_seat(pool);
    if (eager) {
        pool->eager_waiters++;
        bool in_time = true;
        while (in_time && !pool->free_count) in_time = wait_for(pool, &pool->seat_freed, deadline);
        pool->eager_waiters--;
    }
    bool has_seat = (eager ? pool->free_count : seats_on_offer(pool)) > 0;
    if (has_seat) {
        int seat = take_seat(pool);
        run_on_seat(pool, task, seat);
        if (eager && pool->kept_seat == NO_SEAT && !pool->eager_waiters) {
            pool->kept_seat = seat;
            pool->keeps++;
        } else {
            free_seat(pool, seat);
        }
    }
    unlock_and_wake(pool);
    return has_seat;
}
