#include "readers/arrow/ipc/message.h"

#include <inttypes.h>

#define CONTINUATION 0xFFFFFFFFu
/* Columns of nulls or of runs take no bytes, but each row takes time. So beyond this many, a batch
 * needs a bit for each row, or that part of one if it is compressed. */
#define FREE_ROWS (1 << 20)
#define MOST_COMPRESSION 4096

/* The fields of the tables in Arrow's Message.fbs. */
enum { MESSAGE_VERSION, MESSAGE_KIND, MESSAGE_HEADER, MESSAGE_BODY_SIZE };
enum { BATCH_ROWS, BATCH_NODES, BATCH_BUFFERS, BATCH_COMPRESSION, BATCH_LONG_BUFFERS };
enum { COMPRESSION_CODEC, COMPRESSION_METHOD };

bool hr_ipc_prefix_read(hr_bytes bytes, hr_ipc_prefix *prefix)
{
    size_t size = sizeof(uint32_t);
    if (bytes.size >= size && hr_load_le32(bytes.data) == CONTINUATION) size = HR_IPC_PREFIX_BYTES;
    if (bytes.size < size) return false;
    *prefix = (hr_ipc_prefix){(int64_t)size, hr_load_le32(bytes.data + size - sizeof(uint32_t))};
    return true;
}

hr_status hr_ipc_check_version(int64_t version, hr_error *err)
{
    if (version == HR_IPC_V4 || version == HR_IPC_V5) return HR_OK;
    return hr_fail(err, HR_EDATA, "Arrow's metadata has version %" PRId64 "; 4 and 5 are read",
                   version + 1);
}

hr_status hr_ipc_message_read(hr_flatbuffer *metadata, hr_ipc_message *message, hr_error *err)
{
    hr_flat_table table = hr_flat_root(metadata);
    *message = (hr_ipc_message){table, hr_flat_integer(table, MESSAGE_VERSION, 2, 0),
                                hr_flat_integer(table, MESSAGE_KIND, 1, 0),
                                hr_flat_integer(table, MESSAGE_BODY_SIZE, 8, 0)};
    hr_status rc = hr_ipc_check_flatbuffer(metadata, err);
    if (!rc && message->body_size < 0) rc = hr_ipc_malformed("a size is negative", err);
    return rc ? rc : hr_ipc_check_version(message->version, err);
}

hr_flat_table hr_ipc_header(const hr_ipc_message *message)
{
    return hr_flat_child(message->table, MESSAGE_HEADER);
}

static hr_status read_compression(hr_flat_table table, hr_compression *compression, hr_error *err)
{
    int64_t codec = hr_flat_integer(table, COMPRESSION_CODEC, 1, 0);
    if ((codec != 0 && codec != 1) || hr_flat_integer(table, COMPRESSION_METHOD, 1, 0))
        return hr_fail(err, HR_EDATA, "a batch is compressed with neither lz4 nor zstd");
    *compression = !table.at ? HR_PLAIN : codec ? HR_ZSTD : HR_LZ4;
    return HR_OK;
}

static hr_status check_batch(const hr_ipc_batch *batch, hr_error *err)
{
    bool is_negative = batch->rows < 0;
    for (int64_t i = 0; i < batch->node_count; i++) is_negative |= batch->nodes[i].length < 0;
    if (is_negative) return hr_ipc_malformed("a length is negative", err);
    for (int64_t i = 0; i < batch->buffer_count; i++) {
        hr_ipc_range buffer = batch->buffers[i];
        if (buffer.offset < 0 || buffer.size < 0 || buffer.size > batch->body.size - buffer.offset)
            return hr_ipc_malformed("a buffer lies outside its batch", err);
    }
    int64_t rows_a_byte = batch->compression ? 8 * MOST_COMPRESSION : 8;
    if (batch->rows > INT32_MAX || (batch->rows - FREE_ROWS) / rows_a_byte > batch->body.size)
        return hr_fail(err, HR_EDATA, "a batch of %" PRId64 " bytes states %" PRId64 " rows",
                       batch->body.size, batch->rows);
    return HR_OK;
}

static hr_status add_up(hr_flat_vector counts, int64_t most, int64_t *before, hr_error *err)
{
    before[0] = 0;
    for (size_t i = 0; i < counts.count; i++) {
        uint64_t count = hr_load_le64(counts.items + i * sizeof count);
        if (count > (uint64_t)(most - before[i]))
            return hr_ipc_malformed("views have more buffers than their batch", err);
        before[i + 1] = before[i] + (int64_t)count;
    }
    return HR_OK;
}

hr_status hr_ipc_batch_read(hr_flat_table table, hr_ipc_range body, hr_arena *arena,
                            hr_ipc_batch *batch, hr_error *err)
{
    hr_flat_vector nodes = hr_flat_items(table, BATCH_NODES, sizeof(hr_ipc_node));
    hr_flat_vector buffers = hr_flat_items(table, BATCH_BUFFERS, sizeof(hr_ipc_range));
    hr_flat_vector views = hr_flat_items(table, BATCH_LONG_BUFFERS, sizeof(int64_t));
    size_t node_bytes = nodes.count * sizeof(hr_ipc_node);
    size_t buffer_bytes = buffers.count * sizeof(hr_ipc_range);
    hr_ipc_node *own_nodes =
        hr_arena_alloc(arena, node_bytes + buffer_bytes + (views.count + 1) * sizeof(int64_t));
    if (!own_nodes) return hr_no_memory(err);
    hr_ipc_range *own_buffers = (void *)(own_nodes + nodes.count);
    int64_t *long_buffers = (void *)(own_buffers + buffers.count);
    *batch = (hr_ipc_batch){.rows = hr_flat_integer(table, BATCH_ROWS, 8, 0),
                            .body = body,
                            .nodes = memcpy(own_nodes, nodes.items, node_bytes),
                            .buffers = memcpy(own_buffers, buffers.items, buffer_bytes),
                            .long_buffers = long_buffers,
                            .node_count = (int64_t)nodes.count,
                            .buffer_count = (int64_t)buffers.count,
                            .view_count = (int64_t)views.count};
    hr_status rc =
        read_compression(hr_flat_child(table, BATCH_COMPRESSION), &batch->compression, err);
    if (!rc) rc = hr_ipc_check_flatbuffer(table.buffer, err);
    if (!rc) rc = add_up(views, batch->buffer_count, long_buffers, err);
    return rc ? rc : check_batch(batch, err);
}
