#include "tests/parsers/image/jpeg/comparing.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum { SOS = 0xDA };

/* Flat areas give runs of ended blocks, which cross rows and checkpoints. */
static photo draw_photo(int least, int most, int channels, hr_rng *rng)
{
    int width = draw_between(rng, least, most), height = draw_between(rng, least, most);
    photo image = make_photo(width, height, channels, rng);
    for (int flats = draw_between(rng, 0, 3); flats; flats--) {
        int left = draw_between(rng, 0, width - 1), top = draw_between(rng, 0, height - 1);
        int right = draw_between(rng, left, width), bottom = draw_between(rng, top, height);
        if (hr_rng_below(rng, 2)) left = 0, right = width;
        for (int y = top; y < bottom; y++)
            memset(image.pixels + ((size_t)y * width + left) * channels, 60 * flats,
                   (size_t)(right - left) * channels);
    }
    return image;
}

/* Takes the image. */
static window_job job_for(photo image, jpeg_style style, hr_rng *rng)
{
    hr_bytes file = encode_photo(image, style);
    free(image.pixels);
    return draw_job(file, image.width, image.height, image.channels, rng);
}

/* Where scan number `scan` starts, with its marker. 0 if there are not so many. */
static size_t find_scan(hr_bytes file, int scan)
{
    for (size_t at = 2; at + 3 < file.size;) {
        int marker = file.data[at + 1];
        bool has_body = file.data[at] == 0xFF && marker && (marker < 0xD0 || marker > 0xD9);
        if (has_body && marker == SOS && !scan--) return at;
        at += has_body ? 2 + hr_load_be16(file.data + at + 2) : 1;
    }
    return 0;
}

static hr_jpeg_result verdict_on(window_job job)
{
    uint8_t *pixels = malloc(job_bytes(&job));
    hr_jpeg_result result = read_own(&job, pixels);
    free(pixels);
    return result;
}

Test(progressive, windows_equal_a_full_decode)
{
    int64_t indexed = 0;
    for (int seed = 0; seed < 1200; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = draw_photo(1,
                                 seed % 10 == 0 ? 500
                                 : seed % 2     ? 150
                                                : 20,
                                 seed % 7 ? 3 : 1, &rng);
        window_job job = job_for(image, draw_progressive_style(&rng), &rng);
        char name[32];
        snprintf(name, sizeof name, "seed %d", seed);
        if (find_scan(job.file, 64))
            cr_assert_eq(verdict_on(job), HR_JPEG_DECLINED, "%s", name);
        else
            indexed += expect_on_all_tiers(job, name);
        free((void *)job.file.data);
    }
    cr_assert_gt(indexed, 150);
}

/* One code can end 32,767 blocks. */
Test(progressive, the_longest_runs_of_ended_blocks_equal_a_full_decode)
{
    hr_rng rng = {1};
    photo image = make_photo(1600, 1600, 1, &rng);
    memset(image.pixels + 1600 * 90, 200, 1600 * 1400);
    window_job job = job_for(image, (jpeg_style){95, 1, 1, .progressive = true}, &rng);
    job.factor = 1;
    job.window = (hr_rect){1000, 1300, 500, 300};
    cr_assert(expect_on_all_tiers(job, "flat"));
    free((void *)job.file.data);
}

/* Nearly all coefficients then have a correction bit, which is more than one load holds. */
Test(progressive, pure_noise_equals_a_full_decode)
{
    for (int seed = 0; seed < 8; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = make_photo(120, 70, 3, &rng);
        for (size_t i = 0; i < photo_bytes(image).size; i++)
            image.pixels[i] = (uint8_t)hr_rng_next(&rng);
        window_job job = job_for(image, (jpeg_style){100 - seed, 1, 1, .progressive = true}, &rng);
        expect_on_all_tiers(job, "noise");
        free((void *)job.file.data);
    }
}

Test(progressive, copies_of_the_sample_photos_equal_a_full_decode)
{
    REAL_DATA(folder, "imagenet/images");
    char pattern[4200];
    snprintf(pattern, sizeof pattern, "%s/*/*", folder);
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
    hr_rng rng = {1};
    size_t indexed = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        hr_bytes file;
        file.data = file_content(found.gl_pathv[i], &file.size);
        jpeg_style style = {80, 2 - i % 2, 2 - i % 2, .progressive = true, .script = i % 3};
        window_job job = job_for(decode_photo(file, 1), style, &rng);
        indexed += expect_on_all_tiers(job, found.gl_pathv[i]);
        free((void *)job.file.data);
    }
    cr_assert_gt(indexed, found.gl_pathc / 2);
    globfree(&found);
}

/* libjpeg-turbo would smooth their blocks. */
Test(progressive, files_that_lack_scans_are_declined)
{
    for (int scans = 1; scans <= 10; scans++) {
        hr_rng rng = {hr_mix(scans)};
        jpeg_style style = {80, 2, 2, .progressive = true, .scans = scans};
        window_job job = job_for(draw_photo(30, 60, 3, &rng), style, &rng);
        cr_assert_eq(verdict_on(job), scans < 10 ? HR_JPEG_DECLINED : HR_JPEG_OK);
        free((void *)job.file.data);
    }
}

Test(progressive, damage_outside_the_window_is_found_too)
{
    hr_rng rng = {1};
    window_job job =
        job_for(make_photo(200, 200, 3, &rng), (jpeg_style){80, 2, 2, .progressive = true}, &rng);
    job.factor = 1;
    job.window = (hr_rect){0, 0, 8, 8};
    cr_assert_eq(verdict_on(job), HR_JPEG_OK);
    /* The last scan loses its last bytes. */
    uint8_t *end = (uint8_t *)job.file.data + job.file.size;
    memmove(end - 10, end - 2, 2);
    job.file.size -= 8;
    cr_assert_eq(verdict_on(job), HR_JPEG_DECLINED);
    free((void *)job.file.data);
}

/* Whatever the decoder takes on, it must do as libjpeg-turbo does. */
Test(progressive, damaged_files_are_declined_or_equal)
{
    int declined = 0, taken = 0;
    for (int seed = 0; seed < 4000; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = draw_photo(1, 60, 3, &rng);
        hr_bytes file = job_for(image, draw_progressive_style(&rng), &rng).file;
        /* The scans' headers are small, and get their share. */
        size_t at = seed % 4 ? hr_rng_below(&rng, file.size)
                             : find_scan(file, seed / 4 % 4) + draw_between(&rng, 4, 9);
        ((uint8_t *)file.data)[at] ^= 1 << hr_rng_below(&rng, 8);
        expect_declined_or_equal(file, seed, &rng, &taken, &declined);
        free((void *)file.data);
    }
    cr_assert(taken > 500 && declined > 500, "%d taken, %d declined", taken, declined);
}

Test(progressive, wrong_checkpoints_stay_in_bounds)
{
    int used = 0;
    for (int seed = 0; seed < 300; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = draw_photo(100, 200, 3, &rng);
        window_job job = job_for(image, draw_progressive_style(&rng), &rng);
        used += read_with_wild_index(&job, &rng);
        free((void *)job.file.data);
    }
    cr_assert_gt(used, 100);
}
