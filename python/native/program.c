/* program.h and layers.h, which Program of _program.py wraps. Names come as `bytes`. */
#include "native.h"

static void free_program(void *program)
{
    hr_program_free(program);
}

PyObject *wrap_program(hr_program *program, const hr_error *err)
{
    return program || !err ? wrap_in_capsule("program", program, free_program, NULL)
                           : raise_error(err);
}

capsule_content *main_program(capsule_content *program)
{
    return program->parent ? capsule_content_of(program->parent, "program") : program;
}

int to_program(PyObject *capsule, void *program)
{
    const capsule_content *found = capsule_content_of(capsule, "program");
    if (found) *(hr_program **)program = found->pointer;
    return found != NULL;
}

static int to_editable(PyObject *capsule, void *program)
{
    if (!to_program(capsule, program)) return false;
    if (!main_program(capsule_content_of(capsule, "program"))->runs) return true;
    PyErr_SetString(PyExc_RuntimeError, "a program cannot be changed while it runs");
    return false;
}

/* The name that an edit gave, or the failure that has spoilt the program. */
static PyObject *outcome(const hr_program *program, const char *name, scratch *memory)
{
    hr_error err;
    if (memory) scratch_free(memory);
    if (PyErr_Occurred()) return NULL;
    if (hr_program_status(program, &err)) return raise_error(&err);
    return name ? decode_text(name) : Py_NewRef(Py_None);
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *path = NULL;
    hr_error err;
    if (!PyArg_ParseTuple(args, "|y", &path)) return NULL;
    return path ? wrap_program(hr_program_load(path, &err), &err)
                : wrap_program(hr_program_create(), NULL);
}

static PyObject *save(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    const char *path;
    hr_error err;
    if (!PyArg_ParseTuple(args, "O&y", to_program, &program, &path)) return NULL;
    return hr_program_save(program, path, &err) ? raise_error(&err) : Py_NewRef(Py_None);
}

static PyObject *startup(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    hr_program *program;
    return to_program(capsule, &program)
               ? wrap_in_capsule("program", hr_program_startup(program), NULL, capsule)
               : NULL;
}

static PyObject *dump(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    int as_graph;
    if (!PyArg_ParseTuple(args, "O&p", to_program, &program, &as_graph)) return NULL;
    const char *text = hr_program_dump(program, as_graph ? HR_DUMP_GRAPHVIZ : HR_DUMP_TEXT);
    return text ? decode_text(text) : PyErr_NoMemory();
}

static PyObject *add_var(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    hr_var_options var = {.struct_size = sizeof var};
    const char *dtype;
    PyObject *shape;
    if (!PyArg_ParseTuple(args, "O&zO!sippp", to_editable, &program, &var.name, &PyList_Type,
                          &shape, &dtype, &var.lod_levels, &var.persistable, &var.stop_gradient,
                          &var.nhwc))
        return NULL;
    var.dtype = dtype_named(dtype);
    if (!var.dtype) return NULL;
    if (PyList_Size(shape) > HR_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "a shape has at most %d sizes", HR_MAX_RANK);
    for (Py_ssize_t d = 0; d < PyList_Size(shape); d++) {
        if (!PyArg_Parse(PyList_GetItem(shape, d), "l", &var.shape[d])) return NULL;
        if (!var.shape[d]) return PyErr_Format(PyExc_ValueError, "a size cannot be 0");
    }
    return outcome(program, hr_program_add_var(program, &var), NULL);
}

static bool read_argument(PyObject *triple, hr_op_arg *arg, scratch *memory)
{
    int kind;
    PyObject *values;
    if (!PyArg_ParseTuple(triple, "isO!", &kind, &arg->name, &PyList_Type, &values)) return false;
    arg->kind = kind;
    arg->count = (size_t)PyList_Size(values);
    if (kind == HR_ARG_FLOAT) return PyArg_Parse(values, "(d)", &arg->number);
    if (kind != HR_ARG_INT) {
        arg->strings = scratch_names(memory, values);
        return arg->strings != NULL;
    }
    int64_t *ints = scratch_zeros(memory, arg->count, sizeof *ints);
    for (size_t i = 0; ints && i < arg->count; i++)
        if (!PyArg_Parse(PyList_GetItem(values, (Py_ssize_t)i), "l", &ints[i])) return false;
    arg->ints = ints;
    return ints != NULL;
}

static PyObject *add_op(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    const char *type;
    PyObject *triples;
    if (!PyArg_ParseTuple(args, "O&sO!", to_editable, &program, &type, &PyList_Type, &triples))
        return NULL;
    scratch memory = {0};
    size_t count = (size_t)PyList_Size(triples);
    hr_op_arg *arguments = scratch_zeros(&memory, count, sizeof *arguments);
    for (size_t i = 0; arguments && i < count; i++)
        if (!read_argument(PyList_GetItem(triples, (Py_ssize_t)i), &arguments[i], &memory))
            arguments = NULL;
    const char *name = arguments ? hr_program_add_op(program, type, arguments, count) : NULL;
    return outcome(program, name, &memory);
}

