/* The messages of Arrow's IPC format. Each is a length, so many bytes of a FlatBuffer, and a body.
 */
#pragma once

#include "core/base/arena.h"
#include "io/streams/stream.h"
#include "readers/arrow/ipc/flatbuffer.h"

/* Of one message or footer, without its body. */
#define HR_IPC_MOST_METADATA (64 << 20)
#define HR_IPC_PREFIX_BYTES 8

typedef enum hr_ipc_kind { HR_IPC_SCHEMA = 1, HR_IPC_DICTIONARY, HR_IPC_RECORDS } hr_ipc_kind;
/* The two that there have been since 2017. They differ only in the buffers of unions. */
typedef enum hr_ipc_version { HR_IPC_V4 = 3, HR_IPC_V5 } hr_ipc_version;

typedef struct hr_ipc_prefix {
    int64_t size;     /* its own: writers before 2019 put no marker before the length */
    int64_t metadata; /* 0 at the end of a stream */
} hr_ipc_prefix;

/* False if the bytes are too few. */
bool hr_ipc_prefix_read(hr_bytes bytes, hr_ipc_prefix *prefix);

typedef struct hr_ipc_message {
    hr_flat_table table;
    int64_t version, kind, body_size;
} hr_ipc_message;

/* HR_EDATA if it is malformed, or of an unknown version. It looks only at the first bytes. */
hr_status hr_ipc_message_read(hr_flatbuffer *metadata, hr_ipc_message *message, hr_error *err);
/* Its Schema, DictionaryBatch or RecordBatch. */
hr_flat_table hr_ipc_header(const hr_ipc_message *message);
hr_status hr_ipc_check_version(int64_t version, hr_error *err);

typedef struct hr_ipc_node {
    int64_t length, null_count;
} hr_ipc_node;

typedef struct hr_ipc_range {
    int64_t offset, size;
} hr_ipc_range;

/* Rows of all columns, or entries of one dictionary. Its buffers lie within its body, and no number
 * is negative. Nothing more has been checked. */
typedef struct hr_ipc_batch {
    int64_t rows;
    hr_ipc_range body; /* in the file */
    hr_compression compression;
    /* Of its arrays, depth first. */
    const hr_ipc_node *nodes;
    const hr_ipc_range *buffers;
    /* By array of views, and one more: how many buffers of long strings those before it have. */
    const int64_t *long_buffers;
    int64_t node_count, buffer_count, view_count;
} hr_ipc_batch;

/* From a RecordBatch table. */
hr_status hr_ipc_batch_read(hr_flat_table table, hr_ipc_range body, hr_arena *arena,
                            hr_ipc_batch *batch, hr_error *err);

static inline hr_status hr_ipc_malformed(const char *what, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "Arrow's metadata is malformed: %s", what);
}

/* For after reading from it. */
static inline hr_status hr_ipc_check_flatbuffer(const hr_flatbuffer *buffer, hr_error *err)
{
    return buffer->is_malformed ? hr_ipc_malformed("it points outside itself", err) : HR_OK;
}
