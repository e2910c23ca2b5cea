/* hr_reader_draw() under failing allocations, on a device, and with numbers that no image has. */
#include "core/base/fault.h"
#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"

#include <headrace/properties.h>

#include <errno.h>
#include <math.h>

#define IMAGE \
    "json(image, boxes, labels, points, mask) | reshape([2, 2, 1], in=image) | cast(uint8)"
#define TARGETS                                                                                   \
    IMAGE " | reshape([2, 2], in=mask) | follow(in=image, boxes=boxes, labels=labels, mask=mask," \
          " keypoints=points, keypoint_shape=[1, 2])"

static hr_reader *open_scenes(const char *chain, const char *device)
{
    const char *path = scratch_text(
        "scenes.jsonl", "{\"image\": [0, 90, 180, 255], \"boxes\": [0, 0, 2, 1], \"labels\": [1], "
                        "\"points\": [2, 2], \"mask\": [0, 1, 255, 2]}\n"
                        "{\"image\": [1, 2, 3, 4], \"boxes\": [0, 0, 2, 2], \"labels\": [-7], "
                        "\"points\": [0, 0], \"mask\": [-1, 9000000000000000000, 0, 0]}\n");
    return must_open(.source = path, .parser_chain = chain, .batch_size = 2, .device = device,
                     .classes =
                         (const char *[]){"a", "\xFF\xC3 and far more than a tag holds\xE2", NULL});
}

static uint64_t hash_picture(hr_reader *reader, hr_batch *batch)
{
    hr_error err;
    hr_batch *picture;
    assert_ok(hr_reader_draw(reader, &batch, 1, 16, HR_DRAW_TITLES, &picture, &err), err);
    cr_assert(!memcmp(hr_tensor_data(hr_batch_get(picture, "png")), "\x89PNG", 4));
    uint64_t hash = hash_batch(picture);
    hr_batch_release(picture);
    return hash;
}

static uint64_t hash_first_picture(const char *chain, const char *device)
{
    hr_reader *reader = open_scenes(chain, device);
    hr_batch *batch = must_next(reader);
    uint64_t hash = hash_picture(reader, batch);
    hr_batch_release(batch);
    hr_reader_close(reader);
    return hash;
}

/* The reader's own threads may still be working ahead. */
static _Thread_local int calls_left = -1;

static int fail_once(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && calls_left >= 0 && calls_left-- == 0 ? ENOMEM : 0;
}

static void fail_each_allocation(hr_reader *reader)
{
    hr_batch *batch = must_next(reader), *picture;
    uint64_t valid = hash_picture(reader, batch);
    int failures = 0;
    for (int nth = 0; calls_left < 0; nth++) {
        hr_error err;
        calls_left = nth;
        hr_status status = hr_reader_draw(reader, &batch, 1, 16, HR_DRAW_TITLES, &picture, &err);
        cr_assert(status ? status == HR_ENOMEM && !picture : hash_batch(picture) == valid);
        failures += status != HR_OK;
        hr_batch_release(picture);
    }
    calls_left = -1;
    cr_assert_gt(failures, 3);
    hr_batch_release(batch);
    hr_reader_close(reader);
}

Test(sheet, each_allocation_may_fail)
{
    hr_fault_hook = fail_once;
    fail_each_allocation(open_scenes(TARGETS, NULL));
}

/* Four frames of one channel at 8000 Hz. */
static const char tiny_wav[] = "RIFF\x2C\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1F\0\0\x80\x3E\0\0"
                               "\2\0\x10\0data\x08\0\0\0abcdefgh";

static hr_reader *open_recording(void)
{
    scratch_file("dev/1-2-0.wav", tiny_wav, sizeof tiny_wav - 1);
    scratch_text("dev/1-2.trans.txt",
                 "1-2-0 MORE WORDS THAN TWO LINES BELOW SUCH A SHORT RECORDING CAN HOLD, AND THEN "
                 "SOME MORE OF THEM \xE2");
    return must_open(.source = scratch_path("dev"), .format = "librispeech",
                     .parser_chain = "decode_audio(in=data)");
}

Test(sheet, each_allocation_of_a_spectrogram_may_fail)
{
    hr_fault_hook = fail_once;
    fail_each_allocation(open_recording());
}

Test(sheet, files_and_fields_tell_their_rates)
{
    size_t size = sizeof tiny_wav - 1;
    cr_assert_eq(hr_media_property(tiny_wav, size, "sample_rate"), 8000);
    cr_assert_eq(hr_media_property(tiny_wav, size, "duration"), 4.0 / 8000);
    cr_assert(isnan(hr_media_property(tiny_wav, size, "width")));
    cr_assert(isnan(hr_media_property(tiny_wav, size - 2, "duration")));
    cr_assert(isnan(hr_media_property("text", 4, "duration")));
    hr_reader *reader = open_recording();
    cr_assert_eq(hr_reader_property(reader, "audio", "sample_rate"), 8000);
    cr_assert(isnan(hr_reader_property(reader, "text", "sample_rate")));
    cr_assert(isnan(hr_reader_property(reader, "data", "sample_rate")));
    cr_assert_eq(hr_reader_property(reader, "audio", "text"), 0);
    cr_assert(isnan(hr_reader_property(reader, "data", "text")));
    hr_reader_close(reader);
}

Test(sheet, a_batch_on_a_device_gives_the_same_picture)
{
    test_device((test_device_settings){0});
    const char *chain = TARGETS " | normalize(0.5, 0.25)";
    cr_assert_eq(hash_first_picture(chain, "test:0"), hash_first_picture(chain, NULL));
    cr_assert_gt(test_device_count().copies_to_host, 0);
}

Test(sheet, targets_far_outside_the_image_are_not_drawn)
{
    hr_reader *reader = open_scenes(TARGETS, NULL);
    hr_batch *batch = must_next(reader);
    float *boxes = (float *)hr_tensor_data(hr_batch_get(batch, "boxes"));
    float *points = (float *)hr_tensor_data(hr_batch_get(batch, "points"));
    uint64_t with_targets = hash_picture(reader, batch);
    memset(boxes, 0, 4 * sizeof *boxes);
    points[2] = 0;
    uint64_t without = hash_picture(reader, batch);
    cr_assert_neq(without, with_targets);
    const float far[] = {1e30f, -1e30f, __builtin_inff(), __builtin_nanf("")};
    for (size_t i = 0; i < sizeof far / sizeof *far; i++) {
        memcpy(boxes, (float[]){far[i], 0, far[i] * 2, 1}, 4 * sizeof *boxes);
        memcpy(points, (float[]){far[i], 1, 2}, 3 * sizeof *points);
        cr_assert_eq(hash_picture(reader, batch), without);
    }
    hr_batch_release(batch);
    hr_reader_close(reader);
}
