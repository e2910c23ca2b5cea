#include "tests/readers/arrow/ipc_files.h"

#include "io/streams/compressor.h"

#include <stdlib.h>

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }
/* Every field of a table takes 8 bytes, of which a reader looks at the first. */
#define SLOT 8
#define ABSENT INT64_MIN
/* An offset, which point() sets. */
#define LATER 0
#define VERSION 4

/* A node of the schema, and its array in each batch. Its children follow it. */
typedef struct column {
    const char *name;
    int type;
    int64_t parameters[2];
    int children;
    int64_t length, nulls;
    int buffer_count;
    hr_bytes buffers[3];
    bool is_encoded;
} column;

enum { NULLS = 1, INT, FLOAT, BINARY, STRING, BOOL, DECIMAL, LIST = 12, STRUCT };
enum { FIXED_LIST = 16, RUNS = 22, STRING_VIEW = 24, LIST_VIEW };
enum { SCHEMA = 1, DICTIONARY, RECORDS };

#define OFFSETS BYTES("\0\0\0\0\1\0\0\0\3\0\0\0")
#define VIEWS BYTES("\2\0\0\0ab\0\0\0\0\0\0\0\0\0\0\15\0\0\0thir\0\0\0\0\0\0\0\0")
#define TOP_COLUMNS 11

static const column columns[] = {
    {"n", INT, {0, 1}, 0, 2, 0, 2, {{0}, BYTES("\7\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")}, false},
    {"label", STRING, {0}, 0, 2, 0, 2, {{0}, BYTES("\0\0\0\0\1\0\0\0")}, true},
    {"real", FLOAT, {1}, 0, 2, 1, 2, {BYTES("\1"), BYTES("\0\0\xC0\x3F\0\0\0\0")}, false},
    {"none", NULLS, {0}, 0, 2, 2, 0, {{0}}, false},
    {"view", STRING_VIEW, {0}, 0, 2, 0, 3, {{0}, VIEWS, BYTES("thirteen byte")}, false},
    {"price", DECIMAL, {9, 1}, 0, 2, 0, 2, {{0}, VIEWS}, false},
    {"chat", LIST, {0}, 1, 2, 0, 2, {{0}, OFFSETS}, false},
    {"item", STRUCT, {0}, 1, 3, 1, 1, {BYTES("\5")}, false},
    {"text",
     BINARY,
     {0},
     0,
     3,
     0,
     3,
     {{0}, BYTES("\0\0\0\0\1\0\0\0\1\0\0\0\3\0\0\0"), BYTES("xyz")},
     false},
    {"pair", FIXED_LIST, {2}, 1, 2, 0, 1, {{0}}, false},
    {"item", BOOL, {0}, 0, 4, 0, 2, {{0}, BYTES("\11")}, false},
    {"runs", RUNS, {0}, 2, 2, 0, 0, {{0}}, false},
    {"ends", INT, {16, 1}, 0, 1, 0, 2, {{0}, BYTES("\2\0")}, false},
    {"values", INT, {8, 0}, 0, 1, 0, 2, {{0}, BYTES("\5")}, false},
    {"spans",
     LIST_VIEW,
     {0},
     1,
     2,
     0,
     3,
     {{0}, BYTES("\1\0\0\0\0\0\0\0"), BYTES("\1\0\0\0\2\0\0\0")},
     false},
    {"item", INT, {8, 1}, 0, 2, 0, 2, {{0}, BYTES("\3\4")}, false},
    {"id", INT, {8, 1}, 0, 2, 0, 2, {{0}, BYTES("\1\2")}, false},
};
static const column entries = {"", STRING, {0}, 0, 2, 0, 3, {{0}, OFFSETS, BYTES("abc")}, false};

static const char *const metadata[][2] = {
    {"pandas", "{\"index_columns\": [\"id\"]}"},
    {"huggingface", "{\"info\": {\"features\": {\"n\": [{\"names\": [\"p\", \"q\"], \"_type\": "
                    "\"ClassLabel\"}]}}}"}};

