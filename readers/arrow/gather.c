/* Arrow does not tell the sizes of most buffers, so those are taken on trust. Whatever the arrays
 * do state is checked. */
#include "readers/arrow/gather.h"

#include "core/base/bytes.h"
#include "core/base/half.h"

#include <math.h>

#define VIEW_BYTES 16
#define INLINE_VIEW_BYTES 12

typedef struct ArrowArray arrow_array;

/* Items of an array, by their index in its buffers. */
typedef struct items {
    const hr_hop *hop;
    const arrow_array *array;
    int64_t first, end;
} items;

static hr_status gather(hr_gathered *self, const hr_hop *hop, const arrow_array *array,
                        int64_t first, int64_t count, hr_error *err);

static hr_status malformed(const char *what, hr_error *err)
{
    return hr_fail(err, HR_EIO, "the array is malformed: %s", what);
}

static int64_t load_integer(hr_dtype dtype, const void *buffer, int64_t index)
{
    const uint8_t *at = (const uint8_t *)buffer + (size_t)index * hr_item_size(dtype);
    switch (dtype) {
    case HR_INT8: return *at - (*at & 0x80) * 2;
    case HR_UINT8:
    case HR_BOOL: return *at;
    case HR_INT16: return (int16_t)hr_load_le16(at);
    case HR_UINT16: return hr_load_le16(at);
    case HR_INT32: return (int32_t)hr_load_le32(at);
    case HR_UINT32: return hr_load_le32(at);
    default: return (int64_t)hr_load_le64(at);
    }
}

static bool bit_at(const void *bits, int64_t index)
{
    return ((const uint8_t *)bits)[index >> 3] >> (index & 7) & 1;
}

void hr_gathered_set_fill(hr_gathered *self, double value)
{
    hr_dtype dtype = self->column->field.dtype;
    float narrow = (float)value;
    self->fill = 0;
    self->has_fill = hr_dtype_is_float(dtype);
    if (dtype == HR_FLOAT64) {
        memcpy(&self->fill, &value, sizeof value);
    } else if (dtype == HR_FLOAT32) {
        memcpy(&self->fill, &narrow, sizeof narrow);
    } else if (dtype == HR_FLOAT16) {
        self->fill = hr_to_float16(narrow);
    } else if (fabs(value) < 0x1p63) {
        self->fill = dtype == HR_BOOL ? value != 0 : (uint64_t)(int64_t)value;
        self->has_fill = (double)load_integer(dtype, &self->fill, 0) == value &&
                         (value >= 0 || dtype != HR_UINT64);
    }
}

bool hr_gathered_clear(hr_gathered *self)
{
    self->size = self->values.size = self->nulls.size = 0;
    for (int level = 0; level < self->column->field.lod_levels; level++) {
        self->lod[level].size = 0;
        if (!hr_buf_append(&self->lod[level], &(int64_t){0}, sizeof(int64_t))) return false;
    }
    return true;
}

void hr_gathered_free(hr_gathered *self)
{
    hr_buf_free(&self->values);
    hr_buf_free(&self->nulls);
    for (int level = 0; level < HR_MAX_LOD; level++) hr_buf_free(&self->lod[level]);
}

/* Adds `count` sequences of one length to the hop's level. */
static hr_status add_lengths(hr_gathered *self, const hr_hop *hop, int64_t count, int64_t length,
                             hr_error *err)
{
    if (hop->level < 0) return HR_OK;
    int64_t *offsets = hr_buf_extend(&self->lod[hop->level], (size_t)count * sizeof *offsets);
    if (!offsets) return hr_no_memory(err);
    for (int64_t i = 0; i < count; i++) offsets[i] = offsets[i - 1] + length;
    return HR_OK;
}

static hr_status add_bytes(hr_gathered *self, const void *buffer, int64_t first, int64_t size,
                           hr_error *err)
{
    if (!size) return HR_OK;
    if (!buffer) return malformed("a buffer is missing", err);
    self->size += (size_t)size;
    if (self->unneeded) return HR_OK;
    return hr_buf_append(&self->values, (const uint8_t *)buffer + first, (size_t)size)
               ? HR_OK
               : hr_no_memory(err);
}

