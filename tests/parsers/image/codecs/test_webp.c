#include "tests/parsers/image/codecs/webp_files.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>

/* Returns whether the file is good. */
static bool assert_as_libwebp(hr_bytes file, int times, hr_rng *rng)
{
    hr_decode_request request = {.file = file, .max_pixels = 1 << 20};
    decoding whole = decode_whole_webp(request);
    while (times--) {
        bool was_kept;
        const char *difference = compare_windows(hr_webp_open, request, &whole, rng, &was_kept);
        cr_assert_null(difference, "%s", difference);
        cr_assert(!was_kept || !whole.status);
    }
    free(whole.image.pixels);
    return !whole.status;
}

Test(webp, windows_are_those_of_the_whole_image)
{
    hr_rng rng = {1};
    for (int round = 0; round < 300; round++) {
        hr_bytes file = draw_webp(round % 4 ? 90 : 6, &rng);
        cr_assert(assert_as_libwebp(file, 4, &rng), "round %d", round);
        free((void *)file.data);
    }
}

Test(webp, damage_gets_one_verdict_for_all_windows)
{
    hr_rng rng = {2};
    int good = 0, rounds = 600;
    for (int round = 0; round < rounds; round++) {
        hr_bytes file = draw_webp(70, &rng);
        ((uint8_t *)file.data)[hr_rng_below(&rng, file.size)] ^= 1 << hr_rng_below(&rng, 8);
        good += assert_as_libwebp(file, 1, &rng);
        free((void *)file.data);
    }
    cr_assert(good > rounds / 10 && good < rounds * 9 / 10, "%d are good", good);
}
