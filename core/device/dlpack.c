#include "core/device/device.h"

#include <headrace/device.h>

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
/* The layout that DLPack 1.0 fixed, for systems whose header is older. */
struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

/* kDLBool, which headers before 0.8 lack. */
#define BOOL_CODE 6

typedef struct exported {
    struct DLManagedTensor plain;
    struct DLManagedTensorVersioned versioned;
    hr_batch *owner;
    int64_t shape[HR_MAX_RANK], strides[HR_MAX_RANK];
} exported;

static void free_exported(exported *self)
{
    hr_batch_release(self->owner);
    hr_free(self);
}

static void delete_plain(struct DLManagedTensor *managed)
{
    free_exported(managed->manager_ctx);
}

static void delete_versioned(struct DLManagedTensorVersioned *managed)
{
    free_exported(managed->manager_ctx);
}

static uint8_t type_code(hr_dtype dtype)
{
    switch (dtype) {
    case HR_BOOL: return BOOL_CODE;
    case HR_UINT8:
    case HR_UINT16:
    case HR_UINT32:
    case HR_UINT64: return kDLUInt;
    case HR_BFLOAT16: return kDLBfloat;
    default: return hr_dtype_is_float(dtype) ? kDLFloat : kDLInt;
    }
}

/* Page-locked memory is given as the CPU's, which every importer takes. */
static DLTensor describe(exported *self, const hr_tensor *tensor)
{
    int64_t count = 1;
    for (int d = tensor->rank - 1; d >= 0; d--) {
        self->strides[d] = count;
        count *= self->shape[d] = tensor->shape[d];
    }
    return (DLTensor){
        .data = count ? tensor->data : NULL,
        .device = {tensor->device ? kDLCUDA : kDLCPU, tensor->device ? tensor->device->ordinal : 0},
        .ndim = tensor->rank,
        .dtype = {type_code(tensor->dtype), (uint8_t)(8 * hr_item_size(tensor->dtype)), 1},
        .shape = self->shape,
        .strides = self->strides};
}

static exported *export_part(const hr_tensor *tensor, int part, hr_batch *owner, hr_error *err)
{
    if (!tensor) {
        hr_error_set(err, HR_EINVAL, "DLPack export: the tensor is NULL");
        return NULL;
    }
    hr_tensor offsets = {.dtype = HR_INT64, .rank = 1, .device = tensor->device};
    if (part != HR_ELEMENTS) {
        size_t count;
        offsets.data = (void *)hr_tensor_device_lod(tensor, part, &count);
        offsets.shape[0] = (int64_t)count;
        if (!offsets.data) {
            hr_error_set(err, HR_EINVAL, "DLPack export: the tensor has no LoD level %d on %s",
                         part, hr_tensor_device(tensor));
            return NULL;
        }
    }
    exported *self = hr_malloc(sizeof *self);
    if (!self) {
        (void)hr_no_memory(err);
        return NULL;
    }
    DLTensor view = describe(self, part == HR_ELEMENTS ? tensor : &offsets);
    self->owner = owner ? hr_batch_retain(owner) : NULL;
    self->plain = (struct DLManagedTensor){view, self, delete_plain};
    self->versioned = (struct DLManagedTensorVersioned){{1, 0}, self, delete_versioned, 0, view};
    return self;
}

struct DLManagedTensor *hr_tensor_to_dlpack(const hr_tensor *tensor, int part, hr_batch *owner,
                                            hr_error *err)
{
    exported *self = export_part(tensor, part, owner, err);
    return self ? &self->plain : NULL;
}

struct DLManagedTensorVersioned *hr_tensor_to_dlpack_versioned(const hr_tensor *tensor, int part,
                                                               hr_batch *owner, hr_error *err)
{
    exported *self = export_part(tensor, part, owner, err);
    return self ? &self->versioned : NULL;
}
