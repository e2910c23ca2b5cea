/* Ops that save and load variables. */
#include "executor/model/parameters.h"
#include "io/files/output.h"
#include "ops/common/common.h"

typedef struct storing {
    const char *file_path;
    bool overwrite, save_as_fp16, load_as_fp16;
} storing;

static hr_status make_parent(hr_op *op, const char *path, hr_error *err)
{
    const char *slash = strrchr(path, '/');
    if (!slash || slash == path) return HR_OK;
    char *folder = hr_op_scratch(op, (size_t)(slash - path) + 1);
    if (!folder) return hr_no_memory(err);
    *(char *)mempcpy(folder, path, (size_t)(slash - path)) = 0;
    return hr_make_folder(hr_op_filesystem(op), folder, err);
}

static hr_status save(hr_op *op, hr_error *err)
{
    const storing *s = op->state;
    hr_status status = make_parent(op, s->file_path, err);
    if (status) return status;
    const hr_tensor **tensors = hr_op_scratch(op, (size_t)op->in_count * sizeof(hr_tensor *));
    if (!tensors) return hr_no_memory(err);
    for (int i = 0; i < op->in_count; i++) {
        hr_variable *value = op->in[i];
        if (s->save_as_fp16 && hr_dtype_is_float(value->tensor.dtype)) {
            status = hr_slot_on_host(op->inputs[i].slot, HR_FLOAT16, false, &value, err);
            if (status) return status;
        }
        tensors[i] = &value->tensor;
    }
    return hr_tensors_save(hr_op_filesystem(op), s->file_path, tensors, (size_t)op->in_count,
                           s->overwrite, err);
}

/* Floats take the type that the variable is declared with. */
static hr_status fit(const hr_op *op, const hr_slot *slot, const hr_tensor *loaded, hr_tensor *form,
                     hr_error *err)
{
    *form = *loaded;
    if (hr_dtype_is_float(loaded->dtype) && hr_dtype_is_float(slot->declared.dtype))
        form->dtype = slot->declared.dtype;
    hr_status status = hr_check_declared(form, &slot->declared, err);
    if (status) hr_error_prefix(err, "'%s'", slot->name);
    if (((const storing *)op->state)->load_as_fp16 && hr_dtype_is_float(form->dtype))
        form->dtype = HR_FLOAT16;
    return status;
}

static hr_status take_one(hr_op *op, int output, const hr_tensor *tensor, hr_error *err)
{
    const hr_slot *slot = op->outputs[output].slot;
    hr_tensor form;
    hr_status status = fit(op, slot, tensor, &form, err);
    if (!status) status = hr_variable_shape(op->out[output], &form, slot->nhwc, err);
    if (!status)
        hr_cast_elements(hr_out_data(op, output), form.dtype, tensor->data, tensor->dtype,
                         hr_count(tensor));
    return status;
}

/* No variable changes unless all tensors fit. */
static hr_status take_loaded(hr_op *op, hr_variable *const *loaded, hr_error *err)
{
    hr_tensor form;
    hr_status status = HR_OK;
    for (int i = 0; !status && i < op->out_count; i++)
        if (op->outputs[i].slot)
            status = fit(op, op->outputs[i].slot, &loaded[i]->tensor, &form, err);
    for (int i = 0; !status && i < op->out_count; i++)
        if (op->outputs[i].slot) status = take_one(op, i, &loaded[i]->tensor, err);
    return status;
}

static hr_status load(hr_op *op, hr_error *err)
{
    const storing *s = op->state;
    size_t count = (size_t)op->out_count;
    hr_variable **loaded = hr_op_scratch(op, count * sizeof(hr_variable *));
    hr_variable *values = loaded ? hr_calloc(count, sizeof *values) : NULL;
    if (!values) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) loaded[i] = &values[i];
    hr_status status = hr_tensors_load(hr_op_filesystem(op), s->file_path, loaded, count, err);
    if (!status) status = take_loaded(op, loaded, err);
    for (size_t i = 0; i < count; i++) hr_variable_free(&values[i]);
    hr_free(values);
    return status;
}

#define PATH HR_ATTR(storing, file_path, STRING, "The file", .flags = HR_REQUIRED)

static const hr_option save_attrs[] = {
    PATH,
    HR_ATTR(storing, overwrite, BOOL, "Replace a file that exists", .def = "true"),
    HR_ATTR(storing, save_as_fp16, BOOL, "Store floats as float16"),
    {0},
};
static const hr_option load_attrs[] = {
    PATH, HR_ATTR(storing, load_as_fp16, BOOL, "Give floats as float16"), {0}};

#define STORE(table, kernel)                                                                 \
    .attrs = (table), .state_size = sizeof(storing), .flags = HR_OP_CONSTANT | HR_OP_EFFECT, \
    .kernels = {{.run = (kernel)}}

const hr_op_def hr_op_save = {"save", "Writes a variable to a file, atomically", .inputs = "X:host",
                              STORE(save_attrs, save)};
const hr_op_def hr_op_save_combine = {"save_combine", "Writes variables to one file, atomically",
                                      .inputs = "X*:host", STORE(save_attrs, save),
                                      HR_ASSUMES({"save_to_memory", "0"})};
const hr_op_def hr_op_load = {"load", "Reads a declared variable from a file", .outputs = "Out",
                              STORE(load_attrs, load), HR_ASSUMES({"seek", "-1"})};
const hr_op_def hr_op_load_combine = {"load_combine", "Reads declared variables from one file",
                                      .outputs = "Out*", STORE(load_attrs, load),
                                      HR_ASSUMES({"model_from_memory", "0"})};
