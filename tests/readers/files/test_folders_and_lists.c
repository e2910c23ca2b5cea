/* Folders, lists, detection and zipping. */
#include "tests/readers/reading.h"

#include <unistd.h>

#define JPEG "\xFF\xD8\xFF"

static const char *make_photos(void)
{
    scratch_text("p/dog/1.JPG", JPEG "d1");
    scratch_text("p/dog/more/2.jpeg", JPEG "d2");
    scratch_text("p/cat/a b.png", JPEG "c1");
    return scratch_path("p");
}

Test(folder, labels_by_sorted_sub_folders_and_ignores_litter)
{
    const char *photos = make_photos();
    scratch_text("p/cat/Thumbs.db", "x");
    scratch_text("p/cat/._a.png", "x");
    scratch_text("p/__MACOSX/a.png", "x");
    scratch_text("p/cat/notes.txt", "x");
    reading got = read_all(photos, .keys = true);
    cr_assert_str_eq(got.text, "p/cat/a b.png=" JPEG "c1|0\np/dog/1.JPG=" JPEG
                               "d1|1\np/dog/more/2.jpeg=" JPEG "d2|1\n");
    cr_assert_str_eq(got.fields, "data bytes, label int64[]");
    cr_assert_str_eq(got.classes, "cat dog");
    cr_assert_str_eq(got.notes, "p: ignored p/cat/notes.txt\n");
}

Test(folder, takes_the_order_of_classes_and_refuses_an_unknown_one)
{
    const char *photos = make_photos();
    assert_reads(JPEG "c1|2\n" JPEG "d1|0\n" JPEG "d2|0\n", photos,
                 .classes = LIST("dog", "bird", "cat"));
    assert_refused(HR_EDATA, "p/cat/a b.png: its class 'cat' is not in `classes`", photos,
                   .classes = LIST("dog", "cats"));
}

Test(folder, one_without_samples_is_noted)
{
    const char *photos = make_photos();
    scratch_text("p/cow/Thumbs.db", "x");
    assert_contains(read_all(photos, .brief = true).notes, "p/cow: holds no sample");
    cr_assert_str_eq(read_all(photos, .classes = LIST("cat", "cow", "dog")).notes, "");
}

Test(folder, flat_ones_and_globs)
{
    make_photos();
    assert_reads(JPEG "c1\n", scratch_path("p/cat"));
    assert_reads(JPEG "c1\n", scratch_path("p/cat/a b.png"));
    assert_reads(JPEG "c1|0\n" JPEG "d1|1\n", scratch_path("p/*/*.*"));
    assert_reads(JPEG "c1|1\n", scratch_path("p/cat"), .classes = LIST("dog", "cat"));
}

Test(folder, an_image_beside_the_classes_is_refused)
{
    const char *photos = make_photos();
    scratch_text("p/stray.jpg", JPEG "s");
    assert_refused(HR_EDATA, "p/stray.jpg: lies in no class folder", photos);
    cr_assert_eq(read_all(photos, .format = "folder(labels=false)").records, 4);
}

Test(folder, holds_text_and_unknown_files_too)
{
    scratch_text("t/neg/1.txt", "bad\nfilm");
    scratch_text("t/pos/1.txt", "good");
    scratch_text("t/urls.txt", "x");
    assert_reads("bad\nfilm|0\ngood|1\n", scratch_path("t"));
    scratch_text("w/1.wav", "RIFF\x10\x04");
    scratch_text("w/2.wav", "RIFF\x11\x04");
    assert_reads("RIFF\x10\x04\nRIFF\x11\x04\n", scratch_path("w"));
}

Test(folder, empty_missing_and_large_files_are_bad_records)
{
    scratch_text("p/a.jpg", "");
    cr_assert_eq(symlink("nowhere", scratch_path("p/b.jpg")), 0);
    scratch_text("p/c.jpg", JPEG "too long");
    scratch_text("p/d.jpg", JPEG);
    assert_reads("!p/a.jpg: the file is empty\n!p/b.jpg: cannot open: No such file or directory\n"
                 "!p/c.jpg: has 11 bytes, more than the limit of 5 (max_record_bytes)\n" JPEG "\n",
                 scratch_path("p"), .max_record_bytes = 5);
}

