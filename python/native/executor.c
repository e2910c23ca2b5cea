/* executor.h, which executor.py wraps. A feed comes as (name, values, levels of offsets). */
#include "native.h"

#define MOST_LEVELS 4

typedef struct feeds {
    hr_feed *items;
    size_t count;
    scratch memory;
} feeds;

/* The caller's list keeps the array alive, and NumPy does not move one that others refer to. */
static bool view_array(PyObject *array, hr_feed *feed)
{
    static const char formats[] = "?bBhHiIlLe fd"; /* as hr_dtype, with a gap for bfloat16 */
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)) return false;
    char code = view.format[0] == 'q' ? 'l' : view.format[0] == 'Q' ? 'L' : view.format[0];
    const char *format = view.format[1] ? NULL : strchr(formats, code);
    if (!format || view.ndim > HR_MAX_RANK) {
        PyErr_Format(PyExc_TypeError, "an array of format '%s' and %d dimensions cannot be fed",
                     view.format, view.ndim);
    } else {
        feed->data = view.buf;
        feed->dtype = HR_BOOL + (int)(format - formats);
        feed->rank = view.ndim;
        for (int d = 0; d < view.ndim; d++) feed->shape[d] = view.shape[d];
    }
    PyBuffer_Release(&view);
    return feed->dtype;
}

static bool read_feed(PyObject *triple, hr_feed *feed)
{
    PyObject *values, *lod;
    if (!PyArg_ParseTuple(triple, "zOO!", &feed->name, &values, &PyList_Type, &lod)) return false;
    if (Py_IS_TYPE(values, tensor_type)) {
        const tensor_object *tensor = (tensor_object *)values;
        if (tensor->part == HR_ELEMENTS) {
            feed->tensor = tensor->tensor;
            return true;
        }
    }
    if (PyList_Size(lod) > MOST_LEVELS) {
        PyErr_Format(PyExc_ValueError, "a LoD has at most %d levels", MOST_LEVELS);
        return false;
    }
    for (; feed->lod_levels < PyList_Size(lod); feed->lod_levels++) {
        hr_feed level = {0};
        if (!view_array(PyList_GetItem(lod, feed->lod_levels), &level)) return false;
        if (level.dtype != HR_INT64 || level.rank != 1) {
            PyErr_SetString(PyExc_ValueError, "a LoD is a list of lists of whole numbers");
            return false;
        }
        feed->lod[feed->lod_levels] = level.data;
        feed->lod_count[feed->lod_levels] = (size_t)level.shape[0];
    }
    return view_array(values, feed);
}

static bool read_feeds(PyObject *list, feeds *out)
{
    Py_ssize_t count = PyList_Size(list);
    out->items = count < 0 ? NULL : scratch_zeros(&out->memory, (size_t)count, sizeof *out->items);
    for (; out->items && out->count < (size_t)count; out->count++)
        if (!read_feed(PyList_GetItem(list, (Py_ssize_t)out->count), &out->items[out->count]))
            return false;
    return out->items != NULL;
}

static PyObject *outcome(hr_status rc, const hr_error *err, scratch *memory)
{
    if (memory) scratch_free(memory);
    if (PyErr_Occurred()) return NULL;
    if (rc == HR_END) return PyErr_Format(PyExc_EOFError, "there is no more data");
    return rc ? raise_error(err) : Py_NewRef(Py_None);
}

/* ---- Scopes ---- */

static void free_scope(void *scope)
{
    hr_scope_free(scope);
}

static PyObject *scope_create(PyObject *Py_UNUSED(module), PyObject *parent_capsule)
{
    hr_scope *parent = NULL;
    if (parent_capsule != Py_None && !to_scope(parent_capsule, &parent)) return NULL;
    return wrap_in_capsule("scope", hr_scope_create(parent), free_scope,
                           parent ? parent_capsule : NULL);
}

static PyObject *scope_set(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_scope *scope;
    PyObject *triple;
    hr_feed value = {0};
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&O", to_scope, &scope, &triple) || !read_feed(triple, &value))
        return NULL;
    return outcome(hr_scope_set(scope, &value, &err), &err, NULL);
}

static PyObject *scope_get(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_scope *scope;
    const char *name;
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&s", to_scope, &scope, &name)) return NULL;
    const hr_tensor *tensor = hr_scope_get(scope, name, &err);
    if (!tensor) return raise_error(&err);
    hr_dtype dtype = hr_tensor_dtype(tensor);
    Py_ssize_t size = hr_tensor_count(tensor) * (Py_ssize_t)hr_dtype_size(dtype);
    return Py_BuildValue("NsN", int_tuple(hr_tensor_shape(tensor), (size_t)hr_tensor_rank(tensor)),
                         hr_dtype_name(dtype),
                         PyByteArray_FromStringAndSize(hr_tensor_data(tensor), size));
}

