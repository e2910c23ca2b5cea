/* Two targets: COCO's JSON files, and YOLO's label and YAML files. */
#include "core/base/span.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/photos.h"

#include <stdlib.h>

static void seed_photo(seed_list *list, const char *name)
{
    photo image = make_photo(8, 6, 1, &(hr_rng){0});
    hr_bytes file =
        encode_photo(image, (jpeg_style){.quality = 5, .across = 1, .down = 1, .own_tables = true});
    seed_file(list, name, file);
    free((void *)file.data);
    free(image.pixels);
}

static void coco_seeds(seed_list *list)
{
    static const char objects[] =
        "{\"annotations\": [\n"
        "{\"image_id\": 1, \"category_id\": 3, \"bbox\": [1, 0.5, 5, 4e0], \"keypoints\": [1, 2, "
        "2, "
        "0, 0, 0], \"segmentation\": [[1, 0.5, 6, 1, 2.25, 4.5], [-1, 2, 9, 3, 4, 7]]},\n"
        "{\"image_id\": \"b\", \"category_id\": 1, \"segmentation\": [1, 1, 7, 2, 3, 5]},\n"
        "{\"image_id\": 1, \"category_id\": 1, \"bbox\": [0, 0, 8, 6], \"iscrowd\": 1, "
        "\"segmentation\": {\"size\": [6, 8], \"counts\": [3, 20, 25]}},\n"
        "{\"image_id\": \"b\", \"category_id\": 3, \"bbox\": [0, 0, 8, 6], \"segmentation\": "
        "{\"size\": [6, 8], \"counts\": \"3d05G4\"}}],\n"
        "\"info\": {}, \"images\": [{\"id\": 1, \"file_name\": \"a.jpg\", \"width\": 8, "
        "\"height\": "
        "6}, {\"id\": \"b\", \"coco_url\": \"a.jpg\"}],\n"
        "\"categories\": [{\"id\": 3, \"name\": \"x\", \"keypoints\": [\"left\", \"right\"]}, "
        "{\"id\": 1, \"name\": \"y\"}]}";
    static const char captions[] =
        "{\"images\": [{\"id\": 1, \"file_name\": \"a.jpg\"}], "
        "\"annotations\": [{\"image_id\": 1, \"caption\": \"\\u00e9\"}]}";
    static const char *const jobs[] = {
        "coco(masks=true, keypoints=true, crowd=true)\nparser_chain=decode_jpeg | random_flip",
        "coco(masks=semantic, category_ids=true)\nparser_chain=decode_jpeg | letterbox(9)",
        "coco(keypoints=true)\nclasses=x\nclasses=z\nbatch_size=2", "coco"};
    for (size_t i = 0; i < HR_COUNT(jobs); i++) {
        seed_job(list, "source=a.json\nformat=%s", jobs[i]);
        seed_file(list, "a.json", i < 3 ? LITERAL(objects) : LITERAL(captions));
        seed_photo(list, "a.jpg");
    }
}

static void yolo_seeds(seed_list *list)
{
    static const char *const jobs[][3] = {
        {"yolo\nclasses=b\nclasses=c", "names: [a, 'b']\nnc: {x: [2]}\n",
         "0 0.5 0.5 0.2 .4\r\n\r\n1.0 0.5 0.5 1 1e0"},
        {"yolo(masks=true)", "path: &p .\nnames:\n  0: a\n  2: c\n",
         "2 0.1 0.1 0.9 0.2 0.5 1.1\n0 0 0 1 0 1 1 0 1\n"},
        {"yolo(keypoints=true)", "names:\n- a\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\n",
         "0 0.5 0.5 0.8 0.8 0.2 0.3 2 0 0 0\n"}};
    for (size_t i = 0; i < HR_COUNT(jobs); i++) {
        seed_job(list, "source=images\nparser_chain=decode_jpeg | random_flip\nformat=%s",
                 jobs[i][0]);
        seed_file(list, "data.yaml", hr_text_bytes(jobs[i][1]));
        seed_file(list, "labels/1.txt", hr_text_bytes(jobs[i][2]));
        seed_photo(list, "images/1.jpg");
    }
}

const fuzz_target fuzz_coco = {.name = "coco", .seeds = coco_seeds, .run = run_job};
const fuzz_target fuzz_yolo = {.name = "yolo", .seeds = yolo_seeds, .run = run_job};
