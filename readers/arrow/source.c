/* The reader of Arrow C streams. Each part is a stream of the source, unless the indices must seek
 * in a table that is in memory. */
#include "core/step/text.h"
#include "readers/arrow/arrays.h"
#include "readers/arrow/block.h"
#include "readers/arrow/choice.h"
#include "readers/arrow/held.h"
#include "readers/index/indexed.h"

#include <headrace/reader.h>

#include <inttypes.h>
#include <stdio.h>

/* Frozen: a shuffle takes one block from each open part in turn, so its order depends on where
 * blocks end and on how many parts are open. */
#define BLOCK_BYTES (128 << 10)
#define MOST_BLOCK_ROWS 4096
#define OPEN_PARTS 8
/* Of the first release's hr_arrow_source. */
#define LEAST_STRUCT_SIZE offsetof(hr_arrow_source, in_memory)

typedef struct part_stream part_stream;

typedef struct arrow_source {
    hr_source source;
    hr_strings columns, drop;
    double fill;
    hr_arrow_source given;
    int64_t block_rows;
    bool *is_text;      /* by field, as the first part has it */
    const bool *needed; /* by field; NULL for all, while the chain probes */
    /* Part 0, as it was opened for its schema. It serves the chain's probes and then one epoch. */
    _Atomic(part_stream *) first;
    hr_held_table held;
    part_stream **held_parts; /* by part, for their columns; NULL unless the arrays are held */
} arrow_source;

struct part_stream {
    arrow_source *owner;
    int64_t part;
    hr_arrays arrays;
    hr_arena arena;
    hr_buf columns;        /* of hr_arrow_column */
    hr_gathered *gathered; /* by field */
    const struct ArrowArray *array;
    int64_t taken; /* of that array's rows */
    int64_t rows;  /* so far */
};

static hr_location part_name(const arrow_source *self, int64_t part)
{
    hr_location location = {"arrow"};
    if (self->given.part_names)
        snprintf(location.text, sizeof location.text, "%s", self->given.part_names[part]);
    else if (self->source.parts > 1)
        snprintf(location.text, sizeof location.text, "arrow[%" PRId64 "]", part);
    return location;
}

static hr_part_row place_of(const arrow_source *self, const hr_record *record)
{
    return record->block ? (hr_part_row){record->block->file, record->offset}
                         : hr_held_table_place(&self->held, record->offset);
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const arrow_source *self = (arrow_source *)source;
    hr_part_row place = place_of(self, record);
    snprintf(location->text, sizeof location->text, "%.4096s:%s%" PRId64,
             part_name(self, place.part).text, as_key ? "" : " row ", place.row);
}

static void free_stream(part_stream *stream)
{
    if (!stream) return;
    hr_arrays_close(&stream->arrays);
    for (int c = 0; stream->gathered && c < stream->owner->source.field_count; c++)
        hr_gathered_free(&stream->gathered[c]);
    hr_buf_free(&stream->columns);
    hr_arena_free(&stream->arena);
    hr_free(stream);
}

static hr_status take_fields(arrow_source *self, const hr_buf *columns, hr_error *err)
{
    size_t count = HR_BUF_COUNT(*columns, hr_arrow_column);
    if (!count) return hr_fail(err, HR_EINVAL, "there are no columns to read");
    hr_field *fields = hr_arena_calloc(&self->source.arena, count, sizeof *fields);
    self->is_text = hr_arena_calloc(&self->source.arena, count, sizeof *self->is_text);
    if (!fields || !self->is_text) return hr_no_memory(err);
    for (size_t c = 0; c < count; c++) {
        self->is_text[c] = HR_BUF_ITEMS(*columns, hr_arrow_column)[c].is_text;
        fields[c] = HR_BUF_ITEMS(*columns, hr_arrow_column)[c].field;
        fields[c].name = hr_arena_strdup(&self->source.arena, fields[c].name);
        if (!fields[c].name) return hr_no_memory(err);
    }
    self->source.fields = fields;
    self->source.field_count = (int)count;
    return HR_OK;
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    hr_status rc = HR_OK;
    for (int f = 0; !rc && f < source->field_count; f++)
        rc = hr_bind_set_text(binder, slot + f, ((const arrow_source *)source)->is_text[f], err);
    return rc;
}

static bool are_alike(const hr_field *a, const hr_field *b)
{
    return a->dtype == b->dtype && a->rank == b->rank && a->lod_levels == b->lod_levels &&
           memcmp(a->shape, b->shape, sizeof a->shape) == 0;
}

