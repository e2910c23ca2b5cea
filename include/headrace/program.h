/* Programs: blocks of variables and ops, in Fluid's ProgramDesc format.
 *
 *     hr_program *p = hr_program_create();
 *     const char *x = hr_add_var(p, .name = "x", .shape = {-1, 13});
 *     const char *y = hr_add_op(p, "scale", HR_IN("X", x), HR_FLOAT("scale", 2));
 *     if (hr_program_status(p, &err)) ...
 *
 * A variable is known by its name, which lives as long as the program. The first call that fails
 * spoils the program: later ones do nothing and return NULL, and hr_program_status(), saving and
 * running report that failure. A NULL program counts as one that ran out of memory. Any number of
 * threads may run a program that none is editing. `headrace list` shows the ops. */
#ifndef HEADRACE_PROGRAM_H
#define HEADRACE_PROGRAM_H

#include <headrace/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_program hr_program;

/** NULL when out of memory. */
HR_API hr_program *hr_program_create(void);
/** Reads a ProgramDesc of at most 64 MiB. NULL on failure. */
HR_API hr_program *hr_program_load(const char *path, hr_error *err);
/** Writes a ProgramDesc, replacing `path` atomically. */
HR_API hr_status hr_program_save(const hr_program *program, const char *path, hr_error *err);
/** Accepts NULL. */
HR_API void hr_program_free(hr_program *program);
HR_API hr_status hr_program_status(const hr_program *program, hr_error *err);

/** The program that initialises this one's parameters, readers and queues: run it once, in the same
 *  scope. It belongs to `program`, and is neither saved nor pruned with it. */
HR_API hr_program *hr_program_startup(hr_program *program);

typedef enum hr_dump_format { HR_DUMP_TEXT, HR_DUMP_GRAPHVIZ } hr_dump_format;
/** Valid until the next dump of this program. NULL when out of memory. */
HR_API const char *hr_program_dump(hr_program *program, hr_dump_format format);

/* ---- Variables ---- */

/** Zero means the default. It only ever grows at its end. */
typedef struct hr_var_options {
    size_t struct_size;         /**< sizeof(hr_var_options) */
    const char *name;           /**< (a new one) */
    hr_dtype dtype;             /**< (float32) */
    int lod_levels;             /**< 1 for a batch of sequences */
    int64_t shape[HR_MAX_RANK]; /**< up to the first 0; -1 for a size that varies */
    int persistable;            /**< lives in the scope, from run to run */
    int stop_gradient;          /**< no gradient flows through it */
    int nhwc;                   /**< images with channels last; ops that need NCHW get that */
} hr_var_options;

/** Declares a variable in the current block, and returns its name. */
HR_API const char *hr_program_add_var(hr_program *program, const hr_var_options *options);

/* ---- Ops ---- */

typedef enum hr_arg_kind {
    HR_ARG_INPUT = 1,
    HR_ARG_OUTPUT,
    HR_ARG_INT,
    HR_ARG_FLOAT,
    HR_ARG_STRING
} hr_arg_kind;

/** A slot with its variables, or an attribute with its values. */
typedef struct hr_op_arg {
    hr_arg_kind kind;
    const char *name;
    size_t count;
    const char *const *strings; /**< of slots and string attributes */
    const int64_t *ints;        /**< also switches, block numbers, and hr_dtype values */
    double number;
} hr_op_arg;

/** Appends an op to the current block, checks it, and infers the types and shapes of its outputs.
 *  Outputs that are not named or not declared yet are made. Ops that create readers and queues go
 *  to the startup program. A `read`, `dequeue` or `recv` that names no outputs takes the place of
 *  all `feed` ops, and one with `replace_feeds` that of those whose variables it writes.
 *  Returns the name of the first output, or "" if it has none. */
HR_API const char *hr_program_add_op(hr_program *program, const char *type, const hr_op_arg *args,
                                     size_t count);

/** Starts a block inside the current one, for the `sub_block` of an op. */
HR_API void hr_program_begin_block(hr_program *program);
/** Goes back to the enclosing block, and returns the number of the one that ended. */
HR_API int hr_program_end_block(hr_program *program);

/* ---- Passes. Lists of names end with NULL. ---- */

/** For hr_program_prune(): switch dropout and batch_norm to inference. */
#define HR_FOR_TEST 1u

/** A new program with only what `targets` need. `inputs`, which may be NULL, will be fed, so what
 *  computes them is left out. NULL on failure. */
HR_API hr_program *hr_program_prune(const hr_program *program, const char *const *inputs,
                                    const char *const *targets, unsigned flags, hr_error *err);

/** Adds the ops that compute the gradient of the sum of `loss` with respect to `variables` (NULL:
 *  all parameters). They go before the optimiser ops that follow the loss, so several losses can
 *  share parameters. */
HR_API void hr_program_append_backward(hr_program *program, const char *loss,
                                       const char *const *variables);
/** The name of a variable's gradient from the last backward pass; NULL if it got none. */
HR_API const char *hr_program_gradient(const hr_program *program, const char *variable);

#ifndef __cplusplus
#define HR_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define HR_LIST_(type, field, ...)                                           \
    .count = sizeof((type[]){__VA_ARGS__}) / sizeof(type), .field = (type[]) \
    {                                                                        \
        __VA_ARGS__                                                          \
    }
#define HR_ARG_(...) ((hr_op_arg){__VA_ARGS__})
#define HR_IN(slot, ...) HR_ARG_(HR_ARG_INPUT, slot, HR_LIST_(const char *, strings, __VA_ARGS__))
#define HR_OUT(slot, ...) HR_ARG_(HR_ARG_OUTPUT, slot, HR_LIST_(const char *, strings, __VA_ARGS__))
#define HR_INT(name, ...) HR_ARG_(HR_ARG_INT, name, HR_LIST_(int64_t, ints, __VA_ARGS__))
#define HR_FLOAT(name, value) HR_ARG_(HR_ARG_FLOAT, name, .count = 1, .number = (value))
#define HR_STRING(name, ...) \
    HR_ARG_(HR_ARG_STRING, name, HR_LIST_(const char *, strings, __VA_ARGS__))

#define hr_add_var(program, ...) \
    hr_program_add_var(program,  \
                       &(hr_var_options){.struct_size = sizeof(hr_var_options), __VA_ARGS__})
#define hr_add_op(program, type, ...)                            \
    hr_program_add_op(program, type, (hr_op_arg[]){__VA_ARGS__}, \
                      sizeof((hr_op_arg[]){__VA_ARGS__}) / sizeof(hr_op_arg))
#endif

#ifdef __cplusplus
}
#endif
#endif
