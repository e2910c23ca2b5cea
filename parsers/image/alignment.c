/* Notes on steps that move an image and its mask apart. */
#include "parsers/image/step.h"
#include "parsers/image/unfollowed.h"

#include <math.h>

/* Crops and resizes are tried on an image of this size, whose aspect is no usual one. */
#define TRIAL_SIZE ((hr_size){1000, 700})

/* A way back through the steps that made a field. */
typedef struct history {
    const hr_binder *binder;
    int slot; /* -1 where a step has made it from something unknown */
    int back; /* the next step to look at */
} history;

/* NULL at the end. */
static const hr_image_step *previous_step(history *way)
{
    hr_earlier_step step;
    while (way->slot >= 0 && hr_bind_earlier(way->binder, way->back++, &step)) {
        if (way->slot < step.first_output || way->slot >= step.first_output + step.output_count)
            continue;
        way->slot = step.input >= 0 ? step.input
                                    : hr_image_namesake(way->binder, way->slot, step.first_output);
        if (step.parser->parse == hr_image_parse) return step.state;
    }
    return NULL;
}

static const hr_image_step *previous_move(history *way)
{
    const hr_image_step *step = previous_step(way);
    while (step && !step->moves_at_random) step = previous_step(way);
    return step;
}

static bool are_alike(const hr_image_step *a, const hr_image_step *b)
{
    for (size_t i = 0; i < HR_COUNT(a->move_options); i++)
        if (a->move_options[i] != b->move_options[i]) return false;
    bool are_certain = a->optional && b->optional && a->chance == 1;
    return a->chance == b->chance && (a->rng_id == b->rng_id || are_certain);
}

static bool move_apart(history image, history mask)
{
    for (;;) {
        const hr_image_step *a = previous_move(&image), *b = previous_move(&mask);
        if (!a || !b) return a != b && (a ? mask.slot : image.slot) >= 0;
        if (!are_alike(a, b)) return true;
    }
}

/* The part of the stored image that a field shows, by axis, as fractions of the stored sides. */
typedef struct shown_part {
    double start[2], length[2];
    hr_size size; /* of the field */
} shown_part;

static shown_part find_shown(history *way)
{
    const hr_image_step *step = previous_step(way);
    if (!step) return (shown_part){.length = {1, 1}, .size = TRIAL_SIZE};
    shown_part part = find_shown(way);
    hr_size from = part.size;
    if (!step->shown) {
        /* Such steps draw their window, and move_apart() has compared them. */
        if (step->change && step->field.shape[0] > 0 && step->field.shape[1] > 0)
            part.size = (hr_size){(int)step->field.shape[1], (int)step->field.shape[0]};
        return part;
    }
    hr_rect window = step->shown(step, &part.size);
    part.start[0] += part.length[0] * window.x / from.width;
    part.start[1] += part.length[1] * window.y / from.height;
    part.length[0] *= (double)window.width / from.width;
    part.length[1] *= (double)window.height / from.height;
    return part;
}

/* What rounding may shift an edge by: a pixel of the field, and one of the stored image. */
static double slack(const shown_part *part, int axis)
{
    int pixels = axis ? part->size.height : part->size.width;
    return part->length[axis] / pixels + 1.0 / TRIAL_SIZE.height;
}

/* A mask may have fewer pixels than its image. */
static bool show_other_parts(history image, history mask)
{
    /* A mask that is left as stored may be for predictions that are mapped back. */
    if (!hr_image_has_moved(mask.binder, mask.slot) && hr_sample_keeps_transform(mask.binder))
        return false;
    shown_part a = find_shown(&image), b = find_shown(&mask);
    if (image.slot < 0 || mask.slot < 0) return false;
    for (int axis = 0; axis < 2; axis++) {
        double start = a.start[axis] - b.start[axis], end = start + a.length[axis] - b.length[axis];
        if (HR_MAX(fabs(start), fabs(end)) > HR_MAX(slack(&a, axis), slack(&b, axis))) return true;
    }
    return false;
}

typedef enum content { OTHER, IMAGE, MASK } content;

static content content_of(history way)
{
    const hr_field *field = hr_bind_field(way.binder, way.slot);
    content found = hr_field_is_image(field) && field->rank == 3 ? IMAGE : OTHER;
    for (const hr_image_step *step; (step = previous_step(&way));) {
        if (step->is_mask) return MASK;
        found = IMAGE;
    }
    return found;
}

/* Of several images, such as views of one, a mask need go with only one. */
static void review_mask(history mask)
{
    const hr_binder *binder = mask.binder;
    const char *name = NULL;
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        history image = {binder, slot, 0};
        if (content_of(image) != IMAGE) continue;
        if (!move_apart(image, mask) && !show_other_parts(image, mask)) return;
        if (!name) name = hr_bind_field(binder, slot)->name;
    }
    if (!name) return;
    const char *own = hr_bind_field(binder, mask.slot)->name;
    hr_note(hr_bind_settings(binder)->notes,
            "the mask '%s' is not moved as '%s' is, so they do not line up; decode the mask first, "
            "give it no steps of its own, and put follow(mask=%s) right after the image's decoder; "
            "or give both the same steps, with sync=NAME on the random ones",
            own, name, own);
}

static void review_sync(const hr_image_step *own, const hr_binder *binder)
{
    const char *name = NULL;
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++) {
        if (step.parser->parse != hr_image_parse) continue;
        const hr_image_step *other = step.state;
        if (other == own)
            name = step.parser->name;
        else if (other->rng_id == own->rng_id)
            return;
    }
    hr_note(hr_bind_settings(binder)->notes,
            "no other %s has sync=%s, so it is in step with nothing; give its partner the same "
            "name, or leave `sync` out",
            name, hr_quote(own->sync, strlen(own->sync)).text);
}

static bool is_last_image_step(const hr_image_step *own, const hr_binder *binder)
{
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++)
        if (step.parser->parse == hr_image_parse) return step.state == own;
    return false;
}

void hr_image_review(const void *state, const hr_binder *binder)
{
    const hr_image_step *step = state;
    if (step->sync) review_sync(step, binder);
    if (!is_last_image_step(step, binder)) return;
    hr_note_unfollowed(binder);
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        history field = {binder, slot, 0};
        if (content_of(field) == MASK) review_mask(field);
    }
}