/* A null sequence is empty. A null with a fixed shape is null throughout. */
static hr_status add_nulls(hr_gathered *self, const hr_hop *hop, int64_t count, hr_error *err)
{
    for (; hop->level < 0 && hop->kind < HR_HOP_NULLS; hop++)
        if (hop->kind == HR_HOP_FIXED_LIST) count *= hop->size;
    if (hop->level >= 0) return add_lengths(self, hop, count, 0, err);
    size_t size = hr_item_size(hop->dtype);
    for (int64_t i = 0; i < count && !self->has_fill; i++) {
        int64_t offset = (int64_t)(self->size + (size_t)i * size);
        if (!hr_buf_append(&self->nulls, &offset, sizeof offset)) return hr_no_memory(err);
    }
    self->size += (size_t)count * size;
    if (self->unneeded) return HR_OK;
    uint8_t *to = hr_buf_extend(&self->values, (size_t)count * size);
    if (!to) return hr_no_memory(err);
    for (int64_t i = 0; i < count; i++, to += size) memcpy(to, &self->fill, size);
    return HR_OK;
}

static hr_status gather_bits(hr_gathered *self, items from, hr_error *err)
{
    size_t count = (size_t)(from.end - from.first);
    self->size += count;
    if (self->unneeded) return HR_OK;
    uint8_t *to = hr_buf_extend(&self->values, count);
    if (!to) return hr_no_memory(err);
    for (int64_t i = from.first; i < from.end; i++) *to++ = bit_at(from.array->buffers[1], i);
    return HR_OK;
}

/* Lists, strings and binaries. */
static hr_status gather_by_offsets(hr_gathered *self, items from, hr_error *err)
{
    const void *offsets = from.array->buffers[1];
    int64_t count = from.end - from.first;
    int64_t *to = hr_buf_extend(&self->lod[from.hop->level], (size_t)count * sizeof *to);
    if (!to) return hr_no_memory(err);
    int64_t start = load_integer(from.hop->dtype, offsets, from.first), end = start;
    for (int64_t i = 0; i < count; i++) {
        int64_t next = load_integer(from.hop->dtype, offsets, from.first + i + 1);
        if (next < end || start < 0) return malformed("its offsets do not rise", err);
        to[i] = to[i - 1] + (next - end);
        end = next;
    }
    if (from.hop->kind == HR_HOP_BYTES)
        return add_bytes(self, from.array->buffers[2], start, end - start, err);
    return gather(self, from.hop + 1, from.array->children[0], start, end - start, err);
}

static hr_status gather_list_view(hr_gathered *self, items from, hr_error *err)
{
    if (!from.array->buffers[2]) return malformed("a buffer is missing", err);
    int64_t start = load_integer(from.hop->dtype, from.array->buffers[1], from.first);
    int64_t length = load_integer(from.hop->dtype, from.array->buffers[2], from.first);
    hr_status rc = gather(self, from.hop + 1, from.array->children[0], start, length, err);
    return rc ? rc : add_lengths(self, from.hop, 1, length, err);
}

/* The last buffer has the sizes of those that long strings lie in. */
static hr_status gather_bytes_view(hr_gathered *self, items from, hr_error *err)
{
    const arrow_array *array = from.array;
    const uint8_t *view = (const uint8_t *)array->buffers[1] + from.first * VIEW_BYTES;
    const void *buffer = view, *sizes = array->buffers[array->n_buffers - 1];
    int64_t length = hr_load_le32(view), start = 4;
    if (length > INLINE_VIEW_BYTES) {
        int64_t number = hr_load_le32(view + 8);
        start = hr_load_le32(view + 12);
        if (number >= array->n_buffers - 3 || !sizes ||
            start + length > load_integer(HR_INT64, sizes, number))
            return malformed("a view lies outside its buffers", err);
        buffer = array->buffers[2 + number];
    }
    hr_status rc = add_bytes(self, buffer, start, length, err);
    return rc ? rc : add_lengths(self, from.hop, 1, length, err);
}

static hr_status gather_run(hr_gathered *self, items from, hr_error *err)
{
    const arrow_array *ends = from.array->children[0];
    if (ends->n_buffers < 2 || !ends->buffers[1]) return malformed("a buffer is missing", err);
    int64_t low = 0, high = ends->length;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (load_integer(from.hop->dtype, ends->buffers[1], ends->offset + middle) > from.first)
            high = middle;
        else
            low = middle + 1;
    }
    return gather(self, from.hop + 1, from.array->children[1], low, 1, err);
}

