/* Kinds of content that people may take for data, but that no reader or step reads. */
#pragma once

#include "core/media/media.h"

extern const hr_media_kind hr_unread_kinds[];

/* What to say of a file whose magic bytes show that no reader takes it, after its path; or NULL. */
const char *hr_unread_advice(hr_bytes head);
/* The same, with guesses at kinds that have no magic bytes. Raw numbers may look like those, so
 * this is only for files whose format was not named. */
const char *hr_unread_guess(hr_bytes head);

/* Whether a record or a file starts like a Python pickle. */
bool hr_starts_pickle(hr_bytes head);
#define HR_PICKLE_ADVICE                                                                        \
    "only Python can read: load them there, and save them with numpy.save or as TFRecord, tar " \
    "or JSON Lines"
