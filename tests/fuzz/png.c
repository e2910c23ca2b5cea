/* Differential fuzzing: a PNG's windows, verdict and message must be those that libspng gives for
 * the whole file, on every tier and in every epoch. */
#include "parsers/image/png/libspng.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/codecs/png_files.h"
#include "tests/parsers/image/codecs/windows.h"

#include <stdlib.h>

#define MOST_PIXELS (200 * 200)

static bool compare(hr_decode_request request, hr_rng *rng)
{
    decoding whole = decode_window(hr_libspng_open, request, (hr_rect){0});
    bool was_kept;
    const char *difference = compare_windows(hr_png_open, request, &whole, rng, &was_kept);
    require(!difference, "%s", difference);
    free(whole.image.pixels);
    return !whole.status;
}

static bool run(hr_bytes input)
{
    hr_rng rng = {0};
    for (size_t i = 0; i < input.size; i += 7) rng.counter = rng.counter * 31 + input.data[i];
    hr_decode_request request = {.file = input, .max_pixels = MOST_PIXELS, .exif = true};
    bool valid = compare(request, &rng);
    request.mask = true;
    if (!hr_rng_below(&rng, 4)) compare(request, &rng);
    return valid;
}

static hr_buf draw_file(hr_rng *rng)
{
    int longest_side = hr_rng_below(rng, 4) ? 12 : 70;
    return draw_png(draw_png_style(longest_side, rng), rng);
}

static void seeds(seed_list *list)
{
    for (hr_rng rng = {1}; seed_count(list) < 32;) {
        hr_buf file = draw_file(&rng);
        seed_bytes(list, (hr_bytes){file.data, file.size});
        hr_buf_free(&file);
    }
}

/* Most changes spoil the stream, so fresh files keep coming. */
static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    if (hr_rng_below(rng, 16)) {
        size = LLVMFuzzerMutate(input, size, capacity);
        if (hr_rng_below(rng, 8)) mend_png(input, size);
        return size;
    }
    hr_buf file = draw_file(rng);
    size = HR_MIN(file.size, capacity);
    memcpy(input, file.data, size);
    hr_buf_free(&file);
    return size;
}

const fuzz_target fuzz_png = {.name = "png", .seeds = seeds, .run = run, .mutate = mutate};
