#include "tests/readers/reading.h"

static const char *npy(const char *name, const char *dictionary, const void *data, size_t size)
{
    hr_buf file = {0};
    hr_buf_append(&file, "\x93NUMPY\1\0", 8);
    hr_buf_append(&file, &(uint16_t){(uint16_t)(strlen(dictionary) + 1)}, 2);
    hr_buf_printf(&file, "%s\n", dictionary);
    hr_buf_append(&file, data, size);
    const char *path =
        (strstr(name, ".gz") ? scratch_gzip : scratch_file)(name, file.data, file.size);
    hr_buf_free(&file);
    return path;
}

#define HEADER(type, order, shape) \
    "{'descr': '" type "', 'fortran_order': " #order ", 'shape': " shape ", }"

static const int16_t six[] = {1, 2, 3, 4, 5, -6};

Test(mmap, reads_npy_in_every_layout)
{
    for (int type = HR_BUFFER_DEFAULT; type <= HR_BUFFER_MMAP; type++) {
        reading got =
            read_all(npy("a", HEADER("<i2", False, "(2, 3)"), six, 12), .buffer_type = type);
        cr_assert_str_eq(got.text, "1 2 3\n4 5 -6\n");
        cr_assert_str_eq(got.fields, "data int16[3]");
        assert_reads("1 3 5\n2 4 -6\n", npy("b.gz", HEADER("<i2", True, "(2L, 3L)"), six, 12),
                     .buffer_type = type);
        assert_reads("1 3 5 2 4 -6\n", npy("c", HEADER("<i2", True, "(1, 2, 3)"), six, 12),
                     .buffer_type = type);
        assert_reads("256\n512\n", npy("d", HEADER(">u2", False, "(2,)"), six, 4),
                     .buffer_type = type);
    }
    assert_reads("1\n", npy("scalar", HEADER("<i2", False, "()"), six, 2));
    assert_reads("", npy("none", HEADER("<i2", False, "(0, 3)"), six, 0));
}

Test(mmap, a_cut_off_array_gives_the_rows_present_and_one_bad_record)
{
    assert_reads("1 2\n3 4\n!a: record 2: the file is cut off: it holds 2 of its 9 rows\n",
                 npy("a", HEADER("<i2", False, "(9, 2)"), six, 10));
    assert_reads("1 4\n2 5\n!\n", npy("b", HEADER("<i2", True, "(3, 2)"), six, 10), .brief = true);
    assert_reads("1\n!c: record 1: 4 bytes follow the array\n",
                 npy("c", HEADER("<i2", False, "(1,)"), six, 6));
}

Test(mmap, refuses_what_is_no_plain_array)
{
    assert_refused(HR_EDATA, "a: the array holds pickled",
                   npy("a", HEADER("|O", False, "(2,)"), six, 2));
    assert_refused(HR_EDATA, "type \"c8\"", npy("b", HEADER("<c8", False, "(2,)"), six, 2));
    assert_refused(HR_EDATA, "structured", npy("c", "{'descr': [('a', '<i2')]}", six, 2));
    assert_refused(HR_EDATA, "header is corrupt", npy("d", HEADER("<i2", False, "(-2,)"), six, 2));
    assert_refused(HR_EDATA, "too large",
                   npy("e", HEADER("<i8", False, "(4611686018427387904, 4)"), six, 2));
    assert_refused(HR_EDATA, "max_record_bytes",
                   npy("f", HEADER("<i8", False, "(1, 999999999)"), six, 2));
    assert_refused(HR_EDATA, "max_record_bytes",
                   npy("g", HEADER("<i8", False, "(0, 999999999)"), six, 0));
}

Test(mmap, joins_files_whose_rows_agree)
{
    npy("d/a.npy", HEADER("<i2", False, "(1, 2)"), six, 4);
    npy("d/b.npy", HEADER(">i2", False, "(2, 2)"), six, 8);
    assert_reads("d/a.npy:0=1 2\nd/b.npy:0=256 512\nd/b.npy:1=768 1024\n", scratch_path("d"),
                 .keys = true);
    npy("d/c.npy", HEADER("<i2", False, "(2,)"), six, 4);
    assert_refused(HR_EDATA, "d/c.npy: has rows of data int16[], but d/a.npy has data int16[2]",
                   scratch_path("d"));
}

Test(mmap, reads_idx)
{
    static const char file[] = "\0\0\x0B\2\0\0\0\2\0\0\0\2\0\1\0\2\1\0\xFF\xFF";
    assert_reads("1 2\n256 -1\n", scratch_file("a", file, sizeof file - 1));
    assert_reads("1 2\n256 -1\n", scratch_gzip("a.gz", file, sizeof file - 1));
    assert_refused(HR_EDATA, "cut off inside its header", scratch_file("b", file, 9));
}

Test(mmap, reads_raw_records)
{
    const char *path = scratch_file("a", six, 12);
    assert_reads("2 3\n4 5\n!\n", path, .brief = true,
                 .format = "mmap(dtype=int16, shape=[2], header_bytes=2)");
    assert_reads("31 139 8 0\n", scratch_file("like_gzip", "\x1F\x8B\x08\0", 4),
                 .format = "mmap(record_bytes=4)");
    assert_refused(HR_EINVAL, "has 2 bytes, but record_bytes is 3", path,
                   .format = "mmap(3, dtype=int16)");
    assert_refused(HR_EDATA, "mmap(record_bytes=N)", path, .format = "mmap");
}
