/* Which of a YOLO data set's files are its images, and where their labels and its description lie.
 */
#pragma once

#include "readers/annotations/yolo/description.h"
#include "readers/files/file_set.h"

/* Adds an entry for each image, whose `name` is the path of its label file, with a NUL after it.
 * `labels` is the option's value, or NULL. */
hr_status hr_yolo_add_entries(hr_file_set *set, const hr_source_request *request,
                              const char *labels, hr_error *err);

/* Looks near the set's first image. It is no failure to find nothing. */
hr_status hr_yolo_find_description(hr_file_set *set, hr_yolo_description *description,
                                   hr_buf *notes, hr_error *err);
