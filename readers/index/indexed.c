#include "readers/index/indexed.h"

#include "core/base/search.h"
#include "io/files/url.h"
#include "readers/index/index_store.h"

#include <inttypes.h>
#include <stdio.h>

/* Without a memory limit. */
#define MOST_KEPT_BYTES ((int64_t)256 << 20)

typedef struct indexed_source {
    hr_source source;
    hr_source *base;
    const hr_inputs *inputs;
    hr_stored_index *indexes; /* by file */
    int64_t *first_record;    /* by file, and `count` at the end */
} indexed_source;

/* A record as the base would have it, alone in its block. */
typedef struct lone_record {
    hr_block block;
    hr_record record;
    hr_index_entry entry;
} lone_record;

hr_status hr_index_add_record(hr_index_builder *builder, const hr_source *source,
                              const hr_record *record, hr_index_entry entry, hr_error *err)
{
    hr_error why;
    if (!record->data || record->size > source->max_record_bytes) {
        (void)hr_source_explain(source, record, &why);
        entry.size = 0;
        entry.reason = why.message;
    }
    return hr_index_add(builder, &entry) ? HR_OK : hr_no_memory(err);
}

hr_status hr_index_outdated(hr_error *err)
{
    return hr_fail(err, HR_EIO,
                   "the file has changed since its records were indexed, or the first release "
                   "indexed it; if its size and time are "
                   "as they were, run `headrace index` on it");
}

hr_status hr_input_fetch(const hr_input *input, int64_t offset, size_t size, hr_arena *arena,
                         hr_bytes *bytes, hr_error *err)
{
    if (offset > hr_file_size(input->file) - (int64_t)size) return hr_index_outdated(err);
    const uint8_t *memory = hr_file_memory(input->file);
    if (memory) {
        *bytes = (hr_bytes){memory + offset, size};
        return HR_OK;
    }
    uint8_t *room = hr_arena_alloc(arena, size);
    *bytes = (hr_bytes){room, size};
    return room ? hr_file_read(input->file, offset, room, size, err) : hr_no_memory(err);
}

/* Sets all but the record's bytes. False if the index is damaged there. */
static bool find(const indexed_source *self, int64_t index, lone_record *found)
{
    int64_t file = hr_range_of(self->first_record, self->inputs->count, index);
    int64_t number = index - self->first_record[file];
    found->block = (hr_block){.file = file, .first_in_file = number, .first_index = index};
    found->entry = (hr_index_entry){0};
    bool valid = self->inputs->items[file].problem ||
                 hr_index_look_up(&self->indexes[file].view, number, &found->entry);
    found->record = (hr_record){.block = &found->block, .offset = found->entry.offset};
    const hr_indexing *indexing = self->base->indexing;
    if (indexing->describe) indexing->describe(self->base, &found->entry, &found->block);
    return valid;
}

static hr_status fetch(const indexed_source *self, lone_record *found, hr_arena *arena,
                       hr_error *err)
{
    const hr_error *problem = self->inputs->items[found->block.file].problem;
    if (problem) return hr_error_copy(err, problem);
    if (found->entry.reason) return hr_fail(err, HR_EDATA, "%s", found->entry.reason);
    hr_bytes bytes;
    hr_status rc = self->base->indexing->fetch(self->base, found->block.file, &found->entry, arena,
                                               &bytes, err);
    if (rc) return rc;
    found->record.data = bytes.data;
    found->record.size = (uint32_t)bytes.size;
    return HR_OK;
}

