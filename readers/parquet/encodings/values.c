#include "readers/parquet/encodings/values.h"

#define VIEWS 64
#define BIT(type) (1u << HR_PARQUET_##type)
#define ANY_TYPE (~0u)

static const struct {
    const char *name;
    unsigned types;
} encodings[] = {
    [HR_PARQUET_PLAIN] = {"PLAIN", ANY_TYPE},
    [HR_PARQUET_RLE] = {"RLE", BIT(BOOLEAN)},
    [HR_PARQUET_DELTA_BINARY_PACKED] = {"DELTA_BINARY_PACKED", BIT(INT32) | BIT(INT64)},
    [HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY] = {"DELTA_LENGTH_BYTE_ARRAY", BIT(BYTE_ARRAY)},
    [HR_PARQUET_DELTA_BYTE_ARRAY] = {"DELTA_BYTE_ARRAY", BIT(BYTE_ARRAY) | BIT(FIXED_BYTE_ARRAY)},
    [HR_PARQUET_RLE_DICTIONARY] = {"RLE_DICTIONARY", ANY_TYPE},
    [HR_PARQUET_BYTE_STREAM_SPLIT] = {"BYTE_STREAM_SPLIT", ~(BIT(BOOLEAN) | BIT(BYTE_ARRAY))},
};

void hr_values_describe_damage(const hr_values *self, hr_error *err)
{
    if (hr_values_are_indices(self))
        hr_error_set(err, HR_EDATA, "its indices end early, or pass the dictionary's %u values",
                     self->layout.dictionary_count);
    else
        hr_error_set(err, HR_EDATA, "its %s values are malformed or end early",
                     encodings[self->layout.encoding].name);
}

static hr_bytes rest_of(const hr_values *self)
{
    return (hr_bytes){self->at, (size_t)(self->end - self->at)};
}

/* NULL if there are not so many bytes. */
static inline const uint8_t *take(hr_values *self, size_t size)
{
    if (size > (size_t)(self->end - self->at)) return NULL;
    self->at += size;
    return self->at - size;
}

/* A page of nulls may lack the width, or the length of the booleans. */
static bool start_indices(hr_values *self)
{
    const uint8_t *stated = take(self, 1);
    int width = stated ? *stated : 0;
    self->runs =
        hr_runs_start(rest_of(self), width, self->layout.dictionary_count, self->layout.kernels);
    return width <= 32;
}

static bool start_booleans(hr_values *self)
{
    if (self->layout.encoding == HR_PARQUET_PLAIN) {
        self->runs = hr_runs_start_packed(rest_of(self), 1, 2, self->layout.kernels);
        self->layout.encoding = HR_PARQUET_RLE;
        return true;
    }
    const uint8_t *stated = take(self, 4);
    size_t size = stated ? hr_load_le32(stated) : 0;
    if (size > rest_of(self).size) return false;
    self->runs = hr_runs_start((hr_bytes){self->at, size}, 1, 2, self->layout.kernels);
    return true;
}

static bool start_lengths(hr_values *self, hr_delta *lengths)
{
    if (!hr_delta_start(lengths, rest_of(self), self->layout.kernels)) return false;
    self->at = hr_delta_end(lengths);
    return self->at != NULL;
}

static bool start(hr_values *self)
{
    size_t size = rest_of(self).size;
    switch (self->layout.encoding) {
    case HR_PARQUET_RLE_DICTIONARY: return start_indices(self);
    case HR_PARQUET_DELTA_BINARY_PACKED:
        return hr_delta_start(&self->numbers, rest_of(self), self->layout.kernels);
    case HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY: return start_lengths(self, &self->numbers);
    case HR_PARQUET_DELTA_BYTE_ARRAY:
        return start_lengths(self, &self->prefixes) && start_lengths(self, &self->numbers);
    case HR_PARQUET_BYTE_STREAM_SPLIT:
        /* From here on, `at` and `end` are of the first stream. */
        self->stride = size / self->layout.size;
        self->end = self->at + self->stride;
        return size % self->layout.size == 0;
    default: return self->layout.type != HR_PARQUET_BOOLEAN || start_booleans(self);
    }
}

hr_status hr_values_start(hr_values *self, hr_values_layout layout, hr_bytes input, hr_error *err)
{
    if (layout.encoding == HR_PARQUET_PLAIN_DICTIONARY) layout.encoding = HR_PARQUET_RLE_DICTIONARY;
    if ((unsigned)layout.encoding >= HR_COUNT(encodings) || !encodings[layout.encoding].name)
        return hr_fail(err, HR_EDATA, "its values have the unknown encoding %d", layout.encoding);
    if (!(encodings[layout.encoding].types >> layout.type & 1))
        return hr_fail(err, HR_EDATA, "%s is no encoding for its type",
                       encodings[layout.encoding].name);
    self->layout = layout;
    self->at = input.data;
    self->end = input.data + input.size;
    self->assembled.size = 0;
    return start(self) ? HR_OK : hr_values_damaged(self, err);
}

