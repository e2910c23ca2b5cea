#include "readers/arrow/ipc/schema.h"

#include "readers/arrow/metadata.h"

#include <inttypes.h>
#include <stdio.h>

/* Many offsets may point to one table or string, so a few bytes can describe a huge tree. Its nodes
 * and their full names may take so many times the bytes that describe them. */
#define MOST_GROWTH 16
#define NODE_COST 256

/* The fields of the tables in Arrow's Schema.fbs, and the members of its union Type. */
enum { SCHEMA_ENDIANNESS, SCHEMA_FIELDS, SCHEMA_METADATA };
enum { FIELD_NAME, FIELD_NULLABLE, FIELD_KIND, FIELD_TYPE, FIELD_DICTIONARY, FIELD_CHILDREN };
enum { DICTIONARY_ID, DICTIONARY_INDEX_TYPE };
enum { PAIR_KEY, PAIR_VALUE };
enum {
    TYPE_NULL = 1,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_BINARY,
    TYPE_STRING,
    TYPE_BOOL,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_INTERVAL,
    TYPE_LIST,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_FIXED_BINARY,
    TYPE_FIXED_LIST,
    TYPE_MAP,
    TYPE_DURATION,
    TYPE_LARGE_BINARY,
    TYPE_LARGE_STRING,
    TYPE_LARGE_LIST,
    TYPE_RUNS,
    TYPE_BINARY_VIEW,
    TYPE_STRING_VIEW,
    TYPE_LIST_VIEW,
    TYPE_LARGE_LIST_VIEW,
    TYPES
};

/* A format is the start of the C interface's; see finish_format(). */
static const struct {
    const char *format;
    int buffers;
} types[TYPES] = {
    [TYPE_NULL] = {"n", 0},          [TYPE_INT] = {"", 2},
    [TYPE_FLOAT] = {"", 2},          [TYPE_BINARY] = {"z", 3},
    [TYPE_STRING] = {"u", 3},        [TYPE_BOOL] = {"b", 2},
    [TYPE_DECIMAL] = {"d:", 2},      [TYPE_DATE] = {"td", 2},
    [TYPE_TIME] = {"tt", 2},         [TYPE_TIMESTAMP] = {"ts", 2},
    [TYPE_INTERVAL] = {"ti", 2},     [TYPE_LIST] = {"+l", 2},
    [TYPE_STRUCT] = {"+s", 1},       [TYPE_UNION] = {"+u", 1},
    [TYPE_FIXED_BINARY] = {"w:", 2}, [TYPE_FIXED_LIST] = {"+w:", 1},
    [TYPE_MAP] = {"+m", 2},          [TYPE_DURATION] = {"tD", 2},
    [TYPE_LARGE_BINARY] = {"Z", 3},  [TYPE_LARGE_STRING] = {"U", 3},
    [TYPE_LARGE_LIST] = {"+L", 2},   [TYPE_RUNS] = {"+r", 0},
    [TYPE_BINARY_VIEW] = {"vz", 2},  [TYPE_STRING_VIEW] = {"vu", 2},
    [TYPE_LIST_VIEW] = {"+vl", 3},   [TYPE_LARGE_LIST_VIEW] = {"+vL", 3},
};

typedef struct reading {
    hr_arena *arena;
    hr_error *err;
    int64_t version;
    size_t room;
} reading;

/* Where in the tree a node lies. */
typedef struct place {
    hr_ipc_counts *counts; /* of the batch that has its array */
    size_t name_bytes;     /* of the nodes above it */
    int depth;
} place;

typedef struct node {
    struct ArrowSchema schema;
    hr_ipc_layout layout;
    char format[40];
} node;

/* '?' makes a format that no type has. */
static char letter(const char *letters, int64_t number)
{
    return number >= 0 && number < (int64_t)strlen(letters) ? letters[number] : '?';
}

static char integer_letter(hr_flat_table type)
{
    int64_t bits = hr_flat_integer(type, 0, 4, 0), number = 0;
    while (number < 4 && 8 << number != bits) number++;
    return letter(hr_flat_integer(type, 1, 1, 0) ? "csil" : "CSIL", number);
}

/* The first field of most types is an enum, which is a short. */
static char enum_letter(const char *letters, hr_flat_table type, int64_t otherwise)
{
    return letter(letters, hr_flat_integer(type, 0, 2, otherwise));
}

