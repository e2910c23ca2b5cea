#include "pipeline/options/indices.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/arrays/array_header.h"
#include "io/files/url.h"

hr_status hr_indices_copy(const int64_t *indices, size_t count, hr_arena *arena,
                          hr_index_list *list, hr_error *err)
{
    int64_t *items;
    if (count && !indices) return hr_fail(err, HR_EINVAL, "there is a count, but no array");
    hr_status rc = hr_index_list_room(count, arena, &items, err);
    if (rc) return rc;
    if (count) memcpy(items, indices, count * sizeof *items);
    return hr_index_list_make(items, count, arena, list, err);
}

static hr_status parse_numbers(const char *text, hr_arena *arena, hr_index_list *list,
                               hr_error *err)
{
    size_t count = 1;
    for (const char *at = text; *at; at++) count += *at == ',';
    int64_t *items;
    hr_status rc = hr_index_list_room(count, arena, &items, err);
    if (rc) return rc;
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(text, ",");
        hr_bytes word = hr_trim((hr_bytes){(const uint8_t *)text, length});
        if (!hr_parse_int64((const char *)word.data, word.size, &items[i]))
            return hr_fail(err, HR_EINVAL, "item %zu is %s, which is no index", i,
                           hr_quote(word.data, word.size).text);
        text += length + 1;
    }
    return hr_index_list_make(items, count, arena, list, err);
}

static hr_status check_array(const hr_array_header *header, int64_t file_size, hr_error *err)
{
    if (!header->found) return hr_fail(err, HR_EINVAL, "it is no .npy file; numpy.save writes one");
    if (header->dtype == HR_BOOL)
        return hr_fail(err, HR_EINVAL, "it holds a mask; save numpy.flatnonzero(mask) instead");
    /* NumPy makes an empty list an array of floats. */
    if (header->rank != 1 || (hr_dtype_is_float(header->dtype) && header->bytes))
        return hr_fail(err, HR_EINVAL, "it holds %s%s, not one row of whole numbers",
                       hr_dtype_name(header->dtype),
                       hr_shape_text(header->shape, header->rank).text);
    if (file_size - header->start < (int64_t)header->bytes)
        return hr_fail(err, HR_EDATA, "the file is cut off");
    return HR_OK;
}

/* The file's bytes lie at the start of `items`, so it works from the end. */
static void widen(const hr_array_header *header, int64_t *items)
{
    hr_dtype dtype = header->dtype;
    bool is_signed = dtype == HR_INT8 || dtype == HR_INT16 || dtype == HR_INT32;
    size_t size = hr_item_size(dtype);
    if (size == sizeof *items && !header->big_endian) return;
    for (size_t i = (size_t)header->shape[0]; i--;) {
        const uint8_t *bytes = (const uint8_t *)items + i * size;
        uint64_t value = 0;
        for (size_t b = 0; b < size; b++)
            value = value << 8 | bytes[header->big_endian ? b : size - 1 - b];
        if (is_signed && value >> (8 * size - 1)) value |= UINT64_MAX << 8 * size;
        items[i] = (int64_t)value;
    }
}

static hr_status read_array(hr_file *file, hr_arena *arena, hr_index_list *list, hr_error *err)
{
    hr_array_header header;
    int64_t *items;
    hr_status rc = hr_array_header_read(file, &header, err);
    if (!rc) rc = check_array(&header, hr_file_size(file), err);
    if (!rc) rc = hr_index_list_room((size_t)header.shape[0], arena, &items, err);
    if (!rc) rc = hr_file_read(file, header.start, items, header.bytes, err);
    if (rc) return rc;
    widen(&header, items);
    return hr_index_list_make(items, (size_t)header.shape[0], arena, list, err);
}

static hr_status read_file(const char *path, const hr_filesystem *filesystem, hr_arena *arena,
                           hr_index_list *list, hr_error *err)
{
    if (hr_is_url(path)) return hr_fail(err, HR_EINVAL, "the file must be local, not a URL");
    hr_file *file;
    hr_status rc = hr_file_open(filesystem, path, false, &file, err);
    if (rc) return rc;
    rc = read_array(file, arena, list, err);
    if (rc == HR_EINVAL || rc == HR_EDATA) hr_error_prefix(err, "%s", path);
    hr_file_close(file);
    return rc;
}

hr_status hr_indices_resolve(const hr_reader_options *options, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_index_list *list, hr_error *err)
{
    const char *text = options->indices;
    hr_status rc = HR_OK;
    if (options->indices_array || options->indices_count)
        rc = hr_indices_copy(options->indices_array, options->indices_count, arena, list, err);
    else if (text && !text[strspn(text, "0123456789,- ")])
        rc = parse_numbers(text, arena, list, err);
    else if (text)
        rc = read_file(text, filesystem, arena, list, err);
    if (rc) hr_error_prefix(err, "indices");
    return rc;
}
