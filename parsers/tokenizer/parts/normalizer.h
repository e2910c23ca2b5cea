/* A normalizer is one file in normalizers/, and a line in its list.c. The loader flattens
 * `Sequence` itself. */
#pragma once

#include "parsers/tokenizer/parts/config.h"

/* A stretch of a sample between added tokens. */
typedef struct hr_passage {
    hr_bytes text; /* valid UTF-8, followed by HR_PAD readable bytes */
    /* So many of its first bytes stem from the sample's first character: 0 in later passages, and
     * once that character is removed. Metaspace's `first` scheme asks for this. */
    size_t lead;
    size_t most; /* the size that it may grow to, under 2 GiB */
} hr_passage;

typedef struct hr_normalizer {
    hr_tokenizer_component component;
    /* Optional. */
    hr_status (*load)(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err);
    /* Changes a passage, which is not empty. It leaves the text where it lies if it can, perhaps
     * narrowed. Otherwise it writes to `room`, which is empty and is used again, and points the
     * passage there. The engine refuses a text that has grown past its limit, after each call. */
    hr_status (*normalize)(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err);
} hr_normalizer;

/* For a normalizer that can see the limit coming, before it takes the memory. */
static inline hr_status hr_passage_too_long(const hr_passage *passage, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "normalizing makes the text longer than %zu bytes",
                   passage->most);
}

/* Ends with NULL. */
extern const hr_normalizer *const hr_normalizers[];
