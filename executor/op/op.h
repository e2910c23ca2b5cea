/* The descriptor of an op, and an op as its shape rule and kernels see it. */
#pragma once

#include "core/random/rng.h"
#include "executor/op/role.h"
#include "executor/program/program.h"
#include "executor/runtime/runtime.h"
#include "executor/runtime/transform.h"

#define HR_MAX_ROLES 10

typedef struct hr_op hr_op;
typedef struct hr_slot hr_slot;
typedef struct hr_env hr_env;
typedef struct hr_backward hr_backward;

/* Messages give the cause alone: the executor adds the op and its variables. */
typedef hr_status (*hr_kernel_fn)(hr_op *op, hr_error *err);

/* A kernel and its key. Inputs that differ from the key are transformed before it runs. */
typedef struct hr_op_kernel {
    hr_kernel_fn run;
    hr_dtype dtype; /* 0 takes any */
    bool on_device;
    bool any_layout; /* outputs then have the first input's; otherwise images come as NCHW */
} hr_op_kernel;

enum {
    HR_OP_STARTUP = 1, /* the builder adds it to the startup program, if its inputs are there */
    HR_OP_RANDOM = 2,  /* draws from the context's generator */
    HR_OP_EFFECT = 4,  /* does more than write its outputs, so it cannot be repeated */
    HR_OP_CONSTANT = 8 /* no gradient flows through it */
};

/* An attribute of Paddle's that would change the result, and that an op does not implement. */
typedef struct hr_assumption {
    const char *name;
    const char *values; /* those that change nothing, as "a|b"; "" is an empty string or list */
} hr_assumption;

#define HR_ASSUMES(...) .assumptions = ((const hr_assumption[]){__VA_ARGS__, {0}})
/* The assumptions after it count only where that attribute is given, and is not 0. */
#define HR_ONLY_WITH(name) \
    {                      \
        (name), NULL       \
    }
#define HR_ONLY_WITH_ONEDNN HR_ONLY_WITH("use_mkldnn")

struct hr_op_def {
    const char *name;
    const char *help;
    /* Signatures, as executor/op/role.h defines them, in the order of `in` and `out`.
     * The gradient of op f is op f_grad, which gets those of f's slots that it names. */
    const char *inputs, *outputs;
    const hr_option *attrs;
    size_t state_size; /* zeroed, then filled from `attrs` */
    unsigned flags;

    /* The shape rule: checks the inputs, and describes each output in the zeroed `out`, or leaves
     * it to the kernel. It runs when the op is added, where sizes may be -1 and there are no
     * elements or offsets, and again in a run whenever an input's form has changed. May be NULL. */
    hr_status (*infer)(hr_op *op, hr_tensor *out, hr_error *err);
    /* The one for the context's place and the type that the inputs share runs, else the first. A
     * kernel on a device gets sparse rows as a dense tensor. An op without any does its work in
     * setup(). */
    hr_op_kernel kernels[4];

    /* Optional. Runs once, when the op is prepared and its inputs are bound, but not its outputs.
     */
    hr_status (*setup)(hr_op *op, hr_env *env, hr_error *err);
    /* Optional. Runs also if setup() failed. */
    void (*free_state)(void *state);
    /* For ops with a sub-block: the slots that the builder fills with the outer variables that the
     * block reads and writes, and what makes the gradient op. */
    const char *outer_reads, *outer_writes;
    void (*make_gradient)(hr_backward *pass, const hr_op_desc *op);
    /* Optional. A loaded op with another value is refused. An attribute that is neither here nor
     * in `attrs` is taken for a hint to Paddle's backends, and ignored. */
    const hr_assumption *assumptions;
};

/* One variable of an op. */
typedef struct hr_port {
    const hr_role *role;
    const char *name; /* NULL if absent; setup() may clear an output's to leave it unwritten */
    hr_slot *slot;
    hr_variable *spare; /* a copy of an input that an output would overwrite too soon */
} hr_port;

