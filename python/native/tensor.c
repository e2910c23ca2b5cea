/* headrace.Tensor: one field of a batch, which it keeps alive. */
#include "native.h"

PyTypeObject *tensor_type;

static PyObject *new_tensor(hr_batch *batch, const char *name, const hr_tensor *tensor, int part)
{
    tensor_object *self = PyObject_New(tensor_object, tensor_type);
    if (!self) return NULL;
    self->batch = hr_batch_retain(batch);
    self->name = name;
    self->tensor = tensor;
    self->part = part;
    size_t offsets = 0;
    if (part != HR_ELEMENTS) hr_tensor_lod(self->tensor, part, &offsets);
    const int64_t count = (int64_t)offsets;
    const int64_t *shape = offsets ? &count : hr_tensor_shape(self->tensor);
    self->dtype = offsets ? HR_INT64 : hr_tensor_dtype(self->tensor);
    self->rank = offsets ? 1 : hr_tensor_rank(self->tensor);
    self->size = (Py_ssize_t)hr_dtype_size(self->dtype);
    for (int d = offsets ? 1 : self->rank; d-- > 0;) {
        self->strides[d] = self->size;
        self->size *= self->shape[d] = shape[d];
    }
    return (PyObject *)self;
}

static void dealloc(tensor_object *self)
{
    hr_batch_release(self->batch);
    free_instance((PyObject *)self);
}

bool is_on_host(const tensor_object *self)
{
    return strcmp(hr_tensor_device(self->tensor), "cpu") == 0;
}

static const void *data_of(const tensor_object *self)
{
    if (!self->size) return "";
    return self->part == HR_ELEMENTS ? hr_tensor_data(self->tensor)
                                     : hr_tensor_lod(self->tensor, self->part, NULL);
}

static int lod_levels(const tensor_object *self)
{
    return self->part == HR_ELEMENTS ? hr_tensor_lod_levels(self->tensor) : 0;
}

PyObject *tensor_cpu(tensor_object *self, PyObject *Py_UNUSED(unused))
{
    if (is_on_host(self)) return Py_NewRef((PyObject *)self);
    hr_error err;
    hr_batch *host;
    PyThreadState *thread = PyEval_SaveThread();
    hr_status rc = hr_batch_field_to_host(self->batch, self->name, &host, &err);
    PyEval_RestoreThread(thread);
    if (rc) return raise_error(&err);
    int field = 0;
    while (strcmp(hr_batch_field_name(host, field), self->name) != 0) field++;
    PyObject *copy =
        new_tensor(host, hr_batch_field_name(host, field), hr_batch_field(host, field), self->part);
    hr_batch_release(host);
    return copy;
}

static PyObject *strings_of(PyObject *bytes)
{
    tensor_object *host = (tensor_object *)tensor_cpu((tensor_object *)bytes, NULL);
    if (!host) return NULL;
    size_t count;
    const int64_t *offsets = hr_tensor_lod(host->tensor, 0, &count);
    const char *text = data_of(host);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i + 1 < count; i++)
        if (!append_new(list, PyUnicode_DecodeFSDefaultAndSize(text + offsets[i],
                                                               offsets[i + 1] - offsets[i])))
            Py_CLEAR(list);
    Py_DECREF(host);
    return list;
}

static PyObject *field_value(hr_batch *batch, int field)
{
    const char *name = hr_batch_field_name(batch, field);
    PyObject *value = new_tensor(batch, name, hr_batch_field(batch, field), HR_ELEMENTS);
    const tensor_object *made = (tensor_object *)value;
    if (!value || strcmp(name, "_key") != 0 || made->dtype != HR_UINT8 || lod_levels(made) != 1)
        return value;
    PyObject *strings = strings_of(value);
    Py_DECREF(value);
    return strings;
}

static PyObject *field_names(const hr_batch *batch)
{
    PyObject *names = PyList_New(0);
    for (int field = 0; names && field < hr_batch_field_count(batch); field++)
        if (!append_new(names, decode_text(hr_batch_field_name(batch, field)))) Py_CLEAR(names);
    return names;
}

