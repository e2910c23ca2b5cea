/* Reading FlatBuffers that nobody has verified. Whatever lies outside the bytes reads as absent and
 * marks the buffer as malformed, so a caller checks once, after it has read all that it needs. */
#pragma once

#include "core/base/bytes.h"

typedef struct hr_flatbuffer {
    hr_bytes bytes;
    bool is_malformed;
} hr_flatbuffer;

/* A table that is absent has no `at`, and none of its fields. */
typedef struct hr_flat_table {
    hr_flatbuffer *buffer;
    size_t at, vtable, vtable_size;
} hr_flat_table;

typedef struct hr_flat_vector {
    hr_flatbuffer *buffer;
    const uint8_t *items; /* perhaps unaligned */
    size_t count;
} hr_flat_vector;

hr_flat_table hr_flat_root(hr_flatbuffer *buffer);

/* Fields are numbered from 0, in the order of the schema. A union takes two numbers. */

/* A signed integer of 1, 2, 4 or 8 bytes, or `otherwise` if it is absent. */
int64_t hr_flat_integer(hr_flat_table table, int field, size_t size, int64_t otherwise);
hr_flat_table hr_flat_child(hr_flat_table table, int field);
hr_flat_vector hr_flat_items(hr_flat_table table, int field, size_t item_size);
hr_bytes hr_flat_string(hr_flat_table table, int field);

#define HR_FLAT_OFFSET_BYTES 4
/* Of a vector whose items have HR_FLAT_OFFSET_BYTES. */
hr_flat_table hr_flat_table_at(hr_flat_vector tables, size_t index);
