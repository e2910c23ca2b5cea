/* What is kept of COCO's JSON files. They are read in one pass, in which a key may come anywhere,
 * so ids are looked up only afterwards. Each file's images and annotations follow the last one's.
 */
#pragma once

#include "core/base/string_table.h"
#include "io/text/json_tape.h"
#include "readers/annotations/annotated_set.h"

/* An id that is text has its number in `text_ids` added to INT64_MIN, and so lies below this. */
#define HR_COCO_LEAST_ID (INT64_MIN / 2)

typedef struct hr_coco_image {
    int64_t id;
    int64_t size[2];       /* the height and the width, or 0 */
    const char *name;      /* NULL if it has none */
    const char *problem;   /* NULL unless it is bad */
    uint32_t first, count; /* of its annotations in `order` */
} hr_coco_image;

typedef struct hr_coco_annotation {
    int64_t image;    /* its id; once linked, its place in `images`, or -1 if it is left out */
    int64_t category; /* its id; once linked, the label */
    float box[4];     /* x1, y1, x2, y2 */
    /* Its keypoints, and then the body of its outline. Or its caption, or the text of its problem.
     */
    const uint8_t *details;
    uint32_t size; /* of that body or caption */
    uint16_t points;
    uint8_t outline_kind;
    bool is_crowd : 1, is_caption : 1, is_bad : 1;
} hr_coco_annotation;

typedef struct hr_coco_category {
    int64_t id;
    const char *name;
    hr_strings keypoints;
} hr_coco_category;

typedef struct hr_coco_file {
    const char *path;
    size_t first_image, images, first_annotation, annotations;
} hr_coco_file;

/* Zeroed, but for `set`, is empty. Texts and details lie in the set's arena. */
typedef struct hr_coco_tables {
    hr_annotated_set *set;
    hr_buf images, annotations, categories;
    hr_buf order; /* of uint32_t: the annotations that are kept, image by image */
    hr_string_table text_ids;
    hr_buf scratch;
    uint8_t *spare; /* of the arena, for details */
    size_t spare_size;
    size_t captions, outlines; /* the annotations that have one */
    int64_t most_points;
    uint64_t version; /* of the files */
} hr_coco_tables;

static inline hr_coco_image *hr_coco_images(const hr_coco_tables *tables)
{
    return HR_BUF_ITEMS(tables->images, hr_coco_image);
}

static inline hr_coco_annotation *hr_coco_annotations(const hr_coco_tables *tables)
{
    return HR_BUF_ITEMS(tables->annotations, hr_coco_annotation);
}

static inline size_t hr_coco_keypoint_bytes(const hr_coco_annotation *annotation)
{
    return (size_t)annotation->points * 3 * sizeof(float);
}

static inline hr_bytes hr_coco_outline_body(const hr_coco_annotation *annotation)
{
    return (hr_bytes){annotation->details + hr_coco_keypoint_bytes(annotation), annotation->size};
}

/* Appends what the file at `file->path` has, and says where. */
hr_status hr_coco_read_file(hr_coco_tables *tables, hr_coco_file *file, const char *encoding,
                            hr_error *err);

/* Gives each of a file's images its annotations or a problem, and notes what looks wrong. The
 * categories are sorted by now, and `labels` has one for each. */
hr_status hr_coco_link(hr_coco_tables *tables, const hr_coco_file *file, const int64_t *labels,
                       hr_buf *notes, hr_error *err);

/* Adds an entry for each of a file's images. `root` is the option's value, or NULL. */
hr_status hr_coco_add_entries(hr_coco_tables *tables, const hr_coco_file *file, const char *root,
                              hr_buf *notes, hr_error *err);

/* Pairs the keypoints whose names differ only in left and right. If none do, `pairs` stays as it
 * is. */
hr_status hr_coco_flip_pairs(hr_strings names, hr_arena *arena, hr_ints *pairs, hr_error *err);