static PyObject *call_on_name(PyObject *args,
                              hr_status (*call)(hr_scope *, const char *, hr_error *))
{
    hr_scope *scope;
    const char *name;
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&s", to_scope, &scope, &name)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = call(scope, name, &err);
    PyEval_RestoreThread(thread);
    return outcome(rc, &err, NULL);
}

static PyObject *scope_reset_reader(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_on_name(args, hr_scope_reset_reader);
}

static PyObject *scope_close_queue(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_on_name(args, hr_scope_close_queue);
}

static PyObject *scope_push(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_scope *scope;
    const char *queue;
    PyObject *list;
    if (!PyArg_ParseTuple(args, "O&sO", to_scope, &scope, &queue, &list)) return NULL;
    feeds item = {0};
    hr_error err;
    hr_status rc = HR_OK;
    if (read_feeds(list, &item)) {
        PyThreadState *thread = PyEval_SaveThread();
        rc = hr_scope_push(scope, queue, item.items, item.count, &err);
        PyEval_RestoreThread(thread);
    }
    return outcome(rc, &err, &item.memory);
}

/* ---- Files ---- */

static PyObject *parameters_save(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    hr_scope *scope;
    const char *path;
    int combined;
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&O&yp", to_program, &program, to_scope, &scope, &path, &combined))
        return NULL;
    hr_status rc = hr_parameters_save(program, scope, path, combined ? HR_COMBINED : 0, &err);
    return outcome(rc, &err, NULL);
}

static PyObject *parameters_load(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    hr_scope *scope;
    const char *path;
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&O&y", to_program, &program, to_scope, &scope, &path))
        return NULL;
    return outcome(hr_parameters_load(program, scope, path, &err), &err, NULL);
}

static PyObject *model_save(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    hr_scope *scope;
    const char *folder;
    PyObject *input_list, *target_list;
    if (!PyArg_ParseTuple(args, "O&O&yOO", to_program, &program, to_scope, &scope, &folder,
                          &input_list, &target_list))
        return NULL;
    scratch memory = {0};
    const char **inputs = scratch_names(&memory, input_list);
    const char **targets = scratch_names(&memory, target_list);
    hr_error err;
    hr_status rc =
        PyErr_Occurred() ? HR_OK : hr_model_save(program, scope, folder, inputs, targets, &err);
    return outcome(rc, &err, &memory);
}

static PyObject *model_load(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_scope *scope;
    const char *folder;
    hr_error err;
    if (!PyArg_ParseTuple(args, "yO&", &folder, to_scope, &scope)) return NULL;
    return wrap_program(hr_model_load(folder, scope, &err), &err);
}

/* ---- Executors ---- */

static void free_executor(void *executor)
{
    hr_executor_free(executor);
}

static void print_line(void *Py_UNUSED(data), const char *line)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return;
    PyObject *out = Py_XNewRef(PySys_GetObject("stdout"));
    PyObject *text = out ? PyUnicode_FromFormat("%s\n", line) : NULL;
    if (text) PyFile_WriteObject(text, out, Py_PRINT_RAW);
    /* Writing runs signal handlers, and a Ctrl-C must not be lost with its errors. */
    if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(out);
    leave_python(gil);
}

PyObject *program_notes;

/* A warning may raise, which it cannot do here, so Executor.run() gives it. */
static void keep_note(void *Py_UNUSED(data), const char *line)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return;
    if (!append_new(program_notes, decode_text(line))) PyErr_WriteUnraisable(NULL);
    leave_python(gil);
}

static PyObject *executor_create(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_executor_options options = {
        .struct_size = sizeof options, .on_print = print_line, .on_note = keep_note};
    PyObject *places, *readable, *writable, *plugins;
    if (!PyArg_ParseTuple(args, "OO&lkpOOO", &places, to_context, &options.context,
                          &options.threads, &options.seed, &options.profile, &readable, &writable,
                          &plugins))
        return NULL;
    scratch memory = {0};
    options.places = scratch_names(&memory, places);
    options.readable = scratch_names(&memory, readable);
    options.writable = scratch_names(&memory, writable);
    options.plugins = scratch_names(&memory, plugins);
    hr_error err;
    hr_executor *executor = PyErr_Occurred() ? NULL : hr_executor_create(&options, &err);
    scratch_free(&memory);
    if (executor) return wrap_in_capsule("executor", executor, free_executor, NULL);
    return PyErr_Occurred() ? NULL : raise_error(&err);
}

typedef struct running {
    PyThreadState *thread;
    bool interrupted;
} running;

