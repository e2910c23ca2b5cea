#include "parsers/sheet/marks.h"

#include "core/step/binder.h"
#include "core/step/followers.h"
#include "parsers/image/step.h"
#include "parsers/image/targets/points.h"
#include "parsers/sheet/titles.h"

#include <math.h>

#define MASK_PERCENT 35
#define HATCH_PITCH 6
/* Of a cell whose lines and points are thicker. */
#define LARGE_SIDE 300
#define LEFT_COLOUR 0x00E0FFu
#define RIGHT_COLOUR 0xFF9000u

/* One field of the sample that is drawn, or that names what is. */
typedef struct mark {
    hr_follower follower;
    hr_tensor value;
} mark;

typedef struct scene {
    const hr_subject *subject;
    const hr_sheet_cell *cell;
    int line; /* its width */
    mark *marks;
    int count;
    const hr_tensor *labels; /* of the objects, or NULL */
    hr_strings names;        /* of those labels */
    bool has_boxes;
} scene;

/* ---- Which fields are drawn ---- */

/* A step that may have given the numbers of such a follower another meaning, or NULL. Steps that
 * only carry a follower make it as a side output. */
static const char *changer_of(const hr_binder *binder, hr_follower_role role)
{
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++) {
        for (int i = 0; !step->parser->keeps_meaning && i < hr_step_own_outputs(step); i++) {
            const hr_follower *made = hr_bind_follower(binder, step->first_output + i, NULL);
            if (made && made->role == role && !made->is_raw) return step->parser->name;
        }
    }
    return NULL;
}

bool hr_is_decoded_mask(const hr_binder *binder, int slot)
{
    return hr_bind_attribute(binder, slot, HR_MASK_ATTRIBUTE) != NULL;
}

/* False if the field is nothing to draw on this subject. A decoded mask need not follow it. */
static bool find_follower(const hr_subject *subject, const char *name, hr_follower *found)
{
    const hr_binder *binder = subject->request->binder;
    int slot, group;
    if (hr_binder_find(binder, name, &slot, NULL) || slot == subject->slot) return false;
    const hr_follower *follower = hr_bind_follower(binder, slot, &group);
    if (!follower) {
        *found = (hr_follower){.role = HR_CLASS_MASK, .fill = HR_MASK_FILL};
        return hr_is_decoded_mask(binder, slot) && !hr_bind_has_followed(binder, slot);
    }
    *found = *follower;
    if (group != hr_bind_led_group(binder, subject->slot) || follower->is_raw) return false;
    bool is_points = follower->role == HR_BOXES || follower->role == HR_KEYPOINTS;
    const char *changer =
        is_points && follower->changed_by ? changer_of(binder, follower->role) : NULL;
    if (changer)
        hr_note(binder->settings->notes,
                "the picture leaves out '%s', since %s has changed it; draw it without that step",
                name, changer);
    return !changer && follower->role <= HR_OBJECT_MASKS;
}

bool hr_has_marks(const hr_subject *subject)
{
    hr_follower follower;
    for (int field = 0; field < subject->batch->field_count; field++)
        if (find_follower(subject, subject->batch->names[field], &follower)) return true;
    return subject->request->titles && hr_label_of_whole(subject);
}

static bool has_sides(const int64_t *sides, hr_size size)
{
    return sides[0] == size.height && sides[1] == size.width;
}

/* Later steps may have given it any shape. */
static bool has_form_of_role(const mark *item, hr_size size)
{
    const hr_tensor *value = &item->value;
    int rank = value->rank;
    switch (item->follower.role) {
    case HR_BOXES: return rank == 2 && value->shape[1] == 4;
    case HR_KEYPOINTS: return (rank == 2 || rank == 3) && value->shape[rank - 1] == 3;
    case HR_OBJECT_MASKS: return rank == 3 && has_sides(value->shape + 1, size);
    case HR_CLASS_MASK: return (rank == 2 || rank == 3) && has_sides(value->shape, size);
    default:
        return rank == 1 &&
               (value->lod_levels < 2 || (value->lod_levels == 2 && value->dtype == HR_UINT8));
    }
}