/* ---- FlatBuffers, written from the front ---- */

static size_t put(hr_buf *to, const void *data, size_t size)
{
    if (!hr_buf_append(to, data, size)) abort();
    return to->size - size;
}

/* So that what follows `skipped` more bytes is aligned. */
static void align(hr_buf *to, size_t skipped)
{
    while ((to->size + skipped) % SLOT) put(to, "", 1);
}

/* Makes the offset at `from` point to what comes next. */
static void point(hr_buf *to, size_t from)
{
    hr_store_le32(to->data + from, (uint32_t)(to->size - from));
}

/* These three take the place of the offset that leads to them, and give that of their first field
 * or item. */
static size_t put_table(hr_buf *to, size_t from, const int64_t *fields, size_t count)
{
    align(to, 0);
    uint16_t head[] = {(uint16_t)(4 + 2 * count), (uint16_t)(4 + SLOT * count)};
    size_t vtable = put(to, head, sizeof head);
    for (size_t i = 0; i < count; i++)
        put(to, &(uint16_t){fields[i] == ABSENT ? 0 : (uint16_t)(4 + SLOT * i)}, 2);
    align(to, 4);
    point(to, from);
    put(to, &(uint32_t){(uint32_t)(to->size - vtable)}, 4);
    return put(to, fields, count * SLOT);
}

#define TABLE(to, from, ...) \
    put_table(to, from, (int64_t[]){__VA_ARGS__}, HR_COUNT(((int64_t[]){__VA_ARGS__})))

static size_t put_vector(hr_buf *to, size_t from, const void *items, size_t count, size_t size)
{
    align(to, 4);
    point(to, from);
    put(to, &(uint32_t){(uint32_t)count}, 4);
    size_t first = put(to, items, count * size);
    put(to, "", 1);
    return first;
}

static size_t put_offsets(hr_buf *to, size_t from, size_t count)
{
    static const uint32_t zeros[HR_COUNT(columns)];
    return put_vector(to, from, zeros, count, sizeof *zeros);
}

static void put_string(hr_buf *to, size_t from, const char *text)
{
    put_vector(to, from, text, strlen(text), 1);
}

static size_t slot(size_t table, size_t field)
{
    return table + field * SLOT;
}

/* ---- Arrow ---- */

/* Gives the column after those that it has taken. */
static const column *put_fields(hr_buf *to, size_t from, const column *next, int count, int bits)
{
    size_t offsets = put_offsets(to, from, (size_t)count);
    for (size_t i = 0; i < (size_t)count; i++) {
        const column *own = next++;
        size_t field = TABLE(to, offsets + 4 * i, LATER, 1, own->type, LATER,
                             own->is_encoded ? LATER : ABSENT, LATER);
        put_string(to, slot(field, 0), own->name);
        TABLE(to, slot(field, 3), own == columns ? bits : own->parameters[0], own->parameters[1]);
        if (own->is_encoded) TABLE(to, slot(field, 4), 0);
        next = put_fields(to, slot(field, 5), next, own->children, bits);
    }
    return next;
}

static void put_schema(hr_buf *to, size_t from, int bits)
{
    size_t schema = TABLE(to, from, 0, LATER, LATER);
    put_fields(to, slot(schema, 1), columns, TOP_COLUMNS, bits);
    size_t pairs = put_offsets(to, slot(schema, 2), HR_COUNT(metadata));
    for (size_t i = 0; i < HR_COUNT(metadata); i++) {
        size_t pair = TABLE(to, pairs + 4 * i, LATER, LATER);
        put_string(to, slot(pair, 0), metadata[i][0]);
        put_string(to, slot(pair, 1), metadata[i][1]);
    }
}

