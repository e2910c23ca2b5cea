/* Which reader some files need, and which of them are meant for it. */
#pragma once

#include "core/source.h"

/* `paths` holds the hr_path's that `given` stands for. Sets `*format` if it is NULL, and takes out
 * the files that do not belong, with a note. With `wants_lines`, text is never taken for a list. */
hr_status hr_detect(const char *given, bool wants_lines, hr_buf *paths, const hr_format **format,
                    hr_buf *notes, hr_error *err);

/* Whether a record or a file starts like a Python pickle. */
bool hr_is_pickle(hr_bytes bytes);
#define HR_PICKLE_ADVICE                                                                        \
    "only Python can read: load them there, and save them with numpy.save or as TFRecord, tar " \
    "or JSON Lines"
