/* An image's boxes, keypoints and masks on their way through a run of steps.
 *
 * Each step that moves pixels has new slots for them, beside its image. So any other step finds
 * them right, and the last of a fused run writes them. They take the moves that the picture's
 * transform has logged, at the end of each step and to that step's rounding, so fusing changes no
 * byte. */
#pragma once

#include "core/step/followers.h"
#include "parsers/image/targets/transform.h"

/* One field that a step carries. */
typedef struct hr_carried_field {
    hr_follower follower; /* of its input */
    int input;            /* -1 if the step itself makes it */
    int output;           /* -1 if the step removes it */
} hr_carried_field;

/* All that a step carries. */
typedef struct hr_carriage {
    hr_carried_field *fields;
    int count; /* 0 for a step that has nothing to carry */
    const hr_settings *settings;
} hr_carriage;

typedef struct hr_carriage_request {
    int input, output; /* the image's slots */
    hr_size size;      /* of the output */
    bool moves;        /* the step may move pixels, or is the first to know the image's size */
    const hr_carriage *absorbed; /* of the step that this one absorbs, or NULL */
} hr_carriage_request;

/* Once the image's output is bound: gives its followers their new slots. */
hr_status hr_carriage_bind(hr_carriage *carriage, hr_binder *binder, hr_carriage_request request,
                           hr_error *err);
/* Adds a field of the role HR_TRANSFORM, or for HR_UNCHANGED the stored size, to the followers of
 * `image`. Their values are those of the transform after this step. */
hr_status hr_carriage_add(hr_carriage *carriage, hr_binder *binder, int image,
                          const hr_field *field, hr_follower_role role, hr_error *err);

/* The values of one picture's followers. All of their memory is the arena's. */
typedef struct hr_targets hr_targets;

/* Before a step changes the picture: takes up what it carries, from `*targets` or else from the
 * sample, and has the transform log its moves. `*targets` is NULL at first. */
hr_status hr_targets_begin(hr_targets **targets, const hr_carriage *carriage,
                           const hr_sample *sample, hr_image_transform *transform, hr_arena *arena,
                           hr_error *err);
/* After it: applies the moves, and drops the objects that no longer show. */
hr_status hr_targets_end(hr_targets *targets, hr_error *err);
/* Sets the outputs of the step that began last. */
hr_status hr_targets_write(hr_targets *targets, hr_sample *sample, hr_error *err);

/* One of several pictures that become one. All of it lies within the whole. */
typedef struct hr_target_tile {
    hr_targets *targets; /* begun with the same carriage as the whole's, and not yet ended */
    int left, top;
} hr_target_tile;

/* Ends each tile, and makes `whole` hold the objects of all, in their order. `whole` may be one of
 * them, and its transform's output must have the size of the whole by the time that it ends. Later
 * tiles cover earlier ones in a mask of classes. A transform is that of the first tile. */
hr_status hr_targets_join(hr_targets *whole, const hr_target_tile *tiles, int count, hr_size size,
                          hr_error *err);
