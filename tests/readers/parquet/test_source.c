/* The Parquet source under threads, memory limits, states and faults. */
#include "core/base/fault.h"
#include "queues/order/lanes.h"
#include "readers/parquet/interleave.h"
#include "tests/readers/parquet/file/writer.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <stdlib.h>

Test(interleave, every_tier_gives_the_rows_of_plain_c)
{
    enum { MOST_COLUMNS = 17, MOST_ROWS = 35, MOST_SIZE = 12 };
    static const size_t sizes[] = {0, 1, 2, 4, 8, MOST_SIZE};
    static uint8_t values[MOST_COLUMNS][MOST_ROWS * MOST_SIZE + 1];
    const uint8_t *columns[MOST_COLUMNS];
    hr_rng rng = {1};
    for (size_t c = 0; c < MOST_COLUMNS; c++) {
        for (size_t i = 0; i < sizeof values[c]; i++)
            values[c][i] = (uint8_t)hr_rng_below(&rng, 256);
        columns[c] = values[c] + 1;
    }
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu))
        for (size_t turn = 0; turn < HR_COUNT(sizes) * MOST_COLUMNS * MOST_ROWS; turn++) {
            size_t size = sizes[turn % HR_COUNT(sizes)], rest = turn / HR_COUNT(sizes);
            size_t count = rest % MOST_COLUMNS + 1, rows = rest / MOST_COLUMNS;
            size_t stride = count * size + 3;
            uint8_t want[MOST_ROWS * (MOST_COLUMNS * MOST_SIZE + 3)] = {0}, got[sizeof want] = {0};
            for (size_t row = 0; row < rows; row++)
                for (size_t c = 0; c < count; c++)
                    memcpy(want + 1 + row * stride + c * size, columns[c] + row * size, size);
            hr_interleave_select(cpu)(got + 1, stride, columns, count, size, rows);
            if (memcmp(want, got, sizeof want) != 0) cr_assert_fail("turn %zu", turn);
        }
}

Test(interleave, every_tier_stows_what_memcpy_would)
{
    _Alignas(64) uint8_t from[256], to[sizeof from];
    for (size_t i = 0; i < sizeof from; i++) from[i] = (uint8_t)(i + 1);
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu))
        for (size_t size = 0; size <= 192; size++) {
            memset(to, 0, sizeof to);
            hr_stow_select(cpu)(to, from, size);
            hr_stow_finish();
            if (memcmp(to, from, size) != 0 || to[(size + 63) / 64 * 64])
                cr_assert_fail("%zu", size);
        }
}

Test(lanes, each_part_has_one_turn)
{
    enum { MOST_PARTS = 3000 };
    hr_rng rng = {2};
    for (uint64_t key = 0; key < 200; key++) {
        int64_t parts = 1 + (int64_t)hr_rng_below(&rng, MOST_PARTS);
        int64_t stretch = 1 + (int64_t)hr_rng_below(&rng, key % 2 ? 8 : 200);
        bool seen[MOST_PARTS] = {0};
        for (int64_t turn = 0; turn < parts; turn++) {
            int64_t part = hr_lanes_part(key, parts, stretch, turn);
            if (part < 0 || part >= parts || seen[part]) cr_assert_fail("key %d", (int)key);
            seen[part] = true;
        }
    }
}

/* `n` numbers the rows. */
static const char *write_table(const char *name, parquet_style style, bool with_words)
{
    parquet_column columns[] = {
        {"n", HR_PARQUET_INT64, HR_PARQUET_PLAIN, .counts = true},
        {"a", HR_PARQUET_INT32, HR_PARQUET_RLE_DICTIONARY, .is_optional = true},
        {"gaps", HR_PARQUET_INT32, HR_PARQUET_PLAIN, .is_optional = true, .has_nulls = true},
        {"words", HR_PARQUET_BYTE_ARRAY, HR_PARQUET_RLE_DICTIONARY, .lists = 1},
    };
    int count = with_words ? 4 : 3;
    hr_buf file = write_parquet(columns, count, style, &(hr_rng){3});
    const char *path = scratch_file(name, file.data, file.size);
    hr_buf_free(&file);
    free_parquet_columns(columns, count);
    return path;
}

static hr_reader_options options_for(const char *path)
{
    return (hr_reader_options){.struct_size = sizeof(hr_reader_options),
                               .source = path,
                               .format = "parquet(fill=0)",
                               .batch_size = 50,
                               .buffer_size = 512,
                               .threads = 1};
}

