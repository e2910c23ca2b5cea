/* Lines of text. A line ends at LF, CRLF or CR, which is not part of the record. */
#include "core/media/unread.h"
#include "io/text/delimited.h"
#include "io/text/encoding.h"
#include "readers/text/line_ends.h"
#include "readers/text/quoted_rows.h"

#include <inttypes.h>
#include <stdio.h>

/* Lines are counted only when a message needs a number, and remembered at this distance. */
#define CHECKPOINT_BYTES ((int64_t)32 << 10)

typedef struct text_source {
    hr_framed framed;
    hr_line_ends_fn line_ends;
    pthread_mutex_t lock;
    hr_buf *checkpoints; /* by file, of int64_t: the lines that end before each but the first */
} text_source;

static hr_status examine(const hr_framed *source, struct hr_framed_file *file, hr_bytes head,
                         hr_error *err)
{
    /* No UTF-8 starts with this byte. */
    if (!source->encoding && head.data[0] == 0x80 && hr_starts_pickle(head))
        return hr_fail(err, HR_EDATA, "holds pickled objects, which " HR_PICKLE_ADVICE);
    hr_encoding encoding = hr_encoding_for(head, source->encoding);
    if (encoding.iconv_name)
        file->no_seeking = (hr_no_seeking){encoding.name, "save it as UTF-8"};
    else
        file->start = (int64_t)encoding.mark_size;
    return HR_OK;
}

static hr_status decode(const hr_framed *source, hr_stream **stream, hr_error *err)
{
    return hr_stream_decode(stream, source->encoding, err);
}

/* The anchor is the last byte of a line's end. */
static size_t find(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    (void)source;
    (void)offset;
    const uint8_t *feed = memchr(bytes.data, '\n', bytes.size);
    size_t end = feed ? (size_t)(feed - bytes.data) : bytes.size;
    const uint8_t *lone_return = end ? memchr(bytes.data, '\r', end - 1) : NULL;
    return lone_return ? (size_t)(lone_return - bytes.data) : end;
}

static hr_status split(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err)
{
    const text_source *self = (const text_source *)source;
    const uint8_t *text = extent->data;
    size_t start = extent->used, size = extent->size;
    if (source->files[block->file].layout.separator && memchr(text + start, '"', size - start))
        return hr_quoted_rows_split(source, extent, block, err);
    if (!extent->closed && size > start && text[size - 1] == '\r') size--; /* LF may follow */
    uint32_t row = (uint32_t)hr_block_count(block);
    for (size_t at = start; at < size; at += HR_LINE_SCAN_BYTES) {
        uint16_t ends[HR_LINE_SCAN_BYTES + 1];
        size_t count = self->line_ends(text + at, HR_MIN(size - at, HR_LINE_SCAN_BYTES), ends);
        hr_record *record = hr_buf_room(&block->records, count * sizeof *record);
        if (!record) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++) {
            size_t end = at + ends[i];
            if (end < start) continue; /* the LF of a CRLF */
            *record++ = (hr_record){block, text + start, extent->offset + (int64_t)start,
                                    (uint32_t)HR_MIN(end - start, UINT32_MAX), row++};
            start = end + 1;
            if (text[end] == '\r' && start < size && text[start] == '\n') start++;
        }
        block->records.size = row * sizeof *record;
    }
    extent->used = extent->closed ? size : start;
    if (extent->closed && start < size &&
        !hr_block_add(block, text + start, size - start, extent->offset + (int64_t)start))
        return hr_no_memory(err);
    return HR_OK;
}

static bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* Text has no checksums, but the bytes on both sides of a record tell if it has moved. */
static hr_status fetch(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    const hr_input *input = &source->inputs.items[file];
    size_t before = entry->offset > source->files[file].start;
    size_t after = entry->offset < hr_file_size(input->file) - entry->size;
    hr_bytes bytes;
    hr_status rc = hr_input_fetch(input, entry->offset - (int64_t)before,
                                  before + entry->size + after, arena, &bytes, err);
    if (rc) return rc;
    if ((before && !ends_line(bytes.data[0])) || (after && !ends_line(bytes.data[bytes.size - 1])))
        return hr_index_outdated(err);
    *record = (hr_bytes){bytes.data + before, entry->size};
    return HR_OK;
}

/* Adds the lines that end in a range of at most CHECKPOINT_BYTES. */
static bool count_lines(const text_source *self, hr_file_window *window, int64_t from, size_t size,
                        int64_t *lines)
{
    hr_bytes bytes;
    if (hr_file_window_read(window, from, size + 1, &bytes, NULL)) return false;
    for (size_t at = 0; at < size; at += HR_LINE_SCAN_BYTES) {
        uint16_t ends[HR_LINE_SCAN_BYTES + 1];
        size_t count =
            self->line_ends(bytes.data + at, HR_MIN(size - at, HR_LINE_SCAN_BYTES), ends);
        for (size_t i = 0; i < count; i++) {
            size_t end = at + ends[i];
            *lines +=
                bytes.data[end] == '\n' || end + 1 == bytes.size || bytes.data[end + 1] != '\n';
        }
    }
    return true;
}