static hr_status find_marks(scene *self, hr_arena *arena, hr_error *err)
{
    const hr_subject *subject = self->subject;
    const hr_batch *batch = subject->batch;
    self->marks = hr_arena_calloc(arena, (size_t)batch->field_count, sizeof *self->marks);
    if (!self->marks) return hr_no_memory(err);
    for (int field = 0; field < batch->field_count; field++) {
        mark *item = &self->marks[self->count];
        const char *name = batch->names[field];
        if (!find_follower(subject, name, &item->follower)) continue;
        hr_status rc =
            hr_tensor_sample(&batch->tensors[field], subject->row, arena, &item->value, err);
        if (rc) return rc;
        hr_follower_role role = item->follower.role;
        if (has_form_of_role(item, subject->size)) {
            self->count++;
            self->has_boxes |= role == HR_BOXES;
            if (role == HR_PER_OBJECT && (!self->labels || strcmp(name, "labels") == 0))
                self->labels = &item->value;
        } else if (role != HR_PER_OBJECT) {
            hr_note(subject->request->binder->settings->notes,
                    "the picture leaves out '%s', whose shape does not fit the image", name);
        }
    }
    /* The reader has one list of names, which is that of `label` where there is one. */
    if (!hr_label_of_whole(subject) && !changer_of(subject->request->binder, HR_PER_OBJECT))
        self->names = subject->request->classes;
    return HR_OK;
}

/* ---- Names ---- */

static hr_tag tag_of_number(double label, hr_strings names)
{
    if (fabs(label) < 0x1p63 && label == floor(label))
        return hr_tag_of_label((int64_t)label, names);
    return (hr_tag){.colour = hr_colour_of(0)};
}

/* Objects without labels get a colour each. */
static hr_tag tag_of_object(const scene *self, int64_t object)
{
    const hr_tensor *labels = self->labels;
    if (labels && labels->lod_levels == 2 && (size_t)object + 1 < labels->lod[1].count) {
        const int64_t *ends = labels->lod[1].items + object;
        if (ends[0] < ends[1])
            return hr_tag_of_text(
                (hr_bytes){(const uint8_t *)labels->data + ends[0], (size_t)(ends[1] - ends[0])});
    } else if (labels && labels->lod_levels < 2 && object < labels->shape[0]) {
        return tag_of_number(hr_number_at(labels, (size_t)object), self->names);
    }
    return (hr_tag){.colour = hr_colour_of((uint64_t)object)};
}

/* ---- Masks ---- */

/* One [H,W] or [H,W,C] of a field. */
typedef struct plane {
    const hr_tensor *value;
    size_t start, bands;
} plane;

/* The bands of a colour make one number. */
static uint32_t add_band(uint32_t value, double band)
{
    return value * 257 + (fabs(band) < 0x1p62 ? (uint32_t)llround(band) : 0);
}

/* Outside the cell, it is that of the nearest pixel inside. */
static uint32_t class_at(const scene *self, plane mask, int x, int y)
{
    hr_size size = self->subject->size;
    size_t column = (size_t)HR_MIN((HR_MAX(x, 0) + 0.5) * self->cell->step, size.width - 1);
    size_t row = (size_t)HR_MIN((HR_MAX(y, 0) + 0.5) * self->cell->step, size.height - 1);
    size_t at = mask.start + (row * (size_t)size.width + column) * mask.bands;
    uint32_t value = 0;
    for (size_t band = 0; band < mask.bands; band++)
        value = add_band(value, hr_number_at(mask.value, at + band));
    return value;
}

static int cover_at(const scene *self, plane mask, int x, int y, uint32_t value)
{
    bool is_inside =
        class_at(self, mask, x - 1, y) == value && class_at(self, mask, x + 1, y) == value &&
        class_at(self, mask, x, y - 1) == value && class_at(self, mask, x, y + 1) == value;
    return is_inside ? MASK_PERCENT : 100;
}

