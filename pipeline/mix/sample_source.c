#include "pipeline/mix/sample_source.h"

#include "core/step/row_view.h"
#include "pipeline/mix/fields.h"
#include "pipeline/mix/origin_step.h"

#include <stdio.h>

/* One field of a row, as the value that was added. False when out of memory. */
static bool view_row(const hr_rows *rows, int c, int64_t row, hr_sample *sample, hr_value *value)
{
    const hr_column *column = &rows->columns[c];
    const hr_column_type *type = &rows->layout->types[c];
    const int64_t *lod[HR_MAX_LOD];
    int levels = type->field.lod_levels;
    for (int level = 0; level < levels; level++)
        lod[level] = HR_BUF_ITEMS(column->lod[level], int64_t);
    int64_t first = row, end = row + 1;
    if (!hr_view_levels(lod, levels, &first, &end, sample, value)) return false;
    size_t start = (size_t)first * type->bytes;
    value->size = (size_t)(end - first) * type->bytes;
    memcpy(value->shape, type->field.shape, sizeof value->shape);
    if (type->kind == HR_COLUMN_RAGGED) value->shape[0] = end - first;
    if (type->kind == HR_COLUMN_LOOSE) {
        const hr_loose_row *loose = &HR_BUF_ITEMS(column->loose, hr_loose_row)[row];
        start = row ? loose[-1].end : 0;
        value->size = loose->end - start;
        memcpy(value->shape, loose->shape, sizeof value->shape);
    }
    value->data = column->values.rows.data + start;
    return true;
}

static hr_status read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                             int slot, hr_error *err)
{
    const hr_sample_source *self = (hr_sample_source *)source;
    const hr_draw *draw = hr_record_draw(record);
    if (draw->why) return hr_error_copy(err, draw->why);
    /* Frozen: the draws of parser_chain depend on this key. The source's own steps have the same
     * numbers, and must not get the same draws. */
    const hr_sample_origin *origin = hr_draw_origin(draw, &self->mixing->terms[draw->source]);
    sample->key = hr_key(origin->key, HR_FOR_MIXTURE);
    sample->id = hr_key(origin->id, draw->source);
    const int *columns = self->inputs[draw->source].columns;
    for (int i = 0; i < source->field_count; i++)
        if (!view_row(draw->rows, columns[i], draw->row, sample, &sample->values[slot + i]))
            return hr_no_memory(err);
    return HR_OK;
}

/* With `meta`, an input's rows end with `_index` and `_key`. */
static const hr_column *meta_column(const hr_sample_source *self, const hr_draw *draw, int number)
{
    return &draw->rows->columns[self->mixing->terms[draw->source].origin_column + 1 + number];
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const hr_sample_source *self = (hr_sample_source *)source;
    const hr_draw *draw = hr_record_draw(record);
    if (draw->why) {
        /* The message has its location, and gets no other where it starts with this one. */
        const char *message = draw->why->message;
        snprintf(location->text, sizeof location->text, "%.*s", (int)strcspn(message, ":"),
                 message);
    } else if (as_key) {
        const hr_column *keys = meta_column(self, draw, 1);
        int64_t start = hr_column_start(keys, 1, draw->row);
        snprintf(location->text, sizeof location->text, "%.*s",
                 (int)(hr_column_start(keys, 1, draw->row + 1) - start),
                 (const char *)keys->values.rows.data + start);
    } else {
        hr_sample_origin_locate(hr_draw_origin(draw, &self->mixing->terms[draw->source]),
                                self->inputs[draw->source].origin.source, location);
    }
}

hr_mixed_record hr_sample_source_trace(const hr_source *source, const hr_record *record)
{
    const hr_draw *draw = hr_record_draw(record);
    const hr_column *indexes = meta_column((const hr_sample_source *)source, draw, 0);
    return (hr_mixed_record){(int64_t)draw->source,
                             HR_BUF_ITEMS(indexes->values.rows, int64_t)[draw->row]};
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    const hr_sample_source *self = (const hr_sample_source *)source;
    return hr_mixed_fields_describe(self->inputs, self->mixing->count, binder, slot, err);
}

static const hr_source_ops ops = {.read = read_record,
                                  .locate = locate,
                                  .stream_open = hr_sample_stream_open,
                                  .stream_next = hr_sample_stream_next,
                                  .stream_close = hr_sample_stream_close,
                                  .set_attributes = set_attributes};

hr_status hr_sample_source_open(hr_mixed_input *inputs, const hr_mixing *mixing, hr_source **source,
                                hr_error *err)
{
    hr_source *made = hr_source_create(sizeof(hr_sample_source));
    *source = made;
    if (!made) return hr_no_memory(err);
    hr_sample_source *self = (hr_sample_source *)made;
    self->inputs = inputs;
    self->mixing = mixing;
    made->ops = &ops;
    made->access = HR_STREAMS;
    made->parts = 1;
    made->keyed_by_offset = true;
    made->max_record_bytes = INT64_MAX;
    made->field_count = hr_mixed_input_fields(inputs);
    for (size_t i = 0; i < mixing->count; i++) made->files += inputs[i].origin.source->files;
    hr_field *fields;
    hr_status rc = hr_mixed_fields_agree(inputs, mixing->count, &made->arena, &fields, err);
    made->fields = fields;
    return rc ? rc : hr_mixed_classes_agree(inputs, mixing->count, &made->classes, err);
}
