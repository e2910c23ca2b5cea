/* Epochs, prefetching, failures, closing and shared pools. */
#include "tests/pipeline/engine/rounds.h"
#include "tests/support/numbered.h"
#include "tests/support/waiting.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(lifetime_threads, .timeout = 300);

/* Far more jobs than any reader here may do ahead of its consumer. */
enum { ROUNDS = 1000 };

/* The records parsed once the reader has done all that it will. The pool has one seat. */
static long parsed_when_idle(hr_pool *pool)
{
    wait_for_rounds(pool, ROUNDS);
    return atomic_load(&records_parsed);
}

Test(lifetime_threads, work_starts_at_the_first_next_and_runs_on_into_the_next_epoch)
{
    hr_reader_options options = numbered(FIXED, 20, 1, 16);
    options.batch_size = 10;
    options.context = hr_context_create(1, NULL);
    hr_reader *reader = must_open_options(&options);
    cr_assert_eq(parsed_when_idle(options.context), 0);
    hr_batch_release(must_next(reader));
    hr_batch_release(must_next(reader));
    cr_assert_eq(parsed_when_idle(options.context), 40);
    cr_assert_eq(read_epoch(reader, "id").samples, 0);
    cr_assert_eq(hr_reader_set_epoch(reader, 1, NULL), HR_OK);
    cr_assert_eq(parsed_when_idle(options.context), 40, "no more than two batches ahead");
    cr_assert_eq(read_epoch(reader, "id").samples, 20);
    cr_assert_eq(parsed_when_idle(options.context), 60, "nothing was parsed twice");
    hr_reader_close(reader);
    hr_context_release(options.context);
}

Test(lifetime_threads, prefetching_resumes_when_a_quick_consumer_pauses)
{
    hr_reader_options options = numbered(FIXED, 10000, 1, 16);
    options.batch_size = 10;
    options.threads = 1;
    hr_reader *reader = must_open_options(&options);
    for (long taken = 100; taken <= 500; taken += 100) {
        for (int i = 0; i < 100; i++) hr_batch_release(must_next(reader));
        wait_until(atomic_load(&records_parsed) >= (taken + 2) * 10);
    }
    cr_assert_eq(atomic_load(&records_parsed), 5020);
    hr_reader_close(reader);
}

Test(lifetime_threads, a_memory_limit_holds_batches_back)
{
    hr_reader_options options = numbered(FIXED, 10000, 1, 16);
    options.batch_size = 100;
    options.prefetch = 50;
    options.memory_limit = 1;
    options.context = hr_context_create(1, NULL);
    hr_reader *reader = must_open_options(&options);
    hr_batch_release(must_next(reader));
    cr_assert_eq(parsed_when_idle(options.context), 200);
    cr_assert_eq(read_epoch(reader, "id").samples, 9900);
    hr_reader_close(reader);
    hr_context_release(options.context);
}

Test(lifetime_threads, epochs_counts_the_passes_before_the_end)
{
    hr_reader_options options = numbered(TEXT, 10, 1, 16);
    options.batch_size = 4;
    options.epochs = 3;
    hr_reader *reader = must_open_options(&options);
    for (int64_t round = 1; round <= 2; round++) {
        epoch_field ids = read_epoch(reader, "id");
        cr_assert(ids.samples == 30 && ids.batches == 9);
        cr_assert_eq(hr_reader_get_stats(reader)->epoch, 3 * round);
    }
    hr_reader_close(reader);
    options.epochs = HR_FOREVER;
    reader = must_open_options(&options);
    for (int i = 0; i < 300; i++) hr_batch_release(must_next(reader));
    cr_assert_eq(hr_reader_get_stats(reader)->samples, 1000);
    hr_reader_close(reader);
    options.parser_chain = "plugin(number, drop=1)";
    assert_contains(first_failure_of(&options).message, "gave no batch");
}

