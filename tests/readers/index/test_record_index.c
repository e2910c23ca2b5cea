#include "core/base/fault.h"
#include "io/files/paths.h"
#include "tests/readers/reading.h"

#include <headrace/index.h>

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(index, .init = use_scratch_cache);

/* Reads all through the indexes, and tells how many had to be built. */
static int64_t built_for(const char *path, const char *format, const char *expected)
{
    hr_index_request request = {.required = true};
    assert_reads(expected, path, .format = format, .index = &request, .threads = 2);
    return request.built;
}

static void store_index(const char *path, const char *format, const char *chain, unsigned flags)
{
    hr_error err;
    hr_reader_options options = {
        .struct_size = sizeof options, .source = path, .format = format, .parser_chain = chain};
    assert_ok(hr_index_records(&options, flags, NULL, NULL, &err), err);
}

static size_t files_in(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(scratch_path("%s", pattern), 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

Test(index, the_golden_file_is_read_and_written)
{
    size_t size, golden_size;
    uint8_t *data = file_content(HR_SOURCE_DIR "/tests/readers/recordio/golden.recordio", &size);
    data[size - 1] ^= 1; /* so that it has bad records too */
    const char *path = scratch_file("a", data, size), *index = ".headrace/a.record-index";
    utimensat(AT_FDCWD, path, (struct timespec[]){{1700000000, 5}, {1700000000, 5}}, 0);
    store_index(path, NULL, NULL, HR_INDEX_BESIDE);
    const uint8_t *written = file_content(scratch_path("%s", index), &size);
    const uint8_t *golden =
        file_content(HR_SOURCE_DIR "/tests/readers/index/golden.record-index", &golden_size);
    cr_assert_eq(size, golden_size);
    cr_assert_arr_eq(written, golden, size);
    hr_index_request request = {.required = true};
    assert_reads(read_all(path, .brief = true).text, path, .brief = true, .index = &request);
    cr_assert(!request.built && request.records == 70);
}

Test(index, keys_are_the_same_with_it)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        write_container("d/a", kind, 130, 20, NULL);
        scratch_text("d/b", "version https://git-lfs.github.com/spec/v1\n");
        write_container("d/c", kind, 3, 20, NULL);
        const char *path = scratch_path("d"), *format = format_of(kind);
        reading plain = read_all(path, .format = format, .keys = true);
        cr_assert(plain.records == 134 && plain.bad == 1);
        assert_reads(plain.text, path, .format = format, .keys = true,
                     .index = INDEXED(HR_INDEX_NEEDED));
    }
}

Test(index, rows_keep_their_quotes_and_line_numbers)
{
    const char *path =
        scratch_text("a.csv", "\xEF\xBB\xBFx,y\r\n1,\"a\r\nb\nc\"\r\n2,d\r3,\"e\"\n\n4,f");
    const char *rows = "a.csv:2=1,\"a\r\nb\nc\"\na.csv:5=2,d\na.csv:6=3,\"e\"\na.csv:7=\n"
                       "a.csv:8=4,f\n";
    assert_reads(rows, path, .chain = "csv(text=y)", .keys = true);
    store_index(path, NULL, NULL, 0); /* of lines, so it must not serve for rows */
    assert_reads(rows, path, .chain = "csv(text=y)", .keys = true,
                 .index = INDEXED(HR_INDEX_NEEDED));
}

Test(index, is_kept_in_the_cache_only_for_large_sources)
{
    const char *expected, *path = write_container("small", TEXT, 100, 10, &expected);
    cr_assert_eq(built_for(path, NULL, expected), 1);
    cr_assert_eq(files_in("cache/*"), 0);
    path = write_container("large", TFRECORD, 1000, 9000, &expected);
    cr_assert_eq(built_for(path, NULL, expected), 1);
    cr_assert_eq(built_for(path, NULL, expected), 0);
    cr_assert_eq(built_for(scratch_path("./large"), NULL, expected), 0);
    cr_assert_eq(files_in("cache/headrace/record-index/*"), 1);

    setenv("XDG_CACHE_HOME", scratch_path("small"), 1);
    reading got = read_all(path, .index = INDEXED(HR_INDEX_NEEDED));
    cr_assert_eq(got.records, 1000);
    assert_contains(got.notes, "record indexes are not kept");
}

Test(index, a_stale_one_is_noticed)
{
    const char *expected, *path = write_container("a", TEXT, 1000, 40, &expected);
    char *lines = strdup(expected);
    size_t size = strlen(lines);
    /* By the time, then by either end of a file that kept its time, then by the size. */
    const size_t places[] = {size / 2, 1, size - 3, size};
    for (size_t i = 0; i < HR_COUNT(places); i++) {
        store_index(path, NULL, NULL, i % 2 ? HR_INDEX_BESIDE : 0);
        cr_assert_eq(built_for(path, NULL, lines), 0);
        lines = realloc(lines, size + 2);
        lines[size + 1] = '\0';
        cr_assert_neq(lines[places[i]], '\n');
        lines[places[i]] = '\n';
        overwrite(path, (int64_t)places[i], "\n", 1, i > 0);
        cr_assert_eq(built_for(path, NULL, lines), 1);
    }
    free(lines);
}

