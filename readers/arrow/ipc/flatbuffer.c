#include "readers/arrow/ipc/flatbuffer.h"

/* A vtable starts with its own size and its table's. */
#define VTABLE_HEAD 4

static bool holds(hr_flatbuffer *buffer, size_t at, size_t size)
{
    bool inside = at <= buffer->bytes.size && size <= buffer->bytes.size - at;
    buffer->is_malformed |= !inside;
    return inside;
}

/* Where the offset at `at` points, or 0. */
static size_t follow(hr_flatbuffer *buffer, size_t at)
{
    if (!holds(buffer, at, HR_FLAT_OFFSET_BYTES)) return 0;
    return at + hr_load_le32(buffer->bytes.data + at);
}

static hr_flat_table table_at(hr_flatbuffer *buffer, size_t at)
{
    hr_flat_table absent = {.buffer = buffer};
    if (!at || !holds(buffer, at, sizeof(int32_t))) return absent;
    size_t vtable = at - (size_t)(int64_t)(int32_t)hr_load_le32(buffer->bytes.data + at);
    if (!holds(buffer, vtable, VTABLE_HEAD)) return absent;
    size_t size = hr_load_le16(buffer->bytes.data + vtable);
    return holds(buffer, vtable, size) ? (hr_flat_table){buffer, at, vtable, size} : absent;
}

/* 0 if it is absent. */
static size_t place_of(hr_flat_table table, int field)
{
    size_t entry = VTABLE_HEAD + (size_t)field * sizeof(uint16_t);
    if (entry + sizeof(uint16_t) > table.vtable_size) return 0;
    size_t offset = hr_load_le16(table.buffer->bytes.data + table.vtable + entry);
    return offset ? table.at + offset : 0;
}

hr_flat_table hr_flat_root(hr_flatbuffer *buffer)
{
    return table_at(buffer, follow(buffer, 0));
}

int64_t hr_flat_integer(hr_flat_table table, int field, size_t size, int64_t otherwise)
{
    size_t at = place_of(table, field);
    if (!at || !holds(table.buffer, at, size)) return otherwise;
    const uint8_t *bytes = table.buffer->bytes.data + at;
    switch (size) {
    case 1: return *bytes - (*bytes & 0x80) * 2;
    case 2: return (int16_t)hr_load_le16(bytes);
    case 4: return (int32_t)hr_load_le32(bytes);
    default: return (int64_t)hr_load_le64(bytes);
    }
}

hr_flat_table hr_flat_child(hr_flat_table table, int field)
{
    size_t at = place_of(table, field);
    return table_at(table.buffer, at ? follow(table.buffer, at) : 0);
}

hr_flat_vector hr_flat_items(hr_flat_table table, int field, size_t item_size)
{
    hr_flatbuffer *buffer = table.buffer;
    hr_flat_vector empty = {buffer, buffer->bytes.data, 0};
    size_t at = place_of(table, field);
    if (at) at = follow(buffer, at);
    if (!at || !holds(buffer, at, sizeof(uint32_t))) return empty;
    size_t count = hr_load_le32(buffer->bytes.data + at), start = at + sizeof(uint32_t);
    if (!holds(buffer, start, count * item_size)) return empty;
    return (hr_flat_vector){buffer, buffer->bytes.data + start, count};
}

hr_bytes hr_flat_string(hr_flat_table table, int field)
{
    hr_flat_vector bytes = hr_flat_items(table, field, 1);
    return (hr_bytes){bytes.items, bytes.count};
}

hr_flat_table hr_flat_table_at(hr_flat_vector tables, size_t index)
{
    size_t at = (size_t)(tables.items - tables.buffer->bytes.data) + index * HR_FLAT_OFFSET_BYTES;
    return table_at(tables.buffer, follow(tables.buffer, at));
}
