#include "readers/parquet/file/footer.h"

#include "core/base/span.h"
#include "core/base/wide_vectors.h"
#include "io/text/base64.h"
#include "readers/arrow/ipc/schema.h"
#include "readers/arrow/metadata.h"
#include "readers/parquet/file/codecs.h"

#include <inttypes.h>
#include <xxhash.h>

#define MAGIC_BYTES 4
/* The footer's length, and the magic bytes. */
#define TAIL_BYTES 8
/* Most footers fit in this, so that one request to a server brings them with the tail. */
#define LIKELY_FOOTER_BYTES (64 << 10)
/* The fields that a chunk must have take more, so a footer bounds the memory for its chunks. */
#define LEAST_CHUNK_BYTES 8

/* The fields of FileMetaData. */
enum { SCHEMA = 2, ROW_GROUPS = 4, KEY_VALUES = 5, ENCRYPTION = 8, FIELD_COUNT };

/* Where a field's value starts. Its type is 0 if it is missing. */
typedef struct section {
    hr_thrift in;
    hr_thrift_field field;
} section;

typedef struct parsing {
    hr_parquet_footer *footer;
    hr_arena passing; /* for the stored Arrow schema */
    hr_buf elements, pairs;
    int leaves;
    hr_error *err;
} parsing;

static hr_status malformed(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "its Parquet footer is malformed");
}

static hr_status encrypted(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "it is an encrypted Parquet file, which headrace does not read");
}

/* One integer of a struct. -1 if that lacks it. */
static int64_t read_member(hr_thrift *in, hr_thrift_field of, int id)
{
    int64_t value = -1;
    for (hr_thrift_field field = hr_thrift_enter(in, of); hr_thrift_next(in, &field);) {
        if (field.id == id)
            value = hr_thrift_int(in, field);
        else
            hr_thrift_skip(in, field);
    }
    return value;
}

static void read_statistics(hr_thrift *in, hr_thrift_field of, hr_parquet_chunk_info *chunk)
{
    enum { NULLS = 3, GREATEST = 5, LEAST = 6 };
    int narrow_bounds = 0;
    for (hr_thrift_field field = hr_thrift_enter(in, of); hr_thrift_next(in, &field);) {
        if (field.id == NULLS) {
            chunk->nulls = hr_thrift_int(in, field);
        } else if ((field.id == GREATEST || field.id == LEAST) && field.type == HR_THRIFT_BINARY) {
            hr_bytes bound = hr_thrift_bytes(in, field);
            narrow_bounds += bound.size == 8 && hr_load_le64(bound.data) <= UINT32_MAX;
        } else {
            hr_thrift_skip(in, field);
        }
    }
    chunk->seems_narrow = narrow_bounds == 2;
}

static void read_column_metadata(hr_thrift *in, hr_thrift_field of, hr_parquet_chunk_info *chunk)
{
    int64_t dictionary = 0;
    uint32_t codec = 0;
    for (hr_thrift_field field = hr_thrift_enter(in, of); hr_thrift_next(in, &field);) {
        switch (field.id) {
        case 4: codec = (uint32_t)hr_thrift_int32(in, field); break;
        case 5: chunk->values = hr_thrift_int(in, field); break;
        case 6: chunk->uncompressed_size = hr_thrift_int(in, field); break;
        case 7: chunk->size = hr_thrift_int(in, field); break;
        case 9: chunk->offset = hr_thrift_int(in, field); break;
        case 11: dictionary = hr_thrift_int(in, field); break;
        case 12: read_statistics(in, field, chunk); break;
        case 16: chunk->value_bytes = read_member(in, field, 1); break;
        default: hr_thrift_skip(in, field);
        }
    }
    chunk->codec = (uint8_t)HR_MIN(codec, HR_PARQUET_UNKNOWN_CODEC);
    /* Some writers give 0 for a page that is not there. */
    chunk->has_dictionary = dictionary > 0;
    if (dictionary > 0 && (dictionary < chunk->offset || !chunk->offset))
        chunk->offset = dictionary;
}

static hr_parquet_chunk_info read_chunk(hr_thrift *in)
{
    hr_parquet_chunk_info chunk = {.nulls = -1, .value_bytes = -1};
    const uint8_t *start = in->at;
    for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: chunk.is_elsewhere = hr_thrift_bytes(in, field).size > 0; break;
        case 3: read_column_metadata(in, field, &chunk); break;
        case 4: chunk.index_offset = hr_thrift_int(in, field); break;
        case 5: chunk.index_size = hr_thrift_int32(in, field); break;
        default: hr_thrift_skip(in, field);
        }
    }
    if (in->at - start < LEAST_CHUNK_BYTES) hr_thrift_fail(in);
    return chunk;
}

