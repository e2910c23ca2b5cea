#include "readers/framed/framed.h"

#include "core/base/invariant.h"
#include "core/base/search.h"
#include "readers/index/index_store.h"

#include <inttypes.h>
#include <stdio.h>

/* Frozen: these four decide how large blocks are, and a shuffle's order depends on the blocks. */
#define SMALLEST_BLOCK ((size_t)512)
#define LARGEST_BLOCK ((size_t)256 << 10)
#define MOST_BLOCK_RECORDS (1 << 20)
/* So much of the first file is read to learn the size of a typical record. */
#define MEASURED_BYTES ((size_t)64 << 10)
/* Frozen: a stream gives an empty block after so many bytes with no record, and that block takes a
 * turn in a shuffle. */
#define LONGEST_SEARCH ((int64_t)1 << 20)
/* A search for an anchor doubles its reads up to this size, beyond which they gain little. */
#define LARGEST_LOOK ((size_t)64 << 10)
/* What a container may add to a record of max_record_bytes. */
#define FRAMING_BYTES 1024
/* The range of `held_bytes`. A good record that is longer costs a second pass over its stream, so
 * few should be; a memory limit lowers it to this share. */
#define LEAST_HELD ((int64_t)1 << 20)
#define MOST_HELD ((int64_t)32 << 20)
#define HELD_SHARE 16

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    hr_framed *self = (hr_framed *)source;
    const hr_framing *framing = self->framing;
    if (framing->is_plain && framing->is_plain(head))
        self->inputs.items[file].compression = HR_PLAIN;
    hr_status rc = framing->examine ? framing->examine(self, file, head, err) : HR_OK;
    if (self->inputs.items[file].compression)
        self->files[file].no_seeking = (hr_no_seeking){"compressed as a whole", "decompress it"};
    return rc;
}

/* Judges the length of records by the start of the first file. */
static hr_status measure(hr_framed *self, hr_error *err)
{
    int64_t file = 0;
    while (self->inputs.items[file].problem || !hr_file_size(self->inputs.items[file].file)) file++;
    hr_block *block = hr_block_create();
    if (!block) return hr_no_memory(err);
    void *stream;
    self->block_bytes = MEASURED_BYTES;
    hr_status rc = hr_framed_stream_open(&self->source, file, &stream, err);
    if (!rc) {
        rc = hr_framed_stream_next(stream, block, err);
        hr_framed_stream_close(stream);
    }
    if (rc >= 0 && self->framing->inspect)
        self->framing->inspect(self, file, (hr_bytes){block->bytes.data, block->bytes.size});
    size_t count = hr_block_count(block);
    self->record_bytes = 1;
    if (count) {
        const hr_record *last = &HR_BUF_ITEMS(block->records, hr_record)[count - 1];
        self->record_bytes +=
            ((size_t)last->offset + last->size - self->files[file].layout.start) / count;
    }
    hr_block_release(block);
    return rc == HR_END ? HR_OK : rc;
}

static void cut_into_parts(hr_framed *self)
{
    hr_source *source = &self->source;
    source->access = self->sequential ? HR_STREAMS : HR_BLOCKS;
    for (int64_t i = 0; i < self->inputs.count; i++)
        if (self->files[i].no_seeking.cause) source->access = HR_STREAMS;
    for (int64_t i = 0; i < self->inputs.count; i++) {
        const hr_input *input = &self->inputs.items[i];
        bool whole = input->problem || source->access == HR_STREAMS;
        source->parts +=
            whole ? 1 : (hr_file_size(input->file) - 1) / (int64_t)self->block_bytes + 1;
        self->first_part[i + 1] = source->parts;
    }
}

static size_t bytes_to_hold(const hr_budget *budget)
{
    int64_t share = budget && budget->limit ? budget->limit / HELD_SHARE : MOST_HELD;
    return (size_t)HR_MAX(HR_MIN(share, MOST_HELD), LEAST_HELD);
}

