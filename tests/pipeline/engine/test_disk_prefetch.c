/* A reader plugin stands in for a slow disk. Once the pool has met enough of its latency, the disk
 * serves the pool only records that were prefetched, so an epoch ends only if all the rest are. */
#include "tests/support/numbered.h"
#include "tests/support/waiting.h"

#include <headrace/registry.h>

#include <stdio.h>

/* The latency is long enough that the engine asks whether a run has slept. */
enum { RECORDS = 600, UNAIDED_READS = 100, LATENCY_MICROSECONDS = 200 };

static atomic_bool warm[RECORDS];
static atomic_int reads_on_seats;
static hr_pool *pool; /* NULL while the disk is fast */

typedef struct disk {
    int64_t next;
    char record[16];
} disk;

static hr_status open_disk(hr_plugin_file *file)
{
    ((disk *)file->local)->next = 0;
    return HR_OK;
}

static hr_status count(hr_plugin_file *file, int64_t *records)
{
    (void)file;
    *records = RECORDS;
    return HR_OK;
}

static hr_status seek(hr_plugin_file *file, int64_t record)
{
    ((disk *)file->local)->next = record;
    return HR_OK;
}

static void read_slowly(int64_t record)
{
    simulate_latency(LATENCY_MICROSECONDS);
    if (hr_pool_is_seated(pool) && atomic_fetch_add(&reads_on_seats, 1) >= UNAIDED_READS)
        wait_until(atomic_load(&warm[record]));
    atomic_store(&warm[record], true);
}

static hr_status next(hr_plugin_file *file, const void **record, size_t *size)
{
    disk *self = file->local;
    if (self->next == RECORDS) return HR_END;
    if (pool) read_slowly(self->next);
    *size = (size_t)snprintf(self->record, sizeof self->record, "%07d", (int)self->next++);
    *record = self->record;
    return HR_OK;
}

static hr_reader_options on_disk(void)
{
    static const hr_plugin_reader reader = {sizeof(disk), open_disk, next, .count = count,
                                            .seek = seek};
    hr_plugin_register("disk", &(hr_plugin){HR_PLUGIN_ABI, NULL, &reader}, NULL, NULL);
    hr_reader_options options = numbered(TEXT, 1, 1, 16);
    options.format = "plugin(disk)";
    options.shuffle = 1;
    options.batch_size = 20;
    return options;
}

static epoch_field read_from_slow_disk(hr_reader_options options)
{
    options.context = hr_context_create(1, NULL);
    hr_reader *reader = must_open_options(&options);
    pool = options.context;
    epoch_field ids = read_epoch(reader, "id");
    hr_reader_close(reader);
    pool = NULL;
    hr_context_release(options.context);
    cr_assert_gt(atomic_load(&reads_on_seats), UNAIDED_READS);
    return ids;
}

Test(disk_prefetch_threads, takes_over_slow_reads_and_changes_nothing, .timeout = 300)
{
    hr_reader_options options = on_disk();
    epoch_field slow = read_from_slow_disk(options);
    assert_each_once(slow.data, RECORDS);
    cr_assert_arr_eq(epoch_ids(options).data, slow.data, slow.bytes);
}

Test(disk_prefetch_threads, reads_only_the_records_of_its_own_rank, .timeout = 300)
{
    hr_reader_options options = on_disk();
    options.shuffle = 0;
    options.rank = 1;
    options.world_size = 3;
    cr_assert_eq(read_from_slow_disk(options).samples, RECORDS / 3);
    for (int record = 0; record < RECORDS; record++)
        cr_assert_eq(atomic_load(&warm[record]), record % 3 == 1, "record %d", record);
}
