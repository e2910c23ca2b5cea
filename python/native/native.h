/* What the files of headrace._native share. Functions need the GIL unless they say otherwise. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <headrace/arrow.h>
#include <headrace/headrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* ---- module.c ---- */

extern PyObject *data_error;
/* Goes up in a forked child, which has none of the library's threads. */
extern unsigned fork_count;

/* Sets the exception that fits the status, and returns NULL. */
PyObject *raise_error(const hr_error *err);
/* The library's text may hold file names in any encoding. */
PyObject *decode_text(const char *text);
/* 0, with an exception, for a name that is no type. */
hr_dtype dtype_named(const char *name);
PyObject *int_tuple(const int64_t *items, size_t count);
/* Takes over `item`, which may be NULL after a failure. */
bool append_new(PyObject *list, PyObject *item);
PyObject *call_in_module(const char *module, const char *function, PyObject *argument);
void free_instance(PyObject *self);

/* ---- capsule.c: objects of the library that threads may share, in capsules ---- */

typedef struct capsule_content {
    void *pointer;
    void (*free)(void *pointer);
    PyObject *parent; /* a capsule that must outlive it, or NULL */
    unsigned forks;
    int runs; /* of a program: those under way */
} capsule_content;

/* Frees `pointer` on failure. `kind` is "context", "program", "scope" or "executor". */
PyObject *wrap_in_capsule(const char *kind, void *pointer, void (*free)(void *pointer),
                          PyObject *parent);
/* NULL, with an exception, for another kind, or for one that lost its threads in a fork. */
capsule_content *capsule_content_of(PyObject *capsule, const char *kind);
/* Converters for "O&". A context may be None. */
int to_context(PyObject *capsule, void *context);
int to_scope(PyObject *capsule, void *scope);
PyObject *create_context(PyObject *module, PyObject *args);

/* Memory that lasts for one call. */
typedef struct scratch {
    PyObject *blocks;
} scratch;

void *scratch_zeros(scratch *memory, size_t count, size_t size);
/* The `bytes` of a list, ending with NULL. None gives NULL, and no exception. */
const char **scratch_names(scratch *memory, PyObject *list);
void scratch_free(scratch *memory);

/* ---- program.c, executor.c ---- */

extern PyMethodDef program_functions[], executor_functions[];
/* A list of the notes of reader ops that are yet to become warnings. */
extern PyObject *program_notes;
int to_program(PyObject *capsule, void *program);
PyObject *wrap_program(hr_program *program, const hr_error *err);
/* A startup program is edited with its main one, which counts the runs of both. */
capsule_content *main_program(capsule_content *program);

/* ---- tensor.c, dlpack.c ---- */

typedef struct tensor_object {
    PyObject base;
    hr_batch *batch;
    const char *name;
    const hr_tensor *tensor;
    int part; /* HR_ELEMENTS or a LoD level */
    hr_dtype dtype;
    int rank;
    Py_ssize_t shape[HR_MAX_RANK], strides[HR_MAX_RANK], size; /* the last two in bytes */
} tensor_object;

extern PyType_Spec tensor_spec;
extern PyTypeObject *tensor_type;

/* A dict of the fields. `*names` caches the keys for batches of the same fields. */
PyObject *batch_to_dict(hr_batch *batch, PyObject **names);
/* The same for a batch of one sample, whose stacked fields lose the batch dimension. */
PyObject *sample_to_dict(hr_batch *batch);
bool is_on_host(const tensor_object *self);
PyObject *tensor_cpu(tensor_object *self, PyObject *unused);
PyObject *tensor_dlpack(tensor_object *self, PyObject *args, PyObject *keywords);
PyObject *tensor_dlpack_device(tensor_object *self, PyObject *unused);

/* ---- callback.c: Python code that the library calls, which is a Callback of _callbacks.py ---- */

/* Takes the GIL on any thread. False once the interpreter is exiting. */
bool enter_python(PyGILState_STATE *gil);
void leave_python(PyGILState_STATE gil);
void forbid_python(void);
/* Above 0 while the library has called out on this thread. */
extern _Thread_local int callback_depth;
/* Hands the current exception to the callback, and describes it in `err`. */
hr_status callback_failed(PyObject *callback, hr_error *err);
hr_status callback_is_gone(hr_error *err);
/* Runs signal handlers, and raises a Ctrl-C that struck a callback on this thread. */
bool is_interrupted(void);

/* ---- step.c, source.c ---- */

PyObject *register_step(PyObject *module, PyObject *args);
PyObject *unregister_step(PyObject *module, PyObject *args);

/* Describes a Source of _sources.py, which must outlive the reader. Clear it after a failure too.
 */
bool arrow_source_fill(hr_arrow_source *arrow, PyObject *source);
void arrow_source_clear(hr_arrow_source *arrow);

/* ---- columns.c: Arrow's structs from a tree of _columns.py. They are released without the GIL. */

bool export_schema(PyObject *column, struct ArrowSchema *schema);
bool export_array(PyObject *column, struct ArrowArray *array);

/* ---- handle.c ---- */

/* The head of a reader object, which one thread at a time may call. The GIL guards its members. */
typedef struct handle handle;
struct handle {
    PyObject base;
    void *owned;
    bool (*close)(void *owned); /* false if callbacks may still be called */
    PyObject *callbacks;        /* a tuple, kept until `owned` is closed */
    unsigned forks;
    bool closed;
    unsigned long user; /* the thread that is in a call, or 0 */
    int waiting;
    handle *next, **link;
};

void handle_adopt(handle *self, void *owned, bool (*close)(void *owned), PyObject *callbacks);
/* Waits for the caller's turn. False, with an exception, if it is closed or inherited. */
bool handle_enter(handle *self);
void handle_leave(handle *self);
PyObject *handle_close(handle *self, PyObject *unused);
int handle_traverse(handle *self, visitproc visit, void *arg);
void handle_finalize(handle *self);
void handle_dealloc(handle *self);
PyObject *close_all_handles(PyObject *module, PyObject *unused);
void forget_closings(void);
double seconds_now(void);

/* ---- reader.c ---- */

extern PyType_Spec reader_spec;
