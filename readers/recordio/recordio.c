#include "readers/recordio/recordio.h"

#include "core/base/search.h"
#include "core/media/unread.h"
#include "core/source/cursor.h"
#include "io/streams/checksum.h"
#include "io/streams/snappy.h"

#include <inttypes.h>
#include <stdio.h>

/* Frozen: plain chunks join into blocks up to this size, and a shuffle's order depends on those. */
#define LARGEST_JOINED_BLOCK ((int64_t)256 << 10)
/* Searching for chunks reads so much at once, since that costs little more than one header. */
#define SEARCH_BYTES ((size_t)64 << 10)
/* After a smaller chunk, the next headers are likely to lie within one such read. */
#define SMALL_CHUNK_BYTES 2048
/* Frozen: it decides how many bad records a damaged chunk stands for. No checksum covers a chunk's
 * count, so a larger one is believed only once it is checked. */
#define MOST_TRUSTED_RECORDS 65536u
/* How far a compressed chunk may exceed max_record_bytes: twice what Go's writer puts in one. */
#define CHUNK_ALLOWANCE ((int64_t)64 << 20)

/* Fluid and Go order the words differently. Go's payload size stands where Fluid's compressor does,
 * and is never so small. */
bool hr_chunk_parse(hr_bytes bytes, hr_chunk *header)
{
    if (bytes.size < HR_CHUNK_HEADER || !hr_starts_with(bytes, HR_CHUNK_MAGIC, 4)) return false;
    uint32_t word[5];
    memcpy(word, bytes.data, sizeof word);
    *header = word[3] <= HR_CHUNK_GZIP ? (hr_chunk){word[1], word[2], word[3], word[4]}
                                       : (hr_chunk){word[4], word[1], word[2], word[3]};
    return header->compressor <= HR_CHUNK_GZIP;
}

static hr_status inflate_chunk(const hr_recordio *self, const hr_chunk *header, hr_bytes *payload,
                               hr_block *block, hr_error *err)
{
    size_t limit = (size_t)self->source.max_record_bytes + CHUNK_ALLOWANCE;
    hr_buf content = {0};
    hr_stream *stream = NULL;
    hr_status rc;
    if (header->compressor == HR_CHUNK_SNAPPY) {
        rc = hr_snappy_decode(*payload, limit, &content, err);
    } else {
        rc = hr_stream_open_bytes(*payload, HR_GZIP, &stream, err);
        if (!rc) rc = hr_stream_append(stream, limit, &content, err);
    }
    hr_stream_close(stream);
    hr_buf_free(&block->bytes);
    block->bytes = content;
    *payload = (hr_bytes){content.data, content.size};
    if (rc) return rc == HR_END ? HR_OK : rc;
    return hr_fail(err, HR_EDATA, "the chunk inflates to more than max_record_bytes (%" PRId64 ")",
                   self->source.max_record_bytes);
}

/* Adds all of a chunk's records, or none. They have the chunk's offset. */
static hr_status add_chunk(const hr_recordio *self, const hr_chunk *header, const uint8_t *stored,
                           int64_t offset, hr_block *block, hr_error *err)
{
    hr_bytes payload = {stored, header->size};
    if (hr_crc32(stored, header->size) != header->checksum)
        return hr_fail(err, HR_EDATA, "the chunk has a wrong checksum");
    hr_status rc = header->compressor ? inflate_chunk(self, header, &payload, block, err) : HR_OK;
    if (rc) return rc;
    size_t room = HR_MIN(header->records, payload.size / 4), count = 0, at = 0;
    uint32_t row = (uint32_t)hr_block_count(block);
    hr_record *records = hr_buf_room(&block->records, room * sizeof *records);
    if (!records) return hr_no_memory(err);
    while (count < room && at + 4 <= payload.size) {
        uint32_t size = hr_load_le32(payload.data + at);
        records[count++] = (hr_record){block, payload.data + at + 4, offset, size, row++};
        at += 4 + (size_t)size;
    }
    if (count != header->records || at != payload.size)
        return hr_fail(err, HR_EDATA, "the chunk does not hold the %" PRIu32 " records it claims",
                       header->records);
    block->records.size += count * sizeof *records;
    return HR_OK;
}

