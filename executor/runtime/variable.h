/* A variable while programs run: a tensor, sparse rows, or an object such as a reader. */
#pragma once

#include "core/base/buf.h"
#include "core/device/device.h"
#include "core/tensor/batch.h"

#include <headrace/executor.h>

/* Memory that only grows, and then loses its content. Zeroed is empty. */
typedef struct hr_memory {
    void *data;
    size_t capacity;
    hr_device *device;
} hr_memory;

void hr_memory_free(hr_memory *memory);

/* All work of executors on a device goes to its default stream, so it runs in order. A fence is the
 * means to wait for it. Zeroed is ready for use. */
typedef struct hr_fence {
    hr_device *device;
    hr_event *event;
} hr_fence;

hr_status hr_fence_wait(hr_fence *fence, hr_device *device, hr_error *err);
void hr_fence_free(hr_fence *fence);

/* The start of a reader or queue. Its `destroy` also tells its type. */
typedef struct hr_object hr_object;
struct hr_object {
    atomic_int references;
    void (*destroy)(hr_object *object);
};

static inline void *hr_object_retain(hr_object *object)
{
    atomic_fetch_add(&object->references, 1);
    return object;
}

static inline void hr_object_release(hr_object *object)
{
    if (object && atomic_fetch_sub(&object->references, 1) == 1) object->destroy(object);
}

/* Zeroed, it has no value. It cannot be moved. */
typedef struct hr_variable {
    uint64_t form;     /* changes with anything but the elements and their address */
    uint64_t version;  /* changes with every write */
    hr_memory *memory; /* where the elements are: one of those below */
    hr_tensor tensor;  /* its dtype is 0 if there is none */
    bool nhwc;
    /* Sparse rows: row i of `tensor` adds to row `rows[i]` of `height` rows of zeros. */
    bool sparse;
    int64_t height;
    hr_buf rows;

    hr_memory *planned; /* shared with other temporaries, and used in place of `host` */
    hr_memory host, device, borrowed;
    hr_buf offsets;
    hr_batch *held; /* what `borrowed` points into, if that is a batch */
    hr_object *object;
} hr_variable;

/* Gives it the type, shape, LoD and device of `like`, and room for the elements. */
hr_status hr_variable_shape(hr_variable *variable, const hr_tensor *like, bool nhwc, hr_error *err);
/* Makes it sparse rows on the host, with room for `values` and as many row numbers. */
hr_status hr_variable_shape_rows(hr_variable *variable, const hr_tensor *values, int64_t height,
                                 hr_error *err);
/* Makes it a view of `tensor`. `holder`, which may be NULL, is retained. */
void hr_variable_view(hr_variable *variable, const hr_tensor *tensor, bool nhwc, hr_batch *holder);
/* Makes it a copy of `tensor` on `device`. The host memory involved is ready when this returns. */
hr_status hr_variable_set(hr_variable *variable, const hr_tensor *tensor, bool nhwc,
                          hr_device *device, hr_fence *fence, hr_error *err);
/* Makes it a copy of another, sparse or not, in the same place. */
hr_status hr_variable_copy(hr_variable *variable, const hr_variable *from, hr_error *err);
/* Makes it float32 zeros on the host, in the shape of `like`. */
hr_status hr_variable_zeros(hr_variable *variable, const hr_tensor *like, hr_error *err);
/* Adds its float32 elements, sparse or not, to those of a dense tensor of its shape. */
void hr_variable_add_to(const hr_variable *variable, float *restrict total);
/* Turns a view into a copy, so that it can be written in place. */
hr_status hr_variable_own(hr_variable *variable, hr_error *err);
/* Takes over the reference. */
void hr_variable_set_object(hr_variable *variable, hr_object *object);
/* Leaves it without a value, and keeps its memory. */
void hr_variable_clear(hr_variable *variable);
void hr_variable_free(hr_variable *variable);

static inline bool hr_variable_is_view(const hr_variable *variable)
{
    return variable->memory == &variable->borrowed;
}

static inline int64_t *hr_variable_rows(const hr_variable *variable)
{
    return HR_BUF_ITEMS(variable->rows, int64_t);
}

/* Its type and shape, as they would be if it were dense. */
static inline hr_tensor hr_variable_dense_form(const hr_variable *variable)
{
    hr_tensor form = variable->tensor;
    if (variable->sparse) form.shape[0] = variable->height;
    return form;
}

/* A size that is not known yet matches any. */
static inline bool hr_same_shape(const hr_tensor *a, const hr_tensor *b)
{
    bool same = a->rank == b->rank;
    for (int d = 0; same && d < a->rank; d++)
        same = a->shape[d] == b->shape[d] || a->shape[d] < 0 || b->shape[d] < 0;
    return same;
}

/* Fails unless any product of its sizes is far from overflowing. */
hr_status hr_check_size(const hr_tensor *tensor, bool unknown_sizes, hr_error *err);
/* The tensor that a feed describes, once it is checked. */
hr_status hr_feed_tensor(const hr_feed *feed, hr_tensor *tensor, hr_error *err);
/* Fails unless `tensor` has the type of a declaration, its known sizes and at least its LoD. */
hr_status hr_check_declared(const hr_tensor *tensor, const hr_tensor *declared, hr_error *err);

/* "float32[?,13]", for use as `hr_type_text(...).text`. */
typedef struct hr_type_string {
    char text[sizeof(hr_shape_string) + 32];
} hr_type_string;
hr_type_string hr_type_text(const hr_tensor *tensor);
