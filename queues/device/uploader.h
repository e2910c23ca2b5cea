/* Brings host batches to a device, on a stream of its own. One thread at a time may call it. */
#pragma once

#include "queues/device/double_buffer.h"

typedef struct hr_uploader hr_uploader;

/* `options` must outlive it. */
hr_status hr_uploader_open(const hr_double_buffer_options *options, hr_uploader **uploader,
                           hr_error *err);
/* Queues the upload. Takes over the reference to `input`, also when it fails. */
hr_status hr_uploader_send(hr_uploader *uploader, hr_batch *input, hr_batch **sent, hr_error *err);
/* Waits for uploads and releases their host batches. Call it after each hr_uploader_send(). */
void hr_uploader_settle(hr_uploader *uploader, bool but_newest);
/* Accepts NULL. Batches that are still held stay intact. */
void hr_uploader_close(hr_uploader *uploader);