hr_status hr_framed_open(hr_framed *self, const hr_framing *framing,
                         const hr_source_request *request, hr_error *err)
{
    hr_source *source = &self->source;
    self->framing = framing;
    self->encoding = request->settings->encoding;
    self->held_bytes = bytes_to_hold(request->settings->budget);
    source->keyed_by_offset = true;
    self->inputs.takes_empty = true;
    hr_source_gives_bytes(source);
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    self->first_part = hr_arena_calloc(&source->arena, request->path_count + 1, sizeof(int64_t));
    if (!self->files || !self->first_part) return hr_no_memory(err);
    hr_status rc = hr_inputs_open(&self->inputs, source, request,
                                  request->buffer_type == HR_BUFFER_MMAP, examine, err);
    if (!rc && request->index) rc = hr_framed_offer_index(self, request->index, err);
    if (!rc && framing->prepare) rc = framing->prepare(self, request, err);
    if (!rc && !source->indexing) rc = measure(self, err);
    if (rc) return rc;
    size_t wanted = (size_t)HR_MIN(request->block_records, MOST_BLOCK_RECORDS) * self->record_bytes;
    self->block_bytes =
        wanted ? HR_MIN(HR_MAX(wanted, SMALLEST_BLOCK), LARGEST_BLOCK) : LARGEST_BLOCK;
    cut_into_parts(self);
    return hr_framed_keep_indexes(self, request->pool, err);
}

void hr_framed_close(hr_source *source)
{
    hr_framed *self = (hr_framed *)source;
    for (int64_t i = 0; self->files && i < self->inputs.count; i++)
        hr_buf_free(&self->files[i].uncut);
    hr_indexes_free(self->indexes, self->inputs.count);
    hr_inputs_close(&self->inputs);
}

int64_t hr_framed_number(const hr_framed *self, const hr_record *record)
{
    const hr_block *block = record->block;
    if (block->first_in_file >= 0) return block->first_in_file + record->row;
    if (block->first_index < 0) return -1;
    return hr_record_index(record) - self->source.first_index[self->first_part[block->file]];
}

void hr_framed_locate(hr_source *source, const hr_record *record, bool as_key,
                      hr_location *location)
{
    const hr_framed *self = (hr_framed *)source;
    const hr_input *input = &self->inputs.items[record->block->file];
    int64_t number = hr_framed_number(self, record);
    if (input->problem)
        snprintf(location->text, sizeof location->text, "%s", input->path);
    else if (as_key && number >= 0)
        snprintf(location->text, sizeof location->text, "%s:%" PRId64, input->path, number);
    else
        snprintf(location->text, sizeof location->text, "%s: offset %" PRId64 "%s", input->path,
                 record->offset, input->compression ? " after decompression" : "");
}

static hr_find_fn *finder_of(const hr_framed *self, int64_t file)
{
    return self->files[file].find ? self->files[file].find : self->framing->find;
}

static void recover(hr_extent *extent, const hr_framed *source, hr_find_fn *find, size_t from)
{
    const hr_framing *framing = source->framing;
    from = HR_MIN(from, extent->size);
    size_t left = extent->size - from;
    size_t anchor =
        find(source, (hr_bytes){extent->data + from, left}, extent->offset + (int64_t)from);
    extent->lost = anchor == left;
    if (!extent->lost)
        extent->used = from + anchor + framing->lead;
    else
        extent->used = extent->size - (extent->closed ? 0 : HR_MIN(left, framing->anchor_size - 1));
}

void hr_extent_recover(hr_extent *extent, const hr_framed *source, size_t from)
{
    recover(extent, source, source->framing->find, from);
}

hr_status hr_extent_unfinished(hr_extent *extent, const hr_framed *source, uint64_t needed,
                               hr_block *block, hr_error *err)
{
    extent->needed = needed;
    if (!extent->closed) return HR_OK;
    int64_t offset = extent->offset + (int64_t)extent->used;
    extent->used = extent->size;
    if (extent->ends_file) return hr_block_reject(block, offset, err, "the file is cut off");
    return hr_block_reject(block, offset, err,
                           "another record starts inside this one: the file is damaged, or its "
                           "records hold such files themselves, which needs %s(sequential=true)",
                           source->framing->name);
}

/* A record with no bytes but a size is reported as too long. */
hr_status hr_framed_add_too_long(hr_block *block, int64_t offset, hr_error *err)
{
    return hr_block_add(block, NULL, UINT32_MAX, offset) ? HR_OK : hr_no_memory(err);
}

/* ---- Ranges of plain files ---- */

hr_status hr_framed_find_start(const hr_framed *self, int64_t file, hr_file_window *window,
                               int64_t from, int64_t until, int64_t *start, hr_error *err)
{
    const hr_framing *framing = self->framing;
    size_t look = HR_MIN(self->record_bytes + self->record_bytes / 2 + 64, LARGEST_LOOK / 4);
    *start = -1;
    for (; from < until; look = HR_MIN(2 * look, LARGEST_LOOK)) {
        size_t stride = (size_t)HR_MIN((int64_t)look, until - from);
        size_t size = stride + framing->anchor_size - 1;
        hr_bytes bytes;
        hr_status rc = hr_file_window_read(window, from, size, &bytes, err);
        if (rc) return rc;
        bytes.size = HR_MIN(bytes.size, size);
        size_t anchor = finder_of(self, file)(self, bytes, from);
        if (anchor < stride) {
            *start = from + (int64_t)(anchor + framing->lead);
            return framing->settle ? framing->settle(self, window, start, err) : HR_OK;
        }
        from += (int64_t)stride;
    }
    return HR_OK;
}

