/* Finding the record indexes of a source's files, and building those that are missing or stale. */
#pragma once

#include "readers/index/indexed.h"

typedef struct hr_stored_index {
    hr_file *file; /* mapped or in memory */
    hr_index_view view;
} hr_stored_index;

/* `*indexes` has one for each file, zeroed where the file has a problem or the policy leaves it
 * without. `notes` may be NULL. The caller frees them, also after a failure. */
hr_status hr_indexes_obtain(hr_source *source, const hr_indexing *indexing,
                            hr_index_request *request, hr_pool *pool, hr_buf *notes,
                            hr_stored_index **indexes, hr_error *err);
/* Accepts NULL. */
void hr_indexes_free(hr_stored_index *indexes, int64_t files);

/* Whether there is an index, and it lists no bad record. */
static inline bool hr_index_is_clean(const hr_stored_index *index)
{
    return index->file && !index->view.reasons.size;
}
