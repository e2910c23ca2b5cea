/* Batches that are made of rows, and the rack from which they are used again. */
#pragma once

#include "core/tensor/batch.h"
#include "queues/batch/rows.h"

/* It lives until it is closed and all of its trays are back. Any thread may use it. */
typedef struct hr_rack hr_rack;

typedef struct hr_tray hr_tray;
struct hr_tray {
    hr_batch batch; /* whose references are the tray's */
    hr_rows rows;
    hr_buf *padded; /* by column */
    hr_rack *rack;
    hr_tray *next;
    int seat; /* that filled it last, and may still have it in cache */
};

/* Copies the layout. Each tray has room for `reserved` rows. NULL when out of memory. */
hr_rack *hr_rack_create(const hr_layout *layout, int64_t reserved, const hr_allocator *allocator);
void hr_rack_close(hr_rack *rack);
const hr_layout *hr_rack_layout(const hr_rack *rack);
/* A tray that comes back while `most` lie unused is freed, unless there are no more than `in_all`.
 */
void hr_rack_keep(hr_rack *rack, int64_t most, int64_t in_all);

/* An empty tray with one reference. NULL when out of memory. */
hr_tray *hr_rack_take(hr_rack *rack, int seat);
/* Makes its rows the batch's tensors. False when out of memory. */
bool hr_tray_serve(hr_tray *tray);
size_t hr_tray_bytes(const hr_tray *tray);

static inline hr_tray *hr_tray_retain(hr_tray *tray)
{
    hr_batch_retain(&tray->batch);
    return tray;
}

/* Accepts NULL. */
static inline void hr_tray_release(hr_tray *tray)
{
    if (tray) hr_batch_release(&tray->batch);
}
