#include "tests/parsers/image/codecs/png_files.h"
#include "tests/parsers/image/codecs/windows.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>
#include <webp/encode.h>

static hr_status read_corner(open_fn *open, hr_decode_request request)
{
    decoding corner = decode_window(open, request, (hr_rect){0, 0, 8, 8});
    free(corner.image.pixels);
    return corner.status;
}

/* `bad` is `good` with damage in its last rows. */
static void check_verdicts(open_fn *open, hr_bytes good, hr_bytes bad)
{
    lone_verdicts lone;
    hr_decode_request request = {
        .file = good, .max_pixels = 1 << 20, .verdicts = lone_verdicts_open(&lone)};
    cr_assert_eq(read_corner(open, request), HR_OK);
    cr_assert(hr_image_verdict_find(&request).is_good);

    /* The same record with other content is judged anew, each time. */
    request.file = bad;
    for (int epoch = 0; epoch < 2; epoch++) cr_assert_eq(read_corner(open, request), HR_EDATA);

    /* A false verdict shows that the rows below the window are then left alone, but by `verify`. */
    hr_image_verdict verdict = hr_image_verdict_find(&request);
    cr_assert_eq(hr_image_verdict_keep_good(&verdict, NULL), HR_OK);
    cr_assert_eq(read_corner(open, request), HR_OK);
    request.verify = true;
    cr_assert_eq(read_corner(open, request), HR_EDATA);

    request =
        (hr_decode_request){.file = good, .max_pixels = 1 << 20, .verdicts = lone.store, .id = 1};
    lone.room = 0;
    cr_assert_eq(read_corner(open, request), HR_OK);
    cr_assert_not(hr_image_verdict_find(&request).is_good);
    lone_verdicts_close(&lone);
}

Test(verdicts, a_png_is_judged_once)
{
    hr_rng rng = {1};
    png_style style = {60, 100, 8, 2};
    hr_buf rows = draw_filtered_rows(style, &rng), stream = draw_stream(rows, &rng);
    hr_buf good = wrap_stream(style, stream, &rng);
    stream.size -= stream.size / 4;
    hr_buf bad = wrap_stream(style, stream, &rng);
    check_verdicts(hr_png_open, (hr_bytes){good.data, good.size}, (hr_bytes){bad.data, bad.size});
    hr_buf_free(&rows), hr_buf_free(&stream), hr_buf_free(&good), hr_buf_free(&bad);
}

Test(verdicts, a_webp_is_judged_once)
{
    photo image = make_photo(60, 200, 3, &(hr_rng){2});
    uint8_t *good;
    size_t size =
        WebPEncodeRGB(image.pixels, image.width, image.height, 3 * image.width, 80, &good);
    /* Its headers agree with its size, but its last coefficients are missing. */
    size_t shorter = size / 8 * 6;
    uint8_t *bad = memcpy(malloc(shorter), good, shorter);
    hr_store_le32(bad + 4, (uint32_t)shorter - 8);
    hr_store_le32(bad + 16, (uint32_t)shorter - 20);
    check_verdicts(hr_webp_open, (hr_bytes){good, size}, (hr_bytes){bad, shorter});
    free(image.pixels), free(bad), WebPFree(good);
}
