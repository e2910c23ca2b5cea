/* The kernels and tables that the tokenizer's components share, against plain definitions. */
#include "core/random/rng.h"
#include "io/text/utf8.h"
#include "parsers/tokenizer/parts/pair_search.h"
#include "parsers/tokenizer/parts/trie.h"
#include "parsers/tokenizer/parts/utf8_check.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>

/* A character is valid if writing its code point gives its bytes again. */
static size_t valid_size(hr_bytes text)
{
    size_t at = 0;
    while (at < text.size) {
        size_t size = hr_utf8_size(text.data[at]);
        if (size > text.size - at) break;
        uint32_t code = text.data[at] & (size == 1 ? 0xFF : 0x7F >> size);
        for (size_t i = 1; i < size; i++) code = code << 6 | (text.data[at + i] & 0x3F);
        uint8_t again[4];
        if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ||
            hr_utf8_put(again, code) != again + size || memcmp(again, text.data + at, size) != 0)
            break;
        at += size;
    }
    return at;
}

Test(tokenizer_parts, every_tier_finds_the_first_fault_in_utf8)
{
    static const uint32_t codes[] = {0x7F,   0x80,   0x7FF,   0x800,   0xD7FF,
                                     0xE000, 0xFFFF, 0x10000, 0x10FFFF};
    static const uint8_t edges[] = {'a',  0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1,
                                    0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5, 0xFF};
    hr_rng rng = {1};
    int whole = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t made[160];
        size_t size = hr_rng_below(&rng, 150), rarity = 1 + hr_rng_below(&rng, 3) * 15;
        for (uint8_t *to = made; to < made + size;) {
            uint32_t code = codes[hr_rng_below(&rng, HR_COUNT(codes))];
            to = hr_utf8_put(to, hr_rng_below(&rng, rarity) ? 'a' : code);
        }
        if (size && round % 4)
            made[hr_rng_below(&rng, size)] = edges[hr_rng_below(&rng, sizeof edges)];
        /* With no room around it, so that ASan sees a stray load. */
        uint8_t *copy = malloc(HR_MAX(size, 1));
        hr_bytes text = {memcpy(copy, made, size), size};
        size_t expected = valid_size(text);
        whole += expected == size;
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu))
            if (hr_utf8_check_select(cpu)(text) != expected)
                cr_assert_fail("round %d, %s", round, hr_cpu_name(cpu));
        free(copy);
    }
    cr_assert(whole > 2000 && whole < 18000, "%d", whole);
}

Test(tokenizer_parts, every_tier_stops_where_a_string_may_start)
{
    hr_rng rng = {2};
    for (int round = 0; round < 400; round++) {
        uint8_t bytes[100 + HR_PAD];
        for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)hr_rng_below(&rng, 256);
        hr_bytes text = {bytes, 1 + hr_rng_below(&rng, 100)};
        hr_pair_filter filter = {0};
        size_t start = 0;
        for (int i = 0; i <= round % 9; i++) {
            start = hr_rng_below(&rng, text.size);
            hr_pair_filter_add(&filter, (hr_bytes){bytes + start, 1 + hr_rng_below(&rng, 3)});
        }
        hr_pair_search_kernel *plain = hr_pair_search_select(HR_CPU_C);
        cr_assert_eq(plain(&filter, text, start), start);
        cr_assert_eq(plain(&(hr_pair_filter){0}, text, 0), text.size);
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu))
            for (size_t at = 0; at <= text.size; at++)
                if (hr_pair_search_select(cpu)(&filter, text, at) != plain(&filter, text, at))
                    cr_assert_fail("round %d, %s", round, hr_cpu_name(cpu));
    }
}

Test(tokenizer_parts, a_trie_finds_the_longest_and_last_of_its_strings)
{
    enum { COUNT = 1500, LONGEST = 5 };
    static uint8_t text[COUNT * LONGEST + 1];
    static hr_token tokens[COUNT];
    hr_rng rng = {3};
    for (uint64_t letters = 1; letters <= 256; letters *= 4) {
        for (size_t i = 0; i < sizeof text; i++) text[i] = (uint8_t)-hr_rng_below(&rng, letters);
        for (uint32_t i = 0; i < COUNT; i++)
            tokens[i] = (hr_token){i * LONGEST, (uint32_t)hr_rng_below(&rng, LONGEST + 1), i};
        hr_trie trie = {0};
        cr_assert_eq(hr_trie_build(&trie, text, tokens, COUNT, NULL), HR_OK);
        for (size_t at = 0; at + LONGEST < sizeof text; at += 23) {
            hr_token best = {0};
            for (size_t i = 0; i < COUNT; i++)
                if (tokens[i].size >= HR_MAX(best.size, 1) &&
                    memcmp(text + tokens[i].offset, text + at, tokens[i].size) == 0)
                    best = tokens[i];
            uint32_t id = 0;
            size_t size = hr_trie_longest(&trie, HR_TRIE_ROOT, (hr_bytes){text + at, LONGEST}, &id);
            cr_assert(size == best.size && id == best.id, "at %zu", at);
        }
        hr_trie_free(&trie);
    }
}