static hr_status read_group(parsing *self, hr_thrift *in, hr_parquet_group *group)
{
    size_t leaves = (size_t)self->leaves;
    hr_parquet_chunk_info *chunks = hr_arena_calloc(&self->footer->arena, leaves, sizeof *chunks);
    if (!chunks) return hr_no_memory(self->err);
    *group = (hr_parquet_group){.first_row = self->footer->rows, .rows = -1};
    for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);) {
        if (field.id == 1) {
            if (hr_thrift_structs(in, field) != leaves) return malformed(self->err);
            for (size_t i = 0; i < leaves; i++) chunks[i] = read_chunk(in);
            group->chunks = chunks;
        } else if (field.id == 3) {
            group->rows = hr_thrift_int(in, field);
        } else {
            hr_thrift_skip(in, field);
        }
    }
    if (in->failed || !group->chunks || group->rows < 0) return malformed(self->err);
    if (group->rows > HR_PARQUET_MAX_GROUP_ROWS)
        return hr_fail(self->err, HR_EDATA, "a row group has more than %d rows",
                       HR_PARQUET_MAX_GROUP_ROWS);
    self->footer->rows += group->rows;
    return HR_OK;
}

/* The file's own count of rows is left aside, since old writers got it wrong. */
static hr_status read_groups(parsing *self, section from)
{
    hr_parquet_footer *footer = self->footer;
    size_t count = hr_thrift_structs(&from.in, from.field);
    if (from.in.failed) return malformed(self->err);
    if (count > HR_PARQUET_MAX_GROUPS)
        return hr_fail(self->err, HR_EDATA, "it has more than %d row groups",
                       HR_PARQUET_MAX_GROUPS);
    hr_parquet_group *groups = hr_arena_calloc(&footer->arena, count, sizeof *groups);
    if (!groups) return hr_no_memory(self->err);
    footer->groups = groups;
    footer->group_count = (int64_t)count;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < count && !rc; i++) rc = read_group(self, &from.in, &groups[i]);
    return rc;
}

/* Sets `*stored` to the value of ARROW:schema, and writes the other pairs as an ArrowSchema's
 * metadata: their count, and each string after its size. */
static hr_status read_pairs(parsing *self, section from, hr_bytes *stored)
{
    size_t count = from.field.type ? hr_thrift_structs(&from.in, from.field) : 0;
    if (!hr_buf_append(&self->pairs, &(int32_t){0}, sizeof(int32_t)))
        return hr_no_memory(self->err);
    for (size_t i = 0; i < count; i++) {
        hr_bytes key = {0}, value = {0};
        for (hr_thrift_field field = {0}; hr_thrift_next(&from.in, &field);) {
            if (field.id == 1 || field.id == 2)
                *(field.id == 1 ? &key : &value) = hr_thrift_bytes(&from.in, field);
            else
                hr_thrift_skip(&from.in, field);
        }
        if (hr_bytes_equal(key, hr_text_bytes("ARROW:schema"))) {
            *stored = value;
        } else if (key.size && value.size) {
            if (!hr_metadata_append(&self->pairs, key, value)) return hr_no_memory(self->err);
            ++*HR_BUF_ITEMS(self->pairs, int32_t);
        }
    }
    return from.in.failed ? malformed(self->err) : HR_OK;
}

static hr_status read_stored_schema(parsing *self, hr_bytes text, hr_ipc_schema *stored)
{
    uint8_t *message = hr_arena_alloc(&self->passing, text.size);
    if (!message) return hr_no_memory(self->err);
    hr_bytes decoded = {message, hr_base64_decode(text, message)};
    hr_status rc = hr_ipc_schema_of_message(decoded, &self->passing, stored, self->err);
    if (rc == HR_EDATA) hr_error_prefix(self->err, "ARROW:schema in its Parquet footer");
    return rc;
}

static hr_status keep_metadata(parsing *self, const char *metadata)
{
    size_t size = sizeof(int32_t);
    for (uint32_t left = 2 * hr_load_le32(metadata); left; left--)
        size += sizeof(int32_t) + hr_load_le32(metadata + size);
    void *copy = hr_arena_alloc(&self->footer->arena, size);
    if (!copy) return hr_no_memory(self->err);
    self->footer->schema.arrow.metadata = memcpy(copy, metadata, size);
    return HR_OK;
}

