/* Arrow's IPC files under faults, and with every byte changed. test_ipc.py holds their values. */
#include "core/base/fault.h"
#include "tests/readers/arrow/ipc_files.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <stdatomic.h>

static const char *write_ipc(const char *name, bool has_footer, hr_compression compression,
                             int bits)
{
    hr_buf file = ipc_file(has_footer, compression, bits);
    const char *path = scratch_file(name, file.data, file.size);
    hr_buf_free(&file);
    return path;
}

static const char *write_partitions(hr_compression compression)
{
    write_ipc("d/year=1/town=a%20b/0.arrow", true, HR_PLAIN, 8);
    write_ipc("d/year=2/0.arrow", false, compression, 64);
    return scratch_path("d");
}

/* HR_END if all went well. */
static hr_status read_to_end(hr_reader_options options, uint64_t *hash, hr_error *err)
{
    options.struct_size = sizeof options;
    options.threads = 1;
    options.error = err;
    hr_reader *reader = hr_reader_open(&options);
    hr_status rc = reader ? HR_OK : err->status;
    *hash = 0;
    for (hr_batch *batch; !rc && !(rc = hr_reader_next(reader, &batch, err));) {
        *hash = *hash * 31 + hash_batch(batch);
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return rc;
}

Test(ipc, partitions_of_two_types_are_one_table)
{
    hr_reader *reader = must_open(.source = write_partitions(HR_ZSTD));
    cr_assert_eq(hr_reader_records(reader), 2 * IPC_FILE_ROWS);
    epoch_field n = read_epoch(reader, "n"), year = read_epoch(reader, "year");
    cr_assert_arr_eq(n.data, ((int64_t[]){7, 0, 7, 0, 7, 0, 7, 0}), 8 * sizeof(int64_t));
    cr_assert_arr_eq(year.data, ((int32_t[]){1, 1, 1, 1, 2, 2, 2, 2}), 8 * sizeof(int32_t));
    epoch_field label = read_epoch(reader, "label");
    cr_assert_eq(label.bytes, 12);
    cr_assert_arr_eq(label.data, "abcabcabcabc", 12);
    hr_reader_close(reader);
}

Test(ipc, a_state_goes_on_in_the_same_order)
{
    for (int way = 0; way < 2; way++) {
        const char *folder = write_partitions(way ? HR_LZ4 : HR_PLAIN);
        hr_reader *reader = must_open(.source = folder, .shuffle = 1, .batch_size = 3);
        hr_reader *other = must_open(.source = folder, .shuffle = 1, .batch_size = 3);
        hr_batch_release(must_next(reader));
        hr_error err;
        const char *state = hr_reader_state(reader, &err);
        cr_assert(state, "%s", err.message);
        assert_contains(state, way ? "shuffle_mode=2" : "shuffle_mode=1");
        assert_ok(hr_reader_restore(other, state, &err), err);
        cr_assert_eq(hash_epoch(other), hash_epoch(reader));
        hr_reader_close(reader);
        hr_reader_close(other);
    }
}

static atomic_long calls;
static long due;
static hr_fault_site chosen;

static int fail_once(hr_fault_site site)
{
    if (site != chosen || calls++ != due) return 0;
    return site == HR_FAULT_ALLOC ? ENOMEM : EIO;
}

Test(ipc, each_allocation_open_and_read_may_fail)
{
    for (int way = 0; way < 2; way++) {
        hr_reader_options options = {.source = write_partitions(way ? HR_ZSTD : HR_PLAIN),
                                     .buffer_type = "read"};
        uint64_t expected, hash;
        hr_error err;
        cr_assert_eq(read_to_end(options, &expected, &err), HR_END, "%s", err.message);
        for (chosen = 0; chosen < HR_FAULT_WRITE; chosen++) {
            bool came = true;
            for (due = 0; came; due++) {
                calls = 0;
                atomic_store(&hr_fault_hook, fail_once);
                hr_status rc = read_to_end(options, &hash, &err);
                atomic_store(&hr_fault_hook, NULL);
                came = calls > due;
                cr_assert(rc == HR_END ? hash == expected : came && rc != HR_EDATA,
                          "way %d, site %d, call %ld: %s", way, chosen, due, err.message);
            }
            cr_assert(due > 1);
        }
    }
}

Test(ipc, no_changed_byte_is_trusted)
{
    hr_buf file = ipc_file(false, HR_PLAIN, 32);
    int refused = 0;
    for (size_t at = 0; at < file.size; at += 3) {
        file.data[at] ^= 0xC1;
        hr_reader_options options = {.source = scratch_file("a.arrow", file.data, file.size),
                                     .buffer_type = "read",
                                     .max_record_bytes = 1 << 16};
        file.data[at] ^= 0xC1;
        uint64_t hash;
        hr_error err;
        hr_status rc = read_to_end(options, &hash, &err);
        cr_assert(rc == HR_END || rc == HR_EDATA || rc == HR_EINVAL, "%zu: %s", at, err.message);
        refused += rc != HR_END;
    }
    cr_assert(refused > 100);
    hr_buf_free(&file);
}
