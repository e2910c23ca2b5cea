#include "tests/support/numbered.h"

#include <math.h>
#include <stdlib.h>

static double classes_per_batch(const int64_t *ids, int64_t count)
{
    int64_t total = 0, batches = count / 256;
    for (int64_t batch = 0; batch < batches; batch++) {
        unsigned seen = 0;
        for (int i = 0; i < 256; i++) seen |= 1u << (ids[batch * 256 + i] * 20 / count);
        total += __builtin_popcount(seen);
    }
    return (double)total / (double)batches;
}

/* Spearman's, of a permutation. */
static double correlation(const int64_t *ids, int64_t count)
{
    double squares = 0, n = (double)count;
    for (int64_t i = 0; i < count; i++) squares += (double)(ids[i] - i) * (double)(ids[i] - i);
    return 1 - 6 * squares / (n * (n * n - 1));
}

static void assert_well_mixed(container kind, int files)
{
    enum { COUNT = 100000 };
    hr_reader_options options = numbered(kind, COUNT, files, 1024);
    options.shuffle = 1;
    options.batch_size = 256;
    hr_reader *reader = must_open_options(&options);
    epoch_field first = read_epoch(reader, "id"), second = read_epoch(reader, "id");
    hr_reader_close(reader);
    cr_assert(first.samples == COUNT && second.samples == COUNT);
    assert_each_once(first.data, COUNT);
    assert_each_once(second.data, COUNT);
    cr_assert_neq(memcmp(first.data, second.data, first.bytes), 0);
    cr_assert_geq(classes_per_batch(first.data, COUNT), 19);
    /* About 1,600 blocks are placed at random, so this is four standard deviations. */
    cr_assert_lt(fabs(correlation(first.data, COUNT)), 0.1);
}

Test(order, sorted_text_is_well_mixed)
{
    for (int files = 1; files <= 1000; files *= files == 1 ? 20 : 50)
        assert_well_mixed(TEXT, files);
}

Test(order, sorted_recordio_is_well_mixed)
{
    for (int files = 1; files <= 1000; files *= files == 1 ? 20 : 50)
        assert_well_mixed(RECORDIO, files);
}

Test(order, compressed_files_are_mixed_with_each_other)
{
    hr_reader_options options = numbered(GZIP, 40000, 20, 16);
    options.shuffle = 1;
    options.batch_size = 256;
    epoch_field ids = epoch_ids(options);
    assert_each_once(ids.data, 40000);
    cr_assert_geq(classes_per_batch(ids.data, ids.samples), 19);
}

Test(order, is_the_files_own_without_a_shuffle)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 30000, 3, 40);
        options.batch_size = 999;
        epoch_field ids = epoch_ids(options);
        cr_assert_eq(ids.samples, 30000);
        cr_assert_eq(correlation(ids.data, ids.samples), 1);
    }
}

Test(order, the_global_shuffle_is_one_order_for_every_container_that_can_seek)
{
    const int64_t *expected = NULL;
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 3000, 4, 20);
        options.shuffle = 1;
        options.shuffle_mode = "global";
        if (kind == GZIP) {
            assert_contains(first_failure_of(&options).message, "shuffle_mode=buffer");
            continue;
        }
        const int64_t *ids = epoch_ids(options).data;
        assert_each_once(ids, 3000);
        if (expected) cr_assert_arr_eq(ids, expected, 3000 * sizeof *ids);
        expected = ids;
    }
}

Test(order, a_seed_and_an_epoch_each_change_it_and_set_epoch_finds_it_again)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 500, 2, 16);
        options.shuffle = 1;
        options.batch_size = 16;
        hr_reader *reader = must_open_options(&options);
        uint64_t first = hash_epoch(reader), second = hash_epoch(reader);
        cr_assert_neq(first, second);
        hr_batch_release(must_next(reader));
        cr_assert_eq(hr_reader_set_epoch(reader, 1, NULL), HR_OK);
        cr_assert_eq(hash_epoch(reader), second);
        cr_assert_eq(hr_reader_set_epoch(reader, 0, NULL), HR_OK);
        cr_assert_eq(hash_epoch(reader), first);
        hr_reader_close(reader);
        options.seed = 1;
        reader = must_open_options(&options);
        cr_assert_neq(hash_epoch(reader), first);
        hr_reader_close(reader);
    }
}

static int compare_ids(const void *a, const void *b)
{
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

Test(order, splits_are_disjoint_and_the_same_however_they_are_read)
{
    const int64_t *expected = NULL;
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 1000, 3, 16);
        options.split = "0.9:1";
        epoch_field held_out = epoch_ids(options);
        cr_assert_eq(held_out.samples, 100);
        if (expected) cr_assert_arr_eq(held_out.data, expected, held_out.bytes);
        expected = held_out.data;
        cr_assert_lt(expected[0], 100);

        options.shuffle = 1;
        options.seed = kind;
        int64_t all[1000];
        memcpy(all, epoch_ids(options).data, held_out.bytes);
        qsort(all, 100, sizeof *all, compare_ids);
        cr_assert_arr_eq(all, expected, held_out.bytes);
        options.split = "0:0.9";
        epoch_field training = epoch_ids(options);
        cr_assert_eq(training.samples, 900);
        memcpy(all + 100, training.data, training.bytes);
        assert_each_once(all, 1000);
    }
}

Test(order, a_limit_keeps_the_start_of_each_epoch)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 20000, 3, 16);
        options.shuffle = 1;
        options.buffer_size = 100;
        options.batch_size = 64;
        hr_reader *whole = must_open_options(&options);
        options.limit = 250;
        hr_reader *limited = must_open_options(&options);
        for (int epoch = 0; epoch < 3; epoch++) {
            epoch_field start = read_epoch(limited, "id");
            cr_assert_eq(start.samples, 250);
            cr_assert_arr_eq(start.data, read_epoch(whole, "id").data, start.bytes);
        }
        hr_reader_close(whole);
        hr_reader_close(limited);
    }
}

/* Users reproduce their runs by these streams, so no release may change them. */
Test(order, streams_keep_their_golden_hashes)
{
    static const uint64_t golden[CONTAINERS] = {0x723BBDF19A1BBBC0, 0xE6089C0A96B866A6,
                                                0xAB85514DFF312524, 0x4A79E8E5AB2B5A29};
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = numbered(kind, 5000, 3, 32);
        options.shuffle = 1;
        options.seed = 7;
        options.buffer_size = 1024;
        options.batch_size = 50;
        options.epochs = 2;
        options.split = "0.1:0.9";
        hr_reader *reader = must_open_options(&options);
        uint64_t hash = hash_epoch(reader);
        cr_expect_eq(hash, golden[kind], "container %d gives 0x%016lX", kind, hash);
        hr_reader_close(reader);
    }
}
