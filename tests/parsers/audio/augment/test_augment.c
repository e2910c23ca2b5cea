#include "core/base/bytes.h"
#include "tests/parsers/faults.h"
#include "tests/support/fixtures.h"

#include <stdio.h>

#define RATE 16000
#define HEADER_BYTES 44
#define MOST_FRAMES 1200

/* WAV files of 0 to MOST_FRAMES frames. */
static const char *write_clips(int count)
{
    static const char header[] =
        "RIFF\0\0\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3E\0\0\0\x7D\0\0\2\0\x10\0data";
    for (int i = 0; i < count; i++) {
        uint8_t file[HEADER_BYTES + 2 * MOST_FRAMES];
        uint32_t size = 2 * (uint32_t)(MOST_FRAMES * i / (count - 1));
        memcpy(file, header, sizeof header - 1);
        hr_store_le32(file + 4, HEADER_BYTES - 8 + size);
        hr_store_le32(file + HEADER_BYTES - 4, size);
        for (uint32_t at = 0; at < size; at++) file[HEADER_BYTES + at] = (uint8_t)(at * at % 251);
        char name[32];
        snprintf(name, sizeof name, "clips/%02d.wav", i);
        scratch_file(name, file, HEADER_BYTES + size);
    }
    return scratch_path("clips");
}

Test(audio_augment, each_allocation_and_read_may_fail)
{
    const char *clips = write_clips(3);
    fail_each_call(clips, "decode_audio | speed_perturb(0.9, 1.1) | random_gain | fbank(9) | "
                          "spec_augment(time_share=1, time_width=2)");
    fail_each_call(clips, "decode_audio | log_mel(9, seconds=0.1) | spec_augment(time_share=1)");
}

Test(audio_augment_threads, a_budget_of_seconds_holds_after_changes_of_length)
{
    hr_reader *reader = must_open(.source = write_clips(40), .batch_seconds = 0.25, .threads = 3,
                                  .bucket_size = 16, .shuffle = 1,
                                  .parser_chain = "decode_audio | random_segment(0.06) | "
                                                  "speed_perturb(0.5, 1, 2) | pad_sequence");
    hr_error err;
    hr_status status;
    int64_t rows = 0;
    for (hr_batch *batch; !(status = hr_reader_next(reader, &batch, &err));
         hr_batch_release(batch)) {
        const int64_t *lengths = hr_tensor_data(hr_batch_get(batch, "audio_length"));
        int64_t count = hr_batch_size(batch);
        for (int64_t i = 0; i < count; i++) cr_assert_leq(count * lengths[i], RATE / 4);
        rows += count;
    }
    cr_assert_eq(status, HR_END, "%s", err.message);
    cr_assert_eq(rows, 40);
    hr_reader_close(reader);
}
