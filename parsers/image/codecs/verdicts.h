/* Which files a reader has decoded whole and found good. Later it may decode just a part of them.
 */
#pragma once

#include "io/store/seek_store.h"
#include "parsers/image/codecs/codec.h"

extern const hr_seek_kind hr_image_verdict_kind;

typedef struct hr_image_verdict {
    bool is_good;         /* if not, nothing is known */
    hr_seek_store *store; /* NULL if it cannot be kept */
    hr_seek_key key;
} hr_image_verdict;

/* Asks the chain for a request's `verdicts`. */
hr_status hr_image_verdicts_bind(struct hr_binder *binder, hr_seek_store **verdicts, hr_error *err);
hr_image_verdict hr_image_verdict_find(const hr_decode_request *request);
/* Remembers that the file is good, if there is room. */
hr_status hr_image_verdict_keep_good(const hr_image_verdict *verdict, hr_error *err);