/* Short buffers are stored as they are. */
static void put_buffer(hr_buf *body, hr_bytes buffer, hr_compression compression)
{
    bool is_stored = !compression || buffer.size < 9;
    if (compression && buffer.size)
        put(body, &(int64_t){is_stored ? -1 : (int64_t)buffer.size}, sizeof(int64_t));
    hr_compressor *compressor = is_stored ? NULL : hr_compressor_create(compression);
    if (is_stored)
        put(body, buffer.data, buffer.size);
    else if (!compressor || hr_compress(compressor, buffer, true, body, NULL))
        abort();
    hr_compressor_free(compressor);
}

static void put_batch(hr_buf *to, size_t from, const column *arrays, size_t count,
                      hr_compression compression, hr_buf *body)
{
    int64_t nodes[HR_COUNT(columns)][2], buffers[3 * HR_COUNT(columns)][2];
    size_t buffer_count = 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i][0] = arrays[i].length;
        nodes[i][1] = arrays[i].nulls;
        for (int b = 0; b < arrays[i].buffer_count; b++, buffer_count++) {
            buffers[buffer_count][0] = (int64_t)body->size;
            put_buffer(body, arrays[i].buffers[b], compression);
            buffers[buffer_count][1] = (int64_t)body->size - buffers[buffer_count][0];
            align(body, 0);
        }
    }
    size_t batch = TABLE(to, from, 2, LATER, LATER, compression ? LATER : ABSENT, LATER);
    put_vector(to, slot(batch, 1), nodes, count, sizeof *nodes);
    put_vector(to, slot(batch, 2), buffers, buffer_count, sizeof *buffers);
    if (compression) TABLE(to, slot(batch, 3), compression == HR_ZSTD);
    put_vector(to, slot(batch, 4), &(int64_t){1}, arrays == columns, sizeof(int64_t));
}

typedef struct footer_block {
    int64_t offset, metadata_size, body_size;
} footer_block;

typedef struct writing {
    hr_buf file;
    hr_compression compression;
    int bits;
} writing;

static footer_block put_message(writing *job, int kind, bool is_delta)
{
    hr_buf *to = &job->file, body = {0};
    size_t start = put(to, "\xFF\xFF\xFF\xFFsizeroot", 12);
    size_t message = TABLE(to, start + 8, VERSION, kind, LATER, 0), header = slot(message, 2);
    if (kind == SCHEMA)
        put_schema(to, header, job->bits);
    else if (kind == RECORDS)
        put_batch(to, header, columns, HR_COUNT(columns), job->compression, &body);
    else
        put_batch(to, slot(TABLE(to, header, 0, LATER, is_delta), 1), &entries, 1, job->compression,
                  &body);
    align(to, 0);
    footer_block block = {(int64_t)start, (int64_t)(to->size - start), (int64_t)body.size};
    hr_store_le32(to->data + start + 4, (uint32_t)block.metadata_size - 8);
    hr_store_le64(to->data + slot(message, 3), body.size);
    put(to, body.data, body.size);
    hr_buf_free(&body);
    return block;
}

hr_buf ipc_file(bool has_footer, hr_compression compression, int bits)
{
    writing job = {.compression = compression, .bits = bits};
    hr_buf *to = &job.file;
    if (has_footer) put(to, "ARROW1\0\0", 8);
    put_message(&job, SCHEMA, false);
    footer_block dictionaries[2], batches[2];
    for (int i = 0; i < 2; i++) {
        dictionaries[i] = put_message(&job, DICTIONARY, i);
        batches[i] = put_message(&job, RECORDS, false);
    }
    put(to, "\xFF\xFF\xFF\xFF\0\0\0\0", 8);
    if (!has_footer) return job.file;
    size_t start = put(to, "root", 4), footer = TABLE(to, start, VERSION, LATER, LATER, LATER);
    put_schema(to, slot(footer, 1), bits);
    put_vector(to, slot(footer, 2), dictionaries, 2, sizeof *dictionaries);
    put_vector(to, slot(footer, 3), batches, 2, sizeof *batches);
    put(to, &(uint32_t){(uint32_t)(to->size - start)}, 4);
    put(to, "ARROW1", 6);
    return job.file;
}
