#include "executor/runtime/transform.h"

#include "core/base/clock.h"

struct hr_derived {
    hr_data_key key;
    uint64_t source_version;
    bool valid;
    hr_counter *timer;
    hr_variable value;
    hr_derived *next;
};

typedef struct hop {
    const char *name;
    /* Whether it leads from `*key` towards `goal`, and then the key that it gives. */
    bool (*applies)(hr_data_key *key, hr_data_key goal);
    hr_status (*run)(hr_derived *to, const hr_variable *from, hr_fence *fence, hr_error *err);
} hop;

static bool needs_download(hr_data_key *key, hr_data_key goal)
{
    (void)goal;
    if (!key->device) return false;
    key->device = NULL;
    return true;
}

static bool needs_upload(hr_data_key *key, hr_data_key goal)
{
    key->device = goal.device;
    return goal.device != NULL;
}

static hr_status move(hr_derived *to, const hr_variable *from, hr_fence *fence, hr_error *err)
{
    return hr_variable_set(&to->value, &from->tensor, from->nhwc, to->key.device, fence, err);
}

static bool needs_dense(hr_data_key *key, hr_data_key goal)
{
    if (!key->sparse || (goal.sparse && goal.dtype == key->dtype)) return false;
    key->sparse = false;
    return true;
}

static hr_status densify(hr_derived *to, const hr_variable *from, hr_fence *fence, hr_error *err)
{
    (void)fence;
    hr_tensor dense = hr_variable_dense_form(from);
    hr_status status = hr_variable_zeros(&to->value, &dense, err);
    if (!status) hr_variable_add_to(from, to->value.tensor.data);
    return status;
}

static bool needs_nchw(hr_data_key *key, hr_data_key goal)
{
    if (!key->nhwc || goal.nhwc) return false;
    key->nhwc = false;
    return true;
}

void hr_shape_to_nchw(hr_tensor *tensor)
{
    if (tensor->rank < 3) return;
    int64_t channels = tensor->shape[tensor->rank - 1];
    memmove(tensor->shape + 2, tensor->shape + 1, (size_t)(tensor->rank - 2) * sizeof channels);
    tensor->shape[1] = channels;
}

/* Inlined with a constant `size`, the copy is one move. */
static inline void transpose(uint8_t *restrict to, const uint8_t *restrict from, size_t pixels,
                             size_t channels, size_t size)
{
    for (size_t c = 0; c < channels; c++)
        for (size_t p = 0; p < pixels; p++)
            memcpy(to + (c * pixels + p) * size, from + (p * channels + c) * size, size);
}

static hr_status to_nchw(hr_derived *to, const hr_variable *from, hr_fence *fence, hr_error *err)
{
    (void)fence;
    hr_tensor planar = from->tensor;
    hr_shape_to_nchw(&planar);
    hr_status status = hr_variable_shape(&to->value, &planar, false, err);
    size_t bytes = hr_tensor_bytes(&planar), size = hr_item_size(planar.dtype);
    if (status || !bytes) return status;
    size_t image = planar.rank < 3 ? bytes : bytes / (size_t)planar.shape[0];
    size_t channels = planar.rank < 3 ? 1 : (size_t)planar.shape[1];
    size_t pixels = image / size / channels;
    for (size_t at = 0; at < bytes; at += image) {
        uint8_t *target = (uint8_t *)to->value.tensor.data + at;
        const uint8_t *source = (const uint8_t *)from->tensor.data + at;
        switch (size) {
        case 1: transpose(target, source, pixels, channels, 1); break;
        case 4: transpose(target, source, pixels, channels, 4); break;
        default: transpose(target, source, pixels, channels, size);
        }
    }
    return HR_OK;
}

static bool needs_cast(hr_data_key *key, hr_data_key goal)
{
    if (key->dtype == goal.dtype) return false;
    key->dtype = goal.dtype;
    return true;
}

static hr_status cast(hr_derived *to, const hr_variable *from, hr_fence *fence, hr_error *err)
{
    (void)fence;
    hr_tensor like = from->tensor;
    like.dtype = to->key.dtype;
    hr_status status = hr_variable_shape(&to->value, &like, from->nhwc, err);
    if (!status)
        hr_cast_elements(to->value.tensor.data, like.dtype, from->tensor.data, from->tensor.dtype,
                         hr_tensor_count(&like));
    return status;
}

/* Those that apply are taken in this order. All but the two moves work on the host. */
static const hop hops[] = {
    {"transfer to host", needs_download, move}, {"transform to dense", needs_dense, densify},
    {"transform to NCHW", needs_nchw, to_nchw}, {"transform type", needs_cast, cast},
    {"transfer to device", needs_upload, move},
};

static hr_derived *find_or_add(hr_derived **list, hr_data_key key)
{
    while (*list && !hr_same_key((*list)->key, key)) list = &(*list)->next;
    if (!*list) {
        *list = hr_calloc(1, sizeof **list);
        if (*list) (*list)->key = key;
    }
    return *list;
}

static hr_status make(hr_derived *to, const hop *way, const hr_variable *from, hr_runtime *runtime,
                      hr_fence *fence, hr_error *err)
{
    if (runtime->profile && (!to->timer || strcmp(to->timer->name, way->name)))
        to->timer = hr_runtime_counter(runtime, &runtime->timers, way->name);
    int64_t start = to->timer ? hr_now() : 0;
    hr_status status = way->run(to, from, fence, err);
    if (to->timer) hr_counter_add(to->timer, start);
    to->valid = !status;
    return status;
}

hr_status hr_transform(hr_variable **variable, hr_data_key goal, hr_derived **derived,
                       hr_runtime *runtime, hr_fence *fence, hr_error *err)
{
    uint64_t version = (*variable)->version;
    hr_data_key key = hr_key_of(*variable);
    for (const hop *way = hops; way < hops + HR_COUNT(hops) && !hr_same_key(key, goal); way++) {
        if (!way->applies(&key, goal)) continue;
        hr_derived *next = find_or_add(derived, key);
        if (!next) return hr_no_memory(err);
        if (!next->valid || next->source_version != version) {
            hr_status status = make(next, way, *variable, runtime, fence, err);
            if (status) return status;
            next->source_version = version;
        }
        *variable = &next->value;
    }
    return HR_OK;
}

void hr_derived_outdate(hr_derived *derived)
{
    for (; derived; derived = derived->next) derived->valid = false;
}

void hr_derived_free(hr_derived *derived)
{
    while (derived) {
        hr_derived *next = derived->next;
        hr_variable_free(&derived->value);
        hr_free(derived);
        derived = next;
    }
}
