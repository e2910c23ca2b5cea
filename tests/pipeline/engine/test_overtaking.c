/* One of two threads gets stuck in a job. The other works on, as far as memory allows. */
#include "core/base/buf.h"
#include "core/base/fault.h"
#include "tests/pipeline/engine/rounds.h"
#include "tests/support/numbered.h"
#include "tests/support/waiting.h"

#include <headrace/registry.h>

#include <errno.h>

TestSuite(overtaking_threads, .timeout = 300);

/* Each record gives a row of ROW_BYTES. Two threads usually work 8 batches ahead at most. */
enum { RECORDS = 20000, BATCH = 10, ROW_BYTES = 16 << 10, STUCK_AT = 3 * BATCH };
/* Far more jobs than fit behind the stuck one. */
enum { ROUNDS = 50000 };

static const hr_plugin_field row_fields[] = {{"row", HR_INT64, 1, {HR_VARIES}, 1}, {0}};

static atomic_bool blocked, stuck;
static atomic_long parsed, reads;

static void get_stuck(void)
{
    atomic_store(&stuck, true);
    wait_until(!atomic_load(&blocked));
}

static hr_status parse_wide(hr_plugin_sample *sample)
{
    int64_t id = strtol(sample->inputs->data, NULL, 10), length = ROW_BYTES / sizeof id;
    int64_t *row = sample->output(sample, 0, &length);
    if (!row) return HR_ENOMEM;
    memset(row, 0, ROW_BYTES);
    row[0] = id;
    if (id == STUCK_AT) get_stuck();
    atomic_fetch_add(&parsed, 1);
    return HR_OK;
}

