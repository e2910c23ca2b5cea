/* What an executor shares with the plans and readers that it makes, which may outlive it. */
#pragma once

#include "core/threads/pool.h"
#include "executor/program/name_map.h"
#include "executor/runtime/variable.h"
#include "io/files/filesystem.h"

#define HR_MAX_PLACES 256

typedef struct hr_counter hr_counter;
struct hr_counter {
    const char *name;
    atomic_int_least64_t calls, nanoseconds;
    hr_counter *next;
};

typedef struct hr_runtime {
    hr_object object;
    hr_pool *pool;
    hr_device *places[HR_MAX_PLACES]; /* NULL for the CPU */
    int place_count;
    uint64_t seed;
    atomic_uint_least64_t random_runs; /* so far */
    int64_t started;                   /* in Unix seconds */
    bool profile;
    hr_rights rights;               /* of loaded programs */
    hr_filesystem restricted_files; /* which has those rights */
    void (*on_print)(void *data, const char *line);
    void (*on_note)(void *data, const char *line);
    void *on_print_data, *on_note_data;

    pthread_mutex_t lock; /* of what follows */
    hr_counter *timers, *run_counts;
    hr_arena arena;
} hr_runtime;

/* Release it as an object. */
hr_status hr_runtime_create(const hr_executor_options *options, hr_runtime **runtime,
                            hr_error *err);

hr_runtime *hr_executor_runtime(const hr_executor *executor);

/* The counter of that name in `timers` or `run_counts`, made on first use. NULL when out of memory.
 */
hr_counter *hr_runtime_counter(hr_runtime *runtime, hr_counter **list, const char *name);
/* Adds one call, which began at hr_now() `start`. */
void hr_counter_add(hr_counter *counter, int64_t start);

/* Copies a caller's versioned struct into a zeroed one of this version. NULL gives defaults. */
hr_status hr_take_options(void *ours, size_t size, const void *theirs, hr_error *err);