static void draw_object_masks(const scene *self, const mark *item)
{
    hr_canvas canvas = self->cell->canvas;
    size_t area = (size_t)item->value.shape[1] * (size_t)item->value.shape[2];
    for (int64_t object = 0; object < item->value.shape[0]; object++) {
        plane mask = {&item->value, (size_t)object * area, 1};
        hr_rgb colour = tag_of_object(self, object).colour;
        for (int y = 0; y < canvas.size.height; y++) {
            for (int x = 0; x < canvas.size.width; x++) {
                uint32_t value = class_at(self, mask, x, y);
                if (value) hr_canvas_tint(canvas, x, y, colour, cover_at(self, mask, x, y, value));
            }
        }
    }
}

/* A mask that is made of outlines has each label plus 1, so that 0 can be the background. */
static bool counts_from_one(const hr_binder *binder)
{
    for (int slot = 0; slot < binder->slot_count; slot++) {
        const hr_follower *follower = hr_bind_follower(binder, slot, NULL);
        if (follower && follower->is_outlines && follower->role == HR_CLASS_MASK) return true;
    }
    return false;
}

/* A class's tag goes on the middle of the first of its longest runs within a row. */
typedef struct run {
    int x, y, length;
} run;

static void tag_classes(const scene *self, plane mask, uint32_t fill, bool from_one)
{
    hr_canvas canvas = self->cell->canvas;
    run longest[256] = {0};
    for (int y = 0; y < canvas.size.height; y++) {
        for (int x = 0, end; x < canvas.size.width; x = end) {
            uint32_t value = class_at(self, mask, x, y);
            for (end = x + 1; end < canvas.size.width && class_at(self, mask, end, y) == value;)
                end++;
            if (value < HR_COUNT(longest) && end - x > longest[value].length)
                longest[value] = (run){(x + end) / 2, y, end - x};
        }
    }
    for (uint32_t value = 1; value < HR_COUNT(longest); value++) {
        if (value == fill || !longest[value].length) continue;
        hr_tag tag = hr_tag_of_label(value - from_one, from_one ? self->names : (hr_strings){0});
        hr_tag_draw(canvas, longest[value].x, longest[value].y, &tag);
    }
}

static void draw_class_mask(const scene *self, const mark *item)
{
    hr_canvas canvas = self->cell->canvas;
    plane mask = {&item->value, 0, item->value.rank == 3 ? (size_t)item->value.shape[2] : 1};
    bool from_one = counts_from_one(self->subject->request->binder);
    uint32_t fill = 0;
    for (size_t band = 0; band < mask.bands; band++) fill = add_band(fill, item->follower.fill);
    for (int y = 0; y < canvas.size.height; y++) {
        for (int x = 0; x < canvas.size.width; x++) {
            uint32_t value = class_at(self, mask, x, y);
            if (value && value != fill)
                hr_canvas_tint(canvas, x, y, hr_colour_of(value - from_one),
                               cover_at(self, mask, x, y, value));
            else if (value && (x + y) % HATCH_PITCH < 2)
                hr_canvas_tint(canvas, x, y, (x + y) % HATCH_PITCH ? HR_BLACK : HR_WHITE, 50);
        }
    }
    if (!self->has_boxes && mask.bands == 1) tag_classes(self, mask, fill, from_one);
}

/* ---- Boxes and keypoints ---- */

/* False for a box that shows nowhere, such as padding. */
static bool place_box(const scene *self, const mark *item, int64_t object, int edges[4])
{
    hr_size size = self->cell->canvas.size;
    double box[4];
    for (size_t i = 0; i < 4; i++) box[i] = hr_number_at(&item->value, 4 * (size_t)object + i);
    hr_box_to_corners(item->follower.box_format, box);
    for (int axis = 0; axis < 2; axis++) {
        double side = axis ? size.height : size.width;
        double first = box[axis] / self->cell->step, end = box[axis + 2] / self->cell->step;
        if (!(first < end && end > 0 && first < side)) return false;
        edges[axis] = (int)HR_MIN(HR_MAX(first, 0) + 0.5, side - 1);
        edges[axis + 2] = HR_MAX((int)(HR_MIN(end, side) + 0.5), edges[axis] + 1);
    }
    return true;
}

