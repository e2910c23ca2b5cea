/* Files of tokens, cut into windows. No window spans two files. */
#include "io/arrays/array_header.h"
#include "io/files/paths.h"
#include "readers/arrays/token_header.h"
#include "readers/common/row_files.h"

#include <inttypes.h>

typedef struct tokens_source {
    hr_row_files rows;
    hr_dtype dtype;
    int64_t window, stride, header_bytes; /* the last is -1 unless it is given */
    _Atomic int64_t left_over;
    hr_field field;
} tokens_source;

/* `bytes` is the size of the file, and becomes that of its tokens. */
static hr_status heed_header(tokens_source *self, int64_t file, const hr_token_header *header,
                             int64_t *bytes, hr_error *err)
{
    if (hr_item_size(header->dtype) != hr_item_size(self->dtype))
        return hr_fail(err, HR_EDATA,
                       "its header, which is %s's, says that its tokens are %s, not %s",
                       header->writer, hr_dtype_name(header->dtype), hr_dtype_name(self->dtype));
    self->rows.files[file].start = header->size;
    *bytes -= header->size;
    if (*bytes < 0) return hr_fail(err, HR_EDATA, "the file ends inside its header");
    int64_t stated = header->tokens * (int64_t)hr_item_size(header->dtype);
    if (*bytes == stated) return HR_OK;
    *bytes = HR_MIN(*bytes, stated);
    return hr_row_files_end_badly(&self->rows, file, err,
                                  "the file is cut off, or goes on past the %" PRId64
                                  " tokens of its header",
                                  header->tokens);
}

/* A .npy file says where its tokens are, and must agree about their type. */
static hr_status find_tokens(tokens_source *self, int64_t file, int64_t *bytes, hr_error *err)
{
    hr_file *content = self->rows.inputs.items[file].file;
    int64_t *start = &self->rows.files[file].start;
    hr_array_header header = {.start = HR_MAX(self->header_bytes, 0)};
    uint8_t magic[HR_TOKEN_HEADER_START] = {0};
    size_t size = (size_t)HR_MIN(hr_file_size(content), (int64_t)sizeof magic);
    hr_status rc = hr_file_read(content, 0, magic, size, err);
    bool npy = hr_is_npy((hr_bytes){magic, sizeof magic});
    if (!rc && npy) rc = hr_array_header_read(content, &header, err);
    if (rc) return rc;
    *start = header.start;
    *bytes = hr_file_size(content) - *start;
    if (*bytes < 0) return hr_fail(err, HR_EDATA, "the file ends inside its header");
    hr_token_header known;
    if (self->header_bytes < 0 && hr_token_header_parse((hr_bytes){magic, size}, &known) &&
        hr_correct(self->rows.source.corrections, HR_CORRECTS_HEADERS))
        return heed_header(self, file, &known, bytes, err);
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

/* The type that the header of the first file states, if it has one. A file that cannot be read is
 * reported when all are opened. */
static hr_status type_by_header(tokens_source *self, const char *path, hr_error *err)
{
    hr_file *file;
    hr_stream *stream = NULL;
    hr_buf head = {0};
    hr_compression compression = HR_PLAIN;
    hr_status rc = hr_file_open(self->rows.source.filesystem, path, false, &file, err);
    for (int layer = 0; layer < 2 && rc >= 0 && (!layer || compression); layer++) {
        head.size = 0;
        rc = hr_stream_open(file, compression, &stream, err);
        if (!rc) rc = hr_stream_append(stream, HR_TOKEN_HEADER_START, &head, err);
        hr_stream_close(stream);
        compression = hr_compression_of((hr_bytes){head.data, head.size});
    }
    hr_token_header header;
    if (rc >= 0 && hr_token_header_parse((hr_bytes){head.data, head.size}, &header))
        self->dtype = header.dtype;
    hr_buf_free(&head);
    hr_file_close(file);
    return rc == HR_ENOMEM ? rc : HR_OK;
}

static hr_status open_tokens(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_window, .locate = hr_row_files_locate, .close = hr_row_files_close};
    tokens_source *self = (tokens_source *)source;
    source->ops = &ops;
    hr_status rc = HR_OK;
    if (!self->dtype && self->header_bytes < 0 && !hr_corrections_withheld(source->corrections))
        rc = type_by_header(self, request->paths->path, err);
    if (rc) return rc;
    bool guessed = !self->dtype;
    if (guessed) self->dtype = HR_UINT16;
    if (!self->stride) self->stride = self->window;
    self->field = (hr_field){"data", self->dtype, 1, {self->window}, 0};
    source->fields = &self->field;
    source->field_count = 1;
    rc = hr_row_files_open(&self->rows, request, examine, err);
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
    hr_token_header header;
    if (hr_token_header_parse(file->head, &header)) return HR_MATCH_MAGIC;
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
     .help = "The type of a token (a known header's, else uint16)",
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
     .help = "What precedes the tokens in each file; -1 for a known header, or none",
     .type = HR_OPT_INT,
     .offset = offsetof(tokens_source, header_bytes),
     .def = "-1",
     .min = -1,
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