/* It runs no signal handler, since one could read or change what the run has half done. */
static int has_ctrl_c_come(void *data)
{
    running *self = data;
    PyEval_RestoreThread(self->thread);
    if (PyOS_InterruptOccurred()) self->interrupted = true;
    self->thread = PyEval_SaveThread();
    return self->interrupted;
}

static PyObject *executor_run(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_error err;
    hr_batch *results = NULL;
    running call = {0};
    hr_run_options run = {
        .struct_size = sizeof run, .error = &err, .results = &results, .should_stop_data = &call};
    int takes_ctrl_c;
    PyObject *executor_capsule, *program_capsule, *feed_list, *fetch_list;
    if (!PyArg_ParseTuple(args, "OOO&OOlp", &executor_capsule, &program_capsule, to_scope,
                          &run.scope, &feed_list, &fetch_list, &run.place, &takes_ctrl_c))
        return NULL;
    if (takes_ctrl_c) run.should_stop = has_ctrl_c_come;
    const capsule_content *executor = capsule_content_of(executor_capsule, "executor");
    capsule_content *program = executor ? capsule_content_of(program_capsule, "program") : NULL;
    feeds given = {0};
    hr_status rc = HR_OK;
    if (program && read_feeds(feed_list, &given))
        run.fetch = scratch_names(&given.memory, fetch_list);
    if (program && !PyErr_Occurred()) {
        run.feeds = given.items;
        run.feed_count = given.count;
        main_program(program)->runs++;
        call.thread = PyEval_SaveThread();
        rc = hr_executor_run(executor->pointer, program->pointer, &run);
        PyEval_RestoreThread(call.thread);
        if (call.interrupted) PyErr_SetNone(PyExc_KeyboardInterrupt);
        main_program(program)->runs--;
    }
    if (!results) return outcome(rc, &err, &given.memory);
    PyObject *names = NULL, *fetched = batch_to_dict(results, &names);
    Py_XDECREF(names);
    hr_batch_release(results);
    scratch_free(&given.memory);
    return fetched;
}

static PyObject *call_on_checkpoint(PyObject *args,
                                    hr_status (*call)(hr_executor *, const hr_program *, hr_scope *,
                                                      const char *, hr_error *))
{
    PyObject *executor_capsule, *program_capsule;
    hr_scope *scope;
    const char *path;
    if (!PyArg_ParseTuple(args, "OOO&y", &executor_capsule, &program_capsule, to_scope, &scope,
                          &path))
        return NULL;
    const capsule_content *executor = capsule_content_of(executor_capsule, "executor");
    capsule_content *program = executor ? capsule_content_of(program_capsule, "program") : NULL;
    if (!program) return NULL;
    hr_error err;
    main_program(program)->runs++;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = call(executor->pointer, program->pointer, scope, path, &err);
    PyEval_RestoreThread(thread);
    main_program(program)->runs--;
    return outcome(rc, &err, NULL);
}

static PyObject *checkpoint_save(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_on_checkpoint(args, hr_checkpoint_save);
}

static PyObject *checkpoint_load(PyObject *Py_UNUSED(module), PyObject *args)
{
    return call_on_checkpoint(args, hr_checkpoint_load);
}

static PyObject *executor_profile(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const capsule_content *executor = capsule_content_of(capsule, "executor");
    PyObject *entries = executor ? PyList_New(0) : NULL;
    for (size_t i = 0; entries; i++) {
        hr_profile_entry entry = hr_executor_profile(executor->pointer, i);
        if (!entry.name) break;
        if (!append_new(entries, Py_BuildValue("sld", entry.name, entry.calls, entry.seconds)))
            Py_CLEAR(entries);
    }
    return entries;
}

PyMethodDef executor_functions[] = {
    {"scope_create", scope_create, METH_O, NULL},
    {"scope_set", scope_set, METH_VARARGS, NULL},
    {"scope_get", scope_get, METH_VARARGS, NULL},
    {"scope_reset_reader", scope_reset_reader, METH_VARARGS, NULL},
    {"scope_close_queue", scope_close_queue, METH_VARARGS, NULL},
    {"scope_push", scope_push, METH_VARARGS, NULL},
    {"parameters_save", parameters_save, METH_VARARGS, NULL},
    {"parameters_load", parameters_load, METH_VARARGS, NULL},
    {"model_save", model_save, METH_VARARGS, NULL},
    {"model_load", model_load, METH_VARARGS, NULL},
    {"executor_create", executor_create, METH_VARARGS, NULL},
    {"executor_run", executor_run, METH_VARARGS, NULL},
    {"checkpoint_save", checkpoint_save, METH_VARARGS, NULL},
    {"checkpoint_load", checkpoint_load, METH_VARARGS, NULL},
    {"executor_profile", executor_profile, METH_O, NULL},
    {0},
};