PyObject *batch_to_dict(hr_batch *batch, PyObject **names)
{
    if (!*names) {
        *names = field_names(batch);
        if (!*names) return NULL;
    }
    PyObject *dict = PyDict_New();
    for (int field = 0; dict && field < hr_batch_field_count(batch); field++) {
        PyObject *name = PyList_GetItem(*names, field);
        PyObject *value = name ? field_value(batch, field) : NULL;
        if (!value || PyDict_SetItem(dict, name, value)) Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

static void drop_batch_dimension(tensor_object *self)
{
    self->rank--;
    memmove(self->shape, self->shape + 1, (size_t)self->rank * sizeof *self->shape);
    memmove(self->strides, self->strides + 1, (size_t)self->rank * sizeof *self->strides);
}

PyObject *sample_to_dict(hr_batch *batch)
{
    PyObject *names = NULL, *dict = batch_to_dict(batch, &names), *name, *value;
    Py_XDECREF(names);
    for (Py_ssize_t at = 0; dict && PyDict_Next(dict, &at, &name, &value);) {
        if (PyList_Check(value)) {
            if (PyDict_SetItem(dict, name, PyList_GetItem(value, 0))) Py_CLEAR(dict);
        } else if (!lod_levels((tensor_object *)value)) {
            drop_batch_dimension((tensor_object *)value);
        }
    }
    return dict;
}

static bool is_column_major(const tensor_object *self)
{
    int long_sides = 0;
    for (int d = 0; d < self->rank; d++) long_sides += self->shape[d] > 1;
    return long_sides <= 1 || !self->size;
}

static int get_buffer(tensor_object *self, Py_buffer *view, int flags)
{
    static const char *const formats[] = {
        [HR_BOOL] = "?",   [HR_INT8] = "b",    [HR_UINT8] = "B",   [HR_INT16] = "h",
        [HR_UINT16] = "H", [HR_INT32] = "i",   [HR_UINT32] = "I",  [HR_INT64] = "l",
        [HR_UINT64] = "L", [HR_FLOAT16] = "e", [HR_FLOAT32] = "f", [HR_FLOAT64] = "d"};
    _Static_assert(sizeof(long) == sizeof(int64_t), "NumPy's int64 is the format l");
    const char *refusal = NULL;
    if (!is_on_host(self))
        refusal = "is on a GPU: take it through DLPack, or copy it with cpu()";
    else if ((flags & PyBUF_FORMAT) && !formats[self->dtype])
        refusal = "is bfloat16, which NumPy and buffers lack: take it through DLPack";
    else if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !is_column_major(self))
        refusal = "is row-major";
    if (refusal) {
        view->obj = NULL;
        PyErr_Format(PyExc_BufferError, "'%s' %s", self->name, refusal);
        return -1;
    }
    bool shaped = flags & PyBUF_ND;
    *view = (Py_buffer){.buf = (void *)data_of(self),
                        .obj = Py_NewRef((PyObject *)self),
                        .len = self->size,
                        .itemsize = (Py_ssize_t)hr_dtype_size(self->dtype),
                        .ndim = shaped ? self->rank : 1,
                        .format = flags & PyBUF_FORMAT ? (char *)formats[self->dtype] : NULL,
                        .shape = shaped ? self->shape : NULL,
                        .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? self->strides : NULL};
    return 0;
}

static PyObject *array_over(PyObject *exporter)
{
    static PyObject *asarray;
    if (!asarray) {
        PyObject *numpy = PyImport_ImportModule("numpy");
        asarray = numpy ? PyObject_GetAttrString(numpy, "asarray") : NULL;
        Py_XDECREF(numpy);
    }
    PyObject *view = asarray ? PyMemoryView_FromObject(exporter) : NULL;
    PyObject *array = view ? PyObject_CallFunctionObjArgs(asarray, view, NULL) : NULL;
    Py_XDECREF(view);
    return array;
}

static PyObject *to_numpy(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return array_over(self);
}

/* NumPy comes here when the buffer was refused, and would otherwise wrap the object silently. */
static PyObject *to_array(PyObject *self, PyObject *args, PyObject *keywords)
{
    PyObject *array = array_over(self);
    PyObject *method = array ? PyObject_GetAttrString(array, "__array__") : NULL;
    PyObject *result = method ? PyObject_Call(method, args, keywords) : NULL;
    Py_XDECREF(method);
    Py_XDECREF(array);
    return result;
}

static PyObject *to_list(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return call_in_module("headrace._fields", "to_lists", self);
}

static PyObject *to_item(tensor_object *self, PyObject *Py_UNUSED(unused))
{
    PyObject *host = tensor_cpu(self, NULL);
    PyObject *array = host ? array_over(host) : NULL;
    PyObject *item = array ? PyObject_CallMethod(array, "item", NULL) : NULL;
    Py_XDECREF(array);
    Py_XDECREF(host);
    return item;
}

static PyObject *offsets(tensor_object *self, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"level", NULL};
    int level = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|i:offsets", names, &level)) return NULL;
    if (level >= 0 && level < lod_levels(self))
        return new_tensor(self->batch, self->name, self->tensor, level);
    return PyErr_Format(PyExc_IndexError, "'%s' has no LoD level %d", self->name, level);
}

