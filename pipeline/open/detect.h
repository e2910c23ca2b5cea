/* Which reader some files need, and which of them are meant for it. */
#pragma once

#include "core/source/source.h"

/* What the chain is meant for. */
typedef struct hr_wanted {
    bool lines;                 /* text is then never taken for a list */
    bool media;                 /* pictures are then never taken for covers */
    const hr_media_kind *kinds; /* from hr_media_kinds_for() */
} hr_wanted;

/* `paths` holds the hr_path's that `given` stands for. Sets `*format` if it is NULL, and takes out
 * the files that do not belong, with a note. */
hr_status hr_detect(const hr_settings *settings, const char *given, hr_wanted wanted, hr_buf *paths,
                    const hr_format **format, hr_buf *notes, hr_error *err);
/* The reader that takes each file whole. */
const hr_format *hr_format_for_any_file(void);
