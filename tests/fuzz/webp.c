/* Differential fuzzing: a WebP's windows and verdict must be those that libwebp gives for the whole
 * file, on every tier and in every epoch. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/codecs/webp_files.h"

#include <stdlib.h>

#define MOST_PIXELS (128 * 128)

static bool run(hr_bytes input)
{
    if (input.size < 12 || memcmp(input.data, "RIFF", 4) != 0 ||
        memcmp(input.data + 8, "WEBP", 4) != 0)
        return false;
    hr_rng rng = {0};
    for (size_t i = 0; i < input.size; i += 7) rng.counter = rng.counter * 31 + input.data[i];
    hr_decode_request request = {.file = input, .max_pixels = MOST_PIXELS, .exif = true};
    decoding whole = decode_whole_webp(request);
    bool was_kept;
    const char *difference = compare_windows(hr_webp_open, request, &whole, &rng, &was_kept);
    require(!difference, "%s", difference);
    free(whole.image.pixels);
    return !whole.status;
}

static void seeds(seed_list *list)
{
    for (hr_rng rng = {1}; seed_count(list) < 32;) {
        hr_bytes file = draw_webp(64, &rng);
        seed_bytes(list, file);
        free((void *)file.data);
    }
}

/* libwebp gives the fuzzer no coverage to steer by, so fresh files keep coming. Most of them get a
 * few changes that leave their sizes right. */
static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    if (hr_rng_below(rng, 2)) return LLVMFuzzerMutate(input, size, capacity);
    hr_bytes file = draw_webp(64, rng);
    size = HR_MIN(file.size, capacity);
    memcpy(input, file.data, size);
    free((void *)file.data);
    for (uint64_t changes = hr_rng_below(rng, 4); changes--;) {
        size_t reach = hr_rng_below(rng, 2) ? HR_MIN(size, 64) : size;
        input[hr_rng_below(rng, reach)] ^= 1 << hr_rng_below(rng, 8);
    }
    return size;
}

const fuzz_target fuzz_webp = {.name = "webp", .seeds = seeds, .run = run, .mutate = mutate};