static uint64_t hash_two_epochs(hr_reader_options options)
{
    hr_reader *reader = must_open_options(&options);
    uint64_t hash = hash_epoch(reader);
    hash = hr_key(hash, hash_epoch(reader));
    hr_reader_close(reader);
    return hash;
}

static const parquet_style large = {.groups = 3, .group_rows = 2500, .page_values = 300};

Test(source_threads, the_stream_depends_on_neither_threads_nor_memory)
{
    hr_reader_options options = options_for(write_table("t", large, true));
    for (int way = 0; way < 6; way++) {
        options.shuffle = way % 3 > 0;
        options.shuffle_mode = way % 3 == 2 ? "global" : NULL;
        options.limit = way % 3 == 2 ? 500 : 0;
        options.parser_chain = way < 3 ? NULL : "stack(n, a, dtype=int64) | select(x, gaps)";
        hr_reader_options other = options;
        other.threads = 4;
        uint64_t expected = hash_two_epochs(options);
        cr_assert_eq(hash_two_epochs(other), expected, "way %d", way);
        other.memory_limit = 1 << 20;
        cr_assert_eq(hash_two_epochs(other), expected, "way %d", way);
    }
}

/* Its unneeded column makes it too large to be shuffled block by block. */
Test(source_threads, lanes_keep_their_pages_to_the_same_stream)
{
    parquet_column columns[] = {
        {"n", HR_PARQUET_INT64, HR_PARQUET_PLAIN, .counts = true},
        {"a", HR_PARQUET_INT32, HR_PARQUET_RLE_DICTIONARY, .is_optional = true},
        {"wide", HR_PARQUET_INT64, HR_PARQUET_RLE_DICTIONARY, .lists = 1, .list_size = 400},
    };
    parquet_style style = {.groups = 4, .group_rows = 2700, .page_values = 5000};
    hr_buf file = write_parquet(columns, 3, style, &(hr_rng){4});
    hr_reader_options options = options_for(scratch_file("t", file.data, file.size));
    hr_buf_free(&file);
    free_parquet_columns(columns, 3);
    options.shuffle = 1;
    options.parser_chain = "select(n, a)";
    options.memory_limit = 256 << 10;
    uint64_t expected = hash_two_epochs(options);
    options.threads = 4;
    for (int limit = 0; limit < 4; limit++) {
        options.memory_limit = limit << 20;
        cr_assert_eq(hash_two_epochs(options), expected, "%d MiB", limit);
    }
}

Test(source, a_shuffled_order_is_frozen)
{
    hr_reader_options options = options_for(write_table("t", large, false));
    options.parser_chain = "select(n)";
    options.shuffle = 1;
    uint64_t hashes[] = {hash_two_epochs(options), 0};
    for (int64_t turn = 0; turn < 9999; turn++)
        hashes[1] = hr_key(hashes[1], (uint64_t)hr_lanes_part(7, 9999, 11, turn));
    cr_assert(hashes[0] == 0xa1240efb5d3eae19 && hashes[1] == 0x6360d9d55ade239e);
}

Test(source_threads, a_state_continues_the_stream_under_another_limit)
{
    hr_reader_options options = options_for(write_table("t", large, true));
    for (int way = 0; way < 8; way++) {
        options.shuffle = way % 2;
        options.world_size = way & 2;
        options.rank = way & 2 ? 1 : 0;
        hr_reader_options other = options;
        other.threads = 3;
        other.memory_limit = 1 << 20;
        hr_reader *first = must_open_options(&options), *second = must_open_options(&other);
        for (int i = 0; i < 3 + 9 * way; i++) hr_batch_release(must_next(first));
        hr_batch_release(must_next(second));
        hr_error err;
        assert_ok(hr_reader_restore(second, hr_reader_state(first, &err), &err), err);
        cr_assert_eq(hash_epoch(second), hash_epoch(first), "way %d", way);
        hr_reader_close(first);
        hr_reader_close(second);
    }
}

static atomic_long countdown;

static int fail_in_turn(hr_fault_site site)
{
    return atomic_fetch_sub(&countdown, 1) ? 0 : site ? EIO : ENOMEM;
}

static uint64_t read_through(hr_reader_options options, hr_error *err)
{
    options.error = err;
    err->status = HR_OK;
    hr_reader *reader = hr_reader_open(&options);
    uint64_t hash = 1;
    for (hr_batch *batch; reader && !hr_reader_next(reader, &batch, err); hr_batch_release(batch))
        hash = hr_key(hash, hash_batch(batch));
    hr_reader_close(reader);
    return hash;
}

