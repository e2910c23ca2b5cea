/* Any run of steps gives the bytes of unfused plain C, at every tier. */
#include "tests/parsers/image/checks.h"
#include "tests/support/cpu_sets.h"

#define TEXT_BYTES 400

HR_PRINTF(2, 3) static void append(char *text, const char *format, ...)
{
    size_t length = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + length, TEXT_BYTES - length, format, args);
    va_end(args);
}

static void append_geometry(char *text, hr_rng *rng)
{
    int a = draw_between(rng, 1, 90), b = draw_between(rng, 1, 90);
    static const char *const filters[] = {"bilinear", "bilinear", "bicubic", "nearest"};
    const char *filter = filters[hr_rng_below(rng, 4)];
    switch (hr_rng_below(rng, 14)) {
    case 0: append(text, "resize(%d, %d, interpolation=%s)", a, b, filter); break;
    case 1: append(text, "resize(%d, max_size=100, interpolation=%s)", a, filter); break;
    case 2: append(text, "center_crop(%d, %d, fill=%d)", a, b, a % 2 * b); break;
    case 3: append(text, "random_crop(%d, padding=%d, pad_if_needed=true)", a, b % 5); break;
    case 4: append(text, "random_resized_crop(%d, %d)", a, b); break;
    case 5: append(text, "random_flip(axis=vertical)"); break;
    case 6: append(text, "random_rot90"); break;
    case 7:
        append(text, "random_affine(180, 0.3, [0.5, 2], 20, fill=%d, interpolation=%s)", a, filter);
        break;
    case 8: append(text, "letterbox(%d, %d, interpolation=random)", a, b); break;
    case 9: append(text, "random_resize(%d, %d, max_size=100)", a, b); break;
    case 10: append(text, "random_size_crop(%d, 90, resize=[%d])", a, b); break;
    default: append(text, "random_flip");
    }
}

static void append_augmentation(char *text, int *channels, hr_rng *rng)
{
    static const char *const steps[] = {"color_jitter(0.4, 0.4, 0.4, 0.1, p=0.8)",
                                        "grayscale(p=0.5)",
                                        "hsv_jitter(0.5, 1, 1, p=0.8)",
                                        "solarize(100)",
                                        "rand_augment(\"rand-m9-mstd0.5-inc1\")",
                                        "rand_augment(\"rand-p1-t3aw\")",
                                        "auto_augment",
                                        "gaussian_blur(7)",
                                        "rand_augment",
                                        "trivial_augment(interpolation=bilinear)",
                                        "random_erasing(noise=true)",
                                        "grayscale(1)",
                                        "grayscale(3)"};
    const char *step = steps[hr_rng_below(rng, HR_COUNT(steps))];
    if (strcmp(step, "grayscale(1)") == 0) *channels = 1;
    if (strcmp(step, "grayscale(3)") == 0) *channels = 3;
    append(text, "%s", step);
}

static void append_conversion(char *text, int channels, hr_rng *rng)
{
    static const char *const dtypes[] = {"float32", "float16", "bfloat16"};
    const char *layout = hr_rng_below(rng, 2) ? "chw" : "hwc";
    append(text, " | normalize(%s, layout=%s, dtype=%s)", channels == 3 ? "imagenet" : "0.1, 0.3",
           layout, dtypes[hr_rng_below(rng, 3)]);
}

/* The result goes to a piece of a batch, in which nothing else may change. */
static void check_in_batch(chain *tested, photo image, uint64_t key, hr_value wanted,
                           const char *text)
{
    const size_t guard = HR_ALIGN;
    uint8_t *batch =
        memset(hr_malloc_aligned(wanted.size + 2 * guard), 0xA5, wanted.size + 2 * guard);
    hr_sink sink = {{.data = batch + guard, .capacity = wanted.size}, .borrowed = true};
    tested->sinks[tested->binder.slot_count - 1] = &sink;
    hr_value result = run_on_photo(tested, image, key);
    cr_assert_eq(result.data, batch + guard);
    cr_assert(same_value(result, wanted), "%d x %d x %d, features %#x: %s", image.width,
              image.height, image.channels, tested->settings.cpu, text);
    bool intact = true;
    for (size_t i = 0; i < guard; i++)
        intact &= batch[i] == 0xA5 && batch[guard + wanted.size + i] == 0xA5;
    cr_assert(intact, "%s", text);
    hr_free(batch);
}

