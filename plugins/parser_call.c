/* Running a parser plugin on one sample, and holding it to its contract. */
#include "plugins/parser_step.h"

#include <inttypes.h>

_Static_assert(sizeof(hr_plugin_ints) == sizeof(hr_offsets),
               "inputs' levels are passed as they are");

#define breach(call, ...) hr_plugin_fail(&(call)->verdict, HR_EPLUGIN, __VA_ARGS__)
#define no_memory(call) hr_plugin_fail(&(call)->verdict, HR_ENOMEM, "out of memory")

static uint64_t bit_of(int output)
{
    return (uint64_t)1 << output;
}

static const hr_field *field_of(const hr_plugin_call *call, int output)
{
    return &call->host_sample->fields[call->step->first_output + output];
}

static hr_value *value_of(const hr_plugin_call *call, int output)
{
    return &call->host_sample->values[call->step->first_output + output];
}

static bool check_number(hr_plugin_call *call, int output)
{
    if (output >= 0 && output < call->step->output_count) return !call->verdict.status;
    breach(call, "there is no output %d: it declares %d", output, call->step->output_count);
    return false;
}

static bool check_is_set(hr_plugin_call *call, int output, const char *function)
{
    if (!check_number(call, output)) return false;
    if (call->set & bit_of(output)) return true;
    breach(call, "%s() needs output '%s' set first", function, field_of(call, output)->name);
    return false;
}

static bool check_shape(hr_plugin_call *call, int output, const int64_t *shape)
{
    const hr_field *field = field_of(call, output);
    if (!shape) {
        breach(call, "output '%s' varies in size, so it needs a shape", field->name);
        return false;
    }
    size_t bytes;
    bool fits = hr_shape_bytes(field->dtype, shape, field->rank, &bytes);
    for (int d = 0; d < field->rank; d++)
        fits &= field->shape[d] == HR_VARIES || field->shape[d] == shape[d];
    if (!fits)
        breach(call, "output '%s' is declared as %s, so it cannot have shape %s", field->name,
               hr_shape_text(field->shape, field->rank).text,
               hr_shape_text(shape, field->rank).text);
    return fits;
}

static void *make_output(hr_plugin_sample *sample, int output, const int64_t *shape)
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    if (!check_number(call, output)) return NULL;
    if ((shape || !(call->step->fixed_outputs & bit_of(output))) &&
        !check_shape(call, output, shape))
        return NULL;
    void *memory = hr_sample_output(call->host_sample, call->step->first_output + output, shape);
    if (!memory) no_memory(call);
    call->set |= bit_of(output);
    call->lod_set &= ~bit_of(output);
    return memory;
}

/* The copy is the one that would take the value to its batch anyway. */
static hr_status give(hr_plugin_sample *sample, int output, const int64_t *shape, void *memory,
                      void (*deleter)(void *memory))
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    void *room = make_output(sample, output, shape);
    size_t size = room ? value_of(call, output)->size : 0;
    if (size && !memory)
        breach(call, "give() was given no memory for '%s'", field_of(call, output)->name);
    else if (size)
        memmove(room, memory, size);
    if (deleter) deleter(memory);
    return call->verdict.status;
}

static hr_status trim(hr_plugin_sample *sample, int output, int64_t length)
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    if (!check_is_set(call, output, "trim")) return call->verdict.status;
    const hr_field *field = field_of(call, output);
    if (!field->rank || field->shape[0] != HR_VARIES)
        return breach(call, "trim() cannot change the declared shape of '%s'", field->name);
    int64_t bound = value_of(call, output)->shape[0];
    if (length < 0 || length > bound)
        return breach(call, "trim() cannot take '%s' from length %" PRId64 " to %" PRId64,
                      field->name, bound, length);
    hr_sample_trim(call->host_sample, call->step->first_output + output, length);
    call->lod_set &= ~bit_of(output);
    return HR_OK;
}

static bool ascends_to(hr_plugin_ints offsets, int64_t end)
{
    if (!offsets.items || !offsets.count || offsets.items[0] != 0) return false;
    for (size_t i = 1; i < offsets.count; i++)
        if (offsets.items[i] < offsets.items[i - 1]) return false;
    return offsets.items[offsets.count - 1] == end;
}

