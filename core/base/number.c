#include "core/base/number.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_FLOAT 1023

bool hr_parse_int64(const char *text, size_t length, int64_t *value)
{
    bool negative = length && *text == '-';
    size_t at = length && (negative || *text == '+');
    if (at == length) return false;
    int64_t total = 0;
    for (; at < length; at++) {
        int digit = text[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, negative ? -digit : digit, &total))
            return false;
    }
    *value = total;
    return true;
}

/* Sets one of `wide` and `narrow`: rounding to double first could round twice. */
static bool parse_real(const char *text, size_t length, double *wide, float *narrow)
{
    char copy[LONGEST_FLOAT + 1], *end = NULL;
    if (!length || length > LONGEST_FLOAT) return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    /* strtod would also take leading blanks, hexadecimal and "nan(...)". */
    if (strspn(copy, "0123456789+-.eEinfatyINFATY") != length) return false;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) return false;
    if (wide)
        *wide = strtod_l(copy, &end, plain);
    else if (narrow)
        *narrow = strtof_l(copy, &end, plain);
    freelocale(plain);
    return end == copy + length;
}

/* A double holds 15 digits and their power of ten exactly, so one division rounds correctly. */
static bool parse_short_decimal(const char *text, size_t length, double *value)
{
    size_t first = length && *text == '-';
    if (length - first > 15) return false;
    int64_t digits = 0, scale = 0;
    for (size_t at = first; at < length; at++) {
        if (text[at] == '.' && !scale && at > first) {
            scale = 1;
        } else if (text[at] >= '0' && text[at] <= '9') {
            digits = digits * 10 + (text[at] - '0');
            scale *= 10;
        } else {
            return false;
        }
    }
    if (length == first) return false;
    *value = (first ? -(double)digits : (double)digits) / (double)(scale ? scale : 1);
    return true;
}

bool hr_parse_double(const char *text, size_t length, double *value)
{
    return parse_short_decimal(text, length, value) || parse_real(text, length, value, NULL);
}

bool hr_parse_float(const char *text, size_t length, float *value)
{
    return parse_real(text, length, NULL, value);
}

bool hr_parse_size(const char *text, int64_t *value)
{
    static const char units[] = "KMG";
    size_t length = strlen(text);
    const char *unit =
        length && text[length - 1] > '9' ? strchr(units, text[length - 1] & ~0x20) : NULL;
    int64_t factor = unit ? (int64_t)1 << 10 * (unit - units + 1) : 1;
    return hr_parse_int64(text, length - (unit != NULL), value) &&
           !__builtin_mul_overflow(*value, factor, value);
}