/* Parts may differ in the order and the encodings of their columns. */
static hr_status match_fields(part_stream *stream, hr_error *err)
{
    const hr_source *source = &stream->owner->source;
    size_t count = (size_t)source->field_count;
    stream->gathered = hr_arena_calloc(&stream->arena, count, sizeof *stream->gathered);
    if (!stream->gathered) return hr_no_memory(err);
    for (size_t c = 0; c < count; c++) {
        const hr_field *field = &source->fields[c];
        const hr_arrow_column *column = hr_arrow_find(&stream->columns, field->name);
        if (!column)
            return hr_fail(err, HR_EINVAL, "it lacks the first part's column '%s'", field->name);
        if (!are_alike(field, &column->field))
            return hr_fail(err, HR_EINVAL, "it has %s, but the first part has %s",
                           hr_field_text(&column->field).text, hr_field_text(field).text);
        stream->gathered[c].column = column;
        hr_gathered_set_fill(&stream->gathered[c], stream->owner->fill);
    }
    if (HR_BUF_COUNT(stream->columns, hr_arrow_column) == count) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "it has columns that the first part lacks; name those to read with "
                   "format=\"arrow(columns=[...])\"");
}

static hr_status call_open(part_stream *stream, hr_error *err)
{
    hr_arrow_source *given = &stream->owner->given;
    if (given->open) {
        hr_error why = {.message = "the part cannot be opened"};
        hr_status rc = given->open(given->data, stream->part, &stream->arrays.stream, &why);
        if (!rc) return HR_OK;
        stream->arrays.stream.release = NULL;
        /* Neither the end nor something to skip. */
        why.status = rc > 0 || rc == HR_EDATA ? HR_EIO : rc;
        return hr_error_copy(err, &why);
    }
    if (!given->stream)
        return hr_fail(err, HR_EINVAL,
                       "the stream can be read only once; more epochs, split, meta and finding "
                       "classes need a source that can be opened again");
    stream->arrays.stream = *given->stream;
    given->stream->release = NULL;
    given->stream = NULL;
    return HR_OK;
}

static hr_status resolve_names(arrow_source *self, const hr_buf *columns, hr_error *err)
{
    hr_status rc = hr_arrow_expand_globs(columns, &self->columns, &self->source.arena, err);
    if (!rc) rc = hr_arrow_expand_globs(columns, &self->drop, &self->source.arena, err);
    return rc ? rc : hr_arrow_check_names(columns, self->drop, err);
}

static hr_status start_stream(part_stream *stream, hr_error *err)
{
    arrow_source *self = stream->owner;
    bool is_first = !self->source.fields;
    struct ArrowSchema schema;
    hr_status rc = call_open(stream, err);
    if (!rc) rc = hr_arrays_schema(&stream->arrays, &schema, err);
    if (rc) return rc;
    rc = hr_arrow_columns(&schema, &stream->arena, &stream->columns, err);
    schema.release(&schema);
    if (!rc && is_first) rc = resolve_names(self, &stream->columns, err);
    if (!rc) rc = hr_arrow_choose(&stream->columns, self->columns, self->drop, err);
    if (!rc && is_first) rc = take_fields(self, &stream->columns, err);
    stream->arrays.keeps = is_first;
    return rc ? rc : match_fields(stream, err);
}

static hr_status open_stream(hr_source *source, int64_t part, void **opened, hr_error *err)
{
    arrow_source *self = (arrow_source *)source;
    part_stream *stream = part ? NULL : atomic_exchange(&self->first, NULL);
    *opened = stream;
    if (stream) {
        stream->arrays.keeps = !source->running;
        return HR_OK;
    }
    stream = hr_calloc(1, sizeof *stream);
    if (!stream) return hr_no_memory(err);
    stream->owner = self;
    stream->part = part;
    hr_status rc = start_stream(stream, err);
    if (rc) {
        hr_error_prefix(err, "%s", part_name(self, part).text);
        free_stream(stream);
        return rc;
    }
    *opened = stream;
    return HR_OK;
}

static void close_stream(void *opened)
{
    part_stream *stream = opened;
    if (stream->arrays.keeps) {
        hr_arrays_rewind(&stream->arrays);
        stream->array = NULL;
        stream->rows = 0;
        stream = atomic_exchange(&stream->owner->first, stream);
    }
    free_stream(stream);
}

