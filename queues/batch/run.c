#include "queues/batch/run.h"

/* Twice so much memory costs less than one more exchange for each batch. */
#define SMALL_BATCH_BYTES (32 << 10)

static void swap_columns(hr_run *run)
{
    hr_rows_swap_varying(hr_run_rows(run), &run->lender->rows);
    hr_host_batch_weigh(run->parsed);
    hr_host_batch_weigh(run->lender);
}

/* A leading run writes into its lender's own memory, so that the two do not each need as much.
 * Nobody else touches those columns before this run is committed. */
void hr_run_begin(hr_run *run)
{
    if (run->leads_batch && run->lender->bytes > SMALL_BATCH_BYTES) swap_columns(run);
}

void hr_run_end(hr_run *run)
{
    hr_host_batch_weigh(run->parsed);
}

void hr_run_return_columns(hr_run *run)
{
    swap_columns(run);
}

void hr_run_clear(hr_run *run)
{
    for (size_t i = 0; i < HR_BUF_COUNT(run->irregular_records, hr_irregular_record); i++)
        hr_free(HR_BUF_ITEMS(run->irregular_records, hr_irregular_record)[i].why);
    run->irregular_records.size = 0;
    hr_host_batch_release(run->parsed);
    hr_host_batch_release(run->lender);
    run->parsed = run->lender = NULL;
    run->leads_batch = run->ends_batch = run->stands_in = false;
    run->positions = 0;
    run->records = 0;
    run->bytes = 0;
    run->skips = 0;
    run->status = HR_OK;
}