static PyObject *use_stream(tensor_object *self, PyObject *handle_number)
{
    void *stream = PyLong_AsVoidPtr(handle_number);
    if (PyErr_Occurred()) return NULL;
    hr_error err;
    return hr_batch_use_stream(self->batch, stream, &err) ? raise_error(&err) : Py_NewRef(Py_None);
}

static PyObject *use_all_streams(tensor_object *self, PyObject *Py_UNUSED(unused))
{
    hr_error err;
    return hr_batch_use_all_streams(self->batch, NULL, &err) ? raise_error(&err)
                                                             : Py_NewRef(Py_None);
}

static PyObject *host_offsets(const hr_tensor *tensor, int level)
{
    size_t count;
    const char *items = (const char *)hr_tensor_lod(tensor, level, &count);
    PyObject *bytes = PyByteArray_FromStringAndSize(items, (Py_ssize_t)(count * sizeof(int64_t)));
    PyObject *raw = bytes ? array_over(bytes) : NULL;
    PyObject *array = raw ? PyObject_CallMethod(raw, "view", "s", "int64") : NULL;
    Py_XDECREF(raw);
    Py_XDECREF(bytes);
    return array;
}

static PyObject *get_lod(tensor_object *self, void *Py_UNUSED(closure))
{
    PyObject *levels = PyList_New(0);
    for (int level = 0; levels && level < lod_levels(self); level++)
        if (!append_new(levels, host_offsets(self->tensor, level))) Py_CLEAR(levels);
    return levels;
}

static PyObject *get_lod_levels(tensor_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(lod_levels(self));
}

static PyObject *get_shape(tensor_object *self, void *Py_UNUSED(closure))
{
    return int_tuple(self->shape, (size_t)self->rank);
}

static PyObject *get_dtype(tensor_object *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(hr_dtype_name(self->dtype));
}

static PyObject *get_device(tensor_object *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(hr_tensor_device(self->tensor));
}

static Py_ssize_t length(tensor_object *self)
{
    if (self->rank) return self->shape[0];
    PyErr_SetString(PyExc_TypeError, "a scalar has no length");
    return -1;
}

static PyObject *repr(tensor_object *self)
{
    char ragged[48] = "";
    size_t count;
    if (lod_levels(self) && hr_tensor_lod(self->tensor, 0, &count))
        snprintf(ragged, sizeof ragged, " in %zu sequence%s", count - 1, count == 2 ? "" : "s");
    PyObject *shape = get_shape(self, NULL);
    PyObject *text =
        shape ? PyUnicode_FromFormat("<headrace.Tensor %s %R%s on %s>", hr_dtype_name(self->dtype),
                                     shape, ragged, hr_tensor_device(self->tensor))
              : NULL;
    Py_XDECREF(shape);
    return text;
}

static PyMethodDef methods[] = {
    {"numpy", to_numpy, METH_NOARGS, "The elements as a NumPy array, without a copy."},
    {"tolist", to_list, METH_NOARGS, "Nested lists, cut by the LoD. Ragged uint8 gives bytes."},
    {"item", METHOD(to_item), METH_NOARGS, "The only element, as a Python number."},
    {"cpu", METHOD(tensor_cpu), METH_NOARGS, "Itself on the host, else a copy there."},
    {"offsets", METHOD(offsets), METH_VARARGS | METH_KEYWORDS,
     "offsets(level=0)\n--\n\nOne level of the LoD as a Tensor, on the device of the elements."},
    {"use_stream", METHOD(use_stream), METH_O,
     "use_stream(stream, /)\n--\n\nNames one more CUDA stream, by its handle, that will use the "
     "batch."},
    {"_use_all_streams", METHOD(use_all_streams), METH_NOARGS, NULL},
    {"__array__", METHOD(to_array), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack__", METHOD(tensor_dlpack), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack_device__", METHOD(tensor_dlpack_device), METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"shape", (getter)get_shape, NULL, "The size of each dimension.", NULL},
    {"dtype", (getter)get_dtype, NULL, "The name of the elements' type.", NULL},
    {"device", (getter)get_device, NULL, "\"cpu\" or \"cuda:N\".", NULL},
    {"lod", (getter)get_lod, NULL, "A NumPy array of offsets per level, outermost first.", NULL},
    {"lod_levels", (getter)get_lod_levels, NULL, "0 unless it is ragged.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A field of a batch, for DLPack and the buffer protocol. It, and every array made "
                "from it, stays intact for as long as it is kept."},
    {Py_tp_dealloc, dealloc},
    {Py_tp_repr, repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_mp_length, length},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

PyType_Spec tensor_spec = {"headrace.Tensor", sizeof(tensor_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
