/* The bare reader, which Reader of _reader.py wraps. */
#include "native.h"

#include <math.h>
#include <structmember.h>

/* Python's signal handlers run only between waits. */
#define WAIT_S 0.02

/* What the library points to. It may outlive the object, whose closing does not always wait. */
typedef struct reading {
    hr_reader *reader;
    double timeout;
    PyObject *skips; /* borrowed: the list that the thread in next() reports from */
} reading;

typedef struct reader_object {
    handle handle;
    PyObject *field_names;
    int64_t rows; /* of all batches so far */
    /* These two change along with the library's position, so that no signal comes between. */
    long long loop;  /* Python's number for the loop that has begun and not reached its end, or 0 */
    char in_transit; /* the last batch has left the library, but Python has not yielded it */
} reader_object;

static hr_reader *reader_of(const reader_object *self)
{
    return ((reading *)self->handle.owned)->reader;
}

/* Past its time-out, the library leaves the rest to a thread that nothing can wait for. */
static bool close_reading(void *owned)
{
    reading was = *(reading *)owned;
    free(owned);
    double start = seconds_now();
    hr_reader_close(was.reader);
    return was.timeout <= 0 || seconds_now() - start < was.timeout / 2;
}

static void note_skip(void *data, const hr_error *why)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return;
    if (!append_new(((reading *)data)->skips, decode_text(why->message))) PyErr_Clear();
    leave_python(gil);
}

static bool set_options(hr_options *options, PyObject *settings)
{
    for (Py_ssize_t i = 0; i < PyList_Size(settings); i++) {
        const char *name, *value;
        hr_error err;
        if (!PyArg_ParseTuple(PyList_GetItem(settings, i), "sy", &name, &value)) return false;
        if (hr_options_set(options, name, value, &err) == HR_OK) continue;
        /* A wrong name is found before the missing value is. The advice after it may differ. */
        hr_error about_name;
        hr_options_set(options, name, NULL, &about_name);
        if (strncmp(about_name.message, err.message, strcspn(about_name.message, ";")) == 0)
            PyErr_Format(PyExc_TypeError, "%s", err.message);
        else
            raise_error(&err);
        return false;
    }
    return true;
}

static bool open_reading(reading *made, hr_reader_options *options, PyObject *source)
{
    hr_error err;
    hr_arrow_source arrow = {0};
    made->timeout = options->timeout;
    options->error = &err;
    options->on_skip = note_skip;
    options->on_skip_data = made;
    options->arrow = source == Py_None ? NULL : &arrow;
    if (!options->arrow || arrow_source_fill(&arrow, source)) {
        PyThreadState *thread = PyEval_SaveThread();
        made->reader = hr_reader_open(options);
        PyEval_RestoreThread(thread);
        if (!made->reader) raise_error(&err);
    }
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    arrow_source_clear(&arrow);
    PyErr_Restore(type, value, traceback);
    options->error = NULL;
    options->arrow = NULL;
    return made->reader != NULL;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *settings, *context, *source, *callbacks;
    unsigned long long stream;
    Py_buffer indices;
    if (!PyArg_ParseTuple(args, "O!OKOO!z*", &PyList_Type, &settings, &context, &stream, &source,
                          &PyTuple_Type, &callbacks, &indices))
        return NULL;
    hr_options *options = hr_options_create();
    reading *made = calloc(1, sizeof *made);
    PyObject *self = options && made ? PyType_GenericAlloc(type, 0) : PyErr_NoMemory();
    hr_reader_options *values = self && made ? hr_options_struct(options) : NULL;
    if (values) {
        values->stream = (void *)(uintptr_t)stream;
        values->indices_array = indices.buf;
        values->indices_count = (size_t)indices.len / sizeof(int64_t);
    }
    if (values && to_context(context, &values->context) && set_options(options, settings) &&
        open_reading(made, values, source)) {
        handle_adopt((handle *)self, made, close_reading, callbacks);
    } else {
        free(made);
        Py_CLEAR(self);
    }
    hr_options_free(options);
    PyBuffer_Release(&indices);
    return self;
}

static void dealloc(reader_object *self)
{
    Py_CLEAR(self->field_names);
    handle_dealloc(&self->handle);
}

