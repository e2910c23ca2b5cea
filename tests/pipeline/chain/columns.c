#include "tests/pipeline/chain/columns.h"

#include "pipeline/builtin/lists.h"

#include <stdio.h>

static hr_status read_columns(hr_source *source, const hr_record *record, hr_sample *sample,
                              int slot, hr_error *err)
{
    static const int16_t audio[4 + HR_PAD] = {1, 2, 3, 4};
    column_source *self = (column_source *)source;
    for (int column = 0; column < COLUMNS; column++) {
        if (!self->needed[column]) continue;
        self->reads[column]++;
        if (source->fields[column].lod_levels) {
            hr_sample_view(sample, slot + column, audio, &(int64_t){4});
            continue;
        }
        int64_t *number = hr_sample_output(sample, slot + column, NULL);
        if (!number) return hr_no_memory(err);
        *number = 10 * record->offset + column;
    }
    return HR_OK;
}

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    (void)source, (void)as_key;
    snprintf(location->text, sizeof location->text, "row %d", (int)record->offset);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    (void)source;
    return hr_bind_set_attribute(binder, slot + COLUMNS - 1,
                                 (hr_attribute){.name = "rate", .number = 16000}, err);
}

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    (void)err;
    column_source *self = (column_source *)source;
    memcpy(self->needed, needed, sizeof self->needed);
    self->choices++;
    return HR_OK;
}

column_source *new_column_source(void)
{
    static const hr_source_ops ops = {.read = read_columns,
                                      .locate = locate,
                                      .set_attributes = set_attributes,
                                      .choose_fields = choose_fields};
    static const hr_field fields[COLUMNS] = {
        {.name = "a", .dtype = HR_INT64},
        {.name = "b", .dtype = HR_INT64},
        {.name = "c", .dtype = HR_INT64},
        {.name = "audio", .dtype = HR_INT16, .rank = 1, .shape = {HR_VARIES}, .lod_levels = 1},
    };
    column_source *self = (column_source *)hr_source_create(sizeof *self);
    cr_assert_not_null(self);
    self->source = (hr_source){.ops = &ops,
                               .access = HR_ADDRESSABLE,
                               .fields = fields,
                               .field_count = COLUMNS,
                               .count = COLUMN_RECORDS,
                               .identity = "columns"};
    for (int column = 0; column < COLUMNS; column++) self->needed[column] = true;
    return self;
}

void compile_chain(column_chain *made, hr_source *source, const hr_parser *const *own,
                   const char *text)
{
    const hr_parser *known[256] = {0};
    size_t count = 0;
    for (; *own; own++) known[count++] = *own;
    for (const hr_parser *const *each = hr_parsers; *each; each++) known[count++] = *each;
    *made = (column_chain){.settings.fuse = true, .origin.source = source};
    made->origin.plan = (hr_source_plan){.settings = &made->settings, .files = &made->origin.files};
    hr_chain_request request = {
        .source = source, .origin = &made->origin, .settings = &made->settings};
    hr_error err;
    assert_ok(hr_step_calls_parse(known, NULL, text, &made->arena, &request.steps, &err), err);
    assert_ok(hr_chain_compile(&made->chain, &request, &err), err);
}

void free_chain(column_chain *made)
{
    hr_chain_free(&made->chain);
    hr_source_close(made->origin.source);
    hr_arena_free(&made->arena);
}
