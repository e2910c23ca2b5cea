/* Record indexes of RecordIO. The format's checksums cover whole chunks, so an entry keeps one of
 * its own, taken while its chunk's was right. A record of a compressed chunk has the range of the
 * chunk instead, and its row in it. */
#include "io/streams/checksum.h"
#include "readers/index/index_store.h"
#include "readers/recordio/recordio.h"

#include <inttypes.h>

/* A detail has the checksum or row in its low half, then this bit, then its chunk's count. */
#define IN_CHUNK ((uint64_t)1 << 32)
#define COUNT_SHIFT 33
#define MOST_COUNTED ((1u << 30) - 1)
/* Frozen: it decides whether a file can be shuffled globally. Inflating more for each record would
 * make an epoch last days. */
#define MOST_SHARED_BYTES (1 << 20)

static const hr_inputs *inputs_of(const hr_source *source)
{
    return &((const hr_recordio *)source)->inputs;
}

static uint64_t rules(const hr_source *source, int64_t file)
{
    (void)source;
    (void)file;
    return hr_load_le32(HR_CHUNK_MAGIC);
}

static hr_status add_part(const hr_recordio *self, hr_file_window *window, const hr_block *block,
                          hr_index_builder *builder, hr_error *err)
{
    const hr_record *record = HR_BUF_ITEMS(block->records, hr_record);
    int64_t current = -1, next = 0;
    hr_chunk chunk = {0};
    hr_status rc = HR_OK;
    for (size_t left = hr_block_count(block); left && !rc; left--, record++) {
        if (record->data && record->offset != current) {
            hr_bytes bytes;
            current = record->offset;
            rc = hr_file_window_read(window, current, HR_CHUNK_HEADER, &bytes, err);
            if (rc) break;
            (void)hr_chunk_parse(bytes, &chunk);
            next = current + HR_CHUNK_HEADER;
        }
        hr_index_entry entry = {.offset = record->offset};
        if (record->data && chunk.compressor) {
            entry.size = chunk.size;
            entry.detail = IN_CHUNK | record->row;
        } else if (record->data) {
            entry = (hr_index_entry){next + 4, record->size, hr_crc32(record->data, record->size),
                                     NULL};
            next = entry.offset + record->size;
        }
        if (chunk.records <= MOST_COUNTED) entry.detail |= (uint64_t)chunk.records << COUNT_SHIFT;
        rc = hr_index_add_record(builder, &self->source, record, entry, err);
    }
    return rc;
}

static hr_status scan(hr_source *source, int64_t file, hr_index_builder *builder, hr_error *err)
{
    hr_recordio *self = (hr_recordio *)source;
    hr_buf *parts = &self->files[file].parts;
    hr_file_window window = {.file = self->inputs.items[file].file};
    hr_block *block = hr_block_create();
    hr_status rc = block ? hr_recordio_find_parts(self, file, err) : hr_no_memory(err);
    for (size_t i = 0; !rc && i < HR_BUF_COUNT(*parts, hr_recordio_part); i++) {
        hr_block_clear(block);
        hr_file_expect_rest(window.file, HR_BUF_ITEMS(*parts, hr_recordio_part)[i].offset);
        rc = hr_recordio_load_part(self, file, (int64_t)i, block, err);
        if (!rc) rc = add_part(self, &window, block, builder, err);
    }
    hr_block_release(block);
    hr_buf_free(&window.buffer);
    hr_buf_free(parts);
    return rc;
}

static hr_status copy_row(const hr_source *source, const hr_block *block, uint32_t row,
                          hr_arena *arena, hr_bytes *record, hr_error *err)
{
    const hr_record *first = HR_BUF_ITEMS(block->records, hr_record);
    if (!first->data) return hr_source_explain(source, first, err);
    if (row >= hr_block_count(block)) return hr_index_outdated(err);
    uint8_t *copy = hr_arena_alloc(arena, first[row].size);
    if (!copy) return hr_no_memory(err);
    *record = (hr_bytes){memcpy(copy, first[row].data, first[row].size), first[row].size};
    return HR_OK;
}

static hr_status fetch_from_chunk(const hr_recordio *self, const hr_input *input,
                                  const hr_index_entry *entry, hr_arena *arena, hr_bytes *record,
                                  hr_error *err)
{
    int64_t size = (int64_t)entry->size + HR_CHUNK_HEADER;
    if (entry->offset > hr_file_size(input->file) - size) return hr_index_outdated(err);
    hr_block *block = hr_block_create();
    if (!block) return hr_no_memory(err);
    hr_status rc =
        hr_recordio_load_range(self, input, entry->offset, entry->offset + size, 1, block, err);
    if (!rc) rc = copy_row(&self->source, block, (uint32_t)entry->detail, arena, record, err);
    hr_block_release(block);
    return rc;
}

