/* Arrays, a record per index of their first dimension: .npy, IDX and records of a fixed size. */
#include "readers/common/array_rows.h"
#include "readers/common/row_files.h"

#include <inttypes.h>

typedef struct mmap_source {
    hr_row_files rows;
    int64_t record_bytes, header_bytes;
    hr_dtype dtype;
    hr_ints shape;
    bool raw;
    hr_field field;
    hr_array_header *headers; /* by file */
} mmap_source;

static hr_status count_rows(mmap_source *self, int64_t file, hr_error *err)
{
    const hr_array_header *header = &self->headers[file];
    hr_row_file *rows = &self->rows.files[file];
    int64_t present = hr_file_size(self->rows.inputs.items[file].file) - header->start;
    int64_t claimed = header->rank ? header->shape[0] : 1, bytes = (int64_t)header->bytes;
    if (claimed && !bytes)
        return hr_fail(err, HR_EDATA, "the rows of shape %s hold no elements",
                       hr_shape_text(header->shape, header->rank).text);
    /* The limit holds also if there is no row, since a batch reserves room for some. */
    hr_field field = hr_array_row_field(header);
    size_t size;
    if (!hr_field_is_fixed(&field, &size)) return hr_fail(err, HR_EDATA, "the rows are too large");
    hr_status rc = hr_row_files_check_size(&self->rows, size, err);
    rows->start = header->start;
    rows->rows = claimed;
    if (rc || present == bytes) return rc;
    if (present > bytes)
        return hr_row_files_end_badly(&self->rows, file, err, "%" PRId64 " bytes follow the array",
                                      present - bytes);
    int64_t item = (int64_t)hr_item_size(header->dtype);
    rows->rows = header->column_major ? HR_MAX(claimed - (bytes - present + item - 1) / item, 0)
                                      : present / (int64_t)HR_MAX(size, 1);
    return hr_row_files_end_badly(
        &self->rows, file, err, "the file is cut off: it holds %" PRId64 " of its %" PRId64 " rows",
        rows->rows, claimed);
}

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    (void)head;
    mmap_source *self = (mmap_source *)source;
    hr_input *input = &self->rows.inputs.items[file];
    hr_array_header *header = &self->headers[file];
    hr_status rc = hr_row_files_inflate(&self->rows, file, self->raw, err);
    if (rc) return rc;
    if (self->raw)
        return hr_row_files_fill_file(&self->rows, file, self->header_bytes, self->record_bytes,
                                      err);
    rc = hr_array_header_read(input->file, header, err);
    if (!rc && !header->found)
        return hr_fail(err, HR_EDATA,
                       "the file is neither .npy nor IDX; for raw records, give "
                       "mmap(record_bytes=N)");
    header->column_major &= header->rank > 1;
    if (!rc && header->column_major && !hr_file_memory(input->file)) {
        /* Each element of a row lies elsewhere, which is too many reads. */
        hr_file_close(input->file);
        rc = hr_file_open(source->filesystem, input->path, true, &input->file, err);
    }
    return rc ? rc : count_rows(self, file, err);
}

static hr_status read_row(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                          hr_error *err)
{
    const mmap_source *self = (mmap_source *)source;
    int64_t file, row;
    hr_status rc = hr_row_files_find(&self->rows, record, &file, &row, err);
    if (rc) return rc;
    const hr_array_header *header = &self->headers[file];
    if (header->big_endian || header->column_major)
        return hr_array_read_row(self->rows.inputs.items[file].file, header, row, sample, slot,
                                 err);
    int64_t offset = self->rows.files[file].start + row * self->record_bytes;
    return hr_row_files_fetch(&self->rows, file, offset, sample, slot, NULL, err);
}

