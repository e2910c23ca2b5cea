/* Arrow's structs from a tree of columns, so that a generator needs no Arrow library. */
#include "native.h"

#define MOST_BUFFERS 3

typedef struct column {
    const char *name, *format;
    long long length;
    PyObject *buffers, *children;
} column;

static bool read_column(PyObject *tuple, column *out)
{
    return PyArg_ParseTuple(tuple, "ssLO!O!", &out->name, &out->format, &out->length, &PyList_Type,
                            &out->buffers, &PyList_Type, &out->children);
}

static bool out_of_memory(void)
{
    PyErr_NoMemory();
    return false;
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; schema->children && i < schema->n_children; i++) {
        struct ArrowSchema *child = schema->children[i];
        if (child && child->release) child->release(child);
        free(child);
    }
    free(schema->children);
    free((char *)schema->name);
    free((char *)schema->format);
    schema->release = NULL;
}

bool export_schema(PyObject *tuple, struct ArrowSchema *schema)
{
    column from;
    if (!read_column(tuple, &from)) return false;
    Py_ssize_t count = PyList_Size(from.children);
    *schema = (struct ArrowSchema){.format = strdup(from.format),
                                   .name = strdup(from.name),
                                   .children = calloc((size_t)count + 1, sizeof *schema->children),
                                   .release = release_schema};
    bool made = (schema->format && schema->name && schema->children) || out_of_memory();
    for (Py_ssize_t i = 0; made && i < count; i++) {
        struct ArrowSchema *child = schema->children[schema->n_children++] =
            calloc(1, sizeof *child);
        made = child ? export_schema(PyList_GetItem(from.children, i), child) : out_of_memory();
    }
    if (!made) release_schema(schema);
    return made;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; array->children && i < array->n_children; i++) {
        struct ArrowArray *child = array->children[i];
        if (child && child->release) child->release(child);
        free(child);
    }
    for (int64_t i = 0; i < array->n_buffers; i++) free((void *)array->buffers[i]);
    free(array->children);
    free(array->buffers);
    array->release = NULL;
}

static bool add_buffer(struct ArrowArray *array, PyObject *exporter)
{
    Py_buffer view;
    if (PyObject_GetBuffer(exporter, &view, PyBUF_SIMPLE)) return false;
    void *copy = malloc((size_t)view.len + 1);
    if (copy) array->buffers[array->n_buffers++] = memcpy(copy, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return copy || out_of_memory();
}

bool export_array(PyObject *tuple, struct ArrowArray *array)
{
    column from;
    if (!read_column(tuple, &from)) return false;
    Py_ssize_t count = PyList_Size(from.children);
    *array = (struct ArrowArray){.length = from.length,
                                 .buffers = calloc(MOST_BUFFERS, sizeof *array->buffers),
                                 .children = calloc((size_t)count + 1, sizeof *array->children),
                                 .release = release_array};
    bool made = (array->buffers && array->children) || out_of_memory();
    /* The first buffer marks nulls, and there are none. */
    array->n_buffers = made;
    for (Py_ssize_t i = 0; made && i < PyList_Size(from.buffers) && i + 1 < MOST_BUFFERS; i++)
        made = add_buffer(array, PyList_GetItem(from.buffers, i));
    for (Py_ssize_t i = 0; made && i < count; i++) {
        struct ArrowArray *child = array->children[array->n_children++] = calloc(1, sizeof *child);
        made = child ? export_array(PyList_GetItem(from.children, i), child) : out_of_memory();
    }
    if (!made) release_array(array);
    return made;
}
