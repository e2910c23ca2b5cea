#include "readers/arrow/gather.h"

#include "core/base/half.h"
#include "core/step/missing.h"
#include "core/tensor/decimal.h"
#include "readers/arrow/widen.h"

#include <math.h>

#define VIEW_BYTES 16
#define INLINE_VIEW_BYTES 12

typedef struct gathering {
    hr_gathered *to;
    hr_array_access *access;
    hr_error *err;
} gathering;

/* Items of an array, by their index in its buffers. */
typedef struct items {
    const hr_hop *hop;
    const hr_array *array;
    int64_t first, count;
} items;

static hr_status gather(gathering *job, const hr_hop *hop, const hr_array *array, int64_t first,
                        int64_t count);

/* Of numbers that are not negative. What is too large for them fits no array and no room. */
static int64_t product(int64_t a, int64_t b)
{
    int64_t result;
    return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

static bool bit_at(const uint8_t *bits, int64_t index)
{
    return bits[index >> 3] >> (index & 7) & 1;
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
        self->has_fill = (double)hr_integer_at(dtype, &self->fill, 0) == value &&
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

/* ---- Appending ---- */

static hr_status spend(gathering *job, int64_t *left, int64_t amount)
{
    if (amount > *left)
        return hr_fail(job->err, HR_EDATA, "the row is longer than max_record_bytes");
    *left -= amount;
    return HR_OK;
}

/* Room for the ends of `count` more sequences, after that of the last one. */
static hr_status add_offsets(gathering *job, int level, int64_t count, int64_t **offsets)
{
    int64_t size = product(count, sizeof **offsets);
    hr_status rc = level ? spend(job, &job->access->room, size) : HR_OK;
    if (rc) return rc;
    *offsets = hr_buf_extend(&job->to->lod[level], (size_t)size);
    return *offsets ? HR_OK : hr_no_memory(job->err);
}

/* Adds `count` sequences of one length, unless the level is -1. */
static hr_status add_lengths(gathering *job, int level, int64_t count, int64_t length)
{
    if (level < 0) return HR_OK;
    int64_t *offsets;
    hr_status rc = add_offsets(job, level, count, &offsets);
    for (int64_t i = 0; !rc && i < count; i++) offsets[i] = offsets[i - 1] + length;
    return rc;
}

/* Room for more values, or NULL where they are not needed. */
static hr_status add_values(gathering *job, int64_t size, uint8_t **values)
{
    hr_status rc = spend(job, &job->access->room, size);
    *values = NULL;
    if (rc) return rc;
    job->to->size += (size_t)size;
    if (job->to->unneeded) return HR_OK;
    *values = hr_buf_extend(&job->to->values, (size_t)size);
    return *values ? HR_OK : hr_no_memory(job->err);
}

static hr_status add_null_numbers(gathering *job, int64_t count)
{
    hr_gathered *to = job->to;
    size_t size = hr_item_size(to->column->field.dtype), start = to->size;
    uint8_t *values;
    hr_status rc = add_values(job, product(count, (int64_t)size), &values);
    if (rc) return rc;
    for (size_t i = 0; values && i < (size_t)count; i++) memcpy(values + i * size, &to->fill, size);
    if (to->has_fill) return HR_OK;
    int64_t *nulls = hr_buf_extend(&to->nulls, (size_t)product(count, sizeof *nulls));
    if (!nulls) return hr_no_memory(job->err);
    for (size_t i = 0; i < (size_t)count; i++) nulls[i] = (int64_t)(start + i * size);
    return HR_OK;
}

/* A null sequence is empty. A null with a fixed shape is null throughout. */
static hr_status add_nulls(gathering *job, const hr_hop *hop, int64_t count)
{
    for (; hop->level < 0 && hop->kind < HR_HOP_NULLS; hop++)
        if (hop->kind == HR_HOP_FIXED_LIST) count = product(count, hop->size);
    return hop->level < 0 ? add_null_numbers(job, count) : add_lengths(job, hop->level, count, 0);
}

hr_status hr_gathered_add_nulls(hr_gathered *self, int level, int64_t count, hr_error *err)
{
    const hr_field *field = &self->column->field;
    gathering job = {self, &(hr_array_access){.room = INT64_MAX}, err};
    if (level < field->lod_levels) return add_lengths(&job, level, count, 0);
    for (int d = field->lod_levels > 0; d < field->rank; d++)
        count = product(count, field->shape[d]);
    return add_null_numbers(&job, count);
}

/* ---- Arrow's layouts ---- */

static hr_status visit(gathering *job, const hr_array *array, int64_t first, int64_t count)
{
    if (first < 0 || count < 0 || array->offset < 0 || first > array->length - count)
        return hr_array_malformed("an index or offset lies outside its values", job->err);
    return spend(job, &job->access->visits, count);
}

/* The part of a buffer that has these items, of `size` bytes each. */
static hr_status load(gathering *job, items from, int64_t buffer, int64_t size,
                      const uint8_t **data)
{
    return job->access->bytes(job->access, from.array, buffer, product(from.first, size),
                              product(from.count, size), data, job->err);
}

static hr_status load_integers(gathering *job, items from, int64_t buffer, const uint8_t **data)
{
    return load(job, from, buffer, (int64_t)hr_item_size(from.hop->dtype), data);
}

/* The first item is bit `first % 8` of them. */
static hr_status load_bits(gathering *job, items from, int64_t buffer, const uint8_t **bits)
{
    int64_t first = from.first / 8, last = (from.first + from.count - 1) / 8;
    return load(job, (items){from.hop, from.array, first, last - first + 1}, buffer, 1, bits);
}

static inline hr_status copy_items(gathering *job, items from, int64_t buffer, int64_t size)
{
    int64_t bytes = product(from.count, size);
    if (!bytes) return HR_OK;
    /* Before it is loaded, since a file may be read for it. */
    int64_t room = job->access->room;
    const uint8_t *data;
    uint8_t *values;
    hr_status rc = spend(job, &room, bytes);
    if (!rc) rc = load(job, from, buffer, size, &data);
    if (!rc) rc = add_values(job, bytes, &values);
    if (!rc && values) memcpy(values, data, (size_t)bytes);
    return rc;
}

static hr_status gather_child(gathering *job, items parent, int64_t number, int64_t first,
                              int64_t count)
{
    hr_array child;
    hr_status rc = job->access->child(job->access, parent.array, number, &child, job->err);
    return rc ? rc : gather(job, parent.hop + 1, &child, first, count);
}

static hr_status gather_bits(gathering *job, items from)
{
    const uint8_t *bits;
    uint8_t *values;
    hr_status rc = load_bits(job, from, 1, &bits);
    if (!rc) rc = add_values(job, from.count, &values);
    if (rc || !values) return rc;
    for (int64_t i = 0; i < from.count; i++) values[i] = bit_at(bits, from.first % 8 + i);
    return HR_OK;
}

static hr_status gather_decimals(gathering *job, items from)
{
    size_t size = (size_t)from.hop->size;
    const uint8_t *decimals;
    uint8_t *values;
    hr_status rc = add_values(job, product(from.count, sizeof(double)), &values);
    if (!rc) rc = load(job, from, 1, from.hop->size, &decimals);
    if (rc || !values) return rc;
    for (size_t i = 0; i < (size_t)from.count; i++) {
        double value = hr_decimal_to_double(decimals + i * size, size, from.hop->scale);
        memcpy(values + i * sizeof value, &value, sizeof value);
    }
    return HR_OK;
}

/* Offsets are int32 or int64. */
static int64_t offset_at(bool is_large, const uint8_t *offsets, int64_t index)
{
    return is_large ? hr_integer_at(HR_INT64, offsets, index)
                    : hr_integer_at(HR_INT32, offsets, index);
}

/* Lists, strings and binaries. */
static hr_status gather_by_offsets(gathering *job, items from)
{
    const uint8_t *offsets;
    int64_t *to;
    hr_status rc = add_offsets(job, from.hop->level, from.count, &to);
    if (!rc)
        rc = load_integers(job, (items){from.hop, from.array, from.first, from.count + 1}, 1,
                           &offsets);
    if (rc) return rc;
    bool is_large = from.hop->dtype == HR_INT64;
    int64_t start = offset_at(is_large, offsets, 0), end = start;
    for (int64_t i = 0; i < from.count; i++) {
        int64_t next = offset_at(is_large, offsets, i + 1);
        if (next < end || start < 0 || __builtin_add_overflow(to[i - 1], next - end, &to[i]))
            return hr_array_malformed("its offsets do not rise", job->err);
        end = next;
    }
    if (from.hop->kind == HR_HOP_BYTES)
        return copy_items(job, (items){from.hop, from.array, start, end - start}, 2, 1);
    return gather_child(job, from, 0, start, end - start);
}

static hr_status gather_list_views(gathering *job, items from)
{
    const uint8_t *starts, *lengths;
    hr_status rc = load_integers(job, from, 1, &starts);
    if (!rc) rc = load_integers(job, from, 2, &lengths);
    for (int64_t i = 0; i < from.count && !rc; i++) {
        int64_t length = hr_integer_at(from.hop->dtype, lengths, i);
        rc = gather_child(job, from, 0, hr_integer_at(from.hop->dtype, starts, i), length);
        if (!rc) rc = add_lengths(job, from.hop->level, 1, length);
    }
    return rc;
}

/* A view is a length, and then a short string, or a long one's start, buffer and offset. */
static hr_status gather_bytes_views(gathering *job, items from)
{
    const uint8_t *views;
    int64_t *ends;
    hr_status rc = add_offsets(job, from.hop->level, from.count, &ends);
    if (!rc) rc = load(job, from, 1, VIEW_BYTES, &views);
    for (int64_t i = 0; i < from.count && !rc; i++) {
        const uint8_t *view = views + i * VIEW_BYTES;
        int64_t length = hr_load_le32(view);
        ends[i] = ends[i - 1] + length;
        if (length > INLINE_VIEW_BYTES) {
            items string = {from.hop, from.array, hr_load_le32(view + 12), length};
            rc = copy_items(job, string, 2 + (int64_t)hr_load_le32(view + 8), 1);
        } else {
            uint8_t *values;
            rc = add_values(job, length, &values);
            if (values) memcpy(values, view + 4, (size_t)length);
        }
    }
    return rc;
}

/* As gather() does for one item of an array of strings or binaries that has no nulls. */
static hr_status gather_string(gathering *job, const hr_hop *hop, const hr_array *array,
                               int64_t item)
{
    const uint8_t *offsets;
    hr_status rc = visit(job, array, item, 1);
    if (!rc) rc = load_integers(job, (items){hop, array, array->offset + item, 2}, 1, &offsets);
    if (rc) return rc;
    bool is_large = hop->dtype == HR_INT64;
    int64_t start = offset_at(is_large, offsets, 0), end = offset_at(is_large, offsets, 1);
    if (start < 0 || end < start) return hr_array_malformed("its offsets do not rise", job->err);
    rc = copy_items(job, (items){hop, array, start, end - start}, 2, 1);
    return rc ? rc : add_lengths(job, hop->level, 1, end - start);
}

static hr_status gather_entries(gathering *job, items from)
{
    const uint8_t *indices;
    hr_status rc = load_integers(job, from, 1, &indices);
    for (int64_t i = 0; i < from.count && !rc; i++) {
        int64_t index = hr_integer_at(from.hop->dtype, indices, i);
        hr_array part;
        rc = job->access->dictionary(job->access, from.array, &index, &part, job->err);
        if (rc) return rc;
        rc = from.hop[1].kind == HR_HOP_BYTES && !part.has_nulls
                 ? gather_string(job, from.hop + 1, &part, index)
                 : gather(job, from.hop + 1, &part, index, 1);
    }
    return rc;
}

/* The first run that ends after an item, and that end. */
static hr_status find_run(gathering *job, items ends, int64_t item, int64_t *run, int64_t *end)
{
    int64_t low = 0, high = ends.array->length;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        const uint8_t *bytes;
        ends.first = ends.array->offset + middle;
        hr_status rc = load_integers(job, ends, 1, &bytes);
        if (rc) return rc;
        int64_t its_end = hr_integer_at(ends.hop->dtype, bytes, 0);
        if (its_end > item) {
            high = middle;
            *end = its_end;
        } else {
            low = middle + 1;
        }
    }
    *run = low;
    return HR_OK;
}

static hr_status gather_runs(gathering *job, items from)
{
    hr_array ends;
    int64_t run = 0, end = 0;
    hr_status rc = job->access->child(job->access, from.array, 0, &ends, job->err);
    for (int64_t item = from.first; item < from.first + from.count && !rc; item++) {
        if (item >= end) rc = find_run(job, (items){from.hop, &ends, 0, 1}, item, &run, &end);
        if (!rc) rc = gather_child(job, from, 1, run, 1);
    }
    return rc;
}

static hr_status gather_valid(gathering *job, items from)
{
    const hr_hop *hop = from.hop;
    hr_status rc;
    switch (hop->kind) {
    case HR_HOP_MEMBER: return gather_child(job, from, hop->size, from.first, from.count);
    case HR_HOP_FIXED_LIST:
        rc = gather_child(job, from, 0, product(from.first, hop->size),
                          product(from.count, hop->size));
        return rc ? rc : add_lengths(job, hop->level, from.count, hop->size);
    case HR_HOP_NUMBERS: return copy_items(job, from, 1, (int64_t)hr_item_size(hop->dtype));
    case HR_HOP_FIXED_BYTES:
        rc = copy_items(job, from, 1, hop->size);
        return rc ? rc : add_lengths(job, hop->level, from.count, hop->size);
    case HR_HOP_NULLS: return add_nulls(job, hop, from.count);
    case HR_HOP_BITS: return gather_bits(job, from);
    case HR_HOP_DECIMALS: return gather_decimals(job, from);
    case HR_HOP_LIST:
    case HR_HOP_BYTES: return gather_by_offsets(job, from);
    case HR_HOP_LIST_VIEW: return gather_list_views(job, from);
    case HR_HOP_BYTES_VIEW: return gather_bytes_views(job, from);
    case HR_HOP_RUNS: return gather_runs(job, from);
    default: return gather_entries(job, from);
    }
}

/* A null number has its place in the buffer too, so all are copied at once. */
static hr_status gather_with_nulls(gathering *job, items from, const uint8_t *validity)
{
    hr_gathered *to = job->to;
    size_t size = hr_item_size(from.hop->dtype), start = to->size;
    hr_status rc = copy_items(job, from, 1, (int64_t)size);
    if (rc) return rc;
    for (int64_t i = 0; i < from.count; i++) {
        if (bit_at(validity, from.first % 8 + i)) continue;
        int64_t at = (int64_t)start + i * (int64_t)size;
        if (!to->unneeded) memcpy(to->values.data + at, &to->fill, size);
        if (!to->has_fill && !hr_buf_append(&to->nulls, &at, sizeof at))
            return hr_no_memory(job->err);
    }
    return HR_OK;
}

static hr_status gather(gathering *job, const hr_hop *hop, const hr_array *array, int64_t first,
                        int64_t count)
{
    if (!count) return HR_OK;
    hr_status rc = visit(job, array, first, count);
    if (rc) return rc;
    items all = {hop, array, array->offset + first, count};
    if (!array->has_nulls) return gather_valid(job, all);
    const uint8_t *validity;
    rc = load_bits(job, all, 0, &validity);
    if (!rc && hop->kind == HR_HOP_NUMBERS) return gather_with_nulls(job, all, validity);
    int64_t shift = all.first % 8;
    for (int64_t at = 0, end; at < count && !rc; at = end) {
        bool valid = bit_at(validity, shift + at);
        for (end = at + 1; end < count && bit_at(validity, shift + end) == valid;) end++;
        rc = valid ? gather_valid(job, (items){hop, array, all.first + at, end - at})
                   : add_nulls(job, hop, end - at);
    }
    return rc;
}

hr_status hr_gather_from(hr_gathered *self, const hr_hop *hop, hr_array_access *access,
                         const hr_array *array, int64_t first, int64_t count, hr_error *err)
{
    hr_status rc = gather(&(gathering){self, access, err}, hop, array, first, count);
    if (rc == HR_EDATA) hr_error_prefix(err, "column '%s'", self->column->field.name);
    return rc;
}

hr_status hr_refuse_null(const hr_field *field, const char *format, hr_error *err)
{
    return hr_fail(err, HR_EDATA,
                   "column '%s' has a null, which %s cannot hold; give a value of that type for "
                   "it, as in format=\"%s(fill=0)\"%s; if you do not need the column, name the "
                   "others in columns=, an option of the format and of Python's Reader",
                   field->name, hr_dtype_name(field->dtype), format,
                   field->rank ? "" : HR_FILL_ADVICE);
}
