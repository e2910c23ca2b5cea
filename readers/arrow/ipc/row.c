#include "readers/arrow/ipc/row.h"

#include "core/step/missing.h"
#include "readers/arrow/scratch.h"

/* A byte of a row may lie under some lists, structs and dictionaries. */
#define VISITS_A_BYTE 8
#define LEAST_VISITS (1 << 16)

/* An hr_array's `node` is its node of the schema, and its `holder` is its batch. */
typedef struct row_access {
    hr_array_access access;
    const hr_ipc_row *row;
    const uint8_t *memory; /* of the file, if it is mapped */
    hr_arena *scratch;
} row_access;

/* ---- Arrays ---- */

/* The numbers that an array's buffers have in a batch. None if the batch lacks them. */
static hr_ipc_range buffers_of(const hr_ipc_layout *layout, const hr_ipc_batch *batch)
{
    if (layout->before.views + layout->has_views > batch->view_count) return (hr_ipc_range){0};
    const int64_t *long_buffers = batch->long_buffers + layout->before.views;
    hr_ipc_range own = {layout->before.buffers + long_buffers[0],
                        layout->buffers + long_buffers[layout->has_views] - long_buffers[0]};
    return own.offset + own.size <= batch->buffer_count ? own : (hr_ipc_range){0};
}

static hr_status find_array(const struct ArrowSchema *node, const hr_ipc_batch *batch,
                            hr_array *array, hr_error *err)
{
    const hr_ipc_layout *layout = hr_ipc_layout_of(node);
    if (layout->before.nodes >= batch->node_count)
        return hr_array_malformed("it lacks a child of its type", err);
    hr_ipc_node own = batch->nodes[layout->before.nodes];
    *array = (hr_array){own.length, 0, layout->buffers && own.null_count > 0, node, batch};
    return HR_OK;
}

static const uint8_t *inflated_of(const hr_ipc_row *row, const hr_ipc_batch *batch)
{
    return batch == row->batch ? row->inflated : ((const hr_ipc_entries *)batch)->inflated.data;
}

static hr_status reach_bytes(hr_array_access *access, const hr_array *array, int64_t buffer,
                             int64_t offset, int64_t size, const uint8_t **data, hr_error *err)
{
    const row_access *self = (row_access *)access;
    const hr_ipc_batch *batch = array->holder;
    hr_ipc_range numbers = buffers_of(hr_ipc_layout_of(array->node), batch);
    if (buffer >= numbers.size) return hr_array_malformed("a buffer is missing", err);
    const uint8_t *inflated = batch->compression ? inflated_of(self->row, batch) : NULL;
    const hr_ipc_range *ranges = inflated ? (const void *)inflated : batch->buffers;
    hr_ipc_range range = ranges[numbers.offset + buffer];
    if (size > range.size - offset)
        return hr_array_malformed("an index or offset lies outside its buffer", err);
    offset += range.offset;
    if (inflated || self->memory) {
        *data = (inflated ? inflated : self->memory + batch->body.offset) + offset;
        return HR_OK;
    }
    uint8_t *room = hr_arena_alloc(self->scratch, (size_t)size);
    if (!room) return hr_no_memory(err);
    *data = room;
    return hr_file_read(self->row->file, batch->body.offset + offset, room, (size_t)size, err);
}

/* hr_arrow_columns() has seen to it that the schema has the child. */
static hr_status reach_child(hr_array_access *access, const hr_array *array, int64_t number,
                             hr_array *child, hr_error *err)
{
    (void)access;
    const struct ArrowSchema *node = array->node;
    return find_array(node->children[number], array->holder, child, err);
}

static hr_status reach_dictionary(hr_array_access *access, const hr_array *array, int64_t *index,
                                  hr_array *part, hr_error *err)
{
    const struct ArrowSchema *node = array->node;
    const hr_ipc_entries *entries =
        hr_ipc_find_entry(((row_access *)access)->row->contents, array->holder,
                          hr_ipc_layout_of(node)->dictionary, *index);
    if (!entries) return hr_array_malformed("an index lies outside its dictionary", err);
    *index -= entries->first;
    return find_array(node->dictionary, &entries->batch, part, err);
}

static void mark_array(const struct ArrowSchema *node, const hr_ipc_batch *batch, bool *wanted)
{
    hr_ipc_range numbers = buffers_of(hr_ipc_layout_of(node), batch);
    memset(wanted + numbers.offset, true, (size_t)numbers.size);
}

void hr_ipc_mark_buffers(const hr_ipc_schema *schema, const hr_ipc_batch *batch,
                         const hr_arrow_column *column, bool *wanted)
{
    const struct ArrowSchema *node = &schema->root;
    for (const hr_hop *hop = column->hops;
         hop->kind < HR_HOP_NULLS && hop->kind != HR_HOP_DICTIONARY; hop++) {
        if (hop->kind == HR_HOP_RUNS) mark_array(node->children[0], batch, wanted);
        node = node->children[hop->kind == HR_HOP_MEMBER ? hop->size : hop->kind == HR_HOP_RUNS];
        mark_array(node, batch, wanted);
    }
}

