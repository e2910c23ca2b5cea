/* The example plugins, loaded from their .so files. */
#include "core/base/fault.h"
#include "tests/support/fixtures.h"

#include <errno.h>

#define PLUGIN(name) HR_BUILD_DIR "/plugins/" name ".so"
#define FRAMES "plugin(\"" PLUGIN("frames") "\")"
#define RECORDS 40

static const char *framed_digits(void)
{
    static uint8_t content[RECORDS][4 + 785];
    for (int i = 0; i < RECORDS; i++) {
        memset(content[i], i, sizeof content[i]);
        memcpy(content[i], (uint8_t[]){785 & 255, 785 >> 8, 0, 0}, 4);
    }
    return scratch_file("digits.frames", content, sizeof content);
}

Test(examples_threads, a_reader_and_a_parser_work_together)
{
    hr_reader *reader =
        must_open(.source = framed_digits(), .format = FRAMES, .parser = PLUGIN("digits"),
                  .buffer_size = 8192, .buffer_type = "mmap", .batch_size = 128, .shuffle = 1);
    hr_batch *batch = must_next(reader);
    hr_reader_close(reader); /* unloads both */
    const int64_t *labels = hr_tensor_data(hr_batch_get(batch, "label"));
    const float *images = hr_tensor_data(hr_batch_get(batch, "image"));
    cr_assert_eq(hr_batch_size(batch), RECORDS);
    uint64_t seen = 0;
    for (int i = 0; i < RECORDS; i++) {
        seen |= (uint64_t)1 << labels[i];
        cr_assert_float_eq(images[784 * i + 783], (double)labels[i] / 255, 1e-7);
    }
    cr_assert_eq(seen, ((uint64_t)1 << RECORDS) - 1);
    hr_batch_release(batch);
}

static atomic_int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

Test(examples, each_allocation_may_fail)
{
    const char *path = framed_digits();
    hr_fault_hook = fail_one_allocation;
    int failures = 0;
    for (int spared = 0; allocations_left <= 0; spared++) {
        allocations_left = spared;
        hr_error err;
        hr_reader *reader =
            low_level_reader(.source = path, .format = FRAMES, .batch_size = 16, .threads = 1,
                             .error = &err,
                             .parser_chain = "plugin(\"" PLUGIN("ngrams") "\", buckets=9)",
                             .on_error = "skip");
        hr_status status = reader ? HR_OK : err.status;
        int64_t samples = 0;
        for (hr_batch *batch; !status; hr_batch_release(batch))
            if (!(status = hr_reader_next(reader, &batch, &err))) samples += hr_batch_size(batch);
        hr_reader_close(reader);
        if (status == HR_END)
            cr_assert_eq(samples, RECORDS - 1); /* one starts with # */
        else
            cr_assert_eq(status, HR_ENOMEM, "%s", err.message);
        failures += status != HR_END;
    }
    hr_fault_hook = NULL;
    cr_assert_gt(failures, 10);
}
