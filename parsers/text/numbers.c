#include "parsers/text/numbers.h"

#include "core/base/number.h"
#include "parsers/text/digits.h"

#include <float.h>
#include <math.h>

/* Powers of ten that a double holds exactly, and powers of five that 63 bits do. */
enum { LONGEST = 1023, EXACT_POWER = 22, WORD_POWER = 27 };

const double hr_powers_of_ten[] = {
    1e-57, 1e-56, 1e-55, 1e-54, 1e-53, 1e-52, 1e-51, 1e-50, 1e-49, 1e-48, 1e-47, 1e-46,
    1e-45, 1e-44, 1e-43, 1e-42, 1e-41, 1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34,
    1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22,
    1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10,
    1e-9,  1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,
    1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,
    1e15,  1e16,  1e17,  1e18,  1e19,  1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,
    1e27,  1e28,  1e29,  1e30,  1e31,  1e32,  1e33,  1e34,  1e35,  1e36,  1e37,  1e38};

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
    bool negative;
    bool truncated;  /* `digits` lacks some, not all of them zeros */
    bool scientific; /* it was written with an exponent */
} decimal;

static inline bool is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') <= 9;
}

static inline const uint8_t *take_digits(const uint8_t *at, const uint8_t *end, bool fraction,
                                         decimal *number)
{
    while (end - at >= 8 && number->digits < 100000000000u) {
        uint64_t eight = hr_digits_load(at, 8);
        if (hr_digits_others(eight)) break;
        number->digits = number->digits * 100000000 + hr_digits_value(eight);
        number->exponent -= 8 * fraction;
        at += 8;
    }
    for (bool full = false; at < end && is_digit(*at); at++) {
        uint64_t more;
        full = full || number->truncated || __builtin_mul_overflow(number->digits, 10, &more) ||
               __builtin_add_overflow(more, (uint64_t)(*at - '0'), &more);
        if (full) {
            number->truncated |= *at != '0';
            number->exponent += !fraction;
        } else {
            number->digits = more;
            number->exponent -= fraction;
        }
    }
    return at;
}

/* Moves past a sign, which may be U+2212 as from a word processor. True for a minus. */
static inline bool take_sign(hr_bytes *text)
{
    if (!text->size) return false;
    bool negative = text->data[0] == '-';
    size_t size = negative | (text->data[0] == '+');
    if (text->data[0] == 0xE2 && hr_starts_with(*text, "\xE2\x88\x92", 3)) {
        negative = true;
        size = 3;
    }
    text->data += size;
    text->size -= size;
    return negative;
}

static bool take_exponent(hr_bytes text, decimal *number)
{
    bool negative = take_sign(&text);
    int exponent = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.data[i])) return false;
        exponent = HR_MIN(exponent * 10 + (text.data[i] - '0'), 100000);
    }
    number->exponent += negative ? -exponent : exponent;
    number->scientific = true;
    return text.size > 0;
}

static inline bool read_decimal(hr_bytes text, uint8_t point, decimal *number)
{
    const uint8_t *end = text.data + text.size, *at = take_digits(text.data, end, false, number);
    bool has_point = at < end && *at == point;
    if (has_point) at = take_digits(at + 1, end, true, number);
    if (at - text.data == has_point) return false;
    if (at == end) return true;
    return (*at | 0x20) == 'e' && take_exponent((hr_bytes){at + 1, (size_t)(end - at - 1)}, number);
}

static hr_number_result whole_value(decimal number, uint64_t *value)
{
    if (number.truncated) return number.exponent > 0 ? HR_NUMBER_OUT_OF_RANGE : HR_NUMBER_NOT_WHOLE;
    for (; number.digits && number.exponent < 0; number.exponent++, number.digits /= 10)
        if (number.digits % 10) return HR_NUMBER_NOT_WHOLE;
    for (; number.digits && number.exponent > 0; number.exponent--)
        if (__builtin_mul_overflow(number.digits, 10, &number.digits))
            return HR_NUMBER_OUT_OF_RANGE;
    *value = number.digits;
    return HR_NUMBER_OK;
}

