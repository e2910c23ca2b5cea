/* Files of bare tokens, cut into windows. No window spans two files. */
#include "io/files/paths.h"
#include "readers/common/array_header.h"
#include "readers/common/row_files.h"

#include <inttypes.h>

typedef struct tokens_source {
    hr_row_files rows;
    hr_dtype dtype;
    int64_t window, stride, header_bytes;
    _Atomic int64_t left_over;
    hr_field field;
} tokens_source;

/* A .npy file says where its tokens are, and must agree about their type. */
static hr_status find_tokens(tokens_source *self, int64_t file, int64_t *bytes, hr_error *err)
{
    hr_file *content = self->rows.inputs.items[file].file;
    int64_t *start = &self->rows.files[file].start;
    hr_array_header header = {.start = self->header_bytes};
    uint8_t magic[8] = {0};
    hr_status rc = hr_file_read(content, 0, magic, (size_t)HR_MIN(hr_file_size(content), 8), err);
    bool npy = hr_is_npy((hr_bytes){magic, sizeof magic});
    if (!rc && npy) rc = hr_array_header_read(content, &header, err);
    if (rc) return rc;
    *start = header.start;
    *bytes = hr_file_size(content) - *start;
    if (*bytes < 0) return hr_fail(err, HR_EDATA, "the file ends inside its header");
    if (!npy) return HR_OK;
    if (header.dtype != self->dtype || header.big_endian ||
        (header.column_major && header.rank > 1))
        return hr_fail(err, HR_EDATA, "the array must be little-endian %s in C order, and is %s",
                       hr_dtype_name(self->dtype), hr_dtype_name(header.dtype));
    if (*bytes == (int64_t)header.bytes) return HR_OK;
    *bytes = HR_MIN(*bytes, (int64_t)header.bytes);
    return hr_row_files_end_badly(&self->rows, file, err,
                                  "the file is cut off, or goes on past its array");
}

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    (void)head;
    tokens_source *self = (tokens_source *)source;
    int64_t item = (int64_t)hr_item_size(self->dtype), bytes = 0;
    hr_status rc = hr_row_files_check_size(&self->rows, (uint64_t)(self->window * item), err);
    if (!rc) rc = hr_row_files_inflate(&self->rows, file, true, err);
    if (!rc) rc = find_tokens(self, file, &bytes, err);
    if (rc) return rc;
    int64_t tokens = bytes / item;
    if (tokens < self->window)
        return hr_fail(err, HR_EDATA, "has %" PRId64 " tokens, fewer than a window of %" PRId64,
                       tokens, self->window);
    self->rows.files[file].rows = (tokens - self->window) / self->stride + 1;
    self->left_over += (tokens - self->window) % self->stride;
    if (bytes % item == 0) return HR_OK;
    return hr_row_files_end_badly(
        &self->rows, file, err,
        "the file ends inside a token: it is cut off, or its type is not %s",
        hr_dtype_name(self->dtype));
}

static hr_status read_window(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const tokens_source *self = (tokens_source *)source;
    int64_t file, row;
    hr_status rc = hr_row_files_find(&self->rows, record, &file, &row, err);
    if (rc) return rc;
    int64_t offset = row * self->stride * (int64_t)hr_item_size(self->dtype);
    return hr_row_files_fetch(&self->rows, file, self->rows.files[file].start + offset, sample,
                              slot, NULL, err);
}

static hr_status open_tokens(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_window, .locate = hr_row_files_locate, .close = hr_row_files_close};
    tokens_source *self = (tokens_source *)source;
    source->ops = &ops;
    bool guessed = !self->dtype;
    if (guessed) self->dtype = HR_UINT16;
    if (!self->stride) self->stride = self->window;
    self->field = (hr_field){"data", self->dtype, 1, {self->window}, 0};
    source->fields = &self->field;
    source->field_count = 1;
    hr_status rc = hr_row_files_open(&self->rows, request, examine, err);
    if (rc) return rc;
    if (guessed && !hr_buf_printf(request->notes,
                                  "a token file does not state its type; assumed the format "
                                  "tokens(uint16, window=%" PRId64 ")\n",
                                  self->window))
        return hr_no_memory(err);
    if (self->left_over &&
        !hr_buf_printf(request->notes, "%" PRId64 " tokens at the ends of files fill no window\n",
                       (int64_t)self->left_over))
        return hr_no_memory(err);
    return HR_OK;
}

/* A vocabulary gives its frequent tokens low ids. Tokens of 32 bits would be half zeros. */
static hr_match sniff(const hr_candidate *file)
{
    size_t count = file->head.size / 2, low = 0, zeros = 0;
    for (size_t i = 0; i < count; i++) {
        uint16_t token = hr_load_le16(file->head.data + 2 * i);
        low += token < 4096;
        zeros += i % 2 && token < 4;
    }
    bool likely = file->head.size == HR_HEAD_BYTES && low > count / 3 && zeros < count / 4;
    return likely && hr_has_extension(file->path, "bin") ? HR_MATCH_GUESS : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "dtype",
     .help = "The type of a token (uint16)",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(tokens_source, dtype),
     .flags = HR_POSITIONAL},
    {.name = "window",
     .help = "The tokens of a record",
     .type = HR_OPT_INT,
     .offset = offsetof(tokens_source, window),
     .def = "1024",
     .min = 1,
     .max = 1 << 30,
     .flags = HR_POSITIONAL},
    {.name = "stride",
     .help = "From the start of one window to the next (window)",
     .type = HR_OPT_INT,
     .offset = offsetof(tokens_source, stride),
     .min = 1,
     .max = 1 << 30},
    {.name = "header_bytes",
     .help = "What precedes the tokens in each file",
     .type = HR_OPT_INT,
     .offset = offsetof(tokens_source, header_bytes),
     .def = "0",
     .max = 0x1p62},
    {0},
};

const hr_format hr_format_tokens = {
    .name = "tokens",
    .help = "Windows of raw token files or .npy arrays, as `data`",
    .options = options,
    .source_size = sizeof(tokens_source),
    .extensions = "npy",
    .common_extensions = "bin",
    .sniff = sniff,
    .open = open_tokens,
};