static void fail_everything_in_turn(hr_reader_options options)
{
    hr_error err;
    options.on_error = "skip";
    uint64_t expected = read_through(options, &err);
    assert_ok(err.status, err);
    long turn = 0;
    for (atomic_store(&countdown, -1); atomic_load(&countdown) < 0; turn++) {
        atomic_store(&countdown, turn);
        atomic_store(&hr_fault_hook, fail_in_turn);
        uint64_t hash = read_through(options, &err);
        atomic_store(&hr_fault_hook, NULL);
        if (err.status ? err.status != HR_ENOMEM && err.status != HR_EIO : hash != expected)
            cr_assert_fail("fault %ld: %s", turn, err.status ? err.message : "other results");
    }
    cr_assert_gt(turn, 50);
}

Test(source_faults, each_allocation_and_read_may_fail)
{
    parquet_style small = {.groups = 2, .group_rows = 12, .page_values = 8, .has_checksums = true};
    const char *path = write_table("d/a.parquet", small, true);
    size_t size;
    uint8_t *content = file_content(path, &size);
    content[60] ^= 1;
    scratch_file("d/damaged.parquet", content, size);
    scratch_file("d/cut.parquet", content, size - 1);
    hr_reader_options options = options_for(scratch_path("d"));
    options.format = NULL;
    options.shuffle = 1;
    fail_everything_in_turn(options);
    options = options_for(path);
    options.parser_chain = "stack(n, a, dtype=int64) | select(x)";
    fail_everything_in_turn(options);
    options.shuffle = 1;
    options.shuffle_mode = "global";
    fail_everything_in_turn(options);
}

/* Each encoding has its own way to the offsets, and the last has none. */
static const char *write_media(const char *name, parquet_style style)
{
    enum { PADDING = 5000 };
    parquet_column columns[] = {
        {"n", HR_PARQUET_INT64, HR_PARQUET_PLAIN, .counts = true},
        {"plain", HR_PARQUET_BYTE_ARRAY, HR_PARQUET_PLAIN, .is_optional = true, .padding = PADDING},
        {"shared", HR_PARQUET_BYTE_ARRAY, HR_PARQUET_RLE_DICTIONARY, .counts = true,
         .padding = PADDING},
        {"lengths", HR_PARQUET_BYTE_ARRAY, HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY, .padding = PADDING},
        {"prefixed", HR_PARQUET_BYTE_ARRAY, HR_PARQUET_DELTA_BYTE_ARRAY, .counts = true,
         .padding = PADDING},
    };
    hr_buf file = write_parquet(columns, HR_COUNT(columns), style, &(hr_rng){5});
    const char *path = scratch_file(name, file.data, file.size);
    hr_buf_free(&file);
    free_parquet_columns(columns, HR_COUNT(columns));
    return path;
}

/* Only an addressable source is shuffled globally by default. */
static void assert_read_by_offset(hr_reader_options options)
{
    hr_reader_options global = options;
    global.shuffle_mode = "global";
    cr_assert_eq(hash_two_epochs(options), hash_two_epochs(global));
}

Test(source_threads, media_by_offset_are_those_that_decoding_gives)
{
    parquet_style style = {.groups = 2, .group_rows = 40, .page_values = 7};
    hr_reader_options options = options_for(write_media("plain", style));
    style.codec = HR_PARQUET_SNAPPY;
    hr_reader_options packed = options_for(write_media("packed", style));
    options.shuffle = packed.shuffle = 1;
    packed.shuffle_mode = "global";
    options.threads = 4;
    cr_assert_eq(hash_two_epochs(options), hash_two_epochs(packed));
}

Test(source_faults, never_change_media_that_are_read_by_offset)
{
    parquet_style style = {.groups = 1, .group_rows = 5, .page_values = 3, .has_checksums = true};
    hr_reader_options options = options_for(write_media("t", style));
    options.shuffle = 1;
    assert_read_by_offset(options);
    fail_everything_in_turn(options);

    style.version_2 = style.has_offset_index = true;
    options.source = write_media("indexed", style);
    assert_read_by_offset(options);
    size_t size;
    uint8_t *content = file_content(options.source, &size);
    content[2000] ^= 1; /* in the first page of `plain` */
    options.source = scratch_file("damaged", content, size);
    fail_everything_in_turn(options);
    options.buffer_type = "mmap";
    fail_everything_in_turn(options);
}
