/* What the system may do to a reader or a writer. */
#include "core/base/fault.h"
#include "io/streams/checksum.h"
#include "readers/mxnet/mxnet.h"
#include "readers/recordio/recordio.h"
#include "tests/readers/reading.h"

#include <headrace/index.h>
#include <headrace/writer.h>

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(faults, .init = use_scratch_cache);

static atomic_long calls;
static long due;
static hr_fault_site chosen;

static int fail_once(hr_fault_site site)
{
    static const int codes[] = {ENOMEM, EMFILE, EIO, ENOSPC};
    return site == chosen && calls++ == due ? codes[site] : 0;
}

static int interrupt_and_shorten(hr_fault_site site)
{
    if (site == HR_FAULT_ALLOC || site == HR_FAULT_THREAD) return 0;
    return calls++ % 2 == 0 ? EINTR : site == HR_FAULT_OPEN ? 0 : HR_FAULT_SHORT;
}

static int die(hr_fault_site site)
{
    if (site != HR_FAULT_ALLOC && calls++ == due) raise(SIGKILL);
    return site == HR_FAULT_WRITE ? HR_FAULT_SHORT : 0;
}

static void arm(hr_fault_fn hook, hr_fault_site site, long number)
{
    chosen = site;
    due = number;
    calls = 0;
    atomic_store(&hr_fault_hook, hook);
}

/* Whether the fault came. */
static bool disarm(void)
{
    atomic_store(&hr_fault_hook, NULL);
    return calls > due;
}

static int entries_in(const char *path)
{
    DIR *folder = opendir(path);
    int count = -2;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

Test(faults, each_allocation_open_and_read_may_fail)
{
    int descriptors = entries_in("/proc/self/fd");
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *expected, *format = format_of(kind);
        const char *path = write_container("d/a", kind, kind == SNAPPY ? 3 : 66, 3, &expected);
        /* Unindexed, building an index, storing it, and with that one. */
        for (int way = 0; way < 5; way++) {
            for (hr_fault_site site = 0; site < HR_FAULT_THREAD; site++) {
                for (bool came = true, first = true; came; first = false) {
                    hr_index_request request = {.policy = way == 2 ? HR_INDEX_TO_SIDE : 0};
                    arm(fail_once, site, first ? 0 : due + 1);
                    reading got = read_all(path, .format = format, .counted = true,
                                           .index = way % 4 ? &request : NULL);
                    came = disarm();
                    cr_assert(got.status ? came && got.status != HR_EDATA
                                         : strcmp(got.text, expected) == 0,
                              "%s, way %d, site %d, call %ld: %.200s", format, way, site, due,
                              got.text);
                }
            }
        }
    }
    cr_assert_eq(entries_in("/proc/self/fd"), descriptors);
}

Test(faults, interrupted_and_short_transfers_change_nothing)
{
    arm(interrupt_and_shorten, 0, 0);
    for (container kind = 0; kind < CONTAINERS; kind++) {
        const char *expected, *folder = scratch_path("d"), *format = format_of(kind);
        write_container("d/a", kind, 100, 9000, &expected);
        assert_reads(expected, folder, .format = format);
        assert_reads(expected, folder, .format = format, .index = INDEXED(HR_INDEX_TO_SIDE));
    }
    const char *expected, *path = write_numbered("z", "tar(zstd)", 100, 9000, &expected);
    assert_reads(expected, path);
    cr_assert(disarm());
}

/* Replaces the file by one of three large records, and indexes that. */
static hr_status rewrite(const char *path, const char *format, hr_error *err)
{
    static char record[200000];
    memset(record, 'n', sizeof record);
    hr_writer *writer = hr_writer_open(path, format, HR_OVERWRITE, err);
    if (!writer) return err->status;
    for (int i = 0; i < 3; i++) (void)hr_writer_add_bytes(writer, record, sizeof record, err);
    hr_status rc = hr_writer_finish(writer, err);
    hr_reader_options options = {.struct_size = sizeof options, .source = path, .threads = 1};
    return rc || strchr(format, '(') ? rc
                                     : hr_index_records(&options, HR_INDEX_BESIDE, NULL, NULL, err);
}

/* The folder's records: the old five or the new three. */
static int64_t old_or_new(const char *format)
{
    reading got =
        read_all(scratch_path("d"), .index = strchr(format, '(') ? NULL : INDEXED(HR_INDEX_NEEDED));
    cr_assert(!got.status && !got.bad && !*got.notes, "%.200s", got.text);
    cr_assert_eq(got.size, got.records == 5 ? 15 : 600003);
    return got.records;
}

static const char *write_old(const char *format)
{
    const char *path = write_numbered("d/a", format, 5, 0, NULL);
    if (!strchr(format, '(')) read_all(path, .index = INDEXED(HR_INDEX_TO_SIDE));
    return path;
}

