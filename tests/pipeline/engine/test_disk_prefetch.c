/* A reader plugin stands in for a disk: the first read of a record sleeps, later ones do not. */
#include "tests/support/numbered.h"

#include <headrace/registry.h>

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { RECORDS = 600 };

static atomic_bool warm[RECORDS];
static atomic_int cold_on_lane;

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

static hr_status next(hr_plugin_file *file, const void **record, size_t *size)
{
    disk *self = file->local;
    if (self->next == RECORDS) return HR_END;
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    bool on_lane = strcmp(thread, "headrace-read") == 0;
    if (!atomic_load(&warm[self->next])) {
        usleep(2000);
        atomic_fetch_add(&cold_on_lane, !atomic_exchange(&warm[self->next], true) && on_lane);
    }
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
    options.threads = 1;
    options.batch_size = 20;
    return options;
}

Test(read_ahead_threads, slow_reads_move_to_the_lane_and_change_nothing, .timeout = 120)
{
    hr_reader_options options = on_disk();
    epoch_field cold = epoch_ids(options);
    cr_assert_gt(atomic_load(&cold_on_lane), RECORDS / 4);
    assert_each_once(cold.data, RECORDS);
    cr_assert_arr_eq(epoch_ids(options).data, cold.data, cold.bytes);
}

Test(read_ahead_threads, a_rank_reads_ahead_only_its_own_records, .timeout = 120)
{
    hr_reader_options options = on_disk();
    options.shuffle = 0;
    options.rank = 1;
    options.world_size = 3;
    cr_assert_eq(epoch_ids(options).samples, RECORDS / 3);
    cr_assert_gt(atomic_load(&cold_on_lane), 0);
    /* Record 0 is read when the reader opens. */
    for (int record = 1; record < RECORDS; record++)
        cr_assert_eq(atomic_load(&warm[record]), record % 3 == 1, "record %d", record);
}
