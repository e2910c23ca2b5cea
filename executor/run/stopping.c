#include "executor/run/stopping.h"

#include "core/base/clock.h"
#include "executor/run/plan.h"

/* Nanoseconds between two questions. */
#define INTERVAL 20000000

void hr_stopping_begin(hr_stopping *stopping, const hr_run_options *options)
{
    stopping->should_stop = options->should_stop;
    if (!stopping->should_stop) return;
    stopping->data = options->should_stop_data;
    stopping->thread = pthread_self();
    stopping->due = hr_coarse_now() + INTERVAL;
    atomic_store_explicit(&stopping->stopped, false, memory_order_relaxed);
}

int64_t hr_op_deadline(const hr_op *op)
{
    return op->context->plan->stopping.should_stop ? hr_now() + INTERVAL : 0;
}

bool hr_op_should_stop(const hr_op *op)
{
    hr_stopping *stopping = &op->context->plan->stopping;
    if (!stopping->should_stop) return false;
    if (stopping->stopped) return true;
    if (!pthread_equal(pthread_self(), stopping->thread) || hr_coarse_now() < stopping->due)
        return false;
    if (stopping->should_stop(stopping->data)) stopping->stopped = true;
    stopping->due = hr_coarse_now() + INTERVAL;
    return stopping->stopped;
}