static hr_number_result store_integer(const decimal *number, hr_dtype dtype, void *output)
{
    uint64_t size;
    hr_number_result result = whole_value(*number, &size);
    if (result) return result;
    bool is_signed =
        dtype == HR_INT8 || dtype == HR_INT16 || dtype == HR_INT32 || dtype == HR_INT64;
    uint64_t most = dtype == HR_BOOL ? 1 : UINT64_MAX >> (64 - 8 * hr_item_size(dtype) + is_signed);
    if (number->negative) most = is_signed ? most + 1 : 0;
    if (size > most) return HR_NUMBER_OUT_OF_RANGE;
    uint64_t value = number->negative ? -size : size;
    if (hr_item_size(dtype) == 8)
        hr_store_le64(output, value);
    else
        memcpy(output, &value, hr_item_size(dtype));
    return HR_NUMBER_OK;
}

/* The C library's answer, for the few numbers that the quick ways cannot settle. */
__attribute__((cold)) static double read_slowly(hr_bytes text, uint8_t point, hr_dtype dtype)
{
    char plain[LONGEST];
    size_t size = 0;
    while (text.size) {
        if (take_sign(&text)) plain[size++] = '-';
        plain[size++] = (char)(text.data[0] == point ? '.' : text.data[0]);
        text.data++;
        text.size--;
    }
    float narrow;
    double wide;
    if (dtype == HR_FLOAT32) return hr_parse_float(plain, size, &narrow) ? narrow : NAN;
    return hr_parse_double(plain, size, &wide) ? wide : NAN;
}

/* The product is within 4 units of the last place of a double. So it rounds to the right float32
 * unless it is that near to a tie. */
static inline bool quick_float32(const decimal *number, double *value)
{
    if (number->exponent < HR_LEAST_POWER || number->exponent > HR_GREATEST_POWER) return false;
    double product = (double)number->digits * hr_powers_of_ten[number->exponent - HR_LEAST_POWER];
    uint64_t below_float32 = hr_load_le64(&product) & ((1 << 29) - 1);
    if (below_float32 - ((1 << 28) - 8) <= 16 || product > FLT_MAX) return false;
    *value = (float)product;
    return product >= FLT_MIN || !number->digits;
}