static hr_status set_lod(hr_plugin_sample *sample, int output, const hr_plugin_ints *levels)
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    if (!check_is_set(call, output, "set_lod")) return call->verdict.status;
    const hr_field *field = field_of(call, output);
    if (field->lod_levels < 2)
        return breach(call, "'%s' has no levels within a sample for set_lod()", field->name);
    hr_value *value = value_of(call, output);
    int64_t end = value->shape[0];
    for (int level = field->lod_levels - 2; level >= 0; level--) {
        if (!levels || !ascends_to(levels[level], end))
            return breach(call, "level %d of '%s' must ascend from 0 to %" PRId64, level,
                          field->name, end);
        size_t count = levels[level].count;
        int64_t *copy = hr_sample_scratch(call->host_sample, count * sizeof *copy);
        if (!copy) return no_memory(call);
        memcpy(copy, levels[level].items, count * sizeof *copy);
        value->inner[level] = (hr_offsets){copy, count};
        end = (int64_t)count - 1;
    }
    call->lod_set |= bit_of(output);
    return HR_OK;
}

static hr_status check_complete(hr_plugin_call *call)
{
    uint64_t unset = call->step->all_outputs & ~call->set;
    uint64_t flat = call->step->nested_outputs & ~call->lod_set;
    if (unset)
        return breach(call, "output '%s' is not set", field_of(call, __builtin_ctzll(unset))->name);
    if (flat)
        return breach(call, "output '%s' needs set_lod(), after any trim()",
                      field_of(call, __builtin_ctzll(flat))->name);
    return call->verdict.status;
}

static hr_status emit(hr_plugin_sample *sample)
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    if (!call->step->host.plugin.parser->emits)
        return breach(call, "emit() needs `.emits = true` in the parser's descriptor");
    if (check_complete(call)) return call->verdict.status;
    call->set = call->lod_set = 0;
    hr_status rc = hr_sample_emit(call->host_sample, call->verdict.err);
    call->failed_downstream = rc < 0;
    return call->verdict.status = HR_MIN(rc, HR_OK);
}

static uint64_t draw(hr_plugin_sample *sample)
{
    hr_plugin_call *call = (hr_plugin_call *)sample;
    if (!call->step->host.plugin.parser->random)
        breach(call, "random() needs `.random = true` in the parser's descriptor");
    return hr_rng_next(&call->rng);
}

HR_PRINTF(3, 4)
static hr_status fail(hr_plugin_sample *sample, hr_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    status = hr_plugin_vfail(&((hr_plugin_call *)sample)->verdict, status, format, args);
    va_end(args);
    return status;
}

static bool prepare(hr_plugin_call *call, const hr_plugin_step *step)
{
    void *local = hr_calloc(1, step->host.plugin.parser->local_size);
    if (!local) return false;
    call->step = step;
    call->sample = (hr_plugin_sample){
        .inputs = call->inputs,
        .state = step->host.state,
        .local = local,
        .data = step->host.data,
        .output = make_output,
        .give = give,
        .trim = trim,
        .set_lod = set_lod,
        .emit = emit,
        .random = draw,
        .fail = fail,
    };
    return true;
}

static bool pass_inputs(hr_plugin_call *call, hr_sample *sample)
{
    for (int i = 0; i < call->step->input_count; i++) {
        int slot = call->step->inputs[i];
        const hr_value *value = hr_sample_input(sample, slot);
        const void *data = value->data;
        if ((uintptr_t)data & (hr_item_size(sample->fields[slot].dtype) - 1)) {
            void *aligned = hr_sample_scratch(sample, value->size);
            if (!aligned) return false;
            data = memcpy(aligned, data, value->size);
        }
        call->inputs[i] =
            (hr_plugin_value){data, value->size, value->shape, (const void *)value->inner};
    }
    return true;
}

static hr_status finish(hr_plugin_call *call, hr_status rc)
{
    if (rc || call->verdict.status) return hr_plugin_outcome(&call->verdict, "parse", rc, HR_DROP);
    if (!call->step->host.plugin.parser->emits) return check_complete(call);
    return call->set && emit(&call->sample) ? call->verdict.status : HR_DROP;
}

hr_status hr_plugin_parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const hr_plugin_step *step = state;
    const hr_plugin_parser *parser = step->host.plugin.parser;
    hr_plugin_call *call = local;
    if ((!call->step && !prepare(call, step)) || !pass_inputs(call, sample))
        return hr_no_memory(err);
    call->host_sample = sample;
    call->verdict = (hr_plugin_verdict){HR_OK, err};
    call->failed_downstream = false;
    call->set = call->lod_set = 0;
    if (parser->random) call->rng = hr_sample_rng(sample, step->rng_id);
    hr_status rc = finish(call, parser->parse(&call->sample));
    if (rc < 0 && !call->failed_downstream) hr_error_prefix(err, "%s", step->host.library);
    return rc;
}

void hr_plugin_free_call(const void *state, void *local)
{
    const hr_plugin_parser *parser = ((const hr_plugin_step *)state)->host.plugin.parser;
    hr_plugin_call *call = local;
    if (call->step && parser->free_local) parser->free_local(call->sample.local);
    hr_free(call->sample.local);
}
