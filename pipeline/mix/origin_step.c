#include "pipeline/mix/origin_step.h"

#include "pipeline/open/origin.h"

typedef struct origin_step {
    int output;
    int source_fields;
} origin_step;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    origin_step *step = state;
    hr_field field = {"_origin", HR_INT64, 1, {sizeof(hr_sample_origin) / sizeof(int64_t)}, 0};
    step->source_fields = hr_bind_origin(binder)->source->field_count;
    hr_bind_uncounted(binder);
    return hr_bind_output(binder, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const origin_step *step = state;
    const hr_record *record = sample->record;
    const hr_block *block = record->block;
    hr_sample_origin *origin = hr_sample_output(sample, step->output, NULL);
    if (!origin) return hr_no_memory(err);
    *origin = (hr_sample_origin){
        .key = sample->key, .id = sample->id, .offset = record->offset, .file = -1};
    /* The size of a record that is only an index shows once it is read. */
    for (int slot = 0; !block && slot < step->source_fields; slot++)
        origin->bytes += (int64_t)sample->values[slot].size;
    if (!block) return HR_OK;
    origin->bytes = record->size;
    origin->row = record->row;
    origin->file = block->file;
    origin->first_in_file = block->first_in_file;
    origin->first_index = block->first_index;
    origin->detail = block->detail;
    return HR_OK;
}

const hr_parser hr_origin_step = {
    .name = "mix",
    .options = (const hr_option[]){{0}},
    .state_size = sizeof(origin_step),
    .bind = bind,
    .parse = parse,
};

/* The record is made up as one that a step has recalled, which has no bytes either. */
void hr_sample_origin_locate(const hr_sample_origin *origin, hr_source *source,
                             hr_location *location)
{
    hr_record record = {.offset = origin->offset, .row = (uint32_t)origin->row};
    hr_block block = {.records = {.data = (uint8_t *)&record, .size = sizeof record},
                      .file = origin->file,
                      .first_in_file = origin->first_in_file,
                      .first_index = origin->first_index,
                      .detail = origin->detail,
                      .unloaded = true};
    if (origin->file >= 0) record.block = &block;
    source->ops->locate(source, &record, false, location);
}