Test(lifetime_threads, a_failure_follows_every_batch_before_it_and_repeats_until_a_reset)
{
    hr_reader_options options = numbered(TEXT, 5000, 1, 16);
    options.parser_chain = "plugin(number, bad=1235)";
    options.batch_size = 100;
    options.threads = 7;
    hr_reader *reader = must_open_options(&options);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 12; i++) hr_batch_release(must_next(reader));
        for (int i = 0; i < 3; i++) {
            hr_error err = {0};
            hr_batch *batch;
            cr_assert_eq(hr_reader_next(reader, &batch, &err), HR_EDATA);
            cr_assert_null(batch);
            assert_contains(err.message, "part0000:1235: plugin");
            assert_contains(err.message, "record 1234 is bad");
        }
        cr_assert_eq(hr_reader_set_epoch(reader, 0, NULL), HR_OK);
    }
    hr_reader_close(reader);
}

static void check_skip(void *data, const hr_error *why)
{
    int *count = data;
    char expected[40];
    snprintf(expected, sizeof expected, "record %d is bad", ++*count * 10 - 1);
    assert_contains(why->message, expected);
}

Test(lifetime_threads, skips_are_counted_and_named_in_order)
{
    int count = 0;
    hr_reader_options options = numbered(RECORDIO, 1000, 2, 16);
    options.parser_chain = "plugin(number, bad=10)";
    options.batch_size = 18;
    options.on_error = "skip";
    options.on_skip = check_skip;
    options.on_skip_data = &count;
    hr_reader *reader = must_open_options(&options);
    hr_batch_release(must_next(reader));
    cr_assert_eq(count, 1);
    cr_assert_eq(read_epoch(reader, "id").samples, 882);
    const hr_reader_stats *stats = hr_reader_get_stats(reader);
    cr_assert(count == 100 && stats->skipped == 100 && stats->samples == 900);
    cr_assert_eq(stats->bytes, 900L * 16);
    hr_reader_close(reader);
}

Test(lifetime_threads, held_batches_stay_intact_also_after_a_close_in_mid_epoch)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 20000, 2, 64);
        options.parser_chain = NULL;
        options.buffer_type = "mmap";
        options.batch_size = 50;
        options.shuffle = options.meta = 1;
        options.threads = 4;
        hr_reader *reader = must_open_options(&options);
        hr_batch *held[8];
        uint64_t hashes[8];
        for (int i = 0; i < 8; i++) {
            hashes[i] = hash_batch(held[i] = must_next(reader));
            cr_assert_eq((uintptr_t)hr_tensor_data(hr_batch_get(held[i], "data")) % 256, 0);
            for (int other = 0; other < 20; other++) hr_batch_release(must_next(reader));
        }
        hr_reader_close(reader);
        for (int i = 0; i < 8; i++) {
            cr_assert_eq(hash_batch(held[i]), hashes[i]);
            hr_batch_release(held[i]);
        }
    }
}

static void *hash_reader(void *data)
{
    hr_reader *reader = hr_reader_open(data);
    ((hr_reader_options *)data)->seed = reader ? hash_epoch(reader) : 0;
    hr_reader_close(reader);
    return NULL;
}

Test(lifetime_threads, readers_on_many_threads_share_a_pool_of_any_size)
{
    hr_reader_options options = numbered(TEXT, 20000, 2, 16);
    options.shuffle = 1;
    options.batch_size = 16;
    hr_reader_options alone = options;
    hash_reader(&alone);
    for (int threads = 1; threads <= 3; threads++) {
        options.context = hr_context_create(threads, NULL);
        hr_reader_options each[4] = {options, options, options, options};
        pthread_t consumers[4];
        for (int i = 0; i < 4; i++) pthread_create(&consumers[i], NULL, hash_reader, &each[i]);
        for (int i = 0; i < 4; i++) {
            pthread_join(consumers[i], NULL);
            cr_assert_eq(each[i].seed, alone.seed);
        }
        hr_context_release(options.context);
    }
}

Test(lifetime, a_forked_child_cannot_read_and_the_parent_goes_on)
{
    hr_reader_options options = numbered(FIXED, 1000, 1, 16);
    options.batch_size = 10;
    hr_reader *reader = must_open_options(&options);
    hr_batch *held = must_next(reader), *next;
    pid_t child = fork();
    if (!child) {
        bool refused = hr_reader_next(reader, &next, NULL) == HR_ECLOSED &&
                       hr_reader_set_epoch(reader, 1, NULL) == HR_ECLOSED;
        hr_batch_release(held);
        hr_reader_close(reader);
        _exit(!refused);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
    hr_batch_release(held);
    cr_assert_eq(read_epoch(reader, "id").samples, 990);
    hr_reader_close(reader);
}
