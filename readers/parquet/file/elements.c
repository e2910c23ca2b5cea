#include "readers/parquet/file/elements.h"

enum { REQUIRED, OPTIONAL, REPEATED };

static const hr_parquet_annotation converted_types[] = {
    [0] = {HR_MEANS_TEXT, 0},       [1] = {HR_MEANS_MAP, 0},        [2] = {HR_MEANS_MAP, 0},
    [3] = {HR_MEANS_LIST, 0},       [5] = {HR_MEANS_DECIMAL, 0},    [6] = {HR_MEANS_DATE, 0},
    [7] = {HR_MEANS_TIME, 3},       [8] = {HR_MEANS_TIME, 6},       [9] = {HR_MEANS_TIMESTAMP, 3},
    [10] = {HR_MEANS_TIMESTAMP, 6}, [11] = {HR_MEANS_UNSIGNED, 8},  [12] = {HR_MEANS_UNSIGNED, 16},
    [13] = {HR_MEANS_UNSIGNED, 32}, [14] = {HR_MEANS_UNSIGNED, 64}, [15] = {HR_MEANS_SIGNED, 8},
    [16] = {HR_MEANS_SIGNED, 16},   [17] = {HR_MEANS_SIGNED, 32},   [18] = {HR_MEANS_SIGNED, 64},
    [19] = {HR_MEANS_TEXT, 0},
};

/* By the field of the union LogicalType. */
static const hr_parquet_meaning logical_types[] = {
    [1] = HR_MEANS_TEXT,  [2] = HR_MEANS_MAP,   [3] = HR_MEANS_LIST,      [5] = HR_MEANS_DECIMAL,
    [6] = HR_MEANS_DATE,  [7] = HR_MEANS_TIME,  [8] = HR_MEANS_TIMESTAMP, [10] = HR_MEANS_SIGNED,
    [11] = HR_MEANS_NULL, [12] = HR_MEANS_TEXT, [15] = HR_MEANS_HALF,
};

/* The union TimeUnit has milliseconds, microseconds and nanoseconds as its fields 1 to 3. */
static int32_t read_digits(hr_thrift *in, hr_thrift_field unit)
{
    int32_t digits = 0;
    for (hr_thrift_field field = hr_thrift_enter(in, unit); hr_thrift_next(in, &field);) {
        digits = 3 * field.id;
        hr_thrift_skip(in, field);
    }
    return digits;
}

static hr_parquet_annotation read_parameters(hr_thrift *in, hr_thrift_field choice)
{
    hr_parquet_meaning meaning =
        (size_t)choice.id < HR_COUNT(logical_types) ? logical_types[choice.id] : HR_MEANS_NOTHING;
    hr_parquet_annotation found = {meaning, 0};
    for (hr_thrift_field field = hr_thrift_enter(in, choice); hr_thrift_next(in, &field);) {
        if (field.id == 1 && (meaning == HR_MEANS_DECIMAL || meaning == HR_MEANS_SIGNED))
            found.detail = hr_thrift_int32(in, field);
        else if (field.id == 2 && meaning == HR_MEANS_SIGNED)
            found.meaning = hr_thrift_bool(in, field) ? HR_MEANS_SIGNED : HR_MEANS_UNSIGNED;
        else if (field.id == 2 && (meaning == HR_MEANS_TIME || meaning == HR_MEANS_TIMESTAMP))
            found.detail = read_digits(in, field);
        else
            hr_thrift_skip(in, field);
    }
    return found;
}

static hr_parquet_element read_element(hr_thrift *in)
{
    hr_parquet_element element = {.type = -1};
    int32_t repetition = REQUIRED, converted = -1, scale = 0;
    bool has_logical_type = false;
    for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: element.type = hr_thrift_int32(in, field); break;
        case 2: element.length = hr_thrift_int32(in, field); break;
        case 3: repetition = hr_thrift_int32(in, field); break;
        case 4: element.name = hr_thrift_bytes(in, field); break;
        case 5: element.children = hr_thrift_int32(in, field); break;
        case 6: converted = hr_thrift_int32(in, field); break;
        case 7: scale = hr_thrift_int32(in, field); break;
        case 10:
            has_logical_type = true;
            for (hr_thrift_field choice = hr_thrift_enter(in, field); hr_thrift_next(in, &choice);)
                element.annotation = read_parameters(in, choice);
            break;
        default: hr_thrift_skip(in, field);
        }
    }
    if (!has_logical_type && (size_t)converted < HR_COUNT(converted_types)) {
        element.annotation = converted_types[converted];
        if (element.annotation.meaning == HR_MEANS_DECIMAL) element.annotation.detail = scale;
    }
    element.is_optional = repetition == OPTIONAL;
    element.is_repeated = repetition == REPEATED;
    if (!element.name.data || element.children < 0 || (uint32_t)repetition > REPEATED)
        hr_thrift_fail(in);
    return element;
}

typedef struct tree {
    hr_parquet_element *next, *end;
    int leaves;
    size_t path_bytes;
    hr_error *err;
} tree;

static hr_status malformed(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the schema in its Parquet footer is malformed");
}

/* Links the children of `parent`, which come next. */
static hr_status link_children(tree *self, hr_parquet_element *parent, int depth, size_t path_size)
{
    for (int32_t i = 0; i < parent->children; i++) {
        if (self->next == self->end) return malformed(self->err);
        if (depth == HR_PARQUET_MAX_DEPTH)
            return hr_fail(self->err, HR_EDATA, "its schema is nested more than %d deep",
                           HR_PARQUET_MAX_DEPTH);
        hr_parquet_element *child = self->next++;
        self->path_bytes += path_size + child->name.size;
        if (self->path_bytes > HR_PARQUET_MAX_PATH_BYTES)
            return hr_fail(self->err, HR_EDATA, "the names of its columns take more than %d MiB",
                           HR_PARQUET_MAX_PATH_BYTES >> 20);
        child->definition = parent->definition + (child->is_optional || child->is_repeated);
        child->leaf = !child->children && child->type != -1 ? self->leaves++ : -1;
        hr_status rc = link_children(self, child, depth + 1, path_size + child->name.size + 1);
        if (rc) return rc;
    }
    parent->next = self->next;
    return HR_OK;
}

hr_status hr_parquet_elements_read(hr_thrift *in, hr_thrift_field field, hr_buf *elements,
                                   int *leaves, hr_error *err)
{
    size_t count = hr_thrift_structs(in, field);
    if (count > HR_PARQUET_MAX_ELEMENTS)
        return hr_fail(err, HR_EDATA, "its schema has more than %d columns and groups",
                       HR_PARQUET_MAX_ELEMENTS);
    hr_parquet_element *root = hr_buf_extend(elements, count * sizeof *root);
    if (!root) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) root[i] = read_element(in);
    if (!count || in->failed) return malformed(err);
    root->leaf = -1;
    tree self = {.next = root + 1, .end = root + count, .err = err};
    hr_status rc = link_children(&self, root, 0, 0);
    *leaves = self.leaves;
    return rc || self.next == self.end ? rc : malformed(err);
}
