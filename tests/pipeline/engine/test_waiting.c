/* Readers that get stuck, and runs that skip too much. */
#include "core/base/fault.h"
#include "tests/support/numbered.h"
#include "tests/support/waiting.h"

#include <headrace/registry.h>

#include <signal.h>
#include <unistd.h>

TestSuite(waiting_threads, .timeout = 120);

static atomic_bool blocked, stuck;
static _Atomic pid_t freed_by; /* a thread */

static void wait_while_blocked(void)
{
    if (!atomic_load(&blocked)) return;
    atomic_store(&stuck, true);
    wait_until(!atomic_load(&blocked));
}

static hr_status parse_sticky(hr_plugin_sample *sample)
{
    if (memcmp(sample->inputs->data, "0000030", 7) == 0) wait_while_blocked();
    return sample->give(sample, 0, NULL, (void *)sample->inputs->data, NULL);
}

static void note_freed(void *state)
{
    (void)state;
    atomic_store(&freed_by, gettid());
}

static bool thread_exists(pid_t thread)
{
    return tgkill(getpid(), thread, 0) == 0;
}

static hr_reader *open_sticky(double timeout)
{
    static const hr_plugin_field fields[] = {{"id", HR_UINT8, 1, {7}, 0}, {0}};
    static const hr_plugin_parser parser = {
        .fields = fields, .parse = parse_sticky, .free_state = note_freed};
    hr_plugin_register("sticky", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    hr_reader_options options = numbered(TEXT, 100, 1, 16);
    options.parser_chain = "plugin(sticky)";
    options.batch_size = 100;
    options.threads = 1;
    options.timeout = timeout;
    atomic_store(&blocked, true);
    return must_open_options(&options);
}

/* A slow machine may time out before the job gets stuck. */
static hr_error time_out(hr_reader *reader)
{
    hr_error err;
    hr_batch *batch;
    while (!atomic_load(&stuck)) cr_assert_eq(hr_reader_next(reader, &batch, NULL), HR_ETIMEOUT);
    cr_assert_eq(hr_reader_next(reader, &batch, &err), HR_ETIMEOUT);
    return err;
}

static void expect_whole_epoch(hr_reader *reader)
{
    atomic_store(&blocked, false);
    hr_batch *batch;
    while (hr_reader_next(reader, &batch, NULL) == HR_ETIMEOUT) {
    }
    cr_assert(batch && hr_batch_size(batch) == 100);
    hr_batch_release(batch);
    hr_reader_close(reader);
}

Test(waiting_threads, a_stuck_parser_is_named_and_nothing_is_lost)
{
    hr_reader *reader = open_sticky(0.02);
    assert_contains(time_out(reader).message, "part0000:31: plugin");
    expect_whole_epoch(reader);
}

/* A recalled record's bytes are a cache entry, here a far smaller one. ASan sees a look at them. */
Test(waiting_threads, a_stuck_sample_from_the_cache_is_named_without_its_bytes)
{
    hr_reader_close(open_sticky(0));
    atomic_store(&blocked, false);
    hr_writer *writer = hr_writer_open(scratch_path("a.tar"), "tar", 0, NULL);
    cr_assert(writer && !hr_writer_add_bytes(writer, "0000030", 7, NULL));
    cr_assert(!hr_writer_finish(writer, NULL));
    hr_reader *reader = must_open(.source = scratch_path("a.tar"), .threads = 1, .timeout = 0.02,
                                  .parser_chain = "cache(100) | plugin(sticky)", .prefetch = 1);
    hr_batch *batch;
    while (hr_reader_get_stats(reader)->cache_hits < 50)
        if (!hr_reader_next(reader, &batch, NULL)) hr_batch_release(batch);
    atomic_store(&blocked, true);
    while (!atomic_load(&stuck))
        if (!hr_reader_next(reader, &batch, NULL)) hr_batch_release(batch);
    hr_error err;
    while (hr_reader_next(reader, &batch, &err) != HR_ETIMEOUT) hr_batch_release(batch);
    assert_contains(err.message, "a.tar: offset 0: plugin");
    atomic_store(&blocked, false);
    hr_reader_close(reader);
}

static int block_reads(hr_fault_site site)
{
    if (site == HR_FAULT_READ) wait_while_blocked();
    return 0;
}

Test(waiting_threads, a_stuck_read_is_named)
{
    hr_reader *reader = open_sticky(0.02);
    atomic_store(&hr_fault_hook, block_reads);
    assert_contains(time_out(reader).message, "part0000: read: no batch has come for 20 ms");
    expect_whole_epoch(reader);
}

Test(waiting_threads, short_waits_add_up_to_the_time_out)
{
    hr_reader *reader = open_sticky(0.05);
    hr_batch *batch;
    hr_status rc = HR_PENDING;
    while (rc == HR_PENDING) {
        rc = hr_reader_next_within(reader, 0.001, &batch, NULL);
        cr_assert(!batch);
    }
    cr_assert_eq(rc, HR_ETIMEOUT);
    expect_whole_epoch(reader);
}

Test(waiting_threads, a_short_wait_returns_while_a_job_is_stuck)
{
    hr_reader *reader = open_sticky(0);
    for (hr_batch *batch; !atomic_load(&stuck);)
        cr_assert_eq(hr_reader_next_within(reader, 0, &batch, NULL), HR_PENDING);
    expect_whole_epoch(reader);
}

Test(waiting_threads, closing_leaves_a_stuck_job_behind_and_cleans_up_after_it)
{
    hr_reader *reader = open_sticky(0.02);
    time_out(reader);
    hr_reader_close(reader);
    cr_assert(!atomic_load(&freed_by));
    atomic_store(&blocked, false);
    wait_until(atomic_load(&freed_by));
    /* The rest of the close, which a leak check would otherwise interrupt. */
    wait_until(!thread_exists(atomic_load(&freed_by)));
}

Test(waiting_threads, max_errors_counts_each_epoch_anew)
{
    hr_reader_options options = numbered(TEXT, 100, 1, 16);
    options.parser_chain = "plugin(number, bad=10)";
    options.on_error = "skip";
    options.epochs = 3;
    options.max_errors = 10;
    cr_assert_eq(epoch_ids(options).samples, 270);
    options.max_errors = 9;
    hr_error err = first_failure_of(&options);
    assert_contains(err.message, "part0000:100: ");
    assert_contains(err.message, "more bad records than max_errors (9)");
}
