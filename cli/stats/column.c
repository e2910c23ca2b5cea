#include "cli/stats/column.h"

#include "cli/output/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SIGN ((uint64_t)1 << 63)
#define LONGEST_VALUE 256

static bool is_float(hr_dtype dtype)
{
    return dtype >= HR_FLOAT16;
}

static uint64_t key_of(hr_dtype dtype, const void *data, size_t index, double value)
{
    if (dtype == HR_UINT64) return ((const uint64_t *)data)[index];
    if (dtype == HR_INT64) return ((const uint64_t *)data)[index] ^ SIGN;
    if (!is_float(dtype)) return (uint64_t)(int64_t)value ^ SIGN;
    uint64_t bits;
    value += 0.0; /* which makes -0 into 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits & SIGN ? ~bits : bits | SIGN;
}

void cli_add_double(cli_text *text, double value)
{
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) break;
    }
    cli_add(text, "%s", digits);
}

void cli_add_key(cli_text *text, const cli_column *column, uint64_t key)
{
    if (column->dtype == HR_UINT64) {
        cli_add(text, "%" PRIu64, key);
    } else if (!is_float(column->dtype)) {
        cli_add(text, "%" PRId64, (int64_t)(key ^ SIGN));
    } else {
        uint64_t bits = key & SIGN ? key ^ SIGN : ~key;
        double value;
        memcpy(&value, &bits, sizeof value);
        /* Whole numbers may be classes, which are read as integers. */
        if (fabs(value) < 0x1p63 && value == (double)(int64_t)value)
            cli_add(text, "%" PRId64, (int64_t)value);
        else
            cli_add_double(text, value);
    }
}

void cli_column_add_number(cli_column *column, const void *data, size_t index)
{
    double value = cli_element(column->dtype, data, index);
    if (isnan(value)) {
        column->missing++;
        return;
    }
    column->count++;
    if (isinf(value)) {
        column->infinite++;
        return;
    }
    /* Welford's method, which loses no digits to a large mean. */
    int64_t finite = column->count - column->infinite;
    double distance = value - column->mean;
    column->mean += distance / (double)finite;
    column->squares += distance * (value - column->mean);

    uint64_t key = key_of(column->dtype, data, index, value);
    if (finite == 1 || key < column->min) column->min = key;
    if (finite == 1 || key > column->max) column->max = key;
    column->has_fractions |= fabs(value) < 0x1p52 && value != (double)(int64_t)value;
    cli_frequent_add_number(&column->values, key);
}

static bool is_utf8(const uint8_t *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        length = text[at] < 0x80 ? 1 : cli_utf8_length(text + at, size - at);
        if (!length) return false;
    }
    return true;
}

/* It is trimmed, as a class's name is. */
void cli_column_add_text(cli_column *column, const uint8_t *text, size_t size)
{
    while (size && isspace(text[size - 1])) size--;
    for (; size && isspace(*text); size--) text++;
    if (!size) {
        column->missing++;
        return;
    }
    column->count++;
    if (size > LONGEST_VALUE || memchr(text, 0, size)) {
        column->uncounted++;
    } else if (!is_utf8(text, size)) {
        column->uncounted++;
        column->has_other_encoding = true;
    } else {
        cli_frequent_add_text(&column->values, text, size);
    }
}

double cli_column_std(const cli_column *column)
{
    return sqrt(column->squares / (double)(column->count - column->infinite));
}