static void draw_boxes(const scene *self, const mark *item)
{
    int at[4];
    for (int64_t object = 0; object < item->value.shape[0]; object++)
        if (place_box(self, item, object, at))
            hr_canvas_frame(self->cell->canvas, at[0], at[1],
                            (hr_size){at[2] - at[0], at[3] - at[1]}, self->line,
                            tag_of_object(self, object).colour);
}

static void tag_boxes(const scene *self, const mark *item)
{
    int at[4];
    for (int64_t object = 0; object < item->value.shape[0]; object++) {
        hr_tag tag = tag_of_object(self, object);
        if (place_box(self, item, object, at))
            hr_tag_draw(self->cell->canvas, at[0], at[1] - HR_TAG_HEIGHT, &tag);
    }
}

static hr_rgb colour_of_side(hr_ints flip_pairs, int64_t point)
{
    for (size_t i = 0; i < flip_pairs.count; i++)
        if (flip_pairs.items[i] == point) return i % 2 ? RIGHT_COLOUR : LEFT_COLOUR;
    return HR_WHITE;
}

static void draw_keypoints(const scene *self, const mark *item)
{
    const hr_tensor *points = &item->value;
    hr_canvas canvas = self->cell->canvas;
    int64_t each = points->shape[points->rank - 2];
    int64_t count = points->rank == 3 ? points->shape[0] * each : each;
    for (int64_t i = 0; i < count; i++) {
        double x = hr_number_at(points, 3 * (size_t)i) / self->cell->step;
        double y = hr_number_at(points, 3 * (size_t)i + 1) / self->cell->step;
        double visibility = hr_number_at(points, 3 * (size_t)i + 2);
        bool is_inside = x >= 0 && x <= canvas.size.width && y >= 0 && y <= canvas.size.height;
        if (!(visibility > 0 && is_inside)) continue;
        hr_rgb colour = colour_of_side(item->follower.flip_pairs, i % each);
        hr_canvas_disc(canvas, (int)x, (int)y, self->line + 1, HR_BLACK);
        hr_canvas_disc(canvas, (int)x, (int)y, self->line, colour);
    }
}

hr_status hr_marks_draw(const hr_subject *subject, const hr_sheet_cell *cell, hr_arena *arena,
                        hr_error *err)
{
    /* The smallest come last, so that nothing covers them. */
    static const struct {
        hr_follower_role role;
        void (*draw)(const scene *self, const mark *item);
    } layers[] = {
        {HR_CLASS_MASK, draw_class_mask}, {HR_OBJECT_MASKS, draw_object_masks},
        {HR_BOXES, draw_boxes},           {HR_BOXES, tag_boxes},
        {HR_KEYPOINTS, draw_keypoints},
    };
    bool is_large = HR_MAX(cell->canvas.size.width, cell->canvas.size.height) >= LARGE_SIDE;
    scene self = {.subject = subject, .cell = cell, .line = is_large ? 2 : 1};
    hr_status rc = find_marks(&self, arena, err);
    if (rc) return rc;
    for (size_t layer = 0; layer < HR_COUNT(layers); layer++)
        for (const mark *item = self.marks; item < self.marks + self.count; item++)
            if (item->follower.role == layers[layer].role) layers[layer].draw(&self, item);

    const hr_tensor *label = subject->request->titles ? hr_label_of_whole(subject) : NULL;
    if (label) {
        hr_tag tag =
            tag_of_number(hr_number_at(label, (size_t)subject->row), subject->request->classes);
        hr_tag_draw(cell->canvas, 0, cell->canvas.size.height, &tag);
    }
    return HR_OK;
}
