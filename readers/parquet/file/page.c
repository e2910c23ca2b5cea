#include "readers/parquet/file/page.h"

#include "io/streams/checksum.h"
#include "readers/parquet/encodings/snappy.h"

#include <inttypes.h>

/* Only long statistics make a header longer. */
#define LIKELY_HEADER_BYTES ((size_t)256)
#define HEADER_GROWTH 16
#define LENGTH_BYTES 4
#define VERIFIED_BYTES (256 << 10)

hr_status hr_chunk_check(const hr_parquet_chunk *chunk, hr_error *err)
{
    const hr_parquet_chunk_info *info = chunk->info;
    if (info->is_elsewhere)
        return hr_fail(err, HR_EDATA, "its pages are in another file, which is the one to read");
    if (info->offset <= 0 || info->size < 0 ||
        info->size > hr_file_size(chunk->file) - info->offset)
        return hr_fail(err, HR_EDATA, "the footer puts its pages outside the file");
    return HR_OK;
}

hr_status hr_chunk_miscounted(const hr_parquet_chunk *chunk, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the pages do not have the row group's %" PRId64 " rows",
                   chunk->rows);
}

hr_status hr_chunk_blame(const hr_parquet_chunk *chunk, int64_t offset, hr_status rc, hr_error *err)
{
    if (rc != HR_EDATA) return rc;
    if (offset) hr_error_prefix(err, "page at byte %" PRId64, offset);
    hr_error_prefix(err, "column '%s'", chunk->column->name);
    return rc;
}

hr_status hr_chunk_view(const hr_parquet_chunk *chunk, int64_t offset, size_t size, hr_buf *room,
                        hr_bytes *bytes, hr_error *err)
{
    const uint8_t *memory = hr_file_memory(chunk->file);
    if (memory) {
        *bytes = (hr_bytes){memory + offset, size};
        return HR_OK;
    }
    room->size = 0;
    if (!hr_buf_extend(room, size)) return hr_no_memory(err);
    *bytes = (hr_bytes){room->data, size};
    return hr_file_read(chunk->file, offset, room->data, size, err);
}

/* Reads a struct whose first fields are integers, into those of `members` that are not NULL. The
 * boolean that follows them, if any, goes into `flag`. */
static void read_integers(hr_thrift *in, hr_thrift_field of, int32_t *const *members, size_t count,
                          bool *flag)
{
    for (hr_thrift_field field = hr_thrift_enter(in, of); hr_thrift_next(in, &field);) {
        size_t index = (size_t)field.id - 1;
        if (index < count && members[index])
            *members[index] = hr_thrift_int32(in, field);
        else if (index == count && flag)
            *flag = hr_thrift_bool(in, field);
        else
            hr_thrift_skip(in, field);
    }
}

/* Returns the size of the body as it is stored. */
static int32_t parse_header(hr_thrift *in, hr_page *page)
{
    int32_t *const first[] = {&page->count, &page->encoding, &page->definition_encoding,
                              &page->repetition_encoding};
    int32_t *const second[] = {
        &page->count,           NULL, NULL, &page->encoding, &page->definition_bytes,
        &page->repetition_bytes};
    int32_t stored_size = -1;
    for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: page->type = hr_thrift_int32(in, field); break;
        case 2: page->size = hr_thrift_int32(in, field); break;
        case 3: stored_size = hr_thrift_int32(in, field); break;
        case 4:
            page->checksum = (uint32_t)hr_thrift_int(in, field);
            page->has_checksum = true;
            break;
        case 5: read_integers(in, field, first, HR_COUNT(first), NULL); break;
        case 7: read_integers(in, field, first, 2, NULL); break;
        case 8: read_integers(in, field, second, HR_COUNT(second), &page->is_compressed); break;
        default: hr_thrift_skip(in, field);
        }
    }
    return stored_size;
}

static size_t level_bytes(const hr_page *page)
{
    if (page->type != HR_PAGE_DATA_V2) return 0;
    return (size_t)page->repetition_bytes + (size_t)page->definition_bytes;
}

/* A page may end after its chunk, since old writers left the dictionary's header out of the
 * chunk's size. */
static hr_status check_header(const hr_parquet_chunk *chunk, hr_page *page, int32_t stored_size,
                              hr_error *err)
{
    bool has_count = page->type <= HR_PAGE_DATA_V2 && page->type != HR_PAGE_INDEX;
    if (page->type < 0 || page->size < 0 || stored_size < 0 || (has_count && page->count < 0) ||
        page->repetition_bytes < 0 || page->definition_bytes < 0 ||
        level_bytes(page) > (size_t)HR_MIN(page->size, stored_size))
        return hr_fail(err, HR_EDATA, "its header is malformed");
    if (page->type == HR_PAGE_DICTIONARY && page->offset != chunk->info->offset)
        return hr_fail(err, HR_EDATA, "only the first page of a chunk can be a dictionary");
    page->end = page->body + stored_size;
    if (page->end > hr_file_size(chunk->file))
        return hr_fail(err, HR_EDATA, "it reaches past the end of the file");
    if (chunk->info->codec == HR_PARQUET_UNCOMPRESSED) page->is_compressed = false;
    return HR_OK;
}

