/* Sources with an image's file per record, and the objects in that image. */
#pragma once

#include "core/step/followers.h"
#include "core/step/outlines.h"
#include "readers/files/file_set.h"

#define HR_MAX_KEYPOINTS 4096

/* The choices of the option `masks`. */
enum { HR_NO_MASKS, HR_INSTANCE_MASKS, HR_SEMANTIC_MASK };

/* A class that `classes` leaves out, with its objects. */
#define HR_LEFT_OUT (-1)

/* The places of the fields after `data`, or 0 for those that the source lacks. */
typedef struct hr_annotation_fields {
    int image_id, boxes, labels, crowd, keypoints, outlines, captions, stated_size;
} hr_annotation_fields;

/* A reader's own struct starts with this one. */
typedef struct hr_annotated_set {
    hr_file_set set;
    int masks, drawn_on;
    bool keypoints, crowd;

    /* The reader sets these before hr_annotated_set_finish(). */
    bool in_fractions, has_captions, states_sizes;
    int64_t points;              /* of each object, with `keypoints` */
    hr_ints flip_pairs;          /* as for an hr_follower */
    const int64_t *category_ids; /* by label: the data set's own number; may be NULL */

    hr_annotation_fields at;
    hr_field fields[9];
} hr_annotated_set;

/* Entries for the readers' tables of options. */
#define HR_MASKS_OPTION                                                                            \
    {                                                                                              \
        .name = "masks",                                                                           \
        .help =                                                                                    \
            "Whether the decoded image gets `masks`, one for each object, or one semantic `mask`", \
        .type = HR_OPT_CHOICE, .offset = offsetof(hr_annotated_set, masks), .def = "false",        \
        .choices = "false|true|semantic"                                                           \
    }
#define HR_KEYPOINTS_OPTION                                                                        \
    {                                                                                              \
        .name = "keypoints", .help = "Add `keypoints`, float32 [k,points,3]: x, y and visibility", \
        .type = HR_OPT_BOOL, .offset = offsetof(hr_annotated_set, keypoints), .def = "false"       \
    }
#define HR_DRAWN_ON_OPTION(usual)                                                              \
    {                                                                                          \
        .name = "drawn_on",                                                                    \
        .help = "Which way up a photo with an EXIF orientation was when it was annotated",     \
        .type = HR_OPT_CHOICE, .offset = offsetof(hr_annotated_set, drawn_on), .def = (usual), \
        .choices = HR_DRAWN_ON_CHOICES                                                         \
    }

/* Where a sample's objects are written. Each is NULL if the source lacks the field. */
typedef struct hr_object_rows {
    float *boxes;     /* [k, 4] */
    int64_t *labels;  /* [k] */
    int64_t *crowd;   /* [k] */
    float *keypoints; /* [k, points, 3], zeroed */
    uint8_t *outlines;
} hr_object_rows;

/* Sets the source's classes: those `given`, or else the data set's own `names`. `*labels` becomes
 * the label of each of those, or HR_LEFT_OUT. `ids` are their numbers, or NULL for their places. */
hr_status hr_annotated_set_classes(hr_annotated_set *self, const hr_source_request *request,
                                   hr_strings names, const int64_t *ids, int64_t **labels,
                                   hr_error *err);
/* Sets the fields and the count, once all entries are there. */
hr_status hr_annotated_set_finish(hr_annotated_set *self, hr_error *err);

/* For read(). `slot` is that of `data`, and `outline_bytes` is what the outlines' bodies take. */
hr_status hr_annotated_set_rows(const hr_annotated_set *self, hr_sample *sample, int slot,
                                size_t objects, size_t outline_bytes, hr_object_rows *rows,
                                hr_error *err);
/* The value of a label in a semantic mask, in which 0 is the background and 255 is padding. */
#define HR_MAX_MASK_CLASSES 254
static inline uint8_t hr_mask_value(int64_t label)
{
    return (uint8_t)(label + 1);
}

/* For the readers' ops. */
hr_status hr_annotated_set_attributes(const hr_source *source, hr_binder *binder, int slot,
                                      hr_error *err);
void hr_annotated_set_locate(hr_source *source, const hr_record *record, bool as_key,
                             hr_location *location);
