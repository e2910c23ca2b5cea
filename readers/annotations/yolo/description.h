/* What a YOLO data set says about itself: in a YAML file, or in a list of its classes. */
#pragma once

#include "core/source/source.h"

#define HR_YOLO_MAX_YAML_BYTES (4 << 20)
#define HR_YOLO_MAX_YAML_DEPTH 32
#define HR_YOLO_MAX_CLASSES 1000000

/* Each is empty if it is not given. */
typedef struct hr_yolo_description {
    const char *path; /* NULL if there is no such file */
    hr_strings names;
    hr_ints kpt_shape, flip_idx;
    const char *root, *train, *val; /* as written, if each is one path; `root` is its key `path` */
} hr_yolo_description;

/* Reads a file of either kind, by its extension. All that it gives lies in the source's arena. */
hr_status hr_yolo_describe(hr_source *source, const char *path, hr_yolo_description *description,
                           hr_error *err);