Test(index, records_are_checked_when_they_are_read)
{
    const char *causes[] = {"has changed since", "wrong checksum", "wrong checksum",
                            "wrong checksum",    "no valid MXNet", "no valid tar header"};
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *path = write_container("a", kind, 6000, 30, NULL);
        store_index(path, format_of(kind), NULL, 0);
        size_t size;
        const uint8_t *bytes = file_content(path, &size);
        const uint8_t *record = kind == SNAPPY ? bytes + size / 2 : memmem(bytes, size, "3000:", 5);
        int before = kind == TAR ? 500 : kind == MXNET ? 8 : kind == TEXT;
        overwrite(path, record - bytes - before, "?", 1, true);
        hr_index_request request = {.required = true};
        reading got = read_all(path, .format = format_of(kind), .index = &request);
        cr_assert_eq(request.built, 0);
        cr_assert(strstr(got.text, causes[kind]), "%s", format_of(kind));
        cr_assert_eq(got.status, kind == TEXT ? HR_EIO : HR_OK);
        if (kind != TEXT) cr_assert_eq(got.bad, kind == SNAPPY ? 64 : 1);
    }
}

Test(index, damage_to_it_never_changes_a_record)
{
    for (container kind = TEXT; kind <= RECORDIO; kind++) {
        const char *expected, *path = write_container("a", kind, 130, 9, &expected);
        const char *keyed = read_all(path, .keys = true).text, *name = ".headrace/a.record-index";
        store_index(path, NULL, NULL, HR_INDEX_BESIDE);
        size_t size;
        uint8_t *bytes = file_content(scratch_path("%s", name), &size);
        for (size_t at = 0; at < size; at += at < 64 ? 3 : 11) {
            bytes[at] ^= (uint8_t)(1 << at % 8);
            scratch_file(name, bytes, size);
            reading got = read_all(path, .index = INDEXED(HR_INDEX_NEEDED));
            if (got.status)
                assert_contains(got.text, "a.record-index is damaged");
            else
                cr_assert_str_eq(got.text, expected);
            assert_reads(keyed, path, .keys = true, .block_records = 8);
            bytes[at] ^= (uint8_t)(1 << at % 8);
            scratch_file(name, bytes, at);
            cr_assert_eq(built_for(path, NULL, expected), 1);
        }
    }
}

Test(index, counts_blocks_as_loading_them_does)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        for (int longest = 0; longest < 4000; longest = longest * 40 + 2) {
            const char *path = write_container("a", kind, 500, longest, NULL);
            const char *format = format_of(kind);
            reading plain[3];
            for (int i = 0; i < 3; i++)
                plain[i] =
                    read_all(path, .format = format, .keys = true, .block_records = i * i * 9);
            store_index(path, format, NULL, 0);
            for (int i = 0; i < 3; i++) {
                reading got =
                    read_all(path, .format = format, .keys = true, .block_records = i * i * 9);
                cr_assert(strcmp(got.text, plain[i].text) == 0, "%s: %.200s", format, got.text);
                cr_assert_eq(got.parts, plain[i].parts);
            }
        }
    }
}

Test(index, counts_quoted_rows_and_mixed_line_ends_as_loading_them_does)
{
    static const char *const ends[] = {"\n", "\r\n", "\r"};
    hr_rng rng = {2};
    for (int round = 0; round < 30; round++) {
        hr_buf text = {0};
        hr_buf_printf(&text, "%sx,%*s\n", round % 2 ? "\xEF\xBB\xBF" : "", 1 + round * 40, "y");
        for (int row = 0; row < 400; row++) {
            int width = (int)hr_rng_below(&rng, row % 50 ? 20 : 1500);
            hr_buf_printf(&text, "%d,\"%*sa%sb\"%s", row, width, "",
                          row % 3 ? "" : ends[hr_rng_below(&rng, 3)], ends[hr_rng_below(&rng, 3)]);
        }
        const char *path = scratch_text("a.csv", keep_text(&text)),
                   *chain = round < 20 ? "csv(text=y)" : NULL;
        reading plain = read_all(path, .chain = chain, .keys = true, .block_records = 1);
        cr_assert_geq(plain.records, 400);
        store_index(path, NULL, chain, 0);
        assert_reads(plain.text, path, .chain = chain, .keys = true, .block_records = 1);
        assert_reads(plain.text, path, .chain = chain, .keys = true,
                     .index = INDEXED(HR_INDEX_NEEDED));
    }
}

