#include "tests/parsers/faults.h"

#include "core/base/fault.h"
#include "core/random/rng.h"
#include "tests/support/fixtures.h"

#include <errno.h>

static hr_fault_site failing_site;
static atomic_int calls_left;

static int fail_once(hr_fault_site site)
{
    if (site != failing_site || atomic_fetch_sub(&calls_left, 1) != 0) return 0;
    return site == HR_FAULT_ALLOC ? ENOMEM : EIO;
}

static hr_status run(hr_reader_options options, uint64_t *hash, hr_error *err)
{
    options.struct_size = sizeof options;
    options.threads = 1;
    options.batch_size = 2;
    options.error = err;
    hr_reader *reader = hr_reader_open(&options);
    hr_status status = reader ? HR_OK : err->status;
    *hash = 0;
    for (hr_batch *batch; !status && !(status = hr_reader_next(reader, &batch, err));) {
        *hash = hr_key(*hash, hash_batch(batch));
        hr_batch_release(batch);
    }
    hr_reader_close(reader);
    return status;
}

void fail_each_call_with(hr_reader_options options)
{
    hr_error err;
    uint64_t valid, hash;
    cr_assert_eq(run(options, &valid, &err), HR_END, "%s", err.message);
    for (failing_site = HR_FAULT_ALLOC; failing_site <= HR_FAULT_READ; failing_site++) {
        int nth = 0;
        do {
            calls_left = nth++;
            hr_fault_hook = fail_once;
            hr_status status = run(options, &hash, &err);
            hr_fault_hook = NULL;
            hr_status expected = failing_site == HR_FAULT_ALLOC ? HR_ENOMEM : HR_EIO;
            cr_assert(status == expected || (status == HR_END && hash == valid),
                      "%s, call %d of site %d: %s", options.parser_chain, nth, failing_site,
                      status == HR_END ? "other batches" : err.message);
        } while (calls_left < 0);
        cr_assert_gt(nth, 1);
    }
}

void fail_each_call_as(const char *source, const char *format, const char *chain)
{
    fail_each_call_with(
        (hr_reader_options){.source = source, .format = format, .parser_chain = chain});
}

void fail_each_call(const char *source, const char *chain)
{
    fail_each_call_as(source, NULL, chain);
}
