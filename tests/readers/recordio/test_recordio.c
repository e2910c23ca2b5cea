#include "io/streams/checksum.h"
#include "readers/recordio/recordio.h"
#include "tests/readers/reading.h"

#include <headrace/writer.h>

#include <unistd.h>

static void add_chunk(hr_buf *file, bool go, uint32_t records, uint32_t compressor,
                      const void *stored, size_t size)
{
    uint32_t crc = hr_crc32(stored, size), length = (uint32_t)size;
    uint32_t fluid_words[] = {0x01020304, records, crc, compressor, length};
    uint32_t go_words[] = {0x01020304, crc, compressor, length, records};
    hr_buf_append(file, go ? go_words : fluid_words, HR_CHUNK_HEADER);
    hr_buf_append(file, stored, size);
}

static const char *save(const char *name, hr_buf *file)
{
    size_t size = file->size;
    return scratch_file(name, keep_text(file), size);
}

Test(recordio, reads_what_it_writes)
{
    const char *formats[] = {"recordio", "recordio(snappy)", "recordio(chunk_records=1)"};
    for (int i = 0; i < 6; i++) {
        const char *expected;
        const char *path =
            write_numbered("a", formats[i % 3], i < 3 ? 1000 : 60, i < 3 ? 50 : 100000, &expected);
        assert_reads(expected, path);
        assert_reads(expected, path, .buffer_type = HR_BUFFER_MMAP, .block_records = 64);
    }
}

Test(recordio, chunks_end_at_64_records_or_64_kib)
{
    size_t size;
    const uint8_t *bytes = file_content(write_numbered("a", NULL, 640, 10, NULL), &size);
    cr_assert_eq(hr_load_le32(bytes + 4), 64);
    cr_assert_eq(read_all(scratch_path("a"), .block_records = 64).parts, 10);
    cr_assert_eq(read_all(scratch_path("a")).parts, 1);
    bytes = file_content(write_numbered("b", NULL, 100, 90000, NULL), &size);
    for (size_t at = 0; at < size; at += HR_CHUNK_HEADER + hr_load_le32(bytes + at + 16))
        cr_assert(hr_load_le32(bytes + at + 16) <= 65536 || hr_load_le32(bytes + at + 4) == 1);
}

Test(recordio, the_golden_file_is_read_and_written)
{
    const char *golden = HR_SOURCE_DIR "/tests/readers/recordio/golden.recordio", *expected;
    size_t size, golden_size;
    const uint8_t *bytes = file_content(write_numbered("a", NULL, 70, 3, &expected), &size);
    const uint8_t *golden_bytes = file_content(golden, &golden_size);
    cr_assert_eq(size, golden_size);
    cr_assert_arr_eq(bytes, golden_bytes, size);
    assert_reads(expected, golden);
}

Test(recordio, reads_go_chunks_plain_and_gzipped)
{
    static const char payload[] = "\2\0\0\0ab\0\0\0\0\1\0\0\0c";
    size_t size;
    const uint8_t *zipped = file_content(scratch_gzip("z", payload, sizeof payload - 1), &size);
    hr_buf file = {0};
    add_chunk(&file, true, 3, HR_CHUNK_PLAIN, payload, sizeof payload - 1);
    add_chunk(&file, true, 3, HR_CHUNK_GZIP, zipped, size);
    assert_reads("a:0=ab\na:1=\na:2=c\na:3=ab\na:4=\na:5=c\n", save("a", &file), .keys = true);
}

Test(recordio, reads_paddles_own_files)
{
    REAL_DATA(go, "fluid/recordio_go/test_recordio_creator.dat");
    assert_reads("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", go);
    reading pickles = read_all(real_data_path("fluid/recordio_go/uci_houseing_test-00000"));
    cr_assert(pickles.records == 102 && pickles.size == 52866 + 102);
    assert_contains(pickles.notes, "pickled");
    reading plain =
        read_all(real_data_path("fluid/recordio_fluid_generated/uci_test.plain.recordio"));
    reading snappy =
        read_all(real_data_path("fluid/recordio_fluid_generated/uci_test.snappy.recordio"));
    cr_assert(plain.size == 102 * 113 && snappy.size == plain.size);
    cr_assert_arr_eq(plain.text, snappy.text, plain.size);
    reading all = read_all(real_data_path("fluid/recordio_fluid_generated"));
    cr_assert(all.records == 404 + 102 + 102 + 7 + 1 && !all.bad);
}

Test(recordio, a_bad_chunk_costs_its_records_and_names_its_place)
{
    size_t size;
    uint8_t *bytes =
        file_content(write_numbered("a", "recordio(chunk_records=2)", 6, 0, NULL), &size);
    assert_reads("0:\n1:\n2:\n3:\n!cut: record 4, in the chunk at offset 64: the file is cut off\n"
                 "!cut: record 5, in the chunk at offset 64: the file is cut off\n",
                 scratch_file("cut", bytes, size - 1));
    bytes[32 + 25] ^= 1;
    assert_reads(
        "0:\n1:\n!b: record 2, in the chunk at offset 32: the chunk has a wrong checksum\n"
        "!b: record 3, in the chunk at offset 32: the chunk has a wrong checksum\n4:\n5:\n",
        scratch_file("b", bytes, size));
    bytes[32 + 25] ^= 1;
    hr_store_le32(bytes + 32 + 4, 4000000000u);
    assert_reads("0:\n1:\n!\n4:\n5:\n", scratch_file("c", bytes, size), .brief = true);
}

Test(recordio, a_compressed_chunk_may_not_inflate_without_end)
{
    size_t size;
    hr_buf zeros = {0}, members = {0}, file = {0};
    memset(hr_buf_extend(&zeros, 1 << 20), 0, 1 << 20);
    const uint8_t *member = file_content(scratch_gzip("z", zeros.data, zeros.size), &size);
    for (int i = 0; i < 2000; i++) hr_buf_append(&members, member, size);
    add_chunk(&file, true, 1, HR_CHUNK_GZIP, members.data, members.size);
    hr_buf_free(&zeros);
    hr_buf_free(&members);
    assert_contains(read_all(save("a", &file), .max_record_bytes = 1000).text, "max_record_bytes");
}

Test(writer, leaves_no_file_until_it_finishes_and_overwrites_only_when_asked)
{
    hr_error err;
    const char *path = scratch_path("out/a.recordio");
    hr_writer *writer = hr_writer_open(path, NULL, 0, &err);
    assert_ok(hr_writer_add_bytes(writer, "abc", 3, &err), err);
    cr_assert_geq(hr_writer_size(writer), 3);
    cr_assert_neq(access(path, F_OK), 0);
    hr_writer_abort(writer);
    cr_assert_eq(rmdir(scratch_path("out")), 0);

    write_numbered("out/a.recordio", NULL, 1, 0, NULL);
    cr_assert_null(hr_writer_open(path, NULL, 0, &err));
    cr_assert_eq(err.status, HR_EEXIST);
    cr_assert_null(hr_writer_open(path, "recordoi", HR_OVERWRITE, &err));
    assert_contains(err.message, "did you mean 'recordio'");
    assert_reads("0:\n", path);
}

Test(writer, data_that_cannot_take_its_name_leaves_no_sidecar)
{
    hr_error err;
    hr_writer *writer = hr_writer_open(scratch_path("a.bin"), "megatron", 0, &err);
    cr_assert_not_null(writer, "%s", err.message);
    scratch_text("a.bin", "another's");
    cr_assert_eq(hr_writer_finish(writer, &err), HR_EEXIST);
    cr_assert_neq(access(scratch_path("a.idx"), F_OK), 0);
}