/* Moves a start that an anchor gave out of what is skipped, or must stay whole. */
static int64_t true_start(const struct hr_framed_file *file, int64_t start)
{
    if (start < 0) return start;
    const hr_byte_range *uncut = HR_BUF_ITEMS(file->uncut, hr_byte_range);
    size_t low = 0, high = HR_BUF_COUNT(file->uncut, hr_byte_range);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (uncut[middle].begin < start)
            low = middle + 1;
        else
            high = middle;
    }
    return HR_MAX(start, low ? uncut[low - 1].end : file->start);
}

/* Sets where the extent lies, and leaves it open if its last record is too long. */
static hr_status find_extent(const hr_framed *self, int64_t file, int64_t range, hr_extent *extent,
                             hr_error *err)
{
    hr_file_window window = {.file = self->inputs.items[file].file};
    int64_t size = hr_file_size(window.file), from = range * (int64_t)self->block_bytes;
    int64_t until = HR_MIN(from + (int64_t)self->block_bytes, size);
    int64_t horizon = until + HR_MIN(self->source.max_record_bytes, size) + FRAMING_BYTES;
    int64_t start = self->files[file].start, end = -1;
    hr_file_expect(window.file, from, (int64_t)(self->block_bytes + 2 * self->record_bytes + 1024));
    hr_status rc =
        range ? hr_framed_find_start(self, file, &window, from, until, &start, err) : HR_OK;
    if (!rc && start >= 0)
        rc = hr_framed_find_start(self, file, &window, until, HR_MIN(horizon, size), &end, err);
    hr_buf_free(&window.buffer);
    start = true_start(&self->files[file], start);
    end = true_start(&self->files[file], end);
    *extent = (hr_extent){.offset = start, .closed = start < 0 || end >= 0 || horizon >= size};
    if (end < 0) end = extent->closed ? size : until + FRAMING_BYTES;
    extent->size = start < 0 || end < start ? 0 : (size_t)(end - start);
    extent->ends_file = end == size;
    return rc;
}

/* The same without reading, if an index tells. */
static bool look_up_extent(const hr_framed *self, int64_t file, int64_t range, hr_extent *extent)
{
    int64_t from = range * (int64_t)self->block_bytes;
    int64_t start = hr_framed_indexed_start(self, file, from);
    int64_t end =
        start < 0 ? -1 : hr_framed_indexed_start(self, file, from + (int64_t)self->block_bytes);
    if (end < 0 || end < start) return false;
    hr_file *bytes = self->inputs.items[file].file;
    *extent = (hr_extent){.size = (size_t)(end - start),
                          .offset = start,
                          .closed = true,
                          .ends_file = end == hr_file_size(bytes)};
    return true;
}

/* Where no search for anchors has touched them, only this block needs these bytes. */
static hr_status load_once(hr_file *file, hr_extent *extent, hr_block *block, hr_error *err)
{
    uint8_t *room = hr_block_room(block, extent->size);
    if (!room) return hr_no_memory(err);
    block->bytes.size = extent->size;
    extent->data = room;
    return hr_file_read_once(file, extent->offset, room, extent->size, err);
}

hr_status hr_framed_load(hr_source *source, int64_t part, hr_block *block, hr_error *err)
{
    const hr_framed *self = (hr_framed *)source;
    int64_t file = hr_range_of(self->first_part, self->inputs.count, part);
    block->file = file;
    const hr_input *input = &self->inputs.items[file];
    if (input->problem) return hr_block_add_bad(block, 1, 0, input->problem, err);
    block->context = self->files[file].layout.context;
    hr_extent extent;
    int64_t range = part - self->first_part[file];
    bool is_indexed = look_up_extent(self, file, range, &extent);
    hr_status rc = is_indexed ? HR_OK : find_extent(self, file, range, &extent, err);
    if (rc || !extent.size) return rc;
    rc = is_indexed ? load_once(input->file, &extent, block, err)
                    : hr_input_load(input, extent.offset, extent.size, block, &extent.data, err);
    if (!rc) rc = self->framing->split(self, &extent, block, err);
    if (rc || extent.closed || extent.lost) return rc;
    return hr_framed_add_too_long(block, extent.offset + (int64_t)extent.used, err);
}

