/* The readers coco and yolo when memory or a disk fails. Their results are tested from Python. */
#include "tests/parsers/faults.h"
#include "tests/parsers/image/photos.h"
#include "tests/readers/reading.h"

#include <stdlib.h>

TestSuite(annotations, .init = use_scratch_cache);

static void write_photo(const char *name)
{
    photo image = make_photo(8, 6, 3, &(hr_rng){0});
    hr_bytes file = encode_photo(image, (jpeg_style){.quality = 50, .across = 1, .down = 1});
    scratch_file(name, file.data, file.size);
    free((void *)file.data);
    free(image.pixels);
}

static const char *write_coco(void)
{
    write_photo("val/a.jpg");
    return scratch_text(
        "annotations/x_val.json",
        "{\"images\": [{\"id\": \"a\", \"file_name\": \"x/a.jpg\"}], \"annotations\": ["
        "{\"image_id\": \"a\", \"category_id\": 9, \"keypoints\": [1, 2, 2, 3, 3, 1],"
        " \"segmentation\": [[1, 0, 6, 1, 2, 4], [0, 2, 8, 3, 4, 6]]},"
        "{\"image_id\": \"a\", \"category_id\": 4, \"bbox\": [0, 0, 8, 6],"
        " \"segmentation\": {\"size\": [6, 8], \"counts\": [3, 20, 25]}},"
        "{\"image_id\": 5}], \"categories\": ["
        "{\"id\": 9, \"name\": \"x\", \"keypoints\": [\"left\", \"right\"]}, {\"id\": 4}]}");
}

Test(annotations, each_call_of_coco_may_fail)
{
    const char *path = write_coco();
    fail_each_call_as(path, "coco(masks=true, keypoints=true)", "decode_jpeg | random_flip");
    fail_each_call_as(path, "coco(masks=semantic, category_ids=true)", "decode_jpeg");
}

Test(annotations, each_call_of_yolo_may_fail)
{
    write_photo("images/a.jpg");
    scratch_text("labels/a.txt", "2 0.1 0.1 0.9 0.2 0.5 1\n");
    scratch_text("labels/b.txt", "");
    scratch_text("any.yaml", "val: images\nnames: {0: a, 2: c}\nflip_idx: [0]\n");
    fail_each_call_as(scratch_path("images"), "yolo(masks=true)", "decode_jpeg");
    fail_each_call_as(scratch_text("all.txt", "data/images/a.jpg\n"), "yolo", "decode_jpeg");
    /* These two get a note: on poses, and on the boxes that are not read. */
    scratch_text("labels/a.txt", "2 0.5 0.5 0.2 0.2 0.5 0.5\n0 0.4 0.4 0.2 0.2 0.4 0.4\n");
    fail_each_call_as(scratch_path("images"), "yolo", "decode_jpeg");
    fail_each_call(scratch_path("images"), "decode_jpeg");
}

Test(annotations, labels_lead_back_to_category_ids)
{
    hr_reader *reader = must_open(.source = write_coco(), .format = "coco");
    cr_assert_str_eq(hr_reader_class(reader, 1), "x");
    const int64_t ids[] = {-1, 4, 9, -1};
    for (int64_t label = -1; label < 3; label++)
        cr_assert_eq(hr_reader_category_id(reader, label), ids[label + 1]);
    hr_reader_close(reader);
    reader = must_open(.source = scratch_path("val"));
    cr_assert_eq(hr_reader_category_id(reader, 5), 5);
    hr_reader_close(reader);
}
