/* What all image steps share. Each one absorbs the image step before it, so that the last of a run
 * does the work of all on one hr_picture. */
#pragma once

#include "core/step/parser.h"
#include "parsers/image/picture.h"
#include "parsers/image/targets/targets.h"

/* Of a field whose pixels are classes. It has no value. */
#define HR_MASK_ATTRIBUTE "mask"

/* The state of an image step starts with this. */
typedef struct hr_image_step hr_image_step;
struct hr_image_step {
    /* The step's bind() sets one of these four, before it binds its output. */
    hr_status (*open)(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                      hr_error *err);
    hr_status (*change)(const hr_image_step *step, hr_rng *rng, hr_picture *picture, hr_error *err);
    const hr_float_format *conversion;
    bool planar; /* its bytes are [C,H,W], for a padder that has taken over its conversion */
    bool passes; /* it leaves the pixels as they are */

    /* It takes pixels of any type and any number of bands (rasters.h), as a step can that only
     * crops, pads, flips, transposes or resizes. Set it before the input is bound. */
    bool takes_rasters;

    /* Optional, with change(): runs in its place, for a step that reads other fields too. */
    hr_status (*change_by_fields)(const hr_image_step *step, hr_sample *sample, hr_rng *rng,
                                  hr_picture *picture, hr_error *err);

    /* Optional: refuses an input of that size, whether or not change() then runs. */
    hr_status (*check_size)(const hr_image_step *step, hr_size size, hr_error *err);

    /* It moves no pixel and takes up no target, so targets need not go through it. */
    bool stays_in_place;

    /* change() runs with the probability `chance`. Frozen: that draw comes before the step's own,
     * and is made whenever this is set, even at a chance of 1. */
    bool optional;
    double chance;
    const char *sync;
    int rng_id;

    /* Its draws decide where pixels go. Two such steps move them alike if they have the same
     * `rng_id`, `chance` and `move_options`. */
    bool moves_at_random;
    double move_options[4];

    /* For a step that cuts, pads or resizes: the rectangle of an input of `*size` that its output
     * shows, which is the middle one if it draws the place. `*size` becomes the output's. Only
     * notes depend on this. */
    hr_rect (*shown)(const hr_image_step *step, hr_size *size);

    /* Its pixels are classes. hr_image_bind_input() sets it, and a step that blends them clears it
     * before it binds its output. */
    bool is_mask;

    const hr_image_step *absorbed;
    int input, output; /* slots */
    hr_field field;    /* of the output; hr_image_bind_input() sets it to the input's */
    int channels;
    hr_image_kernels kernels;

    /* Set by hr_image_bind_output(). */
    hr_carriage carriage;
    bool has_targets; /* it or a step that it absorbed carries some */

    /* Set by hr_bind_transform(). */
    bool publishes;     /* its output's companion is the transform */
    int transform_slot; /* whose companion is its input's transform; -1 if that input is as stored
                         */
};

/* Whether all image steps take it: uint8 [H,W,3], [H,W,1] or [H,W]. */
bool hr_field_is_image(const hr_field *field);
/* Whether those with `takes_rasters` do: [H,W,C] or [H,W], of any type. */
bool hr_field_has_pixels(const hr_field *field);
/* Whether image steps have made it as pixels that only those take. */
bool hr_image_is_raster(const hr_binder *binder, int slot);

/* A step with several inputs is taken to go on with the field that had its output's name. This is
 * the last such slot before `end`, or -1. */
int hr_image_namesake(const hr_binder *binder, int slot, int end);
/* Whether a step has moved the field's pixels since they were decoded or read. */
bool hr_image_has_moved(const hr_binder *binder, int slot);
/* Whether a step is known to have moved one of two images, and not the other. */
bool hr_images_have_parted(const hr_binder *binder, int slot, int other);

/* Takes an image as the step's input, and fuses with the step that made it. */
hr_status hr_image_bind_input(hr_image_step *step, hr_binder *binder, hr_error *err);
/* The second half of that, for a step that has set its `input` itself. */
hr_status hr_image_take_input(hr_image_step *step, hr_binder *binder, hr_error *err);
/* The size of that input. */
hr_size hr_image_input_size(const hr_image_step *step);
hr_status hr_image_bind_output(hr_image_step *step, hr_binder *binder, hr_size size, hr_error *err);

/* Both of those, for a step that keeps the size. */
hr_status hr_image_bind_same_size(hr_image_step *step, hr_binder *binder, hr_error *err);
/* Sets the `rng_id` of a step with HR_SYNC_OPTION: those of one `kind` and one name share theirs.
 */
void hr_image_bind_synced(hr_image_step *step, hr_binder *binder, const char *kind);

/* Settles the value of HR_INTERPOLATION_OPTION, once the input is bound. */
void hr_image_bind_interpolation(hr_image_step *step, hr_binder *binder, int *interpolation);
/* The filter for one sample, from that value. Frozen: only `random` draws, after all else. */
hr_interpolation hr_draw_interpolation(int interpolation, hr_rng *rng);

/* shown() for a step that keeps a rectangle of its output's size. */
hr_rect hr_image_middle_shown(const hr_image_step *step, hr_size *size);

/* For an option that has one value, or one per channel. */
hr_status hr_image_check_count(const char *name, size_t count, int channels, hr_error *err);
/* From an option that is a side, or [height, width]. */
hr_status hr_image_size_option(hr_ints option, hr_size *size, hr_error *err);

#define HR_SIZE_OPTION(state_type, text)                                     \
    {                                                                        \
        .name = "size", .help = (text), .type = HR_OPT_INTS,                 \
        .offset = offsetof(state_type, size_option), .min = 1, .max = 65535, \
        .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC                   \
    }

#define HR_CHANCE_OPTION(fallback)                                                        \
    {                                                                                     \
        .name = "p", .help = "The probability of doing it", .type = HR_OPT_FLOAT,         \
        .offset = offsetof(hr_image_step, chance), .def = (fallback), .min = 0, .max = 1, \
        .flags = HR_POSITIONAL                                                            \
    }
#define HR_SYNC_OPTION                                                                             \
    {                                                                                              \
        .name = "sync", .help = "Any name: uses of this step that share it make the same choices", \
        .type = HR_OPT_STRING, .offset = offsetof(hr_image_step, sync)                             \
    }

/* In the order of hr_interpolation, and then two more. */
#define HR_INTERPOLATION_CHOICES "bilinear|bicubic|nearest|auto|random"
enum { HR_AUTO_INTERPOLATION = HR_NEAREST + 1, HR_RANDOM_INTERPOLATION };
#define HR_INTERPOLATION_OPTION(state_type)                                                  \
    {                                                                                        \
        .name = "interpolation",                                                             \
        .help = "The filter; all but nearest are antialiased. auto is bilinear, or nearest " \
                "for a mask; random is bilinear or bicubic, by sample",                      \
        .type = HR_OPT_CHOICE, .offset = offsetof(state_type, interpolation), .def = "auto", \
        .choices = HR_INTERPOLATION_CHOICES                                                  \
    }

/* For a step that needs several pictures: the one that it gets for `sample`, with its targets begun
 * if it carries any. */
hr_status hr_image_open_input(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                              hr_error *err);
/* What `picture` must be before that. */
hr_status hr_image_new_picture(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                               hr_error *err);

hr_status hr_image_parse(const void *state, void *local, hr_sample *sample, hr_error *err);
void hr_image_review(const void *state, const hr_binder *binder);

/* The fields of hr_parser that are the same for every image step. */
#define HR_IMAGE_PARSER(state_type) \
    .state_size = sizeof(state_type), .parse = hr_image_parse, .review = hr_image_review
