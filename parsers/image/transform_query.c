#include "parsers/image/transform_query.h"

#include "parsers/image/step.h"

/* A walk back through the steps that made an image. */
typedef struct walk {
    const char *name;      /* of the field that is asked about */
    int slot;              /* that holds the image at this point */
    hr_image_step *later;  /* the image step that was met last, or NULL */
    const char *replaying; /* a step that was passed, which may keep earlier ones from running */
    hr_transform_query *query;
} walk;

static bool is_image_step(const hr_earlier_step *step)
{
    return step->parser->parse == hr_image_parse;
}

static bool makes(const hr_earlier_step *step, int slot)
{
    return slot >= step->first_output && slot < step->first_output + step->output_count;
}

static bool has_image_step_before(const hr_binder *binder, int back)
{
    hr_earlier_step step;
    while (hr_bind_earlier(binder, ++back, &step))
        if (is_image_step(&step)) return true;
    return false;
}

static void pass_image_step(walk *w, hr_image_step *step)
{
    /* Steps that are fused share one picture, and so one transform. */
    if (!w->later || !w->later->absorbed) step->publishes = true;
    if (w->later)
        w->later->transform_slot = w->slot;
    else
        *w->query = (hr_transform_query){.slot = w->slot};
    w->later = step;
}

/* Leaves `w->slot` at the first field on the way. */
static hr_status walk_back(walk *w, const hr_binder *binder, hr_error *err)
{
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++) {
        if (step.parser->recall) w->replaying = step.parser->name;
        if (!makes(&step, w->slot)) continue;
        if (is_image_step(&step)) {
            if (w->replaying)
                return hr_fail(err, HR_EINVAL,
                               "needs the geometry of '%s', which %s does not keep; put that step "
                               "before the image's first, or leave it out",
                               w->name, w->replaying);
            pass_image_step(w, step.state);
            if (w->later->open) return HR_OK;
        } else if (!step.parser->elementwise) {
            /* Such a step may have read any field, unless no image step had made one yet. */
            if (!has_image_step_before(binder, back)) return HR_OK;
            return hr_fail(err, HR_EINVAL,
                           "needs the geometry of '%s', but cannot tell where %s puts its pixels",
                           w->name, step.parser->name);
        }
        w->slot = step.input;
    }
    return HR_OK;
}

hr_status hr_bind_transform(hr_binder *binder, int slot, hr_transform_query *query, hr_error *err)
{
    const hr_field *field = hr_bind_field(binder, slot);
    *query = (hr_transform_query){.slot = slot, .untouched = true};
    walk w = {.name = field->name, .slot = slot, .query = query};
    hr_status status = walk_back(&w, binder, err);
    if (status) return status;
    if (!(w.later && w.later->open) && hr_image_has_moved(binder, w.slot))
        return hr_fail(err, HR_EINVAL,
                       "needs the geometry of '%s', which a chain of source_chains has changed; "
                       "put this step there",
                       field->name);
    if (query->untouched && !hr_field_has_pixels(hr_bind_field(binder, w.slot)))
        return hr_fail(err, HR_EINVAL, "needs the geometry of an image, but %s is none",
                       hr_field_text(field).text);
    return HR_OK;
}

hr_image_transform hr_sample_transform(const hr_sample *sample, hr_transform_query query)
{
    const hr_value *value = hr_sample_input(sample, query.slot);
    if (query.untouched)
        return hr_transform_identity((hr_size){(int)value->shape[1], (int)value->shape[0]});
    return *(const hr_image_transform *)value->companion;
}