Test(faults, a_full_disk_or_any_other_failure_leaves_the_old_file_or_the_new)
{
    const char *formats[] = {"recordio", "recordio(snappy)", "tfrecord(gzip)", "tar(zstd)"};
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        for (hr_fault_site site = 0; site < HR_FAULT_THREAD; site++) {
            for (long call = 0;; call++) {
                hr_error err;
                const char *path = write_old(formats[i]);
                arm(fail_once, site, call);
                hr_status rc = rewrite(path, formats[i], &err);
                bool came = disarm();
                cr_assert(old_or_new(formats[i]) == 3 || rc);
                cr_assert_eq(entries_in(scratch_path("d")), 2);
                cr_assert_eq(entries_in(scratch_path("d/.headrace")), 1);
                if (!came) break;
                if (site == HR_FAULT_WRITE) assert_contains(err.message, "No space left");
            }
        }
    }
}

/* ThreadSanitizer cannot follow a forked child that starts threads. */
#ifndef HR_TSAN
Test(faults, sigkill_leaves_the_old_file_or_the_new)
{
    bool seen[6] = {0};
    for (long call = 0;; call++) {
        hr_error err;
        const char *path = write_old("tfrecord");
        if (!fork()) {
            arm(die, 0, call);
            _exit(rewrite(path, "tfrecord", &err) != HR_OK);
        }
        int status;
        cr_assert(wait(&status) > 0);
        int64_t records = old_or_new("tfrecord");
        if (!status) break;
        cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        seen[records] = true;
    }
    cr_assert(seen[3] && seen[5]);
}
#endif

static hr_status read_to_end(hr_reader *reader, hr_error *err)
{
    hr_batch *batch;
    hr_status rc;
    while (!(rc = hr_reader_next(reader, &batch, err))) hr_batch_release(batch);
    hr_reader_close(reader);
    return rc;
}

Test(faults, a_file_that_shrinks_in_mid_epoch_is_an_error_even_when_skipping)
{
    for (int way = 0; way < 2 * CONTAINERS; way++) {
        const char *path = write_container("a", way / 2, 600, 9000, NULL);
        hr_reader *reader =
            must_open(.source = path, .format = format_of(way / 2), .on_error = "skip",
                      .shuffle = way % 2, .shuffle_mode = way % 2 ? "global" : NULL, .threads = 1);
        hr_batch_release(must_next(reader));
        cr_assert_eq(truncate(path, 20000), 0);
        hr_error err;
        cr_assert_eq(read_to_end(reader, &err), HR_EIO, "%d", way);
        assert_contains(err.message, path);
        assert_contains(err.message, "shrunk");
    }
}

static void limit_descriptors(rlim_t most)
{
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = most;
    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

/* Shard i holds the lines 2i and 2i + 1. */
static const char *write_shards(int count)
{
    for (int i = 0; i < count; i++) {
        char name[32], text[32];
        snprintf(name, sizeof name, "d/%04d.txt", i);
        snprintf(text, sizeof text, "%d\n%d\n", 2 * i, 2 * i + 1);
        scratch_text(name, text);
    }
    return scratch_path("d");
}

Test(faults, five_thousand_shards_need_few_descriptors)
{
    const char *folder = write_shards(5000);
    limit_descriptors(64);
    for (int mapped = 0; mapped < 2; mapped++) {
        hr_reader *reader = must_open(.source = folder, .parser_chain = "ints", .batch_size = 100,
                                      .shuffle = 1, .shuffle_mode = "global",
                                      .buffer_type = mapped ? "mmap" : "read", .threads = 4);
        epoch_field ids = read_epoch(reader, "ids");
        cr_assert_eq(ids.samples, 10000);
        bool seen[10000] = {0};
        for (const int64_t *id = ids.data; id < (int64_t *)ids.data + 10000; seen[*id++] = true)
            cr_assert(!seen[*id]);
        hr_reader_close(reader);
    }
}

Test(faults, a_shard_that_vanishes_or_is_replaced_is_read_as_it_was_or_named)
{
    for (int way = 0; way < 3; way++) {
        const char *folder = write_shards(60), *last = scratch_path("d/0059.txt");
        if (way) limit_descriptors(64);
        hr_reader *reader = must_open(.source = folder, .on_error = "skip", .threads = 1);
        cr_assert_eq(unlink(last), 0);
        if (way == 2) scratch_text("d/0059.txt", "other\n");
        if (!way) cr_assert_eq(read_epoch(reader, "data").samples, 120);
        hr_error err;
        hr_status rc = read_to_end(reader, &err);
        cr_assert_eq(rc, way == 0 ? HR_END : way == 1 ? HR_ENOTFOUND : HR_EIO);
        if (way) assert_contains(err.message, last);
    }
}
