#include "io/arrays/array_order.h"

void hr_swap_bytes(uint8_t *data, size_t size, size_t item)
{
    for (uint8_t *at = data; at < data + size; at += item) {
        if (item == 2) hr_store_le16(at, hr_load_be16(at));
        if (item == 4) hr_store_le32(at, hr_load_be32(at));
        if (item == 8) hr_store_le64(at, hr_load_be64(at));
    }
}

static void transpose(const hr_array_header *header, const uint8_t *elements, uint8_t *into)
{
    size_t item = hr_item_size(header->dtype), strides[HR_MAX_RANK] = {0}, from = 0;
    int64_t index[HR_MAX_RANK] = {0};
    for (int d = 0; d < header->rank; d++)
        strides[d] = d ? strides[d - 1] * (size_t)header->shape[d - 1] : item;
    for (size_t to = 0; to < header->bytes; to += item) {
        memcpy(into + to, elements + from, item);
        for (int d = header->rank; d-- > 0;) {
            from += strides[d];
            if (++index[d] < header->shape[d]) break;
            from -= strides[d] * (size_t)index[d];
            index[d] = 0;
        }
    }
}

void hr_array_to_native(const hr_array_header *header, const uint8_t *elements, uint8_t *into)
{
    if (header->column_major)
        transpose(header, elements, into);
    else
        memcpy(into, elements, header->bytes);
    if (header->big_endian) hr_swap_bytes(into, header->bytes, hr_item_size(header->dtype));
}
