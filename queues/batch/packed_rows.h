/* Writes documents into the rows of a packed batch, with the columns that say where they lie. */
#pragma once

#include "queues/batch/grouping.h"

/* `_segments`, `_positions`, `_cu_seqlens` and `_valid`. */
#define HR_PACKING_COLUMNS 4

/* The layout of batches that are packed from `runs`. `types` has room for the batching's packed
 * columns, and HR_PACKING_COLUMNS more. */
hr_layout hr_packed_layout(const hr_batching *batching, const hr_layout *runs,
                           hr_column_type *types);
/* Whether packing gives batches a field of that name, which the chain does not know. */
bool hr_packing_adds(const hr_batching *batching, const char *name);

/* Where each document of a run starts, and then where the last ends. */
static inline const int64_t *hr_document_starts(const hr_batching *batching, const hr_rows *run)
{
    return HR_BUF_ITEMS(run->columns[batching->measured_column].lod[0], int64_t);
}

static inline int64_t hr_document_length(const hr_batching *batching, const hr_rows *run,
                                         int64_t row)
{
    const int64_t *starts = hr_document_starts(batching, run);
    return starts[row + 1] - starts[row];
}

/* Start with the first two members alone. */
typedef struct hr_row_writer {
    const hr_batching *batching;
    hr_rows *rows;
    int64_t ended;     /* rows */
    int64_t used;      /* of the row that is being written */
    int32_t segment;   /* its last */
    int64_t documents; /* or parts of them, in all rows */
} hr_row_writer;

/* These return false when out of memory. */

/* Adds a segment, which must fit: so many elements of a run's document, from its `start`th. */
bool hr_row_writer_add(hr_row_writer *writer, const hr_rows *run, int64_t row, int64_t start,
                       int64_t count);
/* Pads what is left of the row. */
bool hr_row_writer_end_row(hr_row_writer *writer);
/* Ends rows until the batch has its count. */
bool hr_row_writer_finish(hr_row_writer *writer);
