/* The host of reader plugins. A file holds one number, its count of records, and the reader makes
 * them up: record r of a file named by the digit f is the int64 1000000 f + r. */
#include "tests/support/fixtures.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define FILE_STEP 1000000

typedef struct faults {
    int64_t bad_at, broken_at, miscount;
} faults;

typedef struct position {
    int64_t base, count, next, record;
} position;

static atomic_int open_files;

static hr_status open_file(hr_plugin_file *file)
{
    open_files++;
    position *at = file->local;
    char text[32] = "", *end;
    FILE *stream = fopen(file->path, "r");
    if (!stream) return HR_EIO;
    bool has_line = fgets(text, sizeof text, stream);
    fclose(stream);
    at->count = strtoll(text, &end, 10);
    at->base = (file->path[strlen(file->path) - 1] - '0') * FILE_STEP;
    return has_line && !*end ? HR_OK : file->fail(file, HR_EDATA, "there is no count");
}

static hr_status next(hr_plugin_file *file, const void **record, size_t *size)
{
    const faults *given = file->state;
    position *at = file->local;
    if (at->next == at->count) return HR_END;
    at->record = at->base + at->next++;
    if (at->record == given->bad_at) return file->fail(file, HR_EDATA, "it is smudged");
    if (at->record == given->broken_at) return file->fail(file, HR_EIO, "the disk is gone");
    *record = &at->record;
    *size = sizeof at->record;
    return HR_OK;
}

static void close_file(hr_plugin_file *file)
{
    (void)file;
    open_files--;
}

static hr_status count(hr_plugin_file *file, int64_t *records)
{
    *records = ((position *)file->local)->count + ((const faults *)file->state)->miscount;
    return HR_OK;
}

static hr_status seek(hr_plugin_file *file, int64_t record)
{
    ((position *)file->local)->next = record;
    return HR_OK;
}

enum { STREAMS, COUNTS, SEEKS, KINDS };
static const char *const names[KINDS] = {"streams", "counts", "seeks"};

static void register_all(void)
{
    static const hr_plugin_option options[] = {
        {"bad_at", HR_PLUGIN_INT, offsetof(faults, bad_at), "-1"},
        {"broken_at", HR_PLUGIN_INT, offsetof(faults, broken_at), "-1"},
        {"miscount", HR_PLUGIN_INT, offsetof(faults, miscount), "0"},
        {0}};
    static hr_plugin_reader readers[KINDS];
    for (int kind = 0; kind < KINDS; kind++) {
        readers[kind] = (hr_plugin_reader){sizeof(position),
                                           open_file,
                                           next,
                                           close_file,
                                           kind >= COUNTS ? count : NULL,
                                           kind == SEEKS ? seek : NULL,
                                           options,
                                           sizeof(faults)};
        hr_error err;
        hr_plugin plugin = {HR_PLUGIN_ABI, NULL, &readers[kind]};
        assert_ok(hr_plugin_register(names[kind], &plugin, NULL, &err), err);
    }
}

TestSuite(readers, .init = register_all);
TestSuite(readers_threads, .init = register_all);

static const char *format_of(int kind, const char *options)
{
    static char format[128];
    snprintf(format, sizeof format, "plugin(%s%s%s)", names[kind], *options ? ", " : "", options);
    return format;
}

