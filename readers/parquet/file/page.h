/* One page of a column chunk: its header, and its content. Messages give the cause alone. */
#pragma once

#include "readers/parquet/file/chunk.h"

#define HR_PARQUET_MAX_HEADER_BYTES (16 << 20)

typedef enum hr_page_type {
    HR_PAGE_DATA,
    HR_PAGE_INDEX,
    HR_PAGE_DICTIONARY,
    HR_PAGE_DATA_V2
} hr_page_type;

typedef struct hr_page {
    int64_t offset, body, end; /* of its header, of what follows that, and of the next page */
    int32_t type;
    int32_t size;  /* of its body once inflated */
    int32_t count; /* of its values, with nulls and empty lists */
    int32_t encoding;
    int32_t repetition_encoding, definition_encoding; /* in version 1 */
    int32_t repetition_bytes, definition_bytes; /* in version 2, where they are not compressed */
    bool is_compressed, has_checksum;
    uint32_t checksum;
} hr_page;

/* The three parts of a data page. */
typedef struct hr_page_parts {
    hr_runs repetitions, definitions;
    hr_bytes values;
} hr_page_parts;

static inline int64_t hr_chunk_end(const hr_parquet_chunk *chunk)
{
    return chunk->info->offset + chunk->info->size;
}

static inline bool hr_page_has_rows(const hr_page *page)
{
    return (page->type == HR_PAGE_DATA || page->type == HR_PAGE_DATA_V2) && page->count;
}

/* Whether the chunk lies within its file. All else may be called only if it does. */
hr_status hr_chunk_check(const hr_parquet_chunk *chunk, hr_error *err);
/* The error for pages that have more or fewer rows than their row group. */
hr_status hr_chunk_miscounted(const hr_parquet_chunk *chunk, hr_error *err);
/* Puts the column, and the page unless its offset is 0, before a message about bad content. */
hr_status hr_chunk_blame(const hr_parquet_chunk *chunk, int64_t offset, hr_status rc,
                         hr_error *err);
/* Bytes of the file, in its mapping or else in `room`. HR_PAD readable ones follow them. */
hr_status hr_chunk_view(const hr_parquet_chunk *chunk, int64_t offset, size_t size, hr_buf *room,
                        hr_bytes *bytes, hr_error *err);

hr_status hr_page_read_header(const hr_parquet_chunk *chunk, int64_t offset,
                              hr_parquet_scratch *scratch, hr_page *page, hr_error *err);
/* Checks its checksum, if it has one, a piece at a time. */
hr_status hr_page_verify(const hr_parquet_chunk *chunk, const hr_page *page,
                         hr_parquet_scratch *scratch, hr_error *err);
/* Checks and inflates its body, which is then in the file's mapping or in `room`. */
hr_status hr_page_load(const hr_parquet_chunk *chunk, const hr_page *page,
                       hr_parquet_scratch *scratch, hr_buf *room, hr_bytes *body, hr_error *err);
/* Like hr_page_load(), but it may give no more than the levels, and then checks no checksum. */
hr_status hr_page_load_levels(const hr_parquet_chunk *chunk, const hr_page *page,
                              hr_parquet_scratch *scratch, hr_buf *room, hr_bytes *body,
                              hr_error *err);
/* Parts a body. Levels of the old encoding BIT_PACKED are rewritten, into `room`. */
hr_status hr_page_split(const hr_parquet_column *column, const hr_page *page, hr_bytes body,
                        hr_cpu_flags cpu, hr_buf *room, hr_page_parts *parts, hr_error *err);
/* Whether the parts of a page leave no doubt about the count of values in its header. */
bool hr_page_proves_count(const hr_parquet_column *column, const hr_page *page,
                          const hr_page_parts *parts);
/* Whether the level after the last that the header counts would add to a list. It may also be
 * padding, but few writers pad with anything but zeros. */
bool hr_page_seems_to_go_on(const hr_page *page, const hr_page_parts *parts);

hr_status hr_page_bad_levels(hr_error *err);
hr_status hr_page_misindexed(hr_error *err);
