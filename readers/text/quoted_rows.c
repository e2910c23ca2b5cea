#include "readers/text/quoted_rows.h"

#include "core/base/span.h"
#include "io/text/delimited.h"
#include "readers/text/text.h"

/* Frozen: how a table is read depends on how much of its start the step sees. */
#define FIRST_HEAD_BYTES ((size_t)64 << 10)
#define LONGEST_HEAD_BYTES ((int64_t)256 << 20)
/* A read long enough to make its system call cheap, and short enough to stay in the cache. */
#define SCAN_BYTES ((size_t)256 << 10)

static size_t next_head_bytes(size_t size)
{
    return size + HR_MAX(FIRST_HEAD_BYTES, size);
}

static bool has_any(hr_bytes text, const char *marks)
{
    while (*marks && !memchr(text.data, *marks, text.size)) marks++;
    return *marks != 0;
}

/* Whether the longest head would show no more than this one, as its last line goes on through all
 * of that. A stream of its own looks, so nothing more is held. */
static hr_status find_dead_end(hr_framed *self, int64_t index, size_t head_bytes, size_t longest,
                               bool *found, hr_error *err)
{
    const hr_input *input = &self->inputs.items[index];
    hr_lookahead ahead = {.reach = head_bytes};
    hr_status rc = hr_stream_open(input->file, input->compression, &ahead.stream, err);
    if (!rc) rc = self->framing->decode(self, index, &ahead.stream, err);
    *found = !rc && hr_lookahead_skip(&ahead);
    while (ahead.reach < longest) ahead.reach = next_head_bytes(ahead.reach);
    /* A later quote may settle what an earlier one means. */
    for (hr_bytes piece; *found && hr_lookahead_next(&ahead, &piece);)
        *found = !has_any(piece, "\n\r\"");
    *found &= hr_lookahead_reached(&ahead);
    hr_stream_close(ahead.stream);
    return rc ? rc : hr_lookahead_finish(&ahead, err);
}

/* Offers longer and longer heads. */
static hr_status offer_heads(hr_framed *self, int64_t index, hr_stream *stream,
                             const hr_framer *framer, hr_buf *text, hr_error *err)
{
    const hr_text_source *source = (const hr_text_source *)self;
    struct hr_framed_file *file = &self->files[index];
    size_t longest = (size_t)HR_MIN(self->source.max_record_bytes, LONGEST_HEAD_BYTES);
    hr_status rc;
    do {
        hr_error why;
        size_t before = text->size;
        hr_status read = hr_stream_append(stream, next_head_bytes(before) - before, text, &why);
        if (read < 0 && read != HR_EDATA) return hr_error_copy(err, &why);
        bool is_longest = read || text->size >= longest;
        if (!is_longest && text->size >= self->held_bytes &&
            !has_any((hr_bytes){text->data + before, text->size - before}, "\n\r")) {
            rc = find_dead_end(self, index, text->size, longest, &is_longest, err);
            if (rc) return rc;
        }
        hr_head head = {{text->data, text->size},
                        read == HR_END,
                        is_longest,
                        file->keeps_returns,
                        self->inputs.items[index].path,
                        source->notes,
                        self->source.corrections};
        rc = framer->frame(framer->state, head, &self->source.arena, &file->layout, err);
        if (rc == HR_EDATA && read == HR_EDATA) return hr_error_copy(err, &why);
    } while (!rc && file->layout.needs_longer_head);
    if (rc == HR_EDATA || rc == HR_EINVAL) hr_error_prefix(err, "%s", framer->name);
    if (rc) return rc;
    hr_text_note_encoding(source, index, (hr_bytes){text->data, text->size});
    file->start += (int64_t)file->layout.start;
    file->lines_above =
        (int64_t)hr_count_lines((hr_bytes){text->data, file->layout.start}, file->keeps_returns);
    return HR_OK;
}

/* `*is_one_line` says that the file was refused, and has no more than that. */
static hr_status read_layout(hr_framed *self, int64_t index, const hr_framer *framer,
                             bool *is_one_line, hr_error *err)
{
    hr_input *input = &self->inputs.items[index];
    hr_stream *stream = NULL;
    hr_buf text = {0};
    hr_error why;
    hr_status rc = hr_stream_open(input->file, input->compression, &stream, &why);
    if (!rc) rc = self->framing->decode(self, index, &stream, &why);
    if (!rc) rc = offer_heads(self, index, stream, framer, &text, &why);
    hr_stream_close(stream);
    *is_one_line = rc == HR_EDATA && text.size && text.size < FIRST_HEAD_BYTES &&
                   !hr_count_lines(hr_trim((hr_bytes){text.data, text.size}), false);
    hr_buf_free(&text);
    if (rc == HR_EDATA || rc == HR_EINVAL) hr_error_prefix(&why, "%s", input->path);
    if (rc != HR_EDATA) return rc ? hr_error_copy(err, &why) : HR_OK;
    input->problem = hr_malloc(sizeof why);
    if (!input->problem) return hr_no_memory(err);
    *input->problem = why;
    return HR_OK;
}

