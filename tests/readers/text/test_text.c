#include "readers/text/line_ends.h"
#include "tests/readers/reading.h"
#include "tests/support/cpu_sets.h"

#include <stdio.h>

Test(text, takes_every_line_end_and_a_byte_order_mark)
{
    assert_reads("a\nb\nc\n\nd\n", scratch_text("a.txt", "\xEF\xBB\xBF"
                                                         "a\nb\r\nc\r\rd"));
    assert_reads("a\n\n", scratch_text("b.txt", "a\r\n\r\n"));
    assert_reads("a\n", scratch_text("c.txt", "a\r"));
    assert_reads("x^2\n", scratch_text("not_zlib.txt", "x^2\n"));
}

Test(text, reads_utf16_in_either_order)
{
    const char *expected = "a\xC3\xA9\n\xF0\x9F\x98\x80\n";
    assert_reads(expected, scratch_file("le",
                                        "\xFF\xFE"
                                        "a\0\xE9\0\r\0\n\0\x3D\xD8\x00\xDE",
                                        14));
    assert_reads(expected, scratch_gzip("be.gz", "\xFE\xFF\0a\0\xE9\0\n\xD8\x3D\xDE\x00", 12));
    assert_reads("ab\nc\n", scratch_file("unmarked", "a\0b\0\n\0c\0", 8));
    assert_reads("a\n!odd:2: the UTF-16 text ends inside a character\n", scratch_file("odd",
                                                                                      "\xFF\xFE"
                                                                                      "a\0\n\0b",
                                                                                      7));
    assert_contains(read_all(scratch_file("wide", "\xFF\xFE\0\0a\0\0\0", 8)).text, "UTF-32");
}

/* Lines of up to `longest` letters, and the same with mixed ends. */
static const char *random_lines(hr_rng *rng, size_t longest, hr_buf *saved)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    hr_buf clean = {0};
    for (bool after_return = false; saved->size < 20000;) {
        size_t length = hr_rng_below(rng, longest + 1), end = hr_rng_below(rng, 3);
        if (after_return && !length) end = 2;
        int letter = 'a' + (int)hr_rng_below(rng, 26);
        memset(hr_buf_extend(saved, length), letter, length);
        memset(hr_buf_extend(&clean, length), letter, length);
        hr_buf_printf(saved, "%s", ends[end]);
        hr_buf_printf(&clean, "\n");
        after_return = end == 2;
    }
    return keep_text(&clean);
}

Test(text, lines_do_not_depend_on_blocks_buffers_or_compression)
{
    hr_rng rng = {1};
    for (size_t longest = 1; longest < 5000; longest *= 3) {
        hr_buf saved = {0};
        const char *expected = random_lines(&rng, longest, &saved);
        const char *paths[] = {scratch_file("a.txt", saved.data, saved.size),
                               scratch_gzip("a.gz", saved.data, saved.size)};
        hr_buf_free(&saved);
        uint64_t ids = read_all(paths[0]).ids;
        for (int i = 0; i < 12; i++) {
            reading got = read_all(paths[i % 2], .block_records = (int64_t[]){0, 1, 64}[i % 3],
                                   .buffer_type = i < 6 ? HR_BUFFER_READ : HR_BUFFER_MMAP);
            cr_assert(strcmp(got.text, expected) == 0, "longest %zu, case %d", longest, i);
            cr_assert_eq(got.ids, ids);
            cr_assert_eq(got.access, i % 2 ? HR_STREAMS : HR_BLOCKS);
        }
    }
}

Test(text, kernels_agree_with_a_plain_loop)
{
    hr_rng rng = {2};
    uint8_t text[300 + HR_PAD];
    for (size_t size = 0; size < 300; size++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (uint8_t) "\n\r\t\x8A\x0E\x0B"
                                "abcdefghij"[hr_rng_below(&rng, 16)];
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            uint16_t positions[301];
            size_t count = hr_line_ends_kernel(cpu)(text, size, positions, &(bool){true}), next = 0;
            for (size_t i = 0; i < size; i++)
                if (text[i] == '\n' || text[i] == '\r') cr_assert_eq(positions[next++], i);
            cr_assert_eq(count, next);
        }
    }
}