Test(list, reads_the_same_however_it_is_saved)
{
    make_photos();
    const char *lists[][2] = {
        {"a.txt", "p/dog/1.JPG 7\np/cat/a b.png 3\n"},
        {"b.txt", "\xEF\xBB\xBF\r\np\\dog\\1.JPG   7 \r\n\r\n\"p/cat/a b.png\" 3"},
        {"c.tsv", "p/dog/1.JPG\t7\np/cat/a b.png\t3\n"},
        {"d.csv", "y,file\n7,p/dog/1.JPG\n3.0, \"p/cat/a b.png\"\n,\n"},
        {"e.csv", ",path,kind\r0,p/dog/1.JPG,7\r1,p/cat/a b.png,3\r"},
        {"f.csv", "file;width;label\np/dog/1.JPG;20;7\np/cat/a b.png;30;3\n"},
        {"h.csv", "Photos, May\n\nfile,kind,\np/dog/1.JPG,7,\np/cat/a b.png,3,\n"},
        {"i.csv", "sep=;\nfile;label;width\n;class;px\np/dog/1.JPG;7;1\np/cat/a b.png;3;1\n"},
        {"j.tsv", "# made 1.5.2024\n# by\tus\nf\tk\np/dog/1.JPG\t7\np/cat/a b.png\t3\n"},
        {"g.txt", "path label\np/dog/1.JPG 7\np/cat/a b.png 3\n"},
    };
    for (size_t i = 0; i < HR_COUNT(lists); i++)
        assert_reads(JPEG "d1|7\n" JPEG "c1|3\n", scratch_text(lists[i][0], lists[i][1]));
}

Test(list, names_columns_roots_and_suffixes)
{
    scratch_text("train/0a.jpg", "A");
    scratch_text("train/b\"1.jpg", "B");
    const char *path = scratch_text("l.csv", "id,age,breed\n0a,3,pug\n\"b\"\"1\",4,\"a,b\"\n");
    reading got =
        read_all(path, .format = "list(path=id, label=breed, root=\"train/\", suffix=\".jpg\")");
    cr_assert_str_eq(got.text, "A|1\nB|0\n");
    cr_assert_str_eq(got.classes, "a,b pug");
    assert_reads("A\nB\n", path, .format = "list(label=none, root=train, suffix=\".jpg\")");
    assert_refused(HR_EINVAL, "l.csv: has 3 columns; say which", path, .format = "list");
    assert_refused(HR_EINVAL, "has no column 'bred'; its first row is \"id\" \"age\" \"breed\"",
                   path, .format = "list(label=bred)");
}

Test(list, without_labels_and_with_bad_rows)
{
    make_photos();
    assert_reads(JPEG "c1\n" JPEG "d1\n", scratch_text("a.txt", "p/cat/a b.png\np/dog/1.JPG\n"));
    assert_reads(JPEG "d1|1\n!b.txt:2: the row has fewer columns than the first\n"
                      "!gone.jpg: cannot open: No such file or directory\n",
                 scratch_text("b.txt", "p/dog/1.JPG 1\np/dog/1.JPG\ngone.jpg 2\n"));
    reading fractions = read_all(scratch_text("c.txt", "p/dog/1.JPG 0.5\n"));
    assert_contains(fractions.fields, "label float32");
    assert_contains(fractions.notes, "its label \"0.5\" is a fraction");
    assert_refused(HR_EDATA, "its label \"2\" is not the number of one of `classes`",
                   scratch_path("b.txt"), .classes = LIST("cat", "dog"));
    cr_assert_str_eq(read_all(scratch_path("a.txt"), .chain = "tokenize").format, "text");
}

Test(list, missing_files_and_labels_at_its_top_are_not_taken_for_titles)
{
    scratch_text("c.wav", "C");
    assert_reads("!\n!\nC|3\n", scratch_text("a.txt", "a.ogg 1\nb.ogg 2\nc.wav 3\n"),
                 .brief = true);
    assert_reads("!b.tsv:2: the row's label is empty\n", scratch_text("b.tsv", "f\tk\nc.wav\t\n"));
}

Test(list, notes_skipped_titles_and_classes_that_are_spelled_alike)
{
    scratch_text("c.wav", "C");
    reading got = read_all(scratch_text("a.csv", "Pets\nf,k\nc.wav,cat\nc.wav,dog\nc.wav,Cat.\n"));
    cr_assert_str_eq(got.text, "C|1\nC|2\nC|0\n");
    assert_contains(got.notes, "a.csv: the files start below line 2");
    assert_contains(got.notes, "\"Cat.\" and \"cat\" are two classes");
}