/* Writes the parameters of a type into zeroed room. A timestamp's zone is left out. */
static void finish_format(int64_t kind, hr_flat_table type, char *rest, size_t room)
{
    switch (kind) {
    case TYPE_INT: *rest = integer_letter(type); break;
    case TYPE_FLOAT: *rest = enum_letter("efg", type, 0); break;
    case TYPE_DATE: *rest = enum_letter("Dm", type, 1); break;
    case TYPE_TIME:
    case TYPE_DURATION: *rest = enum_letter("smun", type, 1); break;
    case TYPE_TIMESTAMP: snprintf(rest, room, "%c:", enum_letter("smun", type, 0)); break;
    case TYPE_INTERVAL: *rest = enum_letter("MDn", type, 0); break;
    case TYPE_UNION: snprintf(rest, room, "%c:", enum_letter("sd", type, 0)); break;
    case TYPE_FIXED_BINARY:
    case TYPE_FIXED_LIST: snprintf(rest, room, "%d", (int)hr_flat_integer(type, 0, 4, 0)); break;
    case TYPE_DECIMAL:
        snprintf(rest, room, "%d,%d,%d", (int)hr_flat_integer(type, 0, 4, 0),
                 (int)hr_flat_integer(type, 1, 4, 0), (int)hr_flat_integer(type, 2, 4, 128));
        break;
    default: break;
    }
}

static hr_status spend(reading *job, size_t bytes)
{
    if (bytes > job->room)
        return hr_ipc_malformed("its schema is far larger than its bytes", job->err);
    job->room -= bytes;
    return HR_OK;
}

/* Gives the node the next array of its batch. */
static hr_status add_node(reading *job, int64_t kind, hr_flat_table type, hr_ipc_counts *counts,
                          node **added)
{
    if (kind < TYPE_NULL || kind >= TYPES)
        return hr_fail(job->err, HR_EDATA,
                       "a column has Arrow's type %" PRId64 ", which is unknown", kind);
    node *own = *added = hr_arena_calloc(job->arena, 1, sizeof *own);
    if (!own) return hr_no_memory(job->err);
    char *rest = stpcpy(own->format, types[kind].format);
    finish_format(kind, type, rest, sizeof own->format - (size_t)(rest - own->format));
    own->schema = (struct ArrowSchema){.format = own->format, .private_data = &own->layout};
    own->layout =
        (hr_ipc_layout){.before = *counts,
                        .buffers = types[kind].buffers,
                        .has_views = kind == TYPE_BINARY_VIEW || kind == TYPE_STRING_VIEW};
    if (kind == TYPE_UNION) own->layout.buffers += (*rest == 'd') + (job->version == HR_IPC_V4);
    counts->nodes++;
    counts->buffers += own->layout.buffers;
    counts->views += own->layout.has_views;
    return HR_OK;
}

static hr_status read_children(reading *job, hr_flat_vector fields, place at,
                               struct ArrowSchema *parent);

static hr_status read_values(reading *job, hr_flat_table field, place at,
                             struct ArrowSchema **schema)
{
    node *values;
    hr_status rc = add_node(job, hr_flat_integer(field, FIELD_KIND, 1, 0),
                            hr_flat_child(field, FIELD_TYPE), at.counts, &values);
    if (rc) return rc;
    *schema = &values->schema;
    return read_children(job, hr_flat_items(field, FIELD_CHILDREN, HR_FLAT_OFFSET_BYTES), at,
                         *schema);
}

/* The field's type is that of the dictionary, which comes in batches of its own. */
static hr_status read_encoded(reading *job, hr_flat_table field, hr_flat_table encoding, place at,
                              struct ArrowSchema **schema)
{
    hr_flat_table type = hr_flat_child(encoding, DICTIONARY_INDEX_TYPE);
    node *indices;
    hr_status rc = add_node(job, TYPE_INT, type, at.counts, &indices);
    if (rc) return rc;
    if (!type.at) indices->format[0] = 'i';
    indices->layout.dictionary = hr_flat_integer(encoding, DICTIONARY_ID, 8, 0);
    *schema = &indices->schema;
    hr_ipc_counts own_counts = {0};
    at.counts = &own_counts;
    return read_values(job, field, at, &indices->schema.dictionary);
}