/* ---- Fields ---- */

/* The nulls of one file may be large arrays in the type of another. */
static hr_status check_room_for_nulls(const row_access *self, const hr_field *field, size_t count,
                                      hr_error *err)
{
    int ragged = field->lod_levels > 0;
    size_t unit = 0;
    (void)hr_shape_bytes(field->dtype, field->shape + ragged, field->rank - ragged, &unit);
    if (!unit || count <= (size_t)self->access.room / unit) return HR_OK;
    return hr_fail(err, HR_EDATA, "the row is longer than max_record_bytes");
}

static hr_status gather_field(row_access *self, int field, const hr_array *array, hr_gathered *to,
                              hr_error *err)
{
    const hr_ipc_row *row = self->row;
    const hr_shard_field *own = &row->dataset->shards[row->shard][field];
    const hr_field *unified = &to->column->field;
    hr_status rc;
    if (!own->column) {
        rc = check_room_for_nulls(self, unified, !unified->lod_levels, err);
        return rc ? rc : hr_dataset_make_up(row->dataset, row->shard, field, 1, to, err);
    }
    const hr_hop *hop = own->column->hops + 1;
    if (own->is_exact) return hr_gather_from(to, hop, &self->access, array, row->row, 1, err);
    hr_gathered narrow;
    if (!hr_gathered_start(&narrow, own->column, to->values.allocator)) return hr_no_memory(err);
    rc = hr_gather_from(&narrow, hop, &self->access, array, row->row, 1, err);
    if (!rc && !own->widening.from && own->column->field.rank < unified->rank)
        rc = check_room_for_nulls(self, unified, narrow.size / sizeof(float), err);
    return rc ? rc : hr_dataset_convert(own, &narrow, 1, to, err);
}

static void set_value(const hr_gathered *from, hr_value *value)
{
    const hr_field *field = &from->column->field;
    value->data = from->values.data;
    value->size = from->values.size;
    memcpy(value->shape, field->shape, sizeof value->shape);
    for (int level = 0; level < field->lod_levels; level++) {
        hr_offsets offsets = {HR_BUF_ITEMS(from->lod[level], int64_t),
                              HR_BUF_COUNT(from->lod[level], int64_t)};
        if (level) value->inner[level - 1] = offsets;
        value->shape[0] = offsets.items[offsets.count - 1];
    }
}

static hr_status copy_field(row_access *self, int field, const hr_array *array, hr_sample *sample,
                            int slot, hr_error *err)
{
    const hr_dataset *dataset = self->row->dataset;
    hr_scratch_allocator scratch = hr_scratch_allocator_of(self->scratch);
    hr_gathered gathered;
    if (!hr_gathered_start(&gathered, &dataset->columns[field], &scratch.allocator))
        return hr_no_memory(err);
    hr_gathered_set_fill(&gathered, dataset->fill);
    hr_status rc = gather_field(self, field, array, &gathered, err);
    if (rc) return rc;
    if (!gathered.nulls.size) {
        set_value(&gathered, &sample->values[slot]);
        return HR_OK;
    }
    const hr_field *own = &gathered.column->field;
    if (!own->rank && hr_sample_set_missing(sample, slot)) return HR_OK;
    return hr_refuse_null(own, dataset->format, err);
}

static hr_status read_field(row_access *self, int field, hr_sample *sample, int slot, hr_error *err)
{
    const hr_ipc_row *row = self->row;
    const hr_shard_field *own = &row->dataset->shards[row->shard][field];
    if (!own->column) return copy_field(self, field, NULL, sample, slot, err);
    const hr_hop *hops = own->column->hops;
    hr_array array;
    hr_status rc =
        find_array(row->contents->schema.root.children[hops[0].size], row->batch, &array, err);
    if (rc) return rc;
    /* A plain number is used where it lies. */
    if (own->is_exact && hops[1].kind == HR_HOP_NUMBERS && !array.has_nulls &&
        row->row < array.length) {
        int64_t size = (int64_t)hr_item_size(hops[1].dtype);
        const uint8_t *number;
        rc = reach_bytes(&self->access, &array, 1, row->row * size, size, &number, err);
        if (!rc) hr_sample_view(sample, slot, number, NULL);
        if (rc == HR_EDATA) hr_error_prefix(err, "column '%s'", own->column->field.name);
        return rc;
    }
    return copy_field(self, field, &array, sample, slot, err);
}

hr_status hr_ipc_row_read(const hr_ipc_row *row, hr_sample *sample, int slot, hr_error *err)
{
    const hr_source *source = row->dataset->source;
    int64_t room = source->max_record_bytes;
    row_access self = {
        {reach_bytes, reach_child, reach_dictionary, room, VISITS_A_BYTE * room + LEAST_VISITS},
        row,
        hr_file_memory(row->file),
        &sample->scratch};
    const bool *needed = sample->wanted ? sample->wanted + slot : row->dataset->needed;
    hr_status rc = HR_OK;
    for (int field = 0; field < source->field_count && !rc; field++)
        if (!needed || needed[field]) rc = read_field(&self, field, sample, slot + field, err);
    return rc;
}
