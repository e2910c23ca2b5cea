#include "core/base/fault.h"
#include "core/base/span.h"
#include "io/text/encoding.h"
#include "io/text/utf8.h"
#include "tests/support/fixtures.h"

#include <errno.h>

#define BYTES(literal) ((hr_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define REPLACEMENT "\xEF\xBF\xBD"

static hr_status read_as_utf8(hr_bytes saved, hr_buf *text, hr_error *err)
{
    hr_stream *stream;
    hr_status rc = hr_stream_open_bytes(saved, HR_PLAIN, &stream, err);
    if (!rc) rc = hr_stream_decode(&stream, NULL, err);
    if (!rc) rc = hr_stream_append(stream, SIZE_MAX, text, err);
    hr_stream_close(stream);
    return rc;
}

static bool gives(hr_bytes saved, hr_bytes wanted, hr_status ending)
{
    hr_buf text = {0};
    bool same = read_as_utf8(saved, &text, NULL) == ending &&
                hr_bytes_equal((hr_bytes){text.data, text.size}, wanted);
    hr_buf_free(&text);
    return same;
}

Test(encoding, utf8_loses_its_mark_and_is_not_checked)
{
    cr_assert(gives(BYTES("\xEF\xBB\xBFx\xE9\xEF\xBB\xBF"), BYTES("x\xE9\xEF\xBB\xBF"), HR_END));
}

Test(encoding, half_a_surrogate_pair_is_replaced)
{
    cr_assert(
        gives(BYTES("\xFF\xFE\x3D\xD8x\0\x01\xDE"), BYTES(REPLACEMENT "x" REPLACEMENT), HR_END));
    cr_assert(gives(BYTES("\xFE\xFF\xD8\x3D\xD8\x3D\xDE\x00"),
                    BYTES(REPLACEMENT "\xF0\x9F\x98\x80"), HR_END));
}

Test(encoding, text_that_ends_inside_a_character_gives_what_precedes_it)
{
    cr_assert(gives(BYTES("\xFF\xFEx\0y"), BYTES("x"), HR_EDATA));
    cr_assert(gives(BYTES("\xFF\xFEx\0\x3D\xD8"), BYTES("x"), HR_EDATA));
}

Test(encoding, a_pair_may_straddle_two_reads)
{
    hr_buf saved = {0}, wanted = {0};
    /* After the mark, every multiple of four bytes lies inside a pair. */
    cr_assert(hr_buf_append(&saved, "\xFF\xFE", 2));
    for (int i = 0; i < 5000; i++)
        cr_assert(hr_buf_append(&saved, "\x3D\xD8\x00\xDE", 4) &&
                  hr_buf_append(&wanted, "\xF0\x9F\x98\x80", 4));
    cr_assert(
        gives((hr_bytes){saved.data, saved.size}, (hr_bytes){wanted.data, wanted.size}, HR_END));
    hr_buf_free(&saved);
    hr_buf_free(&wanted);
}

Test(encoding, utf16_without_a_mark_must_start_in_latin1)
{
    cr_assert(gives(BYTES("\xE9\0\n\0"), BYTES("\xC3\xA9\n"), HR_END));
    cr_assert(gives(BYTES("\0\xE9\0\n"), BYTES("\xC3\xA9\n"), HR_END));
    cr_assert_null(hr_encoding_for(BYTES("x\0"), NULL).iconv_name);
    cr_assert_null(hr_encoding_for(BYTES("x\0\1\0"), NULL).iconv_name);
    for (size_t chinese = 63; chinese <= 64; chinese++) {
        uint16_t units[70];
        for (size_t i = 0; i < HR_COUNT(units); i++) units[i] = i == chinese ? 0x4E2D : 'x';
        hr_encoding found = hr_encoding_for((hr_bytes){(const uint8_t *)units, sizeof units}, NULL);
        cr_assert_str_eq(found.name, chinese == 64 ? "UTF-16" : "UTF-8");
    }
}

Test(encoding, a_head_is_converted_as_far_as_it_has_room)
{
    uint8_t room[4];
    hr_bytes head = hr_head_decode(BYTES("\xFF\xFE\xE9\0x\0\xE9\0"), NULL, room, sizeof room);
    cr_assert(hr_bytes_equal(head, BYTES("\xC3\xA9x")));
}

static int countdown;

static int fail_in_turn(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && countdown-- == 0 ? ENOMEM : 0;
}

Test(encoding, every_allocation_may_fail)
{
    for (int turn = 0;; turn++) {
        hr_buf text = {0};
        countdown = turn;
        hr_fault_hook = fail_in_turn;
        hr_status rc = read_as_utf8(BYTES("\xFF\xFEx\0"), &text, NULL);
        hr_fault_hook = NULL;
        hr_buf_free(&text);
        cr_assert_eq(rc, countdown < 0 ? HR_ENOMEM : HR_END);
        if (rc == HR_END) break;
    }
}

Test(encoding, code_points_take_one_to_four_bytes)
{
    static const uint32_t codes[] = {0x7F, 0x80, 0x7FF, 0x800, 0xD800, 0x10000, 0x10FFFF};
    uint8_t text[32], *end = text;
    for (size_t i = 0; i < HR_COUNT(codes); i++) end = hr_utf8_put(end, codes[i]);
    cr_assert(hr_bytes_equal(
        (hr_bytes){text, (size_t)(end - text)},
        BYTES("\x7F\xC2\x80\xDF\xBF\xE0\xA0\x80\xED\xA0\x80\xF0\x90\x80\x80\xF4\x8F\xBF\xBF")));
}
