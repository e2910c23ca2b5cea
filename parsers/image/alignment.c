/* Notes on random steps that move an image and its mask apart. */
#include "parsers/image/step.h"

/* A way back through the steps that made a field. */
typedef struct history {
    const hr_binder *binder;
    int slot; /* -1 where a step has made it from something unknown */
    int back; /* the next step to look at */
} history;

/* A step with several inputs is taken to go on with the field that had its output's name. */
static int namesake(const hr_binder *binder, int slot, int before)
{
    const char *name = hr_bind_field(binder, slot)->name;
    while (--before >= 0 && strcmp(hr_bind_field(binder, before)->name, name) != 0) continue;
    return before;
}

/* NULL at the end. */
static const hr_image_step *previous_step(history *way)
{
    hr_earlier_step step;
    while (way->slot >= 0 && hr_bind_earlier(way->binder, way->back++, &step)) {
        if (way->slot < step.first_output || way->slot >= step.first_output + step.output_count)
            continue;
        way->slot =
            step.input >= 0 ? step.input : namesake(way->binder, way->slot, step.first_output);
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
        if (!move_apart(image, mask)) return;
        if (!name) name = hr_bind_field(binder, slot)->name;
    }
    if (!name) return;
    hr_note(hr_bind_settings(binder)->notes,
            "the mask '%s' is not moved as '%s' is, so they do not line up; give both the same "
            "random crops and flips, in one order, with the same options and sync=NAME, and leave "
            "out rand_augment, trivial_augment and auto_augment, which have no `sync`",
            hr_bind_field(binder, mask.slot)->name, name);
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
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        history field = {binder, slot, 0};
        if (content_of(field) == MASK) review_mask(field);
    }
}
