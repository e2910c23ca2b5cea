#include "core/step/parser.h"

typedef struct duplicate_step {
    hr_strings names;
    int input, first_output;
} duplicate_step;

static const hr_option options[] = {
    {.name = "names",
     .help = "Of the copies",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(duplicate_step, names),
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC},
    {0},
};

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local, (void)err;
    const duplicate_step *step = state;
    for (size_t i = 0; i < step->names.count; i++)
        sample->values[step->first_output + i] = sample->values[step->input];
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    duplicate_step *step = state;
    if (step->names.count < 2) return hr_fail(err, HR_EINVAL, "needs two names or more");
    hr_status status = hr_bind_input(binder, NULL, NULL, &step->input, err);
    for (size_t i = 0; !status && i < step->names.count; i++) {
        hr_field copy = *hr_bind_field(binder, step->input);
        copy.name = step->names.items[i];
        int slot;
        status =
            hr_bind_output_like(binder, step->input, &copy, i ? &slot : &step->first_output, err);
    }
    return status;
}

const hr_parser hr_parser_duplicate = {
    .name = "duplicate",
    .help = "Replaces a field with several of the same value, such as two views of one image",
    .options = options,
    .state_size = sizeof(duplicate_step),
    .elementwise = true,
    .keeps_meaning = true,
    .bind = bind,
    .parse = parse,
};
