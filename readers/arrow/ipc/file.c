#include "readers/arrow/ipc/file.h"

#include "readers/arrow/ipc/inflate.h"
#include "readers/common/inputs.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "ARROW1"
#define MAGIC_BYTES 6
/* The footer's size, and the magic bytes again. */
#define TRAILER_BYTES (4 + MAGIC_BYTES)
/* A Block of the footer starts with the offset of its message. */
#define BLOCK_BYTES 24
#define READ_BYTES 4096

/* The fields of the tables in Arrow's File.fbs and Message.fbs. */
enum { FOOTER_VERSION, FOOTER_SCHEMA, FOOTER_DICTIONARIES, FOOTER_BATCHES };
enum { DICTIONARY_ID, DICTIONARY_BATCH, DICTIONARY_IS_DELTA };

typedef struct walk {
    hr_ipc_file *self;
    hr_file_window window;
    int64_t size;   /* of the file */
    int64_t unread; /* a footer could list the same bytes again and again */
    int64_t room;   /* for inflated dictionaries */
    /* The message in hand. */
    hr_flatbuffer metadata;
    hr_ipc_message message;
    int64_t start;
    hr_ipc_range body;
} walk;

bool hr_ipc_starts(hr_bytes head)
{
    if (hr_starts_with(head, MAGIC "\0\0", MAGIC_BYTES + 2)) return true;
    hr_ipc_prefix prefix;
    if (!hr_ipc_prefix_read(head, &prefix) || prefix.size != HR_IPC_PREFIX_BYTES) return false;
    hr_flatbuffer start = {.bytes = {head.data + prefix.size, head.size - (size_t)prefix.size}};
    hr_ipc_message message;
    return !hr_ipc_message_read(&start, &message, NULL) && message.kind == HR_IPC_SCHEMA &&
           !message.body_size;
}

static hr_status cut_off(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the file is cut off");
}

static hr_status read_metadata(hr_file_window *window, int64_t offset, int64_t size,
                               hr_flatbuffer *metadata, hr_error *err)
{
    if (size > HR_IPC_MOST_METADATA)
        return hr_fail(err, HR_EDATA, "Arrow's metadata has %" PRId64 " bytes, more than %d MiB",
                       size, HR_IPC_MOST_METADATA >> 20);
    if (size > hr_file_size(window->file) - offset) return cut_off(err);
    *metadata = (hr_flatbuffer){0};
    hr_status rc = hr_file_window_read(window, offset, (size_t)size, &metadata->bytes, err);
    metadata->bytes.size = (size_t)size;
    return rc;
}

/* HR_END where a stream ends, with its mark or without. */
static hr_status read_message(walk *job, int64_t offset, hr_error *err)
{
    job->start = offset;
    if (offset == job->size) return HR_END;
    if (offset < 0 || offset > job->size) return cut_off(err);
    hr_bytes bytes;
    hr_ipc_prefix prefix;
    hr_status rc = hr_file_window_read(&job->window, offset, HR_IPC_PREFIX_BYTES, &bytes, err);
    if (rc) return rc;
    if (!hr_ipc_prefix_read(bytes, &prefix)) return cut_off(err);
    job->body = (hr_ipc_range){offset + prefix.size + prefix.metadata, 0};
    if (!prefix.metadata) return HR_END;
    rc = read_metadata(&job->window, offset + prefix.size, prefix.metadata, &job->metadata, err);
    if (!rc) rc = hr_ipc_message_read(&job->metadata, &job->message, err);
    if (rc) return rc;
    job->body.size = job->message.body_size;
    if (job->body.size > job->size - job->body.offset) return cut_off(err);
    job->unread -= job->body.offset + job->body.size - offset;
    return job->unread < 0 ? hr_ipc_malformed("its batches overlap", err) : HR_OK;
}

static hr_status add_records(walk *job, hr_error *err)
{
    hr_ipc_file *self = job->self;
    hr_ipc_batch batch;
    hr_status rc =
        hr_ipc_batch_read(hr_ipc_header(&job->message), job->body, &self->arena, &batch, err);
    if (rc || !batch.rows) return rc;
    hr_ipc_counts counts = self->schema.counts;
    if (batch.node_count != counts.nodes || batch.view_count != counts.views ||
        batch.buffer_count != counts.buffers + batch.long_buffers[batch.view_count])
        return hr_ipc_malformed("a batch has other arrays than the schema", err);
    if (!hr_buf_append(&self->batches, &batch, sizeof batch)) return hr_no_memory(err);
    self->rows += batch.rows;
    return HR_OK;
}

