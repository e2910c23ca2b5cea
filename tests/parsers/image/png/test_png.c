#include "core/base/fault.h"
#include "parsers/image/png/libspng.h"
#include "parsers/image/png/unfilter.h"
#include "tests/parsers/image/codecs/png_files.h"
#include "tests/parsers/image/codecs/windows.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zlib.h>

typedef enum route { REFUSED, BY_LIBSPNG, BY_OURS } route;

static hr_decode_request request_for(hr_buf file)
{
    return (hr_decode_request){.file = {file.data, file.size}, .max_pixels = 1 << 20, .exif = true};
}

static route assert_as_libspng(hr_decode_request request, hr_rng *rng)
{
    uint64_t seed = rng->counter;
    decoding whole = decode_window(hr_libspng_open, request, (hr_rect){0});
    bool was_kept;
    const char *difference = compare_windows(hr_png_open, request, &whole, rng, &was_kept);
    cr_assert_null(difference, "%s, at draw %llu", difference, (unsigned long long)seed);
    free(whole.image.pixels);
    return whole.status ? REFUSED : was_kept ? BY_OURS : BY_LIBSPNG;
}

Test(png, windows_of_every_kind_are_those_of_libspng)
{
    hr_rng rng = {1};
    for (int round = 0; round < 600; round++) {
        png_style style = draw_png_style(round % 10 ? 75 : 300, &rng);
        hr_buf file = draw_png(style, &rng);
        hr_decode_request request = request_for(file);
        cr_assert_eq(assert_as_libspng(request, &rng), BY_OURS, "round %d", round);
        request.mask = true;
        bool is_mask = style.depth <= 8 && (style.color_type == 0 || style.color_type == 3);
        cr_assert_eq(assert_as_libspng(request, &rng), is_mask ? BY_OURS : REFUSED);
        hr_buf_free(&file);
    }
}

Test(png, damage_gets_the_verdict_and_message_of_libspng)
{
    hr_rng rng = {2};
    int counts[3] = {0};
    for (int round = 0; round < 3000; round++) {
        hr_buf file = draw_png(draw_png_style(24, &rng), &rng);
        file.data[hr_rng_below(&rng, file.size)] ^= 1 << hr_rng_below(&rng, 8);
        if (round % 4) mend_png(file.data, file.size);
        if (round % 10 == 0) file.size -= hr_rng_below(&rng, 30);
        counts[assert_as_libspng(request_for(file), &rng)]++;
        hr_buf_free(&file);
    }
    for (size_t i = 0; i < HR_COUNT(counts); i++) cr_assert_gt(counts[i], 20);
}

static int paeth_as_specified(int left, int above, int corner)
{
    int guess = left + above - corner;
    int to_left = abs(guess - left), to_above = abs(guess - above), to_corner = abs(guess - corner);
    if (to_left <= to_above && to_left <= to_corner) return left;
    return to_above <= to_corner ? above : corner;
}

Test(png, paeth_is_right_for_all_neighbours)
{
    /* Each pair of pixels tries one `left`, below one pair of `corner` and `above`. */
    enum { COUNT = 512, STRIDE = COUNT + 1, ROWS = 4, PITCH = COUNT + 2 * HR_LINE_MARGIN };
    static uint8_t filtered[ROWS * STRIDE + 2 * HR_FILTERED_MARGIN], lines[(ROWS + 2) * PITCH];
    uint8_t *row = filtered + HR_FILTERED_MARGIN, wanted[COUNT];
    hr_png_band band = {row,  STRIDE, ROWS, COUNT, 1, 0, 1, 1, lines + PITCH + HR_LINE_MARGIN,
                        PITCH};
    uint8_t *top = hr_band_line(&band, -1, 0);
    row[0] = HR_FILTER_PAETH;
    int wrong = 0;
    for (int pair = 0; pair < 1 << 16; pair++) {
        for (int x = 0; x < COUNT; x++) {
            top[x] = (uint8_t)(x % 2 ? pair : pair >> 8);
            wanted[x] = (uint8_t)(x / 2);
            int prediction = x ? paeth_as_specified(wanted[x - 1], top[x], top[x - 1]) : top[0];
            row[1 + x] = (uint8_t)(wanted[x] - prediction);
        }
        hr_unfilter_fn *last = NULL;
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            if (hr_unfilter_for(cpu) == last) continue;
            last = hr_unfilter_for(cpu);
            memset(hr_band_line(&band, 0, 0), 0, COUNT);
            last(&band);
            wrong += memcmp(hr_band_line(&band, 0, 0), wanted, COUNT) != 0;
        }
    }
    cr_assert_eq(wrong, 0);
}

typedef struct bit_writer {
    uint8_t bytes[256];
    size_t count;
} bit_writer;

static void put(bit_writer *out, int value, int bits)
{
    for (int i = 0; i < bits; i++, out->count++)
        out->bytes[out->count / 8] |= (value >> i & 1) << out->count % 8;
}

/* Huffman codes start with their highest bit. */
static void put_code(bit_writer *out, int code, int bits)
{
    while (bits--) put(out, code >> bits, 1);
}

/* An empty block, and then one that holds two zeros. Zero has the code 0, and the end of the block
 * a one and then zeros. */
static hr_buf write_stream(int end_bits, int distance_bits)
{
    bit_writer out = {{0x78, 0x01}, 16};
    put(&out, 1 << 1, 3 + 7);
    put(&out, 1 | 2 << 1, 3 + 5 + 5);
    /* The lengths 0 to 15 get four bits each, and the three repeats none. */
    put(&out, 15, 4);
    for (int i = 0; i < 19; i++) put(&out, i < 3 ? 0 : 4, 3);
    for (int symbol = 0; symbol < 256; symbol++) put_code(&out, symbol == 0, 4);
    put_code(&out, end_bits, 4);
    put_code(&out, distance_bits, 4);
    put(&out, 0, 2);
    put(&out, 1, end_bits);
    size_t size = (out.count + 7) / 8;
    hr_store_be32(out.bytes + size, (uint32_t)adler32(1, (uint8_t[2]){0}, 2));
    hr_buf stream = {0};
    cr_assert(hr_buf_append(&stream, out.bytes, size + 4));
    return stream;
}

