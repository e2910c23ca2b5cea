#include "readers/arrow/ipc/inflate.h"

#include <inttypes.h>

/* In place of the length, where compressing would have gained nothing. */
#define STORED (-1)

static hr_status take_room(int64_t *room, int64_t size, hr_error *err)
{
    if (size > *room)
        return hr_fail(err, HR_EDATA,
                       "a batch, or the dictionaries of a file, would inflate to more than %d GiB; "
                       "write the file in smaller batches, or uncompressed",
                       (int)(HR_IPC_MOST_INFLATED >> 30));
    *room -= size;
    return HR_OK;
}

/* Memory grows with what the frame gives, not with the length that is stated. */
static hr_status inflate_frame(hr_bytes frame, hr_compression compression, int64_t length,
                               hr_buf *into, hr_error *err)
{
    size_t start = into->size;
    hr_stream *stream;
    hr_status rc = hr_stream_open_bytes(frame, compression, &stream, err);
    if (!rc) rc = hr_stream_append(stream, (size_t)length + 1, into, err);
    hr_stream_close(stream);
    if (rc < 0) return rc;
    if (into->size - start == (size_t)length) return HR_OK;
    return hr_fail(err, HR_EDATA, "a buffer does not inflate to its %" PRId64 " bytes", length);
}

static hr_status inflate_buffer(hr_bytes stored, hr_compression compression, int64_t *room,
                                hr_buf *into, hr_error *err)
{
    int64_t length = stored.size < sizeof length ? STORED - 1 : (int64_t)hr_load_le64(stored.data);
    if (length < STORED) return hr_fail(err, HR_EDATA, "a compressed buffer has no length");
    hr_bytes rest = {stored.data + sizeof length, stored.size - sizeof length};
    hr_status rc = take_room(room, length == STORED ? (int64_t)rest.size : length, err);
    if (rc || !length) return rc;
    if (length != STORED) return inflate_frame(rest, compression, length, into, err);
    return hr_buf_append(into, rest.data, rest.size) ? HR_OK : hr_no_memory(err);
}

static hr_status load(hr_file *file, int64_t offset, size_t size, hr_buf *spare, hr_bytes *stored,
                      hr_error *err)
{
    const uint8_t *memory = hr_file_memory(file);
    if (memory) {
        *stored = (hr_bytes){memory + offset, size};
        return HR_OK;
    }
    *stored = (hr_bytes){hr_buf_room(spare, size), size};
    if (!stored->data) return hr_no_memory(err);
    return hr_file_read_once(file, offset, spare->data, size, err);
}

hr_status hr_ipc_inflate(hr_file *file, const hr_ipc_batch *batch, const bool *wanted,
                         int64_t *room, hr_buf *into, hr_error *err)
{
    size_t table_size = (size_t)batch->buffer_count * sizeof(hr_ipc_range);
    if (!hr_buf_extend(into, table_size)) return hr_no_memory(err);
    hr_buf spare = {0};
    hr_status rc = HR_OK;
    for (int64_t i = 0; i < batch->buffer_count && !rc; i++) {
        hr_ipc_range range = batch->buffers[i];
        size_t start = into->size;
        if (range.size && (!wanted || wanted[i])) {
            hr_bytes stored;
            rc = load(file, batch->body.offset + range.offset, (size_t)range.size, &spare, &stored,
                      err);
            if (!rc) rc = inflate_buffer(stored, batch->compression, room, into, err);
        }
        HR_BUF_ITEMS(*into, hr_ipc_range)
        [i] = (hr_ipc_range){(int64_t)start, (int64_t)(into->size - start)};
    }
    hr_buf_free(&spare);
    return rc;
}
