/* test_bpe.py holds plain C to `tokenizers` and to PCRE2. This holds every tier to plain C. */
#include "core/base/span.h"
#include "tests/parsers/tokenizer/pattern_cases.h"

#include <criterion/criterion.h>

Test(patterns, tiers_agree)
{
    if (hr_cpu_supported() == HR_CPU_C) cr_skip_test("this CPU has no SIMD tier");
    hr_rng random = {1};
    for (size_t i = 0; i < HR_COUNT(all_rules); i++) {
        hr_pattern pattern;
        hr_pattern_init(&pattern, all_rules[i], hr_cpu_supported());
        cr_assert_neq(pattern.scan, hr_pattern_scan_c);
        for (size_t round = 0; round < 6000; round++) {
            uint8_t text[TEXT_ROOM];
            size_t size = random_text(&random, text);
            if (!scans_as_plain_c(&pattern, (hr_bytes){text, size}, 1 + round % 50))
                cr_assert_fail("rules %zu, round %zu: %.*s", i, round, (int)size, text);
        }
    }
}

/* One that was not known would still give the right words, but slowly. */
Test(patterns, are_known_as_their_models_spell_them)
{
    static const char *const regexes[HR_COUNT(all_rules)] = {
        "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
        [2] = "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}|"
              " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+",
        "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}|"
        " ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+",
        [5] = "[^\\r\\n\\p{L}\\p{N}]?[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]*"
              "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|"
              "[^\\r\\n\\p{L}\\p{N}]?[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]+"
              "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\\p{N}{1,3}|"
              " ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+",
    };
    for (size_t i = 0; i < HR_COUNT(regexes); i++) {
        if (!regexes[i]) continue;
        hr_bytes regex = hr_text_bytes(regexes[i]);
        const hr_pattern_rules *rules = hr_pattern_find(regex);
        cr_assert(rules && rules->family == all_rules[i].family, "%s", regexes[i]);
        cr_assert_eq(rules->most_digits, all_rules[i].most_digits);
        regex.size--;
        cr_assert_null(hr_pattern_find(regex));
    }
}
