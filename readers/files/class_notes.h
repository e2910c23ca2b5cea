/* Notes on classes that may not be what their folders or their list were meant to say. They are
 * for sources without the option `classes`, which settles each of them. */
#pragma once

#include "core/source/source.h"

/* Notes two names that differ only in case, spaces, punctuation or Unicode normalisation. */
hr_status hr_note_alike_classes(hr_strings classes, hr_buf *notes, hr_error *err);
/* Notes folders that are rather splits or a wrapper, are numbered otherwise than their labels, or
 * hold no sample. `in_class` is a file in a class folder, or NULL if the files' parents are the
 * classes. */
hr_status hr_note_class_folders(const hr_source_request *request, const hr_path *in_class,
                                hr_strings classes, hr_error *err);
/* The same for an archive, whose members are the request's paths, and all lie in class folders.
 * Advice puts a folder's name between `before` and `after`. */
hr_status hr_note_archived_classes(const hr_source_request *members, const char *before,
                                   const char *after, hr_strings classes, hr_error *err);