Test(text, kernels_see_one_byte_outside_ascii_anywhere)
{
    enum { SIZE = 200 };
    for (size_t at = 0; at <= SIZE; at++) {
        uint8_t text[SIZE + HR_PAD] = {0};
        memset(text, 0x7F, SIZE);
        if (at < SIZE) text[at] = 0x80;
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            uint16_t positions[SIZE + 1];
            bool is_ascii = true;
            hr_line_ends_kernel(cpu)(text, SIZE, positions, &is_ascii);
            cr_assert_eq(is_ascii, at == SIZE);
        }
    }
}

Test(text, a_block_holds_about_as_many_lines_as_asked)
{
    hr_buf text = {0};
    for (int i = 0; i < 6400; i++) hr_buf_printf(&text, "%099d\n", i);
    const char *path = scratch_text("a.txt", keep_text(&text));
    int64_t parts = read_all(path, .block_records = 64).parts;
    cr_assert(parts >= 98 && parts <= 102);
    cr_assert_eq(read_all(path).parts, 3);
}

Test(text, a_long_line_is_one_bad_record_with_its_number)
{
    for (size_t length = 101; length < 2000000; length *= 7) {
        hr_buf text = {0};
        for (int i = 0; i < 20000; i++) hr_buf_printf(&text, i % 2 ? "ab\r\n" : "abc\r");
        memset(hr_buf_extend(&text, length), 'x', length);
        hr_buf_printf(&text, "\nend");
        const char *paths[] = {scratch_file("a", text.data, text.size),
                               scratch_gzip("z/a", text.data, text.size)};
        hr_buf_free(&text);
        for (int i = 0; i < 4; i++) {
            reading got = read_all(paths[i % 2], .max_record_bytes = 100, .block_records = i & 2);
            cr_assert_eq(got.records, 20002);
            assert_contains(strchr(got.text, '!'),
                            "a:20001: the record is longer than max_record_bytes (100)\nend\n");
        }
    }
}

Test(text, keys_are_file_and_line)
{
    scratch_text("d/a.txt", "x\ny\n");
    scratch_text("d/b.txt", "z\n");
    assert_reads("d/a.txt:1=x\nd/a.txt:2=y\nd/b.txt:1=z\n", scratch_path("d"), .keys = true);
    scratch_gzip("d/c.txt.gz", "w", 1);
    assert_reads("d/a.txt:1=x\nd/a.txt:2=y\nd/b.txt:1=z\nd/c.txt.gz:1=w\n", scratch_path("d"),
                 .keys = true);
}

Test(text, an_empty_file_is_passed_over_among_many_and_refused_alone)
{
    const char *empty = scratch_text("d/a.txt", "");
    assert_refused(HR_EDATA, "d/a.txt: the file is empty", empty);
    assert_refused(HR_EDATA, "d/a.txt: the file is empty", empty, .format = "text");
    const char *full = scratch_text("d/b.txt", "z\n");
    assert_reads("z\n", scratch_path("d"));
    assert_reads("z\n", .sources = LIST(empty, full));
}

Test(text, a_cut_off_gzip_file_gives_its_whole_lines_and_then_an_error)
{
    hr_buf text = {0};
    for (int i = 0; i < 5000; i++) hr_buf_printf(&text, "%d\n", i);
    const char *lines = keep_text(&text);
    size_t size;
    const uint8_t *zipped = file_content(scratch_gzip("whole.gz", lines, strlen(lines)), &size);
    reading got = read_all(scratch_file("cut.gz", zipped, size / 2));
    size_t good = strcspn(got.text, "!");
    cr_assert(got.records > 1000 && got.bad == 1);
    cr_assert_arr_eq(got.text, lines, good);
    char message[80];
    snprintf(message, sizeof message, "!cut.gz:%d: the gzip data is cut off\n", (int)got.records);
    cr_assert_str_eq(got.text + good, message);
}
