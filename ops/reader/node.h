/* Readers in a scope. Each reader op adds a node on top of its input's. At its first use, a node
 * and those below it become one pipeline if their order allows. Otherwise it works on finished
 * items. */
#pragma once

#include "ops/common/common.h"

typedef struct hr_node hr_node;

/* What the nodes of a pipeline ask for, from the source up. */
typedef struct hr_lowering {
    const hr_node *files;
    hr_buf chain;
    bool out_of_memory;
    bool has_fields; /* unlike Fluid's records, which only a parser chain makes samples of */
    bool drops_leftover;
    int shuffles;
    bool outer_shuffle_only;
    const hr_rights *step_rights;                  /* if a loaded program has added steps */
    int64_t buffer_size, seed, passes, batch_size; /* 0 where no node asks */
    const char *device;                            /* of a double buffer */
} hr_lowering;

typedef struct hr_node_type {
    /* Adds its part, or returns false where a pipeline cannot do its work. May be NULL. */
    bool (*lower)(const hr_node *node, hr_lowering *lowering);
    /* It always has a pipeline, and so does not share its source with other nodes. */
    bool parses;
    /* It makes batches, which some options and steps must see. */
    bool batches;
    /* Optional. Runs when the op makes the node. */
    hr_status (*create)(hr_node *node, const hr_op *op, hr_error *err);

    /* For a node that is not lowered. All but next() are optional. */
    hr_status (*open)(hr_node *node, hr_error *err);
    /* May give HR_PENDING at `node->deadline`. Its next call then goes on from where it was. */
    hr_status (*next)(hr_node *node, hr_batch **item, hr_error *err);
    /* Drops what it holds, and goes to the start of `node->epoch`, along with its input. */
    hr_status (*restart)(hr_node *node, hr_error *err);
    /* Of a source that can block: ends its data until it is opened again. Any thread may call it.
     */
    void (*shut)(hr_node *node, bool shut);
    /* Accepts a node that was never opened. */
    void (*close)(hr_node *node);
} hr_node_type;

/* A pipeline whose epochs are `passes` of the reader's. */
typedef struct hr_pipe {
    hr_reader *reader;
    int64_t passes;
    int64_t epoch;
    bool at_start;
    const hr_runtime *runtime;
    size_t notes_told; /* bytes of the reader's notes */
} hr_pipe;

struct hr_node {
    hr_object object;
    const hr_node_type *type;
    uint64_t id; /* never used again in this process */
    hr_node *input, *source;
    hr_runtime *runtime;
    hr_device *device; /* the place of the op that made it */
    bool restricted;
    void *state; /* starts as a copy of that op's */
    hr_item_pool *items;
    hr_arena arena;

    atomic_int users; /* nodes on top, and `read` as one more */
    atomic_bool is_read;
    pthread_mutex_t family; /* a source's: of changing `resets`, and of its nodes' links */
    atomic_int_least64_t resets;
    hr_node *first_above, *beside;

    pthread_mutex_t lock; /* of what follows, and of `state` */
    hr_pipe pipe;         /* if it was lowered */
    bool opened, ended;
    int64_t epoch, count; /* of the items given in this epoch */
    int64_t deadline;     /* of the hr_node_next() under way */
    hr_error failure;
};

/* The kernel of a reader op. Unless `replaces`, it does nothing if the output holds a reader. */
hr_status hr_node_make(hr_op *op, const hr_node_type *type, bool replaces, hr_error *err);
/* NULL if the variable, which may be NULL, holds no reader. */
hr_node *hr_node_of(const hr_variable *variable);

/* Lowers or opens it, unless that is done. The caller holds its lock. `err` is not NULL. */
hr_status hr_node_open(hr_node *node, hr_error *err);

/* Of several shuffles in a pipeline, version 0.1 heeds only the outermost. If the state is of such
 * a pipeline, this puts one in place of the node's, at that state. The caller holds its lock. */
bool hr_node_resume_outer_shuffle(hr_node *node, const char *state);

/* Any thread may call these. HR_END and failures repeat until a restart. HR_PENDING if nothing
 * has come when hr_now() reaches a `deadline` other than 0. */
hr_status hr_node_next(hr_node *node, int64_t deadline, hr_batch **item, hr_error *err);
hr_status hr_node_restart(hr_node *node, int64_t epoch, hr_error *err);
/* Marks it as read by more than the nodes on top of it. */
void hr_node_expose(hr_node *node);
/* Restarts all nodes of its source: at `epoch`, or with -1 at the next. */
hr_status hr_node_reset(hr_node *node, int64_t epoch, hr_error *err);

/* Opens the pipeline that a lowering describes. */
hr_status hr_pipe_open(hr_pipe *pipe, const hr_lowering *lowering, hr_error *err);
hr_status hr_pipe_next(hr_pipe *pipe, int64_t deadline, hr_batch **batch, hr_error *err);
hr_status hr_pipe_restart(hr_pipe *pipe, int64_t epoch, hr_error *err);
/* For a batch reader that cannot join this lowering: gives a note if that changes the results. */
void hr_note_late_batching(const hr_lowering *lowering);

/* Fluid's description of a source's items. Only the random generator needs it: `read` checks items
 * against the variables that they go to. A source's state starts with it. */
typedef struct hr_item_shapes {
    hr_ints shape_concat, ranks, lod_levels;
} hr_item_shapes;

#define HR_ITEM_SHAPE_ATTRS                                                                 \
    HR_ATTR(hr_item_shapes, shape_concat, INTS, "The shapes of an item's tensors, joined"), \
        HR_ATTR(hr_item_shapes, ranks, INTS, "The rank of each", .max = HR_MAX_RANK),       \
        HR_ATTR(hr_item_shapes, lod_levels, INTS, "The LoD levels of each")

#define HR_READER_OP(state, table, kernel)                                  \
    .outputs = "Out:reader", .attrs = (table), .state_size = sizeof(state), \
    .kernels = {{.run = (kernel)}}
#define HR_DECORATOR_OP(state, table, kernel)                                     \
    .inputs = "UnderlyingReader:reader", .flags = HR_OP_STARTUP | HR_OP_CONSTANT, \
    HR_READER_OP(state, table, kernel)