/* ---- Streams ---- */

typedef struct framed_stream {
    const hr_framed *source;
    int64_t file;
    hr_stream *bytes; /* NULL once they have ended */
    hr_buf carry;     /* read, but in no block yet */
    int64_t offset;   /* of that */
    int64_t inner_lines;
    bool lost; /* the next record is at the next anchor */
    bool done;
    int64_t unkept; /* bytes of a record that was too long, which would have been the carry */
    /* A second stream of the file, for going back after a look ahead; NULL until then. */
    hr_stream *spare;
    int64_t spare_offset;
} framed_stream;

static hr_status open_bytes(const hr_framed *source, int64_t file, hr_stream **bytes, hr_error *err)
{
    const hr_input *input = &source->inputs.items[file];
    hr_status rc = hr_stream_open(input->file, input->compression, bytes, err);
    return rc || !source->framing->decode ? rc : source->framing->decode(source, file, bytes, err);
}

hr_status hr_framed_stream_open(hr_source *source, int64_t file, void **stream, hr_error *err)
{
    const hr_framed *framed = (hr_framed *)source;
    const hr_input *input = &framed->inputs.items[file];
    framed_stream *self = hr_calloc(1, sizeof *self);
    *stream = self;
    if (!self) return hr_no_memory(err);
    self->source = framed;
    self->file = file;
    if (input->problem) return HR_OK;
    hr_status rc = open_bytes(framed, file, &self->bytes, err);
    self->offset = (int64_t)framed->files[file].layout.start;
    if (!rc && self->offset) { /* what the layout skips */
        rc = hr_stream_append(self->bytes, (size_t)self->offset, &self->carry, err);
        self->carry.size = 0;
        self->done = rc == HR_END;
    }
    if (rc >= 0) return HR_OK;
    hr_framed_stream_close(self);
    return rc;
}

void hr_framed_stream_close(void *stream)
{
    framed_stream *self = stream;
    hr_stream_close(self->bytes);
    hr_stream_close(self->spare);
    hr_buf_free(&self->carry);
    hr_free(self);
}

static hr_status split_bytes(framed_stream *self, hr_extent *extent, hr_block *block, hr_error *err)
{
    const hr_framed *source = self->source;
    extent->data = block->bytes.data;
    extent->size = block->bytes.size;
    extent->offset = self->offset;
    if (self->lost) recover(extent, source, finder_of(source, self->file), 0);
    hr_status rc = extent->lost ? HR_OK : source->framing->split(source, extent, block, err);
    self->lost = extent->lost;
    self->inner_lines += extent->inner_lines;
    return rc;
}

/* Once so many bytes of a record have come, it is too long. */
static uint64_t too_many_bytes(const hr_framed *source)
{
    return (uint64_t)source->source.max_record_bytes + FRAMING_BYTES + 1;
}

/* Reads `more` bytes after those in the block, and takes the records that are then whole. */
static hr_status advance(framed_stream *self, size_t more, hr_block *block, hr_extent *extent,
                         hr_error *err)
{
    hr_error why;
    hr_buf *bytes = &block->bytes;
    hr_status read = hr_stream_append(self->bytes, more, bytes, &why);
    if (read < 0 && read != HR_EDATA) return hr_error_copy(err, &why);
    self->done = read != HR_OK;
    if (read == HR_END && !self->offset && !bytes->size) return HR_OK; /* an empty shard */
    *extent = (hr_extent){.closed = read == HR_END, .ends_file = read == HR_END};
    hr_status rc = split_bytes(self, extent, block, err);
    self->offset += (int64_t)extent->used;
    self->done |= extent->abandoned;
    if (rc || read == HR_END || extent->abandoned) return rc;
    if (read == HR_EDATA) return hr_block_add_bad(block, 1, self->offset, &why, err);

    uint64_t pending = HR_MAX(extent->needed, extent->size - extent->used);
    if (self->lost || pending < too_many_bytes(self->source)) return HR_OK;
    rc = hr_framed_add_too_long(block, self->offset, err);
    /* The search for an anchor starts past this record's own. */
    size_t own = self->source->framing->lead ? 0 : 1;
    extent->used += own;
    self->offset += (int64_t)own;
    self->lost = true;
    return rc;
}

/* Frozen: how much to read after `have` bytes of a record of `needed` bytes. Where that is unknown,
 * what is there of the record doubles, up to the limit. */
static size_t next_read(const hr_framed *source, uint64_t have, uint64_t needed)
{
    uint64_t limit = too_many_bytes(source), room = limit - HR_MIN(have, limit);
    size_t more = needed > have ? needed - have : HR_MIN(have, room);
    return HR_MAX(more, source->block_bytes);
}

