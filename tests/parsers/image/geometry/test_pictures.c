/* What a picture reads of its source, and where it is stored. */
#include "parsers/image/warp.h"
#include "tests/parsers/image/checks.h"
#include "tests/support/cpu_sets.h"

/* A source of zeros that notes what it is asked for. */
static hr_rect asked;

static hr_status read_zeros(hr_image_source *source, int factor, hr_render *render, hr_error *err)
{
    (void)source, (void)factor, (void)err;
    asked = render->window;
    for (int y = 0; y < asked.height; y++) {
        memset(hr_render_row(render), 0, asked.width);
        hr_render_commit(render);
    }
    return HR_OK;
}

static void expect_read(const double backward[6], hr_rect kept, hr_rect wanted)
{
    hr_image_source source = {1000, 800, .planes = 1, .max_factor = 1, .read = read_zeros};
    hr_arena arena = {0};
    hr_picture picture = {.channels = 1, .kernels = &hr_image_kernels_c, .arena = &arena};
    hr_error error;
    uint8_t *pixels;
    asked = (hr_rect){0};
    hr_picture_start(&picture, &source);
    assert_ok(hr_picture_warp(&picture, backward, HR_BICUBIC, (const uint8_t[3]){0}, &error),
              error);
    hr_picture_crop(&picture, kept);
    assert_ok(hr_picture_flatten(&picture, &pixels, &error), error);
    cr_assert(memcmp(&asked, &wanted, sizeof asked) == 0, "%d x %d at %d, %d", asked.width,
              asked.height, asked.x, asked.y);
    hr_arena_free(&arena);
}

Test(pictures, a_warp_reads_only_what_shows_and_two_pixels_around_it)
{
    hr_rect all = {0, 0, 1000, 800};
    expect_read((const double[6]){0.25, 0, 300, 0, 0.25, 100}, all, (hr_rect){298, 98, 254, 204});
    expect_read((const double[6]){0, 1, 0, -1, 0, 800}, (hr_rect){10, 20, 30, 40},
                (hr_rect){18, 758, 44, 34});
    /* Nothing shows, but the file may be bad. */
    expect_read((const double[6]){1, 0, 1000, 0, 1, 0}, all, (hr_rect){0, 0, 1, 1});
}

static void render_photo(photo image, hr_size size, hr_cpu_flags cpu, hr_target target)
{
    hr_arena arena = {0};
    hr_image_kernels kernels;
    hr_image_kernels_init(&kernels, cpu);
    hr_picture picture = {.channels = 3, .kernels = &kernels, .arena = &arena};
    hr_error error;
    hr_picture_start(&picture, hr_pixel_source(image.pixels, image.width, image.height, 3, &arena));
    assert_ok(hr_picture_resize(&picture, size.width, size.height, HR_BILINEAR, &error), error);
    hr_picture_turn_upside_down(&picture);
    assert_ok(hr_picture_render(&picture, target, &error), error);
    hr_arena_free(&arena);
}

/* What the byte at (x, y) of channel `c` has become. */
static int stored(const hr_target *target, size_t c, size_t y, size_t x)
{
    bool planar = target->conversion ? target->conversion->channels_first : target->planar;
    size_t at =
        planar ? (c * target->height + y) * target->width + x : (y * target->width + x) * 3 + c;
    return target->conversion ? (int)((float *)target->data)[at] : ((uint8_t *)target->data)[at];
}

Test(pictures, a_render_into_part_of_a_target_touches_nothing_else)
{
    hr_rng rng = {8};
    photo image = make_photo(200, 30, 3, &rng);
    hr_float_format floats = {.dtype = HR_FLOAT32};
    for (size_t i = 0; i < HR_COUNT(floats.interleaved.scale); i++) floats.interleaved.scale[i] = 1;
    for (size_t c = 0; c < 3; c++) floats.by_channel[c] = floats.interleaved;
    enum { WIDTH = 384, HEIGHT = 40, BYTES = WIDTH * HEIGHT * 3 * sizeof(float) };
    uint8_t *alone = malloc(BYTES), *larger = hr_malloc_aligned(BYTES);
    for (int round = 0; round < 24; round++) {
        /* Whole cache lines are stored in another way. */
        int unit = round % 3 ? 1 : 16;
        hr_size size = {draw_between(&rng, 250, 330) / unit * unit, draw_between(&rng, 20, 35)};
        render_photo(image, size, HR_CPU_C, (hr_target){.data = alone, .channels = 3});
        floats.channels_first = round % 2;
        hr_target target = {larger,
                            3,
                            round % 4 < 2 ? &floats : NULL,
                            .read_later = true,
                            .planar = round % 2,
                            .width = WIDTH,
                            .height = HEIGHT};
        target.left = draw_between(&rng, 0, 50) / unit * unit;
        target.top = draw_between(&rng, 0, 5);
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            memset(larger, 0, BYTES);
            render_photo(image, size, cpu, target);
            int wrong = 0;
            for (int i = 0; i < WIDTH * HEIGHT * 3; i++) {
                int c = i % 3, column = i / 3 % WIDTH, row = i / 3 / WIDTH;
                int x = column - target.left, y = row - target.top;
                bool inside = x >= 0 && x < size.width && y >= 0 && y < size.height;
                int wanted = inside ? alone[(y * size.width + x) * 3 + c] : 0;
                wrong += stored(&target, c, row, column) != wanted;
            }
            cr_assert_eq(wrong, 0, "round %d, features %#x", round, cpu);
        }
    }
    free(image.pixels), free(alone), hr_free(larger);
}

Test(pictures, a_jpeg_that_is_flipped_first_is_never_shrunk_by_its_decoder)
{
    photo image = make_photo(203, 160, 3, &(hr_rng){9});
    hr_bytes file = encode_photo(image, (jpeg_style){90, 2, 2, .orientation = 1});
    chain exact, fast;
    must_compile(&exact, "decode_jpeg | random_flip(1) | resize(20)", plain_settings(), 0);
    must_compile(&fast, "decode_jpeg(fast=true) | random_flip(1) | resize(20)", default_settings(),
                 0);
    cr_assert(same_value(run_on_file(&exact, file, 0), run_on_file(&fast, file, 0)));
    chain_close(&exact), chain_close(&fast), free_file(file), free(image.pixels);
}