hr_status hr_recordio_load_range(const hr_recordio *self, const hr_input *input, int64_t offset,
                                 int64_t end, int64_t records, hr_block *block, hr_error *err)
{
    hr_bytes bytes = {.size = (size_t)(end - offset)};
    hr_status rc = hr_input_load(input, offset, bytes.size, block, &bytes.data, err);
    while (!rc && (int64_t)hr_block_count(block) < records) {
        int64_t left = records - (int64_t)hr_block_count(block);
        hr_chunk header;
        hr_error why;
        bool framed = hr_chunk_parse(bytes, &header);
        size_t size = framed ? HR_CHUNK_HEADER + (size_t)header.size : HR_CHUNK_HEADER;
        if (size > bytes.size && end == hr_file_size(input->file))
            rc = hr_fail(&why, HR_EDATA, "the file is cut off");
        else if (!framed || size > bytes.size || !header.records)
            rc = hr_fail(&why, HR_EDATA, "no valid RecordIO chunk starts here");
        else
            rc = add_chunk(self, &header, bytes.data + HR_CHUNK_HEADER, offset, block, &why);
        if (rc && rc != HR_EDATA) return hr_error_copy(err, &why);
        bool alone = !framed || size >= bytes.size || header.compressor || !header.records;
        if (rc)
            rc = hr_block_add_bad(block, alone ? left : HR_MIN(left, header.records), offset, &why,
                                  err);
        if (alone) break;
        bytes = (hr_bytes){bytes.data + size, bytes.size - size};
        offset += (int64_t)size;
    }
    return rc;
}

/* ---- Finding the chunks ---- */

typedef struct scan {
    const hr_recordio *source;
    const hr_input *input;
    hr_file_window window;
    hr_block *block; /* for checking a chunk */
} scan;

/* Whether a chunk starts at `offset`. One that leads to the next is believed, unless `strict`. */
static hr_status judge(scan *job, int64_t offset, bool strict, hr_chunk *header, bool *valid,
                       hr_error *err)
{
    hr_bytes bytes;
    int64_t size = hr_file_size(job->input->file);
    *valid = false;
    hr_status rc = hr_file_window_read(&job->window, offset, HR_CHUNK_HEADER, &bytes, err);
    if (rc || !hr_chunk_parse(bytes, header)) {
        *header = (hr_chunk){0};
        return rc;
    }
    int64_t end = offset + HR_CHUNK_HEADER + header->size;
    if (end > size || !header->records) return HR_OK;
    if (header->size <= 4 * LARGEST_JOINED_BLOCK) hr_file_expect_rest(job->input->file, end);
    job->window.read_bytes = header->size < SMALL_CHUNK_BYTES ? SEARCH_BYTES : HR_CHUNK_HEADER;
    rc = hr_file_window_read(&job->window, end, HR_CHUNK_HEADER, &bytes, err);
    if (rc) return rc;
    *valid = !strict && (end == size || hr_starts_with(bytes, HR_CHUNK_MAGIC, 4)) &&
             header->records <= MOST_TRUSTED_RECORDS &&
             (header->compressor || header->records <= header->size / 4);
    if (*valid) return HR_OK;
    hr_block_clear(job->block);
    rc = hr_recordio_load_range(job->source, job->input, offset, end, 1, job->block, err);
    *valid = !job->block->error;
    return rc;
}

/* Moves to the next valid chunk, or to the file's end. */
static hr_status skip_damage(scan *job, int64_t *offset, hr_error *err)
{
    for (bool valid = false; !valid;) {
        hr_bytes bytes;
        hr_chunk header;
        job->window.read_bytes = SEARCH_BYTES;
        *offset += 1;
        hr_status rc = hr_file_window_read(&job->window, *offset, HR_CHUNK_HEADER, &bytes, err);
        if (rc) return rc;
        if (bytes.size < HR_CHUNK_HEADER) {
            *offset = hr_file_size(job->input->file);
            break;
        }
        const uint8_t *magic = memmem(bytes.data, bytes.size, HR_CHUNK_MAGIC, 4);
        *offset += magic ? magic - bytes.data : (int64_t)bytes.size - 4;
        if (magic) rc = judge(job, *offset, true, &header, &valid, err);
        if (rc) return rc;
    }
    return HR_OK;
}

