#include "queues/batch/joined_batches.h"

#include <pthread.h>

struct hr_joined_batches {
    hr_batch_pool *pool;
    int64_t count, rank_rows;
    pthread_mutex_t lock; /* of all that follows */
    int64_t first;
    hr_host_batch *ring[]; /* NULL until a rank asks for it */
};

hr_joined_batches *hr_joined_batches_create(hr_batch_pool *pool, int64_t count, int64_t rank_rows)
{
    hr_joined_batches *self = hr_calloc(1, sizeof *self + (size_t)count * sizeof(hr_host_batch *));
    if (!self) return NULL;
    self->pool = pool;
    self->count = count;
    self->rank_rows = rank_rows;
    pthread_mutex_init(&self->lock, NULL);
    return self;
}

void hr_joined_batches_free(hr_joined_batches *self)
{
    if (!self) return;
    (void)hr_joined_batches_advance(self, self->count);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}

bool hr_joined_batches_lend(hr_joined_batches *self, int64_t number, int64_t rank,
                            hr_host_batch *borrower)
{
    bool has_memory = true;
    pthread_mutex_lock(&self->lock);
    if (number >= self->first && number < self->first + self->count) {
        hr_host_batch **joined = &self->ring[number % self->count];
        if (!*joined) *joined = hr_batch_pool_take(self->pool, HR_ANY_SEAT);
        has_memory = *joined != NULL;
        if (has_memory)
            hr_host_batch_borrow(borrower, *joined, rank * self->rank_rows, self->rank_rows);
    }
    pthread_mutex_unlock(&self->lock);
    return has_memory;
}

int64_t hr_joined_batches_advance(hr_joined_batches *self, int64_t count)
{
    pthread_mutex_lock(&self->lock);
    for (int64_t i = 0; i < count; i++) {
        hr_host_batch **passed = &self->ring[self->first++ % self->count];
        hr_host_batch_release(*passed);
        *passed = NULL;
    }
    int64_t first = self->first;
    pthread_mutex_unlock(&self->lock);
    return first;
}