hr_status hr_page_read_header(const hr_parquet_chunk *chunk, int64_t offset,
                              hr_parquet_scratch *scratch, hr_page *page, hr_error *err)
{
    size_t rest = (size_t)(hr_file_size(chunk->file) - offset);
    for (size_t size = LIKELY_HEADER_BYTES;; size *= HEADER_GROWTH) {
        hr_bytes bytes;
        hr_status rc =
            hr_chunk_view(chunk, offset, HR_MIN(size, rest), &scratch->stored, &bytes, err);
        if (rc) return rc;
        hr_thrift in = hr_thrift_over(bytes);
        *page =
            (hr_page){.offset = offset, .type = -1, .size = -1, .count = -1, .is_compressed = true};
        int32_t stored_size = parse_header(&in, page);
        page->body = offset + (in.at - bytes.data);
        if (!in.failed) return check_header(chunk, page, stored_size, err);
        if (!in.ran_out || size >= rest) return hr_fail(err, HR_EDATA, "its header is malformed");
        if (size >= HR_PARQUET_MAX_HEADER_BYTES)
            return hr_fail(err, HR_EDATA, "its header has more than %d MiB",
                           HR_PARQUET_MAX_HEADER_BYTES >> 20);
    }
}

static hr_status wrong_checksum(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "it has a wrong checksum");
}

hr_status hr_page_verify(const hr_parquet_chunk *chunk, const hr_page *page,
                         hr_parquet_scratch *scratch, hr_error *err)
{
    if (!page->has_checksum) return HR_OK;
    uint32_t checksum = 0;
    for (int64_t at = page->body; at < page->end; at += VERIFIED_BYTES) {
        size_t size = (size_t)HR_MIN(page->end - at, VERIFIED_BYTES);
        hr_bytes piece;
        hr_status rc = hr_chunk_view(chunk, at, size, &scratch->stored, &piece, err);
        if (rc) return rc;
        checksum = hr_crc32_extend(checksum, piece.data, size);
    }
    return checksum == page->checksum ? HR_OK : wrong_checksum(err);
}

static hr_status too_large(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "it has more than %d MiB; write the file with smaller pages",
                   HR_PARQUET_MAX_PAGE_BYTES >> 20);
}

hr_status hr_page_load(const hr_parquet_chunk *chunk, const hr_page *page,
                       hr_parquet_scratch *scratch, hr_buf *room, hr_bytes *body, hr_error *err)
{
    size_t size = (size_t)(page->end - page->body), levels = level_bytes(page);
    if (size > HR_PARQUET_MAX_PAGE_BYTES || page->size > HR_PARQUET_MAX_PAGE_BYTES)
        return too_large(err);
    /* Snappy data that has not shrunk is mostly the content in pieces, which needs no second
     * buffer. */
    bool seems_bare = page->is_compressed && chunk->info->codec == HR_PARQUET_SNAPPY &&
                      size > (size_t)page->size && !hr_file_memory(chunk->file);
    hr_buf *first = page->is_compressed && !seems_bare ? &scratch->stored : room;
    hr_status rc = hr_chunk_view(chunk, page->body, size, first, body, err);
    if (rc) return rc;
    if (page->has_checksum && hr_crc32(body->data, size) != page->checksum)
        return wrong_checksum(err);
    if (!page->is_compressed) return HR_OK;
    if (seems_bare) {
        if (hr_snappy_join_literals(room->data + levels, size - levels,
                                    (size_t)page->size - levels)) {
            body->size = room->size = (size_t)page->size;
            return HR_OK;
        }
        scratch->stored.size = 0;
        if (!hr_buf_append(&scratch->stored, room->data, size)) return hr_no_memory(err);
        body->data = scratch->stored.data;
    }
    room->size = 0;
    if (levels && !hr_buf_append(room, body->data, levels)) return hr_no_memory(err);
    rc = hr_parquet_inflate(&scratch->codecs, chunk->info->codec,
                            (hr_bytes){body->data + levels, size - levels},
                            (size_t)page->size - levels, room, err);
    *body = (hr_bytes){room->data, room->size};
    return rc;
}

static int width_of(int greatest)
{
    return greatest ? 32 - __builtin_clz((unsigned)greatest) : 0;
}

static size_t packed_bytes(const hr_page *page, int greatest)
{
    return ((size_t)page->count * (size_t)width_of(greatest) + 7) / 8;
}

hr_status hr_page_bad_levels(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "its levels are malformed or end early");
}

hr_status hr_page_misindexed(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the offset index miscounts its rows");
}

/* Adds the bytes of one kind of levels to `*size`, in an uncompressed page of version 1. */
static hr_status measure_levels(const hr_parquet_chunk *chunk, const hr_page *page, int encoding,
                                int greatest, int64_t *size, hr_error *err)
{
    if (!greatest || encoding != HR_PARQUET_RLE) {
        *size += (int64_t)packed_bytes(page, greatest);
        return HR_OK;
    }
    uint8_t length[LENGTH_BYTES];
    if (*size + LENGTH_BYTES > page->end - page->body) return hr_page_bad_levels(err);
    hr_status rc = hr_file_read(chunk->file, page->body + *size, length, sizeof length, err);
    if (!rc) *size += LENGTH_BYTES + (int64_t)hr_load_le32(length);
    return rc;
}

