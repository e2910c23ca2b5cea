#include "parsers/image/jpeg/index_file.h"

#include "io/files/overwrite_guard.h"

#include <stdlib.h>
#include <xxhash.h>

#define MAGIC "HRJPEGIX"
#define MAGIC_SIZE 8
#define VERSION 1
#define HEADER_SIZE 16
#define FOOTER_SIZE 16
#define WRITE_SIZE (1 << 20)

typedef struct entry {
    uint64_t checksum; /* of the rest, seeded with the JPEG's hash */
    uint32_t spacing, count;
    hr_checkpoint points[];
} entry;

typedef struct listing {
    uint64_t hash, offset;
} listing;

_Static_assert(sizeof(entry) + sizeof(listing) == HR_INDEX_FILE_OVERHEAD, "as stored");

static uint64_t checksum(const entry *e, uint64_t hash)
{
    size_t size = sizeof *e - sizeof e->checksum + e->count * sizeof *e->points;
    return XXH3_64bits_withSeed((const uint8_t *)e + sizeof e->checksum, size, hash);
}

static uint64_t listed(hr_bytes content)
{
    return hr_load_le64(content.data + content.size - FOOTER_SIZE);
}

static hr_status check(hr_bytes content, hr_error *err)
{
    if (content.size < HEADER_SIZE || !hr_starts_with(content, MAGIC, MAGIC_SIZE))
        return hr_fail(err, HR_EDATA, "it is not a JPEG index");
    uint64_t version = hr_load_le64(content.data + MAGIC_SIZE);
    if (version != VERSION)
        return hr_fail(err, HR_EDATA, "it has version %llu, not %d", (unsigned long long)version,
                       VERSION);
    if (content.size < HEADER_SIZE + FOOTER_SIZE || content.size % 8 ||
        memcmp(content.data + content.size - MAGIC_SIZE, MAGIC, MAGIC_SIZE) != 0 ||
        listed(content) > (content.size - HEADER_SIZE - FOOTER_SIZE) / sizeof(listing))
        return hr_fail(err, HR_EDATA, "it is cut off or damaged");
    return HR_OK;
}

hr_status hr_index_reader_open(hr_index_reader *reader, const char *path, hr_error *err)
{
    *reader = (hr_index_reader){0};
    hr_status status = hr_file_open(NULL, path, true, &reader->mapped, err);
    if (status) return status;
    hr_bytes content = {hr_file_memory(reader->mapped), (size_t)hr_file_size(reader->mapped)};
    status = content.data || !content.size ? check(content, err)
                                           : hr_fail(err, HR_EIO, "it cannot be mapped");
    if (status) {
        hr_error_prefix(err, "%s", path);
        return status;
    }
    reader->count = listed(content);
    reader->entries_end = content.size - FOOTER_SIZE - reader->count * sizeof(listing);
    reader->directory = content.data + reader->entries_end;
    return hr_file_open(NULL, path, false, &reader->file, err);
}

void hr_index_reader_close(hr_index_reader *reader)
{
    hr_file_close(reader->mapped);
    hr_file_close(reader->file);
}

static int by_hash(const void *a, const void *b)
{
    uint64_t first = ((const listing *)a)->hash, second = ((const listing *)b)->hash;
    return (first > second) - (first < second);
}

static int by_hash_and_offset(const void *a, const void *b)
{
    int order = by_hash(a, b);
    return order ? order : ((const listing *)a)->offset < ((const listing *)b)->offset ? -1 : 1;
}

hr_status hr_index_reader_find(const hr_index_reader *reader, uint64_t hash, size_t most_bytes,
                               hr_arena *arena, hr_seek_index *index)
{
    const listing *found =
        bsearch(&(listing){.hash = hash}, reader->directory, reader->count, sizeof *found, by_hash);
    size_t end = HR_MIN(reader->entries_end, (size_t)hr_file_size(reader->file));
    if (!found || found->offset > end || end - found->offset < sizeof(entry)) return HR_END;
    size_t size = HR_MIN(sizeof(entry) + most_bytes, end - found->offset);
    entry *e = hr_arena_alloc(arena, size);
    if (!e) return HR_ENOMEM;
    if (hr_file_read(reader->file, (int64_t)found->offset, e, size, NULL) ||
        e->count > (size - sizeof *e) / sizeof *e->points || e->checksum != checksum(e, hash) ||
        !e->spacing || e->spacing > UINT16_MAX)
        return HR_END;
    *index = (hr_seek_index){(int)e->spacing, e->count, e->points};
    return HR_OK;
}

static bool append_number(hr_buf *buf, uint64_t number)
{
    return hr_buf_append(buf, &number, sizeof number);
}

hr_status hr_index_writer_open(hr_index_writer *writer, const char *path, hr_error *err)
{
    if (hr_is_foreign(path, MAGIC))
        return hr_fail(err, HR_EEXIST, "%s: it exists, and is not a JPEG index", path);
    if (!hr_buf_append(&writer->pending, MAGIC, MAGIC_SIZE) ||
        !append_number(&writer->pending, VERSION))
        return hr_no_memory(err);
    return hr_output_open(path, true, &writer->output, err);
}

static hr_status write_out(hr_index_writer *writer, hr_buf *buf, hr_error *err)
{
    size_t size = buf->size;
    buf->size = 0;
    return hr_output_write(writer->output, buf->data, size, err);
}

hr_status hr_index_writer_add(hr_index_writer *writer, uint64_t hash, hr_seek_index index,
                              hr_error *err)
{
    listing place = {hash, (uint64_t)hr_output_size(writer->output) + writer->pending.size};
    size_t size = index.count * sizeof *index.points;
    entry *e = hr_buf_extend(&writer->pending, sizeof *e + size);
    if (!e || !hr_buf_append(&writer->directory, &place, sizeof place)) return hr_no_memory(err);
    e->spacing = (uint32_t)index.spacing;
    e->count = (uint32_t)index.count;
    memcpy(e->points, index.points, size);
    e->checksum = checksum(e, hash);
    return writer->pending.size < WRITE_SIZE ? HR_OK : write_out(writer, &writer->pending, err);
}

hr_status hr_index_writer_commit(hr_index_writer *writer, int64_t *size, hr_error *err)
{
    hr_buf *directory = &writer->directory;
    size_t count = HR_BUF_COUNT(*directory, listing);
    if (count) qsort(directory->data, count, sizeof(listing), by_hash_and_offset);
    if (!append_number(directory, count) || !hr_buf_append(directory, MAGIC, MAGIC_SIZE))
        return hr_no_memory(err);
    hr_status status = write_out(writer, &writer->pending, err);
    if (!status) status = write_out(writer, directory, err);
    if (status) return status;
    hr_output *output = writer->output;
    writer->output = NULL;
    *size = hr_output_size(output);
    return hr_output_commit(output, err);
}

void hr_index_writer_close(hr_index_writer *writer)
{
    hr_output_abort(writer->output);
    hr_buf_free(&writer->directory);
    hr_buf_free(&writer->pending);
    writer->output = NULL;
}
