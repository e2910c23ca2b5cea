/* Reading the values of a COCO file, which many tools write in their own ways. */
#pragma once

#include "core/base/number.h"
#include "core/step/outlines.h"
#include "io/text/json_tape.h"

#include <math.h>

/* A member's value, or NULL if it is absent or null. Of repeated keys, the last counts. */
static inline const hr_json_token *hr_coco_member(const hr_json_token *object, const char *key)
{
    const hr_json_token *found = NULL, *end = object + object->extent;
    for (const hr_json_token *at = object + 1; at < end; at += 1 + at[1].extent)
        if (hr_bytes_equal(at->text, hr_text_bytes(key))) found = at + 1;
    return found && found->kind != HR_JSON_NULL ? found : NULL;
}

/* These two accept NULL, and a number in quotes. This one must be within HR_OUTLINE_REACH. */
static inline bool hr_coco_coordinate(const hr_json_token *token, double *value)
{
    return token && hr_parse_double((const char *)token->text.data, token->text.size, value) &&
           fabs(*value) <= HR_OUTLINE_REACH;
}

/* It may be written as 3.0. */
static inline bool hr_coco_integer(const hr_json_token *token, int64_t *value)
{
    if (!token) return false;
    const char *text = (const char *)token->text.data;
    if (hr_parse_int64(text, token->text.size, value)) return true;
    double real;
    if (token->kind != HR_JSON_FLOAT || !hr_parse_double(text, token->text.size, &real) ||
        !(fabs(real) < 0x1p53) || real != floor(real))
        return false;
    *value = (int64_t)real;
    return true;
}

/* The number of elements, if it is an array of plain values. Otherwise -1. */
static inline int64_t hr_coco_length(const hr_json_token *token)
{
    if (!token || token->kind != HR_JSON_ARRAY) return -1;
    for (uint32_t i = 1; i < token->extent; i++)
        if (token[i].kind >= HR_JSON_ARRAY) return -1;
    return token->extent - 1;
}