static void check_chain(const char *text, photo image, uint64_t key)
{
    chain oracle, tested;
    must_compile(&oracle, text, plain_settings(), image.channels);
    hr_value wanted = run_on_photo(&oracle, image, key);
    hr_settings settings = default_settings();
    for (settings.cpu = HR_CPU_C; settings.cpu <= hr_cpu_supported();
         settings.cpu = next_cpu_set(settings.cpu)) {
        must_compile(&tested, text, settings, image.channels);
        check_in_batch(&tested, image, key, wanted, text);
        chain_close(&tested);
    }
    chain_close(&oracle);
}

Test(fusing, random_chains)
{
    hr_rng rng = {3};
    for (int round = 0; round < 1800; round++) {
        int width = draw_between(&rng, 1, 150), height = draw_between(&rng, 1, 80);
        photo image = make_photo(width, height, round % 5 ? 3 : 1, &rng);
        char text[TEXT_BYTES] = "";
        int channels = image.channels;
        for (int left = draw_between(&rng, 1, 4); left > 0; left--) {
            if (round % 3 == 0 && hr_rng_below(&rng, 3))
                append_augmentation(text, &channels, &rng);
            else
                append_geometry(text, &rng);
            if (left > 1) append(text, " | ");
        }
        if (round % 2) append_conversion(text, channels, &rng);
        check_chain(text, image, round);
        free(image.pixels);
    }
}

Test(fusing, padding_changes_colour_with_a_grey_source)
{
    photo grey = make_photo(20, 10, 1, &(hr_rng){6});
    check_chain("grayscale(3) | center_crop(24, fill=[200, 10, 90]) | grayscale(3)", grey, 0);
    check_chain("grayscale(3) | letterbox(24, fill=[200, 10, 90]) | grayscale(1)", grey, 0);
    check_chain("center_crop(24, fill=200) | solarize(100, p=1) | grayscale(3)", grey, 0);
    free(grey.pixels);
}

/* Each kernel has a range of scales that it serves. */
Test(fusing, every_scale_on_each_axis)
{
    hr_rng rng = {4};
    for (int side = 1; side < 3000; side += 1 + side / 40) {
        photo wide = make_photo(side, 9, 3, &rng), tall = make_photo(9, side, 3, &rng);
        check_chain("resize(5, 37)", wide, 0);
        check_chain("resize(37, 70)", tall, 0);
        check_chain("resize(5, 37, interpolation=bicubic)", wide, 0);
        check_chain("resize(37, 70, interpolation=bicubic)", tall, 0);
        free(wide.pixels), free(tall.pixels);
    }
}

Test(fusing, images_large_enough_to_bypass_the_cache)
{
    hr_rng rng = {5};
    photo image = make_photo(420, 330, 3, &rng), grey = make_photo(420, 330, 1, &rng);
    for (int key = 0; key < 36; key++) {
        char text[TEXT_BYTES] = "";
        append(text, "%s(%d) | random_flip", key % 4 ? "random_resized_crop" : "random_crop",
               key % 3 ? 224 : 208);
        append_conversion(text, key % 7 ? 3 : 1, &rng);
        check_chain(text, key % 7 ? image : grey, key);
    }
    free(image.pixels), free(grey.pixels);
}

Test(fusing, the_training_chain_is_one_step)
{
    chain c;
    must_compile(&c, "decode_jpeg | random_resized_crop(224) | random_flip | normalize(imagenet)",
                 default_settings(), 0);
    for (int i = 0; i < 4; i++) cr_assert_eq(c.binder.steps[i].absorbed, i < 3);
    cr_assert_str_eq(hr_field_text(&c.binder.fields[4]).text, "image float32[3,224,224]");
    chain_close(&c);
}
