/* Each allocation, open, read, write and thread start fails in turn: once, then for good. */
#include "core/base/fault.h"
#include "tests/support/numbered.h"

#include <headrace/writer.h>

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static atomic_long countdown;
static atomic_bool lasting;

static int fail_in_turn(hr_fault_site site)
{
    long left = atomic_fetch_sub(&countdown, 1);
    return left == 0 || (left < 0 && atomic_load(&lasting)) ? site ? EIO : ENOMEM : 0;
}

/* Gives a hash of its results, which counts unless `options.error` has been written. */
typedef uint64_t job_fn(hr_reader_options options);

static void fail_everything_in_turn(job_fn *job, hr_reader_options options)
{
    hr_error err = {0};
    options.error = &err;
    uint64_t expected = job(options);
    assert_ok(err.status, err);
    long failures = 0;
    atomic_store(&countdown, -1);
    for (long turn = 0; atomic_load(&countdown) < 0; turn++) {
        err.status = HR_OK;
        atomic_store(&countdown, turn / 2);
        atomic_store(&lasting, turn % 2);
        atomic_store(&hr_fault_hook, fail_in_turn);
        uint64_t hash = job(options);
        atomic_store(&hr_fault_hook, NULL);
        failures += err.status != HR_OK;
        if (err.status ? err.status != HR_ENOMEM && err.status != HR_EIO : hash != expected)
            cr_assert_fail("fault %ld: %s", turn / 2, err.status ? err.message : "other results");
    }
    cr_assert_gt(failures, 20);
}

static uint64_t hash_the_rest(hr_reader *reader, hr_error *err)
{
    uint64_t hash = 1;
    for (hr_batch *batch; reader && !hr_reader_next(reader, &batch, err); hr_batch_release(batch))
        hash = hash * 31 + hash_batch(batch);
    hr_reader_close(reader);
    return hash;
}

static uint64_t read_through(hr_reader_options options)
{
    return hash_the_rest(hr_reader_open(&options), options.error);
}

static hr_reader_options shuffled(container kind, int count)
{
    hr_reader_options options = numbered(kind, count, 2, 16);
    options.shuffle = 1;
    options.buffer_size = 25;
    options.batch_size = 8;
    options.threads = 2;
    return options;
}

Test(faults_threads, each_is_an_error_and_never_a_skip)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options options = shuffled(kind, 60);
        options.parser_chain = kind == GZIP ? "plugin(numbers, bad=9)" : "plugin(number, bad=9)";
        options.on_error = "skip";
        options.meta = 1;
        options.world_size = kind == FIXED ? 2 : 0;
        options.bucket_by = kind == TEXT ? "items" : NULL;
        fail_everything_in_turn(read_through, options);
    }
}

static uint64_t write_megatron(hr_reader_options options)
{
    hr_error *err = options.error;
    const char *path = scratch_path("tokens.bin");
    hr_reader *reader = hr_reader_open(&options);
    hr_writer *writer = reader ? hr_writer_open(path, "megatron(int32)", HR_OVERWRITE, err) : NULL;
    for (hr_batch *batch; writer && !hr_reader_next(reader, &batch, err); hr_batch_release(batch))
        (void)hr_writer_add_sample(writer, batch, 0, err);
    hr_reader_close(reader);
    if (err->status < 0 || !writer) {
        hr_writer_abort(writer);
        return 0;
    }
    if (hr_writer_finish(writer, err)) return 0;
    return read_through((hr_reader_options){sizeof options, err, .source = path,
                                            .format = "megatron", .threads = 1});
}

Test(faults_threads, packing_and_padding_fail_or_are_right)
{
    hr_reader_options options = numbered(TEXT, 20, 1, 16);
    options.threads = 2;
    options.parser_chain = "plugin(numbers) | select(items)";
    fail_everything_in_turn(write_megatron, options);
    options.batch_size = 3;
    options.parser_chain = "plugin(numbers) | pad_sequence(in=items, side=left, mask=mask)";
    fail_everything_in_turn(read_through, options);
    options.parser_chain = "plugin(numbers) | duplicate(items, labels, in=items)";
    options.pack_length = 5;
    options.pack = "cut";
    fail_everything_in_turn(read_through, options);
    options.pack = "whole";
    options.pack_window = 4;
    options.last_batch = "pad";
    fail_everything_in_turn(read_through, options);
}

/* The second run finds whatever the first one left in the file. */
static uint64_t fill_and_reuse_a_cache(hr_reader_options options)
{
    unlink(scratch_path("cache"));
    read_through(options);
    return read_through(options);
}

Test(faults, leave_a_cache_right)
{
    hr_reader_options options = shuffled(FIXED, 10);
    options.parser_chain = "cast(int32) | cache";
    options.epochs = 2;
    fail_everything_in_turn(read_through, options);

    char chain[4200];
    snprintf(chain, sizeof chain, "cast(int32) | cache(file=\"%s\")", scratch_path("cache"));
    options.parser_chain = chain;
    options.epochs = 1;
    fail_everything_in_turn(fill_and_reuse_a_cache, options);
}