/* A file of one line may be a header without rows, which only the files after it can show. */
static hr_status read_layouts(hr_framed *self, const hr_framer *framer, bool *waits, hr_error *err)
{
    hr_status rc = HR_OK;
    for (int64_t i = 0; !rc && i < self->inputs.count; i++)
        if (!self->inputs.items[i].problem) rc = read_layout(self, i, framer, &waits[i], err);
    for (int64_t i = 0; !rc && i < self->inputs.count; i++) {
        if (!waits[i] || hr_corrections_withheld(self->source.corrections)) continue;
        hr_free(self->inputs.items[i].problem);
        self->inputs.items[i].problem = NULL;
        rc = read_layout(self, i, framer, &waits[i], err);
        if (!self->inputs.items[i].problem)
            hr_correct(self->source.corrections, HR_CORRECTS_HEADERS);
    }
    return rc;
}

hr_status hr_layouts_read(hr_framed *self, const hr_source_request *request, hr_error *err)
{
    if (!request->framer.frame) return HR_OK;
    bool *waits = hr_arena_calloc(&self->source.arena, (size_t)self->inputs.count, sizeof *waits);
    hr_status rc = waits ? read_layouts(self, &request->framer, waits, err) : hr_no_memory(err);
    if (rc) return rc;
    bool any = false;
    for (int64_t i = 0; i < self->inputs.count; i++)
        any |= !self->inputs.items[i].problem && self->files[i].layout.context;
    if (any) return HR_OK;
    for (int64_t i = 0; i < self->inputs.count; i++)
        if (hr_input_is_bad(&self->inputs.items[i]))
            return hr_error_copy(err, self->inputs.items[i].problem);
    return hr_fail(err, HR_EDATA, "%s: %s: there are no rows%s", self->inputs.items->path,
                   request->framer.name, self->inputs.count > 1 ? ", nor in the other files" : "");
}

static hr_row_rules rules_of(const struct hr_framed_file *file)
{
    hr_escapes escapes = file->layout.has_backslashes ? HR_ESCAPES_QUOTED : HR_ESCAPES_NONE;
    return (hr_row_rules){file->layout.separator, escapes, file->keeps_returns};
}

static hr_row_rules without_quotes(hr_row_rules rules)
{
    return (hr_row_rules){.keeps_returns = rules.keeps_returns};
}

/* Where the next row starts, or NULL if that depends on later text. Quotes that do not close within
 * max_record_bytes are stray ones. */
static const uint8_t *next_row(const hr_framed *self, hr_row_rules rules, const uint8_t *row,
                               const uint8_t *end, bool is_last, const uint8_t **row_end)
{
    size_t limit = (size_t)self->source.max_record_bytes + 1;
    bool cut = (size_t)(end - row) > limit;
    *row_end = hr_row_end(row, cut ? row + limit : end, rules, is_last && !cut);
    if (!*row_end && cut) *row_end = hr_row_end(row, end, without_quotes(rules), is_last);
    const uint8_t *at = *row_end;
    if (!at || at == end) return at;
    if (*at == '\r' && at + 1 == end) return is_last ? end : NULL;
    return at + 1 + (*at == '\r' && at[1] == '\n');
}

/* The first CR that no LF follows, or `end`. */
static const uint8_t *find_lone_return(const uint8_t *at, const uint8_t *end)
{
    for (; at < end; at++) {
        at = memchr(at, '\r', (size_t)(end - at));
        if (!at) break;
        if (at + 1 < end && at[1] != '\n') return at;
    }
    return end;
}

