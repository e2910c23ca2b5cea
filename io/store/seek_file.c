#include "io/store/seek_file.h"

#include "core/base/wide_vectors.h"
#include "io/files/overwrite_guard.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>
#ifdef HR_XXH_DISPATCH
#include <xxh_x86dispatch.h> /* the same hashes, from wider vectors */
#endif

#define HEADER_SIZE 16
#define FOOTER_SIZE 16
/* Entries are small, so they are written many at a time. */
#define WRITE_SIZE (1 << 20)

typedef struct stored_entry {
    uint64_t checksum; /* of the rest, seeded with the encoded file's hash */
    uint32_t parameter, count;
    uint64_t words[];
} stored_entry;

typedef struct listing {
    uint64_t hash, offset;
} listing;

_Static_assert(sizeof(stored_entry) == 16 && sizeof(listing) == 16, "as stored");

uint64_t hr_seek_hash(hr_bytes file)
{
    uint64_t hash = XXH3_64bits(file.data, file.size);
    hr_clear_wide_vectors();
    return hash;
}

static uint64_t checksum(const stored_entry *stored, uint64_t hash)
{
    size_t skipped = sizeof stored->checksum;
    size_t size = sizeof *stored + stored->count * sizeof *stored->words;
    uint64_t sum = XXH3_64bits_withSeed((const uint8_t *)stored + skipped, size - skipped, hash);
    hr_clear_wide_vectors();
    return sum;
}

static uint64_t listed(hr_bytes content)
{
    return hr_load_le64(content.data + content.size - FOOTER_SIZE);
}

static bool is_whole(const hr_seek_kind *kind, hr_bytes content)
{
    if (content.size < HEADER_SIZE + FOOTER_SIZE || content.size % sizeof(uint64_t)) return false;
    const uint8_t *last = content.data + content.size - HR_SEEK_MAGIC_SIZE;
    return memcmp(last, kind->magic, HR_SEEK_MAGIC_SIZE) == 0 &&
           listed(content) <= (content.size - HEADER_SIZE - FOOTER_SIZE) / sizeof(listing);
}

static uint64_t oldest_version(const hr_seek_kind *kind)
{
    return kind->version_of ? 1 : kind->version;
}

static hr_status check(const hr_seek_kind *kind, hr_bytes content, hr_error *err)
{
    if (content.size && !content.data) return hr_fail(err, HR_EIO, "it cannot be mapped");
    if (content.size < HEADER_SIZE || !hr_starts_with(content, kind->magic, HR_SEEK_MAGIC_SIZE))
        return hr_fail(err, HR_EDATA, "it is not %s %s", kind->article, kind->noun);
    uint64_t version = hr_load_le64(content.data + HR_SEEK_MAGIC_SIZE);
    if (version < oldest_version(kind) || version > kind->version)
        return hr_fail(err, HR_EDATA, "it has version %" PRIu64 ", not %" PRIu64, version,
                       kind->version);
    return is_whole(kind, content) ? HR_OK : hr_fail(err, HR_EDATA, "it is cut off or damaged");
}

hr_status hr_seek_reader_open(hr_seek_reader *reader, const hr_seek_kind *kind,
                              const hr_filesystem *filesystem, const char *path, hr_error *err)
{
    *reader = (hr_seek_reader){0};
    hr_status status = hr_file_map_stored(filesystem, path, &reader->mapped, err);
    if (status) return status;
    hr_bytes content = {hr_file_memory(reader->mapped), (size_t)hr_file_size(reader->mapped)};
    status = check(kind, content, err);
    if (status) {
        hr_error_prefix(err, "%s", path);
        return status;
    }
    reader->count = listed(content);
    reader->entries_end = content.size - FOOTER_SIZE - reader->count * sizeof(listing);
    reader->directory = content.data + reader->entries_end;
    return hr_file_open(filesystem, path, false, &reader->file, err);
}

void hr_seek_reader_close(hr_seek_reader *reader)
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
    if (order) return order;
    return ((const listing *)a)->offset < ((const listing *)b)->offset ? -1 : 1;
}