static hr_status read_schema(parsing *self, section schema, section pairs)
{
    hr_bytes text = {0};
    hr_ipc_schema stored = {0};
    hr_status rc = hr_parquet_elements_read(&schema.in, schema.field, &self->elements,
                                            &self->leaves, self->err);
    if (!rc) rc = read_pairs(self, pairs, &text);
    if (!rc && text.size) rc = read_stored_schema(self, text, &stored);
    if (!rc)
        rc = hr_parquet_schema_make(
            &self->footer->schema, HR_BUF_ITEMS(self->elements, hr_parquet_element),
            text.size ? &stored.root : NULL, &self->footer->arena, self->err);
    if (rc) return rc;
    /* As in pyarrow, the stored schema's comes first. Some writers keep the table's metadata there
     * alone, and only their own in the footer. */
    const char *metadata = stored.root.metadata;
    return keep_metadata(self, metadata ? metadata : (const char *)self->pairs.data);
}

/* The fields depend on each other but may come in any order, so a first pass only finds them. */
static hr_status parse(hr_parquet_footer *footer, hr_bytes bytes, hr_error *err)
{
    section sections[FIELD_COUNT] = {0};
    hr_thrift in = hr_thrift_over(bytes);
    for (hr_thrift_field field = {0}; hr_thrift_next(&in, &field); hr_thrift_skip(&in, field))
        if ((size_t)field.id < FIELD_COUNT) sections[field.id] = (section){in, field};
    if (in.failed || !sections[SCHEMA].field.type || !sections[ROW_GROUPS].field.type)
        return malformed(err);
    if (sections[ENCRYPTION].field.type) return encrypted(err);

    footer->hash = XXH3_64bits(bytes.data, bytes.size);
    hr_clear_wide_vectors();
    parsing self = {.footer = footer, .err = err};
    hr_status rc = read_schema(&self, sections[SCHEMA], sections[KEY_VALUES]);
    if (!rc) rc = read_groups(&self, sections[ROW_GROUPS]);
    hr_arena_free(&self.passing);
    hr_buf_free(&self.elements);
    hr_buf_free(&self.pairs);
    return rc;
}

static hr_status check_tail(const uint8_t *tail, int64_t file_size, hr_error *err)
{
    uint32_t size = hr_load_le32(tail);
    if (memcmp(tail + 4, HR_PARQUET_ENCRYPTED_MAGIC, MAGIC_BYTES) == 0) return encrypted(err);
    if (memcmp(tail + 4, HR_PARQUET_MAGIC, MAGIC_BYTES) != 0)
        return hr_fail(err, HR_EDATA,
                       "it does not end in a Parquet footer; it may be cut off, or still being "
                       "written");
    if (size > file_size - TAIL_BYTES - MAGIC_BYTES)
        return hr_fail(err, HR_EDATA,
                       "its Parquet footer is said to have %" PRIu32 " bytes, more than the file",
                       size);
    if (size > HR_PARQUET_MAX_FOOTER_BYTES)
        return hr_fail(err, HR_EDATA, "its Parquet footer has more than %d MiB",
                       HR_PARQUET_MAX_FOOTER_BYTES >> 20);
    return HR_OK;
}

static hr_status load(hr_parquet_footer *footer, hr_file *file, hr_buf *bytes, hr_error *err)
{
    int64_t file_size = hr_file_size(file), end = file_size - TAIL_BYTES;
    uint8_t tail[TAIL_BYTES] = {0};
    hr_status rc = HR_OK;
    if (end >= MAGIC_BYTES) {
        int64_t likely = HR_MIN(file_size, LIKELY_FOOTER_BYTES);
        hr_file_expect(file, file_size - likely, likely);
        rc = hr_file_read(file, end, tail, sizeof tail, err);
    }
    if (!rc) rc = check_tail(tail, file_size, err);
    if (rc) return rc;
    uint32_t size = hr_load_le32(tail);
    if (!hr_buf_extend(bytes, size)) return hr_no_memory(err);
    hr_file_expect(file, end - size, size);
    rc = hr_file_read(file, end - size, bytes->data, size, err);
    return rc ? rc : parse(footer, (hr_bytes){bytes->data, size}, err);
}

hr_status hr_parquet_footer_read(hr_parquet_footer *footer, hr_file *file, hr_error *err)
{
    hr_buf bytes = {0};
    *footer = (hr_parquet_footer){0};
    hr_status rc = load(footer, file, &bytes, err);
    hr_buf_free(&bytes);
    return rc;
}

void hr_parquet_footer_free(hr_parquet_footer *footer)
{
    hr_arena_free(&footer->arena);
    *footer = (hr_parquet_footer){0};
}
