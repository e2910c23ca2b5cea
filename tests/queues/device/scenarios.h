/* Uses of the double buffer that go wrong unless its events order them. They run on any device, and
 * give HR_EDATA for a wrong batch. */
#pragma once

#include "core/device/device.h"

typedef struct hasty_consumer {
    int64_t batches;
    int pause_us; /* before each kernel reads its batch */
    bool stay_on_host;
} hasty_consumer;

/* Queues a checksum of each batch, on two streams by turns, and releases the batch at once. The
 * stage is closed while work is queued, and the last batch is used after that. */
hr_status check_hasty_consumer(hr_device *device, hasty_consumer consumer, hr_error *err);
/* Copies each batch back as soon as it is handed over. */
hr_status check_downloads(hr_device *device, int64_t batches, hr_error *err);
/* Matrix products in all four forms, against sums made here. */
hr_status check_products(hr_device *device, hr_error *err);
/* Fails each call of the test device in turn: nothing may crash, leak or come out wrong. */
hr_status check_failing_calls(hr_error *err);