bool hr_seek_reader_find(const hr_seek_reader *reader, uint64_t hash, size_t most_words,
                         hr_arena *arena, hr_seek_entry *entry)
{
    *entry = (hr_seek_entry){0};
    const listing *found =
        bsearch(&(listing){.hash = hash}, reader->directory, reader->count, sizeof *found, by_hash);
    size_t end = HR_MIN(reader->entries_end, (size_t)hr_file_size(reader->file));
    if (!found || found->offset > end || end - found->offset < sizeof(stored_entry)) return true;

    /* Its size is not listed, so one read takes as much as it may have. */
    size_t size = HR_MIN(sizeof(stored_entry) + most_words * sizeof(uint64_t), end - found->offset);
    stored_entry *stored = hr_arena_alloc(arena, size);
    if (!stored) return false;
    if (hr_file_read(reader->file, (int64_t)found->offset, stored, size, NULL)) return true;
    size_t words_read = (size - sizeof *stored) / sizeof *stored->words;
    if (stored->count <= words_read && stored->checksum == checksum(stored, hash))
        *entry = (hr_seek_entry){stored->parameter, stored->count, stored->words};
    return true;
}

static bool append_number(hr_buf *buf, uint64_t number)
{
    return hr_buf_append(buf, &number, sizeof number);
}

hr_status hr_seek_writer_open(hr_seek_writer *writer, const hr_seek_kind *kind, const char *path,
                              hr_error *err)
{
    if (hr_is_other_kind_of_file(path, kind->magic))
        return hr_fail(err, HR_EEXIST, "%s: it exists, and is not %s %s", path, kind->article,
                       kind->noun);
    writer->kind = kind;
    writer->version = oldest_version(kind);
    if (!hr_buf_append(&writer->pending, kind->magic, HR_SEEK_MAGIC_SIZE) ||
        !append_number(&writer->pending, writer->version))
        return hr_no_memory(err);
    return hr_output_open(NULL, path, true, &writer->output, err);
}

static hr_status write_out(hr_seek_writer *writer, hr_buf *buf, hr_error *err)
{
    size_t size = buf->size;
    buf->size = 0;
    return hr_output_write(writer->output, buf->data, size, err);
}

hr_status hr_seek_writer_add(hr_seek_writer *writer, uint64_t hash, hr_seek_entry entry,
                             hr_error *err)
{
    listing where = {hash, (uint64_t)hr_output_size(writer->output) + writer->pending.size};
    size_t size = entry.count * sizeof *entry.words;
    stored_entry *stored = hr_buf_extend(&writer->pending, sizeof *stored + size);
    if (!stored || !hr_buf_append(&writer->directory, &where, sizeof where))
        return hr_no_memory(err);
    stored->parameter = entry.parameter;
    stored->count = entry.count;
    memcpy(stored->words, entry.words, size);
    stored->checksum = checksum(stored, hash);
    if (writer->kind->version_of)
        writer->version = HR_MAX(writer->version, writer->kind->version_of(entry));
    return writer->pending.size < WRITE_SIZE ? HR_OK : write_out(writer, &writer->pending, err);
}

hr_status hr_seek_writer_commit(hr_seek_writer *writer, int64_t *size, hr_error *err)
{
    hr_buf *directory = &writer->directory;
    size_t count = HR_BUF_COUNT(*directory, listing);
    if (count) qsort(directory->data, count, sizeof(listing), by_hash_and_offset);
    if (!append_number(directory, count) ||
        !hr_buf_append(directory, writer->kind->magic, HR_SEEK_MAGIC_SIZE))
        return hr_no_memory(err);
    hr_status status = write_out(writer, &writer->pending, err);
    if (!status) status = write_out(writer, directory, err);
    if (!status && writer->version != oldest_version(writer->kind))
        status = hr_output_rewrite(writer->output, HR_SEEK_MAGIC_SIZE, &writer->version,
                                   sizeof writer->version, err);
    if (status) return status;
    hr_output *output = writer->output;
    writer->output = NULL;
    *size = hr_output_size(output);
    return hr_output_commit(output, err);
}

void hr_seek_writer_close(hr_seek_writer *writer)
{
    hr_output_abort(writer->output);
    hr_buf_free(&writer->directory);
    hr_buf_free(&writer->pending);
    writer->output = NULL;
}
