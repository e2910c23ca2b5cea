/* to_fractions: boxes and keypoints in the units that losses take. */
#include "core/step/padding.h"
#include "parsers/image/shapes/axes.h"

typedef struct divided_field {
    int input, output, image; /* slots */
    int height_axis;          /* in what the image's slot holds */
    size_t row;               /* the numbers of a box or of a point */
    bool y_first;
} divided_field;

typedef struct fractions_step {
    divided_field *fields;
    int count;
} fractions_step;

static bool is_points(const hr_follower *follower)
{
    return follower && (follower->role == HR_BOXES || follower->role == HR_KEYPOINTS);
}

/* -1 if the image is gone. */
static int leader_of(const hr_binder *binder, int group)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (hr_bind_led_group(binder, slot) == group) return slot;
    return -1;
}

/* A padded image keeps its own size in its slot, which pad_image reads too. */
static hr_status bind_image(divided_field *divided, hr_binder *binder, hr_error *err)
{
    const hr_image_padder *padder = hr_as_image_padder(hr_bind_padder(binder, divided->image));
    if (padder) {
        divided->height_axis = padder->interleaves_rows ? 0 : padder->axes.height;
        return HR_OK;
    }
    divided->height_axis = hr_bind_image_axes(binder, divided->image).height;
    return hr_bind_find(binder, hr_bind_field(binder, divided->image)->name, &divided->image, err);
}

static hr_status add_field(fractions_step *step, hr_binder *binder, int slot, hr_error *err)
{
    int group;
    const hr_follower *follower = hr_bind_follower(binder, slot, &group);
    const hr_field *field = hr_bind_field(binder, slot);
    if (follower->changed_by)
        return hr_fail(err, HR_EINVAL, "needs '%s' in pixels, but %s has changed it", field->name,
                       follower->changed_by);
    divided_field *divided = &step->fields[step->count++];
    bool is_boxes = follower->role == HR_BOXES;
    *divided = (divided_field){.input = slot,
                               .image = leader_of(binder, group),
                               .row = is_boxes ? 4 : 3,
                               .y_first = is_boxes && follower->box_format == HR_YXYX};
    if (follower->is_raw || divided->image < 0)
        return hr_fail(err, HR_EINVAL,
                       "needs the decoded image that '%s' follows; put this step after the last "
                       "one that moves its pixels, while the sample has it",
                       field->name);
    hr_status status = bind_image(divided, binder, err);
    return status ? status : hr_bind_replace(binder, slot, field, &divided->output, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    fractions_step *step = state;
    int fields = 0;
    while (hr_bind_slot_at(binder, fields) >= 0) fields++;
    step->fields = hr_arena_calloc(hr_bind_arena(binder), (size_t)fields, sizeof *step->fields);
    hr_status status = step->fields ? HR_OK : hr_no_memory(err);
    for (int i = 0; !status && i < fields; i++) {
        int slot = hr_bind_slot_at(binder, i);
        if (is_points(hr_bind_follower(binder, slot, NULL)))
            status = add_field(step, binder, slot, err);
    }
    if (status || step->count) return status;
    return hr_fail(err, HR_EINVAL,
                   "no boxes or keypoints follow an image; name them with follow, right after the "
                   "decoder");
}

static bool divide(const divided_field *divided, hr_sample *sample)
{
    const hr_value *input = hr_sample_input(sample, divided->input);
    const int64_t *sides = hr_sample_input(sample, divided->image)->shape + divided->height_axis;
    float first = (float)sides[!divided->y_first], second = (float)sides[divided->y_first];
    /* A point's third number is its visibility. */
    const float divisors[4] = {first, second, divided->row == 4 ? first : 1, second};
    const float *pixels = input->data;
    float *fractions = hr_sample_output(sample, divided->output, input->shape);
    for (size_t i = 0; fractions && i < input->size / sizeof *pixels; i++)
        fractions[i] = pixels[i] / divisors[i % divided->row];
    return fractions != NULL;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const fractions_step *step = state;
    for (int i = 0; i < step->count; i++)
        if (!divide(&step->fields[i], sample)) return hr_no_memory(err);
    return HR_OK;
}

const hr_parser hr_parser_to_fractions = {
    .name = "to_fractions",
    .help = "After all geometry: makes boxes and keypoints fractions of their image's own sides",
    .state_size = sizeof(fractions_step),
    .bind = bind,
    .parse = parse,
};