/* What belongs to one thread of execution within a plan. */
typedef struct hr_op_context hr_op_context;
struct hr_op_context {
    hr_plan *plan;
    hr_runtime *runtime;
    hr_device *device; /* its place */
    bool restricted;   /* the program was loaded */
    int replays;       /* above 0 while a loop's gradient runs its block again */
    hr_rng rng;
    hr_fence fence;
    hr_buf scratch;
    hr_op_context *next;
};

/* The form that a variable had when an op's shape rule last ran. */
typedef struct hr_watch {
    hr_variable *variable;
    uint64_t form;
} hr_watch;

struct hr_op {
    hr_kernel_fn run;
    hr_watch *watches; /* the outputs that are present, then the inputs */
    int written_count, watch_count;
    bool settled; /* the shape rule need not run while the watches hold; one that reads elements
                   * clears this */
    void *state;
    hr_variable **in, **out;
    hr_op_context *context; /* NULL while the op is being added */
    hr_op *next;

    const hr_op_def *def;
    const hr_op_kernel *kernel;
    const hr_op_desc *desc; /* only until it is prepared */
    size_t number;          /* in its plan, in the order of preparing */
    int in_count, out_count;
    hr_port *inputs, *outputs;
    hr_role *roles; /* of the inputs, then of the outputs */
    hr_tensor *shapes;
    hr_counter *timer;
};

/* NULL, with the nearest name in `err`, if there is no such op. */
const hr_op_def *hr_find_op(const hr_program *program, const char *type, hr_error *err);
/* Makes an op of a description, with its ports named and its attributes read. */
hr_status hr_op_create(const hr_program *program, const hr_op_desc *desc, hr_arena *arena,
                       hr_op **op, hr_error *err);
hr_status hr_read_attrs(const hr_option *table, const hr_op_desc *desc, hr_arena *arena,
                        void *state, hr_error *err);
hr_status hr_check_assumptions(const hr_op_def *def, const hr_op_desc *desc, hr_error *err);
/* For the variables in `op->in`, before any transform. */
const hr_op_kernel *hr_pick_kernel(const hr_op *op, bool on_device);
/* The form in which that kernel gets an input. */
hr_data_key hr_wanted_key(const hr_op *op, int input, hr_device *device);
/* Replaces the strings and lists in `state` with copies. False when out of memory. */
bool hr_own_attrs(const hr_option *table, void *state, hr_arena *arena);
/* Puts the op and its variables before the message. */
void hr_op_blame(const hr_op *op, hr_error *err);

/* These two concern only an op of the outermost block that takes items from a reader or a queue.
 * If it names no outputs, it gets the variables of the feed ops, by column: then true. */
bool hr_default_to_feeds(hr_program *program, hr_op_desc *op, const hr_op_def *def);
/* If the last op, which is a `def`, got its outputs so or has the attribute `replace_feeds`, it
 * takes the place of their feed ops. */
void hr_replace_feeds(hr_program *program, const hr_op_def *def, bool has_defaulted);

/* ---- For shape rules and kernels ---- */

static inline const hr_tensor *hr_in(const hr_op *op, int index)
{
    return &op->in[index]->tensor;
}

static inline const void *hr_in_data(const hr_op *op, int index)
{
    return op->in[index]->tensor.data;
}

static inline void *hr_out_data(const hr_op *op, int index)
{
    return op->out[index]->tensor.data;
}

/* The elements of an input or output that may be absent. */
static inline void *hr_data_or_null(const hr_variable *variable)
{
    return variable ? variable->tensor.data : NULL;
}

/* Memory that lasts until the kernel returns. NULL when out of memory. */
static inline void *hr_op_scratch(hr_op *op, size_t size)
{
    return hr_buf_room(&op->context->scratch, size);
}

/* For every file that the op uses. It enforces the rights of a loaded program. */
static inline const hr_filesystem *hr_op_filesystem(const hr_op *op)
{
    return op->context->restricted ? &op->context->runtime->restricted_files : NULL;
}

/* An entry of an attribute table, for the field of that name in `state`. */
#define HR_ATTR(state, field, kind, text, ...)                                                 \
    {                                                                                          \
        .name = #field, .help = text, .type = HR_OPT_##kind, .offset = offsetof(state, field), \
        __VA_ARGS__                                                                            \
    }
