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

/* Each way in which a step takes more draws than it has rows. */
static hr_reader_options regrouped(int variant)
{
    static const double weights[] = {2, 5, 3};
    hr_reader_options options = mixed(weights);
    options.parser_chain = "plugin(number, bad=7, drop=3)";
    options.on_error = "skip";
    options.shuffle = variant % 2;
    options.steps_per_epoch = 120;
    options.world_size = variant % 3 ? 3 : 0;
    options.rank = variant % 3;
    switch (variant / 3) {
    case 0:
        options.parser_chain = "plugin(number) | select(items)";
        options.pack_length = 16;
        break;
    case 1:
        options.batch_size = 0;
        options.batch_tokens = 100;
        break;
    case 2: options.bucket_by = "items"; break;
    case 3: options.parser_chain = "plugin(numbers, drop=3)"; break;
    default: options.refill = options.world_size > 0;
    }
    return options;
}

Test(mixture_threads, fixed_steps_are_real_to_the_end_and_resume)
{
    for (int variant = 0; variant < 15; variant++) {
        hr_reader_options options = regrouped(variant);
        hr_reader *reader = must_open_options(&options);
        for (int epoch = 0; epoch < 2; epoch++) {
            epoch_field valid = read_epoch(reader, "_valid");
            cr_assert_eq(valid.batches, 120);
            cr_assert_null(memchr(valid.data, 0, valid.bytes), "variant %d has padding", variant);
        }
        hr_reader_options first_rank = options;
        first_rank.rank = 0;
        options.threads = 5;
        hr_reader *first = must_open_options(&first_rank), *other = must_open_options(&options);
        cr_assert_eq(hr_reader_set_epoch(first, 2, NULL), HR_OK);
        for (int step = 0; step < 100 + variant; step++) {
            hr_batch_release(must_next(reader));
            hr_batch_release(must_next(first));
        }
        cr_assert_eq(hr_reader_restore(other, hr_reader_state(reader, NULL), NULL), HR_OK);
        uint64_t rest = hash_epoch(reader);
        cr_assert_eq(hash_epoch(other), rest, "variant %d", variant);
        cr_assert_eq(hr_reader_restore(other, hr_reader_state(first, NULL), NULL), HR_OK);
        cr_assert_eq(hash_epoch(other), rest, "variant %d", variant);
        hr_reader_close(reader);
        hr_reader_close(first);
        hr_reader_close(other);
    }
}

Test(mixture_threads, further_laps_keep_the_proportions_and_use_each_source_up)
{
    hr_reader_options options = mixed((const double[]){1, 2, 1});
    options.parser_chain = "plugin(number) | select(items)";
    options.shuffle = 1;
    options.pack_length = 12;
    options.steps_per_epoch = 100;
    hr_reader *reader = must_open_options(&options);
    epoch_field tokens = read_epoch(reader, "items");
    hr_reader_close(reader);
    double times[1047] = {0}, draws[3] = {0};
    for (size_t i = 0; i < tokens.bytes / sizeof(int32_t); i++) {
        int32_t id = ((const int32_t *)tokens.data)[i];
        times[id] += 1.0 / (id % 7);
        draws[(id >= firsts[1]) + (id >= firsts[2])] += 1.0 / (id % 7);
    }
    /* The epoch has about 4,000 draws. In the three whole laps, the first source gets 785. */
    int once = 0;
    for (int id = 0; id < 1000; id++) once += fabs(times[id] - 1) < 1e-6;
    cr_assert_gt(once, 750);
    cr_assert_lt(fabs(draws[1] / draws[0] - 2), 0.1);
    cr_assert_lt(fabs(draws[2] / draws[0] - 1), 0.1);
}

Test(mixture_threads, draws_that_never_give_a_row_fail_and_do_not_hang)
{
    hr_reader_options options = mixed((const double[]){0, 0, 1});
    options.steps_per_epoch = 3;
    options.parser_chain = "plugin(number) | filter(in=id, max=5)";
    assert_contains(first_failure_of(&options).message, "cannot fill steps_per_epoch");
    options.sources = (const char *[]){scratch_text("empty", "0000007\n"), NULL};
    options.weights = (const double[]){1};
    options.weight_count = 1;
    options.parser_chain = "plugin(number) | select(items)";
    options.pack_length = 4;
    assert_contains(first_failure_of(&options).message, "cannot fill steps_per_epoch");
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
