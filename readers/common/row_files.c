#include "readers/common/row_files.h"

#include "core/base/search.h"
#include "io/files/paths.h"

#include <inttypes.h>
#include <stdio.h>

hr_status hr_row_files_open(hr_row_files *self, const hr_source_request *request,
                            hr_examine_fn examine, hr_error *err)
{
    hr_source *source = &self->source;
    source->access = HR_ADDRESSABLE;
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    self->first_row = hr_arena_calloc(&source->arena, request->path_count + 1, sizeof(int64_t));
    if (!self->files || !self->first_row) return hr_no_memory(err);
    hr_status rc = hr_inputs_open(&self->inputs, source, request,
                                  request->buffer_type != HR_BUFFER_READ, examine, err);
    if (rc) return rc;
    for (int64_t i = 0; i < self->inputs.count; i++) {
        hr_row_file *file = &self->files[i];
        bool problem = self->inputs.items[i].problem;
        if (problem) file->rows = 0;
        self->first_row[i + 1] = self->first_row[i] + file->rows + (problem || file->tail);
    }
    source->count = self->first_row[self->inputs.count];
    return HR_OK;
}

void hr_row_files_close(hr_source *source)
{
    hr_row_files *self = (hr_row_files *)source;
    for (int64_t i = 0; i < self->inputs.count; i++) hr_free(self->files[i].tail);
    hr_inputs_close(&self->inputs);
}

void hr_row_files_locate(hr_source *source, const hr_record *record, bool as_key,
                         hr_location *location)
{
    const hr_row_files *self = (hr_row_files *)source;
    int64_t file = hr_range_of(self->first_row, self->inputs.count, record->offset);
    const hr_input *input = &self->inputs.items[file];
    if (input->problem)
        snprintf(location->text, sizeof location->text, "%s", input->path);
    else
        snprintf(location->text, sizeof location->text, "%s:%s%" PRId64, input->path,
                 as_key ? "" : " record ", record->offset - self->first_row[file]);
}

hr_status hr_row_files_inflate(hr_row_files *self, int64_t file, bool raw, hr_error *err)
{
    hr_input *input = &self->inputs.items[file];
    bool may_be_chance = input->compression <= HR_ZSTD;
    if (raw && may_be_chance && !hr_extension_of(input->path).compressed)
        input->compression = HR_PLAIN;
    hr_error why;
    hr_status rc = hr_input_inflate(input, &why);
    if (rc == HR_EDATA && hr_file_size(input->file))
        return hr_row_files_end_badly(self, file, err, "%s", why.message);
    return rc ? hr_error_copy(err, &why) : HR_OK;
}

hr_status hr_row_files_end_badly(hr_row_files *self, int64_t file, hr_error *err,
                                 const char *format, ...)
{
    hr_error **tail = &self->files[file].tail;
    if (*tail) return HR_OK;
    *tail = hr_malloc(sizeof **tail);
    if (!*tail) return hr_no_memory(err);
    va_list args;
    va_start(args, format);
    hr_error_vset(*tail, HR_EDATA, format, args);
    va_end(args);
    return HR_OK;
}

hr_status hr_row_files_check_size(const hr_row_files *self, uint64_t size, hr_error *err)
{
    if (size <= (uint64_t)self->source.max_record_bytes) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "a record of %" PRIu64 " bytes is longer than max_record_bytes (%" PRId64 ")",
                   size, self->source.max_record_bytes);
}

hr_status hr_row_files_fill_file(hr_row_files *self, int64_t file, int64_t start, int64_t size,
                                 hr_error *err)
{
    int64_t bytes = hr_file_size(self->inputs.items[file].file) - start;
    if (bytes < 0) return hr_fail(err, HR_EDATA, "the file ends inside its header");
    self->files[file].start = start;
    self->files[file].rows = bytes / size;
    hr_status rc = hr_row_files_check_size(self, (uint64_t)size, err);
    if (rc || bytes % size == 0) return rc;
    return hr_row_files_end_badly(self, file, err,
                                  "the file is cut off after %" PRId64 " of this record's %" PRId64
                                  " bytes, or its records have another size",
                                  bytes % size, size);
}

hr_status hr_row_files_find(const hr_row_files *self, const hr_record *record, int64_t *file,
                            int64_t *row, hr_error *err)
{
    *file = hr_range_of(self->first_row, self->inputs.count, record->offset);
    *row = record->offset - self->first_row[*file];
    if (*row < self->files[*file].rows) return HR_OK;
    const hr_error *problem = self->inputs.items[*file].problem;
    return hr_error_copy(err, problem ? problem : self->files[*file].tail);
}

hr_status hr_row_files_fetch(const hr_row_files *self, int64_t file, int64_t offset,
                             hr_sample *sample, int slot, const int64_t *shape, hr_error *err)
{
    hr_file *bytes = self->inputs.items[file].file;
    const uint8_t *memory = hr_file_memory(bytes);
    if (memory) {
        hr_sample_view(sample, slot, memory + offset, shape);
        return HR_OK;
    }
    void *into = hr_sample_output(sample, slot, shape);
    if (!into) return hr_no_memory(err);
    return hr_file_read(bytes, offset, into, hr_sample_input(sample, slot)->size, err);
}
