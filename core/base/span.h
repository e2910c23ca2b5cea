/* Pieces of a line of text. */
#pragma once

#include "core/base/bytes.h"

typedef struct hr_span {
    uint32_t begin, end;
} hr_span;

static inline hr_bytes hr_span_bytes(const uint8_t *text, hr_span span)
{
    return (hr_bytes){text + span.begin, span.end - span.begin};
}

/* ASCII white space, whatever the locale. */
static inline bool hr_is_space(uint8_t byte)
{
    return byte == ' ' || (uint8_t)(byte - '\t') <= '\r' - '\t';
}

static inline hr_bytes hr_trim(hr_bytes text)
{
    while (text.size && hr_is_space(text.data[text.size - 1])) text.size--;
    while (text.size && hr_is_space(text.data[0])) {
        text.data++;
        text.size--;
    }
    return text;
}

static inline hr_bytes hr_text_bytes(const char *text)
{
    return (hr_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool hr_bytes_equal(hr_bytes a, hr_bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline uint8_t hr_lower(uint8_t byte)
{
    return (uint8_t)(byte - 'A') < 26 ? byte | 0x20 : byte;
}

/* Any byte of a character beyond ASCII counts as one. */
static inline bool hr_is_letter(uint8_t byte)
{
    return (uint8_t)(hr_lower(byte) - 'a') < 26 || byte >= 0x80;
}

/* Equal but for the case of ASCII letters. */
static inline bool hr_bytes_alike(hr_bytes a, hr_bytes b)
{
    if (a.size != b.size) return false;
    for (size_t i = 0; i < a.size; i++)
        if (hr_lower(a.data[i]) != hr_lower(b.data[i])) return false;
    return true;
}