/* A dict; None at the end; False if nothing came in time. Adds what was skipped to the list. */
static PyObject *next(reader_object *self, PyObject *skips)
{
    if (!handle_enter(&self->handle)) return NULL;
    hr_error err;
    hr_batch *batch;
    reading *owned = self->handle.owned;
    owned->skips = skips;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_reader_next_within(owned->reader, WAIT_S, &batch, &err);
    PyEval_RestoreThread(thread);
    self->in_transit = (char)(rc == HR_OK);
    if (rc == HR_OK) self->rows += hr_batch_size(batch);
    if (rc == HR_END) self->loop = 0;
    handle_leave(&self->handle);
    PyObject *result = NULL;
    if (rc == HR_OK)
        result = batch_to_dict(batch, &self->field_names);
    else if (rc > 0)
        result = Py_NewRef(rc == HR_END ? Py_None : Py_False);
    hr_batch_release(batch);
    if (!PyErr_Occurred() && is_interrupted())
        Py_CLEAR(result);
    else if (rc < 0)
        raise_error(&err);
    return result;
}

/* Ends a call that has moved the reader, unless it failed. */
static PyObject *leave_moved(reader_object *self, hr_status rc, const hr_error *err)
{
    if (!rc) {
        self->loop = 0;
        self->in_transit = false;
    }
    handle_leave(&self->handle);
    return rc ? raise_error(err) : Py_NewRef(Py_None);
}

static PyObject *set_epoch(reader_object *self, PyObject *args)
{
    long long epoch;
    if (!PyArg_ParseTuple(args, "L", &epoch) || !handle_enter(&self->handle)) return NULL;
    hr_error err;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_reader_set_epoch(reader_of(self), epoch, &err);
    PyEval_RestoreThread(thread);
    return leave_moved(self, rc, &err);
}

static PyObject *set_indices(reader_object *self, PyObject *args)
{
    Py_buffer indices;
    if (!PyArg_ParseTuple(args, "y*", &indices)) return NULL;
    PyObject *result = NULL;
    if (handle_enter(&self->handle)) {
        hr_error err;
        size_t count = (size_t)indices.len / sizeof(int64_t);
        PyThreadState *thread = PyEval_SaveThread();
        hr_status rc = hr_reader_set_indices(reader_of(self), indices.buf, count, &err);
        PyEval_RestoreThread(thread);
        handle_leave(&self->handle);
        result = rc ? raise_error(&err) : Py_NewRef(Py_None);
    }
    PyBuffer_Release(&indices);
    return result;
}

/* A dict, or the number of samples if that is not 1. */
static PyObject *sample(reader_object *self, PyObject *args)
{
    long long index, epoch;
    if (!PyArg_ParseTuple(args, "LL", &index, &epoch) || !handle_enter(&self->handle)) return NULL;
    hr_error err;
    hr_batch *batch;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_reader_sample(reader_of(self), index, epoch, &batch, &err);
    PyEval_RestoreThread(thread);
    handle_leave(&self->handle);
    if (rc) return is_interrupted() ? NULL : raise_error(&err);
    int64_t count = hr_batch_size(batch);
    PyObject *result = count == 1 ? sample_to_dict(batch) : PyLong_FromLongLong(count);
    hr_batch_release(batch);
    return result;
}

/* A dict of the one field, or the reason why it cannot be collected. */
static PyObject *collect(reader_object *self, PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name) || !handle_enter(&self->handle)) return NULL;
    hr_error err;
    hr_batch *batch;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_reader_collect(reader_of(self), name, &batch, &err);
    PyEval_RestoreThread(thread);
    handle_leave(&self->handle);
    if (rc) return rc == HR_EINVAL ? decode_text(err.message) : raise_error(&err);
    PyObject *names = NULL, *result = batch_to_dict(batch, &names);
    Py_XDECREF(names);
    hr_batch_release(batch);
    return result;
}

/* The batches of a tuple of Tensors, which keeps them. The caller frees the array. */
static hr_batch **batches_of(PyObject *tensors)
{
    Py_ssize_t count = PyTuple_Size(tensors);
    hr_batch **batches = calloc((size_t)count + 1, sizeof(hr_batch *));
    if (!batches) PyErr_NoMemory();
    for (Py_ssize_t i = 0; batches && i < count; i++) {
        PyObject *tensor = PyTuple_GetItem(tensors, i);
        if (!PyObject_TypeCheck(tensor, tensor_type)) {
            PyErr_SetString(PyExc_TypeError, "only a headrace.Tensor has a batch");
            free(batches);
            return NULL;
        }
        batches[i] = ((tensor_object *)tensor)->batch;
    }
    return batches;
}