void hr_values_free(hr_values *self)
{
    hr_buf_free(&self->assembled);
}

/* With a constant size, compilers make vector code of this. */
HR_INLINE void join_sized(const uint8_t *restrict from, size_t stride, size_t count, size_t size,
                          uint8_t *restrict to)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++) to[i * size + byte] = from[byte * stride + i];
}

static void join_streams(const uint8_t *from, size_t stride, size_t count, size_t size, uint8_t *to)
{
    switch (size) {
    case 2: join_sized(from, stride, count, 2, to); break;
    case 4: join_sized(from, stride, count, 4, to); break;
    case 8: join_sized(from, stride, count, 8, to); break;
    default: join_sized(from, stride, count, size, to);
    }
}

/* Leaves the next value in `assembled`. */
static hr_status extend_prefix(hr_values *self, hr_error *err)
{
    uint32_t prefix, size;
    if (!hr_delta_next(&self->prefixes, &prefix) || !hr_delta_next(&self->numbers, &size) ||
        prefix > self->assembled.size)
        return hr_values_damaged(self, err);
    const uint8_t *suffix = take(self, size);
    if (!suffix || (self->layout.size && (size_t)prefix + size != self->layout.size))
        return hr_values_damaged(self, err);
    self->assembled.size = prefix;
    return hr_buf_append(&self->assembled, suffix, size) ? HR_OK : hr_no_memory(err);
}

/* A NULL `to` skips. */
static bool read_fixed(hr_values *self, size_t count, uint8_t *to)
{
    size_t size = self->layout.size;
    const uint8_t *from;
    switch (self->layout.encoding) {
    case HR_PARQUET_RLE:
    case HR_PARQUET_RLE_DICTIONARY:
        return to ? hr_runs_read_bytes(&self->runs, count, to) : hr_runs_skip(&self->runs, count);
    case HR_PARQUET_DELTA_BINARY_PACKED: return hr_delta_read(&self->numbers, count, size, to);
    case HR_PARQUET_BYTE_STREAM_SPLIT:
        from = take(self, count);
        if (from && to) join_streams(from, self->stride, count, size, to);
        return from != NULL;
    default:
        from = take(self, count * size);
        if (from && to) memcpy(to, from, count * size);
        return from != NULL;
    }
}

hr_status hr_values_read(hr_values *self, size_t count, void *to, hr_error *err)
{
    if (self->layout.encoding != HR_PARQUET_DELTA_BYTE_ARRAY)
        return read_fixed(self, count, to) ? HR_OK : hr_values_damaged(self, err);
    for (size_t i = 0, size = self->layout.size; i < count; i++) {
        hr_status rc = extend_prefix(self, err);
        if (rc) return rc;
        if (to) memcpy((uint8_t *)to + i * size, self->assembled.data, size);
    }
    return HR_OK;
}

static bool view_plain(hr_values *self, size_t count, hr_bytes *to)
{
    const uint8_t *at = self->at, *end = self->end;
    size_t fixed = self->layout.size, prefix = fixed ? 0 : 4;
    for (size_t i = 0; i < count; i++) {
        size_t size = fixed ? fixed : hr_load_le32(at);
        if (prefix + size > (size_t)(end - at)) return false;
        to[i] = (hr_bytes){at + prefix, size};
        at += prefix + size;
    }
    self->at = at;
    return true;
}

static bool view_by_lengths(hr_values *self, size_t count, hr_bytes *to)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t size;
        if (!hr_delta_next(&self->numbers, &size)) return false;
        to[i] = (hr_bytes){take(self, size), size};
        if (!to[i].data) return false;
    }
    return true;
}

static hr_status assemble(hr_values *self, hr_error *err)
{
    if (self->layout.encoding == HR_PARQUET_DELTA_BYTE_ARRAY) return extend_prefix(self, err);
    if (self->at == self->end) return hr_values_damaged(self, err);
    self->assembled.size = 0;
    uint8_t *room = hr_buf_extend(&self->assembled, self->layout.size);
    return room ? hr_values_read(self, 1, room, err) : hr_no_memory(err);
}

hr_status hr_values_view(hr_values *self, size_t *count, hr_bytes *to, hr_error *err)
{
    if (self->layout.encoding == HR_PARQUET_PLAIN)
        return view_plain(self, *count, to) ? HR_OK : hr_values_damaged(self, err);
    if (self->layout.encoding == HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY)
        return view_by_lengths(self, *count, to) ? HR_OK : hr_values_damaged(self, err);
    hr_status rc = assemble(self, err);
    *to = (hr_bytes){self->assembled.data, self->assembled.size};
    *count = 1;
    return rc;
}

hr_status hr_values_skip(hr_values *self, size_t count, hr_error *err)
{
    if (self->layout.size || hr_values_are_indices(self))
        return hr_values_read(self, count, NULL, err);
    hr_bytes views[VIEWS];
    for (size_t step; count; count -= step) {
        step = HR_MIN(count, VIEWS);
        hr_status rc = hr_values_view(self, &step, views, err);
        if (rc) return rc;
    }
    return HR_OK;
}
