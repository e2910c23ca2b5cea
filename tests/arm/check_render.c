#include "tests/arm/check.h"

#include "parsers/image/render/kernels.h"

enum { MOST_LINES = 12 };

static hr_image_kernels neon_kernels(void)
{
    hr_image_kernels kernels;
    hr_image_kernels_init(&kernels, HR_CPU_NEON);
    return kernels;
}

/* Enlarges by up to 4, or shrinks by up to 2, 6 or 30. */
static hr_scaling random_scaling(int round)
{
    static const double largest[] = {1, 2, 6, 30};
    double scale = 0.25 + hr_rng_uniform(&rng) * (largest[round / 3 % 4] - 0.25);
    hr_scaling scaling = {.interpolation = (hr_interpolation)(round % 3),
                          .start = draw(0, 7) / 8.0,
                          .scaled = draw(1, 70)};
    scaling.length = (int)(scaling.scaled * scale) + 1;
    scaling.first = draw(0, scaling.scaled / 3);
    scaling.count = draw(1, scaling.scaled - scaling.first);
    hr_scaling_measure(&scaling);
    next_case("interpolation %d from %g to %d pixels, of which %d from %d on",
              scaling.interpolation, scaling.length, scaling.scaled, scaling.count, scaling.first);
    return scaling;
}

/* Half of the cases have only black and white, where bicubic weights overshoot. */
static uint8_t *random_pixels(size_t size, bool harsh)
{
    uint8_t *pixels = guarded(size);
    for (size_t i = 0; harsh && i < size; i++) pixels[i] = pixels[i] & 1 ? 255 : 0;
    return pixels;
}

void check_across(void)
{
    hr_image_kernels kernels = neon_kernels();
    hr_arena arena = {0};
    for (int round = 0; round < 3000; round++) {
        hr_scaling scaling = random_scaling(round);
        hr_filter c, neon;
        hr_arena_reset(&arena);
        EXPECT(hr_filter_init(&c, &scaling, &arena) && hr_filter_init(&neon, &scaling, &arena));
        EXPECT(hr_image_kernels_c.prepare_across(&c, &arena));
        EXPECT(kernels.prepare_across(&neon, &arena) && neon.across != c.across);

        int lines = 4 * draw(1, MOST_LINES / 4);
        bool harsh = draw(0, 1);
        const uint8_t *in[MOST_LINES];
        uint8_t *c_out[MOST_LINES], *neon_out[MOST_LINES];
        for (int i = 0; i < lines; i++) {
            in[i] = random_pixels((size_t)scaling.span + c.taps + 64, harsh);
            twins out = guarded_twins(hr_round_up(c.count, HR_FILTER_GROUP));
            c_out[i] = out.c;
            neon_out[i] = out.neon;
        }
        c.across(&c, c_out, in, lines);
        neon.across(&neon, neon_out, in, lines);
        for (int i = 0; i < lines; i++)
            EXPECT(twins_agree((twins){c_out[i], neon_out[i]}, c.count));
    }
    hr_arena_free(&arena);
}

void check_down(void)
{
    hr_image_kernels kernels = neon_kernels();
    EXPECT(kernels.down != hr_image_kernels_c.down);
    hr_arena arena = {0};
    for (int round = 0; round < 3000; round++) {
        hr_scaling scaling = random_scaling(round);
        hr_filter c, neon;
        hr_arena_reset(&arena);
        EXPECT(hr_filter_init(&c, &scaling, &arena) && hr_filter_init(&neon, &scaling, &arena));
        EXPECT(hr_image_kernels_c.prepare_down(&c, &arena) && kernels.prepare_down(&neon, &arena));

        int y = draw(0, c.count - 1), lines = hr_round_up(c.lengths[y], 4);
        size_t count = 64 * (size_t)draw(1, 3);
        const uint8_t *pixels = random_pixels(lines * count, draw(0, 1));
        const uint8_t **in = guarded(lines * sizeof *in);
        for (int t = 0; t < lines; t++) in[t] = pixels + (lines - 1 - t) * count;
        twins out = guarded_twins(count);
        hr_image_kernels_c.down(&c, y, out.c, in, count);
        kernels.down(&neon, y, out.neon, in, count);
        EXPECT(twins_agree(out, count));
    }
    hr_arena_free(&arena);
}

void check_reverse(void)
{
    hr_image_kernels kernels = neon_kernels();
    EXPECT(kernels.reverse != hr_image_kernels_c.reverse);
    for (size_t count = 0; count < 200; count++) {
        next_case("%zu pixels", count);
        const uint8_t *in = guarded(count);
        twins out = guarded_twins(count);
        hr_image_kernels_c.reverse(out.c, in, count);
        kernels.reverse(out.neon, in, count);
        EXPECT(twins_agree(out, count));
    }
}

/* Short factors give ties, and the powers of two reach beyond both ends of float16. */
static float random_factor(bool is_short)
{
    float factor = is_short ? (float)draw(-40, 40) : (float)(hr_rng_uniform(&rng) - 0.5);
    return factor * 0x1p-24f * (float)((uint64_t)1 << draw(0, 36));
}

void check_to_float(void)
{
    static const hr_dtype types[] = {HR_FLOAT32, HR_FLOAT16, HR_BFLOAT16};
    hr_image_kernels kernels = neon_kernels();
    EXPECT(kernels.to_float != hr_image_kernels_c.to_float);
    for (size_t round = 0; round < 3000; round++) {
        hr_dtype dtype = types[round % 3];
        size_t count = round / 3 % 250, size = count * hr_item_size(dtype);
        next_case("%zu elements of type %d", count, dtype);
        hr_affine affine;
        bool is_short = draw(0, 1);
        for (size_t i = 0; i < HR_COUNT(affine.scale); i++) {
            affine.scale[i] = i < 3 ? random_factor(is_short) : affine.scale[i - 3];
            affine.bias[i] = i < 3 ? random_factor(is_short) : affine.bias[i - 3];
        }
        const uint8_t *in = guarded(count);
        twins out = guarded_twins(size);
        hr_image_kernels_c.to_float(out.c, dtype, in, count, &affine, false);
        kernels.to_float(out.neon, dtype, in, count, &affine, size % 64 == 0);
        kernels.fence();
        EXPECT(twins_agree(out, size));
    }
}