static hr_status read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const indexed_source *self = (indexed_source *)source;
    lone_record found;
    if (!find(self, record->offset, &found))
        return hr_fail(err, HR_EIO, "its index %s is damaged; delete that, or run `headrace index`",
                       hr_file_path(self->indexes[found.block.file].file));
    hr_status rc = fetch(self, &found, &sample->scratch, err);
    return rc ? rc : hr_source_read(self->base, &found.record, sample, slot, err);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const indexed_source *self = (indexed_source *)source;
    lone_record found;
    if (!find(self, record->offset, &found)) {
        snprintf(location->text, sizeof location->text, "%s: record %" PRId64,
                 self->inputs->items[found.block.file].path, found.block.first_in_file);
        return;
    }
    hr_arena arena = {0};
    /* If that fails, the record is named by its location, as a bad one is. */
    if (self->base->named_by_content) (void)fetch(self, &found, &arena, NULL);
    self->base->ops->locate(self->base, &found.record, as_key, location);
    hr_arena_free(&arena);
}

static uint64_t identify(const hr_source *source, int64_t index)
{
    const indexed_source *self = (const indexed_source *)source;
    lone_record found;
    (void)find(self, index, &found); /* damage shows when the record is read */
    return hr_offset_id(found.block.file, found.entry.offset);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    return hr_source_set_attributes(((const indexed_source *)source)->base, binder, slot, err);
}

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    return hr_source_choose_fields(((indexed_source *)source)->base, needed, err);
}

static void close_indexed(hr_source *source)
{
    indexed_source *self = (indexed_source *)source;
    hr_indexes_free(self->indexes, self->inputs->count);
    hr_source_close(self->base);
}

static hr_status keep_in_memory(hr_input *input, hr_error *err)
{
    hr_buf content = {0};
    size_t size = (size_t)hr_file_size(input->file);
    void *room = hr_buf_extend(&content, size);
    hr_status rc = room ? hr_file_read(input->file, 0, room, size, err) : hr_no_memory(err);
    hr_file *copy = NULL;
    if (!rc) rc = hr_file_from_memory(input->path, &content, &copy, err);
    hr_buf_free(&content);
    if (rc) return rc;
    hr_file_close(input->file);
    input->file = copy;
    return HR_OK;
}

/* Otherwise each record would cost a request. It follows the indexes, which go by the originals. */
static hr_status keep_remote_files(const hr_inputs *inputs, hr_budget *budget, hr_error *err)
{
    int64_t room = hr_budget_offer(budget, HR_BUDGET_SOURCE, MOST_KEPT_BYTES);
    for (hr_input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        if (input->problem || !hr_is_url(input->path) || hr_file_size(input->file) > room) continue;
        room -= hr_budget_take(budget, HR_BUDGET_SOURCE, hr_file_size(input->file));
        hr_status rc = keep_in_memory(input, err);
        if (rc) return rc;
    }
    return HR_OK;
}

hr_status hr_indexed_open(hr_source **source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_record,
                                      .locate = locate,
                                      .identify = identify,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields,
                                      .close = close_indexed};
    hr_source *base = *source;
    indexed_source *self = (indexed_source *)hr_source_create(sizeof *self);
    if (!self) return hr_no_memory(err);
    *source = &self->source;
    self->source = (hr_source){.ops = &ops,
                               .access = HR_ADDRESSABLE,
                               .fields = base->fields,
                               .field_count = base->field_count,
                               .keyed_by_offset = base->keyed_by_offset,
                               .max_record_bytes = base->max_record_bytes,
                               .files = base->files,
                               .may_block = base->may_block,
                               .classes = base->classes};
    self->base = base;
    self->inputs = base->indexing->inputs(base);
    size_t files = (size_t)self->inputs->count;
    self->first_record = hr_arena_calloc(&self->source.arena, files + 1, sizeof(int64_t));
    if (!self->first_record) return hr_no_memory(err);
    hr_status rc = hr_indexes_obtain(base, base->indexing, request->index, request->pool,
                                     request->notes, &self->indexes, err);
    if (!rc && request->index->keeps_remote_files)
        rc = keep_remote_files(self->inputs, request->settings->budget, err);
    if (rc) return rc;
    for (size_t i = 0; i < files; i++) {
        self->source.count += self->inputs->items[i].problem ? 1 : self->indexes[i].view.count;
        self->first_record[i + 1] = self->source.count;
    }
    request->index->records += self->source.count;
    return HR_OK;
}