static long reads_to_open(hr_reader_options options, int64_t records)
{
    options.struct_size = sizeof options;
    options.context = hr_context_create(0, NULL);
    count_reads();
    hr_reader *reader = must_open_options(&options);
    atomic_store(&hr_fault_hook, NULL);
    cr_assert_eq(hr_reader_records(reader), records);
    hr_reader_close(reader);
    hr_context_release(options.context);
    return reads_made;
}

Test(index, spares_the_scan_at_open)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *path = write_container("a", kind, 2000, 8000, NULL);
        store_index(path, format_of(kind), NULL, HR_INDEX_BESIDE);
        hr_reader_options options = {.source = path, .format = format_of(kind), .shuffle = 1};
        options.buffer_size = 128;
        options.meta = 1;
        cr_assert_lt(reads_to_open(options, 2000), 20, "%s", options.format);
        options.shuffle_mode = "global";
        cr_assert_lt(reads_to_open(options, 2000), 20, "%s", options.format);
    }
}

Test(index, a_rank_reads_only_its_own_records)
{
    const char *path = write_container("a", TFRECORD, 4000, 100, NULL);
    hr_reader *reader = must_open(.source = path, .shuffle = 1, .shuffle_mode = "global", .rank = 3,
                                  .world_size = 8, .batch_size = 10, .threads = 1);
    count_reads();
    cr_assert_eq(read_epoch(reader, "data").samples, 500);
    hr_reader_close(reader);
    /* Reading ahead may take each twice, and starts on the next epoch. */
    cr_assert(reads_made >= 500 && reads_made < 1500, "%ld", reads_made);
}

/* ThreadSanitizer cannot follow a forked child that starts threads. */
#ifndef HR_TSAN
Test(index, processes_may_build_at_once)
{
    const char *lines;
    hr_buf all = {0};
    for (int i = 0; i < 8; i++) {
        write_container(hr_base_name(scratch_path("%d.rio", i)), RECORDIO, 150, 9000, &lines);
        hr_buf_append(&all, lines, strlen(lines));
    }
    const char *expected = keep_text(&all), *pattern = scratch_path("*.rio");
    for (int i = 0; i < 6; i++)
        if (!fork())
            _exit(strcmp(read_all(pattern, .index = INDEXED(HR_INDEX_NEEDED)).text, expected) != 0);
    for (int i = 0, status; i < 6; i++) cr_assert(wait(&status) > 0 && status == 0);
    cr_assert_eq(built_for(pattern, NULL, expected), 0);
    cr_assert_eq(files_in("cache/headrace/record-index/*"), 8);
    cr_assert_eq(files_in("cache/headrace/record-index/.h*"), 0);
}
#endif

Test(index, compression_that_rules_it_out_is_named_with_the_way_out)
{
    const char *paths[] = {scratch_gzip("a.gz", "a\nb\n", 4),
                           write_numbered("b", "tfrecord(zstd)", 3, 0, NULL),
                           write_numbered("c", "tar(gzip)", 3, 0, NULL),
                           scratch_file("d",
                                        "\xFF\xFE"
                                        "a\0\n\0",
                                        6)};
    for (size_t i = 0; i < HR_COUNT(paths); i++) {
        hr_error err = first_failure(.source = paths[i], .shuffle = 1, .shuffle_mode = "global");
        assert_contains(err.message, paths[i]);
        assert_contains(err.message, i < 3 ? "is compressed as a whole" : "is UTF-16");
        assert_contains(err.message, "use shuffle_mode=buffer");
        cr_assert_eq(read_all(paths[i], .index = &(hr_index_request){0}).access, HR_STREAMS);
    }
    const char *path = write_container("e", SNAPPY, 100, 9, NULL);
    assert_contains(read_all(path, .index = INDEXED(HR_INDEX_NEEDED)).notes, "a whole chunk");
    overwrite(path, 16, &(uint32_t){2 << 20}, 4, false);
    assert_refused(HR_EINVAL, "compressed together", path, .index = INDEXED(HR_INDEX_NEEDED));
}

TestSuite(index_threads, .init = use_scratch_cache);

Test(index_threads, the_stream_is_the_same_for_any_threads_and_any_index)
{
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *names[] = {"a", "b", "c", "d", "e"}, *pattern = scratch_path("[a-e]");
        for (int i = 0; i < 5; i++) write_container(names[i], kind, 1 + 40 * i, 50, NULL);
        uint64_t first = 0;
        for (int way = 0; way < 3; way++) {
            if (way == 2) store_index(pattern, format_of(kind), NULL, 0);
            hr_reader *reader =
                must_open(.source = pattern, .format = format_of(kind), .meta = 1, .shuffle = 1,
                          .shuffle_mode = "global", .batch_size = 16, .threads = way ? 4 : 1);
            uint64_t hash = hash_epoch(reader);
            hr_reader_close(reader);
            if (!way) first = hash;
            cr_assert_eq(hash, first, "%s, way %d", format_of(kind), way);
        }
    }
}