/* The bytes of a PNG file. It takes any one Tensor of each batch. */
static PyObject *draw(reader_object *self, PyObject *args)
{
    PyObject *tensors, *png = NULL;
    long long samples;
    int titles;
    if (!PyArg_ParseTuple(args, "O!Lp", &PyTuple_Type, &tensors, &samples, &titles)) return NULL;
    size_t count = (size_t)PyTuple_Size(tensors);
    hr_batch **batches = batches_of(tensors), *picture = NULL;
    if (batches && handle_enter(&self->handle)) {
        hr_error err;
        PyThreadState *thread = PyEval_SaveThread();
        hr_status rc = hr_reader_draw(reader_of(self), batches, count, samples,
                                      titles ? HR_DRAW_TITLES : 0, &picture, &err);
        PyEval_RestoreThread(thread);
        handle_leave(&self->handle);
        const hr_tensor *file = rc ? NULL : hr_batch_get(picture, "png");
        png = file ? PyBytes_FromStringAndSize(hr_tensor_data(file), hr_tensor_shape(file)[1])
                   : raise_error(&err);
    }
    hr_batch_release(picture);
    free(batches);
    return png;
}

static PyObject *state(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    hr_error err;
    bool in_transit = self->in_transit;
    PyThreadState *thread = PyEval_SaveThread();
    const char *text = in_transit ? hr_reader_previous_state(reader_of(self), &err)
                                  : hr_reader_state(reader_of(self), &err);
    PyEval_RestoreThread(thread);
    PyObject *result = text ? decode_text(text) : NULL;
    handle_leave(&self->handle);
    return text ? result : raise_error(&err);
}

static PyObject *restore(reader_object *self, PyObject *args)
{
    const char *text;
    if (!PyArg_ParseTuple(args, "y", &text) || !handle_enter(&self->handle)) return NULL;
    hr_error err;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_reader_restore(reader_of(self), text, &err);
    PyEval_RestoreThread(thread);
    return leave_moved(self, rc, &err);
}

static PyObject *records(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    int64_t count = hr_reader_records(reader_of(self));
    handle_leave(&self->handle);
    return PyLong_FromLongLong(count);
}

/* A number, or the reason why there is none. */
static PyObject *length(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    hr_error err;
    PyThreadState *thread = PyEval_SaveThread();
    int64_t batches = hr_reader_length(reader_of(self), &err);
    PyEval_RestoreThread(thread);
    handle_leave(&self->handle);
    return batches < 0 ? decode_text(err.message) : PyLong_FromLongLong(batches);
}

/* The rows so far that were not valid. Unlike a look at `_valid`, this waits for no device. */
static PyObject *padding(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    int64_t rows = self->rows - hr_reader_get_stats(reader_of(self))->samples;
    handle_leave(&self->handle);
    return PyLong_FromLongLong(rows);
}

/* Neither waits nor fails, since a loop that is dropped asks: a busy or closed reader has none. */
static PyObject *notes(reader_object *self, PyObject *Py_UNUSED(unused))
{
    const handle *own = &self->handle;
    if (own->closed || own->user || own->forks != fork_count) return decode_text("");
    return decode_text(hr_reader_get_stats(reader_of(self))->notes);
}

static PyObject *field_property(reader_object *self, PyObject *args)
{
    const char *field, *name;
    if (!PyArg_ParseTuple(args, "ys", &field, &name) || !handle_enter(&self->handle)) return NULL;
    double value = hr_reader_property(reader_of(self), field, name);
    handle_leave(&self->handle);
    return isnan(value) ? Py_NewRef(Py_None) : PyFloat_FromDouble(value);
}

static PyObject *classes(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    PyObject *names = PyList_New(0);
    for (int64_t label = 0; names; label++) {
        const char *name = hr_reader_class(reader_of(self), label);
        if (!name) break;
        if (!append_new(names, decode_text(name))) Py_CLEAR(names);
    }
    handle_leave(&self->handle);
    return names;
}

static PyObject *category_ids(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    PyObject *ids = PyList_New(0);
    for (int64_t label = 0; ids && hr_reader_class(reader_of(self), label); label++)
        if (!append_new(ids, PyLong_FromLongLong(hr_reader_category_id(reader_of(self), label))))
            Py_CLEAR(ids);
    handle_leave(&self->handle);
    return ids;
}

