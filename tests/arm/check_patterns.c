#include "tests/arm/check.h"

#include "tests/parsers/tokenizer/pattern_cases.h"

void check_patterns(void)
{
    for (size_t i = 0; i < HR_COUNT(all_rules); i++) {
        hr_pattern pattern;
        hr_pattern_init(&pattern, all_rules[i], HR_CPU_NEON);
        EXPECT(pattern.scan != hr_pattern_scan_c);
        for (size_t round = 0; round < 1000; round++) {
            uint8_t text[TEXT_ROOM];
            size_t size = random_text(&rng, text);
            next_case("rules %zu: %.*s", i, (int)size, text);
            hr_bytes copy = {memcpy(guarded(size + HR_PAD), text, size + HR_PAD), size};
            EXPECT(scans_as_plain_c(&pattern, copy, 1 + round % 50));
        }
    }
}
