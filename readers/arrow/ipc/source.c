/* The reader of Arrow's IPC files and streams. A row of an uncompressed batch lies at offsets, so
 * such a source is addressable. A compressed batch inflates only whole. Where there is one, each
 * batch is a stream of the source, whose blocks share what it has inflated to. */
#include "core/base/search.h"
#include "core/media/unread.h"
#include "io/files/paths.h"
#include "readers/arrow/ipc/inflate.h"
#include "readers/arrow/ipc/row.h"
#include "readers/common/inputs.h"

#include <inttypes.h>
#include <stdio.h>

#define NAME "arrow_ipc"
/* Frozen: a shuffle takes one block from each open batch in turn, so its order depends on where
 * blocks end and on how many batches are open. The bytes are those in the file. */
#define BLOCK_BYTES (128 << 10)
#define MOST_BLOCK_ROWS 4096
#define OPEN_BYTES (64 << 20)
#define LEAST_OPEN_BATCHES 2
#define MOST_OPEN_BATCHES 64
/* A shuffle of fewer mixes badly, if each has more rows than its buffer of so many blocks. */
#define ENOUGH_OPEN_BATCHES 8
#define BLOCKS_IN_BUFFER 128

/* A batch, or the one bad record that stands for what cannot be read of a file. */
typedef struct piece {
    int64_t file, first_in_file;
    const hr_ipc_batch *batch;
    const hr_error *problem;
} piece;

typedef struct ipc_source {
    hr_source source;
    hr_dataset dataset;
    hr_inputs inputs;
    hr_ipc_file *files;
    piece *pieces;
    int64_t *first_row; /* by piece, and the source's count at the end */
    int64_t piece_count, block_rows;
} ipc_source;

/* A record's offset is its index. */
static int64_t piece_of(const ipc_source *self, const hr_record *record)
{
    return hr_range_of(self->first_row, self->piece_count, record->offset);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const ipc_source *self = (ipc_source *)source;
    int64_t number = piece_of(self, record);
    const piece *its = &self->pieces[number];
    const hr_input *input = &self->inputs.items[its->file];
    if (input->problem)
        snprintf(location->text, sizeof location->text, "%s", input->path);
    else
        snprintf(location->text, sizeof location->text, "%s:%s%" PRId64, input->path,
                 as_key ? "" : " row ",
                 its->first_in_file + record->offset - self->first_row[number]);
}

static hr_status read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const ipc_source *self = (ipc_source *)source;
    int64_t number = piece_of(self, record);
    const piece *its = &self->pieces[number];
    if (its->problem) return hr_error_copy(err, its->problem);
    hr_ipc_row row = {.dataset = &self->dataset,
                      .shard = its->file,
                      .file = self->inputs.items[its->file].file,
                      .contents = &self->files[its->file],
                      .batch = its->batch,
                      .inflated = record->data,
                      .row = record->offset - self->first_row[number]};
    return hr_ipc_row_read(&row, sample, slot, err);
}

/* ---- Batches as streams ---- */

typedef struct batch_stream {
    const ipc_source *owner;
    int64_t piece, next; /* the index of its next row */
    hr_block *inflated;  /* has no records; NULL until the first block */
    hr_error damage;
} batch_stream;

static hr_status open_stream(hr_source *source, int64_t part, void **opened, hr_error *err)
{
    batch_stream *stream = *opened = hr_calloc(1, sizeof *stream);
    if (!stream) return hr_no_memory(err);
    stream->owner = (ipc_source *)source;
    stream->piece = part;
    stream->next = stream->owner->first_row[part];
    return HR_OK;
}

static void close_stream(void *opened)
{
    batch_stream *stream = opened;
    hr_block_release(stream->inflated);
    hr_free(stream);
}

static hr_status inflate_fields(const ipc_source *self, const piece *its, const bool *fields,
                                hr_buf *into, hr_error *err)
{
    bool *wanted = hr_calloc((size_t)its->batch->buffer_count, sizeof *wanted);
    if (!wanted) return hr_no_memory(err);
    for (int field = 0; field < self->source.field_count; field++) {
        const hr_arrow_column *column = self->dataset.shards[its->file][field].column;
        if (column && (!fields || fields[field]))
            hr_ipc_mark_buffers(&self->files[its->file].schema, its->batch, column, wanted);
    }
    int64_t room = HR_IPC_MOST_INFLATED;
    hr_status rc =
        hr_ipc_inflate(self->inputs.items[its->file].file, its->batch, wanted, &room, into, err);
    hr_free(wanted);
    return rc;
}

