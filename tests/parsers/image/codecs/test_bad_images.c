#include "core/base/fault.h"
#include "tests/parsers/image/checks.h"

#include <errno.h>

#define TRAINING "decode_jpeg | random_resized_crop(24) | random_flip | normalize(imagenet)"

static hr_bytes valid_file(jpeg_style style)
{
    style.quality = 85, style.across = style.down = 2;
    photo image = make_photo(70, 90, 3, &(hr_rng){6});
    hr_bytes file = encode_photo(image, style);
    free(image.pixels);
    return file;
}

static void assert_refused(chain *c, hr_bytes file, uint64_t key, const char *cause)
{
    cr_assert_eq(chain_run(c, file, NULL, key, &(hr_value){0}), HR_EDATA, "%zu bytes", file.size);
    assert_contains(c->error.message, cause);
}

Test(bad_images, a_cut_off_jpeg_is_refused_whatever_the_crop)
{
    chain c;
    must_compile(&c, TRAINING, default_settings(), 0);
    for (int progressive = 0; progressive < 2; progressive++) {
        hr_bytes file = valid_file((jpeg_style){.progressive = progressive, .orientation = 1});
        for (size_t size = 2; size < file.size - 2; size++)
            assert_refused(&c, (hr_bytes){file.data, size}, size, "cut off");
        free_file(file);
    }
    chain_close(&c);
}

/* Joins `file` and `extra`, which goes at `at`. */
static hr_bytes with_inserted(hr_bytes file, size_t at, const char *extra, size_t size)
{
    uint8_t *joined = calloc(file.size + size + HR_PAD, 1);
    memcpy(joined, file.data, at);
    memcpy(joined + at, extra, size);
    memcpy(joined + at + size, file.data + at, file.size - at);
    return (hr_bytes){joined, file.size + size};
}

Test(bad_images, the_end_marker_of_a_thumbnail_does_not_count)
{
    hr_bytes plain = valid_file((jpeg_style){0});
    hr_bytes file = with_inserted(plain, 2, "\xFF\xE1\0\x06\xFF\xD8\xFF\xD9", 8);
    chain c;
    must_compile(&c, TRAINING, default_settings(), 0);
    run_on_file(&c, file, 0);
    assert_refused(&c, (hr_bytes){file.data, file.size - 100}, 0, "cut off");
    chain_close(&c), free_file(plain), free_file(file);
}

Test(bad_images, trailing_and_stray_bytes_change_nothing)
{
    hr_bytes clean = valid_file((jpeg_style){0});
    hr_bytes files[] = {with_inserted(clean, clean.size, "\0\0trailer\xFF\xD8\xFF", 12),
                        with_inserted(clean, 20, "\0\0\xFF\xFF", 4)};
    hr_settings settings = default_settings();
    chain oracle, c;
    must_compile(&oracle, TRAINING, settings, 0);
    for (int round = 0; round < 4; round++) {
        settings.verify = round / 2;
        must_compile(&c, TRAINING, settings, 0);
        cr_assert(same_value(run_on_file(&c, files[round % 2], 1), run_on_file(&oracle, clean, 1)));
        chain_close(&c);
    }
    chain_close(&oracle), free_file(clean), free_file(files[0]), free_file(files[1]);
}

Test(bad_images, verifying_finds_a_hole_outside_the_window)
{
    hr_bytes file = valid_file((jpeg_style){0});
    file.size -= 300;
    memcpy((uint8_t *)file.data + file.size - 2, (uint8_t[]){0xFF, 0xD9}, 2);
    hr_settings settings = default_settings();
    settings.verify = true;
    chain c;
    must_compile(&c, "decode_jpeg | center_crop(4)", settings, 0);
    assert_refused(&c, file, 0, "damaged JPEG");
    chain_close(&c), free_file(file);
}

