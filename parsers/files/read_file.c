#include "io/manifest/file_field.h"

typedef struct read_file {
    const char *root;
    hr_file_field field;
} read_file;

static bool is_text(const hr_field *field)
{
    return field->dtype == HR_UINT8 && field->rank == 1 && field->lod_levels;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    read_file *step = state;
    hr_file_field *field = &step->field;
    const hr_settings *settings = hr_bind_settings(binder);
    hr_file_field_open(field, settings);
    hr_status status = hr_bind_input(binder, is_text, "paths as text", &field->paths, err);
    if (!status && step->root)
        status = hr_path_rules_set_root(&field->rules, settings->filesystem, step->root,
                                        hr_bind_arena(binder), err);
    if (status) return status;
    field->named = field->paths;
    hr_field data = *hr_bind_field(binder, field->paths);
    data.name = "data";
    return hr_bind_output(binder, &data, &field->bytes, err);
}

static hr_file_field *field_of(void *state)
{
    return &((read_file *)state)->field;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    return hr_file_field_read(field_of((void *)state), sample, err);
}

static void free_step(void *state)
{
    hr_file_field_close(field_of(state));
}

static const hr_option options[] = {
    {.name = "root",
     .help = "The folder or URL at which relative paths start (the source's folder)",
     .type = HR_OPT_STRING,
     .offset = offsetof(read_file, root),
     .flags = HR_READS_PATH},
    {.name = "suffix",
     .help = "What to add to each name, such as \".jpg\"",
     .type = HR_OPT_STRING,
     .offset = offsetof(read_file, field.rules.suffix)},
    {0},
};

const hr_parser hr_parser_read_file = {
    .name = "read_file",
    .help = "Replaces a path or URL, or a list of them, with the bytes of those files, as `data`",
    .options = options,
    .state_size = sizeof(read_file),
    .takes_lines = true,
    .bind = bind,
    .parse = parse,
    .file_field = field_of,
    .free_state = free_step,
};
