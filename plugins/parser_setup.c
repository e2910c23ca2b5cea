/* The `plugin` step: loading a parser, and binding its inputs and outputs. */
#include "plugins/parser_step.h"

typedef struct setup_call {
    hr_plugin_setup setup; /* first: the plugin's pointer to it leads to the rest */
    hr_plugin_step *step;
    hr_binder *binder;
    hr_plugin_verdict verdict;
    /* Outputs are bound last, as one may take over the name and position of an input. */
    hr_field outputs[HR_PLUGIN_MOST_FIELDS];
    int output_count;
} setup_call;

static const hr_plugin_field *add_input(setup_call *call, int slot)
{
    hr_plugin_step *step = call->step;
    if (step->input_count == HR_PLUGIN_MOST_FIELDS) {
        hr_plugin_fail(&call->verdict, HR_EPLUGIN, "has more than %d inputs",
                       HR_PLUGIN_MOST_FIELDS);
        return NULL;
    }
    hr_plugin_field *copy = hr_arena_alloc(hr_bind_arena(call->binder), sizeof *copy);
    if (!copy) {
        call->verdict.status = hr_no_memory(call->verdict.err);
        return NULL;
    }
    const hr_field *field = hr_bind_field(call->binder, slot);
    *copy = (hr_plugin_field){field->name, field->dtype, field->rank, {0}, field->lod_levels};
    memcpy(copy->shape, field->shape, (size_t)field->rank * sizeof *field->shape);
    step->inputs[step->input_count++] = slot;
    return copy;
}

static const hr_plugin_field *take(hr_plugin_setup *setup, const char *name)
{
    setup_call *call = (setup_call *)setup;
    hr_plugin_verdict *verdict = &call->verdict;
    if (verdict->status) return NULL;
    int slot;
    verdict->status = name ? hr_bind_find(call->binder, name, &slot, verdict->err)
                           : hr_bind_input(call->binder, NULL, NULL, &slot, verdict->err);
    if (verdict->status) return NULL;
    hr_bind_remove(call->binder, slot);
    return add_input(call, slot);
}

static const hr_plugin_field *borrow(hr_plugin_setup *setup, const char *name)
{
    setup_call *call = (setup_call *)setup;
    hr_plugin_verdict *verdict = &call->verdict;
    if (!name) hr_plugin_fail(verdict, HR_EPLUGIN, "borrow() needs a field's name");
    if (verdict->status) return NULL;
    int slot;
    verdict->status = hr_bind_find(call->binder, name, &slot, verdict->err);
    return verdict->status ? NULL : add_input(call, slot);
}

static hr_status declare(hr_plugin_setup *setup, const hr_plugin_field *field)
{
    setup_call *call = (setup_call *)setup;
    hr_plugin_verdict *verdict = &call->verdict;
    if (call->output_count == HR_PLUGIN_MOST_FIELDS)
        return hr_plugin_fail(verdict, HR_EPLUGIN, "has more than %d outputs",
                              HR_PLUGIN_MOST_FIELDS);
    if (!verdict->status) verdict->status = hr_plugin_check_field(field, verdict->err);
    if (verdict->status) return verdict->status;
    const char *name = hr_arena_strdup(hr_bind_arena(call->binder), field->name);
    if (!name) {
        verdict->status = hr_no_memory(verdict->err);
        return verdict->status;
    }
    hr_field *output = &call->outputs[call->output_count++];
    *output = (hr_field){name, field->dtype, field->rank, {0}, field->lod_levels};
    memcpy(output->shape, field->shape, (size_t)field->rank * sizeof *field->shape);
    return HR_OK;
}

HR_PRINTF(3, 4)
static hr_status fail(hr_plugin_setup *setup, hr_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    status = hr_plugin_vfail(&((setup_call *)setup)->verdict, status, format, args);
    va_end(args);
    return status;
}

