/* Followers as a source or a table gives them: checked, and brought into the form of their role. */
#pragma once

#include "parsers/image/targets/masks.h"
#include "parsers/image/targets/targets.h"

/* The value of one follower. */
typedef struct hr_followed {
    const hr_follower *follower;
    const hr_field *field; /* of `slot` */
    int slot;              /* that would hold it now */
    hr_value value;        /* of all but masks; boxes, keypoints and a transform are its own copy */
    hr_masks masks;
} hr_followed;

static inline bool hr_role_is_mask(hr_follower_role role)
{
    return role == HR_CLASS_MASK || role == HR_OBJECT_MASKS;
}

/* Where raw followers lie. */
typedef struct hr_raw_frame {
    hr_size size;
    hr_image_transform way; /* from there to the image as it is; its `log` has those moves */
} hr_raw_frame;

/* `stated` is a value of the role HR_STATED_SIZE, or NULL. HR_EDATA if the image has another size.
 */
hr_status hr_raw_frame_find(hr_raw_frame *frame, const hr_image_transform *image,
                            hr_drawn_on drawn_on, const hr_value *stated, hr_move_log *log,
                            hr_notes *notes, hr_error *err);

/* Each converts `item->value`, which is of `item->field`, for an image of that size. */
hr_status hr_take_boxes(hr_followed *item, hr_size size, hr_notes *notes, hr_arena *arena,
                        hr_error *err);
hr_status hr_take_keypoints(hr_followed *item, hr_size size, hr_arena *arena, hr_error *err);
hr_status hr_take_masks(hr_followed *item, hr_size size, const hr_settings *settings,
                        hr_arena *arena, hr_error *err);
