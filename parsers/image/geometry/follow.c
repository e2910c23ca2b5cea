/* follow and unfollow, which tie fields to an image and untie them. */
#include "core/step/attributes.h"
#include "parsers/image/step.h"
#include "parsers/image/transform_query.h"
#include "parsers/tensor/convert.h"

/* The group of the named fields, until the image is known. */
#define PENDING_GROUP (1 << 20)
#define MOST_KEYPOINTS 65535

enum { AUTO_FORMAT = HR_YXYX + 1 };

typedef struct follow_step {
    hr_image_step base;
    hr_strings boxes, labels, keypoints, mask, masks;
    int box_format, drawn_on;
    bool fractions;
    hr_floats mask_fill;
    const hr_literal *flip_pairs_option;
    hr_ints flip_pairs, keypoint_shape;

    /* What holds for some field that it names. */
    bool takes_raw;    /* it does not follow yet */
    bool takes_points; /* it does not follow yet, and is boxes or keypoints */
    bool takes_stored; /* it tells places in the stored image */
    bool resumes;      /* unfollow has parted it from its image */
} follow_step;

#define FIELDS_OPTION(member, text)                                       \
    {                                                                     \
        .name = #member, .help = (text), .type = HR_OPT_STRINGS,          \
        .offset = offsetof(follow_step, member), .flags = HR_NAMES_FIELDS \
    }

static const hr_option options[] = {
    FIELDS_OPTION(boxes, "The field with four numbers for each object"),
    FIELDS_OPTION(labels, "Any fields with a row for each box, which is dropped with it"),
    FIELDS_OPTION(keypoints,
                  "Fields of points, [K,2] or [objects,K,2]; a third number is visibility"),
    FIELDS_OPTION(mask, "Masks of classes, [H,W] or [H,W,C]"),
    FIELDS_OPTION(masks, "Masks of objects, [objects,H,W]"),
    {.name = "box_format",
     .help = "What a box's numbers mean; auto is xyxy, or what they last followed as. Boxes that "
             "follow already are converted",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(follow_step, box_format),
     .def = "auto",
     .choices = HR_BOX_FORMATS "|auto"},
    {.name = "fractions",
     .help = "Boxes and keypoints are given as fractions of the sides; they come out in pixels, "
             "until to_fractions",
     .type = HR_OPT_BOOL,
     .offset = offsetof(follow_step, fractions),
     .def = "false"},
    {.name = "mask_fill",
     .help = "What a mask of classes has where pixels are added (255, or 0 for bool)",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(follow_step, mask_fill)},
    {.name = "flip_pairs",
     .help = "The keypoints that change places in a mirror, as [[1, 2], [3, 4]]; or coco",
     .type = HR_OPT_ANY,
     .offset = offsetof(follow_step, flip_pairs_option)},
    {.name = "keypoint_shape",
     .help = "[K, 2] or [K, 3]: one object's keypoints, where they are given as lists of numbers",
     .type = HR_OPT_INTS,
     .offset = offsetof(follow_step, keypoint_shape),
     .min = 1,
     .max = MOST_KEYPOINTS},
    {.name = "drawn_on",
     .help = "Which way up a photo with an EXIF orientation was annotated; auto is as decoded",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(follow_step, drawn_on),
     .def = "auto",
     .choices = HR_DRAWN_ON_CHOICES},
    {0},
};

/* ---- Options ---- */

