#include "core/source/source.h"

hr_block *hr_block_create(void)
{
    hr_block *block = hr_calloc(1, sizeof *block);
    if (!block) return NULL;
    atomic_init(&block->references, 1);
    hr_block_clear(block);
    return block;
}

void hr_block_clear(hr_block *block)
{
    for (size_t i = 0; i < HR_BUF_COUNT(block->kept, hr_block *); i++)
        hr_block_release(HR_BUF_ITEMS(block->kept, hr_block *)[i]);
    block->bytes.size = block->records.size = block->kept.size = 0;
    hr_free(block->error);
    block->error = NULL;
    block->context = NULL;
    block->corrections = 0;
    block->mapped = NULL;
    block->unloaded = block->is_flat = false;
    block->file = block->detail = 0;
    block->first_in_file = block->first_index = -1;
}

void hr_block_release(hr_block *block)
{
    if (!block || atomic_fetch_sub(&block->references, 1) != 1) return;
    hr_block_clear(block);
    hr_buf_free(&block->bytes);
    hr_buf_free(&block->records);
    hr_buf_free(&block->kept);
    hr_free(block);
}

uint8_t *hr_block_room(hr_block *block, size_t size)
{
    /* Recycled blocks would otherwise all grow to the size of the largest. An eighth and a page to
     * spare keep blocks of like size from being allocated anew. */
    hr_buf *bytes = &block->bytes;
    if (bytes->capacity > size + size / 8 + 4096) hr_buf_free(bytes);
    bytes->size = 0;
    if ((bytes->capacity < size || !bytes->data) && !hr_buf_set_capacity(bytes, size)) return NULL;
    return bytes->data;
}

hr_status hr_block_add_bad(hr_block *block, int64_t count, int64_t offset, const hr_error *why,
                           hr_error *err)
{
    if (!block->error) {
        block->error = hr_malloc(sizeof *why);
        if (!block->error) return hr_no_memory(err);
        *block->error = *why;
    }
    for (int64_t i = 0; i < count; i++)
        if (!hr_block_add(block, NULL, 0, offset)) return hr_no_memory(err);
    return HR_OK;
}
