#include "readers/common/array_rows.h"

#include "io/arrays/array_order.h"

hr_field hr_array_row_field(const hr_array_header *header)
{
    hr_field field = {"data", header->dtype, HR_MAX(header->rank - 1, 0), {0}, 0};
    memcpy(field.shape, header->shape + 1, (size_t)field.rank * sizeof *field.shape);
    return field;
}

static hr_status gather(hr_file *file, const hr_array_header *header, int64_t row, uint8_t *into,
                        size_t size, hr_error *err)
{
    size_t item = hr_item_size(header->dtype);
    int64_t index[HR_MAX_RANK] = {row};
    hr_status rc = HR_OK;
    for (size_t at = 0; at < size && !rc; at += item) {
        int64_t element = 0;
        for (int d = header->rank; d--;) element = element * header->shape[d] + index[d];
        rc = hr_file_read(file, header->start + element * (int64_t)item, into + at, item, err);
        for (int d = header->rank - 1; d && ++index[d] == header->shape[d]; d--) index[d] = 0;
    }
    return rc;
}

hr_status hr_array_read_row(hr_file *file, const hr_array_header *header, int64_t row,
                            hr_sample *sample, int slot, hr_error *err)
{
    size_t size = header->bytes / (size_t)(header->rank ? header->shape[0] : 1);
    int64_t offset = header->start + row * (int64_t)size;
    const uint8_t *memory = hr_file_memory(file);
    if (memory && !header->big_endian && !header->column_major) {
        hr_sample_view(sample, slot, memory + offset, NULL);
        return HR_OK;
    }
    uint8_t *into = hr_sample_output(sample, slot, NULL);
    if (!into) return hr_no_memory(err);
    hr_status rc = header->column_major ? gather(file, header, row, into, size, err)
                                        : hr_file_read(file, offset, into, size, err);
    if (!rc && header->big_endian) hr_swap_bytes(into, size, hr_item_size(header->dtype));
    return rc;
}
