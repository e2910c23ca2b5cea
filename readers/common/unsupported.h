/* Files that people may take for data, but that no reader takes. */
#pragma once

#include "core/base/span.h"

/* What to say of a file that starts like this, after its path. NULL if it is nothing known. */
const char *hr_unsupported_format(hr_bytes head);

/* Whether a record or a file starts like a Python pickle. */
bool hr_is_pickle(hr_bytes bytes);
#define HR_PICKLE_ADVICE                                                                        \
    "only Python can read: load them there, and save them with numpy.save or as TFRecord, tar " \
    "or JSON Lines"
