/* A Python function as a parser plugin. Its data is a BoundStep of _steps.py. */
#include "native.h"

static PyObject *describe_field(const hr_plugin_field *field)
{
    return Py_BuildValue("NsNi", decode_text(field->name), hr_dtype_name(field->dtype),
                         int_tuple(field->shape, (size_t)field->rank), field->lod_levels);
}

/* NULL with no exception if the library has refused an input, and knows why. */
static PyObject *take_inputs(hr_plugin_setup *setup)
{
    PyObject *names = PyObject_GetAttrString(setup->data, "input_names");
    PyObject *fields = names ? PyList_New(0) : NULL;
    for (Py_ssize_t i = 0; fields && i < PyList_Size(names); i++) {
        const char *name;
        const hr_plugin_field *field =
            PyArg_Parse(PyList_GetItem(names, i), "z", &name) ? setup->take(setup, name) : NULL;
        if (!field || !append_new(fields, describe_field(field))) Py_CLEAR(fields);
    }
    Py_XDECREF(names);
    return fields;
}

static bool declare_output(hr_plugin_setup *setup, PyObject *description)
{
    hr_plugin_field field = {0};
    const char *dtype;
    PyObject *shape;
    if (!PyArg_ParseTuple(description, "ssO!i", &field.name, &dtype, &PyTuple_Type, &shape,
                          &field.lod_levels))
        return false;
    field.dtype = dtype_named(dtype);
    if (!field.dtype) return false;
    field.rank = (int)PyTuple_Size(shape);
    for (int d = 0; d < field.rank && d < HR_MAX_RANK; d++)
        field.shape[d] = PyLong_AsLongLong(PyTuple_GetItem(shape, d));
    return !PyErr_Occurred() && setup->declare(setup, &field) == HR_OK;
}

static hr_status set_up(hr_plugin_setup *setup)
{
    hr_error err = {0};
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return setup->fail(setup, callback_is_gone(&err), "%s", err.message);
    PyObject *inputs = take_inputs(setup);
    PyObject *outputs = inputs ? PyObject_CallMethod(setup->data, "bind", "(O)", inputs) : NULL;
    for (Py_ssize_t i = 0; outputs && i < PyList_Size(outputs); i++)
        if (!declare_output(setup, PyList_GetItem(outputs, i))) break;
    if (PyErr_Occurred()) callback_failed(setup->data, &err);
    int *input_count = setup->state;
    *input_count = inputs ? (int)PyList_Size(inputs) : 0;
    Py_XDECREF(outputs);
    Py_XDECREF(inputs);
    leave_python(gil);
    return err.status ? setup->fail(setup, err.status, "%s", err.message) : HR_OK;
}

/* The function gets copies, which it may change or keep. */
static PyObject *copy_inputs(const hr_plugin_sample *sample)
{
    PyObject *ranks = PyObject_GetAttrString(sample->data, "input_ranks");
    PyObject *values = ranks ? PyList_New(0) : NULL;
    for (int i = 0; values && i < *(const int *)sample->state; i++) {
        const hr_plugin_value *input = &sample->inputs[i];
        size_t rank = PyLong_AsSize_t(PyList_GetItem(ranks, i));
        PyObject *bytes = PyByteArray_FromStringAndSize(input->data, (Py_ssize_t)input->size);
        if (!append_new(values, Py_BuildValue("NN", bytes, int_tuple(input->shape, rank))))
            Py_CLEAR(values);
    }
    Py_XDECREF(ranks);
    return values;
}

/* run() has made it a contiguous array of the declared type and rank. */
static bool give_output(hr_plugin_sample *sample, int output, PyObject *array)
{
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_ND)) return false;
    hr_status rc = sample->give(sample, output, view.shape, view.buf, NULL);
    PyBuffer_Release(&view);
    return rc == HR_OK;
}

static hr_status run(hr_plugin_sample *sample, uint64_t seed)
{
    hr_error err;
    PyGILState_STATE gil;
    if (!enter_python(&gil)) return sample->fail(sample, callback_is_gone(&err), "%s", err.message);
    PyObject *outputs = PyObject_CallMethod(sample->data, "run", "NK", copy_inputs(sample), seed);
    hr_status rc = outputs == Py_None ? HR_DROP : HR_OK;
    for (int i = 0; outputs && !rc && i < PyList_Size(outputs); i++)
        if (!give_output(sample, i, PyList_GetItem(outputs, i))) break;
    if (PyErr_Occurred()) rc = callback_failed(sample->data, &err);
    Py_XDECREF(outputs);
    leave_python(gil);
    return rc < 0 ? sample->fail(sample, rc, "%s", err.message) : rc;
}

static hr_status parse(hr_plugin_sample *sample)
{
    return run(sample, 0);
}

static hr_status parse_randomly(hr_plugin_sample *sample)
{
    return run(sample, sample->random(sample));
}

PyObject *register_step(PyObject *Py_UNUSED(module), PyObject *args)
{
    static const hr_plugin_parser parsers[] = {
        {.parse = parse, .setup = set_up, .state_size = sizeof(int)},
        {.parse = parse_randomly, .setup = set_up, .state_size = sizeof(int), .random = true},
    };
    const char *name;
    PyObject *step;
    int random;
    if (!PyArg_ParseTuple(args, "sOp", &name, &step, &random)) return NULL;
    PyObject *attribute = PyObject_GetAttrString(step, "identity");
    const char *identity = attribute ? PyUnicode_AsUTF8AndSize(attribute, NULL) : NULL;
    if (!identity) {
        Py_XDECREF(attribute);
        return NULL;
    }
    hr_error err;
    const hr_plugin plugin = {HR_PLUGIN_ABI, &parsers[random], NULL};
    hr_status rc = hr_plugin_register(name, &plugin, step, &err);
    if (!rc) rc = hr_plugin_set_identity(name, identity, &err);
    Py_DECREF(attribute);
    return rc ? raise_error(&err) : Py_NewRef(Py_None);
}

PyObject *unregister_step(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) return NULL;
    hr_plugin_unregister(name);
    Py_RETURN_NONE;
}
