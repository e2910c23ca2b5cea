/* One JSON text as a flat list of tokens, in memory that is used again for the next. */
#pragma once

#include "core/base/buf.h"
#include "core/base/cpu.h"
#include "core/base/span.h"

#define HR_JSON_MAX_DEPTH 128

typedef enum hr_json_kind {
    HR_JSON_NULL,
    HR_JSON_BOOL,
    HR_JSON_INTEGER,
    HR_JSON_FLOAT,
    HR_JSON_STRING,
    HR_JSON_ARRAY,
    HR_JSON_OBJECT /* its members are a string and a value each */
} hr_json_kind;

typedef struct hr_json_token {
    hr_bytes text;   /* a string without its quotes and escapes; HR_PAD readable bytes follow */
    uint32_t extent; /* in tokens: itself, and all that it contains */
    hr_json_kind kind;
} hr_json_token;

/* Zeroed is empty. */
typedef struct hr_json_tape {
    hr_buf tokens, strings;
    size_t values;    /* the tokens that are neither keys, nulls, arrays nor objects */
    hr_cpu_flags cpu; /* its owner may set it, for long strings */
} hr_json_tape;

/* Checks all of `text`. Also takes NaN and Infinity, which Python writes. */
hr_status hr_json_read(hr_json_tape *tape, hr_bytes text, const hr_json_token **root,
                       hr_error *err);
/* The same for the value that `text` starts with. `used` is where that ends, or where it failed. */
hr_status hr_json_read_first(hr_json_tape *tape, hr_bytes text, const hr_json_token **root,
                             size_t *used, hr_error *err);
void hr_json_tape_free(hr_json_tape *tape);
