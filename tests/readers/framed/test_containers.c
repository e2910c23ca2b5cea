#include "io/streams/checksum.h"
#include "readers/mxnet/mxnet.h"
#include "tests/readers/reading.h"

#include <stdlib.h>

Test(containers, records_do_not_depend_on_blocks_buffers_or_an_index)
{
    use_scratch_cache();
    for (container kind = 0; kind < CONTAINERS; kind++) {
        for (int large = 0; large < 2; large++) {
            const char *expected, *format = format_of(kind);
            const char *path =
                write_container("a", kind, large ? 12 : 700, large ? 300000 : 90, &expected);
            uint64_t ids = read_all(path, .format = format).ids;
            for (int way = 0; way < 6; way++) {
                reading got = read_all(path, .format = format, .block_records = way / 2 * 5,
                                       .buffer_type = way % 2 ? HR_BUFFER_MMAP : HR_BUFFER_READ,
                                       .index = way > 3 ? INDEXED(HR_INDEX_NEEDED) : NULL);
                cr_assert(strcmp(got.text, expected) == 0, "%s %d: %.200s", format, way, got.text);
                cr_assert_eq(got.ids, ids);
                cr_assert_eq(got.access, way > 3 ? HR_ADDRESSABLE : HR_BLOCKS);
            }
        }
    }
}

Test(containers, are_recognised_and_read_under_every_compression)
{
    const char *formats[] = {"tfrecord", "tfrecord(gzip)", "tfrecord(zlib)", "tfrecord(zstd)",
                             "tar",      "tar(gzip)",      "tar(zlib)",      "tar(zstd)"};
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        const char *expected, *path = write_numbered("a", formats[i], 300, 3000, &expected);
        reading got = read_all(path, .block_records = 7);
        cr_assert_str_eq(got.format, i < 4 ? "tfrecord" : "tar");
        cr_assert(strcmp(got.text, expected) == 0, "%s", formats[i]);
    }
}

/* The records that are there as they were written, in order. */
static int intact_records(const char *text, const char *expected, bool may_differ)
{
    int good = 0;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *found = memmem(expected, strlen(expected), text, (size_t)(end - text) + 1);
        cr_assert(found || *text == '!' || may_differ, "misread: %.80s", text);
        if (!found) continue;
        expected = found + (end - text) + 1;
        good++;
    }
    return good;
}

Test(containers, damage_costs_the_records_near_it_and_is_never_silent_under_a_checksum)
{
    use_scratch_cache();
    hr_rng rng = {1};
    for (container kind = RECORDIO; kind < CONTAINERS; kind++) {
        const char *expected;
        size_t size;
        const uint8_t *good = file_content(write_container("a", kind, 200, 60, &expected), &size);
        uint8_t *bytes = malloc(size);
        for (int round = 0; round < 40; round++) {
            memcpy(bytes, good, size);
            /* Tar's first sample names the fields, and its last blocks are padding. */
            size_t at = 1024 + hr_rng_below(&rng, size - 2048 * (kind == TAR) - 1024);
            bytes[at] ^= (uint8_t)(0x20 << hr_rng_below(&rng, 3));
            reading got = read_all(scratch_file("b", bytes, size), .format = format_of(kind),
                                   .brief = true, .block_records = round % 4 * 3,
                                   .index = round % 3 ? NULL : INDEXED(HR_INDEX_NEEDED));
            cr_assert_eq(got.status, HR_OK, "%s", got.text);
            bool checked = kind < MXNET;
            cr_assert(got.bad || !checked, "%s at %zu", format_of(kind), at);
            if (strlen(got.text) < got.size) continue; /* a flip made a NUL */
            cr_assert_geq(intact_records(got.text, expected, !checked), kind <= SNAPPY ? 136 : 198,
                          "%s at %zu", format_of(kind), at);
        }
        free(bytes);
    }
}

