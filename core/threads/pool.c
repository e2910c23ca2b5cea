#include "core/threads/pool.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/fault.h"
#include "core/threads/cores.h"

#include <fenv.h>
#include <signal.h>
#if HR_X86
#include <xmmintrin.h>
#endif

#define KEEP_SEAT_NS 1000000

struct hr_context {
    atomic_int references;
    pthread_mutex_t lock;
    pthread_cond_t work_or_stop;
    hr_task *first, *last;
    int queued;
    int seats;
    int *free_seats, free_count;
    int asleep; /* threads that wait for work */
    int woken;  /* of those, the ones already told to look */
    pthread_cond_t seat_freed;
    int queuing;   /* eager callers that wait for a seat */
    int kept_seat; /* for an eager caller, or -1 */
    uint64_t keeps;
    bool watching; /* a sleeping thread will free the kept seat if it is not taken */
    bool stopping;
    pthread_t *threads;
    int started;
    void (*enter)(void *data);
    void *enter_data;
};

static _Thread_local struct seating {
    const hr_pool *pool;
    int seat;
} seating;

static void enqueue(hr_pool *pool, hr_task *task)
{
    task->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    pool->queued++;
}

static int seats_on_offer(const hr_pool *pool)
{
    return pool->free_count - pool->queuing;
}

/* Unlocks, and wakes a thread if a task and a seat are both waiting for one, or to watch. */
static void unlock_and_wake(hr_pool *pool)
{
    int wanted = HR_MAX(HR_MIN(pool->queued, seats_on_offer(pool)), 0) +
                 (pool->kept_seat >= 0 && !pool->watching);
    bool wake = pool->woken < HR_MIN(pool->asleep, wanted);
    pool->woken += wake;
    pthread_mutex_unlock(&pool->lock);
    if (wake) pthread_cond_signal(&pool->work_or_stop);
}

static void free_seat(hr_pool *pool, int seat)
{
    pool->free_seats[pool->free_count++] = seat;
    if (pool->queuing) pthread_cond_signal(&pool->seat_freed);
}

static void free_kept_seat(hr_pool *pool)
{
    if (pool->kept_seat >= 0) free_seat(pool, pool->kept_seat);
    pool->kept_seat = -1;
}

/* The host may flush denormals on its threads, which would make results depend on who ran a task.
 */
