/* Which reader some files need, and which of them are meant for it. */
#pragma once

#include "core/source/source.h"

/* `paths` holds the hr_path's that `given` stands for. Sets `*format` if it is NULL, and takes out
 * the files that do not belong, with a note. With `wants_lines`, text is never taken for a list. */
hr_status hr_detect(const hr_settings *settings, const char *given, bool wants_lines, hr_buf *paths,
                    const hr_format **format, hr_buf *notes, hr_error *err);
/* The reader that takes each file whole. */
const hr_format *hr_format_for_any_file(void);
