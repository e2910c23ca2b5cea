/* The DLPack protocol of Python's array API. No deleter touches Python, so each may run on any
 * thread, and after the interpreter has gone. */
#include "native.h"

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

#define PLAIN "dltensor"
#define VERSIONED "dltensor_versioned"
#define IS_COPIED 2
#define ALIGNMENT 256
#define NO_SYNCHRONISATION (-1)
#define LEGACY_DEFAULT_STREAM 1
#define PER_THREAD_STREAM 2

typedef struct DLManagedTensorVersioned versioned_tensor;

/* A consumer renames the capsule that it takes. */
static void destroy_capsule(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, PLAIN)) {
        DLManagedTensor *plain = PyCapsule_GetPointer(capsule, PLAIN);
        plain->deleter(plain);
    } else if (PyCapsule_IsValid(capsule, VERSIONED)) {
        versioned_tensor *versioned = PyCapsule_GetPointer(capsule, VERSIONED);
        versioned->deleter(versioned);
    }
}

static PyObject *wrap_plain(DLManagedTensor *managed)
{
    PyObject *capsule = PyCapsule_New(managed, PLAIN, destroy_capsule);
    if (!capsule) managed->deleter(managed);
    return capsule;
}

static PyObject *wrap_versioned(versioned_tensor *managed)
{
    PyObject *capsule = PyCapsule_New(managed, VERSIONED, destroy_capsule);
    if (!capsule) managed->deleter(managed);
    return capsule;
}

/* A lone sample lacks the batch dimension that the library's tensor has. */
static void match_rank(const tensor_object *self, DLTensor *tensor)
{
    int dropped = tensor->ndim - self->rank;
    tensor->ndim -= dropped;
    tensor->shape += dropped;
    tensor->strides += dropped;
}

static PyObject *export_view(const tensor_object *self, bool versioned)
{
    hr_error err;
    if (versioned) {
        versioned_tensor *managed =
            hr_tensor_to_dlpack_versioned(self->tensor, self->part, self->batch, &err);
        if (!managed) return raise_error(&err);
        match_rank(self, &managed->dl_tensor);
        return wrap_versioned(managed);
    }
    DLManagedTensor *managed = hr_tensor_to_dlpack(self->tensor, self->part, self->batch, &err);
    if (!managed) return raise_error(&err);
    match_rank(self, &managed->dl_tensor);
    return wrap_plain(managed);
}

typedef struct copied {
    DLManagedTensor plain;
    versioned_tensor versioned;
    int64_t shape[HR_MAX_RANK], strides[HR_MAX_RANK];
    _Alignas(ALIGNMENT) char elements[];
} copied;

static void free_plain_copy(DLManagedTensor *managed)
{
    free(managed->manager_ctx);
}

static void free_versioned_copy(versioned_tensor *managed)
{
    free(managed->manager_ctx);
}

static PyObject *export_copy(const tensor_object *self, bool versioned)
{
    hr_error err;
    versioned_tensor *view = hr_tensor_to_dlpack_versioned(self->tensor, self->part, NULL, &err);
    if (!view) return raise_error(&err);
    match_rank(self, &view->dl_tensor);
    copied *copy = NULL;
    if (posix_memalign((void **)&copy, ALIGNMENT, sizeof *copy + (size_t)self->size) == 0) {
        DLTensor tensor = view->dl_tensor;
        tensor.shape = memcpy(copy->shape, tensor.shape, self->rank * sizeof *copy->shape);
        tensor.strides = memcpy(copy->strides, tensor.strides, self->rank * sizeof *copy->strides);
        if (tensor.data) tensor.data = memcpy(copy->elements, tensor.data, (size_t)self->size);
        copy->plain = (DLManagedTensor){tensor, copy, free_plain_copy};
        copy->versioned = *view;
        copy->versioned.manager_ctx = copy;
        copy->versioned.deleter = free_versioned_copy;
        copy->versioned.flags = IS_COPIED;
        copy->versioned.dl_tensor = tensor;
    }
    view->deleter(view);
    if (!copy) return PyErr_NoMemory();
    return versioned ? wrap_versioned(&copy->versioned) : wrap_plain(&copy->plain);
}

static DLDevice device_of(const tensor_object *self)
{
    const char *colon = strchr(hr_tensor_device(self->tensor), ':');
    return colon ? (DLDevice){kDLCUDA, (int)strtol(colon + 1, NULL, 10)} : (DLDevice){kDLCPU, 0};
}

PyObject *tensor_dlpack_device(tensor_object *self, PyObject *Py_UNUSED(unused))
{
    DLDevice device = device_of(self);
    return Py_BuildValue("ii", (int)device.device_type, device.device_id);
}

static PyObject *refuse(const tensor_object *self, const char *what)
{
    return PyErr_Format(PyExc_BufferError, "'%s' is on %s, so it %s", self->name,
                        hr_tensor_device(self->tensor), what);
}

static PyObject *export_on_device(const tensor_object *self, PyObject *stream, bool versioned)
{
    long long number = stream == Py_None ? LEGACY_DEFAULT_STREAM : PyLong_AsLongLong(stream);
    if (PyErr_Occurred()) return NULL;
    if (!number || number < NO_SYNCHRONISATION)
        return PyErr_Format(PyExc_ValueError, "stream must be -1, 1, 2 or a handle, not %R",
                            stream);
    hr_error err;
    hr_status status = HR_OK;
    /* A handle may not be the stream that computes (JAX's is not), or may be destroyed (CuPy's). */
    if (number > PER_THREAD_STREAM)
        status = hr_batch_use_all_streams(self->batch, (void *)(uintptr_t)number, &err);
    else if (number != NO_SYNCHRONISATION)
        status = hr_batch_use_stream(self->batch, NULL, &err);
    if (status) return raise_error(&err);
    return export_view(self, versioned);
}

static PyObject *export_download(tensor_object *self, bool versioned)
{
    PyObject *host = tensor_cpu(self, NULL);
    PyObject *capsule = host ? export_copy((tensor_object *)host, versioned) : NULL;
    Py_XDECREF(host);
    return capsule;
}

static bool read_pair(PyObject *pair, int *first, int *second)
{
    return pair == Py_None || PyArg_Parse(pair, "(ii)", first, second);
}

PyObject *tensor_dlpack(tensor_object *self, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *max_version = Py_None, *dl_device = Py_None, *copy = Py_None;
    DLDevice own = device_of(self);
    int major = 0, minor, kind = own.device_type, ordinal = own.device_id;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream,
                                     &max_version, &dl_device, &copy) ||
        !read_pair(max_version, &major, &minor) || !read_pair(dl_device, &kind, &ordinal))
        return NULL;
    int copies = copy == Py_None ? 0 : PyObject_IsTrue(copy);
    if (copies < 0) return NULL;
    bool versioned = major >= 1;
    if (kind == kDLCPU && stream != Py_None)
        return PyErr_Format(PyExc_ValueError, "stream must be None on the CPU, not %R", stream);
    if (kind == kDLCPU && own.device_type != kDLCPU)
        return copies || copy == Py_None ? export_download(self, versioned)
                                         : refuse(self, "reaches the CPU only as a copy");
    if (kind != (int)own.device_type || ordinal != own.device_id)
        return refuse(self, "cannot be exported to that device");
    if (kind == kDLCPU) return copies ? export_copy(self, versioned) : export_view(self, versioned);
    return copies ? refuse(self, "can be copied only to the CPU")
                  : export_on_device(self, stream, versioned);
}
