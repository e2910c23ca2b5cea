/* The lines of a label file: a class, and then a box, a polygon, or a box and keypoints. */
#pragma once

#include "readers/annotations/annotated_set.h"

#define HR_YOLO_MAX_LABEL_BYTES (16 << 20)

typedef struct hr_yolo_rules {
    const hr_annotated_set *set;
    const int64_t *labels;   /* by class */
    size_t classes;          /* 0 if they are unknown, and any number is its own label */
    const char *description; /* the file that names them, or NULL */
    int point_numbers;       /* 2 or 3 for each of the set's `points`; 0 unless rows are poses */
    hr_notes *notes;
} hr_yolo_rules;

/* Sets the objects' fields from the UTF-8 text of the file at `path`. `slot` is that of `data`. */
hr_status hr_yolo_read_rows(const hr_yolo_rules *rules, const char *path, hr_bytes text,
                            hr_sample *sample, int slot, hr_error *err);

/* Whether rows that pass for polygons are rather poses with two numbers for each point. Zeroed is
 * ready. */
typedef struct hr_yolo_pose_guess {
    size_t rows, points;
    bool is_ruled_out;
} hr_yolo_pose_guess;

/* Takes in the rows of one file. False when out of memory. */
bool hr_yolo_guess_poses(hr_yolo_pose_guess *guess, hr_bytes text);
