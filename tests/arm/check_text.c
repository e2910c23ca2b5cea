#include "tests/arm/check.h"

#include "core/base/alloc.h"
#include "core/base/half.h"
#include "parsers/text/digits.h"
#include "parsers/text/scan.h"
#include "readers/text/line_ends.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* The padding is of the same letters, so that a kernel which heeds it goes wrong. An empty alphabet
 * stands for all bytes. */
static hr_bytes random_text(const char *alphabet, size_t size)
{
    uint8_t *text = guarded(size + HR_PAD);
    int letters = (int)strlen(alphabet);
    for (size_t i = 0; letters && i < size + HR_PAD; i++)
        text[i] = (uint8_t)alphabet[draw(0, letters - 1)];
    return (hr_bytes){text, size};
}

static bool all_ascii(const uint8_t *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] >= 0x80) return false;
    return true;
}

void check_line_ends(void)
{
    static const char *const alphabets[] = {"\n", "\r\na", "\t\n\v\f\r\x0E\x1A\x1D*-", "",
                                            "abcdefghijklmnopqrstuvwxyz 0123456789\n"};
    hr_line_ends_fn c = hr_line_ends_kernel(HR_CPU_C), neon = hr_line_ends_kernel(HR_CPU_NEON);
    EXPECT(c != neon);
    for (int round = 0; round < 2000; round++) {
        size_t size = round < 1000 ? round / 5 : draw(0, HR_LINE_SCAN_BYTES);
        next_case("%zu bytes of alphabet %d", size, round % 5);
        hr_bytes text = random_text(alphabets[round % 5], size);
        if (round % 50 == 0) memset((uint8_t *)text.data, 0, size + HR_PAD);
        if (size && draw(0, 1)) ((uint8_t *)text.data)[draw(0, (int)size - 1)] = 0x80;
        uint16_t *expected = guarded(2 * (size + 1));
        bool ignored, is_ascii = true;
        size_t count = c(text.data, size, expected, &ignored);
        uint16_t *positions = guarded(2 * (count + 1));
        EXPECT(neon(text.data, size, positions, &is_ascii) == count);
        EXPECT(memcmp(positions, expected, 2 * count) == 0);
        /* The padding may count or not. */
        EXPECT(is_ascii ? all_ascii(text.data, size) : !all_ascii(text.data, size + HR_PAD));
    }
}

static void compare_cells(const hr_scan *neon, hr_bytes line, uint8_t separator, size_t most)
{
    twins spans = guarded_twins((most + HR_SPAN_SLACK) * sizeof(hr_span));
    bool expected_quote, quote;
    size_t expected = hr_scan_c.cells(line, separator, spans.c, most, &expected_quote);
    size_t count = neon->cells(line, separator, spans.neon, most, &quote);
    EXPECT(expected > most ? count > most : count == expected && quote == expected_quote);
    EXPECT(twins_agree(spans, HR_MIN(expected, most) * sizeof(hr_span)));
}

void check_cells_and_words(void)
{
    static const char *const alphabets[] = {",", " a", ",\b \t\r\v\f\n\x0E\x1F!ab\x80\xA0\x89)", "",
                                            "abcdefghijklmnopqrstuvwxyz0123456789;,\" "};
    const hr_scan *neon = hr_scan_select(HR_CPU_NEON);
    EXPECT(neon->cells != hr_scan_c.cells && neon->words != hr_scan_c.words);
    for (int round = 0; round < 3000; round++) {
        size_t size = round < 1000 ? round / 5 : draw(0, 700);
        next_case("%zu bytes of alphabet %d", size, round % 5);
        hr_bytes line = random_text(alphabets[round % 5], size);
        compare_cells(neon, line, ',', size + 1);
        compare_cells(neon, line, ",\t;"[round % 3], draw(0, 100));
        twins spans = guarded_twins((size / 2 + 1 + HR_SPAN_SLACK) * sizeof(hr_span));
        size_t count = hr_scan_c.words(line, spans.c);
        EXPECT(neon->words(line, spans.neon) == count);
        EXPECT(twins_agree(spans, count * sizeof(hr_span)));
    }
}

/* The first cells between semicolons, with nothing after the last. */
static const hr_span *split(hr_bytes line, size_t *count)
{
    hr_span all[HR_SCAN_GROUP + HR_SPAN_SLACK];
    bool quoted;
    *count = hr_scan_c.cells(line, ';', all, HR_SCAN_GROUP, &quoted);
    *count = HR_MIN(*count, HR_SCAN_GROUP);
    return memcpy(guarded(*count * sizeof *all), all, *count * sizeof *all);
}