/* The lines before an offset of a plain file, or -1 if they cannot be counted. */
static int64_t lines_before(text_source *self, int64_t file, int64_t offset)
{
    hr_file_window window = {.file = self->framed.inputs.items[file].file};
    hr_buf *known = &self->checkpoints[file];
    int64_t wanted = offset / CHECKPOINT_BYTES;
    bool valid = true;
    pthread_mutex_lock(&self->lock);
    int64_t next = HR_MIN((int64_t)HR_BUF_COUNT(*known, int64_t), wanted);
    int64_t lines = next ? HR_BUF_ITEMS(*known, int64_t)[next - 1] : 0;
    for (; valid && next < wanted; next++)
        valid = count_lines(self, &window, next * CHECKPOINT_BYTES, CHECKPOINT_BYTES, &lines) &&
                hr_buf_append(known, &lines, sizeof lines);
    pthread_mutex_unlock(&self->lock);
    valid = valid && count_lines(self, &window, wanted * CHECKPOINT_BYTES,
                                 (size_t)(offset % CHECKPOINT_BYTES), &lines);
    hr_buf_free(&window.buffer);
    return valid ? lines : -1;
}

/* The lines before a record, or -1 if they cannot be counted. */
static int64_t line_of(text_source *self, const hr_record *record)
{
    const hr_block *block = record->block;
    const struct hr_framed_file *file = &self->framed.files[block->file];
    /* The line ends inside the records before the block, or -1 if they are not known. */
    int64_t inner_lines = block->detail;
    bool unknown = file->has_inner_lines || inner_lines < 0;
    int64_t number = unknown ? -1 : hr_framed_number(&self->framed, record);
    if (number < 0) return lines_before(self, block->file, record->offset);
    const hr_record *first = HR_BUF_ITEMS(block->records, hr_record);
    if (file->layout.separator && self->framed.source.access == HR_STREAMS && record->row &&
        first->data)
        number += (int64_t)hr_count_lines(
                      (hr_bytes){first->data, (size_t)(record->offset - first->offset)}) -
                  record->row;
    return file->lines_above + inner_lines + number;
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    text_source *self = (text_source *)source;
    const hr_input *input = &self->framed.inputs.items[record->block->file];
    int64_t line = input->problem ? -1 : line_of(self, record);
    if (line < 0)
        hr_framed_locate(source, record, false, location);
    else
        snprintf(location->text, sizeof location->text, "%s:%" PRId64, input->path, line + 1);
    (void)as_key;
}

static void close_text(hr_source *source)
{
    text_source *self = (text_source *)source;
    for (int64_t i = 0; i < self->framed.inputs.count; i++) hr_buf_free(&self->checkpoints[i]);
    pthread_mutex_destroy(&self->lock);
    hr_framed_close(source);
}

static hr_status open_text(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .locate = locate, .close = close_text};
    static const hr_framing lines = {.name = "text",
                                     .unchecked = true,
                                     .anchor_size = 2,
                                     .lead = 1,
                                     .examine = examine,
                                     .decode = decode,
                                     .prepare = hr_layouts_read,
                                     .find = find,
                                     .split = split,
                                     .fetch = fetch};
    text_source *self = (text_source *)source;
    source->ops = &ops;
    pthread_mutex_init(&self->lock, NULL);
    self->line_ends = hr_line_ends_kernel(request->settings->cpu);
    self->checkpoints = hr_arena_calloc(&source->arena, request->path_count, sizeof(hr_buf));
    if (!self->checkpoints) return hr_no_memory(err);
    hr_status rc = hr_framed_open(&self->framed, &lines, request, err);
    return rc || !request->framer.frame ? rc
                                        : hr_quoted_rows_find(&self->framed, request->pool, err);
}

static hr_match sniff(const hr_candidate *file)
{
    bool is_converted = hr_encoding_for(file->head, file->encoding).iconv_name != NULL;
    return is_converted || hr_is_text(file->head) ? HR_MATCH_FALLBACK : HR_MATCH_NONE;
}

const hr_format hr_format_text = {
    .name = "text",
    .help = "Lines of text, as `data`: UTF-8 or UTF-16, with any line ends, plain or compressed",
    .source_size = sizeof(text_source),
    .takes_any_text = true,
    .sniff = sniff,
    .open = open_text,
};
