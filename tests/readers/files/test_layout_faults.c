/* Each allocation and read fails while a reader makes sense of a layout, or notes its doubts. The
 * results are tested from Python. */
#include "tests/parsers/faults.h"
#include "tests/readers/reading.h"
#include "tests/readers/zip/zip_files.h"

#include <stdio.h>
#include <unistd.h>

#define fail_each(...) fail_each_call_with((hr_reader_options){.on_error = "skip", __VA_ARGS__})

static void enter_scratch_folder(void)
{
    use_scratch_cache();
    cr_assert_eq(chdir(scratch_path(".")), 0);
}

TestSuite(layout_faults, .init = enter_scratch_folder);

static void write_files(const char *const *names)
{
    for (; *names; names++) scratch_text(*names, "1\n");
}

/* Each member holds "1". */
static void write_tar(const char *name, const char *const *members)
{
    enum { BLOCK = 512 };
    static char tar[24 * BLOCK];
    memset(tar, 0, sizeof tar);
    for (char *header = tar; *members; members++, header += 2 * (size_t)BLOCK) {
        snprintf(header, 100, "%s", *members);
        snprintf(header + 124, 12, "%011o", 1);
        memcpy(header + 148, "        0", 10);
        memcpy(header + 257, "ustar", 6);
        unsigned sum = 0;
        for (int i = 0; i < BLOCK; i++) sum += (uint8_t)header[i];
        snprintf(header + 148, 7, "%06o", sum);
        header[BLOCK] = '1';
    }
    scratch_file(name, tar, sizeof tar);
}

Test(layout_faults, folders_that_pair_by_stem)
{
    write_files(LIST("photos/a.jpg", "photos/b.jpg", "photos/c.jpg", "masks/a_mask.png",
                     "masks/c_mask.png", "masks/d_mask.png", "texts/a.txt", "texts/c.txt"));
    fail_each(.sources = LIST("photos", "masks", "texts"), .names = LIST("photo", "mask", "text"));
}

Test(layout_faults, a_table_with_a_header_beside_other_records)
{
    scratch_text("x.csv", "width,height\n1,2\n3,4\n");
    scratch_text("y.csv", "label\n0\n1\n");
    fail_each(.sources = LIST("x.csv", "y.csv"), .names = LIST("x", "y"));
}

Test(layout_faults, splits_that_look_like_classes)
{
    write_files(LIST("all/train/cat/a.jpg", "all/train/dog/b.jpg", "all/test/cat/c.jpg"));
    fail_each(.source = "all");
}

Test(layout_faults, tars_whose_members_are_listed_first)
{
    write_tar("classes.tar", LIST("top/cat/a.jpg", "top/dog/b.jpg", "top/dog/c.jpg", "top/README"));
    fail_each(.source = "classes.tar", .format = "tar(labels=true)");
    fail_each(.source = "classes.tar");
    write_tar("apart.tar", LIST("a.jpg", "b.jpg", "old/c.jpg", "a.cls", "b.cls", "a.txt"));
    fail_each(.source = "apart.tar", .format = "tar([jpg, cls], random_access=true, ignore=old)");
    size_t size;
    const uint8_t *tar = file_content("apart.tar", &size);
    fail_each(.source = scratch_gzip("apart.tar.gz", tar, size),
              .format = "tar([jpg, cls], random_access=true)", .shuffle = 1);
}

Test(layout_faults, a_zip_of_several_kinds_of_files)
{
    hr_bytes one = {(const uint8_t *)"1", 1};
    zip_item items[] = {{"a.jpg", one, false}, {"a.txt", one, true}, {"b.xml", one, false}};
    hr_buf zip = zip_archive(items, HR_COUNT(items), false);
    fail_each(.source = scratch_file("kinds.zip", zip.data, zip.size));
    hr_buf_free(&zip);
}

Test(layout_faults, text_in_other_shapes_and_encodings)
{
    fail_each(.source = scratch_text("a.json", "[{\"a\": [[1, 2], [3]]},\n {\"a\": [[4]]}]"),
              .parser_chain = "json");
    fail_each(.source = scratch_text("latin.txt", "caf\xe9\nth\xe9\n"));
    fail_each(.source = scratch_text("long.txt", "a\nfar too long\nb\n"), .max_record_bytes = 4);
}

Test(layout_faults, files_that_end_badly)
{
    fail_each(.source = scratch_text("rows", "123456789"), .format = "mmap(4)",
              .buffer_type = "read");
    fail_each(.source = write_numbered("a.tfrecord", "tfrecord", 9, 9, NULL),
              .max_record_bytes = 6);
}

Test(layout_faults, a_speech_corpus_with_gaps)
{
    write_files(LIST("dev/7/12/7-12-0000.flac", "dev/7/12/7-12-0002.flac"));
    scratch_text("dev/7/12/7-12.trans.txt", "7-12-0000 ONE\n7-12-0001 TWO\n7-12-0000 AGAIN\n");
    fail_each(.source = "dev", .format = "librispeech");
}

Test(layout_faults, poses_whose_shape_a_yaml_file_gives)
{
    write_files(LIST("images/a.jpg"));
    scratch_text("labels/a.txt", "0 0.5 0.5 0.2 0.2 0.5 0.5 0.4 0.4\n");
    scratch_text("data.yaml", "val: images\nnames: [a]\nkpt_shape: [2, 2]\nflip_idx: [1, 0]\n");
    fail_each(.source = "images", .format = "yolo(keypoints=true)");
}

Test(layout_faults, a_step_that_looks_at_the_first_samples_of_a_mixture)
{
    scratch_text("a.jsonl", "{\"n\": 1}\n{\"n\": 2}\n");
    scratch_text("b.jsonl", "{\"n\": 3}\n");
    fail_each(.sources = LIST("a.jsonl", "b.jsonl"),
              .source_chains = LIST("truncate(99)", "truncate(99)"), .parser_chain = "json",
              .weights = (const double[]){2, 1}, .weight_count = 2);
}
