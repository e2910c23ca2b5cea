/* Records that are sorted into batches before they are parsed, here by their number `id`. */
#include "tests/support/numbered.h"

static hr_reader_options sorted(container kind, int count)
{
    hr_reader_options options = numbered(kind, count, 2, 16);
    options.bucket_by = "id";
    options.bucket_size = 70;
    options.batch_size = 6;
    options.shuffle = 1;
    options.buffer_size = 50;
    options.threads = 3;
    return options;
}

static uint64_t hash_steps(hr_reader *reader, int steps)
{
    uint64_t hash = 0;
    for (int step = 0; step < steps; step++) {
        hr_batch *batch = must_next(reader);
        hash = hash * 31 + hash_batch(batch);
        hr_batch_release(batch);
    }
    return hash;
}

/* Another reader, with one thread and little memory, takes over after every few steps. */
static void assert_goes_on_alike(hr_reader_options options, int steps)
{
    hr_reader *straight = must_open_options(&options);
    options.threads = 1;
    options.memory_limit = 1 << 20;
    hr_reader *resumed = must_open_options(&options);
    for (int done = 0; done + 5 <= steps; done += 5) {
        hr_error err;
        assert_ok(hr_reader_restore(resumed, hr_reader_state(straight, &err), &err), err);
        cr_assert_eq(hash_steps(resumed, 5), hash_steps(straight, 5), "after %d steps", done);
    }
    hr_reader_close(straight);
    hr_reader_close(resumed);
}

Test(sorter_threads, each_good_record_comes_once_in_a_rising_batch)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = sorted(kind, 300);
        options.parser_chain = "plugin(number, bad=9, drop=11)";
        options.on_error = "skip";
        hr_reader *reader = must_open_options(&options);
        int seen[300] = {0};
        for (hr_batch *batch; !hr_reader_next(reader, &batch, NULL); hr_batch_release(batch)) {
            const int64_t *ids = int64s(batch, "id");
            for (int64_t i = 0; i < hr_batch_size(batch); i++) {
                cr_assert(!i || ids[i - 1] < ids[i]);
                seen[ids[i]]++;
            }
        }
        for (int id = 0; id < 300; id++) cr_assert_eq(seen[id], !hits(id, 9) && !hits(id, 11));
        hr_reader_close(reader);
    }
}

Test(sorter_threads, it_resumes_on_any_threads_and_across_epochs)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = sorted(kind, 200);
        options.parser_chain = "plugin(number, bad=9)";
        options.on_error = "skip";
        options.epochs = HR_FOREVER;
        options.last_batch = kind % 2 ? "drop" : NULL;
        assert_goes_on_alike(options, 70);
        options.world_size = 3;
        options.rank = 2;
        assert_goes_on_alike(options, 30);
        options.refill = 1;
        assert_goes_on_alike(options, 30);
        options.steps_per_epoch = kind < 2 ? 7 : 14;
        assert_goes_on_alike(options, 30);
    }
}

Test(sorter_threads, a_mixture_fills_its_steps_or_is_given_up)
{
    hr_reader_options options = sorted(TEXT, 40);
    options.sources = HR_NAMES(options.source, numbered(TEXT, 9, 1, 16).source);
    options.source = NULL;
    options.weights = (const double[]){2, 1};
    options.weight_count = 2;
    options.steps_per_epoch = 25;
    options.on_error = "skip";
    options.parser_chain = "plugin(number, bad=3)";
    assert_goes_on_alike(options, 25);
    options.parser_chain = "plugin(number) | filter(min=1000, in=id)";
    cr_assert_eq(first_failure_of(&options).status, HR_EDATA);
}

Test(sorter, the_order_of_a_seed_is_frozen)
{
    hr_reader_options options = sorted(FIXED, 20);
    options.bucket_size = 12;
    options.batch_size = 3;
    static const int64_t golden[20] = {17, 18, 19, 3, 4, 9, 10, 15, 16, 0,
                                       1,  2,  5,  6, 7, 8, 11, 12, 13, 14};
    epoch_field ids = epoch_ids(options);
    cr_assert_arr_eq(ids.data, golden, sizeof golden);
}

Test(sorter, a_chain_that_makes_several_samples_is_refused)
{
    hr_reader_options options = sorted(TEXT, 10);
    options.parser_chain = "plugin(numbers)";
    assert_contains(first_failure_of(&options).message, "no step may make several samples");
}