static const char *three_files(const char *first, const char *second, const char *third)
{
    scratch_text("part0", first);
    scratch_text("part1", second);
    scratch_text("part2", third);
    return scratch_path("part*");
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

Test(readers_threads, an_epoch_holds_every_record_once)
{
    const char *files = three_files("5000", "0", "700");
    for (int kind = 0; kind < KINDS; kind++) {
        epoch_field runs[2];
        for (int run = 0; run < 2; run++) {
            hr_reader *reader = must_open(.source = files, .format = format_of(kind, ""),
                                          .shuffle = 1, .batch_size = 100, .threads = run ? 7 : 1);
            cr_assert_eq(hr_reader_records(reader), kind == STREAMS ? -1 : 5700);
            cr_assert_str_eq(hr_reader_get_stats(reader)->shuffle_mode,
                             kind == SEEKS ? "global" : "buffer");
            runs[run] = read_epoch(reader, "data");
            hr_reader_close(reader);
            cr_assert_eq(runs[run].bytes, 5700 * sizeof(int64_t));
        }
        cr_assert_arr_eq(runs[0].data, runs[1].data, runs[0].bytes);
        int64_t *records = runs[0].data;
        qsort(records, 5700, sizeof *records, ascending);
        cr_assert_arr_neq(records, runs[1].data, runs[0].bytes);
        for (int64_t i = 0; i < 5700; i++)
            cr_assert_eq(records[i], i < 5000 ? i : 2 * FILE_STEP + i - 5000);
        cr_assert_eq(open_files, 0);
    }
}

Test(readers, a_failure_comes_after_the_records_before_it)
{
    const char *files = three_files("3", "9", "3");
    for (int run = 0; run < 2 * KINDS; run++) {
        bool is_data = run % 2;
        hr_reader *reader = must_open(.source = files, .on_error = is_data ? "fail" : "skip",
                                      .format = format_of(run / 2, is_data ? "bad_at=1000004"
                                                                           : "broken_at=1000004"));
        for (int i = 0; i < 7; i++) hr_batch_release(must_next(reader));
        hr_batch *batch;
        hr_error err;
        cr_assert_eq(hr_reader_next(reader, &batch, &err), is_data ? HR_EDATA : HR_EIO);
        assert_contains(err.message, "part1: record 4: ");
        assert_contains(err.message, is_data ? "it is smudged" : "the disk is gone");
        hr_reader_close(reader);
        cr_assert_eq(open_files, 0);
    }
}

Test(readers, skipping_goes_on_at_the_next_record_within_reach)
{
    const char *files = three_files("9", "junk", "2");
    static const int64_t samples[KINDS] = {6, 6, 10}, skipped[KINDS] = {2, 6, 2};
    for (int kind = 0; kind < KINDS; kind++) {
        hr_reader *reader =
            must_open(.source = files, .format = format_of(kind, "bad_at=4"), .on_error = "skip");
        cr_assert_eq(read_epoch(reader, "data").samples, samples[kind]);
        cr_assert_eq(hr_reader_get_stats(reader)->skipped, skipped[kind]);
        hr_reader_close(reader);
        cr_assert_eq(open_files, 0);
    }
}

Test(readers, limits_and_wrong_counts_are_named)
{
    const char *files = three_files("3", "3", "3");
    for (int kind = 0; kind < KINDS; kind++) {
        hr_error err =
            first_failure(.source = files, .format = format_of(kind, ""), .max_record_bytes = 7);
        assert_contains(err.message, "part0: record 0: the record is longer than max_record_bytes");
        if (kind == STREAMS) continue;
        err = first_failure(.source = files, .format = format_of(kind, "miscount=1"));
        assert_contains(err.message, "the file ends, but count() gave 4 records");
    }
    hr_error err = first_failure(.source = files, .format = format_of(COUNTS, "miscount=-1"));
    assert_contains(err.message, "more than the 2 records of count()");
}

Test(readers, many_files_are_not_all_kept_open)
{
    for (int i = 0; i < 200; i++) {
        char name[32];
        snprintf(name, sizeof name, "many/%03d", i);
        scratch_text(name, "3");
    }
    hr_reader *reader = must_open(.source = scratch_path("many"), .format = format_of(SEEKS, ""),
                                  .shuffle = 1, .threads = 2, .batch_size = 50);
    cr_assert_eq(read_epoch(reader, "data").samples, 600);
    cr_assert_lt(open_files, 100);
    hr_reader_close(reader);
    cr_assert_eq(open_files, 0);
}
