#include "parsers/image/jpeg/kernels.h"
#include "tests/parsers/image/jpeg/comparing.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

Test(decoder, windows_equal_a_full_decode)
{
    int64_t indexed = 0;
    for (int seed = 0; seed < 1500; seed++) {
        hr_rng rng = {hr_mix(seed)};
        int most = seed % 10 == 0 ? 500 : seed % 2 ? 150 : 20;
        photo image = make_photo(draw_between(&rng, 1, most), draw_between(&rng, 1, most),
                                 seed % 7 ? 3 : 1, &rng);
        hr_bytes file = encode_photo(image, draw_baseline_style(&rng));
        char name[32];
        snprintf(name, sizeof name, "seed %d", seed);
        indexed += expect_on_all_tiers(
            draw_job(file, image.width, image.height, image.channels, &rng), name);
        free((void *)file.data);
        free(image.pixels);
    }
    cr_assert_gt(indexed, 200);
}

/* Squares of black and white, at the best quality, have symbols too long for any table in vectors.
 * Those of a block's size give them to its first coefficient, and the others to later ones. */
Test(decoder, the_longest_symbols_equal_a_full_decode)
{
    for (int seed = 0; seed < 48; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = make_photo(draw_between(&rng, 90, 200), draw_between(&rng, 90, 200), 1, &rng);
        int side = 1 + seed % 8;
        for (int y = 0; y < image.height * 3 / 4; y++)
            for (int x = 0; x < image.width; x++)
                image.pixels[y * image.width + x] = (x / side + y / side) % 2 ? 235 : 20;
        jpeg_style style = draw_baseline_style(&rng);
        style.quality = 100;
        window_job job = {.file = encode_photo(image, style),
                          .planes = 1,
                          .factor = 1,
                          .window = {0, 0, image.width, image.height}};
        char name[32];
        snprintf(name, sizeof name, "seed %d", seed);
        expect_on_all_tiers(job, name);
        free((void *)job.file.data);
        free(image.pixels);
    }
}

/* Scans are walked in pieces. In a flat area, a walk may never fall into step, or meet more blocks
 * than it has room for. */
Test(decoder, large_images_with_flat_areas_equal_a_full_decode)
{
    for (int seed = 0; seed < 16; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = make_photo(draw_between(&rng, 900, 1300), draw_between(&rng, 700, 1000),
                                 seed % 5 ? 3 : 1, &rng);
        size_t size = photo_bytes(image).size, flat = size / 8 * (seed % 8);
        memset(image.pixels + hr_rng_below(&rng, size - flat), draw_between(&rng, 0, 255), flat);
        jpeg_style style = draw_baseline_style(&rng);
        style.restart_interval = seed % 4 ? 0 : draw_between(&rng, 100, 9000);
        window_job job = {.file = encode_photo(image, style),
                          .planes = image.channels,
                          .factor = 1,
                          .window = {image.width - 90, 0, 90, image.height}};
        char name[32];
        snprintf(name, sizeof name, "seed %d", seed);
        expect_on_all_tiers(job, name);
        free((void *)job.file.data);
        free(image.pixels);
    }
}

Test(decoder, sample_photos_equal_a_full_decode)
{
    REAL_DATA(folder, "imagenet/images");
    char pattern[4200];
    snprintf(pattern, sizeof pattern, "%s/*/*", folder);
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
    hr_rng rng = {1};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        hr_bytes file;
        file.data = file_content(found.gl_pathv[i], &file.size);
        hr_arena arena = {0};
        hr_decode_request request = {.file = file, .max_pixels = INT64_MAX, .arena = &arena};
        hr_image_source *source;
        cr_assert_eq(hr_image_open(&request, &source, NULL), HR_OK);
        window_job job = draw_job(file, source->width, source->height, source->planes, &rng);
        expect_on_all_tiers(job, found.gl_pathv[i]);
        job.factor = 1;
        job.window = (hr_rect){0, 0, source->width, source->height};
        expect_on_all_tiers(job, found.gl_pathv[i]);
        hr_arena_free(&arena);
    }
    globfree(&found);
}

/* Whatever the decoder takes on, it must do as libjpeg-turbo does. */
Test(decoder, damaged_files_are_declined_or_equal)
{
    int declined = 0, taken = 0;
    for (int seed = 0; seed < 4000; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = make_photo(draw_between(&rng, 1, 60), draw_between(&rng, 1, 60), 3, &rng);
        hr_bytes file = encode_photo(image, draw_baseline_style(&rng));
        ((uint8_t *)file.data)[hr_rng_below(&rng, file.size)] ^= 1 << hr_rng_below(&rng, 8);
        expect_declined_or_equal(file, seed, &rng, &taken, &declined);
        free((void *)file.data);
        free(image.pixels);
    }
    cr_assert(taken > 500 && declined > 500, "%d taken, %d declined", taken, declined);
}

static int clamp(int level)
{
    return level < 0 ? 0 : level > 255 ? 255 : level;
}

Test(decoder, colours_follow_libjpeg_for_all_chroma)
{
    uint8_t y[320], cb[320], cr[320], rgb[3][320];
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
        hr_jpeg_kernels kernels;
        hr_jpeg_kernels_init(&kernels, cpu);
        int wrong = 0;
        for (int row = 0; row < 3 * 256; row++) {
            int luma = row / 256 * 127, blue = row % 256 - 128;
            for (int i = 0; i < 320; i++) y[i] = luma, cb[i] = blue + 128, cr[i] = (uint8_t)i;
            kernels.to_rgb((uint8_t *)rgb, sizeof rgb[0], y, cb, cr, 256);
            for (int i = 0, red = -128; i < 256; i++, red++)
                wrong += rgb[0][i] != clamp(luma + ((91881 * red + 32768) >> 16)) ||
                         rgb[1][i] != clamp(luma + ((32768 - 22554 * blue - 46802 * red) >> 16)) ||
                         rgb[2][i] != clamp(luma + ((116130 * blue + 32768) >> 16));
        }
        cr_assert_eq(wrong, 0, "%d wrong on %s", wrong, hr_cpu_name(cpu));
    }
}