hr_status hr_page_load_levels(const hr_parquet_chunk *chunk, const hr_page *page,
                              hr_parquet_scratch *scratch, hr_buf *room, hr_bytes *body,
                              hr_error *err)
{
    int64_t size = (int64_t)level_bytes(page);
    if (page->type == HR_PAGE_DATA) {
        if (page->is_compressed) return hr_page_load(chunk, page, scratch, room, body, err);
        hr_status rc = measure_levels(chunk, page, page->repetition_encoding,
                                      chunk->column->max_repetition, &size, err);
        if (!rc)
            rc = measure_levels(chunk, page, page->definition_encoding,
                                chunk->column->max_definition, &size, err);
        if (rc) return rc;
    }
    if (size > page->end - page->body) return hr_page_bad_levels(err);
    if (size > HR_PARQUET_MAX_PAGE_BYTES) return too_large(err);
    return hr_chunk_view(chunk, page->body, (size_t)size, room, body, err);
}

static bool take(hr_bytes *rest, size_t size, hr_bytes *taken)
{
    if (size > rest->size) return false;
    *taken = (hr_bytes){rest->data, size};
    *rest = (hr_bytes){rest->data + size, rest->size - size};
    return true;
}

/* BIT_PACKED starts at each byte's highest bit. This appends it as a packed run has it. */
static hr_bytes reverse_bits(hr_bytes from, size_t width, hr_buf *room)
{
    uint8_t *to = memset(room->data + room->size, 0, from.size);
    room->size += from.size;
    for (size_t bit = 0; bit < from.size * 8 / width * width; bit++) {
        size_t target = bit - bit % width + (width - 1 - bit % width);
        to[target / 8] |= (uint8_t)((from.data[bit / 8] >> (7 - bit % 8) & 1) << target % 8);
    }
    return (hr_bytes){to, from.size};
}

typedef struct splitting {
    const hr_page *page;
    hr_bytes rest;
    const hr_page_kernels *kernels;
    hr_buf *room;
} splitting;

static bool take_levels(splitting *self, int greatest, int encoding, size_t size, hr_runs *levels)
{
    int width = width_of(greatest);
    uint32_t limit = (uint32_t)greatest + 1;
    hr_bytes bytes;
    *levels = hr_runs_of_zeros();
    if (self->page->type == HR_PAGE_DATA) {
        if (!greatest) return true;
        if (encoding == HR_PARQUET_BIT_PACKED) {
            if (!take(&self->rest, packed_bytes(self->page, greatest), &bytes)) return false;
            bytes = reverse_bits(bytes, (size_t)width, self->room);
            *levels = hr_runs_start_packed(bytes, width, limit, self->kernels);
            return true;
        }
        if (encoding != HR_PARQUET_RLE || !take(&self->rest, LENGTH_BYTES, &bytes)) return false;
        size = hr_load_le32(bytes.data);
    }
    if (!take(&self->rest, size, &bytes)) return false;
    if (greatest) *levels = hr_runs_start(bytes, width, limit, self->kernels);
    return true;
}

hr_status hr_page_split(const hr_parquet_column *column, const hr_page *page, hr_bytes body,
                        hr_cpu_flags cpu, hr_buf *room, hr_page_parts *parts, hr_error *err)
{
    bool rewrites =
        (column->max_repetition && page->repetition_encoding == HR_PARQUET_BIT_PACKED) ||
        (column->max_definition && page->definition_encoding == HR_PARQUET_BIT_PACKED);
    room->size = 0;
    if (rewrites && !hr_buf_room(room, body.size)) return hr_no_memory(err);
    splitting self = {page, body, hr_page_kernels_for(cpu), room};
    if (!take_levels(&self, column->max_repetition, page->repetition_encoding,
                     (size_t)page->repetition_bytes, &parts->repetitions) ||
        !take_levels(&self, column->max_definition, page->definition_encoding,
                     (size_t)page->definition_bytes, &parts->definitions))
        return hr_page_bad_levels(err);
    parts->values = self.rest;
    return HR_OK;
}

bool hr_page_proves_count(const hr_parquet_column *column, const hr_page *page,
                          const hr_page_parts *parts)
{
    size_t count = (size_t)page->count;
    if (column->max_definition)
        return hr_runs_have_exactly(parts->definitions, count) ||
               (column->max_repetition && hr_runs_have_exactly(parts->repetitions, count));
    bool is_bare = page->encoding == HR_PARQUET_PLAIN && column->type != HR_PARQUET_BOOLEAN;
    return is_bare && column->stored_size && parts->values.size == count * column->stored_size;
}

bool hr_page_seems_to_go_on(const hr_page *page, const hr_page_parts *parts)
{
    hr_runs repetitions = parts->repetitions;
    uint32_t next;
    return hr_runs_skip(&repetitions, (size_t)page->count) &&
           hr_runs_read(&repetitions, 1, &next) && next != 0;
}