/* Damage is no failure: it makes the batch's rows bad. */
static hr_status start_stream(batch_stream *stream, const bool *wanted, hr_error *err)
{
    const ipc_source *self = stream->owner;
    const piece *its = &self->pieces[stream->piece];
    stream->inflated = hr_block_create();
    if (!stream->inflated) return hr_no_memory(err);
    hr_buf *bytes = &stream->inflated->bytes;
    bytes->allocator = &hr_frugal_allocator;
    if (!its->batch || !its->batch->compression)
        return hr_buf_room(bytes, 0) ? HR_OK : hr_no_memory(err);
    hr_status rc =
        inflate_fields(self, its, wanted ? wanted : self->dataset.needed, bytes, &stream->damage);
    return rc && rc != HR_EDATA ? hr_error_copy(err, &stream->damage) : HR_OK;
}

static hr_status next_block(void *opened, hr_block *block, hr_error *err)
{
    batch_stream *stream = opened;
    const ipc_source *self = stream->owner;
    const piece *its = &self->pieces[stream->piece];
    int64_t left = self->first_row[stream->piece + 1] - stream->next;
    if (!left) return HR_END;
    hr_status rc = stream->inflated ? HR_OK : start_stream(stream, block->wanted, err);
    if (rc) return rc;
    if (!hr_buf_append(&block->kept, &stream->inflated, sizeof(hr_block *)))
        return hr_no_memory(err);
    atomic_fetch_add(&stream->inflated->references, 1);
    block->file = its->file;
    /* A row's own size shows only once it is read, and is checked then. */
    int64_t size = its->batch ? its->batch->body.size / its->batch->rows : 0;
    int64_t rows = HR_MIN(HR_MIN(left, self->block_rows), BLOCK_BYTES / (size + 1) + 1);
    size = HR_MIN(size, self->source.max_record_bytes);
    for (; rows && !rc; rows--, stream->next++) {
        if (stream->damage.status)
            rc = hr_block_add_bad(block, 1, stream->next, &stream->damage, err);
        else if (!hr_block_add(block, stream->inflated->bytes.data, (size_t)size, stream->next))
            rc = hr_no_memory(err);
    }
    return rc;
}

static hr_status choose_access(ipc_source *self, const hr_source_request *request, hr_error *err)
{
    hr_source *source = &self->source;
    int64_t most_bytes = 1, most_rows = 0;
    source->access = HR_ADDRESSABLE;
    for (const piece *each = self->pieces; each < self->pieces + self->piece_count; each++) {
        if (!each->batch || !each->batch->compression) continue;
        source->access = HR_STREAMS;
        most_bytes = HR_MAX(most_bytes, each->batch->body.size);
        most_rows = HR_MAX(most_rows, each->batch->rows);
    }
    if (source->access == HR_ADDRESSABLE) return HR_OK;
    source->parts = self->piece_count;
    source->first_index = self->first_row;
    source->most_open_streams =
        HR_MIN(HR_MAX(OPEN_BYTES / most_bytes, LEAST_OPEN_BATCHES), MOST_OPEN_BATCHES);
    self->block_rows = request->block_records ? request->block_records : MOST_BLOCK_ROWS;
    int64_t open = HR_MIN(source->parts, source->most_open_streams);
    if (!request->block_records || open >= ENOUGH_OPEN_BATCHES ||
        most_rows <= request->block_records * BLOCKS_IN_BUFFER)
        return HR_OK;
    bool noted = hr_buf_printf(request->notes,
                               "%s: has compressed batches of up to %" PRId64 " rows, which a "
                               "shuffle reads in order, %" PRId64 " at a time; to mix them better, "
                               "raise buffer_size or write the data uncompressed\n",
                               request->paths[0].path, most_rows, open);
    return noted ? HR_OK : hr_no_memory(err);
}

/* ---- Opening ---- */

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    ipc_source *self = (ipc_source *)source;
    hr_input *input = &self->inputs.items[file];
    bool is_plain = hr_ipc_starts(head);
    const char *advice = is_plain ? NULL : hr_unread_advice(head);
    if (advice) return hr_fail(err, HR_EDATA, "%s", advice);
    hr_status rc = is_plain ? HR_OK : hr_input_inflate(input, err);
    return rc ? rc : hr_ipc_file_open(&self->files[file], input->file, err);
}

static void add_piece(ipc_source *self, piece added)
{
    int64_t number = self->piece_count++;
    self->pieces[number] = added;
    self->first_row[number + 1] = self->first_row[number] + (added.batch ? added.batch->rows : 1);
}