static bool run_in_default_float_mode(hr_task *task, int seat)
{
#if HR_X86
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

/* Called and returns with the lock held. */
static bool run_on_seat(hr_pool *pool, hr_task *task, int seat)
{
    struct seating before = seating;
    unlock_and_wake(pool);
    seating = (struct seating){pool, seat};
    bool again = run_in_default_float_mode(task, seat);
    seating = before;
    pthread_mutex_lock(&pool->lock);
    return again;
}

/* Likewise. False if there was no task or no seat. */
static bool run_first(hr_pool *pool)
{
    bool seated = seating.pool == pool;
    if (!pool->first || (!seated && seats_on_offer(pool) <= 0)) return false;
    int seat = seated ? seating.seat : pool->free_seats[--pool->free_count];
    hr_task *task = pool->first;
    pool->first = task->next;
    pool->queued--;
    if (run_on_seat(pool, task, seat)) enqueue(pool, task);
    if (!seated) free_seat(pool, seat);
    return true;
}

/* Sleeps for as long as an eager caller keeps coming back, then frees its seat. */
static void watch_kept_seat(hr_pool *pool)
{
    pool->watching = true;
    for (uint64_t seen = pool->keeps - 1; seen != pool->keeps;) {
        seen = pool->keeps;
        struct timespec until = hr_timespec(hr_now() + KEEP_SEAT_NS);
        while (!pool->woken && !pool->stopping &&
               pthread_cond_timedwait(&pool->work_or_stop, &pool->lock, &until) == 0) {
        }
        if (pool->woken || pool->stopping) break;
    }
    pool->watching = false;
    if (!pool->woken) free_kept_seat(pool);
}

static void *work(void *data)
{
    hr_pool *pool = data;
    pthread_setname_np(pthread_self(), "headrace");
    if (pool->enter) pool->enter(pool->enter_data);
    pthread_mutex_lock(&pool->lock);
    for (uint64_t keeps = 0; !pool->stopping;) {
        if (run_first(pool)) continue;
        pool->asleep++;
        /* The caller may be back on its seat by the time that this thread has woken to watch. */
        bool watch = !pool->watching && (pool->kept_seat >= 0 || keeps != pool->keeps);
        keeps = pool->keeps;
        if (watch) watch_kept_seat(pool);
        while (!watch && !pool->woken && !pool->stopping)
            pthread_cond_wait(&pool->work_or_stop, &pool->lock);
        pool->asleep--;
        if (pool->woken) pool->woken--;
    }
    pthread_mutex_unlock(&pool->lock);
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

static hr_status start_threads(hr_pool *pool, hr_error *err)
{
    pool->free_seats = hr_calloc((size_t)pool->seats, sizeof *pool->free_seats);
    pool->threads = hr_calloc((size_t)pool->seats, sizeof *pool->threads);
    if (!pool->free_seats || !pool->threads) return hr_no_memory(err);
    for (int seat = pool->seats; seat--;) pool->free_seats[pool->free_count++] = seat;
    for (; pool->started < pool->seats; pool->started++) {
        hr_status rc = hr_thread_start(&pool->threads[pool->started], work, pool, err);
        if (rc) return rc;
    }
    return HR_OK;
}

hr_pool *hr_pool_create(int threads, void (*enter)(void *data), void *data, hr_error *err)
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
    pthread_mutex_init(&pool->lock, NULL);
    hr_cond_init(&pool->work_or_stop);
    hr_cond_init(&pool->seat_freed);
    pool->kept_seat = -1;
    pool->enter = enter;
    pool->enter_data = data;
    if (!threads) threads = hr_cpu_cores();
    pool->seats = HR_MIN(threads, HR_MAX_THREADS);
    if (start_threads(pool, err) == HR_OK) return pool;
    hr_context_release(pool);
    return NULL;
}

hr_context *hr_context_create(int threads, hr_error *err)
{
    return hr_pool_create(threads, NULL, NULL, err);
}

void hr_context_release(hr_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) != 1) return;
    pthread_mutex_lock(&context->lock);
    context->stopping = true;
    pthread_cond_broadcast(&context->work_or_stop);
    pthread_mutex_unlock(&context->lock);
    for (int i = 0; i < context->started; i++) pthread_join(context->threads[i], NULL);
    pthread_cond_destroy(&context->work_or_stop);
    pthread_cond_destroy(&context->seat_freed);
    pthread_mutex_destroy(&context->lock);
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
    pthread_mutex_lock(&pool->lock);
    enqueue(pool, task);
    unlock_and_wake(pool);
}

bool hr_pool_cancel(hr_pool *pool, hr_task *task)
{
    pthread_mutex_lock(&pool->lock);
    hr_task *previous = NULL, *at = pool->first;
    for (; at && at != task; at = at->next) previous = at;
    if (at) {
        *(previous ? &previous->next : &pool->first) = at->next;
        if (pool->last == at) pool->last = previous;
        pool->queued--;
    }
    pthread_mutex_unlock(&pool->lock);
    return at != NULL;
}

bool hr_pool_run(hr_pool *pool, hr_task *task, bool eager)
{
    if (seating.pool == pool) {
        task->run(task, seating.seat);
        return true;
    }
    pthread_mutex_lock(&pool->lock);
    free_kept_seat(pool);
    pool->queuing += eager;
    while (eager && !pool->free_count) pthread_cond_wait(&pool->seat_freed, &pool->lock);
    pool->queuing -= eager;
    bool has_seat = eager || seats_on_offer(pool) > 0;
    if (has_seat) {
        int seat = pool->free_seats[--pool->free_count];
        run_on_seat(pool, task, seat);
        if (eager && pool->kept_seat < 0 && !pool->queuing) {
            pool->kept_seat = seat;
            pool->keeps++;
        } else {
            free_seat(pool, seat);
        }
    }
    unlock_and_wake(pool);
    return has_seat;
}
