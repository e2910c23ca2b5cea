/* A number that steps keep, and that the reader's statistics show by its name. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct hr_step_counter hr_step_counter;
struct hr_step_counter {
    _Atomic int64_t value;
    const char *name;
    hr_step_counter *next; /* in its chain, in the order in which they were asked for */
};

/* Both may run on any thread. */
static inline void hr_step_counter_add(hr_step_counter *counter, int64_t amount)
{
    atomic_fetch_add_explicit(&counter->value, amount, memory_order_relaxed);
}

static inline int64_t hr_step_counter_value(const hr_step_counter *counter)
{
    return atomic_load_explicit(&counter->value, memory_order_relaxed);
}
