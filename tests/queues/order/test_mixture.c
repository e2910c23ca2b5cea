#include "tests/support/numbered.h"

#include <math.h>
#include <stdio.h>

static const int firsts[] = {0, 1000, 1040, 1047};

/* Sources of 1000, 40 and 7 records, numbered on. */
static hr_reader_options mixed(const double *weights)
{
    static const char *sources[4];
    hr_reader_options options = numbered(TEXT, 1, 1, 16);
    for (int s = 0; s < 3; s++) {
        char text[9000] = "", name[] = {(char)('c' - s), 0};
        for (int id = firsts[s]; id < firsts[s + 1]; id++)
            snprintf(text + (ptrdiff_t)(id - firsts[s]) * 8, 9, "%07d\n", id);
        sources[s] = scratch_text(name, text);
    }
    options.source = NULL;
    options.sources = sources;
    options.weights = weights;
    options.weight_count = 3;
    options.batch_size = 10;
    return options;
}

Test(mixture_threads, sources_come_in_proportion_and_each_is_used_up_before_it_repeats)
{
    static const double weights[] = {2, 5, 3};
    for (int shuffle = 0; shuffle < 2; shuffle++) {
        hr_reader_options options = mixed(weights);
        options.shuffle = shuffle;
        options.epochs = 5;
        epoch_field ids = epoch_ids(options);
        cr_assert_eq(ids.samples, 5 * 1047);
        int times[1047] = {0};
        for (int64_t i = 0; i < ids.samples; i++) times[((const int64_t *)ids.data)[i]]++;
        for (int s = 0; s < 3; s++) {
            double fair = weights[s] / 10 * (double)ids.samples / (firsts[s + 1] - firsts[s]);
            for (int id = firsts[s]; id < firsts[s + 1]; id++)
                cr_assert_lt(fabs(times[id] - fair), 1.2, "record %d", id);
        }
        options.threads = 7;
        cr_assert_arr_eq(epoch_ids(options).data, ids.data, ids.bytes);
    }
}

Test(mixture_threads, a_repeated_record_draws_new_random_numbers_and_a_state_resumes)
{
    hr_reader_options options = mixed((const double[]){0.001, 0, 1});
    options.shuffle = 1;
    hr_reader *reader = must_open_options(&options), *other = must_open_options(&options);
    epoch_field noise = read_epoch(reader, "noise");
    cr_assert_eq(noise.samples, 1007);
    const int64_t *values = noise.data;
    for (int i = 1; i < 100; i++)
        for (int j = 0; j < i; j++) cr_assert_neq(values[i], values[j]);
    hr_batch *batch;
    cr_assert_eq(hr_reader_next(reader, &batch, NULL), HR_OK);
    hr_batch_release(batch);
    cr_assert_eq(hr_reader_restore(other, hr_reader_state(reader, NULL), NULL), HR_OK);
    cr_assert_eq(hash_epoch(other), hash_epoch(reader));
    hr_reader_close(reader);
    hr_reader_close(other);
}

Test(mixture_threads, short_epochs_go_on_where_the_last_ended)
{
    for (int variant = 0; variant < 4; variant++) {
        hr_reader_options options = mixed((const double[]){1, 0, 0});
        options.shuffle = variant % 2;
        options.limit = variant / 2 ? 50 : 0;
        options.steps_per_epoch = variant / 2 ? 0 : 5;
        options.epochs = 20;
        epoch_field ids = epoch_ids(options);
        cr_assert_eq(ids.samples, 1000);
        assert_each_once(ids.data, 1000);
    }
}

Test(mixture, mistakes_are_named)
{
    hr_reader_options options = mixed((const double[]){1, -1, 1});
    assert_contains(first_failure_of(&options).message, "not negative");
    options.weight_count = 2;
    assert_contains(first_failure_of(&options).message, "one weight per source: 2 for 3");
    options = numbered(GZIP, 10, 1, 16);
    options.weights = (const double[]){1};
    options.weight_count = 1;
    assert_contains(first_failure_of(&options).message, "weights must seek");
}