static hr_status fetch(const hr_source *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err)
{
    const hr_recordio *self = (const hr_recordio *)source;
    const hr_input *input = &self->inputs.items[file];
    if (entry->detail & IN_CHUNK) return fetch_from_chunk(self, input, entry, arena, record, err);
    hr_status rc = hr_input_fetch(input, entry->offset, entry->size, arena, record, err);
    if (rc || hr_crc32(record->data, record->size) == (uint32_t)entry->detail) return rc;
    return hr_fail(err, HR_EDATA, "the record has a wrong checksum");
}

static const hr_indexing indexing = {
    .inputs = inputs_of, .rules = rules, .scan = scan, .fetch = fetch};

hr_status hr_recordio_offer_index(hr_recordio *self, const hr_source_request *request,
                                  hr_error *err)
{
    int64_t worst = 0;
    for (int64_t i = 1; i < self->inputs.count; i++)
        if (self->files[i].shared_bytes > self->files[worst].shared_bytes) worst = i;
    uint32_t shared = self->files[worst].shared_bytes;
    const char *path = self->inputs.items[worst].path;
    if (shared && !request->index->required) return HR_OK;
    if (shared > MOST_SHARED_BYTES)
        return hr_fail(err, HR_EINVAL,
                       "%s: its records are compressed together, in chunks of %" PRIu32
                       " bytes, which rules out an index and shuffle_mode=global; use "
                       "shuffle_mode=buffer, or `headrace pack` it",
                       path, shared);
    if (shared && !hr_buf_printf(request->notes,
                                 "%s: shuffle_mode=global inflates a whole chunk for each record; "
                                 "`headrace pack` without compression makes it fast\n",
                                 path))
        return hr_no_memory(err);
    self->block_records = 0;
    self->source.indexing = &indexing;
    return HR_OK;
}

/* ---- Chunks from an index, which spares a read for each ---- */

typedef struct finding {
    hr_recordio *source;
    const hr_stored_index *indexes;
} finding;

static int64_t chunk_offset(const hr_index_entry *first)
{
    return first->detail & IN_CHUNK ? first->offset : first->offset - 4 - HR_CHUNK_HEADER;
}

/* Leaves `*listed` false if the index does not tell. */
static hr_status list_parts(hr_recordio *self, int64_t file, const hr_index_view *view,
                            bool *listed, hr_error *err)
{
    int64_t size = hr_file_size(self->inputs.items[file].file);
    hr_index_entry first, next;
    if (!view->count || !hr_index_look_up(view, 0, &first) || chunk_offset(&first)) return HR_OK;
    for (int64_t number = 0; number < view->count; first = next) {
        hr_recordio_part chunk = {chunk_offset(&first), (int64_t)(first.detail >> COUNT_SHIFT)};
        number += chunk.records;
        next = (hr_index_entry){.offset = size, .detail = IN_CHUNK};
        if (number > view->count ||
            (number < view->count && !hr_index_look_up(view, number, &next)))
            return HR_OK;
        int64_t end = chunk_offset(&next);
        if (end <= chunk.offset || end > size) return HR_OK;
        if (!hr_recordio_add_part(self, file, chunk, end, !(first.detail & IN_CHUNK)))
            return hr_no_memory(err);
    }
    *listed = true;
    return HR_OK;
}

static hr_status find_parts(void *data, int64_t file, hr_error *err)
{
    const finding *job = data;
    const hr_stored_index *index = &job->indexes[file];
    bool listed = false;
    hr_status rc = HR_OK;
    if (hr_index_is_clean(index)) rc = list_parts(job->source, file, &index->view, &listed, err);
    return rc || listed ? rc : hr_recordio_find_parts(job->source, file, err);
}

hr_status hr_recordio_find_all_parts(hr_recordio *self, hr_pool *pool, hr_error *err)
{
    hr_stored_index *indexes;
    hr_index_request request = {.policy = HR_INDEX_STORED};
    hr_status rc = hr_indexes_obtain(&self->source, &indexing, &request, pool, NULL, &indexes, err);
    if (!rc) rc = hr_pool_for(pool, self->inputs.count, find_parts, &(finding){self, indexes}, err);
    hr_indexes_free(indexes, self->inputs.count);
    return rc;
}
