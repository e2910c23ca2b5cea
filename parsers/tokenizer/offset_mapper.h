/* Follows places in a passage through components, which keep no offsets so that they are fast. A
 * place lies as far into the result as the result of the text before it is long. */
#pragma once

#include "parsers/tokenizer/engine.h"

typedef enum hr_offset_unit {
    HR_NORMALIZED_BYTES, /* measuring overwrites the encoder's normalized text */
    HR_TOKEN_WIDTHS      /* of a normalized passage, as hr_token_width() gives them */
} hr_offset_unit;

/* Set the first three members, and zero the rest. */
typedef struct hr_offset_mapper {
    hr_token_encoder *encoder;
    hr_passage passage;
    hr_offset_unit unit;
    size_t start;          /* of the text that is measured */
    ptrdiff_t left_out;    /* what the text before that adds */
    ptrdiff_t length;      /* of all up to `offset`, which may be less than an earlier one */
    size_t offset, result; /* of the last call */
} hr_offset_mapper;

/* Offsets must not descend, and then neither do the results. */
hr_status hr_map_offset(hr_offset_mapper *mapper, size_t offset, size_t *result, hr_error *err);