Test(png, incomplete_codes_are_refused_where_zlib_refuses_them)
{
    const struct {
        int end_bits, distance_bits;
        route wanted;
    } cases[] = {{1, 0, BY_OURS}, {1, 1, BY_OURS}, {2, 1, REFUSED}, {1, 2, REFUSED}};
    hr_rng rng = {3};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hr_buf stream = write_stream(cases[i].end_bits, cases[i].distance_bits);
        hr_buf file = wrap_stream((png_style){1, 1, 8, 0}, stream, &rng);
        cr_assert_eq(assert_as_libspng(request_for(file), &rng), cases[i].wanted, "case %zu", i);
        hr_buf_free(&stream), hr_buf_free(&file);
    }
}

static route route_of(png_style style, hr_buf stream, hr_rng *rng)
{
    hr_buf file = wrap_stream(style, stream, rng);
    route taken = assert_as_libspng(request_for(file), rng);
    hr_buf_free(&file), hr_buf_free(&stream);
    return taken;
}

Test(png, odd_streams_get_the_verdict_of_libspng)
{
    hr_rng rng = {4};
    png_style style = {100, 100, 8, 2};
    for (int round = 0; round < 10; round++) {
        hr_buf rows = draw_filtered_rows(style, &rng), stream = draw_stream(rows, &rng);
        /* Matches reach beyond the window that this header claims. */
        hr_store_be16(stream.data, 0x081D);
        cr_assert_eq(route_of(style, stream, &rng), BY_OURS);
        stream = draw_stream(rows, &rng);
        cr_assert(hr_buf_append(&stream, "more", 4));
        cr_assert_eq(route_of(style, stream, &rng), BY_LIBSPNG);
        png_style shorter = {100, 99, 8, 2}, taller = {100, 101, 8, 2};
        cr_assert_eq(route_of(shorter, draw_stream(rows, &rng), &rng), BY_LIBSPNG);
        cr_assert_eq(route_of(taller, draw_stream(rows, &rng), &rng), REFUSED);
        rows.data[rows.size - rows.size / style.height] = HR_FILTER_PAETH + 1;
        cr_assert_eq(route_of(style, draw_stream(rows, &rng), &rng), REFUSED);
        hr_buf_free(&rows);
    }
}

Test(png, large_files_with_alpha_are_left_to_libspng)
{
    /* With its filter type, a row of 16-bit RGBA takes one byte over 8 KiB. */
    enum { WIDTH = 1024, STRIDE = 8 * WIDTH + 1, MOST_ROWS = (64 << 20) / STRIDE };
    hr_rng rng = {7};
    uint8_t *zeros = calloc(MOST_ROWS + 1, STRIDE);
    for (int rows = MOST_ROWS; rows <= MOST_ROWS + 1; rows++) {
        hr_buf stream = {0};
        uLongf size = 1 << 20;
        cr_assert_eq(compress2(hr_buf_room(&stream, size), &size, zeros, (uLong)rows * STRIDE, 1),
                     Z_OK);
        stream.size = size;
        hr_buf file = wrap_stream((png_style){WIDTH, rows, 16, 6}, stream, &rng);
        hr_decode_request request = request_for(file);
        request.max_pixels = (int64_t)WIDTH * rows;
        cr_assert_eq(assert_as_libspng(request, &rng), rows == MOST_ROWS ? BY_OURS : BY_LIBSPNG);
        hr_buf_free(&stream), hr_buf_free(&file);
    }
    free(zeros);
}

Test(png, streams_of_isal_are_taken)
{
    hr_rng rng = {5};
    png_style style = {200, 200, 8, 6};
    hr_buf rows = draw_filtered_rows(style, &rng), stream = {0};
    /* At this level it writes one fixed header, which its inflater has a short cut for. */
    static struct isal_zstream z;
    isal_deflate_init(&z);
    z.gzip_flag = IGZIP_ZLIB;
    z.end_of_stream = 1;
    z.next_in = rows.data;
    z.avail_in = (uint32_t)rows.size;
    z.avail_out = 2 * z.avail_in;
    z.next_out = hr_buf_room(&stream, z.avail_out);
    cr_assert_eq(isal_deflate(&z), COMP_OK);
    stream.size = z.total_out;
    cr_assert_eq(route_of(style, stream, &rng), BY_OURS);
    hr_buf_free(&rows);
}

static int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

Test(png, a_failed_allocation_is_not_bad_data)
{
    hr_buf file = draw_png((png_style){300, 300, 8, 2}, &(hr_rng){6});
    int failures = 0;
    for (int attempt = 0; allocations_left < 0 || !attempt; attempt++) {
        lone_verdicts lone;
        hr_decode_request request = request_for(file);
        request.verdicts = lone_verdicts_open(&lone);
        allocations_left = attempt;
        hr_fault_hook = fail_one_allocation;
        for (int epoch = 0; epoch < 2; epoch++) {
            decoding got = decode_window(hr_png_open, request, (hr_rect){0});
            cr_assert(got.status == HR_OK || got.status == HR_ENOMEM, "%s", got.error.message);
            failures += got.status == HR_ENOMEM;
            free(got.image.pixels);
        }
        hr_fault_hook = NULL;
        lone_verdicts_close(&lone);
    }
    cr_assert_gt(failures, 4);
    hr_buf_free(&file);
}
