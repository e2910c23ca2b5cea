/* The plain kernels. */
#include "parsers/text/scan.h"

#include "core/base/half.h"
#include "parsers/text/digits.h"

static size_t cells_c(hr_bytes line, uint8_t separator, hr_span *cells, size_t most, bool *quoted)
{
    size_t count = 0;
    bool quote = false;
    cells[0].begin = 0;
    for (uint32_t i = 0; i < line.size && count <= most; i++) {
        cells[count].end = i;
        cells[count + 1].begin = i + 1;
        count += line.data[i] == separator;
        quote |= line.data[i] == '"';
    }
    cells[count].end = (uint32_t)line.size;
    *quoted = quote;
    return count + 1;
}

static size_t words_c(hr_bytes line, hr_span *words)
{
    uint32_t *edges = (uint32_t *)words;
    size_t count = 0;
    for (uint32_t i = 0; i < line.size; i++) {
        edges[count] = i;
        count += hr_is_space(line.data[i]) == (count & 1);
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}

/* Whether a cell has more than 8 characters, or has none and may not. */
static bool bad_size(size_t size, bool empty_is_zero)
{
    return (size > 8) | ((size == 0) & !empty_is_zero);
}

static uint64_t int64s(const uint8_t *text, const hr_span *cells, size_t count, void *numbers,
                       uint8_t point, bool empty_is_zero)
{
    (void)point;
    int64_t *output = numbers;
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        size_t size = cells[i].end - cells[i].begin;
        uint64_t digits = hr_digits_load(text + cells[i].begin, size) & -(uint64_t)(size != 0);
        output[i] = (int64_t)hr_digits_value(digits);
        left = left * 2 + (bad_size(size, empty_is_zero) | (hr_digits_others(digits) != 0));
    }
    return left;
}

static uint64_t float32s(const uint8_t *text, const hr_span *cells, size_t count, void *numbers,
                         uint8_t point, bool empty_is_zero)
{
    static const double tenths[] = {HR_TENTHS};
    float *output = numbers;
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        const uint8_t *at = text + cells[i].begin;
        size_t size = cells[i].end - cells[i].begin;
        uint32_t negative = (size > 1) & (*at == '-');
        size -= negative;
        uint64_t digits = hr_digits_load(at + negative, size) & -(uint64_t)(size != 0);
        /* The one character that is no digit must be the point, which the digits before close. */
        uint64_t other = hr_digits_others(digits) >> 7, has_point = other != 0;
        uint64_t before = other - has_point;
        digits ^= other * (point ^ '0');
        bool bad = ((other & before) | (digits & other * 0xFF)) != 0;
        uint64_t value = hr_digits_value((digits & before) << 8 | (digits & ~before));
        /* With the point in byte k, `other` is 1 << 8k, so the product has the constant's byte 7 -
         * k at its top. That holds 7 - k, the digits after the point. */
        double scaled = (double)(int64_t)value * tenths[other * 0x0706050403020100 >> 56 & 7];
        output[i] = hr_bits_float(hr_float_bits((float)scaled) | negative << 31);
        bad |= (value > HR_FLOAT32_WHOLE) | (has_point & (size == 1));
        left = left * 2 + (bad | bad_size(size, empty_is_zero));
    }
    return left;
}

static uint64_t hexadecimals(const uint8_t *text, const hr_span *cells, size_t count, void *numbers,
                             uint8_t point, bool empty_is_zero)
{
    (void)point;
    int64_t *output = numbers;
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        size_t size = cells[i].end - cells[i].begin;
        uint64_t digits = hr_digits_load(text + cells[i].begin, size) & -(uint64_t)(size != 0);
        uint64_t letters = hr_digits_others(digits) >> 7;
        /* After the XOR with '0', 'A' is 0x71 and 'a' is 0x51. Setting bit 5 and an XOR with 0x70
         * make either 1 to 6, and adding 9 must keep them within 10 to 15. */
        uint64_t nibbles = ((digits | letters << 5) ^ letters * 0x70) & ~(letters << 7);
        nibbles += letters * 9;
        uint64_t wrong = (nibbles & HR_EACH_BYTE(0xF0)) | (digits & HR_EACH_BYTE(0x80)) |
                         (hr_digits_others(nibbles) >> 7 ^ letters);
        /* As hr_digits_value(), with R = 16, 16^2 and 16^4. */
        uint64_t pairs = (nibbles * (1 + (1 << 12)) >> 8) & 0x00FF00FF00FF00FF;
        uint64_t fours = (pairs * (1 + (1 << 24)) >> 16) & 0x0000FFFF0000FFFF;
        output[i] = (int64_t)(fours * (1 + ((uint64_t)1 << 48)) >> 32);
        left = left * 2 + (bad_size(size, empty_is_zero) | (wrong != 0));
    }
    return left;
}

const hr_scan hr_scan_c = {cells_c, words_c, int64s, float32s, hexadecimals};

const hr_scan *hr_scan_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_VBMI) return &hr_scan_vbmi;
    if (cpu & HR_CPU_AVX2) return &hr_scan_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) return &hr_scan_neon;
#endif
    (void)cpu;
    return &hr_scan_c;
}