static hr_status list_pieces(ipc_source *self, hr_error *err)
{
    size_t most = 0;
    for (int64_t file = 0; file < self->inputs.count; file++)
        most += HR_BUF_COUNT(self->files[file].batches, hr_ipc_batch) + 1;
    self->pieces = hr_arena_calloc(&self->source.arena, most, sizeof *self->pieces);
    self->first_row = hr_arena_calloc(&self->source.arena, most + 1, sizeof *self->first_row);
    if (!self->pieces || !self->first_row) return hr_no_memory(err);
    for (int64_t file = 0; file < self->inputs.count; file++) {
        const hr_ipc_file *own = &self->files[file];
        const hr_ipc_batch *batches = HR_BUF_ITEMS(own->batches, hr_ipc_batch);
        int64_t row = 0;
        for (size_t i = 0; i < HR_BUF_COUNT(own->batches, hr_ipc_batch); row += batches[i++].rows)
            add_piece(self, (piece){file, row, &batches[i], NULL});
        const hr_error *problem = own->damage ? own->damage : self->inputs.items[file].problem;
        if (problem) add_piece(self, (piece){file, row, NULL, problem});
    }
    self->source.count = self->first_row[self->piece_count];
    return HR_OK;
}

static hr_status open_dataset(ipc_source *self, const hr_source_request *request, hr_error *err)
{
    hr_shard_schema *shards =
        hr_arena_calloc(&self->source.arena, request->path_count, sizeof *shards);
    if (!shards) return hr_no_memory(err);
    for (size_t file = 0; file < request->path_count; file++) {
        const hr_ipc_file *own = &self->files[file];
        if (own->schema.root.format && !self->inputs.items[file].problem)
            shards[file] = (hr_shard_schema){&own->schema.root, own->rows};
    }
    return hr_dataset_open(&self->dataset, &self->source, request, NAME, shards, err);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    return hr_dataset_set_attributes(&((const ipc_source *)source)->dataset, binder, slot, err);
}

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    return hr_dataset_choose_fields(&((ipc_source *)source)->dataset, needed, err);
}

static void close_source(hr_source *source)
{
    ipc_source *self = (ipc_source *)source;
    for (int64_t file = 0; file < self->inputs.count; file++) hr_ipc_file_close(&self->files[file]);
    hr_inputs_close(&self->inputs);
}

static hr_status open_source(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_record,
                                      .locate = locate,
                                      .stream_open = open_stream,
                                      .stream_next = next_block,
                                      .stream_close = close_stream,
                                      .close = close_source,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields};
    ipc_source *self = (ipc_source *)source;
    source->ops = &ops;
    self->files = hr_arena_calloc(&source->arena, request->path_count, sizeof *self->files);
    if (!self->files) return hr_no_memory(err);
    self->inputs.takes_empty = self->inputs.takes_refused = true;
    hr_status rc = hr_inputs_open(&self->inputs, source, request,
                                  request->buffer_type != HR_BUFFER_READ, examine, err);
    if (!rc) rc = open_dataset(self, request, err);
    if (!rc) rc = list_pieces(self, err);
    return rc ? rc : choose_access(self, request, err);
}

static hr_match sniff(const hr_candidate *file)
{
    return hr_ipc_starts(file->head) ? HR_MATCH_MAGIC : HR_MATCH_NONE;
}

/* `datasets` describes a data set in the data's own folder, and keeps there what map() and
 * shuffle() have made of it. */
static bool is_by_product(const char *below)
{
    const char *name = hr_base_name(below);
    bool is_cached = strncmp(name, "cache-", 6) == 0 && strspn(name + 6, "0123456789abcdef") >= 16;
    bool describes = hr_choice_index("state.json|dataset_info.json|dataset_dict.json", name) >= 0;
    return is_cached || describes || hr_dataset_is_by_product(below);
}

static const hr_option options[] = {HR_DATASET_OPTIONS(ipc_source, dataset), {0}};

const hr_format hr_format_arrow_ipc = {
    .name = NAME,
    .other_names = "feather|ipc",
    .help = "Arrow's IPC files and streams, such as Feather files and the folders of "
            "save_to_disk(), with a field for each column",
    .options = options,
    .source_size = sizeof(ipc_source),
    .extensions = "arrow|arrows|feather",
    .holds_records = true,
    .sniff = sniff,
    .is_by_product = is_by_product,
    .precedence = HR_PRECEDENCE_LOW,
    .stands_in_for = "arrow",
    .open = open_source,
};