/* A row's size shows only once it is copied, so they are taken in doubling runs. */
static hr_status gather_rows(part_stream *stream, int64_t *rows, hr_error *err)
{
    int count = stream->owner->source.field_count;
    int64_t most = HR_MIN(stream->array->length - stream->taken, stream->owner->block_rows);
    const bool *needed = stream->owner->needed;
    for (int c = 0; c < count; c++) {
        stream->gathered[c].unneeded = needed && !needed[c];
        if (!hr_gathered_clear(&stream->gathered[c])) return hr_no_memory(err);
    }
    for (int64_t run = 1; run > 0;) {
        int64_t bytes = 1;
        for (int c = 0; c < count; c++) {
            hr_gathered *column = &stream->gathered[c];
            hr_status rc = hr_gather(column, stream->array, stream->taken, run, err);
            if (rc) return rc;
            bytes += (int64_t)column->size;
        }
        stream->taken += run;
        *rows += run;
        int64_t fitting = (BLOCK_BYTES - bytes) * *rows / bytes;
        run = HR_MIN(HR_MIN(*rows, most - *rows), fitting);
    }
    return HR_OK;
}

static hr_status next_block(void *opened, hr_block *block, hr_error *err)
{
    part_stream *stream = opened;
    hr_status rc = HR_OK;
    if (!stream->array || stream->taken == stream->array->length) {
        stream->array = NULL;
        stream->taken = 0;
        rc = hr_arrays_next(&stream->arrays, &stream->array, err);
    }
    int64_t rows = 0;
    if (!rc) rc = gather_rows(stream, &rows, err);
    if (!rc)
        rc = hr_arrow_block_store(stream->gathered, stream->owner->source.field_count, stream->rows,
                                  rows, block, err);
    if (rc < 0)
        hr_error_prefix(err, "%s: after %" PRId64 " rows",
                        part_name(stream->owner, stream->part).text, stream->rows);
    block->file = stream->part;
    stream->rows += rows;
    return rc;
}

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    bool *copy = hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *copy);
    if (!copy) return hr_no_memory(err);
    memcpy(copy, needed, (size_t)source->field_count * sizeof *copy);
    ((arrow_source *)source)->needed = copy;
    return HR_OK;
}

static void close_source(hr_source *source)
{
    arrow_source *self = (arrow_source *)source;
    free_stream(atomic_load(&self->first));
    hr_held_table_free(&self->held);
    for (int64_t part = 0; self->held_parts && part < source->parts; part++)
        free_stream(self->held_parts[part]);
}

static hr_status read_held(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                           hr_error *err)
{
    const arrow_source *self = (arrow_source *)source;
    return hr_held_table_read(&self->held, source, self->needed, record->offset, sample, slot, err);
}

/* As in a stream, so that a row has the same random draws. */
static uint64_t identify(const hr_source *source, int64_t index)
{
    hr_part_row place = hr_held_table_place(&((const arrow_source *)source)->held, index);
    return hr_offset_id(place.part, place.row);
}

static hr_status hold_part(arrow_source *self, int64_t part, hr_error *err)
{
    void *opened;
    hr_status rc = open_stream(&self->source, part, &opened, err);
    if (rc) return rc;
    part_stream *stream = opened;
    self->held_parts[part] = stream;
    rc = hr_held_table_add(&self->held, &stream->arrays, part, stream->gathered, err);
    hr_arrays_close(&stream->arrays);
    const int64_t *first = self->source.first_index;
    if (!rc && first && self->held.rows != first[part + 1])
        rc = hr_fail(err, HR_EIO, "it has %" PRId64 " rows, not the %" PRId64 " that were stated",
                     self->held.rows - first[part], first[part + 1] - first[part]);
    if (rc) hr_error_prefix(err, "%s", part_name(self, part).text);
    return rc;
}

/* Makes the source addressable. */
static hr_status hold_parts(arrow_source *self, hr_error *err)
{
    static const hr_source_ops ops = {.read = read_held,
                                      .locate = locate,
                                      .identify = identify,
                                      .close = close_source,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields};
    hr_source *source = &self->source;
    source->ops = &ops;
    source->access = HR_ADDRESSABLE;
    source->may_block = false;
    self->held_parts =
        hr_arena_calloc(&source->arena, (size_t)source->parts, sizeof(part_stream *));
    hr_status rc = self->held_parts ? HR_OK : hr_no_memory(err);
    for (int64_t part = 0; part < source->parts && !rc; part++) rc = hold_part(self, part, err);
    source->count = self->held.rows;
    return rc;
}

