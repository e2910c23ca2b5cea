/* Lines of text. A line ends at LF or CRLF, and in some files at CR, which is not part of the
 * record. */
#include "readers/text/text.h"

#include "core/base/span.h"
#include "core/media/unread.h"
#include "core/step/text.h"
#include "io/text/delimited.h"
#include "io/text/encoding.h"
#include "readers/text/json_array.h"
#include "readers/text/quoted_rows.h"

#include <inttypes.h>
#include <stdio.h>

/* Lines are counted only when a message needs a number, and remembered at this distance. */
#define CHECKPOINT_BYTES ((int64_t)32 << 10)

/* The anchor is the last byte of a line's end. */
static size_t find_feed(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    (void)source;
    (void)offset;
    const uint8_t *feed = memchr(bytes.data, '\n', bytes.size);
    return feed ? (size_t)(feed - bytes.data) : bytes.size;
}

static size_t find_any_end(const hr_framed *source, hr_bytes bytes, int64_t offset)
{
    size_t end = find_feed(source, bytes, offset);
    const uint8_t *lone_return = end ? memchr(bytes.data, '\r', end - 1) : NULL;
    return lone_return ? (size_t)(lone_return - bytes.data) : end;
}

static void settle_file(const hr_text_source *self, int64_t index, hr_bytes head)
{
    hr_text_settle(self, index, head);
    struct hr_framed_file *file = &self->framed.files[index];
    if (file->keeps_returns) file->find = find_feed;
}

static hr_status examine(const hr_framed *source, int64_t index, hr_bytes head, hr_error *err)
{
    /* No UTF-8 starts with this byte. */
    if (!source->encoding && head.data[0] == 0x80 && hr_starts_pickle(head))
        return hr_fail(err, HR_EDATA, "holds pickled objects, which " HR_PICKLE_ADVICE);
    struct hr_framed_file *file = &source->files[index];
    hr_encoding encoding = hr_encoding_for(head, source->encoding);
    if (encoding.iconv_name) {
        file->no_seeking = (hr_no_seeking){encoding.name, "save it as UTF-8"};
    } else if (!source->inputs.items[index].compression) {
        file->start = (int64_t)encoding.mark_size;
        hr_bytes text = {head.data + encoding.mark_size, head.size - encoding.mark_size};
        settle_file((const hr_text_source *)source, index, text);
    }
    return HR_OK;
}

/* A file whose stored bytes are not its text is settled when it is first read. */
static hr_status decode(const hr_framed *source, int64_t file, hr_stream **stream, hr_error *err)
{
    hr_text_source *self = (hr_text_source *)source;
    hr_status rc = hr_stream_decode(stream, source->encoding, err);
    if (rc || !source->files[file].no_seeking.cause) return rc;
    hr_bytes head = hr_stream_peek(*stream);
    pthread_mutex_lock(&self->lock);
    if (!self->files[file].is_settled && head.size) settle_file(self, file, head);
    pthread_mutex_unlock(&self->lock);
    hr_text_note_encoding(self, file, head);
    return HR_OK;
}

static hr_status prepare(hr_framed *source, const hr_source_request *request, hr_error *err)
{
    const hr_text_source *self = (const hr_text_source *)source;
    for (int64_t i = 0; i < source->inputs.count; i++) {
        const struct hr_text_file *file = &self->files[i];
        if (file->is_settled && !file->is_utf8) hr_text_note_not_utf8(self, i);
        source->sequential |= file->is_array;
    }
    return hr_layouts_read(source, request, err);
}

static void inspect(const hr_framed *source, int64_t file, hr_bytes start)
{
    hr_text_note_encoding((const hr_text_source *)source, file, start);
}

static hr_status split_lines(const hr_text_source *self, hr_extent *extent, hr_block *block,
                             bool *is_ascii, hr_error *err)
{
    const uint8_t *text = extent->data;
    size_t start = extent->used, size = extent->size, lone_return = SIZE_MAX;
    bool keeps_returns = self->framed.files[block->file].keeps_returns;
    if (!extent->closed && size > start && text[size - 1] == '\r') size--; /* LF may follow */
    uint32_t row = (uint32_t)hr_block_count(block);
    for (size_t at = start; at < size; at += HR_LINE_SCAN_BYTES) {
        uint16_t ends[HR_LINE_SCAN_BYTES + 1];
        size_t count =
            self->find_line_ends(text + at, HR_MIN(size - at, HR_LINE_SCAN_BYTES), ends, is_ascii);
        hr_record *record = hr_buf_room(&block->records, count * sizeof *record);
        if (!record) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++) {
            size_t end = at + ends[i], next = end + 1;
            if (end < start) continue; /* the LF of a CRLF */
            if (text[end] == '\r' && next < extent->size) {
                if (text[next] == '\n') {
                    next++;
                } else {
                    /* Python's csv module writes CR CR LF on Windows. */
                    if (keeps_returns || text[next] != '\r') lone_return = HR_MIN(lone_return, end);
                    if (keeps_returns) continue;
                }
            }
            *record++ = (hr_record){block, text + start, extent->offset + (int64_t)start,
                                    (uint32_t)HR_MIN(end - start, UINT32_MAX), row++};
            start = next;
        }
        block->records.size = row * sizeof *record;
    }
    if (lone_return != SIZE_MAX) {
        hr_text_note_return(self, block->file, extent, lone_return);
        if (keeps_returns) hr_framed_correct(&self->framed, block);
    }
    extent->used = extent->closed ? size : start;
    if (extent->closed && start < size &&
        !hr_block_add(block, text + start, size - start, extent->offset + (int64_t)start))
        return hr_no_memory(err);
    return HR_OK;
}