static hr_status add_entries(walk *job, hr_error *err)
{
    hr_flat_table header = hr_ipc_header(&job->message);
    hr_ipc_entries entries = {.id = hr_flat_integer(header, DICTIONARY_ID, 8, 0),
                              .is_delta = hr_flat_integer(header, DICTIONARY_IS_DELTA, 1, 0),
                              .base = HR_BUF_COUNT(job->self->entries, hr_ipc_entries)};
    hr_status rc = hr_ipc_batch_read(hr_flat_child(header, DICTIONARY_BATCH), job->body,
                                     &job->self->arena, &entries.batch, err);
    if (!rc && entries.batch.compression)
        rc = hr_ipc_inflate(job->window.file, &entries.batch, NULL, &job->room, &entries.inflated,
                            err);
    /* Inflating leaves 64 KiB to spare, and a stream may have a dictionary for each batch. */
    if (!rc && entries.inflated.data &&
        !hr_buf_set_capacity(&entries.inflated, entries.inflated.size))
        rc = hr_no_memory(err);
    if (!rc && !hr_buf_append(&job->self->entries, &entries, sizeof entries))
        rc = hr_no_memory(err);
    if (rc) hr_buf_free(&entries.inflated);
    return rc;
}

static hr_status add_message(walk *job, hr_error *err)
{
    if (job->message.kind == HR_IPC_RECORDS) return add_records(job, err);
    if (job->message.kind == HR_IPC_DICTIONARY) return add_entries(job, err);
    return hr_ipc_malformed("a message is neither a batch nor a dictionary", err);
}

/* Keeps what came before the damage, if `rc` is that. */
static hr_status end_walk(walk *job, hr_status rc, hr_error *why, hr_error *err)
{
    if (rc != HR_EDATA) return rc < 0 ? hr_error_copy(err, why) : HR_OK;
    hr_error_append(why, ", at offset %" PRId64, job->start);
    job->self->damage = hr_arena_alloc(&job->self->arena, sizeof *why);
    if (!job->self->damage) return hr_no_memory(err);
    *job->self->damage = *why;
    return HR_OK;
}

static hr_status walk_stream(walk *job, hr_error *err)
{
    hr_status rc = read_message(job, 0, err);
    if (rc == HR_END || (!rc && job->message.kind != HR_IPC_SCHEMA))
        return hr_ipc_malformed("it has no schema", err);
    if (!rc)
        rc = hr_ipc_schema_read(hr_ipc_header(&job->message), job->message.version,
                                &job->self->arena, &job->self->schema, err);
    if (rc) return rc;
    hr_error why;
    while (!rc) {
        rc = read_message(job, job->body.offset + job->body.size, &why);
        if (!rc) rc = add_message(job, &why);
    }
    /* Zeros look like the end, and joined files have a stream after it. */
    if (rc == HR_END && job->start < job->size && job->body.offset < job->size)
        rc = hr_fail(&why, HR_EDATA, "more bytes follow the stream's end");
    return end_walk(job, rc, &why, err);
}

static hr_status add_listed(walk *job, hr_flat_vector blocks, hr_ipc_kind kind, hr_error *err)
{
    hr_status rc = HR_OK;
    for (size_t i = 0; i < blocks.count && !rc; i++) {
        rc = read_message(job, (int64_t)hr_load_le64(blocks.items + i * BLOCK_BYTES), err);
        if (rc == HR_END || (!rc && job->message.kind != kind))
            rc = hr_ipc_malformed("its footer lists a batch that is not there", err);
        if (!rc) rc = add_message(job, err);
    }
    return rc;
}

static hr_status find_footer(hr_file_window *window, hr_flatbuffer *footer, hr_error *err)
{
    int64_t end = hr_file_size(window->file) - TRAILER_BYTES;
    hr_bytes trailer;
    if (end < MAGIC_BYTES) return cut_off(err);
    hr_status rc = hr_file_window_read(window, end, TRAILER_BYTES, &trailer, err);
    if (rc) return rc;
    int64_t size = hr_load_le32(trailer.data);
    if (memcmp(trailer.data + 4, MAGIC, MAGIC_BYTES) != 0 || size > end)
        return hr_fail(err, HR_EDATA, "the file has no footer: it is cut off, or was not closed");
    return read_metadata(window, end - size, size, footer, err);
}

