/* Python's json judges the values, through the step. This holds every tier to plain C. */
#include "core/base/alloc.h"
#include "core/random/rng.h"
#include "io/text/json_escapes.h"

#include <criterion/criterion.h>

enum { MOST = 500 };

/* The padding is of the same parts, so that a kernel which heeds it goes wrong. */
static void fill(hr_rng *rng, uint8_t *text, size_t size)
{
    static const char *const valid[] = {"a",       "n",       "\xC3\xA9", "\\n",
                                        "\\\\",    "\\\"",    "\\u0000",  "\\u00Fe",
                                        "\\u4e2D", "\\uD83D", "\\ude00"};
    static const char *const ends[] = {"\"", "\"n", "\\x", "\\u12g4", "\\u123"};
    for (size_t at = 0; at < size;) {
        const char *part = hr_rng_below(rng, 60) ? valid[hr_rng_below(rng, HR_COUNT(valid))]
                                                 : ends[hr_rng_below(rng, HR_COUNT(ends))];
        for (size_t plain = hr_rng_below(rng, 8) ? 0 : hr_rng_below(rng, 140); plain && at < size;
             plain--)
            text[at++] = ' ';
        for (; *part && at < size; part++) text[at++] = (uint8_t)*part;
    }
}

Test(json_escapes, tiers_agree)
{
    hr_rng rng = {1};
    for (size_t round = 0; round < 10000; round++) {
        size_t size = round % MOST;
        uint8_t *text = hr_malloc(size + HR_PAD), *fast = hr_malloc(size + HR_UNESCAPE_SLACK);
        uint8_t plain[MOST + HR_UNESCAPE_SLACK];
        fill(&rng, text, size + HR_PAD);
        const uint8_t *plain_at = text, *fast_at = text;
        size_t count = (size_t)(hr_json_unescape(&plain_at, text + size, plain, HR_CPU_C) - plain);
        const uint8_t *end = hr_json_unescape(&fast_at, text + size, fast, hr_cpu_supported());
        if (fast_at != plain_at || end != fast + count || memcmp(plain, fast, count) != 0)
            cr_assert_fail("%.*s", (int)size, text);
        hr_free(text);
        hr_free(fast);
    }
}
