/* Walking a protobuf message in place. */
#pragma once

#include "core/base/bytes.h"

enum { HR_PB_VARINT = 0, HR_PB_FIXED64 = 1, HR_PB_BYTES = 2, HR_PB_FIXED32 = 5 };

#define HR_PB_TAG(number, wire_type) ((number) << 3 | (wire_type))

typedef struct hr_pb_field {
    uint64_t tag;
    hr_bytes value; /* a number is left encoded, so it looks like a packed list of one */
} hr_pb_field;

static inline bool hr_pb_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    if (*at == end || **at >= 0x80) return hr_read_varint(at, end, value);
    *value = *(*at)++;
    return true;
}

/* Takes a field off the front. False at the end; a message that is not empty then is damaged. */
static inline bool hr_pb_next(hr_bytes *message, hr_pb_field *field)
{
    if (!message->size) return false;
    const uint8_t *at = message->data, *end = at + message->size;
    if (!hr_pb_varint(&at, end, &field->tag) || field->tag < 8) return false;
    uint64_t size, wire_type = field->tag & 7;
    if (wire_type == HR_PB_BYTES) {
        if (!hr_pb_varint(&at, end, &size)) return false;
    } else if (wire_type == HR_PB_VARINT) {
        const uint8_t *after = at;
        if (!hr_pb_varint(&after, end, &size)) return false;
        size = (uint64_t)(after - at);
    } else if (wire_type == HR_PB_FIXED32 || wire_type == HR_PB_FIXED64) {
        size = wire_type == HR_PB_FIXED32 ? 4 : 8;
    } else {
        return false;
    }
    if (size > (uint64_t)(end - at)) return false;
    field->value = (hr_bytes){at, size};
    *message = (hr_bytes){at + size, (size_t)(end - at) - size};
    return true;
}
