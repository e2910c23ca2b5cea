#include "core/step/parser.h"
#include "parsers/text/names.h"

typedef struct class_id {
    hr_strings listed;
    int input, output;
    hr_string_table names;
} class_id;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    class_id *step = state;
    hr_strings names = step->listed.count ? step->listed : hr_bind_settings(binder)->classes;
    if (!names.count) return hr_fail(err, HR_EINVAL, "list the names, or set the option `classes`");
    if (!hr_names_append(&step->names, hr_bind_arena(binder), names)) return hr_no_memory(err);
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (status) return status;
    hr_field field = hr_scalar_field(hr_bind_field(binder, step->input)->name, HR_INT64);
    status = hr_names_note_forms(&step->names, field.name, hr_bind_settings(binder)->notes, err);
    return status ? status : hr_bind_output(binder, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const class_id *step = state;
    int64_t *id = hr_sample_output(sample, step->output, NULL);
    if (!id) return hr_no_memory(err);
    return hr_names_class(&step->names, hr_trim(hr_sample_bytes(sample, step->input)), id, err);
}

static const hr_option options[] = {
    {.name = "names",
     .help = "The classes in order (the reader's `classes`)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(class_id, listed),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {0},
};

const hr_parser hr_parser_class_id = {
    .name = "class_id",
    .help = "Turns the name of a class into its number, as int64",
    .options = options,
    .state_size = sizeof(class_id),
    .takes_lines = true,
    .bind = bind,
    .parse = parse,
};
