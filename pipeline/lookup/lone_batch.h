/* What the look-ups share: rows that are parsed on the caller's thread, into a batch of their own.
 * An engine may be running beside them. */
#pragma once

#include "core/source/source.h"
#include "queues/batch/host_batch.h"

typedef hr_status hr_rows_filler(void *data, hr_rows *rows, hr_error *err);

/* Calls `fill` as a task of the pool would be: in the default floating-point mode, and with a check
 * that the files which it has read are unchanged. `*batch` is NULL after a failure. */
hr_status hr_lone_batch_make(const hr_layout *layout, hr_rows_filler *fill, void *data,
                             hr_batch **batch, hr_error *err);
/* Refuses a source that has only one pass to give, which is the epoch's. */
hr_status hr_check_readable_again(const hr_source *source, hr_error *err);
