/* Writes WebDataset shards. Keys are the records' numbers. */
#include "readers/common/writer.h"
#include "core/base/span.h"
#include "io/arrays/array_header.h"
#include "readers/tar/header.h"

#include <inttypes.h>
#include <stdio.h>

/* What the 11 octal digits of a header can say. */
#define LARGEST_MEMBER (((uint64_t)1 << 33) - 1)
#define LONGEST_EXTENSION 80

typedef struct tar_packer {
    hr_packer packer;
    const char *data_extension; /* chosen by the first sample, since all must agree */
} tar_packer;

typedef struct extension {
    char text[LONGEST_EXTENSION + sizeof ".npy"];
} extension;

static hr_status add_member(hr_packer *packer, const char *suffix, hr_bytes head, hr_bytes body,
                            hr_error *err)
{
    size_t size = head.size + body.size, padding = -size % HR_TAR_BLOCK;
    if (size > LARGEST_MEMBER) return hr_fail(err, HR_EINVAL, "a member is 8 GiB or more");
    uint8_t *header = hr_buf_extend(&packer->output, HR_TAR_BLOCK + size + padding);
    if (!header) return hr_no_memory(err);
    char *text = memset(header, 0, HR_TAR_BLOCK);
    snprintf(text, HR_TAR_NAME_BYTES, "%09" PRId64 ".%s", packer->records, suffix);
    /* Mode, owner, group, size and time, each with its NUL. */
    snprintf(text + HR_TAR_MODE, HR_TAR_CHECKSUM - HR_TAR_MODE, "%07o%c%07o%c%07o%c%011zo%c%011o",
             0644, 0, 0, 0, 0, 0, size, 0, 0);
    text[HR_TAR_TYPE] = '0';
    memcpy(text + HR_TAR_MAGIC, "ustar\00000", 9);
    snprintf(text + HR_TAR_CHECKSUM, 8, "%06" PRIo32, hr_tar_checksum(header) & 0777777);
    text[HR_TAR_CHECKSUM + 7] = ' ';
    uint8_t *content = header + HR_TAR_BLOCK;
    if (head.size) memcpy(content, head.data, head.size);
    if (body.size) memcpy(content + head.size, body.data, body.size);
    memset(content + size, 0, padding);
    return HR_OK;
}

/* Frozen: a member's extension is its field's name, which users' chains spell out. So this does
 * not follow the table of media kinds, which grows. */
static const char *extension_by_content(hr_bytes data)
{
    if (hr_starts_with(data, "\xFF\xD8\xFF", 3)) return "jpg";
    if (hr_starts_with(data, "\x89PNG", 4)) return "png";
    return "data";
}

static const char *data_extension(tar_packer *self, hr_bytes data)
{
    if (!self->data_extension) self->data_extension = extension_by_content(data);
    return self->data_extension;
}

static hr_status add_bytes(hr_packer *packer, hr_bytes record, hr_error *err)
{
    return add_member(packer, data_extension((tar_packer *)packer, record), (hr_bytes){0}, record,
                      err);
}

static hr_bytes content_of(const hr_tensor *tensor)
{
    return (hr_bytes){tensor->data, hr_tensor_bytes(tensor)};
}

static bool is_class(const char *name, const hr_tensor *tensor)
{
    return !tensor->rank && !hr_dtype_is_float(tensor->dtype) && tensor->dtype != HR_UINT64 &&
           (strcmp(name, "label") == 0 || strcmp(name, "cls") == 0);
}

/* WebDataset picks its decoders by extension. */
static extension extension_of(tar_packer *self, const char *name, const hr_tensor *tensor)
{
    extension result;
    bool bytes = hr_tensor_is_bytes(tensor), class = is_class(name, tensor);
    if (class) name = "cls";
    if (bytes && strcmp(name, "data") == 0) name = data_extension(self, content_of(tensor));
    snprintf(result.text, sizeof result.text, "%.*s%s", LONGEST_EXTENSION, name,
             bytes || class ? "" : ".npy");
    for (char *at = result.text; *at; at++) *at = (char)(*at == '/' ? '_' : hr_lower((uint8_t)*at));
    return result;
}

static hr_status add_field(hr_packer *packer, const char *suffix, const char *name,
                           const hr_tensor *tensor, hr_error *err)
{
    char head[HR_NPY_HEADER_BYTES];
    hr_bytes body = content_of(tensor);
    size_t size = 0;
    if (is_class(name, tensor)) {
        size = (size_t)snprintf(head, sizeof head, "%" PRId64,
                                hr_integer_at(tensor->dtype, tensor->data, 0));
        body.size = 0;
    } else if (tensor->lod_levels > 1) {
        return hr_fail(err, HR_EINVAL, "field '%s': a .npy member has no nested sequences", name);
    } else if (!hr_tensor_is_bytes(tensor)) {
        size = hr_npy_header_write(tensor, head);
        if (!size)
            return hr_fail(err, HR_EINVAL, "field '%s': a .npy member has no %s; add cast(float32)",
                           name, hr_dtype_name(tensor->dtype));
    }
    return add_member(packer, suffix, (hr_bytes){(uint8_t *)head, size}, body, err);
}

static hr_status add_row(hr_packer *packer, const hr_row *row, hr_error *err)
{
    tar_packer *self = (tar_packer *)packer;
    hr_status rc = HR_OK;
    for (int i = 0; i < row->count && !rc; i++) {
        extension own = extension_of(self, row->names[i], &row->tensors[i]);
        for (int other = 0; other < i && !packer->records; other++)
            if (!strcmp(own.text, extension_of(self, row->names[other], &row->tensors[other]).text))
                return hr_fail(err, HR_EINVAL, "the fields '%s' and '%s' would both be .%s",
                               row->names[other], row->names[i], own.text);
        rc = add_field(packer, own.text, row->names[i], &row->tensors[i], err);
    }
    return rc;
}

static hr_status finish(hr_packer *packer, hr_error *err)
{
    static const uint8_t zeros[2 * HR_TAR_BLOCK];
    return hr_buf_append(&packer->output, zeros, sizeof zeros) ? HR_OK : hr_no_memory(err);
}

static const hr_option options[] = {HR_COMPRESSION_OPTION, {0}};

const hr_writer_format hr_writer_format_tar = {
    .name = "tar",
    .help = "A WebDataset shard, with a member per field: photos as .jpg or .png, a label as .cls, "
            "other bytes as .NAME and arrays as .NAME.npy",
    .options = options,
    .packer_size = sizeof(tar_packer),
    .add_bytes = add_bytes,
    .add_row = add_row,
    .finish = finish,
};
