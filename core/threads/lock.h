/* A mutex that knows its holder where invariants are checked, and is a plain one elsewhere. */
#pragma once

#include "core/base/clock.h"
#include "core/base/invariant.h"

#include <stdatomic.h>

typedef struct hr_lock {
    pthread_mutex_t mutex;
    atomic_uintptr_t holder; /* 0 for none */
} hr_lock;

#define HR_ASSERT_LOCKED(lock) HR_INVARIANT(hr_lock_is_mine(lock))
#define HR_ASSERT_UNLOCKED(lock) HR_INVARIANT(!hr_lock_is_mine(lock))

/* Only for those two. The holder is relaxed, lest it hide a race from ThreadSanitizer. */
static inline bool hr_lock_is_mine(const hr_lock *lock)
{
    return atomic_load_explicit(&lock->holder, memory_order_relaxed) == (uintptr_t)pthread_self();
}

static inline void hr_lock_note_holder(hr_lock *lock, bool mine)
{
    if (HR_CHECKING)
        atomic_store_explicit(&lock->holder, mine ? (uintptr_t)pthread_self() : 0,
                              memory_order_relaxed);
}

static inline void hr_lock_init(hr_lock *lock)
{
    pthread_mutex_init(&lock->mutex, NULL);
    atomic_init(&lock->holder, 0);
}

static inline void hr_lock_destroy(hr_lock *lock)
{
    pthread_mutex_destroy(&lock->mutex);
}

static inline void hr_lock_acquire(hr_lock *lock)
{
    HR_ASSERT_UNLOCKED(lock);
    pthread_mutex_lock(&lock->mutex);
    hr_lock_note_holder(lock, true);
}

static inline void hr_lock_release(hr_lock *lock)
{
    HR_ASSERT_LOCKED(lock);
    hr_lock_note_holder(lock, false);
    pthread_mutex_unlock(&lock->mutex);
}

/* As hr_cond_wait_until(), so it unlocks while it waits. */
static inline bool hr_lock_wait(hr_lock *lock, pthread_cond_t *cond, int64_t deadline)
{
    HR_ASSERT_LOCKED(lock);
    hr_lock_note_holder(lock, false);
    bool in_time = hr_cond_wait_until(cond, &lock->mutex, deadline);
    hr_lock_note_holder(lock, true);
    return in_time;
}
