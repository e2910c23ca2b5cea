/* Writes the ids of each sample end to end: as they are for `tokens`, and with an index for
 * `megatron`, in which each sample is a document of one sequence. */
#include "readers/arrays/megatron_index.h"
#include "readers/common/writer.h"

#include <inttypes.h>

typedef struct token_packer {
    hr_packer packer; /* for megatron, `pending` has the sequences' lengths, as int32 */
    hr_dtype dtype;
} token_packer;

static hr_status refuse_bytes(hr_packer *packer, hr_bytes record, hr_error *err)
{
    (void)packer;
    (void)record;
    return hr_fail(err, HR_EINVAL,
                   "a token file takes ids, not bytes; end the chain with a step that gives ids, "
                   "such as tokenize(\"tokenizer.json\")");
}

/* The reader's own fields, such as `_valid`, are passed over. */
static hr_status find_ids(const hr_row *row, const hr_tensor **ids, hr_error *err)
{
    int count = 0;
    for (int i = 0; i < row->count; i++) {
        if (row->names[i][0] == '_') continue;
        *ids = &row->tensors[i];
        count++;
    }
    if (count != 1)
        return hr_fail(err, HR_EINVAL,
                       "a token file takes one field, not %d; select(NAME) keeps one", count);
    if (hr_tensor_is_bytes(*ids)) return refuse_bytes(NULL, (hr_bytes){0}, err);
    if ((*ids)->rank != 1 || hr_dtype_is_float((*ids)->dtype))
        return hr_fail(err, HR_EINVAL,
                       "a token file takes one sequence of integers from each sample");
    return HR_OK;
}

/* As a token is cut to its width, it is read back to see that nothing was lost. Inlined for each
 * usual pair of types, so that the loop has no switch. Returns how many tokens fit. */
__attribute__((always_inline)) static inline int64_t
narrow(uint8_t *to, hr_dtype dtype, const void *ids, hr_dtype from, int64_t count)
{
    size_t width = hr_item_size(dtype);
    for (int64_t i = 0; i < count; i++) {
        int64_t id = hr_integer_at(from, ids, i);
        memcpy(to + (size_t)i * width, &id, width);
        if (id < 0 || hr_integer_at(dtype, to, i) != id) return i;
    }
    return count;
}

static int64_t store_tokens(uint8_t *to, hr_dtype dtype, const hr_tensor *ids)
{
    int64_t count = ids->shape[0];
    if (ids->dtype != HR_INT64) return narrow(to, dtype, ids->data, ids->dtype, count);
    switch (dtype) {
    case HR_UINT16: return narrow(to, HR_UINT16, ids->data, HR_INT64, count);
    case HR_INT32: return narrow(to, HR_INT32, ids->data, HR_INT64, count);
    case HR_UINT32: return narrow(to, HR_UINT32, ids->data, HR_INT64, count);
    default: return narrow(to, dtype, ids->data, HR_INT64, count);
    }
}

static hr_status add_tokens(hr_packer *packer, const hr_row *row, hr_error *err)
{
    hr_dtype dtype = ((token_packer *)packer)->dtype;
    const hr_tensor *ids = NULL;
    hr_status rc = find_ids(row, &ids, err);
    if (rc) return rc;
    uint8_t *to = hr_buf_extend(&packer->output, (size_t)ids->shape[0] * hr_item_size(dtype));
    if (!to) return hr_no_memory(err);
    int64_t stored = store_tokens(to, dtype, ids);
    if (stored == ids->shape[0]) return HR_OK;
    int64_t id = hr_integer_at(ids->dtype, ids->data, stored);
    if (id < 0) return hr_fail(err, HR_EDATA, "the id %" PRId64 " is negative", id);
    return hr_fail(err, HR_EDATA, "the id %" PRId64 " does not fit %s", id, hr_dtype_name(dtype));
}

static hr_status check_tokens(const hr_packer *packer, hr_error *err)
{
    hr_dtype dtype = ((const token_packer *)packer)->dtype;
    if (!hr_dtype_is_float(dtype) && dtype != HR_BOOL) return HR_OK;
    return hr_fail(err, HR_EINVAL, "tokens are integers, not %s", hr_dtype_name(dtype));
}

/* ---- Megatron's index ---- */

/* 0 if the type has none. */
static uint8_t type_code(const hr_packer *packer)
{
    uint8_t code = HR_MEGATRON_TYPE_CODES - 1;
    while (code && hr_megatron_type(code) != ((const token_packer *)packer)->dtype) code--;
    return code;
}

static hr_status check_megatron(const hr_packer *packer, hr_error *err)
{
    if (type_code(packer)) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "Megatron has no tokens of %s; its usual types are uint16 and int32",
                   hr_dtype_name(((const token_packer *)packer)->dtype));
}

static hr_status add_document(hr_packer *packer, const hr_row *row, hr_error *err)
{
    size_t before = packer->output.size;
    hr_status rc = add_tokens(packer, row, err);
    if (rc) return rc;
    size_t length = (packer->output.size - before) / hr_item_size(((token_packer *)packer)->dtype);
    if (length > INT32_MAX)
        return hr_fail(err, HR_EDATA, "%zu tokens are too many for one sequence", length);
    bool added = hr_buf_append(&packer->pending, &(int32_t){(int32_t)length}, sizeof(int32_t));
    return added ? HR_OK : hr_no_memory(err);
}

static bool write_index(const hr_packer *packer, hr_buf *index)
{
    const int32_t *lengths = HR_BUF_ITEMS(packer->pending, int32_t);
    size_t count = HR_BUF_COUNT(packer->pending, int32_t);
    uint8_t header[HR_MEGATRON_HEADER] = HR_MEGATRON_MAGIC;
    hr_store_le64(header + 9, 1);
    header[17] = type_code(packer);
    hr_store_le64(header + 18, count);
    hr_store_le64(header + 26, count + 1);
    bool made = hr_buf_append(index, header, sizeof header) &&
                hr_buf_append(index, lengths, packer->pending.size);
    uint64_t offset = 0, width = hr_item_size(((const token_packer *)packer)->dtype);
    for (size_t i = 0; made && i < count; i++) {
        made = hr_buf_append(index, &offset, sizeof offset);
        offset += (uint64_t)lengths[i] * width;
    }
    for (uint64_t i = 0; made && i <= count; i++) made = hr_buf_append(index, &i, sizeof i);
    return made;
}

static const hr_option options[] = {
    {.name = "dtype",
     .help = "The type of a token; an id that does not fit is an error",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(token_packer, dtype),
     .def = "uint16",
     .flags = HR_POSITIONAL},
    {0},
};

const hr_writer_format hr_writer_format_tokens = {
    .name = "tokens",
    .help = "The ids of all samples end to end, with no header and no boundaries",
    .options = options,
    .packer_size = sizeof(token_packer),
    .check = check_tokens,
    .add_bytes = refuse_bytes,
    .add_row = add_tokens,
};

const hr_writer_format hr_writer_format_megatron = {
    .name = "megatron",
    .help = "Megatron's .bin file, and its .idx beside it, with a document for each sample",
    .options = options,
    .packer_size = sizeof(token_packer),
    .check = check_megatron,
    .add_bytes = refuse_bytes,
    .add_row = add_document,
    .sidecar = "idx",
    .write_sidecar = write_index,
};
