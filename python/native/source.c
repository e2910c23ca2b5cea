/* A Source of _sources.py as the library's Arrow source. */
#include "native.h"

#include <errno.h>

#define STREAM_CAPSULE "arrow_array_stream"

/* One pass over a part: another library's stream, or else a Python object that gives columns. */
typedef struct pass {
    PyObject *source;
    struct ArrowArrayStream imported;
    PyObject *chunks;
    hr_error err;
} pass;

static int errno_for(hr_status status)
{
    return status == HR_OK ? 0 : status == HR_EDATA ? EINVAL : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    pass *self = stream->private_data;
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return errno_for(callback_is_gone(&self->err));
    PyObject *columns = PyObject_CallMethod(self->chunks, "schema", NULL);
    if (!columns || !export_schema(columns, out)) callback_failed(self->source, &self->err);
    Py_XDECREF(columns);
    leave_python(gil);
    return errno_for(self->err.status);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    pass *self = stream->private_data;
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return errno_for(callback_is_gone(&self->err));
    out->release = NULL;
    PyObject *columns = PyObject_CallMethod(self->chunks, "read", NULL);
    if (!columns || (columns != Py_None && !export_array(columns, out)))
        callback_failed(self->source, &self->err);
    Py_XDECREF(columns);
    leave_python(gil);
    return errno_for(self->err.status);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((pass *)stream->private_data)->err.message;
}

static void release(struct ArrowArrayStream *stream)
{
    pass *self = stream->private_data;
    PyGILState_STATE gil;
    if (enter_python(&gil)) {
        if (self->imported.release) self->imported.release(&self->imported);
        Py_XDECREF(self->chunks);
        leave_python(gil);
    }
    free(self);
    stream->release = NULL;
}

static struct ArrowArrayStream *imported_of(struct ArrowArrayStream *stream)
{
    return &((pass *)stream->private_data)->imported;
}

static int get_imported_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    return imported_of(stream)->get_schema(imported_of(stream), out);
}

/* It may run Python, and with it the collector, which must know that this is no place to wait. */
static int get_imported_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    callback_depth++;
    int code = imported_of(stream)->get_next(imported_of(stream), out);
    callback_depth--;
    return code;
}

static const char *get_imported_error(struct ArrowArrayStream *stream)
{
    return imported_of(stream)->get_last_error(imported_of(stream));
}

static bool start_pass(PyObject *source, PyObject *opened, struct ArrowArrayStream *stream)
{
    struct ArrowArrayStream *imported = NULL;
    if (PyCapsule_CheckExact(opened)) {
        imported = PyCapsule_GetPointer(opened, STREAM_CAPSULE);
        if (!imported) return false;
    }
    if (imported && !imported->release) {
        PyErr_SetString(PyExc_ValueError, "the Arrow stream has been read already");
        return false;
    }
    pass *self = calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->source = source;
    if (imported) {
        self->imported = *imported;
        imported->release = NULL;
        *stream = (struct ArrowArrayStream){get_imported_schema, get_imported_next,
                                            get_imported_error, release, self};
    } else {
        self->chunks = Py_NewRef(opened);
        *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    }
    return true;
}

static hr_status open_part(void *source, int64_t part, struct ArrowArrayStream *stream,
                           hr_error *err)
{
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return callback_is_gone(err);
    PyObject *opened = PyObject_CallMethod(source, "open", "L", (long long)part);
    hr_status rc =
        opened && start_pass(source, opened, stream) ? HR_OK : callback_failed(source, err);
    Py_XDECREF(opened);
    leave_python(gil);
    return rc;
}

/* The names point into the source's own list of parts. */
static bool fill_parts(hr_arrow_source *arrow, PyObject *parts)
{
    arrow->parts = PyList_Size(parts);
    if (arrow->parts < 0) return false;
    const char **names = calloc((size_t)arrow->parts + 1, sizeof *names);
    int64_t *rows = calloc((size_t)arrow->parts + 1, sizeof *rows);
    arrow->part_names = names;
    arrow->part_rows = rows;
    if (!names || !rows) return PyErr_NoMemory();
    bool counted = true;
    for (Py_ssize_t i = 0; i < arrow->parts; i++) {
        if (!PyArg_ParseTuple(PyList_GetItem(parts, i), "yl", &names[i], &rows[i])) return false;
        counted &= rows[i] >= 0;
    }
    if (!counted) {
        free(rows);
        arrow->part_rows = NULL;
    }
    return true;
}

bool arrow_source_fill(hr_arrow_source *arrow, PyObject *source)
{
    *arrow = (hr_arrow_source){.struct_size = sizeof *arrow, .open = open_part, .data = source};
    PyObject *parts = PyObject_GetAttrString(source, "parts");
    PyObject *identity = parts ? PyObject_GetAttrString(source, "identity") : NULL;
    PyObject *once = identity ? PyObject_GetAttrString(source, "once") : NULL;
    PyObject *in_memory = once ? PyObject_GetAttrString(source, "in_memory") : NULL;
    arrow->in_memory = in_memory == Py_True;
    bool filled =
        in_memory && fill_parts(arrow, parts) && PyArg_Parse(identity, "z", &arrow->identity);
    if (filled && once == Py_True) {
        PyObject *opened = PyObject_CallMethod(source, "open", "i", 0);
        arrow->open = NULL;
        arrow->stream = opened ? calloc(1, sizeof *arrow->stream) : NULL;
        if (opened && !arrow->stream) PyErr_NoMemory();
        filled = arrow->stream && start_pass(source, opened, arrow->stream);
        Py_XDECREF(opened);
    }
    Py_XDECREF(in_memory);
    Py_XDECREF(once);
    Py_XDECREF(identity);
    Py_XDECREF(parts);
    return filled;
}

void arrow_source_clear(hr_arrow_source *arrow)
{
    if (arrow->stream && arrow->stream->release) arrow->stream->release(arrow->stream);
    free(arrow->stream);
    free((void *)arrow->part_names);
    free((void *)arrow->part_rows);
}
