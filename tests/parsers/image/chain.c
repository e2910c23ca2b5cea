#include "tests/parsers/image/chain.h"

#include "pipeline/builtin/lists.h"

#include <stdlib.h>

hr_settings default_settings(void)
{
    return (hr_settings){.cpu = hr_cpu_supported(), .fuse = true, .max_pixels = 180000000};
}

const hr_parser *const *chain_own_steps;

static const hr_parser *find_step(const hr_parser *const *list, const char *name)
{
    for (; list && *list; list++)
        if (strcmp((*list)->name, name) == 0) return *list;
    return NULL;
}

static hr_status add_step(chain *c, const hr_call *call)
{
    const hr_parser *parser = find_step(hr_parsers, call->name);
    if (!parser) parser = find_step(chain_own_steps, call->name);
    if (!parser) return hr_fail(&c->error, HR_EINVAL, "no parser %s", call->name);
    c->locals[c->binder.step_count] = calloc(1, parser->local_size + 1);
    return hr_binder_add_step(&c->binder, parser, call, &c->error);
}

hr_status chain_open(chain *c, const char *text, hr_settings settings, int channels)
{
    *c = (chain){.settings = settings};
    hr_field input = hr_bytes_field("data");
    if (channels) input = (hr_field){"image", HR_UINT8, 3, {HR_VARIES, HR_VARIES, channels}, 0};
    hr_spec spec = {0};
    int slot;
    hr_status status = hr_binder_init(&c->binder, &c->settings, CHAIN_SLOTS, &c->error);
    if (!status) status = hr_binder_add_field(&c->binder, &input, &slot, &c->error);
    if (!status) status = hr_spec_parse(text, &c->binder.arena, &spec, &c->error);
    for (size_t i = 0; !status && i < spec.count; i++) status = add_step(c, &spec.calls[i]);
    c->sample = (hr_sample){.fields = c->binder.fields, .values = c->values, .sinks = c->sinks};
    return status;
}

hr_status chain_run(chain *c, hr_bytes input, const int64_t *shape, uint64_t key, hr_value *result)
{
    hr_arena_reset(&c->sample.scratch);
    c->sample.key = hr_key(0, key);
    hr_sample_view(&c->sample, 0, input.data, shape ? shape : &(int64_t){(int64_t)input.size});
    for (int i = 0; i < c->binder.step_count; i++) {
        const hr_step *step = &c->binder.steps[i];
        if (step->absorbed || !step->parser->parse) continue;
        hr_status status = step->parser->parse(step->state, c->locals[i], &c->sample, &c->error);
        if (status) return status;
    }
    *result = c->values[c->binder.slot_count - 1];
    return HR_OK;
}

void chain_close(chain *c)
{
    for (int i = 0; i < c->binder.step_count; i++) {
        const hr_step *step = &c->binder.steps[i];
        if (step->parser->free_local) step->parser->free_local(step->state, c->locals[i]);
    }
    for (int i = 0; i < CHAIN_SLOTS; i++) free(c->locals[i]);
    hr_arena_free(&c->sample.scratch);
    hr_binder_free(&c->binder);
}
