/* Unless the source is addressable, a record's data is an array of the children's records. */
#include "readers/common/side_by_side.h"

#include "core/source/cursor.h"
#include "io/files/file.h"

#include <inttypes.h>
#include <stdio.h>

/* Frozen: a block of a stream ends at this size, and a shuffle's windows are made of blocks. */
#define STREAM_BLOCK_BYTES ((size_t)256 << 10)

typedef struct joined_source {
    hr_source source;
    hr_source **children;
    size_t count;
    int64_t block_records;
} joined_source;

typedef struct joined_stream {
    const joined_source *joined;
    int64_t next;
    hr_cursor cursors[];
} joined_stream;

static const hr_record *record_of_child(const hr_record *record, size_t child)
{
    return record->block ? (const hr_record *)(const void *)record->data + child : record;
}

static bool is_wanted(const hr_source *child, const hr_sample *sample, int slot)
{
    for (int field = 0; field < child->field_count; field++)
        if (hr_sample_wants(sample, slot + field)) return true;
    return false;
}

static hr_status read_joined(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const joined_source *self = (joined_source *)source;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < self->count && !rc; slot += self->children[i++]->field_count) {
        if (!is_wanted(self->children[i], sample, slot)) continue;
        const hr_record *own = record_of_child(record, i);
        if (own->block && own->block->mapped) hr_file_note_use(own->block->mapped);
        rc = hr_source_read(self->children[i], own, sample, slot, err);
    }
    return rc;
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    const joined_source *self = (const joined_source *)source;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < self->count && !rc; i++) {
        rc = hr_source_set_attributes(self->children[i], binder, slot, err);
        slot += self->children[i]->field_count;
    }
    return rc;
}

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    const joined_source *self = (joined_source *)source;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < self->count && !rc; i++) {
        rc = hr_source_choose_fields(self->children[i], needed, err);
        needed += self->children[i]->field_count;
    }
    return rc;
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const joined_source *self = (joined_source *)source;
    size_t used = 0;
    for (size_t i = 0; i < (as_key ? 1 : self->count) && used < sizeof location->text; i++) {
        hr_location own;
        self->children[i]->ops->locate(self->children[i], record_of_child(record, i), as_key, &own);
        used += (size_t)snprintf(location->text + used, sizeof location->text - used, "%s%s",
                                 i ? " + " : "", own.text);
    }
}

static joined_stream *new_stream(const joined_source *joined)
{
    joined_stream *self = hr_calloc(1, sizeof *self + joined->count * sizeof(hr_cursor));
    if (!self) return NULL;
    self->joined = joined;
    for (size_t i = 0; i < joined->count; i++) self->cursors[i].source = joined->children[i];
    return self;
}

static void close_stream(void *stream)
{
    joined_stream *self = stream;
    for (size_t i = 0; i < self->joined->count; i++) hr_cursor_close(&self->cursors[i]);
    hr_free(self);
}

/* Adds the next record of every child. `*bytes` grows by their sizes. */
static hr_status add_record(joined_stream *self, hr_block *block, size_t *bytes, hr_error *err)
{
    const joined_source *joined = self->joined;
    hr_record *records = hr_buf_extend(&block->bytes, joined->count * sizeof *records);
    if (!records) return hr_no_memory(err);
    bool first = !hr_block_count(block);
    size_t size = 0;
    for (size_t i = 0; i < joined->count; i++) {
        hr_cursor *cursor = &self->cursors[i];
        hr_status rc = joined->source.access == HR_BLOCKS
                           ? hr_cursor_fetch(cursor, self->next, &records[i], err)
                           : hr_cursor_next(cursor, &records[i], err);
        if (rc) return rc;
        if (records[i].data) size += records[i].size;
        if (!cursor->block || (!first && records[i].row)) continue;
        if (!hr_buf_append(&block->kept, &cursor->block, sizeof cursor->block))
            return hr_no_memory(err);
        atomic_fetch_add(&cursor->block->references, 1);
    }
    *bytes += size;
    size = HR_MIN(size, (size_t)joined->source.max_record_bytes);
    return hr_block_add(block, (uint8_t *)records, size, self->next++) ? HR_OK : hr_no_memory(err);
}

static hr_status fill(joined_stream *self, int64_t count, size_t most_bytes, hr_block *block,
                      hr_error *err)
{
    hr_status rc = HR_OK;
    if (!hr_block_room(block, (size_t)count * self->joined->count * sizeof(hr_record)))
        return hr_no_memory(err);
    for (size_t bytes = 0; count-- && bytes < most_bytes && !rc;)
        rc = add_record(self, block, &bytes, err);
    return rc;
}

static hr_status load(hr_source *source, int64_t part, hr_block *block, hr_error *err)
{
    joined_stream *stream = new_stream((joined_source *)source);
    if (!stream) return hr_no_memory(err);
    stream->next = source->first_index[part];
    hr_status rc = fill(stream, source->first_index[part + 1] - stream->next, SIZE_MAX, block, err);
    close_stream(stream);
    return rc;
}

