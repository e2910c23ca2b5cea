#include "io/arrays/array_header.h"

#include "core/base/number.h"

#include <inttypes.h>
#include <stdio.h>

/* NumPy itself refuses longer headers. */
#define LONGEST_HEADER 10240

static const char npy_types[][3] = {
    [HR_BOOL] = "b1",   [HR_INT8] = "i1",    [HR_UINT8] = "u1",   [HR_INT16] = "i2",
    [HR_UINT16] = "u2", [HR_INT32] = "i4",   [HR_UINT32] = "u4",  [HR_INT64] = "i8",
    [HR_UINT64] = "u8", [HR_FLOAT16] = "f2", [HR_FLOAT32] = "f4", [HR_FLOAT64] = "f8"};

static hr_dtype idx_dtype(uint8_t code)
{
    static const hr_dtype types[] = {[0x08] = HR_UINT8, [0x09] = HR_INT8,    [0x0B] = HR_INT16,
                                     [0x0C] = HR_INT32, [0x0D] = HR_FLOAT32, [0x0E] = HR_FLOAT64};
    return code < HR_COUNT(types) ? types[code] : 0;
}

bool hr_is_npy(hr_bytes head)
{
    return hr_starts_with(head, "\x93NUMPY", 6);
}

bool hr_is_idx(hr_bytes head)
{
    return head.size >= 4 && !head.data[0] && !head.data[1] && idx_dtype(head.data[2]) &&
           head.data[3] >= 1 && head.data[3] <= HR_MAX_RANK;
}

static hr_status cut_off(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the file is cut off inside its header");
}

static hr_status parse_idx(hr_bytes head, hr_array_header *header, hr_error *err)
{
    header->dtype = idx_dtype(head.data[2]);
    header->rank = head.data[3];
    header->big_endian = true;
    header->start = 4 + 4 * header->rank;
    if ((int64_t)head.size < header->start) return cut_off(err);
    for (int d = 0; d < header->rank; d++) header->shape[d] = hr_load_be32(head.data + 4 + 4 * d);
    return HR_OK;
}

/* What follows a key in the text of a Python dictionary, or "". */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": \t") : "";
}

static hr_status parse_type(const char *text, hr_array_header *header, hr_error *err)
{
    if (*text == '[')
        return hr_fail(err, HR_EDATA, "the array is structured; save each field as its own array");
    header->big_endian = *text == '>';
    if (*text && strchr("<>|=", *text)) text++;
    if (*text == 'O')
        return hr_fail(err, HR_EDATA,
                       "the array holds pickled Python objects; save numbers of one type instead");
    size_t length = strcspn(text, "'\"");
    for (size_t type = 0; type < HR_COUNT(npy_types) && length == 2; type++)
        if (memcmp(npy_types[type], text, 2) == 0) header->dtype = (hr_dtype)type;
    if (header->dtype) return HR_OK;
    return hr_fail(err, HR_EDATA, "the array's type %s is not bool, an integer or a float",
                   hr_quote(text, length).text);
}

static bool parse_shape(const char *text, hr_array_header *header)
{
    if (*text++ != '(') return false;
    /* Python 2 wrote an L after each number. */
    for (text += strspn(text, "L, "); *text != ')'; text += strspn(text, "L, ")) {
        size_t length = strspn(text, "0123456789");
        if (header->rank == HR_MAX_RANK ||
            !hr_parse_int64(text, length, &header->shape[header->rank++]))
            return false;
        text += length;
    }
    return true;
}

static hr_status parse_npy(const uint8_t *head, size_t size, hr_array_header *header, hr_error *err)
{
    if (size < 12) return cut_off(err);
    if (head[6] < 1 || head[6] > 3)
        return hr_fail(err, HR_EDATA, ".npy version %d.%d is unknown", head[6], head[7]);
    size_t text_at = head[6] == 1 ? 10 : 12;
    size_t end = text_at + (head[6] == 1 ? hr_load_le16(head + 8) : hr_load_le32(head + 8));
    if (end > size && size < LONGEST_HEADER) return cut_off(err);
    if (end > size)
        return hr_fail(err, HR_EDATA, "the .npy header is longer than %d bytes", LONGEST_HEADER);
    char text[LONGEST_HEADER];
    *(char *)mempcpy(text, head + text_at, end - text_at) = '\0';
    header->start = (int64_t)end;
    const char *order = value_of(text, "fortran_order");
    const char *type = value_of(text, "descr");
    hr_status rc = *type ? parse_type(type, header, err) : HR_OK;
    header->column_major = strncmp(order, "True", 4) == 0;
    if (rc || (*type && (header->column_major || strncmp(order, "False", 5) == 0) &&
               parse_shape(value_of(text, "shape"), header)))
        return rc;
    return hr_fail(err, HR_EDATA, "the .npy header is corrupt, or has over %d dimensions: %s",
                   HR_MAX_RANK, hr_quote(text, strlen(text)).text);
}

hr_status hr_array_header_read(hr_file *file, hr_array_header *header, hr_error *err)
{
    uint8_t bytes[LONGEST_HEADER];
    hr_bytes head = {bytes, (size_t)HR_MIN(hr_file_size(file), LONGEST_HEADER)};
    *header = (hr_array_header){0};
    hr_status rc = hr_file_read(file, 0, bytes, head.size, err);
    return rc ? rc : hr_array_header_parse(head, header, err);
}

hr_status hr_array_header_parse(hr_bytes head, hr_array_header *header, hr_error *err)
{
    head.size = HR_MIN(head.size, LONGEST_HEADER);
    *header = (hr_array_header){.found = hr_is_npy(head) || hr_is_idx(head)};
    if (!header->found) return HR_OK;
    hr_status rc = hr_is_npy(head) ? parse_npy(head.data, head.size, header, err)
                                   : parse_idx(head, header, err);
    if (rc) return rc;
    if (!hr_shape_bytes(header->dtype, header->shape, header->rank, &header->bytes))
        return hr_fail(err, HR_EDATA, "the shape %s is too large",
                       hr_shape_text(header->shape, header->rank).text);
    header->big_endian &= hr_item_size(header->dtype) > 1;
    return HR_OK;
}

size_t hr_npy_header_write(const hr_tensor *tensor, char header[HR_NPY_HEADER_BYTES])
{
    const char *type = npy_types[tensor->dtype];
    if (!*type) return 0;
    char *at = (char *)mempcpy(header, "\x93NUMPY\1\0", 8) + 2;
    at += sprintf(at, "{'descr': '<%s', 'fortran_order': False, 'shape': (", type);
    for (int d = 0; d < tensor->rank; d++) at += sprintf(at, "%" PRId64 ",", tensor->shape[d]);
    at = stpcpy(at, ")}");
    while ((at - header) % 64 != 63) *at++ = ' ';
    *at++ = '\n';
    hr_store_le16(header + 8, (uint16_t)(at - header - 10));
    return (size_t)(at - header);
}
