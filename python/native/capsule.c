/* Objects of the library in capsules, and memory for the arguments of a call. */
#include "native.h"

static void destroy(PyObject *capsule)
{
    capsule_content *self = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (self->free && self->forks == fork_count) {
        /* It may wait for a thread that prints. */
        PyThreadState *thread = PyEval_SaveThread();
        self->free(self->pointer);
        PyEval_RestoreThread(thread);
    }
    Py_XDECREF(self->parent);
    free(self);
}

PyObject *wrap_in_capsule(const char *kind, void *pointer, void (*free_pointer)(void *),
                          PyObject *parent)
{
    capsule_content *self = pointer ? malloc(sizeof *self) : NULL;
    PyObject *capsule = self ? PyCapsule_New(self, kind, destroy) : PyErr_NoMemory();
    if (capsule && self) {
        *self = (capsule_content){pointer, free_pointer, Py_XNewRef(parent), fork_count, 0};
        return capsule;
    }
    if (free_pointer) free_pointer(pointer);
    free(self);
    return NULL;
}

capsule_content *capsule_content_of(PyObject *capsule, const char *kind)
{
    capsule_content *self = PyCapsule_GetPointer(capsule, kind);
    if (!self || self->forks == fork_count || strcmp(kind, "program") == 0) return self;
    PyErr_Format(PyExc_RuntimeError,
                 "this %s was inherited through fork, without its threads: make a new one in this "
                 "process",
                 kind);
    return NULL;
}

int to_context(PyObject *capsule, void *context)
{
    const capsule_content *found =
        capsule == Py_None ? &(capsule_content){0} : capsule_content_of(capsule, "context");
    if (found) *(hr_context **)context = found->pointer;
    return found != NULL;
}

int to_scope(PyObject *capsule, void *scope)
{
    const capsule_content *found = capsule_content_of(capsule, "scope");
    if (found) *(hr_scope **)scope = found->pointer;
    return found != NULL;
}

static void release_context(void *context)
{
    hr_context_release(context);
}

PyObject *create_context(PyObject *Py_UNUSED(module), PyObject *args)
{
    int threads;
    if (!PyArg_ParseTuple(args, "i", &threads)) return NULL;
    hr_error err;
    hr_context *context = hr_context_create(threads, &err);
    return context ? wrap_in_capsule("context", context, release_context, NULL) : raise_error(&err);
}

void *scratch_zeros(scratch *memory, size_t count, size_t size)
{
    if (!memory->blocks) {
        memory->blocks = PyList_New(0);
        if (!memory->blocks) return NULL;
    }
    size_t bytes = (count + 1) * size;
    PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
    return append_new(memory->blocks, block) ? memset(PyByteArray_AsString(block), 0, bytes) : NULL;
}

const char **scratch_names(scratch *memory, PyObject *list)
{
    Py_ssize_t count = list == Py_None || PyErr_Occurred() ? -1 : PyList_Size(list);
    const char **names = count < 0 ? NULL : scratch_zeros(memory, (size_t)count, sizeof *names);
    for (Py_ssize_t i = 0; names && i < count; i++)
        if (!PyArg_Parse(PyList_GetItem(list, i), "y", &names[i])) return NULL;
    return names;
}

void scratch_free(scratch *memory)
{
    Py_CLEAR(memory->blocks);
}
