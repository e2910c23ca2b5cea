#include "tests/io/remote/allocations.h"

#include "core/base/fault.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_int countdown;

static int fail_in_turn(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && --countdown == 0 ? ENOMEM : 0;
}

void assert_each_allocation_may_fail(hr_reader_options options)
{
    hr_error err;
    options.struct_size = sizeof options;
    options.threads = 1;
    hr_reader *reader = must_open_options(&options);
    hr_batch *expected = must_next(reader);
    hr_reader_close(reader);
    options.error = &err;
    for (int turn = 1; turn == 1 || countdown <= 0; turn++) {
        countdown = turn;
        hr_fault_hook = fail_in_turn;
        hr_batch *batch = NULL;
        if ((reader = hr_reader_open(&options))) hr_reader_next(reader, &batch, &err);
        hr_fault_hook = NULL;
        cr_assert(batch ? hash_batch(batch) == hash_batch(expected) : err.status == HR_ENOMEM, "%s",
                  err.message);
        hr_batch_release(batch);
        hr_reader_close(reader);
    }
    hr_batch_release(expected);
}