hr_status hr_quoted_rows_split(const hr_framed *self, hr_extent *extent, hr_block *block,
                               hr_error *err)
{
    hr_row_rules rules = rules_of(&self->files[block->file]);
    const uint8_t *row = extent->data + extent->used, *end = extent->data + extent->size;
    const uint8_t *lone_return = rules.keeps_returns ? find_lone_return(row, end) : end;
    for (const uint8_t *next, *row_end; row < end; row = next) {
        next = next_row(self, rules, row, end, extent->closed, &row_end);
        if (!next) break;
        if (lone_return < row_end) {
            hr_row_rules at_any_end = {rules.separator, rules.escapes, false};
            if (hr_row_end(row, row_end, at_any_end, true) != row_end)
                hr_framed_correct(self, block);
            lone_return = find_lone_return(next, end);
        }
        if (!hr_block_add(block, row, (size_t)(row_end - row),
                          extent->offset + (row - extent->data)))
            return hr_no_memory(err);
        if (self->source.access == HR_STREAMS)
            extent->inner_lines += (int64_t)hr_count_lines((hr_bytes){row, (size_t)(row_end - row)},
                                                           rules.keeps_returns);
    }
    extent->used = (size_t)(row - extent->data);
    return HR_OK;
}

/* Notes the rows of several lines in text that starts with a row. `*done` is where it stopped. */
static bool scan_text(const hr_framed *self, struct hr_framed_file *file, hr_bytes text,
                      int64_t offset, bool is_last, size_t *done)
{
    hr_row_rules rules = rules_of(file);
    const uint8_t *row = text.data, *end = row + text.size, *next, *row_end;
    for (;; row = next) {
        const uint8_t *quote = memchr(row, '"', (size_t)(end - row)), *start = quote ? quote : end;
        while (start > row && start[-1] != '\n' && (start[-1] != '\r' || rules.keeps_returns))
            start--;
        row = quote || !is_last ? start : end;
        next = quote ? next_row(self, rules, row, end, is_last, &row_end) : NULL;
        if (!next) break;
        hr_byte_range range = {offset + (row - text.data), offset + (next - text.data)};
        int64_t range_bytes = (int64_t)self->block_bytes;
        bool straddles = (range.end - 1) / range_bytes * range_bytes >= range.begin;
        if (!straddles && file->has_inner_lines) continue;
        if (!hr_count_lines((hr_bytes){row, (size_t)(row_end - row)}, rules.keeps_returns))
            continue;
        file->has_inner_lines = true;
        if (straddles && !hr_buf_append(&file->uncut, &range, sizeof range)) return false;
    }
    *done = (size_t)(row - text.data);
    return true;
}

/* Sets `*done` to the length of the line at `at` if that is above the limit, without holding it. */
static hr_status pass_long_line(const hr_framed *self, int64_t index, int64_t at, size_t *done,
                                hr_error *err)
{
    hr_file_window window = {.file = self->inputs.items[index].file};
    int64_t size = hr_file_size(window.file), next;
    hr_status rc = hr_framed_find_start(self, index, &window, at, size, &next, err);
    hr_buf_free(&window.buffer);
    int64_t length = (next < 0 ? size : next) - at;
    int64_t longest = self->source.max_record_bytes + 2, released_read = (int64_t)SCAN_BYTES;
    if (rc || length <= longest) return rc;
    /* The first release went on in the middle of a line that was longer than its last read, where a
     * quote could open a false row. */
    while (released_read <= longest) released_read *= 2;
    if (length <= released_read || hr_correct(self->source.corrections, HR_CORRECTS_QUOTES))
        *done = (size_t)length;
    return rc;
}

static hr_status scan_file(void *data, int64_t index, hr_error *err)
{
    hr_framed *self = data;
    struct hr_framed_file *file = &self->files[index];
    if (!file->layout.separator) return HR_OK;
    hr_file_window window = {.file = self->inputs.items[index].file};
    int64_t size = hr_file_size(window.file);
    hr_status rc = HR_OK;
    size_t scan_bytes = SCAN_BYTES, done = 0;
    for (int64_t at = file->start; !rc && at < size; at += (int64_t)done) {
        hr_bytes text;
        rc = hr_file_window_read(&window, at, scan_bytes, &text, err);
        if (rc) break;
        if (!scan_text(self, file, text, at, at + (int64_t)text.size == size, &done))
            rc = hr_no_memory(err);
        /* A line above the limit will be refused, so what it holds does not matter. */
        bool is_too_long = (int64_t)text.size > self->source.max_record_bytes + 2;
        if (!rc && !done && (is_too_long || text.size >= self->held_bytes))
            rc = pass_long_line(self, index, at, &done, err);
        if (!rc && !done && is_too_long) done = text.size;
        scan_bytes = rc || done ? SCAN_BYTES : 2 * scan_bytes;
    }
    hr_buf_free(&window.buffer);
    return rc;
}

hr_status hr_quoted_rows_find(hr_framed *self, hr_pool *pool, hr_error *err)
{
    if (self->source.access == HR_STREAMS) return HR_OK;
    return hr_pool_for(pool, self->inputs.count, scan_file, self, err);
}
