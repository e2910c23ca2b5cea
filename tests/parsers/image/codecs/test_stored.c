#include "core/base/fault.h"
#include "parsers/image/codecs/header.h"
#include "parsers/image/png/libspng.h"
#include "parsers/image/warp.h"
#include "tests/parsers/image/codecs/png_files.h"
#include "tests/parsers/image/codecs/stored_files.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <stdlib.h>

static hr_bytes bytes_of(hr_buf file)
{
    return (hr_bytes){file.data, file.size};
}

static hr_buf draw_file(int kind, int longest_side, hr_rng *rng)
{
    switch (kind % 4) {
    case 0: return draw_tiff(draw_tiff_style(longest_side, rng), rng);
    case 1: return draw_bmp(longest_side, rng);
    case 2: return draw_gif(longest_side, rng);
    default: return draw_png(draw_png_style(longest_side, rng), rng);
    }
}

Test(stored, windows_are_parts_of_the_whole_also_of_damaged_files)
{
    hr_rng rng = {1};
    int bad = 0;
    for (int round = 0; round < 160; round++) {
        hr_buf file = draw_file(round, 40, &rng);
        for (int changes = 0; changes < 3; changes++) {
            bool is_good;
            const char *what = compare_stored_windows(bytes_of(file), &rng, &is_good);
            cr_assert_null(what, "round %d: %s", round, what);
            cr_assert(is_good || changes, "round %d", round);
            bad += !is_good;
            size_t reach = changes ? HR_MIN(file.size, 200) : file.size;
            file.data[hr_rng_below(&rng, reach)] ^= 1 << hr_rng_below(&rng, 8);
        }
        hr_buf_free(&file);
    }
    cr_assert_gt(bad, 40);
}

Test(stored, all_samples_of_a_png_are_those_of_libspng_on_every_tier)
{
    hr_rng rng = {4};
    hr_arena arena = {0};
    for (int round = 0; round < 64; round++) {
        static const int color_types[] = {0, 2, 4, 6};
        png_style style = draw_png_style(90, &rng);
        style.depth = round % 2 ? 16 : 8;
        style.color_type = color_types[round / 2 % 4];
        hr_buf file = draw_png(style, &rng);
        hr_decode_request request = {
            .file = bytes_of(file), .max_pixels = 1 << 20, .arena = &arena};
        hr_stored_image image = {0};
        cr_assert_eq(hr_image_describe(&request, &image, NULL), HR_OK);
        hr_rect window = draw_window(image.width, image.height, &rng);
        hr_raster wanted, got;
        cr_assert_eq(hr_libspng_read(&image, &request, window, &wanted, NULL), HR_OK);
        for (; request.cpu <= hr_cpu_supported(); request.cpu = next_cpu_set(request.cpu)) {
            cr_assert_eq(image.read(&image, &request, window, &got, NULL), HR_OK);
            for (int y = 0; y < window.height; y++)
                if (memcmp(hr_raster_at(got, 0, y).data, hr_raster_at(wanted, 0, y).data,
                           window.width * got.right) != 0)
                    cr_assert_fail("round %d, row %d", round, y);
        }
        hr_buf_free(&file);
        hr_arena_reset(&arena);
    }
    hr_arena_free(&arena);
}

static hr_status open_any(const hr_decode_request *request, hr_image_source **source,
                          hr_bytes *exif, hr_error *err)
{
    (void)exif;
    return hr_image_open(request, source, err);
}

static hr_status read_corner(hr_decode_request request)
{
    decoding corner = decode_window(open_any, request, (hr_rect){0, 0, 8, 8});
    free(corner.image.pixels);
    return corner.status;
}

