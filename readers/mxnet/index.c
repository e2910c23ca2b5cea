/* The records of .rec files in the order of their .idx files, whose lines are "KEY OFFSET". */
#include "core/base/number.h"
#include "core/base/search.h"
#include "core/base/span.h"
#include "readers/common/idx_sidecar.h"
#include "readers/mxnet/mxnet.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct entry {
    int64_t key, offset;
} entry;

static const hr_input *input_of(const hr_mxnet *self, int64_t index)
{
    const hr_inputs *inputs = &self->framed.inputs;
    return &inputs->items[hr_range_of(self->framed.first_part, inputs->count, index)];
}

hr_status hr_mxnet_fetch(const hr_mxnet *self, int64_t index, hr_arena *arena, hr_bytes *record,
                         hr_error *err)
{
    const hr_input *input = input_of(self, index);
    if (input->problem) return hr_error_copy(err, input->problem);
    int64_t offset = HR_BUF_ITEMS(self->entries, entry)[index].offset;
    uint64_t left = (uint64_t)HR_MAX(hr_file_size(input->file) - offset, 0);
    const uint8_t *memory = hr_file_memory(input->file);
    *record = memory && left ? (hr_bytes){memory + offset, left} : (hr_bytes){0};
    uint64_t length = hr_mxnet_length(*record);
    while (length > record->size && length <= left &&
           length <= (uint64_t)self->framed.source.max_record_bytes) {
        size_t size = HR_MIN(HR_MAX(length, 2 * record->size), left);
        uint8_t *room = hr_arena_alloc(arena, size);
        hr_status rc =
            room ? hr_file_read(input->file, offset, room, size, err) : hr_no_memory(err);
        if (rc) return rc;
        *record = (hr_bytes){room, size};
        length = hr_mxnet_length(*record);
    }
    record->size = length;
    if (!length) return hr_fail(err, HR_EDATA, "no valid MXNet record starts here");
    if (length > left) return hr_fail(err, HR_EDATA, "the file is cut off");
    if (length <= (uint64_t)self->framed.source.max_record_bytes) return HR_OK;
    return hr_fail(err, HR_EDATA, "the record is longer than max_record_bytes (%" PRId64 ")",
                   self->framed.source.max_record_bytes);
}

static hr_status read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const hr_mxnet *self = (hr_mxnet *)source;
    hr_bytes bytes = {0};
    hr_status rc = hr_mxnet_fetch(self, record->offset, &sample->scratch, &bytes, err);
    return rc ? rc : hr_mxnet_unpack(self, bytes, sample, slot, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const hr_mxnet *self = (hr_mxnet *)source;
    const hr_input *input = input_of(self, record->offset);
    const entry *found = &HR_BUF_ITEMS(self->entries, entry)[record->offset];
    if (input->problem)
        snprintf(location->text, sizeof location->text, "%s", input->path);
    else
        snprintf(location->text, sizeof location->text, "%s:%s%" PRId64, input->path,
                 as_key ? "" : " offset ", as_key ? found->key : found->offset);
}

static void close_indexed(hr_source *source)
{
    hr_buf_free(&((hr_mxnet *)source)->entries);
    hr_framed_close(source);
}

static bool parse_entry(hr_bytes line, entry *into)
{
    size_t length = 0;
    while (length < line.size && !hr_is_space(line.data[length])) length++;
    hr_bytes offset = hr_trim((hr_bytes){line.data + length, line.size - length});
    return hr_parse_int64((const char *)line.data, length, &into->key) &&
           hr_parse_int64((const char *)offset.data, offset.size, &into->offset) &&
           into->offset >= 0;
}

static hr_status add_index(hr_mxnet *self, const char *data_path, hr_error *err)
{
    const char *path = hr_sidecar_path(data_path, "idx", &self->framed.source.arena);
    hr_buf text = {0};
    hr_status rc = path ? hr_read_whole(self->framed.source.filesystem, path, INT64_MAX, &text, err)
                        : hr_no_memory(err);
    for (size_t at = 0, number = 1; !rc && at < text.size; number++) {
        const uint8_t *end = memchr(text.data + at, '\n', text.size - at);
        size_t length = end ? (size_t)(end - text.data) - at : text.size - at;
        hr_bytes line = hr_trim((hr_bytes){text.data + at, length});
        entry next;
        at += length + 1;
        if (!line.size) continue;
        if (!parse_entry(line, &next))
            rc = hr_fail(err, HR_EDATA, "%s:%zu: %s is not a key and an offset", path, number,
                         hr_quote(line.data, line.size).text);
        else if (!hr_buf_append(&self->entries, &next, sizeof next))
            rc = hr_no_memory(err);
    }
    hr_buf_free(&text);
    return rc;
}

hr_status hr_mxnet_open_indexed(hr_mxnet *self, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_record, .locate = locate, .close = close_indexed};
    hr_source *source = &self->framed.source;
    source->ops = &ops;
    source->access = HR_ADDRESSABLE;
    int64_t *first = hr_arena_calloc(&source->arena, request->path_count + 1, sizeof *first);
    if (!first) return hr_no_memory(err);
    self->framed.first_part = first;
    hr_status rc = hr_inputs_open(&self->framed.inputs, source, request,
                                  request->buffer_type == HR_BUFFER_MMAP, NULL, err);
    for (size_t i = 0; i < request->path_count && !rc; i++) {
        rc = add_index(self, request->paths[i].path, err);
        source->count = first[i + 1] = (int64_t)HR_BUF_COUNT(self->entries, entry);
    }
    return rc;
}