/* Looks at the encoding of a block's records, from `first` on. They lie in order, in one extent. */
static void note_records(const hr_text_source *self, const hr_block *block, size_t first)
{
    const hr_record *records = HR_BUF_ITEMS(block->records, hr_record);
    size_t end = hr_block_count(block);
    while (first < end && !records[first].data) first++;
    while (first < end && !records[end - 1].data) end--;
    if (first == end) return;
    size_t size = (size_t)(records[end - 1].data - records[first].data) + records[end - 1].size;
    hr_text_note_lines(self, block->file, (hr_bytes){records[first].data, size});
}

static hr_status split(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err)
{
    const hr_text_source *self = (const hr_text_source *)source;
    size_t start = extent->used, first = hr_block_count(block);
    bool is_ascii = false; /* as far as is known */
    hr_status rc;
    if (self->files[block->file].is_array) {
        rc = hr_json_array_split(source, extent, block, err);
    } else if (source->files[block->file].layout.separator &&
               memchr(extent->data + start, '"', extent->size - start)) {
        rc = hr_quoted_rows_split(source, extent, block, err);
    } else {
        is_ascii = true;
        rc = split_lines(self, extent, block, &is_ascii, err);
    }
    if (!rc && !is_ascii) note_records(self, block, first);
    return rc;
}

static hr_status look_ahead(const hr_framed *source, hr_lookahead *ahead, hr_extent *extent,
                            hr_block *block, hr_error *err)
{
    if (((const hr_text_source *)source)->files[block->file].is_array)
        return hr_json_array_look_ahead(source, ahead, extent, block, err);
    /* split() must see the first CR that a line keeps, to note it. */
    bool ignores_returns = source->files[block->file].keeps_returns && block->corrections;
    for (hr_bytes piece; hr_lookahead_next(ahead, &piece);)
        if (memchr(piece.data, '\n', piece.size) ||
            (!ignores_returns && memchr(piece.data, '\r', piece.size)))
            return HR_OK;
    extent->lost = hr_lookahead_reached(ahead);
    return extent->lost ? hr_framed_add_too_long(block, extent->offset, err) : HR_OK;
}

/* Whether a record may lie between that byte and those, of which there are up to two. */
static bool are_borders(const hr_text_source *self, int64_t file, uint8_t before, hr_bytes rest)
{
    uint8_t after = rest.size ? rest.data[0] : '\n';
    if (self->files[file].is_array)
        return (before == '[' || before == ',' || hr_is_space(before)) &&
               (after == ']' || after == ',' || hr_is_space(after));
    bool has_lone_return =
        before == '\r' || (rest.size > 1 && after == '\r' && rest.data[1] != '\n');
    if (has_lone_return && self->framed.files[file].keeps_returns) return false;
    return hr_byte_in(HR_LINE_ENDS, before) && hr_byte_in(HR_LINE_ENDS, after);
}

/* Text has no checksums, but the bytes on both sides of a record tell if it has moved. */
static hr_status fetch(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    const hr_input *input = &source->inputs.items[file];
    size_t before = entry->offset > source->files[file].start;
    int64_t left = hr_file_size(input->file) - entry->size - entry->offset;
    size_t after = (size_t)HR_MIN(HR_MAX(left, 0), 2);
    hr_bytes bytes;
    hr_status rc = hr_input_fetch(input, entry->offset - (int64_t)before,
                                  before + entry->size + after, arena, &bytes, err);
    if (rc) return rc;
    if (!are_borders((const hr_text_source *)source, file, before ? bytes.data[0] : '\n',
                     (hr_bytes){bytes.data + bytes.size - after, after}))
        return hr_index_outdated(err);
    *record = (hr_bytes){bytes.data + before, entry->size};
    hr_text_note_lines((const hr_text_source *)source, file, *record);
    return HR_OK;
}

/* Adds the lines that end in a range of at most CHECKPOINT_BYTES. */
static bool count_lines(const hr_text_source *self, int64_t file, hr_file_window *window,
                        int64_t from, size_t size, int64_t *lines)
{
    hr_bytes bytes;
    if (hr_file_window_read(window, from, size + 1, &bytes, NULL)) return false;
    for (size_t at = 0; at < size; at += HR_LINE_SCAN_BYTES) {
        uint16_t ends[HR_LINE_SCAN_BYTES + 1];
        size_t count = self->find_line_ends(bytes.data + at, HR_MIN(size - at, HR_LINE_SCAN_BYTES),
                                            ends, &(bool){true});
        for (size_t i = 0; i < count; i++) {
            size_t end = at + ends[i];
            bool is_lone = end + 1 == bytes.size || bytes.data[end + 1] != '\n';
            *lines +=
                bytes.data[end] == '\n' || (is_lone && !self->framed.files[file].keeps_returns);
        }
    }
    return true;
}

