/* Bucketing, token budgets, packing and padding. */
#include "core/base/buf.h"
#include "tests/support/numbered.h"

static int64_t longest(const hr_batch *batch, int64_t *shortest)
{
    int64_t most = 0;
    *shortest = 7;
    for (int64_t i = 0; i < hr_batch_size(batch); i++) {
        most = HR_MAX(most, int64s(batch, "id")[i] % 7);
        *shortest = HR_MIN(*shortest, int64s(batch, "id")[i] % 7);
    }
    return most;
}

/* After each batch, another stage goes on from the position, on other threads. */
static void assert_resumes_anywhere(hr_reader_options options)
{
    options.threads = 1;
    hr_stage *straight = must_open_stage(&options);
    hr_position position = {0};
    options.threads = 3;
    for (int ends = 0; ends < 2;) {
        hr_stage *resumed = must_open_stage(&options);
        cr_assert_eq(hr_stage_reset(resumed, &position, NULL), HR_OK);
        hr_batch *expected, *got;
        hr_status rc = hr_stage_next(straight, &expected, NULL);
        cr_assert(rc >= 0 && hr_stage_next(resumed, &got, NULL) == rc);
        if (!rc) cr_assert_eq(hash_batch(got), hash_batch(expected));
        ends += rc == HR_END;
        position = hr_stage_position(resumed);
        hr_batch_release(expected);
        hr_batch_release(got);
        hr_stage_close(resumed);
    }
    hr_stage_close(straight);
}

Test(grouping_threads, buckets_hold_samples_of_like_length_in_a_shuffled_order)
{
    hr_reader_options options = numbered(TEXT, 2000, 2, 16);
    options.bucket_by = "items";
    options.bucket_size = 500;
    options.batch_size = 16;
    options.shuffle = 1;
    epoch_field ids = epoch_ids(options);
    cr_assert(ids.samples == 2000 && ids.batches == 125);
    assert_each_once(ids.data, 2000);
    hr_reader *reader = must_open_options(&options);
    int64_t previous = 0, descents = 0, shortest;
    for (hr_batch *batch; !hr_reader_next(reader, &batch, NULL); hr_batch_release(batch)) {
        cr_assert_leq(longest(batch, &shortest) - shortest, 1);
        descents += shortest < previous;
        previous = shortest;
    }
    cr_assert_gt(descents, 30);
    hr_reader_close(reader);
    options.batch_size = 300;
    options.last_batch = "drop";
    cr_assert_eq(epoch_ids(options).samples, 1800);
}

Test(grouping_threads, a_token_budget_counts_padding_and_lets_a_long_sample_go_alone)
{
    hr_reader_options options = numbered(RECORDIO, 700, 1, 16);
    for (options.batch_tokens = 5; options.batch_tokens <= 60; options.batch_tokens *= 12) {
        assert_each_once(epoch_ids(options).data, 700);
        hr_reader *reader = must_open_options(&options);
        int64_t fullest = 0, shortest;
        for (hr_batch *batch; !hr_reader_next(reader, &batch, NULL); hr_batch_release(batch)) {
            int64_t tokens = hr_batch_size(batch) * longest(batch, &shortest);
            cr_assert(tokens <= options.batch_tokens || hr_batch_size(batch) == 1);
            if (hr_batch_size(batch) > 1) fullest = HR_MAX(fullest, tokens);
        }
        cr_assert_eq(fullest, options.batch_tokens);
        hr_reader_close(reader);
    }
}

Test(grouping_threads, buckets_and_packed_rows_resume_after_any_batch)
{
    hr_reader_options options = numbered(TEXT, 150, 2, 16);
    options.shuffle = 1;
    options.buffer_size = 40;
    options.batch_size = 4;
    options.parser_chain = "plugin(numbers, drop=5)";
    options.batch_tokens = 16;
    options.bucket_size = 24;
    assert_resumes_anywhere(options);
    options.batch_tokens = options.bucket_size = 0;
    options.parser_chain = "plugin(numbers, drop=5) | select(items)";
    options.pack_length = 5;
    assert_resumes_anywhere(options);
    options.parser_chain = "plugin(numbers, drop=5) | duplicate(items, labels, in=items)";
    options.pack = "whole";
    options.pack_window = 6;
    assert_resumes_anywhere(options);
}

Test(grouping, packing_cuts_documents_into_rows_and_marks_their_boundaries)
{
    const char *path = scratch_text("documents.txt", "1 2 3\n4\n5 6 7 8 9 10\n11 12 13\n");
    hr_reader *reader =
        must_open(.source = path, .parser_chain = "ints", .pack_length = 5, .batch_size = 2);
    hr_batch *full = must_next(reader), *last = must_next(reader);
    const hr_tensor *ids = hr_batch_get(full, "ids");
    cr_assert_arr_eq(hr_tensor_shape(ids), ((int64_t[]){2, 5}), 16);
    cr_assert_arr_eq(hr_tensor_data(ids), ((int64_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9, 10}), 80);
    cr_assert_arr_eq(int64s(full, "_segments"), ((int32_t[]){1, 1, 1, 2, 3, 1, 1, 1, 1, 1}), 40);
    cr_assert_arr_eq(int64s(full, "_positions"), ((int32_t[]){0, 1, 2, 0, 0, 0, 1, 2, 3, 4}), 40);
    cr_assert_eq(hr_batch_size(last), 1);
    cr_assert_arr_eq(int64s(last, "ids"), ((int64_t[]){11, 12, 13, 0, 0}), 40);
    cr_assert_arr_eq(int64s(last, "_segments"), ((int32_t[]){1, 1, 1, 0, 0}), 20);
    cr_assert_eq(read_epoch(reader, "ids").batches, 0);
    hr_batch_release(full);
    hr_batch_release(last);
    hr_reader_close(reader);
}

Test(grouping, padding_goes_to_the_longest_of_each_batch)
{
    const char *path = scratch_text("lines.txt", "1 2 3\n4\n5 6\n7\n");
    hr_reader *reader =
        must_open(.source = path, .parser_chain = "ints | pad_sequence(value=-1)", .batch_size = 2);
    epoch_field ids = read_epoch(reader, "ids");
    cr_assert(ids.bytes == 80 && !ids.offsets);
    cr_assert_arr_eq(ids.data, ((int64_t[]){1, 2, 3, 4, -1, -1, 5, 6, 7, -1}), 80);
    hr_reader_close(reader);
}

Test(grouping, what_cannot_be_grouped_is_refused)
{
    hr_reader_options options = numbered(TEXT, 10, 1, 16);
    const char *chain = options.parser_chain;
    options.parser_chain = "plugin(number) | pad_sequence(7, in=items)";
    options.bucket_by = "items";
    assert_contains(first_failure_of(&options).message, "'items' is neither ragged nor one number");
    options.parser_chain = chain;
    options.bucket_by = "itmes";
    assert_contains(first_failure_of(&options).message, "did you mean 'items'");
    options.bucket_by = NULL;
    options.pack_length = 8;
    assert_contains(first_failure_of(&options).message, "select(NAME)");
}