static PyObject *stage_times(const hr_reader_stats *totals)
{
    PyObject *stages = PyList_New(0);
    for (size_t i = 0; stages && i < totals->stage_count; i++)
        if (!append_new(stages, Py_BuildValue("Nd", decode_text(totals->stages[i].name),
                                              totals->stages[i].seconds)))
            Py_CLEAR(stages);
    return stages;
}

static PyObject *counters(const hr_reader_stats *totals)
{
    PyObject *pairs = PyList_New(0);
    for (size_t i = 0; pairs && i < totals->counter_count; i++)
        if (!append_new(pairs, Py_BuildValue("NL", decode_text(totals->counters[i].name),
                                             (long long)totals->counters[i].value)))
            Py_CLEAR(pairs);
    return pairs;
}

static PyObject *sources(const hr_reader_stats *totals)
{
    PyObject *rows = PyList_New(0);
    for (size_t i = 0; rows && i < totals->source_count; i++) {
        const hr_source_stats *each = totals->sources[i];
        if (!append_new(rows,
                        Py_BuildValue("{sNsssssLsLsL}", "source", decode_text(each->source),
                                      "format", each->format, "shuffle_mode", each->shuffle_mode,
                                      "samples", (long long)each->samples, "tokens",
                                      (long long)each->tokens, "passes", (long long)each->passes)))
            Py_CLEAR(rows);
    }
    return rows;
}

#define TEXT(field) #field, decode_text(totals->field)
#define COUNT(field) #field, (long long)totals->field

static PyObject *stats(reader_object *self, PyObject *Py_UNUSED(unused))
{
    if (!handle_enter(&self->handle)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const hr_reader_stats *totals = hr_reader_get_stats(reader_of(self));
    PyEval_RestoreThread(thread);
    PyObject *dict = Py_BuildValue(
        "{sNsNsNsNsLsLsLsLsLsLsLsdsNsLsLsLsLsLsLsNsdsN}", TEXT(format), TEXT(shuffle_mode),
        TEXT(cpu), TEXT(notes), COUNT(threads), COUNT(files), COUNT(epoch), COUNT(batches),
        COUNT(samples), COUNT(skipped), COUNT(bytes), "wait_seconds", totals->wait_seconds,
        "stages", stage_times(totals), COUNT(jpegs_indexed), COUNT(jpegs_scanned),
        COUNT(jpegs_other), COUNT(jpeg_index_bytes), COUNT(cache_hits), COUNT(cache_bytes),
        "counters", counters(totals), "serial_seconds", totals->serial_seconds, "sources",
        sources(totals));
    handle_leave(&self->handle);
    return dict;
}

static PyMethodDef methods[] = {
    {"next", METHOD(next), METH_O, NULL},
    {"set_epoch", METHOD(set_epoch), METH_VARARGS, NULL},
    {"set_indices", METHOD(set_indices), METH_VARARGS, NULL},
    {"sample", METHOD(sample), METH_VARARGS, NULL},
    {"collect", METHOD(collect), METH_VARARGS, NULL},
    {"draw", METHOD(draw), METH_VARARGS, NULL},
    {"state", METHOD(state), METH_NOARGS, NULL},
    {"restore", METHOD(restore), METH_VARARGS, NULL},
    {"records", METHOD(records), METH_NOARGS, NULL},
    {"length", METHOD(length), METH_NOARGS, NULL},
    {"padding", METHOD(padding), METH_NOARGS, NULL},
    {"notes", METHOD(notes), METH_NOARGS, NULL},
    {"category_ids", METHOD(category_ids), METH_NOARGS, NULL},
    {"field_property", METHOD(field_property), METH_VARARGS, NULL},
    {"classes", METHOD(classes), METH_NOARGS, NULL},
    {"stats", METHOD(stats), METH_NOARGS, NULL},
    {"close", METHOD(handle_close), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"loop", T_LONGLONG, offsetof(reader_object, loop), 0, NULL},
    {"in_transit", T_BOOL, offsetof(reader_object, in_transit), 0, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, dealloc},
    {Py_tp_traverse, handle_traverse},
    {Py_tp_finalize, handle_finalize},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec reader_spec = {"headrace._native.Reader", sizeof(reader_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};
