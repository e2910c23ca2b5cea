#include "core/base/cpu.h"
#include "tests/support/numbered.h"

#include <headrace/registry.h>

#include <fenv.h>
#include <stdlib.h>
#if HR_X86
#include <xmmintrin.h>
#endif

static void assert_refused(hr_error err, const char *part)
{
    cr_assert_eq(err.status, HR_EINVAL, "%s", err.message);
    assert_contains(err.message, part);
}

Test(options, mistakes_are_refused_at_open)
{
    const char *path = scratch_text("a.txt", "1\n");
    assert_refused(first_failure(.batch_size = 1), "a source is needed");
    assert_refused(first_failure(.source = path, .batch_size = -1), "batch_size cannot be -1");
    assert_refused(first_failure(.source = path, .threads = 5000), "at most 1024");
    assert_refused(first_failure(.source = path, .on_error = "ignore"),
                   "fail|skip, not \"ignore\"");
    assert_refused(first_failure(.source = path, .split = "0.9"), "such as 0:0.9");
    assert_refused(first_failure(.source = path, .split = "0.5:0.5"), "rising");
    assert_refused(first_failure(.source = path, .shuffle_mode = "global"), "needs shuffle");
    assert_refused(first_failure(.source = path, .rank = 1), "rank needs world_size");
    assert_refused(first_failure(.source = path, .rank = 2, .world_size = 2), "below world_size");
    assert_refused(first_failure(.source = path, .names = (const char *[]){"a", "b", NULL}),
                   "one name per source");
}

Test(options, chain_mistakes_name_the_column_and_the_nearest_name)
{
    const char *path = scratch_text("a.txt", "1\n");
    assert_refused(first_failure(.source = path, .parser_chain = "ints | csat(int32)"),
                   "column 8: there is no parser 'csat'; did you mean 'cast'?");
    assert_refused(first_failure(.source = path, .parser_chain = "ints | cast(int32, in=idz)"),
                   "did you mean 'ids'?");
    assert_refused(first_failure(.source = path, .parser_chain = "ints | cast(int32"),
                   "column 18: expected ',' or ')'");
}

Test(options, structs_of_older_and_newer_releases_are_understood)
{
    struct {
        hr_reader_options known;
        int64_t future;
    } newer = {numbered(TEXT, 10, 1, 16), 0};
    newer.known.struct_size = sizeof newer;
    hr_reader *reader = hr_reader_open(&newer.known);
    cr_assert(reader);
    hr_reader_close(reader);
    newer.future = 1;
    assert_refused(first_failure_of(&newer.known), "does not have");
    newer.known.struct_size = offsetof(hr_reader_options, batch_size);
    newer.known.batch_size = 5;
    cr_assert_eq(epoch_ids(newer.known).batches, 10);
}

Test(options, are_set_by_name)
{
    hr_error err;
    hr_options *options = hr_options_create();
    static const char *const pairs[][2] = {
        {"sources", "a"},      {"sources", "b"},    {"memory_limit", "2G"},
        {"epochs", "forever"}, {"shuffle", "true"}, {"seed", "18446744073709551615"}};
    for (size_t i = 0; i < HR_COUNT(pairs); i++)
        assert_ok(hr_options_set(options, pairs[i][0], pairs[i][1], &err), err);
    static const char *const wrong[][3] = {{"batchsize", "1", "did you mean 'batch_size'"},
                                           {"batch_size", "1.5", "whole number"},
                                           {"memory_limit", "9000000000G", "whole number"},
                                           {"seed", "-1", "from 0"},
                                           {"shuffle", "yes", "true or false"},
                                           {"last_batch", "Drop", "keep|drop|pad"}};
    for (size_t i = 0; i < HR_COUNT(wrong); i++) {
        hr_options_set(options, wrong[i][0], wrong[i][1], &err);
        assert_refused(err, wrong[i][2]);
    }
    const hr_reader_options *values = hr_options_struct(options);
    cr_assert_str_eq(values->sources[1], "b");
    cr_assert_null(values->sources[2]);
    cr_assert(values->memory_limit == 2LL << 30 && values->epochs == HR_FOREVER);
    cr_assert(values->shuffle == 1 && values->seed == UINT64_MAX);
    hr_options_free(options);
}

Test(options, a_launcher_of_several_ranks_needs_a_word_on_sharding)
{
    hr_reader_options options = numbered(FIXED, 10, 1, 16);
    setenv("RANK", "1", 1);
    setenv("WORLD_SIZE", "4", 1);
    assert_refused(first_failure_of(&options), "torchrun started 4 ranks");
    options.shard = "none";
    cr_assert_eq(epoch_ids(options).samples, 10);
    options.shard = "auto";
    cr_assert_arr_eq(epoch_ids(options).data, ((int64_t[]){1, 5, 9}), 24);
    hr_reader *reader = must_open_options(&options);
    cr_assert_eq(hr_reader_records(reader), 3);
    hr_reader_close(reader);
}

