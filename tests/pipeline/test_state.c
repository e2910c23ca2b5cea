#include "tests/support/numbered.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct saved {
    char text[1536];
} saved;

static hr_reader_options shuffled(container kind, const char *mode)
{
    hr_reader_options options = numbered(kind, 500, 3, 32);
    options.shuffle = 1;
    options.shuffle_mode = mode;
    options.buffer_size = 128;
    options.batch_size = 12;
    options.seed = 7;
    return options;
}

static void pass_over(hr_reader *reader, int batches)
{
    hr_error err;
    for (hr_batch *batch; batches--; hr_batch_release(batch))
        assert_ok(hr_reader_next(reader, &batch, &err), err);
}

static saved state_after(const hr_reader_options *options, int batches)
{
    saved state;
    hr_reader *reader = must_open_options(options);
    pass_over(reader, batches);
    snprintf(state.text, sizeof state.text, "%s", hr_reader_state(reader, NULL));
    hr_reader_close(reader);
    return state;
}

static hr_reader *restored(const hr_reader_options *options, const char *state)
{
    hr_error err;
    hr_reader *reader = must_open_options(options);
    assert_ok(hr_reader_restore(reader, state, &err), err);
    return reader;
}

static hr_error refusal(const hr_reader_options *options, const char *state)
{
    hr_error err = {0};
    hr_reader *reader = must_open_options(options), *fresh = must_open_options(options);
    cr_assert_eq(hr_reader_restore(reader, state, &err), HR_EINVAL);
    cr_assert_eq(hash_epoch(reader), hash_epoch(fresh));
    hr_reader_close(reader);
    hr_reader_close(fresh);
    return err;
}

/* The sum over a step's valid rows, which does not depend on the rank that has each. */
static void add_steps(hr_reader *reader, uint64_t *sums)
{
    for (hr_batch *batch; hr_reader_next(reader, &batch, NULL) == HR_OK; sums++) {
        const bool *valid = hr_tensor_data(hr_batch_get(batch, "_valid"));
        for (int64_t row = 0; row < hr_batch_size(batch); row++)
            *sums += valid[row] ? hr_key((uint64_t)int64s(batch, "id")[row],
                                         (uint64_t)int64s(batch, "noise")[row])
                                : 0;
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
}

Test(state_threads, the_global_shuffle_goes_on_at_another_world_size)
{
    hr_reader_options options = shuffled(RECORDIO, "global");
    options.parser_chain = "plugin(number, bad=11)";
    options.on_error = "skip";
    options.world_size = 4;
    options.batch_size = 3;
    saved state = state_after(&options, 17);
    uint64_t unbroken[42] = {0}, resumed[42] = {0};
    for (options.rank = 0; options.rank < 4; options.rank++)
        add_steps(must_open_options(&options), unbroken);
    options.world_size = 3;
    options.batch_size = 4;
    for (options.rank = 0; options.rank < 3; options.rank++)
        add_steps(restored(&options, state.text), resumed + 17);
    cr_assert_arr_eq(resumed + 17, unbroken + 17, 25 * sizeof *resumed);
}

Test(state_threads, no_record_that_is_passed_over_is_parsed)
{
    for (int variant = 0; variant < 3; variant++) {
        hr_reader_options options =
            shuffled(variant == 2 ? GZIP : TEXT, variant ? "buffer" : "global");
        options.prefetch = options.threads = 1;
        saved state = state_after(&options, 30);
        hr_reader *reader = restored(&options, state.text);
        atomic_store(&records_parsed, 0);
        pass_over(reader, 1);
        hr_reader_close(reader);
        cr_assert_leq(atomic_load(&records_parsed), 3 * 12);
    }
}

Test(state_threads, naming_the_restored_epoch_keeps_the_position_only_once)
{
    hr_reader_options options = shuffled(TEXT, NULL);
    hr_reader *reader = restored(&options, state_after(&options, 40).text);
    cr_assert_eq(hr_reader_set_epoch(reader, 0, NULL), HR_OK);
    cr_assert_eq(read_epoch(reader, "id").samples, 20);
    cr_assert_eq(hr_reader_set_epoch(reader, 0, NULL), HR_OK);
    cr_assert_eq(read_epoch(reader, "id").samples, 500);
    hr_reader_close(reader);
}

Test(state, other_options_are_named)
{
    const hr_reader_options base = shuffled(TEXT, NULL);
    saved state = state_after(&base, 3);
    hr_reader_options other = base;
    other.seed = 0;
    other.batch_size = 13;
    assert_contains(refusal(&other, state.text).message,
                    "seed is 7 there and 0 here; batch_size is 12 there and 13 here");
    other = base;
    other.shuffle_mode = "global";
    assert_contains(refusal(&other, state.text).message, "shuffle_mode is buffer there and global");
    other = base;
    other.parser_chain = "plugin(number, drop=5)";
    assert_contains(refusal(&other, state.text).message, "parser_chain differs");
    other = base;
    other.split = "0:0.5";
    assert_contains(refusal(&other, state.text).message, "split differs");
    other = base;
    other.world_size = 2;
    state = state_after(&other, 3);
    other.world_size = 4;
    other.batch_size = 6;
    assert_contains(refusal(&other, state.text).message, "world_size is 2 there and 4 here");
}

Test(state, a_copy_of_the_data_is_accepted_and_other_data_is_not)
{
    const hr_reader_options base = shuffled(TEXT, NULL);
    saved state = state_after(&base, 3);
    hr_reader_options copy = shuffled(TEXT, NULL);
    cr_assert_str_neq(copy.source, base.source);
    copy.parser_chain = " plugin( number )";
    copy.threads = 3;
    copy.on_error = "skip";
    hr_reader_close(restored(&copy, state.text));
    size_t size;
    uint8_t *content = file_content(scratch_path("set1/part0001"), &size);
    content[0] = '9';
    scratch_file("set1/part0001", content, size);
    assert_contains(refusal(&base, state.text).message, "data differs");
}

static void swap_files(const char *first, const char *second)
{
    const char *spare = scratch_path("spare");
    cr_assert(!rename(first, spare) && !rename(second, first) && !rename(spare, second));
}

Test(state, any_two_shards_of_one_size_that_swap_places_are_noticed)
{
    hr_reader_options options = numbered(TEXT, 400, 20, 32);
    saved state = state_after(&options, 3);
    hr_reader_options copy = numbered(TEXT, 400, 20, 32);
    hr_reader_close(restored(&copy, state.text));
    for (int i = 0; i + 1 < 20; i++) {
        const char *first = scratch_path("set2/part%04d", i);
        const char *second = scratch_path("set2/part%04d", i + 1);
        swap_files(first, second);
        assert_contains(refusal(&copy, state.text).message, "differs");
        swap_files(first, second);
    }
    copy.format = "folder";
    copy.shuffle = options.shuffle = 1;
    copy.shuffle_mode = options.shuffle_mode = "global";
    assert_contains(refusal(&copy, state_after(&options, 3).text).message, "reader differs");
}

Test(state, of_many_shards_only_those_that_share_a_size_are_read)
{
    enum { SHARDS = 300, TWIN = 101 };
    char text[SHARDS + 2] = {0};
    for (int i = 0; i < SHARDS; i++) {
        char name[32];
        snprintf(name, sizeof name, "many/%03d.txt", i);
        memset(text, i == TWIN ? 'b' : 'a', (size_t)(i == TWIN ? i : i + 1));
        scratch_text(name, text);
    }
    hr_reader_options options = {.struct_size = sizeof options, .source = scratch_path("many")};
    saved state = state_after(&options, 3);
    scratch_text("many/001.txt", "zz");
    hr_reader_close(restored(&options, state.text));
    swap_files(scratch_path("many/%03d.txt", TWIN - 1), scratch_path("many/%03d.txt", TWIN));
    assert_contains(refusal(&options, state.text).message, "contents differs");
}

Test(state, rows_that_swap_places_in_a_long_list_are_noticed)
{
    enum { ROWS = 4000, ROW = sizeof "a.jpg 0\n" - 1 };
    static char list[ROWS * ROW + 1];
    for (size_t i = 0; i < ROWS; i++) sprintf(list + i * ROW, "%c.jpg 0\n", i % 2 ? 'b' : 'a');
    scratch_text("a.jpg", "a");
    scratch_text("b.jpg", "b");
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = scratch_text("list.txt", list)};
    saved state = state_after(&options, 3);
    hr_reader_close(restored(&options, state.text));
    list[(size_t)1000 * ROW] = 'b';
    list[(size_t)1001 * ROW] = 'a';
    scratch_text("list.txt", list);
    assert_contains(refusal(&options, state.text).message, "contents differs");
}

