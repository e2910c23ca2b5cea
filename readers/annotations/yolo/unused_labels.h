/* Label files without an image, which may have been lost, renamed or saved in another format. */
#pragma once

#include "readers/files/file_set.h"

/* Looks in the local folders of the entries' label files, which are as hr_yolo_add_entries() leaves
 * them. */
hr_status hr_yolo_note_unused_labels(const hr_file_set *set, hr_buf *notes, hr_error *err);
