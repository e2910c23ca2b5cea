/* Running programs.
 *
 *     hr_executor *executor = hr_executor_create(NULL, &err);
 *     hr_scope *scope = hr_scope_create(NULL);
 *     hr_run(executor, hr_program_startup(p), .scope = scope, .error = &err);
 *     hr_batch *out;
 *     while (hr_run(executor, p, .scope = scope, .fetch = HR_NAMES(loss), .results = &out,
 *                   .error = &err) == HR_OK) {
 *         use(hr_batch_get(out, loss));
 *         hr_batch_release(out);
 *     }
 *
 * Threads may share an executor, a program and a scope, as long as none writes a variable that
 * another uses. Readers and queues may be shared freely. Lists of names end with NULL. */
#ifndef HEADRACE_EXECUTOR_H
#define HEADRACE_EXECUTOR_H

#include <headrace/program.h>
#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_scope hr_scope;
typedef struct hr_executor hr_executor;
typedef struct hr_plan hr_plan;

/** A tensor of the caller's, which is only read, and only during the call. */
typedef struct hr_feed {
    const char *name;        /**< NULL: feed number i goes to the `feed` op of column i */
    const hr_tensor *tensor; /**< such as a batch's; if NULL, the fields below describe one */
    const void *data;
    hr_dtype dtype;
    int rank;
    int64_t shape[HR_MAX_RANK];
    int lod_levels;
    const int64_t *lod[4]; /**< as from hr_tensor_lod() */
    size_t lod_count[4];
} hr_feed;

/* ---- Scopes: where persistable variables live ---- */

/** A scope also sees the variables of its `parent`, which may be NULL and must outlive it.
 *  NULL when out of memory. */
HR_API hr_scope *hr_scope_create(hr_scope *parent);
/** Closes its readers and queues. No run may be using it. Accepts NULL. */
HR_API void hr_scope_free(hr_scope *scope);
/** Copies a value into the variable `value->name` of this very scope. */
HR_API hr_status hr_scope_set(hr_scope *scope, const hr_feed *value, hr_error *err);
/** A variable's value, valid until it is next written. One on a device is moved to the host, which
 *  counts as a write. NULL on failure. */
HR_API const hr_tensor *hr_scope_get(hr_scope *scope, const char *name, hr_error *err);

/** Restarts the reader of that name, and all that share its source, with the next epoch. Given a
 *  queue, empties and reopens it. */
HR_API hr_status hr_scope_reset_reader(hr_scope *scope, const char *name, hr_error *err);
/** Copies one item of `count` tensors into a queue, waiting for room. HR_END if it is closed. */
HR_API hr_status hr_scope_push(hr_scope *scope, const char *queue, const hr_feed *tensors,
                               size_t count, hr_error *err);
/** Ends a queue's data: pushes give HR_END, and so do pops once it is empty. */
HR_API hr_status hr_scope_close_queue(hr_scope *scope, const char *queue, hr_error *err);

/* ---- Parameters and models, in Fluid's formats. Every file is replaced atomically. ---- */

/** One file for all parameters, in the order of their names, in place of a folder of files. */
#define HR_COMBINED 1u

/** Saves the persistable tensors that `program` declares, optimiser state included. */
HR_API hr_status hr_parameters_save(const hr_program *program, hr_scope *scope, const char *path,
                                    unsigned flags, hr_error *err);
/** Loads them from a folder or a combined file. Bad files leave the scope as it was. */
HR_API hr_status hr_parameters_load(const hr_program *program, hr_scope *scope, const char *path,
                                    hr_error *err);
/** Saves what computes `targets` from `inputs`, for inference: `__model__` and its parameters. */
HR_API hr_status hr_model_save(const hr_program *program, hr_scope *scope, const char *folder,
                               const char *const *inputs, const char *const *targets,
                               hr_error *err);
/** Loads a folder's `__model__` or `*.pdmodel`, and its parameters into `scope`. NULL on failure.
 */
HR_API hr_program *hr_model_load(const char *folder, hr_scope *scope, hr_error *err);

/* ---- Executors ---- */

/** Zero means the default. Nothing that it points to has to outlive hr_executor_create(), except
 *  `on_print_data` and `on_note_data`. It only ever grows at its end. */
