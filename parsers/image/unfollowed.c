#include "parsers/image/unfollowed.h"

#include "parsers/image/step.h"

static const char *const box_names[] = {"bbox", "bboxes", "box", "boxes", NULL};
static const char *const object_names[] = {"area",        "areas",        "categories", "category",
                                           "category_id", "category_ids", "class",      "class_id",
                                           "class_ids",   "class_labels", "classes",    "iscrowd",
                                           "label",       "labels",       NULL};

/* The length of "objects." in "objects.bbox". */
static size_t parent_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot + 1 - name) : 0;
}

static bool is_named_as(const char *name, const char *const *usual)
{
    for (; *usual; usual++)
        if (strcmp(name + parent_length(name), *usual) == 0) return true;
    return false;
}

/* The first live field that follows in this role, or -1. */
static int find_follower(const hr_binder *binder, hr_follower_role role)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        const hr_follower *follower = hr_bind_follower(binder, slot, NULL);
        if (follower && follower->role == role) return slot;
    }
    return -1;
}

bool hr_sample_keeps_transform(const hr_binder *binder)
{
    return find_follower(binder, HR_TRANSFORM) >= 0;
}

/* What unfollow has untied is meant to stay. */
static bool is_unfollowed_list(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    return field->rank && !hr_field_is_bytes(field) && !hr_bind_has_followed(binder, slot);
}

static bool is_of_objects(const hr_field *field, const char *boxes)
{
    size_t parent = parent_length(boxes);
    if (parent) return strncmp(field->name, boxes, parent) == 0;
    return field->lod_levels && is_named_as(field->name, object_names);
}

static void note_object_fields(const hr_binder *binder, const char *boxes)
{
    const char *first = NULL;
    int count = 0;
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        const hr_field *field = hr_bind_field(binder, slot);
        if (!is_unfollowed_list(binder, slot) || !is_of_objects(field, boxes)) continue;
        if (!count++) first = field->name;
    }
    if (!first) return;
    size_t parent = parent_length(boxes);
    hr_note(hr_bind_settings(binder)->notes,
            "'%s' keeps all its rows when boxes of '%s' are dropped%s; name each field that has a "
            "row for each box in follow, as with labels=\"%.*s%s\", or remove it with select",
            first, boxes, count > 1 ? ", and it is not the only one" : "", (int)parent, boxes,
            parent ? "*" : first);
}

/* NULL if no image has been moved. */
static const char *moved_image(const hr_binder *binder)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++)
        if (hr_image_has_moved(binder, slot)) return hr_bind_field(binder, slot)->name;
    return NULL;
}

static void note_boxes(const hr_binder *binder)
{
    const char *image = moved_image(binder);
    for (int i = 0, slot; image && (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        const char *name = hr_bind_field(binder, slot)->name;
        if (is_unfollowed_list(binder, slot) && is_named_as(name, box_names))
            hr_note(hr_bind_settings(binder)->notes,
                    "the pixels of '%s' are moved, but '%s' stays as it is; if it holds boxes in "
                    "that image, put follow(boxes=\"%s\") with their box_format right after the "
                    "decoder, or else remove it with select",
                    image, name, name);
    }
}

void hr_note_unfollowed(const hr_binder *binder)
{
    int boxes = find_follower(binder, HR_BOXES);
    if (boxes >= 0)
        note_object_fields(binder, hr_bind_field(binder, boxes)->name);
    else if (!hr_sample_keeps_transform(binder))
        note_boxes(binder);
}
