/* The schema of Arrow's IPC format, as the structs of the C data interface. */
#pragma once

#include "readers/arrow/ipc/message.h"

#include <headrace/arrow.h>

#define HR_IPC_MOST_DEPTH 64

/* How many of each thing a batch has, or has before some array. The buffers of long strings vary
 * from batch to batch, and are not counted. */
typedef struct hr_ipc_counts {
    int64_t nodes, buffers, views;
} hr_ipc_counts;

/* Where a batch has the array of one node of the schema. */
typedef struct hr_ipc_layout {
    hr_ipc_counts before;
    int buffers;
    bool has_views;
    int64_t dictionary; /* its id, for a node that has one */
} hr_ipc_layout;

/* All of it lies in the arena that it was read with, and nothing has a `release`. */
typedef struct hr_ipc_schema {
    struct ArrowSchema root; /* a struct of the columns, with the metadata */
    hr_ipc_counts counts;    /* of a batch of records */
} hr_ipc_schema;

/* From a Schema table. HR_EDATA if it is malformed. */
hr_status hr_ipc_schema_read(hr_flat_table table, int64_t version, hr_arena *arena,
                             hr_ipc_schema *schema, hr_error *err);
/* From a whole message with its length before it, as Parquet's key ARROW:schema holds one once its
 * base64 is decoded. */
hr_status hr_ipc_schema_of_message(hr_bytes message, hr_arena *arena, hr_ipc_schema *schema,
                                   hr_error *err);

/* Of any node but the root. */
static inline const hr_ipc_layout *hr_ipc_layout_of(const struct ArrowSchema *node)
{
    return node->private_data;
}