Test(faults, never_pass_for_a_missing_file_of_a_manifest)
{
    scratch_text("a", "first");
    scratch_text("sub/a", "second");
    const char *rows = "{\"one\": \"a\", \"more\": [\"a\", \"a\"]}\n{\"one\": \"gone\"}\n";
    hr_reader_options options = {
        sizeof options,
        .sources = HR_NAMES(scratch_text("m.jsonl", rows), scratch_text("sub/m.jsonl", rows)),
        .parser_chain = "json | read_file(in=one, out=first) | read_file(in=more) | cache",
        .on_error = "skip",
        .shuffle = 1,
        .epochs = 2,
        .threads = 1};
    fail_everything_in_turn(read_through, options);
    options.parser_chain = NULL;
    options.format = "list(path=one)";
    fail_everything_in_turn(read_through, options);
}

Test(faults, never_change_a_samples_partners)
{
    const char *rows = "{\"image\": [1, 2, 3, 4], \"boxes\": [0, 0, 2, 2], \"n\": 1}\n"
                       "{\"image\": [5, 6, 7, 8], \"boxes\": [0, 0, 1, 2], \"n\": 1}\n"
                       "{\"image\": [9, 8, 7, 6], \"boxes\": [1, 0, 2, 2], \"n\": 0}\n"
                       "{\"image\": [5, 4, 3, 2], \"boxes\": [0, 1, 2, 2], \"n\": 1}\n";
    hr_reader_options options = {
        sizeof options,
        .source = scratch_text("m.jsonl", rows),
        .parser_chain = "json | filter(in=n, min=1) | cast(uint8, in=image) "
                        "| reshape([2, 2], in=image) | duplicate(image, mask, in=image) "
                        "| follow(in=image, boxes=boxes, mask=mask) | mosaic(8, p=0.8)",
        .on_error = "skip",
        .batch_size = 2,
        .threads = 1};
    fail_everything_in_turn(read_through, options);
    options.memory_limit = 1 << 20;
    fail_everything_in_turn(read_through, options);
}

static uint64_t stop_and_resume(hr_reader_options options)
{
    hr_error *err = options.error;
    hr_reader *first = hr_reader_open(&options);
    hr_batch *batch = NULL;
    const char *state =
        first && !hr_reader_next(first, &batch, err) ? hr_reader_state(first, err) : NULL;
    hr_reader *second = state ? hr_reader_open(&options) : NULL;
    if (second && hr_reader_restore(second, state, err)) {
        hr_reader_close(second);
        second = NULL;
    }
    hr_batch_release(batch);
    hr_reader_close(first);
    return hash_the_rest(second, err);
}

Test(faults, never_change_a_mixture_of_sources_read_apart)
{
    hr_reader_options options = numbered(GZIP, 4, 1, 16);
    options.sources = HR_NAMES(options.source, numbered(TEXT, 3, 1, 16).source);
    options.batch_size = 3;
    options.threads = 1;
    options.source = NULL;
    options.source_chains = HR_NAMES("plugin(numbers, bad=3)", "plugin(number)");
    options.parser_chain = "truncate(3, in=items)";
    options.weights = (const double[]){2, 1};
    options.weight_count = 2;
    options.weights_by = "items";
    options.on_error = "skip";
    options.meta = 1;
    fail_everything_in_turn(read_through, options);
}

Test(faults_threads, never_change_records_that_are_sorted_before_parsing)
{
    hr_reader_options options = shuffled(GZIP, 20);
    options.parser_chain = "plugin(number, bad=9)";
    options.on_error = "skip";
    options.bucket_by = "id";
    options.bucket_size = 16;
    fail_everything_in_turn(stop_and_resume, options);
}

Test(faults, never_change_images_of_unequal_size)
{
    hr_reader_options options = numbered(FIXED, 5, 1, 24);
    options.threads = 1;
    options.batch_size = 2;
    options.bucket_by = "aspect";
    options.parser_chain = "reshape(2, 4, 3) | resize_to_bucket([[4, 4], [4, 6]]) | normalize | "
                           "pad_image(8, pixel_mask=true)";
    fail_everything_in_turn(read_through, options);
    options.parser_chain = "reshape(2, 4, 3) | resize_to_bucket([[4, 8], [8, 4]]) | patchify(2)";
    fail_everything_in_turn(read_through, options);
}

Test(faults, never_resume_at_another_place)
{
    fail_everything_in_turn(stop_and_resume, shuffled(RECORDIO, 30));
    fail_everything_in_turn(stop_and_resume, shuffled(FIXED, 30));
}

static uint64_t join_and_resume(hr_reader_options options)
{
    hr_error *err = options.error;
    char joined[2048];
    hr_reader *reader = hr_reader_open(&options);
    hr_batch *batch = NULL;
    const char *state =
        reader && !hr_reader_next(reader, &batch, err) ? hr_reader_state(reader, err) : NULL;
    hr_batch_release(batch);
    if (state && !hr_state_join(&state, 1, joined, sizeof joined, err) &&
        !hr_reader_set_epoch(reader, 1, err) && !hr_reader_restore(reader, joined, err))
        return hash_the_rest(reader, err);
    hr_reader_close(reader);
    return 0;
}