/* 10^n is 5^n * 2^n. The first factor is applied in integers, so only the conversion rounds. */
static double scale_exactly(uint64_t digits, int exponent, int power)
{
    uint64_t fives = 1;
    for (uint64_t factor = 5, bits = (uint64_t)power; bits; bits >>= 1, factor *= factor)
        fives *= bits & 1 ? factor : 1;
    if (exponent >= 0) return ldexp((double)((unsigned __int128)digits * fives), exponent);
    /* The quotient gets 62 or 63 bits, the last of which also tells of a remainder. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(fives);
    unsigned __int128 wide = (unsigned __int128)digits << shift;
    uint64_t quotient = (uint64_t)(wide / fives);
    quotient |= (uint64_t)wide != quotient * fives;
    return ldexp((double)(int64_t)quotient, exponent - shift);
}

/* One operation on two exact doubles is correctly rounded. */
static inline bool quick_float64(const decimal *number, double *value)
{
    int power = number->exponent < 0 ? -number->exponent : number->exponent;
    if (number->truncated || power > WORD_POWER) return false;
    if (number->digits >> 53 || power > EXACT_POWER) {
        *value = number->digits ? scale_exactly(number->digits, number->exponent, power) : 0;
        return true;
    }
    double digits = (double)number->digits, scale = hr_powers_of_ten[power - HR_LEAST_POWER];
    *value = number->exponent < 0 ? digits / scale : digits * scale;
    return true;
}

static bool loses_digits(const decimal *number, double value)
{
    uint64_t whole;
    if (number->scientific) return false;
    hr_number_result result = whole_value(*number, &whole);
    if (result) return result == HR_NUMBER_OUT_OF_RANGE;
    return value >= 0x1p64 || (uint64_t)value != whole;
}

static inline void store_float(double size, bool negative, hr_dtype dtype, void *output)
{
    double value = copysign(size, 1.0 - 2 * negative);
    float narrow = (float)value;
    if (dtype == HR_FLOAT32)
        memcpy(output, &narrow, sizeof narrow);
    else
        memcpy(output, &value, sizeof value);
}

static hr_number_result read_word(hr_bytes text, bool negative, hr_dtype dtype, void *output)
{
    bool is_nan = hr_bytes_alike(text, hr_text_bytes("nan"));
    if (!is_nan && !hr_bytes_alike(text, hr_text_bytes("inf")) &&
        !hr_bytes_alike(text, hr_text_bytes("infinity")))
        return HR_NUMBER_INVALID;
    if (!hr_dtype_is_float(dtype)) return HR_NUMBER_NOT_WHOLE;
    store_float(is_nan ? NAN : INFINITY, negative && !is_nan, dtype, output);
    return HR_NUMBER_OK;
}

hr_number_result hr_read_number(hr_bytes text, uint8_t point, hr_dtype dtype, void *output)
{
    if (text.size > LONGEST) return HR_NUMBER_INVALID;
    decimal number = {.negative = take_sign(&text)};
    if (!read_decimal(text, point, &number)) return read_word(text, number.negative, dtype, output);
    if (!hr_dtype_is_float(dtype)) return store_integer(&number, dtype, output);

    double value;
    if (!(dtype == HR_FLOAT32 ? quick_float32(&number, &value) : quick_float64(&number, &value)))
        value = read_slowly(text, point, dtype);
    if (!isfinite(value)) return HR_NUMBER_OUT_OF_RANGE;
    store_float(value, number.negative, dtype, output);
    return value >= HR_FLOAT32_WHOLE && loses_digits(&number, value) ? HR_NUMBER_ROUNDED
                                                                     : HR_NUMBER_OK;
}

hr_status hr_number_fail(hr_number_result result, hr_bytes text, hr_dtype dtype, hr_error *err)
{
    hr_quoted quoted = hr_quote(text.data, text.size);
    if (text.size > LONGEST)
        return hr_fail(err, HR_EDATA, "%s is not a number of at most %d characters", quoted.text,
                       LONGEST);
    switch (result) {
    case HR_NUMBER_OUT_OF_RANGE:
        return hr_fail(err, HR_EDATA, "%s overflows %s", quoted.text, hr_dtype_name(dtype));
    case HR_NUMBER_NOT_WHOLE:
        return hr_fail(err, HR_EDATA, "%s is not a whole number", quoted.text);
    case HR_NUMBER_ROUNDED:
        return hr_fail(err, HR_EDATA, "%s would lose digits as %s", quoted.text,
                       hr_dtype_name(dtype));
    default: return hr_fail(err, HR_EDATA, "%s is not a number", quoted.text);
    }
}

hr_status hr_check_number_type(hr_dtype dtype, hr_error *err)
{
    if (dtype != HR_FLOAT16 && dtype != HR_BFLOAT16) return HR_OK;
    return hr_fail(err, HR_EINVAL, "text cannot be read as %s; read float32, then use cast(%s)",
                   hr_dtype_name(dtype), hr_dtype_name(dtype));
}

hr_cell_run hr_cell_run_for(const hr_scan *scan, hr_dtype dtype, hr_cell_reader *read)
{
    hr_cell_run run = {.read = read, .item_size = hr_item_size(dtype), .point = '.'};
    if (dtype == HR_INT64 || dtype == HR_UINT64) run.kernel = scan->int64s;
    if (dtype == HR_FLOAT32) run.kernel = scan->float32s;
    return run;
}
