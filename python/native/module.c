/* headrace._native: the module, its errors and small conversions. */
#include "native.h"

#include <pthread.h>

PyObject *data_error;
unsigned fork_count;

static PyObject *exception_for(hr_status status)
{
    switch (status) {
    case HR_EINVAL:
    case HR_ECLOSED: return PyExc_ValueError;
    case HR_EDATA: return data_error;
    case HR_EIO: return PyExc_OSError;
    case HR_ENOMEM: return PyExc_MemoryError;
    case HR_ETIMEOUT: return PyExc_TimeoutError;
    case HR_ENOTFOUND: return PyExc_FileNotFoundError;
    case HR_EEXIST: return PyExc_FileExistsError;
    default: return PyExc_RuntimeError;
    }
}

PyObject *raise_error(const hr_error *err)
{
    PyObject *message =
        PyUnicode_DecodeUTF8(err->message, (Py_ssize_t)strlen(err->message), "backslashreplace");
    if (message) PyErr_SetObject(exception_for(err->status), message);
    Py_XDECREF(message);
    return NULL;
}

PyObject *decode_text(const char *text)
{
    return PyUnicode_DecodeFSDefault(text);
}

hr_dtype dtype_named(const char *name)
{
    for (hr_dtype dtype = HR_BOOL; hr_dtype_size(dtype); dtype++)
        if (strcmp(hr_dtype_name(dtype), name) == 0) return dtype;
    PyErr_Format(PyExc_ValueError, "headrace has no type %s", name);
    return 0;
}

PyObject *int_tuple(const int64_t *items, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(items[i]);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item)) Py_CLEAR(tuple);
    }
    return tuple;
}

bool append_new(PyObject *list, PyObject *item)
{
    bool added = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return added;
}

PyObject *call_in_module(const char *module, const char *function, PyObject *argument)
{
    PyObject *imported = PyImport_ImportModule(module);
    PyObject *result = imported ? PyObject_CallMethod(imported, function, "(O)", argument) : NULL;
    Py_XDECREF(imported);
    return result;
}

void free_instance(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *launcher_rank(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    int64_t numbers[2];
    return hr_launcher_rank(&numbers[0], &numbers[1]) ? int_tuple(numbers, 2) : Py_NewRef(Py_None);
}

static PyObject *join_texts(const char *const *states, size_t count, size_t size)
{
    char *joined = PyMem_Malloc(size);
    if (!joined) return PyErr_NoMemory();
    hr_error err;
    hr_status rc = hr_state_join(states, count, joined, size, &err);
    PyObject *result = rc ? raise_error(&err) : decode_text(joined);
    PyMem_Free(joined);
    return result;
}

/* Takes the states as its arguments, in bytes. */
static PyObject *join_states(PyObject *Py_UNUSED(module), PyObject *args)
{
    size_t count = (size_t)PyTuple_Size(args), taken = 0, size = 1;
    const char **states = PyMem_Calloc(count, sizeof *states);
    if (!states) return PyErr_NoMemory();
    for (; taken < count; taken++) {
        states[taken] = PyBytes_AsString(PyTuple_GetItem(args, (Py_ssize_t)taken));
        if (!states[taken]) break;
        size += strlen(states[taken]);
    }
    PyObject *result = taken == count ? join_texts(states, count, size) : NULL;
    PyMem_Free(states);
    return result;
}

static void after_fork(void)
{
    fork_count++;
    forget_closings();
}

static PyMethodDef functions[] = {
    {"create_context", create_context, METH_VARARGS, NULL},
    {"register_step", register_step, METH_VARARGS, NULL},
    {"unregister_step", unregister_step, METH_VARARGS, NULL},
    {"launcher_rank", launcher_rank, METH_NOARGS, NULL},
    {"join_states", join_states, METH_VARARGS, NULL},
    {"close_all", close_all_handles, METH_NOARGS, NULL},
    {0},
};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    if (type && PyModule_AddType(module, type)) Py_CLEAR(type);
    return type;
}

static bool fill_module(PyObject *module)
{
    program_notes = PyList_New(0);
    if (!program_notes) return false;
    data_error = PyErr_NewExceptionWithDoc(
        "headrace.DataError", "Bad content: the only failure that on_error=\"skip\" passes over.",
        PyExc_ValueError, NULL);
    if (!data_error) return false;
    tensor_type = add_type(module, &tensor_spec);
    return tensor_type && PyModule_AddObjectRef(module, "DataError", data_error) == 0 &&
           PyModule_AddStringConstant(module, "version", hr_version()) == 0 &&
           PyModule_AddFunctions(module, program_functions) == 0 &&
           PyModule_AddFunctions(module, executor_functions) == 0 &&
           PyModule_AddObjectRef(module, "program_notes", program_notes) == 0 &&
           add_type(module, &reader_spec);
}

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "headrace._native",
                                     .m_size = -1, .m_methods = functions};
    if (pthread_atfork(NULL, NULL, after_fork)) return PyErr_NoMemory();
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) Py_CLEAR(module);
    return module;
}
