/* Fields that describe places in another field, as boxes do in an image. That other one leads them,
 * and together they are a group. The tie is an attribute, so it survives renaming, a cache and a
 * mixture, and a follower that is removed is simply gone.
 *
 * A step that takes a leader must carry the followers along, unless it moves no element. The binder
 * refuses any other. A follower that another step changes can no longer be carried. */
#pragma once

#include "core/step/parser.h"

typedef enum hr_follower_role {
    HR_BOXES,        /* float32 [k,4] */
    HR_PER_OBJECT,   /* a row for each box, which is dropped with it */
    HR_KEYPOINTS,    /* float32 [k,K,3] of objects, or [K,3] of the image: x, y, visibility */
    HR_CLASS_MASK,   /* [H,W] or [H,W,C], of any type */
    HR_OBJECT_MASKS, /* ragged [k,H,W] */
    /* int64 [2]: the height and width that the annotations claim, or zeros. The first step that
     * carries the group checks it, and removes it. */
    HR_STATED_SIZE,
    HR_TRANSFORM, /* float32 [2,3] */
    HR_UNCHANGED  /* made by a fused step, and only handed on */
} hr_follower_role;

typedef enum hr_box_format { HR_XYXY, HR_XYWH, HR_CXCYWH, HR_YXYX } hr_box_format;
#define HR_BOX_FORMATS "xyxy|xywh|cxcywh|yxyx"

/* Which way up a photo with an EXIF orientation was when it was annotated. A stated size that fits
 * only one way overrules this. */
typedef enum hr_drawn_on {
    HR_DRAWN_ON_DECODED, /* as the decoder gives it; a guess, which is noted */
    HR_DRAWN_ON_STORED,
    HR_DRAWN_ON_UPRIGHT
} hr_drawn_on;
#define HR_DRAWN_ON_CHOICES "auto|stored|upright"

#define HR_MASK_FILL 255

typedef struct hr_follower {
    hr_follower_role role;
    hr_box_format box_format;
    hr_box_format raw_format; /* that they have until the next step carries them */
    double fill;              /* of a mask, where pixels are added */
    /* Of keypoints: the numbers of a left and a right one, pair after pair. `items` is NULL if they
     * are unknown. They must last as long as the chain. */
    hr_ints flip_pairs;
    const char *changed_by; /* the step since which it cannot be carried, or NULL */

    /* It is still as its source gave it. The first step that carries it checks it, and brings it
     * into the form of its role. The other members say more about such a field. */
    bool is_raw;
    bool in_fractions; /* of the image's sides */
    bool is_outlines;  /* core/step/outlines.h, which become `mask` or `masks` */
    hr_drawn_on drawn_on;
    hr_ints raw_shape; /* of one object's keypoints, if they come as a flat list */
} hr_follower;

/* Makes a field the only leader of a new group. A source may name the bytes of an encoded image. */
hr_status hr_bind_lead(hr_binder *binder, int slot, int *group, hr_error *err);
/* Copies `follower`. */
hr_status hr_bind_follow(hr_binder *binder, int group, int slot, hr_follower follower,
                         hr_error *err);
/* The field then neither leads nor follows. */
hr_status hr_bind_untie(hr_binder *binder, int slot, hr_error *err);

/* The group that a field leads, or -1. */
int hr_bind_led_group(const hr_binder *binder, int slot);
/* NULL if the field follows nothing. `group` may be NULL. */
const hr_follower *hr_bind_follower(const hr_binder *binder, int slot, int *group);
/* Whether it follows, or did before it was untied. */
bool hr_bind_has_followed(const hr_binder *binder, int slot);
/* The slot of the group's next follower among the sample's fields, or -1. `*index` starts at 0. */
int hr_bind_next_follower(const hr_binder *binder, int group, int *index);
/* Whether the attribute is part of a tie, on which the sources of a mixture must agree. */
bool hr_attribute_is_tie(const hr_attribute *attribute);

/* ---- For steps that carry followers ---- */

/* hr_bind_input(), which does not hesitate between a field and its followers. */
hr_status hr_bind_leading_input(hr_binder *binder, bool (*fits)(const hr_field *),
                                const char *wanted, int *slot, hr_error *err);
/* Says that this step has seen to the ties of a field that it takes. Its outputs get none unless it
 * gives them some, so a step that leaves the followers right for good need do no more. */
void hr_bind_carry(hr_binder *binder, int slot);
/* Makes a field another leader of the group. */
hr_status hr_bind_lead_group(hr_binder *binder, int slot, int group, hr_error *err);
/* An output after the step's own, in the place of `input`, or at the end if that is -1. `out=` does
 * not name it, and the next step does not take it for its input unasked. */
hr_status hr_bind_side_output(hr_binder *binder, int input, const hr_field *field, int *slot,
                              hr_error *err);
/* hr_bind_producer() for a step that would take over the side outputs too. */
void *hr_bind_leading_producer(hr_binder *binder, int slot, const hr_parser **parser);

/* Fails if places follow the field. The binder sees to that for a step that may move its elements,
 * which need call this only to say so before lesser faults. */
hr_status hr_bind_refuse_followers(const hr_binder *binder, int leader, hr_error *err);

/* Whether a step with so many outputs leaves the values of its input as they are: it only makes
 * copies of the field, or chooses samples by it. */
bool hr_step_only_copies(const hr_parser *parser, int output_count);

/* The binder calls this once a step is bound. */
hr_status hr_binder_check_followers(hr_binder *binder, hr_error *err);
