#include "io/streams/snappy.h"

#include "io/streams/checksum.h"

#include <snappy-c.h>

#define FLUID_PREAMBLE "snappy" /* and its NUL */
#define FLUID_HEADER 7
/* Frozen: the bytes of written RecordIO files depend on it. */
#define FLUID_FRAME ((size_t)32768)
#define STANDARD_FRAME ((size_t)65536)

typedef struct frame {
    hr_bytes data; /* NULL if the frame holds no content */
    bool compressed;
    uint32_t checksum;
} frame;

/* These return the frame's length, or 0 if there is no valid one. */
static size_t fluid_frame(hr_bytes in, frame *out)
{
    if (hr_starts_with(in, FLUID_PREAMBLE, FLUID_HEADER)) return FLUID_HEADER;
    if (in.size < FLUID_HEADER || in.data[0] > 1) return 0;
    size_t size = hr_load_be16(in.data + 1);
    *out = (frame){{in.data + FLUID_HEADER, size}, in.data[0] == 1, hr_load_be32(in.data + 3)};
    return size <= in.size - FLUID_HEADER ? FLUID_HEADER + size : 0;
}

static size_t standard_frame(hr_bytes in, frame *out)
{
    if (in.size < 4) return 0;
    size_t size = hr_load_le32(in.data) >> 8;
    if (size > in.size - 4) return 0;
    if (in.data[0] >= 0x80) return 4 + size;
    if (in.data[0] > 1 || size < 4) return 0;
    *out = (frame){{in.data + 8, size - 4}, in.data[0] == 0, hr_load_le32(in.data + 4)};
    return 4 + size;
}

static hr_status corrupt(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the snappy data is corrupt");
}

static hr_status decode_frame(const frame *in, hr_buf *into, hr_error *err)
{
    const char *data = (const char *)in->data.data;
    size_t size = in->data.size;
    if (in->compressed && snappy_uncompressed_length(data, in->data.size, &size))
        return corrupt(err);
    if (size > STANDARD_FRAME) return corrupt(err);
    char *room = hr_buf_extend(into, size);
    if (!room) return hr_no_memory(err);
    if (!in->compressed)
        memcpy(room, data, size);
    else if (snappy_uncompress(data, in->data.size, room, &size))
        return corrupt(err);
    return hr_masked_crc32c(room, size) == in->checksum ? HR_OK : corrupt(err);
}

hr_status hr_snappy_decode(hr_bytes framed, size_t limit, hr_buf *into, hr_error *err)
{
    bool fluid = hr_starts_with(framed, FLUID_PREAMBLE, FLUID_HEADER);
    for (size_t start = into->size; framed.size;) {
        if (into->size - start >= limit) return HR_OK;
        frame next = {0};
        size_t length = fluid ? fluid_frame(framed, &next) : standard_frame(framed, &next);
        if (!length) return corrupt(err);
        hr_status rc = next.data.data ? decode_frame(&next, into, err) : HR_OK;
        if (rc) return rc;
        framed = (hr_bytes){framed.data + length, framed.size - length};
    }
    return HR_END;
}

hr_status hr_snappy_encode(hr_bytes content, hr_buf *into, hr_error *err)
{
    if (!hr_buf_append(into, FLUID_PREAMBLE, FLUID_HEADER)) return hr_no_memory(err);
    for (size_t at = 0; at < content.size; at += FLUID_FRAME) {
        const char *data = (const char *)content.data + at;
        size_t size = HR_MIN(FLUID_FRAME, content.size - at);
        size_t stored = snappy_max_compressed_length(size);
        char *room = hr_buf_room(into, FLUID_HEADER + stored);
        if (!room) return hr_no_memory(err);
        bool pays =
            !snappy_compress(data, size, room + FLUID_HEADER, &stored) && stored < size - size / 8;
        if (!pays) {
            stored = size;
            memcpy(room + FLUID_HEADER, data, size);
        }
        room[0] = (char)pays;
        hr_store_be16(room + 1, (uint16_t)stored);
        hr_store_be32(room + 3, hr_masked_crc32c(data, size));
        into->size += FLUID_HEADER + stored;
    }
    return HR_OK;
}
