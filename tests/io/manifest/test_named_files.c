/* The files that a table names are read ahead of the pool. A step that makes each path stands in
 * for a slow disk, as the reader in test_disk_prefetch.c does. */
#include "core/base/fault.h"
#include "tests/support/numbered.h"
#include "tests/support/waiting.h"

#include <headrace/registry.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 600, UNAIDED_READS = 100, LATENCY_MICROSECONDS = 200, DIGITS = 7 };

static atomic_bool warm[ROWS];
static atomic_int paths_on_seats, opens_ahead;
static hr_pool *pool; /* NULL while the disk is fast */

static hr_status make_path(hr_plugin_sample *sample)
{
    char digits[DIGITS + 1] = {0};
    memcpy(digits, sample->inputs->data, DIGITS);
    long row = strtol(digits, NULL, 10);
    if (pool) {
        simulate_latency(LATENCY_MICROSECONDS);
        if (hr_pool_is_seated(pool) && atomic_fetch_add(&paths_on_seats, 1) >= UNAIDED_READS)
            wait_until(atomic_load(&warm[row]));
        atomic_store(&warm[row], true);
    }
    char *path = sample->output(sample, 0, (int64_t[]){DIGITS});
    if (path) memcpy(path, digits, DIGITS);
    return path ? HR_OK : HR_ENOMEM;
}

static int count_opens(hr_fault_site site)
{
    if (site == HR_FAULT_OPEN && !hr_pool_is_seated(pool)) atomic_fetch_add(&opens_ahead, 1);
    return 0;
}

/* Each file holds its row's number, which the last step parses. */
static hr_reader_options manifest(void)
{
    static const hr_plugin_field fields[] = {{"path", HR_UINT8, 1, {HR_VARIES}, 1}, {0}};
    static const hr_plugin_parser parser = {.fields = fields, .parse = make_path};
    static char rows[ROWS][DIGITS + 1];
    hr_plugin_register("path", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    for (int row = 0; row < ROWS; row++) {
        snprintf(rows[row], sizeof rows[row], "%07d", row);
        scratch_text(rows[row], rows[row]);
        rows[row][DIGITS] = '\n';
    }
    hr_reader_options options = numbered(TEXT, 1, 1, 16);
    options.source = scratch_file("manifest.txt", rows, sizeof rows);
    options.parser_chain = "plugin(path) | read_file | plugin(number)";
    options.batch_size = 20;
    return options;
}

static epoch_field read_from_slow_disk(hr_reader_options options)
{
    options.context = hr_context_create(1, NULL);
    hr_reader *reader = must_open_options(&options);
    pool = options.context;
    long parsed_before = atomic_load(&records_parsed);
    atomic_store(&hr_fault_hook, count_opens);
    epoch_field ids = read_epoch(reader, "id");
    hr_reader_close(reader);
    atomic_store(&hr_fault_hook, NULL);
    pool = NULL;
    hr_context_release(options.context);
    cr_assert_geq(atomic_load(&opens_ahead), ids.samples - UNAIDED_READS);
    /* The step after read_file ran on the pool alone. */
    cr_assert_leq(atomic_load(&records_parsed) - parsed_before, atomic_load(&paths_on_seats));
    return ids;
}

static void assert_read_ahead(hr_reader_options options)
{
    epoch_field slow = read_from_slow_disk(options);
    assert_each_once(slow.data, ROWS);
    cr_assert_arr_eq(epoch_ids(options).data, slow.data, slow.bytes);
}

TestSuite(named_files_threads, .timeout = 300);

Test(named_files_threads, are_read_ahead_in_file_order)
{
    assert_read_ahead(manifest());
}

Test(named_files_threads, are_read_ahead_in_a_computed_order)
{
    hr_reader_options options = manifest();
    options.shuffle = 1;
    assert_read_ahead(options);
}

Test(named_files_threads, are_read_ahead_in_a_shuffled_window)
{
    hr_reader_options options = manifest();
    options.shuffle = 1;
    options.shuffle_mode = "buffer";
    options.memory_limit = 64 << 20;
    assert_read_ahead(options);
}

Test(named_files_threads, are_read_only_for_the_rows_of_their_rank)
{
    hr_reader_options options = manifest();
    options.rank = 1;
    options.world_size = 3;
    cr_assert_eq(read_from_slow_disk(options).samples, ROWS / 3);
    for (int row = 0; row < ROWS; row++)
        cr_assert_eq(atomic_load(&warm[row]), row % 3 == 1, "row %d", row);
}