typedef struct hr_executor_options {
    size_t struct_size;        /**< sizeof(hr_executor_options) */
    const char *const *places; /**< each "cpu" or "cuda:N"; `parallel_do` uses all (one CPU) */
    hr_context *context;       /**< a pool to share (one of its own) */
    int64_t threads;           /**< of its own pool (the cores that this process may use) */
    uint64_t seed;             /**< for random ops that have none of their own (a random one) */
    int no_cache;              /**< hr_executor_run() prepares anew each time (off) */
    int profile;               /**< time every op and transfer (off) */

    /** A loaded program is data. It may read, write, and load plugins from only these files and
     *  what lies in these folders (none). Programs built in this process are not restricted. */
    const char *const *readable;
    const char *const *writable;
    const char *const *plugins;

    /** Receives each line of the `print` op, on the thread that runs it (lines are dropped). */
    void (*on_print)(void *on_print_data, const char *line);
    void *on_print_data;
    /** Receives each of the notes in a reader op's hr_reader_stats once, on the thread that opens
     * or reads that reader (notes are dropped). */
    void (*on_note)(void *on_note_data, const char *line);
    void *on_note_data;
} hr_executor_options;

/** `options` may be NULL. NULL on failure. */
HR_API hr_executor *hr_executor_create(const hr_executor_options *options, hr_error *err);
/** Plans, results and readers that it made stay valid. Accepts NULL. */
HR_API void hr_executor_free(hr_executor *executor);

/** Zero means the default. It only ever grows at its end. */
typedef struct hr_run_options {
    size_t struct_size; /**< sizeof(hr_run_options) */
    hr_error *error;
    hr_scope *scope;
    const hr_feed *feeds; /**< checked against the variables' types and shapes */
    size_t feed_count;
    const char *const *fetch; /**< (the program's `fetch` ops, by column) */
    /** Receives the fetched tensors, on the host and under their names, for the caller to release.
     *  NULL unless the run gives HR_OK. */
    hr_batch **results;
    int64_t place; /**< an index into the executor's places (0) */
    /** hr_executor_run() calls it about every 20 ms, on the caller's thread, while the run waits
     *  for a reader or a queue or is in a loop. Unless it gives 0, the run ends with HR_PENDING.
     *  It must not use the executor or the scope. The ops that have run keep their effects. A wait
     *  for an item loses none, and a stopped `enqueue` pushes nothing (runs to its end). */
    int (*should_stop)(void *should_stop_data);
    void *should_stop_data;
} hr_run_options;

/** Runs all ops of the program once, through a cache of plans. HR_END when a reader or a queue has
 *  no more data; the ops after it have then not run. */
HR_API hr_status hr_executor_run(hr_executor *executor, const hr_program *program,
                                 const hr_run_options *options);

/** Creates the ops, binds names and plans memory, for the names of `feeds`, `fetch` and `place`.
 *  The first run picks the kernels. The plan does not depend on the program. NULL on failure. */
HR_API hr_plan *hr_executor_prepare(hr_executor *executor, const hr_program *program,
                                    const hr_run_options *options);
/** Like hr_executor_run(), on one thread at a time. `feeds` are as many, and in the same order, as
 *  were prepared. `results` may be NULL. */
HR_API hr_status hr_plan_run(hr_plan *plan, hr_scope *scope, const hr_feed *feeds,
                             hr_batch **results, hr_error *err);
/** Accepts NULL. */
HR_API void hr_plan_free(hr_plan *plan);

/** Writes one file, atomically: the parameters, the executor's random state, and the position of
 *  each reader that `program` reads. Queues are left out. No run may be under way. */
HR_API hr_status hr_checkpoint_save(hr_executor *executor, const hr_program *program,
                                    hr_scope *scope, const char *path, hr_error *err);
/** Goes on from there, once the startup program has run. A file that is damaged, or of another
 *  program, other data or other reader options, is refused before any parameter changes. */
HR_API hr_status hr_checkpoint_load(hr_executor *executor, const hr_program *program,
                                    hr_scope *scope, const char *path, hr_error *err);

/** The total for one type of op, which includes its sub-block, or for one kind of transfer. */
typedef struct hr_profile_entry {
    const char *name; /**< lives as long as the executor; NULL past the last entry */
    int64_t calls;
    double seconds;
} hr_profile_entry;

HR_API hr_profile_entry hr_executor_profile(hr_executor *executor, size_t index);

/** The kernel that OpenBLAS picked for this CPU, such as "Haswell". It is loaded by this call or by
 *  the first matrix product. NULL if it cannot be. */
HR_API const char *hr_blas_kernel(hr_error *err);

#ifndef __cplusplus
#define HR_RUN_OPTIONS_(...)                               \
    &(hr_run_options)                                      \
    {                                                      \
        .struct_size = sizeof(hr_run_options), __VA_ARGS__ \
    }
#define hr_run(executor, program, ...) \
    hr_executor_run(executor, program, HR_RUN_OPTIONS_(__VA_ARGS__))
#define hr_prepare(executor, program, ...) \
    hr_executor_prepare(executor, program, HR_RUN_OPTIONS_(__VA_ARGS__))
#define hr_executor_with(err, ...) \
    hr_executor_create(            \
        &(hr_executor_options){.struct_size = sizeof(hr_executor_options), __VA_ARGS__}, err)
#endif

#ifdef __cplusplus
}
#endif
#endif