/* A stream cannot go back, so the spare catches up to `offset`, and the two change places. Neither
 * ever starts again, so a file is decompressed twice at most, however many long records it has. */
static hr_status go_back(framed_stream *self, int64_t offset, const hr_lookahead *ahead,
                         hr_error *err)
{
    hr_status rc = self->spare ? HR_OK : open_bytes(self->source, self->file, &self->spare, err);
    if (rc) return rc;
    /* A look goes one piece past its record at most, and the next starts `held_bytes` later. */
    HR_INVARIANT(self->spare_offset <= offset);
    hr_lookahead behind = {.stream = self->spare, .reach = (uint64_t)(offset - self->spare_offset)};
    bool reached = hr_lookahead_skip(&behind);
    rc = hr_lookahead_finish(&behind, err);
    if (rc) return rc;
    if (!reached)
        return hr_fail(err, HR_EIO, "%s: the file has changed while it was read",
                       self->source->inputs.items[self->file].path);
    self->spare = self->bytes;
    self->spare_offset = offset + (int64_t)ahead->taken;
    self->bytes = behind.stream;
    if (ahead->end.status) {
        hr_stream_close(self->spare);
        self->spare = NULL;
        self->spare_offset = 0;
    }
    return HR_OK;
}

/* For a block that holds only the start of a long record. If that is too long, it becomes the
 * block's one record, and the stream stands where reading all of it would have left it, so that
 * later blocks are the same. Otherwise nothing changes. */
static hr_status pass_if_too_long(framed_stream *self, hr_block *block, hr_error *err)
{
    const hr_framed *source = self->source;
    hr_bytes held = {block->bytes.data, block->bytes.size};
    uint64_t size = held.size;
    while (size < too_many_bytes(source)) size += next_read(source, size, 0);
    hr_lookahead ahead = {.stream = self->bytes, .held = held, .reach = size - held.size};
    hr_extent extent = {.offset = self->offset};
    hr_status rc = source->framing->look_ahead(source, &ahead, &extent, block, err);
    hr_status read = hr_lookahead_finish(&ahead, err);
    if (rc || read) return read ? read : rc;
    if (!hr_block_count(block)) {
        bool has_moved = ahead.taken || ahead.end.status;
        return has_moved ? go_back(self, self->offset + (int64_t)held.size, &ahead, err) : HR_OK;
    }
    self->lost = extent.lost;
    self->done = extent.abandoned;
    self->unkept = (int64_t)size;
    self->offset += self->unkept;
    self->carry.size = 0;
    return hr_block_room(block, 0) ? HR_OK : hr_no_memory(err);
}

hr_status hr_framed_stream_next(void *stream, hr_block *block, hr_error *err)
{
    framed_stream *self = stream;
    const hr_input *input = &self->source->inputs.items[self->file];
    block->file = self->file;
    block->context = self->source->files[self->file].layout.context;
    block->detail = self->inner_lines;
    if (self->done) return HR_END;
    if (input->problem) {
        self->done = true;
        return hr_block_add_bad(block, 1, 0, input->problem, err);
    }
    hr_buf *bytes = &block->bytes;
    /* A source of blocks is a stream only while it is being indexed. */
    bool indexing = self->source->source.access == HR_BLOCKS;
    size_t more = indexing ? LARGEST_BLOCK : self->source->block_bytes;
    if (!hr_block_room(block, self->carry.size + more) ||
        !hr_buf_append(bytes, self->carry.data, self->carry.size))
        return hr_no_memory(err);
    int64_t start = self->offset - self->unkept;
    self->unkept = 0;
    for (bool may_look = self->source->framing->look_ahead;;) {
        hr_extent extent = {0};
        hr_status rc = advance(self, more, block, &extent, err);
        if (rc) return rc;
        size_t left = extent.size - extent.used;
        if (self->done) return hr_block_count(block) ? HR_OK : HR_END;
        /* An empty block lets the reader close during a long search for the next record. */
        if (hr_block_count(block) || self->offset - start > LONGEST_SEARCH) {
            self->carry.size = 0;
            return hr_buf_append(&self->carry, extent.data + extent.used, left) ? HR_OK
                                                                                : hr_no_memory(err);
        }
        memmove(bytes->data, bytes->data + extent.used, left);
        bytes->size = left;
        if (may_look && left >= self->source->held_bytes) {
            may_look = false;
            rc = pass_if_too_long(self, block, err);
            if (rc || hr_block_count(block)) return rc;
        }
        more = next_read(self->source, left, extent.needed);
    }
}