static bool is_uint8(const hr_field *field)
{
    return field->dtype == HR_UINT8;
}

/* An output with the name and type of an input means what that did: a mask stays a mask. */
static hr_status bind_output(const setup_call *call, const hr_field *output, int *slot,
                             hr_error *err)
{
    const hr_plugin_step *step = call->step;
    for (int i = 0; i < step->input_count; i++) {
        const hr_field *input = hr_bind_field(call->binder, step->inputs[i]);
        if (input->dtype == output->dtype && strcmp(input->name, output->name) == 0)
            return hr_bind_output_like(call->binder, step->inputs[i], output, slot, err);
    }
    return hr_bind_output(call->binder, output, slot, err);
}

static hr_status bind_outputs(const setup_call *call, hr_error *err)
{
    hr_plugin_step *step = call->step;
    for (int i = 0; i < call->output_count; i++) {
        int slot;
        hr_status rc = bind_output(call, &call->outputs[i], &slot, err);
        if (rc) return rc;
        size_t bytes;
        uint64_t bit = (uint64_t)1 << step->output_count++;
        step->first_output = slot - i;
        step->all_outputs |= bit;
        if (hr_field_is_fixed(&call->outputs[i], &bytes)) step->fixed_outputs |= bit;
        if (call->outputs[i].lod_levels > 1) step->nested_outputs |= bit;
    }
    return HR_OK;
}

static hr_status set_up(hr_plugin_step *step, hr_binder *binder, hr_error *err)
{
    const hr_plugin_parser *parser = step->host.plugin.parser;
    setup_call call = {
        .setup = {step->host.state, step->host.data, take, borrow, declare, fail},
        .step = step,
        .binder = binder,
        .verdict = {HR_OK, err},
    };
    for (const hr_plugin_field *field = parser->fields; field && field->name; field++)
        declare(&call.setup, field);
    hr_status rc = call.verdict.status;
    if (!rc && parser->setup)
        rc = hr_plugin_outcome(&call.verdict, "setup", parser->setup(&call.setup), HR_OK);
    if (!rc && !step->input_count)
        rc = hr_bind_input(binder, is_uint8, "bytes", &step->inputs[step->input_count++], err);
    if (parser->random) step->rng_id = hr_bind_rng_id(binder);
    if (parser->emits) hr_bind_emits(binder);
    return rc ? rc : bind_outputs(&call, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_plugin_step *step = state;
    const hr_filesystem *filesystem = hr_bind_settings(binder)->filesystem;
    hr_status rc = hr_plugin_load(&step->host, filesystem, err);
    if (rc) return rc;
    hr_bind_code_identity(binder, step->host.identity);
    const hr_plugin_parser *parser = step->host.plugin.parser;
    if (!parser)
        return hr_fail(err, HR_EINVAL, "%s is a reader, not a parser: give it as the format",
                       step->host.library);
    rc = hr_plugin_configure(&step->host, filesystem, parser->options, parser->state_size,
                             hr_bind_arena(binder), err);
    if (!rc) {
        rc = set_up(step, binder, err);
        if (rc) hr_error_prefix(err, "%s", step->host.library);
    }
    return rc;
}

static void free_state(void *state)
{
    hr_plugin_host *host = &((hr_plugin_step *)state)->host;
    if (host->state && host->plugin.parser->free_state)
        host->plugin.parser->free_state(host->state);
    hr_plugin_unload(host);
}

static const hr_option options[] = HR_PLUGIN_HOST_OPTIONS(hr_plugin_step);

const hr_parser hr_parser_plugin = {
    .name = "plugin",
    .help = "Runs a parser of your own, written against headrace/plugin.h",
    .options = options,
    .state_size = sizeof(hr_plugin_step),
    .local_size = sizeof(hr_plugin_call),
    .runs_library = true,
    .bind = bind,
    .parse = hr_plugin_parse,
    .free_local = hr_plugin_free_call,
    .free_state = free_state,
};