static hr_status walk_footer(walk *job, hr_flatbuffer *footer, hr_error *err)
{
    hr_flat_table table = hr_flat_root(footer);
    hr_flat_vector dictionaries = hr_flat_items(table, FOOTER_DICTIONARIES, BLOCK_BYTES);
    hr_flat_vector batches = hr_flat_items(table, FOOTER_BATCHES, BLOCK_BYTES);
    /* Some writers leave the footer's version out. */
    int64_t version = hr_flat_integer(table, FOOTER_VERSION, 2, HR_IPC_V4);
    hr_status rc = hr_ipc_check_version(version, err);
    if (!rc)
        rc = hr_ipc_schema_read(hr_flat_child(table, FOOTER_SCHEMA), version, &job->self->arena,
                                &job->self->schema, err);
    if (rc) return rc;
    hr_error why;
    rc = add_listed(job, dictionaries, HR_IPC_DICTIONARY, &why);
    if (!rc) rc = add_listed(job, batches, HR_IPC_RECORDS, &why);
    return end_walk(job, rc, &why, err);
}

static hr_status walk_file(walk *job, hr_error *err)
{
    hr_file_window window = {.file = job->window.file};
    hr_flatbuffer footer;
    hr_status rc = find_footer(&window, &footer, err);
    if (!rc) rc = walk_footer(job, &footer, err);
    hr_buf_free(&window.buffer);
    return rc;
}

/* ---- Dictionaries ---- */

/* `base` is still the place in which it came. */
static int by_id(const void *a, const void *b)
{
    const hr_ipc_entries *left = a, *right = b;
    if (left->id != right->id) return left->id < right->id ? -1 : 1;
    return (left->base > right->base) - (left->base < right->base);
}

static void number_entries(hr_ipc_file *self)
{
    hr_ipc_entries *all = HR_BUF_ITEMS(self->entries, hr_ipc_entries);
    size_t count = HR_BUF_COUNT(self->entries, hr_ipc_entries);
    if (count) qsort(all, count, sizeof *all, by_id);
    for (size_t i = 0; i < count; i++) {
        bool goes_on = i && all[i].is_delta && all[i].id == all[i - 1].id;
        all[i].base = goes_on ? all[i - 1].base : i;
        all[i].first = goes_on ? all[i - 1].first + all[i - 1].batch.rows : 0;
    }
}

const hr_ipc_entries *hr_ipc_find_entry(const hr_ipc_file *self, const hr_ipc_batch *user,
                                        int64_t id, int64_t index)
{
    const hr_ipc_entries *all = HR_BUF_ITEMS(self->entries, hr_ipc_entries);
    size_t low = 0, end = HR_BUF_COUNT(self->entries, hr_ipc_entries);
    while (low < end) {
        const hr_ipc_entries *middle = &all[low + (end - low) / 2];
        bool applies = self->has_footer || middle->batch.body.offset < user->body.offset;
        if (middle->id < id || (middle->id == id && applies))
            low = (size_t)(middle - all) + 1;
        else
            end = (size_t)(middle - all);
    }
    if (!end || all[end - 1].id != id || index < 0) return NULL;
    for (low = all[end - 1].base; end - low > 1;) {
        size_t middle = low + (end - low) / 2;
        if (all[middle].first <= index)
            low = middle;
        else
            end = middle;
    }
    return &all[low];
}

hr_status hr_ipc_file_open(hr_ipc_file *self, hr_file *file, hr_error *err)
{
    walk job = {.self = self,
                .window = {.file = file, .read_bytes = READ_BYTES},
                .size = hr_file_size(file),
                .unread = hr_file_size(file),
                .room = HR_IPC_MOST_INFLATED};
    hr_bytes head;
    hr_status rc = hr_file_window_read(&job.window, 0, MAGIC_BYTES, &head, err);
    if (!rc && hr_starts_with(head, "FEA1", 4))
        rc = hr_fail(err, HR_EDATA, "is of Feather's first version; write it again with pyarrow");
    if (!rc) {
        self->has_footer = hr_starts_with(head, MAGIC, MAGIC_BYTES);
        bool is_known = hr_ipc_starts(head);
        rc = self->has_footer ? walk_file(&job, err) : walk_stream(&job, err);
        if (rc == HR_EDATA && !is_known) hr_error_prefix(err, "does not start as Arrow files do");
    }
    hr_buf_free(&job.window.buffer);
    number_entries(self);
    return rc;
}

void hr_ipc_file_close(hr_ipc_file *self)
{
    for (size_t i = 0; i < HR_BUF_COUNT(self->entries, hr_ipc_entries); i++)
        hr_buf_free(&HR_BUF_ITEMS(self->entries, hr_ipc_entries)[i].inflated);
    hr_buf_free(&self->entries);
    hr_buf_free(&self->batches);
    hr_arena_free(&self->arena);
    *self = (hr_ipc_file){0};
}