Test(containers, a_cut_off_file_gives_what_is_whole_and_then_says_so)
{
    use_scratch_cache();
    for (container kind = RECORDIO; kind < CONTAINERS; kind++) {
        const char *expected;
        size_t size;
        const uint8_t *bytes = file_content(write_container("a", kind, 200, 60, &expected), &size);
        for (int indexed = 0; indexed < 2; indexed++) {
            reading got = read_all(scratch_file("b", bytes, size - (kind == TAR ? 1024 : 3)),
                                   .format = format_of(kind),
                                   .index = indexed ? INDEXED(HR_INDEX_NEEDED) : NULL);
            const char *failure = strstr(got.text, "!b: ");
            cr_assert(failure && got.records - got.bad >= 192, "%s", format_of(kind));
            cr_assert_arr_eq(got.text, expected, (size_t)(failure - got.text));
            assert_contains(failure, "offset ");
            assert_contains(failure, "the file is cut off");
        }
    }
}

Test(containers, a_record_above_the_limit_is_one_bad_record)
{
    use_scratch_cache();
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *path = write_container("a", kind, 12, 10000, NULL);
        for (int indexed = 0; indexed < 2; indexed++) {
            /* Records 9 and 10 have 8973 and 9970 bytes, and tar adds up to 1023. */
            reading got = read_all(path, .format = format_of(kind),
                                   .max_record_bytes = kind == TAR ? 9000 : 8500,
                                   .index = indexed ? INDEXED(HR_INDEX_NEEDED) : NULL);
            cr_assert(got.records == 12 && got.bad == 2, "%s", format_of(kind));
            assert_contains(got.text, "longer than max_record_bytes");
        }
    }
}

Test(tfrecord, a_wrong_checksum_names_its_offset)
{
    const char *path = write_numbered("a", "tfrecord", 3, 0, NULL);
    overwrite(path, 18 + 12, "?", 1, false);
    assert_reads("0:\n!a: offset 18: the record has a wrong checksum\n2:\n", path);
}

Test(tfrecord, a_huge_length_is_refused_without_its_memory)
{
    uint8_t bytes[64] = {0};
    hr_store_le64(bytes, (uint64_t)1 << 60);
    hr_store_le32(bytes + 8, hr_masked_crc32c(bytes, 8));
    cr_assert_eq(read_all(scratch_file("a", bytes, sizeof bytes)).bad, 1);
    cr_assert_eq(read_all(scratch_gzip("b", bytes, sizeof bytes)).bad, 1);
}

static void add_piece(hr_buf *file, uint32_t kind, const void *data, uint32_t size)
{
    uint32_t word = kind << 29 | size;
    hr_buf_append(file, HR_MXNET_MAGIC, 4);
    hr_buf_append(file, &word, 4);
    hr_buf_append(file, data, size);
    hr_buf_append(file, "\0\0\0", -size % 4);
}

Test(mxnet, joins_pieces_and_follows_its_idx)
{
    use_scratch_cache();
    struct {
        uint32_t count;
        float label;
        uint32_t ids[4];
        char content[4];
    } record = {.label = 7, .content = "abcd"};
    hr_buf file = {0};
    add_piece(&file, 1, &record, sizeof record);
    add_piece(&file, 2, "", 0);
    add_piece(&file, 3, "e", 1);
    record.label = 2;
    add_piece(&file, 0, &record, sizeof record - 1);
    const char *path = scratch_file("a.rec", file.data, file.size);
    hr_buf_free(&file);
#define JOINED "abcd" HR_MXNET_MAGIC HR_MXNET_MAGIC "e|7\n"
    assert_reads(JOINED "abc|2\n", path);
    assert_reads(JOINED "abc|2\n", path, .index = INDEXED(HR_INDEX_NEEDED));
    assert_reads("a.rec:5=abc|2\na.rec:9=" JOINED, scratch_text("a.idx", "5\t56\r\n9\t0\r\n"),
                 .keys = true);
    assert_reads("!a.rec: offset 4: no valid MXNet record starts here\nabc|2\n",
                 scratch_text("a.idx", "1\t4\n5\t56\n"));
    assert_refused(HR_EDATA, "a.idx:2", scratch_text("a.idx", "1\t0\nx\n"));
}

Test(tokens, cuts_windows_that_stay_within_a_file)
{
    const uint16_t ids[] = {1, 2, 3, 4, 5, 60000, 7};
    scratch_file("t/a.bin", ids, sizeof ids);
    scratch_file("t/b.bin", ids, 3 * sizeof *ids);
    assert_reads("1 2 3\n4 5 60000\n1 2 3\n", scratch_path("t"),
                 .format = "tokens(uint16, window=3)");
}