static hr_status describe_raw(mmap_source *self, hr_error *err)
{
    hr_field *field = &self->field;
    *field = (hr_field){"data", self->dtype ? self->dtype : HR_UINT8, 1, {0}, 0};
    field->shape[0] = self->record_bytes / (int64_t)hr_item_size(field->dtype);
    if (self->shape.count >= HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "mmap: shape has over %d dimensions", HR_MAX_RANK - 1);
    if (self->shape.items) {
        field->rank = (int)self->shape.count;
        memcpy(field->shape, self->shape.items, self->shape.count * sizeof *field->shape);
    } else if (!self->record_bytes) {
        return hr_fail(err, HR_EINVAL, "mmap: raw records need record_bytes or shape");
    }
    size_t bytes;
    if (!hr_field_is_fixed(field, &bytes))
        return hr_fail(err, HR_EINVAL, "mmap: the shape is too large");
    if (self->record_bytes && self->record_bytes != (int64_t)bytes)
        return hr_fail(err, HR_EINVAL, "mmap: %s has %zu bytes, but record_bytes is %" PRId64,
                       hr_field_text(field).text, bytes, self->record_bytes);
    self->record_bytes = (int64_t)bytes;
    return HR_OK;
}

static hr_status describe_arrays(mmap_source *self, hr_error *err)
{
    const hr_input *first = NULL;
    for (int64_t i = 0; i < self->rows.inputs.count; i++) {
        const hr_input *input = &self->rows.inputs.items[i];
        if (input->problem) continue;
        hr_field field = hr_array_row_field(&self->headers[i]);
        if (!first) {
            first = input;
            self->field = field;
        }
        if (field.dtype != self->field.dtype || field.rank != self->field.rank ||
            memcmp(field.shape, self->field.shape, sizeof field.shape) != 0)
            return hr_fail(err, HR_EDATA,
                           "%s: has rows of %s, but %s has %s; to read files side by side, give "
                           "each as a source, with `names`",
                           input->path, hr_field_text(&field).text, first->path,
                           hr_field_text(&self->field).text);
    }
    size_t bytes = 0;
    hr_field_is_fixed(&self->field, &bytes);
    self->record_bytes = (int64_t)bytes;
    return HR_OK;
}

static hr_status open_mmap(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_row, .locate = hr_row_files_locate, .close = hr_row_files_close};
    mmap_source *self = (mmap_source *)source;
    source->ops = &ops;
    source->fields = &self->field;
    source->field_count = 1;
    self->raw = self->record_bytes || self->header_bytes || self->dtype || self->shape.items;
    self->headers = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->headers);
    if (!self->headers) return hr_no_memory(err);
    hr_status rc = self->raw ? describe_raw(self, err) : HR_OK;
    if (!rc) rc = hr_row_files_open(&self->rows, request, examine, err);
    return rc || self->raw ? rc : describe_arrays(self, err);
}

static hr_match sniff(const hr_candidate *file)
{
    return hr_is_npy(file->head) || hr_is_idx(file->head) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "record_bytes",
     .help = "The size of raw records",
     .type = HR_OPT_INT,
     .offset = offsetof(mmap_source, record_bytes),
     .min = 1,
     .max = 0x1p62,
     .flags = HR_POSITIONAL},
    {.name = "dtype",
     .help = "The type in raw records (uint8)",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(mmap_source, dtype)},
    {.name = "shape",
     .help = "The shape of a raw record, in place of record_bytes",
     .type = HR_OPT_INTS,
     .offset = offsetof(mmap_source, shape),
     .min = 1,
     .max = 0x1p62},
    {.name = "header_bytes",
     .help = "What precedes the raw records in each file",
     .type = HR_OPT_INT,
     .offset = offsetof(mmap_source, header_bytes),
     .def = "0",
     .max = 0x1p62},
    {0},
};

const hr_format hr_format_mmap = {
    .name = "mmap",
    .help = "The rows of .npy and IDX arrays, or raw records of one size, as a typed `data`",
    .options = options,
    .source_size = sizeof(mmap_source),
    .extensions = "npy|idx1|idx2|idx3|idx4|raw",
    .common_extensions = "bin",
    .sniff = sniff,
    .open = open_mmap,
};