static PyObject *dtype_code(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *name;
    hr_dtype dtype = PyArg_ParseTuple(args, "s", &name) ? dtype_named(name) : 0;
    return dtype ? PyLong_FromLong(dtype) : NULL;
}

static PyObject *add_layer(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"",        "",       "",        "name",    "act",    "size",
                            "rows",    "kernel", "stride",  "padding", "groups", "init",
                            "no_bias", "sparse", "is_test", NULL};
    hr_program *program;
    const char *kind, *input;
    hr_layer_options layer = {.struct_size = sizeof layer};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&ss|$zzlllllldppp", names, to_editable,
                                     &program, &kind, &input, &layer.name, &layer.act, &layer.size,
                                     &layer.rows, &layer.kernel, &layer.stride, &layer.padding,
                                     &layer.groups, &layer.init, &layer.no_bias, &layer.sparse,
                                     &layer.is_test))
        return NULL;
    return outcome(program, hr_program_add_layer(program, kind, input, &layer), NULL);
}

static PyObject *minimize(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    const char *loss;
    PyObject *parameters;
    hr_optimizer_options how = {.struct_size = sizeof how};
    if (!PyArg_ParseTuple(args, "O&ssOddp", to_editable, &program, &loss, &how.optimizer,
                          &parameters, &how.learning_rate, &how.momentum, &how.lazy))
        return NULL;
    scratch memory = {0};
    how.parameters = scratch_names(&memory, parameters);
    const char *rate = PyErr_Occurred() ? NULL : hr_program_minimize(program, loss, &how);
    return outcome(program, rate, &memory);
}

static PyObject *append_backward(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    const char *loss;
    PyObject *list;
    if (!PyArg_ParseTuple(args, "O&sO", to_editable, &program, &loss, &list)) return NULL;
    scratch memory = {0};
    const char **variables = scratch_names(&memory, list);
    if (!PyErr_Occurred()) hr_program_append_backward(program, loss, variables);
    return outcome(program, NULL, &memory);
}

static PyObject *gradient(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    const char *variable;
    if (!PyArg_ParseTuple(args, "O&s", to_program, &program, &variable)) return NULL;
    return outcome(program, hr_program_gradient(program, variable), NULL);
}

static PyObject *begin_block(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    hr_program *program;
    if (!to_editable(capsule, &program)) return NULL;
    hr_program_begin_block(program);
    return outcome(program, NULL, NULL);
}

static PyObject *end_block(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    hr_program *program;
    if (!to_editable(capsule, &program)) return NULL;
    int block = hr_program_end_block(program);
    hr_error err;
    return hr_program_status(program, &err) ? raise_error(&err) : PyLong_FromLong(block);
}

static PyObject *prune(PyObject *Py_UNUSED(module), PyObject *args)
{
    hr_program *program;
    PyObject *input_list, *target_list;
    int for_test;
    if (!PyArg_ParseTuple(args, "O&OOp", to_program, &program, &input_list, &target_list,
                          &for_test))
        return NULL;
    scratch memory = {0};
    const char **inputs = scratch_names(&memory, input_list);
    const char **targets = scratch_names(&memory, target_list);
    hr_error err;
    PyObject *pruned = NULL;
    if (!PyErr_Occurred())
        pruned = wrap_program(
            hr_program_prune(program, inputs, targets, for_test ? HR_FOR_TEST : 0, &err), &err);
    scratch_free(&memory);
    return pruned;
}

PyMethodDef program_functions[] = {
    {"program_create", create, METH_VARARGS, NULL},
    {"program_save", save, METH_VARARGS, NULL},
    {"program_startup", startup, METH_O, NULL},
    {"program_dump", dump, METH_VARARGS, NULL},
    {"program_add_var", add_var, METH_VARARGS, NULL},
    {"program_add_op", add_op, METH_VARARGS, NULL},
    {"program_add_layer", METHOD(add_layer), METH_VARARGS | METH_KEYWORDS, NULL},
    {"program_minimize", minimize, METH_VARARGS, NULL},
    {"program_append_backward", append_backward, METH_VARARGS, NULL},
    {"program_gradient", gradient, METH_VARARGS, NULL},
    {"program_begin_block", begin_block, METH_O, NULL},
    {"program_end_block", end_block, METH_O, NULL},
    {"program_prune", prune, METH_VARARGS, NULL},
    {"dtype_code", dtype_code, METH_VARARGS, NULL},
    {0},
};
