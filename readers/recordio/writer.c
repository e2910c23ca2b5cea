/* Writes Fluid's variant of RecordIO. */
#include "readers/common/writer.h"
#include "core/tensor/serialize.h"
#include "io/streams/checksum.h"
#include "io/streams/snappy.h"
#include "readers/recordio/recordio.h"

/* Frozen: the bytes of packed files depend on it. A chunk is what a shuffle window draws, so small
 * ones mix better. */
#define CHUNK_BYTES ((size_t)64 << 10)
/* Leaves room for what snappy's framing may add. */
#define LARGEST_RECORD ((size_t)4000 << 20)

typedef struct recordio_packer {
    hr_packer packer;
    int compressor;
    int64_t chunk_records;
    uint32_t records; /* that are pending */
} recordio_packer;

/* Frames the first `size` pending bytes. */
static hr_status write_chunk(recordio_packer *self, size_t size, hr_error *err)
{
    hr_buf *output = &self->packer.output, *pending = &self->packer.pending;
    if (!self->records) return HR_OK;
    if (!hr_buf_extend(output, HR_CHUNK_HEADER)) return hr_no_memory(err);
    size_t start = output->size;
    hr_status rc = self->compressor ? hr_snappy_encode((hr_bytes){pending->data, size}, output, err)
                   : hr_buf_append(output, pending->data, size) ? HR_OK
                                                                : hr_no_memory(err);
    if (rc) return rc;
    uint32_t stored = (uint32_t)(output->size - start);
    uint32_t header[] = {hr_load_le32(HR_CHUNK_MAGIC), self->records,
                         hr_crc32(output->data + start, stored), (uint32_t)self->compressor,
                         stored};
    memcpy(output->data + start - sizeof header, header, sizeof header);
    memmove(pending->data, pending->data + size, pending->size -= size);
    self->records = 0;
    return HR_OK;
}

/* Completes the record whose length belongs at `start`. */
static hr_status end_record(recordio_packer *self, size_t start, hr_error *err)
{
    hr_buf *pending = &self->packer.pending;
    size_t size = pending->size - start - 4;
    if (size > LARGEST_RECORD)
        return hr_fail(err, HR_EINVAL, "a record of %zu bytes is too long for RecordIO", size);
    hr_store_le32(pending->data + start, (uint32_t)size);
    hr_status rc = pending->size > CHUNK_BYTES ? write_chunk(self, start, err) : HR_OK;
    if (rc || (++self->records < self->chunk_records && pending->size < CHUNK_BYTES)) return rc;
    return write_chunk(self, pending->size, err);
}

static hr_status add_bytes(hr_packer *packer, hr_bytes record, hr_error *err)
{
    size_t start = packer->pending.size;
    if (!hr_buf_extend(&packer->pending, 4) ||
        !hr_buf_append(&packer->pending, record.data, record.size))
        return hr_no_memory(err);
    return end_record((recordio_packer *)packer, start, err);
}

static hr_status add_row(hr_packer *packer, const hr_row *row, hr_error *err)
{
    size_t start = packer->pending.size;
    uint32_t words[] = {0, (uint32_t)row->count};
    hr_status rc = hr_buf_append(&packer->pending, words, sizeof words) ? HR_OK : hr_no_memory(err);
    for (int i = 0; i < row->count && !rc; i++) {
        rc = hr_tensor_encode(&row->tensors[i], &packer->pending, err);
        if (rc) hr_error_prefix(err, "field '%s'", row->names[i]);
    }
    return rc ? rc : end_record((recordio_packer *)packer, start, err);
}

static hr_status finish(hr_packer *packer, hr_error *err)
{
    return write_chunk((recordio_packer *)packer, packer->pending.size, err);
}

static const hr_option options[] = {
    {.name = "compression",
     .help = "Of each chunk",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(recordio_packer, compressor),
     .def = "none",
     .choices = "none|snappy",
     .flags = HR_POSITIONAL},
    {.name = "chunk_records",
     .help = "Most records in a chunk, which also ends at 64 KiB",
     .type = HR_OPT_INT,
     .offset = offsetof(recordio_packer, chunk_records),
     .def = "64",
     .min = 1,
     .max = 65536},
    {0},
};

const hr_writer_format hr_writer_format_recordio = {
    .name = "recordio",
    .help = "Fluid's RecordIO. A sample becomes its LoDTensors, which `lod_tensors` reads back",
    .options = options,
    .packer_size = sizeof(recordio_packer),
    .add_bytes = add_bytes,
    .add_row = add_row,
    .finish = finish,
};
