/* Each tier's scanning kernels, against plain loops and the C library. */
#include "core/base/alloc.h"
#include "core/base/half.h"
#include "core/random/rng.h"
#include "parsers/text/scan.h"
#include "tests/support/cpu_sets.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = 700 };

/* On the heap and with no more padding than is promised, so that ASan sees a stray load. */
static uint8_t *random_text(hr_rng *rng, const char *alphabet, size_t size)
{
    uint8_t *text = malloc(size + HR_PAD);
    cr_assert(text);
    for (size_t i = 0; i < size + HR_PAD; i++)
        text[i] = (uint8_t)alphabet[hr_rng_below(rng, strlen(alphabet))];
    return text;
}

static void check_cells(const hr_scan *scan, hr_bytes line)
{
    static hr_span cells[LONGEST + HR_SPAN_SLACK];
    bool quoted;
    size_t count = scan->cells(line, ',', cells, LONGEST, &quoted), found = 0;
    bool same = quoted == (memchr(line.data, '"', line.size) != NULL);
    for (size_t begin = 0, at = 0; at <= line.size; at++) {
        if (at < line.size && line.data[at] != ',') continue;
        same &= cells[found].begin == begin && cells[found].end == at;
        found++;
        begin = at + 1;
    }
    cr_assert(same && found == count, "%.*s", (int)line.size, line.data);
}

static void check_words(const hr_scan *scan, hr_bytes line)
{
    static hr_span words[LONGEST + HR_SPAN_SLACK];
    size_t count = scan->words(line, words), found = 0;
    bool same = true;
    for (size_t at = 0; at < line.size; at++) {
        if (hr_is_space(line.data[at])) continue;
        same &= words[found].begin == at;
        while (at < line.size && !hr_is_space(line.data[at])) at++;
        same &= words[found++].end == at;
    }
    cr_assert(same && found == count, "%.*s", (int)line.size, line.data);
}

Test(scan, separators_are_found)
{
    static const char *const alphabets[] = {",", " a", ", \t\r\v\f\nab\x80\xA0\x89)",
                                            "abcdefghijkl,\" "};
    hr_rng rng = {1};
    for (int round = 0; round < 1200; round++) {
        size_t size = round < 560 ? (size_t)round / 4 : hr_rng_below(&rng, LONGEST);
        uint8_t *text = random_text(&rng, alphabets[round % 4], size);
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            check_cells(hr_scan_select(cpu), (hr_bytes){text, size});
            check_words(hr_scan_select(cpu), (hr_bytes){text, size});
        }
        free(text);
    }
}

typedef enum notation { INTEGER, FLOAT, HEXADECIMAL } notation;

/* The C library's reading of a cell, which must be all of it. */
static bool expect(notation kind, hr_bytes cell, uint64_t *bits)
{
    char text[LONGEST + 1], *end;
    (void)snprintf(text, sizeof text, "%.*s", (int)cell.size, cell.data);
    *bits = 0;
    if (kind == FLOAT) {
        float value = strtof(text, &end);
        memcpy(bits, &value, sizeof value);
    } else {
        *bits = (uint64_t)strtoll(text, &end, kind == INTEGER ? 10 : 16);
    }
    return !*end;
}

/* Returns how many cells the kernel took. */
static size_t check_kernel(const hr_scan *scan, notation kind, hr_bytes line, bool empty_is_zero)
{
    static hr_span cells[LONGEST + HR_SPAN_SLACK];
    bool quoted;
    size_t count = scan->cells(line, ',', cells, LONGEST, &quoted), taken = 0;
    count = HR_MIN(count, HR_SCAN_GROUP);
    size_t size = kind == FLOAT ? 4 : 8;
    uint8_t *output = malloc(count * size);
    cr_assert(output);
    hr_number_kernel *kernels[] = {scan->int64s, scan->float32s, scan->hexadecimals};
    uint64_t left = kernels[kind](line.data, cells, count, output, '.', empty_is_zero);
    for (size_t i = 0; i < count; i++) {
        if (left >> i & 1) continue;
        hr_bytes cell = hr_span_bytes(line.data, cells[i]);
        uint64_t bits;
        if (!expect(kind, cell, &bits) || memcmp(&bits, output + i * size, size) != 0 ||
            (!cell.size && !empty_is_zero))
            cr_assert_fail("\"%.*s\" was misread", (int)cell.size, cell.data);
        taken++;
    }
    cr_assert(count == HR_SCAN_GROUP || !(left >> count));
    free(output);
    return taken;
}

Test(scan, kernels_take_only_what_they_read_rightly)
{
    static const char *const alphabets[] = {"0123456789,,",
                                            "01234567890123456789.,,-",
                                            "0123456789abcdefABCDEF,,,",
                                            "09.-,",
                                            "00112e+-.,",
                                            "0000123e-+.,E",
                                            "0123456789012345678901234567890123456789.,,",
                                            "01239afAF/:@G`g\x10\x19\xB0\xC1\xE1.,,,,,,,"};
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
        hr_rng rng = {2};
        size_t taken[3] = {0};
        for (int round = 0; round < 6000; round++) {
            size_t size = hr_rng_below(&rng, 400);
            uint8_t *text = random_text(&rng, alphabets[round % HR_COUNT(alphabets)], size);
            for (notation kind = INTEGER; kind <= HEXADECIMAL; kind++)
                taken[kind] += check_kernel(hr_scan_select(cpu), kind, (hr_bytes){text, size},
                                            hr_rng_below(&rng, 2));
            free(text);
        }
        for (int kind = 0; kind < 3; kind++) cr_assert_gt(taken[kind], 30000);
    }
}

Test(scan, long_floats_are_taken_unless_they_are_too_near_a_tie)
{
    for (hr_cpu_flags cpu = next_cpu_set(HR_CPU_C); cpu <= hr_cpu_supported();
         cpu = next_cpu_set(cpu)) {
        hr_rng rng = {4};
        size_t taken[2] = {0};
        for (int round = 0; round < 8000; round++) {
            char line[LONGEST + HR_PAD] = {0};
            int size = 0, ties = round % 2;
            for (int cell = 0; cell < 10; cell++) {
                uint32_t bits = (uint32_t)hr_rng_below(&rng, 0x7F7FFFFF);
                if (cell % 3) bits = 0x39000000 + bits % 0x12000000;
                double value = ((double)hr_bits_float(bits) + hr_bits_float(bits + ties)) / 2;
                int digits = 8 + (int)hr_rng_below(&rng, 14);
                size += sprintf(line + size, cell % 3 ? "%.*g," : "%.*e,", digits,
                                cell % 2 ? value : -value);
            }
            hr_bytes text = {(uint8_t *)line, (size_t)size - 1};
            taken[ties] += check_kernel(hr_scan_select(cpu), FLOAT, text, false);
        }
        cr_assert(taken[0] > 39000 && taken[1] > 10000, "%zu, %zu", taken[0], taken[1]);
    }
}
