/* Embeddings, with dense or sparse gradients. */
#include "ops/common/common.h"

typedef struct lookup {
    int64_t padding_idx;
    bool is_sparse, is_distributed;
} lookup;

/* The first form wants ids of shape [..., 1], and replaces that 1 with the table's width. */
static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    const hr_tensor *table = hr_in(op, 0), *ids = hr_in(op, 1);
    if (((const lookup *)op->state)->is_distributed)
        return hr_fail(err, HR_EINVAL, "distributed tables are not supported");
    *out = *ids;
    out->dtype = HR_FLOAT32;
    if (!strstr(op->def->name, "_v2") && (!out->rank || out->shape[--out->rank] != 1))
        return hr_bad_inputs(op, err, "the last dimension of Ids must be 1; see lookup_table_v2");
    if (table->rank != 2 || ids->dtype != HR_INT64 || out->rank == HR_MAX_RANK)
        return hr_bad_inputs(op, err, "W must be a matrix, and Ids integers");
    out->shape[out->rank++] = table->shape[1];
    return HR_OK;
}

static bool is_padding(const hr_op *op, int64_t id)
{
    return id >= 0 && id == ((const lookup *)op->state)->padding_idx;
}

static hr_status check_ids(const hr_op *op, hr_error *err)
{
    const int64_t *ids = hr_in_data(op, 1), rows = hr_variable_dense_form(op->in[0]).shape[0];
    for (int64_t i = 0, count = hr_count(hr_in(op, 1)); i < count; i++)
        if (ids[i] < 0 || ids[i] >= rows)
            return hr_fail(err, HR_EDATA, "id %" PRId64 " at %" PRId64 " is not from 0 to %" PRId64,
                           ids[i], i, rows - 1);
    return HR_OK;
}

static hr_status look_up(hr_op *op, hr_error *err)
{
    const float *table = hr_in_data(op, 0);
    const int64_t *ids = hr_in_data(op, 1), width = hr_in(op, 0)->shape[1];
    float *out = hr_out_data(op, 0);
    hr_status status = check_ids(op, err);
    for (int64_t i = 0, count = hr_count(hr_in(op, 1)); !status && width && i < count;
         i++, out += width)
        if (is_padding(op, ids[i]))
            memset(out, 0, (size_t)width * sizeof *out);
        else
            memcpy(out, table + ids[i] * width, (size_t)width * sizeof *out);
    return status;
}

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = hr_infer_gradient(op, out, infer, err);
    if (((const lookup *)op->state)->is_sparse && !hr_is_building(op)) out->dtype = 0;
    return status;
}

static hr_status shape_sparse(hr_op *op, hr_error *err)
{
    hr_tensor table = hr_variable_dense_form(op->in[0]);
    hr_tensor values = {HR_FLOAT32, 2, .shape = {hr_count(hr_in(op, 1)), table.shape[1]}};
    hr_status status = hr_variable_shape_rows(op->out[0], &values, table.shape[0], err);
    if (!status && values.shape[0])
        memcpy(hr_variable_rows(op->out[0]), hr_in_data(op, 1), hr_tensor_bytes(hr_in(op, 1)));
    return status;
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    bool sparse = ((const lookup *)op->state)->is_sparse;
    const int64_t *ids = hr_in_data(op, 1), width = hr_in(op, 0)->shape[1];
    hr_status status = check_ids(op, err);
    if (!status && sparse) status = shape_sparse(op, err);
    if (status) return status;
    const float *above = hr_in_data(op, 2);
    float *table = memset(hr_out_data(op, 0), 0, hr_tensor_bytes(&op->out[0]->tensor));
    for (int64_t i = 0, count = hr_count(hr_in(op, 1)); width && i < count; i++, above += width) {
        float *row = table + (sparse ? i : ids[i]) * width;
        if (is_padding(op, ids[i])) continue;
        HR_EACH(j, width) row[j] += above[j];
    }
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(lookup, padding_idx, INT, "An id that gives zeros and is not trained; -1 for none",
            .def = "-1"),
    HR_ATTR(lookup, is_sparse, BOOL, "The gradient holds only the rows that were used"),
    HR_ATTR(lookup, is_distributed, BOOL, "Must be false"),
    {0},
};

#define FORWARD                                                                              \
    .inputs = "W Ids:index", .outputs = "Out", .attrs = attrs, .state_size = sizeof(lookup), \
    .infer = infer, .kernels = {HR_FLOAT_KERNEL(look_up)}
#define GRADIENT                                                               \
    .inputs = "W:any Ids:index Out@GRAD", .outputs = "W@GRAD", .attrs = attrs, \
    .state_size = sizeof(lookup), .infer = infer_gradient, .kernels = {HR_FLOAT_KERNEL(gradient)}

const hr_op_def hr_op_lookup_table = {"lookup_table", "The rows of W for ids of shape [..., 1]",
                                      FORWARD};
const hr_op_def hr_op_lookup_table_v2 = {"lookup_table_v2", "The rows of W for ids of any shape",
                                         FORWARD};
const hr_op_def hr_op_lookup_table_grad = {"lookup_table_grad", GRADIENT};
const hr_op_def hr_op_lookup_table_v2_grad = {"lookup_table_v2_grad", GRADIENT};