static hr_status accept(const hr_arrow_source *given, hr_arrow_source *own, hr_error *err)
{
    if (!given)
        return hr_fail(err, HR_EINVAL,
                       "format: arrow reads the streams of a program's `arrow` option, not files");
    if (given->struct_size < LEAST_STRUCT_SIZE)
        return hr_fail(err, HR_EINVAL, "arrow: struct_size must be sizeof(hr_arrow_source)");
    for (size_t at = sizeof *given; at < given->struct_size; at++)
        if (((const char *)given)[at])
            return hr_fail(err, HR_EINVAL, "arrow: a field is set that headrace %s does not have",
                           hr_version());
    memcpy(own, given, HR_MIN(given->struct_size, sizeof *own));
    if (!own->stream == !own->open)
        return hr_fail(err, HR_EINVAL, "arrow: give either stream or open");
    if (own->parts < 0 || own->open_parts < 0)
        return hr_fail(err, HR_EINVAL, "arrow: parts and open_parts cannot be negative");
    if (own->stream && own->parts > 1)
        return hr_fail(err, HR_EINVAL, "arrow: several parts need open, not stream");
    return HR_OK;
}

static hr_status copy_names(arrow_source *self, hr_error *err)
{
    hr_arena *arena = &self->source.arena;
    const char **names = hr_arena_calloc(arena, (size_t)self->source.parts, sizeof *names);
    if (!names) return hr_no_memory(err);
    for (int64_t part = 0; part < self->source.parts; part++) {
        names[part] = hr_arena_strdup(arena, self->given.part_names[part]);
        if (!names[part]) return hr_no_memory(err);
    }
    self->given.part_names = names;
    return HR_OK;
}

static hr_status add_up_rows(hr_source *source, const int64_t *rows, hr_error *err)
{
    int64_t *first = hr_arena_calloc(&source->arena, (size_t)source->parts + 1, sizeof *first);
    if (!first) return hr_no_memory(err);
    for (int64_t part = 0; part < source->parts; part++)
        if (rows[part] < 0 || __builtin_add_overflow(first[part], rows[part], &first[part + 1]))
            return hr_fail(err, HR_EINVAL, "arrow: part_rows cannot have %" PRId64, rows[part]);
    source->first_index = first;
    source->count = first[source->parts];
    return HR_OK;
}

static hr_status open_source(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {.read = hr_arrow_block_read,
                                      .locate = locate,
                                      .stream_open = open_stream,
                                      .stream_next = next_block,
                                      .stream_close = close_stream,
                                      .close = close_source,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields};
    arrow_source *self = (arrow_source *)source;
    source->ops = &ops;
    hr_status rc = accept(request->supplied, &self->given, err);
    if (rc) return rc;
    source->access = HR_STREAMS;
    source->keyed_by_offset = source->may_block = true;
    source->reads_once = self->given.stream != NULL;
    source->files = source->parts = HR_MAX(self->given.parts, 1);
    source->most_open_streams = self->given.open_parts ? self->given.open_parts : OPEN_PARTS;
    self->block_rows = request->block_records ? request->block_records : MOST_BLOCK_ROWS;
    if (self->given.identity) {
        source->identity = hr_arena_strdup(&source->arena, self->given.identity);
        if (!source->identity) return hr_no_memory(err);
    }
    if (self->given.part_names) rc = copy_names(self, err);
    if (!rc && self->given.part_rows) rc = add_up_rows(source, self->given.part_rows, err);
    if (rc) return rc;
    if (self->given.in_memory && self->given.open && request->index && request->index->must_seek)
        return hold_parts(self, err);
    void *first = NULL;
    rc = open_stream(source, 0, &first, err);
    atomic_store(&self->first, first);
    return rc;
}

static const hr_option options[] = {
    {.name = "columns",
     .help =
         "The columns to read, in this order; a struct's members are named `struct.member` (all)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(arrow_source, columns),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {.name = "drop",
     .help = "Columns to leave out",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(arrow_source, drop)},
    {.name = "fill",
     .help = "What a null number becomes. Where its type cannot hold this, the row is bad",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(arrow_source, fill),
     .def = "nan"},
    {0},
};

static hr_release find_release(const void *supplied)
{
    const hr_arrow_source *given = supplied;
    if (given->struct_size < LEAST_STRUCT_SIZE) return (hr_release){0};
    return (hr_release){given->release, given->data};
}

static const hr_supply supply = {
    .option = "arrow",
    .offset = offsetof(hr_reader_options, arrow),
    .title = "an Arrow source",
    .examples = "Arrow streams and generators",
    .release = find_release,
};

const hr_format hr_format_arrow = {
    .name = "arrow",
    .help = "Rows of Arrow C streams that a program supplies, with a field for each column",
    .options = options,
    .source_size = sizeof(arrow_source),
    .supply = &supply,
    .open = open_source,
};