static hr_status read_field(reading *job, hr_flat_table field, place at,
                            struct ArrowSchema **schema)
{
    hr_bytes name = hr_flat_string(field, FIELD_NAME);
    hr_flat_table encoding = hr_flat_child(field, FIELD_DICTIONARY);
    at.name_bytes += name.size + 1;
    if (++at.depth > HR_IPC_MOST_DEPTH)
        return hr_fail(job->err, HR_EDATA, "its columns are nested more than %d deep",
                       HR_IPC_MOST_DEPTH);
    hr_status rc = hr_ipc_check_flatbuffer(field.buffer, job->err);
    if (!rc) rc = spend(job, NODE_COST + at.name_bytes);
    if (rc) return rc;
    rc = encoding.at ? read_encoded(job, field, encoding, at, schema)
                     : read_values(job, field, at, schema);
    if (rc) return rc;
    (*schema)->flags = hr_flat_integer(field, FIELD_NULLABLE, 1, 0) ? ARROW_FLAG_NULLABLE : 0;
    (*schema)->name = hr_arena_strndup(job->arena, (const char *)name.data, name.size);
    return (*schema)->name ? HR_OK : hr_no_memory(job->err);
}

static hr_status read_children(reading *job, hr_flat_vector fields, place at,
                               struct ArrowSchema *parent)
{
    if (!fields.count) return HR_OK;
    hr_status rc = spend(job, fields.count * sizeof(struct ArrowSchema *));
    if (rc) return rc;
    parent->n_children = (int64_t)fields.count;
    parent->children = hr_arena_calloc(job->arena, fields.count, sizeof(struct ArrowSchema *));
    if (!parent->children) return hr_no_memory(job->err);
    for (size_t i = 0; i < fields.count && !rc; i++)
        rc = read_field(job, hr_flat_table_at(fields, i), at, &parent->children[i]);
    return rc;
}

/* The C interface has a count, and then each key and value after its length. */
static hr_status read_metadata(reading *job, hr_flat_vector pairs, struct ArrowSchema *root)
{
    if (!pairs.count) return HR_OK;
    hr_buf text = {0};
    hr_status rc = HR_OK;
    if (!hr_buf_append(&text, &(int32_t){(int32_t)pairs.count}, sizeof(int32_t)))
        rc = hr_no_memory(job->err);
    for (size_t i = 0; i < pairs.count && !rc; i++) {
        hr_flat_table pair = hr_flat_table_at(pairs, i);
        hr_bytes key = hr_flat_string(pair, PAIR_KEY), value = hr_flat_string(pair, PAIR_VALUE);
        rc = spend(job, key.size + value.size);
        if (!rc && !hr_metadata_append(&text, key, value)) rc = hr_no_memory(job->err);
    }
    char *kept = rc ? NULL : hr_arena_alloc(job->arena, text.size);
    if (kept) root->metadata = memcpy(kept, text.data, text.size);
    hr_buf_free(&text);
    return rc || kept ? rc : hr_no_memory(job->err);
}

hr_status hr_ipc_schema_read(hr_flat_table table, int64_t version, hr_arena *arena,
                             hr_ipc_schema *schema, hr_error *err)
{
    reading job = {arena, err, version, MOST_GROWTH * table.buffer->bytes.size};
    *schema = (hr_ipc_schema){.root = {.format = "+s", .name = ""}};
    if (hr_flat_integer(table, SCHEMA_ENDIANNESS, 2, 0))
        return hr_fail(err, HR_EDATA, "its numbers are big-endian; write it again with pyarrow");
    hr_status rc = read_children(&job, hr_flat_items(table, SCHEMA_FIELDS, HR_FLAT_OFFSET_BYTES),
                                 (place){.counts = &schema->counts}, &schema->root);
    if (!rc)
        rc = read_metadata(&job, hr_flat_items(table, SCHEMA_METADATA, HR_FLAT_OFFSET_BYTES),
                           &schema->root);
    if (!rc) rc = hr_ipc_check_flatbuffer(table.buffer, err);
    return rc || table.at ? rc : hr_ipc_malformed("it has no schema", err);
}

hr_status hr_ipc_schema_of_message(hr_bytes message, hr_arena *arena, hr_ipc_schema *schema,
                                   hr_error *err)
{
    hr_ipc_prefix prefix;
    if (!hr_ipc_prefix_read(message, &prefix) ||
        prefix.metadata > HR_MIN((int64_t)message.size - prefix.size, HR_IPC_MOST_METADATA))
        return hr_ipc_malformed("its schema is cut off", err);
    hr_flatbuffer buffer = {.bytes = {message.data + prefix.size, (size_t)prefix.metadata}};
    hr_ipc_message read;
    hr_status rc = hr_ipc_message_read(&buffer, &read, err);
    if (!rc && read.kind != HR_IPC_SCHEMA) rc = hr_ipc_malformed("it has no schema", err);
    return rc ? rc : hr_ipc_schema_read(hr_ipc_header(&read), read.version, arena, schema, err);
}
