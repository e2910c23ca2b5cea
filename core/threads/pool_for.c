/* A parallel loop on the pool. */
#include "core/threads/pool.h"

#include <stdatomic.h>

/* One task serves all helpers: each that starts queues it again for the next. */
typedef struct loop {
    hr_task task;
    hr_pool *pool;
    hr_pool_body body;
    void *data;
    int64_t count;
    _Atomic int64_t next;
    pthread_mutex_t lock; /* of what follows; taken before the pool's */
    pthread_cond_t idle;
    int helpers_wanted;
    int helpers; /* queued or running */
    int64_t failed_at;
    hr_status status;
    hr_error *err;
} loop;

static void run_bodies(loop *self)
{
    for (;;) {
        int64_t index = atomic_fetch_add(&self->next, 1);
        if (index >= self->count) return;
        hr_error why;
        hr_status rc = self->body(self->data, index, &why);
        if (rc == HR_OK) continue;
        atomic_store(&self->next, self->count);
        pthread_mutex_lock(&self->lock);
        if (index < self->failed_at) {
            self->failed_at = index;
            self->status = rc;
            if (rc < 0) hr_error_copy(self->err, &why);
        }
        pthread_mutex_unlock(&self->lock);
    }
}

static void call_helper(loop *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->helpers_wanted && atomic_load(&self->next) < self->count) {
        self->helpers_wanted--;
        self->helpers++;
        hr_pool_submit(self->pool, &self->task);
    }
    pthread_mutex_unlock(&self->lock);
}

static bool help(hr_task *task, int seat)
{
    (void)seat;
    loop *self = (loop *)task;
    call_helper(self);
    run_bodies(self);
    pthread_mutex_lock(&self->lock);
    self->helpers--;
    if (!self->helpers) pthread_cond_signal(&self->idle);
    pthread_mutex_unlock(&self->lock);
    return false;
}

hr_status hr_pool_for(hr_pool *pool, int64_t count, hr_pool_body body, void *data, hr_error *err)
{
    int threads = (int)HR_MIN(count, hr_pool_seats(pool));
    if (threads <= 1) {
        hr_status rc = HR_OK;
        for (int64_t index = 0; index < count && !rc; index++) rc = body(data, index, err);
        return rc;
    }
    loop self = {.task.run = help,
                 .pool = pool,
                 .body = body,
                 .data = data,
                 .count = count,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .idle = PTHREAD_COND_INITIALIZER,
                 .helpers_wanted = threads - 1,
                 .failed_at = count,
                 .err = err};
    call_helper(&self);
    run_bodies(&self);
    pthread_mutex_lock(&self.lock);
    if (hr_pool_cancel(pool, &self.task)) self.helpers--;
    while (self.helpers) pthread_cond_wait(&self.idle, &self.lock);
    pthread_mutex_unlock(&self.lock);
    pthread_cond_destroy(&self.idle);
    pthread_mutex_destroy(&self.lock);
    return self.status;
}
