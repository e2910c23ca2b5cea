/* Changes one field of a protobuf message, and mends the lengths around it. */
#include "parsers/structured/protobuf.h"
#include "tests/fuzz/fuzz.h"

#define MOST_DEPTH 8

/* 0 if it is no message. */
static size_t count_fields(hr_bytes message)
{
    size_t count = 0;
    for (hr_pb_field field; hr_pb_next(&message, &field);) count++;
    return message.size ? 0 : count;
}

/* Returns all of its bytes, the tag included. */
static hr_bytes draw_field(hr_bytes message, hr_pb_field *field, hr_rng *rng)
{
    const uint8_t *start = message.data;
    for (uint64_t left = hr_rng_below(rng, count_fields(message)) + 1; left; left--) {
        start = message.data;
        hr_pb_next(&message, field);
    }
    return (hr_bytes){start, (size_t)(message.data - start)};
}

static bool is_message(const hr_pb_field *field)
{
    return (field->tag & 7) == HR_PB_BYTES && count_fields(field->value);
}

/* The value of some field with the same tags on its way down; `own` if none is found. */
static hr_bytes draw_relative(hr_bytes whole, const uint64_t *tags, int depth, hr_bytes own,
                              hr_rng *rng)
{
    hr_pb_field field = {.value = whole};
    for (int level = 0; level <= depth; level++) {
        hr_bytes message = field.value;
        if (!count_fields(message)) return own;
        int tries = 16;
        do draw_field(message, &field, rng);
        while (field.tag != tags[level] && --tries);
        if (!tries) return own;
    }
    return field.value;
}

static void put(hr_buf *out, const void *data, size_t size)
{
    require(hr_buf_append(out, data, size), "out of memory");
}

static void put_varint(hr_buf *out, uint64_t value)
{
    uint8_t bytes[10];
    put(out, bytes, (size_t)(hr_write_varint(bytes, value) - bytes));
}

static void put_field(hr_buf *out, uint64_t tag, hr_bytes value)
{
    put_varint(out, tag);
    if ((tag & 7) == HR_PB_BYTES) put_varint(out, value.size);
    put(out, value.data, value.size);
}

static void change(hr_bytes whole, hr_bytes message, uint64_t *tags, int depth, hr_buf *out,
                   hr_rng *rng)
{
    static const int64_t numbers[] = {-2, -1, 64, 1000, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX};
    hr_pb_field field = {0};
    hr_bytes old = draw_field(message, &field, rng);
    put(out, message.data, (size_t)(old.data - message.data));
    tags[depth] = field.tag;
    if (depth + 1 < MOST_DEPTH && is_message(&field) && (!depth || hr_rng_below(rng, 8))) {
        hr_buf inner = {0};
        change(whole, field.value, tags, depth + 1, &inner, rng);
        put_field(out, field.tag, (hr_bytes){inner.data, inner.size});
        hr_buf_free(&inner);
    } else if (!hr_rng_below(rng, 4)) {
        for (uint64_t copies = 2 * hr_rng_below(rng, 2); copies; copies--)
            put(out, old.data, old.size);
    } else if ((field.tag & 7) == HR_PB_VARINT) {
        put_varint(out, field.tag);
        put_varint(out, hr_rng_below(rng, 2)
                            ? hr_rng_below(rng, hr_rng_below(rng, 2) ? 6 : 24)
                            : (uint64_t)numbers[hr_rng_below(rng, HR_COUNT(numbers))]);
    } else {
        put_field(out, field.tag, draw_relative(whole, tags, depth, field.value, rng));
    }
    put(out, old.data + old.size, (size_t)(message.data + message.size - old.data) - old.size);
}

size_t change_message(uint8_t *data, size_t size, size_t capacity, hr_rng *rng)
{
    hr_bytes whole = {data, size};
    if (!count_fields(whole) || !hr_rng_below(rng, 4))
        return LLVMFuzzerMutate(data, size, capacity);
    hr_buf out = {0};
    change(whole, whole, (uint64_t[MOST_DEPTH]){0}, 0, &out, rng);
    size = splice_input(data, size, capacity, whole, (hr_bytes){out.data, out.size});
    hr_buf_free(&out);
    return size;
}
