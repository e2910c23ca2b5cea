#include "parsers/image/shapes/axes.h"

#include "parsers/image/augment/pixels.h"

static bool find_maker(const hr_binder *binder, int slot, hr_earlier_step *maker)
{
    for (int back = 0; hr_bind_earlier(binder, back, maker); back++)
        if (slot >= maker->first_output && slot < maker->first_output + maker->output_count)
            return true;
    return false;
}

hr_image_step *hr_bind_image_step(const hr_binder *binder, int slot)
{
    hr_earlier_step maker;
    bool found = find_maker(binder, slot, &maker) && maker.parser->parse == hr_image_parse;
    return found && maker.first_output == slot ? maker.state : NULL;
}

static bool has_channels_first(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    for (hr_earlier_step maker; find_maker(binder, slot, &maker); slot = maker.input) {
        const hr_image_step *step = hr_bind_image_step(binder, slot);
        if (step && !step->passes) return step->conversion && step->conversion->channels_first;
        if (!step && !maker.parser->elementwise) break;
    }
    bool first_varies = field->shape[0] == HR_VARIES, last_varies = field->shape[2] == HR_VARIES;
    return first_varies != last_varies ? last_varies : hr_is_channels_first(field);
}

hr_image_axes hr_bind_image_axes(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    if (field->rank == 2 || field->lod_levels)
        return (hr_image_axes){.height = field->rank - 2, .channels = -1};
    return has_channels_first(binder, slot) ? (hr_image_axes){1, 0} : (hr_image_axes){0, 2};
}