static hr_status open_stream(hr_source *source, int64_t part, void **stream, hr_error *err)
{
    (void)part;
    *stream = new_stream((joined_source *)source);
    return *stream ? HR_OK : hr_no_memory(err);
}

static hr_status next_block(void *stream, hr_block *block, hr_error *err)
{
    joined_stream *self = stream;
    int64_t count = HR_MIN(self->joined->source.count - self->next, self->joined->block_records);
    return count ? fill(self, count, STREAM_BLOCK_BYTES, block, err) : HR_END;
}

static void close_joined(hr_source *source)
{
    const joined_source *self = (joined_source *)source;
    for (size_t i = 0; i < self->count; i++) hr_source_close(self->children[i]);
}

static uint64_t stamp(hr_source *source, int64_t index)
{
    const joined_source *self = (joined_source *)source;
    uint64_t hash = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->children[i]->ops->stamp)
            hash = hr_key(hash, self->children[i]->ops->stamp(self->children[i], index));
    return hash;
}

static hr_status join_fields(joined_source *self, hr_strings names, hr_error *err)
{
    hr_source *source = &self->source;
    size_t total = 0;
    for (size_t i = 0; i < self->count; i++) total += (size_t)self->children[i]->field_count;
    hr_field *fields = hr_arena_calloc(&source->arena, total, sizeof *fields);
    if (!fields) return hr_no_memory(err);
    source->fields = fields;
    for (size_t i = 0; i < self->count; i++) {
        const char *name = names.items[i];
        if (!*name) return hr_fail(err, HR_EINVAL, "names: a name is empty");
        for (int f = 0; f < self->children[i]->field_count; f++) {
            hr_field *field = &fields[source->field_count++];
            *field = self->children[i]->fields[f];
            field->name = f ? hr_arena_printf(&source->arena, "%s/%s", name, field->name) : name;
            if (!field->name) return hr_no_memory(err);
            for (const hr_field *earlier = fields; earlier < field; earlier++)
                if (strcmp(earlier->name, field->name) == 0)
                    return hr_fail(err, HR_EINVAL, "names: '%s' is given twice", field->name);
        }
    }
    return HR_OK;
}

static hr_status refuse_unequal(const joined_source *self, const hr_side_by_side_plan *plan,
                                size_t other, hr_error *err)
{
    const hr_source *first = self->children[0], *child = self->children[other];
    hr_error_set(err, HR_EDATA,
                 "%s has %" PRId64 " records, but %s has %" PRId64
                 "; sources with `names` need equally many",
                 plan->titles.items[0], first->count, plan->titles.items[other], child->count);
    const hr_source *longer = first->count > child->count ? first : child;
    if (longer->fields->lod_levels &&
        longer->count - HR_MIN(first->count, child->count) == longer->files)
        hr_error_append(err, ", and a header or a blank last line counts as one");
    return HR_EDATA;
}

/* Its blocks are those of the child that has most. */
static hr_status join_records(joined_source *self, const hr_side_by_side_plan *plan, hr_error *err)
{
    hr_source *source = &self->source;
    for (size_t i = 0; i < self->count; i++) {
        hr_source *child = self->children[i];
        hr_status rc = hr_source_count(child, plan->pool, err);
        if (rc) return rc;
        if (i && child->count != source->count) return refuse_unequal(self, plan, i, err);
        source->count = child->count;
        source->files += child->files;
        source->max_record_bytes = child->max_record_bytes;
        source->access = HR_MAX(source->access, child->access);
        if (!source->classes.count) source->classes = child->classes;
        if (child->access == HR_BLOCKS && child->parts > source->parts) {
            source->parts = child->parts;
            source->first_index = child->first_index;
        }
    }
    if (source->access != HR_STREAMS) return HR_OK;
    source->first_index = hr_arena_calloc(&source->arena, 2, sizeof(int64_t));
    if (!source->first_index) return hr_no_memory(err);
    source->parts = 1;
    source->first_index[1] = source->count;
    return HR_OK;
}

hr_status hr_side_by_side_open(const hr_side_by_side_plan *plan, hr_source **source, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_joined,
                                      .locate = locate,
                                      .load = load,
                                      .stream_open = open_stream,
                                      .stream_next = next_block,
                                      .stream_close = close_stream,
                                      .close = close_joined,
                                      .stamp = stamp,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields};
    *source = hr_source_create(sizeof(joined_source));
    joined_source *self = (joined_source *)*source;
    if (!self) {
        for (size_t i = 0; i < plan->names.count; i++) hr_source_close(plan->children[i]);
        return hr_no_memory(err);
    }
    self->source.ops = &ops;
    self->children = plan->children;
    self->count = plan->names.count;
    self->block_records = plan->block_records;
    hr_status rc = join_fields(self, plan->names, err);
    return rc ? rc : join_records(self, plan, err);
}
