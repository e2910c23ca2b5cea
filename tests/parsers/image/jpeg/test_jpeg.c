/* The oracle is libjpeg-turbo's full decode, followed by the same steps in unfused plain C. */
#include "tests/parsers/image/checks.h"
#include "tests/support/cpu_sets.h"

#include <math.h>

static const struct {
    int across, down;
} samplings[] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {3, 1}};

static jpeg_style draw_style(hr_rng *rng, size_t sampling)
{
    jpeg_style style = {.across = samplings[sampling].across, .down = samplings[sampling].down};
    style.quality = draw_between(rng, 20, 100);
    style.restart_interval = hr_rng_below(rng, 3) ? 0 : draw_between(rng, 1, 9);
    style.progressive = !hr_rng_below(rng, 4);
    style.scans = hr_rng_below(rng, 2) ? 0 : draw_between(rng, 1, 5);
    style.arithmetic = !hr_rng_below(rng, 10);
    return style;
}

static hr_bytes draw_file(hr_rng *rng, int width, int height, int channels, jpeg_style style)
{
    photo image = make_photo(width, height, channels, rng);
    hr_bytes file = encode_photo(image, style);
    free(image.pixels);
    return file;
}

static void check_at_every_tier(hr_bytes file, const char *steps, int keys, const char *label)
{
    char text[200];
    photo whole = decode_photo(file, 1);
    chain oracle, tested;
    /* Random numbers go by a step's number, so an idle step stands in for the decoder. */
    snprintf(text, sizeof text, "random_flip(0) | %s", steps);
    must_compile(&oracle, text, plain_settings(), 3);
    snprintf(text, sizeof text, "decode_jpeg | %s", steps);
    hr_settings settings = default_settings();
    for (settings.cpu = HR_CPU_C; settings.cpu <= hr_cpu_supported();
         settings.cpu = next_cpu_set(settings.cpu)) {
        must_compile(&tested, text, settings, 0);
        for (int key = 0; key < keys; key++)
            cr_assert(
                same_value(run_on_file(&tested, file, key), run_on_photo(&oracle, whole, key)),
                "%s, features %#x, key %d: %s", label, settings.cpu, key, steps);
        chain_close(&tested);
    }
    chain_close(&oracle);
    free(whole.pixels);
}

Test(jpeg, a_window_equals_the_crop_of_a_full_decode_at_every_sampling)
{
    hr_rng rng = {1};
    for (size_t round = 0; round < 40 * HR_COUNT(samplings); round++) {
        jpeg_style style = draw_style(&rng, round % HR_COUNT(samplings));
        int most = round % 3 ? 100 : 12, channels = round % 11 ? 3 : 1;
        int width = draw_between(&rng, 1, most), height = draw_between(&rng, 1, most);
        hr_bytes file = draw_file(&rng, width, height, channels, style);
        char steps[100], label[100];
        snprintf(label, sizeof label, "round %zu: %d x %d, %dx%d", round, width, height,
                 style.across, style.down);
        int kept_height = draw_between(&rng, 1, height);
        int kept_width = draw_between(&rng, 1, round % 5 ? width : HR_MIN(width, 2));
        snprintf(steps, sizeof steps, "random_crop(%d, %d)", kept_height, kept_width);
        check_at_every_tier(file, steps, 8, label);
        check_at_every_tier(file, "random_resized_crop(32) | random_flip | normalize(imagenet)", 3,
                            label);
        free_file(file);
    }
}

static const uint8_t *upright_pixel(photo stored, int orientation, int x, int y)
{
    int right = stored.width - 1, bottom = stored.height - 1;
    const int at[8][2] = {{x, y}, {right - x, y},  {right - x, bottom - y}, {x, bottom - y},
                          {y, x}, {y, bottom - x}, {right - y, bottom - x}, {right - y, x}};
    return stored.pixels + (at[orientation - 1][1] * stored.width + at[orientation - 1][0]) * 3;
}

static photo turn_upright(photo stored, int orientation)
{
    photo upright = stored;
    if (orientation >= 5) {
        upright.width = stored.height;
        upright.height = stored.width;
    }
    upright.pixels = malloc(photo_bytes(stored).size);
    for (int y = 0; y < upright.height; y++)
        for (int x = 0; x < upright.width; x++)
            memcpy(upright.pixels + (y * upright.width + x) * 3,
                   upright_pixel(stored, orientation, x, y), 3);
    return upright;
}

Test(jpeg, exif_turns_any_window_upright)
{
    hr_rng rng = {2};
    chain oracle, tested;
    must_compile(&oracle, "random_flip(0) | random_resized_crop(20)", plain_settings(), 3);
    must_compile(&tested, "decode_jpeg(exif=true) | random_resized_crop(20)", default_settings(),
                 0);
    for (int orientation = 1; orientation <= 8; orientation++) {
        jpeg_style style = {.quality = 90, .across = 2, .down = 2, .orientation = orientation};
        hr_bytes file = draw_file(&rng, 75, 43, 3, style);
        photo stored = decode_photo(file, 1), upright = turn_upright(stored, orientation);
        for (int key = 0; key < 10; key++)
            cr_assert(
                same_value(run_on_file(&tested, file, key), run_on_photo(&oracle, upright, key)),
                "orientation %d", orientation);
        free(stored.pixels), free(upright.pixels), free_file(file);
    }
    chain_close(&oracle), chain_close(&tested);
}

/* Smooth, so that shrinking early changes little, but a shift of one pixel is 1.9 levels. */
static hr_bytes wavy_file(int width, int height, jpeg_style style)
{
    photo image = {width, height, 3, malloc((size_t)width * height * 3)};
    for (int i = 0; i < width * height * 3; i++) {
        int x = i / 3 % width, y = i / 3 / width;
        image.pixels[i] = (uint8_t)(128 + 60 * sin(x / 20.0) + 60 * sin(y / 20.0) + i % 3);
    }
    hr_bytes file = encode_photo(image, style);
    free(image.pixels);
    return file;
}

static double mean_difference(hr_value a, hr_value b)
{
    cr_assert_eq(a.size, b.size);
    int64_t total = 0;
    for (size_t i = 0; i < a.size; i++)
        total += abs(((const uint8_t *)a.data)[i] - ((const uint8_t *)b.data)[i]);
    return (double)total / (double)a.size;
}

Test(jpeg, fast_keeps_the_geometry_and_is_the_same_at_every_tier)
{
    const char *text = "decode_jpeg(exif=true, fast=true) | random_resized_crop(36)";
    hr_settings plain_c = default_settings();
    plain_c.cpu = HR_CPU_C;
    chain exact, fast, fast_c;
    must_compile(&exact, "decode_jpeg(exif=true) | random_resized_crop(36)", plain_c, 0);
    must_compile(&fast, text, default_settings(), 0);
    must_compile(&fast_c, text, plain_c, 0);
    for (int orientation = 1; orientation <= 8; orientation++) {
        jpeg_style style = {.quality = 95, .orientation = orientation};
        style.across = samplings[orientation % 4].across;
        style.down = samplings[orientation % 4].down;
        hr_bytes file = wavy_file(409 + orientation, 395 - orientation, style);
        for (int key = 0; key < 8; key++) {
            hr_value result = run_on_file(&fast, file, key);
            double error = mean_difference(result, run_on_file(&exact, file, key));
            cr_assert(error > 0 && error < 1.3, "orientation %d: %.2f", orientation, error);
            cr_assert(same_value(result, run_on_file(&fast_c, file, key)));
        }
        free_file(file);
    }
    chain_close(&exact), chain_close(&fast), chain_close(&fast_c);
}
