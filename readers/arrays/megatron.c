/* Megatron's token files: NAME.bin holds the tokens, and NAME.idx says where each sequence is. */
#include "io/files/paths.h"
#include "readers/arrays/megatron_index.h"
#include "readers/common/idx_sidecar.h"
#include "readers/common/row_files.h"

#include <inttypes.h>

typedef struct index_file {
    const char *path;
    hr_file *file;
    hr_dtype dtype;
    int64_t sequences;
} index_file;

typedef struct megatron_source {
    hr_row_files rows;
    bool documents;
    index_file *indexes; /* by file */
    hr_field field;
} megatron_source;

static hr_status read_header(index_file *index, int64_t *documents, hr_error *err)
{
    uint8_t header[HR_MEGATRON_HEADER] = {0};
    uint64_t size = (uint64_t)hr_file_size(index->file);
    hr_status rc = hr_file_read(index->file, 0, header, HR_MIN(size, HR_MEGATRON_HEADER), err);
    if (rc) return rc;
    if (memcmp(header, HR_MEGATRON_MAGIC, sizeof HR_MEGATRON_MAGIC) != 0 ||
        hr_load_le64(header + 9) != 1)
        return hr_fail(err, HR_EDATA, "%s is no Megatron index of version 1", index->path);
    uint64_t sequences = hr_load_le64(header + 18), boundaries = hr_load_le64(header + 26);
    if (sequences > size || boundaries > size ||
        HR_MEGATRON_HEADER + 12 * sequences + 8 * boundaries > size)
        return hr_fail(err, HR_EDATA, "its index %s is cut off", index->path);
    uint8_t type = header[17];
    if (!hr_megatron_type(type))
        return hr_fail(err, HR_EDATA, "its index %s has the token type %d, which is no integer",
                       index->path, type);
    index->dtype = hr_megatron_type(type);
    index->sequences = (int64_t)sequences;
    *documents = HR_MAX((int64_t)boundaries - 1, 0);
    return HR_OK;
}

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    (void)head;
    megatron_source *self = (megatron_source *)source;
    index_file *index = &self->indexes[file];
    int64_t documents = 0;
    hr_status rc = hr_file_open(source->filesystem, index->path, true, &index->file, err);
    rc = rc ? hr_bad_if_unreadable(source->filesystem, index->path, rc, err)
            : read_header(index, &documents, err);
    self->rows.files[file].rows = self->documents ? documents : index->sequences;
    return rc;
}

static hr_status corrupt(const index_file *index, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "its entry in %s is corrupt", index->path);
}

/* Where a sequence starts and ends, in bytes. */
static hr_status find_sequence(const index_file *index, int64_t number, int64_t range[2],
                               hr_error *err)
{
    int32_t length = 0;
    if (number < 0 || number >= index->sequences) return corrupt(index, err);
    hr_status rc = hr_file_read(index->file, HR_MEGATRON_HEADER + 4 * number, &length, 4, err);
    if (!rc)
        rc = hr_file_read(index->file, HR_MEGATRON_HEADER + 4 * index->sequences + 8 * number,
                          range, 8, err);
    if (rc) return rc;
    if (length < 0 || range[0] < 0 || range[0] > INT64_MAX / 2) return corrupt(index, err);
    range[1] = range[0] + length * (int64_t)hr_item_size(index->dtype);
    return HR_OK;
}

static hr_status find_document(const index_file *index, int64_t number, int64_t range[2],
                               hr_error *err)
{
    int64_t bounds[2], last[2] = {0};
    hr_status rc =
        hr_file_read(index->file, HR_MEGATRON_HEADER + 12 * index->sequences + 8 * number, bounds,
                     sizeof bounds, err);
    if (rc || bounds[0] == bounds[1]) return rc;
    rc = bounds[0] < bounds[1] ? find_sequence(index, bounds[0], range, err) : corrupt(index, err);
    if (!rc) rc = find_sequence(index, bounds[1] - 1, last, err);
    range[1] = last[1];
    return !rc && range[1] < range[0] ? corrupt(index, err) : rc;
}