bool hr_recordio_add_part(hr_recordio *self, int64_t file, hr_recordio_part next, int64_t end,
                          bool joins)
{
    struct hr_recordio_file *its = &self->files[file];
    int64_t most = self->block_records ? self->block_records : INT64_MAX;
    if (joins && its->last_joins) {
        hr_recordio_part *last = HR_BUF_ITEMS(its->parts, hr_recordio_part) +
                                 HR_BUF_COUNT(its->parts, hr_recordio_part) - 1;
        if (last->records + next.records <= most && end - last->offset <= LARGEST_JOINED_BLOCK) {
            last->records += next.records;
            return true;
        }
    }
    its->last_joins = joins;
    return hr_buf_append(&its->parts, &next, sizeof next);
}

static hr_status scan_chunks(scan *job, hr_recordio *self, int64_t file, hr_error *err)
{
    for (int64_t offset = 0; offset < hr_file_size(job->input->file);) {
        hr_chunk header;
        bool valid;
        hr_status rc = judge(job, offset, false, &header, &valid, err);
        hr_recordio_part next = {offset, header.records};
        if (!rc && valid)
            offset += HR_CHUNK_HEADER + (int64_t)header.size;
        else if (!rc)
            rc = skip_damage(job, &offset, err);
        if (rc) return rc;
        if (!valid &&
            (!next.records || next.records > HR_MIN(header.size / 4, MOST_TRUSTED_RECORDS)))
            next.records = 1;
        if (!hr_recordio_add_part(self, file, next, offset, valid && !header.compressor))
            return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_recordio_find_parts(hr_recordio *self, int64_t file, hr_error *err)
{
    const hr_input *input = &self->inputs.items[file];
    if (input->problem) return HR_OK;
    self->files[file].parts.size = 0;
    self->files[file].last_joins = false;
    scan job = {self, input, {.file = input->file}, hr_block_create()};
    hr_status rc = job.block ? scan_chunks(&job, self, file, err) : hr_no_memory(err);
    hr_block_release(job.block);
    hr_buf_free(&job.window.buffer);
    return rc;
}

hr_status hr_recordio_load_part(const hr_recordio *self, int64_t file, int64_t number,
                                hr_block *block, hr_error *err)
{
    const hr_input *input = &self->inputs.items[file];
    const hr_buf *parts = &self->files[file].parts;
    const hr_recordio_part *at = HR_BUF_ITEMS(*parts, hr_recordio_part) + number;
    bool last = (size_t)number + 1 == HR_BUF_COUNT(*parts, hr_recordio_part);
    int64_t end = last ? hr_file_size(input->file) : at[1].offset;
    if (end - at->offset > LARGEST_JOINED_BLOCK) {
        /* A damaged range can be of any length, and its start tells what is wrong. */
        uint8_t start[HR_CHUNK_HEADER];
        hr_chunk header;
        hr_status rc = hr_file_read(input->file, at->offset, start, sizeof start, err);
        if (rc) return rc;
        if (!hr_chunk_parse((hr_bytes){start, sizeof start}, &header)) header.size = 0;
        end = HR_MIN(end, at->offset + HR_CHUNK_HEADER + (int64_t)header.size);
    }
    return hr_recordio_load_range(self, input, at->offset, end, at->records, block, err);
}

/* ---- The source ---- */

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    hr_recordio *self = (hr_recordio *)source;
    if (self->inputs.items[file].compression && !hr_starts_with(head, HR_CHUNK_MAGIC, 4))
        return hr_fail(err, HR_EDATA, "the file is compressed as a whole; decompress it first");
    hr_chunk first;
    if (hr_chunk_parse(head, &first) && first.compressor && first.records > 1)
        self->files[file].shared_bytes = first.size;
    return HR_OK;
}

static hr_status load(hr_source *source, int64_t index, hr_block *block, hr_error *err)
{
    const hr_recordio *self = (hr_recordio *)source;
    int64_t file = hr_range_of(self->first_part, self->inputs.count, index);
    block->file = file;
    const hr_input *input = &self->inputs.items[file];
    block->first_in_file = source->first_index[index] - source->first_index[self->first_part[file]];
    if (input->problem) return hr_block_add_bad(block, 1, 0, input->problem, err);
    if (!hr_file_size(input->file)) return HR_OK;
    return hr_recordio_load_part(self, file, index - self->first_part[file], block, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const hr_input *input = &((hr_recordio *)source)->inputs.items[record->block->file];
    int64_t number = record->block->first_in_file + record->row;
    if (input->problem)
        snprintf(location->text, sizeof location->text, "%s", input->path);
    else if (as_key)
        snprintf(location->text, sizeof location->text, "%s:%" PRId64, input->path, number);
    else
        snprintf(location->text, sizeof location->text,
                 "%s: record %" PRId64 ", %sat offset %" PRId64, input->path, number,
                 source->indexing ? "" : "in the chunk ", record->offset);
}

static void close_recordio(hr_source *source)
{
    hr_recordio *self = (hr_recordio *)source;
    for (int64_t i = 0; i < self->inputs.count; i++) hr_buf_free(&self->files[i].parts);
    hr_inputs_close(&self->inputs);
}

static hr_status number_records(hr_recordio *self, hr_error *err)
{
    hr_source *source = &self->source;
    for (int64_t i = 0; i < self->inputs.count; i++) {
        source->parts += (int64_t)HR_MAX(HR_BUF_COUNT(self->files[i].parts, hr_recordio_part), 1);
        self->first_part[i + 1] = source->parts;
    }
    int64_t *first = hr_arena_calloc(&source->arena, (size_t)source->parts + 1, sizeof *first);
    if (!first) return hr_no_memory(err);
    source->first_index = first;
    for (int64_t i = 0; i < self->inputs.count; i++) {
        const hr_recordio_part *parts = HR_BUF_ITEMS(self->files[i].parts, hr_recordio_part);
        for (int64_t p = 0; p < self->first_part[i + 1] - self->first_part[i]; p++, first++)
            first[1] =
                first[0] + (parts ? parts[p].records : self->inputs.items[i].problem != NULL);
    }
    source->count = *first;
    return HR_OK;
}

/* Paddle's own datasets were published like this. */
static hr_status note_pickles(hr_source *source, hr_buf *notes, hr_error *err)
{
    hr_cursor cursor = {.source = source};
    hr_record first;
    hr_status rc = hr_cursor_next(&cursor, &first, err);
    if (!rc && first.data && hr_starts_pickle((hr_bytes){first.data, first.size}) &&
        !hr_buf_printf(notes, "the records are pickled objects, which " HR_PICKLE_ADVICE "\n"))
        rc = hr_no_memory(err);
    hr_cursor_close(&cursor);
    return rc == HR_END ? HR_OK : rc;
}

static hr_status open_recordio(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.locate = locate, .load = load, .close = close_recordio};
    hr_recordio *self = (hr_recordio *)source;
    source->ops = &ops;
    source->access = HR_BLOCKS;
    hr_source_gives_bytes(source);
    self->block_records = request->block_records;
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    self->first_part = hr_arena_calloc(&source->arena, request->path_count + 1, sizeof(int64_t));
    if (!self->files || !self->first_part) return hr_no_memory(err);
    self->inputs.takes_empty = true;
    hr_status rc = hr_inputs_open(&self->inputs, source, request,
                                  request->buffer_type == HR_BUFFER_MMAP, examine, err);
    if (!rc && request->index) rc = hr_recordio_offer_index(self, request, err);
    if (rc || source->indexing) return rc;
    rc = hr_recordio_find_all_parts(self, request->pool, err);
    if (!rc) rc = number_records(self, err);
    return rc ? rc : note_pickles(source, request->notes, err);
}

static hr_match sniff(const hr_candidate *file)
{
    return hr_starts_with(file->head, HR_CHUNK_MAGIC, 4) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

const hr_format hr_format_recordio = {
    .name = "recordio",
    .help = "Paddle RecordIO from Fluid or Go, plain, snappy or gzip, as `data`",
    .source_size = sizeof(hr_recordio),
    .extensions = "recordio",
    .holds_records = true,
    .sniff = sniff,
    .open = open_recordio,
};
