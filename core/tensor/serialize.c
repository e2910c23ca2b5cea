#include "core/tensor/serialize.h"

#include <inttypes.h>

/* The keys of TensorDesc's fields. */
enum { KEY_TYPE = 0x08, KEY_DIM = 0x10, KEY_PACKED_DIMS = 0x12 };

/* NULL if fewer bytes are left. */
static const uint8_t *take(hr_bytes *input, uint64_t size)
{
    if (size > input->size) return NULL;
    const uint8_t *taken = input->data;
    input->data += size;
    input->size -= size;
    return taken;
}

static hr_status cut_off(const char *part, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the tensor is cut off in its %s", part);
}

static hr_status decode_lod(hr_bytes *input, hr_tensor *tensor, hr_arena *arena, hr_error *err)
{
    const uint8_t *header = take(input, 12);
    if (!header) return cut_off("header", err);
    if (hr_load_le32(header) != 0)
        return hr_fail(err, HR_EDATA, "not a LoDTensor: its version is %" PRIu32 ", not 0",
                       hr_load_le32(header));
    uint64_t levels = hr_load_le64(header + 4);
    if (levels > HR_MAX_LOD)
        return hr_fail(err, HR_EDATA, "the tensor has %" PRIu64 " LoD levels; the limit is %d",
                       levels, HR_MAX_LOD);
    tensor->lod_levels = (int)levels;
    for (int level = 0; level < tensor->lod_levels; level++) {
        const uint8_t *prefix = take(input, 8);
        uint64_t size = prefix ? hr_load_le64(prefix) : 0;
        const uint8_t *offsets = prefix ? take(input, size) : NULL;
        if (!offsets || size % 8) return cut_off("LoD", err);
        int64_t *copy = hr_arena_alloc(arena, size);
        if (!copy) return hr_no_memory(err);
        tensor->lod[level] = (hr_offsets){memcpy(copy, offsets, size), size / 8};
    }
    return HR_OK;
}

static hr_status malformed(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the tensor's description is malformed");
}

static hr_status add_dim(hr_tensor *tensor, uint64_t size, hr_error *err)
{
    if (tensor->rank == HR_MAX_RANK)
        return hr_fail(err, HR_EDATA, "the tensor has more than %d dimensions", HR_MAX_RANK);
    tensor->shape[tensor->rank++] = (int64_t)size;
    return HR_OK;
}

/* By hand, because protobuf-c would allocate for every tensor of every record. */
static hr_status decode_description(const uint8_t *at, const uint8_t *end, hr_tensor *tensor,
                                    hr_error *err)
{
    hr_status rc = HR_OK;
    while (at < end && !rc) {
        uint8_t key = *at++;
        uint64_t value;
        if (!hr_read_varint(&at, end, &value)) return malformed(err);
        if (key == KEY_TYPE) {
            tensor->dtype = hr_dtype_from_fluid((int64_t)value);
            if (!tensor->dtype)
                return hr_fail(err, HR_EDATA, "element type %" PRIu64 " is not supported", value);
        } else if (key == KEY_DIM) {
            rc = add_dim(tensor, value, err);
        } else if (key == KEY_PACKED_DIMS && value <= (uint64_t)(end - at)) {
            for (const uint8_t *last = at + value; at < last && !rc;)
                rc = hr_read_varint(&at, last, &value) ? add_dim(tensor, value, err)
                                                       : malformed(err);
        } else {
            return malformed(err);
        }
    }
    return rc || tensor->dtype ? rc : malformed(err);
}

hr_status hr_tensor_decode(hr_bytes *input, hr_tensor *tensor, hr_arena *arena, hr_error *err)
{
    *tensor = (hr_tensor){0};
    hr_status rc = decode_lod(input, tensor, arena, err);
    if (rc) return rc;
    const uint8_t *header = take(input, 8);
    if (!header) return cut_off("header", err);
    if (hr_load_le32(header) != 0)
        return hr_fail(err, HR_EDATA, "the tensor's version is %" PRIu32 ", not 0",
                       hr_load_le32(header));
    const uint8_t *description = take(input, hr_load_le32(header + 4));
    if (!description) return cut_off("description", err);
    rc = decode_description(description, input->data, tensor, err);
    if (rc) return rc;
    size_t bytes;
    if (!hr_shape_bytes(tensor->dtype, tensor->shape, tensor->rank, &bytes))
        return hr_fail(err, HR_EDATA, "the tensor's shape %s is impossible",
                       hr_shape_text(tensor->shape, tensor->rank).text);
    tensor->data = (void *)take(input, bytes);
    if (!tensor->data) return cut_off("elements", err);
    return hr_tensor_check_lod(tensor, err);
}

hr_status hr_tensor_encode(const hr_tensor *tensor, hr_buf *output, hr_error *err)
{
    uint8_t start[12] = {0};
    hr_store_le64(start + 4, (uint64_t)tensor->lod_levels);
    bool ok = hr_buf_append(output, start, sizeof start);
    for (int level = 0; level < tensor->lod_levels; level++) {
        uint64_t size = tensor->lod[level].count * sizeof(int64_t);
        ok = ok && hr_buf_append(output, &size, sizeof size) &&
             hr_buf_append(output, tensor->lod[level].items, size);
    }
    uint8_t header[8 + 11 * (1 + HR_MAX_RANK)] = {0}, *at = header + 8;
    *at++ = KEY_TYPE;
    at = hr_write_varint(at, (uint64_t)hr_dtype_to_fluid(tensor->dtype));
    for (int d = 0; d < tensor->rank; d++) {
        *at++ = KEY_DIM;
        at = hr_write_varint(at, (uint64_t)tensor->shape[d]);
    }
    hr_store_le32(header + 4, (uint32_t)(at - header - 8));
    ok = ok && hr_buf_append(output, header, (size_t)(at - header)) &&
         hr_buf_append(output, tensor->data, hr_tensor_bytes(tensor));
    return ok ? HR_OK : hr_no_memory(err);
}
