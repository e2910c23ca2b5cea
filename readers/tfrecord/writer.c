/* Writes TFRecord. A sample becomes a tf.Example. */
#include "readers/common/writer.h"
#include "core/base/half.h"
#include "io/streams/checksum.h"

/* The tags of protobuf fields that have a length. */
enum { FIELD_1 = 0x0A, FIELD_2 = 0x12, FIELD_3 = 0x1A };
enum { BYTES_LIST = FIELD_1, FLOAT_LIST = FIELD_2, INT64_LIST = FIELD_3 };

static hr_status add_bytes(hr_packer *packer, hr_bytes record, hr_error *err)
{
    uint8_t *at = hr_buf_extend(&packer->output, record.size + 16);
    if (!at) return hr_no_memory(err);
    hr_store_le64(at, record.size);
    hr_store_le32(at + 8, hr_masked_crc32c(at, 8));
    memcpy(at + 12, record.data, record.size);
    hr_store_le32(at + 12 + record.size, hr_masked_crc32c(record.data, record.size));
    return HR_OK;
}

/* Makes a field of all that the message holds from `start` on. */
static bool wrap(hr_buf *message, size_t start, uint8_t tag)
{
    uint8_t head[11] = {tag};
    size_t size = message->size - start, length = (size_t)(hr_write_varint(head + 1, size) - head);
    if (!hr_buf_extend(message, length)) return false;
    memmove(message->data + start + length, message->data + start, size);
    memcpy(message->data + start, head, length);
    return true;
}

static bool put_floats(hr_buf *message, const hr_tensor *tensor, size_t count)
{
    const uint16_t *halves = tensor->data;
    if (tensor->dtype == HR_FLOAT32) return hr_buf_append(message, tensor->data, 4 * count);
    for (size_t i = 0; i < count; i++) {
        float value =
            tensor->dtype == HR_FLOAT16 ? hr_from_float16(halves[i]) : hr_from_bfloat16(halves[i]);
        if (!hr_buf_append(message, &value, sizeof value)) return false;
    }
    return true;
}

static bool put_integers(hr_buf *message, const hr_tensor *tensor, size_t count)
{
    uint8_t *at = hr_buf_room(message, 10 * count);
    if (!at) return false;
    for (size_t i = 0; i < count; i++)
        at = hr_write_varint(at, (uint64_t)hr_integer_at(tensor->dtype, tensor->data, (int64_t)i));
    message->size = (size_t)(at - message->data);
    return true;
}

static bool put_feature(hr_buf *message, const char *name, const hr_tensor *tensor)
{
    size_t entry = message->size, count = (size_t)hr_tensor_count(tensor);
    if (!hr_buf_append(message, name, strlen(name)) || !wrap(message, entry, FIELD_1)) return false;
    size_t values = message->size;
    uint8_t list = tensor->dtype == HR_UINT8 && tensor->rank ? BYTES_LIST
                   : hr_dtype_is_float(tensor->dtype)        ? FLOAT_LIST
                                                             : INT64_LIST;
    bool put = list == BYTES_LIST   ? hr_buf_append(message, tensor->data, count)
               : list == FLOAT_LIST ? put_floats(message, tensor, count)
                                    : put_integers(message, tensor, count);
    if (put && (count || list == BYTES_LIST)) put = wrap(message, values, FIELD_1);
    return put && wrap(message, values, list) && wrap(message, values, FIELD_2) &&
           wrap(message, entry, FIELD_1);
}

static hr_status add_row(hr_packer *packer, const hr_row *row, hr_error *err)
{
    hr_buf *example = &packer->pending;
    for (int i = 0; i < row->count; i++) {
        const hr_tensor *tensor = &row->tensors[i];
        if (tensor->dtype == HR_FLOAT64)
            return hr_fail(err, HR_EINVAL,
                           "field '%s': a tf.Example has no float64; add cast(float32)",
                           row->names[i]);
        if (tensor->lod_levels > 1)
            return hr_fail(err, HR_EINVAL, "field '%s': a tf.Example has no nested sequences",
                           row->names[i]);
        if (!put_feature(example, row->names[i], tensor)) return hr_no_memory(err);
    }
    if (!wrap(example, 0, FIELD_1)) return hr_no_memory(err);
    hr_bytes record = {example->data, example->size};
    example->size = 0;
    return add_bytes(packer, record, err);
}

static const hr_option options[] = {HR_COMPRESSION_OPTION, {0}};

const hr_writer_format hr_writer_format_tfrecord = {
    .name = "tfrecord",
    .help = "TFRecord. A sample becomes a tf.Example, with uint8 arrays as bytes",
    .options = options,
    .packer_size = sizeof(hr_packer),
    .add_bytes = add_bytes,
    .add_row = add_row,
};