/* For layouts where each item may lie anywhere. */
static hr_status gather_singly(hr_gathered *self, items from, hr_error *err)
{
    hr_status rc = HR_OK;
    for (; from.first < from.end && !rc; from.first++) {
        switch (from.hop->kind) {
        case HR_HOP_LIST_VIEW: rc = gather_list_view(self, from, err); break;
        case HR_HOP_BYTES_VIEW: rc = gather_bytes_view(self, from, err); break;
        case HR_HOP_RUNS: rc = gather_run(self, from, err); break;
        default:
            rc = gather(self, from.hop + 1, from.array->dictionary,
                        load_integer(from.hop->dtype, from.array->buffers[1], from.first), 1, err);
        }
    }
    return rc;
}

static hr_status gather_valid(hr_gathered *self, items from, hr_error *err)
{
    const hr_hop *hop = from.hop;
    const arrow_array *array = from.array;
    int64_t count = from.end - from.first, size = hop->size;
    hr_status rc;
    switch (hop->kind) {
    case HR_HOP_MEMBER: return gather(self, hop + 1, array->children[size], from.first, count, err);
    case HR_HOP_FIXED_LIST:
        rc = gather(self, hop + 1, array->children[0], from.first * size, count * size, err);
        return rc ? rc : add_lengths(self, hop, count, size, err);
    case HR_HOP_NUMBERS: size = (int64_t)hr_item_size(hop->dtype); /* fall through */
    case HR_HOP_FIXED_BYTES:
        rc = add_bytes(self, array->buffers[1], from.first * size, count * size, err);
        return rc ? rc : add_lengths(self, hop, count, size, err);
    case HR_HOP_NULLS: return add_nulls(self, hop, count, err);
    case HR_HOP_BITS: return gather_bits(self, from, err);
    case HR_HOP_LIST:
    case HR_HOP_BYTES: return gather_by_offsets(self, from, err);
    default: return gather_singly(self, from, err);
    }
}

static bool has_layout(const hr_hop *hop, const arrow_array *array)
{
    static const struct {
        uint8_t buffers, children;
    } layouts[] = {
        [HR_HOP_MEMBER] = {1, 0}, [HR_HOP_DICTIONARY] = {2, 0}, [HR_HOP_RUNS] = {0, 2},
        [HR_HOP_LIST] = {2, 1},   [HR_HOP_LIST_VIEW] = {3, 1},  [HR_HOP_FIXED_LIST] = {1, 1},
        [HR_HOP_NULLS] = {0, 0},  [HR_HOP_BITS] = {2, 0},       [HR_HOP_NUMBERS] = {2, 0},
        [HR_HOP_BYTES] = {3, 0},  [HR_HOP_BYTES_VIEW] = {3, 0}, [HR_HOP_FIXED_BYTES] = {2, 0}};
    int buffers = layouts[hop->kind].buffers;
    int64_t children = hop->kind == HR_HOP_MEMBER ? hop->size + 1 : layouts[hop->kind].children;
    if (array->n_buffers < buffers || array->n_children < children) return false;
    if (hop->kind == HR_HOP_DICTIONARY && !array->dictionary) return false;
    return buffers < 2 || hop->kind == HR_HOP_FIXED_BYTES || array->buffers[1];
}

static hr_status gather(hr_gathered *self, const hr_hop *hop, const arrow_array *array,
                        int64_t first, int64_t count, hr_error *err)
{
    if (!count) return HR_OK;
    if (!has_layout(hop, array)) return malformed("it lacks a buffer or a child of its type", err);
    if (first < 0 || count < 0 || array->offset < 0 || first > array->length - count)
        return malformed("an index or offset lies outside its values", err);
    items run = {hop, array, array->offset + first, array->offset + first + count};
    const void *validity = array->null_count && array->n_buffers ? array->buffers[0] : NULL;
    if (!validity) return gather_valid(self, run, err);
    hr_status rc = HR_OK;
    for (int64_t end = run.end; run.first < end && !rc; run.first = run.end) {
        bool valid = bit_at(validity, run.first);
        for (run.end = run.first + 1; run.end < end && bit_at(validity, run.end) == valid;)
            run.end++;
        rc = valid ? gather_valid(self, run, err) : add_nulls(self, hop, run.end - run.first, err);
    }
    return rc;
}

hr_status hr_gather(hr_gathered *self, const arrow_array *array, int64_t first, int64_t count,
                    hr_error *err)
{
    hr_status rc = gather(self, self->column->hops, array, first, count, err);
    if (rc == HR_EIO) hr_error_prefix(err, "column '%s'", self->column->field.name);
    return rc;
}
