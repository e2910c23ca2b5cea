/* TIFFs, GIFs, BMPs and PNGs as they are stored: a window's pixels and verdict must be those of the
 * whole image, in every epoch and with or without `keep`. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/codecs/png_files.h"
#include "tests/parsers/image/codecs/stored_files.h"

static bool run(hr_bytes input)
{
    /* These have targets of their own, and damage within a JPEG may show in only some windows. */
    if (hr_starts_with(input, "\xFF\xD8", 2) || hr_starts_with(input, "RIFF", 4)) return false;
    hr_rng rng = {0};
    for (size_t i = 0; i < input.size; i += 7) rng.counter = rng.counter * 31 + input.data[i];
    bool is_good;
    const char *difference = compare_stored_windows(input, &rng, &is_good);
    require(!difference, "%s", difference);
    return is_good;
}

static void seed_and_free(seed_list *list, hr_buf file)
{
    seed_bytes(list, (hr_bytes){file.data, file.size});
    hr_buf_free(&file);
}

static void seeds(seed_list *list)
{
    hr_rng rng = {1};
    for (int i = 0; i < 32; i++) seed_and_free(list, draw_tiff(draw_tiff_style(20, &rng), &rng));
    for (int i = 0; i < 24; i++) seed_and_free(list, draw_bmp(20, &rng));
    for (int i = 0; i < 6; i++) seed_and_free(list, draw_gif(20, &rng));
    for (int i = 0; i < 8; i++) seed_and_free(list, draw_png(draw_png_style(12, &rng), &rng));
}

static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    (void)rng;
    size = LLVMFuzzerMutate(input, size, capacity);
    if (hr_starts_with((hr_bytes){input, size}, "\x89PNG", 4)) mend_png(input, size);
    return size;
}

const fuzz_target fuzz_images = {.name = "images", .seeds = seeds, .run = run, .mutate = mutate};