Test(faults, never_change_what_virtual_ranks_give)
{
    hr_reader_options options = shuffled(GZIP, 20);
    options.virtual_ranks = options.batch_size = 2;
    options.steps_per_epoch = 2;
    options.pack = "cut";
    options.pack_length = 8;
    fail_everything_in_turn(join_and_resume, options);
}

Test(faults, never_change_a_mixture)
{
    hr_reader_options options = shuffled(TEXT, 1);
    options.source = NULL;
    options.sources = HR_NAMES(scratch_text("a", "0000001\n0000002\n0000003\n0000004\n0000005\n"),
                               scratch_text("b", "0000006\n0000007\n"));
    options.weights = (const double[]){1, 3};
    options.weight_count = 2;
    options.batch_size = 2;
    fail_everything_in_turn(stop_and_resume, options);
}

Test(faults, never_change_the_chosen_records)
{
    static const uint8_t array[] = "\x93NUMPY\1\0\x36\0{'descr': '|u1', 'fortran_order': False, "
                                   "'shape':(4,)}\7\2\7\0";
    hr_reader_options options = shuffled(TEXT, 12);
    options.batch_size = 2;
    options.indices = scratch_file("indices.npy", array, sizeof array - 1);
    fail_everything_in_turn(stop_and_resume, options);

    options.indices = NULL;
    options.source = scratch_text("a.csv", "x,y\n1,0\n2,1\n3,0\n4,1\n5,0\n6,1\n7,0\n8,1\n");
    options.parser_chain = "csv(label=y)";
    options.split = "0:0.25,0.5:1";
    options.stratify = 1;
    fail_everything_in_turn(read_through, options);
}

static uint64_t look_up_and_draw(hr_reader_options options)
{
    hr_error *err = options.error;
    hr_reader *reader = hr_reader_open(&options);
    hr_batch *sample = NULL, *keys = NULL;
    uint64_t hash = 0;
    bool done = reader && !hr_reader_sample(reader, 9, 1, &sample, err) &&
                !hr_reader_collect(reader, "_key", &keys, err);
    if (done) hash = hash_batch(sample) * 31 + hash_batch(keys);
    if (done && options.indices_array)
        done = !hr_reader_set_indices(reader, (const int64_t[]){3, 1, 3}, 3, err);
    hr_batch_release(sample);
    hr_batch_release(keys);
    if (done) return hash + hash_the_rest(reader, err);
    hr_reader_close(reader);
    return 0;
}

Test(faults, never_change_what_is_looked_up)
{
    fail_everything_in_turn(look_up_and_draw, shuffled(GZIP, 12));
    hr_reader_options options = shuffled(FIXED, 12);
    options.indices_array = (const int64_t[]){0};
    fail_everything_in_turn(look_up_and_draw, options);
}

static const char *pack_format;

static hr_status copy_samples(hr_reader *reader, hr_writer *writer, hr_error *err)
{
    hr_batch *batch;
    hr_status rc;
    for (;;) {
        rc = hr_reader_next(reader, &batch, err);
        if (rc) break;
        for (int64_t i = 0; !rc && i < hr_batch_size(batch); i++)
            rc = hr_writer_add_sample(writer, batch, i, err);
        hr_batch_release(batch);
        if (rc) break;
    }
    return rc;
}

/* As `headrace pack` does. */
static uint64_t pack_and_index(hr_reader_options options)
{
    hr_error *err = options.error;
    const char *path = scratch_path("packed/shard");
    unlink(path);
    hr_reader *reader = hr_reader_open(&options);
    hr_writer *writer = reader ? hr_writer_open(path, pack_format, 0, err) : NULL;
    if (writer && copy_samples(reader, writer, err) == HR_END)
        (void)hr_writer_finish(writer, err);
    else
        hr_writer_abort(writer);
    hr_reader_close(reader);
    if (access(path, F_OK) != 0) return 0;

    hr_reader_options packed = {sizeof packed, err, path, .threads = 2};
    (void)hr_index_records(&packed, HR_INDEX_BESIDE, NULL, NULL, err);
    /* A file that has appeared is whole, whatever failed. */
    hr_fault_fn hook = atomic_exchange(&hr_fault_hook, NULL);
    packed.shuffle = packed.threads = 1;
    packed.shuffle_mode = "global";
    packed.batch_size = 100;
    reader = must_open_options(&packed);
    cr_assert_eq(hr_reader_records(reader), 10);
    uint64_t hash = hash_epoch(reader);
    hr_reader_close(reader);
    atomic_store(&hr_fault_hook, hook);
    return hash;
}

Test(faults, leave_a_whole_pack_or_none)
{
    const char *formats[] = {"recordio", "tar"};
    hr_reader_options options = shuffled(TEXT, 10);
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        pack_format = formats[i];
        if (i) options.parser_chain = NULL;
        fail_everything_in_turn(pack_and_index, options);
    }
}
