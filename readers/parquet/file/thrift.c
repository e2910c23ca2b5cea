#include "readers/parquet/file/thrift.h"

#include "readers/parquet/encodings/zigzag.h"

/* Bounds the recursion. Parquet's own structs nest less than ten deep. */
#define MOST_DEPTH 32
#define LONG_LIST 15

void hr_thrift_fail(hr_thrift *in)
{
    in->failed = true;
    in->at = in->end;
}

static bool require(hr_thrift *in, bool condition)
{
    if (!condition) hr_thrift_fail(in);
    return !in->failed;
}

static bool has_bytes(hr_thrift *in, uint64_t count)
{
    if (count <= (size_t)(in->end - in->at)) return true;
    in->ran_out |= !in->failed;
    hr_thrift_fail(in);
    return false;
}

static hr_bytes take(hr_thrift *in, uint64_t size)
{
    if (!has_bytes(in, size)) size = 0;
    in->at += size;
    return (hr_bytes){in->at - size, size};
}

static uint8_t read_byte(hr_thrift *in)
{
    return has_bytes(in, 1) ? *in->at++ : 0;
}

static uint64_t read_varint(hr_thrift *in)
{
    uint64_t value;
    if (hr_read_varint(&in->at, in->end, &value)) return value;
    if (has_bytes(in, 1)) hr_thrift_fail(in);
    return 0;
}

static int64_t read_zigzag(hr_thrift *in)
{
    return (int64_t)hr_unzigzag(read_varint(in));
}

/* Each item takes a byte at least. */
static size_t checked_count(hr_thrift *in, uint64_t count)
{
    return has_bytes(in, count) ? count : 0;
}

static size_t read_list_header(hr_thrift *in, int *type)
{
    uint8_t header = read_byte(in);
    *type = header & 15;
    return checked_count(in, header >> 4 == LONG_LIST ? read_varint(in) : (uint64_t)(header >> 4));
}

bool hr_thrift_next(hr_thrift *in, hr_thrift_field *field)
{
    uint8_t header = read_byte(in);
    field->type = header & 15;
    if (!field->type) return false;
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : read_zigzag(in));
    return !in->failed;
}

static void skip(hr_thrift *in, int type, int depth);

/* A boolean lies in a field's header, but takes a byte as an item. */
static void skip_item(hr_thrift *in, int type, int depth)
{
    skip(in, type == HR_THRIFT_TRUE || type == HR_THRIFT_FALSE ? HR_THRIFT_BYTE : type, depth);
}

static void skip_list(hr_thrift *in, int depth)
{
    int type;
    for (size_t left = read_list_header(in, &type); left && !in->failed; left--)
        skip_item(in, type, depth);
}

static void skip_map(hr_thrift *in, int depth)
{
    size_t left = checked_count(in, read_varint(in));
    for (uint8_t types = left ? read_byte(in) : 0; left && !in->failed; left--) {
        skip_item(in, types >> 4, depth);
        skip_item(in, types & 15, depth);
    }
}

static void skip(hr_thrift *in, int type, int depth)
{
    if (!require(in, depth < MOST_DEPTH)) return;
    switch (type) {
    case HR_THRIFT_TRUE:
    case HR_THRIFT_FALSE: break;
    case HR_THRIFT_BYTE: take(in, 1); break;
    case HR_THRIFT_I16:
    case HR_THRIFT_I32:
    case HR_THRIFT_I64: read_varint(in); break;
    case HR_THRIFT_DOUBLE: take(in, 8); break;
    case HR_THRIFT_UUID: take(in, 16); break;
    case HR_THRIFT_BINARY: take(in, read_varint(in)); break;
    case HR_THRIFT_LIST:
    case HR_THRIFT_SET: skip_list(in, depth + 1); break;
    case HR_THRIFT_MAP: skip_map(in, depth + 1); break;
    case HR_THRIFT_STRUCT:
        for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);)
            skip(in, field.type, depth + 1);
        break;
    default: hr_thrift_fail(in);
    }
}

void hr_thrift_skip(hr_thrift *in, hr_thrift_field field)
{
    skip(in, field.type, 0);
}

bool hr_thrift_bool(hr_thrift *in, hr_thrift_field field)
{
    return field.type != HR_THRIFT_FALSE && require(in, field.type == HR_THRIFT_TRUE);
}

int64_t hr_thrift_int(hr_thrift *in, hr_thrift_field field)
{
    if (field.type == HR_THRIFT_BYTE) return (read_byte(in) ^ 0x80) - 0x80;
    require(in, field.type >= HR_THRIFT_I16 && field.type <= HR_THRIFT_I64);
    return read_zigzag(in);
}

int32_t hr_thrift_int32(hr_thrift *in, hr_thrift_field field)
{
    int64_t value = hr_thrift_int(in, field);
    return require(in, value >= INT32_MIN && value <= INT32_MAX) ? (int32_t)value : 0;
}

hr_bytes hr_thrift_bytes(hr_thrift *in, hr_thrift_field field)
{
    require(in, field.type == HR_THRIFT_BINARY);
    return take(in, read_varint(in));
}

hr_thrift_field hr_thrift_enter(hr_thrift *in, hr_thrift_field field)
{
    require(in, field.type == HR_THRIFT_STRUCT);
    return (hr_thrift_field){0};
}

size_t hr_thrift_structs(hr_thrift *in, hr_thrift_field field)
{
    int type;
    require(in, field.type == HR_THRIFT_LIST);
    size_t count = read_list_header(in, &type);
    return require(in, !count || type == HR_THRIFT_STRUCT) ? count : 0;
}