static hr_reader_options on_two_threads(int records, int record_bytes)
{
    static const hr_plugin_parser parser = {.fields = row_fields, .parse = parse_wide};
    hr_plugin_register("wide", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    hr_reader_options options = numbered(TEXT, records, 1, record_bytes);
    options.parser_chain = "plugin(wide)";
    options.batch_size = BATCH;
    options.context = hr_context_create(2, NULL);
    /* So the consumer takes no job, and never gets stuck itself. */
    options.timeout = 1000;
    atomic_store(&blocked, true);
    return options;
}

static void wait_until_idle(hr_pool *pool)
{
    wait_until(atomic_load(&stuck));
    wait_for_rounds(pool, ROUNDS);
}

static void take_batches(hr_reader *reader, int64_t first_id, int64_t end_id)
{
    for (int64_t id = first_id; id < end_id; id += BATCH) {
        hr_batch *batch = must_next(reader);
        cr_assert_eq(int64s(batch, "row")[0], id);
        hr_batch_release(batch);
    }
}

/* The consumer takes so many records, and then waits for none. Returns how many more are parsed. */
static long parsed_ahead(hr_reader_options options, int64_t taken, int64_t records)
{
    hr_reader *reader = must_open_options(&options);
    take_batches(reader, 0, taken);
    wait_until_idle(options.context);
    long ahead = atomic_load(&parsed) - taken;
    atomic_store(&blocked, false);
    take_batches(reader, taken, records);
    hr_reader_close(reader);
    hr_context_release(options.context);
    return ahead;
}

Test(overtaking_threads, a_stuck_run_is_overtaken_by_some_tens_of_megabytes)
{
    long bytes = parsed_ahead(on_two_threads(RECORDS, 16), STUCK_AT, RECORDS) * ROW_BYTES;
    cr_assert(bytes > 16 << 20 && bytes <= 64 << 20, "%ld", bytes);
}

Test(overtaking_threads, a_memory_limit_bounds_it)
{
    hr_reader_options options = on_two_threads(RECORDS, 16);
    options.memory_limit = 64 << 20;
    long bytes = parsed_ahead(options, STUCK_AT, RECORDS) * ROW_BYTES;
    cr_assert(bytes > 4 << 20 && bytes <= 16 << 20, "%ld", bytes);
}

Test(overtaking_threads, it_ends_with_the_last_epoch_that_was_asked_for)
{
    enum { FEW = 50 * BATCH };
    long ahead = parsed_ahead(on_two_threads(FEW, 16), STUCK_AT, FEW);
    cr_assert(ahead >= FEW - STUCK_AT - BATCH && ahead < FEW - STUCK_AT, "%ld", ahead);
}

static hr_status parse_bad(hr_plugin_sample *sample)
{
    int64_t id = strtol(sample->inputs->data, NULL, 10), length = 1;
    if (id == STUCK_AT) get_stuck();
    atomic_fetch_add(&parsed, 1);
    if (id > STUCK_AT) return HR_EDATA;
    int64_t *row = sample->output(sample, 0, &length);
    if (row) *row = id;
    return row ? HR_OK : HR_ENOMEM;
}

Test(overtaking_threads, the_errors_of_skipped_records_count_as_memory)
{
    static const hr_plugin_parser parser = {.fields = row_fields, .parse = parse_bad};
    hr_plugin_register("bad", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    hr_reader_options options = on_two_threads(RECORDS, 16);
    options.parser_chain = "plugin(bad)";
    options.on_error = "skip";
    options.memory_limit = 16 << 20;
    long bytes = parsed_ahead(options, STUCK_AT, STUCK_AT) * (long)sizeof(hr_error);
    cr_assert(bytes > 400 << 10 && bytes <= 3 << 20, "%ld", bytes);
}

enum { HUGE_LINE = 3 << 20 };
static atomic_int stuck_in_huge;

static hr_status parse_until_huge(hr_plugin_sample *sample)
{
    if (sample->inputs->size >= HUGE_LINE) {
        atomic_fetch_add(&stuck_in_huge, 1);
        get_stuck();
    }
    atomic_fetch_add(&parsed, 1);
    int64_t *row = sample->output(sample, 0, &(int64_t){1});
    if (row) *row = 0;
    return row ? HR_OK : HR_ENOMEM;
}

Test(overtaking_threads, under_a_limit_a_third_thread_begins_nothing_beside_two_huge_records)
{
    static const hr_plugin_parser parser = {.fields = row_fields, .parse = parse_until_huge};
    hr_plugin_register("huge", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    hr_buf text = {0};
    for (int line = 0; line < RECORDS; line++) {
        bool huge = line == STUCK_AT || line == STUCK_AT + BATCH;
        cr_assert(hr_buf_printf(&text, "%*d\n", huge ? HUGE_LINE : 1, 7));
    }
    hr_pool *pool = hr_context_create(3, NULL);
    atomic_store(&blocked, true);
    hr_reader *reader = must_open(.source = scratch_file("huge.txt", text.data, text.size),
                                  .parser_chain = "plugin(huge)", .batch_size = BATCH,
                                  .memory_limit = 64 << 20, .context = pool, .timeout = 1000);
    hr_buf_free(&text);
    for (int taken = 0; taken < STUCK_AT; taken += BATCH) hr_batch_release(must_next(reader));
    wait_until(atomic_load(&stuck_in_huge) == 2);
    long before = atomic_load(&parsed);
    wait_until_idle(pool);
    cr_assert_leq(atomic_load(&parsed) - before, BATCH, "one run may have been under way");
    atomic_store(&blocked, false);
    cr_assert_eq(read_epoch(reader, "row").samples, RECORDS - STUCK_AT);
    hr_reader_close(reader);
    hr_context_release(pool);
}

static int stick_at_first_read(hr_fault_site site)
{
    if (site == HR_FAULT_READ && atomic_fetch_add(&reads, 1) == 0) get_stuck();
    /* The disk prefetch would read too. */
    return site == HR_FAULT_THREAD ? EAGAIN : 0;
}

static long reads_behind_a_stuck_one(hr_reader_options options)
{
    options.parser_chain = "plugin(number)";
    hr_reader *reader = must_open_options(&options);
    atomic_store(&blocked, true);
    atomic_store(&stuck, false);
    atomic_store(&reads, 0);
    atomic_store(&hr_fault_hook, stick_at_first_read);
    hr_batch *batch;
    cr_assert_eq(hr_reader_next_within(reader, 0, &batch, NULL), HR_PENDING);
    /* The first read may be that of the second block, and then the first block gives batches. */
    int64_t taken = 0;
    for (int64_t before = -1; taken > before;) {
        before = taken;
        wait_until_idle(options.context);
        for (; hr_reader_next_within(reader, 0, &batch, NULL) == HR_OK; taken += BATCH)
            hr_batch_release(batch);
    }
    long behind = atomic_load(&reads) - 1;
    atomic_store(&blocked, false);
    epoch_field ids = read_epoch(reader, "id");
    cr_assert_eq(taken + ids.samples, RECORDS);
    for (int64_t i = 0; i < ids.samples; i++) cr_assert_eq(((int64_t *)ids.data)[i], taken + i);
    hr_reader_close(reader);
    atomic_store(&hr_fault_hook, NULL);
    return behind;
}

Test(overtaking_threads, a_stuck_load_is_overtaken_as_far_as_memory_allows)
{
    hr_reader_options options = on_two_threads(RECORDS, 1000);
    long unlimited = reads_behind_a_stuck_one(options);
    /* That leaves for loads what two threads usually load ahead. */
    options.memory_limit = 8 << 20;
    long limited = reads_behind_a_stuck_one(options);
    cr_assert(limited > 0 && unlimited > 10 * limited, "%ld and %ld", limited, unlimited);
    hr_context_release(options.context);
}