/* Plain C leaves long floats to its caller, so the C library judges those. */
static void expect_float(hr_bytes cell, uint8_t point, const void *got)
{
    char text[64] = {0}, *end;
    EXPECT(cell.size && cell.size < sizeof text);
    for (size_t i = 0; i < cell.size; i++) {
        EXPECT(cell.data[i] != '.' || point == '.');
        text[i] = (char)(cell.data[i] == point ? '.' : cell.data[i]);
    }
    float value = strtof(text, &end);
    EXPECT(end == text + cell.size && hr_load_le32(got) == hr_float_bits(value));
    EXPECT(isfinite(value) && (fabsf(value) <= HR_FLOAT32_WHOLE || strpbrk(text, "eE")));
}

/* NEON must take each cell that plain C takes. Returns how many it took. */
static size_t compare_numbers(hr_number_kernel *c, hr_number_kernel *neon, size_t item_size,
                              hr_bytes line, uint8_t point)
{
    EXPECT(c != neon);
    size_t count;
    const hr_span *cells = split(line, &count);
    twins numbers = guarded_twins(count * item_size);
    bool empty_is_zero = draw(0, 1);
    uint64_t c_left = c(line.data, cells, count, numbers.c, point, empty_is_zero);
    uint64_t left = neon(line.data, cells, count, numbers.neon, point, empty_is_zero);
    EXPECT(item_size == sizeof(float) ? !(left & ~c_left) : left == c_left);
    EXPECT(twins_agree(numbers, 0));
    for (size_t i = 0; i < count; i++) {
        const uint8_t *got = (uint8_t *)numbers.neon + i * item_size;
        if (!(c_left >> i & 1))
            EXPECT(memcmp(got, (uint8_t *)numbers.c + i * item_size, item_size) == 0);
        else if (!(left >> i & 1))
            expect_float(hr_span_bytes(line.data, cells[i]), point, got);
    }
    return count - (size_t)__builtin_popcountll(left);
}

void check_numbers(void)
{
    static const char *const alphabets[] = {"0123456789;;",
                                            "01234567890123456789.,;;;-",
                                            "0123456789abcdefABCDEF;;;",
                                            "09.-;",
                                            "00112e+-.;",
                                            "0000123e-+.;E",
                                            "0123456789012345678901234567890123456789.;;",
                                            "01239afAF/:@G`g\x10\x19\xB0\xC1\xE1.;;;;;;;"};
    const hr_scan *c = &hr_scan_c, *neon = hr_scan_select(HR_CPU_NEON);
    size_t integers = 0, floats = 0, hexadecimals = 0;
    for (int round = 0; round < 12000; round++) {
        next_case("alphabet %d", round % 8);
        hr_bytes line = random_text(alphabets[round % 8], draw(0, 400));
        integers += compare_numbers(c->int64s, neon->int64s, 8, line, '.');
        floats += compare_numbers(c->float32s, neon->float32s, 4, line, round % 3 ? '.' : ',');
        hexadecimals += compare_numbers(c->hexadecimals, neon->hexadecimals, 8, line, '.');
    }
    EXPECT(integers > 60000 && floats > 60000 && hexadecimals > 60000);
}

/* Half of the lines hold ties between two floats, cut after more or fewer digits. Spoilt lines have
 * a wrong character, and cells that are too long for the kernel. */
void check_long_floats(void)
{
    const hr_scan *neon = hr_scan_select(HR_CPU_NEON);
    size_t taken[2] = {0};
    for (int round = 0; round < 8000; round++) {
        char text[600];
        int size = 0, ties = round % 2;
        bool spoilt = round % 4 < 2;
        for (int cell = 0; cell < 10; cell++) {
            uint32_t bits = (uint32_t)draw(0, 0x7F7FFFFE);
            if (cell % 3) bits = 0x39000000 + bits % 0x12000000;
            double value = ((double)hr_bits_float(bits) + hr_bits_float(bits + ties)) / 2;
            size += sprintf(text + size, cell % 3 ? "%.*g;" : "%.*e;", draw(8, spoilt ? 34 : 21),
                            draw(0, 1) ? value : -value);
        }
        if (spoilt) text[draw(0, size - 1)] = "-+.e9x"[draw(0, 5)];
        next_case("%.*s", size, text);
        hr_bytes line = {memcpy(guarded(size - 1 + HR_PAD), text, size - 1), size - 1};
        size_t count = compare_numbers(hr_scan_c.float32s, neon->float32s, 4, line, '.');
        if (!spoilt) taken[ties] += count;
    }
    /* Of 20,000 cells each. */
    EXPECT(taken[0] > 19500 && taken[1] > 5000);
}
