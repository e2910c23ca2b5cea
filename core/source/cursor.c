#include "core/source/cursor.h"

#include "core/base/search.h"

/* An empty block that nobody else holds. */
static hr_status renew_block(hr_cursor *cursor, hr_error *err)
{
    if (cursor->block && atomic_load(&cursor->block->references) > 1) {
        hr_block_release(cursor->block);
        cursor->block = NULL;
    }
    if (!cursor->block) cursor->block = hr_block_create();
    if (!cursor->block) return hr_no_memory(err);
    hr_block_clear(cursor->block);
    if (!cursor->block->bytes.data) cursor->block->bytes.allocator = cursor->allocator;
    cursor->block->wanted = cursor->wanted;
    cursor->row = 0;
    return HR_OK;
}

static hr_status load_next(hr_cursor *cursor, hr_error *err)
{
    hr_source *source = cursor->source;
    if (!cursor->pass.source && cursor->next == source->parts) return HR_END;
    hr_status rc = renew_block(cursor, err);
    if (rc) return rc;
    if (source->access == HR_BLOCKS) {
        rc = hr_source_load(source, cursor->next++, cursor->block, err);
    } else {
        if (!cursor->pass.source) rc = hr_pass_open(&cursor->pass, source, cursor->next++, err);
        if (!rc) rc = hr_pass_next(&cursor->pass, cursor->block, err);
        if (rc) hr_pass_close(&cursor->pass);
    }
    if (rc) hr_block_clear(cursor->block);
    return rc == HR_END ? HR_OK : rc;
}

hr_status hr_cursor_next(hr_cursor *cursor, hr_record *record, hr_error *err)
{
    if (cursor->source->access == HR_ADDRESSABLE) {
        if (cursor->next == cursor->source->count) return HR_END;
        *record = (hr_record){.offset = cursor->next++};
        return HR_OK;
    }
    while (!cursor->block || cursor->row == hr_block_count(cursor->block)) {
        hr_status rc = load_next(cursor, err);
        if (rc) return rc;
    }
    *record = HR_BUF_ITEMS(cursor->block->records, hr_record)[cursor->row++];
    return HR_OK;
}

static bool holds(const hr_block *block, int64_t index)
{
    return block && index >= block->first_index &&
           index - block->first_index < (int64_t)hr_block_count(block);
}

hr_status hr_cursor_fetch(hr_cursor *cursor, int64_t index, hr_record *record, hr_error *err)
{
    const hr_source *source = cursor->source;
    if (source->access == HR_ADDRESSABLE) {
        cursor->next = index;
    } else {
        if (!holds(cursor->block, index)) {
            cursor->next = hr_range_of(source->first_index, source->parts, index);
            hr_status rc = load_next(cursor, err);
            if (rc) return rc;
        }
        cursor->row = (size_t)(index - cursor->block->first_index);
    }
    return hr_cursor_next(cursor, record, err);
}

void hr_cursor_close(hr_cursor *cursor)
{
    hr_pass_close(&cursor->pass);
    hr_block_release(cursor->block);
    *cursor = (hr_cursor){
        .source = cursor->source, .allocator = cursor->allocator, .wanted = cursor->wanted};
}