static hr_status read_tokens(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const megatron_source *self = (megatron_source *)source;
    int64_t file, row, range[2] = {0};
    hr_status rc = hr_row_files_find(&self->rows, record, &file, &row, err);
    if (!rc)
        rc = (self->documents ? find_document : find_sequence)(&self->indexes[file], row, range,
                                                               err);
    if (rc) return rc;
    int64_t size = range[1] - range[0], length = size / (int64_t)hr_item_size(self->field.dtype);
    if (range[1] > hr_file_size(self->rows.inputs.items[file].file))
        return hr_fail(err, HR_EDATA, "the file is cut off: its index reaches to offset %" PRId64,
                       range[1]);
    rc = hr_row_files_check_size(&self->rows, (uint64_t)size, err);
    return rc ? rc : hr_row_files_fetch(&self->rows, file, range[0], sample, slot, &length, err);
}

static void close_megatron(hr_source *source)
{
    megatron_source *self = (megatron_source *)source;
    for (int64_t i = 0; i < self->rows.inputs.count; i++) hr_file_close(self->indexes[i].file);
    hr_row_files_close(source);
}

static hr_status declare_field(megatron_source *self, hr_error *err)
{
    self->field = (hr_field){"data", 0, 1, {HR_VARIES}, 1};
    for (int64_t i = 0; i < self->rows.inputs.count; i++) {
        const index_file *index = &self->indexes[i];
        if (self->rows.inputs.items[i].problem) continue;
        if (self->field.dtype && index->dtype != self->field.dtype)
            return hr_fail(err, HR_EDATA, "%s: has tokens of %s, but the files before it of %s",
                           index->path, hr_dtype_name(index->dtype),
                           hr_dtype_name(self->field.dtype));
        self->field.dtype = index->dtype;
    }
    self->rows.source.fields = &self->field;
    self->rows.source.field_count = 1;
    return HR_OK;
}

static hr_status open_megatron(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_tokens, .locate = hr_row_files_locate, .close = close_megatron};
    megatron_source *self = (megatron_source *)source;
    source->ops = &ops;
    hr_source_request data;
    hr_status rc = hr_request_data_files(request, "bin", &source->arena, &data, err);
    if (rc) return rc;
    self->indexes = hr_arena_calloc(&source->arena, data.path_count, sizeof *self->indexes);
    if (!self->indexes) return hr_no_memory(err);
    for (size_t i = 0; i < data.path_count; i++) {
        self->indexes[i].path = hr_sidecar_path(data.paths[i].path, "idx", &source->arena);
        if (!self->indexes[i].path) return hr_no_memory(err);
    }
    rc = hr_row_files_open(&self->rows, &data, examine, err);
    return rc ? rc : declare_field(self, err);
}

static hr_match sniff(const hr_candidate *file)
{
    bool data = hr_has_extension(file->path, "bin") &&
                hr_sidecar_starts_with(file->filesystem, file->path, "idx", HR_MEGATRON_MAGIC,
                                       sizeof HR_MEGATRON_MAGIC);
    return data || hr_starts_with(file->head, HR_MEGATRON_MAGIC, sizeof HR_MEGATRON_MAGIC)
               ? HR_MATCH_MAGIC
               : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "documents",
     .help = "Join the sequences of each document into one record",
     .type = HR_OPT_BOOL,
     .offset = offsetof(megatron_source, documents),
     .def = "false"},
    {0},
};

const hr_format hr_format_megatron = {
    .name = "megatron",
    .help = "The sequences of Megatron's .bin and .idx files, as a ragged `data`",
    .options = options,
    .source_size = sizeof(megatron_source),
    .common_extensions = "bin",
    .sidecars = "idx|bin",
    .holds_records = true,
    .sniff = sniff,
    .open = open_megatron,
};