Test(options, meta_gives_each_record_its_index_and_place)
{
    hr_reader_options options = numbered(TEXT, 3000, 3, 100);
    options.meta = options.shuffle = 1;
    options.batch_size = 3000;
    hr_reader *reader = must_open_options(&options);
    hr_batch *batch = must_next(reader);
    cr_assert_arr_eq(int64s(batch, "_index"), int64s(batch, "id"), 3000 * sizeof(int64_t));
    const hr_tensor *keys = hr_batch_get(batch, "_key");
    int64_t row = 0;
    while (int64s(batch, "id")[row] != 1500) row++;
    const char *end = (const char *)hr_tensor_data(keys) + hr_tensor_lod(keys, 0, NULL)[row + 1];
    cr_assert_arr_eq(end - 12, "part0001:501", 12);
    hr_batch_release(batch);
    hr_reader_close(reader);
}

Test(options, classes_come_from_a_file_as_people_save_it)
{
    scratch_text("set/cat/a.bin", "1");
    scratch_text("set/dog/b.bin", "2");
    const char *file[] = {scratch_text("names.txt", "\xEF\xBB\xBF"
                                                    "dog \r\ncat\r\n\r\n"),
                          NULL};
    hr_reader *reader = must_open(.source = scratch_path("set"), .classes = file);
    cr_assert_arr_eq(read_epoch(reader, "label").data, ((int64_t[]){1, 0}), 16);
    cr_assert_str_eq(hr_reader_class(reader, 0), "dog");
    cr_assert_null(hr_reader_class(reader, 2));
    hr_reader_close(reader);
    scratch_text("names.txt", "dog\n\ncat");
    assert_refused(first_failure(.source = scratch_path("set"), .classes = file), "names.txt:2");
    scratch_text("names.txt", "dog\ncat\ndog");
    assert_refused(first_failure(.source = scratch_path("set"), .classes = file), "named twice");
}

static hr_status parse_dense(hr_plugin_sample *sample)
{
    int64_t length = (int64_t)sample->inputs->size;
    return sample->give(sample, 0, &length, (void *)sample->inputs->data, NULL);
}

Test(options, samples_of_different_shapes_share_no_batch)
{
    static const hr_plugin_field fields[] = {{"row", HR_UINT8, 1, {HR_VARIES}, 0}, {0}};
    static const hr_plugin_parser parser = {.fields = fields, .parse = parse_dense};
    cr_assert(!hr_plugin_register("dense", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL));
    const char *path = scratch_text("rows.txt", "ab\ncd\nefg\nhi\n");
    hr_error err = first_failure(.source = path, .parser = "dense", .batch_size = 2);
    assert_contains(err.message, "rows.txt:3: batch: 'row' has shape [3], but [2] in ");
    assert_contains(err.message, "rows.txt:1;");
    hr_reader *reader =
        must_open(.source = path, .parser = "dense", .batch_size = 2, .on_error = "skip");
    cr_assert_arr_eq(read_epoch(reader, "row").data, "abcdhi", 6);
    hr_reader_close(reader);
    reader = must_open(.source = path, .parser = "dense");
    cr_assert_arr_eq(read_epoch(reader, "row").data, "abcdefghi", 9);
    hr_reader_close(reader);
}

Test(options, the_callers_rounding_mode_changes_no_byte)
{
    const char *chains[] = {"floats | scale(1/3, 0.1)", "floats(dtype=float64) | scale(0.1)"};
    const char *path = scratch_text("numbers.txt", "0.1 0.7 1e-3\n5.3 1e-41\n");
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
    for (size_t i = 0; i < HR_COUNT(chains); i++) {
        uint64_t hashes[HR_COUNT(modes)];
        for (size_t mode = 0; mode < HR_COUNT(modes); mode++) {
            cr_assert_eq(fesetround(modes[mode]), 0);
            hr_reader *reader = must_open(.source = path, .parser_chain = chains[i], .threads = 1);
            hashes[mode] = hash_epoch(reader);
            hr_reader_close(reader);
            cr_assert_eq(fegetround(), modes[mode]);
            cr_expect_eq(hashes[mode], hashes[0], "%s in mode %zu", chains[i], mode);
        }
    }
}

#if HR_X86
Test(options, a_caller_that_flushes_denormals_still_gets_them)
{
    const char *path = scratch_text("numbers.txt", "1\n");
    const unsigned flushing = _mm_getcsr() | 0x8040;
    _mm_setcsr(flushing);
    hr_reader *reader = must_open(.source = path, .parser_chain = "floats | scale(1e-40)");
    epoch_field got = read_epoch(reader, "values");
    hr_reader_close(reader);
    cr_assert_eq(_mm_getcsr() & 0x8040, 0x8040);
    cr_assert_eq(*(const uint32_t *)got.data, 71362); /* 1e-40 in units of 2^-149 */
}
#endif