Test(stored, only_the_windows_chunks_of_a_good_tiff_are_decoded)
{
    for (int tiled = 0; tiled < 2; tiled++) {
        tiff_style style = {60, 60, 3, 8, 1, 2, 1, 16, .is_tiled = tiled, .is_deflated = true};
        hr_buf file = draw_tiff(style, &(hr_rng){1});
        lone_verdicts lone;
        hr_decode_request request = {
            .file = bytes_of(file), .max_pixels = 1 << 20, .verdicts = lone_verdicts_open(&lone)};
        cr_assert_eq(read_corner(request), HR_OK);
        cr_assert(hr_image_verdict_find(&request).is_good);

        file.data[file.size - 20] ^= 1;
        for (int epoch = 0; epoch < 2; epoch++) cr_assert_eq(read_corner(request), HR_EDATA);
        /* A false verdict shows that the last chunk is then left alone, but by `verify`. */
        hr_image_verdict verdict = hr_image_verdict_find(&request);
        cr_assert_eq(hr_image_verdict_keep_good(&verdict, NULL), HR_OK);
        cr_assert_eq(read_corner(request), HR_OK);
        request.verify = true;
        cr_assert_eq(read_corner(request), HR_EDATA);
        lone_verdicts_close(&lone);
        hr_buf_free(&file);
    }
}

Test(stored, a_header_gives_the_decoded_size_without_the_last_pixels)
{
    hr_rng rng = {2};
    hr_arena arena = {0};
    for (int round = 0; round < 40; round++) {
        hr_buf file = draw_file(round, 60, &rng);
        hr_decode_request request = {
            .file = bytes_of(file), .max_pixels = 1 << 20, .arena = &arena};
        hr_image_source *source;
        cr_assert_eq(hr_image_open(&request, &source, NULL), HR_OK);
        hr_image_header header;
        hr_bytes start = {file.data, file.size - 3};
        cr_assert_eq(hr_image_read_header(start, false, &arena, &header, NULL), HR_OK);
        cr_assert(header.width == source->width && header.height == source->height);
        start.size = 12;
        cr_assert_eq(hr_image_read_header(start, false, &arena, &header, NULL), HR_EDATA);
        hr_buf_free(&file);
    }
    hr_arena_free(&arena);
}

static int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

static hr_status decode_and_move(hr_decode_request request, bool keeps)
{
    hr_image_header header;
    hr_status status = hr_image_read_header(request.file, false, request.arena, &header, NULL);
    if (status) return status;
    request.kept_dtype = keeps ? header.dtype : 0;
    request.kept_channels = keeps ? header.bands : 0;
    hr_image_source *source;
    status = hr_image_open(&request, &source, NULL);
    if (status) return status;
    hr_picture picture = {
        .channels = source->planes, .kernels = request.kernels, .arena = request.arena};
    hr_picture_start(&picture, source);
    status = hr_picture_resize(&picture, 300, 40, HR_BICUBIC, NULL);
    if (!status) status = hr_picture_transpose(&picture, NULL);
    if (!status) status = hr_picture_resize(&picture, 900, 30, HR_BILINEAR, NULL);
    return status ? status : hr_picture_flatten(&picture, &(uint8_t *){0}, NULL);
}

Test(stored, a_failed_allocation_is_not_bad_data)
{
    hr_rng rng = {3};
    int failures = 0;
    for (int round = 0; round < 24; round++) {
        hr_buf file = draw_file(round, 100, &rng);
        for (int attempt = 0; allocations_left < 0 || !attempt; attempt++) {
            hr_arena arena = {0};
            hr_decode_request request = {.file = bytes_of(file),
                                         .max_pixels = 1 << 20,
                                         .kernels = &hr_image_kernels_c,
                                         .arena = &arena};
            allocations_left = attempt;
            hr_fault_hook = fail_one_allocation;
            hr_status status = decode_and_move(request, round >= 4);
            hr_fault_hook = NULL;
            cr_assert(status == HR_OK || status == HR_ENOMEM, "round %d", round);
            failures += status == HR_ENOMEM;
            hr_arena_free(&arena);
        }
        hr_buf_free(&file);
    }
    cr_assert_gt(failures, 48);
}
