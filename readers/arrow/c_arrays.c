/* Gathering from the arrays of Arrow's C interface. It does not tell the sizes of most buffers, so
 * those are taken on trust. Whatever the arrays do state is checked. */
#include "readers/arrow/gather.h"
#include "readers/arrow/widen.h"

typedef struct ArrowArray arrow_array;

typedef struct c_access {
    hr_array_access access;
    bool has_views; /* the column's buffers from the third on hold its long strings */
} c_access;

static hr_array array_of(const arrow_array *array)
{
    bool has_nulls = array->null_count && array->n_buffers && array->buffers[0];
    return (hr_array){array->length, array->offset, has_nulls, array, NULL};
}

static hr_status incomplete(hr_error *err)
{
    return hr_array_malformed("it lacks a buffer or a child of its type", err);
}

/* The last buffer has the sizes of those that long strings lie in. */
static bool holds_view(const arrow_array *array, int64_t buffer, int64_t end)
{
    if (buffer >= array->n_buffers - 1) return false;
    const void *sizes = array->buffers[array->n_buffers - 1];
    return sizes && end <= hr_integer_at(HR_INT64, sizes, buffer - 2);
}

static hr_status reach_bytes(hr_array_access *self, const hr_array *of, int64_t buffer,
                             int64_t offset, int64_t size, const uint8_t **data, hr_error *err)
{
    const arrow_array *array = of->node;
    if (buffer >= 2 && ((c_access *)self)->has_views && !array->n_children &&
        !holds_view(array, buffer, offset + size))
        return hr_array_malformed("a view lies outside its buffers", err);
    if (buffer >= array->n_buffers) return incomplete(err);
    if (!array->buffers[buffer]) return hr_array_malformed("a buffer is missing", err);
    *data = (const uint8_t *)array->buffers[buffer] + offset;
    return HR_OK;
}

static hr_status reach_child(hr_array_access *self, const hr_array *of, int64_t number,
                             hr_array *child, hr_error *err)
{
    (void)self;
    const arrow_array *array = of->node;
    if (number >= array->n_children) return incomplete(err);
    *child = array_of(array->children[number]);
    return HR_OK;
}

static hr_status reach_dictionary(hr_array_access *self, const hr_array *of, int64_t *index,
                                  hr_array *part, hr_error *err)
{
    (void)self, (void)index;
    const arrow_array *array = of->node;
    if (!array->dictionary) return incomplete(err);
    *part = array_of(array->dictionary);
    return HR_OK;
}

hr_status hr_gather(hr_gathered *self, const arrow_array *array, int64_t first, int64_t count,
                    hr_error *err)
{
    c_access access = {{reach_bytes, reach_child, reach_dictionary, INT64_MAX, INT64_MAX},
                       hr_arrow_leaf(self->column)->kind == HR_HOP_BYTES_VIEW};
    hr_array root = array_of(array);
    hr_status rc =
        hr_gather_from(self, self->column->hops, &access.access, &root, first, count, err);
    if (rc != HR_EDATA) return rc;
    /* A producer's fault is nothing to skip. */
    if (err) err->status = HR_EIO;
    return HR_EIO;
}
