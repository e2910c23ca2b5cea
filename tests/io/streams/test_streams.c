#include "core/base/span.h"
#include "core/random/rng.h"
#include "io/streams/checksum.h"
#include "io/streams/compressor.h"
#include "io/streams/snappy.h"
#include "tests/support/fixtures.h"

static hr_bytes sample_text(void)
{
    static uint8_t text[200000];
    hr_rng rng = {1};
    for (size_t i = 0; i < sizeof text; i++) text[i] = (uint8_t)('a' + hr_rng_below(&rng, 9));
    return (hr_bytes){text, sizeof text};
}

static void compress(hr_compression compression, hr_bytes content, hr_buf *into)
{
    hr_error err;
    hr_compressor *compressor = hr_compressor_create(compression);
    assert_ok(hr_compress(compressor, (hr_bytes){content.data, 7}, false, into, &err), err);
    assert_ok(
        hr_compress(compressor, (hr_bytes){content.data + 7, content.size - 7}, true, into, &err),
        err);
    hr_compressor_free(compressor);
}

static hr_status inflate_file(const void *data, size_t size, hr_buf *into, hr_error *err)
{
    hr_file *file;
    hr_stream *stream;
    assert_ok(hr_file_open(NULL, scratch_file("z", data, size), false, &file, err), *err);
    assert_ok(hr_stream_open(file, hr_compression_of((hr_bytes){data, size}), &stream, err), *err);
    into->size = 0;
    hr_status rc;
    while (!(rc = hr_stream_append(stream, 4099, into, err))) continue;
    hr_stream_close(stream);
    hr_file_close(file);
    return rc;
}

Test(streams, joined_members_are_one_stream_and_damage_is_reported)
{
    hr_bytes text = sample_text();
    for (hr_compression compression = HR_GZIP; compression <= HR_LZ4; compression++) {
        hr_error err;
        hr_buf packed = {0}, got = {0};
        compress(compression, text, &packed);
        compress(compression, text, &packed);
        cr_assert_eq(inflate_file(packed.data, packed.size, &got, &err), HR_END);
        cr_assert_eq(got.size, 2 * text.size);
        cr_assert_arr_eq(got.data + text.size, text.data, text.size);
        for (size_t lost = 1; lost < 1000; lost *= 3) {
            cr_assert_eq(inflate_file(packed.data, packed.size - lost, &got, &err), HR_EDATA);
            assert_contains(err.message, "is cut off");
            packed.data[packed.size - lost] ^= 1;
            cr_assert_eq(inflate_file(packed.data, packed.size, &got, &err), HR_EDATA);
            packed.data[packed.size - lost] ^= 1;
        }
        hr_buf_free(&packed);
        hr_buf_free(&got);
    }
}

Test(streams, zlib_members_of_any_length_follow_each_other)
{
    hr_bytes text = sample_text();
    hr_error err;
    hr_buf packed = {0}, got = {0};
    size_t total = 0;
    for (size_t size = 8; size < 3000; total += size, size += 7)
        compress(HR_ZLIB, (hr_bytes){text.data, size}, &packed);
    cr_assert_eq(inflate_file(packed.data, packed.size, &got, &err), HR_END, "%s", err.message);
    cr_assert_eq(got.size, total);
    hr_buf_free(&packed);
    hr_buf_free(&got);
}

Test(streams, snappy_gives_back_what_it_took_or_fails)
{
    hr_error err;
    hr_bytes text = sample_text();
    hr_buf packed = {0}, got = {0};
    assert_ok(hr_snappy_encode(text, &packed, &err), err);
    hr_bytes framed = {packed.data, packed.size};
    cr_assert_eq(hr_snappy_decode(framed, SIZE_MAX, &got, &err), HR_END);
    cr_assert_eq(got.size, text.size);
    cr_assert_arr_eq(got.data, text.data, text.size);
    got.size = 0;
    cr_assert_eq(hr_snappy_decode(framed, 1000, &got, &err), HR_OK);
    packed.data[packed.size / 2] ^= 1;
    cr_assert_eq(hr_snappy_decode(framed, SIZE_MAX, &got, &err), HR_EDATA);
    hr_buf_free(&packed);
    hr_buf_free(&got);
}

Test(checksums, give_the_published_check_values)
{
    uint32_t castagnoli = 0xE3069283u;
    cr_assert_eq(hr_crc32("123456789", 9), 0xCBF43926u);
    cr_assert_eq(hr_masked_crc32c("123456789", 9),
                 (castagnoli >> 15 | castagnoli << 17) + 0xA282EAD8u);
}

static void add_chunk(hr_buf *into, uint8_t type, const char *content, const char *body,
                      size_t size)
{
    uint32_t head[] = {type | (uint32_t)(size + (content ? 4 : 0)) << 8,
                       content ? hr_masked_crc32c(content, strlen(content)) : 0};
    cr_assert(hr_buf_append(into, head, content ? 8 : 4) && hr_buf_append(into, body, size));
}

Test(snappy, the_standard_framing_is_read_whole_or_refused)
{
    hr_buf framed = {0}, got = {0};
    add_chunk(&framed, 0xFF, NULL, "sNaPpY", 6);
    add_chunk(&framed, 0x01, "plain ", "plain ", 6);
    add_chunk(&framed, 0xFE, NULL, "padding", 7);
    size_t last = framed.size;
    /* Eight bytes: the literal "ab", then six copied from two back. */
    add_chunk(&framed, 0x00, "abababab", "\x08\x04\x61\x62\x09\x02", 6);
    cr_assert_eq(hr_snappy_decode((hr_bytes){framed.data, framed.size}, 99, &got, NULL), HR_END);
    cr_assert(hr_bytes_equal((hr_bytes){got.data, got.size}, hr_text_bytes("plain abababab")));
    for (size_t at = last + 1; at < framed.size; at++) {
        cr_assert_eq(hr_snappy_decode((hr_bytes){framed.data, at}, 99, &got, NULL), HR_EDATA);
        framed.data[at] ^= 0x10;
        cr_assert_eq(hr_snappy_decode((hr_bytes){framed.data, framed.size}, 99, &got, NULL),
                     HR_EDATA);
        framed.data[at] ^= 0x10;
    }
    hr_buf_free(&framed);
    hr_buf_free(&got);
}
