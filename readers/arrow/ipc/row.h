/* One row of a batch, as the fields of a sample. Only the bytes of that row are touched, and each
 * offset is checked as it is followed. */
#pragma once

#include "readers/arrow/dataset.h"
#include "readers/arrow/ipc/file.h"

typedef struct hr_ipc_row {
    const hr_dataset *dataset;
    int64_t shard; /* its file's number there */
    hr_file *file;
    const hr_ipc_file *contents;
    const hr_ipc_batch *batch;
    const uint8_t *inflated; /* as from hr_ipc_inflate(), if the batch is compressed */
    int64_t row;             /* in the batch */
} hr_ipc_row;

/* Sets the slots from `slot` of the fields that are needed. */
hr_status hr_ipc_row_read(const hr_ipc_row *row, hr_sample *sample, int slot, hr_error *err);

/* Marks the buffers of a batch of records that a column has, among `wanted`. */
void hr_ipc_mark_buffers(const hr_ipc_schema *schema, const hr_ipc_batch *batch,
                         const hr_arrow_column *column, bool *wanted);