Test(bad_images, damage_gives_one_verdict_for_all_crops)
{
    hr_rng rng = {7};
    hr_settings settings = default_settings();
    settings.max_pixels = 100000;
    chain c;
    must_compile(&c, TRAINING, settings, 0);
    int refused = 0, rounds = 600;
    for (int round = 0; round < rounds; round++) {
        hr_bytes file = valid_file(
            (jpeg_style){.progressive = round % 3 == 0, .restart_interval = round % 2 * 3});
        for (int i = 0; i < 3; i++)
            ((uint8_t *)file.data)[hr_rng_below(&rng, i ? file.size : 700)] =
                i == 2 ? 0xFF : (uint8_t)hr_rng_next(&rng);
        hr_status verdict = chain_run(&c, file, NULL, 0, &(hr_value){0});
        cr_assert(verdict == HR_OK || verdict == HR_EDATA);
        refused += verdict == HR_EDATA;
        for (int key = 1; key < 5; key++)
            cr_assert_eq(chain_run(&c, file, NULL, key, &(hr_value){0}), verdict, "round %d",
                         round);
        free_file(file);
    }
    cr_assert(refused > 0 && refused < rounds);
    chain_close(&c);
}

Test(bad_images, messages_name_the_cause)
{
    hr_settings settings = default_settings();
    settings.max_pixels = 70 * 90 - 1;
    chain c;
    must_compile(&c, "decode_image", settings, 0);
    hr_bytes file = valid_file((jpeg_style){0});
    assert_refused(&c, file, 0, "70 x 90 pixels, which is more than max_pixels (6299)");
    const char *const cases[][2] = {{"", "empty"},
                                    {"GIF89a", "the GIF is cut off"},
                                    {"P6\n640 480\n255\n", "but Netpbm"},
                                    {"<!DOCTYPE html>", "but HTML"},
                                    {"404", "starts with"},
                                    {"\x89PNG\r\n", "cut off"}};
    for (size_t i = 0; i < HR_COUNT(cases); i++)
        assert_refused(&c, (hr_bytes){(const uint8_t *)cases[i][0], strlen(cases[i][0])}, 0,
                       cases[i][1]);
    chain_close(&c);
    must_compile(&c, "decode_jpeg | random_crop(80)", default_settings(), 0);
    assert_refused(&c, file, 0, "70 x 90 pixels is too small");
    chain_close(&c), free_file(file);
}

Test(bad_images, mistakes_in_a_chain_are_refused_at_once)
{
    const char *const cases[][2] = {
        {"resize(8)", "needs a uint8 image"},
        {"decode_jpeg | resize(1, 2, 3)", "one number or [height, width]"},
        {"decode_jpeg | resize(0)", "size"},
        {"decode_jpeg | resize(256, max_size=100)", "less than size"},
        {"decode_jpeg | random_resized_crop(8, scale=[1, 0.5])", "[least, greatest]"},
        {"decode_jpeg | normalize([0.5, 0.5])", "the image has 3 channels"},
        {"decode_jpeg | normalize([124, 116, 104])", "scale of 0 to 1"},
        {"decode_jpeg | normalize(imagnet)", "imagenet"},
        {"decode_jpeg | normalize | random_flip", "needs a uint8 image"},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        chain c;
        cr_assert_eq(chain_open(&c, cases[i][0], default_settings(), 0), HR_EINVAL, "%s",
                     cases[i][0]);
        assert_contains(c.error.message, cases[i][1]);
        chain_close(&c);
    }
}

static int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

Test(bad_images, a_failed_allocation_is_not_bad_data)
{
    const char *text =
        "decode_jpeg(exif=true) | resize(99) | random_resized_crop(64) | random_flip(1) "
        "| letterbox(300, 400) | center_crop(500) | random_affine(9) | random_rot90 "
        "| random_size_crop(9, 99, resize=[80]) | random_resize(64) | normalize";
    hr_bytes file = valid_file((jpeg_style){.orientation = 6});
    int failures = 0;
    for (int attempt = 0; allocations_left < 0 || !attempt; attempt++) {
        chain c;
        allocations_left = attempt;
        hr_fault_hook = fail_one_allocation;
        hr_status status = chain_open(&c, text, default_settings(), 0);
        if (!status) status = chain_run(&c, file, NULL, 0, &(hr_value){0});
        hr_fault_hook = NULL;
        cr_assert(status == HR_OK || status == HR_ENOMEM, "%s", c.error.message);
        failures += status == HR_ENOMEM;
        chain_close(&c);
    }
    cr_assert_gt(failures, 5);
    free_file(file);
}