Test(detection, reads_the_shards_of_a_folder_and_notes_the_rest)
{
    write_numbered("d/part-0", NULL, 1, 0, NULL);
    write_numbered("d/more/part-1.recordio", NULL, 2, 0, NULL);
    scratch_text("d/info.json", "{}");
    scratch_text("d/_SUCCESS", "");
    reading got = read_all(scratch_path("d"));
    cr_assert_str_eq(got.text, "0:\n1:\n0:\n");
    cr_assert_str_eq(got.notes, "d: ignored d/info.json\n");

    scratch_text("t/README.txt", "about");
    scratch_text("t/part-0", "1");
    scratch_text("t/part-1.csv", "2");
    assert_reads("1\n2\n", scratch_path("t"));
}

Test(detection, names_what_it_cannot_read)
{
    assert_refused(HR_EDATA, "pickled", scratch_text("batch_1", "\x80\x02}q\x01(U"));
    assert_refused(HR_EDATA, "Parquet", scratch_text("a.parquet", "PAR1\x15\x04"));
    assert_refused(HR_EDATA, "zip archive", scratch_text("a.pt", "PK\x03\x04\x14"));
    assert_refused(HR_EINVAL, "set `format`", scratch_text("a.dat", "\x05\x06\x07"));
    assert_refused(HR_ENOTFOUND, "no file matches", scratch_path("*.none"));
    assert_refused(HR_EINVAL, "did you mean 'text'", scratch_text("a.txt", "1"), .format = "txt");
    assert_refused(HR_EINVAL, "needs the reader recordio, but the sources before it need text",
                   .sources = LIST(scratch_path("a.txt"), write_numbered("r", NULL, 1, 0, NULL)));
}

Test(zip, joins_addressable_sources_and_names_their_fields)
{
    const char *sizes = scratch_file("sizes", "\0\0\x08\1\0\0\0\3\7\6\5", 11);
    reading got = read_all(.sources = LIST(make_photos(), sizes), .names = LIST("photo", "size"));
    cr_assert_str_eq(got.text, JPEG "c1|0|7\n" JPEG "d1|1|6\n" JPEG "d2|1|5\n");
    cr_assert_str_eq(got.fields, "photo bytes, photo/label int64[], size uint8[]");
    cr_assert_str_eq(got.format, "folder+mmap");
    cr_assert_str_eq(got.classes, "cat dog");
    cr_assert_eq(got.access, HR_ADDRESSABLE);
}

Test(zip, joins_blocks_and_streams)
{
    hr_buf lines = {0}, numbers = {0}, joined = {0};
    for (int i = 0; i < 3000; i++) {
        hr_buf_printf(&lines, "line %d\n", i);
        hr_buf_append(&numbers, &i, sizeof i);
        hr_buf_printf(&joined, "line %d|%d:|%d\n", i, i, i);
    }
    const char *texts[] = {scratch_file("a.txt", lines.data, lines.size),
                           scratch_gzip("a.gz", lines.data, lines.size)};
    const char *raw = scratch_file("raw", numbers.data, numbers.size);
    const char *records = write_numbered("r", NULL, 3000, 0, NULL), *expected = keep_text(&joined);
    hr_buf_free(&lines);
    hr_buf_free(&numbers);
    for (int i = 0; i < 4; i++) {
        reading got = read_all(.sources = LIST(texts[i % 2], records, raw),
                               .names = LIST("a", "b", "c"), .block_records = i < 2 ? 0 : 7,
                               .format = "auto | recordio | mmap(4, dtype=int32)");
        cr_assert(strcmp(got.text, expected) == 0, "%.200s", got.text);
        cr_assert_eq(got.access, i % 2 ? HR_STREAMS : HR_BLOCKS);
    }
}

Test(zip, refuses_unequal_lengths_and_names_both_places)
{
    const char *two = scratch_text("a.txt", "1\n2\n"), *three = scratch_text("b.txt", "1\n222\n3");
    assert_refused(HR_EDATA, "a.txt has 2 records, but b.txt has 3", .sources = LIST(two, three),
                   .names = LIST("x", "y"));
    assert_refused(HR_EINVAL, "'x' is given twice", .sources = LIST(two, two),
                   .names = LIST("x", "x"));
    assert_contains(
        read_all(.sources = LIST(three, three), .names = LIST("x", "y"), .max_record_bytes = 2)
            .text,
        "!b.txt:2 + b.txt:2: the record is longer");
}