/* The file has a state of each version, taken at the same place in twenty shards of one size. */
Test(state, both_versions_go_on_and_the_second_is_written_as_it_was)
{
    hr_reader_options options = numbered(TEXT, 400, 20, 32);
    FILE *golden = fopen(HR_SOURCE_DIR "/tests/pipeline/golden_shards.states", "r");
    cr_assert(golden);
    saved line;
    for (int version = 1; version <= 2; version++) {
        cr_assert(fgets(line.text, sizeof line.text, golden));
        hr_reader *reader = restored(&options, line.text);
        epoch_field ids = read_epoch(reader, "id");
        cr_assert(ids.samples == 397 && *(int64_t *)ids.data == 3);
        hr_reader_close(reader);
    }
    line.text[strcspn(line.text, "\n")] = '\0';
    saved written = state_after(&options, 3);
    cr_assert_str_eq(written.text, line.text);
    fclose(golden);
}

Test(state, damage_is_noticed)
{
    hr_reader_options options = shuffled(TEXT, NULL);
    const saved state = state_after(&options, 3);
    hr_reader *reader = must_open_options(&options);
    for (size_t at = 0; state.text[at]; at++) {
        saved changed = state;
        changed.text[at] ^= 1;
        cr_assert_eq(hr_reader_restore(reader, changed.text, NULL), HR_EINVAL, "%s", changed.text);
        changed.text[at] = 0;
        cr_assert_eq(hr_reader_restore(reader, changed.text, NULL), HR_EINVAL);
    }
    hr_reader_close(reader);
    assert_contains(refusal(&options, "headrace-state 9 epoch=1").message, "has version 9");
    assert_contains(refusal(&options, "{}").message, "is no state of a reader");
}

/* Each line of the file is the hash of the rest of the epoch, and a state of version 1. */
Test(state, the_states_of_version_1_go_on_as_they_did)
{
    FILE *golden = fopen(HR_SOURCE_DIR "/tests/pipeline/golden.states", "r");
    cr_assert(golden);
    for (int variant = 0; variant < 6; variant++) {
        static const container kinds[] = {TEXT, TEXT, FIXED, TEXT, TEXT, TEXT};
        hr_reader_options options = shuffled(kinds[variant], variant == 1 ? "global" : NULL);
        options.world_size = variant == 3 ? 3 : 0;
        options.bucket_by = variant == 4 ? "items" : NULL;
        options.shuffle = variant != 5;
        char line[1400] = "", *state;
        cr_assert(fgets(line, sizeof line, golden));
        uint64_t hash = strtoull(line, &state, 10);
        hr_reader *reader = restored(&options, state);
        cr_assert_eq(hash_epoch(reader), hash, "%s", line);
        hr_reader_close(reader);
    }
    fclose(golden);
}