static hr_status read_flip_pairs(follow_step *step, hr_arena *arena, hr_error *err)
{
    /* The nose, and then the left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle.
     */
    static const int64_t person[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const hr_option numbers = {
        .name = "flip_pairs", .type = HR_OPT_INTS, .min = 0, .max = MOST_KEYPOINTS};
    const hr_literal *given = step->flip_pairs_option;
    if (given->text && strcmp(given->text, "coco") == 0) {
        step->flip_pairs = (hr_ints){person, HR_COUNT(person)};
        return HR_OK;
    }
    int64_t *items = hr_arena_calloc(arena, 2 * given->count, sizeof *items);
    if (!items) return hr_no_memory(err);
    bool are_pairs = !given->text;
    for (size_t i = 0; are_pairs && i < given->count; i++) {
        hr_ints pair;
        hr_status status = hr_option_convert(&numbers, &given->items[i], arena, &pair, err);
        if (status) return status;
        are_pairs = pair.count == 2;
        if (are_pairs) memcpy(items + 2 * i, pair.items, 2 * sizeof *items);
    }
    if (!are_pairs)
        return hr_fail(err, HR_EINVAL, "flip_pairs is coco, or a list such as [[1, 2], [3, 4]]");
    step->flip_pairs = (hr_ints){items, 2 * given->count};
    bool *is_named = hr_arena_calloc(arena, MOST_KEYPOINTS + 1, sizeof *is_named);
    if (!is_named) return hr_no_memory(err);
    for (size_t i = 0; i < step->flip_pairs.count; i++) {
        if (is_named[items[i]])
            return hr_fail(err, HR_EINVAL, "flip_pairs names keypoint %d twice", (int)items[i]);
        is_named[items[i]] = true;
    }
    return HR_OK;
}

static hr_status check_options(follow_step *step, hr_arena *arena, hr_error *err)
{
    hr_ints shape = step->keypoint_shape;
    if (shape.count && (shape.count != 2 || shape.items[1] < 2 || shape.items[1] > 3))
        return hr_fail(err, HR_EINVAL, "keypoint_shape is [K, 2] or [K, 3]");
    if (step->boxes.count > 1) return hr_fail(err, HR_EINVAL, "boxes names one field");
    if (step->mask_fill.count > 1) return hr_fail(err, HR_EINVAL, "mask_fill is one number");
    return step->flip_pairs_option ? read_flip_pairs(step, arena, err) : HR_OK;
}

/* ---- The named fields ---- */

static bool may_be(int64_t size, int64_t least, int64_t most)
{
    return size == HR_VARIES || (size >= least && size <= most);
}

/* NULL if the field can have that role. Otherwise what it would have to be. */
static const char *wanted_form(const follow_step *step, const hr_field *field,
                               hr_follower_role role)
{
    int rank = field->rank, levels = field->lod_levels;
    int64_t last = rank ? field->shape[rank - 1] : 0;
    bool is_numbers = rank && !hr_field_is_bytes(field);
    switch (role) {
    case HR_BOXES:
        if (is_numbers && rank == 1 && levels <= 2 && (last == HR_VARIES || last % 4 == 0))
            return NULL;
        return rank == 2 && levels <= 1 && may_be(last, 4, 4) ? NULL
                                                              : "four numbers for each object";
    case HR_KEYPOINTS:
        if (step->keypoint_shape.count) return is_numbers ? NULL : "numbers";
        if ((rank == 2 || rank == 3) && levels <= 1 && may_be(last, 2, 3)) return NULL;
        return "[K,2], [K,3] or one of those for each object, unless keypoint_shape is given";
    case HR_CLASS_MASK:
        return (rank == 2 || rank == 3) && !levels ? NULL
                                                   : "[H,W] or [H,W,C], as decode_mask gives";
    case HR_OBJECT_MASKS: return rank == 3 && levels <= 1 ? NULL : "[objects,H,W]";
    default: return rank && levels <= 2 ? NULL : "a row, a list or a text for each object";
    }
}

/* How the field followed last, even if it no longer does. NULL if it never has. */
static const hr_follower *last_follower(const hr_binder *binder, int slot)
{
    const hr_attribute *attribute;
    for (int i = 0; (attribute = hr_bind_attribute_at(binder, slot, i)); i++)
        if (hr_attribute_is_tie(attribute) && attribute->object) return attribute->object;
    return NULL;
}

static bool has_leader(const hr_binder *binder, int group)
{
    for (int i = 0, slot; group >= 0 && (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (hr_bind_led_group(binder, slot) == group) return true;
    return false;
}

static bool is_left_behind(const hr_binder *binder, int slot)
{
    int group;
    hr_bind_follower(binder, slot, &group);
    return last_follower(binder, slot) && !has_leader(binder, group);
}

/* `last` may be NULL. */
static hr_follower raw_follower(const follow_step *step, const hr_field *field,
                                hr_follower_role role, const hr_follower *last)
{
    hr_follower follower = {.role = role,
                            .is_raw = true,
                            .in_fractions = step->fractions,
                            .drawn_on = (hr_drawn_on)step->drawn_on};
    if (role == HR_CLASS_MASK && field->dtype != HR_BOOL) follower.fill = HR_MASK_FILL;
    if (last && last->role == role) {
        follower.raw_format = follower.box_format = last->box_format;
        if (last->is_raw) follower.in_fractions |= last->in_fractions;
        if (last->is_raw && !step->drawn_on) follower.drawn_on = last->drawn_on;
        follower.flip_pairs = last->flip_pairs;
        follower.fill = last->fill;
    }
    if (role == HR_BOXES && step->box_format != AUTO_FORMAT)
        follower.raw_format = (hr_box_format)step->box_format;
    if (role == HR_KEYPOINTS) follower.raw_shape = step->keypoint_shape;
    return follower;
}

static hr_status name_field(follow_step *step, hr_binder *binder, const char *name,
                            hr_follower_role role, hr_error *err)
{
    int slot, group;
    hr_status status = hr_bind_find(binder, name, &slot, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, slot);
    const hr_follower *earlier = hr_bind_follower(binder, slot, &group);
    /* A glob for all fields of the objects matches their boxes too. */
    bool has_other_role = earlier && !earlier->changed_by && earlier->role != role;
    if (role == HR_PER_OBJECT && step->labels.count > 1 && has_other_role) return HR_OK;
    if (group == PENDING_GROUP) return hr_fail(err, HR_EINVAL, "names '%s' twice", name);
    step->resumes |= is_left_behind(binder, slot);
    if (earlier && earlier->role == role && !earlier->changed_by)
        return hr_bind_follow(binder, PENDING_GROUP, slot, *earlier, err);
    if (earlier && !earlier->changed_by)
        return hr_fail(err, HR_EINVAL,
                       "'%s' follows an image as something else; put unfollow(%s) before this step",
                       name, name);
    const char *wanted = wanted_form(step, field, role);
    if (wanted)
        return hr_fail(err, HR_EINVAL, "needs %s, but has %s", wanted, hr_field_text(field).text);
    const hr_follower *last = last_follower(binder, slot);
    step->takes_raw = true;
    step->takes_points |= role == HR_BOXES || role == HR_KEYPOINTS;
    /* Steps of its own may have moved a mask as its image was. */
    step->takes_stored |=
        role != HR_PER_OBJECT && (!last || last->is_raw) && !hr_image_has_moved(binder, slot);
    return hr_bind_follow(binder, PENDING_GROUP, slot, raw_follower(step, field, role, last), err);
}

static hr_status name_fields(follow_step *step, hr_binder *binder, hr_error *err)
{
    /* Labels come last, since they pass over what has another role. */
    const struct {
        hr_strings names;
        hr_follower_role role;
    } named[] = {{step->boxes, HR_BOXES},
                 {step->keypoints, HR_KEYPOINTS},
                 {step->mask, HR_CLASS_MASK},
                 {step->masks, HR_OBJECT_MASKS},
                 {step->labels, HR_PER_OBJECT}};
    hr_status status = HR_OK;
    for (size_t k = 0; k < HR_COUNT(named); k++)
        for (size_t i = 0; !status && i < named[k].names.count; i++)
            status = name_field(step, binder, named[k].names.items[i], named[k].role, err);
    if (status) return status;
    if (step->fractions && !step->takes_points)
        return hr_fail(err, HR_EINVAL,
                       "fractions says how to read boxes or keypoints that do not follow yet, but "
                       "this step names none; to get fractions out, leave it out and end the chain "
                       "with to_fractions");
    if (step->drawn_on && !step->takes_raw)
        return hr_fail(err, HR_EINVAL,
                       "drawn_on says how to read fields that do not follow yet, but this step "
                       "names none; those that follow are in pixels of the decoded image already, "
                       "so give it to the format or to the first follow");
    return HR_OK;
}

/* ---- The image's group ---- */

static hr_status check_image(follow_step *step, hr_binder *binder, hr_error *err)
{
    hr_image_step *base = &step->base;
    if (hr_image_has_moved(binder, base->input) && (step->takes_stored || step->drawn_on))
        return hr_fail(err, HR_EINVAL,
                       "an earlier step has moved the pixels of '%s', so put this one right after "
                       "the decoder",
                       base->field.name);
    if (!step->drawn_on && !step->takes_stored) return HR_OK;
    /* Without drawn_on, only the note on a photo's orientation needs the transform. */
    hr_transform_query query;
    hr_status status = hr_bind_transform(binder, base->input, &query, step->drawn_on ? err : NULL);
    if (!status && !query.untouched) base->transform_slot = query.slot;
    return step->drawn_on ? status : HR_OK;
}

/* The image that a field was last carried with. -1 if there is none, or if a step has changed the
 * field since, which may have moved it by hand. */
static int last_companion(const hr_binder *binder, int slot)
{
    hr_earlier_step step;
    for (int back = 0; hr_bind_earlier(binder, back, &step); back++) {
        if (slot < step.first_output || slot >= step.first_output + step.output_count) continue;
        if (step.parser->parse == hr_image_parse)
            return slot == step.first_output ? -1 : step.first_output;
        if (!hr_step_only_copies(step.parser, step.output_count)) break;
        slot = step.input;
    }
    return -1;
}

static hr_status check_places(const hr_image_step *base, const hr_binder *binder, hr_error *err)
{
    for (int index = 0, slot; (slot = hr_bind_next_follower(binder, PENDING_GROUP, &index)) >= 0;) {
        int companion = last_companion(binder, slot);
        if (hr_bind_follower(binder, slot, NULL)->role == HR_PER_OBJECT || companion < 0 ||
            !hr_images_have_parted(binder, companion, base->input))
            continue;
        return hr_fail(err, HR_EINVAL,
                       "earlier steps have moved '%s' and '%s' apart; put this one before them",
                       base->field.name, hr_bind_field(binder, slot)->name);
    }
    return HR_OK;
}

/* One of several views starts a group of its own. */
static hr_status choose_group(hr_binder *binder, int image, int *group, hr_error *err)
{
    *group = hr_bind_led_group(binder, image);
    for (int i = 0, slot; *group >= 0 && (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (hr_bind_led_group(binder, slot) == *group) *group = -1;
    return *group < 0 ? hr_bind_lead(binder, image, group, err) : HR_OK;
}

static hr_status check_fill(const hr_field *mask, double fill, hr_error *err)
{
    uint8_t item[8];
    if (hr_store_fitting_number(mask->dtype, fill, item)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s cannot hold a mask_fill of %g; give another, or cast it",
                   hr_field_text(mask).text, fill);
}

/* Some options hold for all of the image's followers, whoever has named them. */
static hr_status join_group(const follow_step *step, hr_binder *binder, int from, int group,
                            hr_error *err)
{
    hr_status status = HR_OK;
    for (int index = 0, slot;
         !status && (slot = hr_bind_next_follower(binder, from, &index)) >= 0;) {
        hr_follower follower = *hr_bind_follower(binder, slot, NULL);
        if (follower.role == HR_BOXES && step->box_format != AUTO_FORMAT)
            follower.box_format = (hr_box_format)step->box_format;
        if (follower.role == HR_KEYPOINTS && step->flip_pairs.items)
            follower.flip_pairs = step->flip_pairs;
        if (follower.role == HR_CLASS_MASK && step->mask_fill.count)
            follower.fill = step->mask_fill.items[0];
        if (follower.role == HR_CLASS_MASK)
            status = check_fill(hr_bind_field(binder, slot), follower.fill, err);
        if (!status) status = hr_bind_follow(binder, group, slot, follower, err);
    }
    return status;
}

static void note_left_behind(const hr_binder *binder)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (is_left_behind(binder, slot) && last_follower(binder, slot)->role != HR_UNCHANGED)
            hr_note(hr_bind_settings(binder)->notes,
                    "other fields follow their image again after unfollow, but '%s' stays as it "
                    "is; name it in follow too, or remove it with select",
                    hr_bind_field(binder, slot)->name);
}

static hr_status bind_follow(void *state, hr_binder *binder, hr_error *err)
{
    follow_step *step = state;
    hr_image_step *base = &step->base;
    int group;
    base->passes = base->takes_rasters = true;
    hr_status status = check_options(step, hr_bind_arena(binder), err);
    /* A mask that has been named is not taken for the image. */
    if (!status) status = name_fields(step, binder, err);
    if (!status) status = hr_image_bind_input(base, binder, err);
    if (!status) status = check_image(step, binder, err);
    if (!status) status = check_places(base, binder, err);
    if (!status) status = choose_group(binder, base->input, &group, err);
    if (!status) status = join_group(step, binder, group, group, err);
    if (!status) status = join_group(step, binder, PENDING_GROUP, group, err);
    if (status) return status;
    if (hr_bind_next_follower(binder, group, &(int){0}) < 0)
        return hr_fail(err, HR_EINVAL,
                       "nothing follows '%s'; name fields with boxes=, keypoints=, mask= or masks=",
                       base->field.name);
    status = hr_image_bind_output(base, binder, hr_image_input_size(base), err);
    if (!status && step->resumes) note_left_behind(binder);
    return status;
}

const hr_parser hr_parser_follow = {
    .name = "follow",
    .help =
        "After a decoder: makes boxes, keypoints and masks follow the image through all geometry",
    .options = options,
    .bind = bind_follow,
    HR_IMAGE_PARSER(follow_step),
};

/* ---- unfollow ---- */

static hr_status bind_unfollow(void *state, hr_binder *binder, hr_error *err)
{
    const hr_strings *names = state;
    hr_status status = HR_OK;
    int slot;
    for (int i = 0; !status && !names->count && (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        status = hr_bind_untie(binder, slot, err);
    for (size_t i = 0; !status && i < names->count; i++) {
        status = hr_bind_find(binder, names->items[i], &slot, err);
        if (!status) status = hr_bind_untie(binder, slot, err);
    }
    return status;
}

static const hr_option unfollow_options[] = {
    {.name = "names",
     .help = "Targets, or views of their image; all fields if none is named",
     .type = HR_OPT_STRINGS,
     .flags = HR_POSITIONAL | HR_VARIADIC | HR_NAMES_FIELDS},
    {0},
};

const hr_parser hr_parser_unfollow = {
    .name = "unfollow",
    .help = "Leaves targets as they are from here on, whatever later steps do to their image",
    .options = unfollow_options,
    .state_size = sizeof(hr_strings),
    .bind = bind_unfollow,
};
