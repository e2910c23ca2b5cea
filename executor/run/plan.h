/* A prepared program: ops whose names are bound to slots, in a tree of environments. */
#pragma once

#include "executor/op/op.h"
#include "executor/run/stopping.h"
#include "executor/runtime/items.h"
#include "executor/runtime/scope.h"

#include <limits.h>

/* What a name stands for in one environment. */
struct hr_slot {
    const char *name;
    hr_variable *variable; /* `own`, or the scope's, or that of `outer` */
    hr_derived *derived;
    hr_env *env;
    hr_slot *outer; /* what it stands for, where an environment runs beside others */
    hr_op *writer;  /* the last so far */
    hr_tensor declared;
    bool nhwc, persistable;
    bool written;   /* by an earlier op or a feed */
    bool uncertain; /* first written in a loop, which may not run */
    bool transient; /* may hold a batch, to be released when the run ends */
    /* The positions in `env` between which it needs memory. With a negative `first` it has its own.
     */
    int first, last;
    hr_slot *next, *next_transient;
    hr_variable own;
};

/* A block as one thread runs it. Names that the block does not declare are its parent's. */
struct hr_env {
    hr_op *first;
    hr_env *parent, *next;
    hr_op_context *context;
    int block;
    int position; /* of the op being prepared; INT_MAX afterwards */
    hr_name_map slots;
    hr_slot *first_slot, **last_slot;
};

struct hr_plan {
    hr_runtime *runtime;
    const hr_program *program; /* only while it is prepared */
    hr_env *root, **last_env;
    hr_op_context *contexts;
    int nested_envs;
    hr_buf ops;      /* of hr_op *: all that were made */
    hr_buf memories; /* of hr_memory *: those that temporaries share */
    hr_slot *transients;
    bool random;
    uint64_t own_key; /* of the next run's random numbers; 0 takes the executor's next */
    hr_scope_stamp bound;
    hr_stopping stopping;

    hr_slot **feeds, **fetches;
    bool *by_column; /* for each feed: whether it had no name */
    size_t feed_count, fetch_count;
    const char **fetch_names;
    hr_item_pool *results;
    hr_arena arena;
};

/* What a plan is prepared for. A feed without a name is that of its column; no `fetch` at all means
 * the program's own. */
typedef struct hr_plan_request {
    int block;
    hr_device *device;
    const hr_feed *feeds;
    size_t feed_count;
    const char *const *fetch;
} hr_plan_request;

hr_status hr_plan_create(hr_runtime *runtime, const hr_program *program,
                         const hr_plan_request *request, hr_plan **plan, hr_error *err);
hr_status hr_plan_memory(hr_plan *plan, hr_error *err);

/* ---- For ops with a sub-block, from their setup() ---- */

/* NULL when out of memory. */
hr_op_context *hr_op_context_create(hr_plan *plan, hr_device *device);
/* With another context than its parent's, it can only read what is outside it. NULL when out of
 * memory. */
hr_env *hr_env_create(hr_op_context *context, hr_env *parent, int block);
/* A slot of this very environment, which its owner fills before each run. */
hr_status hr_env_define(hr_env *env, const char *name, hr_slot **slot, hr_error *err);
/* Finds a slot that has a value by now. After hr_env_prepare(), the value outlasts the run. */
hr_status hr_env_read(hr_env *env, const char *name, hr_slot **slot, hr_error *err);
hr_status hr_env_write(hr_env *env, const char *name, hr_slot **slot, hr_error *err);
/* Makes the ops of its block. */
hr_status hr_env_prepare(hr_env *env, hr_error *err);

/* Zeroed memory that lasts as long as the plan. */
static inline void *hr_env_alloc(hr_env *env, size_t count, size_t size)
{
    return hr_arena_calloc(&env->context->plan->arena, count, size);
}

/* ---- Running ---- */

hr_status hr_env_run(hr_env *env, hr_error *err);
/* Fails if the slot has no value. */
hr_status hr_slot_check(const hr_slot *slot, hr_error *err);
/* Its value on the host: dense unless `rows`, and as `dtype` unless that is 0. */
hr_status hr_slot_on_host(hr_slot *slot, hr_dtype dtype, bool rows, hr_variable **value,
                          hr_error *err);