/* The lines before an offset of a plain file, or -1 if they cannot be counted. */
static int64_t lines_before(hr_text_source *self, int64_t file, int64_t offset)
{
    hr_file_window window = {.file = self->framed.inputs.items[file].file};
    hr_buf *known = &self->files[file].checkpoints;
    int64_t wanted = offset / CHECKPOINT_BYTES;
    bool valid = true;
    pthread_mutex_lock(&self->lock);
    int64_t next = HR_MIN((int64_t)HR_BUF_COUNT(*known, int64_t), wanted);
    int64_t lines = next ? HR_BUF_ITEMS(*known, int64_t)[next - 1] : 0;
    for (; valid && next < wanted; next++)
        valid =
            count_lines(self, file, &window, next * CHECKPOINT_BYTES, CHECKPOINT_BYTES, &lines) &&
            hr_buf_append(known, &lines, sizeof lines);
    pthread_mutex_unlock(&self->lock);
    valid = valid && count_lines(self, file, &window, wanted * CHECKPOINT_BYTES,
                                 (size_t)(offset % CHECKPOINT_BYTES), &lines);
    hr_buf_free(&window.buffer);
    return valid ? lines : -1;
}

/* The lines before a record, or -1 if they cannot be counted. */
static int64_t line_of(hr_text_source *self, const hr_record *record)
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
                      (hr_bytes){first->data, (size_t)(record->offset - first->offset)},
                      file->keeps_returns) -
                  record->row;
    return file->lines_above + inner_lines + number;
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    hr_text_source *self = (hr_text_source *)source;
    const hr_input *input = &self->framed.inputs.items[record->block->file];
    bool is_array = self->files[record->block->file].is_array;
    int64_t line = input->problem || is_array ? -1 : line_of(self, record);
    if (line < 0)
        hr_framed_locate(source, record, as_key && is_array, location);
    else
        snprintf(location->text, sizeof location->text, "%s:%" PRId64, input->path, line + 1);
}

static void close_text(hr_source *source)
{
    hr_text_source *self = (hr_text_source *)source;
    for (int64_t i = 0; i < self->framed.inputs.count; i++)
        hr_buf_free(&self->files[i].checkpoints);
    pthread_mutex_destroy(&self->lock);
    hr_framed_close(source);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    (void)source;
    return hr_bind_set_text(binder, slot, true, err);
}

static hr_status open_text(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {HR_FRAMED_OPS, .locate = locate, .close = close_text,
                                      .set_attributes = set_attributes};
    static const hr_framing lines = {.name = "text",
                                     .unchecked = true,
                                     .correction = HR_CORRECTS_RETURNS,
                                     .anchor_size = 2,
                                     .lead = 1,
                                     .examine = examine,
                                     .decode = decode,
                                     .prepare = prepare,
                                     .inspect = inspect,
                                     .find = find_any_end,
                                     .split = split,
                                     .look_ahead = look_ahead,
                                     .fetch = fetch};
    hr_text_source *self = (hr_text_source *)source;
    source->ops = &ops;
    pthread_mutex_init(&self->lock, NULL);
    self->find_line_ends = hr_line_ends_kernel(request->settings->cpu);
    self->notes = request->settings->notes;
    self->takes_arrays =
        self->json_array ? self->json_array == HR_ARRAY_YES : request->framer.takes_elements;
    if (self->takes_arrays && request->framer.frame)
        return hr_fail(err, HR_EINVAL,
                       "format: json_array=true does not go with %s, which reads rows",
                       request->framer.name);
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    if (!self->files) return hr_no_memory(err);
    hr_status rc = hr_framed_open(&self->framed, &lines, request, err);
    return rc || !request->framer.frame ? rc
                                        : hr_quoted_rows_find(&self->framed, request->pool, err);
}

static hr_match sniff(const hr_candidate *file)
{
    bool is_converted = hr_encoding_for(file->head, file->encoding).iconv_name != NULL;
    return is_converted || hr_is_text(file->head) ? HR_MATCH_FALLBACK : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "line_ends",
     .help = "With lf, a lone CR is part of its line; with any, it ends the line",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(hr_text_source, line_ends),
     .def = "auto",
     .choices = "auto|lf|any"},
    {.name = "json_array",
     .help =
         "Whether a file that starts with [ gives its elements; auto: if the first step is json",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(hr_text_source, json_array),
     .def = "auto",
     .choices = "auto|true|false"},
    {0},
};

const hr_format hr_format_text = {
    .name = "text",
    .help = "Lines of text, as `data`: in any encoding, with any line ends, plain or compressed",
    .options = options,
    .source_size = sizeof(hr_text_source),
    .takes_any_text = true,
    .sniff = sniff,
    .open = open_text,
};
